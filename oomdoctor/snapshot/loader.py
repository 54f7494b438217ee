"""Passes the bytes of a snapshot to the worker process, and receives its `SnapshotData`."""

from __future__ import annotations

import contextlib
import marshal
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from oomdoctor.errors import InputError
from oomdoctor.logs.input.decoding import read_decompressed_blocks
from oomdoctor.logs.input.snapshot_detection import SnapshotInputError
from oomdoctor.model.units import GiB, format_size
from oomdoctor.probe.host import read_host

if TYPE_CHECKING:
    from oomdoctor.snapshot.messages import SnapshotData

MAX_SNAPSHOT_BYTES = 4 * GiB  # after decompression
_MIN_EXPANSION_RATIO = 4
_MAX_MEMORY_FRACTION = 0.8  # of the usable RAM
_BOOTSTRAP = (
    "import sys; sys.path.append(sys.argv[1]); from oomdoctor.snapshot.worker import main; main(int(sys.argv[2]))"
)
_WORKER_DEFAULTS = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # huge pages avoid a third of its page faults
_ERROR_MESSAGES = {
    "class": "is not a PyTorch memory snapshot: it is a pickle of Python objects, which oomdoctor never loads",
    "foreign": "is not a PyTorch memory snapshot: it lacks the segments and events that _dump_snapshot writes",
    "damaged": "is truncated or damaged, so it cannot be read as a PyTorch memory snapshot",
    "limit": "exceeded the memory or CPU limit for a snapshot; if it is one, record it with a lower max_entries",
}

# A stream is represented by the error with which the log reader rejected it.
SnapshotSource = Path | SnapshotInputError


@contextlib.contextmanager
def start_loading(source: SnapshotSource) -> Iterator[Callable[[], SnapshotData]]:
    """Start a worker for `source`, and yield a function that waits for its result. Both raise InputError."""
    name = str(source) if isinstance(source, Path) else source.name
    max_memory_bytes = int(_MAX_MEMORY_FRACTION * read_host().usable_bytes)
    max_bytes = min(MAX_SNAPSHOT_BYTES, max_memory_bytes // _MIN_EXPANSION_RATIO)
    command = [sys.executable, "-I", "-S", "-c", _BOOTSTRAP, str(Path(__file__).parents[2]), str(max_memory_bytes)]
    with contextlib.ExitStack() as stack:
        stdin: BinaryIO | int = subprocess.PIPE
        if isinstance(source, Path):
            _validate_size(source.stat().st_size, max_bytes, name)
            file = stack.enter_context(source.open("rb", buffering=0))
            head, blocks = read_decompressed_blocks(file, name)
            with source.open("rb") as raw_file:
                if raw_file.read(len(head)) == head:  # it is not compressed, so the worker can read it directly
                    file.seek(0)
                    stdin = file
        else:
            blocks = source.blocks
        try:
            worker = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=_WORKER_DEFAULTS | os.environ,
            )
        except OSError as error:
            raise InputError(f"Cannot start the process that loads {name}: {error.strerror}.") from None
        stack.enter_context(worker)
        stack.callback(worker.kill)
        if worker.stdin:
            with contextlib.suppress(BrokenPipeError), worker.stdin:  # the worker's output explains a broken pipe
                total_bytes = 0
                for block in blocks:
                    total_bytes += len(block)
                    _validate_size(total_bytes, max_bytes, name)
                    worker.stdin.write(block)
        yield lambda: _read_result(worker, name)


def _validate_size(size: int, max_bytes: int, name: str) -> None:
    if size > max_bytes:
        reason = "the limit" if max_bytes == MAX_SNAPSHOT_BYTES else "the limit for this machine's free RAM"
        raise InputError(
            f"{name} is over {format_size(max_bytes)}, {reason}; record the snapshot with a lower max_entries."
        )


def _read_result(worker: subprocess.Popen[bytes], name: str) -> SnapshotData:
    assert worker.stdout
    try:
        result: SnapshotData | str = marshal.loads(worker.stdout.read())
    except EOFError:  # a limit ended the worker before it had written its result
        result = "limit"
    if isinstance(result, str):
        raise InputError(f"{name} {_ERROR_MESSAGES[result]}.")
    if not result["devices"]:
        raise InputError(f"{name} is an empty memory snapshot: its process had allocated no GPU memory.")
    return result
