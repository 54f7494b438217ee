"""Matches the knowledge base's single-line signatures against a log."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from oomdoctor.errors import InputError
from oomdoctor.logs.input.reader import Phrases
from oomdoctor.logs.line_index import IndexedLog
from oomdoctor.logs.paths import strip_user_paths
from oomdoctor.logs.phrases import create_phrase_test
from oomdoctor.model.facts import Facts
from oomdoctor.model.units import SIZE
from oomdoctor.rules_engine.fact_types import parse_captured_value
from oomdoctor.rules_engine.rule_types import KnowledgeBase, Signature

PATTERN_TIMEOUT_SECONDS = 1
# Facts that identify a library. A word in a path that the user chose must not set them.
_LIBRARY_FACTS = {"framework", "library", "server", "lora", "search_stack", "tensorflow_loaded"}


def collect_phrases(knowledge_base: KnowledgeBase) -> Phrases:
    """Return the phrases of `knowledge_base` that select the excerpt of a large log."""
    failures = [phrase for signature in knowledge_base.signatures if signature.kind for phrase in signature.phrase]
    return Phrases(tuple(dict.fromkeys(failures)), _ContextPhrases(knowledge_base))


class _ContextPhrases:
    """A lazy iterable: only a large log needs these phrases, and they require the signatures of all applications."""

    def __init__(self, knowledge_base: KnowledgeBase) -> None:
        self._knowledge_base = knowledge_base

    def __iter__(self) -> Iterator[str]:
        for signature in self._knowledge_base.signatures:
            if signature.scope == "log" and (signature.banner or not signature.builtin):
                yield from signature.phrase
        for application in self._knowledge_base.applications.values():
            for signature in (*application.banners, *application.signatures):
                if signature.banner:
                    yield from signature.phrase


def select_signatures(knowledge_base: KnowledgeBase, text: str) -> KnowledgeBase:
    """Return `knowledge_base` without the whole-log signatures whose phrases `text` lacks, to shorten later passes."""
    is_in_text = create_phrase_test(text)
    selected = [item for item in knowledge_base.signatures if item.scope != "log" or any(map(is_in_text, item.phrase))]
    return knowledge_base._replace(signatures=selected)


def match_signature(signature: Signature, log: IndexedLog, indexes: Iterable[int]) -> Iterator[tuple[int, Facts]]:
    """Yield each of `indexes` whose line matches the patterns of `signature`, with the facts that it sets."""
    for index in indexes:
        text = log.lines[index].text
        match = _search_pattern(signature, signature.pattern, text) if signature.pattern else None
        if (match or not signature.pattern) and not (
            signature.unless and _search_pattern(signature, signature.unless, text)
        ):
            facts = Facts()
            for group, (name, fact_type, unit) in signature.captures.items():
                if match and match[group] is not None:
                    facts.fill(
                        name, parse_captured_value(name, fact_type, match[group] + unit), log.get_location(index)
                    )
            for name, value in signature.facts.items():
                facts.fill(name, value, log.get_location(index))
            yield index, facts


def find_lines(fact_name: str, log: IndexedLog, knowledge_base: KnowledgeBase) -> list[int]:
    """Return the indexes of the lines of `log` on which a signature sets `fact_name`."""
    return [
        index
        for signature in knowledge_base.signatures
        if fact_name in signature.facts
        for index, _ in match_signature(signature, log, log.find_lines_containing(*signature.phrase))
    ]


def apply_context_signatures(
    facts: Facts, candidates: Iterable[Signature], scopes: dict[str, IndexedLog], failure_index: int
) -> None:
    """Add to `facts` the best match of each non-failure signature of `candidates` in its scope.

    The best match is the nearest line before `failure_index` in the log, and the innermost frame in a stack.
    """
    for signature in candidates:
        if signature.kind or not (log := scopes.get(signature.scope)):
            continue
        indexes = log.find_lines_containing(*signature.phrase) if signature.phrase else list(range(len(log.lines)))
        if not indexes:
            continue
        if signature.scope == "log":
            indexes.sort(key=lambda index: (index > failure_index, abs(index - failure_index)))
        elif signature.scope != "error":
            indexes.reverse()
        identifies_library = signature.builtin and signature.phrase and _LIBRARY_FACTS & signature.facts.keys()
        for index, signature_facts in match_signature(signature, log, indexes):
            if not identifies_library or has_phrase_outside_paths(signature, log.lines[index].text):
                facts.merge(signature_facts)
                break


def has_phrase_outside_paths(signature: Signature, text: str) -> bool:
    """Return whether `text` contains a phrase of `signature` outside a user-defined path."""
    return any(map(strip_user_paths(text).__contains__, signature.phrase))


def _search_pattern(signature: Signature, pattern: str, text: str) -> Any:
    pattern = pattern.replace("SIZE", SIZE)
    if signature.builtin:
        if "PHRASE" in pattern:
            pattern = pattern.replace("PHRASE", f"(?:{'|'.join(map(re.escape, signature.phrase))})")
        return re.search(pattern, text)

    import regex  # slower to import than re, but supports a timeout against catastrophic backtracking

    try:
        return regex.search(pattern, text, timeout=PATTERN_TIMEOUT_SECONDS)
    except TimeoutError:
        raise InputError(f"the pattern for {signature.phrase} in your rules is too slow; simplify it.") from None
