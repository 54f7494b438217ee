"""Measures the process time of diagnosing a short log, relative to importing rich, yaml and regex."""

import sys
import tempfile
import timeit
from pathlib import Path

from timing import measure_median_seconds, print_ratios

import oomdoctor

SAMPLES = Path(__file__).parent.parent / "samples"
COMMAND = str(Path(sys.executable).with_name("oomdoctor"))
# Only a TTY gets colours, so this program patches `isatty`.
FAKE_TTY_PROGRAM = "import sys; from oomdoctor.cli import main; sys.stdout.isatty = lambda: True; main(sys.argv[1:])"


def main() -> None:
    log = str(SAMPLES / "pytorch/training-step.log")
    commands = {
        "imports": [sys.executable, "-c", "import rich.console, yaml, regex"],
        "diagnose, on a terminal": [sys.executable, "-c", FAKE_TTY_PROGRAM, "diagnose", log],
        "diagnose, piped": [COMMAND, "diagnose", log],
        "diagnose --no-live --format json": [COMMAND, "diagnose", "--no-live", "--format", "json", log],
        "diagnose, a Theano log": [COMMAND, "diagnose", str(SAMPLES / "theano/validation-in-one-piece.log")],
        "explain, a search": [COMMAND, "explain", "fails after the first epoch"],
    }
    print_ratios("A paste", measure_median_seconds(commands), "imports")
    with tempfile.TemporaryDirectory() as directory:
        # A cache directory below a file can be neither read nor written.
        (blocker := Path(directory, "file")).touch()
        uncached_command = ["env", f"XDG_CACHE_HOME={blocker}", *commands["diagnose, piped"]]
        commands = {"imports": commands["imports"], "diagnose, piped": uncached_command}
        print_ratios("No cache: a checkout parses the rules", measure_median_seconds(commands, runs=3), "imports")
    texts = [path.read_text("utf-8") for path in SAMPLES.rglob("*.log")]
    seconds = min(timeit.repeat(lambda: [oomdoctor.diagnose(text) for text in texts], number=1, repeat=5))
    print(f"  oomdoctor.diagnose(text), warm: {seconds / len(texts) * 1000:.1f} ms a log")


if __name__ == "__main__":
    main()
