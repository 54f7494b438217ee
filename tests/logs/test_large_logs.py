"""A large log gets the answer of the same text without its uneventful lines."""

import pytest

import oomdoctor
from tests.samples import read_sample

FILLERS = {
    "steps": "".join(f"step {step} loss 0.{step % 977}\n" for step in range(1, 60_000)),
    "progress-bar": "".join(f"\r 45%|████▌ | {step}/99999 [01:23<02:00, 12.3it/s]" for step in range(1, 30_000)) + "\n",
}


def summarize_diagnosis(text):
    return [
        (failure.kind, [cause.id for cause in failure.causes], [remedy.title for remedy in failure.remedies])
        for failure in oomdoctor.diagnose(text).failures
    ]


@pytest.mark.parametrize("filler", FILLERS)
@pytest.mark.parametrize(
    "name", ["pytorch/fragmentation.log", "tensorflow/activation.log", "vllm/context-too-long.log"]
)
def test_uneventful_lines_do_not_change_the_answer(name, filler):
    sample, text = read_sample(name), FILLERS[filler]
    expected = summarize_diagnosis(text[:500] + "\n" + text[-2000:] + sample)
    assert expected
    assert summarize_diagnosis(text + sample + "uploading\n" * 20_000) == expected
