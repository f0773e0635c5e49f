"""What qualifies a figure stands beside it in every format of a report."""

import json

import pytest

from documents import bare_point, document, latency, paced, report, save, stream, sweep
from support import wirebench
from test_report import FORMATS, by_size, csv_rows, markdown, table_under, text_of


def said(form, *paths):
    """All that a user of that format gets to read."""
    done = wirebench("report", *paths, "--format", form, "--out", "-")
    return done.stdout + done.stderr


def warned(kind, text):
    return {"warnings": [{"kind": kind, "text": text}]}


@pytest.mark.parametrize("form", FORMATS)
def test_the_warnings_of_a_run_and_of_its_points_show_in_every_format(tmp_path, form):
    text = said(form, *save(tmp_path, result=document(
        latency("udp", 32, 1000, **warned("cold_start", "its first half was slower")),
        **warned("cpu_throttled", "the quota held it back"))))
    for words in ("cold_start", "its first half was slower", "cpu_throttled", "the quota held"):
        assert words in text


def test_a_warning_marks_its_own_point_and_no_other(tmp_path):
    [path] = save(tmp_path, result=document(
        latency("udp", 32, 1000, **warned("cold_start", "slow")), latency("tcp", 32, 2000),
        **warned("ignored", "--readers")))
    page = markdown(path)
    assert [row[0] for row in table_under(page, "Every point")] == [
        "udp (spin, one host; ⚠ cold_start)", "tcp (spin, one host)"]
    assert ["⚠" in row[1] for row in by_size(page)] == [True, False]
    assert "⚠" in table_under(page, "Summary")[0][2]
    assert [(row["warnings"], row["run_warnings"]) for row in csv_rows(path)] == [
        ("cold_start: slow", "ignored: --readers"), ("", "ignored: --readers")]
    assert ["cold_start" in entry["extra"] for entry in json.loads(report("github", path))] == [
        True, False]


def test_a_tracker_gets_none_of_a_warnings_own_words(tmp_path):
    paths = save(tmp_path, result=document(latency("udp", 32, 1000, **warned("<b>", "<i>"))))
    assert json.loads(report("github", *paths))[0]["extra"].endswith("warnings: other")


@pytest.mark.parametrize("form", ["html", "md"])
def test_the_warnings_and_labels_of_verdicts_are_shown(tmp_path, form):
    text = report(form, *save(tmp_path, verdicts={
        "verdict": "pass", **warned("ignored", "both sides load one file"),
        "labels": {"pr": "seven"}, "results": [{"id": "a", "verdict": "pass"}]}))
    assert "both sides load one file" in text and "pr=seven" in text


def test_many_points_with_a_warning_do_not_flood_the_page(tmp_path):
    [path] = save(tmp_path, result=document(
        *(latency(f"t{at}", 32, 1000, **warned("cpu_contended", "crowded")) for at in range(50)),
        *(stream(f"t{at}", 32, 1e6, **warned("cold_start", f"by {at}%.")) for at in range(50))))
    page = markdown(path)
    quotes = [text_of(quote).strip() for quote in page.iter("blockquote")]
    assert len(quotes) == 8 and "at 100 of 100 points: cpu_contended, cold_start" in quotes[2]
    top = quotes[3:]
    assert "t0_rtt/32B, t1_rtt/32B, t2_rtt/32B, and 47 more: crowded" in top[0]
    assert "47 more of the kind cold_start" in top[-1]
    assert all(text_of(page).count(f"by {at}%.") == 1 for at in range(50))
    assert wirebench("report", path, "--format", "bencher").stderr.count("cold_start") == 4


@pytest.mark.parametrize("fields", [
    {"round_ns": 25e6},
    {"rounds": [{"p50_ns": 1000, "elapsed_ns": ns} for ns in (900e6, 25e6, 20e6)]}])
