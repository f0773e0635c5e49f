"""Results record the code that a plugin ran, and `ab` and `compare` read that record."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from planted import warned
from support import SOURCE, TEST_PLUGINS, WIREBENCH, run, wirebench, wirebench_json

PLANTED = (TEST_PLUGINS / "planted.so").resolve()
SHORT = ("--size", 128, "--wait", "block", "--rounds", 1, "--count", 20)
# The library comes only when an endpoint opens, as the modules of UCX do.
LOADS_LATE = """
#include <dlfcn.h>
#include <stdlib.h>
int __real_socket(int, int, int);
int __wrap_socket(int family, int type, int protocol)
{
    return dlopen(getenv("LATE"), RTLD_NOW) ? __real_socket(family, type, protocol) : -1;
}
"""


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.fixture(scope="module", name="built")
def build_plugin_and_libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built").resolve()
    compile_c = ("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-x", "c", "-")
    run(*compile_c, SOURCE / "tests/plugins/planted.c", f"-I{SOURCE}/include", "-ldl",
        "-Wl,--wrap=socket", "-o", folder / "planted.so", input=LOADS_LATE)
    for version in (1, 2):
        run(*compile_c, "-o", folder / f"libmine.so.{version}", input=f"int version = {version};")
    return folder


def ab(old, new):
    sides = [f"env WIREBENCH_PLUGIN_PATH={folder} LATE={late} {WIREBENCH}"
             for folder, late in (old, new)]
    return wirebench_json("ab", "--old", sides[0], "--new", sides[1], "--transport", "planted",
                          "--bench", "rtt", *SHORT, expect=4)


@pytest.mark.parametrize("bench", [("send",), ("rtt",), ("fanout", "--subscribers", 2)])
def test_a_point_has_the_hash_of_its_plugin_and_of_a_library_loaded_late(built, bench):
    [point] = wirebench_json("run", "--transport", built / "planted.so", "--bench", *bench, *SHORT,
                             env={"LATE": str(built / "libmine.so.1")})["results"]
    assert point["plugin"] == str(built / "planted.so")
    assert point["plugin_sha256"] == sha256(built / "planted.so")
    paths = [library["path"] for library in point["libraries"]]
    assert {str(built / "libmine.so.1"), str(WIREBENCH.resolve())} <= set(paths)
    assert point["plugin"] not in paths and len(set(paths)) == len(paths)
    assert [library["sha256"] for library in point["libraries"]] == list(map(sha256, paths))


def test_a_built_in_transport_lists_no_files():
    [point] = wirebench_json("run", "--transport", "udp", "--bench", "rtt", *SHORT)["results"]
    assert not {"plugin_sha256", "libraries"} & set(point)


def test_ab_notices_a_copy_of_one_build(built, tmp_path):
    shutil.copy(built / "planted.so", tmp_path)
    shutil.copy(built / "libmine.so.1", tmp_path)
    verdicts = ab((built, built / "libmine.so.1"), (tmp_path, tmp_path / "libmine.so.1"))
    [text] = warned(verdicts, "same_plugin")
    assert str(built / "planted.so") in text and str(tmp_path / "planted.so") in text


def test_one_plugin_with_two_libraries_is_a_fair_test(built):
    old, new = built / "libmine.so.1", built / "libmine.so.2"
    verdicts = ab((built, old), (built, new))
    assert not warned(verdicts, "same_plugin")
    assert (f"libmine was {old} ({sha256(old)[:12]}) and is {new} ({sha256(new)[:12]})"
            in verdicts["notes"])


def test_compare_goes_by_content_and_not_by_path(tmp_path):
    plugin = Path(shutil.copy(PLANTED, tmp_path))

    def measure(name):
        wirebench("run", "--transport", plugin, "--bench", "rtt", *SHORT, "--out", tmp_path / name)
        return tmp_path / name

    def compare(*words):
        return json.loads(wirebench("compare", *words, "--json", expect=None).stdout)

    first, second = measure("first"), measure("second")
    assert len(warned(compare(first, second), "same_plugin")) == 1
    assert not warned(compare(first, second, "--absolute"), "same_plugin")
    plugin.write_bytes(PLANTED.read_bytes() + b"rebuilt")
    verdicts = compare(first, measure("third"))
    assert not warned(verdicts, "same_plugin")
    [note] = [note for note in verdicts["notes"] if "plugin was" in note]
    assert sha256(PLANTED)[:12] in note and sha256(plugin)[:12] in note
