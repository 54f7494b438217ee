"""Diagnoses one failure from its log or its exception."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from oomdoctor.logs.job_discovery import JobFiles
    from oomdoctor.logs.line import Line
    from oomdoctor.model.diagnosis import Diagnosis, Remedy
    from oomdoctor.model.facts import Facts, Incident
    from oomdoctor.rules_engine.rule_types import KnowledgeBase
    from oomdoctor.services.live_probe import LiveProbe

    FailureInput = str | Path | BinaryIO | list[Line] | JobFiles | BaseException
    # Takes the log's lines, its incidents and the overrides, and returns the incidents to diagnose.
    IncidentEditor = Callable[[Sequence[Line], list[Incident], Facts, KnowledgeBase], list[Incident]]

MAX_SUGGESTED_ENTRIES = 3
# A longer text without a failure is a log, not a description of a symptom.
MAX_DESCRIPTION_LINES = 40


class DiagnoseOptions(NamedTuple):
    rule_directories: Iterable[str | Path] = ()
    assignments: Iterable[str] = ()  # NAME=VALUE, as --set takes them
    probe_machine: bool = False
    is_local_log: bool = False  # --here
    script: str | None = None  # the command to dry-run
    on_skipped_file: Callable[[str], None] = lambda description: None
    on_progress: Callable[[str, str], None] = lambda task, state: None
    gpu_name: str | None = None  # the GPU on which to replay a memory snapshot


def diagnose_failure(
    source: FailureInput | None, options: DiagnoseOptions, edit_incidents: IncidentEditor | None = None
) -> Diagnosis:
    """Diagnose `source`: a log's text, path, stream or lines, the log files of one job, or an exception."""
    # Child processes, the probe's and a snapshot's, start first, so that they run during the imports and the parsing.
    with _start_probe(options) as probe:
        from oomdoctor.logs.hyperparameters import parse_overrides
        from oomdoctor.rules_engine.rule_loader import load_knowledge_base
        from oomdoctor.services.incidents import apply_overrides, diagnose_incidents

        knowledge = load_knowledge_base(options.rule_directories)
        overrides = parse_overrides(options.assignments, knowledge)
        lines, incidents = _read_incidents(source, knowledge, options)
        if edit_incidents:
            incidents = edit_incidents(lines, incidents, overrides, knowledge)
        apply_overrides(incidents, overrides)
        root = next((incident for incident in incidents if incident.kind != "note"), None)
        reproduction = probe.add_live_facts(root, here=options.is_local_log, replay=True) if probe and root else None
    measured_remedies: list[Remedy] = []
    if root and options.script:
        from oomdoctor.services.diagnose_with_dry_run import add_dry_run

        measured_remedies = add_dry_run(root, options.script, knowledge, options.on_progress)
    diagnosis = diagnose_incidents(incidents, knowledge)
    if root:
        failure = diagnosis.failures[0]
        failure.reproduction = reproduction or failure.reproduction
        failure.prepend_measured_remedies(measured_remedies)
        if isinstance(source, BaseException):
            from oomdoctor.services.command_correction import add_corrected_commands, get_own_command

            failure.remedies = add_corrected_commands(failure.remedies, get_own_command())
    elif not diagnosis.notes:
        diagnosis.reading = _suggest_entries(lines, knowledge)
    return diagnosis


def _start_probe(options: DiagnoseOptions) -> AbstractContextManager[LiveProbe | None]:
    if not options.probe_machine:
        return nullcontext()
    from oomdoctor.services.live_probe import LiveProbe

    return LiveProbe()


def _read_incidents(
    source: FailureInput | None, knowledge: KnowledgeBase, options: DiagnoseOptions
) -> tuple[Sequence[Line], list[Incident]]:
    if source is None:
        from oomdoctor.model.facts import Incident

        return (), [Incident("note")]
    if isinstance(source, BaseException):
        from oomdoctor.postmortem.incidents import find_exception_incidents
        from oomdoctor.services.command_correction import format_settings_line, get_own_command

        return (), find_exception_incidents(source, knowledge, format_settings_line(get_own_command()))
    from oomdoctor.logs import signatures
    from oomdoctor.logs.incidents import find_incidents
    from oomdoctor.logs.input import reader

    phrases = signatures.collect_phrases(knowledge)
    if isinstance(source, tuple):
        from oomdoctor.logs.job_merge import find_merged_incidents, read_job

        log = read_job(source, phrases)
        for problem in log.problems:
            options.on_skipped_file(problem)
        return log.lines, find_merged_incidents(log, knowledge)
    if isinstance(source, list):
        lines = source
    elif isinstance(source, str):
        lines = reader.read_text(source, phrases)
    elif isinstance(source, Path):
        lines = reader.read_path(source, phrases)
    else:
        lines = reader.read_stream(source, "The input", phrases)
    return lines, find_incidents(lines, knowledge)


def _suggest_entries(lines: Sequence[Line], knowledge: KnowledgeBase) -> list[tuple[str, str]]:
    """Return the id and title of the entries whose symptoms `lines` describe, if `lines` are prose."""
    text = "\n".join(line.text for line in lines[:MAX_DESCRIPTION_LINES])
    if len(lines) > MAX_DESCRIPTION_LINES or 'File "' in text:
        return []
    from oomdoctor.rules_engine.text_search import search_rules

    return [(rule.id, rule.title) for rule in search_rules(text, knowledge, strict=True)[:MAX_SUGGESTED_ENTRIES]]
