"""Classifies a GPU process as desktop, notebook kernel, stale worker, suspended job or running job."""

from __future__ import annotations

import contextlib
import os
import sys
import time

import psutil

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oomdoctor.probe.workers.messages import ProcessDetailFields, ProcessRole

_DESKTOP_PROGRAMS = {
    *("x", "xorg", "xwayland", "gnome-shell", "kwin_x11", "kwin_wayland", "plasmashell", "cinnamon", "compiz"),
    *("xfwm4", "mutter", "sway", "hyprland", "gnome-remote-desktop-daemon", "dwm.exe", "explorer.exe"),
}
_NOTEBOOK_MARKERS = ("ipykernel", "colab_kernel_launcher", "spyder_kernels", "marimo")
_WORKER_MARKERS = ("--multiprocessing-fork", "multiprocessing.forkserver", "pt_data_worker", "VLLM::", "ray::")
_REAPER_NAMES = {"systemd", "init", "tini", "docker-init", "dumb-init", "sleep", "tail"}
_HOST_PID_NAMESPACE = "pid:[4026531836]"  # PROC_PID_INIT_INO, fixed by the kernel


def describe_process(pid: int, nvml_name: str) -> ProcessDetailFields:
    """Return the available details of process `pid`. `nvml_name` is the fallback name, and may be empty."""
    try:
        process = psutil.Process(pid)
        name = process.name()
        if name.lower() not in _DESKTOP_PROGRAMS and not _matches_driver_pid(process):
            return {}
        attributes = process.as_dict(["cmdline", "status", "username", "environ", "create_time"])
        argv = attributes["cmdline"] or [name]
        return {
            "name": _abbreviate_command(argv),
            "role": _classify_process(process, [name, *argv], attributes["status"], attributes["environ"] or {}),
            "is_own": attributes["username"] == psutil.Process().username(),
            "age_seconds": attributes["create_time"] and max(int(time.time() - attributes["create_time"]), 0),
        }
    except (psutil.Error, OSError, OverflowError):
        name = _abbreviate_command([nvml_name])
        return {"name": name, "role": "desktop" if name.lower() in _DESKTOP_PROGRAMS else "unknown"}


def _matches_driver_pid(process: psutil.Process) -> bool:
    """Return whether `process` is the one NVML listed. In a container, NVML may report host-namespace PIDs."""
    if sys.platform != "linux" or os.readlink("/proc/self/ns/pid") == _HOST_PID_NAMESPACE:
        return True
    with contextlib.suppress(OSError), open(f"/proc/{process.pid}/maps", "rb") as mappings:
        return any(b"libcuda" in line or b"/dev/nvidia" in line for line in mappings)
    return False


def _abbreviate_command(argv: list[str]) -> str:
    """Return the executable and script names of `argv`. Other arguments may contain secrets, and are omitted."""
    script = [argument for argument in argv[1:] if argument.endswith(".py") and " " not in argument][:1]
    # Some programs store their whole command line in argv[0].
    parts = [argv[0].partition(" -")[0], *script]
    return " ".join(part.replace("\\", "/").rpartition("/")[2] for part in parts)[:60]


def _classify_process(
    process: psutil.Process, argv: list[str], status: str, environment: dict[str, str]
) -> ProcessRole:
    command = " ".join(argv)
    if argv[0].lower() in _DESKTOP_PROGRAMS:
        return "desktop"
    if status == psutil.STATUS_STOPPED:
        return "suspended"
    if any(marker in command for marker in _NOTEBOOK_MARKERS):
        return "notebook"
    # A job under nohup is also orphaned, so only an orphaned worker process counts as stale.
    is_worker = "TORCHELASTIC_RUN_ID" in environment or any(marker in command for marker in _WORKER_MARKERS)
    if status == psutil.STATUS_ZOMBIE or (is_worker and _is_orphan(process)):
        return "stale"
    return "job"


def _is_orphan(process: psutil.Process) -> bool:
    parent = process.parent()
    return parent is None or parent.name() in _REAPER_NAMES or (parent.pid == 1 and not _runs_python(parent))


def _runs_python(process: psutil.Process) -> bool:
    """Return whether `process` is a Python interpreter. In a container, the launcher can be PID 1."""
    return any("python" in argument for argument in process.cmdline()[:1])
