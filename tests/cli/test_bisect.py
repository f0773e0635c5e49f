"""`wirebench bisect` in real repositories. test_gate.py has its refusals and Ctrl-C."""

import json

import pytest

from repositories import MAKE, QUICK, SLOW, compile_planted, new_repository
from test_schema import validate


@pytest.fixture(scope="module")
def planted_object(tmp_path_factory):
    return compile_planted(tmp_path_factory.mktemp("object"))


@pytest.fixture
def repository(tmp_path_factory, planted_object):
    made = new_repository(tmp_path_factory, planted_object)
    made.git("tag", "v1")
    return made


def commit_all(repository, kinds):
    """A commit for each letter: fast, slow, does not build, does not load, or cannot open."""
    commits = []
    for kind in kinds:
        repository.plant(SLOW if kind == "s" else "")
        if kind in "bl":
            repository.write("lib/mine.c", "#error\n" if kind == "b" else
                             "extern int absent; int *needed = &absent;\n")
        if kind == "c":
            repository.write("lib/mine.c", "int socket(void) { return -1; }\n")
            repository.write("Makefile", (repository.folder / "Makefile").read_text().replace(
                "cc -shared planted.o", "cc -shared -Wl,-Bsymbolic planted.o lib/mine.c"))
        commits.append(repository.commit(f"commit {len(commits)}"))
    return commits


def state(repository):
    return repository.folder.parent / "state"


def bisect(repository, *words, expect):
    return repository.wirebench("bisect", "--good", "v1", *MAKE, *QUICK, *words, expect=expect,
                                XDG_STATE_HOME=str(state(repository)))


def bisect_json(repository, *words, expect):
    found = json.loads(bisect(repository, "--json", *words, expect=expect).stdout)
    validate(found, "bisect")
    assert json.loads((state(repository) / "wirebench/bisect.json").read_text()) == found
    return found


def test_it_skips_what_does_not_build_and_confirms_against_the_parent(repository):
    commits = commit_all(repository, "fffbffss")
    found = bisect_json(repository, "--size", 64, "--risk", 2, expect=0)
    assert found["first_bad"] == commits[6] and found["outcome"] == "found"
    assert found["metric"] == "p50" and found["ratio"] > 3
    skipped = [step for step in found["steps"] if step["verdict"] == "skipped"]
    assert [step["commit"] for step in skipped] == [commits[3]]
    assert "does not build" in skipped[0]["reason"]
    assert [found["steps"][-1][key] for key in ("commit", "against")] == [commits[6], commits[5]]
    assert 0 < sum(step.get("risk_percent", 0) for step in found["steps"]) <= 2


def test_it_follows_the_metric_that_is_gated(repository):
    commits = commit_all(repository, "s")
    repository.plant(SLOW + ",memory=64000000")
    commits += [repository.commit("grow"), repository.commit("later")]
    found = bisect_json(repository, "--gate", "memory=20", expect=0)
    assert (found["first_bad"], found["metric"]) == (commits[1], "memory")


def test_commits_that_cannot_be_measured_leave_a_range(repository, tmp_path):
    commits = commit_all(repository, "fblss")
    done = bisect(repository, "--out", tmp_path / "found.json", expect=4)
    found = json.loads((tmp_path / "found.json").read_text())
    assert (found["first_bad"], found["outcome"]) == (None, "range")
    assert found["candidates"] == commits[1:4]
    assert [commit[:12] in done.stdout for commit in commits] == [False, True, True, True, False]


def test_it_finds_a_commit_on_a_merged_branch(repository):
    repository.git("checkout", "-b", "topic")
    commits = commit_all(repository, "fss")
    repository.git("checkout", "main")
    commit_all(repository, "ff")
    repository.git("merge", "--message", "merged", "topic")
    assert f"the first bad commit is {commits[1]}" in bisect(repository, expect=0).stdout


def test_a_merge_is_blamed_when_it_is_worse_than_both_parents(repository):
    repository.git("checkout", "-b", "topic")
    parents = [repository.commit("on the branch")]
    repository.git("checkout", "main")
    parents.append(repository.commit("on main"))
    repository.git("merge", "--no-commit", "topic")
    [merge] = commit_all(repository, "s")
    found = bisect_json(repository, expect=0)
    assert found["first_bad"] == merge
    assert [step["against"] for step in found["steps"][-2:]] == parents


def test_a_point_that_begins_to_fail_is_a_change_too(repository):
    commits = commit_all(repository, "fcc")
    assert bisect_json(repository, expect=0)["first_bad"] == commits[1]


def test_a_commit_that_is_no_worse_than_its_parent_is_not_named(repository):
    """The branch began before a speed-up, so all of it is slower than the good end."""
    commit_all(repository, "s")
    repository.git("branch", "topic")
    commit_all(repository, "f")
    repository.git("tag", "--force", "v1")
    repository.git("checkout", "topic")
    innocent = repository.commit("innocent")
    repository.git("checkout", "main")
    repository.git("merge", "--no-commit", "topic")
    [merge] = commit_all(repository, "s")
    found = bisect_json(repository, expect=4)
    assert found["first_bad"] is None and found["candidates"] == [innocent, merge]
    assert "not clearly worse than its parent" in found["reason"]


def test_ends_that_do_not_differ_name_no_commit(repository):
    commit_all(repository, "sf")
    found = bisect_json(repository, expect=4)
    assert (found["first_bad"], found["outcome"], found["candidates"]) == (None, "no_change", [])


def test_an_inconclusive_comparison_is_made_again(repository):
    commit_all(repository, "s")
    found = bisect_json(repository, "--rounds", 2, expect=4)
    assert found["outcome"] == "inconclusive"
    assert [step["verdict"] for step in found["steps"]] == ["inconclusive"] * 2


def test_the_good_end_has_to_come_before_the_bad_one(repository):
    assert "same commit" in bisect(repository, expect=2).stderr
    [later] = commit_all(repository, "f")
    assert "no ancestor" in repository.wirebench("bisect", "--good", later, "--bad", "v1", *MAKE,
                                                 expect=2).stderr
