"""The trace format. The tracer loads this module too, so it imports only the standard library and `model.enums`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from ..model.enums import MemoryCategory, Phase

FORMAT_VERSION = 1

AllocatorName = Literal["caching", "bfc"]  # PyTorch's and TensorFlow's
# The property of an allocation that analysis depends on. `Allocation.operation` is only displayed.
AllocationRole = Literal[
    "tensor",  # none of the following
    "copy",  # a clone or cast of another tensor
    "matmul",  # the result of a batched matrix product
    "softmax",  # the result or workspace of a softmax
    "concatenation",  # tensors joined along an existing dimension
    "stack",  # tensors joined along a new dimension
    "accumulated",  # the total that a pass over a dataset retains, independent of the batch size
    "buffered",  # an item of a buffer with a cap, which is counted as full and is no leak
    "library-workspace",  # allocated once by a library such as cuBLAS, independent of the model
]
TraceT = TypeVar("TraceT", bound="Trace")
# Covers untraced memory: workspaces and temporaries inside kernels, and the driver-dependent context size.
MIN_MARGIN = 0.05


class AllocationOrigin(NamedTuple):
    """The fields that are equal for the allocations of one call site, in every iteration and at every input size."""

    dtype: str
    module: str
    line: str
    operation: str


class Allocation(NamedTuple):
    size: int  # requested bytes, before the allocator's rounding
    category: MemoryCategory
    shape: tuple[int, ...] = ()
    dtype: str = ""  # "float32"
    module: str = ""  # "model.layers.3.mlp"
    line: str = ""  # the innermost user frame: "train.py:45"
    operation: str = ""  # "addmm", "cuBLAS workspace"
    role: AllocationRole = "tensor"

    @property
    def origin(self) -> AllocationOrigin:
        return AllocationOrigin(self.dtype, self.module, self.line, self.operation)


# Copies of a trace share their event objects, so never mutate one. `frozen=True` would triple the construction time.
@dataclass(slots=True)
class AllocateEvent:
    kind: ClassVar[str] = "allocate"
    allocation_index: int
    device: int = 0
    stream: int = 0


@dataclass(slots=True)
class FreeEvent:
    """Applies to the device and stream of the allocation's `AllocateEvent`."""

    kind: ClassVar[str] = "free"
    allocation_index: int
    device: int = 0
    stream: int = 0


@dataclass(slots=True)
class EmptyCacheEvent:
    """Releases the cached blocks of all streams and devices."""

    kind: ClassVar[str] = "empty-cache"
    device: int = 0
    stream: int = 0


TraceEvent = AllocateEvent | FreeEvent | EmptyCacheEvent


class PhaseMarker(NamedTuple):
    """The step and phase of the events from `event_index` up to the next marker."""

    event_index: int
    step: int  # completed optimizer steps
    phase: Phase


class LoaderLoop(NamedTuple):
    """One pass over a data loader."""

    phase: Phase  # "forward" if an optimizer step or a backward pass ran, otherwise "validation"
    boundaries: tuple[int, ...]  # the event index at which each batch was requested, then that of the loop's end
    length: int | None  # the batch count of the untruncated pass, if known
    is_truncated: bool
    line: str = ""


class Repetition(NamedTuple):
    """An iteration, the events in [`start`, `end`), that the job runs `copy_count` more times directly afterwards.

    It frees as much as it allocates, so its copies matter only to the allocator, whose pool they can fragment.
    """

    start: int
    end: int
    copy_count: int


