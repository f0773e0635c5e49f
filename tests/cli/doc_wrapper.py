"""Runs a command of the manual in less time. Usage: doc_wrapper.py PROGRAM WORD..

It only adds flags after those that are written. The program therefore parses all of the command,
and the later flag wins.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

REGRESSED, INVALID, UNDECIDED = 1, 3, 4
ATTEMPTS = 3
ALTERNATING = ("ab", "gate", "bisect")


def given(words, *flags):
    return any(word.partition("=")[0] in flags for word in words)


def duration(words):
    scenarios = [Path(word) for word in words if word.endswith(".yaml")]
    # The example robot restarts a node after 500 ms.
    if any(path.exists() and "events:" in path.read_text() for path in scenarios):
        return "600ms"
    # A round must last at least one period of the rate.
    if slow := re.search(r"--rate[ =](\d\d?)(?![\w.])", " ".join(words)):
        return f"{2000 // int(slow[1])}ms"
    return "100ms" if scenarios or given(words, "--rate", "--timeline", "fanout") else "5ms"


def is_brief(words):
    own = re.search(r"--duration[ =](\d+)ms", " ".join(words))
    return own and int(own[1]) <= int(duration(words).removesuffix("ms"))


def measuring_flags(words):
    if given(words, "--baseline", "--settle"):
        return []
    flags = ["--rounds", "1"]
    if words[0] != "scenario" and not given(words, "--scenario", "--size"):
        flags += ["--size", "128"]
    if not given(words, "--count") and not is_brief(words):
        flags += ["--duration", duration(words)]
    return flags


def wirebench_flags(words):
    if given(words[:1], "tune") and "status" not in words:
        return ["--root", os.environ["DOC_ROOT"]]
    if given(words[:1], "run", "sweep", "scenario", *ALTERNATING):
        return measuring_flags(words)
    if given(words[:1], "interop"):
        size = [] if given(words, "--size") else ["--size", "128"]
        return ["--rounds", "1", "--count", "2", "--no-floor", *size]
    if given(words[:1], "ddsperf") and not given(words, "--count", "--duration"):
        return ["--duration", "100ms"]
    return []


def added_flags(name, words):
    if name == "wirebench":
        return wirebench_flags(words)
    if name == "roundtrip-1us" and "ping" in words:
        return ["--warmup", "10", "--samples", "100"]
    if name == "ping":
        return ["-i", "0.02"]
    if name == "iperf3" and "-c" in words:
        return ["-t", "1"]
    return []


def gives_a_verdict(words):
    return given(words[:1], "compare", *ALTERNATING) or given(
        words, "--baseline", "--max-missed", "--p50-under", "--p99-under", "--p999-under")


def flaw(words):
    """What the kept result shows to be wrong with a command that ended well."""
    if not given(words[:1], "run", "sweep", "scenario", "ab", "gate") or given(words, "--help"):
        return None
    kept = Path(os.environ["XDG_STATE_HOME"], "wirebench", f"{words[0]}.json")
    result = json.loads(kept.read_text())
    for warning in result.get("warnings", []):
        # The flags that are added here repeat some of the command's.
        if warning["kind"] in ("nothing_measured", "ignored") and "twice" not in warning["text"]:
            return warning["text"]
    if given(words[:1], *ALTERNATING) and not any(each["pairs"] for each in result["results"]):
        return "no pair was measured"
    return None


def main(program, *words):
    name = os.path.basename(program)
    # What the program starts of its own kind, as `ab` does, is left as it is.
    os.environ["DOC_INSIDE"] = program
    # A stall of the host can make a point invalid, but not every time.
    for _ in range(ATTEMPTS):
        status = subprocess.call([program, *words, *added_flags(name, words)], close_fds=False)
        # From so short a measurement, any verdict will do.
        ended_well = status == 0 or (status in (REGRESSED, UNDECIDED) and gives_a_verdict(words))
        fault = flaw(words) if ended_well else f"exit {status}"
        if not fault:
            return 0
        if not ended_well and status != INVALID:
            break
    # The shell drops the status of a command in the background or before `||`.
    with open(os.environ["DOC_FAILURES"], "a") as failures:
        print(f"{fault}:", name, *words, file=failures)
    return status or 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
