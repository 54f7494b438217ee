"""Workspaces that CUDA kernels request from PyTorch's allocator, which are not visible in operator outputs."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from typing import Any

import torch

from ....common.arithmetic import round_up
from ....model.enums import MemoryCategory
from ....trace.queries import compute_live_bytes
from . import private_api, state, storages
from .operators import Arguments, Keywords, OperatorInfo
from .private_api import Tensor
from .shape_cache import CallSignature

MATMUL_OPERATORS = {"mm", "addmm", "bmm", "baddbmm", "addbmm", "mv", "addmv", "dot", "_addmm_activation"}
_cublas_workspaces: dict[tuple[int, bool], storages.StorageRecord] = {}
_max_convolution_workspace_bytes = 0


def install_hooks() -> None:
    state.recorder.finish_callbacks.append(_widen_margin)


def _widen_margin() -> None:
    """Widen the margin of a training job to its largest convolution workspace.

    If that allocation fails, cuDNN falls back on an algorithm that needs next to none, so it is not a requirement.
    If it succeeds, long-lived tensors split its cached segment, which can then be neither released nor reused whole.
    """
    if _max_convolution_workspace_bytes:
        trace = state.recorder.trace
        trace.margin = max(trace.margin, round(_max_convolution_workspace_bytes / max(compute_live_bytes(trace)), 2))


def record_workspaces(operator: OperatorInfo, args: Arguments, kwargs: Keywords, signature: CallSignature) -> None:
    if (sizes := signature.workspace_sizes) is None:
        estimator = _WORKSPACE_ESTIMATORS.get(operator.name)
        sizes = list(filter(None, estimator(operator.bind_arguments(args, kwargs)))) if estimator else []
        signature.workspace_sizes = sizes
    # The workspaces are live simultaneously and freed together.
    records = [storages.reserve_memory(size, operator.name, _get_category(operator)) for size in sizes] if sizes else ()
    if operator.name in MATMUL_OPERATORS:
        ensure_cublas_workspace()
    del records


def _get_category(operator: OperatorInfo) -> MemoryCategory:
    return "activations" if operator.name == "_softmax_backward_data" else "workspace"


def ensure_cublas_workspace() -> None:
    """Allocate the permanent cuBLAS workspace of the current device and thread. Backward has its own thread."""
    key = (state.thread.allocation_device, state.thread.backward_depth > 0)
    if key not in _cublas_workspaces:
        _cublas_workspaces[key] = storages.reserve_memory(
            _get_cublas_workspace_bytes(), "cuBLAS workspace", "workspace", role="library-workspace"
        )


def _get_cublas_workspace_bytes() -> int:
    capability = state.recorder.options.capability
    is_large = capability[0] >= 9 if private_api.TORCH_VERSION >= (2, 12) else capability == (9, 0)
    default = ":4096:8" if is_large else ":4096:2:16:8"
    pairs = re.findall(r":(\d+):(\d+)", os.environ.get("CUBLAS_WORKSPACE_CONFIG") or default)
    return sum(int(kibibytes) * 1024 * int(count) for kibibytes, count in pairs)


def _get_copy_sizes(*tensors: Tensor) -> list[int]:
    """Return the sizes in bytes of the copies that make `tensors` contiguous."""
    return [tensor.nbytes for tensor in tensors if not tensor.is_contiguous()]


def _estimate_matmul(arguments: Keywords) -> list[int]:
    """Return the sizes of the operands in `arguments` that are copied, being neither row-major nor column-major."""

    def has_blas_layout(matrix: Tensor) -> bool:
        (rows, columns), (row_stride, column_stride) = matrix.shape[-2:], matrix.stride()[-2:]
        is_row_major = (column_stride == 1 or columns == 1) and (row_stride >= columns or rows == 1)
        return bool(is_row_major or (row_stride == 1 and column_stride >= rows))

    operands = [value for value in arguments.values() if isinstance(value, torch.Tensor)][-2:]
    return [operand.nbytes for operand in operands if operand.dim() > 1 and not has_blas_layout(operand)]


def _estimate_convolution(arguments: Keywords) -> list[int]:
    global _max_convolution_workspace_bytes
    images = [arguments[name] for name in ("grad_output", "input") if name in arguments]
    layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(arguments["weight"].dim(), torch.contiguous_format)
    if any(
        tensor.is_contiguous(memory_format=layout) and not tensor.is_contiguous()
        for tensor in (images[-1], arguments["weight"])
    ):
        return [image.nbytes for image in images if not image.is_contiguous(memory_format=layout)]
    if "grad_output" in arguments and arguments["weight"].size(1) > 1:  # a depthwise convolution has its own kernel
        # Tensor cores need channels-last operands, which cuDNN transposes into its workspace.
        workspace_bytes = sum(tensor.nbytes for tensor in (*images, arguments["weight"]))
        _max_convolution_workspace_bytes = max(_max_convolution_workspace_bytes, workspace_bytes)
    return _get_copy_sizes(*images)


def _estimate_sum(arguments: Keywords) -> list[int]:
    """Return the size of the dtype conversion of `arguments["self"]`. Summing half into float32 needs none."""
    input_tensor = arguments["self"]
    output_dtype = arguments.get("dtype") or (
        input_tensor.dtype if input_tensor.is_floating_point() or input_tensor.is_complex() else torch.int64
    )
    is_direct = output_dtype == input_tensor.dtype or (
        output_dtype == torch.float32 and input_tensor.dtype in (torch.float16, torch.bfloat16)
    )
    return [] if is_direct else [input_tensor.numel() * output_dtype.itemsize]


def _estimate_flash_backward(arguments: Keywords) -> list[int]:
    query, key = arguments["query"], arguments["key"]
    batch, heads, length, head_dim = query.shape
    rows = batch * heads * round_up(length, 128)
    sizes = [
        *_get_copy_sizes(arguments["grad_out"].transpose(1, 2)),
        rows * 4,
        rows * round_up(head_dim, 32 if head_dim <= 128 else 64) * 4,
    ]
    return sizes + ([key.nbytes * heads // key.size(1)] * 2 if key.size(1) != heads else [])


def _estimate_efficient_backward(arguments: Keywords) -> list[int]:
    batch, heads, length, head_dim = arguments["query"].shape
    rows = batch * heads * round_up(length, 64)
    return [*_get_copy_sizes(arguments["grad_out_"].transpose(1, 2)), rows * 4, rows * round_up(head_dim, 64) * 4]


def _estimate_embedding_backward(arguments: Keywords) -> list[int]:
    """Return the workspace sizes for `arguments`. Above 3072 indices, CUDA sorts them and sums segments of ten."""
    count, gradient = arguments["indices"].numel(), arguments["grad_output"]
    if count <= 3072:
        return _get_copy_sizes(gradient)
    segments = count // 10 + min(count, arguments["num_weights"])
    return [*_get_copy_sizes(gradient), count * 8, count * 8, segments * gradient.size(-1) * 4]


def _estimate_sort(arguments: Keywords) -> list[int]:
    """Return the workspace sizes for `arguments`. Rows above 4096 elements are sorted out of place with indices."""
    input_tensor = arguments["self"]
    has_long_rows = input_tensor.dim() and input_tensor.size(arguments.get("dim", -1)) > 4096
    return [input_tensor.nbytes, math.prod(input_tensor.shape) * 16] if has_long_rows else []


_WORKSPACE_ESTIMATORS: dict[str, Callable[[Keywords], Any]] = {
    **dict.fromkeys(MATMUL_OPERATORS, _estimate_matmul),
    "convolution": _estimate_convolution,
    "convolution_backward": _estimate_convolution,
    "sum": _estimate_sum,
    "sort": _estimate_sort,
    "embedding_dense_backward": _estimate_embedding_backward,
    # bitsandbytes: the dequantized weight, and the int32 product.
    "gemm_4bit": lambda arguments: [math.prod(arguments["shapeB"]) * arguments["A"].element_size()],
    "int8_scaled_mm": lambda arguments: [arguments["row_stats"].numel() * len(arguments["B"]) * 4],
    "int8_mixed_scaled_mm": lambda arguments: [arguments["SCA"].numel() * len(arguments["CB"]) * 4],
    "_softmax": lambda arguments: _get_copy_sizes(arguments["self"]),
    "_log_softmax": lambda arguments: _get_copy_sizes(arguments["self"]),
    "_softmax_backward_data": lambda arguments: [
        arguments["output"].nbytes,
        *_get_copy_sizes(arguments["grad_output"]),
    ],
    "_log_softmax_backward_data": lambda arguments: _get_copy_sizes(arguments["grad_output"]),
    "native_layer_norm": lambda arguments: _get_copy_sizes(arguments["input"]),
    "native_layer_norm_backward": lambda arguments: _get_copy_sizes(arguments["input"], arguments["grad_out"]),
    "_scaled_dot_product_flash_attention_backward": _estimate_flash_backward,
    "_scaled_dot_product_cudnn_attention_backward": _estimate_flash_backward,
    "_scaled_dot_product_efficient_attention_backward": _estimate_efficient_backward,
}
