"""An end or the controller is killed or stopped at a seeded moment. scripts/soak runs many more."""

import contextlib
import json
import os
import random
import re
import signal
import time

import pytest

from stage import PROMPT_SECONDS, open_stage
from support import wait_until, wirebench_json

FAULTS = [(victim, name) for name in ("KILL", "STOP", "TERM")
          for victim in ("worker", "agent", "controller")]
FIRST = int(os.environ.get("SOAK_FIRST", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("SOAK_ROUNDS", len(FAULTS))))


@pytest.fixture(scope="module")
def transports():
    return [each["name"] for each in wirebench_json("list")["transports"]
            if each["available"] and each["name"] != "null"]


def strike(stage, controller, victim, number, chance):
    """Says whether the blow must end a run of one round. It need not when it comes too late, or
    hits the worker that only describes a transport, which may have answered and is not pinned."""
    find = {"controller": lambda: [controller.pid],
            "agent": lambda: stage.children(controller.pid),
            "worker": lambda: stage.workers(controller)}[victim]
    wait_until(lambda: controller.poll() is not None or find(), f"the {victim}")
    # Mostly early, where the processes start and meet.
    time.sleep(0.6 * chance.random() ** 3)
    pick = chance.random()
    while controller.poll() is None:
        with contextlib.suppress(IndexError, ProcessLookupError):
            pids = find()
            pid = pids[int(pick * len(pids))]
            pinned = os.sched_getaffinity(pid) != os.sched_getaffinity(0)
            os.kill(pid, number)
            return pinned or victim != "worker"
    return False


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
    # A single round outlasts the blow. Among many, it may hit a worker whose job is done.
    rounds = chance.choice((1, 20))
    flags = ("--transport", chance.choice(transports), "--bench", chance.choice(("rtt", "stream")),
             "--size", chance.choice(("32", "1KiB")), "--wait", chance.choice(("spin", "block")),
             "--rounds", rounds, "--duration", "2s")
    print(*flags)
    with open_stage() as stage, stage.start("run", *flags, "--out", stage.out) as controller:
        struck = strike(stage, controller, victim, signal.Signals[f"SIG{name}"], chance)
        if (victim, name) == ("controller", "STOP"):
            await_rest(stage)
            controller.send_signal(signal.SIGCONT)
        output, errors = controller.communicate(timeout=PROMPT_SECONDS)
        code, result = controller.returncode, stage.result()
        print(code, output, errors, json.dumps(result)[-600:])

        if code == 0:
            assert (victim, name) == ("controller", "STOP") or rounds > 1 or not struck
            [point] = result["results"]
            assert point["status"] == "ok" and len(point["rounds"]) == rounds
        elif code < 0:
            assert (victim, signal.Signals(-code).name) == ("controller", f"SIG{name}")
        else:
            assert code == 3 and victim != "controller" or (code, name) == (3, "TERM")
            assert re.search(CAUSES[name], errors, re.IGNORECASE)
            assert result is None or result.get("interrupted") or all(
                point["status"] != "ok" for point in result["results"])


CAUSES = {"KILL": "killed|ended|lost|closed", "STOP": "stopped|answer|silent|respond",
          "TERM": "terminated|interrupted|ended|lost|closed"}
