"""Extracts settings from a log, such as `BATCH_SIZE = 500`, `--batch-size 64` and `'max_len': 128`."""

from __future__ import annotations

import re
from collections.abc import Iterable

from oomdoctor.errors import InputError
from oomdoctor.logs.config_sections import find_section_names
from oomdoctor.logs.line_index import IndexedLog
from oomdoctor.logs.tracebacks import LoggedFrame
from oomdoctor.model.facts import Facts
from oomdoctor.model.units import MiB
from oomdoctor.rules_engine.fact_types import parse_option_value
from oomdoctor.rules_engine.rule_types import KnowledgeBase
from oomdoctor.rules_engine.shadowing import resolve_fact_name

_SETTING = re.compile(
    # Dashes and name. The lookahead only makes backtracking fail sooner.
    r"(?<![\w-])(-{0,2})([A-Za-z][\w-]{0,40}(?![\w-])(?: size| length)?(?: per (?:device|[Gg][Pp][Uu]))?)"
    r"(['\"]? {0,30}[=:] {0,30}| \.{0,60} |(?<=Reducing batch size) to | |['\"], ?(?=['\"]))"  # separator
    r"(?:\d{1,9} ?(?:->|=>|→) ?)?"  # the old value in `64 -> 16`
    r"(['\"]?)([1-9]\d{0,2},\d{3}|\d{1,9})\4(?![\w/]|(?<=\d),\d|\.\w| ?\*+ ?\d)"  # quote and value
)
MAX_STATED_NUMBERS = 100
# The suffixes of setting names for each fact, in lower case and without separators.
_ROLE_SUFFIXES = {
    "max_concurrent_requests": ("maxnumseqs", "maxrunningrequests", "numparallel"),
    "prefill_tokens": ("nubatch", "chunkedprefillsize", "maxbatchprefilltokens"),
    "batch_size": ("batchsize", "batchsizepergpu", "batchsizeperdevice", "imsperbatch", "samplespergpu"),
    "sequence_length": (
        *("seqlen", "seqlength", "sequencelength", "maxlen", "maxlength", "inputlen", "inputlength", "timesteps"),
        *("cutofflen", "maxmodellen", "nctx", "numctx", "ctxsize", "contextlength", "maxsourcelength"),
        "maxinputtokens",
    ),
    "hidden_size": ("hiddensize", "hiddendim", "hiddenunits", "nhidden", "numhidden", "numunits", "dmodel", "rnnsize"),
    "embedding_size": (
        "embeddingsize",
        "embeddingdim",
        "embeddim",
        "embedsize",
        "embsize",
        "embdim",
        "nembd",
        "dimword",
    ),
    "vocabulary_size": (
        "vocabsize",
        "vocabularysize",
        "nvocab",
        "nwords",
        "numwords",
        "maxfeatures",
        "numclasses",
        "nclasses",
    ),
    "image_size": ("imagesize", "imgsize", "imgsz", "resolution", "cropsize"),
    "workers": ("numworkers", "nworkers", "workerspergpu"),
    "world_size": ("worldsize", "nprocpernode", "numprocesses", "numgpus"),
}
_EXACT_NAME_ROLES = {"bs": "batch_size", "batch": "batch_size", "workers": "workers", "vocab": "vocabulary_size"}
_EXACT_NAME_ROLES |= {"ubatchsize": "prefill_tokens"}
# Qualifiers, searched in a name's lower-case words.
_INACTIVE = r"\b(?:min(?!i)|minimum|warm ?up|default|recommended|suggested|original|avg|average|mean\b)"
_AGGREGATE = r"\b(?:total|global|effective|max|accumulated|overall|nominal|base\b)"
_EVALUATION = r"\b(?:eval|val(?!ue)|test|predict|dev\b)"
_PER_DEVICE = r"per ?(?:device|gpu|replica|rank)|micro|local"
_SECONDARY = r"generation|target|output"
_DIFFUSION_STEPS = r"(?:train|inference|diffusion|sampling|total) ?time ?steps"
_HELP_TEXT = r"(?i)[(\[]default[:= ]|\bhelp ?=|^usage:|\be\.g\.|for example|^\s*(?:#+ ?\w+ ?[=:]|def )"


def get_setting_role(name: str) -> str:
    """Return the fact that the setting `name` sets, such as "batch_size" for "train_batch_size", or ""."""
    words = _split_words(name)
    key = words.replace(" ", "")
    role = _EXACT_NAME_ROLES.get(key) or next(
        (role for role, suffixes in _ROLE_SUFFIXES.items() if key.endswith(suffixes)), ""
    )
    if re.search(f"{_INACTIVE}|{_DIFFUSION_STEPS}", words):
        return ""
    if role != "batch_size":
        return role
    if re.search(_AGGREGATE, words) and not re.search(_PER_DEVICE, words):
        return ""
    return "eval_batch_size" if re.search(_EVALUATION, words) else role


