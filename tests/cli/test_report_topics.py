"""Fanout and scenarios in reports, and in comparisons of stored results."""

import csv
import io
import json
import re

import pytest

from documents import bare_point, document, latency, report, save
from support import wirebench_json
from topics import fanout, robot, topic


def rows(markdown, start):
    return [[cell.strip() for cell in line.strip("|").split(" |")]
            for line in markdown.splitlines() if line.startswith(f"| {start}")]


def test_the_summary_has_a_row_for_each_transport(tmp_path):
    page = report("md", *save(tmp_path, robot=robot()))
    summary = page[page.index("## Summary"):page.index("## Scenarios")]
    assert rows(summary, "shm") == [
        ["shm", "100 µs", "0", "0", "12.5%", "8.00 MiB", "4.00 MiB", "camera", ""]]
    assert rows(summary, "tcp") == [
        ["tcp", "1.80 ms", "2,135 (10.2%)", "1,400 (6.67%)", "42.5%", "108 MiB",
         "100 MiB", "camera", "pairs, not native; shared CPUs; lesser quality of service"]]


def test_topics_subscribers_events_and_nodes_have_tables(tmp_path):
    page = report("md", *save(tmp_path, robot=robot()))
    point, restart, cut, worst, _ = rows(page, "tcp: camera")
    assert point[1:9] == ["900 µs", "1.80 ms", "1,400 (10%)", "70 (1%)", "2,135 (15.2%)",
                          "10.0 ms", "7.20 ms", "90/s"]
    assert restart[1:5] == ["restart recorder", "2.00 s", "35.0 ms", "48.0 ms"]
    assert cut[1:4] == ["cut base for 1.00 s", "4.00 s", "**never**"]
    assert [worst[1], *worst[5:]] == [
        "recorder", "1,400 (20%)", "2,100 (30%)", "40.0 ms", "3.00 ms"]
    assert "| tcp | broker (service) | local | 30.0% | 100 MiB |" in page


def test_a_heading_has_the_hash_of_a_scenario_only_beside_another(tmp_path):
    def headings(*graphs):
        results = {graph: document(topic("shm", "camera", "driver", {"viewer": (0, 0)},
                                         graph=graph)) for graph in graphs}
        page = report("md", *save(tmp_path, **results))
        return set(re.findall(r"^### (Scenario[^,\n]*)", page, re.M))

    assert headings("a1") == {"Scenario"}
    assert headings("a1", "b2") == {"Scenario a1", "Scenario b2"}


def test_a_transport_that_left_out_points_says_so_in_its_row(tmp_path):
    skipped = bare_point("udp", "fanout", 1 << 20, "skipped", reason="over the cap")
    page = report("md", *save(tmp_path, result=document(
        fanout("udp", 4, 1000, warnings=[{"kind": "cpu_contended", "text": "busy"}]),
        fanout("udp", 1, 1000, (1000, 0)), skipped)))
    assert set(rows(page, "udp |")[0][-1].split("; ")) == {
        "wait block", "wait spin", "lacked CPU time", "NOTHING ARRIVED at 1 of 3 points",
        "1 of 3 points skipped"}


def test_exports_carry_loss_and_invent_no_latency(tmp_path):
    lossy, silent = fanout("udp", 2, 1000, (100, 50), unsent=3), fanout("tcp", 1, 1000, (1000, 0))
    path, = save(tmp_path, result=document(lossy, silent))
    first, second = csv.DictReader(io.StringIO(report("csv", path)))
    assert [first[key] for key in ("p50_ns", "lost", "unsent", "missed_deadline", "pubsub")] == [
        "1000", "700", "3", "1050", "native"]
    assert (second["p50_ns"], second["lost"]) == ("", "7000")

    github = json.loads(report("github", path))
    assert {entry["name"]: entry["value"] for entry in github} == {
        lossy["id"]: 1000, f"{lossy['id']} lost": 5, f"{lossy['id']} missed": 7.5,
        f"{silent['id']} lost": 100, f"{silent['id']} missed": 100}
    assert github[0]["extra"].startswith("lost 700 of 14,000, missed 1,050")

    bencher = json.loads(report("bencher", path))
    assert bencher[lossy["id"]]["lost-percent"] == {"value": 5}
    assert set(bencher[silent["id"]]) == {"lost-percent", "missed-percent"}


