"""Times `oomdoctor check` beside its peers, and tests the allocation benchmark on a stub GPU with a known limit.

python -m benchmarks.check PEERS_BIN    # the directory that holds cuda-doctor, env-doctor and nvitop
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import measure_median_seconds, print_ratios
from oomdoctor.model.units import GiB, MiB
from tests.probe.stubs.driver import StubDriver, StubGpu, build_libraries, make_xorg_process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, metavar="PEERS_BIN")
    parser.add_argument("--runs", type=int, default=15)
    args = parser.parse_args()
    check_command = [str(Path(sys.executable).with_name("oomdoctor")), "check"]
    commands = {
        "cuda-doctor": [str(args.peers / "cuda-doctor"), "diagnose"],
        "env-doctor": [str(args.peers / "env-doctor"), "check"],
        "nvitop": [str(args.peers / "nvitop"), "--once"],
        "oomdoctor check --no-bench": [*check_command, "--no-bench"],
        "oomdoctor check": check_command,
    }
    print_ratios("This machine", measure_median_seconds(commands, args.runs), "nvitop")

    with tempfile.TemporaryDirectory() as name:
        gpu = StubGpu(total=80 * GiB, processes=[make_xorg_process(GiB)], unallocatable=3333 * MiB, largest=30 * GiB)
        os.environ.update(StubDriver(Path(name), build_libraries(Path(name)), [gpu]).environment)
        del commands["env-doctor"]  # it calls functions that the stub lacks
        print_ratios(
            "A stub GPU of 80 GiB, whose calls take no time", measure_median_seconds(commands, args.runs), "nvitop"
        )
        report = json.loads(
            subprocess.run([*check_command, "--format", "json"], capture_output=True, check=False).stdout
        )
        error_bytes = gpu.free - gpu.context - gpu.unallocatable - report["gpus"][0]["benchmark"]["allocatable_bytes"]
        print(f"  the true limit lies {error_bytes / MiB:g} MiB above the measured one")
        Path(f"/tmp/oomdoctor-{gpu.uuid}.lock").unlink()


if __name__ == "__main__":
    main()
