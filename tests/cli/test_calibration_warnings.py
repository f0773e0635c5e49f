"""What spoils a figure is planted here, and must be either removed from it or stored with it."""

import contextlib
import json
import os

import pytest

from cgroups import cpu_quota
from planted import LARGE, MS, command, document, point, settings, warned
from support import namespace, run, started, wirebench, wirebench_json

BLOCK = ("--wait", "block")


def assert_all_is_stored(done):
    """Gives the document, which must hold each warning of standard error."""
    result = json.loads(done.stdout)
    stored = [warning["text"] for holder in (result, *result["results"])
              for warning in holder.get("warnings", ())]
    said = [line for line in done.stderr.splitlines() if "warning: " in line]
    assert said and all(any(text in line for text in stored) for line in said), (said, stored)
    return result


def warned_point(planted, bench, kind, *words, rounds=1, **options):
    """The only point of a run, which has a warning of that kind that standard error shows too."""
    done = command("run", planted, "--bench", bench, "--rounds", rounds, "--json", *words,
                   **options)
    (found,) = assert_all_is_stored(done)["results"]
    assert found["status"] == "ok" and warned(found, kind), found.get("warnings")
    return found


@pytest.mark.parametrize("bench, slow_us, words", [("send", 500, ()), ("rtt", 5000, BLOCK)])
def test_slow_processes_are_not_outvoted_by_a_fast_one(tmp_path, bench, slow_us, words):
    found = warned_point(f"slow_us={slow_us},slow_of_4=3", bench, "rounds_disagree", *words,
                         "--opt", f"counter={tmp_path / 'turns'}", "--duration", "160ms", rounds=8)
    slow_ns = 1000 * slow_us
    assert [each["p50_ns"] >= slow_ns for each in found["rounds"]] == [True, True, True, False] * 2
    assert found["p50_ns"] >= slow_ns > found["p50_low_ns"]


def test_one_slow_process_in_four_is_the_tail_and_not_the_median(tmp_path):
    found = point("slow_us=5000,slow_of_4=1", "rtt", *BLOCK, "--opt",
                  f"counter={tmp_path / 'turns'}", "--duration", "80ms", rounds=4)
    assert found["p50_ns"] < 5 * MS <= found["p90_ns"]


def test_mostly_slow_processes_are_no_improvement(tmp_path):
    for name, planted in (("old", "slow_us=100,slow_of_4=4"), ("new", "slow_us=900,slow_of_4=3")):
        document(planted, "send", "--opt", f"counter={tmp_path / 'turns'}", "--duration", "80ms",
                 "--out", tmp_path / name, rounds=4)
    (result,) = wirebench_json("compare", tmp_path / "old", tmp_path / "new", "--absolute",
                               expect=1)["results"]
    assert result["verdict"] == "regressed"


def test_a_steady_transport_is_not_said_to_be_cold_or_to_have_two_speeds():
    found = point("delay_us=20000", "rtt", *BLOCK, "--count", 54, rounds=3)
    assert not warned(found, "rounds_disagree") and not warned(found, "cold_start")


@pytest.mark.parametrize("bench, delay_us, cold_ms, words", [
    ("send", 200, 330, ()), ("stream", 200, 330, BLOCK), ("rtt", 4000, 330, BLOCK),
    ("rtt", 5000, 340, ("--rate", 150, *BLOCK)), ("stream", 5000, 380, ("--rate", 150, *BLOCK))],
    ids=str)
def test_a_cold_start_is_warned_of(bench, delay_us, cold_ms, words):
    # It ends near the middle of the round. The warm-up takes the first of it.
    found = warned_point(f"cold_us={cold_ms}000,cold_delay_us={delay_us}", bench, "cold_start",
                         *words, "--duration", "600ms", "--no-floor", size=LARGE)
    assert "--warmup" in warned(found, "cold_start")[0]


