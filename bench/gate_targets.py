"""Counts how often the verdicts of `ab`, `compare` and `sweep` are wrong. Exits 1 when a target
is missed."""

import argparse
import itertools
import os
import re
import statistics
import sys
import tempfile
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from . import bisect_trials, metric_trials, trend_trials
from .gate_trials import (PLANTED_HZ, ROUND_COUNTS, SECONDS_ALLOWED, SEND, Outcome, Trial, Trials,
                          attempt, count, in_time, timing)
from .rig import Failure
from .table import END, markdown_rows, splice

SLOWED = "uds_fs_"
BEGIN = "<!-- table: written by bench/gate_targets.py -->"
HEADINGS = ("Case", "Target", "Exit 0", "Exit 1", "Exit 4", "Also measured", "Verdict", "When")


def slowed_ratio(trials: Sequence[Trial]) -> str:
    ratios = [result["ratio"] for trial in trials for result in trial.output["results"]
              if result["id"].startswith(SLOWED) and result["ratio"]]
    return f"median ratio of its points {statistics.median(ratios):.2f}"


def ab_identical(source: Trials) -> Outcome:
    trials = source.ab(0)
    nearly_all = len(trials) - len(trials) // 20
    return Outcome(f"no exit 1; at least {nearly_all} exit 0; within {SECONDS_ALLOWED} s", trials,
                   timing(trials),
                   count(trials, 1) == 0 and count(trials, 0) >= nearly_all and in_time(trials))


def ab_slower(source: Trials) -> Outcome:
    trials = source.ab(15)
    nearly_all = len(trials) - len(trials) // 20
    exact = sum(trial.exit_code == 1 and all(
        result["id"].startswith(SLOWED) for result in trial.output["results"]
        if result["verdict"] == "regressed") for trial in trials)
    return Outcome(
        f"at least {nearly_all} exit 1, naming only its points; within {SECONDS_ALLOWED} s", trials,
        f"{exact} named only its points; {slowed_ratio(trials)}; {timing(trials)}",
        exact >= nearly_all and in_time(trials))


