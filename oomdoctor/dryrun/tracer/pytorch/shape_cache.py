"""Infer operator outputs on 'meta', with a cache because many meta kernels are slow Python code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch

from . import storages
from .operators import Arguments, Keywords, OperatorInfo, collect_tensors, map_tensors
from .private_api import Tensor

META = torch.device("meta")
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


class _OutputSpec:
    """Cached output: the input at `input_index`, or a new tensor of this layout if that is None."""

    __slots__ = ("dtype", "input_index", "shape", "strides")

    def __init__(self, tensor: Tensor, input_index: int | None) -> None:
        self.shape, self.strides, self.dtype, self.input_index = (
            tensor.shape,
            tensor.stride(),
            tensor.dtype,
            input_index,
        )

    def build_tensor(self, inputs: list[Tensor]) -> Tensor:
        if self.input_index is not None:
            return inputs[self.input_index]
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device=META)


class CallSignature:
    """What is known about the calls of one operator whose arguments differ only in their tensors' values."""

    __slots__ = ("has_specs", "specs", "workspace_sizes")

    def __init__(self) -> None:
        self.has_specs = False  # all inputs and outputs are dense
        self.specs: Any = None  # the results, with an `_OutputSpec` for each tensor
        self.workspace_sizes: list[int] | None = None

    def build_results(self, inputs: list[Tensor]) -> Any:
        if type(specs := self.specs) is _OutputSpec:
            return specs.build_tensor(inputs)
        return map_tensors(lambda spec: spec.build_tensor(inputs), specs, _OutputSpec)


_signatures: defaultdict[tuple[Any, ...], CallSignature] = defaultdict(CallSignature)


def get_signature(operator: OperatorInfo, args: Arguments, kwargs: Keywords) -> CallSignature:
    key = [operator, torch.get_default_dtype()]  # the dtype of a factory's output, and of an integer division's
    _extend_key(key, args, operator.ignores_floats)
    if kwargs:
        key += kwargs
        _extend_key(key, kwargs.values(), operator.ignores_floats)
    return _signatures[tuple(key)]


def _extend_key(key: list[Any], values: Any, ignores_floats: bool) -> None:
    for value in values:
        cls = type(value)
        if cls is int or cls is bool or value is None:
            key += cls, value
        elif cls is float:
            key += cls, None if ignores_floats else value
        elif isinstance(value, torch.Tensor):
            is_dense = value.layout is torch.strided
            key += value.size(), value.stride() if is_dense else None, value.dtype, value.is_meta
        elif isinstance(value, (list, tuple)):
            key += list, len(value)
            _extend_key(key, value, ignores_floats)
        else:
            key.append(value)


def infer_outputs(
    operator: OperatorInfo,
    args: Arguments,
    kwargs: Keywords,
    inputs: list[Tensor],
    signature: CallSignature | None = None,
) -> Any:
    signature = signature or get_signature(operator, args, kwargs)
    if not signature.has_specs:
        if operator.may_change_storage or any(tensor.layout != torch.strided for tensor in inputs):
            return operator.overload(*args, **kwargs)
        results = _run_meta_kernel(operator, args, kwargs)
        if not all(_is_cacheable(result, inputs) for result in collect_tensors([results])):
            return results
        signature.specs = map_tensors(lambda result: _create_output_spec(operator, result, inputs), results)
        signature.has_specs = True
    return signature.build_results(inputs)


def _run_meta_kernel(operator: OperatorInfo, args: Arguments, kwargs: Keywords) -> Any:
    lengths = {len(value) for value in args if isinstance(value, (list, tuple))}
    is_per_tensor = operator.name.startswith("_foreach_") and not operator.mutated_indices and len(lengths) == 1
    if not is_per_tensor or (count := lengths.pop()) < 2:
        return META_KERNEL_OVERRIDES.get(operator.name, operator.overload)(*args, **kwargs)
    # A model has few distinct shapes, so most of these calls are cached.
    results = []
    for index in range(count):
        item_args = tuple([value[index]] if isinstance(value, (list, tuple)) else value for value in args)
        results += infer_outputs(operator, item_args, kwargs, collect_tensors(item_args))
    return results


def _infer_grouped_matmul(
    left: Tensor, right: Tensor, offsets: Tensor = None, _bias: Any = None, dtype: Any = None
) -> Tensor:
    """Return the output of `_grouped_mm(left, right)`. The meta kernel accepts only bfloat16, unlike CUDA."""
    groups = () if left.dim() != right.dim() else (len(left if offsets is None else offsets),)
    return left.new_empty((*groups, left.size(-2), right.size(-1)), dtype=dtype)


# Replace inadequate meta kernels.
META_KERNEL_OVERRIDES: dict[str, Callable[..., Any]] = {"_grouped_mm": _infer_grouped_matmul}


def _find_input_index(result: Tensor, inputs: list[Tensor]) -> int | None:
    return next((input_index for input_index, tensor in enumerate(inputs) if tensor is result), None)


def _is_cacheable(result: Tensor, inputs: list[Tensor]) -> bool:
    is_new = result.is_meta and result.layout == torch.strided and storages.find_record(result) is None
    return is_new or _find_input_index(result, inputs) is not None


def _create_output_spec(operator: OperatorInfo, result: Tensor, inputs: list[Tensor]) -> _OutputSpec:
    input_index = _find_input_index(result, inputs) if operator.mutated_indices else None
    if input_index is None and operator.name not in ("empty_strided", "new_empty_strided"):
        # A Python meta kernel can return a slice or an expanded view, where CUDA allocates a dense tensor.
        result = torch.empty_like(result, memory_format=_get_memory_format(operator, result, inputs))
    return _OutputSpec(result, input_index)


def _get_memory_format(operator: OperatorInfo, result: Tensor, inputs: list[Tensor]) -> Any:
    """Return the memory format of `result`. cuDNN preserves channels-last, but the meta convolution does not."""
    channels_last = _CHANNELS_LAST.get(result.dim())
    if channels_last and operator.name in ("convolution", "convolution_backward"):
        images = [tensor for tensor in inputs if tensor.dim() == result.dim()][-2:]  # the input and the weight
        if any(tensor.is_contiguous(memory_format=channels_last) and not tensor.is_contiguous() for tensor in images):
            return channels_last
    return torch.preserve_format
