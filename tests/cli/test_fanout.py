"""`run --bench fanout`: exact counts, and figures that are known because they were planted."""

import pytest

from graphs import BUILT_IN, PAIRED, by_node, fanout
from planted import MS, ROUNDED, settings, warned
from support import SOURCE, namespace, points, run, wirebench

MIB = 1 << 20


@pytest.fixture(scope="module")
def inside():
    with namespace() as prefix:
        yield prefix


def planted(what, *words, subscribers=2):
    document = fanout("planted", "--size", 128, "--subscribers", subscribers, "--wait", "block",
                      *words, env=settings(what))
    return document["results"][0], by_node(document["nodes"])


def test_every_message_of_every_publisher_reaches_every_subscriber(inside):
    # So few fit in any socket's buffer, so the transports with no repairs lose none either.
    document = fanout(",".join(BUILT_IN), "--size", 200, "--publishers", 2, "--subscribers", 3,
                      "--rate", 1000, "--count", 20, prefix=inside)
    assert [point["transport"] for point in document["results"]] == list(BUILT_IN)
    for point in document["results"]:
        assert (point["status"], point["published"], point["received"]) == ("ok", 40, 120), point
        assert bool(warned(point, "pairs")) == (point["transport"] in PAIRED)
    assert len(document["nodes"]) == 5 * len(BUILT_IN)


def test_an_unpaced_stream_loses_nothing_over_a_reliable_transport(inside):
    for point in fanout("shm,rtps,tcp,uds_fs", "--size", "4KiB", "--subscribers", 2,
                        "--count", 4000, rounds=2, prefix=inside)["results"]:
        assert (point["published"], point["received"], point["unsent"]) == (4000, 8000, 0), point


def test_the_largest_message_arrives_or_the_transport_is_skipped(inside):
    shm, udp = fanout("shm,udp", "--size", "64MiB", "--subscribers", 2, "--count", 2,
                      prefix=inside)["results"]
    assert (shm["status"], shm["received"]) == ("ok", 4)
    assert udp["status"] == "skipped" and "64MiB is over" in udp["reason"]


def test_a_list_gives_a_point_for_each_value():
    document = fanout("shm", "--size", "1MiB", "--subscribers", "1,4", "--count", 2)
    assert {id: point["received"] for id, point in points(document).items()} == {
        "shm_fanout/1MiB/subscribers=1": 2, "shm_fanout/1MiB/subscribers=4": 8}


def test_a_released_plugin_runs_as_pairs(tmp_path):
    run("cc", "-O2", "-shared", "-fPIC", SOURCE / "tests" / "compat" / "abi1" / "frozen.c",
        "-o", tmp_path / "frozen.so")
    [point] = fanout(tmp_path / "frozen.so", "--size", 128, "--publishers", 2, "--subscribers", 2,
                     "--count", 100)["results"]
    assert point["received"] == 400 and warned(point, "pairs")


def test_a_planted_delay_is_the_latency_and_misses_a_shorter_deadline():
    point, _ = planted("delay_us=20000", "--rate", 100, "--count", 20, "--deadline", "19ms")
    assert (point["received"], point["missed_deadline"]) == (40, 40)
    assert all(20 * MS * ROUNDED <= each["p50_ns"] < 2000 * MS for each in point["subscribers"])


def test_a_planted_tail_is_in_the_tail():
    point, _ = planted("tail_every=50,tail_us=100000", "--rate", 100, "--count", 50,
                       subscribers=1)
    assert point["received"] == 50
    assert point["max_ns"] >= 100 * MS * ROUNDED > point["min_ns"]
    assert point["subscribers"][0]["longest_gap_ns"] >= 100 * MS


def test_late_messages_stay_in_the_percentiles_though_they_come_after_the_round():
    point, _ = planted("late_every=10,late_us=400000", "--rate", 1000, "--count", 100,
                       "--deadline", "390ms")
    assert point["lost"] == 0 and point["missed_deadline"] >= 20
    assert not warned(point, "undelivered")
    assert point["p99_ns"] >= 400 * MS * ROUNDED and point["counters"]["reordered"] > 0


@pytest.mark.parametrize("every, lost", [(10, 10), (1, 100)])
def test_planted_loss_is_counted_exactly(every, lost):
    point, _ = planted(f"drop_every={every}", "--rate", 1000, "--count", 100, "--deadline", "30s")
    assert (point["status"], point["unsent"]) == ("ok", 0)
    assert [(each["lost"], each["missed_deadline"]) for each in point["subscribers"]] == [
        (lost, lost)] * 2
    assert warned(point, "undelivered")


def test_planted_cpu_time_goes_to_the_publisher():
    point, nodes = planted("cpu_us=2000", "--rate", 100, "--count", 30, subscribers=1)
    assert point["cpu_ns_per_message"] >= 1.9 * MS
    assert nodes["publisher.1"]["cpu_percent"] > 2 * nodes["subscriber.1"]["cpu_percent"]


def test_planted_memory_goes_to_the_node_that_holds_it():
    _, nodes = planted(f"memory={32 * MIB}", "--count", 5)
    publisher, subscriber = (nodes[name]["peak_rss_bytes"]
                             for name in ("publisher.1", "subscriber.2"))
    assert subscriber >= 32 * MIB
    assert 28 * MIB <= publisher - subscriber <= 44 * MIB


def test_a_rate_is_not_skewed_by_a_round_of_two_and_a_half_periods():
    [point] = fanout("shm", "--size", 64, "--subscribers", 1, "--rate", 10, "--wait", "block",
                     "--duration", "250ms")["results"]
    assert 0 < point["messages_per_sec"] <= 10


def test_a_publisher_that_is_held_up_for_a_whole_round_gives_an_invalid_point():
    """The first send of the warm-up outlasts the round."""
    [point] = fanout("planted", "--size", 128, "--subscribers", 1, "--wait", "block",
                     "--warmup", "300ms", "--duration", "1ms", expect=3,
                     env=settings("tail_every=1,tail_us=600000"))["results"]
    assert point["status"] == "invalid" and "raise --duration" in point["reason"]


def test_a_quality_of_service_that_is_not_given_is_named(inside):
    udp, tcp, shm = fanout("udp,tcp,shm", "--size", 64, "--subscribers", 1, "--count", 3,
                           "--depth", 4, prefix=inside)["results"]
    assert "asks for reliable with a depth of 4, but udp gives best effort" in warned(udp, "qos")[0]
    assert "tcp gives reliable with no depth" in warned(tcp, "qos")[0]
    assert not warned(shm, "qos")


@pytest.mark.parametrize("words, cause", [
    (("--subscribers", 512), "512"),
    (("--subscribers", 500, "--wait", "spin"), "share CPUs"),
    (("--rate", 1, "--duration", "100ms"), "too short")])
def test_what_cannot_be_measured_is_refused(words, cause):
    assert cause in wirebench("run", "--bench", "fanout", "--transport", "shm", "--size", 64,
                              *words, expect=2).stderr
