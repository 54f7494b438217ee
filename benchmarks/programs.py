"""Times the verdict on training programs beside the imports of each one's script.

    python benchmarks/programs.py PROGRAMS.yaml [NAME ...]

The file is a list of entries with a `name`, a `directory` and a `command`, which must run a Python file. The imports
are the unconditional ones of that file and of its `main`. They are run once before they are timed.
"""

import argparse
import ast
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import yaml
from timing import measure_median_seconds

from oomdoctor.dryrun.command import parse_job_command, split_command

CHECK = [sys.executable, "-m", "oomdoctor", "check", "--gpu", "24GiB", "--verdict-only", "--format", "json", "--"]


def measure_import_seconds(command: list[str]) -> float:
    job = parse_job_command(command)
    script = Path(job.script).absolute()
    statements = ast.parse(script.read_bytes()).body
    statements += [child for node in statements if getattr(node, "name", "") == "main" for child in node.body]
    imports = [node for node in statements if isinstance(node, (ast.Import, ast.ImportFrom))]
    source = ast.unparse(ast.Module(imports, []))
    source = f"import sys; sys.path.insert(0, {str(script.parent)!r}); exec({source!r})"
    import_command = ["env", *(f"{name}={value}" for name, value in job.environment), *job.python, "-c", source]
    return measure_median_seconds({"imports": import_command}, runs=1)["imports"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    ratios = []
    for program in yaml.safe_load(args.programs.read_bytes()):
        if args.names and program["name"] not in args.names:
            continue
        os.chdir(program["directory"])
        command = split_command(program["command"])
        import_seconds = measure_import_seconds(command)
        start = time.perf_counter()
        report = subprocess.run([*CHECK, *command], stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
        seconds, prediction = time.perf_counter() - start, json.loads(report)["prediction"]
        ratios.append(seconds / import_seconds)
        print(
            f"{program['name']:<24} {seconds:5.1f} s  {ratios[-1]:5.2f} x imports of {import_seconds:4.1f} s  "
            f"{prediction['verdict']}, {(prediction.get('needed_bytes') or 0) / 2**30:.3f} GiB",
            flush=True,
        )
    print(f"median {statistics.median(ratios):.2f} x, maximum {max(ratios):.2f} x")


if __name__ == "__main__":
    main()
