"""`wirebench interop`: our RTPS writer and reader, Cyclone DDS and Fast DDS, in every order."""

import itertools
import json
import re
import shutil

import pytest
from support import WIREBENCH, namespace, run, wirebench, wirebench_json
from test_schema import validate

STACKS = ["rtps", "cyclonedds", "fastdds"]
BRIEF = ("--rounds", 1, "--count", 20)


@pytest.fixture(scope="module")
def inside():
    with namespace() as prefix:
        yield prefix


def test_all_nine_pairs_deliver_small_and_fragmented_samples(inside, tmp_path):
    done = wirebench("interop", *BRIEF, "--out", tmp_path / "pairs.json", prefix=inside)
    results = json.loads((tmp_path / "pairs.json").read_text())["results"]
    assert {(point["transport"], point["peer_transport"], point["payload_bytes"])
            for point in results} == set(itertools.product(STACKS, STACKS, [128, 256 << 10]))
    for point in results:
        assert (point["status"], point["received"]) == ("ok", 20), point
        assert point["settings"]["wait"] == "block"
    assert len(re.findall(r"matched 20/20 [0-9.]+ [num]?s", done.stdout)) == 18
    assert re.search(r"^256KiB +rtps +cyclonedds +fastdds$", done.stdout, re.MULTILINE)


def test_an_odd_size_and_the_largest_cross_between_stacks(inside):
    results = wirebench_json("interop", "--size", "1001,4MiB", "--rounds", 1, "--count", 3,
                             prefix=inside)["results"]
    assert [point["status"] for point in results] == ["ok"] * 18


@pytest.mark.parametrize("writer, reader", itertools.permutations(STACKS, 2))
def test_a_stream_crosses_between_stacks(inside, writer, reader):
    results = wirebench_json("run", "--bench", "stream", "--transport", writer, "--peer-transport",
                             reader, "--size", "128,64k", "--rounds", 1, "--count", 1000,
                             prefix=inside)["results"]
    delivered = [(point["peer_transport"], point["received"]) for point in results]
    assert delivered == [(reader, 1000)] * 2


def test_a_size_or_a_stack_that_is_named_twice_is_shown_once(inside):
    done = wirebench("interop", "--transport", "rtps,RTPS", "--size", "4k,4096", *BRIEF,
                     prefix=inside)
    assert done.stdout.count("matched 20/20") == 1


def test_a_pair_whose_qos_do_not_fit_is_shown_as_not_matched(inside, tmp_path):
    done = wirebench("interop", "--transport", "cyclonedds", "--peer-transport", "fastdds",
                     "--size", 128, "--opt", "cyclonedds.reliability=best_effort", "--out",
                     tmp_path / "pair.json", prefix=inside, expect=3)
    assert re.search(r"^cyclonedds +NOT MATCHED$", done.stdout, re.MULTILINE)
    document = json.loads((tmp_path / "pair.json").read_text())
    assert document["results"][0]["joined"] is False
    validate(document)


def test_a_skipped_pair_is_explained_and_does_not_pass(inside):
    done = wirebench("interop", "--transport", "rtps,cyclonedds", "--size", 128, *BRIEF, "--opt",
                     "cyclonedds.path=shm", prefix=inside, expect=3)
    assert re.search(r"^rtps +matched 20/20 .* skipped$", done.stdout, re.MULTILINE)
    assert done.stderr.count("was skipped: path=shm needs history=keep_last") == 3


def test_stacks_that_were_not_built_are_left_out_with_a_warning(inside, tmp_path):
    shutil.copy(WIREBENCH, tmp_path)
    done = run(*inside, tmp_path / "wirebench", "interop", "--size", 128, *BRIEF)
    assert "rtps is paired only with itself" in done.stderr
    assert "leaving out fastdds" in done.stderr and "libfastrtps-dev" in done.stderr
    assert done.stdout.count("matched 20/20") == 1


def test_a_stack_that_crashes_as_it_loads_does_not_pass_as_left_out(inside, tmp_path):
    shutil.copy(WIREBENCH, tmp_path)
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "fastdds.so",
        input="__attribute__((constructor)) static void load(void) { __builtin_abort(); }")
    done = run(*inside, tmp_path / "wirebench", "interop", "--size", 128, *BRIEF, expect=3,
               env={"WIREBENCH_PLUGIN_PATH": str(tmp_path)})
    assert re.search(r"^fastdds +FAILED +FAILED$", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("words, cause", [
    (["--transport", "all,udp"], "do not share a wire protocol"),
    (["--transport", "cyclonedds,udp"], "do not share a wire protocol"),
    (["--bench", "stream"], "interop measures rtt")])
def test_bad_usage_names_its_cause(words, cause):
    assert cause in wirebench("interop", *words, expect=2).stderr
