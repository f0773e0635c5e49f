"""Runs a command of a release's commands.json, as it was run to make that release's files.

Each entry is named for the file that it gave, and has:
  command                    run in a copy of the folder; its output is the file, unless it wrote it
  exit                       the exit codes that are right, several where a verdict is up to chance
  before, beside             a command to run first, and one to keep running meanwhile
  interrupt_after_datagrams  when to send SIGINT
"""

import contextlib
import os
import re
import shlex
import signal
from pathlib import Path

from support import linked_namespaces, namespace, run, started, wait_until

ON_LOOPBACK = ('<General><Interfaces><NetworkInterface name="lo"/></Interfaces>'
               '<AllowMulticast>false</AllowMulticast></General>'
               '<Discovery><ParticipantIndex>auto</ParticipantIndex>'
               '<Peers><Peer address="127.0.0.1"/></Peers></Discovery>')


def datagrams_received(pid):
    return int(re.search(r"^Udp: (\d+)", Path(f"/proc/{pid}/net/snmp").read_text(), re.M)[1])


def replay(name, entry, programs, folder):
    """Gives the new text of the file `name`, from the programs in the folder `programs`."""
    (folder / name).unlink(missing_ok=True)
    options = {"cwd": folder, "env": {"PATH": f"{programs}:{folder}:{os.environ['PATH']}"}}
    with contextlib.ExitStack() as stack:
        if "far-host" in entry["command"]:
            near, far = stack.enter_context(linked_namespaces())
            (folder / "far-host").write_text(f'#!/bin/sh\nexec {shlex.join(far)} "$@"\n')
            (folder / "far-host").chmod(0o755)
        else:
            near = stack.enter_context(namespace())
        if "before" in entry:
            run(*near, *shlex.split(entry["before"]))
        if "beside" in entry:
            stack.enter_context(started(*near, "env", f"CYCLONEDDS_URI={ON_LOOPBACK}",
                                        *shlex.split(entry["beside"]), **options))
            wait_until(lambda: run(*near, "ss", "-Huan").stdout, entry["beside"])
        process = stack.enter_context(started(*near, *shlex.split(entry["command"]), **options))
        if count := entry.get("interrupt_after_datagrams"):
            # Until then the process still sees the counters of the host.
            wait_until(lambda: str(process.pid) in run("ip", "netns", "pids", near[-1]).stdout
                       .split(), "the namespace")
            wait_until(lambda: datagrams_received(process.pid) > count, "traffic", timeout=100)
            process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=120)
    assert process.returncode in entry["exit"], f"exit {process.returncode}\n{errors}"
    return (folder / name).read_text() if (folder / name).exists() else output
