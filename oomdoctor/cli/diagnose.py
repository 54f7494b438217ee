"""`oomdoctor diagnose`: explain a failure from its log or its memory snapshot."""

from __future__ import annotations

import argparse
import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from oomdoctor.cli.common import create_parser, print_result
from oomdoctor.cli.streams import print_error
from oomdoctor.errors import InputError
from oomdoctor.services.diagnose_failure import DiagnoseOptions
from oomdoctor.services.diagnose_input import diagnose_sources, group_paths

if TYPE_CHECKING:
    from oomdoctor.logs.job_discovery import JobFiles
    from oomdoctor.model.diagnosis import Diagnosis
    from oomdoctor.services.diagnose_failure import FailureInput


def main(argv: list[str]) -> int:
    args = build_parser().parse_intermixed_args(argv)
    if sys.platform == "win32":
        args.logs = _expand_wildcards(args.logs)
    options = DiagnoseOptions(
        args.rules, args.set, not args.no_live, args.here, args.script, _print_skipped_file, gpu_name=args.gpu
    )
    jobs, snapshot_paths = group_paths([path for path in args.logs if path != "-"], _print_skipped_file)
    reads_stdin = "-" in args.logs or not args.logs
    if jobs and reads_stdin:
        raise InputError("Standard input (-) cannot be read together with files.")
    if len(jobs) > 1:
        if snapshot_paths or args.gpu or args.html:
            raise InputError(f"A memory snapshot describes one job, and these are the logs of {len(jobs)}.")
        return _print_jobs_report(cast("list[JobFiles]", jobs), options, args.format)
    source = jobs[0] if jobs else _prompt_for_input() if reads_stdin else None
    with contextlib.ExitStack() as stack:
        html_file = None
        if args.html:
            from oomdoctor.cli.output_file import OutputFile

            html_file = stack.enter_context(OutputFile("--html", args.html))
        diagnosis = _diagnose_with_progress(source, options, snapshot_paths)
        if (args.gpu or args.html) and not diagnosis.snapshot:
            option = "--gpu" if args.gpu else "--html"
            raise InputError(f"{option} needs a PyTorch memory snapshot, and this input is a log.")
        _print_diagnosis(diagnosis, args.format)
        if html_file:
            from oomdoctor.report.renderers import html

            sys.stdout.flush()
            html_file.write(html.render_snapshot_page(diagnosis).encode())
    return 0 if diagnosis.failures else 1


def _diagnose_with_progress(
    source: FailureInput | None, options: DiagnoseOptions, snapshot_paths: list[Path]
) -> Diagnosis:
    if not options.script:
        return diagnose_sources(source, snapshot_paths, options)
    from oomdoctor.cli.progress import ProgressLine

    with ProgressLine(sys.stderr) as progress:
        return diagnose_sources(source, snapshot_paths, options._replace(on_progress=progress.show))


def build_parser() -> argparse.ArgumentParser:
    parser = create_parser(
        "diagnose",
        "Explain an out-of-memory, float64 or recursion failure from its log, or from a PyTorch memory snapshot.",
    )
    parser.add_argument(
        "logs", nargs="*", metavar="LOG", help="logs, snapshots or directories; without one, a pipe or a paste"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="supply what the log lacks, as batch_size=64"
    )
    parser.add_argument("--no-live", action="store_true", help="do not look at this machine")
    parser.add_argument("--here", action="store_true", help="the log comes from this machine")
    parser.add_argument("--script", metavar="COMMAND", help='the job, as "train.py --batch-size 64", to be dry-run')
    parser.add_argument("--gpu", metavar="NAME", help="replay a snapshot on this GPU, such as a100 or 24GiB")
    parser.add_argument("--html", metavar="FILE", help="write a snapshot's report with its timeline")
    return parser


def _expand_wildcards(paths: list[str]) -> list[str]:
    """Expand `*` and `?`, which cmd and PowerShell leave to the program. Brackets are literal in both."""
    import glob

    return [match for path in paths for match in sorted(glob.glob(path.replace("[", "[[]"))) or [path]]


def _prompt_for_input() -> BinaryIO:
    if sys.stdin.isatty():
        end_of_file_keys = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        print(f"Paste the error, then press {end_of_file_keys} on an empty line.", file=sys.stderr)
    return sys.stdin.buffer


def _print_diagnosis(diagnosis: Diagnosis, output_format: str) -> None:
    # Imported late, so that the workers of the probe and of a snapshot start sooner.
    from oomdoctor.report.diagnosis import build_diagnosis_blocks
    from oomdoctor.report.json_output.diagnosis import serialize_diagnosis

    print_result(output_format, lambda: serialize_diagnosis(diagnosis), lambda: build_diagnosis_blocks(diagnosis))


def _print_jobs_report(jobs: list[JobFiles], options: DiagnoseOptions, output_format: str) -> int:
    """Print the table of causes for `jobs`, and return the exit status."""
    from oomdoctor.cli.progress import ProgressLine
    from oomdoctor.report.jobs import build_jobs_blocks
    from oomdoctor.report.json_output.diagnosis import serialize_jobs
    from oomdoctor.services.diagnose_jobs import diagnose_jobs

    if options.script:
        raise InputError(f"--script describes one job, and these are the logs of {len(jobs)}.")
    with ProgressLine(sys.stderr) as progress:
        results = diagnose_jobs(jobs, options._replace(on_progress=progress.show) if sys.stderr.isatty() else options)
    print_result(output_format, lambda: serialize_jobs(results), lambda: build_jobs_blocks(results))
    return 0 if any(result.failure for result in results) else 1


def _print_skipped_file(description: str) -> None:
    print_error(f"skipped: {description}")
