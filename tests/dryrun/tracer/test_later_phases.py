"""Check that a phase which the real job reaches is traced, and that no other is."""

import importlib.util
import sys
import textwrap
from importlib.machinery import SourceFileLoader

import pytest

from oomdoctor.dryrun.tracer.ast_instrumentation import _may_start_phase
from oomdoctor.trace.leak_detection import find_growth
from oomdoctor.trace.queries import get_allocation_markers
from tests.dryrun.tracer.simulated_job import SimulatedJob
from tests.dryrun.tracer.tracing import SCRIPTS, trace_script, trace_source

STEPS = "size = 1\nfor i in range(20_000):\n "
EPOCHS = "size, n = 1, 0\nfor epoch in range(90):\n "
BATCHES = "\n for _, batch in enumerate(loader):\n  step(size); n += 1\n "
WHILE = "size, n = 1, 0\nwhile n < 20_000:\n step(size); n += 1\n "
EARLY_STOPPING = "if read_loss() < best: best, bad = 1.0, 0\n else: bad += 1\n if bad >= 1: break"
PLATEAU = "if read_loss() < best: best, bad = 1.0, 0\nelse: bad += 1\nif bad >= 5: size, bad = min(9, size + 2), 0"
GENERATOR = "def generate():\n for size in (1, 9, 2):\n  for _ in range(3000): yield {}\n"
SCHEDULER = """
class Stage:
    count = 0
    def is_late(self):
        self.count += 1
        return self.count > 7000
stage = Stage()
"""
# In the real run of each source, some steps have the size 9.
REACHABLE = {
    "equality": STEPS + "if i == 5000: size = 9\n step(size)",
    "mirrored": STEPS + "if 5000 <= i: size = 9\n step(size)",
    "else": STEPS + "if i < 5000: step(1)\n else: step(9)",
    "interval": STEPS + "step(9 if 5000 <= i < 6000 else 1)",
    "elif": STEPS + "if i > 9000: size = 2\n elif i > 5000: size = 9\n step(size)",
    "nested": WHILE + "if n > 100:\n  if n == 7000: size = 9",
    "membership": WHILE + "if n in (300, 600, 900): size += 4 * (size < 9)",
    "flag": WHILE + "is_late = n >= 5000\n if is_late: size = 9",
    "continue": WHILE + "if n < 5000: continue\n size = 9",
    "countdown": "left = 5000\n" + WHILE + "left -= 1\n if left <= 0: size = 9",
    "samples": "seen = 0\n" + WHILE + "seen += 64\n if seen > 100_000: size = 9",
    "fraction": WHILE + "if n / 20_000 > 0.5: size = 9",
    "method": SCHEDULER + WHILE + "if stage.is_late(): size = 9",
    "clock": "start = read_clock()\n" + WHILE + "if read_clock() - start > 3600: size = 9",
    "periodic and late": WHILE + "if n % 100 == 0 and n > 5000: step(9); step(9)",
    "late and periodic": WHILE + "if n > 5000 and n % 100 == 0: step(9); step(9)",
    "final evaluation": "n, test = 0, step\nwhile True:\n step(); n += 1\n if n >= 9000: test(9); test(9); break",
    "loss": WHILE + "if read_loss() < 0.1: size = 9",
    "best loss": "best = 5.0\n" + WHILE + "best = min(best, read_loss())\n if best < 0.1: size = 9",
    "dict": "sizes = {30: 9, 60: 2}\n" + EPOCHS + "if epoch in sizes: size = sizes[epoch]" + BATCHES,
    "dict get": "sizes = {30: 9, 60: 2}\n" + EPOCHS + "size = sizes.get(epoch, size)" + BATCHES,
    "list": "sizes = [1] * 30 + [9] * 30 + [2] * 30\n" + EPOCHS + "size = sizes[epoch]" + BATCHES,
    "stage": "sizes = [1, 9, 2]\n" + EPOCHS + "size = sizes[epoch // 30]" + BATCHES,
    "pairs": EPOCHS + "for start, value in [(0, 1), (30, 9), (60, 2)]:\n  if epoch >= start: size = value" + BATCHES,
    "formula": EPOCHS + "size = 1 + int(epoch / 11)" + BATCHES,
    "cumulative": EPOCHS + "if epoch % 10 == 0 and epoch: size += 1" + BATCHES,
    "global step": EPOCHS + "for batch in loader:\n  step(size); n += 1\n  if n == 50_000: size = 9",
    "step per epoch": EPOCHS + "if n >= 50_000: size = 9" + BATCHES,
    "early stopping": "best, bad = 5, 0\n" + EPOCHS + "if epoch == 50: size = 9" + BATCHES + EARLY_STOPPING,
    "target accuracy": EPOCHS + "if epoch == 50: size = 9" + BATCHES + "if read_loss() > 0.99: break",
    "formula of a while loop": WHILE + "size = 1 + n // 2400",
    "formula of the global step": EPOCHS + "for batch in loader:\n  step(min(9, 1 + n // 5000)); n += 1",
    "formula in a function": "def get_size(t): return min(9, int(1 + t / 900))\n" + WHILE + "size = get_size(n)",
    "rising and falling": "import math\n" + STEPS + "x = i / 20_000\n step(1 + round(8 * math.sin(math.pi * x)))",
    "bisection": "from bisect import bisect\nsizes = [1, 9, 2]\n" + WHILE + "size = sizes[bisect([500, 900], n)]",
    "incremented size": "length = 0\n" + EPOCHS + "length += 1\n size = length // 10" + BATCHES,
    "multiplied size": "length = 1\n" + EPOCHS + "length = length * 1.025\n size = int(length)" + BATCHES,
    "random choice": "import random\n" + WHILE + "size = random.choices([1, 9], [1, 1e-9])[0]",
    "random integer": "import random\n" + WHILE + "size = 1 + 8 * (random.randint(1, 10**9) // 10**9)",
    "rare branch": "import random\n" + STEPS + "step(9 if random.random() < 1e-9 else 1)",
    "learning rate": "lr = 0.1\n" + EPOCHS + "if lr < 0.01: size = 9" + BATCHES + "lr = float(f'1e-{1 + epoch // 4}')",
    "sweep": "import itertools\nfor size, _ in itertools.product([1, 9], [0.1, 0.2]):\n for i in range(99): step(size)",
    "capped update": "length = 1\n" + WHILE + "if length < 9000: length += 1\n size = length // 1000",
    "doubling loop": "size = 1\nwhile size < 10:\n for i in range(5000): step(size)\n size += 2",
    "lambda": "get_size = lambda s: min(9, 1 + s // 1000)\n" + WHILE + "size = get_size(n)",
    "periodic flag": STEPS + "is_due = i % 5000 == 2500\n if is_due: step(9); step(9)\n step()",
    "periodic continue": STEPS + "step()\n if (i + 2500) % 5000: continue\n step(9); step(9)",
    "periodic interval": STEPS + "step(9 if i % 7000 >= 6500 else 1)",
    "alternating stages": STEPS + "step(9 if i // 3000 % 2 == 1 else 1)",
    "list of stages": "for size in [1] * 30 + [9] * 30 + [2] * 30: step(size)",
    "generator": GENERATOR.format("[0] * 4 * size") + "for i, batch in enumerate(generate()): step(len(batch) // 4)",
    "generated sizes": GENERATOR.format("size") + "for size in generate(): step(size)",
    "curriculum": EPOCHS + "pass" + BATCHES + "if read_loss() < 0.1 and size < 9: size += 2",
    "curriculum that always advances": EPOCHS + "pass" + BATCHES + "if read_loss() > 0.1: size = min(9, size + 1)",
    "curriculum per step": WHILE + "if read_loss() < 0.1: size = min(9, size + 1)",
    "repeated plateau": "best, bad = 5.0, 0\n" + EPOCHS + "pass" + BATCHES + PLATEAU.replace("\n", "\n "),
    "zero accuracy": EPOCHS + "pass" + BATCHES + "if read_loss() - 1 > 0.9: size = 9",
    "periodic metric": WHILE + "if n % 500 == 0:\n  if read_loss() < 0.1: size = min(9, size + 2)",
    "periodic equality": WHILE + "if n % 500 == 0:\n  model()\n  if n == 5000: size = 9",
    "periodic plateau": "best, bad = 5.0, 0\n"
    + WHILE
    + "if n % 500 == 0:\n  model()\n  "
    + PLATEAU.replace("\n", "\n  "),
    "match": EPOCHS + "match epoch:\n  case 30 | 31: size = 9\n  case 60: size = 2" + BATCHES,
    "string list": "modes = list('a' * 40 + 'b' + 'a' * 49)\n"
    + EPOCHS
    + "size = 1 + 8 * (modes[epoch] == 'b')"
    + BATCHES,
    "iterator": "sizes = iter([1] * 30 + [9] * 30 + [2] * 30)\n" + EPOCHS + "size = next(sizes)" + BATCHES,
    "iterator of a generator": GENERATOR.format("size")
    + "plan = generate()\n"
    + STEPS
    + "size = next(plan, 1)\n step(size)",
    "iterator of pairs": "plan = iter([(1, 0.1)] * 900 + [(9, 0.01)] * 50 + [(2, 0.01)] * 20_000)\n"
    + WHILE
    + "size, rate = next(plan)",
    "divmod": "sizes = [1, 9, 2]\n" + EPOCHS + "stage, _ = divmod(epoch, 30)\n size = sizes[stage]" + BATCHES,
    "accelerating counter": "seen = 0\n" + STEPS + "size = min(9, 1 + int(seen / 8000))\n step(size); seen += size",
    "string key": "sizes = {'40': 9}\n" + EPOCHS + "size = sizes.get(str(epoch), size)" + BATCHES,
    "string membership": "sizes = {'40': 9}\n" + EPOCHS + "if str(epoch) in sizes: size = sizes[str(epoch)]" + BATCHES,
    "lambda in a dict": "c = {'f': lambda epoch: 9 if 30 < epoch < 60 else 1}\n"
    + EPOCHS
    + "size = c['f'](epoch)"
    + BATCHES,
}
UNREACHABLE = {
    "iterator": "sizes = iter([1] * 90 + [9] * 30)\n" + EPOCHS + "size = next(sizes)" + BATCHES,
    "match": EPOCHS + "match epoch:\n  case 300: size = 9\n  case 60: size = 2" + BATCHES,
    "zero option": "weight = 0.0\n" + WHILE + "read_loss()\n if weight > 0.5: size = 9",
    "after the range": STEPS + "if i == 50_000: size = 9\n step(size)",
    "after the while": WHILE + "if n == 50_000: size = 9",
    "after the break": STEPS + "if i == 5000: size = 9\n step(size)\n if i >= 100: break",
    "after the last epoch": EPOCHS + "if epoch == 100: size = 9" + BATCHES,
    "after the last step": EPOCHS + "for _, b in enumerate(loader):\n  step(size); n += 1\n  if n > 100_000: size = 9",
    "disabled": "start = -1\n" + WHILE + "if n == start: size = 9",
    "option": "use_gan = False\n" + WHILE + "if n > 5000 and use_gan: size = 9",
    "float option": "weight = 0.1\n" + WHILE + "read_loss()\n if weight > 0.5: size = 9",
    "layer index": WHILE + "for layer in range(4):\n  if layer == 7: size = 9",
    "once only": EPOCHS + "if epoch == 6: size += 4\n if epoch == 40: size += 1\n if epoch == 60: size += 1" + BATCHES,
    "stage number": "stage = 0\n" + WHILE + "if n == 50: stage += 1\n if stage == 7: size = 9",
    "ended phase": WHILE + "if n < 1000:\n  if n > 5000: size = 9",
    "formula of the batch index": EPOCHS + "for i, batch in enumerate(loader):\n  step(1 + i // 200)",
    "slice bounds": STEPS + "first = i * 4\n last = min(first + 4, 79_999)\n step(last - i * 4)",
    "last batch": STEPS + "size = min(4, 20_000 - i)\n step(9 * abs(size - len(range(20_000)[i : i + 4])))",
    "capped increment": "length = 0\n" + WHILE + "length += 1\n length = min(length, 5)\n step(length)",
    "divergence": WHILE + "if read_loss() > 100: raise ValueError",
}


