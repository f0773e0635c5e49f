"""`wirebench gate` in real repositories. Every call also checks that no byte of them changed."""

import fcntl
import json
import os
import shutil
import signal
import textwrap
from pathlib import Path

import pytest

from repositories import MAKE, QUICK, SLOW, Repository, compile_planted, new_repository
from support import SOURCE, WIREBENCH, points, run, started, wait_until, wirebench


@pytest.fixture(scope="module")
def planted_object(tmp_path_factory):
    return compile_planted(tmp_path_factory.mktemp("object"))


@pytest.fixture
def repository(tmp_path_factory, planted_object):
    return new_repository(tmp_path_factory, planted_object)


def gate(repository, *words, base="HEAD", build=MAKE, **options):
    return repository.wirebench("gate", "--base", base, *build, *QUICK, *words, **options)


def test_an_uncommitted_slowdown_fails_and_is_added_to_the_summary(repository, tmp_path):
    summary = tmp_path / "summary.md"
    gate(repository, "--summary", summary, expect=0)
    passed = summary.read_text()
    assert "planted_send/32B" in passed and "No point regressed" in passed
    assert "Old is commit" not in passed, "that would be the commit of wirebench"
    repository.plant(SLOW)
    verdicts = json.loads(
        gate(repository, "--summary", summary, "--json", expect=1, below="lib").stdout)
    assert list(points(verdicts)) == ["planted_send/32B"]
    assert verdicts["labels"]["base"] == repository.git("rev-parse", "HEAD")
    assert summary.read_text().startswith(passed) and "**regressed**" in summary.read_text()


def files_seen(repository, tmp_path, look, **options):
    """What a shell command prints in the working tree's checkout, and in the base's."""
    seen = tmp_path / "seen"
    seen.write_text("")
    build = ("--build", f'{{ {look}; echo ==; }} >>"$SEEN"; make', *MAKE[2:])
    gate(repository, "--rounds", 1, build=build, expect=4, SEEN=str(seen), **options)
    return [part.split() for part in seen.read_text().split("==")[:2]]


def test_the_working_tree_is_copied_as_it_is_but_for_ignored_files(repository, tmp_path):
    for name in "deleted", "staged":
        repository.write(f"notes/{name}", "old\n")
    repository.commit("second")
    repository.git("tag", "--annotate", "--message", "release", "v1")
    (repository.folder / "notes/deleted").unlink()
    repository.write("notes/staged", "staged\n")
    repository.git("add", "notes/staged")
    repository.write("notes/staged", "edited\n")
    repository.write("notes/un tracked", "untracked\n")
    repository.write("notes/build", "ignored\n")
    (repository.folder / "notes/z").symlink_to("staged")
    # The variables are those that a hook gets.
    assert files_seen(repository, tmp_path, "cat notes/*; git describe --dirty; git add --all",
                      GIT_DIR=".git", GIT_INDEX_FILE=".git/index") == [
        ["edited", "untracked", "edited", "v1-dirty"], ["old", "old", "v1"]]


def test_each_side_has_its_own_state_of_a_submodule(repository, tmp_path):
    inner = Repository(tmp_path / "inner", None)
    inner.write("version", "one\n")
    inner.git("init")
    inner.commit("one")
    repository.git("submodule", "add", inner.folder, "third party")
    repository.commit("second")
    inner.folder = repository.folder / "third party"
    inner.write("version", "two\n")
    inner.commit("two")
    inner.write("wip", "more\n")
    look = "cat third*/*"
    assert files_seen(repository, tmp_path, look) == [["two", "more"], ["one"]]
    repository.git("rm", "--force", "third party")
    assert files_seen(repository, tmp_path, look) == [[], ["one"]]


def test_a_linked_worktree_and_a_shallow_clone_will_do(repository, tmp_path):
    first = repository.git("rev-parse", "HEAD")
    repository.commit("second")
    look = "git log --format=%s"
    repository.git("worktree", "add", tmp_path / "linked")
    assert files_seen(Repository(tmp_path / "linked", repository.temporary), tmp_path, look,
                      base="HEAD^") == [["second", "first"], ["first"]]
    repository.git("clone", "--depth", 1, repository.folder.as_uri(), tmp_path / "clone")
    clone = Repository(tmp_path / "clone", repository.temporary)
    assert "git fetch --unshallow" in gate(clone, base="HEAD^", expect=2).stderr
    clone.git("fetch", "--depth", 1, "origin", first)
    assert files_seen(clone, tmp_path, look, base="FETCH_HEAD") == [["second"], ["first"]]


