"""Splits a log into the runs that appended to it, as in nohup.out, a notebook or a requeued job."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from oomdoctor.logs import failure_lines, progress, signatures, tracebacks
from oomdoctor.logs.line import Line
from oomdoctor.logs.line_index import IndexedLog
from oomdoctor.rules_engine.rule_types import KnowledgeBase

# A restart repeats some of this many first lines of the previous run.
HEADER_LINE_COUNT = 30
MAX_RECONFIGURATIONS = 3
_BATCH_SIZE = r"""(?i)batch[ _-]?size['"]?[ =:]{1,30}(\d{1,9})"""
_BOUNDARY_FACTS = ("run_command", "run_banner", "run_ended", "job_failed", "job_completed", "caught", "server_running")
_EXCEPTION = r"[\w.]*(?:Error|Exception|Interrupt)(?::|$)"
_CHAINED = ("During handling of the above", "The above exception was", "Original Traceback", "Original stack trace")
_MULTIPROCESS = ("torchrun", "distributed", "mpirun", "srun", "deepspeed", "multiprocessing", "NCCL", "local_rank")
# Error handlers repeat such lines within one run.
_ERROR_REPORT = r'(?i)error|exception|fail|warn|traceback|memory|file "|^\s|^\W*$'


def split_runs(lines: Sequence[Line], knowledge_base: KnowledgeBase) -> list[Sequence[Line]]:
    """Split `lines` into runs, oldest first. Trailing lines without an outcome belong to the preceding run."""
    splitter = _RunSplitter(IndexedLog(lines), knowledge_base)
    starts = splitter.find_starts()
    while len(starts) > 1 and not splitter.has_outcome(starts[-2], starts[-1]):
        starts.pop()
    return [lines[start:end] for start, end in pairwise([*starts, len(lines)])]


class _RunSplitter:
    def __init__(self, log: IndexedLog, knowledge_base: KnowledgeBase) -> None:
        self.log = log
        self.events = {name: set(signatures.find_lines(name, log, knowledge_base)) for name in _BOUNDARY_FACTS}
        self.failures = {
            failure.line_index: failure
            for failure in failure_lines.find_failure_lines(log, knowledge_base)
            if not failure.required_fact
        }
        history = progress.parse_progress(log)
        self.steps = {step.line_index: step for step in history.steps if step.activity != "loading"}
        self.progress_indexes = {*self.steps, *(line_index for line_index, _ in history.epochs)}
        self.tracebacks = self._find_tracebacks()
        kill_indexes = {
            line_index
            for line_index, failure in self.failures.items()
            if failure.facts.keys() & {"killed", "oom_killed"}
        }
        exception_indexes = {
            line_index for line_index in self.failures if re.match(_EXCEPTION, log.lines[line_index].text)
        }
        self.job_exits = self.events["run_ended"] | self.events["job_failed"]
        self.process_exits = {
            line_index
            for line_index in {*self.tracebacks, *kill_indexes, *exception_indexes}
            if self.events["caught"].isdisjoint(range(line_index, line_index + 4))  # a retry in the same process
        }
        gpu_indexes = {failure.facts.value("gpu_index") for failure in self.failures.values()} - {None}
        self.is_multiprocess = len(gpu_indexes) > 1 or any(word in log.text for word in _MULTIPROCESS)
        self.reconfigurations = self._find_reconfigurations()

    def find_starts(self) -> list[int]:
        """Return the index of the first line of each run."""
        starts = [0]
        counts: Counter[tuple[str, str]] = Counter()  # of each line template before the exit
        header: set[tuple[str, str]] = set()
        exit_index = first_step = None
        job_exited = has_failure = has_command = False
        for index, line in enumerate(self.log.lines):
            template = _get_template(line)
            step = self.steps.get(index)
            # Without rank prefixes, a repeated line may come from a slower rank until the launcher has exited.
            exited = job_exited or (exit_index is not None and (bool(template[0]) or not self.is_multiprocess))
            start = None
            if index in self.events["run_command"]:
                start = index if has_command or has_failure or exited else None
            elif index in self.events["run_banner"] and counts[template]:
                start = index if exited or (has_failure and not self.is_multiprocess) else None
            elif exited and step:  # the step counter was reset
                start = index if first_step and counts[template] > 2 and step[1:] == first_step[1:] else None
            elif exited and template in header and counts[template] == 1:
                start = index
            if start is None and index in self.reconfigurations and not has_failure:
                start = index
            if start is None and exit_index is not None and self._is_repeated_crash(exit_index, index, job_exited):
                start = 1 + max(
                    line_index
                    for line_index in range(exit_index, index)
                    if line_index == exit_index or line_index in self.job_exits
                )
            if start is not None and start > starts[-1]:
                starts.append(start)
                counts, header = Counter(), set()
                exit_index = first_step = None
                job_exited = has_failure = has_command = False
            has_command |= index in self.events["run_command"]
            has_failure |= index in self.failures
            job_exited |= index in self.job_exits
            if index in self.process_exits:
                exit_index = index
            elif exit_index is None and not job_exited:
                counts[template] += 1
                first_step = first_step or step
                may_extend_header = not has_failure and len(header) < HEADER_LINE_COUNT and template not in header
                if may_extend_header and not re.search(_ERROR_REPORT, line.text):
                    header.add(template)
        return starts

    def has_outcome(self, previous_start: int, start: int) -> bool:
        """Return whether the lines from `start` on are a run that supersedes the one at `previous_start`."""
        if any(line_index >= start for line_index in self.failures):
            return True
        # A user often appends the output of another command, such as collect_env.py, to a failure.
        scripts = [
            re.findall(r"[\w-]+\.(?:py|sh)\b", self.log.lines[line_index].text)[:1]
            for line_index in (previous_start, start)
        ]
        if start in self.events["run_command"] and scripts[0] != scripts[1]:
            return False
        outcomes = self.progress_indexes.union(
            self.tracebacks, self.events["job_completed"], self.events["server_running"]
        )
        return any(line_index >= start for line_index in outcomes)

    def _find_reconfigurations(self) -> set[int]:
        """Return the indexes of the lines that repeat a header line with another batch size, after some progress.

        The preceding run completed or was interrupted, so its progress says nothing about the new batch size.
        """
        header_end = min(self.progress_indexes, default=len(self.log.lines))
        indexes = set()
        previous: dict[tuple[str, str], tuple[int, str]] = {}  # line index and value, for each template in the header
        for match in re.finditer(_BATCH_SIZE, self.log.text):
            index = self.log.get_line_index(match.start())
            template = _get_template(self.log.lines[index])
            if index in self.progress_indexes or (index >= header_end and template not in previous):
                continue
            previous_index, previous_value = previous.get(template, (-1, match[1]))
            if index == previous_index:  # only the first batch size of a line is compared
                continue
            if match[1] != previous_value and not self.progress_indexes.isdisjoint(range(previous_index, index)):
                indexes.add(index)
            previous[template] = index, match[1]
        # A job with dynamic batches prints a new size at every step.
        return indexes if len(indexes) <= MAX_RECONFIGURATIONS else set()

    def _find_tracebacks(self) -> dict[int, tracebacks.LoggedFrame]:
        """Map the index of each exception line to the outermost frame of its traceback."""
        outermost: dict[str, tracebacks.LoggedFrame] = {}
        frames = {frame.line_index: frame for frame in tracebacks.parse_frames(self.log)}
        frames_by_exception = {}
        for index, line in enumerate(self.log.lines):
            if index in frames:
                outermost.setdefault(line.process_label, frames[index])
            elif line.process_label in outermost and re.match(_EXCEPTION, line.text):
                frames_by_exception[index] = outermost.pop(line.process_label)
        return frames_by_exception

    def _is_repeated_crash(self, exit_index: int, index: int, job_exited: bool) -> bool:
        """Return whether line `index` ends another uncaught traceback after `exit_index`, for runs without a header."""
        if index not in self.failures or index not in self.tracebacks:
            return False
        frame, lines = self.tracebacks[index], self.log.lines
        is_top_level = frame.function.startswith(("<module>", "<cell")) or frame.path.startswith("Cell")
        between = "\n".join(line.text for line in lines[exit_index : frame.line_index])
        if not is_top_level or any(phrase in between for phrase in _CHAINED):
            return False
        # An identical message is one exception that was logged and raised again.
        if lines[index].text == lines[exit_index].text or lines[index].process_label != lines[exit_index].process_label:
            return False
        if self.is_multiprocess or lines[index].process_label:
            return job_exited and "ChildFailedError" in between
        return exit_index in self.failures


def _get_template(line: Line) -> tuple[str, str]:
    """Return the rank of `line` and its text with numbers masked, since settings, PIDs and times vary by run."""
    return line.process_label if line.process_label.startswith("rank ") else "", re.sub(r"[\d.]+", "0", line.text[:60])
