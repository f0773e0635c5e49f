"""A sandbox with the files, hosts and programs that the manual's commands take for granted."""

import contextlib
import os
import re
import shlex
import shutil
import sys

from cluster import cluster, slurm
from support import BUILD, ROUNDTRIP, SOURCE, WIREBENCH, run

# These would install packages, download, build the project or run this suite. docs/developing.md
# lists them too. As functions of the page's shell, they do not reach what wirebench starts.
NOT_RUN = """
make() { if [ -e Makefile ]; then command make "$@"; else command make -nsC "$SOURCE" "$@"; fi; }
cmake() { [[ " $* " =~ " -"(B|-build|-install)" build " ]] || command cmake "$@"; }
/usr/bin/python3() { (cd "$SOURCE" && command /usr/bin/python3 -B "$@" --co -p no:cacheprovider); }
scripts/install-packages() { for list; do test -f "$SOURCE/scripts/packages/$list.txt"; done; }
scripts/fetch-zenoh() { test -x "$SOURCE/scripts/fetch-zenoh"; }
scripts/gate() { "$SOURCE/scripts/gate" --help "$@"; }
"""

# The commands run as root, and must not change the settings of the real kernel.
READ_ONLY = """
for folder in /sys /proc/sys/kernel /proc/sys/vm; do
    mount --rbind $folder $folder && mount -o remount,bind,ro $folder
done
"""

STAND_INS = {
    "sudo": 'exec env "$@"',
    "ssh": 'case $1 in left | bench2) host=h1 ;; right) host=h2 ;; *) exit 255 ;; esac\n'
           'shift && exec nsenter --net=/run/netns/$host sh -c "$*"',
    "kubectl": 'case "$*" in\n'
               '"get pod far "*) echo 192.0.2.2 ;;\n'
               '"exec -i far -- "*) shift 4 && exec nsenter --net=/run/netns/h1 "$@" ;;\n'
               '*) exit 1 ;;\nesac',
    "hostname": '[ "$1" = -i ] && echo 192.0.2.1 || exec /bin/hostname "$@"',
}

LISTENING = "until ss -Hlntu sport = :{} | grep -q .; do sleep 0.02; done"
UNICAST = re.search(r"CYCLONEDDS_URI='.*?'", (SOURCE / "docs/rtps.md").read_text(), re.DOTALL)[0]
BRIEFLY = "--bench rtt --size 64 --rounds 3 --duration 3ms"

# Before the first command of a page that matches a pattern, its script runs. A command that
# writes a file is no match for that file.
PREPARATIONS = {
    r"examples/": 'cp -r "$SOURCE/examples" .',
    # Without the robot's slow nodes and events, a round can be short.
    r" robot\.yaml": """sed '/^nodes:/,$d' "$SOURCE/examples/scenarios/robot.yaml" >robot.yaml""",
    r" fifo\.c": 'cp "$SOURCE/examples/plugin/fifo.c" .',
    r"build/tests/": 'ln -s "$BUILD/tests" build/',
    r"mine\.so": 'cc -shared -fPIC -D_GNU_SOURCE "$SOURCE/examples/plugin/fifo.c" -o mine.so\n'
                 "mkdir -p v1 v2 && cp mine.so v1 && cp mine.so v2",
    r"mine\.py": 'cp "$SOURCE/examples/python/datagrams.py" mine.py',
    r"(v1|v2|old/bin)/wirebench":
        'for old in v1 v2 old/bin; do mkdir -p $old && cp "$BUILD/bin/wirebench" $old; done',
    r"(?<!--out )\b(old|new)\.json":
        f'for age in old new; do "$BUILD/bin/wirebench" run udp {BRIEFLY} --out $age.json; done',
    r"wirebench (trend|report) .*results/":
        "mkdir -p results\n"
        f'for n in 1 2 3; do "$BUILD/bin/wirebench" run udp {BRIEFLY} --out results/$n.json; done',
    r"wirebench report( -|$)": f'"$BUILD/bin/wirebench" run udp {BRIEFLY}',
    r"(?<!--hgrm )\b(ycsb|run)\.hlog":
        'for log in ycsb run; do cp "$SOURCE"/tests/compat/release-0.1.0/*.hlog $log.hlog; done',
    r"wirebench (gate|bisect)": r"""
        cp "$SOURCE/examples/plugin/fifo.c" mine.c
        cp "$SOURCE/examples/python/datagrams.py" mine.py
        printf 'all:\n\t%s\n\t%s\n' 'cc -shared -fPIC -D_GNU_SOURCE mine.c -o mine.so' \
            'mkdir -p build && cp mine.so build' >Makefile
        echo '*' >.gitignore
        git init --initial-branch main && git add --force mine.c mine.py Makefile .gitignore
        git config user.name Reader && git config user.email reader@example.org
        for tag in v1.0 v1.1; do git commit --allow-empty -m $tag && git tag $tag; done""",
    r"tune (on|off)": 'cp -r "$SOURCE/tests/compat/release-0.1.0/root" "$DOC_ROOT"',
    r"sysctl .*sched_rt_runtime_us":
        "touch runtime && mount --bind runtime /proc/sys/kernel/sched_rt_runtime_us",
    r"broker=127\.0\.0\.1:1883": "/usr/sbin/mosquitto -p 1883 &\n" + LISTENING.format(1883),
    r"^wirebench ddsperf ping": f"{UNICAST} ddsperf pong &",
    r"^wirebench ddsperf pub": f"{UNICAST} ddsperf sub &",
    r"ssh |kubectl ": """
        ip address add 10.0.0.1/24 dev lan && ip address add 192.0.2.1/24 dev lan
        ip -n h1 address add 10.0.0.2/24 dev wire && ip -n h1 address add 192.0.2.2/24 dev wire
        ip -n h2 address add 10.0.0.3/24 dev wire""",
    r"/usr/bin/wirebench": 'mkdir installed && ln -s "$BUILD/bin/wirebench" installed/\n'
                           'mount -t overlay -o "lowerdir=$PWD/installed:/usr/bin" none /usr/bin',
}

