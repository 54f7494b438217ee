"""Extracts the parts of a large log to parse: its head, its tail, and windows around phrase matches.

The log is read once, in constant memory. Lines that differ only in their numbers count as one message, of which the
first and last occurrences are kept. Rare messages get the widest windows, so repeated warnings cannot displace a
failure.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from oomdoctor.logs.input.chunks import Chunk, scan_chunks, split_chunks
from oomdoctor.logs.input.phrase_scanner import PhraseMatch
from oomdoctor.logs.phrases import Phrases


class WindowSize(NamedTuple):
    """The extent of a window on each side of a match. The smaller of the byte limit and the line limit applies."""

    bytes_before: int
    bytes_after: int
    lines_before: int
    lines_after: int


WIDE_WINDOW = WindowSize(48 * 1024, 24 * 1024, 300, 150)
NARROW_WINDOW = WindowSize(1024, 2048, 4, 12)
HEAD_WINDOW = WindowSize(0, 24 * 1024, 0, 200)
TAIL_WINDOW = WindowSize(48 * 1024, 0, 300, 0)
MAX_WIDE_WINDOWS = 12
MAX_NARROW_WINDOWS = 120

# The start of a long traceback, an nvidia-smi table, and the statistics at the end of TensorFlow's allocator dump.
_STRUCTURE_PHRASES = ("Traceback (most recent call last)", "NVIDIA-SMI", "Sum Total of in-use chunks")
_MAX_RETAINED_CHUNKS = 8
_MAX_GROUPS = 48
_MAX_MESSAGES = 8  # in a group
_MESSAGE_BYTES = 160  # on each side of a match
_NUMERIC_BYTES = b"0123456789abcdef .,"

Key = TypeVar("Key")
Value = TypeVar("Value")


class _MatchContext:
    """The text around a match. It refers to its whole chunk at first, since most contexts are soon replaced."""

    def __init__(self, chunk: Chunk, position: int) -> None:
        self.offset = chunk.offset + position  # in the log
        self._chunk: Chunk | None = chunk

    def release_chunk(self) -> None:
        """Copy `before`, `after` and `line_number` from the chunk, and release it."""
        if chunk := self._chunk:
            position = self.offset - chunk.offset
            self.before, self.after = chunk.get_text(position, WIDE_WINDOW.bytes_before, WIDE_WINDOW.bytes_after)
            self.line_number = chunk.get_line_number(position)
            self._chunk = None


class _MessageOccurrences:
    def __init__(self, first: _MatchContext) -> None:
        self.first = self.last = first
        self.previous = first  # the last run starts after the failure before its own
        self.count = 0


class _MessageGroup:
    """The messages that contain the same set of phrases."""

    def __init__(self) -> None:
        self.messages: dict[bytes, _MessageOccurrences] = {}
        self.count = 0


def extract_excerpt(blocks: Iterable[bytes], phrases: Phrases) -> list[tuple[int, bytes]]:
    """Return the segments of `blocks` to parse, in order, each with the number of its first line."""
    failures = {*phrases.failures, *_STRUCTURE_PHRASES}
    groups: dict[frozenset[str], _MessageGroup] = {}
    windows = []
    chunks = split_chunks(blocks, min_bytes=WIDE_WINDOW.bytes_before)
    for index, (chunk, matches) in enumerate(scan_chunks(chunks, Phrases(tuple(failures), phrases.context))):
        if index == 0:
            windows.append(_extract_window(_MatchContext(chunk, 0), HEAD_WINDOW))
        if matches:
            _record_matches(groups, chunk, matches)
        if index % _MAX_RETAINED_CHUNKS == 0:
            for context in _sort_by_rarity(groups.values()):
                context.release_chunk()
    windows.append(_extract_window(_MatchContext(chunk, len(chunk.data)), TAIL_WINDOW))

    failure_contexts = _sort_by_rarity(group for phrase_set, group in groups.items() if phrase_set & failures)
    other_contexts = _sort_by_rarity(group for phrase_set, group in groups.items() if not phrase_set & failures)
    by_offset = sorted(failure_contexts, key=lambda context: context.offset)
    first_and_last = by_offset[:1] + by_offset[-1:]
    windows += [
        _extract_window(context, WIDE_WINDOW) for context in first_and_last + failure_contexts[:MAX_WIDE_WINDOWS]
    ]
    windows += [
        _extract_window(context, NARROW_WINDOW)
        for context in other_contexts[:MAX_NARROW_WINDOWS] + failure_contexts[:MAX_NARROW_WINDOWS]
    ]
    return _merge_windows(windows)


def _record_matches(groups: dict[frozenset[str], _MessageGroup], chunk: Chunk, matches: list[PhraseMatch]) -> None:
    for phrase_set, messages in _keep_first_and_last(_group_matches(chunk, matches), _MAX_GROUPS).items():
        group = groups.setdefault(phrase_set, _MessageGroup())
        group.count += sum(map(len, messages.values()))
        for template, positions in _keep_first_and_last(messages, _MAX_MESSAGES).items():
            contexts = [_MatchContext(chunk, position) for position in sorted({positions[0], *positions[-2:]})]
            message = group.messages.get(template) or _MessageOccurrences(contexts[0])
            message.previous, message.last = [message.last, *contexts][-2:]
            message.count += len(positions)
            group.messages[template] = message
        group.messages = _keep_first_and_last(group.messages, _MAX_MESSAGES)
    for phrase_set in groups.keys() - _keep_first_and_last(groups, _MAX_GROUPS).keys():
        del groups[phrase_set]


def _group_matches(chunk: Chunk, matches: list[PhraseMatch]) -> dict[frozenset[str], dict[bytes, list[int]]]:
    """Return the positions of `matches`, grouped by their line's phrase set and then by its text without numbers."""
    lines: list[tuple[int, bytes, set[str]]] = []
    end = -1
    for position, phrase in matches:
        if position > end:
            before, after = chunk.get_text(position, _MESSAGE_BYTES, _MESSAGE_BYTES)
            # A carriage return ends a message too: the earlier states of a progress bar are no part of it.
            before = before.rpartition(b"\n")[2].rpartition(b"\r")[2]
            after = after.partition(b"\n")[0].partition(b"\r")[0]
            end = position + len(after)
            lines.append((position, (before + after).translate(None, _NUMERIC_BYTES), set()))
        lines[-1][2].add(phrase)
    messages: dict[frozenset[str], dict[bytes, list[int]]] = {}
    for position, template, phrase_set in lines:
        messages.setdefault(frozenset(phrase_set), {}).setdefault(template, []).append(position)
    return messages


