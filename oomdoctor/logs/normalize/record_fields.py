"""Finds the message, timestamp and stream among the fields of a structured log record, and orders records by time."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from oomdoctor.logs.normalize.patterns import EXCEPTION, TRACEBACK
from oomdoctor.logs.normalize.timestamps import parse_timestamp

# Field names as `normalize_name` returns them, in order of precedence.
MESSAGE_FIELDS = (
    *("raw", "message", "log", "msg", "textpayload", "logmessage", "logentry", "logs", "resultdescription"),
    *("renderedmessage", "syslogmessage", "body", "content", "data", "text", "line", "event"),
)
TIME_FIELDS = ("tsns", "time", "timestamp", "ts", "asctime", "timegenerated", "date", "datetime", "realtimetimestamp")
_STREAM_FIELDS = (
    *("logstream", "logstreamname", "podname", "pod", "containername", "container", "containerid", "taskname"),
    *("instanceid", "host", "hostname", "computer", "service"),
)
# Objects in which a log service nests the fields above.
_ENVELOPES = r"(?:(?:_source|fields|result|attributes|content|properties|jsonpayload|resource|labels|kubernetes)\.)*"
_MAX_DEPTH = 4


class StructuredRecord(NamedTuple):
    line_number: int
    message: str
    timestamp: float | None = None  # seconds since the epoch
    stream: str = ""


@lru_cache(maxsize=1024)
def normalize_name(name: str) -> str:
    """Return "podname" for "resource.labels.pod_name", and "timegenerated" for "TimeGenerated [UTC]"."""
    if name == "@log":  # CloudWatch's log group
        return "loggroup"
    return re.sub(rf"^{_ENVELOPES}|[\[(].*|[^a-z\d]", "", name.strip().lower())


def flatten_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the scalar values of `record` by normalized name. A top-level value overrides a nested one."""
    fields: dict[str, Any] = {}
    for name, value in _iterate_scalars(record, "", _MAX_DEPTH):
        if fields.get(key := normalize_name(name)) in (None, ""):
            fields[key] = value
    return fields


def _iterate_scalars(record: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, list) and len(value) == 1:  # Elasticsearch's `fields`
            value = value[0]
        if isinstance(value, str | int | float):
            yield prefix + name, value
    for name, value in record.items():
        if isinstance(value, dict) and depth:
            yield from _iterate_scalars(value, f"{prefix}{name}.", depth - 1)


def get_message(fields: Mapping[str, Any]) -> str | None:
    messages = [fields[name] for name in MESSAGE_FIELDS if isinstance(fields.get(name), str)]
    # Kibana's CSV has "-" for a missing value.
    return next((message for message in messages if message not in ("", "-")), "" if messages else None)


def get_timestamp(fields: Mapping[str, Any]) -> float | None:
    timestamps = (parse_timestamp(str(fields[name])) for name in TIME_FIELDS if name in fields)
    return next((timestamp for timestamp in timestamps if timestamp is not None), None)


def get_stream(fields: Mapping[str, Any]) -> str:
    if str(fields.get("rank")).isdecimal():
        return f"rank {fields['rank']}"
    return " ".join(str(fields[name]) for name in _STREAM_FIELDS if fields.get(name))


def sort_records(records: list[StructuredRecord]) -> list[StructuredRecord]:
    """Return `records` oldest first, including those with equal timestamps."""
    if _has_reversed_ties(records):
        records = records[::-1]
    if not _has_timestamps(records):
        return records
    # Text without a timestamp, such as a title, goes first.
    return sorted(records, key=lambda record: record.timestamp or 0)


def is_newest_first(records: list[StructuredRecord]) -> bool:
    return _score_time_order(records) < 0 or _has_reversed_ties(records)


def _has_timestamps(records: list[StructuredRecord]) -> bool:
    return sum(record.timestamp is not None for record in records) > len(records) / 2


def _has_reversed_ties(records: list[StructuredRecord]) -> bool:
    """Return whether the `records` with equal timestamps are newest first. A traceback's order takes precedence."""
    has_timestamps = _has_timestamps(records)
    score = sum(
        _is_traceback_boundary(first.message, second.message) - _is_traceback_boundary(second.message, first.message)
        for first, second in _iterate_adjacent(records)
        if first.timestamp == second.timestamp or not has_timestamps
    )
    return (score or _score_time_order(records)) < 0


def _score_time_order(records: list[StructuredRecord]) -> int:
    """Return the count of increasing timestamp pairs minus the count of decreasing ones."""
    return sum(
        (first.timestamp < second.timestamp) - (first.timestamp > second.timestamp)
        for first, second in _iterate_adjacent(records)
        if first.timestamp is not None and second.timestamp is not None
    )


def _iterate_adjacent(records: list[StructuredRecord]) -> Iterator[tuple[StructuredRecord, StructuredRecord]]:
    by_stream = sorted(records, key=lambda record: record.stream)
    return ((first, second) for first, second in pairwise(by_stream) if first.stream == second.stream)


def _is_traceback_boundary(first: str, second: str) -> bool:
    """Return whether `first` and `second` are the first two or the last two lines of a traceback."""
    if TRACEBACK in first:
        return 'File "' in second and TRACEBACK not in second
    return first.startswith("  ") and bool(re.match(EXCEPTION, second))
