"""scripts/gate in scratch repositories: on the real sources, and on a stand-in whose exit codes
are scripted, for the outcomes that a real host does not give on demand."""

import json
import os
import shutil
import textwrap

import pytest

from documents import bare_point, document, latency, save
from support import SOURCE, run, wirebench, wirebench_json

STAND_IN = """#!/bin/bash
[[ $* == *--settle* ]] && echo settle >>calls || echo "${1/gate/ab}" >>calls
echo "$*" >>commands
[[ $1 == gate ]] || { echo "$RUN_WRITES" >"$5"; exit "$RUN"; }
git log -1 --format=%s "$3" >old-commit
codes=($AB)
exit "${codes[$(grep -vc run calls) - 1]}"
"""
STAND_IN_MAKEFILE = """all:
\tinstall -D stand-in "$(BUILD)/bin/wirebench"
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


def tells_of_regression(summary):
    return "regressed" in summary.read_text().replace("No point regressed", "")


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
    assert not tells_of_regression(summary) and "left inconclusive" in summary.read_text()

    unoptimised = run(repository.folder / "build/gate/tree/bin/wirebench", "run", "--save-baseline",
                      "lab", cwd=tmp_path, expect=2)
    assert "unoptimised, so it cannot save a baseline" in unoptimised.stderr

    body = text.index("{", text.index("wb_status wb_datagram_send(")) + 1
    source.write_text(
        text[:body] + "for (volatile int spin = 0; spin < 500000; spin++) {}" + text[body:])
    repository.commit("Slow down")
    done = repository.gate(*words, expect=1, **quick)
    assert [row.split()[0] for row in done.stdout.splitlines()
            if " regressed  " in row] == ["udp_send/128B"]
    assert "slower than v1" in done.stderr and tells_of_regression(summary)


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


def commands_with_risks(repository):
    commands = repository.read("commands").splitlines()
    return commands, [float(command.split("--risk ")[1].split()[0]) for command in commands]


@pytest.mark.parametrize("flags, whole", [((), 5), (("--risk", "1%"), 1), (("--risk=.5",), 0.5)])
def test_both_attempts_share_one_risk(scripted, flags, whole):
    scripted.gate("--", *flags, expect=4, AB="4 4")
    assert commands_with_risks(scripted)[1] == [whole / 2] * 2


def test_the_baseline_and_its_settling_share_that_risk_too(scripted):
    scripted.gate("--baseline", "lab", "--", "--size", 32, "--threshold", 7, expect=0, RUN="4",
                  AB="4 0 4 0")
    commands, risks = commands_with_risks(scripted)
    assert risks == [1] * 5 and all("--threshold 7" in command for command in commands)
    assert ["--size=32" in command for command in commands] == [True] * 3 + [False] * 2


def test_ab_settles_a_loss_in_the_baselines_run_but_no_other_trouble(scripted, tmp_path):
    old, new = save(tmp_path, old=document(latency("udp", 32, 1000)), new=document(
        bare_point("udp", "rtt", 32, "invalid", sent=9, received=8, lost=1)))
    verdicts = wirebench("compare", old, new, "--json", expect=4).stdout
    scripted.gate("--baseline", "lab", expect=0, RUN="3", RUN_WRITES=verdicts, AB="0 0")
    assert scripted.read("calls").split() == ["run", "ab", "settle"]
    scripted.gate("--baseline", "lab", expect=3, RUN="3")


@pytest.mark.parametrize("event, tags, reference", [
    ("pull_request", (), "main moves on"), ("push", (), "second"),
    ("push", ("v1", "v2"), "main moves on")])
def test_the_workflow_judges_a_merge_against_its_first_parent_and_a_tag_against_the_last(
        scripted, tmp_path, event, tags, reference):
    scripted.git("checkout", "-b", "topic")
    scripted.commit("proposed")
    scripted.git("checkout", "--detach", "v2")
    scripted.commit("main moves on")
    scripted.git("merge", "--no-ff", "--message", "merged", "topic")
    scripted.git("tag", "v3")
    if tags:
        scripted.git("tag", "--delete", *tags)
    workflow = (SOURCE / ".github/workflows/gate.yml").read_text()
    assert "fetch-depth: 0" in workflow
    step = textwrap.dedent(workflow.split("run: |\n")[1].split("\n\n")[0])
    run("bash", "-e", "-c", step, cwd=scripted.folder, env={
        "GITHUB_EVENT_NAME": event, "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "AB": "0"})
    assert scripted.read("old-commit").strip() == reference


def test_the_frozen_baseline_can_be_left_out(scripted):
    (scripted.folder / "baselines").mkdir()
    (scripted.folder / f"baselines/{os.uname().nodename}.json").touch()
    scripted.gate("--no-baseline", expect=0, RUN="2", AB="0")
    assert scripted.read("calls").split() == ["ab"]
    assert "not both" in scripted.gate("--no-baseline", "--baseline", "lab", expect=2).stderr


def test_the_reference_is_the_latest_tag_that_is_not_the_tree_itself(scripted):
    def reference(*words):
        (scripted.folder / "calls").write_text("")
        scripted.gate(*words, expect=0, AB="0")
        return scripted.read("old-commit").strip()

    assert reference() == "first"
    (scripted.folder / "stand-in").write_text(STAND_IN + "# edited\n")
    assert reference() == "second"
    assert reference("HEAD^") == "first"


def test_what_cannot_be_compared_exits_2_with_the_cause(scripted):
    assert "no ref v9" in scripted.gate("v9", expect=2).stderr
    assert "needs a percentage" in scripted.gate("--", "--risk", "low", expect=2).stderr
    assert "go after --" in scripted.gate("--bench", "send", expect=2).stderr
    (scripted.folder / "Makefile").write_text("all:\n\tfalse\n")
    assert "the working tree does not build" in scripted.gate(expect=2).stderr
    scripted.git("tag", "--delete", "v1", "v2")
    assert "no earlier tag" in scripted.gate(expect=2).stderr
