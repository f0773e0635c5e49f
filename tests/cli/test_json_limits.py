"""JSON from outside takes memory in proportion to the job, or is refused with the limit named."""

import json

import pytest
from documents import latency
from support import SANITISED, wirebench

MIB = 1 << 20
POINT = json.dumps(latency("udp", 32, 5000))


def within(megabytes):
    """A sanitiser reserves terabytes of addresses, so it runs without the limit."""
    return () if SANITISED else ("prlimit", f"--as={megabytes * MIB}")


def padded(path, padding):
    path.write_text(f'{{"schema":1,"results":[{POINT}],"padding":[{padding}0]}}')
    return path


def filling(item):
    return item * (63 * MIB // len(item))


@pytest.mark.parametrize("item, limit", [
    ("{},", "1,200,000 JSON objects and arrays"), ("[],", "1,200,000 JSON objects and arrays"),
    ("0,", "7,000,000 JSON values"), ('"",', "7,000,000 JSON values"),
    ("[" * 101 + "]" * 101 + ",", "100 levels"),
    ('{"' + "k" * 4097 + '":0},', "4,096 bytes in a key"),
    ("1", "8,388,608 bytes in a string or number")], ids=lambda text: text[:4])
def test_a_padded_result_is_refused_before_it_takes_memory(tmp_path, item, limit):
    path = padded(tmp_path / "padded.json", filling(item))
    for words in ("report", path), ("compare", path, path):
        said = wirebench(*words, prefix=within(300), expect=2).stderr
        assert f"over the limit of {limit}" in said
    path.unlink()


def test_the_inputs_of_a_report_are_held_to_the_limits_together(tmp_path):
    paths = [padded(tmp_path / name, "null," * 3_600_000) for name in ("one", "two")]
    said = wirebench("report", "--format", "csv", *paths, expect=2).stderr
    assert "two: with the files before it, it is over the limit of 7,000,000 JSON values" in said


def test_the_densest_result_that_fits_in_64_mib_opens(tmp_path):
    shortest_round = '{"sent":1,"received":1,"elapsed_ns":900,"p50_ns":9,"p99_ns":9}'
    rounds = ",".join([shortest_round] * 105)
    points = ",".join(f'{{"id":"t{at}_send/32B","status":"ok","p50_ns":9,"rounds":[{rounds}]}}'
                      for at in range(10_000))
    path = tmp_path / "dense.json"
    path.write_text(f'{{"schema":1,"results":[{points}]}}')
    assert 63 * MIB < path.stat().st_size <= 64 * MIB
    done = wirebench("report", "--format", "bencher", path, prefix=within(1500))
    assert len(json.loads(done.stdout)) == 10_000
    if not SANITISED:
        for megabytes in 60, 300:
            done = wirebench("report", path, prefix=within(megabytes), expect=None)
            assert done.returncode > 0 and done.stderr.endswith(": out of memory\n")
    path.unlink()
