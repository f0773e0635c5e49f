"""Figures that must not lie, on links that delay, stall or lose on purpose."""

import os

import pytest
from support import SANITISED, TEST_PLUGINS, wirebench, wirebench_json

PLUGINS = {"WIREBENCH_PLUGIN_PATH": str(TEST_PLUGINS)}


def awkward(trait, bench, *words, **options):
    (point,) = wirebench_json("run", "--transport", "awkward", "--opt", f"trait={trait}",
                              "--size", 128, "--bench", bench, "--rounds", 1, *words, env=PLUGINS,
                              **options)["results"]
    return point


def test_an_echo_that_waits_a_millisecond_is_never_halved():
    assert awkward("slow_echo", "rtt", "--count", 20)["min_ns"] >= 1e6


def test_a_stream_counts_what_was_delivered_and_not_what_was_queued():
    assert awkward("slow_reader", "stream", "--count", 10)["messages_per_sec"] <= 1000


@pytest.mark.parametrize("words", [("rtt",), ("stream",), ("send",), ("rtt", "--rate", 5000),
                                   ("stream", "--rate", 5000), ("stream", "--wait", "block")])
def test_one_lost_message_ends_the_round_as_invalid(words):
    point = awkward("drop_one", *words, "--count", 200, expect=3)
    assert (point["status"], point["lost"]) == ("invalid", 1)
    assert point["sent"] == point["received"] + 1 and "1 of" in point["reason"]
    assert "p50_ns" not in point and "messages_per_sec" not in point


@pytest.mark.parametrize("trait", ["drop_data", "dead"])
@pytest.mark.parametrize("window", ["off", "4"])
def test_a_stream_that_is_all_dropped_still_gives_its_document(trait, window):
    point = awkward(trait, "stream", "--window", window, expect=3, timeout=30)
    assert point["status"] == "invalid" and point["received"] == 0 and point["lost"] > 0


@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_a_stall_shows_in_every_message_that_it_delays(bench):
    point = awkward("stall", bench, "--rate", 1000, "--count", 500)
    # Of 500 messages, 100 are due during the stall; the worst 50 wait for 50 ms or more.
    assert point["n"] == 500 and point["p90_ns"] >= 45e6 and point["max_ns"] >= 100e6
    assert point["lateness_max_ns"] >= 95e6


def test_spinning_ends_that_did_not_have_their_cpus_are_warned_of():
    shown = wirebench("run", "--transport", "awkward", "--opt", "trait=slow_echo", "--size", 128,
                      "--bench", "rtt", "--rounds", 1, "--count", 50, env=PLUGINS)
    assert "under 75% of the time" in shown.stderr


def test_an_unreachable_rate_is_flagged():
    words = ("--rate", "100k", "--duration", "50ms")
    point = awkward("slow_echo", "rtt", *words)
    assert point["requested_hz"] == 100000 and point["achieved_hz"] < 10000
    assert point["rate_shortfall"] and point["lost"] == 0
    shown = wirebench("run", "--transport", "awkward", "--opt", "trait=slow_echo", "--size", 128,
                      "--bench", "rtt", "--rounds", 1, *words, env=PLUGINS)
    assert "of the requested 100,000 Hz" in shown.stderr and "RATE NOT REACHED" in shown.stdout


@pytest.mark.parametrize("trait, bench", [("slow_echo", "rtt"), ("slow_reader", "stream")])
def test_an_unreachable_rate_is_flagged_when_a_buffer_takes_it_all(trait, bench):
    point = awkward(trait, bench, "--rate", 4000, "--count", 200)
    assert point["rate_shortfall"] and point["achieved_hz"] < 3000


def test_loss_from_a_tiny_buffer_is_explained_and_the_window_prevents_it():
    words = ("run", "--transport", "udp", "--bench", "stream", "--size", "1k", "--rounds", 1,
             "--opt", "buffer=4k", "--opt", "offload=mmsg", "--batch", 64, "--count", 5000,
             "--cpus", "{0},{0}".format(min(os.sched_getaffinity(0))))
    (point,) = wirebench_json(*words, "--window", "off", expect=3)["results"]
    assert point["status"] == "invalid" and point["counters"]["kernel_drops"] >= point["lost"] > 0
    assert point["settings"]["receive_buffer_bytes"] == 4096 and "4.00 KiB" in point["reason"]
    (point,) = wirebench_json(*words)["results"]
    assert (point["status"], point["received"]) == ("ok", 5000)


@pytest.mark.parametrize("words", [("rtt",), ("stream",), ("send",), ("rtt", "--rate", "20k")])
def test_the_timed_part_does_not_fault_in_pages_as_it_goes(words):
    point = awkward("none", *words, "--count", 20000)
    # A sanitiser faults in its own shadow of the histogram.
    assert point["counters"]["timed_faults"] <= (200 if SANITISED else 4)
