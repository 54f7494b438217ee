"""Diagnoses an input as a memory snapshot or as a log, according to its content."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from oomdoctor.errors import InputError
from oomdoctor.logs.input.decoding import read_decompressed_blocks
from oomdoctor.logs.input.snapshot_detection import SnapshotInputError, may_be_snapshot
from oomdoctor.services.diagnose_failure import DiagnoseOptions, diagnose_failure

if TYPE_CHECKING:
    from oomdoctor.logs.job_discovery import JobFiles
    from oomdoctor.model.diagnosis import Diagnosis
    from oomdoctor.services.diagnose_failure import FailureInput


def is_snapshot_file(path: str | Path) -> bool:
    """Return False for a pipe, whose content reading would consume, and for a file that the log reader will reject."""
    with contextlib.suppress(OSError, InputError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return may_be_snapshot(read_decompressed_blocks(file, str(path))[0])
    return False


def group_paths(
    paths: Sequence[str], on_skipped_file: Callable[[str], None]
) -> tuple[list[Path] | list[JobFiles], list[Path]]:
    """Return the logs among the files and directories `paths`, one item for each job, and the snapshots."""
    snapshot_paths = [Path(path) for path in dict.fromkeys(paths) if is_snapshot_file(path)]
    log_paths = [path for path in paths if Path(path) not in snapshot_paths]
    if len(log_paths) < 2 and not any(map(os.path.isdir, log_paths)):
        return list(map(Path, log_paths)), snapshot_paths
    from oomdoctor.logs.job_discovery import find_jobs

    return find_jobs(log_paths, on_skipped_file), snapshot_paths


def diagnose_input(source: FailureInput, options: DiagnoseOptions) -> Diagnosis:
    """Diagnose `source`, which is a log, a snapshot or an exception."""
    if isinstance(source, Path) and is_snapshot_file(source):
        return diagnose_sources(None, [source], options)
    return diagnose_sources(source, [], options)


def diagnose_sources(log: FailureInput | None, snapshot_paths: Sequence[Path], options: DiagnoseOptions) -> Diagnosis:
    """Diagnose `log` together with `snapshot_paths`. If `log` is a pipe, it may turn out to be a snapshot."""
    if isinstance(log, Path) and log.is_fifo():  # the snapshot's reader continues after the log reader returns
        with log.open("rb") as file:
            return diagnose_sources(file, snapshot_paths, options)
    try:
        if not snapshot_paths:
            return diagnose_failure(log, options)
        from oomdoctor.services.diagnose_snapshot import diagnose_snapshots

        return diagnose_snapshots(snapshot_paths, log, options)
    except SnapshotInputError as error:
        from oomdoctor.services.diagnose_snapshot import diagnose_snapshots

        return diagnose_snapshots([error, *snapshot_paths], None, options)
