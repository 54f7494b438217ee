"""Torch function mode that maps 'cuda' to 'meta' in arguments, and 'meta' to 'cuda' in results."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch

from ..patching import wrap_function
from . import device_placement, fake_cuda, host_tensors, placeholders, private_api, shadow_values, state, storages
from .dispatch_mode import AllocationTracingMode
from .operators import Arguments, Keywords
from .private_api import Tensor
from .shape_cache import META

_Tensor = torch.Tensor
# For the device 'meta', these copy Python data without dispatching an operator.
_DATA_FACTORIES = (torch.tensor, torch.as_tensor, torch.asarray, _Tensor.new_tensor)


class DeviceMappingMode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, types: Any, args: Arguments = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if types and types[0].__name__ == "ShardedTensor":  # it has no storage; its calls on its shards come back here
            return NotImplemented if private_api.are_subclass_overrides_enabled() else function(*args, **kwargs)
        handler = _HANDLERS.get(function)
        if handler:
            return handler(function, *args, **kwargs)
        if "device" in kwargs or "pin_memory" in kwargs or function in _FACTORIES:
            return _create_tensor(function, args, kwargs)
        return function(*args, **kwargs)


def install_hooks() -> None:
    mode = DeviceMappingMode()

    def run_backward(original: Any, *args: Any, **kwargs: Any) -> Any:
        with private_api.ensure_function_mode(mode):
            return original(*args, **kwargs)

    def run_hook(original: Any, value: Any) -> Any:
        with private_api.enable_function_overrides(), private_api.ensure_function_mode(mode):
            return original(value)

    def init_save_on_cpu(original: Any, hooks: Any, *args: Any, **kwargs: Any) -> None:
        """The hooks run inside an operator, where `mode` is off and a GPU tensor's device would read 'meta'."""
        original(hooks, *args, **kwargs)
        for name in ("pack_hook", "unpack_hook"):
            wrap_function(hooks, name, run_hook)

    def start_thread(original: Any, thread: Any) -> None:
        private_api.enter_modes(mode, AllocationTracingMode())
        original(thread)

    private_api.replace_data_assignment_check(_can_assign_data)
    private_api.disable_checkpoint_device_check()
    private_api.wrap_grouping_by_device(_group_by_device)
    private_api.wrap_backward(run_backward)
    private_api.wrap_subclass_creation(_create_subclass)
    wrap_function(torch.autograd.graph.save_on_cpu, "__init__", init_save_on_cpu)
    private_api.wrap_thread_start(threading, start_thread)
    wrap_function(
        torch.UntypedStorage, "data_ptr", lambda original, storage: storages.get_address(storage) or original(storage)
    )
    private_api.enter_modes(mode, AllocationTracingMode())


def _create_subclass(original: Any, *args: Any, **kwargs: Any) -> Tensor:
    if getattr(kwargs.get("device"), "type", None) == "cuda":
        kwargs["device"] = META
    return original(*args, **kwargs)


def _can_assign_data(old: Tensor, new: Tensor) -> bool:
    """Allow an assignment between the CPU and the GPU, so that an existing optimizer stays valid.

    To or from the script's own 'meta', `Module.to` creates new parameters, which unties shared weights.
    """
    is_old_meta, is_new_meta = (tensor.is_meta and not storages.is_on_gpu(tensor) for tensor in (old, new))
    return bool(old.layout == new.layout and is_old_meta == is_new_meta)


def _parse_device(value: Any) -> Any:
    return torch.device("cuda", value) if isinstance(value, int) else torch.device(value)


def _group_by_device(original: Any, *args: Any) -> dict[Any, Any]:
    groups: dict[Any, Any] = {}
    for (device, dtype), group in original(*args).items():
        parts = device_placement.split_group(*group) if device == META else {device: group}
        groups |= {(part_device, dtype): part for part_device, part in parts.items()}
    return groups


