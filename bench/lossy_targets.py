"""Large samples over a slow link that loses packets: `rtps` against the DDS libraries."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .model import Case, Figure, Group, Row, Target
from .ours import INVALID_POINT, Json, find_point
from .rig import Failure, Rig, run

LINK = "rate=54M,delay=5ms,loss=1%"
SAMPLES = 300
VENDORS = ("cyclonedds", "fastdds")
TUNINGS = ("defaults", "tuned")

Setup = tuple[str, str]
OURS: Setup = ("rtps", "")


def publish(rig: Rig, setup: Setup) -> Json:
    transport, tuning = setup
    output = run(rig.program("wirebench"), "run", "--bench", "fanout", "--subscribers", 1,
                 "--size", "256k", "--rate", 5, "--link", LINK, "--rounds", 1, "--count", SAMPLES,
                 "--transport", transport, *(("--opt", f"tuning={tuning}") if tuning else ()),
                 "--json", allow=(0, INVALID_POINT))
    if not output:
        raise Failure(f"{transport} gave no result")
    document: Json = json.loads(output)
    return document


@dataclass(frozen=True)
class SideBySide:
    """All at once, each over a link of its own: they mostly sleep, and so share the same minute."""

    def measure(self, rig: Rig) -> dict[Setup, Json]:
        setups = [OURS, *((vendor, tuning) for vendor in VENDORS for tuning in TUNINGS)]
        with ThreadPoolExecutor(len(setups)) as pool:
            return dict(zip(setups, pool.map(lambda setup: publish(rig, setup), setups)))


def best(key: str, *setups: Setup) -> Figure:
    return Figure(SideBySide(),
                  lambda documents: min(float(find_point(documents[setup], "")[key])
                                        for setup in setups))


def against(tuning: str, target: Target | None) -> Row:
    theirs = best("p99_ns", *((vendor, tuning) for vendor in VENDORS))
    return Row("rtps 256 KiB at 5 Hz, lossy link, p99", f"best DDS, {tuning}", target, "ns",
               [Case(best("p99_ns", OURS), theirs)],
               f"Over {LINK}, against the better of Cyclone DDS and Fast DDS. Each sends {SAMPLES} "
               f"samples, so only {SAMPLES // 100} lie above a p99. Samples that a library never "
               "delivers are left out of its p99, which favours it.")


def groups() -> list[Group]:
    return [Group([
        Row("rtps 256 KiB at 5 Hz, lossy link, lost", "", Target(high=0), "",
            [Case(best("lost", OURS))], f"Of {SAMPLES} samples."),
        against("defaults", Target(high=0.5)),
        against("tuned", None),
    ], 1, fixed=True)]
