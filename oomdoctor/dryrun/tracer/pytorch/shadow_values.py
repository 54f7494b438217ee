"""Shadow values: CPU copies of GPU tensors that depend only on input data, such as labels, masks and lengths.

A tensor that depends on a weight is unknown. It reads as a placeholder, and each read is recorded as a guess.
"""

from __future__ import annotations

from typing import Any

import torch

from . import label_masks, placeholders, state, storages
from .operators import Arguments, Keywords, OperatorInfo, collect_tensors, map_tensors
from .private_api import Tensor
from .storages import StorageRecord

_MAX_INTEGER_ELEMENTS = 2**24
MAX_FLOAT_ELEMENTS = 2**18
_MAX_GUESSED_INDICES = 2**20  # covers the anchors of a detector
# Operators that return indices along a dimension, with the default of their `dim` argument.
_INDEX_OPERATOR_DIMS = {
    "argmax": None,
    "argmin": None,
    "max": None,
    "min": None,
    "topk": -1,
    "sort": -1,
    "multinomial": -1,
}
_UNIFORM_INDICES_GUESS = "positions chosen by the model, read as evenly spread"
_ALL_TRUE_MASK_GUESS = "a mask that depends on the model, read as all true, the worst case"
_SCALAR_OPERATORS = ("_local_scalar_dense", "equal", "allclose")
_COMPUTE_ERRORS = (RuntimeError, IndexError, TypeError, ValueError)  # no CPU kernel, or a guessed input is invalid


def get_values(tensor: Tensor) -> Tensor | None:
    """Return the values of `tensor` as a writable CPU view, or None if they are unknown."""
    if not tensor.is_meta:
        return None if placeholders.is_placeholder(tensor) else tensor
    shadow = storages.ensure_record(tensor).shadow_storage
    if shadow is None:
        return None
    empty = torch.empty(0, dtype=tensor.dtype, device="cpu")
    return empty.set_(shadow, tensor.storage_offset(), tensor.shape, tensor.stride())


def copy_to_cpu(tensor: Tensor) -> Tensor:
    """Return the values of `tensor` on the CPU, or a placeholder if they are unknown."""
    values, record = get_values(tensor), storages.ensure_record(tensor)
    if values is None:
        return placeholders.create_placeholder_like(tensor, record.placeholder_value)
    if record.is_guessed:
        state.recorder.record_guess(_UNIFORM_INDICES_GUESS, decides_size=False)
    return values


def propagate_values(
    operator: OperatorInfo,
    args: Arguments,
    kwargs: Keywords,
    inputs: list[Tensor],
    records: list[StorageRecord],
    outputs: list[Tensor],
) -> None:
    """Compute or invalidate the shadow values of `outputs` and of the tensors that `operator` mutates."""
    if operator.name == "_amp_foreach_non_finite_check_and_unscale_":
        return  # `found_inf` must stay 0, or GradScaler skips every step
    if operator.ignores_values or _have_values(records):
        if _compute_values(operator, args, kwargs, inputs, outputs, any(record.is_guessed for record in records)):
            return
    elif operator.name in _INDEX_OPERATOR_DIMS:
        _assign_uniform_indices(operator, args, kwargs, outputs)
    elif operator.name == "_softmax" and args[0].numel() and args[0].dim():  # libraries check that the sum is 1
        storages.ensure_record(outputs[0]).placeholder_value = 1 / args[0].size(args[1])
    elif outputs and torch.bool in (outputs[0].dtype, inputs[0].dtype):
        _propagate_placeholders(operator, args, kwargs, outputs[0])
        if operator.name in label_masks.COMPARISONS:
            label_masks.record_comparison(operator.name, args, outputs[0])
    if operator.mutated_indices:
        for target in operator.get_mutated_tensors(args, kwargs):
            invalidate_values(target)


def _have_values(records: list[StorageRecord]) -> bool:
    for record in records:  # noqa: SIM110 (a generator takes twice as long, for every operator)
        if record.shadow_storage is None:
            return False
    return True


def invalidate_values(tensor: Tensor) -> None:
    if tensor.is_meta:
        record = storages.ensure_record(tensor)
        record.shadow_storage = record.comparison = record.selection = None


