"""The outcomes as text for a terminal, and as the table of docs/performance.md."""

import math
import textwrap
from collections.abc import Sequence

from .model import Outcome, Row

HEADINGS = ("Ours", "Against", "Target", "Measured", "Spread", "Verdict", "Figures")
WIDTHS = (52, 23, 16, 10, 15, 7, 0)
BEGIN, END = "<!-- table: written by make bench -->", "<!-- end of table -->"

SCALES = {"ns": ((1e6, " ms"), (1e3, " µs")), "/s": ((1e6, " M/s"), (1e3, " k/s"))}


def number(value: float) -> str:
    return f"{value:.3g}" if value < 999 else f"{value:,.0f}"


def quantity(value: float, unit: str) -> str:
    for scale, name in SCALES.get(unit, ()):
        if value >= scale:
            return number(value / scale) + name
    return f"{number(value)} {unit}".strip()


def measured(row: Row, value: float) -> str:
    return number(value) if row.against else quantity(value, row.unit)


def target_text(row: Row) -> str:
    if row.target is None:
        return "none"
    low, high = row.target.low, row.target.high
    if math.isinf(low):
        return f"at most {measured(row, high)}"
    return f"at least {measured(row, low)}" if math.isinf(high) else f"{low:g} to {high:g}"


def cells(outcome: Outcome, mark: str = "") -> list[str]:
    row = outcome.row
    start = [row.name + (", loopback only" if row.loopback_only else "") + mark,
             row.against, target_text(row)]
    if outcome.failure:
        return [*start, "", "", outcome.verdict, ""]
    spread = ""
    if len(outcome.values) > 1 and row.unit:
        spread = f"{measured(row, min(outcome.values))} to {measured(row, max(outcome.values))}"
    figures = [f"worst: {outcome.label}"] if outcome.label else []
    if outcome.against is not None:
        figures.append(f"{quantity(outcome.ours, row.unit)} against "
                       f"{quantity(outcome.against, row.unit)}")
    return [*start, measured(row, outcome.value), spread, outcome.verdict, "; ".join(figures)]


def aligned(texts: Sequence[str]) -> str:
    return " ".join(text.ljust(width) for text, width in zip(texts, WIDTHS)).rstrip()


def terminal(outcome: Outcome) -> str:
    remark = textwrap.wrap(outcome.failure or outcome.row.note, 116, initial_indent="    ",
                           subsequent_indent="    ")
    return "\n".join([aligned(cells(outcome)), *remark])


def markdown_rows(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]


def markdown(outcomes: Sequence[Outcome], caption: str) -> str:
    notes = list(dict.fromkeys(outcome.row.note for outcome in outcomes if outcome.row.note))
    rows = []
    for outcome in outcomes:
        note = outcome.row.note
        rows.append(cells(outcome, f" ({notes.index(note) + 1})" if note else ""))
    return "\n".join([textwrap.fill(caption, 100), "", *markdown_rows(HEADINGS, rows),
                      "", *(f"{at}. {note}" for at, note in enumerate(notes, 1))])


def splice(page: str, table: str, begin: str = BEGIN) -> str:
    """Replaces what stands between the page's marks. A page without them gains them at its end."""
    before, _, rest = page.partition(begin)
    after = rest.partition(END)[2] or "\n"
    return f"{before}{begin}\n\n{table}\n\n{END}{after}"
