"""A private view of this machine, for tests that mount, install or become another user."""

import contextlib
import os
import tempfile
from pathlib import Path

from support import needs_root, run, started

NOBODY = 65534
AS_NOBODY = ("setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups")


@contextlib.contextmanager
def public_folder():
    """Unlike pytest's, every user can enter it."""
    with tempfile.TemporaryDirectory(prefix="wb-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


class Sandbox:
    """Mounts and a network of its own, with loopback only. `enter` runs a command inside."""

    def __init__(self, holder):
        self.enter = ("nsenter", "--mount", "--net", "--target", holder)
        self.root = Path(f"/proc/{holder}/root")

    def run(self, *words, **options):
        return run(*self.enter, *words, **options)

    def path(self, inside):
        """Where a file of the sandbox is seen from outside."""
        return self.root / Path(inside).relative_to("/")

    def mount_empty(self, folder, size="2g"):
        self.run("mount", "-t", "tmpfs", "-o", f"size={size}", "none", folder)

    def keep_changes_private(self, folder, store):
        upper, work = (store / Path(folder).name / part for part in ("upper", "work"))
        self.run("mkdir", "-p", upper, work)
        self.run("mount", "-t", "overlay", "-o",
                 f"lowerdir={folder},upperdir={upper},workdir={work}", "none", folder)


@contextlib.contextmanager
def sandbox():
    needs_root()
    with started("setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--net",
                 "sh", "-c", "echo && exec sleep infinity") as holder:
        assert holder.stdout.readline(), holder.stderr.read()
        box = Sandbox(holder.pid)
        box.run("ip", "link", "set", "lo", "up")
        box.mount_empty("/dev/shm")
        yield box