@pytest.mark.parametrize("make", ["make", "make LIBS=build/lib",
                                  "make LIBS=out 'RPATH=-Wl,-rpath,\"$$PWD/out\"'"])
def test_each_side_loads_its_own_library_and_not_the_one_that_the_user_built(repository, make):
    repository.write(".gitignore", "build\nout\n")
    run("make", "LIBS=build/lib", cwd=repository.folder)
    repository.plant(SLOW)
    search = "" if "rpath" in make else str(repository.folder / "build/lib")
    gate(repository, build=("--build", make, *MAKE[2:]), expect=1, LD_LIBRARY_PATH=search)


def test_an_installed_copy_of_the_library_cannot_pass_for_both_builds(repository, tmp_path):
    installed = tmp_path / "installed"
    run("make", f"LIBS={installed}", cwd=repository.folder)
    (installed / "libmine.so").rename(installed / "libmine.so.1.2")
    (installed / "libmine.so").symlink_to("libmine.so.1.2")
    repository.plant(SLOW)
    build = ("--build", "make LIBS=build/lib", *MAKE[2:])
    said = gate(repository, build=build, expect=2, LD_LIBRARY_PATH=str(installed)).stderr
    assert f"loaded {installed}/libmine.so.1.2, and not each its own build/lib/libmine.so" in said
    gate(repository, build=build, expect=1, LD_LIBRARY_PATH=f"build/lib:{installed}")


def test_ab_refuses_copies_of_a_plugin_that_pass_over_the_library_beside_them(repository):
    for version, planted in (("v1", ""), ("v2", SLOW)):
        repository.plant(planted)
        run("make", "-B", f'RPATH=-Wl,--disable-new-dtags,-rpath,"{repository.folder}/build"',
            cwd=repository.folder)
        shutil.copytree(repository.folder / "build", repository.folder / version)
    said = repository.wirebench("ab", "--old", "v1/mine.so", "--new", "v2/mine.so", *QUICK,
                                expect=2).stderr
    assert "build/libmine.so, and not each its own libmine.so" in said


def test_a_build_that_may_use_the_users_own_files_gets_a_warning(repository):
    def warnings(command):
        done = gate(repository, "--rounds", 1, "--json", build=("--build", command, *MAKE[2:]),
                    expect=4)
        return [warning["text"] for warning in json.loads(done.stdout).get("warnings", [])
                if warning["kind"] == "unclean_build"]

    assert not warnings(f'make "OTHER={repository.folder}-tools"')
    [named] = warnings(f'make "SOURCES={repository.folder}"')
    assert "--build names" in named
    repository.write(".gitignore", "")
    run("make", cwd=repository.folder)
    [copied] = warnings("make")
    assert "git does not ignore build/mine.so" in copied


def test_report_opens_the_last_verdicts(repository, tmp_path):
    env = {"XDG_STATE_HOME": str(tmp_path)}
    run("make", cwd=repository.folder)
    repository.wirebench("ab", "--old", "build/mine.so", "--new", "build/mine.so", "--bench",
                         "send", "--size", 64, "--rounds", 1, expect=4, **env)
    report = ("report", "--format", "md", "--out", "-")
    assert "planted_send/64B" in repository.wirebench(*report, expect=0, **env).stdout
    printed = json.loads(gate(repository, "--rounds", 1, "--json", expect=4, **env).stdout)
    assert json.loads((tmp_path / "wirebench/gate.json").read_text()) == printed
    assert "planted_send/32B" in repository.wirebench(*report, expect=0, **env).stdout


def test_a_python_plugin_needs_no_build(repository):
    shutil.copy(SOURCE / "examples/python/datagrams.py", repository.folder / "mine.py")
    repository.commit("second")
    done = repository.wirebench("gate", "--base", "main", "--plugin", "mine.py", "--bench", "rtt",
                                "--size", 32, "--count", 20, "--rounds", 1, "--json", expect=4)
    assert points(json.loads(done.stdout))["mine_rtt/32B"]["pairs"] == 1


def test_the_cache_serves_the_same_commit_and_command_only(repository, tmp_path):
    def builds_base(command):
        return "building HEAD" in gate(repository, "--cache", tmp_path / "cache", "--rounds", 1,
                                       build=("--build", command, *MAKE[2:]), expect=4).stderr

    assert [builds_base(command) for command in ("make", "make", "make -s")] == [True, False, True]
    repository.commit("second")
    assert builds_base("make -s")


def test_a_cached_build_that_another_gate_uses_is_left_alone(repository, tmp_path):
    def said(command):
        return gate(repository, "--cache", tmp_path / "cache", "--rounds", 1,
                    build=("--build", command, *MAKE[2:]), expect=4).stderr

    said("make")
    [folder] = (tmp_path / "cache").iterdir()
    held = os.open(folder, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_SH)
    assert "another gate has it" in said("make -s")
    os.close(held)
    assert "building HEAD" not in said("make")