@pytest.mark.parametrize("words", [("send",), ("rtt", *BLOCK), ("stream", *BLOCK),
                                   ("rtt", "--rate", 50, *BLOCK),
                                   ("stream", "--rate", 50, *BLOCK)], ids=str)
def test_a_warm_up_keeps_a_cold_start_out_of_the_figure(words):
    # Without it, all ten messages would be cold.
    found = point("cold_us=400000,cold_delay_us=15000", *words, "--count", 10, "--warmup", "450ms",
                  "--no-floor")
    assert found["settings"]["warmup_ns"] == 450 * MS and found["sent"] == 10
    assert (found["min_ns"] if "min_ns" in found else 1e9 / found["messages_per_sec"]) < 15 * MS


def test_a_long_paced_point_has_rounds_that_reach_a_stall_after_one_second():
    found = point("stall_at_us=1000000,stall_us=50000", "rtt", "--rate", "1k", "--duration", "5s",
                  "--no-floor", *BLOCK, rounds=None)
    # In each round of 1,667 messages the worst 17 wait for 33 ms or more.
    assert len(found["rounds"]) == 3 and found["round_ns"] >= 1600 * MS
    assert found["p99_ns"] >= 30 * MS


@pytest.mark.parametrize("words, rounds", [
    (("--duration", "2s"), 7), (("--duration", "3s"), 3), (("--duration", "10s"), 5),
    (("--duration", "1m"), 7), (("--duration", "10s", "--rounds", 2), 2)])
def test_a_paced_points_rounds_grow_with_its_duration(words, rounds):
    # The point is too large for UDP, so it is planned and takes no time.
    (found,) = wirebench_json("run", "--transport", "udp", "--bench", "rtt", "--size", "1m",
                              "--rate", "1k", *words)["results"]
    assert (found["status"], found["settings"]["rounds"]) == ("skipped", rounds)


def test_the_length_of_a_round_is_stored():
    found = point("delay_us=5000", "rtt", *BLOCK, "--count", 30, rounds=3)
    lengths = sorted(each["elapsed_ns"] for each in found["rounds"])
    assert found["round_ns"] == lengths[1] >= 50 * MS


def test_a_cpu_quota_and_the_time_that_it_took_are_stored():
    with cpu_quota(20) as limited:
        done = command("run", "cpu_us=1000", "--bench", "stream", "--rounds", 1, "--count", 150,
                       *BLOCK, "--json", prefix=limited, size=LARGE)
    result = assert_all_is_stored(done)
    (found,) = result["results"]
    assert result["host"]["cpu_quota_percent"] == 20
    assert found["cpu_throttled_ns"] > 0 and warned(found, "cpu_throttled")


def test_spinning_ends_that_did_not_have_their_cpus_are_warned_of_and_give_no_verdict(tmp_path):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    path = tmp_path / "crowded.json"
    words = ("--cpus", "{},{}".format(*cpus), "--wait", "spin", "--duration", "300ms")
    with contextlib.ExitStack() as hogs:
        for cpu in cpus * 2:
            hogs.enter_context(started("taskset", "-c", cpu, "sh", "-c", "while :; do :; done"))
        warned_point("", "rtt", "cpu_contended", *words, "--out", path, rounds=3)
    document("delay_us=50000", "rtt", *words[:4], "--count", 3, "--out", tmp_path / "slow.json",
             rounds=3)
    wirebench("compare", path, tmp_path / "slow.json", expect=4)


@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_a_rate_that_was_not_reached_is_stored_as_a_warning(bench):
    found = warned_point("service_us=1000", bench, "rate_shortfall", "--rate", "10k", "--count",
                         100, *BLOCK, size=LARGE)
    assert found["rate_shortfall"]


@contextlib.contextmanager
def slow_udp():
    """A namespace whose loopback carries some 3,000 datagrams a second. That holds back the floor
    of UDP, but not the plugin."""
    with namespace() as inside:
        run(*inside, "tc", "qdisc", "add", "dev", "lo", "root", "tbf", "rate", "4mbit", "burst",
            1600, "limit", "8m")
        yield inside


