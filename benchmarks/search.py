"""Times the verdict, the batch search and the full what-if table, and samples the RAM of all their processes.

Usage: python benchmarks/search.py [gpt2] [keras]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
from timing import measure_median_seconds, print_ratios

from oomdoctor.dryrun.runner import measure_tree_memory

CHECK = [sys.executable, "-m", "oomdoctor", "check", "--format", "json"]
ROOT = Path(__file__).parent.parent
GPT2 = ["--", sys.executable, str(ROOT / "tests" / "workloads" / "gpt2.py")]
LSTM = ["--", sys.executable, str(ROOT / "samples" / "keras" / "sentiment_lstm.py")]
CASES = {
    "gpt2": {
        "verdict alone": ["--gpu", "t4", "--verdict-only", *GPT2, "--batch-size", "4"],
        "verdict and search": ["--gpu", "t4", *GPT2, "--batch-size", "4"],
        "verdict, search and table": ["--gpu", "t4", *GPT2, "--batch-size", "64", "--no-amp"],
    },
    "keras": {
        "verdict alone": ["--gpu", "4GiB", "--verdict-only", *LSTM],
        "verdict, search and table": ["--gpu", "4GiB", *LSTM],
    },
}
SAMPLE_INTERVAL_SECONDS = 0.25


def summarize_check(command: list[str]) -> str:
    """Run `command`, and return its peak RAM and its result. Sampling slows it down, so this run is not timed."""
    peak_bytes = 0
    with (
        tempfile.TemporaryFile("w+") as stdout,
        subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, text=True) as process,
    ):
        while True:
            try:
                progress = process.communicate(timeout=SAMPLE_INTERVAL_SECONDS)[1]
                break
            except subprocess.TimeoutExpired:
                peak_bytes = max(peak_bytes, measure_tree_memory(os.getpid()))
        stdout.seek(0)
        prediction = json.load(stdout)["prediction"]
    return (
        f"{peak_bytes / 1e9:.2f} GB  {progress.count('Tracing')} traces, {len(prediction.get('what_if', ()))} rows; "
        f"{prediction['verdict']}, largest batch {prediction.get('max_batch', '-')}"
    )


def main() -> None:
    print(f"{psutil.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}")
    for job_name in sys.argv[1:] or CASES:
        commands = {name: [*CHECK, *arguments] for name, arguments in CASES[job_name].items()}
        print_ratios(job_name, measure_median_seconds(commands, runs=3), "verdict alone")
        print(" ", summarize_check(commands["verdict, search and table"]), flush=True)


if __name__ == "__main__":
    main()
