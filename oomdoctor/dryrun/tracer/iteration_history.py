"""Compare the allocations of a loop's iterations, to tell when further iterations would add nothing."""

from __future__ import annotations

import operator
import statistics
from itertools import accumulate

from ...trace.queries import compute_size_deltas, find_carried_allocations, list_allocated
from ..protocol import ScriptTrace


class IterationHistory:
    def __init__(self, trace: ScriptTrace) -> None:
        self._trace = trace
        self.end_index = len(trace.events)  # of the last recorded iteration
        self.sizes: list[int] = []  # its changes in live bytes
        self._identical_count = 0
        self.is_steady = False  # see `record_epoch`
        self.steady_count = 0
        self._known_sizes: set[int] = set()
        self._event_counts: list[int] = []
        self._live_bytes = self._peak_bytes = 0  # relative to the loop's start

    def record_iteration(self) -> int:
        """Record the events since the last call. Return how many consecutive iterations have equalled the previous."""
        sizes = [delta for delta in compute_size_deltas(self._trace, self.end_index) if delta]
        self._identical_count = self._identical_count + 1 if sizes and sizes == self.sizes and not sum(sizes) else 0
        self.end_index, self.sizes = len(self._trace.events), sizes
        return self._identical_count

    def record_epoch(self) -> None:
        """Classify the last iteration, which is steady if it retains no memory and needs no more than earlier ones.

        Random layers and augmentations make epochs differ. With batches of varying shapes, the need is not compared,
        because the largest batch is traced in each epoch.
        """
        sizes = self.sizes
        retains_memory = sum(sizes) > 0 or 2 * sum(size > 0 for size in sizes) != len(sizes)
        peak_bytes = max(accumulate(sizes, initial=self._live_bytes))
        has_grown = (
            not self._event_counts
            or len(sizes) > statistics.median_low(self._event_counts)  # the maximum may include an evaluation
            or peak_bytes > self._peak_bytes
            or not self._known_sizes.issuperset(map(abs, sizes))
        )
        is_repeated = self._identical_count > 0
        self.is_steady = is_repeated or (not retains_memory and (self._trace.shapes_varied or not has_grown))
        self.steady_count += self.is_steady
        self._known_sizes.update(map(abs, sizes))
        self._event_counts.append(len(sizes))
        self._live_bytes, self._peak_bytes = self._live_bytes + sum(sizes), max(self._peak_bytes, peak_bytes)


def only_appends_tokens(trace: ScriptTrace, previous_start: int, start: int) -> bool:
    """Return whether the iteration from event `start` passes nothing but one concatenation to the next: no KV cache.

    It may also retain results that grow with the tokens, if it recomputes the whole sequence.
    """

    def count_growing(earlier: list[int], later: list[int]) -> int:
        sizes = ([trace.allocations[index].size for index in indices] for indices in (earlier, later))
        return sum(map(operator.lt, *sizes))

    inherited, retained = find_carried_allocations(trace, start, len(trace.events))
    roles = [trace.allocations[index].role for index in retained]
    previous, current = list_allocated(trace.events[previous_start:start]), list_allocated(trace.events[start:])
    is_recomputed = 2 * count_growing(previous, current) > len(current)
    has_one_concatenation = len(inherited) == len(retained) and roles.count("concatenation") == 1
    return has_one_concatenation and (is_recomputed or count_growing(inherited, retained) <= 1)
