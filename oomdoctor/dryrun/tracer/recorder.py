"""Framework-independent trace collection and process termination."""

from __future__ import annotations

import functools
import gc
import multiprocessing
import os
import sys
from collections import Counter
from collections.abc import Callable
from typing import NoReturn

from ...model.enums import MemoryCategory, Phase
from ...trace.format import AllocateEvent, Allocation, EmptyCacheEvent, FreeEvent, PhaseMarker
from ..protocol import Assumption, Condition, RunOutcome, ScriptTrace, TracerOptions
from .loop_control import LoopController
from .operation_roles import assign_role
from .user_frames import get_user_line

# The imports' objects make full collections rare in the real job, so cycles last long. Here those objects are frozen.
_FULL_COLLECTION_INTERVAL_FACTOR = 4


@functools.cache
def _relabel_allocation(allocation: Allocation, category: MemoryCategory, module: str) -> Allocation:
    return allocation._replace(category=category, module=module or allocation.module)


class Recorder:
    def __init__(self, options: TracerOptions) -> None:
        self.options = options
        self.trace = ScriptTrace(RunOutcome("finished"), exact_step_count=options.max_loader_steps)
        self.facts = self.trace.facts
        self.phase: Phase = "loading"
        self.step_count = self.guess_count = 0
        self.expects_steps = False  # an optimizer exists, so a trace without a step lacks its state
        # Returns the creation line of an optimizer that has not stepped.
        self.find_idle_optimizer: Callable[[], str | None] = lambda: None
        self.truncated_dataset_lengths: set[int] = set()  # the length of each dataset whose loop was truncated
        # Run before the trace is saved, to set categories and facts.
        self.finish_callbacks: list[Callable[[], None]] = []
        # Set by the tracer of a higher-level library that applies the what-if patches in place of its framework's.
        self.library_applies_patches = False
        self.is_recipe = False  # the built-in job of `check --model` runs, and no script of the user's
        self.loop_controller = LoopController(self)
        self._guess_counts: Counter[tuple[str, str, bool]] = Counter()
        self.pid = os.getpid()
        # Garbage collection takes a quarter of the import time, so raise its threshold during the "loading" phase.
        young_threshold, middle_threshold, old_threshold = gc.get_threshold()
        self._gc_thresholds = young_threshold, middle_threshold, old_threshold * _FULL_COLLECTION_INTERVAL_FACTOR
        gc.set_threshold(200_000)

    def record_allocation(self, allocation: Allocation, stream: int = 0, device: int = 0) -> int:
        """Record `allocation` on `stream` of `device` and return its index. The default role is its operation's."""
        trace = self.trace
        index = len(trace.allocations)
        trace.allocations.append(assign_role(allocation))
        trace.events.append(AllocateEvent(index, device, stream))
        return index

    def move_allocation(self, index: int, device: int) -> None:
        """Change the device of the allocation at `index`."""
        for event in reversed(self.trace.events):
            if type(event) is AllocateEvent and event.allocation_index == index:
                event.device = device
                return

    def record_free(self, index: int) -> None:
        self.trace.events.append(FreeEvent(index))

    def record_empty_cache(self) -> None:
        self.trace.events.append(EmptyCacheEvent())

    def set_category(self, index: int, category: MemoryCategory, module: str = "") -> None:
        """Set the `category` of the allocation at `index`, and its `module` if that is not empty."""
        allocation = self.trace.allocations[index]
        if allocation.category != category or module:
            self.trace.allocations[index] = _relabel_allocation(allocation, category, module)

    def merge_allocations(self, index: int, event_index: int) -> None:
        """Remove the newest allocation, made at `event_index`, and reuse the freed allocation `index` in its place."""
        events = self.trace.events
        self.trace.allocations.pop()
        events[event_index:] = [
            later_event for later_event in events[event_index + 1 :] if later_event != FreeEvent(index)
        ]
        self.trace.markers[-1] = self.trace.markers[-1]._replace(
            event_index=min(self.trace.markers[-1].event_index, len(events))
        )

    def enter_phase(self, phase: Phase, force_marker: bool = False) -> None:
        if force_marker or (self.step_count, phase) != self.trace.markers[-1][1:]:
            if self.phase == "loading":
                gc.set_threshold(*self._gc_thresholds)
            self.phase = phase
            self.trace.markers.append(PhaseMarker(len(self.trace.events), self.step_count, phase))

    def complete_step(self) -> None:
        if (phases := self.loop_controller.phases).has_altered_results:  # this step is a later one of the real run
            self.trace.exact_step_count = min(self.trace.exact_step_count, phases.last_altered_step)
        self.step_count += 1
        self.enter_phase("data")
        self.report_progress(f"step {self.step_count}")

    def record_guess(self, description: str, decides_size: bool = True) -> None:
        self.guess_count += 1
        self._guess_counts[description, get_user_line(), decides_size] += 1

    def add_note(self, message: str) -> None:
        if message not in self.trace.notes:
            self.trace.notes.append(message)

    def add_limit(self, text: str, line: str | None = None) -> None:
        """Record that a `fits` holds only within the limit `text`, such as "for batches up to 16 × 512 tokens"."""
        self._add_condition(Condition(text, get_user_line() if line is None else line, "limit"))

    def add_scope(self, text: str, line: str | None = None) -> None:
        """Record that the figure, under any verdict, holds only in the scope `text`, such as "in eager execution"."""
        self._add_condition(Condition(text, get_user_line() if line is None else line, "scope"))

    def add_untraced_work(self, sentence: str, line: str | None = None) -> None:
        """Record work of the real job that the trace omits, so that the verdict is `does-not-fit` or `unknown`."""
        self._add_condition(Condition(sentence, get_user_line() if line is None else line, "untraced"))

    def _add_condition(self, condition: Condition) -> None:
        if condition not in self.trace.conditions:
            self.trace.conditions.append(condition)

    def record_patch(self, patch_name: str, equivalent_code: str = "") -> None:
        self.trace.applied_patches[patch_name] = equivalent_code

    def report_progress(self, text: str) -> None:
        if self.options.progress_path:
            with open(self.options.progress_path, "a", encoding="utf-8") as file:
                print(text, file=file)

    def abort_unsupported(self, reason: str) -> NoReturn:
        self.finish_run(RunOutcome("unsupported", reason, get_user_line()))

    def finish_run(self, outcome: RunOutcome) -> NoReturn:
        """Save the trace with `outcome` and exit the process.

        Uses `os._exit`, because an exception would run the script's handlers, which may save checkpoints.
        """
        if os.getpid() == self.pid:  # not a forked worker
            for callback in self.finish_callbacks:
                callback()
            self.loop_controller.report_untraced_work()
            self.trace.outcome = self._validate_outcome(outcome) if outcome.is_usable else outcome
            self.loop_controller.buffers.fill_buffers(self.trace)
            self.trace.is_truncated = self.trace.outcome.status == "cut-short"
            self.trace.guesses = [
                Assumption(description, line, count, decides_size)
                for (description, line, decides_size), count in self._guess_counts.items()
            ]
            self.facts["steps_done"] = self.step_count
            self.trace.save(self.options.trace_path)
        for child in multiprocessing.active_children():
            child.kill()
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        os._exit(0)

    def _validate_outcome(self, outcome: RunOutcome) -> RunOutcome:
        untraced = next((condition for condition in self.trace.conditions if condition.kind == "untraced"), None)
        cause, line = (f" {untraced.text}", untraced.line) if untraced else ("", "")
        if not self.trace.allocations:
            return RunOutcome("nothing-on-device", f"The script put nothing on the GPU.{cause}", line)
        if self.expects_steps and not self.step_count:
            return RunOutcome("never-stepped", f"The script made an optimizer that never took a step.{cause}", line)
        if outcome.status == "finished" and self.loop_controller.fast_forward_step:
            outcome = RunOutcome(
                "cut-short",
                f"The dry run skipped to the end of the loop after {self.loop_controller.fast_forward_step} steps.",
                has_reached_end=True,
            )
            is_loader_truncated = any(loop.is_truncated and loop.phase == "forward" for loop in self.trace.loops)
            if self.loop_controller.skipped_step_count is not None and not is_loader_truncated:
                self.facts.setdefault("steps_planned", self.step_count + self.loop_controller.skipped_step_count)
        if outcome.status == "cut-short" and (idle_line := self.find_idle_optimizer()) is not None:
            reason = f"An optimizer had taken no step when the dry run stopped after {self.step_count} steps."
            return RunOutcome("never-stepped", reason, idle_line)
        return outcome
