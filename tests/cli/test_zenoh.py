"""The plugin `zenoh`, against the real library."""

import contextlib
import os
import shlex
import signal

import pytest
from sandbox import sandbox
from support import (BUILD, LINK_ADDRESSES, WIREBENCH, linked_namespaces, run, started, wait_until,
                     wirebench, wirebench_json)

pytestmark = pytest.mark.skipif(
    not (BUILD / "lib/wirebench/zenoh.so").exists() and "WIREBENCH_REQUIRE_ZENOH" not in os.environ,
    reason="Zenoh is absent; scripts/fetch-zenoh gets it")

BRIEF = ("--transport", "zenoh", "--rounds", 1, "--count", 20, "--no-floor")
ONE_POINT = (*BRIEF, "--bench", "rtt", "--size", 128)
SHM = ("--opt", "path=shm")
PROFILE = """// A client of a router, as an application might have it.
{
  mode: "client",
  connect: {endpoints: ["tcp/127.0.0.1:9"]},
  scouting: {multicast: {enabled: true}},
  transport: {link: {tx: {queue: {size: {data: 4}}}}},
}
"""


@pytest.fixture
def box(tmp_path):
    with sandbox(tmp_path) as made:
        yield made


def sent(box, key):
    lines = [line.split() for line in box.run("cat", "/proc/net/netstat").stdout.splitlines()
             if line.startswith("IpExt")]
    return int(dict(zip(*lines))[key])


def assert_nothing_is_left(box):
    def left():
        return [*box.path("/dev/shm").iterdir(), *box.processes()]

    with contextlib.suppress(AssertionError):
        wait_until(lambda: not left(), "the sweepers")
    assert not left()


def settings(box, *words):
    [point] = wirebench_json("run", *ONE_POINT, *words, prefix=box.enter)["results"]
    return point["settings"]


@pytest.mark.parametrize("words", [(), (*SHM, "--opt", "tuning=defaults")], ids=["tcp", "shm"])
def test_it_keeps_the_contract_without_scouting_and_leaves_nothing(box, words):
    # With a route for it, a multicast would be counted.
    box.run("ip", "link", "set", "lo", "multicast", "on")
    box.run("ip", "route", "add", "224.0.0.0/4", "dev", "lo")
    assert wirebench_json("check", "zenoh", *words, prefix=box.enter)["verdict"] == "pass"
    assert sent(box, "OutMcastPkts") == 0
    assert_nothing_is_left(box)


@pytest.mark.parametrize("path", ["tcp", "shm"])
def test_the_bytes_take_the_path_asked_for(box, path):
    results = wirebench_json("run", *BRIEF, "--bench", "rtt,stream", "--size", "1MiB",
                             "--opt", f"path={path}", prefix=box.enter)["results"]
    assert [(point["status"], point["received"], point["settings"]["path"])
            for point in results] == [("ok", 20, path)] * 2
    octets = sent(box, "OutOctets")
    assert octets > 60 << 20 if path == "tcp" else octets < 4 << 20


def test_too_little_shared_memory_is_a_reason_to_skip(box):
    box.mount_empty("/dev/shm", "1m")
    done = wirebench("run", *ONE_POINT, *SHM, prefix=box.enter, expect=None)
    assert "skipped" in done.stdout and "MiB free in /dev/shm" in done.stdout + done.stderr


def test_a_killed_run_leaves_no_segment(box):
    with started(*box.enter, WIREBENCH, "run", "--transport", "zenoh", "--bench", "rtt", "--size",
                 128, "--rounds", 1, "--duration", "60s", *SHM) as process:
        wait_until(lambda: sent(box, "OutOctets") > 20_000, "traffic")
        assert list(box.path("/dev/shm").glob("*.zenoh"))
        process.send_signal(signal.SIGKILL)
    assert_nothing_is_left(box)


def test_fanout_uses_its_own_topics(box):
    [point] = wirebench_json("run", "--transport", "zenoh", "--bench", "fanout", "--subscribers", 3,
                             "--size", 128, "--rate", 200, "--duration", "200ms", "--rounds", 1,
                             "--no-floor", prefix=box.enter)["results"]
    assert point["status"] == "ok" and point["received"] > 0
    assert point["lost"] == 3 * point.get("unsent", 0)
    assert "pairs" not in [warning["kind"] for warning in point.get("warnings", [])]


