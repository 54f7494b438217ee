"""Reads memory-related framework settings as individual options, which the rules in rules/machine/ validate."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from oomdoctor.common.allocator_config import ALLOCATOR_VARIABLES, find_allocator_variable, parse_allocator_options
from oomdoctor.probe.procfs import read_text

_VARIABLES = (
    *ALLOCATOR_VARIABLES,
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_MODULE_LOADING", "PYTORCH_NO_CUDA_MEMORY_CACHING"),
    *("PYTORCH_MPS_HIGH_WATERMARK_RATIO", "PYTORCH_MPS_LOW_WATERMARK_RATIO", "CUPY_GPU_MEMORY_LIMIT", "THEANO_FLAGS"),
    *("TF_FORCE_GPU_ALLOW_GROWTH", "TF_GPU_ALLOCATOR", "XLA_PYTHON_CLIENT_PREALLOCATE", "XLA_PYTHON_CLIENT_ALLOCATOR"),
    *("XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"),
)
_VARIABLE_PREFIXES = ("pyto", "pytr", "torch", "cud", "cup", "tf_", "xla", "thea")
# Valid variables of other backends, which must not be reported as misspellings.
_SIMILAR_VALID_VARIABLES = (
    r"PYTORCH_(?!CUD)[A-Z]{3,4}_ALLOC_CONF|PYTORCH_NO_(?!CUD)[A-Z]{3,4}_MEMORY_CACHING|CUDA_MODULE_DATA_LOADING"
)
_ALLOCATOR_OPTIONS = (
    *("backend", "expandable_segments", "garbage_collection_threshold", "graph_capture_record_stream_reuse"),
    *("large_segment_size_mb", "max_non_split_rounding_mb", "max_split_size_mb", "per_process_memory_fraction"),
    *("roundup_power2_divisions", "roundup_bypass_threshold_mb", "throw_on_cudamalloc_oom"),
    *("release_lock_on_cudamalloc", "release_lock_on_hipmalloc", "pinned_use_cuda_host_register"),
    *("pinned_use_hip_host_register", "pinned_num_register_threads", "pinned_use_background_threads"),
    *("pinned_reserve_segment_size_mb", "pinned_free_catch_all", "pinned_max_round_threshold_mb"),
    *("pinned_max_cached_size_mb", "expandable_segments_reserve", "expandable_segments_reserve_by_class"),
)
_THEANO_OPTIONS = ("floatX", "device", "allow_gc", "scan.allow_gc", "lib.cnmem", "gpuarray.preallocate", "warn_float64")


class FrameworkSetting(NamedTuple):
    location: str  # "environment", the variable that lists it as an option, or a file's name
    name: str
    value: str
    suggested_name: str | None = None  # the valid name, if `name` is a likely misspelling
    unknown: bool = False  # PyTorch's allocator has no such option
    malformed: bool = False  # the separator is wrong or the value is missing
    overridden_by: str | None = None  # the location that takes precedence


def read_settings(environment: Mapping[str, str] = os.environ) -> list[FrameworkSetting]:
    theano_flags = list(_parse_theano_flags(environment.get("THEANO_FLAGS", "")))
    theanorc = [
        setting._replace(overridden_by="THEANO_FLAGS") if setting.name in (f.name for f in theano_flags) else setting
        for setting in _read_theanorc(environment.get("THEANORC", os.pathsep.join(("~/.theanorc", "~/.theanorc.txt"))))
    ]
    keras_json = os.path.join(environment.get("KERAS_HOME", "~/.keras"), "keras.json")
    options = (*_read_allocator_options(environment), *theano_flags, *theanorc, *_read_keras_floatx(keras_json))
    return [*_read_variables(environment), *options]


def _read_variables(environment: Mapping[str, str]) -> Iterator[FrameworkSetting]:
    allocator = find_allocator_variable(environment)
    for name, value in environment.items():
        if name in ALLOCATOR_VARIABLES and value != environment[allocator]:
            yield FrameworkSetting("environment", name, value, overridden_by=allocator)
        elif name in _VARIABLES:
            yield FrameworkSetting("environment", name, value)
        elif suggested_name := _suggest_variable_name(name):
            yield FrameworkSetting("environment", name, value, suggested_name)


def _suggest_variable_name(name: str) -> str | None:
    if name.lower() in _ALLOCATOR_OPTIONS and name.lower() != "backend":
        return f"PYTORCH_CUDA_ALLOC_CONF={name.lower()}"
    if not name.lower().startswith(_VARIABLE_PREFIXES):
        return None
    suggested_name = _find_closest_name(name, _VARIABLES)
    return None if suggested_name and re.fullmatch(_SIMILAR_VALID_VARIABLES, name) else suggested_name


def _read_allocator_options(environment: Mapping[str, str]) -> Iterator[FrameworkSetting]:
    variable = find_allocator_variable(environment)
    for name, value, is_malformed in parse_allocator_options(environment.get(variable, "")):
        unknown = name not in _ALLOCATOR_OPTIONS
        suggested_name = _find_closest_name(name, _ALLOCATOR_OPTIONS) if unknown else None
        yield FrameworkSetting(variable, name, value, suggested_name, unknown, is_malformed)


def _parse_theano_flags(flags: str) -> Iterator[FrameworkSetting]:
    for flag in filter(str.strip, flags.split(",")):
        name, separator, value, *_ = *re.split("([:=])", flag.strip(), maxsplit=1), "", ""
        if setting := _parse_theano_option("THEANO_FLAGS", name, value):
            yield setting._replace(malformed=separator != "=")


def _read_theanorc(paths: str) -> Iterator[FrameworkSetting]:
    for path in paths.split(os.pathsep):
        section = ""
        # configparser is not used because it rejects the malformed files that must be diagnosed.
        for line in read_text(os.path.expanduser(path)).splitlines():
            if header := re.match(r"\s*\[(.*)\]", line):
                section = "" if header[1] == "global" else f"{header[1]}."
            elif option := re.match(r"\s*([\w.]+)\s*[=:]\s*(\S*)", line):
                # Option names in .theanorc are case-insensitive.
                name = {name.lower(): name for name in _THEANO_OPTIONS}.get(section + option[1].lower())
                if setting := _parse_theano_option(".theanorc", name or section + option[1], option[2]):
                    yield setting


def _parse_theano_option(location: str, name: str, value: str) -> FrameworkSetting | None:
    """Return a setting if `name` is in _THEANO_OPTIONS or is a likely misspelling of one, otherwise None."""
    if name in _THEANO_OPTIONS:
        return FrameworkSetting(location, name, value)
    without_section = {option.partition(".")[2]: option for option in _THEANO_OPTIONS}
    suggested_name = without_section.get(name) or _find_closest_name(name, _THEANO_OPTIONS)
    return FrameworkSetting(location, name, value, suggested_name) if suggested_name and name else None


def _read_keras_floatx(path: str) -> Iterator[FrameworkSetting]:
    try:
        floatx = json.loads(read_text(os.path.expanduser(path)))["floatx"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    yield FrameworkSetting("keras.json", "floatx", str(floatx))


def _find_closest_name(name: str, valid_names: Iterable[str]) -> str | None:
    by_upper = {item.upper(): item for item in valid_names if abs(len(item) - len(name)) <= 3}
    if not by_upper:
        return None
    from difflib import get_close_matches

    matches = get_close_matches(name.upper(), by_upper, n=1, cutoff=0.88)
    return by_upper[matches[0]] if matches else None
