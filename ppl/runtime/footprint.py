"""How much memory the process holds, for stopping a runaway before the system has to."""

import mmap


def resident_bytes() -> int:
    """Zero on a system that does not say."""
    try:
        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0