def _split_words(name: str) -> str:
    return re.sub(r"[_.\s-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


def _get_qualified_name(log: IndexedLog, match: re.Match[str]) -> str:
    """Return the setting name in `match` with its qualifiers, as in `Total train batch size`."""
    name, index = match[2], log.get_line_index(match.start())
    if match[1] or name.lower() in _EXACT_NAME_ROLES:
        return name
    if name == "Batch size" and any(
        re.search("Running (?:Evaluation|Prediction)", line.text) for line in log.lines[max(index - 2, 0) : index]
    ):
        return f"eval {name}"
    prefix = r"(?:[A-Za-z-]+ ){1,2}\Z" if " " in name else r"(?:\w+\.)+\Z"
    qualifiers = re.search(prefix, log.text[max(match.start() - 40, 0) : match.start()])
    return qualifiers[0] + name if qualifiers else name


def _get_precedence(name: str, role: str) -> int:
    """Return the sort key of setting `name`, lowest first. A per-device batch size precedes a plain one."""
    words = _split_words(name)
    if role.endswith("batch_size"):
        return 0 if re.search(_PER_DEVICE, words) else 1
    return 2 if re.search(f"{_EVALUATION}|{_SECONDARY}", words) else 1


def _is_ambiguous_list(digits: str) -> bool:
    """Return whether `digits` may be two sizes, as `64,128` is, and not one number, as `1,024` and `50,257` are."""
    parts = digits.split(",")
    return all(part[0] != "0" and int(part) % 8 == 0 for part in parts) and int("".join(parts)).bit_count() > 1


def _is_in_evaluation_section(log: IndexedLog, offset: int) -> bool:
    return any(re.match(_EVALUATION, _split_words(name)) for name in find_section_names(log, offset))


def add_facts(facts: Facts, log: IndexedLog, frames: list[LoggedFrame], failure_index: int) -> None:
    """Add the settings in `log` to `facts`, preferring the nearest line before `failure_index`."""
    library_line_indexes = {frame.line_index + 1 for frame in frames if frame.code and not frame.is_user_code}
    settings_by_key = {}
    roles: dict[str, str] = {}
    for match in _SETTING.finditer(log.text):
        dashes, name, separator, _, digits = match.groups()
        if not (roles[name] if name in roles else roles.setdefault(name, get_setting_role(name))):
            continue
        if "," in separator:  # consecutive items of a list, which are a setting only in an argument vector
            if not dashes:
                continue
            separator = " "
        if "," in digits and (dashes or _is_ambiguous_list(digits)):
            continue
        digits = digits.replace(",", "")
        index = log.get_line_index(match.start())
        qualified_name = _get_qualified_name(log, match)
        role = get_setting_role(qualified_name)
        if not role or re.search(_HELP_TEXT, log.lines[index].text[:200]):
            continue
        is_whole_line = log.lines[index].text.strip() == match[0] and " " not in name
        # "batch 12" and "batch: 12" count steps.
        is_assignment = separator == "=" or ("=" in separator and is_whole_line)
        counts_steps = name.lower() in _EXACT_NAME_ROLES and not dashes and not is_assignment
        if not counts_steps and index not in library_line_indexes and (int(digits) or role == "workers"):
            spelling = f"{dashes}{name}{separator}" if dashes or is_whole_line else None
            precedence = _get_precedence(qualified_name, role)
            key = (index, name if dashes else match.start())  # a repeated option overrides its earlier value
            if role == "batch_size" and _is_in_evaluation_section(log, match.start()):
                settings_by_key[key, "eval_batch_size"] = (index, "eval_batch_size", int(digits), spelling, precedence)
                precedence = 2  # it is the job's batch size only if the log states no other
            settings_by_key[key, role] = (index, role, int(digits), spelling, precedence)
    settings = list(settings_by_key.values())
    settings.sort(key=lambda setting: (setting[0] > failure_index, setting[4], abs(setting[0] - failure_index)))
    for index, role, value, spelling, _ in settings:
        if role == "batch_size" and role not in facts:
            facts.fill("batch_setting", spelling, log.get_location(index))
        facts.fill(role, value, log.get_location(index))
    numbers = {(role, value): (role, value, log.get_location(index)) for index, role, value, *_ in reversed(settings)}
    facts.fill("stated_numbers", list(numbers.values())[-MAX_STATED_NUMBERS:] or None, "settings")


def parse_overrides(assignments: Iterable[str], knowledge_base: KnowledgeBase) -> Facts:
    """Return the facts for the NAME=VALUE `assignments` of --set. NAME is a fact or a setting in the script."""
    facts = Facts()
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        name = name if name in knowledge_base.facts else get_setting_role(name) or name
        key = resolve_fact_name(name, knowledge_base.facts)
        if name not in knowledge_base.facts:
            from oomdoctor.rules_engine.field_reader import format_suggestion

            raise InputError(
                f"--set {assignment}: there is no fact named {name}{format_suggestion(name, knowledge_base.facts)}."
            )
        try:
            value = parse_option_value(name, knowledge_base.facts[key], text)
        except ValueError as error:
            raise InputError(f"--set {assignment}: {error}.") from None
        if name in ("total_bytes", "limit_bytes") and isinstance(value, int) and value < MiB:
            raise InputError(f"--set {assignment}: give a unit, as in {name}=24GiB.")
        is_count = get_setting_role(name) or name.endswith("_samples")
        if is_count and (type(value) is not int or value < (name != "workers")):
            raise InputError(f"--set {assignment}: {name} must be a whole number above zero.")
        facts.put(key, value, "--set")
    return facts
