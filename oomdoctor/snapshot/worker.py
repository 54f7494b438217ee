"""The child process that loads a snapshot from stdin, and writes `SnapshotData` or an error code to stdout.

A pickle without classes can exhaust memory, overflow the C stack or hash for hours, so no other process loads it.
"""

from __future__ import annotations

import _pickle
import gc
import io
import marshal
import os
import stat
import sys

from oomdoctor.snapshot.history import reduce_snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Loading takes about 6 times a file's size with C++ frames, and up to 20 times with no frames.
BASE_MEMORY_BYTES = 256 << 20
MAX_EXPANSION_RATIO = 30
_JSON_PADDING = b"\xef\xbb\xbf \t\r\n"  # a byte order mark and whitespace
_BASE_CPU_SECONDS = 5
_BYTES_PER_CPU_SECOND = 1 << 20


class _ClassReferenceError(Exception):
    pass


class _DataUnpickler(_pickle.Unpickler):
    def find_class(self, module_name: str, global_name: str, /) -> NoReturn:
        raise _ClassReferenceError


def main(max_memory_bytes: int) -> NoReturn:
    gc.disable()
    result: Any
    try:
        file, file_bytes = _open_input()
        _set_limits(min(BASE_MEMORY_BYTES + MAX_EXPANSION_RATIO * file_bytes, max_memory_bytes), file_bytes)
        is_json = file.peek().lstrip(_JSON_PADDING).startswith((b"{", b"["))
        snapshot = _parse_json(file.read()) if is_json else _DataUnpickler(file).load()
        try:
            result = reduce_snapshot(snapshot)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            result = "foreign"
    except _ClassReferenceError:
        result = "class"
    except MemoryError:
        os._exit(1)
    except Exception:  # the unpickler raises many types for damaged input
        result = "damaged"
    sys.stdout.buffer.write(marshal.dumps(result))
    sys.stdout.buffer.flush()
    os.close(1)  # the parent need not wait for the kernel to release this process's memory
    os._exit(0)  # deallocating the snapshot would take a third of the time of loading it


def _open_input() -> tuple[io.BufferedReader[Any], int]:
    """Return stdin and its size. A pipe is read to its end first, because the limits depend on that size."""
    raw: Any = io.FileIO(0)
    if not stat.S_ISREG(os.fstat(0).st_mode):
        raw = io.BytesIO(raw.read())
    size = raw.seek(0, os.SEEK_END)
    raw.seek(0)
    return io.BufferedReader(raw, 1 << 16), size


def _parse_json(data: bytes) -> Any:
    import json

    frames: dict[tuple[object, ...], Any] = {}

    def share_frame(record: dict[str, Any]) -> Any:
        if "filename" not in record:
            return record
        return frames.setdefault((record["filename"], record.get("line"), record.get("name")), record)

    return json.loads(data, object_hook=share_frame)


def _set_limits(memory_bytes: int, file_bytes: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: _BASE_CPU_SECONDS + file_bytes // _BYTES_PER_CPU_SECOND}
    if sys.platform == "linux":  # macOS rejects or ignores it
        limits[resource.RLIMIT_AS] = memory_bytes
    for name, limit in limits.items():
        soft_limit, hard_limit = resource.getrlimit(name)
        if soft_limit == resource.RLIM_INFINITY or limit < soft_limit:
            resource.setrlimit(name, (limit, hard_limit))
