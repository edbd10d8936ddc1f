"""Having the operating system take away all that the worker does not need."""

import contextlib
import sys

if sys.platform == "win32":
    import ctypes

    _EXTENDED_LIMITS = 9
    _LIMIT_PROCESSES, _LIMIT_MEMORY = 0x8, 0x100

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", ctypes.c_uint32),
            ("working_set", ctypes.c_size_t * 2),
            ("processes", ctypes.c_uint32),
            ("affinity", ctypes.c_size_t),
            ("classes", ctypes.c_uint32 * 2),
            ("counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t),
            ("other_memory", ctypes.c_size_t * 3),
        )

    def confine(memory: int) -> None:
        """A job object caps memory and forbids new processes. Only DuckDB forbids files."""
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = _Limits(flags=_LIMIT_PROCESSES | _LIMIT_MEMORY, processes=1, memory=memory)
        size = ctypes.sizeof(limits)
        kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), size)
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(kernel.GetCurrentProcess()))

    def is_over(memory: int) -> bool:
        return False

else:
    import resource

    def confine(memory: int) -> None:
        """No new file, socket or process, and only this much more memory."""
        # macOS has no /proc, and does not enforce this limit. A lower one may be set already.
        with contextlib.suppress(OSError, ValueError), open("/proc/self/statm", "rb") as statm:
            most = int(statm.read().split()[0]) * resource.getpagesize() + memory
            resource.setrlimit(resource.RLIMIT_AS, (most, most))
        for name in ("NOFILE", "FSIZE", "NPROC", "CORE"):
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (0, 0))

    def is_over(memory: int) -> bool:
        """For macOS, which has to be asked."""
        if sys.platform == "darwin":
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > memory
        return False
