"""The manual's pages as cmark-gfm reads them, and the examples of each --help."""

import functools
import re
from collections import namedtuple
from xml.etree import ElementTree

from support import ROUNDTRIP, SOURCE, WIREBENCH, run

PAGES = ["README.md", *sorted(str(path.relative_to(SOURCE)) for folder in ("docs", "examples")
                              for path in (SOURCE / folder).rglob("*.md"))]

Block = namedtuple("Block", "line language text")
Command = namedtuple("Command", "where text")


@functools.cache
def _tree(page):
    done = run("cmark-gfm", "--extension", "table", "--to", "xml", "--sourcepos", SOURCE / page)
    return ElementTree.fromstring(done.stdout)


def nodes(page, kind):
    return _tree(page).findall(f".//{{*}}{kind}")


def blocks(page):
    return [Block(int(node.get("sourcepos").partition(":")[0]), node.get("info", ""), node.text)
            for node in nodes(page, "code_block")]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for heading in nodes(page, "heading"):
        words = "".join(node.text for node in heading.iter() if node.tag.endswith(("text", "code")))
        name = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
        found.add(next(anchor for anchor in (name, *(f"{name}-{n}" for n in range(1, 100)))
                       if anchor not in found))
    return found


def _is_whole(text):
    return not text.endswith("\\") and run("bash", "-n", input=text, expect=None).returncode == 0


def block_commands(page, block):
    """Every line of `sh` is part of a command. In `console`, a command follows `$ `."""
    prompt = {"sh": "", "console": "$ "}.get(block.language)
    if prompt is None:
        return []
    found, text = [], ""
    for number, line in enumerate(block.text.splitlines(), block.line + 1):
        if text:
            text += "\n" + line
        elif line.startswith(prompt) and not re.match(r"\s*(#|$)", line):
            where, text = f"{page}:{number}", line.removeprefix(prompt)
        if text and _is_whole(text):
            found.append(Command(where, text))
            text = ""
    assert not text, f"{where}: the command never ends"
    return found


def page_commands(page):
    return [command for block in blocks(page) for command in block_commands(page, block)]


def _helps():
    top = run(WIREBENCH, "--help").stdout
    names = re.findall(r"^  ([a-z]+)  ", top, re.MULTILINE)
    return {"wirebench": top, "roundtrip-1us": run(ROUNDTRIP, "--help").stdout,
            **{name: run(WIREBENCH, name, "--help").stdout for name in names}}


HELPS = _helps()


def help_commands(name):
    return [Command(f"the help of {name}", line.strip())
            for lines in re.findall(r"^Examples:\n((?:  .*\n)+)", HELPS[name], re.MULTILINE)
            for line in lines.splitlines()]
