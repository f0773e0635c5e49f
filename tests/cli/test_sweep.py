"""`wirebench sweep`. tests/unit/test_limit.c tests its search on a simulated transport."""

import json

from cgroups import cpu_quota
from planted import warned, was_starved
from support import TEST_PLUGINS, wirebench, wirebench_json

PLUGINS = {"WIREBENCH_PLUGIN_PATH": str(TEST_PLUGINS)}
# The ends block, so that a loaded machine does not count as a starved CPU.
SWEEP = ("sweep", "--transport", "planted", "--wait", "block", "--opt")


def sweep(*words, **options):
    return wirebench_json(*SWEEP, *words, env=PLUGINS, **options)


def sweep_on_time(rate, *words):
    """A sweep in which `rate` had no shortfall. A loaded machine can wake the sender so late that
    it has one, and then that rate must not count as held."""
    for _ in range(8):
        done = wirebench(*SWEEP, *words, "--json", env=PLUGINS, expect=(0, 1, 4))
        document = json.loads(done.stdout)
        (point,) = [point for point in document["results"] if point["requested_hz"] == rate]
        if not point["rate_shortfall"]:
            assert done.returncode == 0, done.stderr
            return document
        assert document["sweeps"][0]["highest_hz"] != rate
    raise AssertionError(f"{rate} Hz fell short every time")


def test_a_sweep_finds_saturation_and_measures_up_to_it():
    document = sweep("service_us=1000", "--rounds", 1, "--duration", "100ms")
    (curve,) = document["sweeps"]
    rates = [point["requested_hz"] for point in document["results"]]
    # A message takes a millisecond, however many the socket's queue accepts meanwhile.
    assert curve["id"] == "planted_rtt/128B" and 0 < curve["saturation_hz"] <= 1000
    assert rates == sorted(set(rates)) and len(rates) >= 4
    assert rates[0] <= curve["saturation_hz"] / 3 and rates[-1] == curve["saturation_hz"]
    assert all(point["p50_ns"] >= 1e6 for point in document["results"])


def test_a_limit_names_the_highest_rate_that_holds_it():
    document = sweep_on_time(40, "service_us=1000", "--rates", "10k,40,39", "--p50-under", "10s",
                             "--rounds", 1, "--count", 20)
    (curve,) = document["sweeps"]
    assert curve["limit"] == {"percentile": "p50_ns", "under_ns": 10e9}
    assert (curve["verdict"], curve["highest_hz"], curve["highest_low_hz"]) == ("held", 40, 40)
    if warned(document, "saturation_uncertain"):
        assert curve["highest_high_hz"] is None
    else:
        assert 40 < curve["highest_high_hz"] <= 10000
    assert [len(point["rounds"]) for point in document["results"]] == [1, 1, 1]


def test_a_saturation_rate_that_was_found_under_a_quota_is_warned_of():
    with cpu_quota(10) as limited:
        document = sweep("cpu_us=1000", "--rates", 50, "--rounds", 1, "--count", 5, "--no-floor",
                         prefix=limited)
    (text,) = warned(document, "saturation_uncertain")
    assert text.startswith("planted_rtt/128B may saturate at a higher rate")


def test_a_sweep_measures_for_long_enough_to_support_its_percentile():
    document = sweep_on_time(800, "delay_us=0", "--rates", 800, "--p99-under", "10s", "--rounds", 1)
    assert document["results"][0]["received"] >= 1000
    assert document["sweeps"][0]["verdict"] == "held"


def test_a_rate_with_too_few_samples_gets_more_rounds():
    document = sweep("delay_us=0", "--rates", 14, "--p50-under", "10s", expect=(0, 4))
    (point,) = document["results"]
    assert point["received"] >= 20 and len(point["rounds"]) >= 10
    assert "samples_needed" not in document["sweeps"][0]


def test_too_few_samples_do_not_hold_a_limit():
    (curve,) = sweep("delay_us=0", "--rates", 20, "--p999-under", "10s", "--rounds", 1,
                     "--duration", "100ms", expect=4)["sweeps"]
    assert (curve["verdict"], curve["samples_needed"]) == ("inconclusive", 10000)
    assert curve["highest_hz"] is None and "10,000 samples" in curve["reason"]


def test_late_messages_miss_a_limit_however_few_the_samples():
    (curve,) = sweep("late_every=50", "--opt", "late_us=250000", "--rates", "1k", "--p99-under",
                     "240ms", "--rounds", 1, "--duration", "200ms", expect=1)["sweeps"]
    assert (curve["verdict"], curve["limited_by"]) == ("missed", "transport")
    assert curve["highest_hz"] is None and curve["highest_low_hz"] is None


def test_a_limit_that_the_floor_misses_too_is_put_down_to_the_host():
    document = sweep("delay_us=0", "--rates", "1k", "--p99-under", "20ns", "--rounds", 1,
                     "--duration", "50ms", expect=4)
    (curve,) = document["sweeps"]
    assert (curve["verdict"], curve["limited_by"]) == ("inconclusive", "host")
    assert ("other work" if was_starved(document) else "floor") in curve["reason"]


def test_a_rate_that_is_named_twice_is_measured_once_with_a_warning():
    document = sweep("delay_us=0", "--rates", "1k,1000", "--rates", "2k", "--rounds", 1,
                     "--count", 10)
    assert [point["requested_hz"] for point in document["results"]] == [1000, 2000]
    assert any("1000 Hz again" in warning["text"] for warning in document["warnings"])


def test_a_sweep_of_a_size_that_does_not_fit_is_skipped():
    document = wirebench_json("sweep", "--transport", "udp", "--size", "1m")
    assert [(point["id"], point["status"]) for point in document["results"]] == [
        ("udp_rtt/1MiB", "skipped")]


def test_a_limit_that_nothing_was_measured_against_does_not_pass():
    done = wirebench("sweep", "--transport", "udp", "--size", "1m", "--p99-under", "1s", expect=4)
    assert "not tested" in done.stderr


def test_a_curve_that_the_limit_was_not_tested_on_is_named():
    document = sweep("delay_us=0", "--size", "128,1m", "--rates", "1k", "--p50-under", "10s",
                     "--rounds", 1, "--count", 10, expect=4)
    assert [curve["id"] for curve in document["sweeps"]] == ["planted_rtt/128B"]
    assert any("not tested on planted_rtt/1MiB" in warning["text"]
               for warning in document["warnings"])
