"""The figures of `run`, against behaviour that is planted in a transport."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from planted import LARGE, MS, ROUNDED, command, point
from support import SANITISED, wirebench_json

WAITS = ["spin", "yield", "backoff", "block"]
PACED = ("--rate", 1000)
BLOCK = ("--wait", "block")


def each(cases):
    return pytest.mark.parametrize("words", cases.values(), ids=cases.keys())


@pytest.mark.parametrize("wait", WAITS)
@pytest.mark.parametrize("words", [("rtt",), ("rtt", *PACED), ("stream", *PACED)], ids=str)
def test_a_delay_is_in_every_sample_and_is_never_halved(words, wait):
    found = point("delay_us=2000", *words, "--wait", wait, "--count", 20)
    assert (found["n"], found["sent"], found["received"], found["lost"]) == (20, 20, 20, 0)
    assert found["min_ns"] >= 2 * MS * ROUNDED and found["settings"]["wait"] == wait


@each({"rtt": ("rtt",), "paced_rtt": ("rtt", "--rate", 50),
       "paced_stream": ("stream", "--rate", 50)})
def test_a_delay_is_counted_once(words):
    found = point("delay_us=15000", *words, *BLOCK, "--count", 8)
    assert 15 * MS * ROUNDED <= found["min_ns"] < 30 * MS


def test_send_times_the_call_and_not_the_way():
    found = point("slow_us=1000,slow_of_4=4,delay_us=20000", "send", "--count", 32)
    assert MS * ROUNDED <= found["min_ns"] < 2 * MS


@pytest.mark.parametrize("wait", WAITS)
@pytest.mark.parametrize("window", [(), ("--window", "off"), ("--window", 4)], ids=str)
def test_a_stream_counts_what_was_delivered_and_not_what_was_queued(window, wait):
    found = point("service_us=1000", "stream", "--count", 10, "--wait", wait, *window,
                  size=LARGE)
    assert found["received"] == 10 and 0 < found["messages_per_sec"] <= 1000
    assert found["bytes_per_sec"] == pytest.approx(LARGE * found["messages_per_sec"], rel=1e-3)


@each({"send": ("send",), "rtt": ("rtt", *BLOCK)})
def test_a_tail_shows_in_the_percentiles_that_its_weight_reaches(words):
    found = point("tail_every=50,tail_us=40000", *words, "--count", 300)
    assert found["p90_ns"] < 40 * MS <= found["p99_ns"] and found["mean_ns"] >= 0.79 * MS
    assert "p99_ns" in found["unsupported_percentiles"]
    assert "p90_ns" not in found["unsupported_percentiles"]


@pytest.mark.parametrize("wait", ["spin", "block"])
@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_late_and_overtaken_messages_stay_in_the_tail(bench, wait):
    found = point("late_every=50,late_us=200000", bench, "--rate", "2k", "--count", 300,
                  "--wait", wait)
    assert (found["status"], found["n"], found["lost"]) == ("ok", 300, 0)
    assert found["min_ns"] < 200 * MS <= found["p99_ns"] and found["counters"]["reordered"] > 0


def test_a_late_echo_is_waited_for_and_is_a_sample():
    found = point("late_every=50,late_us=200000", "rtt", "--count", 50, *BLOCK)
    assert found["n"] == 50 and found["p90_ns"] < 200 * MS <= found["max_ns"]


def test_a_stream_is_not_over_until_its_late_messages_are_in():
    found = point("late_every=50,late_us=200000", "stream", "--count", 100, *BLOCK)
    assert found["received"] == 100 and found["messages_per_sec"] <= 100 / 0.2


@pytest.mark.parametrize("wait", ["spin", "block"])
@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_a_stall_shows_in_every_message_that_it_delays(bench, wait):
    found = point("stall_at=20,stall_us=100000", bench, *PACED, "--count", 250, "--wait", wait)
    # Of 250 messages, 100 are due during the stall; the worst 25 wait for 75 ms or more.
    assert found["n"] == 250 and found["p90_ns"] >= 70 * MS and found["max_ns"] >= 100 * MS
    assert found["lateness_max_ns"] >= 95 * MS


@each({"send": ("send",), "rtt": ("rtt", *BLOCK)})
def test_a_stall_is_one_sample_where_nothing_else_was_due(words):
    found = point("stall_at=5000,stall_us=100000", *words, "--count", 6000, "--no-floor")
    assert found["p99_ns"] < 100 * MS <= found["max_ns"]


ONE_LOST = {"send": ("send",), "rtt": ("rtt",), "stream": ("stream", "--wait", "yield"),
            "blocking_rtt": ("rtt", *BLOCK), "blocking_stream": ("stream", *BLOCK),
            "paced_rtt": ("rtt", "--rate", 5000, "--wait", "backoff"),
            "paced_stream": ("stream", "--rate", 5000, "--wait", "backoff")}
ALL_LOST = [(planted, window) for planted in ("drop_every=1", "dead=1") for window in ("off", 4)]
HELD = ("block_at=20,block_us=3500000", "stream", "--count", 50, "--window", 4, *BLOCK)


@pytest.fixture(scope="module")
def waited_out():
    """Each loss is a wait of seconds, so these points are measured side by side."""
    cases = [("drop_at=300", *words, "--count", 1000) for words in ONE_LOST.values()]
    cases += [(planted, "stream", "--window", window, *BLOCK) for planted, window in ALL_LOST]
    with ThreadPoolExecutor(len(cases) + 1) as pool:
        futures = {case: pool.submit(point, *case, expect=3, timeout=60) for case in cases}
        futures[HELD] = pool.submit(point, *HELD, expect=(0, 3), timeout=60)
    return lambda *case: futures[case].result()


@each(ONE_LOST)
def test_one_lost_message_ends_the_round_as_invalid(waited_out, words):
    found = waited_out("drop_at=300", *words, "--count", 1000)
    assert (found["status"], found["lost"]) == ("invalid", 1)
    assert found["sent"] == found["received"] + 1 and "1 of" in found["reason"]
    assert "p50_ns" not in found and "messages_per_sec" not in found


@pytest.mark.parametrize("planted, window", ALL_LOST)
def test_a_stream_that_is_all_dropped_still_gives_its_document(waited_out, planted, window):
    found = waited_out(planted, "stream", "--window", window, *BLOCK)
    assert found["status"] == "invalid" and found["received"] == 0 and found["lost"] > 0


def test_a_stream_that_outlasts_the_timeout_has_its_true_rate_or_none(waited_out):
    found = waited_out(*HELD)
    assert found["status"] in ("ok", "invalid") and found["sent"] >= 20
    assert found.get("messages_per_sec", 0) <= 50 / 3.5


def test_an_unreachable_rate_is_flagged():
    words = ("rtt", "--rate", "100k", "--duration", "50ms")
    found = point("service_us=1000", *words)
    assert found["requested_hz"] == 100000 and found["achieved_hz"] < 10000
    assert found["rate_shortfall"] and found["lost"] == 0
    shown = command("run", "service_us=1000", "--rounds", 1, "--bench", *words)
    assert "of the requested 100,000 Hz" in shown.stderr and "RATE NOT REACHED" in shown.stdout


@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_an_unreachable_rate_is_flagged_when_a_buffer_takes_it_all(bench):
    found = point("service_us=1000", bench, "--rate", 4000, "--count", 200, size=LARGE)
    assert found["rate_shortfall"] and found["achieved_hz"] < 3000


def test_loss_from_a_tiny_buffer_is_explained_and_the_window_prevents_it():
    # One system call hands over the whole batch, and the reader has no other CPU to drain it from.
    words = ("run", "--transport", "udp", "--bench", "stream", "--size", "1k", "--rounds", 1,
             "--opt", "buffer=4k", "--opt", "offload=mmsg", "--batch", 64, "--count", 5000,
             "--cpus", "{0},{0}".format(min(os.sched_getaffinity(0))))
    (found,) = wirebench_json(*words, "--window", "off", expect=3)["results"]
    assert found["status"] == "invalid" and found["counters"]["kernel_drops"] >= found["lost"] > 0
    assert found["settings"]["receive_buffer_bytes"] == 4096 and "4.00 KiB" in found["reason"]
    (found,) = wirebench_json(*words)["results"]
    assert (found["status"], found["received"]) == ("ok", 5000)


@each({"rtt": ("rtt", *BLOCK), "stream": ("stream", *BLOCK),
       "paced_rtt": ("rtt", "--rate", 100, *BLOCK)})
def test_cpu_time_is_counted_and_a_sleep_is_not(words):
    busy = point("cpu_us=2000", *words, "--count", 20, size=LARGE)
    assert 2 * MS <= busy["cpu_ns_per_message"] < 4 * MS and 0 < busy["cpu_percent"] < 150
    asleep = point("slow_us=2000,slow_of_4=4", *words, "--count", 20, size=LARGE)
    assert asleep["cpu_ns_per_message"] < MS and asleep["cpu_percent"] < 50


@pytest.mark.parametrize("bench, ends", [("send", 2), ("rtt", 1), ("stream", 1)])
def test_peak_memory_is_that_of_the_largest_process(bench, ends):
    ballast = 64 << 20
    plain, heavy = (point(f"memory={size}", bench, "--count", 10)["peak_rss_bytes"]
                    for size in (0, ballast))
    assert heavy >= ends * ballast and 0.8 <= (heavy - plain) / (ends * ballast) <= 1.5


@pytest.mark.parametrize("planted, words", [
    ("slow_us=200,slow_of_4=4", ("send",)), ("delay_us=10000", ("rtt", *BLOCK)),
    ("delay_us=50000", ("stream", *BLOCK)), ("delay_us=10000", ("rtt", "--rate", 100, *BLOCK))])
def test_a_slow_transport_stands_above_its_floor(planted, words):
    found = point(planted, *words, "--count", 9, rounds=3)
    # A loaded machine can make a paced floor fall behind, and then it is no yardstick.
    assert found.get("floor_shortfall") or found["floor_ratio"] > 1.5
    assert not found.get("floor_beaten")


def test_the_interval_spans_slow_and_fast_processes(tmp_path):
    found = point("slow_us=10000,slow_of_4=2", "rtt", "--opt", f"counter={tmp_path / 'turns'}",
                  "--count", 20, *BLOCK, rounds=4)
    assert [each["p50_ns"] >= 10 * MS for each in found["rounds"]] == [True, True, False, False]
    assert found["p50_low_ns"] < 10 * MS <= found["p50_high_ns"]


@pytest.mark.parametrize("words", [("rtt",), ("stream",), ("send",), ("rtt", "--rate", "50k")],
                         ids=str)
def test_the_timed_part_does_not_fault_in_pages_as_it_goes(words):
    found = point("", *words, "--count", 8000, "--no-floor", *BLOCK)
    # A sanitiser faults in its own shadow of the histogram.
    assert found["counters"]["timed_faults"] <= (200 if SANITISED else 4)


def test_a_bench_that_does_not_apply_gives_no_figure():
    found = point("", "fragmented", "--readers", 1)
    assert found["status"] == "skipped" and "p50_ns" not in found
