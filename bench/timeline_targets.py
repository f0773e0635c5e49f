"""`--timeline`: how often it names a planted cause, and how far it moves the median."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .model import Case, Figure, Group, Row, Target
from .ours import Json, Run, find_point
from .rig import Failure, Rig, Words, run, started, wait_until

SPIKES = 20
WORST_NS = 60e9
CGROUPS = Path("/sys/fs/cgroup")
ALLOWED_SHARE = 0.02
ALLOWED_NS = 10


def parent_group() -> Path:
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        if "cpu" in controllers.split(","):
            own = CGROUPS / controllers / name.lstrip("/")
            return own if own.is_dir() else CGROUPS / controllers
    return CGROUPS


@contextlib.contextmanager
def quota() -> Iterator[Words]:
    """Gives the words that run a command in a new group, with 20 ms of CPU time in every 25."""
    group = parent_group() / f"wirebench-bench-{os.getpid()}"
    try:
        group.mkdir()
    except OSError as error:
        raise Failure(f"a CPU quota needs root: {error}") from error
    try:
        if (group / "cpu.max").exists():
            (group / "cpu.max").write_text("20000 25000")
        else:
            (group / "cpu.cfs_period_us").write_text("25000")
            (group / "cpu.cfs_quota_us").write_text("20000")
        yield ("sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs")
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text(), "the group to empty")
        group.rmdir()


@dataclass(frozen=True)
class Planted:
    """A round trip with a planted cause. Gives the share of its spikes that name it. The host adds
    spikes of its own, so those are taken that are nearest to the planted size, or else the worst.
    """

    cause: str
    flags: str
    disturb: str = ""
    size_ns: float = WORST_NS

    def measure(self, rig: Rig) -> float:
        with contextlib.ExitStack() as stack:
            prefix = stack.enter_context(quota()) if self.cause == "throttled" else ()
            if self.disturb:
                other = stack.enter_context(
                    started(*rig.far(), rig.build / "bench/disturb", self.disturb))
                if not other.stdout or other.stdout.readline().strip() != "ready":
                    raise Failure(f"`disturb {self.disturb}` did not start")
            document: Json = json.loads(run(
                *prefix, "env", f"WIREBENCH_PLUGIN_PATH={rig.build / 'bench/plugins'}",
                rig.program("wirebench"), "run", "--bench", "rtt", "--size", 128, "--rounds", 1,
                "--duration", "1s", "--no-floor", "--timeline", "100ms", "--json",
                "--cpus", "{},{}".format(*rig.cpus), "--transport", *self.flags.split()))
        nearest = sorted(find_point(document, "")["spikes"],
                         key=lambda spike: abs(float(spike["latency_ns"]) - self.size_ns))
        return [spike["cause"] for spike in nearest[:SPIKES]].count(self.cause) / SPIKES


def named(name: str, note: str, *plants: Planted) -> Row:
    chosen = (f"{SPIKES} worst spikes" if plants[0].size_ns == WORST_NS else
              f"{SPIKES} spikes nearest to the planted size, since the host adds worse ones")
    return Row(f"spikes named right: {name}", "", Target(low=0.9), "",
               [Case(Figure(plant), label=plant.flags.split()[0] if len(plants) > 1 else "")
                for plant in plants],
               f"The share of the {chosen}. {note}")


def allowed_p50_ns(point: Json) -> float:
    p50_ns = float(point["p50_ns"])
    return p50_ns + max(p50_ns * ALLOWED_SHARE, ALLOWED_NS)


def overhead(transport: str) -> Row:
    flags = f"--bench rtt --transport {transport} --size 64 --no-floor"
    budget = "--rounds 5 --duration 150ms"
    without = Run(flags, budget=budget).figure(allowed_p50_ns)
    return Row(f"{transport}_rtt 64 B with --timeline, p50", "without, plus 2% or 10 ns",
               Target(high=1), "ns",
               [Case(Run(f"{flags} --timeline 10ms", budget=budget).figure("p50_ns"), without)])


def groups() -> list[Group]:
    stall = "planted --opt tail_every=2000 --opt tail_us=3000"
    lossy = "--rate 1k --link delay=500us,loss=3%"
    return [Group([
        named("a competing process", "It takes the responder's CPU for 2 ms in every 25.",
              Planted("preempted", "shm", "work", 2e6)),
        named("a CPU quota", "Two spinning ends get 80% of one CPU.", Planted("throttled", "shm")),
        named("page faults", "One send in 2,000 touches 2,000 new pages.",
              Planted("page_fault", "planted --opt fault_every=2000 --opt fault_pages=2000")),
        named("interrupts", "900 timers go off within 1.35 ms on the responder's CPU.",
              Planted("interrupts", "shm", "timers", 1.35e6)),
        named("loss on a link", "The link loses 3% each way.",
              Planted("repair", f"rtps {lossy}"), Planted("repair", f"tcp {lossy}")),
        named("a stall in the transport", "One send in 2,000 sleeps for 3 ms.",
              Planted("transport", stall, size_ns=3e6)),
    ], 3, fixed=True), Group([overhead("shm"), overhead("udp")], 21, fixed=True)]
