/* A stub of libnvidia-ml.so.1. With -DOLD_DRIVER it lacks what drivers before 510 lack. */
#include "stub.h"

enum { SUCCESS, INVALID_ARGUMENT = 2, NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND = 6, INSUFFICIENT_SIZE,
       ARGUMENT_VERSION_MISMATCH = 25 };
typedef struct { u64 total, free, used; } Memory;
typedef struct { unsigned version; u64 total, reserved, free, used; } Memory2;
typedef struct { unsigned pid; u64 used; unsigned gpu_instance, compute_instance; } ProcessInfo;

/* The index-th gpu whose MIG parent is `parent`; -1 stands for none. */
static Gpu *find_gpu(int parent, unsigned index) {
    for (Gpu *device = gpus; device < gpus + gpu_count; device++)
        if (device->mig_parent == parent && !index--) return device;
    return NULL;
}

int nvmlInitWithFlags(unsigned flags) { ENTER; return SUCCESS; }
int nvmlShutdown(void) { ENTER; return SUCCESS; }
int nvmlSystemGetDriverVersion(char *version, unsigned size) { snprintf(version, size, "580.65.06"); return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { ENTER; for (*count = 0; find_gpu(-1, *count);) ++*count; return SUCCESS; }
int nvmlDeviceGetName(Gpu *device, char *name, unsigned size) { snprintf(name, size, "%s", device->name); return SUCCESS; }
int nvmlDeviceGetUUID(Gpu *device, char *uuid, unsigned size) { snprintf(uuid, size, "%s", device->uuid); return SUCCESS; }
int nvmlDeviceGetDisplayActive(Gpu *device, int *active) { *active = device->display; return SUCCESS; }
int nvmlDeviceGetComputeMode(Gpu *device, int *mode) { *mode = !strcmp(fault, "prohibited") ? 2 : 0; return SUCCESS; }
int nvmlDeviceGetCudaComputeCapability(Gpu *device, int *major, int *minor) { *major = 8, *minor = 0; return SUCCESS; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu **handle) {
    ENTER;
    return (*handle = find_gpu(-1, index)) ? (*handle)->handle_error : INVALID_ARGUMENT;
}

int nvmlDeviceGetMemoryInfo(Gpu *device, Memory *memory) {
    if (device->unified) return NOT_SUPPORTED;
    if (device->is_mig_parent) return NO_PERMISSION;
    *memory = (Memory){device->total, device->total - device->reserved - device->used, device->reserved + device->used};
    return SUCCESS;
}

static int list_processes(Gpu *device, int is_compute, unsigned *count, ProcessInfo *infos) {
    if (!device->has_process_list) return NOT_SUPPORTED;
    unsigned capacity = *count;
    *count = 0;
    for (Process *p = device->processes; p < device->processes + device->process_count; p++)
        if (p->is_compute == is_compute && ++*count <= capacity) infos[*count - 1] = (ProcessInfo){p->pid, p->used, ~0U, ~0U};
    return *count > capacity ? INSUFFICIENT_SIZE : SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v2(Gpu *device, unsigned *n, ProcessInfo *infos) { return list_processes(device, 1, n, infos); }
int nvmlDeviceGetGraphicsRunningProcesses_v2(Gpu *device, unsigned *n, ProcessInfo *infos) { return list_processes(device, 0, n, infos); }

int nvmlSystemGetProcessName(unsigned pid, char *name, unsigned size) {
    for (Gpu *device = gpus; device < gpus + gpu_count; device++)
        for (Process *p = device->processes; p < device->processes + device->process_count; p++)
            if (p->pid == pid && *p->name) return snprintf(name, size, "%s", p->name), SUCCESS;
    return NOT_FOUND;
}

/* Only nvitop calls these, in benchmarks/check.py. It would spend time logging each missing one. */
#define UNSUPPORTED(name) int name(void) { return NOT_SUPPORTED; }
UNSUPPORTED(nvmlDeviceGetDecoderUtilization) UNSUPPORTED(nvmlDeviceGetEncoderUtilization)
UNSUPPORTED(nvmlDeviceGetFanSpeed) UNSUPPORTED(nvmlDeviceGetPciInfo_v3)
UNSUPPORTED(nvmlDeviceGetPerformanceState) UNSUPPORTED(nvmlDeviceGetPersistenceMode)
UNSUPPORTED(nvmlDeviceGetPowerManagementLimit) UNSUPPORTED(nvmlDeviceGetPowerUsage)
UNSUPPORTED(nvmlDeviceGetProcessUtilization) UNSUPPORTED(nvmlDeviceGetTotalEccErrors)
UNSUPPORTED(nvmlDeviceGetUtilizationRates) UNSUPPORTED(nvmlSystemGetCudaDriverVersion)
UNSUPPORTED(nvmlDeviceGetTemperature) UNSUPPORTED(nvmlDeviceGetDriverModel)

#ifndef OLD_DRIVER
int nvmlDeviceGetComputeRunningProcesses_v3(Gpu *device, unsigned *n, ProcessInfo *infos) { return list_processes(device, 1, n, infos); }
int nvmlDeviceGetGraphicsRunningProcesses_v3(Gpu *device, unsigned *n, ProcessInfo *infos) { return list_processes(device, 0, n, infos); }

int nvmlDeviceGetMemoryInfo_v2(Gpu *device, Memory2 *memory) {
    ENTER;
    if (memory->version != (sizeof(Memory2) | 2 << 24)) return ARGUMENT_VERSION_MISMATCH;
    Memory old;
    int code = nvmlDeviceGetMemoryInfo(device, &old);
    if (!code) *memory = (Memory2){memory->version, old.total, device->reserved, old.free, device->used};
    return code;
}

int nvmlDeviceGetMigMode(Gpu *device, unsigned *now, unsigned *next) { *now = *next = device->is_mig_parent; return SUCCESS; }
int nvmlDeviceGetMaxMigDeviceCount(Gpu *device, unsigned *count) { *count = 7; return SUCCESS; }
int nvmlDeviceGetGpuInstanceId(Gpu *device, unsigned *id) { *id = device - gpus - device->mig_parent; return SUCCESS; }
int nvmlDeviceGetComputeInstanceId(Gpu *device, unsigned *id) { *id = 0; return SUCCESS; }

int nvmlDeviceGetMigDeviceHandleByIndex(Gpu *device, unsigned index, Gpu **handle) {
    return (*handle = find_gpu(device - gpus, index)) ? SUCCESS : NOT_FOUND;
}
#endif
