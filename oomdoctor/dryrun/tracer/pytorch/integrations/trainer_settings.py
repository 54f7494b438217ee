"""What-if patches that are settings of Transformers: those of `TrainingArguments` and of `from_pretrained`."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any

import torch

from .....common.import_hooks import call_after_import
from ....recipe.settings import get_compute_dtype
from ...fork_point import call_at_fork_point
from ...patching import wrap_function
from .. import state


def install_hooks() -> None:
    call_after_import(
        "transformers.training_args",
        lambda module: wrap_function(module.TrainingArguments, "__post_init__", _apply_settings),
    )
    call_at_fork_point(_install_patches)


def _install_patches() -> None:
    if "4-bit-weights" in state.recorder.options.patches:
        call_after_import("transformers.modeling_utils", _patch_from_pretrained)
    if "eval-accumulation" in state.recorder.options.patches:
        call_after_import(
            "transformers.trainer_pt_utils",
            lambda module: wrap_function(module.EvalLoopContainer, "to_cpu_and_numpy", _keep_last_batch),
        )


def _keep_last_batch(original: Any, container: Any) -> None:
    """Discard the earlier batches of `container`: concatenating their logits would fill this machine's RAM."""
    if container.tensors is not None:
        container.arrays = None
    original(container)


def _apply_settings(original: Any, arguments: Any) -> None:
    recorder, options = state.recorder, state.recorder.options
    recorder.trace.is_batch_size_settable = True
    recorder.facts.update(
        trainer_arguments_class=type(arguments).__name__,
        trainer_accumulation_steps=arguments.gradient_accumulation_steps,
    )
    if options.batch_size:
        arguments.per_device_train_batch_size = options.batch_size
    if options.sequence_length and hasattr(arguments, "max_length"):  # TRL
        arguments.max_length = options.sequence_length
        recorder.record_patch("shorter-sequence")
    if "eval-accumulation" in options.patches and arguments.eval_accumulation_steps != 1:
        arguments.eval_accumulation_steps = 1
        recorder.record_patch("eval-accumulation")
    has_liger = "liger_kernel" in sys.modules or bool(importlib.util.find_spec("liger_kernel"))
    recorder.trace.is_loss_fusable |= has_liger
    if "fused-loss" in options.patches:
        arguments.use_liger_kernel = True
        if importlib.util.find_spec("liger_kernel"):  # otherwise its stub records the patch
            recorder.record_patch("fused-loss")
    if "shard-or-offload" in options.patches and not arguments.fsdp:
        arguments.fsdp = "full_shard auto_wrap"
        recorder.record_patch("shard-or-offload")
    original(arguments)


def _patch_from_pretrained(modeling: Any) -> None:
    original = modeling.PreTrainedModel.from_pretrained.__func__

    def from_pretrained(model_class: Any, *args: Any, **kwargs: Any) -> Any:
        import transformers

        if not kwargs.get("quantization_config"):
            kwargs["quantization_config"] = transformers.BitsAndBytesConfig(
                load_in_4bit=True,
                bnb_4bit_use_double_quant=True,
                bnb_4bit_compute_dtype=getattr(torch, get_compute_dtype(state.recorder.options.capability)),
            )
            state.recorder.record_patch("4-bit-weights")
        return original(model_class, *args, **kwargs)

    modeling.PreTrainedModel.from_pretrained = classmethod(from_pretrained)
