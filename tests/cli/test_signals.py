"""An end or the controller is killed or stopped at a seeded moment. scripts/soak runs many more."""

import contextlib
import json
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from stage import PROMPT_SECONDS, open_stage
from support import wait_until, wirebench_json

FAULTS = [(victim, name) for name in ("KILL", "STOP", "TERM")
          for victim in ("worker", "agent", "controller")]
FIRST = int(os.environ.get("SOAK_FIRST", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("SOAK_ROUNDS", len(FAULTS))))


@pytest.fixture(scope="module")
def transports():
    """Those that run two ends on loopback."""
    return [each["name"] for each in wirebench_json("list")["transports"]
            if each["available"] and each["name"] not in ("null", "xdp")]


def age_seconds(pid):
    """Of a process, to the tick and never too little."""
    started = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - started / os.sysconf("SC_CLK_TCK")


def handles(pid, number):
    masks = re.findall(r"Sig(?:Blk|Cgt):\s+(\w+)", Path(f"/proc/{pid}/status").read_text())
    return any(int(mask, 16) >> (number - 1) & 1 for mask in masks)


def strike_worker(stage, controller, number, pick, round_seconds):
    """Strikes until a blow must end the run: its worker is pinned, unlike the one that only
    describes a transport, and too young to have finished a round. Any other may have no effect."""
    while controller.poll() is None:
        with contextlib.suppress(IndexError, ProcessLookupError, FileNotFoundError):
            pids = stage.workers(controller)
            pid = pids[int(pick * len(pids))]
            pinned = os.sched_getaffinity(pid) != os.sched_getaffinity(0)
            born = time.monotonic() - age_seconds(pid)
            os.kill(pid, number)
            if pinned and time.monotonic() - born < round_seconds:
                return
            wait_until(lambda: pid not in stage.workers(controller), "that worker to go")


def await_rest(stage):
    """With nobody to direct them, the ends must not spin on. One that waits for the start still
    wakes every millisecond, so CPU time tells the two apart, where a process's state would not."""
    def has_rested():
        before = {process.pid: process.cpu_seconds for process in stage.box.processes()}
        time.sleep(0.4)
        return all(process.cpu_seconds - before.get(process.pid, 0) < 0.1
                   for process in stage.box.processes())
    wait_until(has_rested, "the ends to rest")


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: "{}-{}-{}".format(
    seed, *FAULTS[seed % len(FAULTS)]))
def test_a_struck_run_ends_with_its_cause_and_leaves_nothing(seed, transports):
    victim, name = FAULTS[seed % len(FAULTS)]
    chance = random.Random(seed)
    number = signal.Signals[f"SIG{name}"]
    resumed = (victim, name) == ("controller", "STOP")
    # Only a run that is resumed can reach its end within the test's patience.
    rounds, seconds = chance.choice(((1, 2), (20, 2)) if resumed else ((1, 100), (200, 100)))
    flags = ("--transport", chance.choice(transports), "--bench", chance.choice(("rtt", "stream")),
             "--size", chance.choice(("32", "1KiB")), "--wait", chance.choice(("spin", "block")),
             "--rounds", rounds, "--duration", f"{seconds}s")
    # A run outlives the workers of a floor.
    flags += ("--no-floor",) if victim == "worker" else ()
    print(*flags)
    with open_stage() as stage, stage.start("run", *flags, "--out", stage.out) as controller:
        wait_until({"controller": lambda: True, "agent": lambda: stage.children(controller.pid),
                    "worker": lambda: stage.workers(controller)}[victim], f"the {victim}")
        # Mostly early, where the processes start and meet. Else in a floor or a later round.
        time.sleep((0.6 if rounds < 200 else 2.5) * chance.random() ** 3)
        assert controller.poll() is None or resumed, controller.stderr.read()
        if victim == "worker":
            strike_worker(stage, controller, number, chance.random(), seconds / rounds)
        elif victim == "agent":
            os.kill(chance.choice(stage.children(controller.pid)), number)
        else:
            unprepared = name == "KILL" or not handles(controller.pid, number)
            controller.send_signal(number)
        if resumed:
            await_rest(stage)
            controller.send_signal(signal.SIGCONT)
        output, errors = controller.communicate(timeout=PROMPT_SECONDS)
        code, result = controller.returncode, stage.result()
        print(code, output, errors, json.dumps(result)[-600:])

        if resumed:
            [point] = result["results"]
            assert (code, point["status"], len(point["rounds"])) == (0, "ok", rounds)
        elif victim == "controller" and code == -number:
            assert unprepared and result is None
        else:
            assert code == 3 and re.search(CAUSES[name], errors, re.IGNORECASE)
            assert result is None or result.get("interrupted") or [
                point["status"] for point in result["results"]] == ["failed"]


CAUSES = {"KILL": "killed|ended|lost|closed", "STOP": "stopped|answer|silent|respond",
          "TERM": "terminated|interrupted|ended|lost|closed"}
