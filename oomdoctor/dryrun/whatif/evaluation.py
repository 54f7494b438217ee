"""Predicts the memory of a job with each what-if change, by tracing, replaying or estimating it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from oomdoctor.dryrun import trace_transforms
from oomdoctor.dryrun.batch_search import BatchSearchResult, GradientAccumulation, plan_accumulation, search_max_value
from oomdoctor.dryrun.size_model import find_max_fitting_value
from oomdoctor.dryrun.whatif.registry import CHANGES, FALLBACK_COMBINATIONS, EvaluationMethod, WhatIfChange
from oomdoctor.dryrun.whatif.sequence_length import search_sequence_length, start_length_trace
from oomdoctor.dryrun.whatif.sharding import estimate_shard_counts, trace_min_shard_count
from oomdoctor.dryrun.whatif.variants import Changes, TraceableJob
from oomdoctor.trace.gpu_specs import list_suggested_gpus
from oomdoctor.trace.prediction import Prediction
from oomdoctor.trace.queries import STATE_CATEGORIES

MIN_SAVING_RATIO = 0.01  # of `required_bytes`, for a change that does not improve the verdict


class BatchReduction(NamedTuple):
    size: int
    original_size: int
    accumulation: GradientAccumulation | None


class WhatIfResult(NamedTuple):
    changes: Changes  # applied together
    prediction: Prediction
    method: EvaluationMethod
    batch: BatchReduction | None = None
    facts: Mapping[str, Any] = {}  # values for the templates of `changes`
    traced_changes: Changes = ()  # those of `changes` that a patch or an edit of the recipe applied


@dataclass
class WhatIfEvaluator:
    baseline: Prediction
    labels: Mapping[WhatIfChange, str]  # the applicable changes in order of cost, each with its progress label
    job: TraceableJob | None = None

    def start_traces(self) -> None:
        """Queue the trace of each change, so that it runs concurrently with the batch search."""
        for change, label in self.labels.items():
            if self.job and self.job.can_trace(change) and not self._needs_adapters(change):
                self.job.runner.start_trace(self.job.build_variant((change,)), label)
        if self.job and CHANGES["shorter-sequence"] in self.labels and not _exceeds_capacity(self.baseline):
            start_length_trace(self.job)

    def evaluate_changes(self, search: BatchSearchResult | None) -> list[WhatIfResult]:
        """Return a result for each change and, if no mild change fits, for the first combination that fits."""
        results = [result for change in self.labels if (result := self._evaluate_change(change, search))]
        if any(r.prediction.fits and r.changes[0].category in ("mild", "other-processes") for r in results):
            return results
        combinations = self._generate_combinations([r for r in results if self.is_helpful(r) and not r.batch])
        fitting = next((result for result in combinations if result.prediction.fits), None)
        return [*results, fitting] if fitting else results

    def is_helpful(self, result: WhatIfResult) -> bool:
        improves_verdict = result.prediction.verdict not in (self.baseline.verdict, "does-not-fit")
        max_bytes = (1 - MIN_SAVING_RATIO) * self.baseline.required_bytes
        return improves_verdict or result.prediction.required_bytes <= max_bytes

    def _evaluate_change(self, change: WhatIfChange, search: BatchSearchResult | None) -> WhatIfResult | None:
        match change.search:
            case "batch_size":
                return _reduce_batch((change,), self.baseline, search)
            case "eval_batch_size":
                return self._reduce_eval_batch(change)
            case "sequence_length":
                return self._shorten_sequence(WhatIfResult((), self.baseline, "traced"))
            case "shard_count":
                return self._search_shard_count(change)
            case "gpu" if prediction := predict_on_smallest_gpu(self.baseline):
                return WhatIfResult((change,), prediction, "replayed", facts={"card_to_try": prediction.gpu.name})
            case "gpu":
                return None
        return self._apply_changes((CHANGES["lora"], change) if self._needs_adapters(change) else (change,))

    def _needs_adapters(self, change: WhatIfChange) -> bool:
        """Return whether `change` freezes weights that the job trains."""
        return change.id == "4-bit-weights" and CHANGES["lora"] in self.labels

    def _apply_changes(self, changes: Changes) -> WhatIfResult | None:
        """Trace as many of `changes` as possible and transform the trace for the rest, or return None."""
        job = self.job
        traceable = tuple(change for change in changes if job and job.can_trace(change))
        if CHANGES["lora"] in changes and CHANGES["lora"] not in traceable:
            traceable = tuple(change for change in traceable if change.id != "4-bit-weights")
        label = self.labels[changes[0]] if len(changes) == 1 else "the changes together"
        # If the first trace fails, a second has only the changes that cannot be estimated.
        for traced in dict.fromkeys((traceable, tuple(change for change in traceable if not change.transform))):
            transforms = [change.transform for change in changes if change not in traced]
            if not all(transforms):
                break
            prediction = job.predict_variant(job.build_variant(traced), label) if job and traced else self.baseline
            if prediction:
                for transform in filter(None, transforms):
                    prediction = transform(prediction)
                methods = [change.transform_method for change in changes if change not in traced]
                return WhatIfResult(changes, prediction, min(methods, default="traced"), traced_changes=traced)
        return None

    def _reduce_eval_batch(self, change: WhatIfChange) -> WhatIfResult | None:
        # With autograd enabled, the outputs of the smaller batches would retain their graphs.
        no_grad = CHANGES["no-grad"]
        if no_grad in self.labels and (result := self._apply_changes((no_grad,))):
            if result.prediction.fits:
                return None
            return _estimate_batch((no_grad, change), result.prediction, "validation")
        return _estimate_batch((change,), self.baseline, "validation")

    def _shorten_sequence(self, result: WhatIfResult) -> WhatIfResult | None:
        """Return the traced `result` with a shorter sequence, or None if no length can make it fit."""
        change = CHANGES["shorter-sequence"]
        if (
            not self.job
            or change not in self.labels
            or result.method != "traced"
            or _exceeds_capacity(result.prediction)
        ):
            return None
        variant = self.job.build_variant(result.traced_changes)
        if not (found := search_sequence_length(self.job, variant, result.prediction)):
            return None
        length, prediction = found
        return result._replace(
            changes=(*result.changes, change), prediction=prediction, facts={"length_to_try": length}
        )

    def _search_shard_count(self, change: WhatIfChange) -> WhatIfResult | None:
        """Return the minimum count that fits with the original batch, or else with a smaller batch."""
        if traced := trace_min_shard_count(self.baseline, self._trace_shard_count):
            return WhatIfResult((change,), traced, "traced", facts={"shard_count": traced.gpu.device_count})
        if "zero_stage" in self.baseline.trace.facts:  # the estimate would also divide DeepSpeed's fixed buckets
            return None
        results = [
            WhatIfResult((change,), prediction, "estimated", facts={"shard_count": count})
            for count, prediction in estimate_shard_counts(self.baseline).items()
        ]
        if results and results[-1].prediction.fits:
            return results[-1]
        return next(filter(None, map(self._add_batch_reduction, results)), None)

    def _trace_shard_count(self, count: int) -> Prediction | None:
        variant = self.job and self.job.build_sharded_variant(count)
        prediction = self.job.predict_variant(variant, f"{count} GPUs") if self.job and variant else None
        if not prediction or not prediction.trace.facts.items() >= {"sharded": True, "world_size": count}.items():
            return None
        return Prediction(prediction.trace, prediction.gpu._replace(device_count=count))

    def _generate_combinations(self, helpful_results: list[WhatIfResult]) -> Iterator[WhatIfResult]:
        """Yield the change that allows the largest batch, then all mild changes, then FALLBACK_COMBINATIONS.

        Each is followed by its variant with a smaller batch. Variants with a shorter sequence come last.
        """
        mild_results = [result for result in helpful_results if result.changes[0].category == "mild"]
        batch_sizes = [
            (reduced.batch.size, result)
            for result in mild_results
            if (reduced := self._add_batch_reduction(result)) and reduced.batch
        ]
        if batch_sizes:
            yield from self._generate_batch_variants(max(batch_sizes, key=lambda pair: pair[0])[1])
        by_saving = sorted(mild_results, key=lambda result: result.prediction.required_bytes)
        mild_changes = [r.changes[0] for r in by_saving if r.method == "traced" or r.changes[0].id == "fused-loss"]
        if CHANGES["lighter-optimizer"] in mild_changes:  # it replaces the fused optimizer
            mild_changes = [change for change in mild_changes if change.id != "fused-optimizer"]
        fallbacks = [self._select_applicable(change_ids) for change_ids in FALLBACK_COMBINATIONS]
        results = []
        for changes in dict.fromkeys(filter(None, (tuple(mild_changes), *fallbacks))):
            if any(known.prediction.fits and set(known.changes) <= set(changes) for known in helpful_results):
                return  # a part of `changes` is enough, and what follows costs more
            if result := self._apply_changes(changes):
                results.append(result)
                yield from self._generate_batch_variants(result)
        yield from filter(None, map(self._shorten_sequence, results))

    def _select_applicable(self, change_ids: tuple[str, ...]) -> Changes:
        changes = tuple(CHANGES[key] for key in change_ids if CHANGES[key] in self.labels)
        if CHANGES["lora"] in changes and self.job and self.job.command.recipe:  # its LoRA has 16-bit weights
            return tuple(change for change in changes if change.id != "half-weights")
        return changes

    def _add_batch_reduction(self, result: WhatIfResult) -> WhatIfResult | None:
        change = CHANGES["reduce-batch"]
        reduced = change in self.labels and _reduce_batch((*result.changes, change), result.prediction, None)
        return reduced._replace(facts=result.facts, traced_changes=result.traced_changes) if reduced else None

    def _generate_batch_variants(self, result: WhatIfResult) -> Iterator[WhatIfResult]:
        """Yield `result`, then `result` with the largest batch that fits, which is traced if possible."""
        yield result
        reduced = self._add_batch_reduction(result)
        if reduced and self.job and self.job.batch_flag and result.method == "traced":
            variant = self.job.build_variant(result.traced_changes)
            search = search_max_value(self.job.runner, variant, self.job.batch_flag)
            reduced = _reduce_batch(reduced.changes, result.prediction, search)
        if reduced:
            yield reduced._replace(traced_changes=result.traced_changes)


def _exceeds_capacity(prediction: Prediction) -> bool:
    """Return whether the state that no input size changes is too large by itself."""
    return sum(prediction.breakdown[category] for category in STATE_CATEGORIES) > prediction.safe_capacity_bytes


def _reduce_batch(changes: Changes, prediction: Prediction, search: BatchSearchResult | None) -> WhatIfResult | None:
    """Return the batch size that `search` traced or, if it has no answer, an estimate from `prediction`."""
    if not search and prediction.peaks_in_evaluation:
        return None  # evaluation may not use the training batch size
    if not search or (search.status == "unconfirmed" and not search.max_value):
        return _estimate_batch(changes, prediction)
    if not (search.max_value and search.prediction and search.flag.value and search.max_value < search.flag.value):
        return None
    batch = BatchReduction(search.max_value, search.flag.value, search.accumulation)
    return WhatIfResult(changes, search.prediction, "traced", batch)


def _estimate_batch(changes: Changes, prediction: Prediction, phase: str = "") -> WhatIfResult | None:
    """Estimate the largest batch that fits from one trace. `phase` is "validation" for the evaluation batch."""
    known_size = prediction.trace.facts.get("eval_batch_size" if phase else "batch_size")
    trace, peak_index = prediction.extrapolated_trace, prediction.peak_event_index
    if not (inferred := trace_transforms.infer_batch_size_model(trace, peak_index, known_size, phase)):
        return None
    original_size, size_model = inferred
    if not (size := find_max_fitting_value(lambda n: prediction.with_trace(size_model(n)).fits, 0, original_size)):
        return None
    can_accumulate = prediction.is_training and not phase
    accumulation = plan_accumulation(size_model, prediction.gpu, original_size, size) if can_accumulate else None
    batch = BatchReduction(size, original_size, accumulation)
    return WhatIfResult(changes, prediction.with_trace(size_model(size)), "estimated", batch)


def predict_on_smallest_gpu(prediction: Prediction) -> Prediction | None:
    """Return `prediction` replayed on the smallest suggested GPU that fits, or None if none does."""
    candidates = (Prediction(prediction.extrapolated_trace, gpu, is_extrapolated=True) for gpu in list_suggested_gpus())
    return next((candidate for candidate in candidates if candidate.fits), None)
