"""Runs the plugin `planted`, whose true figures a test chooses. See tests/plugins/planted.c.

A planted time is a lower bound on any host. Upper bounds here are far from what load can reach."""

import json

from support import TEST_PLUGINS, wirebench

MS = 1_000_000
# The least that a histogram, with its three digits, makes of a minimum.
ROUNDED = 0.999
# A stream's warm-up reads the clock once in many bytes. At this size that is after few messages.
LARGE = 4096


def settings(planted):
    """The environment in which the plugin is found, and has "key=value,.." planted. Unlike --opt,
    that stays out of the result, as a change of code would."""
    return {"WIREBENCH_PLUGIN_PATH": str(TEST_PLUGINS), "PLANTED": planted}


def command(name, planted, *words, size=128, **options):
    return wirebench(name, "--transport", "planted", "--size", size, *words, env=settings(planted),
                     **options)


def document(planted, bench, *words, rounds=1, **options):
    return json.loads(command("run", planted, "--bench", bench, "--json", *words,
                              *(("--rounds", rounds) if rounds else ()), **options).stdout)


def point(planted, bench, *words, **options):
    (only,) = document(planted, bench, *words, **options)["results"]
    return only


def was_starved(result):
    """Whether other work on a loaded machine took the CPUs, which rightly withholds a verdict."""
    return any(warned(each, "cpu_contended") or warned(each, "cpu_throttled")
               for each in result["results"])


def warned(holder, kind):
    """The texts of a document's or a point's warnings of that kind."""
    return [warning["text"] for warning in holder.get("warnings", ()) if warning["kind"] == kind]
