"""What reports say, read back with cmark-gfm, Python's readers, a shell and HdrHistogram."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest

from documents import (HOSTILE, bare_point, document, encode, full_run, hostile, latency, report,
                       save, stream, sweep)
from support import run, wirebench

FORMATS = ["html", "md", "csv", "github", "bencher"]
HDR_JAR = "/usr/share/java/hdrhistogram.jar"


def markdown(*words):
    """The report as GitHub renders it."""
    html = run("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough",
               input=report("md", *words)).stdout
    return ElementTree.fromstring(f"<body>{html}</body>")


def text_of(element):
    return "".join(element.itertext())


def table_under(page, *headings):
    """The rows of the first table that follows these headings."""
    elements = iter(page)
    for heading in headings:
        next(each for each in elements if each.tag[0] == "h" and text_of(each) == heading)
    table = next(each for each in elements if each.tag == "table")
    return [[text_of(cell) for cell in row] for row in table.find("tbody")]


def by_size(page, *headings):
    """The rows of a table by size, with no host and no run in their names."""
    return [[re.sub(r"(, )?one host(, \w+\.json of [\d-]+)?", "", name).removesuffix(" ()"), *rest]
            for name, *rest in table_under(page, "By size", *headings)]


def csv_rows(*words):
    return list(csv.DictReader(io.StringIO(report("csv", *words), newline=""), strict=True))


def test_the_ranking_names_the_fastest_valid_transport_at_each_size(tmp_path):
    page = markdown(*save(tmp_path, result=document(
        latency("null", 32, 10), latency("udp", 32, 6000), latency("shm", 32, 300),
        latency("udp", 128, 6000), latency("tcp", 128, 6050),
        latency("shm", 128, 5, status="invalid", reason="lost"),
        stream("udp", 32, 5e5), stream("shm", 32, 2e7))))
    shm, udp, tcp = (f"{name} (spin, one host)" for name in ("shm", "udp", "tcp"))
    assert table_under(page, "Side by side", "Round trip") == [
        ["32 B", shm, "300 ns", "1.25×", udp, "20.0× (beyond noise)"],
        ["128 B", udp, "6.00 µs", "1.25×", tcp, "1.01× (tie)"]]
    assert table_under(page, "Side by side", "Throughput") == [
        ["32 B", shm, "20.0 M/s", "2.00×", udp, "40.0× (beyond noise)"]]
    assert "Not ranked: shm at 128 B (invalid)." in text_of(page)


def test_an_edited_figure_is_flagged_and_leaves_its_stale_ratio_and_interval_behind(tmp_path):
    [path] = save(tmp_path, result=document(latency("udp", 32, 5000, p50_ns=10000)))
    page = markdown(path)
    assert "At 1 of 1 points the figure lies outside its own interval" in text_of(page)
    assert by_size(page)[0][1] == "10.0 µs (2.50×)"
    assert "range" not in json.loads(report("github", path))[0]
    assert json.loads(report("bencher", path)) == {"udp_rtt/32B": {"latency": {"value": 10000}}}


def test_different_waits_are_shown_beside_the_names(tmp_path):
    page = markdown(*save(tmp_path, result=document(
        latency("udp", 32, 5000), latency("zeromq", 32, 90000, settings={"wait": "block"}))))
    assert [row[0] for row in by_size(page)] == ["udp (spin)", "zeromq (block)"]


def test_hosts_and_unlike_work_are_not_ranked_together(tmp_path):
    near = document(latency("udp", 32, 1000, "send", timed="a system call"),
                    latency("shm", 32, 10, "send", timed="a copy"), latency("udp", 32, 5000))
    far = document(latency("tcp", 32, 4000), host={"name": "other"})
    page = markdown(*save(tmp_path, near=near, far=far))
    for title, alone in {"Round trip on lab-7": "udp", "Round trip on other": "tcp",
                         "Send cost on lab-7 (udp)": "udp",
                         "Send cost on lab-7 (shm)": "shm"}.items():
        assert [row[0].split()[0] for row in by_size(page, title)] == [alone]


def test_the_baseline_says_where_it_came_from_and_what_it_lacks(tmp_path):
    done = wirebench("report", *save(tmp_path, result=full_run()), "--format", "MD", cwd=tmp_path)
    assert done.stdout == "baseline-lab-7-2031-02-03.md\n"
    assert (tmp_path / done.stdout.strip()).read_text() == report("md", tmp_path / "result.json")
    page = markdown(tmp_path / "result.json")
    facts = dict(table_under(page, "Host and build"))
    assert (facts["Host"], facts["Commit"], facts["Compiler"], facts["Tuning"]) == (
        "lab-7", "abc1234", "gcc 12.2.0", "state=partial")
    failed, invalid, skipped = table_under(page, "Not measured")
    assert failed == ["failed", "zeromq_stream at 4 MiB", "12 were lost"]
    assert invalid == ["invalid", "udp_stream at 1 KiB", "12 were lost"]
    assert skipped[1].endswith("pulse_send at 64 KiB, 256 KiB, 1 MiB, 4 MiB")
    assert table_under(page, "Every point")[0][:11] == [
        "shm (spin, one host)", "32 B", "303 ns", "300 ns – 306 ns", "297 ns", "1.02×", "454 ns",
        "606 ns", "1.21 µs", "2.42 µs†", "2.42 µs†"]


def test_a_host_name_cannot_choose_the_folder(tmp_path):
    path, = save(tmp_path, result=document(host={"name": "../../x y"}, date="/"))
    done = wirebench("report", path, "--format", "md", cwd=tmp_path)
    assert done.stdout == "baseline-.._.._x_y-_.md\n"


def test_a_flawed_or_interrupted_run_is_flagged(tmp_path):
    page = markdown(*save(tmp_path, result=document(
        latency("udp", 32, 1000), interrupted=True, build={"optimised": False})))
    build, interrupted = (text_of(quote) for quote in page.iter("blockquote"))
    assert "unoptimised" in build and "interrupted" in interrupted


def test_an_interval_from_few_rounds_states_its_confidence(tmp_path):
    page = markdown(*save(tmp_path, result=document(
        latency("udp", 32, 1000, interval_confidence=0.75), latency("udp", 128, 1000))))
    assert "1 of 2 points had too few rounds" in text_of(page.find("blockquote"))
    assert [row[3] for row in table_under(page, "Every point")] == [
        "990 ns – 1.01 µs (75%)", "990 ns – 1.01 µs"]


@pytest.mark.parametrize("cpus, rows", [
    ("0,1", [["shm", "900 ns (1.25×)"]]),
    ("0,8", [["shm (cpus 0,1)", "300 ns (1.25×)"], ["shm (cpus 0,8)", "900 ns (1.25×)"]])])
def test_a_later_point_replaces_an_earlier_only_under_the_same_settings(tmp_path, cpus, rows):
    page = markdown(*save(tmp_path, a=document(latency("shm", 32, 300, settings={"cpus": "0,1"})),
                          b=document(latency("shm", 32, 900, settings={"cpus": cpus}))))
    assert by_size(page) == rows


def test_a_sweep_gives_its_highest_rate_and_every_step(tmp_path):
    page = markdown(*save(tmp_path, load=sweep("udp")))
    assert table_under(page, "Summary") == [
        ["udp_rtt/128B", "100 k/s", "p99 under 50.0 µs", "held", "50.0 k/s or more", "–",
         "load.json"]]
    assert [row[1] for row in table_under(page, "Every rate")] == [
        "1.00 k/s", "10.0 k/s", "50.0 k/s", "90.0 k/s"]


def test_verdicts_become_a_table_for_a_job_summary(tmp_path):
    old, new = save(tmp_path, old=document(latency("udp", 32, 1000), stream("udp", 32, 1e6)),
                    new=document(latency("udp", 32, 1000), stream("udp", 32, 5e5, floor_ratio=4)))
    verdicts = tmp_path / "verdicts.json"
    verdicts.write_text(wirebench("compare", old, new, "--json", expect=1).stdout)
    rows = table_under(markdown(verdicts), "verdicts.json: regressed")
    assert [row[:5] for row in rows] == [
        ["udp_stream/32B", "regressed", "1.00 µs", "2.00 µs", "+100.0%"],
        ["udp_rtt/32B", "pass", "1.00 µs", "1.00 µs", "+0.0%"]]
    assert table_under(markdown(old, new), "Old against new") == rows
    assert "new.json against old.json: pass" in report("md", old, new, "--threshold", "200%")
    assert "only the formats md and html" in wirebench(
        "report", verdicts, "--format", "csv", expect=2).stderr


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_stays_text_in_markdown(tmp_path, text):
    plain, page = map(markdown, save(tmp_path, plain=hostile("plain"), result=hostile(text)))
    assert [each.tag for each in page.iter()] == [each.tag for each in plain.iter()]
    on_one_line = re.sub(r"[\r\n]", " ", text)
    assert text_of(page.find("h1")) == "wirebench on " + on_one_line
    assert table_under(page, "Not measured")[0][2] == on_one_line
    command = page.find("pre/code").text
    shown = run("sh", "-c", 'wirebench() { printf "%s" "$1"; }\n' + command).stdout
    assert shown == text.replace("\r\n", "\n")


@pytest.mark.parametrize("text", HOSTILE + ["+1", "@x", " \t=1"])
def test_hostile_text_stays_one_cell_and_no_formula_in_csv(tmp_path, text):
    wirebench("report", *save(tmp_path, result=hostile(text)), "--out", tmp_path / "out.CSV")
    with open(tmp_path / "out.CSV", newline="") as file:
        rows = list(csv.DictReader(file, strict=True))
    expected = "'" + text if text.lstrip()[0] in "=+-@" else text
    assert len(rows) == 3
    assert {rows[2][key] for key in ("transport", "reason", "host", "commit")} == {expected}


def test_csv_has_every_point_with_exact_figures(tmp_path):
    result = full_run()
    rows = csv_rows(*save(tmp_path, result=result))
    assert [row["id"] for row in rows] == [point["id"] for point in result["results"]]
    for row, point in zip(rows, result["results"]):
        assert row["status"] == point["status"]
        for key in ("p50_ns", "p999_ns", "messages_per_sec", "floor_ratio"):
            assert (float(row[key]) == pytest.approx(point[key], rel=1e-12) if key in point
                    else row[key] == "")


def test_trackers_get_ok_points_only_and_throughput_the_right_way_up(tmp_path):
    paths = save(tmp_path, old=document(latency("udp", 32, 9), latency("tcp", 32, 9)),
                 new=document(latency("udp", 32, 5000), stream("udp", 32, 4e6),
                              bare_point("tcp", "rtt", 32, "invalid", reason="lost")))
    done = wirebench("report", *paths, "--format", "github")
    assert [(each["name"], each["unit"], each["value"]) for each in json.loads(done.stdout)] == [
        ("udp_rtt/32B", "ns", 5000), ("udp_stream/32B", "ns/message", 250)]
    assert "tcp_rtt/32B in new.json is invalid" in done.stderr
    assert json.loads(report("bencher", *paths)) == {
        "udp_rtt/32B": {"latency": {"value": 5000, "lower_value": 4950, "upper_value": 5050}},
        "udp_stream/32B": {
            "throughput": {"value": 4e6, "lower_value": 3.96e6, "upper_value": 4.04e6}}}


JAVA_LOG = """
import org.HdrHistogram.*;
class Log {
    public static void main(String[] words) throws Exception {
        var writer = new HistogramLogWriter(words[0]);
        writer.outputLogFormatVersion();
        writer.outputLegend();
        var random = new java.util.Random(7);
        for (String tag : new String[] {null, "slow"}) {
            var sum = new Histogram(3);
            for (int interval = 0; interval < 5; interval++) {
                var part = new Histogram(3);
                part.setTag(tag);
                for (int at = 0; at < 20000; at++) {
                    double scale = tag == null ? 6 : 9;
                    part.recordValue((long) Math.exp(random.nextGaussian() + scale));
                }
                writer.outputIntervalHistogram(interval, interval + 1, part);
                sum.add(part);
            }
            System.out.println(sum.getTotalCount() + " " + sum.getValueAtPercentile(50) + " " +
                               sum.getValueAtPercentile(99.9) + " " + sum.getMaxValue());
        }
        writer.close();
    }
}
"""


def test_a_log_of_the_java_library_gives_its_percentiles_for_each_tag(tmp_path):
    (tmp_path / "Log.java").write_text(JAVA_LOG)
    log = tmp_path / "app.hlog"
    truth = run("java", "-cp", HDR_JAR, tmp_path / "Log.java", log).stdout.splitlines()
    rows = csv_rows(log)
    assert [row["id"] for row in rows] == ["app.hlog", "app.hlog/slow"]
    assert [" ".join(row[key] for key in ("n", "p50_ns", "p999_ns", "max_ns"))
            for row in rows] == truth
    assert int(csv_rows(log, "--log-unit", "US")[0]["p50_ns"]) == 1000 * int(rows[0]["p50_ns"])


def test_a_log_may_have_a_median_of_zero_and_an_empty_tag(tmp_path):
    log = tmp_path / "hiccups.hlog"
    log.write_text(f"0,1,0,{encode({0: 80, 500: 20})}\nTag=idle,0,1,0,{encode({})}\n")
    measured, idle = table_under(markdown(log), "Histogram logs")
    assert measured[:3] == ["hiccups.hlog", "0", "500 ns"]
    assert idle[:2] == ["hiccups.hlog/idle", "skipped"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_that_went_through_windows_gives_the_same_report(tmp_path, form):
    result = document(latency("udp", 128, 5180), stream("udp", 128, 1000000))
    path, = save(tmp_path, result=result)
    clean = report(form, path)
    edited = json.dumps(json.loads(path.read_text(), parse_int=float), sort_keys=True, indent=1)
    path.write_bytes(("\ufeff\n" + edited + "\n\n").replace("\n", "\r\n").encode())
    assert report(form, path) == clean


@pytest.mark.parametrize("content, cause", [
    (b"", "it is empty"), (b'{"schema": 1, "results": [', "truncated"),
    (b'{"schema": 2, "results": []}', "newer wirebench"), (b"[1]", "not a wirebench result"),
    (b"hello", "interval log"), (json.dumps(document()).encode("utf-16"), "UTF-8"),
    (json.dumps(document(latency("udp", 32, 9, histogram="AAAA"))).encode(), "udp_rtt/32B"),
    (json.dumps(document(*[{"id": str(at), "status": "skipped"} for at in range(10001)])).encode(),
     "limit of 10000 points")], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_file_is_named_with_its_cause_and_leaves_an_earlier_report(tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    (tmp_path / "out.html").write_text("earlier")
    done = wirebench("report", tmp_path / "bad.json", "--out", tmp_path / "out.html", expect=2)
    assert "bad.json" in done.stderr and cause in done.stderr
    assert (tmp_path / "out.html").read_text() == "earlier"


@pytest.mark.parametrize("words, cause", [
    ([], "name a result"), (["missing.json"], "missing.json"),
    (["result.json", "--format", "pdf"], "html"), (["result.json", "--out", "x.json"], "--format"),
    (["result.json", "--format", "github", "--out", "./result.json"], "one of the inputs"),
    (["result.json", "--out", "nowhere/x.md"], "nowhere/x.md"),
    (["result.json"] * 101 + ["--format", "csv"], "limit of 100"),
    (["result.json"] * 5001, "limit of 5000")])
def test_bad_usage_names_its_cause(tmp_path, words, cause, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))  # other tests leave a last result
    save(tmp_path, result=document(latency("udp", 32, 1000)))
    assert cause in wirebench("report", *words, cwd=tmp_path, expect=2).stderr


def test_a_folder_stands_for_its_json_files_by_date(tmp_path):
    assert "has no .json file" in wirebench("report", tmp_path, expect=2).stderr
    files = save(tmp_path, old=document(latency("udp", 32, 1000), date="2031-01-01T00:00:00Z"),
                 new=document(latency("udp", 32, 2000), date="2031-01-02T00:00:00Z"))
    (tmp_path / "notes.txt").write_text("no result")
    page = wirebench("report", tmp_path, "--format", "md", "--out", "-").stdout
    assert "new.json against old.json" in page
    assert page == wirebench("report", *files, "--format", "md", "--out", "-").stdout
    done = wirebench("report", tmp_path, "--format", "md", "--out", files[0], expect=2)
    assert "is one of the inputs" in done.stderr


def summary_of(folder, result):
    page = wirebench("report", *save(folder, result=result), "--format", "md", "--out", "-").stdout
    return page.split("\n## ")[1]


def test_a_size_with_no_ranked_figure_is_not_part_of_every_size(tmp_path):
    points = [latency(name, size, ns) for size in (32, 64, 128)
              for name, ns in (("udp", 1000), ("tcp", 2000))]
    assert "udp is the fastest at every size" in summary_of(tmp_path, document(*points))
    for point in points[2:4]:
        point.update(status="invalid", reason="messages were lost")
    assert "udp is the fastest at 32 B and 128 B" in summary_of(tmp_path, document(*points))


def test_a_rate_held_above_saturation_is_explained(tmp_path):
    result = sweep("udp")
    result["sweeps"][0]["saturation_hz"] = 100
    assert "so its speed varied" in summary_of(tmp_path, result)