@dataclass(kw_only=True)
class Trace:
    allocations: list[Allocation] = field(default_factory=list)  # in the order of their `AllocateEvent`s
    events: list[TraceEvent] = field(default_factory=list)
    markers: list[PhaseMarker] = field(default_factory=lambda: [PhaseMarker(0, 0, "loading")])
    loops: list[LoaderLoop] = field(default_factory=list)
    repetitions: list[Repetition] = field(default_factory=list)  # in order
    facts: dict[str, Any] = field(default_factory=dict)  # keyed by the names declared in rules/facts/
    allocator: AllocatorName = "caching"
    allocator_settings: str = ""  # in the syntax of PYTORCH_CUDA_ALLOC_CONF
    margin: float = 0.0  # the fraction of the peak by which the producer may underestimate it
    margin_reason: str = ""  # continues "for"; empty for the allocator's usual reason
    is_truncated: bool = False  # the job continues after the last event
    exact_step_count: int = 0  # in a trace that omits steps, the number of steps before the first omission

    @property
    def has_evaluation(self) -> bool:
        return any(marker.phase == "validation" for marker in self.markers)

    @property
    def uses_nccl(self) -> bool:
        return bool(self.facts.get("world_size", 1) > 1 or self.facts.get("reduces_with_nccl"))

    def save(self, path: str | Path) -> None:
        Path(path).write_text(json.dumps({"version": FORMAT_VERSION, **self._encode_fields()}), encoding="utf-8")

    @classmethod
    def load(cls: type[TraceT], path: str | Path) -> TraceT:
        """Return the trace saved at `path`. Raises ValueError if it is not JSON of version `FORMAT_VERSION`."""
        document = json.loads(Path(path).read_text(encoding="utf-8"))
        if (version := document.pop("version", None)) != FORMAT_VERSION:
            raise ValueError(f"{path} has trace format version {version}; expected {FORMAT_VERSION}")
        return cls(**cls._decode_fields(document))

    def _encode_fields(self) -> dict[str, Any]:
        row_indices: dict[Allocation, int] = {}  # each step repeats the same allocations
        return vars(self) | {
            "allocations": [row_indices.setdefault(allocation, len(row_indices)) for allocation in self.allocations],
            "allocation_table": encode_columns(Allocation, list(row_indices)),
            "events": _encode_events(self.events),
            "markers": encode_columns(PhaseMarker, self.markers),
            "loops": encode_columns(LoaderLoop, self.loops),
            "repetitions": encode_columns(Repetition, self.repetitions),
        }

    @classmethod
    def _decode_fields(cls, document: dict[str, Any]) -> dict[str, Any]:
        table = decode_columns(Allocation, document.pop("allocation_table"), tuple_field="shape")
        return document | {
            "allocations": [table[row_index] for row_index in document["allocations"]],
            "events": _decode_events(document["events"]),
            "markers": decode_columns(PhaseMarker, document["markers"]),
            "loops": decode_columns(LoaderLoop, document["loops"], tuple_field="boundaries"),
            "repetitions": decode_columns(Repetition, document["repetitions"]),
            "facts": convert_lists_to_tuples(document["facts"]),
        }


def encode_columns(record_type: Any, records: Sequence[tuple[Any, ...]]) -> dict[str, list[Any]]:
    """Return one list per field of the NamedTuple `record_type`, with that field's value in each of `records`."""
    return {name: [record[index] for record in records] for index, name in enumerate(record_type._fields)}


def decode_columns(record_type: Any, columns: dict[str, Any], tuple_field: str = "") -> list[Any]:
    """Invert `encode_columns`, and convert the JSON arrays in the column `tuple_field` to tuples."""
    ordered = (map(tuple, columns[name]) if name == tuple_field else columns[name] for name in record_type._fields)
    return list(map(record_type._make, zip(*ordered, strict=True)))


def convert_lists_to_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}


def _encode_events(events: Sequence[TraceEvent]) -> dict[str, list[Any]]:
    return {
        "kind": [event.kind for event in events],
        "allocation_index": [getattr(event, "allocation_index", None) for event in events],
        "device": [event.device for event in events],
        "stream": [event.stream for event in events],
    }


def _decode_events(columns: dict[str, list[Any]]) -> list[TraceEvent]:
    event_types: dict[str, Any] = {AllocateEvent.kind: AllocateEvent, FreeEvent.kind: FreeEvent}
    rows = zip(columns["kind"], columns["allocation_index"], columns["device"], columns["stream"], strict=True)
    return [
        EmptyCacheEvent(device, stream) if kind == EmptyCacheEvent.kind else event_types[kind](index, device, stream)
        for kind, index, device, stream in rows
    ]
