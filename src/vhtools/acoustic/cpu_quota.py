"""The CPU quota of this process's Linux control groups, as set by `docker --cpus` or systemd."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
_MOUNT_DIRECTORY = Path("/sys/fs/cgroup")


def read_cpu_quota() -> int | None:
    """The smallest quota of the process's cgroup and its ancestors, in cores, rounded up."""
    quotas = []
    for directory, file_names in _list_cgroups():
        # An unlimited cgroup has no such files, or a quota of "max" (v2) or -1 (v1).
        with suppress(OSError, ValueError):
            content = " ".join((directory / name).read_text() for name in file_names)
            quota, period = map(int, content.split())
            if quota > 0:
                quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def _list_cgroups() -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each cgroup's directory, and the names of the files that hold its quota and period."""
    try:
        lines = _MEMBERSHIP_FILE.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        cgroup = Path(path.lstrip("/"))
        for ancestor in (cgroup, *cgroup.parents):
            if not controllers:
                yield _MOUNT_DIRECTORY / ancestor, ("cpu.max",)
            elif "cpu" in controllers.split(","):
                yield _MOUNT_DIRECTORY / "cpu" / ancestor, ("cpu.cfs_quota_us", "cpu.cfs_period_us")
