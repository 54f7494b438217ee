"""Builds and traces the variants of a job that apply what-if changes."""

from __future__ import annotations

from dataclasses import dataclass

from oomdoctor.dryrun.command import JobCommand
from oomdoctor.dryrun.protocol import ScriptTrace
from oomdoctor.dryrun.runner import JobVariant, TraceRunner
from oomdoctor.dryrun.size_flags import SizeFlag, find_length_flag
from oomdoctor.dryrun.whatif.registry import WhatIfChange
from oomdoctor.trace.prediction import Prediction

Changes = tuple[WhatIfChange, ...]


@dataclass(frozen=True)
class TraceableJob:
    """A job that can be traced again. A trace from another source, such as a memory snapshot, has none."""

    runner: TraceRunner
    command: JobCommand
    flag: SizeFlag | None
    trace: ScriptTrace  # of `command` without changes

    @property
    def batch_flag(self) -> SizeFlag | None:
        return self.flag if self.flag and self.flag.is_batch else None

    @property
    def length_flag(self) -> SizeFlag | None:
        return find_length_flag(self.command, self.trace.script_options)

    @property
    def sequence_length(self) -> int | None:
        """The length that `replace_length` can shorten, by a flag or by truncating a Transformers model's inputs."""
        traced_length = self.trace.facts.get("sequence_length")
        if (flag := self.length_flag) and flag.value:
            return flag.value
        return traced_length if self.trace.facts.get("library") in ("transformers", "trainer") else None

    def can_trace(self, change: WhatIfChange) -> bool:
        if recipe := self.command.recipe:
            return bool(change.edit_recipe and change.edit_recipe(recipe) not in (None, recipe))
        is_supported = change.supports_keras or self.trace.facts.get("library") != "keras"
        is_supported &= change.id != "fused-loss" or self.trace.is_loss_fusable
        # Patches act on a model.
        has_weights = any(allocation.category == "weights" for allocation in self.trace.allocations)
        return change.has_patch and is_supported and has_weights

    def build_variant(self, changes: Changes) -> JobVariant:
        """Return the variant with `changes`, for each of which `can_trace` must hold."""
        if not (recipe := self.command.recipe):
            sites = tuple(self.trace.evaluation_sites) if changes else ()
            return JobVariant(self.command, tuple(change.id for change in changes), evaluation_sites=sites)
        for change in changes:
            assert change.edit_recipe
            recipe = change.edit_recipe(recipe) or recipe
        return JobVariant(self.command.replace_recipe(recipe))

    def replace_length(self, variant: JobVariant, length: int) -> JobVariant:
        if flag := self.length_flag:
            return variant._replace(job=flag.apply_value(variant.job, length))
        return variant._replace(patches=(*variant.patches, "shorter-sequence"), sequence_length=length)

    def build_sharded_variant(self, gpu_count: int) -> JobVariant | None:
        """Return the job sharded over `gpu_count` GPUs, or None if that needs a change of its source."""
        command, facts = self.command, self.trace.facts
        if recipe := command.recipe:
            return JobVariant(command.replace_recipe(recipe._replace(gpu_count=gpu_count)))
        if (facts.get("sharded") and command.world_size) or facts.get("library") == "trainer":
            patches = () if facts.get("sharded") else ("shard-or-offload",)
            return JobVariant(command._replace(world_size=gpu_count, node_count=1), patches)
        return None

    def predict_variant(self, variant: JobVariant, label: str) -> Prediction | None:
        """Return None if `variant` fails, omits more work than `trace`, or has a patch without effect."""
        trace = self.runner.start_trace(variant, label).result().trace
        omits_work = any(item.kind == "untraced" and item not in self.trace.conditions for item in trace.conditions)
        if (
            not trace.outcome.is_usable
            or omits_work
            or any(patch not in trace.applied_patches for patch in variant.patches)
        ):
            return None
        return Prediction(trace, self.runner.gpu)
