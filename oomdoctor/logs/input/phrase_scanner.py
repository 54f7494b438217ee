"""Searches bytes for many literal phrases in one pass, using Hyperscan.

Hyperscan's prefilter tests the byte pairs in the last 8 bytes of each literal. With a thousand English phrases it
passes several positions in every line, and rejecting them takes most of the scan time. So the scanner can search for
the prefix of a phrase whose last bytes are the rarest in the log, and compare the remainder at each hit.
"""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate, repeat
from math import isqrt
from operator import sub

# Pyodide, which runs the paste page, has neither Hyperscan nor threads.
IS_WEBASSEMBLY = sys.platform == "emscripten"

PhraseMatch = tuple[int, str]  # the position of a phrase's last byte, and the phrase
BytePair = tuple[int, int]

# Hyperscan's stride is limited by its shortest literal. With hundreds of English phrases, a long stride causes
# enough false positives to double the scan time. This literal occurs in no log, and shortens the stride.
_SHORT_LITERAL = "\x01\x02\x03"
_PREFILTER_BYTES = 8
_LOW_SIX_BITS = bytes(range(64)) * 4  # all that the prefilter reads of a pair's second byte


def count_byte_pairs(sample: bytes) -> Counter[BytePair]:
    return Counter(_iterate_byte_pairs(sample))


def select_prefix_lengths(phrases: Iterable[str], pair_counts: Counter[BytePair]) -> dict[str, int]:
    """Map each long phrase to the length in bytes of the prefix that ends in the pairs with the lowest counts."""
    # With the square root, a prefix with a few common pairs beats one in which every pair occurs.
    weights = {pair: isqrt(count) for pair, count in pair_counts.items()}
    lengths = {}
    for phrase in phrases:
        if len(literal := phrase.encode()) > _PREFILTER_BYTES:
            totals = list(accumulate(map(weights.get, _iterate_byte_pairs(literal), repeat(0)), initial=0))
            costs = list(map(sub, totals[_PREFILTER_BYTES - 1 :], totals))[::-1]  # of the longest prefix first
            lengths[phrase] = len(literal) - costs.index(min(costs))
    return lengths


def _iterate_byte_pairs(data: bytes) -> Iterator[BytePair]:
    return zip(data, data[1:].translate(_LOW_SIX_BITS), strict=False)


class PhraseScanner:
    """A thread-safe scanner. If `first_match_only` is true, a call reports only the first match of each phrase.

    `prefix_lengths` changes only the speed, and must be omitted if `first_match_only` is true. Each hit of a prefix
    without its remainder adds the phrase to `false_positives`.
    """

    def __init__(
        self, phrases: Iterable[str], first_match_only: bool = False, prefix_lengths: Mapping[str, int] = {}
    ) -> None:
        # A first-match scan ends once all literals have matched, which _SHORT_LITERAL would prevent.
        self._phrases = sorted({*phrases, "" if first_match_only else _SHORT_LITERAL} - {""})
        literals = [phrase.encode() for phrase in self._phrases]
        prefixes = [
            literal[: prefix_lengths.get(phrase)] for phrase, literal in zip(self._phrases, literals, strict=True)
        ]
        self._remainders = list(map(bytes.removeprefix, literals, prefixes))
        self._max_length = max(map(len, literals))
        self._scan = _compile_scan(prefixes, first_match_only)
        self.false_positives: list[str] = []

    def find_phrases(self, data: bytes, previous_data: bytes = b"") -> list[PhraseMatch]:
        """Return the matches whose last byte is in `data`, in no order. They may start in `previous_data`."""
        tail = previous_data[-self._max_length :]
        boundary_matches = [
            (position - len(tail), phrase)
            for position, phrase in self._find_matches(tail + data[: self._max_length])
            if 0 <= position - len(tail) < len(phrase.encode()) - 1
        ]
        return boundary_matches + self._find_matches(data)

    def _find_matches(self, data: bytes) -> list[PhraseMatch]:
        matches: list[PhraseMatch] = []

        def record_match(index: int, _start: int, stop: int, _flags: int, _context: object) -> None:
            remainder = self._remainders[index]
            if data.startswith(remainder, stop):
                matches.append((stop + len(remainder) - 1, self._phrases[index]))
            else:
                self.false_positives.append(self._phrases[index])

        self._scan(data, record_match)
        return matches


def _compile_scan(literals: list[bytes], first_match_only: bool) -> Callable[[bytes, Callable[..., None]], None]:
    """Return a function that scans its first argument for `literals`, and calls the second for each match."""
    if IS_WEBASSEMBLY:
        from oomdoctor.logs.input.portable_search import PortableDatabase

        return PortableDatabase(literals, first_match_only).scan
    import hyperscan

    flags = hyperscan.HS_FLAG_SINGLEMATCH if first_match_only else 0
    database = hyperscan.Database()
    database.compile(literals, ids=list(range(len(literals))), flags=flags, literal=True)
    local = threading.local()

    def scan_bytes(data: bytes, on_match: Callable[..., None]) -> None:
        if not hasattr(local, "scratch"):  # concurrent scans must not share one
            local.scratch = hyperscan.Scratch(database)
        database.scan(data, on_match, scratch=local.scratch)

    return scan_bytes
