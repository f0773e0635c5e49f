"""Our own programs, run as a user runs them, and the figures read from their JSON."""

import json
import math
import re
import shlex
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .model import Figure
from .rig import LOOPBACK, Failure, Rig, Route, Words, run, started

Json = dict[str, Any]

PONG_PORT = 7400
INVALID_POINT = 3
DEFAULT_RESULT = "full.json"


def wirebench(rig: Rig, command: str, *flags: object) -> Json:
    """An invalid point fails only the rows that read it."""
    output = run(rig.program("wirebench"), command, *flags, "--cpus", "{},{}".format(*rig.cpus),
                 "--json", allow=(0, INVALID_POINT))
    if not output:
        raise Failure(f"`wirebench {command} {' '.join(map(str, flags))}` gave no result")
    document: Json = json.loads(output)
    return document


@dataclass(frozen=True)
class Run:
    """`wirebench run`, with the budget for each point unless the flags give a count."""

    flags: str
    route: Route = LOOPBACK
    budget: str = "--rounds 3 --duration 300ms"

    def measure(self, rig: Rig) -> Json:
        launch: Words = () if self.route == LOOPBACK else (
            "--launch", shlex.join(map(str, rig.enter(self.route))),
            "--local-addr", self.route.near, "--peer-addr", self.route.far)
        return wirebench(rig, "run", *self.flags.split(), *self.budget.split(), *launch)

    def figure(self, read: str | Callable[[Json], float], id: str = "") -> Figure:
        """Reads a key of the point with that id, or of the only point."""
        def read_point(document: Json) -> float:
            point = find_point(document, id)
            return float(point[read] if isinstance(read, str) else read(point))
        return Figure(self, read_point)


def find_point(document: Json, id: str) -> Json:
    found: list[Json] = [point for point in document["results"] if id in ("", point["id"])]
    if len(found) != 1:
        raise Failure(f"the run has {len(found)} points for '{id}'")
    if found[0]["status"] != "ok":
        raise Failure("{id} is {status}: {reason}".format(**found[0]))
    return found[0]


def paired_floor_ns(point: Json) -> float:
    """The floor that makes p50 over it the median of the rounds' own ratios."""
    return float(point["p50_ns"] / point["floor_ratio"])


def lowest_floor_ratio(document: Json, among: Callable[[str], bool]) -> float:
    """Over the points whose id passes. It is infinite if all of those were skipped."""
    ratios = [math.inf]
    for point in document["results"]:
        if among(point["id"]) and point["status"] != "skipped":
            if "floor_ratio" not in find_point(document, point["id"]):
                raise Failure(f"{point['id']} has no floor_ratio")
            ratios.append(point["floor_ratio"])
    return min(ratios)


def elapsed_ns_per_message(point: Json) -> float:
    """All that the loop does, inside the timed part and outside it."""
    return float(statistics.median(each["elapsed_ns"] / each["received"]
                                   for each in point["rounds"]))


def with_peak_memory(rig: Rig, *words: object) -> Json:
    """Through GNU time, because a child of Python starts out with Python's resident size."""
    peak = rig.scratch / "peak"
    result: Json = json.loads(run("time", "-f", "%M", "-o", peak, *words, "--json"))
    return {**result, "peak_mib": int(peak.read_text()) / 1024}


def running_peak_mib(pid: int) -> float:
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    if not peak:
        raise Failure("the far end exited before its memory was read")
    return int(peak[1]) / 1024


@dataclass(frozen=True)
class Roundtrip:
    samples: int

    def measure(self, rig: Rig) -> Json:
        program, address = rig.program("roundtrip-1us"), f"{LOOPBACK.far}:{PONG_PORT}"
        with started(*rig.far(), program, "--role", "pong", "--addr", address) as pong:
            rig.await_port(LOOPBACK, PONG_PORT)
            ping = with_peak_memory(rig, *rig.near(), program, "--role", "ping",
                                    "--remote", address, "--samples", self.samples)
            return {**ping, "peak_mib": max(ping["peak_mib"], running_peak_mib(pong.pid))}


@dataclass(frozen=True)
class Smoke:
    flags: str

    def measure(self, rig: Rig) -> Json:
        return with_peak_memory(rig, "taskset", "-c", "{},{}".format(*rig.cpus),
                                rig.program("wirebench"), "smoke", *self.flags.split())

    def rate(self) -> Figure:
        """A run that lost frames is no result, so it counts as a rate of zero."""
        return Figure(self, lambda result: (float(result["throughput_pulses_per_sec"])
                                            if result["valid"] else 0))


@dataclass(frozen=True)
class Sweep:
    transport: str

    def measure(self, rig: Rig) -> Json:
        start = time.monotonic()
        document = wirebench(rig, "sweep", "--transport", self.transport, "--size", 64)
        return {**document, "seconds": time.monotonic() - start}


def worst_rate_error_percent(sweep: Json) -> float:
    """Over the steps up to half of their curve's saturation."""
    errors = []
    for curve in sweep.get("sweeps", ()):
        for point in sweep["results"]:
            rate = point.get("requested_hz")
            if rate and point["id"].startswith(curve["id"]) and rate <= curve["saturation_hz"] / 2:
                errors.append(abs(find_point(sweep, point["id"])["achieved_hz"] / rate - 1))
    if not errors:
        raise Failure("the sweep has no step under half of saturation")
    return float(100 * max(errors))


@dataclass(frozen=True)
class DefaultRun:
    """`wirebench run` with no flags. It leaves its result for Report."""

    def measure(self, rig: Rig) -> Json:
        document = wirebench(rig, "run")
        (rig.scratch / DEFAULT_RESULT).write_text(json.dumps(document))
        return document


@dataclass(frozen=True)
class Report:
    """Renders the page of a default run, which it measures if no other row has."""

    def measure(self, rig: Rig) -> Json:
        result, page = rig.scratch / DEFAULT_RESULT, rig.scratch / "full.html"
        if not result.exists():
            DefaultRun().measure(rig)
        start = time.monotonic()
        run(rig.program("wirebench"), "report", result, "--format", "html", "--out", page)
        return {"seconds": time.monotonic() - start, "mib": page.stat().st_size / (1 << 20)}
