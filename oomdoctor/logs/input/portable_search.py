"""A pure-Python substitute for a Hyperscan literal database, for the paste page: Hyperscan has no WebAssembly build."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


class PortableDatabase:
    """Finds the literals that can occur in a chunk from its distinct lines, and then searches only for those.

    With every digit replaced by 0, a chunk of a typical log has few distinct lines, so the slow pattern reads little.
    """

    def __init__(self, literals: Sequence[bytes], first_match_only: bool) -> None:
        self._literals = literals
        self._first_match_only = first_match_only
        self._indexes_by_key: dict[bytes, list[int]] = {}
        for index, literal in enumerate(literals):
            key = max(literal.translate(_DIGITS_TO_ZERO).splitlines(), key=len)
            self._indexes_by_key.setdefault(key, []).append(index)
        self._key_pattern = re.compile(_build_trie_pattern(sorted(self._indexes_by_key)))

    def scan(self, data: bytes, on_match: Callable[[int, int, int, int, None], None]) -> None:
        """Call `on_match(literal index, start, stop, 0, None)` for each match in `data`, as Hyperscan does."""
        for index in self._find_candidate_indexes(data):
            literal = self._literals[index]
            start = data.find(literal)
            while start >= 0:
                on_match(index, start, start + len(literal), 0, None)
                start = -1 if self._first_match_only else data.find(literal, start + 1)

    def _find_candidate_indexes(self, data: bytes) -> list[int]:
        text = b"\n".join(set(data.translate(_DIGITS_TO_ZERO).splitlines()))
        longest_keys = {b""}
        position = 0
        while position < len(text) and (match := self._key_pattern.search(text, position)):
            longest_keys.add(match[0])
            position = match.start() + 1  # keys can overlap
        prefixes = {key[:length] for key in longest_keys for length in range(len(key) + 1)}
        return [index for prefix in prefixes for index in self._indexes_by_key.get(prefix, ())]


def _build_trie_pattern(sorted_keys: Iterable[bytes]) -> bytes:
    """Return a pattern for the longest of `sorted_keys`. Common prefixes are factored out, which `re` does not do."""
    branches = [
        re.escape(first_byte) + _build_trie_pattern([key[1:] for key in keys]) if first_byte else b""
        for first_byte, keys in groupby(sorted_keys, lambda key: key[:1])
    ]
    return branches[0] if len(branches) == 1 else b"(?:%s)" % b"|".join(reversed(branches))
