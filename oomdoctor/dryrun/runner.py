"""Runs traces concurrently in the sandbox, and enforces their timeout and host memory limit."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from oomdoctor.dryrun.command import JobCommand
from oomdoctor.dryrun.fork_client import ForkClient
from oomdoctor.dryrun.protocol import RunOutcome, ScriptTrace, TracerOptions
from oomdoctor.dryrun.sandbox.config import Sandbox, SandboxUnavailableError
from oomdoctor.dryrun.sandbox.launcher import LauncherResult
from oomdoctor.errors import InputError
from oomdoctor.model.units import format_size
from oomdoctor.probe.host import read_host
from oomdoctor.trace.compaction import compact_trace
from oomdoctor.trace.gpu_specs import GpuSpec

MAX_CONCURRENT_TRACES = 4
HOST_MEMORY_BUDGET_BYTES = 1_500_000_000  # limits the number of concurrent traces, but not a single one
MAX_HOST_MEMORY_RATIO = 0.8  # of the free RAM, for all traces together
DEFAULT_TIMEOUT_SECONDS = 300
POLL_INTERVAL_SECONDS = 0.5
_MIN_FREE_DISK_BYTES = 1 << 20
MAX_OUTPUT_BYTES = 16_000
_INTERRUPTED = RunOutcome("failed", "The dry run was interrupted.")

ProgressCallback = Callable[[str, str], None]  # receives a task and its state, on a worker thread


class JobVariant(NamedTuple):
    """A job with the patches and overrides to trace it with."""

    job: JobCommand
    patches: tuple[str, ...] = ()
    batch_size: int = 0  # for a tracer that can set it without a flag
    evaluation_sites: tuple[str, ...] = ()  # where the no-grad patch applies
    sequence_length: int = 0  # for a script that has no flag for it
    rank: int = 0


class TracerRun(NamedTuple):
    trace: ScriptTrace
    output: str = ""  # the tail of the script's stdout and stderr
    is_forked: bool = False


@dataclass
class _Launch:
    launcher: subprocess.Popen[bytes]
    options: TracerOptions
    output_path: Path
    reader: threading.Thread  # appends the launcher's result to `result_lines`, and ends
    result_lines: list[bytes]
    peak_bytes: int = 0  # the sum of its processes' RSS
    mapped_bytes: int = 0  # of `peak_bytes`, the libraries' files, which all traces share
    is_aborted: bool = False


class TraceRunner:
    """A context manager that terminates all running traces on exit.

    With `reuses_imports`, later traces are forked from the first one after its imports, where the sandbox allows that.
    """

    def __init__(
        self,
        gpu: GpuSpec,
        sandbox: Sandbox,
        timeout_seconds: float,
        on_progress: ProgressCallback | None = None,
        reuses_imports: bool = False,
    ) -> None:
        self.gpu, self.sandbox, self.timeout_seconds = gpu, sandbox, timeout_seconds
        self._report_progress = on_progress or (lambda task, state: None)
        # Without isolation, concurrent runs of a script would write to the same files.
        self._pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_CONCURRENT_TRACES) if sandbox.isolated else 1)
        self._trace_slots = threading.Semaphore()  # the first trace runs alone, and shows how much RAM each needs
        self._has_started = False
        self._reuses_imports = reuses_imports and sandbox.isolated
        self._fork_client: ForkClient | None = None
        self._exit_stack = contextlib.ExitStack()
        self._runs: dict[JobVariant, Future[TracerRun]] = {}
        self._resident_bytes: dict[int, int] = {}
        self._max_host_bytes = int(MAX_HOST_MEMORY_RATIO * read_host().usable_bytes)
        self._closed = False
        self.ram_bytes = 0  # see `TracerOptions.ram_bytes`
        self.max_steps = TracerOptions.max_steps  # applies to traces that have not started yet

    def __enter__(self) -> TraceRunner:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._pool.shutdown(cancel_futures=True)
        self._exit_stack.close()

    def start_trace(self, variant: JobVariant, label: str) -> Future[TracerRun]:
        """Queue a trace of `variant`, or return the existing one. `label` names it in progress messages."""
        if variant not in self._runs:
            self._runs[variant] = self._pool.submit(self._run_trace, variant, label)
        return self._runs[variant]

    def _run_trace(self, variant: JobVariant, label: str) -> TracerRun:
        if variant.job.unsupported_reason:
            return TracerRun(ScriptTrace(RunOutcome("unsupported", variant.job.unsupported_reason)))
        self.sandbox.check_platform()
        with self._trace_slots:
            if self._closed:
                return TracerRun(ScriptTrace(_INTERRUPTED))
            self._report_progress(f"Tracing {label}", "")
            if not self._has_started:
                self._has_started = True
                return self._run_first_trace(variant, label)
            options = self._build_options(variant, Path())
            if self._fork_client and (fds := self._fork_client.get_client_fds(variant.job, options)):
                with self._launch_trace(variant, fork_client_fds=fds) as launch:
                    run = self._wait_for_trace(launch, label)
                # A fork lacks the files that the imports wrote, so only an unforked trace proves a failure.
                if run.trace.outcome.status != "failed" or not run.is_forked:
                    return run
            with self._launch_trace(variant) as launch:
                return self._wait_for_trace(launch, label)

    def _run_first_trace(self, variant: JobVariant, label: str) -> TracerRun:
        """Trace `variant`, keep its fork server, and allow as many concurrent traces as fit in the memory budget."""
        if self._reuses_imports:
            self._fork_client = ForkClient(variant.job, self._build_options(variant, Path()))
            self._exit_stack.callback(self._fork_client.close)
        server_fds = [self._fork_client.server_channel.fileno()] if self._fork_client else []
        server_bytes = 0
        with contextlib.ExitStack() as stack:
            launch = stack.enter_context(self._launch_trace(variant, fork_server_fds=server_fds))
            run = self._wait_for_trace(launch, label)
            if self._fork_client and not launch.is_aborted and self._fork_client.connect_server():
                server_bytes = _measure_resident_bytes(launch.launcher.pid)[0]
                self._exit_stack.push(stack.pop_all())
        # The peak includes the server. A fork shares about three quarters of the server's pages, and copies the rest.
        shared_bytes = launch.mapped_bytes + server_bytes * 3 // 4
        trace_bytes = max(launch.peak_bytes - server_bytes - shared_bytes, server_bytes // 4, 1)
        used_bytes = psutil.Process().memory_info().rss + launch.mapped_bytes + server_bytes
        trace_count = (HOST_MEMORY_BUDGET_BYTES - used_bytes) // trace_bytes
        if trace_count > 1:
            self._trace_slots.release(min(trace_count, MAX_CONCURRENT_TRACES) - 1)
        return run

    @contextlib.contextmanager
    def _launch_trace(
        self, variant: JobVariant, fork_server_fds: Sequence[int] = (), fork_client_fds: Sequence[int] = ()
    ) -> Iterator[_Launch]:
        """Start a launcher. On exit from the block, it kills its processes and removes its directory."""
        temporary_directory = Path(tempfile.mkdtemp(prefix="oomdoctor-")).absolute()
        options = self._build_options(variant, temporary_directory)
        command = options.build_command(variant.job.python, variant.job.target)
        with open(temporary_directory / "output", "wb") as output:
            launcher = subprocess.Popen(
                self.sandbox.wrap_command(command, temporary_directory, fork_server_fds, fork_client_fds),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env=self.sandbox.build_environment(dict(variant.job.environment)),
                start_new_session=True,  # the launcher must survive SIGINT to clean up
                pass_fds=(*fork_server_fds, *fork_client_fds),
            )
        assert launcher.stdin and launcher.stdout
        result_lines: list[bytes] = []
        reader = threading.Thread(target=lambda pipe: result_lines.append(pipe.readline()), args=[launcher.stdout])
        reader.start()
        try:
            yield _Launch(launcher, options, temporary_directory / "output", reader, result_lines)
        finally:
            launcher.stdin.close()
            launcher.wait()
            reader.join()
            launcher.stdout.close()

    def _wait_for_trace(self, launch: _Launch, label: str) -> TracerRun:
        try:
            abort_outcome = self._monitor_trace(launch, label)
        finally:
            self._resident_bytes.pop(launch.launcher.pid, None)
        output = _read_tail(launch.output_path)
        if abort_outcome:
            launch.is_aborted = True
            return TracerRun(ScriptTrace(abort_outcome), output)
        result = json.loads(launch.result_lines[0] or "{}")
        return _load_run(result, Path(launch.options.trace_path), output)._replace(is_forked="is_forked" in result)

    def _build_options(self, variant: JobVariant, temporary_directory: Path) -> TracerOptions:
        return TracerOptions(
            trace_path=str(temporary_directory / "trace.json"),
            progress_path=str(temporary_directory / "progress"),
            gpu_name=self.gpu.name,
            total_bytes=self.gpu.total_bytes,
            capability=self.gpu.capability,
            gpu_count=self.gpu.device_count,
            is_gpu_count_known=not self.gpu.is_count_assumed,
            device_sizes=tuple(
                (gpu.free_bytes - gpu.get_context_bytes(), gpu.total_bytes) for gpu in self.gpu.devices or [self.gpu]
            ),
            inherited_visible_devices=os.environ.get("CUDA_VISIBLE_DEVICES"),
            max_steps=self.max_steps,
            timeout_seconds=self.timeout_seconds,
            patches=variant.patches,
            evaluation_sites=variant.evaluation_sites,
            batch_size=variant.batch_size,
            sequence_length=variant.sequence_length,
            world_size=variant.job.world_size,
            rank=variant.rank,
            ram_bytes=self.ram_bytes,
            node_count=variant.job.node_count,
            accelerate_options=variant.job.accelerate_options,
        )

    def _monitor_trace(self, launch: _Launch, label: str) -> RunOutcome | None:
        """Wait for the result of `launch` and return None, or return the outcome of a trace that must be aborted."""
        reader, launcher_pid = launch.reader, launch.launcher.pid
        min_exact_bytes = self._max_host_bytes // MAX_CONCURRENT_TRACES
        start = time.monotonic()
        while not self._closed:
            elapsed = time.monotonic() - start
            reader.join(min(POLL_INTERVAL_SECONDS, max(self.timeout_seconds - elapsed, 0)))
            if not reader.is_alive():
                return None
            if elapsed >= self.timeout_seconds:
                return RunOutcome(
                    "timed-out", f"The trace reached its time limit of {self.timeout_seconds:g} s (--timeout)."
                )
            sample = _measure_resident_bytes(launcher_pid)
            # The exact figure walks the page tables, so the sum of the RSS stands in for it while that is small.
            resident_bytes = sample[0] if 0 < sample[0] < min_exact_bytes else measure_tree_memory(launcher_pid)
            launch.peak_bytes, launch.mapped_bytes = max(sample, (launch.peak_bytes, launch.mapped_bytes))
            self._resident_bytes[launcher_pid] = resident_bytes
            sizes = list(self._resident_bytes.values())
            if sum(sizes) > self._max_host_bytes and resident_bytes == max(sizes):
                return RunOutcome(
                    "failed", f"The script was stopped at {format_size(resident_bytes)} of this machine's RAM."
                )
            step = "".join(_read_tail(Path(launch.options.progress_path)).splitlines()[-1:])
            self._report_progress(f"Tracing {label}", f"{step or 'starting'}, {elapsed:.0f} s")
        return _INTERRUPTED


def _load_run(result: LauncherResult, trace_path: Path, output: str) -> TracerRun:
    if "sandbox_error" in result:
        raise SandboxUnavailableError(result["sandbox_error"])
    try:
        return TracerRun(compact_trace(ScriptTrace.load(trace_path)), output)
    except (OSError, ValueError):
        if trace_path.parent.is_dir() and shutil.disk_usage(trace_path.parent).free < _MIN_FREE_DISK_BYTES:
            raise InputError(f"{tempfile.gettempdir()} is full; free some space or set TMPDIR.") from None
        reason = f"The script's process ended with status {result.get('exit_status', 'unknown')} and left no trace."
        return TracerRun(ScriptTrace(RunOutcome("failed", reason)), output)


def measure_tree_memory(root_pid: int) -> int:
    """Return the resident bytes of all descendants of `root_pid`, counting each shared page once."""
    samples: list[Any] = []
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process(root_pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):  # it has exited
                try:
                    samples.append(process.memory_full_info())
                except (psutil.AccessDenied, OSError):  # Wine lacks the system call
                    samples.append(process.memory_info())
    if any(hasattr(sample, "pss") for sample in samples):
        return sum(getattr(sample, "pss", sample.rss) for sample in samples)
    # Only Linux reports PSS. Elsewhere, the largest process stands for the shared pages.
    samples.sort(key=lambda sample: -sample.rss)
    return sum(getattr(sample, "uss", sample.rss) if index else sample.rss for index, sample in enumerate(samples))


def _measure_resident_bytes(root_pid: int) -> tuple[int, int]:
    """Return the total RSS of the descendants of `root_pid`, and the largest file-backed part (0 outside Linux)."""
    with contextlib.suppress(psutil.Error):
        samples = [process.memory_info() for process in psutil.Process(root_pid).children(recursive=True)]
        mapped_bytes = max((getattr(sample, "shared", 0) for sample in samples), default=0)
        return sum(sample.rss for sample in samples), mapped_bytes
    return 0, 0


def _read_tail(path: Path) -> str:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        start = file.seek(max(file.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES, 0))
        text = file.read(MAX_OUTPUT_BYTES).decode(errors="replace")
        return text.partition("\n")[2] if start else text
    return ""
