"""Diagnoses PyTorch memory snapshots, together with the job's log if there is one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from oomdoctor.services.diagnose_failure import DiagnoseOptions, diagnose_failure
from oomdoctor.snapshot.loader import SnapshotSource, start_loading

if TYPE_CHECKING:
    from oomdoctor.logs.line import Line
    from oomdoctor.model.diagnosis import Diagnosis
    from oomdoctor.model.facts import Facts, Incident
    from oomdoctor.rules_engine.rule_types import KnowledgeBase
    from oomdoctor.services.diagnose_failure import FailureInput
    from oomdoctor.snapshot.messages import SnapshotData


def diagnose_snapshots(
    sources: Sequence[SnapshotSource], log: FailureInput | None, options: DiagnoseOptions
) -> Diagnosis:
    """Diagnose the device of `sources` that failed first, or else the one with the highest peak."""
    # The first worker runs while this process imports the analysis, loads the rules and reads `log`.
    with start_loading(sources[0]) as wait_for_first:
        from oomdoctor.services.snapshot_incidents import add_snapshot_results, join_snapshots

        gpu = None
        if options.gpu_name:
            from oomdoctor.trace.gpu_specs import find_gpu

            gpu = find_gpu(options.gpu_name)
        results = []

        def add_snapshots(
            lines: Sequence[Line], incidents: list[Incident], overrides: Facts, knowledge_base: KnowledgeBase
        ) -> list[Incident]:
            snapshots = ((source.name, wait()) for source, wait in _load_all(sources, wait_for_first))
            incidents, result = join_snapshots(snapshots, lines, incidents, overrides, knowledge_base, gpu)
            results.append(result)
            return incidents

        # A snapshot alone does not show that it comes from this machine.
        should_probe = options.probe_machine and (options.is_local_log or log is not None)
        diagnosis = diagnose_failure(log, options._replace(probe_machine=should_probe), add_snapshots)
    add_snapshot_results(diagnosis, results[0])
    return diagnosis


def _load_all(
    sources: Sequence[SnapshotSource], wait_for_first: Callable[[], SnapshotData]
) -> Iterator[tuple[SnapshotSource, Callable[[], SnapshotData]]]:
    """Run one worker at a time, because each may use most of the free RAM."""
    yield sources[0], wait_for_first
    for source in sources[1:]:
        with start_loading(source) as wait:
            yield source, wait
