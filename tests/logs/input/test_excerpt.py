import io
import random
import tracemalloc

import pytest

from oomdoctor.logs.input import chunks, decoding, scanner_selector
from oomdoctor.logs.input.reader import read_stream
from oomdoctor.logs.line import Line
from oomdoctor.logs.normalize.pipeline import MAX_LINE_LENGTH
from oomdoctor.logs.phrases import Phrases
from tests.logs.input.helpers import FAILURE, PHRASES, TRACEBACK, read_bytes, read_lines

WARNING = "W allocator.cc:1] ran out of memory trying to allocate {}MiB. This is not a failure."


def format_steps(count):
    return [f"step {step} loss 0.{step % 977}" for step in range(count)]


def assert_lines_match_log(log, lines):
    assert all(log[line.number - 1] == line.text for line in lines)
    numbers = [line.number for line in lines]
    assert numbers == sorted(set(numbers))
    assert len(lines) < 8000


def contains_lines(lines, expected):
    return "\n".join(expected) in "\n".join(line.text for line in lines)


@pytest.mark.parametrize("seed", range(25))
def test_failure_at_any_offset_keeps_its_line_numbers(seed, monkeypatch):
    generator = random.Random(seed)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", generator.randrange(1000, 200_000))
    log = format_steps(40_000)
    log.insert(generator.randrange(len(log)), "Train on 5000 samples")
    at = generator.choice([0, len(log), *generator.sample(range(len(log)), 6)])
    log[at:at] = TRACEBACK
    lines = read_bytes("\r\n".join(log).encode(generator.choice(["utf-8", "utf-16"])))
    assert_lines_match_log(log, lines)
    for part in [log[:50], log[max(at - 100, 0) : at + 100], log[-50:], ["Train on 5000 samples"]]:
        assert contains_lines(lines, part)


@pytest.mark.parametrize("match_limit", [scanner_selector.MAX_FAILURE_MATCHES, 0])
def test_repeated_warnings_do_not_displace_failure(match_limit, monkeypatch):
    monkeypatch.setattr(scanner_selector, "MAX_FAILURE_MATCHES", match_limit)
    noise = [WARNING.format(size) for size in range(15_000)]
    log = [*noise, *TRACEBACK, *noise, "Killed", *noise]
    lines = read_lines(log)
    assert_lines_match_log(log, lines)
    assert contains_lines(lines, [noise[-1], *TRACEBACK, noise[0]])
    assert contains_lines(lines, ["Killed"])


def test_frequent_phrase_is_limited_without_limiting_other_phrases(monkeypatch):
    def scan_blocks(core_count):
        monkeypatch.setattr(chunks.os, "cpu_count", lambda: core_count)
        blocks = [b"model\n" * 3000 + b"Killed\n" * 3] * 12
        results = chunks.scan_chunks(chunks.split_chunks(blocks, 10), Phrases(("Killed",), ("model",)))
        return [[phrase for _, phrase in matches] for _, matches in results]

    phrases_by_chunk = scan_blocks(core_count=1)
    assert phrases_by_chunk == scan_blocks(core_count=2) == scan_blocks(core_count=8)
    assert [phrases.count("model") for phrases in phrases_by_chunk[:12]] == [3000] * 2 + [1] * 10
    assert sum(phrases.count("Killed") for phrases in phrases_by_chunk) == 36


def test_distinct_lines_do_not_displace_failure():
    letters = random.Random(0).choices
    noise = [f"sample: {''.join(letters('ghijklmnop', k=12))} Killed" for _ in range(20_000)]
    assert contains_lines(read_lines([*noise, FAILURE, *noise]), [FAILURE])


def test_first_and_last_of_many_failures_are_kept():
    failures = [FAILURE.replace("1.25", str(size)) for size in range(20_000)]
    log = [*format_steps(3000), *failures, *format_steps(3000)]
    lines = read_lines(log)
    assert_lines_match_log(log, lines)
    assert contains_lines(lines, log[2990:3002])
    assert contains_lines(lines, log[-3002:-2990])


def test_both_ends_of_a_very_deep_traceback_are_kept():
    lines = read_lines([*format_steps(3000), *TRACEBACK[:3], *TRACEBACK[3:5] * 50_000, FAILURE, *format_steps(3000)])
    assert contains_lines(lines, TRACEBACK[:5])
    assert contains_lines(lines, [*TRACEBACK[3:5], FAILURE])


def test_tensorflow_statistics_after_dump_are_kept():
    dump = [f"I bfc_allocator.cc:1] InUse at {address:x} of size 256" for address in range(9000)]
    figures = ["I bfc_allocator.cc:2] Sum Total of in-use chunks: 7.1GiB", "Stats:", "Limit: 7635468288"]
    assert contains_lines(read_lines(["ran out of memory", *dump, *figures, *format_steps(3000)]), figures)


@pytest.mark.parametrize("length", [*range(3000, 4400, 100), 100_000, 5_000_000])
@pytest.mark.parametrize("filler", ["x", "é ", "\r 5%|█  | 5/100 [00:01<00:09, 9.5it/s]"])
def test_failure_inside_long_line_is_not_split(filler, length):
    side = filler * (length // len(filler))
    lines = read_lines([f"{side}{FAILURE} {side}"])
    assert any(FAILURE in line.text for line in lines)
    assert all(len(line.text) <= MAX_LINE_LENGTH and line.number == 1 for line in lines)


@pytest.mark.parametrize("count_substrings", [chunks.count_substrings, bytes.count])
def test_chunks_give_text_and_line_numbers_at_any_position(count_substrings, monkeypatch):
    monkeypatch.setattr(chunks, "count_substrings", count_substrings)
    monkeypatch.setattr(chunks, "_SLICE_BYTES", 8)
    generator = random.Random(0)
    blocks = [bytes(generator.choices(b"ab\n", k=size)) for size in (16, 0, 3, 4, 40, 10, 2)]
    log = b"".join(blocks)
    log_chunks = list(chunks.split_chunks(blocks, min_bytes=10))
    assert b"".join(chunk.data for chunk in log_chunks) == log
    for chunk in log_chunks:
        for position in range(len(chunk.data) + 1):
            offset = chunk.offset + position
            assert chunk.get_text(position, 10, 7) == (log[:offset][-10:], log[offset : offset + 7])
            assert chunk.get_line_number(position) == log[:offset].count(b"\n") + 1


@pytest.mark.parametrize("has_distinct_messages", [False, True])
def test_peak_memory_is_independent_of_log_size(has_distinct_messages):
    def measure_peak_bytes(megabytes):
        block = ("x" * 99 + "\n").encode() * 10_000
        messages = [f"{'y' * index} {PHRASES.failures[index % 6]}\n".encode() for index in range(megabytes)]
        file = io.BytesIO(b"".join(block + (item if has_distinct_messages else b"\n") for item in messages) + b"Killed")
        tracemalloc.start()
        try:
            assert read_stream(file, "log", PHRASES)[-1] == Line(10_001 * megabytes + 1, "Killed")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak_bytes(140) < 1.3 * measure_peak_bytes(40)
