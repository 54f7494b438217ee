"""Stubs of CUDA streams and events. They order nothing, but the allocator has separate pools for each stream."""

from __future__ import annotations

import itertools
from typing import Any

import torch

from ....trace.queries import compute_live_bytes
from ..patching import make_stub
from . import private_api, state, storages
from .private_api import Tensor

_STREAMS_PER_PRIORITY = 32  # PyTorch hands out the streams of a fixed pool in turn
_MAX_RECORD_STREAM_MARGIN = 0.2
_stream_counters = {False: itertools.count(), True: itertools.count()}  # keyed by "has a high priority"
_recorded_bytes_by_stream: dict[int, int] = {}  # the largest block of another stream that each stream has used


class Event:
    """Operations on 'meta' complete synchronously, so an event is always complete."""

    __init__ = record = wait = synchronize = make_stub(None)
    query = make_stub(True)
    elapsed_time = make_stub(1.0)


class Stream:
    device_type = 1  # c10::DeviceType::CUDA

    def __init__(self, device: Any = None, priority: int = 0, *, stream_id: int | None = None, **_options: Any) -> None:
        if stream_id is None:
            pool_index = next(_stream_counters[priority < 0]) % _STREAMS_PER_PRIORITY
            stream_id = 1 + pool_index + _STREAMS_PER_PRIORITY * (priority < 0)
        self.stream_id = self.cuda_stream = stream_id
        self.priority = priority
        self._previous_ids: list[int] = []

    @property
    def device(self) -> Any:
        return torch.device("cuda", self.device_index)

    @property
    def device_index(self) -> Any:
        return torch.cuda.current_device()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.stream_id == self.stream_id

    def __hash__(self) -> int:
        return self.stream_id

    def __enter__(self) -> Stream:
        self._previous_ids.append(state.thread.stream_id)
        _set_stream(self)
        return self

    def __exit__(self, *_error: object) -> None:
        state.thread.stream_id = self._previous_ids.pop()

    def record_event(self, event: Any = None) -> Any:
        return event or Event()

    wait_event = wait_stream = synchronize = make_stub(None)
    query = make_stub(True)
    is_capturing = make_stub(False)


def _get_current_stream(device: Any = None) -> Stream:
    return Stream(stream_id=state.thread.stream_id)


def _set_stream(stream: Stream) -> None:
    state.thread.stream_id = stream.stream_id


# The attributes of `torch.cuda` and `torch.accelerator` that `fake_cuda` replaces.
STUBS: dict[str, Any] = {
    "Stream": Stream,
    "Event": Event,
    "current_stream": _get_current_stream,
    "default_stream": lambda device=None: Stream(stream_id=0),
    "set_stream": _set_stream,
    **dict.fromkeys(("stream", "StreamContext"), lambda stream: stream or _get_current_stream()),
}


def install_hooks() -> None:
    torch.Tensor.record_stream = _record_stream
    state.recorder.finish_callbacks.append(_widen_margin)


def _record_stream(tensor: Tensor, stream: Stream) -> None:
    with private_api.disable_function_mode():
        record = storages.find_record(tensor)
    if record and record.stream_id != stream.stream_id:
        _recorded_bytes_by_stream[stream.stream_id] = max(
            record.size, _recorded_bytes_by_stream.get(stream.stream_id, 0)
        )


def _widen_margin() -> None:
    """Widen the margin to the largest block that each stream was given with `record_stream`.

    Such a block is reused only when that stream has caught up, which depends on timing. The allocator waits for it
    before it fails, so it is not a requirement, but the segments that are created meanwhile can fragment the pool.
    """
    if recorded_bytes := sum(_recorded_bytes_by_stream.values()):
        trace = state.recorder.trace
        margin = min(round(recorded_bytes / max(compute_live_bytes(trace)), 2), _MAX_RECORD_STREAM_MARGIN)
        if margin > trace.margin:
            trace.margin, trace.margin_reason = margin, "the timing of CUDA streams"
