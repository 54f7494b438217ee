"""Times `oomdoctor diagnose` on a large log beside tools that merely find OOM phrases in it, and its peak memory.

    python benchmarks/large_log.py [--megabytes 1000] [--shapes training json-lines]

The logs are written to a temporary directory. Memory is read with getrusage, so this runs on Linux and macOS.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from timing import measure_median_seconds, print_ratios

PHRASES = """\
out of memory|Out of memory|Out Of Memory|OutOfMemory|MemoryError|Killed|OOM when|OOMKilled|oom-kill|oom_kill|\
ResourceExhausted|RESOURCE_EXHAUSTED|Resource exhausted|Error allocating|Cannot allocate|can't allocate|bad_alloc|\
ALLOC_FAILED|NOT_INITIALIZED|INTERNAL_ERROR|Dst tensor|recursion depth|RecursionError|Segmentation fault|Bus error|\
No space left|paging file|dtype float64|Double and Float|SIGKILL|SIGBUS|exitcode|exit code 137|Exit Code|\
Unable to allocate|failed to allocate|Failed to allocate|not enough memory|KV cache|cache blocks|shared memory|\
GpuArrayException|exceeds 10%|Exceeded hbm|low on memory|exceeded memory limit|cudaMalloc failed|CNMEM_STATUS|\
win32 exception|Available memory of"""
TRAINING_LINES = (
    "2025-03-01 12:00:{second:02},123 INFO [trainer.py:412] step {step} loss={loss:.4f} lr=3e-05 memory 12.3 GiB\n",
    "[rank{rank}]: Epoch 3:  45%|████▌     | {step}/100000 [01:23<02:00, 12.3it/s, loss={loss:.3f}]\n",
    "{{'loss': {loss}, 'grad_norm': 1.23, 'learning_rate': 2.9e-05, 'step': {step}}}\n",
)
# The lines of each shape are drawn at random from its templates.
SHAPES = {
    "training": TRAINING_LINES,
    "progress-bars": (
        "\rEpoch 3:  45%|████▌     | {step}/100000 [01:23<02:00, 12.3it/s, v_num=7, loss={loss:.3f}]",
        "\rsteps:  45%|████▌     | {step}/100000 [01:23<02:00, 12.3it/s, avr_loss={loss:.3f}]",
    ),
    "json-lines": (
        '{{"time": "2025-03-01T12:00:{second:02}Z", "level": "INFO", "logger": "model.trainer", "rank": {rank}, '
        '"message": "step {step} loss={loss:.4f}"}}\n',
    ),
    "long-lines": ("{loss:.6f}, token_{step}, " * 400 + "\n",),
    "many-ranks": tuple(f"{node}: node{node:03} [default{{rank}}]:{TRAINING_LINES[0]}" for node in range(64)),
    "server": (
        "(EngineCore_DP0 pid=412) INFO 03-01 12:00:{second:02} [loggers.py:123] Engine 000: Avg prompt throughput: "
        "{loss:.1f} tokens/s, Running: {rank} reqs, Waiting: 0 reqs, GPU KV cache usage: {loss:.1%}\n",
        "(APIServer pid=7) INFO 03-01 12:00:{second:02} [logger.py:43] Received request chatcmpl-{step:x} for model "
        "Qwen/Qwen2.5-7B-Instruct: temperature={loss:.2f}, max_tokens=512\n",
        '(APIServer pid=7) INFO:     127.0.0.1:{step} - "POST /v1/chat/completions HTTP/1.1" 200 OK\n',
    ),
}
WARNING = (
    "W bfc_allocator.cc:290] Allocator (GPU_0_bfc) ran out of memory trying to allocate {step}.00MiB. "
    "The caller indicates that this is not a failure, but there could be performance gains.\n"
)
FAILURE = """
[rank9]: Traceback (most recent call last):
[rank9]:   File "train.py", line 88, in <module>
[rank9]:     loss.backward()
[rank9]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.25 GiB. GPU 0 has a total capacity of \
23.64 GiB of which 310.50 MiB is free.
"""
# A child inherits its parent's peak memory, and this process has held grep's output. So a fresh one starts the child.
PRINT_PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)
BLOCK_BYTES = 5_000_000
BYTES_PER_WARNING = 100_000


def write_log(path: Path, megabytes: int, shape: str, has_warnings: bool) -> None:
    """Write a log of `shape` that ends with a failure or, if `has_warnings`, has it in the middle."""
    generator = random.Random(0)
    block = bytearray()
    warning_count = step = 0
    while len(block) < BLOCK_BYTES:
        step += 1
        is_warning = has_warnings and len(block) > (warning_count + 0.5) * BYTES_PER_WARNING
        warning_count += is_warning
        template = WARNING if is_warning else generator.choice(SHAPES[shape])
        block += template.format(second=step % 60, step=step, loss=generator.random(), rank=step % 8).encode()
    block_count = max(round(megabytes * 1e6 / len(block)), 1)
    leading_block_count = block_count // 2 if has_warnings else block_count
    with path.open("wb") as file:
        file.writelines(
            [*[block] * leading_block_count, FAILURE.encode(), *[block] * (block_count - leading_block_count)]
        )


def build_diagnose_command(path: Path) -> list[str]:
    return [sys.executable, "-m", "oomdoctor", "diagnose", "--no-live", "--format", "json", str(path)]


def measure_peak_mebibytes(path: Path) -> float:
    command = [sys.executable, "-c", PRINT_PEAK_MEMORY, *build_diagnose_command(path)]
    result = subprocess.run(command, capture_output=True, check=True)
    report = json.loads(result.stdout)
    failures = report["failures"]
    peak = int(result.stderr.split()[-1])
    # A progress bar that starts again after the failure is a new run.
    is_earlier_run = any(note["id"] == "earlier-run-failed" for note in report["notes"])
    if not is_earlier_run and (not failures or failures[0]["facts"].get("requested_bytes") != 1.25 * 2**30):
        sys.exit("The diagnosis has no failure with requested_bytes of 1.25 GiB.")
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "train.log")
        commands = {"oomdoctor diagnose": build_diagnose_command(path), "grep -E": ["grep", "-E", PHRASES, str(path)]}
        if shutil.which("rg"):
            commands["ripgrep"] = ["rg", PHRASES, str(path)]
        for shape, has_warnings in product(args.shapes, (False, True)):
            write_log(path, args.megabytes, shape, has_warnings)
            title = f"{args.megabytes} MB, {shape}" + (", 10 harmless warnings per MB" if has_warnings else "")
            print_ratios(title, measure_median_seconds(commands, args.runs), "grep -E")
            print(f"  peak memory {measure_peak_mebibytes(path):.0f} MiB")


if __name__ == "__main__":
    main()
