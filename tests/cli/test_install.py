"""Installed from the package, from a clone and from an archive, and then used by a plain user."""

import json
import os
import shutil
from pathlib import Path

import pytest

from sandbox import AS_NOBODY, NOBODY, public_folder, sandbox
from support import BUILD, SOURCE, needs_root, points, run

PLUGINS = ("cyclonedds", "fastdds", "iceoryx", "zeromq")
VENDOR_PACKAGES = ("libddsc", "libfastrtps", "libiceoryx", "libzmq", "libnng", "libucx",
                   "libmosquitto", "libnats", "libxdp", "libbpf")
ONE_POINT = ("--quick", "--bench", "rtt", "--size", "128", "--json")
BUILD_SECONDS = 900


class Installation:
    """Runs commands as a user who is not root, in that user's empty home."""

    def __init__(self, box, prefix, folder):
        self.box, self.prefix, self.home = box, prefix, folder / "home"
        self.home.mkdir()
        os.chown(self.home, NOBODY, NOBODY)

    def run(self, *words, **options):
        return self.box.run(*AS_NOBODY, "env", "-i", "-C", self.home, f"HOME={self.home}",
                            f"PATH={self.prefix}/bin:/usr/bin:/bin", *words, **options).stdout

    def measure(self, transport, *variables):
        output = self.run(*variables, "wirebench", "run", "--transport", transport, *ONE_POINT)
        point = points(json.loads(output))[f"{transport}_rtt/128B"]
        assert point["status"] == "ok" and point["received"] > 0


@pytest.fixture(scope="module")
def repository():
    """The working tree as a repository, so that uncommitted changes are tested too."""
    needs_root()
    with public_folder() as folder:
        copy = folder / "origin"
        shutil.copytree(SOURCE, copy, ignore=lambda at, names: [
            name for name in names if name == ".git" or (Path(at, name) / "CMakeCache.txt").exists()
            or Path(at, name) == SOURCE / "build"])
        git = ("git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost")
        run(*git, "init", "-q")
        run(*git, "add", "-A")
        run(*git, "commit", "-qm", "The working tree")
        yield copy


@pytest.fixture(scope="module")
def deb():
    with public_folder() as folder:
        run("cpack", "-B", folder, cwd=BUILD, umask=0o077)
        yield next(folder.glob("wirebench_*.deb"))


def install_package(box, folder, deb):
    store = folder / "changes"
    store.mkdir()
    box.mount_empty(store)
    for system_folder in ("/usr", "/var", "/etc"):
        box.keep_changes_private(system_folder, store)
    # Container images tell dpkg to leave manuals out.
    box.run("dpkg", "--path-include=*", "--no-triggers", "--install", shutil.copy(deb, folder))
    box.mount_empty(BUILD)
    box.mount_empty(SOURCE)
    return Installation(box, Path("/usr"), folder)


def make_install(checkout, prefix, *settings):
    run("make", "-C", checkout, "install", f"PREFIX={prefix}", "INSTALL_PACKAGES=no", *settings,
        env={"MAKEFLAGS": "", "BUILD": "build"}, timeout=BUILD_SECONDS)
    shutil.rmtree(checkout)


def install_clone(box, folder, repository):
    run("git", "clone", "-q", repository.as_uri(), folder / "checkout")
    make_install(folder / "checkout", folder / "first")
    return Installation(box, (folder / "first").rename(folder / "moved"), folder)


@pytest.fixture(scope="module", params=["package", "clone"])
def installed(request):
    with public_folder() as folder, sandbox(folder) as box:
        if request.param == "package":
            yield install_package(box, folder, request.getfixturevalue("deb"))
        else:
            yield install_clone(box, folder, request.getfixturevalue("repository"))


def test_a_quick_run_and_its_report_work(installed):
    installed.run("wirebench", "run", "--quick", "--out", "result.json", timeout=300)
    measured = points(json.loads((installed.home / "result.json").read_text()))
    assert measured["udp_rtt/128B"]["status"] == measured["shm_stream/4MiB"]["status"] == "ok"
    installed.run("wirebench", "report", "result.json", "--format", "html", "--out", "page.html")
    page = (installed.home / "page.html").read_text()
    assert "Chart.js" in page and "udp_rtt" in page


def test_the_second_program_is_there(installed):
    assert installed.run("roundtrip-1us", "--version").startswith("roundtrip-1us ")


@pytest.mark.parametrize("plugin", PLUGINS)
def test_each_plugin_measures(installed, plugin):
    installed.measure(plugin)


def example_of(installed):
    """Its one source file, whose name is that of the transport."""
    examples = installed.box.path(installed.prefix / "share/doc/wirebench/examples")
    [source] = examples.glob("*/fifo.c")
    return Path("/") / source.relative_to(installed.box.root)


