"""scripts/check-includes, on small trees that break each of its rules."""

import pytest

from support import SOURCE, run

HEADERS = ["base/clock.h", "stats/histogram.h", "host/facts.h", "controller/run.h", "cli/cli.h"]


def check(tree, source, header):
    for name in [*(f"src/{header}" for header in HEADERS), source]:
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).touch()
    (tree / source).write_text(f"#include <stdio.h>\n#include {header}\n")
    return run(SOURCE / "scripts/check-includes", tree, expect=None)


@pytest.mark.parametrize("source, header", [
    ("src/cli/run.c", '"controller/run.h"'),
    ("src/stats/robust.c", '"stats/histogram.h"'),
    ("src/transport/rtps/writer.c", '"base/clock.h"'),
    ("plugins/zeromq/zeromq.c", "<wirebench/transport.h>"),
])
def test_an_include_that_points_down_passes(tmp_path, source, header):
    done = check(tmp_path, source, header)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("source, header, cause", [
    ("src/base/error.c", '"cli/cli.h"', "not a lower layer"),
    ("src/base/error.c", "<cli/cli.h>", "not a lower layer"),
    ("src/base/error.c", '"../cli/cli.h"', "not a lower layer"),
    ("src/stats/robust.h", '"host/facts.h"', "not a lower layer"),
    ("src/report/html.c", '"controller/run.h"', "not a lower layer"),
    ("src/protocol/ring/ring.c", '"base/clock.h"', "no clock"),
    ("src/controller/plan.c", "<jansson.h>", "works on the model"),
    ("src/extras/new.c", '"base/clock.h"', "has no layer"),
    ("plugins/fastdds/fastdds.cpp", '"../../src/base/clock.h"', "not a public header"),
    ("include/wirebench/transport.h", '"base/clock.h"', "not a public header"),
])
def test_any_other_include_is_named_with_its_line(tmp_path, source, header, cause):
    done = check(tmp_path, source, header)
    assert done.returncode == 1
    assert f"{source}:2: " in done.stderr and cause in done.stderr


def test_two_modules_that_include_each_other_are_named(tmp_path):
    check(tmp_path, "src/stats/histogram.c", '"stats/robust.h"')
    done = check(tmp_path, "src/stats/robust.c", '"stats/histogram.h"')
    assert done.returncode == 1
    assert "in a circle" in done.stderr and "stats/robust" in done.stderr
