"""The commands whose verdicts gate_targets.py counts. Each set of them runs at most once."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .rig import Failure

SEND = ("--bench", "send")
PLANTED_HZ = 10_000
SECONDS_ALLOWED = 60
ROUND_COUNTS = (2, 3, 7)
DROP_ONE_IN_5000 = """PATH=$PATH:/usr/sbin:/sbin && ip link set lo up && nft 'add table ip loss;
add chain ip loss in { type filter hook input priority 0; };
add rule ip loss in ip protocol udp numgen random mod 5000 0 drop' && exec "$@" """


@dataclass(frozen=True)
class Trial:
    exit_code: int
    seconds: float
    output: Any


@dataclass(frozen=True)
class Outcome:
    target: str
    trials: Sequence[Trial]
    also: str
    met: bool


def count(trials: Sequence[Trial], exit_code: int) -> int:
    return sum(trial.exit_code == exit_code for trial in trials)


def timing(trials: Sequence[Trial]) -> str:
    seconds = [trial.seconds for trial in trials]
    return f"{statistics.median(seconds):.0f} s, at most {max(seconds):.0f} s"


def in_time(trials: Sequence[Trial]) -> bool:
    return all(trial.seconds <= SECONDS_ALLOWED for trial in trials)


def attempt(*words: object, keep: Path | None = None) -> Trial:
    command = [*map(str, words), "--json"]
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode not in (0, 1, 4):
        raise Failure(f"`{shlex.join(command)}` exited {done.returncode}: {done.stderr[-400:]}")
    trial = Trial(done.returncode, time.monotonic() - start, json.loads(done.stdout))
    if keep:
        keep.write_text(done.stdout)
        print(f"{keep.stem}: exit {trial.exit_code} in {trial.seconds:.0f} s", file=sys.stderr)
    return trial


class Trials:
    def __init__(self, build: Path, folder: Path, repeats: int | None) -> None:
        self.build, self.folder, self.repeats = build, folder, repeats
        self.wirebench = build / "bin/wirebench"

    def times(self, usual: int) -> range:
        return range(self.repeats or usual)

    def slowed(self, percent: int) -> list[str]:
        """With `uds_fs` this much slower. At 0 it is the plain program."""
        library = self.build / "bench/slow_uds_fs.so"
        planted = ["env", f"LD_PRELOAD={library}", f"SLOW_PERCENT={percent}"]
        return [*(planted if percent else []), str(self.wirebench)]

    def ab_words(self, percent: int) -> list[object]:
        return [self.wirebench, "ab", "--old", shlex.join(self.slowed(0)),
                "--new", shlex.join(self.slowed(percent))]

    def ab(self, percent: int) -> list[Trial]:
        return [attempt(*self.ab_words(percent), *SEND, keep=self.folder / f"ab{percent}-{at}.json")
                for at in self.times(20)]

    def ab_with_loss(self) -> list[Trial]:
        """All at once, since each mostly waits for lost messages. A round has a fixed count, so
        sharing the CPUs does not lower its chance of a loss."""
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        words = ["unshare", "--net", *as_root, "sh", "-c", DROP_ONE_IN_5000, "sh",
                 *self.ab_words(0), "--transport", "udp", "--bench", "rtt", "--size", 128,
                 "--wait", "block", "--count", 500]
        with ThreadPoolExecutor(20) as pool:
            return list(pool.map(lambda at: attempt(*words, keep=self.folder / f"loss-{at}.json"),
                                 self.times(20)))

    def store(self, percent: int, rounds: int, at: int) -> Path:
        path = self.folder / f"run{percent}-{rounds}-rounds-{at}.json"
        attempt(*self.slowed(percent), "run", *SEND, "--rounds", rounds, keep=path)
        return path

    @cached_property
    def plain_runs(self) -> dict[int, list[Path]]:
        """By their number of rounds. They take turns, so that each kind spans minutes."""
        runs = [[self.store(0, rounds, at) for rounds in ROUND_COUNTS] for at in self.times(12)]
        return {rounds: list(paths) for rounds, paths in zip(ROUND_COUNTS, zip(*runs))}

    def doubled_runs(self) -> list[Path]:
        return [self.store(100, 7, at) for at in self.times(12)]

    def compare(self, pairs: Sequence[tuple[Path, Path]]) -> list[Trial]:
        return [attempt(self.wirebench, "compare", *pair) for pair in pairs]

    def against_baselines(self, runs: Sequence[Path]) -> list[Trial]:
        """A baseline is never fresh, so each run meets the one from a third of the way round."""
        plain = self.plain_runs[7]
        shift = max(len(plain) // 3, 1)
        return self.compare(list(zip(plain[-shift:] + plain[:-shift], runs)))

    def idle_sweeps(self) -> list[Trial]:
        return [attempt(self.wirebench, "sweep", "--transport", "udp", "--p99-under", "200us",
                        keep=self.folder / f"sweep-{at}.json") for at in self.times(10)]

    def planted_sweep(self) -> Trial:
        return attempt("env", f"WIREBENCH_PLUGIN_PATH={self.build / 'bench/plugins'}",
                       self.wirebench, "sweep", "--transport", "planted", "--p99-under", "5ms",
                       "--opt", f"service_us={10**6 // PLANTED_HZ}",
                       keep=self.folder / "sweep-planted.json")
