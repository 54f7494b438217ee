"""Prepares what the worker runs: Pyodide, and the source of oomdoctor, both with bytecode."""

import importlib.util
import io
import json
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from oomdoctor.rules_engine.rule_types import KnowledgeBase
from oomdoctor.rules_engine.serialization import serialize_knowledge_base
from website.builder import pyodide_package

ROOT = Path(__file__).resolve().parents[2]


class Runtime(NamedTuple):
    pyodide_files: dict[str, bytes]
    engine_archive: bytes


def serialize_rules(knowledge: KnowledgeBase) -> bytes:
    return serialize_knowledge_base(knowledge).encode()


def build_runtime(knowledge: KnowledgeBase) -> Runtime:
    """Download Pyodide, and run the engine in it under Node.js to compile the modules that it imports.

    Only Pyodide's own Python version can write its bytecode, and compiling would add seconds to every page load.
    """
    with tempfile.TemporaryDirectory() as temporary_name:
        directory = Path(temporary_name)
        pyodide_package.download_pyodide(directory)
        sources = _read_engine_sources()
        (directory / "engine.zip").write_bytes(_create_archive(sources))
        (directory / "rules.json").write_bytes(serialize_rules(knowledge))
        (directory / "warm-up.log").write_bytes((ROOT / "samples/pytorch/training-step.log").read_bytes())
        for source_path in ("static/start-engine.js", "builder/compile-bytecode.mjs", "builder/compile_bytecode.py"):
            (directory / Path(source_path).name).write_bytes((ROOT / "website" / source_path).read_bytes())
        (directory / "package.json").write_text(json.dumps({"type": "module"}))
        pyodide_package.run_node_tool("node", ["compile-bytecode.mjs"], directory)

        files = {name: (directory / name).read_bytes() for name in pyodide_package.FILE_NAMES}
        stdlib = _read_archive(directory / "python_stdlib.zip") | _read_archive(directory / "stdlib-bytecode.zip")
        # A module with bytecode needs no source.
        stdlib = {name: content for name, content in stdlib.items() if f"{name}c" not in stdlib}
        files["python_stdlib.zip"] = _create_archive(stdlib)
        return Runtime(files, _create_archive(sources | _read_archive(directory / "engine-bytecode.zip")))


def _read_engine_sources() -> dict[str, bytes]:
    paths = [*ROOT.glob("oomdoctor/**/*.py"), *ROOT.glob("website/engine/*.py"), ROOT / "website/__init__.py"]
    sources = {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in paths}
    simpleeval = importlib.util.find_spec("simpleeval")
    assert simpleeval and simpleeval.origin
    return sources | {"simpleeval.py": Path(simpleeval.origin).read_bytes()}


def _read_archive(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _create_archive(files: Mapping[str, bytes]) -> bytes:
    """Return `files` as a zip archive without timestamps, so that equal content has an equal hash."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
