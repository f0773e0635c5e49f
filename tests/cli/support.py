"""Runs the built programs for the command-line tests."""

import contextlib
import json
import os
import subprocess
import time
import uuid
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WIREBENCH_BUILD", SOURCE / "build"))
WIREBENCH = BUILD / "bin" / "wirebench"
ROUNDTRIP = BUILD / "bin" / "roundtrip-1us"
TOOLS = BUILD / "tests" / "bin"
TEST_PLUGINS = BUILD / "tests" / "plugins"
SANITISED = "SANITISED 1" in (BUILD / "generated" / "build_facts.h").read_text()

os.environ["ASAN_OPTIONS"] = ":".join([
    # Fast DDS 2.9.1 deletes an object of its own through the wrong type whenever a reader is
    # removed, and this check cannot be suppressed for one library.
    "new_delete_type_mismatch=0",
    # gcc 12's leak check crashes when the thread-local block of a loaded library starts 16 bytes
    # into a page. Whether it does depends on as little as the length of the build's path.
    "intercept_tls_get_addr=0",
    os.environ.get("ASAN_OPTIONS", "")])

# The tests' results must not replace the user's last one.
os.environ["XDG_STATE_HOME"] = str(BUILD / "tests" / "state")

AXIS = [32, 128, 1 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20]


def run(*words, expect=0, env=None, timeout=120, **options):
    """Runs a command to its end. `expect` is an exit code, a tuple of them, or None for any."""
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True,
                          errors="replace", env={**os.environ, **(env or {})}, timeout=timeout,
                          **options)
    if expect is not None:
        allowed = expect if isinstance(expect, tuple) else (expect,)
        assert done.returncode in allowed, (
            f"exit {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr}")
    return done


def wirebench(*words, prefix=(), **options):
    return run(*prefix, WIREBENCH, *words, **options)


def wirebench_json(*words, **options):
    return json.loads(wirebench(*words, "--json", **options).stdout)


def points(document):
    return {point["id"]: point for point in document["results"]}


@contextlib.contextmanager
def started(*words, env=None, **options):
    """A process in the background, which is killed at the end if it still runs."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen([str(word) for word in words], env={**os.environ, **(env or {})},
                          **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, what, timeout=30):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.005)
    return value


def needs_root():
    if os.geteuid() != 0:
        pytest.skip("needs root, for namespaces and other users")


@contextlib.contextmanager
def namespace():
    """A network namespace with loopback only. Gives the words that run a command inside it."""
    needs_root()
    name = f"wb{uuid.uuid4().hex[:10]}"
    run("ip", "netns", "add", name)
    try:
        run("ip", "-n", name, "link", "set", "lo", "up")
        yield ("ip", "netns", "exec", name)
    finally:
        run("ip", "netns", "delete", name)


def filter_input(inside, rule):
    """Applies an nftables rule to all that arrives in a namespace. Unlike a small buffer, which a
    quick reader keeps up with, it loses packets for certain."""
    run(*inside, "nft", "-f", "-", input="table ip test { chain in { "
        f"type filter hook input priority 0; {rule}; }}; }}\n")


LINK_ADDRESSES = ("10.77.0.1", "10.77.0.2")


@contextlib.contextmanager
def linked_namespaces():
    """Two namespaces, joined by the veth pair `wire` with a 1,500-byte MTU at LINK_ADDRESSES."""
    with namespace() as near, namespace() as far:
        run(*near, "ip", "link", "add", "wire", "type", "veth", "peer", "wire", "netns", far[-1])
        for inside, address in zip((near, far), LINK_ADDRESSES):
            run(*inside, "ip", "address", "add", f"{address}/24", "dev", "wire")
            run(*inside, "ip", "link", "set", "wire", "mtu", 1500, "up")
        for inside in (near, far):
            wait_until(lambda: "state UP" in run(*inside, "ip", "link", "show", "wire").stdout,
                       "the link")
        yield near, far
