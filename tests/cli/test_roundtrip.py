"""roundtrip-1us, against its own pong and against echoes that misbehave."""

import json
import os
import signal
import socket
import struct
import threading
import time

import pytest
from echo import echo, missed_limits, ping, ping_json, pong, warned
from support import (LINK_ADDRESSES, ROUNDTRIP, SANITISED, linked_namespaces, namespace, run,
                     started, wait_until)

LOOSE_GATE = ("--max-p99", "30s", "--max-p999", "30s", "--max-p9999", "30s")


def waiting(seconds):
    return lambda index, packet: time.sleep(seconds) or [packet]


@pytest.mark.parametrize("address", ["127.0.0.1:0", "[::1]:0"])
def test_the_table_has_every_figure_and_the_pong_saw_every_ping(address):
    with pong(address=address) as far:
        rows = ping(far.address, "--warmup", 20, "--samples", 200).stdout.splitlines()[1:]
        far.send_signal(signal.SIGTERM)
        assert far.wait(30) == 0 and "echoed 220 packets" in far.stderr.read()
    assert [row.split()[0] for row in rows] == (
        "n min p50 p90 p99 p99.9 p99.99 p99.999 max lost".split())
    assert (rows[0].split()[1], rows[-1].split()[1]) == ("200", "0")
    assert "fewer than ten" in rows[4] and "fewer than ten" not in rows[3]


def test_the_packet_is_sequence_and_time_then_fill():
    seen = []
    before = time.monotonic_ns()
    with echo(lambda index, packet: seen.append(packet) or [packet]) as address:
        ping_json(address, "--samples", 3, "--payload", "1k")
    headers = [struct.unpack_from("<QQ", packet) for packet in seen]
    assert [sequence for sequence, _ in headers] == [0, 1, 2]
    assert all(before < sent < time.monotonic_ns() for _, sent in headers)
    assert all(len(packet) == 1024 and any(packet[16:]) for packet in seen)


def test_an_echo_that_waits_a_millisecond_is_never_halved():
    with echo(waiting(0.001)) as address:
        point = ping_json(address, "--samples", 50)
    assert point["status"] == "ok" and point["p50_ns"] >= 1_000_000


@pytest.mark.parametrize("pacing", [(), ("--rate", 1000)])
def test_one_dropped_ping_is_counted_and_the_run_goes_on(pacing):
    with echo(lambda index, packet: [packet] * (index != 5)) as address:
        point = ping_json(address, "--samples", 50, *LOOSE_GATE, *pacing, expect=3)
    assert (point["sent"], point["received"], point["lost"], point["n"]) == (50, 49, 1, 49)
    assert point["status"] == "invalid" and point["p50_ns"] > 0 and not point["gate"]["passed"]


@pytest.mark.parametrize("overtaken", [False, True])
def test_a_reply_after_the_timeout_is_a_sample_of_its_own_ping(overtaken):
    seen = []

    def answer(index, packet):
        seen.append(packet)
        return [] if index == 1 else [seen[1], packet] if index == 2 + overtaken else [packet]

    with echo(answer) as address:
        point = ping_json(address, "--samples", 5)
    assert (point["n"], point["lost"], point["counters"]["reordered"]) == (5, 0, overtaken)
    assert point["max_ns"] >= 1e9 and point["counters"]["late"] >= 1 and warned(point, "late")


def test_a_late_reply_to_a_warm_up_ping_is_no_sample():
    seen = []
    with echo(lambda index, packet: seen.append(packet) or seen * (index == 1)) as address:
        point = ping_json(address, "--warmup", 1, "--samples", 1)
    counters = point["counters"]
    assert (point["n"], counters["warmup_lost"], counters["duplicated"]) == (1, 1, 0)
    assert counters["late"] >= 1


def test_overtaken_replies_make_the_tail_and_fail_the_gate():
    held = []

    def answer(index, packet):
        if index % 50 == 0:
            held.append(packet)
            return []
        if index == 499:
            time.sleep(0.2)
            return [packet, *held]
        return [packet]

    with echo(answer) as address:
        done = ping(address, "--warmup", 0, "--rate", "2k", "--samples", 500, "--timeout", 30,
                    *LOOSE_GATE, "--max-p99", "50ms", "--json", expect=(1, 4))
    point = json.loads(done.stdout)
    assert missed_limits(done) == ["p99"]
    assert (point["n"], point["counters"]["reordered"]) == (500, 10) and point["p99_ns"] >= 200e6


