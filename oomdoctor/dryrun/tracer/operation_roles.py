"""Map an operator's name to the role of its allocations, so that trace analysis depends on no operator names."""

from __future__ import annotations

import functools

from ...trace.format import Allocation, AllocationRole

_ROLES_BY_NAME: dict[str, AllocationRole] = {
    "cat": "concatenation",
    "stack": "stack",
    "_to_copy": "copy",
    "clone": "copy",
}


@functools.cache
def assign_role(allocation: Allocation) -> Allocation:
    """Return `allocation` with the role of its operation, unless it has another role than the default."""
    if allocation.role == "tensor" and (role := _get_operation_role(allocation.operation)) != "tensor":
        return allocation._replace(role=role)
    return allocation


def _get_operation_role(operation: str) -> AllocationRole:
    if "softmax" in operation:
        return "softmax"
    if "bmm" in operation or "matmul" in operation:
        return "matmul"
    return _ROLES_BY_NAME.get(operation, "tensor")
