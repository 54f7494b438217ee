"""The report of `oomdoctor explain APPLICATION`: its memory settings, the cheapest first."""

from __future__ import annotations

from oomdoctor.model.diagnosis import Remedy
from oomdoctor.model.facts import Facts, Incident
from oomdoctor.report.blocks import Block, Paragraph
from oomdoctor.report.diagnosis import build_remedy_blocks
from oomdoctor.rules_engine.inference import create_evaluator
from oomdoctor.rules_engine.ranking import render_fix
from oomdoctor.rules_engine.rule_types import EFFORTS, Application, ApplicationRemedy, Fix, KnowledgeBase


def build_application_remedy_blocks(application: Application, knowledge: KnowledgeBase) -> list[Block]:
    general, conditional = _list_remedies(application, knowledge)
    blocks = build_remedy_blocks([*general, *conditional])
    if conditional:
        text = "each assumes something about the failure. `oomdoctor diagnose` reads from the log which apply."
        blocks.insert(len(general), Paragraph(text, "Only in particular cases:"))
    return blocks


def _list_remedies(application: Application, knowledge: KnowledgeBase) -> tuple[list[Remedy], list[Remedy]]:
    """Return the distinct remedies of `application` that need no particular cause or fact, and the others."""
    facts = Facts()
    facts.put("application", application.id, "")
    evaluator = create_evaluator(Incident("gpu-oom", facts), knowledge)

    def is_general(entry: ApplicationRemedy) -> bool:
        return len(entry.causes) != 1 and bool(evaluator.evaluate_all(entry.template.when))

    entries = [entry for entry in application.remedies if entry.offered]
    general: list[Remedy] = []
    conditional: list[Remedy] = []
    listed_settings: set[str] = set()
    # Of the entries for the same settings, the one with the fewest conditions is listed.
    entries.sort(key=lambda entry: len(entry.template.when) + len(entry.causes))
    entries.sort(key=lambda entry: EFFORTS.index(knowledge.remedies[entry.remedy].effort))
    for entry in sorted(entries, key=lambda entry: not is_general(entry)):
        remedy = render_fix(Fix(entry.remedy), knowledge.remedies[entry.remedy], "", evaluator, entry)
        if entry.template.code and not remedy.code:  # its value follows from a log
            remedy = remedy._replace(code=" ".join(entry.settings))
        if not (entry.settings and listed_settings.issuperset(entry.settings)) and remedy not in general + conditional:
            (general if is_general(entry) else conditional).append(remedy)
            listed_settings.update(entry.settings)
    return general, conditional
