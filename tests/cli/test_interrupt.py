"""Ctrl-C inside a long round keeps the samples so far."""

import json
import os
import pty
import re
import select
import signal

from graphs import topic, write_graph
from support import WIREBENCH, started, wait_until, wirebench
from test_two_hosts import hosts, launch, ssh  # noqa: F401

SLOW = ("--size", 128, "--wait", "block", "--rounds", 1, "--timeline", "1s")


def interrupted(tmp_path, *words, prefix=()):
    """Runs a round of 40 s, and signals its process group as a terminal does. The progress bar
    shows when the round has been under way for three seconds."""
    screen, terminal = pty.openpty()
    out = tmp_path / "result.json"
    with started(*prefix, WIREBENCH, *words, "--duration", "40s", "--out", out, stderr=terminal,
                 start_new_session=True) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"\] +([7-9]|\d\d)%", shown):
            shown += os.read(screen, 4096)
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=30)
    os.close(screen)
    document = json.loads(out.read_text())
    assert process.returncode == 3 and document["interrupted"] and document["results"]
    for point in document["results"]:
        assert (point["status"], point["interrupted"]) == ("ok", True)
        assert 0 < point["n"] == sum(each["n"] for each in point["timeline"])
    return document["results"]


def test_a_pair_keeps_its_samples_which_are_no_evidence_for_a_verdict(tmp_path):
    (point,) = interrupted(tmp_path, "run", "udp", "--bench", "rtt", "--rate", 100, "--no-floor",
                           *SLOW)
    assert point["sent"] == point["received"] < 4000
    done = wirebench("compare", tmp_path / "result.json", tmp_path / "result.json", "--absolute",
                     "--json", expect=4)
    assert "was interrupted" in json.loads(done.stdout)["results"][0]["reason"]


def test_a_host_behind_ssh_hands_in_its_samples(tmp_path, hosts, ssh):  # noqa: F811
    (point,) = interrupted(tmp_path, "run", "udp", "--bench", "stream", "--rate", 100, "--no-floor",
                           *SLOW, *launch(*ssh), prefix=hosts[0])
    assert point["sent"] == point["n"] and "clock_error_ns" in point


def test_a_graph_counts_only_what_was_due_and_the_events_that_took_place(tmp_path):
    path = write_graph(tmp_path, nodes={"reader": {"copies": 2}},
                       events=[{"at": "100ms", "restart": "sign"},
                               {"at": "39s", "restart": "sign"}],
                       topics={"feed": topic("source", "reader", rate=50),
                               "signal": topic("flag", "sign", rate=50)})
    feed, sign = interrupted(tmp_path, "scenario", path, "--transport", "shm", *SLOW[2:])
    assert (feed["lost"], feed["unsent"], feed["received"]) == (0, 0, 2 * feed["published"])
    assert feed["published"] < 1900
    assert [event["at_ns"] for event in sign["events"]] == [100_000_000]
    assert sum(each["lost"] for each in sign["timeline"]) == sign["lost"]


def test_a_launcher_that_still_waits_is_ended_with_all_that_it_started(tmp_path):
    note = tmp_path / "pid"
    launcher = launch("sh", "-c", 'sleep 100 & echo $! >"$0"; wait', note)
    with started(WIREBENCH, "run", "udp", *launcher[:2], "--local-addr", "127.0.0.1",
                 "--peer-addr", "127.0.0.1", start_new_session=True) as process:
        wait_until(lambda: note.exists() and note.read_text(), "the launcher")
        waiter = os.pidfd_open(int(note.read_text()))
        # The launcher may get this far before wirebench is back from starting it.
        wait_until(lambda: os.killpg(process.pid, signal.SIGINT) or process.poll() is not None,
                   "wirebench to end")
    assert select.select([waiter], [], [], 30)[0]
    os.close(waiter)