# A reader gives this one a terminal of its own.
SERVER = r"^roundtrip-1us --role pong [^&]*$"


def _write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def _write_programs(folder):
    folder.mkdir(parents=True)
    for name, script in STAND_INS.items():
        _write_program(folder / name, script)
    wrapper = shlex.join([sys.executable, "-IS", str(SOURCE / "tests/cli/doc_wrapper.py")])
    for real in (WIREBENCH, ROUNDTRIP, shutil.which("ping"), shutil.which("iperf3")):
        program = shlex.quote(str(real))
        _write_program(folder / str(real).rpartition("/")[2],
                       f'[ "$DOC_INSIDE" = {program} ] && exec {program} "$@"\n'
                       f'exec {wrapper} {program} "$@"')


def _script(commands):
    """One shell runs a whole page, as a reader's would, and stops at the first failure."""
    lines = ["set -e -o pipefail", 'export PATH="$PWD/build/bin:$PATH"', NOT_RUN, READ_ONLY]
    waiting = dict(PREPARATIONS)
    for where, text in commands:
        lines.append(f'echo "+ ${{SECONDS}}s" {shlex.quote(f"{where}: {text}")} >&2')
        for pattern in [pattern for pattern in waiting if re.search(pattern, text)]:
            lines.append(f"(\n{waiting.pop(pattern)}\n) >/dev/null")
        if re.search(SERVER, text):
            text += " &"
        lines.append(f"({text})" if text.startswith("exit") else text)
        # `set -e` lets the first half of `a && b` fail.
        lines.append("[ $? = 0 ]")
    return "\n".join([*lines, 'touch "$DOC_FINISHED"\n'])


@contextlib.contextmanager
def _machine(commands, folder):
    """Gives the words that run a command inside. No route leads out of it."""
    if any("--slurm" in command.text for command in commands):
        with slurm(folder) as site:
            yield (*site.login, "salloc", "--quiet", "--nodes=2")
    else:
        far_hosts = any(re.search(r"ssh |kubectl ", command.text) for command in commands)
        with cluster(2 if far_hosts else 0, folder) as hosts:
            yield hosts.enter


def run_commands(commands, folder):
    """Returns what failed, with the end of the output, or else an empty text."""
    home, log, failures = folder / "home", folder / "log", folder / "failures"
    _write_programs(home / "build" / "bin")
    failures.touch()
    # The log is a file, since a pipe would stay open in what a page leaves in the background.
    (folder / "script").write_text(
        f"exec </dev/null >{shlex.quote(str(log))} 2>&1\n{_script(commands)}")
    variables = {"HOME": home, "XDG_STATE_HOME": home / "state", "SOURCE": SOURCE, "BUILD": BUILD,
                 "CPATH": SOURCE / "include", "GITHUB_STEP_SUMMARY": home / "summary",
                 "DOC_ROOT": folder / "root", "DOC_FAILURES": failures,
                 "DOC_FINISHED": folder / "finished",
                 "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))}
    with _machine(commands, folder) as enter:
        status = run(*enter, "env", f"--chdir={home}",
                     *(f"{name}={value}" for name, value in variables.items()),
                     "bash", folder / "script", expect=None, timeout=300).returncode
        failed = failures.read_text()
    if (folder / "finished").exists() and not failed:
        return ""
    output = log.read_text(errors="replace")
    last = re.findall(r"(?m)^\+ \d+s (.*)", output)[-1:]
    return f"exit {status} after {last}\n{failed}{output[-3000:]}"
