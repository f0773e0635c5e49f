"""A node that crashes or hangs is named, the others keep their figures, and nothing is left."""

import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from graphs import by_node, checked, topic, topics_of, write_graph
from stage import open_stage
from support import wait_until

PID_MAX = int(Path("/proc/sys/kernel/pid_max").read_text())
PATIENCE_SECONDS = 180


@pytest.fixture
def stage():
    with open_stage() as opened:
        yield opened


@contextlib.contextmanager
def under_way(stage, transport, readers=2, duration="2s"):
    """Gives the run and its nodes' process ids, once the timed part has begun. The sign of that is
    the restart of a node that is there for nothing else."""
    path = write_graph(stage.folder, nodes={"reader": {"copies": readers}},
                       events=[{"at": "50ms", "restart": "sign"}],
                       topics={"feed": topic("source", "reader", rate=10),
                               "apart": topic("left", "right", rate=10),
                               "signal": topic("flag", "sign", rate=10)})
    # The order in which the file first names them, which is the order of starting.
    names = [*(f"reader.{at + 1}" for at in range(readers)), "source", "left", "right", "flag",
             "sign"]
    with stage.start("scenario", path, "--transport", transport, "--rounds", 1,
                     "--duration", duration, "--out", stage.out) as controller:

        def restarted():
            """Workers' folders are numbered in order of starting, so a restart leaves a gap."""
            assert controller.poll() is None, controller.stderr.read()
            numbers = [int(re.search(r"-(\d*)i$", name)[1] or 0)
                       for name in os.listdir(stage.temporary)]
            return len(numbers) == len(names) and max(numbers) - min(numbers) == len(names)

        wait_until(restarted, "the restart", PATIENCE_SECONDS)
        yield controller, dict(zip(names, sorted(
            stage.workers(controller), key=lambda pid: (pid - controller.pid) % PID_MAX)))


def outcome(stage, controller, transport, victim, cause):
    errors = controller.communicate(timeout=PATIENCE_SECONDS)[1]
    assert controller.returncode == 3 and f"{transport}_scenario: {victim} " in errors, errors
    document = checked(stage.result())
    [failed] = [node for node in document["nodes"] if node.get("reason")]
    assert failed["node"] == victim and cause in failed["reason"]
    topics = topics_of(document, transport)
    assert topics["apart"]["status"] == "ok" and topics["apart"]["lost"] == 0
    return topics["feed"]


@pytest.mark.parametrize("transport, fault, cause, readers", [
    ("rtps", signal.SIGKILL, "signal", 2), ("tcp", signal.SIGKILL, "signal", 2),
    ("shm", signal.SIGSTOP, "stopped", 2), ("shm", signal.SIGKILL, "signal", 195)])
def test_a_subscriber_that_fails_leaves_the_others_figures(stage, transport, fault, cause, readers):
    with under_way(stage, transport, readers, "4s" if readers > 2 else "2s") as (controller, pids):
        os.kill(pids["reader.2"], fault)
        feed = outcome(stage, controller, transport, "reader.2", cause)
    subscribers = by_node(feed["subscribers"])
    assert subscribers.pop("reader.2")["received"] == 0
    # Until a reader is found to hang, it may hold up a reliable publisher.
    assert feed["unsent"] == 0 or fault == signal.SIGSTOP
    assert [each["lost"] for each in subscribers.values()] == [feed["unsent"]] * (readers - 1)


def test_what_a_crashed_publisher_never_sent_is_unsent(stage):
    with under_way(stage, "shm") as (controller, pids):
        os.kill(pids["source"], signal.SIGKILL)
        feed = outcome(stage, controller, "shm", "source", "signal")
    assert feed["published"] == 20 and feed["unsent"] > 0


@pytest.mark.parametrize("fault, code", [(signal.SIGINT, 3), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_run_that_is_ended_leaves_nothing(stage, fault, code):
    with under_way(stage, "uds_fs", 20, "10m") as (controller, _):
        controller.send_signal(fault)
        controller.communicate(timeout=PATIENCE_SECONDS)
    result = stage.result()
    assert controller.returncode == code
    assert result is None or (fault == signal.SIGINT and result["interrupted"])
