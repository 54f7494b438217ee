"""Measure the peak RAM of the real job's process: this process's own, plus the tensors that it leaves unallocated."""

from __future__ import annotations

import _thread
import contextlib
import mmap
import os
import re
import sys
import time
import traceback

from ..protocol import HostPeak
from .fork_point import call_at_fork_point
from .recorder import Recorder
from .user_frames import get_user_line, list_calling_packages

_SAMPLE_INTERVAL_SECONDS = 0.02
_TRACE_BYTES_PER_EVENT = 85  # the tracer's own, with its share of an index; equal allocations are one object
_LOCATION_TOLERANCE = 0.1  # a sample within this ratio of the peak gives its location
# Matches the function names of a stack that saves and does not load.
_SAVING_STACK_PATTERN = re.compile(r"(?!.*(?:from_pretrained|(?<![a-z])load)).*(?:save|state_dict)")


class HostMemoryMonitor:
    """Keeps one peak for the loading and one for the rest, as ranks that peak in different periods do not add up."""

    def __init__(self, recorder: Recorder) -> None:
        self.tensor_bytes = 0  # resident in the real job and not here
        self._recorder = recorder
        self._peaks: dict[bool, HostPeak] = {}  # keyed by "is loading"
        self._located_peaks: dict[bool, HostPeak] = {}
        self._statm: int | None = None
        recorder.finish_callbacks.append(self._save_peaks)
        call_at_fork_point(self._start_sampling)

    def _start_sampling(self) -> None:
        if sys.platform == "linux":
            self._statm = os.open("/proc/self/statm", os.O_RDONLY)
        # Unlike a `threading.Thread`, this is invisible to the script, which may join or count its threads.
        _thread.start_new_thread(self._sample_periodically, ())

    def read_resident_bytes(self) -> int:
        """Return the anonymous resident memory without the trace; on macOS its peak with mapped files, on Windows 0."""
        size = 0
        if self._statm is not None:
            with contextlib.suppress(OSError, ValueError, IndexError):  # the script has closed the descriptor
                page_counts = os.pread(self._statm, 256, 0).split()
                size = (int(page_counts[1]) - int(page_counts[2])) * mmap.PAGESIZE
        elif sys.platform == "darwin":
            import resource

            size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return max(size - _TRACE_BYTES_PER_EVENT * len(self._recorder.trace.events), 0)

    def sample_usage(self) -> HostPeak:
        """Return the current usage, and keep it if it is the peak of its period."""
        is_loading, tensor_bytes = self._recorder.phase == "loading", self.tensor_bytes
        resident_bytes = self.read_resident_bytes()  # other threads run meanwhile
        sample = HostPeak(is_loading, resident_bytes, min(tensor_bytes, self.tensor_bytes))
        if is_loading not in self._peaks or sample.total_bytes > self._peaks[is_loading].total_bytes:
            self._peaks[is_loading] = sample
        return sample

    def sample_with_location(self, temporary_bytes: int = 0) -> None:
        """Sample with `temporary_bytes` more, and attribute a new peak to the calling code."""
        self.tensor_bytes += temporary_bytes
        sample = self.sample_usage()
        self.tensor_bytes -= temporary_bytes
        previous = self._located_peaks.get(sample.is_loading)
        if not previous or sample.total_bytes > 1.01 * previous.total_bytes:
            names = " ".join(frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
            self._located_peaks[sample.is_loading] = sample._replace(
                line=get_user_line(),
                packages=tuple(list_calling_packages()),
                is_saving=bool(_SAVING_STACK_PATTERN.match(names)),
            )

    def _sample_periodically(self) -> None:
        """Catch the arrays and objects that no operator of PyTorch creates."""
        while True:
            time.sleep(_SAMPLE_INTERVAL_SECONDS)
            self.sample_usage()

    def _save_peaks(self) -> None:
        self.sample_usage()
        for is_loading, peak in list(self._peaks.items()):
            located = self._located_peaks.get(is_loading)
            is_located = located and located.total_bytes >= (1 - _LOCATION_TOLERANCE) * peak.total_bytes
            self._recorder.trace.host_peaks.append(
                (located if located and is_located else peak)._replace(
                    resident_bytes=peak.resident_bytes, tensor_bytes=peak.tensor_bytes
                )
            )
