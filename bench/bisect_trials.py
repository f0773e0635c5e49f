"""The case of gate_targets.py that counts how often `bisect` names the right commit."""

import os
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from .gate_trials import SEND, Outcome, Trial, Trials, attempt
from .rig import Failure

SOURCE = Path(__file__).resolve().parents[1]
COMMITS = 32
STEP_PERCENT = 10
# The commit that a bisection tries first, so that every search meets it.
BROKEN = COMMITS // 2 - 1
# The step is a share of each real system call, so it carries all of that call's noise.
LIBRARY = """#include <sys/socket.h>
#include <time.h>
ssize_t __real_sendto(int, const void *, size_t, int, const struct sockaddr *, socklen_t);
static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}
ssize_t __wrap_sendto(int fd, const void *bytes, size_t length, int flags,
                      const struct sockaddr *to, socklen_t to_length)
{
    static long owed;
    const long start = now();
    const ssize_t sent = __real_sendto(fd, bytes, length, flags, to, to_length);
    long at = now();
    /* What one wait overshoots, the next leaves out, unless that was a stall. */
    const long until = at + owed + (at - start) * %s / 100;
    while (at < until) {
        at = now();
    }
    owed = until - at > -100 ? until - at : 0;
    return sent;
}
"""
BUILD = "cc -O2 -shared -fPIC library.c postcard.o -Wl,--wrap=sendto -o mine.so"


def output_of(*words: object, folder: Path) -> str:
    done = subprocess.run([*map(str, words)], cwd=folder, capture_output=True, text=True,
                          env={**os.environ, "GIT_CONFIG_GLOBAL": os.devnull})
    if done.returncode != 0:
        raise Failure(f"{words[0]} failed: {done.stderr[-400:]}")
    return done.stdout


def make_history(folder: Path, first_bad: int) -> list[str]:
    """The good commit, then the others."""
    git = ("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.org")
    output_of(*git, "init", folder=folder)
    output_of("cc", "-O2", "-c", "-fPIC", "-D_GNU_SOURCE", f"-I{SOURCE / 'include'}",
              SOURCE / "examples/plugin/postcard.c", folder=folder)
    for at in range(-1, COMMITS):
        percent = "a syntax error" if at == BROKEN else STEP_PERCENT * (at >= first_bad)
        (folder / "library.c").write_text(LIBRARY % percent + f"const int commit = {at};\n")
        output_of(*git, "add", "--all", folder=folder)
        output_of(*git, "commit", "--message", f"commit {at}", folder=folder)
    return output_of(*git, "rev-list", "--reverse", "HEAD", folder=folder).split()


def search(source: Trials, at: int) -> tuple[Trial, str]:
    """Also gives the right answer. Next to the broken commit that would be a range."""
    first_bad = random.choice([each for each in range(COMMITS) if each not in (BROKEN, BROKEN + 1)])
    with tempfile.TemporaryDirectory() as folder:
        good, *commits = make_history(Path(folder), first_bad)
        return attempt("env", "--chdir", folder, source.wirebench, "bisect", "--good", good,
                       "--build", BUILD, "--plugin", "mine.so", *SEND, "--size", 128,
                       keep=source.folder / f"bisect-{at}.json"), commits[first_bad]


def planted_step(source: Trials) -> Outcome:
    searches = [search(source, at) for at in source.times(20)]
    trials = [trial for trial, _ in searches]
    right = sum(trial.output["first_bad"] == answer for trial, answer in searches)
    wrong = sum(trial.output["first_bad"] not in (answer, None) for trial, answer in searches)
    wanted = len(trials) - len(trials) // 20
    ratio = statistics.median(trial.output["whole_ratio"] or 1 for trial in trials)
    seconds = [trial.seconds for trial in trials]
    return Outcome(f"at least {wanted} name the right commit; none a wrong one", trials,
                   f"{right} right and {wrong} wrong; median ratio {ratio:.2f}; "
                   f"{statistics.median(seconds):.0f} s, at most {max(seconds):.0f} s",
                   right >= wanted and wrong == 0)


CASES: dict[str, Callable[[Trials], Outcome]] = {
    f"`bisect`, {COMMITS} commits, a {STEP_PERCENT}% step, one commit that does not build":
    planted_step}