def test_a_floor_that_is_beaten_gives_no_ratio():
    with slow_udp() as inside:
        found = warned_point("udp_floor=1", "stream", "floor_beaten", "--count", 1000, *BLOCK,
                             prefix=inside)
    assert found["floor_beaten"] is True and "floor_ratio" not in found
    assert found["messages_per_sec"] > found["floor_messages_per_sec"]


def test_a_paced_floor_that_falls_behind_gives_no_ratio():
    with slow_udp() as inside:
        found = warned_point("udp_floor=1", "stream", "floor_shortfall", "--rate", "10k",
                             "--count", 500, *BLOCK, prefix=inside)
    assert found["floor_shortfall"] is True and "floor_ratio" not in found


@pytest.mark.parametrize("bench, words", [("send", ()), ("rtt", BLOCK), ("stream", BLOCK)])
def test_a_floor_that_fails_leaves_the_point_its_figure(bench, words):
    with namespace() as inside:
        run(*inside, "nft", "add table ip t; add chain ip t out { type filter hook output priority "
            "0; }; add rule ip t out ip protocol udp drop")
        found = warned_point("udp_floor=1,slow_us=1000,slow_of_4=4", bench, "floor_failed",
                             "--count", 20, *words, prefix=inside)
    assert found["received"] == 20 and "floor_ratio" not in found and "floor_p50_ns" not in found
    assert (found["p50_ns"] if "p50_ns" in found else 1e9 / found["messages_per_sec"]) >= MS


QUICK = ("run", "--transport", "udp", "--bench", "stream", "--size", 128, "--count", 10,
         "--rounds", 1, *BLOCK, "--json")


@pytest.mark.parametrize("words, named", [
    (("--readers", 3), "--readers"), (("--opt", "buffer=64k", "--opt", "buffer=128k"), "buffer"),
    (("--count", 20), "--count"), (("--window", 4, "--window", 8), "--window")], ids=str)
def test_what_is_ignored_is_named_and_the_exit_code_stays(words, named):
    result = assert_all_is_stored(wirebench(*QUICK, *words))
    assert [found["status"] for found in result["results"]] == ["ok"]
    (text,) = warned(result, "ignored")
    assert named in text


def test_a_run_that_ignores_nothing_does_not_say_so():
    result = json.loads(wirebench(*QUICK).stdout)
    assert not warned(result, "ignored") and not warned(result, "nothing_measured")


def test_a_vendors_variable_that_has_no_say_is_named():
    with namespace() as inside:
        done = wirebench("run", "--transport", "cyclonedds", "--bench", "rtt", "--size", 128,
                         "--count", 10, "--rounds", 1, "--json", prefix=inside,
                         env={"CYCLONEDDS_URI": "<CycloneDDS/>"})
    result = assert_all_is_stored(done)
    texts = warned(result, "ignored") + warned(result["results"][0], "ignored")
    assert ["CYCLONEDDS_URI" in text for text in texts] == [True]


@pytest.mark.parametrize("name", ["run", "sweep"])
def test_a_run_whose_points_are_all_skipped_says_so(name):
    result = assert_all_is_stored(wirebench(name, "--transport", "planted", "--size", "1m",
                                            "--json", env=settings("")))
    assert {found["status"] for found in result["results"]} == {"skipped"}
    assert len(warned(result, "nothing_measured")) == 1


def test_a_stored_warning_reaches_the_reports(tmp_path):
    path = tmp_path / "short.json"
    warned_point("service_us=1000", "rtt", "rate_shortfall", "--rate", "10k", "--count", 50, *BLOCK,
                 "--out", path)
    for form in ("html", "md", "csv"):
        assert "of the requested 10,000 Hz" in wirebench("report", path, "--format", form, "--out",
                                                         "-").stdout
