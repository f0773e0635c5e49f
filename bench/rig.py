"""Where the benchmarks run: two CPUs, a private network namespace, and a second one behind veth."""

import contextlib
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

Words = Sequence[object]

INSIDE = "WIREBENCH_BENCH_NAMESPACE"
COMMAND_SECONDS = 180


class Failure(Exception):
    """A measurement gave no figure."""


@dataclass(frozen=True)
class Route:
    """A way from the near end to the far one."""

    device: str
    near: str
    far: str


LOOPBACK = Route("lo", "127.0.0.1", "127.0.0.1")
VETH = Route("wire", "10.77.0.1", "10.77.0.2")


def run(*words: object, allow: Sequence[int] = (0,)) -> str:
    """Runs a command to its end, and gives its standard output."""
    command = [str(word) for word in words]
    try:
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL,
                              timeout=COMMAND_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if done.returncode not in allow:
        cause = (done.stderr or done.stdout).strip()[-400:]
        raise Failure(f"`{shlex.join(command)}` exited {done.returncode}: {cause}")
    return done.stdout


@contextlib.contextmanager
def started(*words: object) -> Iterator["subprocess.Popen[str]"]:
    """A process in the background. It dies at the end of the block, or with this program."""
    command = ["setpriv", "--pdeathsig", "KILL", *map(str, words)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 10
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"timed out waiting for {what}")
        time.sleep(0.005)


def enter_namespace() -> None:
    """Starts this program again in a new network namespace, unless it is in that one."""
    if os.environ.get(INSIDE) != str(os.getpid()):
        os.environ[INSIDE] = str(os.getpid())
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvp("unshare", ["unshare", "--net", *as_root, sys.executable, *sys.orig_argv[1:]])
    os.environ["PATH"] += ":/usr/sbin:/sbin"


@dataclass(frozen=True)
class Rig:
    build: Path
    scratch: Path
    cpus: tuple[int, int]
    far_pid: int

    def program(self, name: str) -> Path:
        return self.build / "bin" / name

    def enter(self, route: Route) -> Words:
        """The words that run a command in the far end's namespace."""
        return () if route == LOOPBACK else ("nsenter", "--net", "--target", self.far_pid)

    def near(self) -> Words:
        return ("taskset", "-c", self.cpus[0])

    def far(self, route: Route = LOOPBACK) -> Words:
        return (*self.enter(route), "taskset", "-c", self.cpus[1])

    def await_port(self, route: Route, port: int) -> None:
        wait_until(lambda: run(*self.enter(route), "ss", "-Hlntu", f"sport = {port}"),
                   f"a server on port {port}")


@contextlib.contextmanager
def open_rig(build: Path, scratch: Path, cpus: tuple[int, int]) -> Iterator[Rig]:
    """Call it after enter_namespace(). The far namespace has no name, so it cannot be left over."""
    os.environ["XDG_STATE_HOME"] = str(scratch)  # spares the user's last result
    with started("unshare", "--net", "sh", "-c", "echo && exec sleep infinity") as holder:
        assert holder.stdout
        if cause := holder.stdout.readline().strip():
            raise Failure(cause)
        rig = Rig(build, scratch, cpus, holder.pid)
        wire = VETH.device
        run("ip", "link", "add", wire, "type", "veth", "peer", wire, "netns", holder.pid)
        for inside, address in (((), VETH.near), (rig.enter(VETH), VETH.far)):
            run(*inside, "ip", "link", "set", "lo", "up")
            run(*inside, "ip", "address", "add", f"{address}/24", "dev", wire)
            run(*inside, "ip", "link", "set", wire, "mtu", 1500, "up")
            # Otherwise veth hands a batch over whole, as loopback does.
            run(*inside, "ethtool", "-K", wire, "tx-udp-segmentation", "off")
        wait_until(lambda: "state UP" in run("ip", "link", "show", wire), "the veth pair")
        yield rig
