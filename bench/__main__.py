"""Measures the project's targets. Exits 1 when one is missed, and 3 when one gave no figure."""

import argparse
import os
import re
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from . import graph_targets, table, targets
from .model import Group, Outcome, judge, take_readings
from .ours import wirebench
from .rig import Failure, Rig, enter_namespace, open_rig


def cpu_pair(text: str) -> tuple[int, int]:
    near, far = map(int, text.split(","))
    return near, far


def parse_flags() -> tuple[argparse.Namespace, list[Group]]:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="the build folder")
    parser.add_argument("--only", default="", metavar="REGEX",
                        help="the rows whose 'OURS against PEER' matches")
    parser.add_argument("--pairs", type=int, help="pairs for each ratio, in place of the row's own")
    parser.add_argument("--cpus", type=cpu_pair, metavar="A,B",
                        default=tuple(sorted(os.sched_getaffinity(0))[:2]),
                        help="the CPUs of the two ends (default: the first two allowed)")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="put the table in this page")
    parser.add_argument("--topology", type=Path, metavar="FILE",
                        help="iRobot's mont_blanc.json, in place of a graph like it")
    flags = parser.parse_args()
    if flags.topology and not flags.topology.is_file():
        parser.error(f"--topology: {flags.topology} is not a file")
    if len(set(flags.cpus) & os.sched_getaffinity(0)) != 2:
        parser.error("the ends need two CPUs that this process may use")
    if flags.pairs is not None and flags.pairs < 1:
        parser.error("--pairs must be 1 or more")
    if flags.markdown and not os.access(flags.markdown.parent, os.W_OK):
        parser.error(f"--markdown: cannot write in {flags.markdown.parent}")
    try:
        groups = select(re.compile(flags.only, re.IGNORECASE), flags.pairs, flags.topology)
    except re.error as error:
        parser.error(f"--only: {error}")
    if not groups:
        parser.error(f"no row matches '{flags.only}'; docs/performance.md lists them")
    return flags, groups


def select(only: re.Pattern[str], pairs: int | None, topology: Path | None) -> list[Group]:
    return [replace(group, rows=rows, passes=group.passes if group.fixed else pairs or group.passes)
            for group in (*targets.groups(), *graph_targets.groups(topology))
            if (rows := [row for row in group.rows
                         if only.search(f"{row.name} against {row.against}")])]


def describe_machine(rig: Rig) -> str:
    document = wirebench(rig, "run", "--bench", "rtt", "--transport", "null", "--size", 64,
                         "--quick")
    host, build = document["host"], document["build"]
    if build["sanitised"] or not build["optimised"]:
        raise Failure(f"{rig.build} is a sanitised or unoptimised build, which gives no results")
    return (f"Measured on {document['date'][:10]} at commit {build['commit']}, built with "
            f"{build['compiler']}. Host: {host['cpu']}, {host['cpus']} CPUs, virtualisation "
            f"{host['virtualisation']}, {host['os']}, Linux {host['kernel']}, net.core.rmem_max "
            f"{host['socket_limits']['rmem_max']}. The ends ran on CPUs {rig.cpus[0]} and "
            f"{rig.cpus[1]}.")


def measure(rig: Rig, groups: list[Group]) -> list[Outcome]:
    outcomes = []
    print(table.aligned(table.HEADINGS), flush=True)
    for group in groups:
        readings = take_readings(rig, group.rows, group.passes)
        for row in group.rows:
            outcomes.append(judge(row, readings))
            print(table.terminal(outcomes[-1]), flush=True)
    return outcomes


def main() -> int:
    flags, groups = parse_flags()
    enter_namespace()
    start = time.monotonic()
    with (tempfile.TemporaryDirectory() as scratch,
          open_rig(flags.build.resolve(), Path(scratch), flags.cpus) as rig):
        caption = describe_machine(rig)
        print(caption, end="\n\n")
        outcomes = measure(rig, groups)
    verdicts = [outcome.verdict for outcome in outcomes]
    print(f"\n{verdicts.count('met')} met, {verdicts.count('MISSED')} missed, "
          f"{verdicts.count('FAILED')} failed, in {time.monotonic() - start:.0f} s")
    if flags.markdown:
        page = flags.markdown.read_text("utf-8") if flags.markdown.exists() else ""
        flags.markdown.write_text(table.splice(page, table.markdown(outcomes, caption)), "utf-8")
    return 3 if "FAILED" in verdicts else 1 if "MISSED" in verdicts else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        print(f"bench: {failure}", file=sys.stderr)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)
