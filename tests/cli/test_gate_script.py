"""scripts/gate in scratch repositories: on the real sources, and on a stand-in whose exit codes
are scripted, for the outcomes that a real host does not give on demand."""

import json
import os
import shutil

import pytest

from support import SOURCE, run, wirebench_json

STAND_IN = """#!/bin/bash
[[ $* == *--settle* ]] && echo settle >>calls || echo "$1" >>calls
[[ $1 == ab ]] || exit "$RUN"
eval "$3" --commit >old-commit
codes=($AB)
exit "${codes[$(grep -vc run calls) - 1]}"
"""
STAND_IN_MAKEFILE = """all:
\tmkdir -p "$(BUILD)/bin"
\tsed "2i [[ \\$$1 != --commit ]] || exec echo $$(git log -1 --format=%s)" stand-in \\
\t  >"$(BUILD)/bin/wirebench"
\tchmod +x "$(BUILD)/bin/wirebench"
"""


class Repository:
    def __init__(self, folder):
        self.folder = folder / "the repository"
        self.temporary = folder / "it's temporary"
        self.folder.mkdir()
        self.temporary.mkdir()
        self.git("init")

    def git(self, *words):
        return run("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *words,
                   cwd=self.folder, env={"GIT_CONFIG_GLOBAL": os.devnull}).stdout

    def commit(self, subject, tag=None):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        if tag:
            self.git("tag", tag)

    def gate(self, *words, expect, **env):
        done = run(self.folder / "scripts/gate", *words, expect=expect, timeout=1000,
                   env={"TMPDIR": str(self.temporary), "INSTALL_PACKAGES": "no", **env})
        assert len(self.git("worktree", "list").splitlines()) == 1
        assert not list(self.temporary.iterdir())
        return done

    def read(self, name):
        return (self.folder / name).read_text()


def test_a_harmless_commit_passes_and_a_slow_one_fails(tmp_path):
    repository = Repository(tmp_path)
    # Sockets of a run live in the temporary folder, and their paths have to be short.
    repository.temporary = tmp_path / "t"
    repository.temporary.mkdir()
    for name in "cmake", "include", "scripts", "src":
        shutil.copytree(SOURCE / name, repository.folder / name)
    for name in "CMakeLists.txt", "Makefile", ".gitignore":
        shutil.copy(SOURCE / name, repository.folder)
    repository.commit("Release", tag="v1")
    summary = tmp_path / "summary.md"
    # A threshold that no load on the test's host reaches, and a build that is quick.
    words = ("--summary", summary, "--", "--bench", "send", "--transport", "udp,shm",
             "--size", 128, "--threshold", 200)
    quick = {"CMAKE_FLAGS": "-DWB_PLUGINS=OFF -DWB_LTO=OFF -DCMAKE_C_FLAGS_RELEASE=-O0"}

    # A baseline from elsewhere is inconclusive, which `ab` has to settle.
    stored = wirebench_json("run", "--bench", "send", "--transport", "udp", "--size", 128)
    stored["host"]["name"] = "elsewhere"
    (repository.folder / "baselines").mkdir()
    (repository.folder / f"baselines/{os.uname().nodename}.json").write_text(json.dumps(stored))

    source = repository.folder / "src/transport/socket/datagram.c"
    text = source.read_text() + "/* Harmless. */\n"
    source.write_text(text)
    repository.commit("Add a comment")
    assert "gate: passed" in repository.gate(*words, expect=0, **quick).stderr
    assert "regressed" not in summary.read_text() and "left inconclusive" in summary.read_text()

    unoptimised = run(repository.folder / "build/gate/tree/bin/wirebench", "run", "--save-baseline",
                      "lab", cwd=tmp_path, expect=2)
    assert "unoptimised, so it cannot save a baseline" in unoptimised.stderr

    body = text.index("{", text.index("wb_status wb_datagram_send(")) + 1
    source.write_text(
        text[:body] + "for (volatile int spin = 0; spin < 500000; spin++) {}" + text[body:])
    repository.commit("Dawdle")
    done = repository.gate(*words, expect=1, **quick)
    assert [row.split()[0] for row in done.stdout.splitlines()
            if " regressed  " in row] == ["udp_send/128B"]
    assert "slower than v1" in done.stderr and "regressed" in summary.read_text()


@pytest.fixture
def scripted(tmp_path):
    repository = Repository(tmp_path)
    (repository.folder / "scripts").mkdir()
    shutil.copy(SOURCE / "scripts/gate", repository.folder / "scripts")
    (repository.folder / "stand-in").write_text(STAND_IN)
    (repository.folder / "Makefile").write_text(STAND_IN_MAKEFILE)
    repository.commit("first", tag="v1")
    repository.commit("second", tag="v2")
    return repository


@pytest.mark.parametrize("baseline, ab, calls, expected", [
    (None, "0", "ab", 0), (None, "1", "ab", 1), (None, "3", "ab", 3), (None, "4 0", "ab ab", 0),
    (None, "4 1", "ab ab", 1), (None, "4 4", "ab ab", 4), (0, "0", "run ab", 0),
    (0, "1", "run ab", 1), (1, "0", "run ab", 1), (2, "", "run", 2),
    (4, "0 0", "run ab settle", 0), (4, "0 1", "run ab settle", 1),
    (4, "0 4 4", "run ab settle settle", 4)])
def test_ab_settles_the_baseline_and_is_repeated_once(scripted, baseline, ab, calls, expected):
    if baseline is not None:
        (scripted.folder / "baselines").mkdir()
        (scripted.folder / f"baselines/{os.uname().nodename}.json").touch()
    scripted.gate(expect=expected, RUN=str(baseline), AB=ab)
    assert scripted.read("calls").split() == calls.split()


def test_the_frozen_baseline_can_be_left_out(scripted):
    (scripted.folder / "baselines").mkdir()
    (scripted.folder / f"baselines/{os.uname().nodename}.json").touch()
    scripted.gate("--no-baseline", expect=0, RUN="2", AB="0")
    assert scripted.read("calls").split() == ["ab"]
    assert "not both" in scripted.gate("--no-baseline", "--baseline", "lab", expect=2).stderr


def test_the_yardstick_is_the_latest_tag_that_is_not_the_tree_itself(scripted):
    def yardstick(*words):
        (scripted.folder / "calls").write_text("")
        scripted.gate(*words, expect=0, AB="0")
        return scripted.read("old-commit").strip()

    assert yardstick() == "first"
    (scripted.folder / "stand-in").write_text(STAND_IN + "# edited\n")
    assert yardstick() == "second"
    assert yardstick("HEAD^") == "first"


def test_what_cannot_be_compared_exits_2_with_the_cause(scripted):
    assert "no ref v9" in scripted.gate("v9", expect=2).stderr
    assert "go after --" in scripted.gate("--bench", "send", expect=2).stderr
    (scripted.folder / "Makefile").write_text("all:\n\tfalse\n")
    assert "the working tree does not build" in scripted.gate(expect=2).stderr
    scripted.git("tag", "--delete", "v1", "v2")
    assert "no earlier tag" in scripted.gate(expect=2).stderr
