"""Adapts the scanners of a large log to the text that has been read so far."""

from __future__ import annotations

from collections import Counter

from oomdoctor.logs.input.phrase_scanner import (
    IS_WEBASSEMBLY,
    BytePair,
    PhraseMatch,
    PhraseScanner,
    count_byte_pairs,
    select_prefix_lengths,
)
from oomdoctor.logs.phrases import Phrases

# Each match costs a Python callback. Beyond its limit, a phrase is reported only once in each chunk.
MAX_FAILURE_MATCHES = 25_000
MAX_CONTEXT_MATCHES = 5000
_BYTES_PER_EXTRA_MATCH = 50_000
MAX_FALSE_POSITIVES = 10_000  # their callbacks cost as much as compiling a scanner
_SAMPLE_PIECE_BYTES = 256
_SAMPLE_STRIDE_BYTES = 16 * 1024
_MAX_UNSEEN_PAIR_FRACTION = 0.05


class ScannerSelector:
    """Provides `scanners` that cover all `phrases`.

    A phrase that exceeds its limit moves to a first-match scanner. The others are searched by the prefixes that are
    rarest in a sample, at first of `first_data`. A log has phases, so the sample is checked each time the
    offset doubles.
    """

    def __init__(self, phrases: Phrases, first_data: bytes) -> None:
        self._limits = dict.fromkeys(phrases.context, MAX_CONTEXT_MATCHES)
        self._limits |= dict.fromkeys(phrases.failures, MAX_FAILURE_MATCHES)
        self._match_counts: Counter[str] = Counter()
        self._frequent_phrases: set[str] = set()
        self._pair_counts: Counter[BytePair] = Counter()
        self._prefix_lengths: dict[str, int] = {}
        self._next_sample_offset = 8 * len(first_data)
        self._update_prefixes(first_data)
        self._compile_scanners()

    def update_scanners(self, data: bytes, offset: int, matches: list[PhraseMatch]) -> None:
        """Account for the `matches` of `data`, which starts at `offset` in the log."""
        is_outdated = self._update_frequent_phrases(offset, matches)
        if len(false_positives := self.scanners[0].false_positives) > MAX_FALSE_POSITIVES:
            for phrase in set(false_positives):
                self._prefix_lengths.pop(phrase, None)
            is_outdated = True
        if offset >= self._next_sample_offset:
            self._next_sample_offset = 2 * offset
            is_outdated |= self._update_prefixes(data)
        if is_outdated:
            self._compile_scanners()

    def _update_frequent_phrases(self, offset: int, matches: list[PhraseMatch]) -> bool:
        """Count `matches`, and return whether another phrase has exceeded its limit."""
        phrases = [phrase for _, phrase in matches]
        self._match_counts.update(phrases)
        extra_count = offset // _BYTES_PER_EXTRA_MATCH
        exceeded = {
            phrase
            for phrase in (self._limits.keys() & phrases) - self._frequent_phrases
            if self._match_counts[phrase] > self._limits[phrase] + extra_count
        }
        self._frequent_phrases |= exceeded
        return bool(exceeded)

    def _update_prefixes(self, data: bytes) -> bool:
        """Select new prefixes if a sample of `data` differs from the current one, and return whether it does."""
        if IS_WEBASSEMBLY:  # the portable search has no prefilter
            return False
        starts = range(0, len(data), _SAMPLE_STRIDE_BYTES)
        pair_counts = count_byte_pairs(b"".join(data[start : start + _SAMPLE_PIECE_BYTES] for start in starts))
        unseen_count = sum(count for pair, count in pair_counts.items() if pair not in self._pair_counts)
        if unseen_count <= _MAX_UNSEEN_PAIR_FRACTION * pair_counts.total():
            return False
        self._pair_counts = pair_counts
        self._prefix_lengths = select_prefix_lengths(self._limits, pair_counts)
        return True

    def _compile_scanners(self) -> None:
        rare_phrases = self._limits.keys() - self._frequent_phrases
        self.scanners = [PhraseScanner(rare_phrases, prefix_lengths=self._prefix_lengths)]
        if self._frequent_phrases:
            self.scanners.append(PhraseScanner(self._frequent_phrases, first_match_only=True))
