"""The manual pages as man shows them, and completion as the real shells do it."""

import os
import pty
import re
import select
import sys

import pytest

from support import BUILD, ROUNDTRIP, SANITISED, SOURCE, WIREBENCH, run, started, wirebench

sys.path.insert(0, str(SOURCE / "scripts"))
from manual.man import TOPICS  # noqa: E402

pytestmark = pytest.mark.skipif(SANITISED, reason="a sanitised build has no manual")
SHARE = BUILD / "share"
COMMANDS = re.findall(r"^  ([a-z]+)  ", wirebench("--help").stdout, re.MULTILINE)
assert "run" in COMMANDS


def page(name):
    done = run("man", "--warnings", "--local-file", SHARE / "man" / "man1" / f"{name}.1",
               env={"MANWIDTH": "80", "LC_ALL": "C.UTF-8"})
    assert done.stderr == ""
    return " ".join(done.stdout.split())


@pytest.mark.parametrize("words", [(WIREBENCH,), (ROUNDTRIP,), *((WIREBENCH, c) for c in COMMANDS)],
                         ids=lambda words: os.path.basename(words[-1]))
def test_a_page_has_every_word_of_the_help_and_no_roff_warning(words):
    shown = page("-".join(map(os.path.basename, words)))
    without_headings = re.sub(r"(?m)^Usage:|^Examples:|^ \w.*:$", "", run(*words, "--help").stdout)
    said = set(re.findall(r"[\w-]{3,}", without_headings))
    assert "--help" in said and not {word for word in said if word not in shown}


@pytest.mark.parametrize("name", TOPICS)
def test_a_page_holds_its_part_of_the_docs(name):
    heading = re.search(r"^## (.*)", (SOURCE / "docs" / f"{TOPICS[name]}.md").read_text(), re.M)[1]
    assert heading.replace("`", "") in page(name).partition("NOTES")[2]


def test_the_page_of_smoke_says_how_to_read_it():
    shown = page("wirebench-smoke").lower()
    for phrase in ("queueing", "equal counts", "does not measure"):
        assert phrase in shown


SETUP = {
    "bash": (("bash", "--norc", "-i"),
             f"for f in {SHARE}/bash-completion/completions/*; do . $f; done"),
    "zsh": (("zsh", "-f", "-i"),
            f"fpath=({SHARE}/zsh/site-functions $fpath); autoload compinit; compinit -D -u")}


def type_into(shell, folder, lines):
    """Gives each line as the shell runs it after a Tab. The programs are functions that echo."""
    words, setup = SETUP[shell]
    ours, theirs = pty.openpty()
    with started("setsid", "--ctty", *words, stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder,
                 env={"TERM": "dumb", "HOME": str(folder), "INPUTRC": "/dev/null"}):
        def await_text(pattern):
            seen = ""
            while not (found := re.search(pattern, seen)):
                assert select.select([ours], [], [], 30)[0], seen
                seen += os.read(ours, 4096).decode()
            return found

        echo = '{ echo "ran<$*>"; }'
        os.write(ours, f"{setup}; wirebench() {echo}; roundtrip-1us() {echo}; "
                       "PS1=$((6 * 7))ready\n".encode())
        await_text("42ready")
        for line in lines:
            os.write(ours, f"{line}\t\n".encode())
            yield await_text(r"(?s)ran<([^$>]*)>.*42ready")[1].rstrip("/,")
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("shell", SETUP)
def test_tab_completes_commands_flags_values_and_files(shell, tmp_path):
    (tmp_path / "old.json").touch()
    (tmp_path / "other").mkdir()
    cases = {
        "wirebench sm": "smoke",
        "wirebench sweep uds_f": "sweep uds_fs",
        "wirebench run --qui": "run --quick",
        "wirebench run --transport uds_a": "run --transport uds_abstract",
        "wirebench run --transport=shm,pu": "run --transport=shm,pulse",
        "wirebench run --bench fr": "run --bench fragmented",
        "wirebench sweep --wait bl": "sweep --wait block",
        "wirebench run --size 256": "run --size 256KiB",
        "wirebench run --rounds ol": "run --rounds ol",
        "wirebench run --baseline-dir o": "run --baseline-dir other",
        "wirebench report --format ht": "report --format html",
        "wirebench compare ol": "compare old.json",
        "wirebench tune st": "tune status",
        "roundtrip-1us --role po": "--role pong",
        "roundtrip-1us --hgrm ol": "--hgrm old.json",
    }
    assert dict(zip(cases, list(type_into(shell, tmp_path, cases)))) == cases
