"""Parses progress bars and step counters into facts about the job's position and activity."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from oomdoctor.logs.line_index import IndexedLog
from oomdoctor.model.facts import Facts

# tqdm, Keras and the [415/1736] of hand-written loops
_BAR = r"(?<![\d./])(\d{1,9}) ?/ {0,6}(\d{1,9})(?= \[[\d=.>]| ━|\]| - \d+s| \(\d+%)"
_COUNTER = r"(?<![a-z_-])(?:global[ _]step|step|iter|iteration|batch)\b[ :=#\[(']{1,5}(\d{1,9})\b(?:/(\d{1,9}))?"
_EPOCH = r"(?<![a-z_-])epoch\b[ :#=\[']{0,4}(\d{1,6})(\.\d+)?( ?/ ?\d+)?(?![\d%])\]?"
_COUNTER_WORDS = ("/", "step", "iter", "batch", "epoch")
_MAX_PARSED_LENGTH = 400
_METRICS = ("loss", "acc", "lr", "sec", "it/s", "s/it", "cost", "error")
Activity = Literal["loading", "validation", "training", "unnamed"]
_ACTIVITIES: dict[Activity, tuple[str, ...]] = {
    "loading": (
        "load",
        "scanning",
        "map",
        "reading",
        "shards",
        "tokeniz",
        "extract",
        "fetch",
        "cach",
        "grouping",
        "captur",
    ),
    "validation": ("valid", "eval", "test", "predict", "sanity", "infer", "val:", "val ", "val]", "map50"),
    "training": ("train", "epoch", "loss", "step", "iter"),
}
KERAS_DEFAULT_BATCH = 32


class ProgressStep(NamedTuple):
    """One state of a progress bar or step counter. `total_count` is 0 if the line has no total."""

    line_index: int
    completed_count: int
    total_count: int
    activity: Activity


class ProgressHistory(NamedTuple):
    steps: list[ProgressStep]
    epochs: list[tuple[int, int]]  # line index and epoch number


def parse_progress(log: IndexedLog) -> ProgressHistory:
    """Return the steps and epochs that `log` reports, in line order."""
    progress = ProgressHistory([], [])
    for index, line in enumerate(log.lines):
        step, epoch = _parse_line(line.text[:_MAX_PARSED_LENGTH])
        if step:
            progress.steps.append(ProgressStep(index, *step))
        if epoch is not None:
            progress.epochs.append((index, epoch))
    return progress


@lru_cache(maxsize=8192)  # each line is parsed once to split the runs, and again as part of its run
def _parse_line(text: str) -> tuple[tuple[int, int, Activity] | None, int | None]:
    """Return the step in `text`, as its completed count, total count and activity, and the epoch number."""
    text = text.lower()
    in_traceback = text.startswith(("    ", '  file "')) and not ("[" in text and "/" in text)
    if in_traceback or "error:" in text or not _contains_any(text, _COUNTER_WORDS):
        return None, None
    has_metric = _contains_any(text, _METRICS)
    epoch = re.search(_EPOCH, text) if "epoch" in text else None
    text = text.replace(epoch[0], "epoch ") if epoch else text
    counter = (re.search(_BAR, text) if "/" in text else None) or (re.search(_COUNTER, text) if has_metric else None)
    step = None
    # ninja's build output has the same format.
    if counter and not text.startswith(("] c++", "] /", "] nvcc"), counter.end()):
        activity = _classify_activity(text[: counter.start(1)]) or ("training" if "loss" in text else "unnamed")
        step = int(counter[1]), int(counter[2] or 0), activity
    # A bare "epoch: 50" is more often a setting than a report.
    if epoch and (counter or has_metric or epoch[3] or not set(":=") & set(epoch[0])):
        return step, int(epoch[1]) + bool(epoch[2])
    return step, None


@lru_cache(maxsize=256)
def _classify_activity(label: str) -> Activity | None:
    """Classify `label`, the text before a counter. The text after it may name val_loss during training."""
    return next((name for name, words in _ACTIVITIES.items() if _contains_any(label, words)), None)


def _contains_any(text: str, words: tuple[str, ...]) -> bool:
    return any(map(text.__contains__, words))


def has_later_progress(log: IndexedLog, progress: ProgressHistory, index: int, min_line_count: int) -> bool:
    """Return whether the process of line `index` reports at least `min_line_count` higher steps or epochs after it."""
    process_label = log.lines[index].process_label
    process_steps = [
        step
        for step in progress.steps
        if log.lines[step.line_index].process_label == process_label and step.activity != "loading"
    ]
    earlier_steps = [step for step in process_steps if step.line_index <= index]
    last_count = earlier_steps[-1].completed_count if earlier_steps else -1
    later_counts = {
        step.completed_count for step in process_steps if step.line_index > index and step.completed_count > last_count
    }
    earlier_epochs = [number for line_index, number in progress.epochs if line_index <= index]
    later_epochs = {
        number
        for line_index, number in progress.epochs
        if line_index > index and number > max(earlier_epochs, default=1)
    }
    return len(later_counts) + len(later_epochs) >= min_line_count


def add_facts(facts: Facts, log: IndexedLog, progress: ProgressHistory, failure_index: int) -> None:
    """Add the step, epoch and activity at line `failure_index` to `facts`."""
    # Later lines count if none precede the failure: a bar is flushed late, and a paste may start with the error.
    steps = [step for step in progress.steps if step.line_index <= failure_index] or progress.steps
    epochs = [epoch for epoch in progress.epochs if epoch[0] <= failure_index] or progress.epochs
    if epochs:
        index, number = epochs[-1]
        counted_from_zero = any(epoch_number == 0 for _, epoch_number in epochs)
        facts.fill("epochs_done", number if counted_from_zero else number - 1, log.get_location(index))
        facts.fill("training_log", True, log.get_location(index))
    if not steps:
        return
    last_step = steps[-1]
    training_steps = [step for step in steps if step.activity in ("training", "unnamed")]
    # An unnamed bar that starts after a training bar has finished is the evaluation.
    final_steps = [
        step
        for step in training_steps
        if step.completed_count == step.total_count and step.total_count != last_step.total_count
    ]
    if last_step.activity == "unnamed" and final_steps and final_steps[-1].activity == "training":
        last_step = training_steps.pop()._replace(activity="validation")
    facts.fill("last_activity", last_step.activity, log.get_location(last_step.line_index))
    if last_step.activity == "validation":
        facts.fill("validation_steps_done", last_step.completed_count, log.get_location(last_step.line_index))
    if training_steps:
        index, completed_count, total_count, activity = training_steps[-1]
        counts_samples = total_count == facts.value("training_samples") or "%)" in log.lines[index].text
        units_per_step = max(facts.value("batch_size", KERAS_DEFAULT_BATCH), 1) if counts_samples else 1
        facts.fill("steps_done", completed_count // units_per_step, log.get_location(index))
        facts.fill("steps_total", -(-total_count // units_per_step) or None, log.get_location(index))
        has_next_epoch = bool(epochs) and epochs[-1][0] > index
        facts.fill(
            "epoch_just_ended",
            total_count > 1 and completed_count >= min(total_count - 1, 0.99 * total_count) and not has_next_epoch,
            log.get_location(index),
        )
        facts.fill("training_log", activity == "training" or None, log.get_location(index))
