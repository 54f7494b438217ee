"""Trace PyTorch by mapping the 'cuda' device to 'meta'. See docs/dry-run-design.md."""

from __future__ import annotations

import torch

from ..recorder import Recorder
from . import (
    attention,
    autocast,
    checkpoints,
    cuda_overrides,
    custom_kernels,
    data_parallel,
    dataloader,
    device_mode,
    distributed,
    fake_cuda,
    fsdp,
    host_tensors,
    image_pipelines,
    integrations,
    module_calls,
    module_tracking,
    rnn,
    sharded_checkpoints,
    state,
    step_tracking,
    storages,
    streams,
    what_if,
    workspaces,
)


def install_hooks(recorder: Recorder) -> None:
    state.recorder = recorder
    recorder.loop_controller.phases.is_enabled = True
    recorder.facts.update(framework="pytorch", framework_version=str(torch.__version__), device="cuda")
    torch.manual_seed(0)  # two traces must shuffle identically
    torch.distributions.Distribution.set_default_validate_args(False)  # placeholder probabilities may not sum to 1

    # First, so that no later step can initialize the real driver.
    fake_cuda.install_hooks()
    # These patch disjoint functions, so they can be installed in any order.
    independent_components = (
        storages,
        host_tensors,
        workspaces,
        streams,
        cuda_overrides,
        attention,
        rnn,
        autocast,
        module_tracking,
        module_calls,
        checkpoints,
        image_pipelines,
        data_parallel,
        distributed,
        fsdp,
        sharded_checkpoints,
        integrations,
        custom_kernels,
    )
    for component in independent_components:
        component.install_hooks()
    # Finish callbacks run in this order, so notes on optimizers precede notes on loaders.
    step_tracking.install_hooks()
    dataloader.install_hooks()
    # A later wrapper runs outside an earlier one: autocast must end before step tracking enters "backward".
    what_if.install_hooks()
    # Last, because it activates the modes, which would otherwise intercept the calls made during installation.
    device_mode.install_hooks()
