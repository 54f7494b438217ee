"""Reuse the output of a torchvision pipeline for similar images, as transforming them would take most of a trace.

No size depends on a pixel. Each sample is still loaded, so its label is real.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import torch

from ....common.import_hooks import call_after_import
from ..patching import wrap_function
from . import private_api

_MIN_EQUAL_OUTPUTS = 8


class _PipelineHistory:
    """The images that one pipeline has transformed, for as long as all its outputs have one shape."""

    def __init__(self) -> None:
        self.output: Any = None
        self._output_count = self._max_area = 0
        self._min_ratio, self._max_ratio = math.inf, 0.0
        self._is_uniform = True

    def is_covered(self, width: int, height: int) -> bool:
        """Return whether an image of this size cannot give a larger output, after a resize or a padding."""
        return (
            self._is_uniform
            and self._output_count >= _MIN_EQUAL_OUTPUTS
            and width * height <= self._max_area
            and self._min_ratio <= width / height <= self._max_ratio
        )

    def record_output(self, width: int, height: int, output: Any) -> None:
        is_array = type(output) is torch.Tensor or type(output).__name__ == "ndarray"
        self._is_uniform = self._is_uniform and is_array and (self.output is None or output.shape == self.output.shape)
        self.output = output[...] if self._is_uniform else None  # a view, as the script may reshape `output` in place
        self._output_count += 1
        self._max_area = max(self._max_area, width * height)
        self._min_ratio, self._max_ratio = min(self._min_ratio, width / height), max(self._max_ratio, width / height)


_histories: WeakKeyDictionary[Any, _PipelineHistory] | None = None  # None outside `reuse_outputs`


def install_hooks() -> None:
    private_api.wrap_batch_fetch(_fetch_batch)
    for module_name, method_name in (("transforms", "__call__"), ("v2._container", "forward")):
        call_after_import(
            f"torchvision.transforms.{module_name}",
            lambda module, name=method_name: wrap_function(module.Compose, name, _run_pipeline),  # type: ignore[misc]
        )


@contextlib.contextmanager
def reuse_outputs() -> Iterator[None]:
    """Enable the reuse for the `with` block, in which the script must not run, as it may change a pipeline."""
    global _histories
    _histories = WeakKeyDictionary()
    try:
        yield
    finally:
        _histories = None


def _fetch_batch(original: Callable[..., Any], *args: Any) -> Any:
    with reuse_outputs():
        return original(*args)


def _run_pipeline(original: Callable[..., Any], pipeline: Any, *inputs: Any, **kwargs: Any) -> Any:
    # A mask has another mode, or is passed with its image. Its values may decide a size.
    is_photo = len(inputs) == 1 and type(inputs[0]).__module__.startswith("PIL.") and inputs[0].mode == "RGB"
    if (histories := _histories) is None or not is_photo or not all(size := inputs[0].size):
        return original(pipeline, *inputs, **kwargs)
    if (history := histories.setdefault(pipeline, _PipelineHistory())).is_covered(*size):
        return history.output[...]
    output = original(pipeline, *inputs, **kwargs)
    history.record_output(size[0], size[1], output)
    return output
