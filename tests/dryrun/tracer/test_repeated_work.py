"""Check that a trace omits repeated work, and that its result does not depend on that."""

import shutil
import subprocess

import pytest

from oomdoctor.trace.replay import replay_trace
from tests.dryrun.tracer.simulated_job import SimulatedJob
from tests.dryrun.tracer.tracing import PYTHON, SCRIPTS, trace_source, trace_to_completion

ACCUMULATION = """
import torch
model = torch.nn.Sequential(torch.nn.Linear(900, 3000), torch.nn.GELU(), torch.nn.Linear(3000, 700)).cuda()
optimizer, count, token_count = torch.optim.AdamW(model.parameters()), 30, 0
for step in range({step_count}):
    for index in {micro_batches}:
        output = model(torch.zeros(rows if step else 2000, 900, device="cuda"))
        output.sum().backward()
        token_count += 100
    optimizer.step()
    optimizer.zero_grad()
    rows = 5000 if token_count > 2_500_000 else 2000
"""


def test_skipped_micro_batches_are_replayed(tmp_path):
    skipped, full = (
        trace_source(tmp_path, ACCUMULATION.format(step_count=3, micro_batches=micro_batches))
        for micro_batches in ("range(count)", "range(0, count)")
    )
    assert [repetition.copy_count for repetition in skipped.repetitions] == [19, 27, 27]
    assert not full.repetitions
    assert replay_trace(skipped) == replay_trace(full)


def test_token_count_reaches_its_threshold_despite_skipped_micro_batches(tmp_path):
    trace = trace_source(tmp_path, ACCUMULATION.format(step_count=1000, micro_batches="range(count)"))
    assert trace.repetitions
    assert (5000, 3000) in {allocation.shape for allocation in trace.allocations}


def test_micro_batches_that_depend_on_their_index_all_run(tmp_path):
    source = ACCUMULATION.format(step_count=2, micro_batches="range(count)")
    trace = trace_source(tmp_path, source.replace("rows if step else 2000", "7 if index == 20 else 5"))
    assert not trace.repetitions


@pytest.mark.parametrize(
    ("body", "is_skipped_early"),
    [
        ("for _ in range(next(alternating)): model(5)", True),
        ("for _ in range(next(growing)): model(5)", False),
        ("model(next(growing) // 3 + 2)", False),
    ],
    ids=["random depth", "growing depth", "growing size"],
)
def test_epochs_are_skipped_once_they_need_nothing_more(tmp_path, body, is_skipped_early):
    source = f"""
    import itertools
    alternating, growing = itertools.cycle([3, 1, 2, 2, 1]), itertools.count(1)
    for epoch in range(100):
        for batch in loader:
            step(1000)
            {body}
        emit(epoch)
    """
    assert (len(SimulatedJob(tmp_path / "train.py", source).outputs) <= 5) == is_skipped_early


GENERATION = """
import torch
model = torch.nn.Sequential(torch.nn.Embedding(50, 16), torch.nn.Linear(16, 50)).cuda()
tokens, cache = torch.zeros(2, 1, dtype=torch.long, device="cuda"), torch.zeros(2, 1, 50, device="cuda")
with torch.no_grad():
    for _ in range(200):
        logits = model(tokens)[:, -1:]
        {statement}
        tokens = torch.cat([tokens, logits.argmax(-1)], dim=1)
assert tokens.shape == (2, 201)
"""


@pytest.mark.parametrize(("statement", "call_count"), [("pass", 11), ("cache = torch.cat([cache, logits], 1)", 200)])
def test_generation_skips_to_its_full_length_unless_a_cache_grows(tmp_path, statement, call_count):
    trace = trace_source(tmp_path, GENERATION.format(statement=statement))
    lengths = [item.shape[1] for item in trace.allocations if item.shape[2:] == (16,)]
    assert (trace.outcome.status, len(lengths), max(lengths)) == ("finished", call_count, 200)


def test_evaluation_that_concatenates_its_results_runs_each_batch(tmp_path):
    source = """
import torch
model, results = torch.nn.Linear(4, 1).cuda(), torch.zeros(0, device="cuda")
with torch.no_grad():
    for index in range(40):
        output = model(torch.zeros(999 if index == 20 else 5, 4, device="cuda")).sum(0)
        results = torch.cat([results, output])
"""
    assert (999, 4) in {allocation.shape for allocation in trace_source(tmp_path, source).allocations}


def test_list_created_before_the_imports_is_extended(tmp_path):
    source = """
results = []
import torch
model = torch.nn.Linear(4, 4).cuda()
with torch.no_grad():
    for batch in torch.utils.data.DataLoader(torch.zeros(100, 4), 2):
        results.append(model(batch.cuda()))
assert len(results) == 50
"""
    assert trace_source(tmp_path, source).outcome.status == "finished"


def test_images_are_reused_only_where_no_size_can_differ(tmp_path):
    if subprocess.call([PYTHON, "-c", "import importlib.util as u; exit(not u.find_spec('torchvision'))"]):
        # Its wheels do not load with a CPU build of PyTorch from another index.
        (package := tmp_path / "torchvision" / "transforms").mkdir(parents=True)
        (package / "transforms.py").write_text(
            "class Compose:\n def __init__(self, items): self.items = items\n"
            " def __call__(self, image): return self.items[0](image)\n"
        )
    trace_to_completion(tmp_path, shutil.copy(SCRIPTS / "images.py", tmp_path))
