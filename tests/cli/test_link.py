"""--link and `wirebench link`, with real namespaces. A link can only be slower than it should be
on a busy machine, so every bound here is on the other side."""

import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import jsonschema
import pytest

from sandbox import AS_NOBODY, public_folder
from support import (SOURCE, WIREBENCH, namespace, needs_root, points, run, started, wait_until,
                     wirebench, wirebench_json)

MS = 1_000_000
FAR = "10.201.0.2"
BRIEF = ("--rounds", 1, "--count", 5)
RTT = ("run", "--bench", "rtt", "--size", 64)


def only(document):
    (point,) = document["results"]
    return point


def descendants(pid):
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return []
    return [each for child in children for each in (int(child), *descendants(child))]


def stat(pid):
    """Its name and state, or None when it is gone."""
    try:
        return re.search(r"\((.*)\) (.)", Path(f"/proc/{pid}/stat").read_text()).groups()
    except OSError:
        return None


def is_gone(pid):
    return (stat(pid) or "?Z")[1] == "Z"


def busy_relay(process):
    """The relay of a run, once the far end has had 20 packets from it."""
    def find():
        for pid in descendants(process.pid):
            try:
                table = Path(f"/proc/{pid}/net/dev").read_text()
            except OSError:
                continue
            sent = [int(line.split()[10]) for line in table.splitlines() if "veth" in line]
            if (stat(pid) or "?")[0] == "wirebench-relay" and max(sent, default=0) >= 20:
                return pid
        return None
    return wait_until(find, "traffic through the relay")


def test_each_link_gives_a_point_whose_floor_crosses_it_too():
    document = wirebench_json(*RTT, *BRIEF, "--transport", "udp,tcp,shm",
                              "--link", "delay=4ms", "--link", "DELAY=6000us:12ms")
    jsonschema.validate(document, json.loads((SOURCE / "schema/result.schema.json").read_text()))
    found = points(document)
    for link, round_trip_ms in (("delay=4ms", 8), ("delay=6ms:12ms", 18)):
        assert found[f"shm_rtt/64B/link={link}"]["status"] == "skipped"
        assert "cannot cross" in found[f"shm_rtt/64B/link={link}"]["reason"]
        for transport in ("udp", "tcp"):
            point = found[f"{transport}_rtt/64B/link={link}"]
            assert (point["settings"]["link"], point["settings"]["wait"]) == (link, "block")
            assert min(point["min_ns"], point["floor_p50_ns"]) >= 0.999 * round_trip_ms * MS
            assert point["link"]["packets"] >= 10 and point["link"]["lost"] == 0


def test_the_table_and_the_report_name_a_link_that_no_id_does(tmp_path):
    table = wirebench(*RTT, *BRIEF, "--transport", "udp,shm", "--link", "wan,loss=0", "--no-floor",
                      "--out", tmp_path / "wan.json")
    assert "Emulated link: wan,loss=0%\n" in table.stdout
    wirebench("report", tmp_path / "wan.json", "--format", "md", "--out", tmp_path / "wan.md")
    assert "Emulated link: wan,loss=0%\n" in (tmp_path / "wan.md").read_text()


BYPASS = """
import socket
from datagrams import Transport as Local

class Transport(Local):
    "Says that it crosses hosts, but only its greetings do"
    crosses_hosts = True

    def connect(self, address):
        super().connect(address)
        for host in ("10.201.0.1", "10.201.0.2"):
            socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(bytes(1000), (host, 9))
"""


@pytest.mark.parametrize("words", [("--bench", "stream", "--size", "16k"),
                                   ("--bench", "rtt", "--size", 64)],
                         ids=["too few bytes crossed", "quicker than the link"])
def test_messages_that_go_around_the_link_are_skipped(tmp_path, words):
    shutil.copy(SOURCE / "examples/python/datagrams.py", tmp_path)
    (tmp_path / "bypass.py").write_text(BYPASS)
    point = only(wirebench_json("run", *words, *BRIEF, "--transport", tmp_path / "bypass.py",
                                "--link", "delay=300ms", "--no-floor", "--warmup", "1ms",
                                env={"PYTHONPATH": str(tmp_path)}, expect=None))
    assert point["status"] == "skipped" and "did not cross the link" in point["reason"]


def test_one_way_latency_takes_the_way_out():
    point = only(wirebench_json("run", "--bench", "stream", "--transport", "udp", "--size", 64,
                                "--rate", 100, *BRIEF, "--link", "delay=80ms:0", "--no-floor"))
    assert point["id"] == "udp_stream/64B/rate=100" and point["min_ns"] >= 79.9 * MS


