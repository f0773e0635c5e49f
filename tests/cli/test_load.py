"""Pacing, wait strategies and placement."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from stage import open_stage
from support import points, wait_until, wirebench, wirebench_json

SMALL = ("--size", 128, "--rounds", 1)
FIRST, SECOND = sorted(os.sched_getaffinity(0))[:2]


@pytest.mark.parametrize("wait", ["spin", "yield", "backoff", "block"])
@pytest.mark.parametrize("pacing", [(), ("--rate", "5k")])
def test_every_wait_works_on_every_built_in_transport(wait, pacing):
    results = wirebench_json("run", "--bench", "rtt,stream", "--wait", wait, "--count", 100, *SMALL,
                             *pacing)["results"]
    assert len(results) >= 12
    for point in results:
        assert (point["status"], point["received"]) == ("ok", 100)
        assert point["settings"]["wait"] == wait and point["cpu_percent"] > 0
        assert ("p50_ns" in point) == (point["bench"] == "rtt" or bool(pacing))


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_large_paced_messages_cannot_wedge_two_ends_that_both_send(transport):
    (point,) = wirebench_json("run", "--transport", transport, "--bench", "rtt", "--size", "4m",
                              "--rate", "1M", "--count", 40, "--rounds", 1)["results"]
    assert point["received"] == 40 and point["floor_p50_ns"] > 0


def test_a_paced_sender_is_never_early():
    found = points(wirebench_json("run", "--transport", "shm", "--rate", 200, "--duration", "250ms",
                                  *SMALL))
    assert list(found) == ["shm_rtt/128B/rate=200", "shm_stream/128B/rate=200"]
    for point in found.values():
        assert 0 < point["sent"] <= 50 and point["achieved_hz"] <= 200.001
        assert point["rounds"][0]["elapsed_ns"] >= point["sent"] * 5e6


def test_a_low_rate_sends_every_message_of_its_duration():
    (point,) = wirebench_json("run", "--transport", "udp", "--bench", "rtt", "--size", 32,
                              "--rate", 40, "--duration", "250ms", "--wait", "block")["results"]
    assert [entry["sent"] for entry in point["rounds"]] == [2, 2, 2, 1, 1, 1, 1]


def test_one_hertz_is_a_rate():
    (point,) = wirebench_json("run", "--transport", "udp", "--bench", "rtt", "--size", 32,
                              "--rate", 1, "--count", 1, "--wait", "block")["results"]
    assert point["n"] == 1 and point["settings"]["rounds"] == 1 and point["achieved_hz"] <= 1


@pytest.mark.parametrize("transport", ["shm", "udp", "uds_fs", "tcp"])
def test_blocking_ends_sleep_between_messages(transport):
    rtt, stream = wirebench_json("run", "--transport", transport, "--rate", 50, "--count", 10,
                                 "--wait", "block", *SMALL)["results"]
    assert 0 < rtt["cpu_percent"] < 25 and 0 < stream["cpu_percent"] < 25


def test_a_transport_that_cannot_block_says_so():
    (point,) = wirebench_json("run", "--transport", "null", "--bench", "rtt", "--wait", "block",
                              *SMALL)["results"]
    assert point["status"] == "skipped" and "cannot block" in point["reason"]


def test_the_result_says_where_the_ends_ran():
    (point,) = wirebench_json("run", "--transport", "shm", "--bench", "rtt", "--count", 10, *SMALL,
                              "--cpus", f"{SECOND},{FIRST}", "--numa-node", 0)["results"]
    assert point["settings"]["cpus"] == f"{SECOND},{FIRST}" and point["settings"]["numa_node"] == 0
    assert point["settings"]["cpu_relation"] != "CPU"


def test_taskset_is_respected_and_spinning_on_one_cpu_is_refused():
    words = ("run", "--transport", "shm", "--bench", "rtt", "--count", 10, *SMALL)
    confined = ("taskset", "-c", SECOND)
    (point,) = wirebench_json(*words, prefix=confined)["results"]
    assert point["settings"]["cpus"] == f"{SECOND},{SECOND}"
    assert point["settings"]["wait"] == "block"
    assert "one CPU" in wirebench(*words, "--wait", "spin", prefix=confined, expect=2).stderr


def test_real_time_spinning_on_every_cpu_is_refused_and_blocking_is_not():
    words = ("run", "--transport", "shm", "--bench", "rtt", "--count", 10, *SMALL,
             "--rt-priority", 1)
    everything = f"0-{os.cpu_count() - 2},{os.cpu_count() - 1}"
    assert "every CPU" in wirebench(*words, "--cpus", everything, expect=2).stderr
    (point,) = wirebench_json(*words, "--wait", "block")["results"]
    assert point["settings"]["rt_priority"] == 1


def placement(pid):
    memory = {line.split()[1] for line in Path(f"/proc/{pid}/numa_maps").read_text().splitlines()
              if "stack" in line.split()}
    return (os.sched_getscheduler(pid), os.sched_getparam(pid).sched_priority,
            tuple(os.sched_getaffinity(pid)), *memory)


def test_the_kernel_has_the_ends_placed_as_asked_and_no_other_process():
    def ends():
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            return sorted(map(placement, stage.workers(controller)))

    expected = [(os.SCHED_FIFO, 7, (cpu,), "bind:0") for cpu in (FIRST, SECOND)]
    with open_stage() as stage, stage.start(
            "run", "--transport", "shm", "--bench", "rtt", "--wait", "block", "--rate", 100,
            "--duration", "60s", *SMALL, "--rt-priority", 7, "--cpus", f"{SECOND},{FIRST}",
            "--numa-node", 0) as controller:
        with contextlib.suppress(AssertionError):
            wait_until(lambda: ends() == expected, "the ends", timeout=20)
        assert ends() == expected
        others = {placement(pid) for pid in (controller.pid, *stage.children(controller.pid))}
        assert others == {placement(os.getpid())}
        controller.send_signal(signal.SIGINT)
        controller.communicate(timeout=30)
