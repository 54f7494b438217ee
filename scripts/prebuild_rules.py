"""The build hook that puts the parsed rules in a wheel, so that an installed oomdoctor needs no cache directory."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PrebuildRulesHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # its rule files may still change
            return
        sys.path.insert(0, self.root)
        from oomdoctor.rules_engine.rule_loader import PREBUILT_RULES_NAME, parse_builtin_rules
        from oomdoctor.rules_engine.serialization import serialize_knowledge_base

        self._output_directory = tempfile.TemporaryDirectory()
        path = Path(self._output_directory.name, PREBUILT_RULES_NAME)
        path.write_text(serialize_knowledge_base(parse_builtin_rules(Path(self.root, "rules"))), "utf-8")
        build_data["force_include"][str(path)] = f"oomdoctor/_rules/{PREBUILT_RULES_NAME}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._output_directory.cleanup()
