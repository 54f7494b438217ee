"""Stubs for Triton and bitsandbytes kernels. Both libraries allocate through PyTorch."""

from __future__ import annotations

import inspect
from typing import Any

import torch

from ....common.import_hooks import call_after_import
from ..patching import make_stub, wrap_function
from . import private_api, shadow_values, shape_cache, state
from .operators import collect_tensors
from .private_api import Tensor


def install_hooks() -> None:
    call_after_import(
        "triton.runtime.jit", lambda module: wrap_function(module.JITFunction, "run", _skip_triton_launch)
    )
    call_after_import("triton.runtime.autotuner", _patch_autotuner)
    call_after_import(
        "bitsandbytes.optim.optimizer",
        lambda module: wrap_function(module.Optimizer8bit, "get_state_buffer", _create_state_buffer),
    )
    shape_cache.META_KERNEL_OVERRIDES.update(int8_vectorwise_quant=_quantize_rows, int8_mixed_scaled_mm=_multiply_int8)


def _patch_autotuner(module: Any) -> None:
    def init_autotuner(original: Any, *args: Any, **kwargs: Any) -> None:
        """Give the autotuner a benchmark function. Without one, Triton 3.2 loads the driver at each decorator."""
        original(*args, **kwargs | {"do_bench": make_stub(0)})

    wrap_function(module.Autotuner, "run", _skip_triton_launch)
    if "do_bench" in inspect.signature(module.Autotuner.__init__).parameters:
        wrap_function(module.Autotuner, "__init__", init_autotuner)


def _skip_triton_launch(_original: Any, _kernel: Any, /, *args: Any, **kwargs: Any) -> None:
    """Invalidate the values of the tensors in `args` and `kwargs`.

    A Triton kernel allocates nothing, but may write to any of its arguments.
    """
    with private_api.disable_function_mode():
        for tensor in collect_tensors((*args, *kwargs.values())):
            shadow_values.invalidate_values(tensor)


def _create_state_buffer(_original: Any, optimizer: Any, weight: Tensor, dtype: Any = torch.float32) -> Tensor:
    if optimizer.is_paged:
        state.recorder.add_note(
            "The paged optimizer's state is counted in full, though it can move to RAM at a cost in speed."
        )
    return torch.zeros_like(weight, dtype=dtype)


def _quantize_rows(rows: Tensor, threshold: float = 0.0) -> tuple[Tensor, Tensor, Tensor | None]:
    """Return the outputs of quantizing `rows` to int8, assuming no outlier columns. A real model has a few."""
    scales = rows.new_empty(rows.numel() // rows.size(-1), dtype=torch.float32)
    outliers = rows.new_empty(0, dtype=torch.int64) if threshold else None
    return rows.new_empty(rows.shape, dtype=torch.int8), scales, outliers


def _multiply_int8(rows: Tensor, quantized: Tensor, weight: Tensor, *_args: Any) -> tuple[Tensor, Tensor]:
    return rows.new_empty((*quantized.shape[:-1], len(weight))), rows.new_empty(0)
