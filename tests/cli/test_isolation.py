"""A run is kept apart from other runs, from other users and from the working directory."""

import contextlib
import json
import os
import shutil
import signal
import stat
from pathlib import Path

import pytest

from sandbox import AS_NOBODY
from stage import open_stage
from support import BUILD, wait_until

INTRUSIONS = ("stray", "duplicated", "reordered", "corrupt")
LONG = ("--bench", "rtt", "--size", "32", "--wait", "block", "--rounds", 1, "--duration", "30s")


@pytest.fixture
def stage():
    with open_stage() as opened:
        yield opened


@pytest.mark.parametrize("transport", ["udp", "uds_fs", "uds_abstract", "shm", "pulse", "rtps",
                                       "tcp", "cyclonedds", "fastdds", "iceoryx", "zeromq"])
def test_a_run_beside_another_sees_none_of_its_messages(stage, transport):
    with stage.start("run", "--transport", transport, *LONG, "--rate", 2000) as other:
        wait_until(lambda: len(stage.workers(other)) >= 2, "the first run")
        done = stage.wirebench("run", "--transport", transport, "--bench", "rtt,stream",
                               "--size", "32", "--wait", "block", "--rounds", 2, "--count", 400,
                               "--json")
        assert other.poll() is None, other.stderr.read()
        other.send_signal(signal.SIGINT)
        assert "interrupted" in other.communicate(timeout=30)[1]
    rtt, stream = json.loads(done.stdout)["results"]
    for point in (rtt, stream):
        assert (point["status"], point["sent"], point["received"]) == ("ok", 400, 400)
        assert not any(point["counters"][name] for name in INTRUSIONS)


@contextlib.contextmanager
def under_way(stage, transport):
    """With the most careless umask."""
    with stage.start("run", "--transport", transport, *LONG, "--rate", 100, umask=0) as controller:
        yield controller
        controller.send_signal(signal.SIGINT)
        controller.communicate(timeout=30)


def test_another_user_cannot_reach_the_socket_files(stage):
    def sockets():
        with contextlib.suppress(FileNotFoundError):
            return [path for path in stage.temporary.rglob("*") if path.is_socket()]

    with under_way(stage, "uds_fs"):
        for path in wait_until(sockets, "a socket file"):
            assert "Permission denied" in stage.box.run(*AS_NOBODY, "stat", path, expect=1).stderr


def test_another_user_cannot_open_the_ring(stage):
    def rings():
        """The worker that only describes a transport is soon gone, and is not pinned."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return [path for worker in stage.workers(controller)
                    if os.sched_getaffinity(worker) != os.sched_getaffinity(0)
                    or len(os.sched_getaffinity(0)) == 1
                    for path in Path(f"/proc/{worker}/fd").iterdir()
                    if "memfd:" in os.readlink(path) and stat.S_ISREG(path.stat().st_mode)]

    with under_way(stage, "shm") as controller:
        for path in wait_until(rings, "a ring"):
            assert "Permission denied" in stage.box.run(*AS_NOBODY, "cat", path, expect=1).stderr
        assert not os.listdir(stage.box.path("/dev/shm"))


@pytest.mark.parametrize("search, loaded", [("", False), (":", False), ("/none::", False),
                                            (".", True)])
def test_the_working_directory_gives_plugins_only_on_request(stage, search, loaded):
    for folder in (stage.folder, stage.folder / "lib/wirebench"):
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(BUILD / "tests/plugins/breach.so", folder)
    done = stage.wirebench("list", env={"WIREBENCH_PLUGIN_PATH": search, "LD_DEBUG": "files"})
    assert ("breach.so" in done.stderr) == loaded