def _call_on_device(device: Any, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call `function` with `device`, mapping 'cuda' to 'meta' and recording the requested type for dispatch."""
    if device.type not in ("cuda", "meta"):
        return function(*args, device=device, **kwargs)
    with storages.request_device(device.type, fake_cuda.resolve_device_index(device) if device.type == "cuda" else 0):
        return function(*args, device=META, **kwargs)


def _create_tensor(function: Any, args: Arguments, kwargs: Keywords) -> Any:
    is_pinned = kwargs.get("pin_memory")
    kwargs = {name: value for name, value in kwargs.items() if name != "pin_memory"}
    if is_pinned:
        return host_tensors.pin_tensor(_create_tensor(function, args, kwargs))
    device = kwargs.pop("device", None)
    if device is None and function is _Tensor.new_tensor:
        device = _get_device(None, args[0])
    elif device is None and function in _FACTORIES:
        device = private_api.get_default_device()
    if function in _DATA_FACTORIES:
        return _create_from_data(function, device, args, kwargs)
    return (
        function(*args, **kwargs)
        if device is None
        else _call_on_device(_parse_device(device), function, *args, **kwargs)
    )


def _create_from_data(function: Any, device: Any, args: Arguments, kwargs: Keywords) -> Tensor:
    requires_grad = kwargs.pop("requires_grad", False)
    if args and isinstance(args[-1], _Tensor):
        source = function(*args, device=args[-1].device, **kwargs)
    else:
        try:
            source = function(*args, device="cpu", **kwargs)
        except RuntimeError:  # a list of GPU scalars; checking in advance would be slow for a long list
            source = function(*private_api.map_only(_Tensor, _Tensor.cpu, args), device="cpu", **kwargs)
    moved = source if device is None else _move_tensor(source, _parse_device(device))
    return moved.requires_grad_() if requires_grad else moved


def _index_tensor(function: Any, tensor: Tensor, index: Any, *value: Any) -> Any:
    """Index `tensor`, converting a list or array `index`, and a scalar `value`, on the CPU.

    PyTorch would create them on 'meta' and lose their values.
    """

    def convert_index(part: Any) -> Any:
        is_list = type(part) is list and part and isinstance(part[0], int)
        return torch.as_tensor(part, device="cpu") if is_list or type(part).__name__ == "ndarray" else part

    if tensor.is_meta:
        index = tuple(map(convert_index, index)) if type(index) is tuple else convert_index(index)
        if value and type(value[0]) in (bool, int, float) and shadow_values.get_values(tensor) is not None:
            value = (torch.scalar_tensor(value[0], dtype=tensor.dtype, device="cpu"),)
    return function(tensor, index, *value)


def _move_tensor(tensor: Tensor, device: Any, **kwargs: Any) -> Tensor:
    if tensor.is_meta and device.type in ("cuda", "meta") and storages.is_on_gpu(tensor) != (device.type == "cuda"):
        if device.type == "cuda":
            raise NotImplementedError("Cannot copy out of meta tensor; no data!")
        kwargs["copy"] = True
    source = storages.get_device(tensor)
    if source.type == device.type == "cuda" and source.index != fake_cuda.resolve_device_index(device):
        kwargs["copy"] = True
    moved = _call_on_device(device, _Tensor.to, tensor, **kwargs)  # any `to` override of a subclass has already run
    if source.type == "cuda" and len(state.used_devices) > 1 and moved is not tensor and moved.grad_fn is not None:
        moved.grad_fn.register_hook(functools.partial(_return_gradient, source))
    return moved


def _return_gradient(device: Any, gradients: tuple[Tensor, ...], _output_gradients: Any) -> Any:
    """Move the gradient of a copy to the `device` of its source. Autograd sees only 'meta' and would not."""
    with private_api.disable_function_mode():
        if gradients[0] is None:
            return None
        if (record := storages.ensure_record(gradients[0])).is_device_assumed:
            storages.assign_device(record, device.index)
        return (_move_tensor(gradients[0], device),)


def _parse_to_arguments(function: Any, *args: Any, **kwargs: Any) -> Any:
    if args and isinstance(args[0], _Tensor):
        args = (_get_device(None, args[0]), args[0].dtype, *args[1:])
    elif args and type(args[0]) is int:
        args = (_parse_device(args[0]), *args[1:])
    if type(kwargs.get("device")) is int:
        kwargs["device"] = _parse_device(kwargs["device"])
    return function(*args, **kwargs)


def _handle_to(function: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    if len(args) == 1 and type(args[0]) is torch.dtype and not kwargs:
        return function(tensor, *args)
    copy = kwargs.pop("copy", False)
    device, dtype, non_blocking, layout = _parse_to_arguments(private_api.parse_to_arguments, *args, **kwargs)
    if device is None:
        return function(tensor, dtype=dtype, copy=copy, memory_format=layout)
    moved = _move_tensor(tensor, device, dtype=dtype, copy=copy, memory_format=layout)
    return host_tensors.pin_tensor(moved) if non_blocking and tensor.is_meta else moved  # as CUDA does for the CPU


def _handle_cuda(
    _function: Any, tensor: Tensor, device: Any = None, non_blocking: bool = False, memory_format: Any = None
) -> Tensor:
    return _move_tensor(tensor, _parse_device("cuda" if device is None else device), memory_format=memory_format)


def _handle_type_as(function: Any, tensor: Tensor, other: Tensor) -> Tensor:
    if storages.is_on_gpu(other) and len(state.used_devices) > 1:
        return _move_tensor(tensor, storages.get_device(other), dtype=other.dtype)
    return function(tensor, other)


def _handle_type(function: Any, tensor: Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    """Handle `Tensor.type`, whose `dtype` argument and result include the device name."""
    if dtype is None:
        return (
            function(tensor).replace("torch.meta.", "torch.cuda.") if storages.is_on_gpu(tensor) else function(tensor)
        )
    if isinstance(dtype, str) and dtype.startswith("torch.cuda."):
        dtype = getattr(torch.cuda, dtype.rpartition(".")[2])
    if isinstance(dtype, fake_cuda.LegacyTensorType):
        device = storages.get_device(tensor) if storages.is_on_gpu(tensor) else _parse_device("cuda")
        return _move_tensor(tensor, device, dtype=dtype.dtype)
    return function(tensor, dtype, *args, **kwargs)


def _get_device(_function: Any, tensor: Tensor) -> Any:
    return storages.get_device(tensor)


def _create_device(function: Any, *args: Any, **kwargs: Any) -> Any:
    return _parse_device(args[0]) if args and type(args[0]) is int else function(*args, **kwargs)


def _set_data(function: Any, tensor: Tensor, data: Tensor) -> None:
    function(tensor, data)
    if isinstance(tensor, torch.nn.Parameter):
        shadow_values.invalidate_values(data)
        storages.set_category([data], "weights")


def _read_values(function: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    """Call `function`, which reads values and accepts GPU tensors, on a CPU copy of `tensor`."""
    if storages.is_on_gpu(tensor):
        tensor = tensor.detach().cpu()
    if not tensor.is_meta:
        placeholders.record_read(tensor)
    return function(tensor, *args, **kwargs)


def _convert_to_float(function: Any, tensor: Tensor) -> Any:
    """Convert `tensor` to a float. `torch.FloatTensor([loss])` calls this with the dispatch mode disabled."""
    if storages.is_on_gpu(tensor):
        with private_api.disable_dispatch_mode():
            tensor = shadow_values.copy_to_cpu(tensor)
            placeholders.record_read(tensor)
            return function(tensor)
    return function(tensor)


def _convert_to_numpy(function: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    if storages.is_on_gpu(tensor) and not kwargs.get("force"):
        raise TypeError(
            "can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() to copy it to the host first."
        )
    if tensor.dtype == torch.bfloat16 and "reduce-precision" in state.recorder.trace.applied_patches:
        tensor = tensor.float()  # NumPy has no bfloat16, and the what-if patch chose that dtype, not the script
    return _read_values(function, tensor, *args, **kwargs)


def _get_data_pointer(function: Any, tensor: Tensor) -> int:
    if not storages.is_on_gpu(tensor):
        return int(function(tensor))
    return int(storages.get_address(tensor.untyped_storage()) + tensor.storage_offset() * tensor.element_size())


_FACTORIES = {*private_api.get_factory_functions(), *_DATA_FACTORIES}
_HANDLERS: dict[Any, Callable[..., Any]] = {
    _Tensor.device.__get__: _get_device,
    _Tensor.is_cuda.__get__: lambda _, tensor: storages.is_on_gpu(tensor),
    _Tensor.is_meta.__get__: lambda _, tensor: tensor.is_meta and not storages.is_on_gpu(tensor),
    _Tensor.get_device: lambda _, tensor: storages.ensure_record(tensor).device if storages.is_on_gpu(tensor) else -1,
    _Tensor.data.__set__: _set_data,
    _Tensor.data_ptr: _get_data_pointer,
    _Tensor.__getitem__: _index_tensor,
    _Tensor.__setitem__: _index_tensor,
    _Tensor.to: _handle_to,
    _Tensor.cuda: _handle_cuda,
    _Tensor.type: _handle_type,
    _Tensor.type_as: _handle_type_as,
    _Tensor.pin_memory: lambda _, tensor, *_args, **_kwargs: host_tensors.copy_to_pinned_memory(tensor),
    _Tensor.is_pinned: lambda _, tensor, *_args, **_kwargs: host_tensors.is_pinned(tensor),
    _Tensor.__float__: _convert_to_float,
    _Tensor.tolist: _read_values,
    _Tensor.__repr__: _read_values,
    _Tensor.__format__: _read_values,
    _Tensor.numpy: _convert_to_numpy,
    _Tensor.__array__: _convert_to_numpy,
    torch.device: _create_device,
    private_api.parse_to_arguments: _parse_to_arguments,
}
