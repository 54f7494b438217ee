"""The pure-Python search reports the same matches as Hyperscan."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oomdoctor.logs.input import phrase_scanner
from oomdoctor.logs.signatures import collect_phrases
from oomdoctor.rules_engine.rule_loader import load_knowledge_base
from tests.samples import ROOT

ALPHABET = "ab01(\n\ré"


def assert_same_matches(phrases, data, start, first_match_only):
    results = []
    for is_webassembly in (False, True):
        with mock.patch.object(phrase_scanner, "IS_WEBASSEMBLY", is_webassembly):
            scanner = phrase_scanner.PhraseScanner(phrases, first_match_only)
            results.append(sorted(scanner.find_phrases(data[start:], data[:start])))
    assert results[1] == results[0]
    return results[0]


@settings(max_examples=60)
@given(
    st.lists(st.text(ALPHABET, min_size=1, max_size=3), min_size=1, max_size=12),
    st.text(ALPHABET, min_size=30, max_size=200),
    st.integers(0, 20),
    st.booleans(),
)
def test_overlapping_phrases_match_as_in_hyperscan(phrases, text, start, first_match_only):
    assert_same_matches(phrases, text.encode(), start, first_match_only)


@pytest.mark.parametrize("first_match_only", [False, True])
def test_builtin_phrases_match_as_in_hyperscan(first_match_only):
    failures, context = collect_phrases(load_knowledge_base())[:2]
    phrases = [*failures, *context]
    data = b"".join(path.read_bytes() for path in sorted(ROOT.glob("samples/*/*.log"))) + "".join(phrases).encode()
    assert {phrase for _, phrase in assert_same_matches(phrases, data, 0, first_match_only)} == set(phrases)
