"""Read ahead in an iterator from which a training loop takes a size, as in `length = next(schedule)`."""

from __future__ import annotations

import itertools
import math
import numbers
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .later_phases import STEPS_PER_PHASE, PhaseExplorer
from .loop_position import LoopStack

_MAX_ITEMS = 1_000_000


@dataclass
class _Schedule:
    iterator: Iterator[Any]  # referenced, so that its id is not reused
    later_items: deque[Any] = field(default_factory=deque)  # read ahead, and not yet returned
    maximum: Any = None
    end_step: int | None = None  # `maximum` is returned before this step; None until the items have been read


class ScheduleReader:
    def __init__(self, phases: PhaseExplorer, loops: LoopStack, get_step_count: Callable[[], int]) -> None:
        self._phases, self._loops, self._get_step_count = phases, loops, get_step_count
        self._schedules: dict[int, _Schedule] = {}

    def read_item(self, iterator: Any, *default: Any) -> Any:
        """Return `next(iterator, *default)`, or for two steps the largest item that the real run would still read."""
        schedule, step_count = self._schedules.get(id(iterator)), self._get_step_count()
        item = schedule.later_items.popleft() if schedule and schedule.later_items else next(iterator, *default)
        if schedule is None:
            if not isinstance(item, numbers.Real) and not (type(item) is tuple and _are_numbers(item)):
                return item
            schedule = self._schedules[id(iterator)] = _Schedule(iterator)
        if schedule.end_step is None:
            loops = self._loops.list_loops()
            if not self._phases.is_enabled or step_count < STEPS_PER_PHASE or not loops:
                return item
            count = int(min(self._loops.count_remaining_iterations(loops[-1]), _MAX_ITEMS))
            schedule.later_items.extend(itertools.islice(iterator, count))
            candidates = (later for later in schedule.later_items if type(later) is type(item))
            schedule.maximum = max(candidates, key=_get_magnitude, default=item)
            is_larger = _get_magnitude(schedule.maximum) > _get_magnitude(item)
            schedule.end_step = step_count + STEPS_PER_PHASE * is_larger
            if is_larger:
                self._phases.begin_phase()
        if step_count >= schedule.end_step:
            return item
        self._phases.last_altered_step = step_count
        return schedule.maximum


def _are_numbers(items: tuple[Any, ...]) -> bool:
    return all(isinstance(item, numbers.Real) for item in items)


def _get_magnitude(item: Any) -> float:
    """Return a size, or the product of the integers in a tuple, such as a batch size and a length."""
    if type(item) is not tuple:
        return float(item)
    return math.prod(int(member) for member in item if isinstance(member, numbers.Integral) and member)