def test_the_example_plugin_builds_with_pkg_config(installed):
    source = example_of(installed)
    search = f"PKG_CONFIG_PATH={installed.prefix}/lib/pkgconfig"
    flags = installed.run(search, "pkg-config", "--cflags", "wirebench").split()
    installed.run("mkdir", "by-hand")
    installed.run("cc", "-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", *flags, source,
                  "-o", f"by-hand/{source.stem}.so")
    installed.measure(source.stem, f"WIREBENCH_PLUGIN_PATH={installed.home}/by-hand")
    folder = installed.run(search, "pkg-config", "--variable=plugindir", "wirebench").strip()
    assert "zeromq.so" in installed.run("ls", folder)


def test_the_example_plugin_builds_with_cmake(installed):
    source = example_of(installed)
    (installed.home / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(mine C)
        find_package(wirebench 0.1 REQUIRED)
        if(NOT EXISTS ${{wirebench_PLUGIN_DIR}}/zeromq.so)
          message(FATAL_ERROR "No plugins in ${{wirebench_PLUGIN_DIR}}")
        endif()
        add_library({source.stem} MODULE {source})
        target_compile_definitions({source.stem} PRIVATE _GNU_SOURCE)
        target_link_libraries({source.stem} PRIVATE wirebench::transport)
    """)
    installed.run("cmake", "-B", "by-cmake")
    installed.run("cmake", "--build", "by-cmake")
    installed.measure(source.stem, f"WIREBENCH_PLUGIN_PATH={installed.home}/by-cmake")


@pytest.mark.parametrize("page, flag", [("wirebench", "--version"), ("wirebench-run", "--quick"),
                                        ("roundtrip-1us", "--ci-gate")])
def test_man_finds_the_pages(installed, page, flag):
    assert flag in installed.run("man", page)


def test_the_shells_find_the_completions(installed):
    prefix = installed.prefix
    script = (f'fpath+=({prefix}/share/zsh/site-functions); autoload compinit; compinit -D -u; '
              'print $_comps[wirebench] $_comps[roundtrip-1us]')
    assert installed.run("zsh", "-fc", script).split() == ["_wirebench", "_roundtrip-1us"]
    for program in ("wirebench", "roundtrip-1us"):
        script = f". {prefix}/share/bash-completion/completions/{program}; complete -p {program}"
        assert "-F" in installed.run("bash", "-c", script)


def test_the_package_works_without_any_vendor_library(deb):
    depends, recommends = (run("dpkg-deb", "--field", deb, field).stdout
                           for field in ("Depends", "Recommends"))
    assert "libjansson" in depends
    assert run("dpkg-deb", "--field", deb, "Suggests").stdout.strip() == "mosquitto, nats-server"
    assert all(name in recommends and name not in depends for name in VENDOR_PACKAGES)
    with public_folder() as folder, sandbox(folder) as box:
        installed = install_package(box, folder, deb)
        box.run("sh", "-c", "cd /usr/lib/*-linux-gnu*/pkgconfig/.. && "
                "rm libddsc.so* libfastrtps.so* libiceoryx*.so* libzmq.so*")
        installed.measure("rtps")
        listing = json.loads(installed.run("wirebench", "list", "--json"))
        reasons = {each["name"]: each.get("reason") for each in listing["transports"]}
        assert all("cannot open shared object" in reasons[plugin] for plugin in PLUGINS)


def test_an_archive_builds_with_clang_and_knows_its_commit(repository):
    with public_folder() as folder, sandbox(folder) as box:
        run("git", "-C", repository, "archive", "--prefix=source/", "-o", folder / "a.tar", "HEAD")
        run("tar", "-xf", "a.tar", cwd=folder)
        make_install(folder / "source", folder / "prefix", "CC=clang", "CXX=g++")
        installation = Installation(box, folder / "prefix", folder)
        output = installation.run("wirebench", "run", "--transport", "shm", *ONE_POINT)
        listed = json.loads(installation.run("wirebench", "list", "--json"))["transports"]
    assert set(PLUGINS) <= {each["name"] for each in listed if each["available"]}
    build = json.loads(output)["build"]
    assert build["compiler"].startswith("Clang") and build["optimised"]
    assert run("git", "-C", repository, "rev-parse", "HEAD").stdout.startswith(build["commit"])


def test_a_tilde_that_the_shell_left_in_the_prefix_means_home(tmp_path):
    planned = run("make", "-n", "-C", SOURCE, "install", "PREFIX=~/.local",
                  env={"MAKEFLAGS": "", "HOME": str(tmp_path)})
    assert f'--prefix "{tmp_path}/.local"' in planned.stdout