def store_values(tensor: Tensor, values: Tensor, is_guessed: bool) -> None:
    record = storages.ensure_record(tensor)
    if (
        tensor.stride() != values.stride()
        or values.storage_offset()
        or record.size != values.untyped_storage().nbytes()
    ):
        values = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="cpu").copy_(values)
    record.shadow_storage, record.is_guessed = values.untyped_storage(), is_guessed


def _is_storable(tensor: Tensor, max_float_elements: int = MAX_FLOAT_ELEMENTS) -> bool:
    max_elements = max_float_elements if tensor.is_floating_point() else _MAX_INTEGER_ELEMENTS
    return bool(tensor.layout == torch.strided and tensor.numel() <= max_elements)


def _compute_values(
    operator: OperatorInfo,
    args: Arguments,
    kwargs: Keywords,
    inputs: list[Tensor],
    outputs: list[Tensor],
    is_guessed: bool,
) -> bool:
    # Float tensors from `*_like`, `new_*` and `empty` usually become weights or optimizer state.
    empty = "empty" in operator.name
    max_float_elements = (
        placeholders.MAX_COMPUTED_ELEMENTS // 4 if operator.ignores_values or empty else MAX_FLOAT_ELEMENTS
    )
    if not all(_is_storable(output, max_float_elements) for output in outputs):
        return False
    if any(not tensor.is_meta and placeholders.is_placeholder(tensor) for tensor in inputs):
        return False
    source = _create_expanded_zeros if operator.ignores_values else get_values
    cpu_args, cpu_kwargs = map_tensors(source, (args, kwargs))
    if "device" in cpu_kwargs:
        cpu_kwargs["device"] = "cpu"
    try:
        results = collect_tensors([operator.overload(*cpu_args, **cpu_kwargs)])
        if not operator.mutated_indices:
            for output, values in zip(outputs, results, strict=True):
                store_values(output, values.zero_() if empty else values, is_guessed and not operator.ignores_values)
    except _COMPUTE_ERRORS:
        return False
    if is_guessed:
        for target in operator.get_mutated_tensors(args, kwargs):
            storages.ensure_record(target).is_guessed = True
    return True


def _create_expanded_zeros(tensor: Tensor) -> Tensor:
    """Return zeros with the shape and dtype of `tensor`, backed by one element."""
    return torch.zeros((), dtype=tensor.dtype, device="cpu").expand(tensor.shape)