def test_the_error_of_the_clocks_stands_beside_a_latency(tmp_path):
    path, = save(tmp_path, result=document(
        fanout("udp", 2, 90000, clock_error_ns=12000),
        latency("udp", 128, 70000, "stream", clock_error_ns=11000)))
    page = report("md", path)
    for text in ("90.0 µs (±12.0 µs)", "180 µs (±12.0 µs)", "70.0 µs (±11.0 µs)"):
        assert text in page
    assert [row["clock_error_ns"] for row in csv.DictReader(io.StringIO(report("csv", path)))] == [
        "12000", "11000"]
    assert "clocks ±12.0 µs" in json.loads(report("github", path))[0]["extra"]


NONE, ALL = (0, 0), (1000, 0)
ONE_BURST = [(900, 0)] + [NONE] * 6


def judged(tmp_path, old, new, *words):
    paths = save(tmp_path, old=document(old), new=document(new))
    result, = wirebench_json("compare", *paths, *words, expect=(0, 1, 4))["results"]
    return result["verdict"], result.get("reason", "")


@pytest.mark.parametrize("old, new, ns, verdict, reason", [
    (NONE, NONE, 1000, "pass", "^$"),
    (NONE, NONE, 500, "improved", "^$"),
    (NONE, NONE, 2000, "regressed", "100.0% worse"),
    ((50, 0), (52, 0), 1000, "pass", "^lost 5% before and 5.2% now"),
    (NONE, (50, 0), 500, "regressed", "it loses more; lost 0% before and 5% now"),
    (NONE, (0, 50), 1000, "regressed", "it misses more deadlines; missed 0% before and 5% now"),
    ((900, 0), (980, 0), 500, "regressed", "it loses more"),
    (NONE, ONE_BURST, 500, "inconclusive", "it lost more, which may be chance"),
    (NONE, [(1, 0)] + [NONE] * 6, 1000, "pass", "lost 0% before and 0.0143% now"),
    ((500, 0), (530, 0), 500, "pass", "faster, but lost a little more"),
    ((500, 0), NONE, 2000, "inconclusive", "the old side lost more"),
    (NONE, ALL, 1000, "regressed", "nothing arrived on the new side"),
    (ALL, NONE, 1000, "inconclusive", "nothing arrived on the old side"),
    (ALL, ALL, 1000, "inconclusive", "nothing arrived on either side")])
def test_compare_weighs_loss_with_latency(tmp_path, old, new, ns, verdict, reason):
    found = judged(tmp_path, fanout("udp", 1, 1000, old), fanout("udp", 1, ns, new))
    assert found[0] == verdict and re.search(reason, found[1]), found


def test_rounds_that_agree_by_luck_prove_no_loss(tmp_path):
    sides = [fanout("udp", 1, 1000, counts, rounds=3, due=20) for counts in (NONE, (1, 0))]
    assert judged(tmp_path, *sides)[0] == "inconclusive"


def test_absolute_judges_the_bare_loss(tmp_path):
    sides = [fanout("udp", 1, 1000, counts) for counts in (NONE, ONE_BURST)]
    assert judged(tmp_path, *sides, "--absolute")[0] == "regressed"


def test_an_unpaced_point_that_falls_silent_has_regressed(tmp_path):
    sides = [fanout("udp", 1, 1000, counts) for counts in (NONE, ALL)]
    for side in sides:
        del side["requested_hz"]
    assert judged(tmp_path, *sides)[0] == "regressed"


@pytest.mark.parametrize("counts", [NONE, (50, 0), ALL])
def test_scenarios_whose_graphs_differ_are_not_comparable(tmp_path, counts):
    verdict, reason = judged(tmp_path, topic("udp", "t", "a", {"b": NONE}),
                             topic("udp", "t", "a", {"b": counts}, graph="other"))
    assert verdict == "inconclusive" and "not comparable" in reason and "graph" in reason
