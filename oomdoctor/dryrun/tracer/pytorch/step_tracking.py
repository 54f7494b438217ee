"""Track training phases and optimizer steps, and end the run at its limits."""

from __future__ import annotations

import contextlib
import itertools
import math
import traceback
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from typing import Any, NoReturn

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from ....trace.format import LoaderLoop
from ...protocol import RunOutcome
from ..patching import wrap_function
from ..source_patterns import find_skipped_work
from ..user_frames import format_location, format_user_stack, get_user_line
from . import module_tracking, private_api, state, storages, unread_loaders

_LATER_PHASE_LIMIT_FACTOR = 4  # extends the second limit while a later phase is being reached
_MAX_WARMUP_STEPS = 20  # limit on waiting for each optimizer's second step; a GAN's generator may step rarely


@dataclass
class _ModelCall:
    """One top-level call of a model."""

    marker_index: int
    event_index: int
    call_site: str
    is_evaluation: bool
    input_shape: tuple[int, ...] = ()  # of the largest input
    has_graph: bool = False
    reached_by_backward: bool = False


model_calls: list[_ModelCall] = []
backward_count = 0
_step_counts: Counter[int] = Counter()  # keyed by the id of each live optimizer
_idle_optimizer_lines: dict[int, str] = {}  # optimizer id -> creation line, until its first step
# (call site, module id) -> step and input shapes of the first call.
_first_shapes: dict[tuple[str, int], tuple[int, list[Any]]] = {}
_active_optimizers: list[Any] = []  # optimizers inside `step`; one may wrap another
_in_model_call = False
_counted_backward_count = 0  # `backward_count` at the last step of a script without an optimizer
_operations_at_limit = 0  # the operation count when the first limit was reached


def install_hooks() -> None:
    private_api.wrap_backward(_run_backward)
    wrap_function(torch.optim.Optimizer, "__init__", _init_optimizer)
    register_optimizer_step_pre_hook(_begin_optimizer_step)
    register_optimizer_step_post_hook(_end_optimizer_step)
    state.recorder.finish_callbacks.append(_finalize_trace)
    state.recorder.loop_controller.buffers.find_allocations = _find_allocations
    state.recorder.find_idle_optimizer = lambda: next(
        (_idle_optimizer_lines[key] for key in _idle_optimizer_lines if key in _step_counts), None
    )


def _find_allocations(item: Any) -> list[int]:
    """Return the indices of the allocations behind the tensors in `item`."""
    if isinstance(item, torch.nn.Module):
        item = [*item.parameters(), *item.buffers()]
    fields = vars(item) if is_dataclass(item) and hasattr(item, "__dict__") else item
    tensors = (leaf for leaf in private_api.get_tree_leaves(fields) if isinstance(leaf, torch.Tensor))
    with private_api.disable_function_mode():
        records = [storages.find_record(tensor) for tensor in tensors if tensor.is_meta]
    return [record.index for record in records if record and record.index is not None]


def is_outermost_call() -> bool:
    return not _in_model_call and not state.thread.backward_depth


