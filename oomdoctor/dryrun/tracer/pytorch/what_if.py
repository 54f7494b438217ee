"""What-if patches that apply a remedy to an unmodified script. Each records the equivalent code change."""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint, checkpoint_sequential

from ..fork_point import call_at_fork_point
from ..patching import wrap_function
from ..user_frames import format_user_stack
from . import private_api, state
from .integrations import liger

_ADAPTIVE_OPTIMIZERS = ("Adam", "AdamW", "Adamax", "NAdam", "RAdam", "RMSprop", "Adagrad", "Adadelta")
_autocast_stack = contextlib.ExitStack()  # open from the model call until backward, so that it includes the loss


def install_hooks() -> None:
    call_at_fork_point(_install_patches)


def _install_patches() -> None:
    patch_names = _get_patch_names()
    if patch_names:
        private_api.wrap_backward(_run_backward)
    if "lighter-optimizer" in patch_names:
        for name in _ADAPTIVE_OPTIMIZERS:
            getattr(torch.optim, name).step = _run_adafactor_step
    if "fused-optimizer" in patch_names:
        for optimizer_class in (torch.optim.Adam, torch.optim.AdamW):
            wrap_function(optimizer_class, "step", _run_fused_step)


def _get_patch_names() -> tuple[str, ...]:
    return () if state.recorder.library_applies_patches else state.recorder.options.patches


def patch_model_call(model: Any) -> contextlib.AbstractContextManager[Any]:
    """Apply the enabled patches to `model`, and return the context in which to call it."""
    patch_names = _get_patch_names()
    if "transformers" in sys.modules and not state.recorder.step_count:
        state.recorder.trace.is_loss_fusable |= any(map(liger.has_fused_loss, _find_pretrained_models(model)))
    if patch_names and "oomdoctor_patched" not in vars(model):
        vars(model)["oomdoctor_patched"] = True
        if "efficient-attention" in patch_names:
            _enable_sdpa(model)
        if "checkpoint-activations" in patch_names:
            _enable_checkpointing(model)
        if "fused-loss" in patch_names and not state.recorder.facts.get("trainer_arguments_class"):
            for pretrained in _find_pretrained_models(model):
                liger.fuse_loss(pretrained)
    if "reduce-precision" in patch_names:
        _start_autocast(model)
    if "no-grad" in patch_names and format_user_stack() in state.recorder.options.evaluation_sites:
        state.recorder.record_patch(
            "no-grad", f"with torch.no_grad():  # around {format_user_stack().partition(' ')[0]}"
        )
        return torch.no_grad()  # type: ignore[no-any-return]
    if "offload-activations" in patch_names and model.training:
        state.recorder.record_patch("offload-activations")
        return torch.autograd.graph.save_on_cpu()  # type: ignore[no-any-return]
    return contextlib.nullcontext()


