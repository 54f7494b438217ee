"""Associate each allocation with a 'meta' storage, and record the free when the storage is destroyed."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import torch

from ....model.enums import MemoryCategory, Phase
from ....trace.format import Allocation, AllocationRole
from ..patching import wrap_function
from ..user_frames import get_user_line
from . import private_api, state
from .private_api import Tensor

_CATEGORY_BY_PHASE: dict[Phase, MemoryCategory] = {"loading": "other", "data": "other", "optimizer": "optimizer"}
_fake_addresses = itertools.count(1 << 44, 1 << 40)  # must not overlap: libraries detect tied weights by address


class StorageRecord:
    """The allocation behind one storage on the fake GPU. It is freed when this object is destroyed."""

    __slots__ = (
        "address",
        "comparison",
        "device",
        "index",
        "is_device_assumed",
        "is_guessed",
        "placeholder_value",
        "released_index",
        "selection",
        "shadow_storage",
        "size",
        "stream_id",
    )
    live_bytes: ClassVar[dict[int, int]] = defaultdict(int)  # keyed by device index
    peak_bytes: ClassVar[dict[int, int]] = defaultdict(int)

    def __init__(self, index: int | None, size: int) -> None:
        self.index = index  # index into `Trace.allocations`; None if `size` is 0
        self.size = size
        thread = state.thread
        self.stream_id = thread.stream_id
        self.device = device = thread.allocation_device
        self.is_device_assumed = thread.is_device_assumed
        self.released_index: int | None = None  # for a storage that was resized to 0, its last allocation
        self.address = 0
        self.shadow_storage: Any = None  # a CPU storage with the real values, if they are known
        self.is_guessed = False  # `shadow_storage` derives from a guess
        self.placeholder_value: float = 1  # the value of each element if `shadow_storage` is None
        self.comparison: Any = None  # for an unknown mask, the `label_masks.Comparison` that produced it
        self.selection: Any = None  # for unknown labels, the last comparison that selected from them, and its indices
        self.live_bytes[device] = live_bytes = self.live_bytes[device] + size
        if live_bytes > self.peak_bytes[device]:
            self.peak_bytes[device] = live_bytes

    def __del__(self) -> None:
        self.live_bytes[self.device] -= self.size
        if self.index is not None:
            state.recorder.record_free(self.index)


USER_META_RECORD = StorageRecord(None, 0)  # shared by all tensors that the script itself created on 'meta'


def install_hooks() -> None:
    wrap_function(torch.UntypedStorage, "resize_", _resize_storage)


def _resize_storage(original: Any, storage: Any, size: int) -> Any:
    """Resize `storage` to `size` bytes, which no dispatch mode sees. CUDA allocates first, then frees the old block."""
    result = original(storage, size)
    previous = getattr(storage, "oomdoctor_record", USER_META_RECORD)
    if previous is USER_META_RECORD:
        return result
    state.thread.allocation_device, state.thread.is_device_assumed = previous.device, previous.is_device_assumed
    record = reserve_memory(size, "resize_")
    last_index = previous.released_index if previous.index is None else previous.index
    allocations = state.recorder.trace.allocations
    if record.index is None:
        record.released_index = last_index
    elif last_index is not None and (last := allocations[last_index]).size == size:  # the same tensor, restored
        restored = allocations[record.index]
        allocations[record.index] = restored._replace(
            category=state.thread.category or last.category, shape=last.shape, dtype=last.dtype
        )
    storage.oomdoctor_record = record
    return result


@contextlib.contextmanager
def use_category(category: MemoryCategory) -> Iterator[None]:
    """Give `category` to the tensors that this thread allocates in the `with` block."""
    previous, state.thread.category = state.thread.category, category
    try:
        yield
    finally:
        state.thread.category = previous


@contextlib.contextmanager
def request_device(device_type: str, index: int) -> Iterator[None]:
    """In the `with` block, allocate on GPU `index` if `device_type` is "cuda", or on the script's own "meta"."""
    thread = state.thread
    previous = thread.requested_device_type, thread.requested_device_index
    thread.requested_device_type, thread.requested_device_index = device_type, index
    if device_type == "cuda":
        state.used_devices.add(index)
        thread.allocation_device = index
    try:
        yield
    finally:
        thread.requested_device_type, thread.requested_device_index = previous