def test_the_cache_serves_the_same_variables_and_folder_only(repository, tmp_path):
    def builds_base(cache="cache", **env):
        return "building HEAD" in gate(repository, "--cache", tmp_path / cache, "--rounds", 1,
                                       build=("--build", "make $MODE", *MAKE[2:]), expect=4,
                                       **env).stderr

    assert builds_base() and not builds_base(JOB="2")
    assert builds_base(CFLAGS="-O0") and builds_base(CFLAGS="-O0", MODE="-s")
    (tmp_path / "cache").rename(tmp_path / "moved")
    assert builds_base("moved", CFLAGS="-O0", MODE="-s")


@pytest.mark.parametrize("command", ["gate --base HEAD^", "bisect --good HEAD^"])
def test_what_cannot_be_built_exits_2_with_the_cause(repository, tmp_path, command):
    def refusal(*words):
        return repository.wirebench(*command.split(), *words, expect=2).stderr

    assert "no ref HEAD^" in refusal(*MAKE)
    repository.commit("second")
    failed = refusal("--build", "seq 1000; exit 7", *MAKE[2:])
    assert "does not build" in failed and "exited with 7" in failed
    assert "\n971\n" in failed and "\n1000\n" in failed and "\n970\n" not in failed
    missing = refusal("--build", "echo did nothing", *MAKE[2:])
    assert "has no build/mine.so" in missing and "did nothing" in missing
    assert "cannot load a plugin" in refusal("--build", "true", "--plugin", "Makefile")
    assert "from the top" in refusal("--build", "make", "--plugin", "/tmp/mine.so")
    assert "give --build" in refusal(*MAKE[2:])
    assert "Git repository" in wirebench(
        *command.split(), *MAKE, cwd=tmp_path, expect=2,
        env={"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)}).stderr


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize("command, during", [
    ("gate --base HEAD", "build"), ("gate --base HEAD", "round"), ("bisect --good HEAD^", "build")])
def test_ctrl_c_ends_the_build_and_leaves_nothing(repository, tmp_path, command, during):
    repository.commit("second")
    note = tmp_path / "pid"
    build = 'sleep 100 & echo $! >"$NOTE"; wait' if during == "build" else "make"
    before = repository.state()
    with started(WIREBENCH, *command.split(), "--build", build, *MAKE[2:], "--bench", "rtt",
                 "--size", 32, "--wait", "block", "--duration", "10s", cwd=repository.folder,
                 env=repository.environment(NOTE=str(note)), start_new_session=True) as process:
        # A round's folders come after the two of the builds.
        wait_until(lambda: note.exists() and note.read_text() if during == "build"
                   else sum(map(Path.is_dir, repository.temporary.iterdir())) > 2, f"a {during}")
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == 3 and process.stdout.read() == ""
    assert during == "round" or has_ended(int(note.read_text()))
    assert repository.state() == before and not list(repository.temporary.iterdir())


def commands_of(template, opening):
    """The lines that are indented below `opening`."""
    block = (SOURCE / "examples/ci" / template).read_text().split(opening)[-1].splitlines()
    indent = block[0][:-len(block[0].lstrip())]
    return textwrap.dedent("\n".join(line for line in block if line.startswith(indent)))


@pytest.mark.parametrize("template, opening", [("github.yml", "run: |\n"),
                                               ("gitlab.yml", "    - |\n")])
def test_the_workflow_templates_judge_a_proposed_change(repository, tmp_path, template, opening):
    base = repository.git("rev-parse", "HEAD")
    repository.git("checkout", "-b", "topic")
    repository.plant("cpu_us=1000")
    repository.commit("proposed")
    repository.commit("and more")
    if template == "github.yml":
        repository.git("checkout", "--detach", "main")
        repository.git("merge", "--no-ff", "--message", "merged", "topic")
    depth = 2 if template == "github.yml" else 1
    repository.git("clone", "--depth", depth, repository.folder.as_uri(), tmp_path / "job")
    summary = tmp_path / "job/summary.md"
    run("sh", "-e", "-c", commands_of(template, opening), cwd=tmp_path / "job", expect=1,
        env=repository.environment(PATH=f"{WIREBENCH.parent}:{os.environ['PATH']}",
                                   GITHUB_STEP_SUMMARY=str(summary),
                                   CI_MERGE_REQUEST_DIFF_BASE_SHA=base))
    assert "**regressed**" in summary.read_text()
