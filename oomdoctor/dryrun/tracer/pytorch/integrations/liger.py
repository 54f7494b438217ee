"""Trace `use_liger_kernel=True` and direct imports without the liger-kernel package.

Only the fused loss is modelled, which never holds all logits. The other layers are traced unfused, an upper bound.
"""

from __future__ import annotations

import functools
import importlib.util
import math
import sys
import types
from typing import Any

import torch

from .....common.import_hooks import call_after_import
from ...package_stubs import create_stub, stub_factories
from ...patching import make_stub, wrap_function, wrap_temporarily
from .. import state
from ..private_api import Tensor

# The text models whose loss liger-kernel 0.8 fuses by default. It leaves an unknown type unchanged.
_FUSED_MODEL_TYPES = (
    "gemma", "gemma2", "gemma3_text", "glm4", "llama", "mistral", "mixtral", "olmo2", "phi3", "qwen2", "qwen3",
    "qwen3_moe", "smollm3",
)  # fmt: skip
_MISSING_NOTE = "liger-kernel is not installed here, and a real run needs it."
_PATCH_FUNCTION_PREFIX = "apply_liger_kernel_to_"
_KERNEL_OPTIONS = ("rope", "cross_entropy", "fused_linear_cross_entropy", "rms_norm", "swiglu", "geglu")
_UNFUSED_LAYERS = {
    "LigerCrossEntropyLoss": torch.nn.CrossEntropyLoss,
    "LigerLayerNorm": torch.nn.LayerNorm,
    "LigerRMSNorm": torch.nn.RMSNorm,
}


def install_hooks() -> None:
    call_after_import("transformers.trainer", lambda module: wrap_function(module.Trainer, "__init__", _init_trainer))
    stub_factories["liger_kernel"] = _create_package_stub


def _create_package_stub() -> types.ModuleType:
    state.recorder.add_note(_MISSING_NOTE)
    return create_stub("liger_kernel", _get_stub_member, state.recorder.abort_unsupported)


def _get_stub_member(name: str) -> Any:
    if name.startswith(_PATCH_FUNCTION_PREFIX):
        return functools.partial(_patch_model_type, name.removeprefix(_PATCH_FUNCTION_PREFIX))
    if name in _UNFUSED_LAYERS:
        state.recorder.add_scope("without the savings of Liger's layers", "")
        return _UNFUSED_LAYERS[name]
    if name == "AutoLigerKernelForCausalLM":
        return types.SimpleNamespace(
            from_pretrained=functools.partial(_load_model, "from_pretrained"),
            from_config=functools.partial(_load_model, "from_config"),
        )
    members = {"_apply_liger_kernel_to_instance": _apply_kernels, "LigerFusedLinearCrossEntropyLoss": _FusedLossModule}
    return members.get(name)


def _load_model(method_name: str, *args: Any, **kwargs: Any) -> Any:
    options = {name: kwargs.pop(name) for name in _KERNEL_OPTIONS if name in kwargs}
    model = getattr(importlib.import_module("transformers").AutoModelForCausalLM, method_name)(*args, **kwargs)
    _apply_kernels(model, **options)
    return model


def _patch_model_type(model_type: str, model: Any = None, **options: Any) -> None:
    """Apply the kernels to `model`, or else to each model of `model_type` that is created from now on."""

    def initialize_model(original: Any, created: Any) -> None:
        original(created)
        if created.config.model_type == model_type and hasattr(created, "lm_head"):
            _apply_kernels(created, **options)

    if model is not None:
        _apply_kernels(model, **options)
    else:
        wrap_function(importlib.import_module("transformers").PreTrainedModel, "post_init", initialize_model)


def _init_trainer(original: Any, trainer: Any, *args: Any, **kwargs: Any) -> None:
    is_requested = any(getattr(item, "use_liger_kernel", None) is True for item in (*args, kwargs.get("args")))
    if is_requested and not importlib.util.find_spec("liger_kernel"):
        stub = sys.modules["liger_kernel.transformers"] = types.ModuleType("liger_kernel.transformers")
        vars(stub).update(_apply_liger_kernel_to_instance=_apply_kernels)
        for name in sys.modules.keys() & {"transformers.trainer", "transformers.integrations.liger"}:
            vars(sys.modules[name]).update(is_liger_kernel_available=make_stub(True))
    original(trainer, *args, **kwargs)


def _apply_kernels(model: Any, fused_linear_cross_entropy: bool = True, **_options: Any) -> None:
    state.recorder.add_note(_MISSING_NOTE)
    is_fused = fused_linear_cross_entropy and fuse_loss(model)
    state.recorder.add_scope("with only the loss fused by Liger" if is_fused else "without Liger's savings", "")


def has_fused_loss(model: Any) -> bool:
    return model.config.model_type in _FUSED_MODEL_TYPES and hasattr(model, "lm_head")


def fuse_loss(model: Any) -> bool:
    """Give the transformers `model` Liger's loss. Return False if Liger has none for it."""
    if not has_fused_loss(model):
        return False

    def compute_loss(_original: Any, logits: Tensor, *_args: Any, **_kwargs: Any) -> Tensor:
        if "fused-loss" in state.recorder.options.patches:
            state.recorder.record_patch("fused-loss")
        return _FusedLoss.apply(logits.flatten(0, -2), model.lm_head.weight)  # `logits` are the hidden states

    def run_forward(original: Any, *args: Any, skip_logits: bool | None = None, **kwargs: Any) -> Any:
        if kwargs.get("labels") is None or not (model.training if skip_logits is None else skip_logits):
            return original(*args, **kwargs)
        with (
            wrap_temporarily(model.lm_head, "forward", lambda _, hidden_states: hidden_states),
            wrap_temporarily(model, "loss_function", compute_loss),
        ):
            outputs = original(*args, **kwargs)
        return type(outputs)(**{**outputs, "logits": None}) if isinstance(outputs, dict) else outputs

    wrap_function(model, "forward", run_forward)
    return True


class _FusedLoss(torch.autograd.Function):  # type: ignore[misc]
    """Allocates as Liger's fused linear cross-entropy, which computes both gradients in the forward pass."""

    @staticmethod
    def forward(context: Any, hidden_states: Tensor, weight: Tensor) -> Tensor:
        gradients = [torch.empty_like(item) if item.requires_grad else None for item in (hidden_states, weight)]
        context.save_for_backward(*gradients)
        chunk_count = math.ceil(weight.size(0) / weight.size(1))
        chunk = hidden_states[: 1 << (math.ceil(len(hidden_states) / chunk_count) - 1).bit_length()]
        logits = chunk @ weight.t()
        if gradients[1] is not None:
            gradients[1] += (logits.t() @ chunk).float()
        return logits.sum().float()

    @staticmethod
    def backward(context: Any, _gradient: Tensor) -> Any:
        return context.saved_tensors


class _FusedLossModule(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, *_args: Any, reduction: str = "mean", **_options: Any) -> None:
        super().__init__()
        self._reduction = reduction

    def forward(self, lin_weight: Tensor, _input: Tensor, target: Tensor, bias: Tensor = None) -> Tensor:
        loss = _FusedLoss.apply(_input, lin_weight)
        return loss.expand(target.shape) if self._reduction == "none" else loss
