"""Classify the operands of a site, and list the counter values at which a lookup has a new result."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any

MAX_MILESTONES = 16  # per site
_MAX_SCHEDULE_LENGTH = 100_000


def convert_numeric_keys(key: str, container: Any) -> dict[int, None] | None:
    """Return the keys of `container` as integers, if it is a schedule from JSON that is read with `str(epoch)`."""
    if not key.isdecimal() or type(container) is not dict or not 0 < len(container) <= MAX_MILESTONES:
        return None
    is_numeric = all(type(item) is str and item.isdecimal() and str(int(item)) == item for item in (key, *container))
    return dict.fromkeys(map(int, container)) if is_numeric else None


def list_milestones(operation: str, operand: Any, final_value: float) -> list[float]:
    """Return the counter values at which a membership test, a lookup or a division by `operand` has a new result."""
    if operation == "floordiv":
        count = final_value / operand
        return [operand * index for index in range(1, int(count) + 1)] if 0 < count <= MAX_MILESTONES else []
    if not isinstance(operand, (list, tuple, set, frozenset, range, Mapping)) or len(operand) > _MAX_SCHEDULE_LENGTH:
        return []
    if operation == "index" and isinstance(operand, (list, tuple)):
        if not operand or not _is_setting(operand[0]):
            return []
        try:
            indices = [index for index in range(1, len(operand)) if operand[index] != operand[index - 1]]
            if len(indices) > MAX_MILESTONES:
                return [max((index for index in indices if index <= final_value), key=operand.__getitem__, default=0)]
        except (TypeError, ValueError, RuntimeError):  # the items hold arrays, so this is data and not a schedule
            return []
        return list(indices)
    keys = sorted(key for key in operand if is_number(key) and key <= final_value)
    return keys if len(keys) <= MAX_MILESTONES else [keys[0], keys[-1]]


def _is_setting(value: Any) -> bool:
    """Return whether `value` is a size, a name or a group of settings, unlike a batch or a learning rate."""
    if isinstance(value, (tuple, list, dict)):
        items = value.values() if isinstance(value, dict) else value
        return len(value) <= MAX_MILESTONES and all(isinstance(item, float) or _is_setting(item) for item in items)
    return isinstance(value, (int, str))


def is_number(value: Any) -> bool:
    return type(value) in (int, float) or (isinstance(value, numbers.Real) and not isinstance(value, bool))


def is_initial_value(value: Any) -> bool:
    return is_number(value) and (not value or not math.isfinite(value))


def is_float(value: Any) -> bool:
    return is_number(value) and not isinstance(value, numbers.Integral)


def is_float_tensor(value: Any) -> bool:
    is_tensor = type(value).__name__ == "Tensor" and type(value).__module__ == "torch"
    return is_tensor and value.ndim == 0 and value.is_floating_point()