@pytest.mark.parametrize("source", REACHABLE.values(), ids=REACHABLE)
def test_later_phase_is_traced_for_two_steps(tmp_path, source):
    job = SimulatedJob(tmp_path / "train.py", source)
    assert (max(job.step_sizes), job.untraced_lines) == (9, [])
    assert job.step_sizes.count(9) >= 2


@pytest.mark.parametrize("source", UNREACHABLE.values(), ids=UNREACHABLE)
def test_unreachable_phase_is_not_traced(tmp_path, source):
    job = SimulatedJob(tmp_path / "train.py", source)
    assert max(job.step_sizes) < 9
    assert not job.untraced_lines


def test_phase_after_the_end_of_the_trace_is_reported(tmp_path):
    source = "n, flags = 0, iter([True, True, False])\nwhile next(flags):\n if n == 5000: step(9)\n step(); n += 1"
    assert SimulatedJob(tmp_path / "train.py", source).untraced_lines == ["train.py:3"]


@pytest.mark.parametrize(
    "source",
    [
        "n = 0\nwhile True:\n length = 1 + n // 100\n step(length); n += 1",
        "size = 1\nfor i in range(5000):\n if read_loss() < 0.1: size += 1\n step(size)",
        "step()\nstep()\nfor size in ({'width': 7 * n} for n in range(99)):\n for i in range(99): step()",
    ],
    ids=["unbounded size", "endless curriculum", "long sweep"],
)
def test_work_without_a_bound_is_reported(tmp_path, source):
    assert SimulatedJob(tmp_path / "train.py", source).untraced_lines == ["train.py:3"]