def test_a_stream_is_no_faster_than_the_link_and_is_cut_to_its_mtu():
    point = only(wirebench_json("run", "--bench", "stream", "--transport", "tcp", "--size", "16k",
                                "--rounds", 1, "--count", 20, "--no-floor",
                                "--link", "rate=20M,delay=20ms,mtu=600"))
    assert 8 * point["bytes_per_sec"] <= 20e6
    assert point["link"]["packets"] >= 20 * 16384 / 600


def test_datagrams_that_are_sent_as_one_batch_cross_one_by_one():
    point = only(wirebench_json("run", "--bench", "stream", "--transport", "udp", "--size", "1k",
                                "--batch", 32, "--rounds", 1, "--count", 256, "--no-floor",
                                "--link", "rate=20M,delay=15ms"))
    assert "gso" in point["settings"]["offload"] and point["link"]["packets"] >= 256


def test_loss_is_repaired_by_tcp_and_leaves_udp_invalid():
    found = points(wirebench_json("run", "--bench", "stream", "--transport", "udp,tcp", "--size",
                                  "1k", "--rounds", 1, "--count", 300, "--no-floor",
                                  "--link", "delay=10ms,loss=3%:0", expect=3))
    udp, tcp = found["udp_stream/1KiB"], found["tcp_stream/1KiB"]
    assert udp["status"] == "invalid" and 0 < udp["lost"] <= udp["link"]["lost"]
    assert f"the link lost {udp['link']['lost']} and its queue dropped 0" in udp["reason"]
    assert (tcp["status"], tcp["lost"]) == ("ok", 0) and tcp["link"]["lost"] > 0


def test_ping_loses_the_same_packets_for_the_same_seed():
    def answered(seed):
        output = wirebench("link", f"delay=20ms,loss=30%:0,seed={seed}", "--",
                           "ping", "-c", 40, "-i", 0.004, "-W", 1, "-w", 5, FAR).stdout
        return {number for number in map(int, re.findall(r"icmp_seq=(\d+)", output))
                if number <= 30}
    first = answered(1)
    assert 10 < len(first) < 30 and answered(1) == first != answered(2)


def test_multicast_crosses_and_the_far_command_ends_with_the_near_one():
    listen = ("import socket as s; k = s.socket(2, 2); k.bind(('', 7400)); k.setsockopt(0, "
              "s.IP_ADD_MEMBERSHIP, s.inet_aton('239.255.0.1') + bytes(4)); "
              "k.sendto(str(__import__('os').getpid()).encode(), k.recvfrom(9)[1]); "
              "__import__('time').sleep(60)")
    ask = ("import select, socket; k = socket.socket(2, 2)\n"
           "for _ in range(300):\n"
           "    k.sendto(b'?', ('239.255.0.1', 7400))\n"
           "    if select.select([k], [], [], 0.1)[0]: print(int(k.recv(9))); exit(7)")
    done = wirebench("link", "delay=20ms", "--far", f'/usr/bin/python3 -c "{listen}"; true', "--",
                     "/usr/bin/python3", "-c", ask, expect=7)
    wait_until(lambda: is_gone(int(done.stdout)), "the far command to end", timeout=10)


def test_a_kill_ends_all_that_the_far_command_started():
    with started(WIREBENCH, "link", "wifi", "--far", "sleep 60 & echo $!; wait", "--",
                 "sh", "-c", "echo $$; exec sleep 60") as process:
        commands = [int(process.stdout.readline()) for _ in range(2)]
        family = descendants(process.pid)
    assert set(commands) < set(family)
    wait_until(lambda: all(map(is_gone, family)), "the relay and both commands to go", timeout=10)


def test_a_relay_that_falls_behind_makes_the_point_invalid():
    # About 1,000 other packets cross the relay too, so the stream must far outnumber them.
    with started(WIREBENCH, "run", "--bench", "stream", "--transport", "udp", "--size", 64,
                 "--rate", 1000, "--rounds", 1, "--duration", "4s", "--no-floor", "--window", "off",
                 "--link", "delay=1ms", "--json") as process:
        relay = busy_relay(process)
        while process.poll() is None:
            try:
                os.kill(relay, signal.SIGSTOP)
                time.sleep(0.1)
                os.kill(relay, signal.SIGCONT)
            except ProcessLookupError:
                break
            time.sleep(0.001)
        point = only(json.loads(process.communicate()[0]))
    assert (process.returncode, point["status"]) == (3, "invalid")
    assert "could not keep up" in point["reason"] and point["link"]["lateness_p50_ns"] > MS


