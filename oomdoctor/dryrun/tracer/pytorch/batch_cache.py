"""Reuse the batches of a loader's first epoch, as decoding images again would take most of a trace's time.

Workers copy their dataset, so the script can change their batches only between epochs. Without workers, a sample is
compared before each batch, which is worthwhile only for large batches.
"""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils.data import BatchSampler, IterableDataset

from . import private_api, sample_sizes, shadow_values

_CACHED_BATCH_COUNT = 3
_MIN_LOADER_LENGTH = 5  # a shorter loader is read to its end, where a batch may be smaller


@dataclass
class _CacheEntry:
    signature: Any  # of the loader's settings and of one collated sample
    batches: list[Any] = field(default_factory=list)


_entries: weakref.WeakKeyDictionary[Any, _CacheEntry] = weakref.WeakKeyDictionary()


def start_epoch(loader: Any, create_iterator: Callable[[Any], Iterator[Any]]) -> Iterator[Any]:
    """Return `create_iterator(loader)`, or an iterator of cached batches that stands in for it."""
    entry = _entries.pop(loader, None)
    if entry and len(entry.batches) == _CACHED_BATCH_COUNT and entry.signature == _compute_signature(loader):
        _entries[loader] = entry
        return _replay_batches(loader, entry, create_iterator)
    if _is_cacheable(loader):
        _entries[loader] = _CacheEntry(_compute_signature(loader) if loader.num_workers else None)
    return create_iterator(loader)


def _replay_batches(loader: Any, entry: _CacheEntry, create_iterator: Callable[[Any], Iterator[Any]]) -> Iterator[Any]:
    for index, batch in zip(range(len(loader)), itertools.cycle(entry.batches)):
        if index and not loader.num_workers and entry.signature != _compute_signature(loader):
            _entries.pop(loader, None)
            yield from itertools.islice(create_iterator(loader), len(loader) - index)
            return
        yield _copy_structure(batch)


def record_batch(loader: Any, batch: Any, is_uniform: bool) -> None:
    """Keep `batch` for later epochs of `loader`. `is_uniform` is whether all its batches had equal shapes."""
    if not (entry := _entries.get(loader)):
        return
    leaves = private_api.get_tree_leaves(batch)
    is_worthwhile = loader.num_workers or any(map(_is_image_batch, leaves))
    if not is_uniform or not is_worthwhile or not all(map(_is_host_value, leaves)):
        del _entries[loader]
    elif not entry.batches:
        entry.signature = entry.signature or _compute_signature(loader)
        entry.batches.append(_copy_structure(batch))
    elif len(entry.batches) < _CACHED_BATCH_COUNT:
        # The batches share their images, which would otherwise count as the job's RAM.
        images = filter(_is_image_batch, private_api.get_tree_leaves(entry.batches[0]))
        entry.batches.append(
            private_api.map_only(
                torch.Tensor, lambda leaf: (next(images, leaf) if _is_image_batch(leaf) else leaf).detach(), batch
            )
        )


def _is_host_value(leaf: Any) -> bool:
    return type(leaf) in (str, int, float) or (type(leaf) is torch.Tensor and leaf.is_cpu)


def _is_image_batch(leaf: Any) -> bool:
    """Return whether `leaf` is a float tensor that is too large for its values to be tracked on the GPU."""
    return type(leaf) is torch.Tensor and leaf.is_floating_point() and leaf.numel() > shadow_values.MAX_FLOAT_ELEMENTS


def _is_cacheable(loader: Any) -> bool:
    is_map_style = type(loader.batch_sampler) is BatchSampler and not isinstance(loader.dataset, IterableDataset)
    with contextlib.suppress(TypeError):  # the sampler has no length
        return is_map_style and len(loader) >= _MIN_LOADER_LENGTH
    return False


def _compute_signature(loader: Any) -> Any:
    """Return the batch size of `loader` and the shapes of a batch of two samples, or a unique value on an error."""
    with contextlib.suppress(Exception), sample_sizes.preserve_random_state():  # it may work only in a worker
        indices = list(itertools.islice(loader.batch_sampler.sampler, 2))  # a curriculum may change the sampler
        leaves = private_api.get_tree_leaves(sample_sizes.load_batch(loader, indices))
        return loader.batch_sampler.batch_size, [getattr(leaf, "shape", None) for leaf in leaves]
    return object()


def _copy_structure(batch: Any) -> Any:
    """Return `batch` with new containers and tensor objects, which the script may modify in place."""
    return private_api.map_only(torch.Tensor, torch.Tensor.detach, batch)