def _assign_uniform_indices(operator: OperatorInfo, args: Arguments, kwargs: Keywords, outputs: list[Tensor]) -> None:
    """Fill the index tensor in `outputs` with uniformly distributed indices, starting from the middle.

    Every expert of a router then gets tokens, and a generated token avoids the special ids at both ends.
    """
    indices = outputs[-1] if outputs else None
    arguments = operator.bind_arguments(args, kwargs)
    dim = arguments.get("dim", _INDEX_OPERATOR_DIMS[operator.name])
    is_full_reduction = operator.name in ("max", "min") and dim is None
    if indices is None or is_full_reduction or not args[0].dim() or not _is_storable(indices):
        return
    choice_count = args[0].numel() if dim is None else args[0].size(dim)
    uniform_indices = (torch.arange(indices.numel(), device="cpu") + choice_count // 2) % max(choice_count, 1)
    store_values(indices, uniform_indices.view(indices.shape), is_guessed=True)


def _propagate_placeholders(operator: OperatorInfo, args: Arguments, kwargs: Keywords, output: Tensor) -> None:
    """Set the placeholder value of `output` by evaluating `operator` with unknown floats as 1.0.

    Checks for NaN, a diverged loss or a negative probability are therefore false.
    """
    if (
        not (operator.is_pointwise or operator.name in ("any", "all", "sum", "isin", "_to_copy"))
        or operator.mutated_indices
    ):
        return

    def get_first_element(tensor: Tensor) -> Tensor:
        values = get_values(tensor)
        if values is not None and values.numel():
            return values[(slice(1),) * values.dim()]
        placeholder_value = storages.ensure_record(tensor).placeholder_value if tensor.is_meta else 1
        return torch.full((1,) * tensor.dim(), placeholder_value, dtype=tensor.dtype, device="cpu")

    scalar_args, scalar_kwargs = map_tensors(get_first_element, (args, kwargs))
    scalar_kwargs.pop("device", None)
    try:
        result = operator.overload(*scalar_args, **scalar_kwargs).item()
    except _COMPUTE_ERRORS:
        return
    # A count of matches is often a divisor, so an integer `eq` does not get the placeholder 0.
    is_match = operator.name == "eq" and not args[0].is_floating_point() and output.numel() > 1
    if result in (0, 1) and not is_match:
        storages.ensure_record(output).placeholder_value = result


def run_data_dependent(operator: OperatorInfo, args: Arguments, kwargs: Keywords, inputs: list[Tensor]) -> Any:
    """Run `operator`, whose result or output shape depends on the values of `inputs`. Outputs are on 'meta'."""
    if operator.name == "index":
        return operator.overload(args[0], [part for index in args[1] for part in _expand_mask_index(index)])
    if operator.name == "nonzero" and get_values(args[0]) is None and args[0].numel() > _MAX_GUESSED_INDICES:
        return torch.empty(_count_selected(args[0]), args[0].dim(), dtype=torch.int64, device="meta")
    if operator.name == "masked_select":
        return args[0].new_empty(_count_selected(torch.broadcast_tensors(*args)[1]))
    if operator.name == "nms" and get_values(args[0]) is None:
        state.recorder.record_guess("boxes from the model, of which none is suppressed")
        return _copy_to_gpu(torch.arange(len(args[0]), device="cpu"), operator, is_guessed=True)
    if operator.name == "repeat_interleave" and kwargs.get("output_size") is not None:
        return operator.overload(*args, **kwargs)
    is_exact = all(get_values(tensor) is not None and not _is_guessed(tensor) for tensor in inputs)
    if not is_exact:
        state.recorder.record_guess(_describe_guess(operator, inputs[0]), operator.name not in _SCALAR_OPERATORS)
    cpu_args, cpu_kwargs = map_tensors(lambda tensor: _get_or_guess_values(operator, tensor), (args, kwargs))
    cpu_results = operator.overload(*cpu_args, **cpu_kwargs)
    results = map_tensors(lambda values: _copy_to_gpu(values, operator, not is_exact), cpu_results)
    if operator.name == "nonzero" and args[0].dim() == 1 and get_values(args[0]) is None:
        label_masks.reconcile_selection(args[0], get_values(results))
    return results


def _copy_to_gpu(values: Tensor, operator: OperatorInfo, is_guessed: bool) -> Tensor:
    tensor = torch.empty(values.shape, dtype=values.dtype, device="meta")
    storages.allocate_storage(tensor, operator.name)
    store_values(tensor, values, is_guessed)
    return tensor


def _describe_guess(operator: OperatorInfo, tensor: Tensor) -> str:
    if operator.name == "nonzero" and get_values(tensor) is None:
        return _ALL_TRUE_MASK_GUESS
    if operator.name == "_local_scalar_dense":
        return (
            f"a result of the model, read as {_get_or_guess_values(operator, tensor).item()}"
            if get_values(tensor) is None
            else _UNIFORM_INDICES_GUESS
        )
    return f"the result of {operator.name.strip('_')}, which depends on the model's values"


def _is_guessed(tensor: Tensor) -> bool:
    return bool(tensor.is_meta) and storages.ensure_record(tensor).is_guessed


def _get_or_guess_values(operator: OperatorInfo, tensor: Tensor) -> Tensor:
    values = get_values(tensor) if tensor.is_meta else tensor
    if values is not None:
        return values
    if operator.name == "nonzero":
        return torch.ones((), dtype=torch.bool, device="cpu").expand(tensor.shape)
    if "unique" in operator.name:  # worst case: all elements are distinct
        return torch.arange(tensor.numel(), device="cpu").to(tensor.dtype).view(tensor.shape)
    return torch.full((), storages.ensure_record(tensor).placeholder_value, dtype=tensor.dtype, device="cpu").expand(
        tensor.shape
    )


def _count_selected(mask: Tensor) -> int:
    values = get_values(mask)
    if values is None:
        state.recorder.record_guess(_ALL_TRUE_MASK_GUESS)
        return int(mask.numel())
    if _is_guessed(mask):
        state.recorder.record_guess(_UNIFORM_INDICES_GUESS)
    return int(values.count_nonzero())


def is_mask(index: Tensor | None) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _expand_mask_index(index: Tensor | None) -> list[Tensor | None]:
    """Return `[index]`, or one integer index tensor per dimension if `index` is a mask."""
    if index is None or not is_mask(index):
        return [index]
    return [torch.empty(_count_selected(index), dtype=torch.int64, device="meta")] * index.dim()
