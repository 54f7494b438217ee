"""Convert a `KnowledgeBase` to and from JSON text.

Records of one type are stored as a table, which has one list for each field and loads twice as fast as objects do.
The text is an array: the deferred lists, the tables of the knowledge base, and the offset of those tables.
"""

from __future__ import annotations

import io
import json
from collections import UserList
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from oomdoctor.rules_engine import rule_types
from oomdoctor.rules_engine.rule_types import Capture, KnowledgeBase, RemedyTemplate, Signature

_RECORD_TYPES_BY_MAPPING = {
    "facts": rule_types.FactDefinition,
    "remedies": rule_types.RemedyDefinition,
    "rules": rule_types.Rule,
    "applications": rule_types.Application,
}
# A diagnosis reads few of these lists, so a table holds only their offsets in the text. Examples are plain data.
_RECORD_TYPES_BY_DEFERRED_FIELD = {
    "banners": Signature,
    "examples": None,
    "fixes": rule_types.Fix,
    "remedies": rule_types.ApplicationRemedy,
    "rules_out": rule_types.Exclusion,
    "signatures": Signature,
    "useless": rule_types.Exclusion,
    "wordings": RemedyTemplate,
}
# These restore the tuples that JSON has turned into lists.
_CONVERTERS_BY_FIELD: dict[str, Callable[[Any], Any]] = {
    "captures": lambda captures: captures and {group: Capture(*fields) for group, fields in captures.items()},
    "facts": lambda facts: {name: tuple(value) if isinstance(value, list) else value for name, value in facts.items()},
    "template": RemedyTemplate._make,
}
_DECODER = json.JSONDecoder()


def serialize_knowledge_base(knowledge: KnowledgeBase) -> str:
    output = io.StringIO()

    def append_item(value: Any) -> int:
        offset = output.tell()
        output.write(json.dumps(value, separators=(",", ":")) + ",")
        return offset

    def append_list(items: Iterable[Any], record_type: Any) -> int:
        return append_item(build_table(items, record_type) if record_type else list(items))

    def build_table(records: Iterable[Any], record_type: Any) -> dict[str, list[Any]]:
        table = {field: [getattr(record, field) for record in records] for field in record_type._fields}
        for field, item_type in _RECORD_TYPES_BY_DEFERRED_FIELD.items():
            if field in table:
                table[field] = [append_list(items, item_type) if items else None for items in table[field]]
        return table

    output.write("[")
    tables: dict[str, Any] = {"signatures": append_list(knowledge.signatures, Signature)}
    for name, record_type in _RECORD_TYPES_BY_MAPPING.items():
        mapping = getattr(knowledge, name)
        tables[name] = {"keys": list(mapping), "values": build_table(mapping.values(), record_type)}
    output.write(f"{append_item(tables)}]")
    return output.getvalue()


def deserialize_knowledge_base(text: str) -> KnowledgeBase:
    """Invert `serialize_knowledge_base`. Raise ValueError, LookupError or TypeError if `text` has another format."""
    tables = _DECODER.raw_decode(text, int(text[text.rindex(",") + 1 : -1]))[0]
    mappings = {
        name: dict(zip(tables[name]["keys"], _read_table(text, tables[name]["values"], record_type), strict=True))
        for name, record_type in _RECORD_TYPES_BY_MAPPING.items()
    }
    return KnowledgeBase(signatures=_defer_list(text, tables["signatures"], Signature), **mappings)


def _read_table(text: str, table: dict[str, Any], record_type: Any) -> list[Any]:
    for field in table.keys() & _CONVERTERS_BY_FIELD.keys():
        table[field] = map(_CONVERTERS_BY_FIELD[field], table[field])
    for field in table.keys() & _RECORD_TYPES_BY_DEFERRED_FIELD.keys():
        item_type = _RECORD_TYPES_BY_DEFERRED_FIELD[field]
        table[field] = [_defer_list(text, offset, item_type) if offset else [] for offset in table[field]]
    return list(map(record_type._make, zip(*map(table.__getitem__, record_type._fields), strict=True)))


class _DeferredList(UserList[Any]):
    """A list that is parsed on first use. `_defer_list` creates it; copies and slices are initialized as usual."""

    source: tuple[str, int, Any]

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        text, offset, record_type = self.source
        value = _DECODER.raw_decode(text, offset)[0]
        return _read_table(text, value, record_type) if record_type else list(value)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data)


def _defer_list(text: str, offset: int, record_type: Any) -> Any:
    deferred = _DeferredList.__new__(_DeferredList)
    deferred.source = text, offset, record_type
    return deferred
