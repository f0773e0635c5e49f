"""`--launch`, between two network namespaces on a link with a 1,500-byte MTU."""

import contextlib
import json
import shlex
from pathlib import Path

import pytest
from support import (LINK_ADDRESSES, WIREBENCH, filter_input, linked_namespaces, points, run,
                     started, wait_until, wirebench, wirebench_json)

NEAR, FAR = LINK_ADDRESSES
BRIEF = ("--rounds", 1, "--count", 20, "--wait", "block")


@pytest.fixture
def hosts():
    with linked_namespaces() as pair:
        yield pair


def launch(*words):
    return ("--launch", shlex.join(map(str, words)), "--local-addr", NEAR, "--peer-addr", FAR)


def received_bytes(host):
    shown = json.loads(run(*host, "ip", "-json", "-statistics", "link", "show", "wire").stdout)
    return shown[0]["stats64"]["rx"]["bytes"]


def wirebenches_in(host):
    found = []
    for pid in run("ip", "netns", "pids", host[-1]).stdout.split():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/exe").resolve() == WIREBENCH.resolve():
                found.append(pid)
    return found


@pytest.fixture
def ssh(hosts, tmp_path):
    """A real sshd on the far host, which greets on both outputs. Gives the words that log in."""
    near, far = hosts
    for key in ("host_key", "user_key"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key)
    (tmp_path / "banner").write_text("Authorised use only\n")
    (tmp_path / "login").write_text(
        "echo Welcome; echo '{\"last_login\": \"today\"}'; printf 'no newline: '\n"
        "eval \"exec $SSH_ORIGINAL_COMMAND\"\n")
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress {FAR}\nHostKey {tmp_path}/host_key\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {tmp_path}/user_key.pub\nPasswordAuthentication no\n"
        f"Banner {tmp_path}/banner\nForceCommand sh {tmp_path}/login\n")
    # sshd wants /run/sshd, which it gets in mounts of its own.
    script = 'mount -t tmpfs none /run && mkdir -m 755 /run/sshd && exec /usr/sbin/sshd -De -f "$0"'
    with started(*far, "unshare", "--mount", "sh", "-c", script, tmp_path / "sshd_config") as sshd:
        assert "Server listening" in sshd.stderr.readline()
        (tmp_path / "known_hosts").write_text(f"{FAR} {(tmp_path / 'host_key.pub').read_text()}")
        yield ("ssh", "-F", "none", "-i", tmp_path / "user_key", "-o", "BatchMode=yes",
               "-o", "IdentityAgent=none", "-o", f"UserKnownHostsFile={tmp_path}/known_hosts", FAR)
        # A session whose link was cut would wait for TCP to give up.
        for pid in run("ip", "netns", "pids", far[-1]).stdout.split():
            run("kill", "-KILL", pid, expect=None)


@pytest.mark.parametrize("name, size", [
    ("udp", 16 << 10), ("pulse", 1 << 10), ("tcp", 256 << 10), ("rtps", 256 << 10),
    ("cyclonedds", 256 << 10), ("fastdds", 256 << 10), ("zeromq", 256 << 10)])
def test_a_transport_crosses_the_link(hosts, name, size):
    near, far = hosts
    results = wirebench_json("run", "--transport", name, "--bench", "rtt,stream", "--size",
                             f"128,{size}", *BRIEF, *launch(*far), prefix=near)["results"]
    assert [(point["status"], point["received"]) for point in results] == [("ok", 20)] * 4
    assert received_bytes(far) > 2 * 20 * size
    assert {point["settings"]["cpu_relation"] for point in results} == {"network"}


def test_all_nine_rtps_pairs_cross_the_link(hosts):
    near, far = hosts
    results = wirebench_json("interop", "--size", "64k", *BRIEF, *launch(*far),
                             prefix=near)["results"]
    assert [point["status"] for point in results] == ["ok"] * 9


def test_cyclone_names_a_loopback_that_is_down_instead_of_hanging(hosts):
    near, far = hosts
    run(*far, "ip", "link", "set", "lo", "down")
    done = wirebench("run", "--transport", "cyclonedds", "--bench", "rtt", "--size", 128, *BRIEF,
                     *launch(*far), prefix=near, expect=3)
    assert "needs loopback, which is down" in done.stderr


