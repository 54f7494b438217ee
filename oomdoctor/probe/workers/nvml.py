"""Queries GPUs through NVML. Each result is sent immediately, so that it survives a hang in a later call."""

from __future__ import annotations

import contextlib
import os

import pynvml

from oomdoctor.probe.workers.ipc import WorkerError, send_message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from oomdoctor.probe.workers.messages import DriverStatus, GpuFields, ProcessUsageFields

_STATUS_BY_ERROR_CODE: dict[int, DriverStatus] = {
    pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: "no-library",
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: "no-driver",
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: "driver-mismatch",
    pynvml.NVML_ERROR_NO_PERMISSION: "no-permission",
}


def query_gpus(resolve_cuda_order: bool) -> None:
    try:
        pynvml.nvmlInit()
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        if error.value not in _STATUS_BY_ERROR_CODE:
            raise WorkerError(f"failed to start ({error})") from None
        send_message({"kind": "status", "status": _STATUS_BY_ERROR_CODE[error.value]})
        return
    send_message({"kind": "driver_version", "version": _try_query(pynvml.nvmlSystemGetDriverVersion)})
    gpus = []
    for index in range(count):
        for gpu in _read_gpus_at_index(index):
            send_message({"kind": "gpu", "gpu": gpu})
            gpus.append(gpu)
    _send_process_details({process["pid"] for gpu in gpus for process in gpu.get("processes", ())})
    if resolve_cuda_order and _is_cuda_order_ambiguous([gpu for gpu in gpus if "total_bytes" in gpu]):
        _send_cuda_order()
    _try_query(pynvml.nvmlShutdown)


def _try_query(query: Callable[..., Any], *arguments: object) -> Any:
    """Return `query(*arguments)`, or None if the GPU or driver does not support it or permission is denied."""
    try:
        return query(*arguments)
    except (pynvml.NVMLError, UnicodeDecodeError):
        return None


def _read_gpus_at_index(index: int) -> Iterator[GpuFields]:
    """Yield the GPU with the NVML index `index` or, if MIG is enabled, each of its instances."""
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
    except pynvml.NVMLError as error:
        yield {"index": index, "problem": str(error)}
        return
    gpu: GpuFields = {
        "index": index,
        "name": _try_query(pynvml.nvmlDeviceGetName, handle) or "NVIDIA GPU",
        "uuid": _try_query(pynvml.nvmlDeviceGetUUID, handle) or "",
        "capability": _try_query(pynvml.nvmlDeviceGetCudaComputeCapability, handle),
        "display": bool(_try_query(pynvml.nvmlDeviceGetDisplayActive, handle)),
        "prohibited": _try_query(pynvml.nvmlDeviceGetComputeMode, handle) == pynvml.NVML_COMPUTEMODE_PROHIBITED,
    }
    mig_mode = _try_query(pynvml.nvmlDeviceGetMigMode, handle)
    if mig_mode and mig_mode[0] == pynvml.NVML_DEVICE_MIG_ENABLE:
        yield from list(_read_mig_instances(handle, gpu)) or [{**gpu, "problem": "MIG is on and it has no instance"}]
    else:
        yield {**gpu, **_read_memory(handle), **_read_processes(handle)}


def _read_mig_instances(parent: Any, gpu: GpuFields) -> Iterator[GpuFields]:
    for slot in range(_try_query(pynvml.nvmlDeviceGetMaxMigDeviceCount, parent) or 0):
        handle = _try_query(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, parent, slot)
        if handle is not None:
            gpu_instance = _try_query(pynvml.nvmlDeviceGetGpuInstanceId, handle)
            compute_instance = _try_query(pynvml.nvmlDeviceGetComputeInstanceId, handle)
            mig_path = f"MIG-{gpu['uuid']}/{gpu_instance}/{compute_instance}"
            yield {
                **gpu,
                "name": _try_query(pynvml.nvmlDeviceGetName, handle) or gpu["name"],
                "uuid": _try_query(pynvml.nvmlDeviceGetUUID, handle) or mig_path,
                "mig_path": mig_path,
                **_read_memory(handle),
                **_read_processes(handle),
            }


def _read_memory(handle: Any) -> GpuFields:
    memory = _try_query(pynvml.nvmlDeviceGetMemoryInfo, handle, pynvml.nvmlMemory_v2)
    try:
        memory = memory or pynvml.nvmlDeviceGetMemoryInfo(handle)
    except pynvml.NVMLError as error:
        return {"unified": True} if error.value == pynvml.NVML_ERROR_NOT_SUPPORTED else {"problem": str(error)}
    if not memory.total:
        return {"unified": True}
    return {
        "total_bytes": memory.total,
        "free_bytes": min(memory.free, memory.total),
        "driver_bytes": getattr(memory, "reserved", None),
    }


def _read_processes(handle: Any) -> GpuFields:
    compute_processes = _list_processes(handle, "Compute")
    # A process with graphics and compute contexts appears in both lists with the same usage.
    lists = (
        (False, _list_processes(handle, "Graphics")),
        (True, _list_processes(handle, "MPSCompute")),
        (True, compute_processes),
    )
    by_pid: dict[int, ProcessUsageFields] = {
        process.pid: {"pid": process.pid, "used_bytes": process.usedGpuMemory, "is_compute": is_compute}
        for is_compute, processes in lists
        for process in processes or ()
    }
    return {"processes": list(by_pid.values()), "has_process_list": compute_processes is not None}


def _list_processes(handle: Any, kind: str) -> Any:
    for version in ("v3", "v2"):  # drivers before 510 lack v3, and some releases of pynvml lack v2
        query = getattr(pynvml, f"nvmlDeviceGet{kind}RunningProcesses_{version}", None)
        if query and (processes := _try_query(query, handle)) is not None:
            return processes
    return None


def _send_process_details(pids: set[int]) -> None:
    if pids:
        from oomdoctor.probe.workers.process_info import describe_process

        for pid in pids:
            details = describe_process(pid, _try_query(pynvml.nvmlSystemGetProcessName, pid) or "")
            send_message({"kind": "process", "pid": pid, "details": details})


def _is_cuda_order_ambiguous(gpus: list[GpuFields]) -> bool:
    """Return whether CUDA's order (fastest first) can differ from NVML's (PCI bus) for `gpus`. cuInit is slow."""
    if len(gpus) < 2 or any("mig_path" in gpu for gpu in gpus):
        return False
    if os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID":
        return False
    if (visible_devices := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return visible_devices.strip()[:1].isdigit()
    return len({(gpu["name"], gpu["total_bytes"]) for gpu in gpus}) > 1


def _send_cuda_order() -> None:
    from oomdoctor.probe.workers.cuda import CudaDriver

    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    with contextlib.suppress(WorkerError):
        cuda = CudaDriver()
        send_message({"kind": "cuda_order", "uuids": [cuda.get_uuid(device) for device in cuda.list_devices()]})
