"""wirebench smoke."""

import json
import os
import signal
import sys
import time

import pytest
from echo import kept_all_warnings, warned
from support import (SANITISED, WIREBENCH, namespace, run, started, wait_until, wirebench,
                     wirebench_json)

ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))


# Sends frame 7 again, with a time to live that the filter lets by, once frame 9 has passed.
DELAYER = """
import socket
tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(0x800))
print(flush=True)
frames = {}
while 9 not in frames:
    packet = bytearray(tap.recv(2000))
    if packet[28:32] == b"PMSW":
        frames[packet[33]] = packet
frames[7][8], frames[7][26:28] = 9, bytes(2)
raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW)
raw.sendto(frames[7], ("127.0.0.1", 0))
"""


def filter_input(inside, rule):
    run(*inside, "nft", "-f", "-", input="table ip test { chain in { "
        f"type filter hook input priority 0; {rule}; }}; }}\n")


def test_a_burst_gives_consistent_figures():
    result = wirebench_json("smoke", "--backpressure")
    assert (result["pulses_sent"], result["pulses_received"]) == (10000, 10000)
    assert result["valid"] and result["payload_bytes"] == 64 and result["send_elapsed_ns"] > 0
    assert result["throughput_pulses_per_sec"] == pytest.approx(1e13 / result["recv_elapsed_ns"])
    assert 0 < result["p50_ns"] <= result["p99_ns"] <= result["p999_ns"]


def test_it_reports_the_buffer_that_was_granted_even_to_root():
    result = wirebench_json("smoke", "--count", 1)
    limit = result["host"]["socket_limits"]["rmem_max"]
    assert result["receive_buffer_bytes"] == min(limit, 32 << 20)
    assert result["valid"] and result["recv_elapsed_ns"] > 0 and not result["backpressure"]


@pytest.mark.parametrize("words, offload, calls", [
    ((), "off", ["sendto"] * 100),
    (("--batch", 64), "gso+gro", ["sendmmsg"] * 2),
    (("--batch", 64, "--offload", "mmsg"), "mmsg", ["sendmmsg"] * 2),
])
def test_the_system_calls_are_those_that_it_names(tmp_path, words, offload, calls):
    trace = tmp_path / "trace"
    result = wirebench_json("smoke", "--count", 100, *words, env={"ASAN_OPTIONS": "detect_leaks=0"},
                            prefix=("strace", "-o", trace, "-e", "trace=sendto,sendmmsg"))
    assert result["valid"] and result["offload"] == offload
    lines = [line for line in trace.read_text().splitlines() if "PMSW" in line]
    assert [line.partition("(")[0] for line in lines] == calls
    assert ("UDP" in lines[0]) == (offload == "gso+gro")


def test_overflow_is_no_result_and_names_the_drops_and_the_remedy():
    # Under SCHED_BATCH the receiver cannot take the one CPU from the sender when it wakes.
    done = wirebench("smoke", "--count", 1280, "--batch", 64, "--offload", "mmsg", "--buffer", "4k",
                     "--json", prefix=(*ONE_CPU, "chrt", "--batch", 0))
    result = kept_all_warnings(done)
    assert not result["valid"] and result["receive_buffer_bytes"] == 4096
    assert result["kernel_drops"] == 1280 - result["pulses_received"] > 0
    assert result["recv_elapsed_ns"] < 5e9, "the closing wait is left out"
    for part in ("not a result", f"dropped {result['kernel_drops']:,}", "--backpressure"):
        assert part in done.stderr


@pytest.mark.parametrize("prefix", [(), ONE_CPU], ids=["any CPUs", "one CPU"])
@pytest.mark.parametrize("batch", [1, 64])
def test_backpressure_loses_nothing_through_a_tiny_buffer(prefix, batch):
    result = wirebench_json("smoke", "--count", 500, "--batch", batch, "--buffer", "16k",
                            "--backpressure", "--strict", prefix=prefix)
    assert result["pulses_received"] == 500 and result["kernel_drops"] == 0


def test_strict_exits_3_with_timely_json_when_all_is_dropped():
    with namespace() as inside:
        filter_input(inside, "meta l4proto udp drop")
        result = wirebench_json("smoke", "--count", 50, "--strict", prefix=inside, expect=3,
                                timeout=30)
    assert (result["pulses_sent"], result["pulses_received"], result["valid"]) == (50, 0, False)
    assert result["throughput_pulses_per_sec"] == 0


