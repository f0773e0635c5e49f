"""`io`, `busy_poll_us`, `congestion` and `timestamps` of udp and tcp. A planted delay can only
grow on a busy machine, so each part is held to at least what was planted in it. Since the parts
add up to the trip, that also keeps it out of the others."""

import json
import os
import shlex

import pytest

from graphs import fanout
from planted import warned
from support import (LINK_ADDRESSES, TEST_PLUGINS, linked_namespaces, needs_root, points,
                     wirebench, wirebench_json)
from test_schema import validate

MS = 1_000_000
BOTH = ("--transport", "udp,tcp")
BRIEF = ("--rounds", 1, "--no-floor", "--wait", "block")
PING = ("--bench", "rtt", "--size", 64, "--count", 9, *BRIEF)
STAMPED = ("--opt", "timestamps=kernel")
URING = ("--opt", "io=uring")


def mock(what):
    return {"LD_PRELOAD": str(TEST_PLUGINS / "socket_mock.so"), "MOCK": what,
            "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}


def measure(count, *words, **options):
    found = wirebench_json("run", *words, **options)["results"]
    assert len(found) == count
    return found


def median_parts(point):
    assert [parts["trips"] for parts in point["trip_parts"]] == ["median", "slowest"], point
    for parts in point["trip_parts"]:
        assert parts["trip_ns"] == pytest.approx(sum(
            parts.get(f"{name}_ns", 0) for name in ("sender", "card", "wire", "receiver")), abs=1)
    return point["trip_parts"][0]


def test_uring_keeps_the_contract():
    for name in ("udp", "tcp"):
        report = wirebench("check", name, *URING).stdout
        passed = {line.split()[1] for line in report.splitlines() if line.split()[:1] == ["pass"]}
        assert passed >= {"connect", "idle", "sizes", "reuse", "loan", "order", "stall"}, report


def test_uring_delivers_everything_in_every_bench_and_way_of_waiting():
    found = measure(14, *BOTH, *URING, "--size", 3000, "--count", 300, "--rounds", 1, "--no-floor",
                    "--bench", "send,rtt", "--wait", "spin,yield,backoff,block", "--batch",
                    "1,8,200")
    for point in found:
        assert (point["status"], point["received"]) == ("ok", 300), point
        assert point["settings"]["io"] == "uring"


@pytest.mark.parametrize("count, words", [
    (3, ("--transport", "udp", "--size", 100, "--opt", "offload=gso,mmsg,off", "--count", 2000)),
    (3, ("--transport", "tcp", "--size", "100,40001,3m", "--count", 40))])
def test_a_uring_stream_outlasts_its_buffers(count, words):
    for point in measure(count, *words, *URING, "--bench", "stream", "--batch", 100, *BRIEF):
        assert (point["status"], point["lost"]) == ("ok", 0), point


def test_only_uring_needs_the_kernel_to_allow_it():
    found = points(wirebench_json("run", *BOTH, *PING, "--opt", "io=plain,uring",
                                  env=mock("no_uring")))
    for name in ("udp", "tcp"):
        plain, uring = (found[f"{name}_rtt/64B/io={io}"] for io in ("plain", "uring"))
        assert plain["status"] == "ok" and "io" not in plain["settings"]
        assert uring["status"] == "skipped" and "refuses io_uring" in uring["reason"]


@pytest.mark.parametrize("what, words, reason", [
    ("no_busy_poll", ("--opt", "busy_poll_us=50", *PING), "CAP_NET_ADMIN"),
    ("no_timestamping", (*STAMPED, *PING), "refuses SO_TIMESTAMPING"),
    ("", ("--opt", "busy_poll_us=50", *URING, *PING), "needs io=plain"),
    ("", (*STAMPED, "--bench", "send", "--size", 64), "splits the trips of rtt"),
    ("", (*STAMPED, "--bench", "stream", "--size", 64), "stream with --rate"),
    ("", (*STAMPED, "--bench", "stream", "--size", 64, "--rate", 100, "--batch", 4), "no --batch"),
    ("", (*STAMPED, "--bench", "fanout", "--size", 64, "--subscribers", 1), "splits the trips")])
def test_what_cannot_be_had_is_skipped_with_the_reason(what, words, reason):
    for point in measure(2, *BOTH, *words, env=mock(what), expect=(0, 2)):
        assert point["status"] == "skipped" and reason in point["reason"], point


def test_a_graph_uses_uring_or_says_that_it_cannot():
    udp, tcp = fanout("udp,tcp", "--size", 64, "--subscribers", 2, "--publishers", 2, "--count", 5,
                      "--rate", 1000, "--wait", "block", *URING)["results"]
    assert udp["status"] == "skipped" and "pairs only" in udp["reason"]
    assert (tcp["received"], tcp["settings"]["io"]) == (20, "uring")


def test_busy_polling_gives_what_was_granted_and_warns_where_it_cannot_work():
    needs_root()
    for point in measure(4, *BOTH, "--bench", "rtt,fanout", "--subscribers", 1, "--size", 64,
                         "--count", 3, "--rate", 1000, *BRIEF, "--opt", "busy_poll_us=37"):
        assert point["settings"]["busy_poll_us"] == 37
        assert "nothing to poll" in warned(point, "ignored")[0]
    for wrong in ("0.5", "2000000"):
        assert "whole number" in wirebench("run", *BOTH, *PING, "--opt", f"busy_poll_us={wrong}",
                                           expect=2).stderr


def test_tcp_takes_the_congestion_control_that_it_is_given():
    with open("/proc/sys/net/ipv4/tcp_congestion_control", encoding="ascii") as file:
        default = file.read().strip()
    for given, found in (("auto", default), ("reno", "reno")):
        point, = measure(1, "--transport", "tcp", *PING, "--opt", f"congestion={given}")
        assert point["settings"]["congestion_control"] == found
    point, = measure(1, "--transport", "tcp", *PING, "--opt", "congestion=pigeon", expect=(0, 2))
    assert point["status"] == "skipped" and "'pigeon' is not in" in point["reason"]


def test_a_links_delay_lands_in_the_wire_and_is_shown(tmp_path):
    needs_root()
    result = tmp_path / "result.json"
    shown = wirebench("run", *BOTH, *PING, *STAMPED, "--opt", "io=plain,uring", "--link",
                      "delay=25ms", "--out", result).stdout
    document = json.loads(result.read_text())
    validate(document)
    assert len(document["results"]) == 4
    for point in document["results"]:
        parts = median_parts(point)
        assert parts["wire_ns"] >= 50 * MS and "card_ns" not in parts
        assert 0 < parts["n"] <= 9 and min(parts["sender_ns"], parts["receiver_ns"]) > 0
        assert point["trip_parts"][1]["trip_ns"] <= 1.001 * point["max_ns"]
    rows = shown.split("Where a trip's time goes")[1].splitlines()
    assert rows[1].split() == ["trips", "whole", "sender", "wire", "receiver"]
    assert rows[2].split()[:2] == ["udp_rtt/64B/io=plain", "median"]


@pytest.mark.parametrize("what, part", [("slow_send", "sender_ns"),
                                        ("slow_receive", "receiver_ns")])
def test_a_slow_end_lands_in_its_own_part(what, part):
    for point in measure(2, *BOTH, *PING, *STAMPED, env=mock(what)):
        assert median_parts(point)[part] >= 20 * MS


def test_a_paced_trip_is_split_from_when_it_was_due():
    # The ninth message is due after 9 ms and leaves after 91. Its echo waits 10 more.
    point, = measure(1, "--transport", "udp", *PING, *STAMPED, "--rate", 1000,
                     env=mock("slow_send"))
    assert median_parts(point)["n"] == 9 and point["trip_parts"][1]["trip_ns"] >= 92 * MS


def test_the_parts_hold_between_hosts_whose_clocks_differ():
    with linked_namespaces() as (near, far):
        launcher = (*far, "unshare", "--time", "--fork", "--monotonic", "100000", "env",
                    *map("=".join, mock("late_clock slow_receive").items()))
        found = measure(4, *BOTH, *STAMPED, "--bench", "rtt,stream", "--size", 64, "--rate", 25,
                        "--count", 7, *BRIEF, "--launch", shlex.join(launcher), "--local-addr",
                        LINK_ADDRESSES[0], "--peer-addr", LINK_ADDRESSES[1], prefix=near)
    for point in found:
        parts = median_parts(point)
        assert 10 * MS <= parts["receiver_ns"] < parts["trip_ns"] < 10_000 * MS


def test_a_cards_stamps_narrow_the_wire_whatever_its_clock_says():
    needs_root()
    for point in measure(2, *BOTH, *PING, *STAMPED, "--link", "delay=25ms", env=mock("card")):
        parts = median_parts(point)
        assert parts["card_ns"] == pytest.approx(4 * 200_000) and parts["wire_ns"] >= 49.2 * MS


def test_a_long_round_is_sampled_alike_at_both_ends():
    point, = measure(1, "--transport", "udp", "--bench", "rtt", "--size", 64, "--count", 5000,
                     *BRIEF, *STAMPED)
    assert 500 < median_parts(point)["n"] < 2048


def test_a_driver_that_stamps_nothing_gives_a_warning_and_no_parts():
    for point in measure(2, *BOTH, *PING, *STAMPED, env=mock("silent_driver")):
        assert point["status"] == "ok" and "trip_parts" not in point
        assert "split no trip" in warned(point, "ignored")[0]
