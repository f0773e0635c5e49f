"""A manual page: the flags from --help, then the command's page of docs/. cmark-gfm writes roff."""

import re
import subprocess
from pathlib import Path

from .helptext import Entry, Help

# The page of docs/ for a manual page. Any other takes the page of its command's name, if any.
TOPICS = {"wirebench": "commands", "wirebench-run": "method", "wirebench-report": "reports",
          "wirebench-tune": "tuning", "wirebench-check": "plugins", "wirebench-ddsperf": "rtps",
          "wirebench-ab": "gating", "wirebench-compare": "baselines",
          "roundtrip-1us": "roundtrip"}

TABLE = re.compile(r"^(\|.*)\n\|[-:| ]+\n((?:\|.*\n)+)", re.MULTILINE)
FENCED = re.compile(r"(^```.*?^```)", re.MULTILINE | re.DOTALL)


def name_of(help: Help) -> str:
    return "-".join(help.words)


def roff(text: str) -> str:
    plain = " ".join(text.split()).replace("\\", r"\e").replace("-", r"\-")
    return r"\&" + re.sub(r"`([^`]*)`", r"\\fB\1\\fR", plain)


def table_as_list(table: re.Match[str]) -> str:
    """Tables of sentences do not fit a terminal."""
    def cells(row: str) -> list[str]:
        return [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]

    headings = cells(table[1])[1:]
    items = []
    for first, *rest in map(cells, table[2].splitlines()):
        if len(headings) > 1:
            rest = [f"{heading}: {cell}" for heading, cell in zip(headings, rest) if cell]
        items.append(f"- {first}: {'; '.join(rest)}\n")
    return "".join(items)


def for_terminal(prose: str) -> str:
    prose = re.sub(r"!\[[^]]*\]\([^)]*\)", "", prose)
    return TABLE.sub(table_as_list, prose)


def topic(page: Path) -> str:
    body = page.read_text("utf-8").partition("\n")[2]
    pieces = FENCED.split(body)
    pieces[::2] = map(for_terminal, pieces[::2])
    return subprocess.run(["cmark-gfm", "--to", "man"], input="".join(pieces), check=True,
                          stdout=subprocess.PIPE, encoding="utf-8").stdout.rstrip()


def entry_lines(entries: list[Entry]) -> list[str]:
    lines, heading = [], ""
    for entry in entries:
        if entry.heading != heading:
            lines.append(f".SS {roff(entry.heading)}")
        heading = entry.heading
        names = ", ".join(filter(None, (entry.short, *entry.names)))
        value = rf" \fI{roff(entry.value)}\fR" if entry.value else ""
        lines += [".TP", rf"\fB{roff(names)}\fR{value}", roff(entry.text)]
    return lines


def page(help: Help, summary: str, others: list[Help], docs: Path, version: str) -> str:
    name = name_of(help)
    lines = [f'.TH {name.upper()} 1 "" "wirebench {version}" "wirebench manual"', ".nh", ".ad l",
             ".SH NAME", rf"{name} \- {roff(summary)}",
             ".SH SYNOPSIS", "\n.br\n".join(map(roff, help.usages)),
             ".SH DESCRIPTION", "\n.PP\n".join(map(roff, [help.summary, *help.epilogue])),
             ".SH EXAMPLES", "\n.br\n".join(map(roff, help.examples))]
    if help.commands:
        lines += [".SH COMMANDS", *entry_lines(help.commands)]
    lines += [".SH OPTIONS", *entry_lines(help.flags)]
    notes = docs / f"{TOPICS.get(name, help.words[-1])}.md"
    if notes.exists():
        lines += [".SH NOTES", topic(notes)]
    lines += [".SH SEE ALSO",
              ",\n".join(rf"\fB{roff(name_of(other))}\fR(1)" for other in others if other != help),
              ".PP", r"The whole manual is in \fIshare/doc/wirebench\fR of the installation."]
    return "\n".join(lines) + "\n"