def test_a_damaged_frame_is_counted_and_is_no_sample():
    with namespace() as inside:
        # Byte 5 of a frame starts its sequence number, and byte 120 is a zero in its Pulse.
        filter_input(inside, f"meta l4proto udp @th,{(8 + 5) * 8},8 7 @th,{(8 + 120) * 8},16 set 1")
        result = wirebench_json("smoke", "--count", 50, prefix=inside)
    assert (result["pulses_received"], result["rejected"], result["valid"]) == (49, 1, False)


def test_an_overtaken_frame_is_a_sample():
    with namespace() as inside, started(*inside, sys.executable, "-c", DELAYER) as delayer:
        filter_input(inside, f"ip ttl != 9 meta l4proto udp @th,{(8 + 5) * 8},8 7 drop")
        delayer.stdout.readline()
        result = wirebench_json("smoke", "--count", 20, "--strict", prefix=inside)
    assert (result["pulses_received"], result["rejected"]) == (20, 0)


def test_percentiles_with_too_few_samples_are_marked():
    words = ("smoke", "--count", 1000, "--backpressure")
    assert wirebench_json(*words)["unsupported_percentiles"] == ["p999_ns"]
    p50, p99, p999 = wirebench(*words).stdout.partition("latency")[2].split(", ")[:3]
    assert "too few" in p999 and "too few" not in p50 + p99


def test_a_warm_up_sends_pulses_that_are_not_counted():
    with namespace() as inside:
        start = time.monotonic()
        result = wirebench_json("smoke", "--count", 10, "--warmup", "300ms", prefix=inside)
        assert time.monotonic() - start >= 0.3
        sent = run(*inside, "nstat", "-asz", "UdpOutDatagrams").stdout.split()[2]
    assert int(sent) > 1000 and result["warmup_ns"] == 300e6
    assert (result["pulses_sent"], result["pulses_received"], result["rejected"]) == (10, 10, 0)


@pytest.mark.parametrize("words, flag", [(("--offload", "mmsg"), "--offload"),
                                         (("--offload", "off", "--batch", 8), "--batch")])
def test_a_flag_that_has_no_effect_is_named(words, flag):
    result = kept_all_warnings(wirebench("smoke", "--count", 8, "--json", *words))
    assert warned(result, "ignored").startswith(f"{flag} is ignored")


def test_the_rate_of_emptying_a_queue_is_warned_of(tmp_path):
    # The one batch takes 2 s to return to the sender, and is read long before that.
    slow = ("strace", "-o", tmp_path / "trace", "-e", "inject=sendmmsg:delay_exit=2s")
    result = wirebench_json("smoke", "--count", 8, "--batch", 8, prefix=slow,
                            env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "--count" in warned(result, "round_too_short")


def test_backpressure_fails_when_nothing_is_acknowledged():
    with namespace() as inside:
        filter_input(inside, "udp length 20 drop")
        done = wirebench("smoke", "--backpressure", "--buffer", "16k", prefix=inside, expect=3,
                         timeout=30)
    assert "acknowledged no Pulse for 5.00 s" in done.stderr


def test_an_interrupt_ends_it_as_no_result():
    with started(WIREBENCH, "smoke", "--count", "1e12", "--backpressure", "--json") as process:
        wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 1, "the receiver")
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert process.returncode == 3 and not json.loads(out)["valid"] and "interrupted" in err


def test_a_long_burst_stays_under_16_mib():
    done = wirebench("smoke", "--count", "1M", "--batch", 64, "--backpressure",
                     prefix=("/usr/bin/time", "-f", "%M"))
    assert "received    1,000,000" in done.stdout
    assert int(done.stderr.split()[-1]) < (128 if SANITISED else 16) * 1024


@pytest.mark.parametrize("flag, value", [("--count", 0), ("--batch", 5000), ("--buffer", "big"),
                                         ("--offload", "yes")])
def test_a_bad_flag_is_named(flag, value):
    assert flag in wirebench("smoke", flag, value, expect=2).stderr


def test_labels_are_stored():
    words = ("smoke", "--count", 8, "--label", "rack=4", "--label", "nic=x=y")
    assert wirebench_json(*words)["labels"] == {"rack": "4", "nic": "x=y"}