def test_the_length_of_a_round_stands_beside_tails(tmp_path, fields):
    [path] = save(tmp_path, result=document(
        latency("udp", 32, 1000, **fields), *(paced("udp", hz, 1000, **fields) for hz in (10, 20))))
    page = markdown(path)
    assert "25.0 ms" in table_under(page, "Every point")[0]
    assert "25.0 ms" in table_under(page, "Every rate")[0]
    assert "A round lasted 25.0 ms." in report("html", path)
    assert csv_rows(path)[0]["round_ns"] == "25000000"
    assert "p99 2.00 µs, rounds of 25.0 ms" in json.loads(report("github", path))[0]["extra"]


@pytest.mark.parametrize("flag, words", [("floor_beaten", "beats its floor by batching"),
                                         ("floor_shortfall", "its floor fell behind")])
def test_a_point_whose_floor_is_no_bound_says_so_and_has_no_ratio(tmp_path, flag, words):
    point = latency("udp", 32, 1000, floor_ratio=0.37, **{flag: True})
    del point["floor_ratio"]
    [path] = save(tmp_path, result=document(point))
    for form in ("html", "md", "github", "bencher"):
        text = said(form, path).partition("<footer>")[0]
        assert words in text and "0.37" not in text
    assert [(row[flag], row["floor_ratio"]) for row in csv_rows(path)] == [("true", "")]


@pytest.mark.parametrize("verdict, low, high, interval", [
    ("held", 50000, 62000, "50.0 k/s to 62.0 k/s"), ("held", 50000, None, "50.0 k/s or more"),
    ("missed", None, 1000, "under 1.00 k/s"), ("inconclusive", None, None, "unknown")])
def test_a_sweeps_answer_is_an_interval_with_its_verdict(tmp_path, verdict, low, high, interval):
    result = sweep("udp", "tcp")
    result["sweeps"][1].update(verdict=verdict, highest_hz=low, highest_low_hz=low,
                               highest_high_hz=high, limited_by="host", reason="the floor misses")
    [path] = save(tmp_path, load=result)
    assert table_under(markdown(path), "Summary")[1][3:6] == [verdict, interval, "host"]
    for form in ("html", "md", "github", "bencher"):
        text = said(form, path)
        assert interval in text and verdict in text and "the floor misses" in text
    keys = ("transport", "sweep_verdict", "highest_low_hz", "highest_high_hz", "limited_by")
    assert {tuple(row[key] for key in keys) for row in csv_rows(path)} == {
        ("udp", "held", "50000", "", ""), ("tcp", verdict, str(low or ""), str(high or ""), "host")}


@pytest.mark.parametrize("first, second, names", [
    ({}, {"window": "off"}, ["udp", "udp (window off)"]),
    ({"window": 8}, {"window": 64}, ["udp (window 8)", "udp (window 64)"]),
    ({}, {"numa_node": 0}, ["udp", "udp (numa-node 0)"]),
    ({}, {"rt_priority": 50}, ["udp", "udp (rt-priority 50)"]),
    ({}, {"warmup_ns": 2e9}, ["udp", "udp (warmup 2000ms)"]),
    ({"options": {"buffer": "64KiB", "gso": "on"}}, {"options": {"buffer": "4MiB", "gso": "on"}},
     ["udp (buffer=64KiB)", "udp (buffer=4MiB)"]),
    ({"batch": 1}, {}, ["udp"]),
    ({"rounds": 3}, {"rounds": 7}, ["udp"])])
def test_runs_that_differ_in_a_setting_make_lines_named_by_it(tmp_path, first, second, names):
    page = markdown(*save(tmp_path, a=document(stream("udp", 32, 1e6, settings=first)),
                          b=document(stream("udp", 32, 2e6, settings=second))))
    assert [row[0] for row in by_size(page)] == names


def listed(variant, settings, **fields):
    return stream("udp", 32, 1e6, id=f"udp_stream/32B/{variant}", settings=settings, **fields)


@pytest.mark.parametrize("variants, names", [
    ({"buffer=64k": {"options": {"buffer": "64k"}}, "buffer=4m": {"options": {"buffer": "4m"}}},
     ["udp (buffer=64k)", "udp (buffer=4m)"]),
    ({"wait=spin": {"wait": "spin"}, "wait=block": {"wait": "block"}},
     ["udp (spin)", "udp (block)"]),
    ({"batch=1": {"batch": 1}, "batch=64": {"batch": 64}}, ["udp (batch 1)", "udp (batch 64)"]),
    ({"novel=1": {"novel": 1}, "novel=2": {"novel": 2}}, ["udp (novel=1)", "udp (novel=2)"])])
