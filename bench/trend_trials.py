"""The histories that gate_targets.py gives to `wirebench trend`, and what must come of them."""

import json
import tempfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from .gate_trials import SEND, Outcome, Trial, Trials, attempt

# With the default rounds, as users store them. 60 runs of these take about three minutes.
MIXED = ("--bench", "send,rtt,stream", "--transport", "uds_fs,shm", "--size", "32,4k")
# The planted library slows each send() of `uds_fs`, so only here can real runs hold a known step.
SLOWED = (*SEND, "--transport", "uds_fs", "--size", "32,256,1k,4k,16k", "--duration", "28ms")
FULL_POINTS, FULL_RESULTS = 140, 1000


@dataclass(frozen=True)
class History:
    files: list[Path]
    trial: Trial


def measure(source: Trials, name: str, words: tuple[object, ...], percent: int) -> History:
    """The second half of the runs is that much slower."""
    runs = source.times(60)
    files = [source.folder / f"trend-{name}-{at:02}.json" for at in runs]
    for at in runs:
        program = source.slowed(percent if at >= len(runs) // 2 else 0)
        files[at].write_text(json.dumps(attempt(*program, "run", *words).output))
    return History(files, attempt(source.wirebench, "trend", *files))


@cache
def one_build(source: Trials) -> History:
    return measure(source, "plain", MIXED, 0)


def name_of(series: Any) -> tuple[str, str]:
    return series["id"], series.get("variant", "")


def no_false_steps(source: Trials) -> Outcome:
    """Even a change that is put down to the host counts as false."""
    trial = one_build(source).trial
    changes, series = trial.output["changes"], len(trial.output["series"])
    false = {name_of(change) for change in changes}
    blamed = {name_of(change) for change in changes if change["cause"] == "code"}
    return Outcome("a change in at most 5% of series", [trial],
                   f"{len(false)} of {series} series, {len(blamed)} put down to the code",
                   len(false) <= 0.05 * series)


def count_steps(history: History) -> Outcome:
    output = history.trial.output
    found = {name_of(change): change["ratio"] for change in output["changes"]
             if (change["kind"], change["cause"]) == ("step", "code") and change["ratio"] > 1
             and abs(change["index"] - len(history.files) // 2) <= 1}
    also = f"{len(found)} of {len(output['series'])} series"
    if found:
        also += f"; ratios {min(found.values()):.2f} to {max(found.values()):.2f}"
    missed = [series["id"] for series in output["series"] if name_of(series) not in found]
    if missed:
        also += "; missed " + ", ".join(f"`{name}`" for name in missed)
    return Outcome("found within one run, in 90% of series", [history.trial], also,
                   len(found) >= 0.9 * len(output["series"]))


def planted_step(source: Trials) -> Outcome:
    return count_steps(measure(source, "step", SLOWED, 10))


def slow_down(point: Any, factor: float) -> None:
    """The figures that `trend` reads, as if the code were that much slower and the floor not."""
    for key, by in (("p50_ns", factor), ("floor_ratio", factor), ("messages_per_sec", 1 / factor)):
        if point.get(key):
            point[key] *= by


def multiplied_step(source: Trials) -> Outcome:
    """The runs of the row of false steps, with all their noise."""
    plain = one_build(source).files
    files = [file.with_name(file.name.replace("plain", "multiplied")) for file in plain]
    for at, (original, file) in enumerate(zip(plain, files)):
        run = json.loads(original.read_text())
        for point in run["results"]:
            slow_down(point, 1.1 if at >= len(files) // 2 else 1)
        file.write_text(json.dumps(run))
    return count_steps(History(files, attempt(source.wirebench, "trend", *files)))


def widen(run: Any) -> str:
    """A real run at the size of a default one, with its points under further names, and a place
    for the date."""
    measured = [point for point in run["results"] if point["status"] == "ok"]
    points = [{**point, "id": f"{point['id']}/copy={copy}"}
              for copy in range(FULL_POINTS) for point in measured][:FULL_POINTS]
    return json.dumps({**run, "date": "@date@", "results": points}, indent=2)


def many_results(source: Trials) -> Outcome:
    texts = [widen(json.loads(file.read_text())) for file in one_build(source).files]
    with tempfile.TemporaryDirectory() as scratch:
        written = 0
        for at in range(FULL_RESULTS):
            date = f"{datetime(2030, 1, 1) + timedelta(hours=at):%Y-%m-%dT%H:%M:%SZ}"
            text = texts[at % len(texts)].replace("@date@", date)
            written += Path(scratch, f"{at}.json").write_text(text)
        # GNU time, since a child of Python starts with Python's own peak memory.
        peak = Path(scratch, "peak")
        trial = attempt("time", "-f", "%M", "-o", peak, source.wirebench, "trend", scratch)
        mebibytes = int(peak.read_text()) / 1024
    return Outcome("under 10 s and 500 MiB", [trial],
                   f"{trial.seconds:.1f} s and {mebibytes:.0f} MiB; {written >> 20} MiB of files",
                   len(trial.output["files"]) == FULL_RESULTS and trial.seconds < 10
                   and mebibytes < 500)


CASES = {"`trend`, 60 real runs of one build": no_false_steps,
         "`trend`, the same runs, every figure made 10% worse from the middle": multiplied_step,
         "`trend`, 60 real runs, `uds_fs_send` 10% slower from the middle": planted_step,
         f"`trend`, {FULL_RESULTS:,} results of {FULL_POINTS} points": many_results}
