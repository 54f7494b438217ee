"""Find and load the rule files. Validation is slow, so the built-in ones are prebuilt or, in a checkout, cached."""

from __future__ import annotations

import contextlib
import os
import sys
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from oomdoctor.errors import InputError
from oomdoctor.rules_engine.rule_types import KnowledgeBase
from oomdoctor.rules_engine.serialization import deserialize_knowledge_base, serialize_knowledge_base

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
# The subpackages whose source code determines the cache's content.
_READER_PACKAGES = ("rules_engine", "model")
# A wheel and the paste page have this file, the output of `serialize_knowledge_base`, instead of the rule files.
PREBUILT_RULES_NAME = "prebuilt.json"


def get_rules_directory() -> Path:
    """Return the directory of the built-in rules: inside the package in a wheel, next to it in a checkout."""
    packaged_directory = _PACKAGE_DIRECTORY / "_rules"
    return packaged_directory if packaged_directory.is_dir() else _PACKAGE_DIRECTORY.parent / "rules"


def load_knowledge_base(team_directories: Iterable[str | Path] = (), *, strict: bool = False) -> KnowledgeBase:
    """Return the built-in rules extended by those in `team_directories`. Raise InputError for an invalid file.

    A type error in a team's file raises only if `strict` is true; otherwise it is a warning on stderr.
    """
    knowledge = _load_builtin_rules()
    for directory in map(Path, team_directories):
        from oomdoctor.rules_engine import schema

        paths = [Path(path) for path in _find_yaml_files(directory)]
        if not paths:
            raise InputError(f"{directory} is no directory of .yaml rule files.")
        reserved_names = schema.read_yaml(get_rules_directory() / "reserved-names.yaml")
        knowledge, type_errors = schema.extend_knowledge_base(
            knowledge, directory, paths, builtin=False, reserved_names=reserved_names
        )
        if strict and type_errors:
            raise InputError(type_errors[0])
        for message in type_errors:
            _warn_once(message)
    return knowledge


@cache
def _warn_once(message: str) -> None:
    print(f"oomdoctor: warning: {message}", file=sys.stderr)


def _find_yaml_files(directory: Path) -> list[str]:
    return sorted(
        os.path.join(parent, name)
        for parent, _, names in os.walk(directory)
        for name in names
        if name.lower().endswith((".yaml", ".yml"))
    )


@cache
def _load_builtin_rules() -> KnowledgeBase:
    directory = get_rules_directory()
    if (prebuilt_path := directory / PREBUILT_RULES_NAME).is_file():
        return deserialize_knowledge_base(prebuilt_path.read_bytes().decode())
    fingerprint = _compute_fingerprint(_list_builtin_files(directory) + _list_reader_modules())
    cache_home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    cache_path = Path(cache_home, "oomdoctor", f"rules-{zlib.crc32(os.fsencode(directory)):08x}")
    with contextlib.suppress(OSError, ValueError, TypeError, LookupError), cache_path.open("rb", buffering=0) as file:
        if file.read(len(fingerprint)) == fingerprint:
            return deserialize_knowledge_base(file.read().decode())
    knowledge = parse_builtin_rules(directory)
    with contextlib.suppress(OSError):
        _write_atomically(cache_path, fingerprint + serialize_knowledge_base(knowledge).encode())
    return knowledge


def parse_builtin_rules(directory: Path) -> KnowledgeBase:
    """Parse and validate the built-in rule files in `directory`, without the cache."""
    from oomdoctor.rules_engine import schema

    paths = list(map(Path, _list_builtin_files(directory)))
    if not paths:
        raise InputError(f"the knowledge base is missing from {directory}; install oomdoctor again.")
    knowledge, type_errors = schema.extend_knowledge_base(
        KnowledgeBase({}, {}, {}, [], {}), directory, paths, builtin=True
    )
    if type_errors:
        raise InputError("\n".join(type_errors))
    return knowledge


def _list_builtin_files(directory: Path) -> list[str]:
    # Top-level files, such as the GPU table, are not rule files; what_if.py reads what_if/ on demand.
    skipped_directories = (str(directory), str(directory / "what_if"))
    return [path for path in _find_yaml_files(directory) if path.rpartition(os.sep)[0] not in skipped_directories]


def _list_reader_modules() -> list[str]:
    directories = [os.path.join(_PACKAGE_DIRECTORY, package) for package in _READER_PACKAGES]
    return sorted(
        os.path.join(directory, name)
        for directory in directories
        for name in os.listdir(directory)
        if name.endswith(".py")
    )


def _compute_fingerprint(paths: list[str]) -> bytes:
    """Return a checksum of the name, modification time and size of each file in `paths`."""
    states = [f"{path} {(stat := os.stat(path)).st_mtime_ns} {stat.st_size}" for path in paths]
    return b"%08x" % zlib.crc32(os.fsencode("\n".join(states)))


def _write_atomically(path: Path, data: bytes) -> None:
    temporary_path = path.with_suffix(f".{os.getpid()}")  # all ranks of a job write concurrently
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        temporary_path.write_bytes(data)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
