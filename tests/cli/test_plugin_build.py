"""What a build does about a plugin that it cannot make, tried on a project of one small plugin."""

import os
import re
import shutil

import pytest
from support import SOURCE, WIREBENCH, run, wirebench

PROJECT = """cmake_minimum_required(VERSION 3.18)
project(small C)
set(WB_PLUGIN_DIR lib/wirebench)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WB_PLUGIN_DIR})
add_custom_target(wirebench)
add_library(plugin_common INTERFACE)
include("%s/cmake/Plugins.cmake")
find_path(HEADERS only_in_a_prefix.h)
if(HEADERS)
  add_plugin(zeromq SOURCES good.c other.c HEADERS ${HEADERS} LIBRARIES ${MORE})
else()
  skip_plugin(zeromq "a prefix")
endif()
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "a project"
    (folder / "prefix/include").mkdir(parents=True)
    (folder / "prefix/include/only_in_a_prefix.h").write_text("#error too old\n")
    (folder / "CMakeLists.txt").write_text(PROJECT % SOURCE)
    (folder / "good.c").write_text("int good;\n")
    (folder / "other.c").write_text("#include <only_in_a_prefix.h>\nint other;\n")
    return folder


def build(project, *flags, variable="CONDA_PREFIX", expect=0):
    run("cmake", "-S", project, "-B", project / "build", *flags,
        env={"CMAKE_GENERATOR": "Ninja", variable: str(project / "prefix")})
    done = run("cmake", "--build", project / "build", expect=expect)
    return done.stdout + done.stderr


@pytest.mark.parametrize("generator, variable", [("Ninja", "CONDA_PREFIX"),
                                                 ("Unix Makefiles", "AMENT_PREFIX_PATH")])
def test_a_plugin_that_does_not_compile_is_left_out_until_it_does(project, generator, variable):
    reason = "it does not compile: only_in_a_prefix.h:1:2: error: "
    assert f"Left out the plugin zeromq: {reason}" in build(project, "-G", generator,
                                                            variable=variable)
    run("cmake", "--install", project / "build", "--prefix", project / "usr")
    (project / "usr/bin").mkdir()
    program = shutil.copy(WIREBENCH, project / "usr/bin")
    assert reason in " ".join(run(program, "list").stdout.split())
    assert "too old" in run(program, "run", "--transport", "zeromq", expect=2).stderr

    (project / "prefix/include/only_in_a_prefix.h").write_text("")
    assert "Left out" not in build(project)
    assert [file.name for file in (project / "build/lib/wirebench").iterdir()] == ["zeromq.so"]


def test_a_plugin_that_does_not_link_is_left_out(project):
    (project / "prefix/include/only_in_a_prefix.h").write_text("")
    assert "Left out the plugin zeromq: it does not link: " in build(project, "-DMORE=absent")


def test_the_summary_names_a_library_that_is_absent(project):
    assert "Left out the plugin zeromq: it needs a prefix" in build(project, variable="UNUSED")


def test_a_build_for_the_tests_stops_at_the_error(project):
    assert "too old" in build(project, "-DWB_TESTS=ON", expect=1)


def test_this_build_has_every_plugin():
    missing = re.findall(r"the plugin (\S+) was not built", wirebench("list").stdout)
    # Zenoh does not come from apt, so only CI must have it.
    assert set(missing) <= (set() if os.environ.get("CI") else {"zenoh"})