def test_the_rate_that_a_slow_echo_gives_back_is_the_achieved_one():
    with echo(waiting(0.005)) as address:
        point = ping_json(address, "--rate", "2k", "--samples", 100, "--timeout", 30)
    assert point["lost"] == 0 and point["achieved_hz"] < 400 and point["rate_shortfall"]
    assert point["sent_hz"] > point["achieved_hz"] and warned(point, "rate_shortfall")


def test_a_warm_up_may_be_a_time_and_its_pings_are_no_samples():
    seen = []
    with echo(lambda index, packet: seen.append(packet) or [packet]) as address:
        point = ping_json(address, "--warmup", "200ms", "--samples", 3)
    times = [struct.unpack_from("<Q", packet, 8)[0] for packet in seen]
    assert times[-3] - times[0] >= 200e6 and point["n"] == 3
    assert (point["settings"]["warmup"], point["settings"]["warmup_ns"]) == (len(seen) - 3, 200e6)


def test_a_cold_start_is_warned_of():
    with echo(lambda index, packet: time.sleep(0.15 * (index < 10)) or [packet]) as address:
        assert "--warmup" in warned(ping_json(address, "--samples", 20), "cold_start")


def test_the_wait_for_a_reply_ends_a_second_after_the_run():
    with echo(lambda index, packet: [packet] * (index < 3)) as address:
        point = ping_json(address, "--timeout", 60, "--max-runtime", "500ms", expect=3, timeout=30)
    assert point["sent"] - point["n"] == point["lost"] == 1 and point["status"] == "invalid"


@pytest.mark.parametrize("counter, spoil", [
    ("stray", lambda packet: b""),
    ("stray", lambda packet: b"\xff" * 8 + packet[8:]),
    ("corrupt", lambda packet: packet[:-1]),
    ("corrupt", lambda packet: packet + b"x"),
    ("corrupt", lambda packet: packet[:-1] + bytes([packet[-1] ^ 1])),
    ("corrupt", lambda packet: packet[:8] + bytes(8) + packet[16:]),
], ids=["empty", "unknown", "cut", "longer", "flipped", "misdated"])
def test_a_bad_datagram_is_counted_and_is_no_sample(counter, spoil):
    def answer(index, packet):
        yield spoil(packet)
        time.sleep(0.002)
        yield packet

    with echo(answer) as address:
        point = ping_json(address, "--samples", 10)
    assert (point["n"], point["counters"][counter]) == (10, 10) and point["min_ns"] >= 1_990_000


def test_a_perfect_reply_from_another_port_is_counted_and_is_no_sample():
    with socket.socket(type=socket.SOCK_DGRAM) as stranger:
        stranger.bind(("127.0.0.1", 0))
        with echo(waiting(0.002), stranger) as address:
            point = ping_json(address, "--samples", 10)
    assert (point["n"], point["counters"]["stray"]) == (10, 10) and point["min_ns"] >= 1_990_000


def test_a_duplicate_is_counted_once():
    with echo(lambda index, packet: [packet] * (2 if index < 9 else 1)) as address:
        done = ping(address, "--warmup", 0, "--samples", 10, "--json")
    point = json.loads(done.stdout)
    assert (point["n"], point["counters"]["duplicated"]) == (10, 9)
    assert "duplicated: 9 (further replies" in done.stderr


def test_a_port_where_nobody_listens_is_named_and_spares_the_earlier_log(tmp_path):
    log = tmp_path / "earlier.hlog"
    log.write_text("earlier")
    with namespace() as inside:
        done = ping("127.0.0.1:7400", "--hgrm", log, prefix=inside, expect=3, timeout=30)
    assert "nobody listens at 127.0.0.1:7400" in done.stderr and log.read_text() == "earlier"


def test_a_silent_port_is_named():
    with echo(lambda index, packet: []) as address:
        assert f"no answer from {address}" in ping(address, expect=3, timeout=30).stderr


def test_a_pong_that_starts_late_is_waited_for():
    with namespace() as inside, started(
            *inside, ROUNDTRIP, "--role", "ping", "--remote", "127.0.0.1:7400", "--warmup", 0,
            "--samples", 20, "--json") as near:
        wait_until(lambda: "7400" in run(*inside, "ss", "-uan").stdout, "the ping")
        with pong(address="127.0.0.1:7400", prefix=inside):
            point = json.loads(near.communicate(timeout=30)[0])
    assert (point["status"], point["sent"], point["lost"]) == ("ok", 20, 0)


