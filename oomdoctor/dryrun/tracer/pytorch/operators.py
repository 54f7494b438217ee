"""Cached operator metadata, derived from PyTorch's schemas and tags."""

from __future__ import annotations

from typing import Any

import torch

from . import private_api
from .private_api import Tensor

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]

_SCALAR_TYPES = frozenset((int, float, bool, type(None)))
# Their output shapes depend on input values, but they have no tag for it.
_UNTAGGED_DATA_DEPENDENT_OPERATORS = (
    "_unique",
    "_unique2",
    "unique_dim",
    "unique_consecutive",
    "unique_dim_consecutive",
    "nms",
)


class OperatorInfo:
    def __init__(self, overload: Any) -> None:
        self.overload = overload
        self.run = private_api.get_native_callable(overload)
        self.name, self.namespace, self.argument_names, self.mutated_indices, self.is_view = private_api.parse_schema(
            overload
        )
        tags = set(overload.tags)
        self.is_pointwise = torch.Tag.pointwise in tags
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        # May replace or resize a storage.
        self.may_change_storage = torch.Tag.inplace_view in tags or "out" in self.argument_names
        self.reads_values = self.name in _UNTAGGED_DATA_DEPENDENT_OPERATORS or bool(
            tags & {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
        )
        self.ignores_values = self.name.endswith("_like") or self.name.startswith("new_")
        # In other operators, such as arange and upsampling, a float argument can determine a shape.
        self.ignores_floats = self.is_pointwise or self.name.startswith(("_foreach_", "_fused_"))

    def bind_arguments(self, args: Arguments, kwargs: Keywords) -> Keywords:
        return {**dict(zip(self.argument_names, args, strict=False)), **kwargs}

    def get_mutated_tensors(self, args: Arguments, kwargs: Keywords) -> list[Tensor]:
        """Return the tensors in `args` and `kwargs` that the operator mutates."""
        return collect_tensors(
            [args[i] if i < len(args) else kwargs.get(self.argument_names[i]) for i in self.mutated_indices]
        )


_operator_cache: dict[int, OperatorInfo] = {}


def get_operator_info(overload: Any) -> OperatorInfo:
    operator = _operator_cache.get(id(overload))
    if operator is None:
        operator = _operator_cache[id(overload)] = OperatorInfo(overload)
    return operator


def collect_tensors(values: Any) -> list[Tensor]:
    """Return the tensors in `values`, including those in nested lists and tuples."""
    tensors = []
    for value in values:
        if type(value) in _SCALAR_TYPES:  # `isinstance` is slow where it fails
            continue
        if isinstance(value, torch.Tensor):
            tensors.append(value)
        elif isinstance(value, (list, tuple)) and value and not isinstance(value[0], int):
            tensors += collect_tensors(value)
    return tensors


def map_tensors(transform: Any, value: Any, leaf_type: type = torch.Tensor) -> Any:
    """Apply `transform` to each `leaf_type` instance in `value`. Several times faster than PyTorch's `tree_map`."""
    if isinstance(value, leaf_type):
        return transform(value)
    if isinstance(value, list):
        return [map_tensors(transform, item, leaf_type) for item in value]
    if isinstance(value, tuple):
        return tuple([map_tensors(transform, item, leaf_type) for item in value])
    if isinstance(value, dict):
        return {name: map_tensors(transform, item, leaf_type) for name, item in value.items()}
    return value