def test_a_scenario_goes_on_after_a_restart(box, tmp_path):
    file = tmp_path / "pair.yaml"
    file.write_text("topics:\n  scan: {size: 8k, rate: 50, from: lidar, to: [planner, viewer]}\n"
                    "events:\n  - {at: 100ms, restart: viewer}\n")
    [point] = wirebench_json("scenario", file, "--transport", "zenoh", "--rounds", 1,
                             "--duration", "1s", prefix=box.enter)["results"]
    assert point["status"] == "ok" and point["settings"]["pubsub"] == "native"
    [planner] = [each for each in point["subscribers"] if each["node"] == "planner"]
    assert planner["received"] > 0 and planner["lost"] == point.get("unsent", 0)
    assert len(point["events"]) == 1
    assert_nothing_is_left(box)


def test_it_crosses_a_link_between_two_hosts():
    with linked_namespaces() as (near, far):
        results = wirebench_json("run", *BRIEF, "--bench", "rtt,stream", "--size", "256k",
                                 "--launch", shlex.join(far), "--local-addr", LINK_ADDRESSES[0],
                                 "--peer-addr", LINK_ADDRESSES[1], prefix=near)["results"]
    assert [(point["status"], point["received"]) for point in results] == [("ok", 20)] * 2


def test_it_crosses_an_emulated_link(box):
    [point] = wirebench_json("run", *ONE_POINT, "--link", "delay=10ms", prefix=box.enter)["results"]
    assert (point["status"], point["received"]) == ("ok", 20) and point["p50_ns"] >= 20e6


def test_a_profile_is_stored_with_what_was_overridden(box, tmp_path):
    def with_profile(name, text, *words):
        (tmp_path / name).write_bytes(text.encode())
        return settings(box, "--opt", f"profile={tmp_path / name}", *words)

    plain = with_profile("robot.json5", PROFILE, "--opt", "tuning=defaults")
    assert (plain["profile_name"], plain["tuning"]) == ("robot.json5", "defaults")
    assert plain["profile_overrides"] == "mode, scouting/multicast/enabled, connect/endpoints"
    windows = with_profile("w.json5", "\ufeff" + PROFILE.replace("\n", "\r\n"))
    assert (windows["profile_hash"], windows["tuning"]) == (plain["profile_hash"], "tuned")
    assert "transport/link/tx/queue/size/data" in windows["profile_overrides"]
    empty = with_profile("empty.json5", "{}")
    assert empty["profile_hash"] != plain["profile_hash"] and empty["profile_overrides"] == "none"
    assert "profile_name" not in settings(box)


def test_a_profile_takes_effect(box, tmp_path):
    (tmp_path / "udp.json5").write_text("{transport: {link: {protocols: ['udp']}}}")
    done = wirebench("run", *ONE_POINT, "--opt", f"profile={tmp_path}/udp.json5", prefix=box.enter,
                     expect=3)
    assert "cannot open a session" in done.stderr and "tcp" in done.stderr


@pytest.mark.parametrize("content, cause", [
    (None, "No such file"), (b"{mode: ", "1:8"), (b"{moed: 'peer'}", "unknown field `moed`"),
    ("{}".encode("utf-16"), "UTF-8"), (b" " * (1 << 20) + b"{}", "limit of 1 MiB")],
    ids=["absent", "cut", "typo", "utf-16", "huge"])
def test_a_broken_profile_is_named(box, tmp_path, content, cause):
    path = tmp_path / "broken.json5"
    if content is not None:
        path.write_bytes(content)
    done = wirebench("run", *ONE_POINT, "--opt", f"profile={path}", prefix=box.enter, expect=2)
    assert f"the profile {path}" in done.stderr and cause in done.stderr


def test_the_yardstick_of_make_bench_gives_a_figure(box):
    program = BUILD / "bench/zenoh_minimal"
    with started(*box.enter, program, "pub", 64, "channel"):
        wait_until(lambda: box.run("ss", "-Hlnt", "sport = 7447").stdout, "the publisher")
        assert float(run(*box.enter, program, "sub", 64, "channel").stdout) > 0
