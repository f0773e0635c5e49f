"""`make bench` itself: how it pairs and judges figures, and that it can read every peer."""

import sys
from dataclasses import dataclass, field

import pytest

from support import BUILD, SANITISED, SOURCE, run

sys.path.insert(0, str(SOURCE))
from bench import table, targets  # noqa: E402
from bench.model import Case, Figure, Row, Target, judge, take_readings  # noqa: E402
from bench.rig import Failure  # noqa: E402


@dataclass(eq=False)
class Scripted:
    values: list
    log: list = field(default_factory=list)

    def measure(self, rig):
        self.log.append(self)
        if not self.values:
            raise Failure("no more")
        return self.values.pop(0)


def row(target, *pairs):
    return Row("ours", "peer", target, "ns",
               [Case(Figure(ours), Figure(peer), str(at)) for at, (ours, peer) in enumerate(pairs)])


def outcome_of(one, passes):
    return judge(one, take_readings(None, [one], passes))


def bench(*words, **options):
    return run(sys.executable, "-B", "-m", "bench", "--build", BUILD, *words, cwd=SOURCE, **options)


def test_the_sides_swap_places_and_a_shared_probe_runs_once_in_a_pass():
    log = []
    ours, peer = Scripted([1] * 3, log), Scripted([1] * 3, log)
    take_readings(None, [row(None, (ours, peer))] * 2, 3)
    assert log == [ours, peer, peer, ours, ours, peer]


def test_the_value_is_the_median_of_the_ratios_and_not_the_ratio_of_the_medians():
    outcome = outcome_of(row(Target(high=1), (Scripted([10, 20, 90]), Scripted([5, 40, 45]))), 3)
    assert (outcome.value, outcome.verdict) == (2, "MISSED")
    assert table.cells(outcome)[2:5] == ["at most 1", "2", "0.5 to 2"]


@pytest.mark.parametrize("target, label, verdict", [
    (Target(high=3), "1", "met"), (Target(low=2), "0", "MISSED"), (Target(0.5, 2), "1", "MISSED")])
def test_a_row_shows_its_worst_case(target, label, verdict):
    cases = (Scripted([1]), Scripted([1])), (Scripted([3]), Scripted([1]))
    outcome = outcome_of(row(target, *cases), 1)
    assert (outcome.label, outcome.verdict) == (label, verdict)


def test_a_row_that_needs_loopback_says_so():
    marked = targets.loopback_only(row(None, (Scripted([1]), Scripted([1]))))
    assert table.cells(outcome_of(marked, 1))[0] == "ours, loopback only"


def test_one_pair_without_a_figure_fails_the_row():
    outcome = outcome_of(row(Target(high=1), (Scripted([1, 1]), Scripted([2]))), 2)
    assert (outcome.verdict, outcome.failure) == ("FAILED", "no more")


def lowest_floor(*points):
    [floors] = targets.floors()[0].rows
    results = [{"status": "ok", **point} for point in (
        {"id": "udp_rtt/32B", "floor_ratio": 1.01}, {"id": "udp_rtt/1MiB", "status": "skipped"},
        *points)]
    return judge(floors, {floors.cases[0].ours.probe: [{"results": results}]})


@pytest.mark.parametrize("id, ratio, label, verdict", [
    ("shm_stream/1KiB", 0.22, "shm_stream/1KiB", "MISSED"),
    ("rtps_fragmented/4MiB/readers=16", 0.9, "rtps_fragmented/4MiB/readers=16", "met"),
    ("new_rtt/32B", 0.5, "a point that this row does not list", "MISSED")])
def test_the_row_of_the_floors_names_the_lowest_point(id, ratio, label, verdict):
    outcome = lowest_floor({"id": id, "floor_ratio": ratio})
    assert (outcome.value, outcome.label, outcome.verdict) == (ratio, label, verdict)


def test_a_point_without_a_floor_fails_the_row_of_the_floors():
    assert lowest_floor({"id": "tcp_rtt/32B"}).failure == "tcp_rtt/32B has no floor_ratio"


def test_a_filter_that_matches_nothing_is_refused():
    assert "no row matches" in bench("--only", "carrier pigeon", expect=2).stderr


def test_every_peer_gives_a_figure_and_only_the_table_of_the_page_changes(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"above\n{table.BEGIN}\nold\n{table.END}\nbelow\n")
    flags = ("--pairs", 1, "--markdown", page, "--only",
             "UCX am|^udp_rtt.*sockperf|^pulse.*veth|ddsperf ping$|1 MiB, veth|^null|"
             "^(nng|mqtt|nats|ucx)_rtt 64 B")
    if SANITISED:
        assert "sanitised" in bench(*flags, expect=3).stderr
        return
    # Whether a target is met is not for a test to say.
    bench(*flags, expect=(0, 1))
    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1]) == ("above", "below") and "old" not in lines
    rows = [line.split(" | ") for line in lines if line.startswith("| ")][2:]
    assert len(rows) == 11 and all(float(cells[3].replace(",", "")) > 0 for cells in rows)
