"""The point of a run up to which all variants of a job are identical, so that their traces can be forked from it.

It is the first statement of user code that is more than an import or a definition, or any earlier read of the script's
arguments or of an option in `VARIANT_OPTIONS`. Every trace passes it in the same way, whether or not it is forked.
"""

from __future__ import annotations

import builtins
import contextlib
import gc
import importlib
import sys
from collections.abc import Callable
from typing import Any

from ..protocol import VARIANT_OPTIONS, TracerOptions

FORK_POINT_BUILTIN = "__oomdoctor_fork_point__"
_LIST_METHODS = """
    __getitem__ __setitem__ __delitem__ __iter__ __reversed__ __len__ __contains__ __eq__ __ne__ __add__ __iadd__
    __repr__ __reduce_ex__ append clear copy count extend index insert pop remove reverse sort
"""
# These search the arguments at import for options that no variant changes.
_IGNORED_READERS = ("tensorflow.python.distribute.multi_process_lib",)
# The slow imports that follow from an earlier one: by the first optimizer, and by the first model.
_DEFERRED_IMPORTS = {"torch": "torch._dynamo", "transformers.models.auto.modeling_auto": "transformers.modeling_utils"}

_pending_callbacks: list[Callable[[], None]] | None = None  # None once the fork point has been reached


def install_hooks(options: TracerOptions, start_variant: Callable[[], None]) -> None:
    """Call `start_variant` at the fork point. It may change `options` and the list given to `set_arguments`."""
    global _pending_callbacks
    object.__setattr__(options, "__class__", _GuardedOptions)
    _pending_callbacks = [lambda: object.__setattr__(options, "__class__", TracerOptions), _unguard_arguments]
    # Freezing hides the imports from later collections and searches for lists. It also zeroes the collector's counts,
    # which a fork changes and which decide when a tensor in a cycle is freed.
    _pending_callbacks += [start_variant, gc.freeze]


def call_at_fork_point(callback: Callable[[], None]) -> None:
    """Call `callback` once the variant is known. Use it for a hook that reads its options or starts a thread."""
    if _pending_callbacks is None:
        callback()
    else:
        _pending_callbacks.append(callback)


def finish_imports() -> None:
    """Reach the fork point from user code, after the imports that each trace would otherwise repeat."""
    for package, module_name in _DEFERRED_IMPORTS.items():
        if _pending_callbacks is not None and package in sys.modules:
            with contextlib.suppress(Exception):  # the script's own import will raise it again
                importlib.import_module(module_name)
    reach_fork_point()


def reach_fork_point() -> None:
    global _pending_callbacks
    callbacks, _pending_callbacks = _pending_callbacks, None
    for callback in callbacks or ():
        callback()


def set_arguments(arguments: list[str]) -> None:
    """Set `sys.argv`, so that reading more than its first item reaches the fork point."""
    sys.argv = arguments if _pending_callbacks is None else _GuardedArguments(arguments)


def _unguard_arguments() -> None:
    if isinstance(sys.argv, _GuardedArguments):
        sys.argv = sys.argv.arguments


class _GuardedOptions(TracerOptions):
    def __getattribute__(self, name: str) -> Any:
        if name in VARIANT_OPTIONS:
            reach_fork_point()
        return object.__getattribute__(self, name)


class _GuardedArguments(list[str]):
    """Delegates to `arguments`, because a library may keep a reference to this object."""

    def __init__(self, arguments: list[str]) -> None:
        super().__init__(arguments)
        self.arguments = arguments

    def __bool__(self) -> bool:
        return bool(self.arguments)

    def __radd__(self, other: list[str]) -> list[str]:
        return other + self.copy()


def _delegate_method(name: str) -> None:
    def call_method(self: _GuardedArguments, *args: Any, **kwargs: Any) -> Any:
        is_program_name = name in ("__getitem__", "__setitem__") and args[0] == 0
        if not is_program_name and sys._getframe(1).f_globals.get("__name__") not in _IGNORED_READERS:
            reach_fork_point()
        return getattr(self.arguments, name)(*args, **kwargs)

    setattr(_GuardedArguments, name, call_method)


for _name in _LIST_METHODS.split():
    _delegate_method(_name)
setattr(builtins, FORK_POINT_BUILTIN, finish_imports)