def test_what_cannot_cross_is_skipped_with_the_reason(hosts):
    near, far = hosts
    results = wirebench_json("run", "--transport", "shm,uds_fs,iceoryx,zeromq,fastdds", "--bench",
                             "rtt", "--size", 128, "--opt", "zeromq.path=ipc", "--opt",
                             "fastdds.path=shm", *launch(*far), prefix=near)["results"]
    assert len(results) == 5
    for point in results:
        assert point["status"] == "skipped" and "cannot cross hosts" in point["reason"]


def test_both_hosts_are_recorded_and_only_one_way_latency_has_a_clock_error(hosts):
    near, far = hosts
    renamed = (*far, "unshare", "--uts", "sh", "-c", 'hostname far-away && exec "$@"', "sh")
    document = wirebench_json("run", "--transport", "udp", "--bench", "rtt,stream", "--size", 128,
                              "--rate", 1000, *BRIEF, *launch(*renamed), prefix=near)
    assert document["peer_host"]["name"] == "far-away" != document["host"]["name"]
    assert document["peer_build"]["version"] == document["build"]["version"]
    rtt, stream = sorted(document["results"], key=lambda point: point["bench"])
    assert rtt["p50_ns"] > 0 and "clock_error_ns" not in rtt
    assert stream["n"] == 20 and stream["clock_error_ns"] > 0


def test_another_version_is_refused_before_anything_is_measured(hosts, tmp_path):
    near, far = hosts
    version = wirebench("--version").stdout.split()[1]
    other = "9" + version[1:]
    older = tmp_path / "wirebench"
    older.write_bytes(WIREBENCH.read_bytes().replace(version.encode() + b"\0",
                                                     other.encode() + b"\0"))
    older.chmod(0o755)
    done = wirebench("run", *launch(*far), "--peer-program", older, prefix=near, expect=2)
    assert f"the far host has wirebench version {other}, and this one {version}" in done.stderr
    assert done.stdout == ""


def test_a_far_host_without_wirebench_is_explained(hosts, ssh):
    done = wirebench("run", *launch(*ssh), "--peer-program", "/nowhere/wirebench", prefix=hosts[0],
                     expect=3)
    assert "ssh did not start a wirebench on the far host" in done.stderr


def test_a_run_through_sshd_survives_its_banners(hosts, ssh):
    near, far = hosts
    done = wirebench("run", "--transport", "udp,cyclonedds", "--bench", "rtt", "--size", "4k",
                     *BRIEF, *launch(*ssh), "--json", prefix=near)
    assert "Authorised use only" in done.stderr
    assert [point["received"] for point in points(json.loads(done.stdout)).values()] == [20, 20]
    wait_until(lambda: not wirebenches_in(far), "the far end to leave")


@pytest.mark.parametrize("control", ["over the link", "apart from it"])
def test_a_dropped_link_ends_the_run_and_leaves_no_process(hosts, ssh, control):
    near, far = hosts
    words = (*launch(*(ssh if control == "over the link" else far)), "--size", "128,1k")
    filter_input(far, "udp length 136 counter")  # no packet of the probe has that length
    with started(*near, WIREBENCH, "run", "--transport", "udp", "--bench", "rtt", "--wait", "yield",
                 "--rounds", 1, "--duration", "60s", "--json", *words) as process:
        wait_until(lambda: "packets 0 " not in run(*far, "nft", "list", "ruleset").stdout,
                   "the first message")
        run(*far, "ip", "link", "set", "wire", "down")
        output, errors = process.communicate(timeout=50)
    assert process.returncode == 3
    assert "the link" in errors and "is lost" in errors
    assert json.loads(output)["interrupted"] is True
    wait_until(lambda: not wirebenches_in(far) and not wirebenches_in(near), "all ends to leave")


@pytest.mark.parametrize("transport", ["udp", "tcp", "rtps", "zeromq"])
@pytest.mark.parametrize("local, peer, blamed", [(FAR, FAR, f"--local-addr {FAR}"),
                                                 (NEAR, NEAR, f"--peer-addr {NEAR}")])
def test_an_address_of_the_other_host_is_named_by_its_flag(hosts, transport, local, peer, blamed):
    near, far = hosts
    done = wirebench("run", "--transport", transport, "--size", 32, *BRIEF, "--local-addr", local,
                     "--peer-addr", peer, "--launch", shlex.join(far), prefix=near, expect=2)
    assert f"{blamed} is not an address of that host" in done.stderr
