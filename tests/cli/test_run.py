"""`wirebench run` and `list`: what is measured, and what the document says of it."""

import json
import os
import pty
import signal

import pytest
from support import (AXIS, SANITISED, WIREBENCH, namespace, points, run, started, wirebench,
                     wirebench_json)

BRIEF = ("--rounds", 1, "--count", 40)
CAPS = {"udp": 60 << 10, "uds_fs": 60 << 10, "uds_abstract": 60 << 10, "pulse": 1315,
        "shm": 64 << 20}
PERCENTILES = ["min_ns", "p50_ns", "p90_ns", "p99_ns", "p999_ns", "p9999_ns", "p99999_ns", "max_ns"]


def only_point(*words, **options):
    (point,) = wirebench_json("run", *words, **options)["results"]
    return point


@pytest.mark.parametrize("transport", CAPS)
def test_every_bench_covers_the_axis_or_says_why_not(transport):
    results = wirebench_json("run", "--transport", transport, *BRIEF)["results"]
    assert [(point["bench"], point["payload_bytes"]) for point in results] == [
        (bench, size) for bench in ("send", "rtt", "stream") for size in AXIS]
    for point in results:
        assert point["on_axis"]
        if point["payload_bytes"] > CAPS[transport]:
            assert point["status"] == "skipped" and "cap" in point["reason"]
            assert "p50_ns" not in point
            continue
        assert [point[key] for key in ("status", "sent", "received", "lost")] == ["ok", 40, 40, 0]
        assert point["floor_p50_ns"] > 0 and point["floor"] and point["timed"]
        if point["bench"] == "stream":
            # Rates are written with three decimals.
            assert point["bytes_per_sec"] / point["payload_bytes"] == pytest.approx(
                point["messages_per_sec"], abs=0.001)
        else:
            figures = [point[key] for key in PERCENTILES]
            assert 0 < figures[0] and figures == sorted(figures)


def test_the_count_is_shared_among_rounds_that_give_the_interval():
    point = only_point("--transport", "udp", "--bench", "rtt", "--size", "128", "--count", 1000)
    assert [entry["sent"] for entry in point["rounds"]] == [143] * 6 + [142]
    assert point["n"] == 1000 and point["interval_confidence"] >= 0.95
    assert point["p50_low_ns"] <= point["p50_ns"] <= point["p50_high_ns"]
    assert point["unsupported_percentiles"] == ["p999_ns", "p9999_ns", "p99999_ns"]


def test_the_document_records_the_host_the_build_and_the_command():
    words = ["run", "--size", "4K", "--bench", "Send", "--transport", "SHM", "--quick", "--json"]
    document = json.loads(wirebench(*words).stdout)
    assert document["command"] == ["wirebench", *words]
    assert document["host"]["kernel"] == os.uname().release
    assert {"cpu", "clock_source", "virtualisation", "socket_limits"} <= set(document["host"])
    assert document["build"]["commit"] and document["build"]["sanitised"] == SANITISED
    assert list(points(document)) == ["shm_send/4KiB"]


def test_shm_send_says_what_it_times_and_its_cost_grows_with_size():
    found = points(wirebench_json("run", "--transport", "shm", "--bench", "send", "--quick",
                                  "--size", "32,4m"))
    small, large = found["shm_send/32B"], found["shm_send/4MiB"]
    assert "copy-in plus copy-out" in small["timed"]
    assert small["timed_batch"] > 1 and large["timed_batch"] == 1
    assert large["min_ns"] > 100 * small["min_ns"]
    assert 4 * (4 << 20) <= large["settings"]["ring_bytes"] < 4.01 * (4 << 20)


def test_a_size_off_the_axis_is_marked_and_never_cut():
    found = points(wirebench_json("run", "--transport", "udp", "--bench", "rtt", *BRIEF,
                                  "--size", "16, 61440,61441,16B"))
    assert {key: point["status"] for key, point in found.items()} == {
        "udp_rtt/16B": "ok", "udp_rtt/60KiB": "ok", "udp_rtt/61441B": "skipped"}
    assert not any(point["on_axis"] for point in found.values())


@pytest.mark.parametrize("bench", ["send", "stream"])
@pytest.mark.parametrize("offload", ["gso", "mmsg"])
def test_a_batch_says_how_it_was_carried(bench, offload):
    point = only_point("--transport", "udp", "--bench", bench, "--size", 128, "--batch", 16,
                       "--opt", f"offload={offload}", "--rounds", 2, "--count", 1001)
    assert offload in point["settings"]["offload"] and point["settings"]["batch"] == 16
    assert point["received"] == 1001 and point["floor_p50_ns"] > 0


