"""Searching for prefixes, and adapting them to the log, changes no match."""

import random
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from oomdoctor.logs.input import chunks, scanner_selector
from oomdoctor.logs.input.phrase_scanner import PhraseScanner, count_byte_pairs, select_prefix_lengths
from oomdoctor.logs.input.scanner_selector import ScannerSelector
from oomdoctor.logs.phrases import Phrases
from oomdoctor.logs.signatures import collect_phrases
from oomdoctor.rules_engine.rule_loader import load_knowledge_base
from tests.samples import ROOT

WORDS = st.sampled_from(["out ", "of ", "memory", "é", "\n"])


def find_expected_matches(phrases, data):
    matches = []
    for phrase in phrases:
        start = -1
        while (start := data.find(phrase.encode(), start + 1)) >= 0:
            matches.append((start + len(phrase.encode()) - 1, phrase))
    return sorted(matches)


@settings(max_examples=40)
@given(st.sets(st.lists(WORDS, min_size=1, max_size=5).map("".join), min_size=1), st.lists(WORDS), st.binary())
def test_each_match_is_found_once_at_any_chunk_boundary(phrases, words, sample):
    data = "".join([*words, *sorted(phrases), *words]).encode()
    scanner = PhraseScanner(phrases, prefix_lengths=select_prefix_lengths(phrases, count_byte_pairs(sample + data[:9])))
    expected = find_expected_matches(phrases, data)
    for boundary in range(len(data) + 1):
        first, second = data[:boundary], data[boundary:]
        later_matches = [(boundary + position, phrase) for position, phrase in scanner.find_phrases(second, first)]
        assert sorted(scanner.find_phrases(first) + later_matches) == expected


def test_prefix_ends_in_the_rarest_bytes():
    lengths = select_prefix_lengths(
        ["Killed", "KV cache of memory", "CUDA failure"], count_byte_pairs(b" of memory" * 9)
    )
    assert lengths == {"KV cache of memory": len("KV cache "), "CUDA failure": len("CUDA failure")}


def test_builtin_phrases_match_in_each_phase_of_a_log():
    failures, context = collect_phrases(load_knowledge_base())
    phrases = sorted({*failures, *context})
    samples = b"".join(path.read_bytes() for path in sorted(ROOT.glob("samples/*/*.log")))
    truncated_phrases = "\n".join(phrase[:-1] for phrase in phrases).encode()
    data = b"step 1 loss 0.5\n" * 1000 + samples + truncated_phrases + "".join(phrases).encode()
    generator = random.Random(0)
    offsets = [0, *sorted(generator.sample(range(1000, len(data)), 40)), len(data)]
    blocks = [data[start:end] for start, end in pairwise(offsets)]
    results = chunks.scan_chunks(chunks.split_chunks(blocks, min_bytes=200), Phrases(tuple(phrases)))
    matches = [(chunk.offset + position, phrase) for chunk, matches in results for position, phrase in matches]
    assert matches == find_expected_matches(phrases, data)


def test_prefix_with_many_false_positives_is_replaced_by_its_phrase():
    selector = ScannerSelector(Phrases(("KV cache of memory",)), b" of memory" * 100)
    data = b"KV cache usage\n" * (scanner_selector.MAX_FALSE_POSITIVES + 1) + b"KV cache of memory"
    false_positive_counts = []
    for _ in range(2):
        (scanner,) = selector.scanners
        matches = scanner.find_phrases(data)
        assert matches == [(len(data) - 1, "KV cache of memory")]
        false_positive_counts.append(len(scanner.false_positives))
        selector.update_scanners(data, 0, matches)
    assert false_positive_counts[0] > scanner_selector.MAX_FALSE_POSITIVES
    assert false_positive_counts[1] == 0