@pytest.mark.parametrize(
    "loop",
    [
        "for index, row in enumerate(rows): step(len(row))",
        "for start in range(0, len(rows), 4): step(max(map(len, rows[start : start + 4])))",
    ],
)
def test_largest_row_of_a_list_is_traced(tmp_path, loop):
    source = f"rows = [[0] * (9 if index == 3001 else 1) for index in range(5000)]\n{loop}"
    assert max(SimulatedJob(tmp_path / "train.py", source).step_sizes) == 9


def test_periodic_snapshots_are_counted_in_full(tmp_path):
    source = "kept = []\n" + EPOCHS + "pass" + BATCHES + "if epoch % 10 == 9: kept.append(n - 1)"
    job = SimulatedJob(tmp_path / "train.py", source)
    job.controller.buffers.fill_buffers(job.trace)
    assert sum(item.size for item in job.trace.allocations if item.role == "buffered") == 9


def test_identical_epochs_are_skipped(tmp_path):
    assert SimulatedJob(tmp_path / "train.py", EPOCHS + "emit(epoch)" + BATCHES).outputs == [0, 1, 2, 89]


def test_epochs_of_varying_batches_are_skipped(tmp_path):
    source = "__oomdoctor__.recorder.trace.shapes_varied = True\n" + EPOCHS + "emit(epoch); size = len(str(7**n))"
    assert SimulatedJob(tmp_path / "train.py", source + BATCHES).outputs == [0, 1, 2, 89]


