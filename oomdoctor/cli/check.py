"""`oomdoctor check`: checks this machine or, given a command, predicts whether that job fits."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Iterator

from oomdoctor.cli import check_job_options
from oomdoctor.cli.common import create_parser, parse_memory_option, print_result
from oomdoctor.errors import InputError
from oomdoctor.services.check_machine import ProgressCallback, check_machine

EXIT_STATUS = {"ready": 0, "not-ready": 1, "unknown": 3}


def build_parser() -> argparse.ArgumentParser:
    parser = create_parser("check", "Is this machine ready? With a command: will that job fit?")
    parser.add_argument("--need", metavar="SIZE", help="fail unless the job's GPU can give this much: --need 20GiB")
    parser.add_argument("--no-bench", action="store_true", help="only read the driver's figures; allocate nothing")
    parser.add_argument("--force", action="store_true", help="allocate even on a GPU that is in use: its jobs may fail")
    parser.add_argument(
        "--backend",
        choices=("driver", "torch", "tensorflow"),
        default="driver",
        help="allocate through a framework, so that its own caps show",
    )
    check_job_options.add_arguments(parser)
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    check_job_options.validate_model_options(args)
    if args.command or args.model is not None or args.gpu or args.ram or args.batch_arg or args.html:
        if args.need:
            raise InputError("--need is for a check of the machine; with a command, the dry run finds the need.")
        return check_job_options.run(args)
    return _run_machine_check(args)


def _run_machine_check(args: argparse.Namespace) -> int:
    need_bytes = None if args.need is None else parse_memory_option("--need", args.need, example="20GiB")
    with _show_progress() as on_progress:
        result = check_machine(args.rules, need_bytes, None if args.no_bench else args.backend, args.force, on_progress)
    if args.format == "json":  # each format imports only its own modules
        from oomdoctor.report.json_output.machine import serialize_machine_check

        print_result(args.format, lambda: serialize_machine_check(result), list)
    else:
        from oomdoctor.report.machine import build_machine_report

        print_result(args.format, dict, lambda: build_machine_report(result))
    return EXIT_STATUS[result.verdict]


@contextlib.contextmanager
def _show_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a progress bar if stderr is a terminal. rich is imported on its first call."""
    with contextlib.ExitStack() as stack:
        progress_bar = None

        def update_progress(gpu_index: int, fraction: float | None) -> None:
            nonlocal progress_bar
            if not sys.stderr.isatty():
                return
            if progress_bar is None or fraction is None:
                from rich.console import Console
                from rich.progress import BarColumn, Progress

                stack.close()  # removes the previous GPU's bar
                title = f"Allocating on GPU {gpu_index}"
                progress_bar = Progress(title, BarColumn(), console=Console(stderr=True), transient=True)
                stack.enter_context(progress_bar).add_task(title, total=None)
            if fraction is not None:
                progress_bar.update(progress_bar.task_ids[0], completed=fraction, total=1)

        yield update_progress
