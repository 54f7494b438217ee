"""Options and output that every command shares."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

from oomdoctor.errors import InputError
from oomdoctor.model.units import MiB, parse_size_option

if TYPE_CHECKING:
    from oomdoctor.report.blocks import Block


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Raise InputError, so that bad usage gives one sentence like any other bad input."""
        raise InputError(f"{message}; see {self.prog} --help.")

    def print_help(self, file: Any = None) -> None:
        """Unlike argparse's own method, this lets a write error propagate."""
        print(self.format_help(), end="", file=file)


def create_plain_parser(command: str, description: str) -> argparse.ArgumentParser:
    # Without a width, argparse imports shutil and its compression modules on every start.
    formatter = partial(argparse.HelpFormatter, width=100)
    return _ArgumentParser(
        prog=f"oomdoctor {command}", description=description, allow_abbrev=False, formatter_class=formatter
    )


def create_parser(command: str, description: str) -> argparse.ArgumentParser:
    """Return a parser with the options of every command that prints a report."""
    parser = create_plain_parser(command, description)
    parser.add_argument("--format", choices=("text", "json", "markdown"), default="text")
    parser.add_argument(
        "--rules", metavar="DIR", type=Path, action="append", default=[], help="add the rules in this directory"
    )
    return parser


def print_result(
    output_format: str,
    to_json: Callable[[], dict[str, Any]],
    to_blocks: Callable[[], Sequence[Block]],
    file: TextIO | None = None,
) -> None:
    """Print a result to `file`. Only `output_format` is built, and only its renderer is imported."""
    file = file or sys.stdout
    if output_format == "json":
        print(json.dumps(to_json(), indent=2), file=file)
    elif output_format == "markdown":
        from oomdoctor.report.renderers import markdown

        markdown.write_blocks(to_blocks(), file)
    else:
        from oomdoctor.report.renderers import terminal

        terminal.write_blocks(to_blocks(), file)


def parse_memory_option(option: str, text: str, *, example: str) -> int:
    """Return the value `text` of `option` in bytes. Raise InputError unless it is a size of at least 1 MiB."""
    try:
        size = parse_size_option(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from None
    if size < MiB:  # "20" without a unit is 20 bytes
        raise InputError(f"{option} {text} is less than 1 MiB; give a unit, as in {example}.")
    return size
