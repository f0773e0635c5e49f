"""Verdicts and reports, against behaviour that is planted in a transport. test_sweep.py and
test_ab.py have further cases with that plugin."""

import csv
import io
import json
import shlex

import pytest

from graphs import topic, write_graph
from planted import LARGE, MS, command, document, settings, was_starved
from support import WIREBENCH, wirebench, wirebench_json

BLOCK = ("--wait", "block")
# What makes a round of eight messages far slower, and the least that a message then takes.
SLOW = {"rtt": "delay_us=4000", "stream": "block_at=1,block_us=64000"}
SLOW_NS = {"rtt": 4 * MS, "stream": 8 * MS}

# Stored runs are not interleaved, so their scatter counts against a verdict. One wait for a CPU
# makes a bare round of eight messages, or its floor, a hundred times as long. So the fast side has
# a planted time too, which such a wait changes little, and there is no floor.
STORED = {"send": {"fast": "slow_us=20,slow_of_4=4", "slow": "slow_us=800,slow_of_4=4"},
          "rtt": {"fast": "delay_us=2000", "slow": "delay_us=30000"},
          "stream": {"fast": "block_at=1,block_us=20000", "slow": "block_at=1,block_us=320000"}}
STORED_SLOW_NS = {"send": 0.8 * MS, "rtt": 30 * MS, "stream": 40 * MS}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A folder with the baselines `fast_BENCH` and `slow_BENCH`, as an idle host stores them."""
    folder = tmp_path_factory.mktemp("stored")
    (folder / "baselines").mkdir()
    for bench, sides in STORED.items():
        for name, planted in sides.items():
            result = document(planted, bench, *BLOCK, "--count", 56, "--no-floor", rounds=7)
            result["results"][0].pop("warnings", None)
            (folder / f"baselines/{name}_{bench}.json").write_text(json.dumps(result))
    return folder


@pytest.mark.parametrize("bench", STORED)
@pytest.mark.parametrize("flags", [(), ("--absolute",)], ids=str)
@pytest.mark.parametrize("old, new, verdict, exit_code", [
    ("fast", "slow", "regressed", 1), ("slow", "fast", "improved", 0), ("slow", "slow", "pass", 0)])
def test_compare_gives_the_planted_verdict(stored, old, new, verdict, exit_code, flags, bench):
    (result,) = wirebench_json("compare", f"{old}_{bench}.json", f"{new}_{bench}.json", *flags,
                               cwd=stored / "baselines", expect=exit_code)["results"]
    assert result["verdict"] == verdict


@pytest.mark.parametrize("bench", STORED)
@pytest.mark.parametrize("old, new, verdict, exit_code", [("fast", "slow", "regressed", 1),
                                                          ("slow", "fast", "improved", 0)])
def test_a_baseline_gives_the_planted_verdict(stored, old, new, verdict, exit_code, bench):
    done = wirebench("run", "--baseline", f"{old}_{bench}", "--json", cwd=stored,
                     env=settings(STORED[bench][new]), expect=(exit_code, 4))
    result = json.loads(done.stdout)
    assert (result["comparison"]["results"][0]["verdict"], done.returncode) == (
        ("inconclusive", 4) if was_starved(result) else (verdict, exit_code))


def side(planted):
    return shlex.join(["env", *(f"{key}={value}" for key, value in settings(planted).items()),
                       str(WIREBENCH)])


@pytest.mark.parametrize("words, old, new, verdict, exit_code", [
    (("rtt",), "", SLOW["rtt"], "regressed", 1), (("rtt",), SLOW["rtt"], "", "improved", 0),
    (("stream",), "", SLOW["stream"], "regressed", 1),
    (("stream",), SLOW["stream"], "", "improved", 0),
    (("rtt", "--rate", 1000), "", SLOW["stream"], "regressed", 1),
    (("stream", "--rate", 1000), "", SLOW["stream"], "regressed", 1)], ids=str)
def test_ab_gives_the_planted_verdict(words, old, new, verdict, exit_code):
    (result,) = wirebench_json("ab", "--old", side(old), "--new", side(new), "--transport",
                               "planted", "--size", 128, *BLOCK, "--count", 8, "--bench", *words,
                               expect=exit_code)["results"]
    slow_ns = result["new_ns" if verdict == "regressed" else "old_ns"]
    assert result["verdict"] == verdict and slow_ns >= SLOW_NS[words[0]]
    assert (result["ratio_low"] > 1) if verdict == "regressed" else (result["ratio_high"] < 1)


@pytest.mark.parametrize("graph", ["fanout", "scenario"])
def test_ab_gives_the_planted_verdict_on_every_topic(tmp_path, graph):
    path = write_graph(tmp_path, topics={name: topic("a", ["b", "c"], deadline="none")
                                         for name in ("one", "two")})
    words = {"fanout": ("--bench", "fanout", "--size", 64, "--subscribers", 2, "--rate", 100,
                        "--deadline", "1m"), "scenario": ("--scenario", path)}[graph]
    results = wirebench_json("ab", "--old", side(""), "--new", side("delay_us=60000"), *BLOCK,
                             "--transport", "planted", "--duration", "30ms", *words,
                             expect=1)["results"]
    assert [result["verdict"] for result in results] == ["regressed"] * (1 + (graph == "scenario"))
    assert all(result["new_ns"] >= 59 * MS for result in results)


def missed_sweep(planted, *words):
    done = command("sweep", planted, *BLOCK, "--json", *words, size=LARGE, expect=(1, 4))
    result = json.loads(done.stdout)
    (curve,) = result["sweeps"]
    outcome = (curve["verdict"], curve.get("limited_by"), done.returncode)
    # On a loaded machine the floor can miss too, and then the host is rightly named.
    excused = was_starved(result) or any(each.get("floor_shortfall") for each in result["results"])
    assert outcome == ("missed", "transport", 1) or (
        excused and outcome == ("inconclusive", "host", 4))
    assert curve["highest_hz"] is None and curve["highest_low_hz"] is None
    return result


@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_two_percent_of_late_messages_miss_a_p99_limit_at_every_rate(bench):
    result = missed_sweep("late_every=50,late_us=200000", "--bench", bench, "--rates", "1k,2k",
                          "--rounds", 1, "--duration", "150ms", "--p99-under", "190ms")
    assert [point["p99_ns"] >= 200 * MS for point in result["results"]] == [True, True]


@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_no_rate_above_what_the_link_carries_holds_a_limit(bench):
    # The limit is out of reach, so only the queue can tell against a rate.
    result = missed_sweep("service_us=1000", "--bench", bench, "--rates", "2k,4k", "--rounds", 1,
                          "--count", 100, "--p50-under", "10s")
    assert [point["rate_shortfall"] for point in result["results"]] == [True, True]
    assert 0 < result["sweeps"][0]["saturation_hz"] <= 1000


def report(path, form):
    return wirebench("report", path, "--format", form, "--out", "-").stdout


@pytest.mark.parametrize("bench", STORED)
def test_the_formats_for_programs_carry_the_planted_figure(stored, bench):
    path = stored / f"baselines/slow_{bench}.json"
    (row,) = csv.DictReader(io.StringIO(report(path, "csv")))
    (github,) = json.loads(report(path, "github"))
    bencher = json.loads(report(path, "bencher"))[f"planted_{bench}/128B"]
    if bench == "stream":
        figures = [1e9 / float(row["messages_per_sec"]), 1e9 / bencher["throughput"]["value"]]
    else:
        figures = [float(row["p50_ns"]), bencher["latency"]["value"]]
    assert STORED_SLOW_NS[bench] <= github["value"] < 100 * STORED_SLOW_NS[bench]
    assert figures == pytest.approx([github["value"]] * 2, rel=1e-3)


def test_the_formats_for_people_show_the_late_tail(tmp_path):
    path = tmp_path / "late.json"
    terminal = command("run", "late_every=50,late_us=200000", "--bench", "rtt", "--rate", "2k",
                       "--count", 300, "--rounds", 1, *BLOCK, "--out", path).stdout
    (point,) = json.loads(path.read_text())["results"]
    p99 = f"{point['p99_ns'] / MS:.0f} ms" if point["p99_ns"] < 999.5 * MS else (
        f"{point['p99_ns'] / 1e9:.2f} s")
    assert point["p99_ns"] >= 200 * MS
    for text in (terminal, report(path, "md"), report(path, "html")):
        assert p99 in text.replace("\N{NO-BREAK SPACE}", " ")
