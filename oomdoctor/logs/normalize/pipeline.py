"""Runs the normalization steps, which remove the outermost decoration first."""

from oomdoctor.logs.line import Line
from oomdoctor.logs.normalize import markup, prefixes, terminal_codes, unwrap
from oomdoctor.logs.normalize.tracebacks import python
from oomdoctor.logs.phrases import Phrases, create_phrase_test

MAX_LINE_LENGTH = 4000
_CHARACTERS_BEFORE_PHRASE = 500
_CHARACTERS_AFTER_PHRASE = 1500


def normalize_lines(lines: list[Line], phrases: Phrases) -> list[Line]:
    """Return `lines` as the program wrote them, each at most `MAX_LINE_LENGTH` characters long."""
    # A rarely needed step is imported only if the text contains one of its markers.
    text = _join_text(lines)
    if '{"' in text or "\\n" in text or " stdout P " in text or " stderr P " in text:
        from oomdoctor.logs.normalize.structured_records import unpack_records

        lines = unpack_records(lines, phrases)
    lines = terminal_codes.render_lines(markup.strip_html(lines))
    if "NativeCommandError" in text:
        from oomdoctor.logs.normalize.powershell import strip_error_records

        lines = strip_error_records(lines)
    lines = markup.strip_code_markup(prefixes.strip_margin(lines))
    lines = terminal_codes.split_interleaved_lines(unwrap.unwrap_lines(lines, phrases))
    unprefixed_lines = prefixes.strip_prefixes(lines)
    if unprefixed_lines != lines:
        # Text can be wrapped before it gets its prefixes, as well as after.
        lines = unwrap.unwrap_lines(markup.strip_code_markup(unprefixed_lines), phrases)
    lines = python.normalize_tracebacks(_rewrite_tracebacks(markup.strip_emphasis_and_links(lines)))
    long_text = _join_text([line for line in lines if len(line.text) > MAX_LINE_LENGTH])
    failures = list(filter(create_phrase_test(long_text), phrases.failures))
    return [segment for line in lines for segment in _split_long_line(line, failures)]


def _join_text(lines: list[Line]) -> str:
    return "\n".join([line.text for line in lines])


def _rewrite_tracebacks(lines: list[Line]) -> list[Line]:
    text = _join_text(lines)
    if "│" in text or "last) -" in text or "ERROR    " in text or "WARNING  " in text:
        from oomdoctor.logs.normalize.tracebacks.rich import rewrite_rich

        lines = rewrite_rich(lines)
    if any(marker in text for marker in ("-> ", " Traceback (most", "Cell In", "<ipython-", ".py in ", ", in <cell")):
        from oomdoctor.logs.normalize.tracebacks.ipython import rewrite_ipython

        lines = rewrite_ipython(lines)
    if "\nE   " in text or text.startswith("E   "):
        from oomdoctor.logs.normalize.tracebacks.pytest import rewrite_pytest

        lines = rewrite_pytest(lines)
    if "xception has occurred: " in text or "(most recent call first)" in text:
        from oomdoctor.logs.normalize.tracebacks.innermost_first import rewrite_innermost_first

        lines = rewrite_innermost_first(lines)
    return lines


def _split_long_line(line: Line, failures: list[str]) -> list[Line]:
    """Split `line` into segments of at most `MAX_LINE_LENGTH` characters, away from the phrases in `failures`."""
    text = line.text.rstrip()
    if len(text) <= MAX_LINE_LENGTH:
        return [line if text == line.text else line._replace(text=text)]
    segments = []
    start = 0
    while len(text) - start > MAX_LINE_LENGTH:
        end = start + MAX_LINE_LENGTH
        # A message that starts near the split offset moves entirely to the next segment.
        phrase_offsets = [
            text.find(phrase, end - _CHARACTERS_AFTER_PHRASE, end + _CHARACTERS_BEFORE_PHRASE) for phrase in failures
        ]
        end = min([position - _CHARACTERS_BEFORE_PHRASE for position in phrase_offsets if position >= 0], default=end)
        end = text.rfind(" ", end - 100, end) + 1 or end
        segments.append(text[start:end].rstrip())
        start = end
    return [line._replace(text=segment) for segment in [*segments, text[start:]]]