def assign_device(record: StorageRecord, device: int) -> None:
    """Correct the device of `record` to the index `device`, from the time of its allocation."""
    if record.device != device and record.index is not None:
        state.recorder.move_allocation(record.index, device)
        record.live_bytes[record.device] -= record.size
        record.live_bytes[device] += record.size
    record.device, record.is_device_assumed = device, False


def reserve_memory(
    size: int,
    operation: str,
    category: MemoryCategory | None = None,
    tensor: Tensor = None,
    role: AllocationRole = "tensor",
) -> StorageRecord:
    """Record an allocation of `size` bytes for `operation` that lasts as long as the returned record."""
    if not size:
        return StorageRecord(None, 0)
    recorder, thread = state.recorder, state.thread
    category = category or thread.category or _CATEGORY_BY_PHASE.get(recorder.phase, "activations")
    shape, dtype = ((), None) if tensor is None else (tensor.shape, tensor.dtype)
    allocation = _get_allocation(size, category, shape, dtype, thread.module_name, get_user_line(), operation, role)
    return StorageRecord(recorder.record_allocation(allocation, thread.stream_id, thread.allocation_device), size)


@functools.cache
def _get_allocation(size: int, category: MemoryCategory, shape: Any, dtype: Any, *origin: Any) -> Allocation:
    """Return one object for equal allocations, which every step repeats."""
    return Allocation(size, category, tuple(shape), get_dtype_name(dtype) if dtype else "", *origin)


def allocate_storage(tensor: Tensor, operation: str) -> StorageRecord:
    storage = get_storage(tensor)
    record = reserve_memory(storage.nbytes(), operation, tensor=tensor)
    storage.oomdoctor_record = record  # PyTorch keeps a storage's Python object alive as long as the storage
    return record


def attach_record(tensor: Tensor, record: StorageRecord) -> None:
    get_storage(tensor).oomdoctor_record = record


def get_storage(tensor: Tensor) -> Any:
    if type(tensor) is not torch.Tensor:
        tensor = private_api.get_local_tensor(tensor)
    try:
        return tensor.untyped_storage()
    except (RuntimeError, ValueError):  # a vmap wrapper, a sparse tensor, or a lazy module's parameter
        with private_api.disable_function_mode():
            return private_api.unwrap_tensor(tensor).untyped_storage()


def find_record(tensor: Tensor) -> StorageRecord | None:
    return getattr(get_storage(tensor), "oomdoctor_record", None)


def ensure_record(tensor: Tensor) -> StorageRecord:
    """Return the record of the 'meta' `tensor`, allocating one if no operator created it (as for a list index)."""
    try:
        return tensor.untyped_storage().oomdoctor_record  # type: ignore[no-any-return]
    except (AttributeError, RuntimeError, ValueError):  # the general case is several times slower
        record = find_record(tensor)
    if not record:
        record = allocate_storage(tensor, "tensor")
        record.is_device_assumed = True
    return record


def is_on_gpu(tensor: Tensor) -> bool:
    """Return whether `tensor` is on the fake GPU.

    Requires `disable_function_mode`, as do all functions here that take a tensor, except `set_category`.
    """
    return bool(tensor.is_meta) and ensure_record(tensor) is not USER_META_RECORD


def get_device(tensor: Tensor) -> Any:
    """Return the device that `tensor` has for the script."""
    return torch.device("cuda", ensure_record(tensor).device) if is_on_gpu(tensor) else tensor.device


def get_category(tensor: Tensor) -> MemoryCategory:
    index = ensure_record(tensor).index
    return "other" if index is None else state.recorder.trace.allocations[index].category


def set_category(tensors: Iterable[Tensor], category: MemoryCategory, module: str = "") -> None:
    """Set `category` and `module` on the allocations of `tensors`, skipping those that are not on the GPU."""
    with private_api.disable_function_mode():
        for tensor in tensors:
            if (
                isinstance(tensor, torch.Tensor)
                and tensor.is_meta
                and (index := ensure_record(tensor).index) is not None
            ):
                state.recorder.set_category(index, category, module)


def get_address(storage: Any) -> int:
    record = getattr(storage, "oomdoctor_record", USER_META_RECORD)
    if record is not USER_META_RECORD and not record.address:
        record.address = next(_fake_addresses)
    return record.address


@functools.cache
def get_dtype_name(dtype: Any) -> str:
    return str(dtype)[len("torch.") :]
