"""Find the largest batch of a whole dataset, where the sizes of its samples are cheap to read."""

from __future__ import annotations

import contextlib
import copy
import heapq
import itertools
import os
import random
import statistics
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.utils.data import DistributedSampler, IterableDataset, RandomSampler, Subset, TensorDataset

from ..loop_items import count_elements
from ..stream_scan import CALL_COST, count_calls
from . import image_pipelines, private_api

_MAX_SAMPLE_COUNT = 2_000_000
_PROBE_COUNT = 8
_CANDIDATE_BATCH_COUNT = 3  # per size column, which only approximates the size after preprocessing
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_LIMIT_ATTRIBUTES = ("max_length", "max_seq_length", "max_seq_len", "max_len")

SizeColumn = Sequence[float]  # one size per sample
# By id. Each entry keeps its dataset alive, so that the id is not reused.
_size_columns: dict[int, tuple[Any, list[SizeColumn]]] = {}
trainer_arguments: Any = None  # those of the running `Trainer`, which may declare a length limit


def load_largest_batches(loader: Any, max_cost: int) -> list[Any] | None:
    """Return the candidates for the largest batch of `loader`.

    Return None if reading the size of every sample would exceed `max_cost`, which counts loaded elements and function
    calls. Unlike a duration, that is the same in each trace.
    """
    dataset = loader.dataset
    if isinstance(dataset, IterableDataset):
        return None
    try:
        with preserve_random_state():
            if id(dataset) not in _size_columns:
                _size_columns[id(dataset)] = dataset, []
                with private_api.disable_function_mode(), private_api.disable_dispatch_mode():
                    _size_columns[id(dataset)] = dataset, _read_size_columns(dataset, max_cost)
            if not (columns := _size_columns[id(dataset)][1]):
                return None
            batches = {tuple(indices) for sizes in columns for indices in _select_batches(loader, sizes)}
            return [load_batch(loader, list(indices)) for indices in sorted(batches)]
    except Exception:  # user code may work only in a worker process, or with the keys of its own sampler
        return None


def load_first_batch(loader: Any) -> Any:
    """Return the first batch of the map-style `loader`, without starting its workers."""
    indices = next(iter(loader.sampler if loader.batch_sampler is None else loader.batch_sampler))
    return load_batch(loader, [indices] if loader.batch_sampler is None else indices)


