"""Prepares the built-in job of `oomdoctor check --model`, and selects the hardware for it if the user names none."""

from __future__ import annotations

import shlex
import subprocess
import sys

from oomdoctor.dryrun.command import JobCommand, build_recipe_job, find_missing_packages, list_interpreters
from oomdoctor.dryrun.recipe import model_config
from oomdoctor.dryrun.recipe.settings import Recipe
from oomdoctor.dryrun.result import DryRunResult
from oomdoctor.dryrun.runner import JobVariant, ProgressCallback, TraceRunner
from oomdoctor.dryrun.sandbox.config import Sandbox
from oomdoctor.dryrun.whatif.sharding import trace_min_shard_count
from oomdoctor.errors import InputError
from oomdoctor.trace.gpu_specs import GpuSpec, find_gpu, list_suggested_gpus
from oomdoctor.trace.prediction import Prediction

_CLUSTER_GPU_NAME = "a100-80"  # the GPU that is counted if no single one is enough


def prepare_recipe_job(recipe: Recipe, batch_size: int, sequence_length: int | None) -> JobCommand:
    """Return the job for `recipe`, completed from the configuration of `recipe.model`, or raise InputError."""
    path = model_config.find_local_config(recipe.model)
    if not path:
        path = model_config.download_config(recipe.model, _select_interpreter(recipe), recipe.trust_remote_code)
    config = model_config.read_config(path, recipe.model)
    weight_bits = model_config.get_checkpoint_bits(config, recipe.model) or recipe.weight_bits
    recipe = recipe._replace(config_path=str(path), weight_bits=weight_bits)
    if weight_bits and recipe.method == "full":
        raise InputError(f"weights in {weight_bits} bits cannot be trained; give --method qlora, or use 16-bit ones.")
    if weight_bits and recipe.offloads_state:
        raise InputError(f"--offload does not apply to weights in {weight_bits} bits.")
    if recipe.uses_fsdp and recipe.optimizer == "adafactor":
        raise InputError("Transformers' Adafactor does not work with FSDP2; use one GPU and no --offload, or adamw.")
    if weight_bits and sys.platform == "win32":
        raise InputError("quantized weights cannot be traced on Windows; run this command under WSL.")
    length = sequence_length or model_config.get_default_length(config)
    return build_recipe_job(_select_interpreter(recipe), recipe, batch_size, length)


def _select_interpreter(recipe: Recipe) -> str:
    missing_packages = {}
    for python in list_interpreters():
        missing_packages[python] = find_missing_packages(python, recipe.required_packages)
        if not missing_packages[python]:
            return python
    python, names = min(missing_packages.items(), key=lambda item: len(item[1]))
    join_words = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    raise InputError(
        f"--model with --method {recipe.method_name} needs {', '.join(names)}; CPU builds will do. Activate "
        "an environment that has them, or install them with: "
        f"{join_words([python, '-m', 'pip', 'install', *names])}"
    )


def select_smallest_gpu(
    job: JobCommand, sandbox: Sandbox, timeout_seconds: float, on_progress: ProgressCallback | None = None
) -> DryRunResult:
    """Return the result on the smallest suggested GPU that fits, or else on the fewest cluster GPUs that do.

    If nothing fits, the result is that on the largest suggested GPU.
    """
    recipe = job.recipe
    assert recipe
    results: dict[GpuSpec, DryRunResult] = {}

    def trace_on_gpu(gpu: GpuSpec) -> DryRunResult:
        gpu_job = job.replace_recipe(recipe._replace(gpu_count=gpu.device_count))
        # The recipe's allocations depend on the GPU only through its count and its generation.
        run = next((result.run for other, result in results.items() if _have_equal_traces(gpu, other)), None)
        if not run:
            with TraceRunner(gpu, sandbox, timeout_seconds, on_progress) as runner:
                run = runner.start_trace(
                    JobVariant(gpu_job), f"{job.script} on {gpu.device_count} × {gpu.name}"
                ).result()
        prediction = Prediction(run.trace, gpu) if run.trace.outcome.is_usable else None
        results[gpu] = DryRunResult(gpu_job, None, run, prediction, has_gpu=bool(prediction), is_gpu_selected=True)
        return results[gpu]

    cluster_gpu = find_gpu(_CLUSTER_GPU_NAME)
    result = trace_on_gpu(cluster_gpu)
    if not (baseline := result.prediction):
        return result
    for gpu in list_suggested_gpus():
        if baseline.peak_allocated < gpu.free_bytes and (result := trace_on_gpu(gpu)).verdict == "fits":
            return result
    if not recipe.weight_bits:
        sharded = trace_min_shard_count(
            baseline, lambda n: trace_on_gpu(cluster_gpu._replace(device_count=n)).prediction
        )
        if sharded:
            return results[sharded.gpu]
    return trace_on_gpu(list_suggested_gpus()[-1])


def _have_equal_traces(gpu: GpuSpec, other: GpuSpec) -> bool:
    return (gpu.device_count, gpu.capability[0]) == (other.device_count, other.capability[0])
