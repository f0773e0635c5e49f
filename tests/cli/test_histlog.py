"""The three histogram files, against HdrHistogram's Java reference."""

import re
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from echo import echo, ping_json
from support import TOOLS, run

JAVA = ("java", "-Duser.language=en", "-cp", "/usr/share/java/hdrhistogram.jar")
REFERENCE = (*JAVA, Path(__file__).with_name("Reference.java"))
KEYS = "n p50_ns p90_ns p99_ns p999_ns p9999_ns p99999_ns max_ns".split()
SAMPLES = 1000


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
    assert [int(word) for word in ours.java[1].split()[1:]] == [ours.point[key] for key in KEYS]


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


def test_a_log_that_java_wrote_reads_to_the_same_figures_even_after_windows(tmp_path):
    log = tmp_path / "log"
    expected = run(*REFERENCE, "write", log).stdout.splitlines()
    found = run(TOOLS / "read_histlog", log).stdout
    assert len(expected) == 12
    for line, reference in zip(found.splitlines(), expected, strict=True):
        (tag, count, *figures), wanted = line.split(), reference.split()
        assert [tag, count] == wanted[:2]
        # More than three digits are rounded to our buckets.
        assert [int(figure) for figure in figures] == pytest.approx(
            [int(figure) for figure in wanted[2:]], rel=0.001 * (int(tag[0]) > 3), abs=0)
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert run(TOOLS / "read_histlog", log).stdout == found
