import math

import pytest

from oomdoctor.trace import queries
from oomdoctor.trace.format import AllocateEvent
from oomdoctor.trace.replay import replay_trace
from tests.dryrun.tracer.sharded_variants import ALL_VARIANTS, compute_variant_peaks, measure_variant_peaks
from tests.dryrun.tracer.tracing import SCRIPTS, MiB, trace_source, trace_to_completion

torch = pytest.importorskip("torch")

_QUICK_VARIANTS = ("fsdp1-meta-tied-gather", "fsdp2-meta-clip", "fsdp2-hybrid:3")


@pytest.mark.skipif(torch.cuda.is_available(), reason="the script would take the GPU")
@pytest.mark.parametrize("variants", [_QUICK_VARIANTS, pytest.param(ALL_VARIANTS, marks=pytest.mark.slow)])
def test_peak_of_each_rank_matches_real_cpu_tensors(tmp_path, variants):
    trace = trace_to_completion(tmp_path, SCRIPTS / "sharded.py", *variants)
    assert compute_variant_peaks(trace) == pytest.approx(measure_variant_peaks(*variants), rel=0.005)
    assert trace.facts["sharded"] and not trace.conditions
    assert len({event.stream for event in trace.events if type(event) is AllocateEvent}) > 2
    # In the other variants, a gradient that is added to an earlier one counts as a temporary of the backward pass.
    if variants == _QUICK_VARIANTS:  # the only activations are batches of 96 rows, and scalars
        activations = [item for item in trace.allocations if item.category == "activations" and item.size > 1024]
        assert {item.shape[0] for item in activations} == {96}


def get_state_bytes(trace):
    """Return the bytes of each category at the end of the second optimizer step."""
    return queries.compute_breakdown_at(trace, queries.find_step_ends(trace)[1])


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="the script would take the GPU")
def test_first_rank_bounds_ranks_with_more_trainable_weights(tmp_path):
    measured_peaks = measure_variant_peaks(*(f"fsdp1-frozen:{rank}" for rank in range(4)))
    trace = trace_to_completion(tmp_path, SCRIPTS / "sharded.py", "fsdp1-frozen")
    assert measured_peaks[0] < 0.9 * max(measured_peaks)
    assert compute_variant_peaks(trace) == pytest.approx([max(measured_peaks)], rel=0.005)
    assert any("largest share" in note for note in trace.notes)


@pytest.mark.parametrize(
    ("launcher_options", "script_options", "shard_count"),
    [
        # Hybrid sharding stays within each of the two nodes.
        ("--use_fsdp --fsdp_version 1 --fsdp_sharding_strategy HYBRID_SHARD", "", 4),
        pytest.param("--use_fsdp --fsdp_version 2", "", 8, marks=pytest.mark.slow),
        pytest.param("--use_fsdp --fsdp_version 2 --fsdp_offload_params true", "", math.inf, marks=pytest.mark.slow),
        pytest.param("", "--fsdp full_shard", 8, marks=pytest.mark.slow),
    ],
)
def test_trainer_shards_as_configured(tmp_path, launcher_options, script_options, shard_count):
    pytest.importorskip("accelerate")
    pytest.importorskip("transformers")
    if launcher_options:
        launcher_options += " --fsdp_auto_wrap_policy TRANSFORMER_BASED_WRAP"
        launcher_options += " --num_machines 2 --machine_rank 0 --num_processes 8"
    trace = trace_to_completion(
        tmp_path,
        SCRIPTS / "sharded_trainer.py",
        *f"--output_dir output --report_to none --per_device_train_batch_size 1 {script_options}".split(),
        world_size=8,
        node_count=2,
        accelerate_options=tuple(launcher_options.split()),
    )
    weight_bytes = 4 * (2 * 1024 * 512 + 2 * (4 * 512 * 512 + 3 * 512 * 1024))
    state_bytes = get_state_bytes(trace)
    assert [state_bytes[category] for category in ("weights", "gradients", "optimizer")] == pytest.approx(
        [factor * weight_bytes / shard_count for factor in (1, 1, 2)], abs=0.001 * weight_bytes
    )
    assert not trace.conditions


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["FSDPStrategy", "ModelParallelStrategy"])
def test_lightning_shards_over_its_devices(tmp_path, strategy):
    pytest.importorskip("lightning")
    trace = trace_to_completion(tmp_path, SCRIPTS / "sharded_lightning.py", strategy, gpu_count=4)
    state_bytes = get_state_bytes(trace)
    assert (state_bytes["weights"], state_bytes["optimizer"]) == (4 * MiB, 8 * MiB)


@pytest.mark.slow
def test_sharded_and_full_checkpoints_are_saved_and_loaded(tmp_path):
    trace = trace_to_completion(tmp_path, SCRIPTS / "sharded_checkpoints.py", world_size=4)
    assert trace.facts["steps_done"] == 3 and not trace.conditions


def test_streams_have_separate_pools_and_work_of_other_ranks_is_untraced(tmp_path):
    source = """import torch
torch.distributed.init_process_group("nccl")
with torch.cuda.stream(torch.cuda.Stream()):
    prefetched = torch.empty(20 * 2**20, dtype=torch.uint8, device="cuda")
prefetched.record_stream(torch.cuda.current_stream())
del prefetched
torch.empty(20 * 2**20, dtype=torch.uint8, device="cuda")
torch.distributed.send(torch.empty(50 * 2**20, device="cuda"), 1)
rank = torch.distributed.get_rank()
if rank == 0:
    torch.ones(1).cuda()
if rank == -1 or rank > 1:
    torch.ones(1).cuda()
if rank == 1:
    print(rank)
if torch.cuda.is_available() and rank == torch.distributed.get_world_size() - 1:
    torch.ones(1).cuda()
"""
    trace = trace_source(tmp_path, source, world_size=2)
    assert replay_trace(trace)[:2] == (200 * MiB, 242 * MiB)
    assert (trace.margin, trace.margin_reason) == (0.1, "the timing of CUDA streams")
    assert [(condition.kind, condition.line) for condition in trace.conditions] == [
        ("untraced", "train.py:8"),
        ("untraced", "train.py:16"),
    ]


@pytest.mark.slow
def test_pipeline_parallelism_is_unsupported(tmp_path):
    source = """import torch
from torch.distributed.pipelining import PipelineStage
torch.distributed.init_process_group("nccl")
PipelineStage(torch.nn.Linear(8, 8).cuda(), 0, 2, torch.device("cuda"))
"""
    outcome = trace_source(tmp_path, source, world_size=2).outcome
    assert (outcome.status, outcome.line) == ("unsupported", "train.py:4") and "pipeline" in outcome.reason
