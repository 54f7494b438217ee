"""Splits a large log into chunks, and scans them for phrases in parallel."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from oomdoctor.logs.input.phrase_scanner import IS_WEBASSEMBLY, PhraseMatch, PhraseScanner
from oomdoctor.logs.input.scanner_selector import ScannerSelector
from oomdoctor.logs.phrases import Phrases

try:
    from stringzilla import count as count_substrings  # 4 times as fast, but has no build for Pyodide or Python 3.15
except ImportError:
    count_substrings = bytes.count

_MAX_WORKERS = 2  # more would wait for the main thread, which reads and counts lines
_MAX_SCANS_PER_WORKER = 4
_MAX_PENDING_CHUNKS = 8
_SLICE_BYTES = 128 * 1024


class Chunk(NamedTuple):
    """`data` is the next part of the log. It refers to its neighbours, since an overlap would copy the whole log."""

    previous_data: bytes
    data: bytes
    next_data: bytes
    offset: int  # of data[0] in the log
    line_numbers: list[int]  # at the start of `data`, after each _SLICE_BYTES, and at its end

    def get_text(self, position: int, bytes_before: int, bytes_after: int) -> tuple[bytes, bytes]:
        """Return the bytes before and from `position` in `data`, which may extend into the adjacent chunks."""
        start, end = position - bytes_before, position + bytes_after
        before = self.data[start:position] if start >= 0 else self.previous_data[start:] + self.data[:position]
        return before, self.data[position:end] + self.next_data[: max(end - len(self.data), 0)]

    def get_line_number(self, position: int) -> int:
        """Return the number of the line at `position` in `data`."""
        slice_index, remainder = divmod(position, _SLICE_BYTES)
        return self.line_numbers[slice_index] + _count_newlines(self.data, position - remainder, position)


def split_chunks(blocks: Iterable[bytes], min_bytes: int) -> Iterator[Chunk]:
    """Yield the chunks of `blocks`. All but the last have at least `min_bytes`."""
    previous_data, offset, line_numbers = b"", 0, [1]
    for data, next_data in pairwise(chain(_join_short_blocks(blocks, min_bytes), [b""])):
        line_counts = (
            _count_newlines(data, start, start + _SLICE_BYTES) for start in range(0, len(data), _SLICE_BYTES)
        )
        line_numbers = list(accumulate(line_counts, initial=line_numbers[-1]))
        yield Chunk(previous_data, data, next_data, offset, line_numbers)
        previous_data, offset = data, offset + len(data)


def _join_short_blocks(blocks: Iterable[bytes], min_bytes: int) -> Iterator[bytes]:
    data = b""
    for block in blocks:
        data += block  # copies nothing if `data` is empty
        if len(data) >= min_bytes:
            yield data
            data = b""
    if data:
        yield data


def _count_newlines(data: bytes, start: int, end: int) -> int:
    return int(count_substrings(data, b"\n", start, min(end, len(data))))


def scan_chunks(chunks: Iterator[Chunk], phrases: Phrases) -> Iterator[tuple[Chunk, list[PhraseMatch]]]:
    """Yield each of `chunks` with its matches, in order. The result does not depend on the number of threads.

    A scan releases the GIL. The main thread scans too while the workers are busy: with more threads than cores, the
    scheduler leaves a core idle between scans that take less than a millisecond.
    """
    first_chunk = next(chunks)
    selector = ScannerSelector(phrases, first_chunk.data)
    worker_count = 0 if IS_WEBASSEMBLY else min((os.cpu_count() or 1) - 1, _MAX_WORKERS)
    pending: deque[tuple[Chunk, Future[list[PhraseMatch]]]] = deque()
    with ThreadPoolExecutor(worker_count or 1) as pool:  # a thread starts only at the first submit()
        for index, chunk in enumerate(chain([first_chunk], chunks)):
            if sum(not scan.done() for _, scan in pending) < _MAX_SCANS_PER_WORKER * worker_count:
                scan = pool.submit(_scan_chunk, chunk, selector.scanners)
            else:
                scan = Future()
                scan.set_result(_scan_chunk(chunk, selector.scanners))
            pending.append((chunk, scan))
            # The queue grows slowly, so that the phrases of per-step lines are limited before many scans start.
            if len(pending) > min(index // 2, _MAX_PENDING_CHUNKS):
                oldest, scan = pending.popleft()
                selector.update_scanners(oldest.data, oldest.offset, scan.result())
                yield oldest, scan.result()
        for chunk, scan in pending:
            yield chunk, scan.result()


def _scan_chunk(chunk: Chunk, scanners: list[PhraseScanner]) -> list[PhraseMatch]:
    return sorted(chain.from_iterable(scanner.find_phrases(chunk.data, chunk.previous_data) for scanner in scanners))
