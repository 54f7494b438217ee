"""Truncate each DataLoader epoch, so that the run reaches the code after it."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
from collections.abc import Mapping, Sized
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, default_collate

from ....model.enums import Phase
from ....trace.format import LoaderLoop
from ...protocol import SampledInput
from ..loop_items import count_elements
from ..patching import wrap_function
from ..stream_scan import MAX_STREAM_COST, scan_stream
from ..user_frames import format_location, format_user_stack, get_user_line
from . import batch_cache, sample_sizes, state, step_tracking, unread_loaders
from .loop_results import ResultSnapshot

_MAX_PREFETCHED_BATCHES = 256  # libraries fetch all batches of a gradient accumulation before running one
_MIN_SCANNED_BATCHES = 200
# Limits on reading the size of every sample, in the units of `sample_sizes.load_largest_batches`.
_MAX_SCAN_COST = 600_000_000
_MAX_STACKED_SCAN_COST = 30_000_000  # samples that are stacked without padding rarely differ in size
_SNAPSHOT_BATCH_COUNT = 2  # lazy initialization has ended after these batches, even if the script prefetches one
_sites_without_results: set[str] = set()  # call stacks of loops that collect nothing
_wrapped_methods: set[Any] = set()  # the `__iter__` of subclasses that are truncated themselves
_scans_without_larger_batch: set[tuple[int, int]] = set()  # dataset id and element count of a batch
_scanned_stream_ids: set[int] = set()  # datasets that have been read up to `MAX_STREAM_COST`
_uniform_dataset_ids: set[int] = set()  # datasets in which a scan found no larger batch


def install_hooks() -> None:
    wrap_function(DataLoader, "__init__", _init_loader)
    wrap_function(DataLoader, "__iter__", _create_iterator)
    state.recorder.finish_callbacks.append(unread_loaders.report_unread_loaders)


def _init_loader(original: Any, loader: Any, *args: Any, **kwargs: Any) -> None:
    original(loader, *args, **kwargs)
    unread_loaders.record_creation(loader)
    if _has_persistent_iterator(type(loader)) and type(loader).__iter__ not in _wrapped_methods:
        wrap_function(type(loader), "__iter__", _truncate_iterator)
        _wrapped_methods.add(type(loader).__iter__)


def _has_persistent_iterator(cls: Any) -> bool:
    """Return whether the subclass `cls` serves each epoch from one endless iterator, as those of timm and YOLO do."""
    if cls.__iter__ is DataLoader.__iter__:
        return False
    names = inspect.unwrap(cls.__iter__).__code__.co_names
    return "next" in names and ("range" in names or "__iter__" not in names)


def _create_iterator(original: Any, loader: Any) -> Any:
    create_iterator = functools.partial(_start_workers, original)
    is_truncated_by_subclass = _has_persistent_iterator(type(loader))
    return create_iterator(loader) if is_truncated_by_subclass else _truncate_iterator(create_iterator, loader)


def _start_workers(original: Any, loader: Any) -> Any:
    """Return `original(loader)` with few batches in flight, because those are wasted when an epoch is truncated."""
    loader.pin_memory, worker_count = False, loader.num_workers
    if worker_count:
        loader.prefetch_factor = 1
    if not isinstance(loader.dataset, IterableDataset):  # a stream is split by its number of workers
        loader.num_workers = min(worker_count, os.cpu_count() or 1)
    try:
        return original(loader)
    finally:
        loader.num_workers = worker_count


def _truncate_iterator(original: Any, loader: Any) -> _TruncatingIterator:
    loader.pin_memory = False
    unread_loaders.record_read(loader)
    return _TruncatingIterator(loader, batch_cache.start_epoch(loader, original))


def remove_truncation(iterator: Any) -> Any:
    """Return the original DataLoader iterator behind `iterator`, or `iterator` itself if it is not truncating."""
    return iterator.__wrapped__ if isinstance(iterator, _TruncatingIterator) else iterator


class _TruncatingIterator:
    """DataLoader iterator that stops once enough batches have been traced."""

    def __init__(self, loader: Any, iterator: Any) -> None:
        self._loader, self.__wrapped__ = loader, iterator
        self._line = get_user_line()
        self._start_events: list[int] = []
        self._batch_shapes: list[list[Any]] = []
        self._first_step, self._first_backward = state.recorder.step_count, step_tracking.backward_count
        self._seen_call_count = len(step_tracking.model_calls)
        self._processed_batches = 0  # batches that were followed by a model call
        self._has_yielded_largest = self._is_exhausted = self._has_tokens = False
        self._max_element_count = 0  # of the yielded batches
        self._call_site = format_user_stack()
        self._snapshot: ResultSnapshot | None = None
        self._loop_index = len(state.recorder.trace.loops)
        state.recorder.trace.loops.append(LoaderLoop("validation", (len(state.recorder.trace.events),), None, False))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__["__wrapped__"], name)

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> _TruncatingIterator:
        return self

    def __next__(self) -> Any:
        if self._is_exhausted:
            raise StopIteration
        recorder = state.recorder
        self._start_events.append(len(recorder.trace.events))
        self._processed_batches += len(step_tracking.model_calls) > self._seen_call_count
        self._seen_call_count = len(step_tracking.model_calls)
        if recorder.phase != "loading" and step_tracking.is_outermost_call():
            recorder.enter_phase("data")
        has_enough = self._has_enough_batches()
        self._is_exhausted = True
        self._record_loop(is_truncated=False)
        batch = self._find_largest_batch() if has_enough else next(self.__wrapped__)
        if has_enough:
            self._extend_results(pending_batch_count=int(batch is not None))
        elif len(self._batch_shapes) == _SNAPSHOT_BATCH_COUNT and self._may_collect_results():
            self._snapshot = ResultSnapshot()
        if has_enough and batch is None:
            self._record_loop(is_truncated=True)
            raise StopIteration
        self._is_exhausted = False
        tensors = _collect_tensors(batch)
        self._batch_shapes.append([tensor.shape for tensor in tensors])
        self._max_element_count = max(self._max_element_count, count_elements(batch))
        unread_loaders.record_read(self._loader, self._max_element_count)
        self._has_tokens = _holds_tokens(batch)
        recorder.trace.shapes_varied |= self._has_varying_shapes()
        batch_cache.record_batch(self._loader, batch, not self._has_tokens and not self._has_varying_shapes())
        return batch

    def _is_training(self) -> bool:
        return step_tracking.backward_count > self._first_backward

    def _has_enough_batches(self) -> bool:
        required_count, yielded_count = state.recorder.options.max_loader_steps, len(self._batch_shapes)
        if yielded_count + 1 >= (self._get_length() or yielded_count + 2):
            return False  # the last batch may end a gradient accumulation or the epoch
        if not self._is_training() or not state.recorder.expects_steps:
            return self._processed_batches >= required_count or yielded_count >= _MAX_PREFETCHED_BATCHES
        step_count = state.recorder.step_count - self._first_step
        return (
            step_count >= 2 and self._processed_batches >= required_count and step_tracking.are_optimizers_warm()
        ) or yielded_count >= 4 * _MAX_PREFETCHED_BATCHES

    def _has_varying_shapes(self) -> bool:
        """Return whether batch shapes differ, ignoring the batch dimension once the last batch has been yielded."""
        first_axis = 0 if len(self._batch_shapes) != self._get_length() else 1
        first, *others = [[shape[first_axis:] for shape in shapes] for shapes in self._batch_shapes]
        return any(shapes != first for shapes in others)

    def _may_collect_results(self) -> bool:
        is_truncatable = (self._get_length() or 0) > state.recorder.options.max_loader_steps + 1
        return is_truncatable and self._call_site not in _sites_without_results

    def _extend_results(self, pending_batch_count: int) -> None:
        """Add the results of the skipped batches to those that the loop has collected."""
        snapshot, self._snapshot = self._snapshot, None
        yielded_count, dataset = len(self._batch_shapes), self._loader.dataset
        if not snapshot or yielded_count <= _SNAPSHOT_BATCH_COUNT or not isinstance(dataset, Sized):
            return
        batch_size = self._get_batch_size() or max(round(len(dataset) / len(self._loader)), 1)
        sample_count = min(len(dataset), len(self._loader) * batch_size)
        skipped_count = max(sample_count - (yielded_count + pending_batch_count) * batch_size, 0)
        batch_count = yielded_count - _SNAPSHOT_BATCH_COUNT
        if not snapshot.extend_results(batch_count, batch_size, skipped_count, self._is_training()):
            state.recorder.add_limit(
                f"if the results collected{format_location(self._line)} stay on the CPU", self._line
            )
        if not snapshot.has_results:
            _sites_without_results.add(self._call_site)

    def _find_largest_batch(self) -> Any:
        """Return the largest batch of the dataset, or None if it is no larger than one that has been yielded."""
        scan_key = (id(self._loader.dataset), self._max_element_count)
        if self._has_yielded_largest or scan_key in _scans_without_larger_batch:
            return None
        is_stacked = self._loader.collate_fn is default_collate and (self._get_batch_size() or 1) > 1
        is_stacked = is_stacked and not self._has_varying_shapes()
        candidates = sample_sizes.load_largest_batches(
            self._loader, _MAX_STACKED_SCAN_COST if is_stacked else _MAX_SCAN_COST
        )
        if candidates and is_stacked and max(map(count_elements, candidates)) <= self._max_element_count:
            _scans_without_larger_batch.add(scan_key)
        if candidates is None:
            candidates = self._sample_next_batches(is_stacked)
        largest = max(candidates, key=count_elements, default=None)
        self._has_yielded_largest = bool(candidates) and count_elements(largest) > self._max_element_count
        return largest if self._has_yielded_largest else None

    def _sample_next_batches(self, is_stacked: bool) -> list[Any]:
        """Return the largest of the next batches, extended to any declared length limit.

        Token batches are scanned even if their shapes were equal: that can be chance, and they are cheap to read.
        Without a limit, the batches that remain unread become a condition of the verdict.
        """
        dataset_id, batch_count, largest = id(self._loader.dataset), len(self._batch_shapes), None
        shapes = [shape for shapes in self._batch_shapes for shape in shapes]
        is_uniform = not self._has_varying_shapes()
        # The cost of a batch that a worker process loads cannot be measured.
        is_new_stream = isinstance(self._loader.dataset, IterableDataset) and not self._loader.num_workers
        is_new_stream = is_new_stream and dataset_id not in _scanned_stream_ids
        has_min_count = not is_uniform or (self._has_tokens and dataset_id not in _uniform_dataset_ids)
        if has_min_count or is_new_stream:
            _scanned_stream_ids.add(dataset_id)
            scan = scan_stream(self.__wrapped__, _MIN_SCANNED_BATCHES * has_min_count, MAX_STREAM_COST * is_new_stream)
            largest, batch_count = scan.largest, batch_count + scan.item_count
            shapes += [tensor.shape for tensor in _collect_tensors(largest)]
            is_uniform = is_uniform and count_elements(largest) <= self._max_element_count
            if is_uniform:
                _uniform_dataset_ids.add(dataset_id)
            if scan.is_exhausted:
                return [] if largest is None else [largest]
        if largest is not None and _holds_tokens(largest) and not is_uniform:
            length = max(_collect_tensors(largest), key=torch.numel).size(-1)
            if (padded := sample_sizes.pad_to_declared_limit(self._loader, largest, length)) is not None:
                return [padded]
        if shapes and not (is_uniform and (is_stacked or self._has_tokens)):
            shape, sample_count = max(shapes, key=torch.Size.numel), batch_count * (self._get_batch_size() or 1)
            state.recorder.trace.sampled_inputs.append(
                SampledInput(tuple(shape), self._has_tokens, sample_count, self._loop_index)
            )
        return [] if largest is None else [largest]

    def _get_batch_size(self) -> int | None:
        return self._loader.batch_size or getattr(self._loader.batch_sampler, "batch_size", None)

    def _get_length(self) -> int | None:
        with contextlib.suppress(TypeError):
            return len(self._loader)
        return None

    def _record_loop(self, is_truncated: bool) -> None:
        recorder = state.recorder
        is_truncated = is_truncated or self._has_yielded_largest
        phase: Phase = "forward" if self._is_training() else "validation"
        recorder.trace.loops[self._loop_index] = LoaderLoop(
            phase, tuple(self._start_events), self._get_length(), is_truncated, self._line
        )
        if is_truncated:
            with contextlib.suppress(TypeError):
                recorder.truncated_dataset_lengths.add(len(self._loader.dataset))
        batch_size = self._get_batch_size()
        if batch_size and self._processed_batches and (self._is_training() or not step_tracking.backward_count):
            recorder.facts.update(batch_size=batch_size, workers=self._loader.num_workers)


def _collect_tensors(batch: Any) -> list[Any]:
    if isinstance(batch, torch.Tensor):
        return [batch]
    if isinstance(batch, Mapping):
        batch = list(batch.values())
    return [tensor for part in batch for tensor in _collect_tensors(part)] if isinstance(batch, (list, tuple)) else []


def _holds_tokens(batch: Any) -> bool:
    tensors = _collect_tensors(batch)
    return bool(tensors) and max(tensors, key=torch.numel).dtype in (torch.int32, torch.int64)
