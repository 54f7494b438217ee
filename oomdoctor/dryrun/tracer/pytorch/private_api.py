"""The private PyTorch interfaces that the tracer uses, collected so that a new release breaks only this module."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
import torch.utils.checkpoint
from torch.utils import _device, _python_dispatch, _pytree

from ..patching import make_stub, wrap_function

Tensor = Any
TORCH_VERSION = tuple(int(part) for part in torch.__version__.split(".")[:2])

get_tree_leaves = _pytree.tree_leaves
map_only = _pytree.tree_map_only
# Inside this context, a fake GPU tensor reports the device 'meta'.
disable_function_mode = torch._C.DisableTorchFunction
disable_dispatch_mode = torch._C._DisableTorchDispatch
are_subclass_overrides_enabled = torch._C._is_torch_function_enabled
parse_to_arguments = torch._C._nn._parse_to
get_factory_functions = _device._device_constructors
get_next_sequence_number = torch._C._autograd._get_sequence_nr
run_math_attention = torch.ops.aten._scaled_dot_product_attention_math
run_flash_attention = torch.ops.aten._scaled_dot_product_flash_attention
run_efficient_attention = torch.ops.aten._scaled_dot_product_efficient_attention
run_cudnn_attention = torch.ops.aten._scaled_dot_product_cudnn_attention
run_fused_softmax = torch._softmax
run_fused_log_softmax = torch._log_softmax
split_into_buckets = torch._utils._take_tensors
flatten_tensors = torch._utils._flatten_dense_tensors
unflatten_tensors = torch._utils._unflatten_dense_tensors
LOCAL_TENSOR_ATTRIBUTES = {"DTensor": "_local_tensor", "AsyncCollectiveTensor": "elem"}  # keyed by class name
_FAKE_MODE_KEY = torch._C._TorchDispatchModeKey.FAKE
_override_library = torch.library.Library("aten", "IMPL")
_active_modes: list[Any] = []  # PyTorch 2.6 crashes on printing a tensor if only its mode stack references the mode


class DispatchMode(_python_dispatch.TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # True would import dynamo and add a wrapper to each operation


class OperatorSchema(NamedTuple):
    name: str  # "addmm"
    namespace: str
    argument_names: tuple[str, ...]
    mutated_indices: tuple[int, ...]  # indices of the arguments that are mutated in place
    is_view: bool


def parse_schema(operator: Any) -> OperatorSchema:
    native_schema = operator._schema
    namespace, name = native_schema.name.split("::")
    mutated_indices = tuple(
        i for i, argument in enumerate(native_schema.arguments) if argument.alias_info and argument.alias_info.is_write
    )
    return OperatorSchema(
        name, namespace, tuple(argument.name for argument in native_schema.arguments), mutated_indices, operator.is_view
    )


def get_native_callable(operator: Any) -> Callable[..., Any]:
    """Return the C++ function behind the overload `operator`, which saves a Python frame for each call."""
    return operator._op if type(operator) is torch._ops.OpOverload else operator  # type: ignore[no-any-return]


def count_returns(operator: Any) -> int:
    return len(operator._schema.returns)


def returns_only_arguments(operator: Any) -> bool:
    """Return whether each result of `operator` is one of its arguments, as for in-place and `out=` overloads."""
    return all(result.alias_info for result in operator._schema.returns)


@functools.cache
def get_operator(name: str) -> Any:
    """Return the ATen overload for `name`, such as "softmax.int" or "mm"."""
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def override_kernel(name: str, dispatch_key: str, kernel: Callable[..., Any]) -> None:
    """Register `kernel` for the operator `name` under `dispatch_key`. Nested calls are dispatched to it too."""

    def call_kernel(*args: Any, **kwargs: Any) -> Any:
        with disable_function_mode():
            return kernel(*args, **kwargs)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _override_library.impl(name, call_kernel, dispatch_key)


def run_composite_kernel(name: str, *args: Any, **kwargs: Any) -> Any:
    """Run the CompositeImplicitAutograd kernel of the operator `name`, bypassing `override_kernel`."""
    return get_operator(name)._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)


def replace_data_assignment_check(can_assign: Callable[[Tensor, Tensor], bool]) -> None:
    """Let `can_assign(parameter, data)` decide whether `parameter.data = data` is allowed."""
    override_kernel("_has_compatible_shallow_copy_type", "AutogradMeta", can_assign)


def wrap_grouping_by_device(wrapper: Callable[..., Any]) -> None:
    """Apply `wrapper` to the function from which optimizers, clipping and averaging get their tensors' devices."""
    wrap_function(torch._C, "_group_tensors_by_device_and_dtype", wrapper)


