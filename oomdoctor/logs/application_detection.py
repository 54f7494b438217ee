"""Detects the applications that a log shows, from their frames and banners."""

from __future__ import annotations

import re
from collections.abc import Sequence

from oomdoctor.common.user_code import find_package_path
from oomdoctor.logs import signatures
from oomdoctor.logs.line_index import IndexedLog
from oomdoctor.logs.tracebacks import LoggedFrame
from oomdoctor.model.facts import Facts
from oomdoctor.rules_engine.applications import order_applications
from oomdoctor.rules_engine.rule_types import Application, KnowledgeBase

# A script that a command starts, or that torchrun reports as failed.
_COMMAND = re.compile(r"\b(?:python[\d.]*(?:\.exe)?|torchrun|deepspeed|launch)['\"]?,? |^\S+\.py FAILED")
_SCRIPT = re.compile(r"""(?<![^\s'"])[^\s'"]{1,400}\.py(?![^\s'"])""")


def detect_applications(
    facts: Facts,
    log: IndexedLog,
    failure_frames: Sequence[LoggedFrame],
    all_frames: Sequence[LoggedFrame],
    knowledge_base: KnowledgeBase,
) -> list[Application]:
    """Return the applications that `log` shows, the outermost first, and record them in `facts`."""
    failure_paths = _index_paths({frame.path: frame.line_index for frame in failure_frames or all_frames})
    all_paths = _index_paths({frame.path: frame.line_index for frame in all_frames} | _find_scripts(log))
    process_labels = {line.process_label: index for index, line in enumerate(log.lines) if "pid=" in line.process_label}
    prefixes = IndexedLog([line._replace(text=line.prefix) for line in log.lines])
    # A frame's position in the failing stack orders two applications of the same layer.
    line_indexes: dict[str, tuple[int, int]] = {}
    for application in knowledge_base.applications.values():
        # A complete program may appear only in its command or its launcher's traceback; a library there is incidental.
        paths = failure_paths | all_paths if application.user_writes == "settings" else failure_paths
        frame_indexes = (entry for entry in enumerate(paths.items()) if _owns_path(application, *entry[1][0]))
        if first_frame := next(frame_indexes, None):
            line_indexes[application.id] = (first_frame[0], first_frame[1][1])
        elif (line_index := _find_banner(application, (log, prefixes), process_labels)) is not None:
            line_indexes[application.id] = (len(failure_paths) + len(all_paths), line_index)
    stack = order_applications(sorted(line_indexes, key=line_indexes.__getitem__), knowledge_base)
    if stack:
        line_index = next(line_indexes[item.id][1] for item in stack if item.id in line_indexes)
        facts.put("applications", tuple(application.id for application in stack), log.get_location(line_index))
    return stack


def select_user_frames(frames: Sequence[LoggedFrame], stack: Sequence[Application]) -> list[LoggedFrame]:
    """Return the `frames` that the user wrote, which excludes a source checkout of any application in `stack`."""
    if stack and stack[0].user_writes == "settings":
        return []
    return [
        frame
        for frame in frames
        if frame.is_user_code and not any(_owns_path(item, "/" + frame.path.lower(), "") for item in stack)
    ]


def _find_scripts(log: IndexedLog) -> dict[str, int]:
    """Map the path of the first script in each command line of `log` to the line's index."""
    scripts = {}
    for index in log.find_lines_containing("python", "torchrun", "deepspeed", "launch", ".py FAILED"):
        text = log.lines[index].text
        if (command := _COMMAND.search(text)) and (script := _SCRIPT.search(text, command.start())):
            scripts[script[0].replace("\\", "/")] = index
    return scripts


def _index_paths(line_indexes: dict[str, int]) -> dict[tuple[str, str], int]:
    """Key `line_indexes` by each path in lower case and its top-level package."""
    return {
        ("/" + path.lower(), find_package_path(path).removeprefix("/src").strip("/").partition("/")[0]): line_index
        for path, line_index in line_indexes.items()
    }


def _owns_path(application: Application, path: str, package: str) -> bool:
    for suffix in filter(path.__contains__, application.paths):
        if f"/{suffix}" in path if suffix.endswith("/") else path.endswith(f"/{suffix}"):
            return True
    return package in application.packages


def _find_banner(application: Application, logs: Sequence[IndexedLog], process_labels: dict[str, int]) -> int | None:
    """Return the index of a line of `logs` that matches a banner of `application` outside the user's paths."""
    for banner in application.banners:
        for log in logs:
            if not any(map(log.contains_phrase, banner.phrase)):
                continue
            for line_index, _ in signatures.match_signature(banner, log, log.find_lines_containing(*banner.phrase)):
                if signatures.has_phrase_outside_paths(banner, log.lines[line_index].text):
                    return line_index
        # Ray names the actor's class in each line's prefix, which normalization has moved to the process label.
        for label, line_index in process_labels.items():
            if not banner.pattern and any(phrase in label for phrase in banner.phrase):
                return line_index
    return None
