"""The cases of gate_targets.py that plant a change in one metric of one point."""

import shlex
import statistics
from collections.abc import Callable, Sequence
from typing import Any

from .gate_trials import SECONDS_ALLOWED, Outcome, Trial, Trials, attempt, count, in_time, timing

# Ends that block, so that CPU time counts only work.
ALL_GATED = ("--wait", "block", "--gate", "p50=10,p99=25,cpu=15,memory=20")

# From the old side's figures to the options of tests/plugins/planted.c.
Plant = Callable[[dict[str, float]], str]


def ab(source: Trials, name: str, planted: str, *flags: object) -> Trial:
    old, new = (shlex.join(["env", f"PLANTED={each}", str(source.wirebench)])
                for each in ("", planted))
    return attempt(source.wirebench, "ab", "--old", old, "--new", new,
                   "--transport", source.build / "bench/plugins/planted.so", "--bench", "rtt",
                   "--size", 128, *flags, keep=source.folder / f"metrics-{name}.json")


def metrics_of(trial: Trial) -> dict[str, Any]:
    return dict(trial.output["results"][0]["metrics"])


def median_ratio(trials: Sequence[Trial], metric: str) -> float:
    return float(statistics.median(metrics_of(trial)[metric]["ratio"] for trial in trials))


def identical(source: Trials) -> Outcome:
    trials = [ab(source, f"same-{at}", "", *ALL_GATED) for at in source.times(40)]
    most = len(trials) - len(trials) // 10
    return Outcome(f"no exit 1; at least {most} exit 0", trials, timing(trials),
                   count(trials, 1) == 0 and count(trials, 0) >= most)


def caught(trials: Sequence[Trial], metric: str) -> Outcome:
    """An exit 1 that blames only another metric is no catch."""
    named = sum(trial.exit_code == 1 and metrics_of(trial)[metric]["verdict"] == "regressed"
                for trial in trials)
    ratios = ", ".join(f"{median_ratio(trials, each):.2f} for {each}"
                       for each in dict.fromkeys((metric, "p50")))
    nearly_all = len(trials) - len(trials) // 20
    return Outcome(f"at least {nearly_all} exit 1, naming {metric}; within {SECONDS_ALLOWED} s",
                   trials, f"{named} named it; median ratio {ratios}; {timing(trials)}",
                   named >= nearly_all and in_time(trials))


def slightly_slower(source: Trials) -> Outcome:
    return caught([ab(source, f"p50-{at}", "slower_percent=3", "--threshold", 1.5)
                   for at in source.times(20)], "p50")


def worse_in(metric: str, plant: Plant) -> Callable[[Trials], Outcome]:
    """The host's speed drifts, so each change is sized by the old side of the trial before."""
    def case(source: Trials) -> Outcome:
        trials = [ab(source, f"{metric}-sizing", "", *ALL_GATED, "--rounds", 5)]
        for at in source.times(20):
            usual = {name: each["old"] for name, each in metrics_of(trials[-1]).items()}
            trials.append(ab(source, f"{metric}-{at}", plant(usual), *ALL_GATED))
        return caught(trials[1:], metric)
    return case


def double_p99(usual: dict[str, float]) -> str:
    """When one message in 50 is held up, p99 is the median of those."""
    return f"tail_every=50,tail_us={round((2 * usual['p99'] - usual['p50']) / 1000)}"


def add_cpu(usual: dict[str, float]) -> str:
    """In bursts that are too rare for p50 or p99 to show."""
    every = 500
    return f"cpu_every={every},cpu_us={0.3 * every * usual['cpu'] / 1000:.0f}"


CASES: dict[str, Callable[[Trials], Outcome]] = {
    "`ab`, one point, identical builds, four metrics gated": identical,
    "`ab`, one point, p50 3% worse, threshold 1.5": slightly_slower,
    "`ab`, one point, p99 twice as bad, four metrics gated": worse_in("p99", double_p99),
    "`ab`, one point, CPU 30% up, four metrics gated": worse_in("cpu", add_cpu),
    "`ab`, one point, memory 50% up, four metrics gated":
        worse_in("memory", lambda usual: f"memory={0.5 * usual['memory']:.0f}")}