def enter_modes(function_mode: Any, dispatch_mode: Any) -> None:
    """Activate `function_mode` and `dispatch_mode` for the lifetime of the current thread."""
    _active_modes.append(dispatch_mode)
    torch._C._push_on_torch_function_stack(function_mode)
    torch._C._push_on_torch_dispatch_stack(dispatch_mode)
    # Real CUDA tensors carry this dispatch key, which selects the autocast kernels.
    torch._C._dispatch_tls_set_dispatch_key_included(torch._C.DispatchKey.AutocastCUDA, True)


def disable_autocast() -> Any:
    return torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCUDA))


def get_default_device() -> Any:
    """Return the device set by `with torch.device(...)` or `set_default_device`, or None."""
    return _device.CURRENT_DEVICE


def unwrap_tensor(tensor: Tensor) -> Tensor:
    """Return the tensor that owns the storage of `tensor`, which may be sparse or wrapped by vmap."""
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return tensor._values() if tensor.is_sparse else tensor


def get_local_tensor(tensor: Tensor) -> Tensor:
    """Return this rank's part of a DTensor or the result of an asynchronous collective, and otherwise `tensor`."""
    while attribute := LOCAL_TENSOR_ATTRIBUTES.get(type(tensor).__name__):
        tensor = getattr(tensor, attribute)
    return tensor


def is_fake_mode_active() -> bool:
    return torch._C._get_dispatch_mode(_FAKE_MODE_KEY) is not None


def is_view(tensor: Tensor) -> bool:
    return bool(tensor._is_view())


def get_running_sequence_number() -> int | None:
    """Return the sequence number of the running autograd node, or None outside backward."""
    node = torch._C._current_autograd_node()
    return None if node is None else int(node._sequence_nr())


def wrap_backward(wrapper: Callable[..., Any]) -> None:
    """Apply `wrapper` to the engine call shared by Tensor.backward, autograd.backward and autograd.grad."""
    wrap_function(torch.autograd, "_engine_run_backward", wrapper)


ENGINE_CODE = torch.autograd.graph._engine_run_backward.__code__  # the last Python frame below a C++ backward formula


def wrap_module_call(wrapper: Callable[..., Any]) -> None:
    """Apply `wrapper` to every module call. Unlike a global hook, this keeps the fast paths of hook-free modules."""
    wrap_function(torch.nn.Module, "_call_impl", wrapper)


def replace_peer_copies(scatter: Callable[..., Any], gather: Callable[..., Any], broadcast: Callable[..., Any]) -> None:
    """Replace the copies between GPUs behind `torch.nn.parallel.comm`, and let them use the current stream."""
    torch._C._scatter, torch._C._gather, torch._C._broadcast_coalesced = scatter, gather, broadcast
    torch.nn.parallel._functions._get_stream = make_stub(None)


def wrap_replication(wrapper: Callable[..., Any]) -> None:
    wrap_function(torch.nn.Module, "_replicate_for_data_parallel", wrapper)


def wrap_broadcast(forward: Callable[..., Any], backward: Callable[..., Any]) -> None:
    """Wrap the autograd function with which `DataParallel` copies the weights and sums their gradients."""
    wrap_function(torch.nn.parallel._functions.Broadcast, "forward", forward)
    wrap_function(torch.nn.parallel._functions.Broadcast, "backward", backward)


def wrap_batch_fetch(wrapper: Callable[..., Any]) -> None:
    """Apply `wrapper` to the loading of each batch of a map-style dataset, in a worker or not."""
    wrap_function(torch.utils.data._utils.fetch._MapDatasetFetcher, "fetch", wrapper)


def wrap_subclass_creation(wrapper: Callable[..., Any]) -> None:
    """Apply `wrapper` to the function that creates a wrapper subclass, such as a DTensor before PyTorch 2.9."""
    torch.Tensor._make_wrapper_subclass = staticmethod(functools.partial(wrapper, torch.Tensor._make_wrapper_subclass))


def wrap_pickling(wrapper: Callable[..., Any]) -> None:
    wrap_function(torch.Tensor, "_reduce_ex_internal", wrapper)


def wrap_storage_restoration(wrapper: Callable[..., Any]) -> None:
    """Apply `wrapper` to the function with which `torch.load` moves a storage that it has read, by `map_location`."""
    wrap_function(
        torch.serialization,
        "_get_restore_location",
        lambda original, map_location: functools.partial(wrapper, original(map_location)),
    )


def wrap_thread_start(threading: Any, wrapper: Callable[..., Any]) -> None:
    wrap_function(threading.Thread, "_bootstrap_inner", wrapper)


def replace_inference_mode(context: Callable[[bool], Any]) -> None:
    torch._C._InferenceMode = context


def replace_cuda_init(replacement: Callable[[], None]) -> None:
    """Install `replacement` as the lazy CUDA initializer, which precedes every call that needs the driver."""
    torch.cuda._lazy_init = replacement
    torch._C._get_accelerator = make_stub(torch.device("cuda"))  # FSDP's default device
    for name in ("_exchange_device", "_maybe_exchange_device"):
        setattr(torch.cuda, name, make_stub(0))


