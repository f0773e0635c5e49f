"""`wirebench sweep`."""

from support import TEST_PLUGINS, wirebench, wirebench_json

PLUGINS = {"WIREBENCH_PLUGIN_PATH": str(TEST_PLUGINS)}


def sweep_slow_echo(*words, **options):
    return wirebench_json("sweep", "--transport", "planted", "--opt", "service_us=1000",
                          "--rounds", 1, "--duration", "100ms", *words, env=PLUGINS, **options)


def test_a_sweep_finds_saturation_and_measures_up_to_it():
    document = sweep_slow_echo()
    (curve,) = document["sweeps"]
    rates = [point["requested_hz"] for point in document["results"]]
    # The echo takes a millisecond, however many messages the socket's queue accepts meanwhile.
    assert curve["id"] == "awkward_rtt/128B" and 0 < curve["saturation_hz"] <= 1000
    assert rates == sorted(set(rates)) and len(rates) >= 4
    assert rates[0] <= curve["saturation_hz"] / 3 and rates[-1] == curve["saturation_hz"]
    assert all(point["p50_ns"] >= 1e6 for point in document["results"])


def test_a_limit_names_the_highest_rate_that_holds_it():
    # A busy host can wake the sender so late that even the low rates fall short.
    document = sweep_slow_echo("--rates", "100k,2,1", "--p99-under", "10s", "--wait", "block",
                               expect=(0, 1))
    (curve,) = document["sweeps"]
    held = [point["requested_hz"] for point in document["results"] if not point["rate_shortfall"]]
    assert curve["limit"] == {"percentile": "p99_ns", "under_ns": 10e9}
    assert curve["highest_hz"] == max(held, default=None) and 100000 not in held


def test_a_limit_that_no_rate_holds_exits_1():
    (curve,) = sweep_slow_echo("--rates", "100", "--p99-under", "500us", expect=1)["sweeps"]
    assert curve["highest_hz"] is None


def test_a_sweep_of_a_size_that_does_not_fit_is_skipped():
    document = wirebench_json("sweep", "--transport", "udp", "--size", "1m")
    assert [(point["id"], point["status"]) for point in document["results"]] == [
        ("udp_rtt/1MiB", "skipped")]


def test_a_limit_that_nothing_was_measured_against_does_not_pass():
    done = wirebench("sweep", "--transport", "udp", "--size", "1m", "--p99-under", "1s", expect=4)
    assert "not tested" in done.stderr