@pytest.mark.parametrize("interrupt", [True, False], ids=["interrupted", "far end gone"])
def test_a_run_that_is_cut_short_keeps_its_figures(interrupt):
    busy = threading.Event()

    def answer(index, packet):
        if index == 20:
            busy.set()
        return [packet]

    far = echo(answer)
    with started(ROUNDTRIP, "--role", "ping", "--remote", far.__enter__(), "--warmup", 0,
                 "--samples", "1e9", "--json") as near:
        was_busy = busy.wait(30)
        if interrupt:
            near.send_signal(signal.SIGINT)
            near.wait(30)
        far.__exit__(None, None, None)
        point = json.loads(near.communicate(timeout=30)[0])
    assert was_busy and near.returncode == 3 and point["n"] >= 20
    assert point["interrupted"] if interrupt else "has gone" in point["reason"]


def test_max_runtime_ends_both_roles():
    with echo() as address:
        done = ping(address, "--warmup", 0, "--samples", "1e9", "--max-runtime", "300ms")
    assert "--max-runtime ended the run" in done.stderr
    with pong("--max-runtime", "50ms") as far:
        assert far.wait(30) == 0


def test_a_stall_shows_in_every_ping_that_it_delays(tmp_path):
    table = tmp_path / "table"
    with echo(lambda index, packet: time.sleep(0.1 * (index == 50)) or [packet]) as address:
        point = ping_json(address, "--rate", 1000, "--samples", 300, "--cyclictest", table)
    rows = [line.split() for line in table.read_text().splitlines() if line[0] != "#"]
    assert point["n"] - sum(int(count) for us, count in rows if int(us) < 5000) >= 90
    assert point["max_ns"] >= 100e6 and point["achieved_hz"] <= 1000


def test_paced_pings_keep_leaving_while_no_reply_comes():
    held = []

    def answer(index, packet):
        held.append(packet)
        return reversed(held) if index == 49 else []

    with echo(answer) as address:
        point = ping_json(address, "--rate", "1kHz", "--samples", 50, "--timeout", 30)
    assert (point["n"], point["counters"]["reordered"]) == (50, 49)


def test_an_unreachable_rate_is_shown_and_flagged():
    with pong() as far:
        done = ping(far.address, "--warmup", 0, "--rate", "1GHz", "--samples", 100, "--json")
    point = json.loads(done.stdout)
    assert point["requested_hz"] == 1e9 and point["achieved_hz"] < 1e8 and point["rate_shortfall"]
    assert point["max_ns"] >= point["lateness_max_ns"] > 0 and "short of" in done.stderr


@pytest.mark.parametrize("size", [16, 61440])
def test_a_pong_with_another_payload_echoes_whole_packets(size):
    with pong("--payload", 64) as far:
        assert ping_json(far.address, "--samples", 20, "--payload", size)["n"] == 20


@pytest.mark.parametrize("wildcard", ["0.0.0.0", "[::]"])
def test_a_pong_on_all_addresses_answers_from_the_one_that_was_asked(wildcard):
    with namespace() as inside, pong(address=f"{wildcard}:7400", prefix=inside):
        assert ping_json("127.0.0.2:7400", "--samples", 20, prefix=inside)["n"] == 20


def test_a_pong_with_a_remote_answers_only_that_across_a_link():
    remote, address = (f"{host}:7400" for host in LINK_ADDRESSES)
    with linked_namespaces() as (near, far), pong("--remote", remote, address=address, prefix=far):
        point = ping_json(address, "--bind", remote, "--samples", 20, "--payload", "4k",
                          prefix=near)
        assert point["n"] == 20
        assert ping_json(address, "--max-runtime", "200ms", prefix=near, expect=3)["n"] == 0


def test_ends_on_one_cpu_finish_and_say_so():
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    with pong(prefix=one_cpu) as far:
        done = ping(far.address, "--warmup", 0, "--samples", 200, prefix=one_cpu)
    assert "shared one CPU" in done.stderr


@pytest.mark.parametrize("wildcard", ["0.0.0.0", "[::]"])
@pytest.mark.parametrize("host", ["127.0.0.2", LINK_ADDRESSES[0]])
def test_a_pong_on_all_addresses_offers_its_cpu_to_a_ping_of_its_own_host(tmp_path, wildcard, host):
    trace = tmp_path / "trace"
    traced = ("strace", "-D", "-o", trace, "-e", "trace=sendmsg,sched_yield")
    with namespace() as inside, pong(address=f"{wildcard}:7400", prefix=(*inside, *traced)):
        run(*inside, "ip", "address", "add", f"{LINK_ADDRESSES[0]}/32", "dev", "lo")
        ping_json(f"{host}:7400", "--samples", 1, "--timeout", 30, prefix=inside)
        wait_until(lambda: "sched_yield" in trace.read_text().partition("sendmsg")[2], "a yield")


