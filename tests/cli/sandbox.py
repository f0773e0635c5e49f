"""A private view of this machine, for tests that mount, install or become another user."""

import contextlib
import os
import signal
import tempfile
from collections import namedtuple
from pathlib import Path

from support import BUILD, SOURCE, needs_root, run, started

NOBODY = 65534
AS_NOBODY = ("setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups")

Process = namedtuple("Process", "pid parent name cpu_seconds")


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
        self.holder = holder
        self.root = Path(f"/proc/{holder}/root")

    def run(self, *words, **options):
        return run(*self.enter, *words, **options)

    def path(self, inside):
        """Where a file of the sandbox is seen from outside."""
        return self.root / Path(inside).relative_to("/")

    def processes(self):
        """All that run inside, whoever their parent is by now."""
        own = os.readlink(f"/proc/{self.holder}/ns/mnt")
        found = []
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            with contextlib.suppress(OSError):
                if pid != self.holder and os.readlink(f"/proc/{pid}/ns/mnt") == own:
                    name, _, rest = Path(f"/proc/{pid}/stat").read_text().rpartition(")")
                    _, parent, *numbers = rest.split()
                    seconds = (int(numbers[9]) + int(numbers[10])) / os.sysconf("SC_CLK_TCK")
                    found.append(Process(pid, int(parent), name.partition("(")[2], seconds))
        return found

    def mount_empty(self, folder, size="2g"):
        self.run("mount", "-t", "tmpfs", "-o", f"size={size}", "none", folder)

    def keep_changes_private(self, folder, store):
        upper, work = (store / Path(folder).name / part for part in ("upper", "work"))
        self.run("mkdir", "-p", upper, work)
        self.run("mount", "-t", "overlay", "-o",
                 f"lowerdir={folder},upperdir={upper},workdir={work}", "none", folder)


# The working directory still reaches the /tmp that is covered.
HOLDER = """
cd /tmp && mount -t tmpfs none /tmp || exit
for kept; do
    mkdir -p "/tmp/$kept" && mount --no-canonicalize --rbind "./$kept" "/tmp/$kept" || exit
done
echo && exec sleep infinity
"""


@contextlib.contextmanager
def sandbox(*shared):
    """Of /tmp, where an iox-roudi outside has its socket, only the `shared` folders are seen."""
    needs_root()
    folders = [folder.resolve() for folder in (SOURCE, BUILD, *shared)]
    kept = [folder.relative_to("/tmp") for folder in folders if folder.is_relative_to("/tmp")]
    with started("setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--net",
                 "sh", "-c", HOLDER, "sh", *kept) as holder:
        assert holder.stdout.readline(), holder.stderr.read()
        box = Sandbox(holder.pid)
        box.run("ip", "link", "set", "lo", "up")
        box.mount_empty("/dev/shm")
        try:
            yield box
        finally:
            for process in box.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