def trace_model_call(original: Any, module: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call `original(module, ...)` and record it in `model_calls` as a forward pass."""
    global _in_model_call
    recorder = state.recorder
    module_tracking.register_model(module)
    _count_manual_step()
    _stop_loop_without_steps()
    is_evaluation = not (torch.is_grad_enabled() and module.training)
    recorder.enter_phase("forward", force_marker=True)
    call = _ModelCall(len(recorder.trace.markers) - 1, len(recorder.trace.events), format_user_stack(), is_evaluation)
    model_calls.append(call)
    if len(model_calls) == 1 or (not is_evaluation and not backward_count and model_calls[-2].is_evaluation):
        _record_input_facts(args, kwargs)
    _record_input_shapes(call, module, (args, kwargs))
    _in_model_call = True
    try:
        results = original(module, *args, **kwargs)
    finally:
        _in_model_call = False
    for result in private_api.get_tree_leaves(results):
        if isinstance(result, torch.Tensor) and result.grad_fn is not None:
            call.has_graph = True
            result.grad_fn.register_prehook(lambda _: setattr(call, "reached_by_backward", True))
    return results


def is_model(module: Any) -> bool:
    """Return whether `module` has parameters on the GPU or offloaded shards, unlike a loss or a data transform."""
    weight = next(module.parameters(), None)
    with private_api.disable_function_mode():
        return weight is not None and (storages.is_on_gpu(weight) or "sharded" in state.recorder.facts)


def _record_input_facts(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Record the batch shape, from the first tensor in `args` or else the largest non-mask tensor in `kwargs`."""
    tensors = [value for value in private_api.get_tree_leaves(args) if isinstance(value, torch.Tensor)][:1]
    tensors = tensors or [
        value for name, value in kwargs.items() if isinstance(value, torch.Tensor) and "mask" not in name
    ]
    if tensors:
        batch = max(tensors, key=torch.numel)
        state.recorder.facts["input_shape"] = tuple(batch.shape)
        if batch.dim() == 2 and not batch.is_floating_point():
            state.recorder.facts["sequence_length"] = batch.size(1)


def _record_input_shapes(call: _ModelCall, module: Any, inputs: Any) -> None:
    """Set `shapes_varied` if `inputs` differ in shape from the first call of `module` at the site of `call`.

    This covers batches from no DataLoader. The batch dimension is ignored: most epochs end with a smaller batch.
    """
    full_shapes = [value.shape for value in private_api.get_tree_leaves(inputs) if isinstance(value, torch.Tensor)]
    call.input_shape, shapes = tuple(max(full_shapes, key=math.prod, default=())), [shape[1:] for shape in full_shapes]
    step, first_shapes = _first_shapes.setdefault((call.call_site, id(module)), (state.recorder.step_count, shapes))
    state.recorder.trace.shapes_varied |= (
        torch.is_grad_enabled() and step < state.recorder.step_count and shapes != first_shapes
    )


def _run_backward(original: Any, *args: Any, **kwargs: Any) -> Any:
    global backward_count
    thread, recorder = state.thread, state.recorder
    if thread.backward_depth:  # a reentrant checkpoint
        return original(*args, **kwargs)
    backward_count += 1
    module, phase = thread.module_name, recorder.phase
    recorder.enter_phase("backward")
    thread.backward_depth = 1
    try:
        return original(*args, **kwargs)
    finally:
        thread.backward_depth, thread.module_name = 0, module
        with private_api.disable_function_mode():
            storages.set_category((weight.grad for weight in module_tracking.iterate_parameters()), "gradients")
        if _in_model_call or _active_optimizers:
            recorder.enter_phase(phase if _in_model_call else "optimizer")


def _init_optimizer(original: Any, optimizer: Any, *args: Any, **kwargs: Any) -> None:
    original(optimizer, *args, **kwargs)
    state.recorder.expects_steps = True
    _step_counts[id(optimizer)] = 0
    _idle_optimizer_lines[id(optimizer)] = get_user_line()
    weakref.finalize(optimizer, _step_counts.pop, id(optimizer), None)


def untrack_optimizer(optimizer: Any) -> None:
    """Stop waiting for a step of `optimizer`."""
    _step_counts.pop(id(optimizer), None)
    _idle_optimizer_lines.pop(id(optimizer), None)


@contextlib.contextmanager
def combine_optimizer_steps() -> Iterator[None]:
    """Count the optimizer steps in the `with` block as one step."""
    previous_counts = _step_counts.copy()
    _begin_optimizer_step(None, (), {})
    try:
        yield
    finally:
        _active_optimizers.pop()
    stepped_ids = list(_step_counts - previous_counts)
    for optimizer_id in stepped_ids:
        _step_counts[optimizer_id] = previous_counts[optimizer_id] + 1
    if stepped_ids:
        complete_step()


def _begin_optimizer_step(optimizer: Any, _args: Any, _kwargs: Any) -> None:
    _active_optimizers.append(optimizer)
    state.recorder.enter_phase("optimizer")


def _end_optimizer_step(optimizer: Any, _args: Any, _kwargs: Any) -> None:
    _active_optimizers.pop()
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    with private_api.disable_function_mode():
        storages.set_category([weight.grad for weight in weights], "gradients")
        storages.set_category(private_api.get_tree_leaves(list(optimizer.state.values())), "optimizer")
    _step_counts[id(optimizer)] += 1
    _idle_optimizer_lines.pop(id(optimizer), None)
    state.recorder.facts.setdefault("optimizer", type(optimizer).__name__.lower())
    if not _active_optimizers:
        complete_step()


def _count_manual_step() -> None:
    """Count a backward pass as a step in a long loop that updates its weights without an optimizer object."""
    global _counted_backward_count
    if not state.recorder.expects_steps and backward_count > max(_counted_backward_count, _MAX_WARMUP_STEPS):
        _counted_backward_count = backward_count
        complete_step()


def complete_step() -> None:
    """Count an optimizer step. The first limit reached fast-forwards the loops, and the second ends the run."""
    global _operations_at_limit
    recorder, options = state.recorder, state.recorder.options
    recorder.complete_step()
    unread_loaders.search_training_loops()
    # A loader's first epoch takes up to two steps more than `loader_steps`, and evaluation follows them.
    required_steps = options.max_loader_steps + (3 if recorder.trace.loops else 0)
    min_step_count = min(filter(None, _step_counts.values()), default=recorder.step_count)
    # A skipped micro-batch counts as one operation for each allocation, so that skipping does not extend the run.
    skipped_event_count = sum((end - start) * count for start, end, count in recorder.trace.repetitions)
    operation_count = state.operation_count + skipped_event_count // 2
    steps = recorder.step_count - recorder.loop_controller.fast_forward_step
    operations = operation_count - _operations_at_limit
    controller = recorder.loop_controller
    scale = _LATER_PHASE_LIMIT_FACTOR if controller.fast_forward_step and controller.phases.has_later_phases() else 1
    scale += controller.configuration_count
    is_over_operations = min_step_count >= required_steps and operations > scale * options.max_operations
    if steps >= scale * options.max_steps or is_over_operations:
        _operations_at_limit = operation_count
        if not controller.start_fast_forward():
            _stop_run(f"The dry run stopped after {recorder.step_count} steps.")


def _stop_run(reason: str) -> NoReturn:
    if line := find_skipped_work(reversed(list(traceback.walk_stack(None)))):
        state.recorder.add_untraced_work(reason, line)
    state.is_stopped_early = True
    state.recorder.finish_run(RunOutcome("cut-short", reason))


def are_optimizers_warm() -> bool:
    """Return whether every optimizer has stepped with its state allocated, or `_MAX_WARMUP_STEPS` have passed.

    A later phase adds to that state, so this is False until the phases of the current loop have been traced.
    """
    if state.recorder.loop_controller.phases.needs_more_steps():
        return False
    return all(count >= 2 for count in _step_counts.values()) or state.recorder.step_count >= _MAX_WARMUP_STEPS


def _stop_loop_without_steps() -> None:
    recorder = state.recorder
    if (
        state.operation_count <= (2 + recorder.loop_controller.configuration_count) * recorder.options.max_operations
        or len(model_calls) < _MAX_WARMUP_STEPS
        or recorder.phase == "data"
    ):
        return
    recent_calls = model_calls[-_MAX_WARMUP_STEPS:]
    is_training = any(call.reached_by_backward for call in recent_calls)
    has_stepped = recorder.step_count >= 2
    if (has_stepped and not is_training) or not (has_stepped or recorder.expects_steps):
        start_events = (*(call.event_index for call in recent_calls), len(recorder.trace.events))
        line = recent_calls[-1].call_site.partition(" ")[0]
        recorder.trace.loops.append(
            LoaderLoop("forward" if is_training else "validation", start_events, None, True, line)
        )
        if _may_outgrow_training([math.prod(call.input_shape) for call in recent_calls]):
            recorder.add_untraced_work("The model's input was still growing when the dry run stopped.", line)
        _stop_run(f"The dry run stopped after {len(model_calls)} calls of the model.")


def _may_outgrow_training(element_counts: list[int]) -> bool:
    """Return whether `element_counts` of consecutive inputs increase, beyond every training input by the loop's end."""
    if not all(earlier < later for earlier, later in itertools.pairwise(element_counts)):
        return False
    loops = state.recorder.loop_controller.loop_stack.list_loops()
    remaining_count = loops[-1].length - loops[-1].index if loops else math.inf
    final_count = element_counts[-1] + (element_counts[-1] - element_counts[-2]) * remaining_count
    return final_count > math.prod(_find_largest_training_input())


def _report_growing_batches() -> None:
    """Report a training batch that grew regularly up to the skipped steps, as a pool that each round extends does."""
    recorder = state.recorder
    controller = recorder.loop_controller
    if not controller.fast_forward_step or controller.skipped_step_count == 0 or recorder.trace.shapes_varied:
        return
    calls_by_site: defaultdict[str, list[_ModelCall]] = defaultdict(list)
    for call in model_calls:
        if call.reached_by_backward:
            calls_by_site[call.call_site].append(call)
    for call_site, calls in calls_by_site.items():
        traced_changes: list[int] = []
        final_changes: list[int] = []  # after the skip
        for earlier, later in itertools.pairwise(calls):
            if change := math.prod(later.input_shape) - math.prod(earlier.input_shape):
                is_final = recorder.trace.markers[later.marker_index].step >= controller.fast_forward_step
                (final_changes if is_final else traced_changes).append(change)
        is_growing = len(traced_changes) >= 2 and final_changes and min(traced_changes + final_changes) > 0
        # A larger change shows that the size followed the skip, as one that is computed from the counter does.
        if is_growing and max(final_changes) <= 2 * traced_changes[-1]:
            sentence = "The model's batch was still growing when the dry run skipped to the end of the loop."
            recorder.add_untraced_work(sentence, call_site.partition(" ")[0])


def _find_largest_training_input() -> tuple[int, ...]:
    return max((call.input_shape for call in model_calls if call.reached_by_backward), key=math.prod, default=())


def _mark_evaluation_arithmetic() -> None:
    """Classify a matrix product outside the model as validation if it follows validation and precedes no training."""
    markers, call_indices = state.recorder.trace.markers, {call.marker_index for call in model_calls}
    previous_phase = "loading"
    for index, marker in enumerate(markers):
        is_unused = all(following.phase in ("data", "validation") for following in markers[index + 1 : index + 2])
        if (previous_phase, marker.phase) == ("validation", "forward") and is_unused and index not in call_indices:
            markers[index] = marker._replace(phase="validation")
        elif marker.phase != "data":
            previous_phase = marker.phase


def _finalize_trace() -> None:
    """Classify `model_calls` as training or validation, and add the final notes and facts to the trace."""
    recorder = state.recorder
    trace, facts = recorder.trace, recorder.facts
    # The run may end between a forward and its backward, so classify by call site, not by individual call.
    training_sites = {(call.call_site, call.is_evaluation) for call in model_calls if call.reached_by_backward}
    non_training_calls = [call for call in model_calls if (call.call_site, call.is_evaluation) not in training_sites]
    unused_graph_sites = {call.call_site for call in non_training_calls if call.has_graph}
    steps_by_site: defaultdict[str, set[int]] = defaultdict(set)
    for call in non_training_calls:
        steps_by_site[call.call_site].add(trace.markers[call.marker_index].step)
    for call in non_training_calls if backward_count else ():
        if not {0, 1} <= steps_by_site[call.call_site]:  # a call made in every step, such as a teacher's, is training
            trace.markers[call.marker_index] = trace.markers[call.marker_index]._replace(phase="validation")
    _mark_evaluation_arithmetic()
    _report_growing_batches()
    trace.evaluation_sites = sorted(unused_graph_sites)
    for line in _idle_optimizer_lines.values() if recorder.step_count else ():
        recorder.add_note(f"The optimizer made{format_location(line)} took no step, so its state is not counted.")
    is_loader_used = any(loop.phase == "forward" for loop in trace.loops)
    if trace.shapes_varied and recorder.loop_controller.fast_forward_step and not is_loader_used:
        shape_text = " × ".join(map(str, _find_largest_training_input()))
        recorder.add_limit(f"for inputs up to the largest that was traced ({shape_text})", "")
    has_run = any(marker.phase != "loading" for marker in trace.markers)
    if not has_run and any(allocation.category == "weights" for allocation in trace.allocations):
        recorder.add_note("The script ended before it ran its model, so only the loading is counted.")
    if model_calls:
        facts["graph_without_backward"] = bool(unused_graph_sites)
        facts.setdefault("mixed_precision", False)
        facts.setdefault("checkpointing", False)
    if facts.get("input_shape"):
        facts.setdefault("batch_size", facts["input_shape"][0])
