"""Reads what argp prints for --help."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

# Where argp starts the text of an option.
TEXT_COLUMN = 29
NAME = r"(--[\w-]+)(?:=(\S*[^\s,]))?"
FLAG = re.compile(rf"  (?:(?P<short>-.)(?: \S+)?, |    )(?P<names>{NAME}(?:, {NAME})*)(?P<text>.*)")
CHOICES = re.compile(r"[a-z_0-9]+(?:\|[a-z_0-9]+)+")
# A help text that opens with "spin, yield or block" names the values of its flag.
LISTED = re.compile(r"[a-z_]+(?:(?:,| or| and) [a-z_]+)+(?=[:;.]|$)")


@dataclass
class Entry:
    """A flag, or the name of a command."""

    names: list[str]
    text: str
    heading: str
    short: str = ""
    value: str = ""
    choices: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def takes_list(self) -> bool:
        return "," in self.value


@dataclass
class Help:
    words: tuple[str, ...]
    usages: list[str]
    summary: str
    examples: list[str]
    entries: list[Entry]
    epilogue: list[str]
    transports: list[str] = field(default_factory=list)

    @property
    def flags(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.name.startswith("-")]

    @property
    def commands(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.name.startswith("-")]

    @property
    def operands(self) -> str:
        return " ".join(usage.partition("[OPTION...]")[2] for usage in self.usages)

    @property
    def operand_choices(self) -> list[str]:
        return self.transports if "[TRANSPORT..]" in self.operands else choices_in(self.operands)


def choices_in(text: str) -> list[str]:
    found = CHOICES.search(text)
    return found[0].split("|") if found else []


def output_of(programs: Path, program: str, *words: str) -> str:
    return subprocess.run([programs / program, *words], check=True, stdout=subprocess.PIPE,
                          env={**os.environ, "ARGP_HELP_FMT": "", "WIREBENCH_PLUGIN_PATH": ""},
                          encoding="utf-8").stdout


def transport_names(programs: Path) -> list[str]:
    listing = json.loads(output_of(programs, "wirebench", "list", "--json"))
    return [transport["name"] for transport in listing["transports"]]


def parse_entries(lines: list[str]) -> list[Entry]:
    entries: list[Entry] = []
    heading = ""
    for line in lines:
        if not line.strip():
            heading = "Help"  # Only argp's own flags follow a blank line with no heading.
        elif line.startswith(" " * TEXT_COLUMN):
            entries[-1].text = f"{entries[-1].text} {line.strip()}".strip()
        elif flag := FLAG.fullmatch(line):
            names, values = zip(*re.findall(NAME, flag["names"]))
            entries.append(Entry(list(names), flag["text"].strip(), heading, flag["short"] or "",
                                 values[0]))
        elif line.startswith("  "):
            name, _, text = line.strip().partition(" ")
            entries.append(Entry([name], text.strip(), heading))
        else:
            heading = line.strip(" :")
    for entry in entries:
        if entry.value:
            listed = LISTED.match(re.sub(r" \(.*?\)", "", entry.text))
            entry.choices = choices_in(entry.value) or (
                re.split(r", | or | and ", listed[0]) if listed else choices_in(entry.text))
    return entries


def read_help(programs: Path, *words: str) -> Help:
    opening, *paragraphs = output_of(programs, *words, "--help").strip().split("\n\n")
    # argp lists --version last, and the closing text follows it.
    end = next(at for at, text in enumerate(paragraphs) if "-V, --version" in text) + 1
    usages: list[str] = []
    summary: list[str] = []
    for line in opening.splitlines():
        if usage := re.match(r"(?:Usage|  or): +(.*)", line):
            usages.append(usage[1])
        elif line.startswith(" ") and not summary:
            usages[-1] += f" {line.strip()}"
        else:
            summary.append(line)
    examples = [line.strip() for line in paragraphs[0].splitlines()[1:]]
    entries = parse_entries("\n\n".join(paragraphs[1:end]).splitlines())
    return Help(words, usages, " ".join(summary), examples, entries, paragraphs[end:])
