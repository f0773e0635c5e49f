"""How `make bench-gate` judges its sweeps and writes its table, on made-up outcomes."""

import importlib
import sys
from types import SimpleNamespace

import pytest

from support import SOURCE

sys.path.insert(0, str(SOURCE))
targets = importlib.import_module("bench.gate_targets")


def sweep(low, high):
    return targets.Trial(0, 1, {"sweeps": [{"highest_low_hz": low, "highest_high_hz": high}]})


@pytest.mark.parametrize("last, met", [((90, 200), True), ((101, 200), False), ((1, None), False)])
def test_nine_of_ten_intervals_must_share_a_rate(last, met):
    trials = [sweep(50, 100)] * 8 + [sweep(10, 20), sweep(*last)]
    assert targets.idle_sweeps(SimpleNamespace(idle_sweeps=lambda: trials)).met == met


@pytest.mark.parametrize("low, high, met", [
    (9000, 11000, True), (8000, 11000, False), (9000, 9900, False), (None, 11000, False)])
def test_the_planted_rate_must_lie_in_a_narrow_interval(low, high, met):
    assert targets.planted_sweep(SimpleNamespace(planted_sweep=lambda: sweep(low, high))).met == met


def test_only_the_measured_rows_are_replaced_unless_the_host_is_another():
    first, second, *_ = targets.CASES
    page = targets.update_page("Text.\n", "Host: A.", {first: [first, "old 1"],
                                                       second: [second, "old 2"]})
    same_host = targets.update_page(page, "Host: A.", {second: [second, "new 2"]})
    assert same_host == page.replace("old 2", "new 2")
    assert "old 1" not in targets.update_page(page, "Host: B.", {second: [second, "new 2"]})
