"""Finds a shorter sequence length that fits."""

from __future__ import annotations

from oomdoctor.dryrun.runner import JobVariant
from oomdoctor.dryrun.size_model import fit_size_model
from oomdoctor.dryrun.whatif.variants import TraceableJob
from oomdoctor.trace.prediction import Prediction

MIN_LENGTH = 128
MAX_HALVINGS = 4  # a shorter sequence would be another task
_LABEL = "a length of {}"


def _list_lengths(job: TraceableJob) -> list[int]:
    first_length = 1 << ((job.sequence_length or 0) - 1).bit_length() >> 1
    return [first_length >> shift for shift in range(MAX_HALVINGS) if first_length >> shift >= MIN_LENGTH]


def start_length_trace(job: TraceableJob) -> None:
    """Queue the first trace of a search without other changes."""
    for length in _list_lengths(job)[:1]:
        job.runner.start_trace(job.replace_length(job.build_variant(()), length), _LABEL.format(length))


def search_sequence_length(
    job: TraceableJob, variant: JobVariant, original: Prediction
) -> tuple[int, Prediction] | None:
    """Return the longest power of 2 at which `variant` fits, or else the first below its length, with its prediction.

    `original` is the prediction for `variant` at its own length.
    """
    original_length, lengths = job.sequence_length or 0, _list_lengths(job)

    def predict_length(length: int) -> Prediction | None:
        return job.predict_variant(job.replace_length(variant, length), _LABEL.format(length))

    if not lengths or not (first := predict_length(first_length := lengths[0])):
        return None
    if not first.fits and (
        size_model := fit_size_model(
            original_length, original.extrapolated_trace, first_length, first.extrapolated_trace
        )
    ):
        for length in lengths[1:]:
            if first.with_trace(size_model(length)).fits and (shorter := predict_length(length)) and shorter.fits:
                return length, shorter
    return first_length, first