@contextlib.contextmanager
def ensure_function_mode(mode: Any) -> Iterator[None]:
    """Activate `mode` unless it is active.

    PyTorch disables a mode while it handles a call, but backward runs user hooks and checkpointed blocks.
    """
    if mode in torch.overrides._get_current_function_mode_stack():
        yield
    else:
        with mode:
            yield


def enable_function_overrides() -> Any:
    """Return a context in which function modes run, although an enclosing context has disabled them."""
    return torch._C._EnableTorchFunction()


def get_fake_process_group_arguments() -> dict[str, Any]:
    """Return the `init_process_group` arguments for a process group without peers."""
    from torch.testing._internal.distributed.fake_pg import FakeStore

    return {"backend": "fake", "store": FakeStore()}


def set_default_collective_device(device: Any) -> None:
    """Make `device` the one on which checkpoints are gathered. The fake process group prefers the CPU, unlike NCCL."""
    torch.distributed.distributed_c10d._get_pg_default_device = make_stub(device)


def disable_distributed_seeding(random: Any) -> None:
    """Replace DTensor's tracker of generator offsets, which names 'cuda' where no function mode maps it."""
    random._rng_tracker = SimpleNamespace(
        _distribute_region=make_stub(contextlib.nullcontext()),
        _manual_seed=make_stub(None),
        distribute_region_enabled=False,
    )


def propagate_shapes_on_cpu(schemas: Any) -> None:
    """Make DTensor infer global shapes on fake CPU tensors. Fake 'cuda' tensors need a CUDA build and a driver."""

    def create_fake_tensor(spec: Any) -> Tensor:
        shape, strides, dtype = spec.tensor_meta
        return torch.empty_strided(shape, strides, dtype=dtype, device="cpu")

    schemas._rebuild_tensor_from_dtensor_meta = create_fake_tensor


def build_collective_result(operator: Any, args: tuple[Any, ...]) -> Any:
    """Return the result of the completed collective `operator`: its Work, preceded by `args[0]` if it has two."""
    return_count = count_returns(operator)
    future = torch.futures.Future()
    future.set_result(args[0])
    work = torch._C._distributed_c10d._create_work_from_future(future).boxed()
    return (None, work, (args[0], work))[return_count]


def wrap_checkpoint_start(wrapper: Callable[..., Any]) -> None:
    """Apply `wrapper` to a function that every checkpoint calls, even through a saved reference to `checkpoint`."""
    wrap_function(torch.utils.checkpoint, "_infer_device_type", wrapper)


def disable_checkpoint_device_check() -> None:
    """Exclude the device from the checkpoint determinism check, which would compare 'meta' with 'cuda'."""
    checks = torch.utils.checkpoint._allowed_determinism_checks_to_fns
    checks["default"] = lambda tensor: {"shape": tensor.shape, "dtype": tensor.dtype}


def wrap_lightning_validation_check(loops: Any, wrapper: Callable[..., Any]) -> None:
    wrap_function(loops._TrainingEpochLoop, "_should_check_val_fx", wrapper)


def wrap_lightning_fit_loop(fit_loops: Any, run: Callable[..., Any], start_epoch: Callable[..., Any]) -> None:
    wrap_function(fit_loops._FitLoop, "run", run)
    wrap_function(fit_loops._FitLoop, "on_advance_start", start_epoch)


def wrap_lightning_child_launch(launchers: Any, wrapper: Callable[..., Any]) -> None:
    wrap_function(launchers._SubprocessScriptLauncher, "_call_children_scripts", wrapper)
    launchers._launch_process_observer = lambda _processes: None


def replace_lightning_spawn(launchers: Any, run: Callable[..., Any]) -> None:
    launchers._MultiProcessingLauncher.launch = run


def set_lightning_epoch(fit_loop: Any, epoch: int) -> None:
    for tracker in (fit_loop.epoch_progress.current, fit_loop.epoch_progress.total):
        tracker.ready = tracker.started = tracker.processed = tracker.completed = epoch


def replace_beam_search_check(generation_mixin: Any, check: Callable[..., Any], fallback: Callable[..., Any]) -> None:
    if hasattr(generation_mixin, "_beam_search_has_unfinished_sequences"):
        generation_mixin._beam_search_has_unfinished_sequences = staticmethod(check)
    else:
        generation_mixin._beam_search = fallback


def get_attention_implementation(pretrained_model: Any) -> str:
    return str(pretrained_model.config._attn_implementation)


def get_arrow_row_indices(dataset: Any) -> Any:
    """Return the table rows of a shuffled or filtered Hugging Face `dataset` as an array, or None for all rows."""
    return None if dataset._indices is None else dataset._indices.column(0).to_numpy()
