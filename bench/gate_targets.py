"""Counts the gate's false alarms and misses on the default `send` points. Exits 1 when a target
is missed. The slowdown is planted from outside, by tests/plugins/slow_uds_fs.c."""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .rig import Failure
from .table import markdown_rows, splice

SELECT = ("--bench", "send")
PLANTED = "uds_fs_"
SECONDS_ALLOWED = 60
BEGIN = "<!-- table: written by bench/gate_targets.py -->"
HEADINGS = ("Case", "Target", "Exit 0", "Exit 1", "Exit 4", "Also measured", "Verdict")


@dataclass(frozen=True)
class Trial:
    exit_code: int
    seconds: float
    output: Any

    def blames_only_the_planted(self) -> bool:
        return all(result["id"].startswith(PLANTED) for result in self.output["results"]
                   if result["verdict"] == "regressed")


def attempt(*words: object) -> Trial:
    command = [*map(str, words), "--json"]
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode not in (0, 1, 4):
        raise Failure(f"`{shlex.join(command)}` exited {done.returncode}: {done.stderr[-400:]}")
    return Trial(done.returncode, time.monotonic() - start, json.loads(done.stdout))


@dataclass(frozen=True)
class Programs:
    wirebench: Path
    library: Path

    def slowed(self, percent: int) -> list[str]:
        """At 0 it is the plain program."""
        planted = ["env", f"LD_PRELOAD={self.library}", f"SLOW_PERCENT={percent}"]
        return [*(planted if percent else []), str(self.wirebench)]

    def ab(self, percent: int) -> Trial:
        return attempt(self.wirebench, "ab", *SELECT, "--old", shlex.join(self.slowed(0)),
                       "--new", shlex.join(self.slowed(percent)))

    def store(self, percent: int, path: Path) -> Path:
        attempt(*self.slowed(percent), "run", *SELECT, "--out", path)
        return path


def count(trials: Sequence[Trial], exit_code: int) -> int:
    return sum(trial.exit_code == exit_code for trial in trials)


def row(case: str, target: str, trials: Sequence[Trial], also: str, met: bool) -> list[str]:
    return [case, target, *(str(count(trials, code)) for code in (0, 1, 4)), also,
            "met" if met else "MISSED"]


def planted_ratio(trials: Sequence[Trial]) -> str:
    ratios = [result["ratio"] for trial in trials for result in trial.output["results"]
              if result["id"].startswith(PLANTED) and result["ratio"]]
    return f"median ratio of its points {statistics.median(ratios):.2f}"


def timing(trials: Sequence[Trial]) -> str:
    seconds = [trial.seconds for trial in trials]
    return f"{statistics.median(seconds):.0f} s, at most {max(seconds):.0f} s"


def in_time(trials: Sequence[Trial]) -> bool:
    return all(trial.seconds <= SECONDS_ALLOWED for trial in trials)


def alternating_rows(same: Sequence[Trial], slow: Sequence[Trial]) -> list[list[str]]:
    nearly_all = len(same) - len(same) // 20
    exact = sum(trial.exit_code == 1 and trial.blames_only_the_planted() for trial in slow)
    return [
        row("`ab`, identical builds",
            f"no exit 1; at least {nearly_all} exit 0; within {SECONDS_ALLOWED} s", same,
            timing(same), count(same, 1) == 0 and count(same, 0) >= nearly_all and in_time(same)),
        row("`ab`, `uds_fs` 15% slower",
            f"at least {nearly_all} exit 1, naming only its points; within {SECONDS_ALLOWED} s",
            slow, f"{exact} named only its points; {planted_ratio(slow)}; {timing(slow)}",
            exact >= nearly_all and in_time(slow))]


def stored_rows(same: Sequence[Trial], slow: Sequence[Trial]) -> list[list[str]]:
    few, most = len(same) // 20, len(same) - len(same) // 5
    verdicts = [result["verdict"] for trial in same for result in trial.output["results"]]
    return [
        row("stored, identical build", f"at most {few} exit 1", same,
            f"{verdicts.count('inconclusive') / len(verdicts):.0%} of points inconclusive",
            count(same, 1) <= few),
        row("stored, `uds_fs` twice as slow", f"at least {most} exit 1; no exit 0", slow,
            planted_ratio(slow), count(slow, 1) >= most and count(slow, 0) == 0)]


def measure(programs: Programs, repeats: int, folder: Path) -> list[list[str]]:
    same, slow, plain, doubled = [], [], [], []
    for repeat in range(repeats):
        same.append(programs.ab(0))
        plain.append(programs.store(0, folder / f"plain-{repeat}.json"))
        slow.append(programs.ab(15))
        doubled.append(programs.store(100, folder / f"doubled-{repeat}.json"))
        for name, trials in ("same", same), ("slow", slow):
            (folder / f"ab-{name}-{repeat}.json").write_text(json.dumps(trials[-1].output))
        print(f"{repeat + 1} of {repeats}: ab exited {same[-1].exit_code} and {slow[-1].exit_code}",
              file=sys.stderr)
    # A baseline is never fresh, so each run meets the one from a third of the way round.
    shift = max(repeats // 3, 1)
    baselines = plain[-shift:] + plain[:-shift]
    stored = [[attempt(programs.wirebench, "compare", *pair) for pair in zip(baselines, runs)]
              for runs in (plain, doubled)]
    return alternating_rows(same, slow) + stored_rows(stored[0], stored[1])


def caption(result: Path, repeats: int) -> str:
    document = json.loads(result.read_text())
    host, build = document["host"], document["build"]
    if build["sanitised"] or not build["optimised"]:
        raise Failure("a sanitised or unoptimised build gives no results")
    points = sum(point["status"] == "ok" for point in document["results"])
    return textwrap.fill(
        f"{repeats} repeats on the {points} default `send` points, on {document['date'][:10]} at "
        f"commit {build['commit']}. Host: {host['cpu']}, {host['cpus']} CPUs, virtualisation "
        f"{host.get('virtualisation', 'unknown')}, tuning {host['tuning']['state']}.", 100)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.gate_targets", description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="built with -DWB_BENCH=ON")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep every result in this folder")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="put the table in this page")
    flags = parser.parse_args()
    build = flags.build.resolve()
    programs = Programs(build / "bin/wirebench", build / "bench/slow_uds_fs.so")
    if flags.repeats < 2:
        parser.error("--repeats must be 2 or more")
    if not programs.wirebench.exists() or not programs.library.exists():
        parser.error(f"{build} is not built with the benchmarks; use `make bench-gate`")
    page = flags.markdown.read_text("utf-8") if flags.markdown else ""

    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        rows = measure(programs, flags.repeats, folder)
        lines = markdown_rows(HEADINGS, rows)
        table = "\n".join([caption(folder / "plain-0.json", flags.repeats), "", *lines])
    print(table)
    if flags.markdown:
        flags.markdown.write_text(splice(page, table, BEGIN), "utf-8")
    return int(any(cells[-1] != "met" for cells in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as failure:
        print(f"gate_targets: {failure}", file=sys.stderr)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)
