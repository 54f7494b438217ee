"""Autocast kernels for 'meta' tensors, which CUDA autocast skips. The operator lists come from PyTorch's header."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from ..patching import wrap_function
from . import private_api, state, storages
from .operators import Arguments, Keywords, OperatorInfo, collect_tensors, get_operator_info
from .private_api import Tensor

_weight_cache: dict[int, tuple[Tensor, Tensor]] = {}
_in_inference_mode = False


def install_hooks() -> None:
    wrap_function(torch, "set_autocast_enabled", _set_autocast_enabled)
    wrap_function(torch, "clear_autocast_cache", _clear_cache)
    private_api.replace_inference_mode(_emulate_inference_mode)


@contextlib.contextmanager
def _emulate_inference_mode(enabled: bool) -> Iterator[None]:
    """Emulate `inference_mode(enabled)` with the grad mode.

    Memory use is equal, but real inference mode does not decompose composite operators, which hides temporaries.
    """
    global _in_inference_mode
    previous, _in_inference_mode = _in_inference_mode, enabled
    try:
        with torch.set_grad_enabled(not enabled):
            yield
    finally:
        _in_inference_mode = previous


def _set_autocast_enabled(original: Any, *args: Any) -> None:
    original(*args)
    if torch.is_autocast_enabled("cuda"):
        _register_kernels()


def _clear_cache(original: Any) -> None:
    _weight_cache.clear()
    original()


@functools.cache
def _register_kernels() -> None:
    header = (Path(torch.__file__).parent / "include/ATen/autocast_mode.h").read_text(encoding="utf-8")
    policies = {
        "LOWER_PRECISION_FP": _cast_to_lower_precision,
        "FP32": _cast_to_float32,
        "FP32_SET_OPT_DTYPE": _set_float32_output,
        "PROMOTE": _promote_to_widest,
    }
    for macro_suffix, policy in policies.items():
        macro_body = header.replace("\\\n", " ").partition(f"#define AT_FORALL_{macro_suffix}(_)")[2].partition("\n")[0]
        for packet, overload in re.findall(r"_\((\w+)(?:, *(\w+))?\)", macro_body):
            name = f"{packet}.{overload}" if overload else packet
            private_api.override_kernel(
                name,
                "AutocastCUDA",
                functools.partial(_run_autocast_kernel, policy, get_operator_info(private_api.get_operator(name))),
            )
    # The header's fifth list has another syntax. Its operators run as the overload that takes a `dtype`.
    for name in ("norm.Scalar", "norm.ScalarOpt_dim"):
        private_api.override_kernel(name, "AutocastCUDA", _compute_float32_norm)


def _compute_float32_norm(input_tensor: Tensor, order: Any = 2, dim: Any = (), keepdim: bool = False) -> Tensor:
    dtype = torch.float32 if torch.is_autocast_enabled("cuda") and _is_eligible(input_tensor) else input_tensor.dtype
    with private_api.disable_autocast():
        return private_api.get_operator("norm.ScalarOpt_dim_dtype")(input_tensor, order, dim, keepdim, dtype=dtype)


def _run_autocast_kernel(policy: Any, operator: OperatorInfo, *args: Any, **kwargs: Any) -> Any:
    with private_api.disable_autocast():
        args, kwargs = policy(operator, args, kwargs)
        return operator.run(*args, **kwargs)


def _cast_to_lower_precision(_operator: OperatorInfo, args: Arguments, kwargs: Keywords) -> Any:
    state.recorder.facts["mixed_precision"] = True
    return _cast_value(args, torch.get_autocast_dtype("cuda")), kwargs


def _cast_to_float32(_operator: OperatorInfo, args: Arguments, kwargs: Keywords) -> Any:
    return _cast_value(args, torch.float32), kwargs


def _set_float32_output(operator: OperatorInfo, args: Arguments, kwargs: Keywords) -> Any:
    if _is_eligible(args[0]) and operator.bind_arguments(args, kwargs).get("dtype") is None:
        return args[: operator.argument_names.index("dtype")], {**kwargs, "dtype": torch.float32}
    return args, kwargs


def _promote_to_widest(operator: OperatorInfo, args: Arguments, kwargs: Keywords) -> Any:
    has_float32 = any(_is_eligible(tensor) and tensor.dtype == torch.float32 for tensor in collect_tensors(args))
    return _cast_value(args, torch.float32 if has_float32 else torch.get_autocast_dtype("cuda")), kwargs


def _is_eligible(tensor: Tensor) -> bool:
    return bool(tensor.is_floating_point() and tensor.dtype != torch.float64 and storages.is_on_gpu(tensor))


def _cast_value(value: Any, dtype: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        if isinstance(value, tuple):  # the C++ kernels cast their arguments from last to first
            return tuple([_cast_value(item, dtype) for item in value[::-1]][::-1])
        return [_cast_value(item, dtype) for item in value] if isinstance(value, list) else value
    if value.dtype == dtype or not _is_eligible(value):
        return value
    is_weight = (
        value.dtype == torch.float32 and value.requires_grad and value.is_leaf and not private_api.is_view(value)
    )
    if not is_weight or _in_inference_mode or not torch.is_autocast_cache_enabled():
        return value.to(dtype=dtype)  # a keyword is parsed faster
    if id(value) not in _weight_cache:
        with torch.enable_grad():  # a copy cached under no_grad may be used for training later
            _weight_cache[id(value)] = value, value.to(dtype=dtype)
    return _weight_cache[id(value)][1]
