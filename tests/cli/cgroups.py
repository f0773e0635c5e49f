"""Control groups with a CPU quota, which a test makes and removes."""

import contextlib
import os
import uuid
from pathlib import Path

import pytest

from support import needs_root, wait_until

MOUNT = Path("/sys/fs/cgroup")


def parent_group():
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        if "cpu" in controllers.split(","):
            own = MOUNT / controllers / name.lstrip("/")
            return own if own.is_dir() else MOUNT / controllers
    # In v2 only the top group may hold both processes and groups with a quota.
    if "cpu" not in (MOUNT / "cgroup.subtree_control").read_text().split():
        pytest.skip("needs the CPU controller")
    return MOUNT


@contextlib.contextmanager
def cpu_quota(percent):
    """Gives the words that run a command in a new group, whose parent has that quota."""
    needs_root()
    parent = parent_group()
    if not os.access(parent, os.W_OK):
        pytest.skip("needs a control group that it may write to")
    outer = parent / f"wb{uuid.uuid4().hex[:10]}"
    inner = outer / "inner"
    inner.mkdir(parents=True)
    try:
        if (outer / "cpu.max").exists():
            (outer / "cpu.max").write_text(f"{percent * 1000} 100000")
        else:
            (outer / "cpu.cfs_period_us").write_text("100000")
            (outer / "cpu.cfs_quota_us").write_text(str(percent * 1000))
        yield ("sh", "-c", 'echo $$ >"$0" && exec "$@"', inner / "cgroup.procs")
    finally:
        wait_until(lambda: not (inner / "cgroup.procs").read_text(), "the group to empty")
        inner.rmdir()
        outer.rmdir()
