"""The three histogram files, and the logs of other tools, against HdrHistogram's Java reference."""

import csv
import io
import re
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from echo import echo, ping_json
from logs import ENCODINGS, PORTS, encode, random_counts
from support import TOOLS, run, wirebench

JAVA = ("java", "-XX:TieredStopAtLevel=1", "-Duser.language=en",
        "-cp", "/usr/share/java/hdrhistogram.jar")
REFERENCE = (*JAVA, Path(__file__).with_name("Reference.java"))
KEYS = "n p50_ns p90_ns p99_ns p999_ns p9999_ns p99999_ns max_ns min_ns mean_ns".split()
SAMPLES = 1000


def figures(text):
    return {tag: [float(word) for word in words]
            for tag, *words in map(str.split, text.splitlines())}


def exactly(wanted, mean_within=0):
    """The mean comes last. It is a sum of doubles, which each reader adds in its own order."""
    return [*wanted[:-1], pytest.approx(wanted[-1], rel=1e-12, abs=mean_within)]


def assert_reads_as(log, java):
    assert figures(run(TOOLS / "read_histlog", log).stdout) == {
        tag: exactly(wanted) for tag, wanted in java.items()}


def report(*words):
    done = wirebench("report", "--format", "csv", *words)
    return done, {row["id"]: [float(row[key]) for key in KEYS]
                  for row in csv.DictReader(io.StringIO(done.stdout))}


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """Logs in one folder, and Java's figures for them by tag. Java is slow to start."""
    folder = tmp_path_factory.mktemp("logs")
    for name, compressed in ("compressed", True), ("bare", False):
        (folder / name).write_text("".join(
            f"Tag={name}_{version}_{word}_{digits}_{lowest}_{offset},0.000,1.000,0.000,"
            + encode(random_counts(word, digits), version, word, digits, lowest, offset, compressed)
            + "\n"
            for version, word in ENCODINGS
            for digits, lowest, offset in ((2, 20000, 0), (3, 1, 1), (1, 1, -32), (4, 10, 0))))
    (folder / "port").write_text(PORTS["java"]().decode())
    java = figures(run(*REFERENCE, "compressed", folder / "compressed", "bare", folder / "bare",
                       "sum", folder / "port", "write", folder / "java",
                       "doubles", folder / "doubles").stdout)
    return SimpleNamespace(folder=folder, java=lambda pattern: {
        tag: found for tag, found in java.items() if re.fullmatch(pattern, tag)})


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    began = time.time()
    with echo(lambda index, packet: time.sleep(0.012 * (index % 400 == 0)) or [packet]) as address:
        point = ping_json(address, "--samples", SAMPLES, "--timeout", 30, "--hgrm", "log",
                          "--percentiles", "table", "--cyclictest", "rows", cwd=folder)
    ended = time.time()
    java = run(*REFERENCE, "read", folder / "log").stdout.splitlines()
    return SimpleNamespace(folder=folder, point=point, began=began, ended=ended, java=java)


def test_java_finds_the_same_count_and_percentiles(ours):
    assert figures(ours.java[1])["untagged"] == exactly([ours.point[key] for key in KEYS], 0.001)


def test_java_finds_the_same_date_and_interval_length(ours):
    start_ms, end_ms = map(int, ours.java[0].split())
    assert ours.began * 1000 - 2 <= start_ms <= ours.ended * 1000
    assert end_ms - start_ms == pytest.approx(ours.point["elapsed_ns"] / 1e6, abs=2)


def test_the_log_processor_counts_every_sample_without_being_given_a_tag(ours):
    done = run(*JAVA, "org.HdrHistogram.HistogramLogProcessor", "-i", ours.folder / "log",
               "-outputValueUnitRatio", 1)
    assert re.search(rf"Max += +{ours.point['max_ns']}\.000, Total count += +{SAMPLES}]",
                     done.stdout)


def test_the_table_of_percentiles_is_the_one_that_java_prints(ours):
    def numbers(lines):
        return [float(word) for word in re.findall(r"\d+\.?\d*", "\n".join(lines))]

    lines, expected = (ours.folder / "table").read_text().splitlines(), ours.java[2:]
    assert [len(line) for line in lines] == [len(line) for line in expected]
    assert lines[0] == expected[0]
    # C and Java round a tie in the last digit differently.
    for line, wanted in zip(lines[2:-3], expected[2:-3]):
        assert numbers([line])[:3] == pytest.approx(numbers([wanted])[:3], abs=1e-11, rel=0)
    assert numbers(lines[-3:]) == pytest.approx(numbers(expected[-3:]), abs=0.0011)


def test_the_cyclictest_file_has_a_row_for_each_microsecond_and_counts_overflows(ours):
    lines = (ours.folder / "rows").read_text().splitlines()
    rows = [[int(word) for word in line.split(" ")] for line in lines if line[0] != "#"]
    totals = {name: int(value) for name, value in re.findall(r"# (.+): (\d+)", "\n".join(lines))}
    assert [us for us, _ in rows] == list(range(10000))
    assert sum(count for _, count in rows) == totals["Total"]
    assert totals["Histogram Overflows"] == SAMPLES - totals["Total"] >= 3
    assert totals["Max Latencies"] == ours.point["max_ns"] // 1000
    assert sum(count for _, count in rows[:ours.point["p50_ns"] // 1000]) < SAMPLES / 2


def test_a_log_of_any_precision_and_unit_has_the_figures_that_java_gives(theirs, tmp_path):
    java = theirs.java(r"\d_\d+")
    assert len(java) == 12
    assert_reads_as(theirs.folder / "java", java)
    windows = tmp_path / "log"
    windows.write_bytes(
        b"\xef\xbb\xbf" + (theirs.folder / "java").read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert report(windows)[1] == {f"log/{tag}": exactly(wanted, 0.001)
                                  for tag, wanted in java.items()}


@pytest.mark.parametrize("name", ["compressed", "bare"])
def test_every_encoding_and_word_size_has_the_figures_that_java_reads(theirs, name):
    java = theirs.java(f"{name}_.*")
    assert len(java) == 4 * len(ENCODINGS)
    assert_reads_as(theirs.folder / name, java)


def test_a_log_of_doubles_has_the_figures_that_java_gives(theirs):
    java = theirs.java(r"\d_\d\..*")
    found = figures(run(TOOLS / "read_histlog", theirs.folder / "doubles").stdout)
    assert len(java) == 6 and found.keys() == java.keys()
    for tag, wanted in java.items():
        # Each interval has a scale of its own, which sets where in a bucket its highest value is.
        assert found[tag] == (exactly(wanted) if tag[0] == "1"
                              else pytest.approx(wanted, rel=0.001))
        assert found[tag][0] == wanted[0]
    shown = report(theirs.folder / "doubles", "--log-unit", "s")[1]["doubles/1_1.0E-7"]
    assert shown[1:] == pytest.approx([1e9 * s for s in java["1_1.0E-7"][1:]], abs=0.001)


@pytest.mark.parametrize("port", PORTS)
def test_the_log_of_each_port_has_the_same_figures(theirs, tmp_path, port):
    (tmp_path / "log").write_bytes(PORTS[port]())
    done, shown = report(tmp_path / "log")
    assert shown == {"log": exactly(theirs.java("untagged")["untagged"], 0.001)}
    assert "left out" not in done.stderr


def test_a_report_keeps_the_rows_before_a_cut(tmp_path):
    row = f"0,1,0,{encode({100: 7})}\n"
    (tmp_path / "log").write_text(row + row + row[:-20])
    done, shown = report(tmp_path / "log")
    assert shown["log"][:2] == [14, 100]
