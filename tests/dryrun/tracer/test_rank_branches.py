"""A branch with GPU work that the traced rank skips is reported as untraced work."""

import ast
from types import SimpleNamespace

import pytest

from oomdoctor.dryrun.tracer import rank_branches


def has_untraced_work(source, world_size):
    untraced = []
    rank_branches.install_hooks(SimpleNamespace(facts={"world_size": world_size}, add_untraced_work=untraced.append))
    tree = ast.parse(source)
    rank_branches.RankTestInstrumenter(tree).visit(tree)
    accelerator = SimpleNamespace(is_main_process=True, is_last_process=world_size == 1)
    names = {"rank": 0, "world_size": world_size, "accelerator": accelerator, "evaluate": lambda: None}
    exec(compile(tree, "train.py", "exec"), names)
    return bool(untraced)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("if rank == world_size - 1: evaluate()", True),
        ("is_last = rank == world_size - 1\nif is_last and world_size: evaluate()", True),
        ("master = rank == 0\nif not master: evaluate()", True),
        ("if accelerator.is_last_process: evaluate()", True),
        ("if accelerator.is_main_process: pass\nelse: evaluate()", True),
        ("def is_last(): return rank == world_size - 1\nif is_last(): evaluate()", True),
        ("def is_first(): return rank == 0\nif is_first(): evaluate()", False),
        ("if rank == 0: evaluate()", False),
        ("master = rank == 0\nif master: evaluate()", False),
        ("if not accelerator.is_main_process: print('waiting')", False),
        ("distributed = rank != -1\nif not distributed: evaluate()", False),
    ],
)
def test_only_work_of_another_rank_is_untraced(source, expected):
    assert (has_untraced_work(source, 4), has_untraced_work(source, 1)) == (expected, False)
