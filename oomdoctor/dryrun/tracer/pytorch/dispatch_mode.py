"""Dispatch mode that intercepts every forward and backward operator and records its GPU allocations."""

from __future__ import annotations

import contextlib
import sys
import weakref
from typing import Any

import torch

from ....trace.format import AllocateEvent, FreeEvent
from . import (
    collectives,
    device_placement,
    host_tensors,
    module_tracking,
    private_api,
    shadow_values,
    shape_cache,
    state,
    storages,
    workspaces,
)
from .operators import Arguments, Keywords, OperatorInfo, collect_tensors, get_operator_info, map_tensors
from .private_api import Tensor
from .shape_cache import CallSignature
from .storages import USER_META_RECORD, StorageRecord

# Autograd runs these in place unless a dispatch mode is active.
_BACKWARD_IN_PLACE_OPERATORS = {"add", "index_put", "scatter", "scatter_add", "masked_scatter", "index_add"}
_MAX_CPU_FALLBACK_ELEMENTS = 2**26


class AllocationTracingMode(private_api.DispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self._pending_reuse: _PendingReuse | None = None

    def __torch_dispatch__(self, overload: Any, types: Any, args: Arguments = (), kwargs: Any = None) -> Any:
        if types and any(cls.__name__ in private_api.LOCAL_TENSOR_ATTRIBUTES for cls in types):
            return NotImplemented  # the subclass dispatches operators on its local tensors, which come back here
        operator, kwargs = get_operator_info(overload), kwargs or {}
        with private_api.disable_function_mode():
            if self._pending_reuse:
                self._pending_reuse.merge_if_freed()
                self._pending_reuse = None
            if operator.is_view or private_api.is_fake_mode_active():  # DTensor infers global shapes on fake tensors
                return operator.run(*args, **kwargs)
            inputs = collect_tensors((*args, *kwargs.values()) if kwargs else args)
            records = [storages.ensure_record(tensor) for tensor in inputs if tensor.is_meta]
            device = kwargs.get("device")
            if operator.namespace in collectives.NAMESPACES:
                return collectives.run_collective(operator, args, kwargs, inputs)
            if not records and (device is None or device.type != "meta"):
                return host_tensors.run_on_cpu(operator, args, kwargs, inputs)
            if (device is not None and device.type == "cpu") or (operator.name == "copy_" and not args[0].is_meta):
                return _copy_to_cpu(operator, args, kwargs, records)
            requested_type = state.thread.requested_device_type if device is not None else None
            if requested_type == "meta" or (requested_type is None and USER_META_RECORD in records):
                return _run_on_script_meta(operator, args, kwargs, inputs)
            results = _run_on_gpu(operator, args, kwargs, inputs, records)
            if (
                operator.name in _BACKWARD_IN_PLACE_OPERATORS
                and _is_called_by_autograd()
                and _is_reusable(args[0], results)
            ):
                self._pending_reuse = _PendingReuse(args[0], results)
            return results


def _run_on_gpu(
    operator: OperatorInfo, args: Arguments, kwargs: Keywords, inputs: list[Tensor], records: list[StorageRecord]
) -> Any:
    state.operation_count += 1
    uses_other_devices = any(state.used_devices)  # than GPU 0
    if uses_other_devices:
        device_placement.select_device(operator, records)
    if len(records) < len(inputs):
        _check_devices(operator, inputs, lambda tensor: not tensor.is_meta, "cpu")
    if state.thread.backward_depth:
        module_tracking.update_backward_module()
    elif operator.name in workspaces.MATMUL_OPERATORS and state.recorder.phase in ("loading", "data"):
        state.recorder.enter_phase("forward")  # the script may use no nn.Module
    signature = shape_cache.get_signature(operator, args, kwargs)
    if operator.reads_values and (operator.name != "index" or any(map(shadow_values.is_mask, args[1]))):
        results = shadow_values.run_data_dependent(operator, args, kwargs, inputs)
        if operator.name not in ("index", "masked_select"):
            _allocate_outputs(operator, results)
            return results
    else:
        results = _infer_outputs(operator, args, kwargs, inputs, signature)
    outputs = _allocate_outputs(operator, results)
    if uses_other_devices and operator.name.startswith("_foreach_"):
        device_placement.assign_foreach_devices(args, results)
    if operator.may_change_storage:
        _track_resizing(operator, args, kwargs)
    elif outputs or operator.mutated_indices:
        shadow_values.propagate_values(operator, args, kwargs, inputs, records, outputs)
    if not signature.has_specs and any(tensor.layout != torch.strided for tensor in (*inputs, *outputs)):
        state.recorder.record_guess("the size of a sparse tensor, taken as nothing")
    else:
        workspaces.record_workspaces(operator, args, kwargs, signature)
    return results


def _infer_outputs(
    operator: OperatorInfo, args: Arguments, kwargs: Keywords, inputs: list[Tensor], signature: CallSignature
) -> Any:
    if "out_dtype" in operator.argument_names and operator.name in workspaces.MATMUL_OPERATORS:
        return _infer_mixed_precision_matmul(operator, operator.bind_arguments(args, kwargs))
    try:
        return shape_cache.infer_outputs(operator, args, kwargs, inputs, signature)
    except (RuntimeError, TypeError, AssertionError) as error:
        # The arguments match the schema, so a TypeError is a fault of the meta kernel. Others may be the script's.
        is_kernel_fault = isinstance(error, (NotImplementedError, TypeError))
        targets = operator.get_mutated_tensors(args, kwargs)
        if is_kernel_fault and targets and all(target.numel() for target in targets):
            if (return_count := private_api.count_returns(operator.overload)) == 0:
                return None
            if private_api.returns_only_arguments(operator.overload):
                return targets[0] if return_count == 1 else tuple(targets)
        if not targets and sum(tensor.numel() for tensor in inputs) <= _MAX_CPU_FALLBACK_ELEMENTS:
            with contextlib.suppress(RuntimeError, TypeError, IndexError):  # the CPU kernel gives the output shapes
                return shadow_values.run_data_dependent(operator, args, kwargs, inputs)
        if not is_kernel_fault:
            raise
        # Do not raise: a script that catches the error and skips the batch would appear to fit.
        state.recorder.abort_unsupported(f"A dry run cannot trace the operator {operator.namespace}::{operator.name}.")


def _infer_mixed_precision_matmul(operator: OperatorInfo, arguments: Keywords) -> Tensor:
    """Return the result of a matrix product with `out_dtype`, which has no CPU kernel and often no meta kernel."""
    left, right = collect_tensors([arguments[name] for name in operator.argument_names[:3] if name != "out_dtype"])[-2:]
    shape = torch.matmul(left, right).shape
    if (output := arguments.get("out")) is not None:
        return output.resize_(shape)
    return left.new_empty(shape, dtype=arguments["out_dtype"])


def _allocate_outputs(operator: OperatorInfo, results: Any) -> list[Tensor]:
    outputs = []
    for result in (results,) if type(results) is torch.Tensor else collect_tensors([results]):
        if result.is_meta and storages.find_record(result) is None:
            storages.allocate_storage(result, operator.name)
            outputs.append(result)
    return outputs


def _track_resizing(operator: OperatorInfo, args: Arguments, kwargs: Keywords) -> None:
    for target in operator.get_mutated_tensors(args, kwargs):
        if target.is_meta and storages.get_storage(target).nbytes() != storages.ensure_record(target).size:
            storages.allocate_storage(target, operator.name)
        elif "out" in operator.argument_names:
            shadow_values.invalidate_values(target)


def _copy_to_cpu(operator: OperatorInfo, args: Arguments, kwargs: Keywords, records: list[StorageRecord]) -> Any:
    if USER_META_RECORD in records and not operator.ignores_values:
        return operator.overload(*args, **kwargs)  # raises, as in a real run
    args = map_tensors(lambda tensor: shadow_values.copy_to_cpu(tensor) if tensor.is_meta else tensor, args)
    return host_tensors.run_on_cpu(operator, args, kwargs, collect_tensors(args))


def _run_on_script_meta(operator: OperatorInfo, args: Arguments, kwargs: Keywords, inputs: list[Tensor]) -> Any:
    if any(tensor.numel() > 1 and storages.is_on_gpu(tensor) for tensor in inputs):
        _check_devices(operator, inputs, lambda tensor: not storages.is_on_gpu(tensor), "meta")
    results = shape_cache.infer_outputs(operator, args, kwargs, inputs)
    for result in collect_tensors([results]):
        if result.is_meta and storages.find_record(result) is None:
            storages.attach_record(result, USER_META_RECORD)
    return results


def _check_devices(operator: OperatorInfo, inputs: list[Tensor], is_on_other_device: Any, device: str) -> None:
    if device_placement.requires_one_device(operator) and any(
        tensor.dim() and is_on_other_device(tensor) for tensor in inputs
    ):
        device_placement.raise_mixed_devices(f"cuda:{state.thread.allocation_device}", device)


def _is_called_by_autograd() -> bool:
    return sys._getframe(2).f_code is private_api.ENGINE_CODE and not torch.is_grad_enabled()


def _is_reusable(first_input: Tensor, result: Tensor) -> bool:
    is_dense = (
        not first_input.is_sparse
        and first_input.is_meta
        and first_input.nbytes == storages.ensure_record(first_input).size
    )
    return bool(
        is_dense
        and first_input.shape == result.shape
        and first_input.dtype == result.dtype
        and not private_api.is_view(first_input)
    )


class _PendingReuse:
    """Candidate in-place operation: `result` reuses `first_input` if that is freed before the next operator."""

    def __init__(self, first_input: Tensor, result: Tensor) -> None:
        self._input_index, self._result_storage = (
            storages.ensure_record(first_input).index,
            weakref.ref(storages.get_storage(result)),
        )
        self._event_index = len(state.recorder.trace.events) - 1

    def merge_if_freed(self) -> None:
        events, storage = state.recorder.trace.events, self._result_storage()
        if (
            storage is None
            or self._input_index is None
            or FreeEvent(self._input_index) not in events[self._event_index :]
        ):
            return
        record = storage.oomdoctor_record
        is_newest = record.index == len(state.recorder.trace.allocations) - 1
        if is_newest and events[self._event_index] == AllocateEvent(record.index, record.device, record.stream_id):
            state.recorder.merge_allocations(self._input_index, self._event_index)
            record.index = self._input_index
