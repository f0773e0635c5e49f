"""`rtps` where the path or a buffer is too small for what is written. A busy machine only slows
these runs, so the bounds are on counts, or from below."""

from support import namespace, wirebench_json

MS = 1_000_000


def point_of(*words, **more):
    [point] = wirebench_json(*words, "--transport", "rtps", "--rounds", 1, **more)["results"]
    assert (point["status"], point["lost"]) == ("ok", 0), point
    return point


def test_large_samples_cross_a_lossy_link_in_fragments_that_fit_and_are_repaired_once():
    point = point_of("run", "--bench", "fanout", "--subscribers", 1, "--size", "256k", "--rate", 5,
                     "--count", 8, "--link", "rate=54M,delay=20ms,loss=2%,mtu=1280")
    link, counters = point["link"], point["counters"]
    assert point["received"] == 8 and point["min_ns"] > 58 * MS
    assert point["settings"]["fragment_bytes"] == 1280 - 28 - 84
    assert 0 < counters["repairs"] <= link["lost"] + counters["kernel_drops"]
    assert counters["duplicates_dropped"] == 0


def test_a_stream_does_not_pour_its_history_into_a_short_queue():
    point = point_of("run", "--bench", "stream", "--size", "256k", "--count", 16,
                     "--link", "rate=54M,delay=20ms,queue=100")
    assert point["counters"]["repairs"] < 16 * 196 / 2


def test_sixteen_unpaced_publishers_share_one_subscribers_buffer(tmp_path):
    scenario = tmp_path / "fan-in.yaml"
    scenario.write_text("duration: 500ms\n"
                        "topics: {frames: {size: 1MiB, rate: max, from: camera, to: sink}}\n"
                        "nodes: {camera: {copies: 16}}\n")
    with namespace() as inside:
        point = point_of("scenario", scenario, prefix=inside)
    assert point["received"] >= 16
    # Unpaced, most of the 781 fragments of a sample are dropped at least once.
    assert point["counters"]["repairs"] < point["received"] * 781 / 20


def test_fragmented_says_that_it_ignores_multicast():
    point = point_of("run", "--bench", "fragmented", "--size", "4k", "--readers", 4, "--count", 4,
                     "--opt", "multicast=on")
    assert "each reader's own datagrams" in str(point["warnings"])