@pytest.mark.parametrize(
    ("source", "expected_lines"),
    [
        ("def main():\n open('/missing')\n step()\ntry: main()\nexcept Exception: pass", ["train.py:2"]),
        ("import contextlib\nstep()\nwith contextlib.suppress(OSError):\n open('/missing')\n model()", ["train.py:4"]),
        ("try: open('/missing')\nexcept OSError: pass\nstep()", []),
        ("try: import missing_module\nexcept ImportError: pass\nstep()", []),
    ],
    ids=["training", "suppress", "checkpoint", "import"],
)
def test_caught_exception_is_reported_only_if_it_skips_work(tmp_path, source, expected_lines):
    assert SimulatedJob(tmp_path / "train.py", source).untraced_lines == expected_lines


@pytest.mark.parametrize(
    ("statement", "is_untraced"),
    [
        ("batch_size = min(4096, int(3.2 / optimizer.param_groups[0]['lr']))", True),
        ("seq_len = 64 + 8 * round(val_acc * 56)", True),
        ("dict(batch_size=int(32 / max(lr, 0.01)))", True),
        ("step_size = lr / 0.9", False),
        ("batch_size = int(len(loss) / grad_acc)", False),
        ("percent = int(100 * val_acc)", False),
    ],
)
def test_size_from_learning_rate_or_metric_is_untraced_work(tmp_path, statement, is_untraced):
    setup = "class optimizer: param_groups = [{'lr': 0.1}]\nlr, val_acc, loss, grad_acc = 0.1, 0.5, [1], 1\n"
    source = f"{setup}{statement}\nfor epoch in range(5):\n step()\n {statement}"
    assert set(SimulatedJob(tmp_path / "train.py", source).untraced_lines) == ({"train.py:6"} if is_untraced else set())