def test_ipv6_carries_the_transport_and_its_floor():
    with namespace() as inside:
        run(*inside, "ip", "address", "delete", "127.0.0.1/8", "dev", "lo")
        results = wirebench_json("run", "--transport", "udp", "--size", 32, "--opt", "udp.ip=6",
                                 *BRIEF, prefix=inside)["results"]
    assert [point["floor_p50_ns"] > 0 for point in results] == [True] * 3


def test_the_null_transport_runs_only_when_asked_for():
    default = wirebench_json("run", "--bench", "rtt", "--size", 32, *BRIEF)["results"]
    assert {"udp", "shm", "tcp"} <= {point["transport"] for point in default}
    assert "null" not in {point["transport"] for point in default}
    asked = wirebench_json("run", "--transport", "null", "--size", 32, *BRIEF)["results"]
    assert [point["status"] for point in asked] == ["ok", "ok", "skipped"]


@pytest.mark.parametrize("words, cause", [
    (("--size", "banana"), "banana"), (("--size", "8"), "16B"), (("--size", "65m"), "64MiB"),
    (("--size", ","), "empty"), (("--bench", "ping"), "rtt"), (("--transport", "udq"), "udq"),
    (("--transport", "../x.so"), "cannot load a plugin"), (("--rounds", "0"), "--rounds"),
    (("--count", "5", "--duration", "1"), "not both"), (("--opt", "colour=red"), "colour"),
    (("--transport", "udp", "--opt", "ip=5"), "ip"), (("--opt", "ip"), "KEY=VALUE"),
    (("--rate", "10", "--bench", "send"), "--rate"), (("--wait", "nap"), "backoff"),
    (("--cpus", "0,9999"), "9999"), (("--launch", "true"), "--local-addr"),
    (("--launch", "'true", "--local-addr", "127.0.0.1", "--peer-addr", "127.0.0.1"), "quote"),
    (("--transport", "udp", "--peer-transport", "shm"), "wire protocol"),
    (("--out", "/no/such/folder/result.json"), "/no/such/folder"), (("extra",), "no transport")])
def test_bad_usage_exits_2_with_the_cause_before_measuring(words, cause):
    done = wirebench("run", "--json", *words, expect=2, timeout=20)
    assert cause in done.stderr and done.stdout == ""


def test_a_terminal_gets_aligned_tables_and_a_progress_bar():
    screen, terminal = pty.openpty()
    with started(WIREBENCH, "run", "--transport", "udp", "--bench", "rtt", *BRIEF,
                 stderr=terminal) as process:
        table = process.communicate(timeout=60)[0].splitlines()
    assert b"% udp_rtt/32B" in os.read(screen, 4096)
    header = next(line for line in table if "p50" in line)
    rows = [line for line in table if line.startswith("udp_rtt/")]
    edge = header.index("p50") + 3
    assert len(rows) == 6 and "skipped: over the 60 KiB datagram cap" in rows[-1]
    assert all(row[edge - 1:edge + 1] == "s " for row in rows[:-1])


def test_ctrl_c_keeps_the_finished_points_and_leaves_no_child(tmp_path):
    screen, terminal = pty.openpty()
    out = tmp_path / "result.json"
    with started(WIREBENCH, "run", "--transport", "shm", "--bench", "rtt", "--rounds", 1,
                 "--duration", "500ms", "--out", out, stderr=terminal,
                 start_new_session=True) as process:
        shown = b""
        while b"shm_rtt/1KiB" not in shown:
            shown += os.read(screen, 4096)
        os.killpg(process.pid, signal.SIGINT)
        assert "shm_rtt/128B" in process.communicate(timeout=30)[0]
        assert process.returncode == 3
        assert run("ps", "--sid", process.pid, "-o", "pid=", expect=1).stdout == ""
    document = json.loads(out.read_text())
    assert document["interrupted"] and 2 <= len(document["results"]) < 9
    assert {point["status"] for point in document["results"]} == {"ok"}


def test_list_gives_limits_and_options():
    listed = {entry["name"]: entry for entry in wirebench_json("list")["transports"]}
    assert {name: listed[name]["max_payload_bytes"] for name in CAPS} == CAPS
    assert "offload" in [option["name"] for option in listed["udp"]["options"]]
    assert "udp.offload" in wirebench("list").stdout
