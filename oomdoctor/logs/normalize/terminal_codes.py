"""Applies terminal control codes, replaces typographic punctuation, and keeps the last state of each progress bar."""

import re

from oomdoctor.logs.line import Line
from oomdoctor.logs.normalize.patterns import TRACEBACK, is_progress_bar

# In a paste, the escape character is literal, a replacement symbol, or an escape sequence.
_ESCAPE = r"(?:\x1b|␛|←|\ufffd|\^\[|\\(?:x1[bB]|u001[bB]|033|e)|#033|<0x1b>|ESC)"
_CODES = rf"{_ESCAPE}\[[0-9;:?]{{0,40}}[A-Za-z]|\x1b\][^\x07\x1b]{{0,2000}}(?:\x07|\x1b\\)|\x1b[()][A-Z0-9]|\x1b[=>78M]"
_BARE_COLOUR = r"\[\d{1,3}(?:;\d{1,3}){0,9}m"
_BARE_RESET = r"\[(?:0{1,2}|39|39;49(?:;00)?)m"
_ASCII_REPLACEMENTS = {
    **dict.fromkeys([*range(8), 11, 12, *range(14, 32), 127, 0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF], ""),
    **dict.fromkeys([0x85, 0xA0, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x3000], " "),
    **dict.fromkeys([0x2018, 0x2019], "'"),
    **dict.fromkeys([0x201C, 0x201D, 0x201E], '"'),
    **dict.fromkeys([0x2010, 0x2011, 0x2013, 0x2212], "-"),
    0x2014: "--",
    0x2026: "...",
}
_REPLACED_CHARACTER = f"[{''.join(map(chr, _ASCII_REPLACEMENTS))}]"
# Saved in a Windows code page, a web page's no-break spaces and curly quotes are not valid UTF-8.
_UNDECODABLE = r'File[ \ufffd]["\ufffd](.{1,500}?)["\ufffd],|\ufffd'
_TQDM_END = r"(?:/s|s/\w{1,12})(?:, [^\[\]]{0,300})?\](?=.{0,2}[^\s\]])"
_KERAS_END = r"(?: - [\w.]{1,40}: [-+.\de]{1,16}?s?|s/step)(?=[A-Z][A-Za-z]|20\d\d-\d\d-\d\d |[IWEF]\d{4} )"
_INNER_RANK = r"(?<=[^:\s])(?=\[(?:rank|default)\d{1,6}\]:)"


def render_lines(lines: list[Line]) -> list[Line]:
    joined_text = "".join([line.text for line in lines])
    has_bare_colours = (
        ("0m" in joined_text or "9m" in joined_text) and "[" in joined_text and re.search(_BARE_RESET, joined_text)
    )
    has_escaped_returns = "^M" in joined_text or "#015" in joined_text
    if (
        joined_text.isascii()
        and joined_text.replace("\t", "").isprintable()
        and not has_bare_colours
        and not has_escaped_returns
    ):
        return lines
    rendered = []
    for line in lines:
        text = line.text
        if "\x1b" in text or (has_bare_colours and "[" in text):
            text = re.sub(_BARE_COLOUR, "", remove_terminal_codes(text))
        if has_escaped_returns and (is_progress_bar(text) or text.endswith(("^M", "#015"))):
            text = text.replace("^M", "\r").replace("#015", "\r").replace("^H", "\b")
        if "\ufffd" in text:
            text = re.sub(_UNDECODABLE, lambda match: f'File "{match[1]}",' if match[1] else " ", text)
        if not (text.isascii() and text.isprintable()):
            # Ten times as fast as translate() on text that is not ASCII.
            text = _apply_backspaces(
                re.sub(_REPLACED_CHARACTER, lambda match: _ASCII_REPLACEMENTS[ord(match[0])], text)
            )
        if "\r" in text:
            rendered += [line._replace(text=state) for state in _collapse_redraws(text)]
        else:
            rendered.append(line if text is line.text else line._replace(text=text))
    return rendered


def remove_terminal_codes(text: str) -> str:
    return re.sub(_CODES, "", text)


def split_interleaved_lines(lines: list[Line]) -> list[Line]:
    """Split each of `lines` where other output follows an unterminated progress bar or another rank's text."""
    separated = []
    for line in lines:
        text = line.text
        if is_progress_bar(text):
            text = re.sub(_KERAS_END if " - " in text and "%|" not in text else _TQDM_END, _append_newline, text)
            text = text.replace("[" + TRACEBACK, "[\n" + TRACEBACK)
            if "Killed" in text:
                text = re.sub(r"(?<=\S)(?=Killed\s*$)", "\n", text)
        if "[rank" in text[1:] or "[default" in text[1:]:
            text = re.sub(_INNER_RANK, "\n", text)
        if "\n" in text:
            first, *rest = text.split("\n")
            separated += [line._replace(text=part) for part in [first, *map(str.lstrip, rest)] if part]
        else:
            separated.append(line)
    return separated


def _append_newline(match: re.Match[str]) -> str:
    return match[0] + "\n"


def _apply_backspaces(text: str) -> str:
    if "\b" not in text:
        return text
    # Keras erases its whole bar with backspaces.
    characters: list[str] = []
    for index, part in enumerate(re.sub("\b{8,}", "\r", text).split("\b")):
        if index and characters:
            characters.pop()
        characters += part
    return "".join(characters)


def _collapse_redraws(text: str) -> list[str]:
    """Split `text` at carriage returns and drop a bar's earlier states. Other overwritten text may be the error."""
    states = [state for state in text.split("\r") if state.strip()]
    labels = [re.split(r"[\d.]{1,12}(?:%| ?/|it\b)", state, maxsplit=1)[0].strip() for state in states]
    return [
        state
        for index, state in enumerate(states)
        if labels[index + 1 : index + 2] != [labels[index]] or not _is_only_progress(state)
    ] or [""]


def _is_only_progress(state: str) -> bool:
    if is_progress_bar(state):
        return len(split_interleaved_lines([Line(0, state)])) == 1
    return len(state) < 200 and "rror" not in state and ("%" in state or "/" in state) and "File " not in state
