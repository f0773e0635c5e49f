"""Transports in Python and in Rust."""

import csv
import io
import json
import shutil
import textwrap

import jsonschema
import pytest
from support import SOURCE, WIREBENCH, points, run, wirebench, wirebench_json

EXAMPLE = SOURCE / "examples/python/datagrams.py"
BRIEF = ("--rounds", 1, "--count", 20, "--wait", "block", "--no-floor")
ONE_POINT = ("--bench", "rtt", "--size", 128, *BRIEF)


@pytest.fixture
def script(tmp_path):
    """Writes mine.py, with a class that adds to the example's, which it imports from its folder."""
    shutil.copy(EXAMPLE, tmp_path)

    def write(body, top="pass"):
        path = tmp_path / "mine.py"
        path.write_text(f"import datagrams; {top}\nclass Transport(datagrams.Transport):\n"
                        + textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n")
        return path

    return write


def assert_passes_and_is_measured(path, name):
    checks = wirebench_json("check", path)["results"]
    passed = {check["check"] for check in checks if check["status"] == "pass"}
    assert passed >= {"connect", "sizes", "stall", "block"}
    found = points(wirebench_json("run", "--transport", path, "--bench", "rtt,stream", "--size",
                                  "128,64k", *BRIEF))
    assert {id: (point["status"], point["received"]) for id, point in found.items()} == {
        f"{name}_{bench}/{size}": ("ok", 20)
        for bench in ("rtt", "stream") for size in ("128B", "64KiB")}
    assert {point["plugin"] for point in found.values()} == {str(path)}
    return found


def test_the_python_example_passes_and_is_measured():
    found = assert_passes_and_is_measured(EXAMPLE, "datagrams")
    assert all(point["interpreter_ns"] > 0 for point in found.values())


def test_the_rust_example_builds_passes_and_is_measured(tmp_path):
    plugin = tmp_path / "rust_datagrams.so"
    run("/usr/bin/rustc", "-O", "--edition", "2021", "--crate-type", "cdylib", "-D", "warnings",
        SOURCE / "examples/rust/datagrams.rs", "-o", plugin)
    found = assert_passes_and_is_measured(plugin, "rust_datagrams")
    assert not any("interpreter_ns" in point for point in found.values())


def test_the_interpreters_cost_is_shown_and_leaves_out_the_scripts_own_work(script, tmp_path):
    path = script("""
        def send(self, message):
            time.sleep(0.002)
            return super().send(message)""", top="import time")
    result = tmp_path / "result.json"
    done = wirebench("run", "--transport", "mine.py", *ONE_POINT, "--out", result, cwd=path.parent)
    document = json.loads(result.read_text())
    jsonschema.validate(document, json.loads((SOURCE / "schema/result.schema.json").read_text()))
    [point] = document["results"]
    assert 0 < point["interpreter_ns"] < 2e6 < point["p50_ns"] / 2
    assert "interpreter" in done.stdout
    for format in ("html", "md"):
        wirebench("report", result, "--format", format, "--out", tmp_path / "page")
        assert "interpreter " in (tmp_path / "page").read_text()
    [row] = csv.DictReader(io.StringIO(wirebench("report", result, "--format", "csv").stdout))
    assert float(row["interpreter_ns"]) == pytest.approx(point["interpreter_ns"], abs=1)


def test_a_script_runs_in_a_graph_as_pairs():
    [point] = wirebench_json("run", "--transport", EXAMPLE, "--bench", "fanout", "--subscribers", 2,
                             "--size", 128, "--rate", 100, "--duration", "200ms", "--rounds", 1,
                             "--wait", "block", "--no-floor")["results"]
    assert point["status"] == "ok" and point["received"] > 0 and point["interpreter_ns"] > 0


def test_imports_options_and_threads_work(script, tmp_path):
    environment = tmp_path / "an env"
    run("/usr/bin/python3", "-m", "venv", "--without-pip", environment)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "in_venv.py").write_text("WORD = 'venv'")
    (tmp_path / "extra").mkdir()
    (tmp_path / "extra/on_path.py").write_text("WORD = 'path'")
    # ssl is an extension module in a file of its own.
    path = script("""
        options = {"colour": "red", "shape": "round"}
        def __init__(self, config):
            super().__init__(config)
            self.chosen = config.options
            self.timer = threading.Timer(0.02, int)
            self.timer.start()
        def ready(self):
            return not self.timer.is_alive()
        def describe(self):
            return {"words": f"{in_venv.WORD} {on_path.WORD}", "chosen": self.chosen}""",
                  top="import in_venv, on_path, ssl, threading")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    [point] = wirebench_json("run", "--transport", path, *ONE_POINT, "--opt", "colour=blue", env={
        "VIRTUAL_ENV": str(environment), "PYTHONPATH": str(tmp_path / "extra")})["results"]
    assert point["settings"]["words"] == "venv path"
    assert point["settings"]["chosen"] == str({"colour": "blue", "shape": "round"})


def test_an_environment_of_another_python_is_named(tmp_path):
    (tmp_path / "lib/python2.7").mkdir(parents=True)
    done = wirebench("run", "--transport", EXAMPLE, *ONE_POINT, env={"VIRTUAL_ENV": str(tmp_path)},
                     expect=2)
    assert f"the virtual environment {tmp_path} is not one of Python 3." in done.stderr


@pytest.mark.parametrize("method", ["__init__", "connect", "send", "receive"])
def test_an_exception_fails_the_point_with_its_traceback(script, method):
    path = script(f"def {method}(self, value):\n    raise KeyError('planted')")
    done = wirebench("run", "--transport", f"{path},uds_fs", *ONE_POINT, "--json", expect=3)
    mine, other = json.loads(done.stdout)["results"]
    assert (mine["status"], other["status"]) == ("failed", "ok")
    assert "KeyError: 'planted' (mine.py, line 4)" in mine["reason"]
    assert f'(most recent call last):\n  File "{path}", line 4, in {method}' in done.stderr


def test_text_in_place_of_bytes_is_named(script):
    done = wirebench("run", "--transport", script("def receive(self, timeout): return 'text'"),
                     *ONE_POINT, expect=3)
    assert "receive() gave an object of type str" in done.stderr


@pytest.mark.parametrize("text, cause", [
    (None, "No such file"), ("def (", "SyntaxError"), ("import absent", "No module named 'absent'"),
    ("raise SystemExit(0)", "SystemExit"), ("", "no class named Transport"),
    ("class Transport: pass", "no method connect()")])
def test_a_file_that_does_not_load_is_refused_with_the_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "mine.py").write_text(text)
    done = wirebench("run", "--transport", "./mine.py", *ONE_POINT, cwd=tmp_path, expect=2)
    assert "mine.py is refused" in done.stderr and cause in done.stderr


def test_a_build_without_python_says_what_to_install(tmp_path):
    shutil.copy(WIREBENCH, tmp_path)
    done = run(tmp_path / "wirebench", "run", "--transport", EXAMPLE, *ONE_POINT, expect=2)
    assert "install python3-dev" in done.stderr
