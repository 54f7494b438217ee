"""A repetition is replayed as if its copies were in the trace."""

import random

import pytest

from oomdoctor.model.units import MiB
from oomdoctor.trace.format import AllocateEvent, Allocation, FreeEvent, Repetition, Trace
from oomdoctor.trace.queries import edit_events
from oomdoctor.trace.replay import replay_at_min_capacity, replay_trace


def build_trace(seed, iteration_count, settings):
    """Return a trace of identical iterations, each of which frees results of the previous one, and their ends."""
    generator, trace, ends = random.Random(seed), Trace(allocator_settings=settings), []
    sizes = [generator.randint(1, 60 * MiB) for _ in range(8)]
    lifetimes = [generator.randint(1, len(sizes)) for _ in sizes]
    for index in range(iteration_count * len(sizes)):
        trace.allocations.append(Allocation(sizes[index % len(sizes)], "activations"))
        trace.events.append(AllocateEvent(index))
        trace.events += [FreeEvent(old) for old in range(index) if old + lifetimes[old % len(sizes)] == index]
        if (index + 1) % len(sizes) == 0:
            ends.append(len(trace.events))
    return trace, ends


@pytest.mark.parametrize("settings", ["", "expandable_segments:True"])
def test_repetition_equals_its_copies(settings):
    differing_count = 0
    for seed in range(40):
        (full, _), (short, ends) = build_trace(seed, 23, settings), build_trace(seed, 3, settings)
        without_copies = replay_at_min_capacity(short, 0)
        short.repetitions.append(Repetition(ends[0], ends[1], 20))
        short = edit_events(short, {0: [FreeEvent(-1)]})  # shifts the repetition
        assert replay_trace(short) == replay_trace(full)
        assert replay_at_min_capacity(short, 0) == replay_at_min_capacity(full, 0)
        differing_count += without_copies != replay_at_min_capacity(full, 0)
    assert differing_count
