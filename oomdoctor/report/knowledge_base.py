"""Entries of the knowledge base, for `oomdoctor explain` and for the site."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from oomdoctor.model.facts import Detail, Fact, Facts, Incident
from oomdoctor.report.applications import build_application_remedy_blocks
from oomdoctor.report.blocks import Block, Code, Heading, Paragraph, Rows
from oomdoctor.rules_engine.applications import select_wording
from oomdoctor.rules_engine.inference import create_evaluator
from oomdoctor.rules_engine.ranking import render_fix
from oomdoctor.rules_engine.rule_types import Application, Fix, KnowledgeBase, RemedyDefinition, Rule
from oomdoctor.rules_engine.templates import render_template

Entry = Rule | RemedyDefinition | Application
SECTIONS = {
    "article": "Articles",
    "application": "Applications",
    "gpu-oom": "GPU memory",
    "host-oom": "Host memory",
    "shared-memory": "Shared memory",
    "dtype": "float64",
    "recursion": "Recursion",
    "note": "Look-alikes and warnings",
    "machine": "The machine",
    "remedy": "Remedies",
}


def get_section(entry: Entry) -> str:
    if isinstance(entry, Application):
        return "application"
    return "remedy" if isinstance(entry, RemedyDefinition) else next(iter(entry.applies_to), "article")


def get_title(entry: Entry) -> str:
    if isinstance(entry, Application):
        return entry.name
    return entry.name[0].upper() + entry.name[1:] if isinstance(entry, RemedyDefinition) else entry.title


def build_index_blocks(entries: Sequence[Entry]) -> list[Block]:
    blocks: list[Block] = []
    for section, heading in SECTIONS.items():
        if rows := _build_title_rows([entry for entry in entries if get_section(entry) == section]):
            blocks += [Heading(heading), Rows(rows)]
    return [*blocks, Paragraph("Read one with: oomdoctor explain ID", style="dim")]


def build_search_blocks(
    found: Sequence[Entry], query: str, knowledge: KnowledgeBase, command: str | None = None
) -> list[Block]:
    """Return a `command` that answers `query`, the first of `found` in full, and the id and title of the others."""
    if command:
        text = "A dry run answers this with no GPU or weights. Use the model's Hub id, your --seq-len and --batch-size:"
        return [Paragraph(text), Code(command), *(build_search_blocks(found, query, knowledge) if found else [])]
    if not found:
        return [Paragraph("Nothing in the knowledge base fits those words. `oomdoctor explain` lists all of it.")]
    others: list[Block] = [Paragraph("", "See also"), Rows(_build_title_rows(found[1:]))] if found[1:] else []
    searched: list[Block] = [] if query == found[0].id else [Paragraph("The closest entry, by its words:", style="dim")]
    return searched + build_entry_blocks(found[0], knowledge) + others


class ExampleResult(NamedTuple):
    """The outcome of a rule on one of its own examples."""

    rule: str
    number: int
    expected: str
    outcome: str


def build_example_blocks(results: Sequence[ExampleResult]) -> list[Block]:
    mismatches = [result for result in results if result.outcome != result.expected]
    heading = Heading(
        f"{len(results) - len(mismatches)} of {len(results)} examples hold", "bad" if mismatches else "good"
    )
    rows = [
        Detail(rule, f"example {n} expects {expected}, and gives {outcome}")
        for rule, n, expected, outcome in mismatches
    ]
    advice = "A log matches only if a signature `marks` a failure in it, and that signature's pattern fits the line."
    return [heading, Rows(rows), Paragraph(advice, style="dim")] if mismatches else [heading]


def build_entry_blocks(entry: Entry, knowledge: KnowledgeBase) -> list[Block]:
    blocks: list[Block] = [Heading(f"{get_title(entry)} ({entry.id})")]
    for part in filter(str.strip, entry.explain.split("\n\n")):
        is_preformatted = part.startswith(("    ", "1. "))
        blocks.append(Code(textwrap.dedent(part).rstrip()) if is_preformatted else Paragraph(" ".join(part.split())))
    if isinstance(entry, Application):
        checked = (
            [Paragraph(f"Settings checked against version {entry.checked['version']}.", style="dim")]
            if "version" in entry.checked
            else []
        )
        return [*blocks, *build_application_remedy_blocks(entry, knowledge), *checked]
    if isinstance(entry, RemedyDefinition):
        return [*blocks, Paragraph(f"{entry.cost}.", "Cost:"), *_build_snippet_blocks(entry, knowledge)]
    remedies = [knowledge.remedies[remedy] for remedy in dict.fromkeys(fix.remedy for fix in entry.fixes)]
    if remedies:
        evaluator = create_evaluator(Incident("gpu-oom", Facts()), knowledge)
        fixes = (fix for fix in reversed(entry.fixes) if not fix.template.when)
        own_titles = {fix.remedy: render_template(fix.template.title, evaluator) for fix in fixes}
        rows = [Detail(remedy.id, own_titles.get(remedy.id) or get_title(remedy), remedy.cost) for remedy in remedies]
        blocks += [Paragraph("", "Remedies"), Rows(rows)]
    if useless := dict.fromkeys(knowledge.remedies[no.remedy].name for no in entry.rules_out if not no.when):
        blocks.append(Paragraph(", ".join(useless) + ".", "Will not help:"))
    return blocks + [Paragraph(reference, style="dim") for reference in entry.references]


def _build_snippet_blocks(remedy: RemedyDefinition, knowledge: KnowledgeBase) -> list[Block]:
    """Return the code of `remedy` for each framework, where it needs no value from a log."""
    snippets: dict[str, str] = {}
    for name, values in _SNIPPET_FACTS.items():
        facts = Facts({fact_name: Fact(value, "") for fact_name, value in values.items()})
        evaluator = create_evaluator(Incident("gpu-oom", facts), knowledge)
        choice = select_wording(Fix(remedy.id), None, evaluator, knowledge)
        if choice.is_offered and (code := render_fix(Fix(remedy.id), remedy, "", evaluator, choice.entry).code):
            snippets.setdefault(code, name)
    return [block for code, name in snippets.items() for block in (Paragraph("", name), Code(code))]


def _build_title_rows(entries: Sequence[Entry]) -> list[Detail]:
    return [Detail(entry.id, get_title(entry)) for entry in entries]


_SNIPPET_FACTS: dict[str, dict[str, str]] = {
    "PyTorch": {"framework": "pytorch"},
    "Trainer": {"framework": "pytorch", "library": "trainer"},
    "Keras": {"framework": "tensorflow", "library": "keras"},
    "Theano": {"framework": "theano"},
    "JAX": {"framework": "jax"},
    "vLLM": {"framework": "vllm"},
    "llama.cpp": {"framework": "llama.cpp"},
}