def test_the_values_of_a_list_make_lines_in_every_format(tmp_path, variants, names):
    result = document(*(listed(*each) for each in variants.items()))
    ids = [point["id"] for point in result["results"]]
    [path] = save(tmp_path, result=result)
    assert [row[0] for row in by_size(markdown(path))] == names
    assert all(f'"name":"{name}"' in report("html", path) for name in names)
    assert [row["id"] for row in csv_rows(path)] == ids
    assert [entry["name"] for entry in json.loads(report("github", path))] == ids
    assert list(json.loads(report("bencher", path))) == ids


def test_a_value_of_a_list_that_failed_has_its_own_line(tmp_path):
    page = markdown(*save(tmp_path, result=document(
        listed("buffer=4m", {"options": {"buffer": "4m"}}),
        listed("buffer=1k", {"options": {"buffer": "1k"}}, status="failed", reason="too small"))))
    assert by_size(page) == [
        ["udp (buffer=4m)", "1.00 M/s (2.00×)"], ["udp (buffer=1k)", "failed"]]


def test_csv_has_the_released_columns_and_then_every_setting(tmp_path):
    settings = {"window": "off", "numa_node": 0, "warmup_ns": 2e9, "no_floor": True, "cpus": "2,4"}
    [row] = csv_rows(*save(tmp_path, result=document(
        stream("udp", 32, 1e6, settings={**settings, "options": {"gso": "on"}}))))
    assert ",".join(row).startswith(
        "id,transport,peer_transport,bench,payload_bytes,on_axis,status,reason,sent,received,lost,"
        "n,min_ns,p50_ns,p50_low_ns,p50_high_ns,p90_ns,p99_ns,p999_ns,p9999_ns,p99999_ns,max_ns,"
        "mean_ns,unsupported_percentiles,timed_batch,messages_per_sec,low_messages_per_sec,"
        "high_messages_per_sec,bytes_per_sec,interval_confidence,floor_p50_ns,"
        "floor_messages_per_sec,floor_ratio,requested_hz,achieved_hz,rate_shortfall,"
        "lateness_p99_ns,fragments,readers,cpu_ns_per_message,cpu_percent,wait,batch,host,commit,"
        "date,file,")
    assert [row[key] for key in (*settings, "rt_priority", "options")] == [
        "off", "0", "2000000000", "true", "2,4", "", "gso=on"]


@pytest.mark.parametrize("form", FORMATS)
def test_labels_show_in_every_format(tmp_path, form):
    labels = {"nic": "e810", "branch": "main"}
    assert "branch=main, nic=e810" in said(form, *save(tmp_path, result=document(
        latency("udp", 32, 1000), labels=labels)))


def test_a_tracker_gets_no_markup_from_a_label(tmp_path):
    paths = save(tmp_path, result=document(latency("udp", 32, 1000), labels={"a": "<b>[c](d)"}))
    assert json.loads(report("github", *paths))[0]["extra"].endswith("labels: a=?b??c??d?")


def test_a_point_without_a_floor_shows_none(tmp_path):
    point = latency("udp", 32, 1000, settings={"no_floor": True})
    del point["floor_ratio"], point["floor_p50_ns"], point["floor"]
    [path] = save(tmp_path, result=document(point))
    page = markdown(path)
    assert table_under(page, "Every point")[0][4:6] == ["–", "–"]
    assert by_size(page) == [["udp", "1.00 µs"]]
    assert "its floor" not in text_of(page)
    assert "floor" not in json.loads(report("github", path))[0]["extra"]


def test_a_bench_of_a_newer_release_is_shown(tmp_path):
    page = markdown(*save(tmp_path, result=document(
        latency("udp", 32, 1000, "novel"), bare_point("tcp", "novel", 32, "skipped"))))
    assert by_size(page, "Bench “novel”") == [
        ["udp (spin)", "1.00 µs (1.25×)"], ["tcp", "skipped"]]