def test_a_kill_leaves_no_process_and_the_hosts_interfaces_are_untouched():
    with namespace() as inside:
        before = run(*inside, "ip", "address").stdout
        with started(*inside, WIREBENCH, *RTT, "--transport", "udp", "--duration", "60s",
                     "--rounds", 1, "--link", "delay=1ms") as process:
            busy_relay(process)
            assert run(*inside, "ip", "address").stdout == before
            family = descendants(process.pid)
            process.kill()
        assert len(family) == 4
        wait_until(lambda: all(map(is_gone, family)), "the relay, the agent and the ends to go")


@pytest.fixture(scope="module")
def public_program():
    needs_root()
    with public_folder() as folder:
        yield shutil.copy(WIREBENCH, folder)


def test_it_needs_no_root(public_program):
    done = run(*AS_NOBODY, public_program, *RTT, *BRIEF, "--transport", "tcp", "--json",
               "--link", "delay=100ms", "--no-floor", cwd="/", expect=(0, 3))
    point = only(json.loads(done.stdout))
    assert point["link"]["packets"] >= 10
    # Without root the relay has no real-time priority, and a busy machine can hold it up.
    assert point.get("min_ns", 0) >= 199 * MS or "could not keep up" in point["reason"]


def test_it_is_refused_where_namespaces_are_forbidden(public_program):
    forbid = ("echo 0 > /proc/sys/user/max_user_namespaces && "
              'exec setpriv --bounding-set -all --inh-caps -all "$@"')
    done = run("unshare", "--map-root-user", "sh", "-c", forbid, "sh", public_program, *RTT,
               "--transport", "udp", "--link", "wifi", expect=2)
    assert "may not make them" in done.stderr and "user.max_user_namespaces" in done.stderr


def test_fanout_has_loss_as_a_figure():
    point = only(wirebench_json("run", "--bench", "fanout", "--transport", "udp", "--size", 64,
                                "--subscribers", 2, "--rate", 500, "--rounds", 1, "--count", 200,
                                "--reliability", "best_effort", "--link", "delay=20ms,loss=10%"))
    assert point["status"] == "ok" and point["min_ns"] >= 19.9 * MS
    assert 15 <= point["lost"] <= point["link"]["lost"]


SCENARIO = """
topics:
  pose: {size: 200, rate: 100, from: robot, to: [base, tablet], reliability: best_effort}
nodes:
  base: {host: office}
  tablet: {host: hall}
hosts:
  office: {}
  hall: {}
events:
  - {at: 200ms, cut: office, for: 300ms}
"""


@pytest.mark.parametrize("flags", [(), ("--link", "delay=20ms")])
def test_a_cut_costs_only_that_host_its_messages(tmp_path, flags):
    (tmp_path / "cut.yaml").write_text(SCENARIO)
    point = only(wirebench_json("scenario", tmp_path / "cut.yaml", "--transport", "udp",
                                "--duration", "1s", "--rounds", 1, *flags))
    base, tablet = point["subscribers"]
    assert tablet["lost"] == 0 and base["lost"] == point["link"]["cut_drops"] > 0
    assert base["longest_gap_ns"] >= 250 * MS
    assert point["events"][0]["recovery_ns"] >= (19 * MS if flags else 1)


def test_sweep_and_ab_cross_the_link():
    link = ("--transport", "tcp", "--size", 64, "--link", "delay=5ms", "--no-floor")
    swept = wirebench_json("sweep", *link, "--rates", "100", *BRIEF)
    assert only(swept)["min_ns"] >= 9.9 * MS
    (verdict,) = wirebench_json("ab", "--old", WIREBENCH, "--new", WIREBENCH, *link, "--bench",
                                "rtt", "--count", 3, "--rounds", 2, expect=4)["results"]
    assert min(verdict["old_ns"], verdict["new_ns"]) >= 9.9 * MS


@pytest.mark.parametrize("words, cause", [
    ((*RTT, "--link", "delay=5"), "--link: delay: '5' needs a unit"),
    ((*RTT, "--link", "wifi", "--launch", "env", "--local-addr", "127.0.0.1", "--peer-addr",
      "127.0.0.1"), "launched"),
    (("link", "wifi"), "give a link and a command")])
def test_what_cannot_work_is_refused(words, cause):
    assert cause in wirebench(*words, expect=2).stderr