def _keep_first_and_last(items: dict[Key, Value], limit: int) -> dict[Key, Value]:
    """Return at most `limit` of `items`: half from the start and half from the end."""
    if len(items) <= limit:
        return items
    pairs = list(items.items())
    return dict(pairs[: limit // 2] + pairs[-limit // 2 :])


def _sort_by_rarity(groups: Iterable[_MessageGroup]) -> list[_MatchContext]:
    ranked = {
        context.offset: ((message.count, group.count, context.offset), context)
        for group in groups
        for message in group.messages.values()
        for context in (message.first, message.previous, message.last)
    }
    return [context for _, context in sorted(ranked.values())]


def _extract_window(context: _MatchContext, window_size: WindowSize) -> tuple[int, int, bytes]:
    """Return the offset, first line number and text of the window around `context`, in whole lines if possible."""
    context.release_chunk()
    before = context.before[max(len(context.before) - window_size.bytes_before, 0) :].split(b"\n")
    if len(before) > 2 and context.line_number > len(before):
        del before[0]
    before = before[-window_size.lines_before - 1 :]
    after = context.after[: window_size.bytes_after].split(b"\n")
    if len(after) > 2 and len(context.after) >= window_size.bytes_after:
        del after[-1]
    start = b"\n".join(before)
    text = start + b"\n".join(after[: window_size.lines_after + 1])
    return context.offset - len(start), context.line_number - len(before) + 1, text


def _merge_windows(windows: list[tuple[int, int, bytes]]) -> list[tuple[int, bytes]]:
    """Merge overlapping `windows` into segments of (first line number, text)."""
    segments: list[tuple[int, bytes]] = []
    end = -1
    for offset, line_number, text in sorted(windows):
        if offset > end:
            segments.append((line_number, text))
        else:
            segments[-1] = (segments[-1][0], segments[-1][1] + text[end - offset :])
        end = max(end, offset + len(text))
    return segments
