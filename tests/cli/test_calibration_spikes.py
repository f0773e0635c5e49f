"""`--timeline`, with planted answers. Other work adds spikes of its own, so these only ask that the
planted cause is named; bench/timeline_targets.py counts how often."""

import json
import os
import sys

import pytest

import planted
from cgroups import cpu_quota
from planted import MS, warned
from support import needs_root, points, started, wirebench, wirebench_json
from test_schema import validate

BRIEF = ("--size", 128, "--rounds", 1, "--no-floor", "--timeline", "100ms")


def causes(point):
    return {spike["cause"] for spike in point["spikes"]}


def total(point, key):
    return sum(interval[key] for interval in point["timeline"])


def only(*words, **options):
    (point,) = wirebench_json("run", *words, *BRIEF, **options)["results"]
    return point


def test_every_bench_with_samples_has_them_all_in_its_timeline():
    document = wirebench_json("run", "null", "udp", "rtps", "--bench", "send,rtt,stream,fragmented",
                              "--readers", 1, "--size", 128, "--rounds", 2, "--count", 512,
                              "--timeline", "1ms")
    validate(document)
    timed = {id: point for id, point in points(document).items() if "timeline" in point}
    assert set(timed) == {"null_send/128B", "null_rtt/128B", "udp_send/128B", "udp_rtt/128B",
                          "rtps_rtt/128B", "rtps_fragmented/128B/readers=1"}
    for point in timed.values():
        assert (total(point, "n"), total(point, "lost")) == (point["n"], 0)
        assert all(sum(each.get("bins", ())) == each["n"] for each in point["timeline"])
        assert max(each["max_ns"] or 0 for each in point["timeline"]) == pytest.approx(
            point["max_ns"], rel=0.002)
    assert "only with --rate" in warned(document, "ignored")[0]


@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_a_stall_at_a_rate_is_one_spike_in_its_place(bench):
    point = planted.point("stall_at=251,stall_us=400000", bench, "--rate", "1k", "--wait", "block",
                          "--count", 1000, "--no-floor", "--timeline", "100ms")
    assert [(each["t_ns"], each["n"]) for each in point["timeline"]] == [
        (at * 100 * MS, 100) for at in range(10)]
    assert point["timeline"][2]["max_ns"] >= 400 * MS
    assert point["timeline"][3]["p50_ns"] >= 280 * MS
    (spike,) = [each for each in point["spikes"] if each["t_ns"] < 400 * MS
                and each["t_ns"] + each["latency_ns"] > 300 * MS]
    assert spike["latency_ns"] >= 400 * MS and spike["samples"] >= 200
    assert (spike["cause"], spike["node"]) == ("transport", "initiator")
    assert spike["evidence"]["initiator"]["sending_ns"] >= 400 * MS


def test_the_pause_for_a_reading_adds_nothing_to_the_samples_of_a_slow_transport():
    point = planted.point("delay_us=40000,mark_us=40000", "rtt", "--wait", "block", "--count", 15,
                          "--no-floor", "--timeline", "100ms")
    assert 40 * MS * planted.ROUNDED <= point["p50_ns"] < 78 * MS


def test_a_lost_message_shows_in_its_interval_although_the_point_is_invalid():
    point = planted.point("drop_at=251", "rtt", "--rate", "1k", "--wait", "block", "--count", 400,
                          "--no-floor", "--timeline", "100ms", expect=3)
    assert point["status"] == "invalid"
    assert [each["lost"] for each in point["timeline"]] == [0, 0, 1, 0]


def test_a_topic_counts_its_deliveries_and_losses_over_time():
    needs_root()
    point = only("udp", "--bench", "fanout", "--subscribers", 2, "--rate", "1k", "--count", 400,
                 "--link", "loss=10%")
    assert [each["n"] + each["lost"] for each in point["timeline"]] == [200] * 4
    assert total(point, "lost") == point["lost"] > 0


@pytest.mark.parametrize("transport", ["udp", "tcp"])
def test_the_readings_do_not_upset_the_kernels_timestamps(transport):
    point = only(transport, "--bench", "rtt", "--duration", "200ms", "--wait", "block",
                 "--opt", "timestamps=kernel")
    assert total(point, "n") == point["n"]
    median = point["trip_parts"][0]
    assert min(median["sender_ns"], median["wire_ns"], median["receiver_ns"]) > 0
    assert median["trip_ns"] <= point["max_ns"] * 1.01


def test_a_sweep_gives_each_rate_a_timeline():
    document = wirebench_json("sweep", "udp", "--rates", "500,1k", "--count", 100, *BRIEF)
    assert [len(point["timeline"]) for point in document["results"]] == [2, 1]


def test_page_faults_are_named():
    point = planted.point("fault_every=10,fault_pages=200", "rtt", "--count", 500, "--wait",
                          "block", "--no-floor", "--timeline", "100ms")
    faults = [each for each in point["spikes"] if each["cause"] == "page_fault"]
    assert any(each["evidence"]["initiator"].get("minor_faults", 0) >= 200 for each in faults)


def test_a_competing_process_is_named_at_the_end_that_it_holds_up():
    cpus = sorted(os.sched_getaffinity(0))[:2]
    with started("taskset", "-c", cpus[1], sys.executable, "-c", "print(flush=True)\nwhile 1: 0"
                 ) as other:
        other.stdout.readline()
        point = only("shm", "--bench", "rtt", "--duration", "500ms",
                     "--cpus", "{},{}".format(*cpus))
    assert ("preempted", "responder") in {(each["cause"], each.get("node"))
                                          for each in point["spikes"]}


def test_a_quota_is_named_in_the_terminal():
    with cpu_quota(25) as limited:
        shown = wirebench("run", "shm", "--bench", "rtt", "--duration", "600ms", *BRIEF,
                          prefix=limited).stdout
    assert "  throttled  " in shown.partition("Worst spikes")[2]


@pytest.mark.parametrize("transport", ["rtps", "tcp"])
def test_a_repair_is_named(transport):
    needs_root()
    # Without the priority, the ends of a loaded host wait for a CPU through most of each spike.
    assert "repair" in causes(only(transport, "--bench", "rtt", "--rate", 200, "--count", 150,
                                   "--wait", "block", "--rt-priority", 1,
                                   "--link", "delay=20ms,loss=4%,seed=1", expect=(0, 3)))


def test_a_graph_that_runs_as_pairs_has_its_repairs_in_the_evidence():
    needs_root()
    point = only("tcp", "--bench", "fanout", "--subscribers", 1, "--rate", 200, "--count", 200,
                 "--wait", "block", "--link", "delay=20ms,loss=4%,seed=1")
    assert any("repairs" in each["evidence"].get("publisher.1", ()) for each in point["spikes"])


def test_too_many_intervals_are_merged_and_it_says_so():
    done = wirebench("run", "udp", "--bench", "rtt", "--size", 128, "--rate", "1k", "--count", 100,
                     "--rounds", 2, "--wait", "block", "--no-floor", "--timeline", "1us", "--json")
    (point,) = json.loads(done.stdout)["results"]
    assert (point["interval_ns"], len(point["timeline"]), total(point, "n")) == (32000, 3125, 100)
    assert warned(point, "timeline_merged")[0] in done.stderr