def test_replaced_items_belong_to_the_pool(tmp_path):
    source = """
    pool, count = [], 0
    for i in range(8):
        step()
        if count < 4:
            count = count + 1
            pool.append(i)
        elif i % 8 < 7:
            slot = i % 4
            pool[slot] = i
    """
    job = SimulatedJob(tmp_path / "train.py", source)
    job.controller.buffers.fill_buffers(job.trace)
    assert [allocation.role for allocation in job.trace.allocations] == ["buffered"] * 7 + ["tensor"]


@pytest.fixture(scope="module")
def library_trace(tmp_path_factory):
    for package in ("lightning", "transformers", "accelerate"):
        if not importlib.util.find_spec(package):
            pytest.skip(f"needs {package}")
    return trace_script(tmp_path_factory.mktemp("phases"), SCRIPTS / "later_phases.py")


def test_phases_of_library_callbacks_are_traced(library_trace):
    shapes = {allocation.shape for allocation in library_trace.allocations}
    expected_shapes = {(size,) for size in range(102, 109)}
    assert shapes & {*expected_shapes, (999,)} == expected_shapes
    assert any(item.shape == (101, 8) and item.category == "optimizer" for item in library_trace.allocations)


def test_capped_buffers_are_full_and_no_leak(library_trace):
    buffered_bytes = sum(item.size for item in library_trace.allocations if item.role == "buffered")
    assert buffered_bytes == (100 + 200 + 300) * 4 * 64 * 4
    assert not [growth for growth in find_growth(library_trace) if growth.largest_allocation.shape == (4, 64)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_child_process_is_untraced_work(library_trace):
    (condition,) = [condition for condition in library_trace.conditions if condition.kind == "untraced"]
    assert "child process" in condition.text


def test_late_crash_keeps_the_trace(library_trace):
    assert library_trace.is_partial
    assert "a late crash" in library_trace.outcome.reason


def test_substituted_step_has_no_number_and_final_metric_is_evaluation(tmp_path):
    source = """
    import torch
    model = torch.nn.Linear(4, 4).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for step in range(50):
        model(torch.ones(9 if step > 40 else 1, 4, device="cuda")).sum().backward()
        optimizer.step()
    with torch.no_grad():
        outputs = torch.cat([model(batch.cuda()) for batch in torch.utils.data.DataLoader(torch.ones(8, 4), 4)])
        similarity = outputs @ outputs.T
    """
    trace = trace_source(tmp_path, textwrap.dedent(source))
    markers = get_allocation_markers(trace)
    markers_by_shape = {item.shape: markers[index] for index, item in reversed(list(enumerate(trace.allocations)))}
    assert markers_by_shape[9, 4].step >= trace.exact_step_count
    assert markers_by_shape[8, 8].phase == "validation"


def test_batch_that_grows_through_skipped_rounds_is_untraced_work(tmp_path):
    source = """
    import torch
    model = torch.nn.Linear(4, 4).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    pool = capped = torch.ones(1, 4, device="cuda")
    for index in range(400):
        model(pool).sum().backward()
        model(capped).sum().backward()
        model(torch.ones(1 + index, 4, device="cuda")).sum().backward()
        optimizer.step()
        pool, capped = torch.cat([pool, pool[:1]]), torch.cat([capped, capped[:1]])[-5:]
    """
    trace = trace_source(tmp_path, textwrap.dedent(source), max_steps=20)
    assert [item.line for item in trace.conditions if item.kind == "untraced"] == ["train.py:7"]


@pytest.mark.parametrize(("class_name", "is_instrumented"), [("LengthScheduler", True), ("Parser", False)])
def test_installed_scheduler_is_instrumented(tmp_path, class_name, is_instrumented):
    path = tmp_path / "schedules.py"
    path.write_text(f"class {class_name}:\n def step(self): self.calls += 1; self.length = 1 + self.calls // 500")
    assert _may_start_phase("schedules", SourceFileLoader("schedules", str(path))) == is_instrumented
