"""The tracer's input and output. Both processes load this module, so it needs only the standard library."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..trace.format import Trace, convert_lists_to_tuples, decode_columns, encode_columns

RunStatus = Literal[
    "finished", "cut-short", "failed", "timed-out", "nothing-on-device", "never-stepped", "needs-network", "unsupported"
]
_BOOTSTRAP_PATH = Path(os.path.abspath(__file__)).parent / "tracer" / "bootstrap.py"
# The options that may differ between a trace and those that are forked from it. See tracer/fork_point.py.
VARIANT_OPTIONS = frozenset(
    ("trace_path", "progress_path", "max_steps", "patches", "evaluation_sites", "batch_size", "sequence_length")
)


def get_tracer_arguments(command: list[str]) -> list[str]:
    """Return the options and the target in `command`, a result of `TracerOptions.build_command`."""
    return command[command.index(str(_BOOTSTRAP_PATH)) + 1 :]


def count_program_arguments(target: Sequence[str]) -> int:
    """Return how many leading items of `target` name the program: 2 for ["-m", "module", ...], and 1 otherwise."""
    return 2 if target[0] == "-m" else 1


@dataclass(frozen=True)
class TracerOptions:
    trace_path: str
    progress_path: str = ""  # the tracer appends one line per step
    gpu_name: str = "GPU"
    total_bytes: int = 16 * 2**30
    capability: tuple[int, int] = (8, 0)
    gpu_count: int = 1  # the GPUs that the script sees, unless a node has more ranks
    is_gpu_count_known: bool = False  # if True, an index beyond the count is an error
    # The free bytes beside the context, and the total bytes, of each GPU. The last pair applies to all further GPUs.
    device_sizes: tuple[tuple[int, int], ...] = ()
    # oomdoctor's own CUDA_VISIBLE_DEVICES. Only another value, set by the command or the script, lowers `gpu_count`.
    inherited_visible_devices: str | None = None
    # The limits count steps and operations, not seconds, so that tracing is deterministic.
    max_loader_steps: int = 3  # optimizer steps (or batches, without an optimizer) after which a loader is truncated
    max_steps: int = 2000  # optimizer steps after which the run ends
    max_operations: int = 150_000  # operations after which the run ends, once its first evaluation has completed
    timeout_seconds: float = 0  # if positive, the trace so far is saved before this time has passed
    patches: tuple[str, ...] = ()  # the ids of the what-if changes to apply
    evaluation_sites: tuple[str, ...] = ()  # the call sites for the no_grad patch, from an earlier trace
    batch_size: int = 0  # if positive, overrides the script's batch size; see `ScriptTrace.is_batch_size_settable`
    sequence_length: int = 0  # if positive, token batches are truncated to it, as the patch "shorter-sequence"
    world_size: int = 0  # if positive, the script gets the environment variables that torchrun sets for `rank`
    rank: int = 0  # the rank to trace
    ram_bytes: int = 0  # the RAM that is available on the target machine; 0 if it is unknown
    node_count: int = 1  # the nodes over which the ranks are spread
    accelerate_options: tuple[str, ...] = ()  # if not empty, accelerate derives its variables from these options

    def build_command(self, python: Sequence[str], target: Sequence[str]) -> list[str]:
        """Return the command that traces `target`, which is ["train.py", *args] or ["-m", "module", *args]."""
        return [*python, str(_BOOTSTRAP_PATH), json.dumps(asdict(self)), *target]

    @classmethod
    def from_json(cls, text: str) -> TracerOptions:
        return cls(**convert_lists_to_tuples(json.loads(text)))


class Assumption(NamedTuple):
    """A placeholder that the tracer substituted for a tensor value or a size that it cannot compute."""

    description: str  # "a float read as 1.0"
    line: str
    occurrence_count: int
    decides_size: bool = True  # False for a value that the script only reads, such as a loss


class Condition(NamedTuple):
    """A qualification of the verdict.

    The `kind` "limit" restricts a `fits`, and its `text` continues that word: "for batches up to 16 × 1,380 tokens".
    "scope" qualifies the figure under any verdict: "in eager execution".
    "untraced" is work that the trace omits, which leaves only `does-not-fit` or `unknown`. Its `text` is a sentence.
    """

    text: str
    line: str = ""
    kind: Literal["limit", "scope", "untraced"] = "limit"


class SampledInput(NamedTuple):
    """The largest batch that was read from a loader whose other batches may be larger."""

    shape: tuple[int, ...]
    is_tokens: bool
    sample_count: int  # the samples that were read
    loop_index: int  # index into `Trace.loops`


class HostPeak(NamedTuple):
    """The RAM of one process at its peak, either before or after its model first runs."""

    is_loading: bool
    resident_bytes: int  # anonymous memory, as measured; 0 if the platform gives none
    tensor_bytes: int  # CPU tensors that the tracer left unallocated
    line: str = ""
    packages: tuple[str, ...] = ()  # on the stack
    is_saving: bool = False

    @property
    def total_bytes(self) -> int:
        return self.resident_bytes + self.tensor_bytes


class RunOutcome(NamedTuple):
    status: RunStatus
    reason: str = ""  # one sentence, which may quote the script's exception
    line: str = ""
    has_reached_end: bool = False  # with "cut-short": iterations were skipped, but the script ran to its end

    @property
    def is_usable(self) -> bool:
        """Whether the trace supports a verdict."""
        return self.status in ("finished", "cut-short")


@dataclass
class ScriptTrace(Trace):
    """A trace recorded by running a script, with the outcome of that run."""

    outcome: RunOutcome
    guesses: list[Assumption] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    sampled_inputs: list[SampledInput] = field(default_factory=list)
    host_peaks: list[HostPeak] = field(default_factory=list)
    traced_rank: int = 0  # in the process group, which a script may choose regardless of `TracerOptions.rank`
    shapes_varied: bool = False  # batch shapes differed, so an untraced batch may be larger
    applied_patches: dict[str, str] = field(default_factory=dict)  # each effective patch, and the equivalent code
    evaluation_sites: list[str] = field(default_factory=list)  # calls that build a graph that no backward pass uses
    is_batch_size_settable: bool = False  # `TracerOptions.batch_size` takes effect
    is_loss_fusable: bool = False  # the patch "fused-loss" may take effect
    script_options: dict[str, int] = field(default_factory=dict)  # each declared flag, with its integer value or 0
    calling_packages: list[str] = field(default_factory=list)  # on the stack at a model's first call, outermost first
    model_summary: dict[str, Any] = field(default_factory=dict)  # the architecture that a built-in recipe loaded
    notes: list[str] = field(default_factory=list)  # sentences on how a real run would differ
    exact_step_count: int = field(default=TracerOptions.max_loader_steps, kw_only=True)

    @property
    def is_partial(self) -> bool:
        """Whether the run failed or timed out after its model had run, so that the trace is a lower bound."""
        has_run_model = any(marker.phase != "loading" for marker in self.markers)
        return self.outcome.status in ("failed", "timed-out") and bool(self.allocations) and has_run_model

    def _encode_fields(self) -> dict[str, Any]:
        return super()._encode_fields() | {
            "outcome": self.outcome._asdict(),
            "guesses": encode_columns(Assumption, self.guesses),
            "sampled_inputs": encode_columns(SampledInput, self.sampled_inputs),
            "host_peaks": encode_columns(HostPeak, self.host_peaks),
            "conditions": encode_columns(Condition, self.conditions),
        }

    @classmethod
    def _decode_fields(cls, document: dict[str, Any]) -> dict[str, Any]:
        return super()._decode_fields(document) | {
            "outcome": RunOutcome(**document["outcome"]),
            "guesses": decode_columns(Assumption, document["guesses"]),
            "sampled_inputs": decode_columns(SampledInput, document["sampled_inputs"], tuple_field="shape"),
            "host_peaks": decode_columns(HostPeak, document["host_peaks"], tuple_field="packages"),
            "conditions": decode_columns(Condition, document["conditions"]),
        }
