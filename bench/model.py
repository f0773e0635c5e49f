"""What a row of the table is, and how its figures are paired and judged."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from .rig import Failure, Rig


class Probe(Protocol):
    """One run of a program. Probes that are equal run once in a pass, whichever rows read them."""

    def measure(self, rig: Rig) -> Any:
        """Gives whatever its figures read, or raises Failure."""


@dataclass(frozen=True)
class Figure:
    probe: Probe
    read: Callable[[Any], float] = float


@dataclass(frozen=True)
class Case:
    """With `against` the value is a ratio; without, it is our figure itself."""

    ours: Figure
    against: Figure | None = None
    label: str = ""


@dataclass(frozen=True)
class Target:
    low: float = -math.inf
    high: float = math.inf

    def margin(self, value: float) -> float:
        """Negative for a miss."""
        return min(value - self.low, self.high - value)


@dataclass(frozen=True)
class Row:
    """A row with several cases shows the worst. `unit` is that of the figures.

    `loopback_only` marks a figure that needs packets to cross the kernel unsplit."""

    name: str
    against: str
    target: Target | None
    unit: str
    cases: Sequence[Case]
    note: str = ""
    summarise: Callable[[Sequence[float]], float] = statistics.median
    loopback_only: bool = False


@dataclass(frozen=True)
class Group:
    """Rows whose probes take turns. Fixed passes are part of a target, and no flag moves them."""

    rows: Sequence[Row]
    passes: int
    fixed: bool = False


@dataclass(frozen=True)
class Outcome:
    row: Row
    failure: str = ""
    label: str = ""
    value: float = math.nan
    values: Sequence[float] = field(default_factory=list)
    ours: float = math.nan
    against: float | None = None

    @property
    def verdict(self) -> str:
        if self.failure:
            return "FAILED"
        if self.row.target is None:
            return ""
        return "met" if self.row.target.margin(self.value) >= 0 else "MISSED"


Readings = Mapping[Probe, Sequence[Any] | Failure]


def take_readings(rig: Rig, rows: Sequence[Row], passes: int) -> Readings:
    """Every other pass runs backwards, so that a drift of the host favours neither side."""
    probes = list(dict.fromkeys(figure.probe for row in rows for case in row.cases
                                for figure in (case.ours, case.against) if figure))
    readings: dict[Probe, list[Any]] = {probe: [] for probe in probes}
    failures: dict[Probe, Failure] = {}
    for _ in range(passes):
        for probe in probes:
            if probe not in failures:
                try:
                    readings[probe].append(probe.measure(rig))
                except Failure as failure:
                    failures[probe] = failure
        probes.reverse()
    return {**readings, **failures}


def series(figure: Figure, readings: Readings) -> list[float]:
    taken = readings[figure.probe]
    if isinstance(taken, Failure):
        raise taken
    return [figure.read(reading) for reading in taken]


def judge_case(row: Row, case: Case, readings: Readings) -> Outcome:
    values = ours = series(case.ours, readings)
    against = None
    if case.against:
        theirs = series(case.against, readings)
        if min(theirs) <= 0:
            raise Failure(f"{row.against} gave {min(theirs)}")
        values = [mine / other for mine, other in zip(ours, theirs, strict=True)]
        against = statistics.median(theirs)
    return Outcome(row, label=case.label, value=row.summarise(values), values=values,
                   ours=statistics.median(ours), against=against)


def judge(row: Row, readings: Readings) -> Outcome:
    try:
        outcomes = [judge_case(row, case, readings) for case in row.cases]
    except Failure as failure:
        return Outcome(row, failure=str(failure))
    return min(outcomes, key=lambda outcome: (row.target or Target()).margin(outcome.value))
