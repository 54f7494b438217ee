"""Infers the phase, the memory category and the user's source line from the stack of an allocation."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from oomdoctor.common.user_code import find_package_path
from oomdoctor.model.enums import MemoryCategory, Phase

if TYPE_CHECKING:
    from oomdoctor.snapshot.messages import Stack, StackFrame

# These patterns are searched in "PATH:FUNCTION". The innermost match decides, because Lightning runs the forward pass
# inside the optimizer's step. They are compiled on import, while the worker is still loading the snapshot.
_PHASE_PATTERNS: dict[Phase, re.Pattern[str]] = {
    "forward": re.compile(r"/module\.py:_call_impl$|:(?:forward|closure|training_step|compute_loss)$"),
    "optimizer": re.compile(r"/(?:torch|torchao|bitsandbytes)/optim/|/deepspeed/(?:ops/adam/|runtime/.*:step$)"),
}
_CATEGORY_PATTERNS: dict[MemoryCategory, re.Pattern[str]] = {
    "optimizer": _PHASE_PATTERNS["optimizer"],
    "gradients": re.compile(r"/distributed\.py:_ddp_init_helper$|/torch/distributed/.*fsdp/.*:\w*reduce"),
    "weights": re.compile(
        r"/module\.py:(?:_apply|load_state_dict)$|/torch/nn/(?:modules/.*:__init__$|parameter\.py:)"
        r"|/modeling_\w+\.py:__init__$|/torch/distributed/.*fsdp/.*:(?!\w*(?:forward|backward|hook))"
        r"|/core_model_loading\.py:|:(?:from_pretrained|set_module_tensor_to_device|load_model|create_weights)$"
    ),
}
# It overrides the other phases, because activation checkpointing repeats the forward pass inside it.
_BACKWARD_PATTERN = re.compile(
    r"/autograd/(?:__init__|graph)\.py:(?:backward|grad|_engine_run_backward)$|/checkpoint\.py:unpack_hook$|:backward$"
)
_WORKSPACE_FUNCTIONS = (
    "at::cuda::getNewWorkspace",
    "at::cuda::setWorkspaceForHandle",
    "at::native::allocate_workspace",
)


class StackInfo(NamedTuple):
    phase: Phase | None = None
    category: MemoryCategory | None = None  # set only if the stack alone determines it
    line: str = ""  # the innermost user frame: "train.py:45"
    library_line: str = ""  # the innermost frame below `line` in a library other than PyTorch
    operation: str = ""  # the innermost ATen operator; known only from C++ frames
    python_frames: Stack = ()  # innermost first, with forward slashes


class _FrameInfo(NamedTuple):
    phase: Phase | None
    category: MemoryCategory | None
    package: str  # "" for user code


def classify_stack(stack: Stack) -> StackInfo:
    python_frames = tuple(
        (path.replace("\\", "/"), line, name) for path, line, name in stack if _is_python_frame(path, line)
    )
    native_names = [name for path, line, name in stack if not _is_python_frame(path, line)]
    frames = [_classify_frame(path, name) for path, _, name in python_frames]
    phases = [frame.phase for frame in frames if frame.phase]
    # The frames outside the innermost forward call describe its caller, not this allocation.
    inner_count = next((index for index, frame in enumerate(frames) if frame.phase == "forward"), len(frames))
    category = next((frame.category for frame in frames[:inner_count] if frame.category), None)
    if any(name.startswith(_WORKSPACE_FUNCTIONS) for name in native_names):
        category = "workspace"
    phase: Phase | None = phases[0] if phases else "loading" if category == "weights" else None
    if "backward" in phases or any(name.startswith("torch::autograd::Engine::") for name in native_names):
        phase = "backward"
    user_index = next((index for index, frame in enumerate(frames) if not frame.package), len(frames))
    library_frames = (python_frames[i] for i in range(user_index) if frames[i].package != "torch")
    operations = (name.split("::")[2] for name in native_names if name.startswith("at::_ops::"))
    return StackInfo(
        phase,
        category,
        _format_frame(python_frames[user_index]) if user_index < len(frames) else "",
        next(map(_format_frame, library_frames), ""),
        next((name for name in operations if not name.startswith(("empty", "resize"))), ""),
        python_frames,
    )


def _is_python_frame(path: str, line: int) -> bool:
    return path.endswith(".py") or (path.startswith("<") and line > 0)  # GCC has "<artificial>:0"


@cache
def _classify_frame(path: str, function: str) -> _FrameInfo:
    text = f"/{path}:{function}"
    phases = (phase for phase, pattern in _PHASE_PATTERNS.items() if pattern.search(text))
    categories = (category for category, pattern in _CATEGORY_PATTERNS.items() if pattern.search(text))
    is_compiled = "/torchinductor_" in path or path.startswith("<eval_with_key>")
    package = "torch" if is_compiled else find_package_path(path).strip("/").partition("/")[0]
    phase = "backward" if _BACKWARD_PATTERN.search(text) else next(phases, None)
    return _FrameInfo(phase, next(categories, None), package)


def _format_frame(frame: StackFrame) -> str:
    return f"{frame[0].rpartition('/')[2][-60:]}:{frame[1]}"