def truncate_tokens(
    model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the arguments of a call of `model`, with the per-token tensors cut to the `sequence_length`."""
    length, input_ids = state.recorder.options.sequence_length, kwargs.get("input_ids")
    if length and args and any(item.main_input_name == "input_ids" for item in _find_pretrained_models(model)):
        input_ids = kwargs.get("input_ids", args[0])
    is_token_batch = isinstance(input_ids, torch.Tensor) and input_ids.dim() > 1 and not input_ids.is_floating_point()
    # With a cache, the inputs of several calls must agree, and `generate` holds the uncut prompt.
    if not length or input_ids is None or not is_token_batch or kwargs.get("past_key_values") is not None:
        return args, kwargs
    state.recorder.record_patch("shorter-sequence")

    def truncate_value(value: Any) -> Any:
        return value[:, :length].contiguous() if getattr(value, "shape", None) == input_ids.shape else value

    return tuple(map(truncate_value, args)), {name: truncate_value(value) for name, value in kwargs.items()}


def _start_autocast(model: Any) -> None:
    _autocast_stack.close()
    if torch.is_autocast_enabled("cuda") or all(weight.dtype != torch.float32 for weight in model.parameters()):
        return
    dtype = torch.bfloat16 if state.recorder.options.capability >= (8, 0) else torch.float16
    _autocast_stack.enter_context(torch.autocast("cuda", dtype=dtype))
    state.recorder.record_patch(
        "reduce-precision", f'with torch.autocast("cuda", dtype={dtype}):  # around the model and the loss'
    )


def _run_backward(original: Any, *args: Any, **kwargs: Any) -> Any:
    _autocast_stack.close()
    return original(*args, **kwargs)


def _find_pretrained_models(model: Any) -> Iterator[Any]:
    """Yield the outermost transformers `PreTrainedModel` instances in `model`."""
    if any(base.__name__ == "PreTrainedModel" for base in type(model).__mro__):
        yield model
    else:
        for child in model.children():
            yield from _find_pretrained_models(child)


def _enable_sdpa(model: Any) -> None:
    for pretrained in _find_pretrained_models(model):
        if private_api.get_attention_implementation(pretrained) != "eager":
            continue
        with contextlib.suppress(ValueError, AttributeError):
            pretrained.set_attn_implementation("sdpa")
        if private_api.get_attention_implementation(pretrained) == "sdpa":
            state.recorder.record_patch("efficient-attention", 'attn_implementation="sdpa"')


def _enable_checkpointing(model: Any) -> None:
    pretrained = [
        submodule for submodule in _find_pretrained_models(model) if submodule.supports_gradient_checkpointing
    ]
    for submodule in pretrained:
        if not submodule.is_gradient_checkpointing:
            submodule.gradient_checkpointing_enable({"use_reentrant": False})
            state.recorder.record_patch(
                "checkpoint-activations", 'model.gradient_checkpointing_enable({"use_reentrant": False})'
            )
    if pretrained:
        return
    blocks = list(_find_repeated_blocks(model, require_container=True)) or list(
        _find_repeated_blocks(model, require_container=False)
    )
    for block in blocks:
        block.forward = functools.partial(checkpoint, block.forward, use_reentrant=False)
    if blocks:
        class_names = " and ".join(sorted({type(block).__name__ for block in blocks}))
        equivalent_code = (
            f"x = torch.utils.checkpoint.checkpoint(block, x, use_reentrant=False)  # for each {class_names} block"
        )
        state.recorder.record_patch("checkpoint-activations", equivalent_code)
        return
    sequential = max(
        (submodule for submodule in model.modules() if type(submodule) is torch.nn.Sequential), key=len, default=()
    )
    if len(sequential) >= 4:
        _checkpoint_sequential(sequential)


def _checkpoint_sequential(sequential: Any) -> None:
    # A segment must not start with an in-place layer.
    segment_counts = sorted(
        range(2, len(sequential) // 2 + 1), key=lambda segment_count: abs(segment_count - math.sqrt(len(sequential)))
    )
    for segment_count in segment_counts:
        segment_size = len(sequential) // segment_count
        if not any(
            getattr(sequential[start], "inplace", False)
            for start in range(0, segment_size * (segment_count - 1), segment_size)
        ):
            sequential.forward = functools.partial(
                checkpoint_sequential, sequential, segment_count, use_reentrant=False
            )
            equivalent_code = (
                f"x = torch.utils.checkpoint.checkpoint_sequential(layers, {segment_count}, x, use_reentrant=False)"
            )
            state.recorder.record_patch("checkpoint-activations", equivalent_code)
            return


def _find_repeated_blocks(module: Any, require_container: bool) -> Iterator[Any]:
    """Yield the outermost submodules of `module` that have children, parameters and a sibling of the same class.

    With `require_container`, yield only the children of a Sequential or a ModuleList.
    """
    submodules = [submodule for submodule in module.children() if any(True for _ in submodule.children())]
    may_hold_blocks = not require_container or isinstance(module, (torch.nn.Sequential, torch.nn.ModuleList))
    for submodule in submodules:
        is_repeated = sum(type(other) is type(submodule) for other in submodules) > 1
        is_container = isinstance(submodule, (torch.nn.ModuleList, torch.nn.ModuleDict))
        if may_hold_blocks and is_repeated and not is_container and any(True for _ in submodule.parameters()):
            yield submodule
        else:
            yield from _find_repeated_blocks(submodule, require_container)


def _run_adafactor_step(optimizer: Any, closure: Any = None) -> Any:
    """Run an Adafactor step on the parameters of `optimizer`, which keeps its groups and its scheduler."""
    if "oomdoctor_adafactor" not in vars(optimizer):
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        optimizer.oomdoctor_adafactor = torch.optim.Adafactor(weights)
        state.recorder.record_patch("lighter-optimizer", "optimizer = torch.optim.Adafactor(model.parameters())")
    return optimizer.oomdoctor_adafactor.step(closure)


def _run_fused_step(original: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
    for group in optimizer.param_groups:
        if not group["fused"]:
            group.update(fused=True, foreach=None)
            equivalent_code = f"optimizer = torch.optim.{type(optimizer).__name__}(..., fused=True)"
            state.recorder.record_patch("fused-optimizer", equivalent_code)
    return original(optimizer, *args, **kwargs)