def ab_with_loss(source: Trials) -> Outcome:
    trials = source.ab_with_loss()
    results = [result for trial in trials for result in trial.output["results"]]
    invalid = sum(result["old_invalid_rounds"] + result["new_invalid_rounds"] for result in results)
    pairs = sum(result["pairs"] for result in results)
    return Outcome(f"at most {len(trials) // 20} exit 1", trials,
                   f"{invalid} invalid rounds and {pairs} valid pairs",
                   count(trials, 1) <= len(trials) // 20 and invalid > 0)


def few_false_alarms(trials: Sequence[Trial]) -> Outcome:
    verdicts = [result["verdict"] for trial in trials for result in trial.output["results"]]
    return Outcome(f"at most {len(trials) // 20} exit 1", trials,
                   f"{verdicts.count('inconclusive') / len(verdicts):.0%} of points inconclusive",
                   count(trials, 1) <= len(trials) // 20)


def compare_all_pairs(rounds: int, source: Trials) -> Outcome:
    pairs = itertools.permutations(source.plain_runs[rounds], 2)
    return few_false_alarms(source.compare([(old, new) for old, new in pairs]))


def stored_identical(source: Trials) -> Outcome:
    return few_false_alarms(source.against_baselines(source.plain_runs[7]))


def stored_doubled(source: Trials) -> Outcome:
    trials = source.against_baselines(source.doubled_runs())
    most = len(trials) - len(trials) // 5
    return Outcome(f"at least {most} exit 1; no exit 0", trials, slowed_ratio(trials),
                   count(trials, 1) >= most and count(trials, 0) == 0)


def intervals_of(trials: Sequence[Trial]) -> list[tuple[float, float]]:
    """One with an unknown end would agree with anything, so it is left out."""
    ends = [(sweep.get("highest_low_hz"), sweep.get("highest_high_hz"))
            for trial in trials for sweep in trial.output["sweeps"]]
    return [(low, high) for low, high in ends if low and high]


def idle_sweeps(source: Trials) -> Outcome:
    trials = source.idle_sweeps()
    intervals = intervals_of(trials)
    sharing = max((sum(low <= rate <= high for low, high in intervals) for rate, _ in intervals),
                  default=0)
    also = f"{sharing} share a rate"
    if intervals:
        width = statistics.median(high / low for low, high in intervals)
        also += f"; the median interval spans a factor of {width:.2f}"
    wanted = len(trials) - len(trials) // 10
    return Outcome(f"at least {wanted} intervals share a rate", trials, also, sharing >= wanted)


def planted_sweep(source: Trials) -> Outcome:
    trials = [source.planted_sweep()]
    target = "the interval holds it, and spans a factor of at most 1.25"
    for low, high in intervals_of(trials):
        return Outcome(target, trials, f"{low:,.0f} to {high:,.0f} Hz",
                       low <= PLANTED_HZ <= high <= 1.25 * low)
    return Outcome(target, trials, "no interval", False)


CASES: dict[str, Callable[[Trials], Outcome]] = {
    "`ab`, identical builds": ab_identical,
    "`ab`, `uds_fs` 15% slower": ab_slower,
    "`ab`, identical builds, 1 UDP packet in 5,000 dropped": ab_with_loss,
    **metric_trials.CASES,
    **{f"`compare`, all pairs of runs of one build, {rounds} rounds":
       partial(compare_all_pairs, rounds) for rounds in ROUND_COUNTS},
    "stored, identical build": stored_identical,
    "stored, `uds_fs` twice as slow": stored_doubled,
    **bisect_trials.CASES,
    **trend_trials.CASES,
    "`sweep` of `udp`, p99 under 200 µs, idle host": idle_sweeps,
    f"`sweep` of a plugin that carries {PLANTED_HZ:,} Hz": planted_sweep}


def describe_setup(wirebench: Path) -> tuple[str, str]:
    """The table's caption, and the cell that dates a row."""
    document = attempt(wirebench, "run", *SEND, "--transport", "shm", "--size", 32).output
    host, build = document["host"], document["build"]
    if build["sanitised"] or not build["optimised"]:
        raise Failure("a sanitised or unoptimised build gives no results")
    caption = (f"Host: {host['cpu']}, {host['cpus']} CPUs, virtualisation "
               f"{host.get('virtualisation', 'unknown')}, tuning {host['tuning']['state']}.")
    return textwrap.fill(caption, 100), f"{document['date'][:10]}, {build['commit']}"


def table_of(caption: str, rows: dict[str, list[str]]) -> str:
    ordered = [rows[case] for case in CASES if case in rows]
    return "\n".join([caption, "", *markdown_rows(HEADINGS, ordered)])


def update_page(page: str, caption: str, rows: dict[str, list[str]]) -> str:
    """Keeps the page's other rows, unless they are from another host."""
    table = page.partition(BEGIN)[2].partition(END)[0]
    lines = table.splitlines() if caption in table else []
    kept = [line[2:-2].split(" | ") for line in lines if line.startswith("| ")]
    return splice(page, table_of(caption, {**{cells[0]: cells for cells in kept}, **rows}), BEGIN)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.gate_targets", description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="built with -DWB_BENCH=ON")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases that match")
    parser.add_argument("--repeats", type=int, help="in place of each case's own number")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep every result in this folder")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="put the rows in this page")
    flags = parser.parse_args()
    build = flags.build.resolve()
    try:
        cases = [case for case in CASES if re.search(flags.only, case)]
    except re.error as error:
        parser.error(f"--only: {error}")
    if not cases:
        parser.error("--only matches none of these:\n  " + "\n  ".join(CASES))
    if flags.repeats is not None and flags.repeats < 2:
        parser.error("--repeats must be 2 or more")
    if not (build / "bench/plugins/planted.so").exists():
        parser.error(f"{build} is not built with the benchmarks; use `make bench-gate`")
    if flags.markdown and not flags.markdown.is_file():
        parser.error(f"--markdown: there is no file {flags.markdown}")

    rows = {}
    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_STATE_HOME"] = scratch  # spares the user's last result
        source = Trials(build, flags.keep or Path(scratch), flags.repeats)
        source.folder.mkdir(parents=True, exist_ok=True)
        caption, when = describe_setup(source.wirebench)
        for case in cases:
            outcome = CASES[case](source)
            all_met &= outcome.met
            exits = (str(count(outcome.trials, code)) for code in (0, 1, 4))
            rows[case] = [case, outcome.target, *exits, outcome.also,
                          "met" if outcome.met else "MISSED", when]
            print(*rows[case], sep=" | ", file=sys.stderr)
            if flags.markdown:
                page = update_page(flags.markdown.read_text("utf-8"), caption, rows)
                flags.markdown.write_text(page, "utf-8")
    print(table_of(caption, rows))
    return int(not all_met)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as failure:
        print(f"gate_targets: {failure}", file=sys.stderr)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)
