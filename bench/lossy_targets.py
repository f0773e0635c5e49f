"""Large samples over a slow link that loses packets: `rtps` against the DDS libraries."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import itemgetter

from .model import Case, Figure, Group, Row, Target
from .ours import INVALID_POINT, Json, find_point
from .rig import Failure, Rig, run

LINK = "rate=54M,delay=5ms,loss=1%"
SAMPLES = 300
RATE_HZ = 5
ABOVE_P99 = SAMPLES // 100
VENDORS = ("cyclonedds", "fastdds")
DEFAULTS = "--opt tuning=defaults"
TUNED = "--opt tuning=tuned"
TUNED_TO_MTU = f"{TUNED} --opt datagram=1472"


def publish(rig: Rig, setup: str) -> Json:
    """`setup` is a transport and its flags."""
    output = run(rig.program("wirebench"), "run", "--bench", "fanout", "--subscribers", 1,
                 "--size", "256k", "--rate", RATE_HZ, "--link", LINK, "--rounds", 1,
                 "--count", SAMPLES, "--transport", *setup.split(), "--json",
                 allow=(0, INVALID_POINT))
    if not output:
        raise Failure(f"{setup} gave no result")
    document: Json = json.loads(output)
    return document


@dataclass(frozen=True)
class SideBySide:
    """All at once, each over a link of its own: they mostly sleep, and so share the same minute."""

    def measure(self, rig: Rig) -> dict[str, Json]:
        setups = ["rtps", *(f"{vendor} {flags}" for vendor in VENDORS
                            for flags in (DEFAULTS, TUNED, TUNED_TO_MTU))]
        with ThreadPoolExecutor(len(setups)) as pool:
            return dict(zip(setups, pool.map(lambda setup: publish(rig, setup), setups)))


def least_p99_ns(point: Json) -> float:
    """A point's own p99 is of what arrived. Of N samples that had not arrived when the last was
    due, the oldest had waited at least N - 1 periods, the next N - 2, and so on."""
    return float(max(point.get("p99_ns") or 0, (point["lost"] - ABOVE_P99 - 1) * 1e9 / RATE_HZ))


def best(read: Callable[[Json], float], *setups: str) -> Figure:
    return Figure(SideBySide(),
                  lambda documents: min(read(find_point(documents[setup], "")) for setup in setups))


def against(name: str, flags: str, target: Target | None, note: str) -> Row:
    theirs = best(least_p99_ns, *(f"{vendor} {flags}" for vendor in VENDORS))
    return Row("rtps 256 KiB at 5 Hz, lossy link, p99", f"best DDS, {name}", target, "ns",
               [Case(best(least_p99_ns, "rtps"), theirs)],
               f"{note} Each p99 is of {SAMPLES} samples, so only {ABOVE_P99} lie above it.")


def groups() -> list[Group]:
    return [Group([
        Row("rtps 256 KiB at 5 Hz, lossy link, lost", "", Target(high=0), "",
            [Case(best(itemgetter("lost"), "rtps"))], f"Of {SAMPLES} samples, over {LINK}."),
        against("defaults", DEFAULTS, Target(high=0.5),
                "The better of Cyclone DDS and Fast DDS. A sample that never arrives counts with "
                "the least that it had waited when the run ended."),
        against("tuned", TUNED, None, "This tuning sends 64 KiB datagrams, as IP fragments."),
        against("tuned, MTU", TUNED_TO_MTU, None, "The same with datagram=1472."),
    ], 1, fixed=True)]