def test_the_gate_has_its_stated_limits_and_each_can_be_set():
    with echo(waiting(0.001)) as address:
        gate = ping_json(address, "--samples", 10, "--ci-gate", expect=(1, 4))["gate"]
        assert [limit["under_ns"] for limit in gate["limits"]] == [5000, 20000, 100000]
        for flag, label in zip(LOOSE_GATE[::2], ("p99", "p99.9", "p99.99")):
            done = ping(address, "--warmup", 0, "--samples", 10, *LOOSE_GATE, flag, "1ms",
                        expect=(1, 4))
            assert missed_limits(done) == [label]


def test_a_gate_with_too_few_samples_is_inconclusive_and_names_the_count():
    with echo() as address:
        done = ping(address, "--warmup", 0, "--samples", 1, *LOOSE_GATE, "--json", expect=4)
    gate = json.loads(done.stdout)["gate"]
    assert (gate["passed"], gate["verdict"]) == (False, "inconclusive")
    assert [limit["samples_needed"] for limit in gate["limits"]] == [1000, 10_000, 100_000]
    assert "p99.99 needs 100,000 samples, and there are 1" in done.stderr
    assert "held" not in done.stderr


def test_a_gate_holds_on_the_default_number_of_samples():
    with echo() as address:
        gate = ping_json(address, *LOOSE_GATE, "--timeout", 30, timeout=600)["gate"]
    assert gate["passed"] and gate["verdict"] == "held"


def test_a_limit_without_a_unit_is_pointed_out():
    with echo() as address:
        done = ping(address, "--warmup", 0, "--samples", 1, *LOOSE_GATE, "--max-p99", 12, expect=4)
    assert done.stderr.count("means seconds") == 1 and "write 12us" in done.stderr


@pytest.mark.parametrize("path", ["-", "/dev/stdout"])
def test_a_histogram_on_standard_output_is_alone_there_and_spares_what_came_before(tmp_path, path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with echo() as address:
        done = ping(address, "--warmup", 0, "--samples", 5, "--percentiles", path, cwd=tmp_path,
                    prefix=("sh", "-c", 'exec "$@" >> log', "sh"))
    lines = log.read_text().splitlines()
    assert lines[0] == "earlier" and "Percentile" in lines[1] and "SubBuckets" in lines[-1]
    assert "p50" in done.stderr and os.listdir(tmp_path) == ["log"]


def test_the_largest_run_stays_under_16_mib():
    with pong() as far:
        done = ping(far.address, "--warmup", 0, "--samples", "1e12", "--rate", 1000, "--json",
                    "--max-runtime", "300ms", prefix=("/usr/bin/time", "-f", "%M"))
    assert int(done.stderr.split()[-1]) < (128 if SANITISED else 16) * 1024


@pytest.mark.parametrize("words, cause", [
    (("--payload", 15), "16 B"),
    (("--payload", "64KiB"), "60 KiB datagram cap"),
    (("--warmup", 0.5), "time with its unit"),
    (("--samples", 0), "--samples"),
    (("--rate", "fast"), "--rate"),
    (("--timeout", "2m"), "over a minute"),
    (("--remote", "127.0.0.1"), "no port"),
    (("--remote", "127.0.0.1:0"), "port 0"),
    (("--bind", "[::1]:0"), "no IPv4 address"),
    (("--role", "pong"), "needs --addr"),
    (("--role", "pong", "--addr", "127.0.0.1:0", "--ci-gate"), "--ci-gate is for --role ping"),
    (("--hgrm", "absent/log"), "cannot write absent/log"),
    (("--hgrm", "same", "--percentiles", "./same"), "two formats"),
    (("--hgrm", "-", "--percentiles", "-"), "two formats"),
    (("--hgrm", "-", "--json"), "--json takes standard output"),
])
def test_bad_usage_exits_2_before_any_ping(tmp_path, words, cause):
    seen = []
    with echo(lambda index, packet: seen.append(packet) or [packet]) as address:
        assert cause in ping(address, *words, expect=2, cwd=tmp_path).stderr
    assert not seen


def test_a_busy_port_is_named():
    with echo() as address:
        done = run(ROUNDTRIP, "--role", "pong", "--addr", address, expect=2)
    assert f"cannot bind {address}: it is already in use" in done.stderr


def test_a_ping_refuses_to_time_its_own_packets():
    with namespace() as inside:
        done = ping("127.0.0.1:7400", "--bind", "0.0.0.0:7400", prefix=inside, expect=2)
    assert "own address" in done.stderr


def test_a_label_is_stored():
    with echo() as address:
        assert ping_json(address, "--samples", 1, "--label", "rack=4")["labels"] == {"rack": "4"}