def pad_to_declared_limit(loader: Any, batch: Any, length: int) -> Any:
    """Return the token `batch` of `length` columns extended to the declared maximum, or None if there is none."""
    owners = (loader.collate_fn, loader.dataset, trainer_arguments)
    limits = [getattr(owner, name, None) for owner in owners for name in _LIMIT_ATTRIBUTES]
    limit = min((limit for limit in limits if type(limit) is int and limit >= length), default=None)
    if limit is None or (isinstance(batch, Mapping) and "position_ids" in batch):  # packed rows have no such limit
        return None

    def pad_value(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value[:, torch.arange(limit) % length] if value.dim() > 1 and value.size(1) == length else value
        if isinstance(value, Mapping):
            padded: Any = copy.copy(value)
            padded.update({key: pad_value(item) for key, item in value.items()})
            return padded
        return type(value)(map(pad_value, value)) if type(value) in (list, tuple) else value

    return pad_value(batch)


@contextlib.contextmanager
def preserve_random_state() -> Iterator[None]:
    """Keep the rest of the trace independent of how many samples a scan has read."""
    numpy_random = sys.modules.get("numpy.random")
    python_state, torch_state = random.getstate(), torch.get_rng_state()
    numpy_state = numpy_random and numpy_random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        torch.set_rng_state(torch_state)
        if numpy_random:
            numpy_random.set_state(numpy_state)


def _read_size_columns(dataset: Any, max_cost: int) -> list[SizeColumn]:
    if type(dataset) is Subset and (columns := _read_stored_sizes(dataset.dataset, max_cost)):
        return [[sizes[index] for index in dataset.indices] for sizes in columns]
    if type(dataset.dataset if type(dataset) is Subset else dataset) is TensorDataset:
        return [[1]]
    if columns := _read_stored_sizes(dataset, max_cost):
        return columns
    sizes = _map_within_cost(lambda index: count_elements(dataset[index]), range(len(dataset)), max_cost)
    return [sizes] if sizes else []


def _read_stored_sizes(dataset: Any, max_cost: int) -> list[SizeColumn]:
    """Return size columns from the Arrow table, texts or image files that `dataset` is or has as attributes."""
    columns: list[SizeColumn] = []
    if len(dataset) > _MAX_SAMPLE_COUNT:
        return columns
    for source in (dataset, *getattr(dataset, "__dict__", {}).values()):
        if hasattr(type(source), "with_format") and hasattr(source, "num_rows") and len(source) == len(dataset):
            return _read_arrow_lengths(source)
        if type(source) is list and len(source) == len(dataset):
            entries = [entry[0] if type(entry) is tuple and entry else entry for entry in source]
            if not isinstance(entries[0], (str, os.PathLike)):
                continue
            if os.fspath(entries[0]).lower().endswith(_IMAGE_SUFFIXES):
                columns = columns or _read_image_sizes(entries, max_cost)
            elif any(" " in str(entry) and not os.path.exists(entry) for entry in entries[:10]):  # text, not names
                columns.append([len(str(entry)) for entry in entries])
    return columns


def _read_arrow_lengths(dataset: Any) -> list[SizeColumn]:
    """Return the lengths in each list or string column of the Hugging Face `dataset`, without decoding its rows."""
    import pyarrow.compute as compute
    from pyarrow import types

    columns = []
    for column in dataset.data.table.columns:
        if types.is_list(column.type) or types.is_large_list(column.type):
            columns.append(compute.list_value_length(column).fill_null(0).to_numpy())
        elif types.is_string(column.type) or types.is_large_string(column.type):
            columns.append(compute.binary_length(column).fill_null(0).to_numpy())
        elif types.is_struct(column.type):  # an encoded image or audio clip
            return []
    indices = private_api.get_arrow_row_indices(dataset)
    return [(sizes if indices is None else sizes[indices]).tolist() for sizes in columns]


def _read_image_sizes(paths: list[Any], max_cost: int) -> list[SizeColumn]:
    """Return the areas and the aspect ratios, which decide the size after a resize, from the headers of `paths`."""
    image_module = sys.modules.get("PIL.Image")
    if not image_module or not os.path.isfile(paths[0]):
        return []

    def read_size(path: Any) -> Any:
        with image_module.open(path) as image:
            return image.size

    sizes = _map_within_cost(read_size, paths, max_cost)
    return sizes and [[width * height for width, height in sizes], [max(size) / min(size) for size in sizes]]


def _map_within_cost(function: Callable[[Any], Any], items: Sequence[Any], max_cost: int) -> list[Any]:
    """Return `function` of all `items`, or an empty list if that would exceed `max_cost`.

    An integer result is a count of loaded elements. The cost is projected from `_PROBE_COUNT` evenly spaced items.
    """
    function(items[0])  # lazy imports and caches are no cost of the other items
    probes = items[:: -(-len(items) // _PROBE_COUNT)]
    results, call_count = count_calls(lambda: [function(item) for item in probes])
    element_count = statistics.median_low(result if type(result) is int else 0 for result in results)
    cost = len(items) * (element_count + CALL_COST * call_count / len(probes))
    with image_pipelines.reuse_outputs():
        return [function(item) for item in items] if cost <= max_cost else []


def _select_batches(loader: Any, sizes: SizeColumn) -> list[list[int]]:
    """Return the sample indices of the batches of `loader` that are largest if padded to their largest of `sizes`."""
    if min(sizes) == max(sizes):
        return []
    batch_sampler = loader.batch_sampler
    batches = ([index] for index in loader.sampler) if batch_sampler is None else batch_sampler
    largest = heapq.nlargest(
        _CANDIDATE_BATCH_COUNT,
        map(list, itertools.islice(batches, min(len(loader), _MAX_SAMPLE_COUNT))),
        key=lambda indices: len(indices) * max(sizes[index] for index in indices),
    )
    batch_sampler = getattr(batch_sampler, "batch_sampler", batch_sampler)  # Accelerate's shard of a batch sampler
    if isinstance(getattr(batch_sampler, "sampler", None), (RandomSampler, DistributedSampler)):
        # In another epoch or on another rank, any sample can be part of a full batch.
        largest_index = max(range(len(sizes)), key=sizes.__getitem__)
        if largest_index not in largest[0]:
            largest[-1] = [largest_index, *sorted(largest[0], key=sizes.__getitem__)[:-1]]
    return largest


def load_batch(loader: Any, indices: list[int]) -> Any:
    dataset = loader.dataset
    if loader.batch_sampler is None:
        return loader.collate_fn(dataset[indices[0]])
    load_samples = getattr(dataset, "__getitems__", None)
    with image_pipelines.reuse_outputs():
        return loader.collate_fn(load_samples(indices) if load_samples else [dataset[index] for index in indices])
