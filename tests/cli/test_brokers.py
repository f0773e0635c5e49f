"""The plugins nng, mqtt, nats and ucx, against the real libraries and brokers."""

import contextlib
import json
import os
import re
import shlex
import signal

import pytest
from sandbox import sandbox
from support import (LINK_ADDRESSES, SOURCE, WIREBENCH, filter_input, linked_namespaces, run,
                     started, wait_until, wirebench, wirebench_json)

ALL = "nng,mqtt,nats,ucx"
BROKERS = {"mqtt": "mosquitto", "nats": "nats-server"}
PORT = 1884
BRIEF = ("--rounds", 1, "--count", 20, "--wait", "block", "--no-floor")
ONE_POINT = ("--bench", "rtt", "--size", 128, *BRIEF)
ENDLESS = ("--bench", "rtt", "--size", 128, "--rounds", 1, "--duration", "60s", "--wait", "block",
           "--no-floor")


@pytest.fixture
def box():
    with sandbox() as made:
        yield made


def measure(prefix, *words, **options):
    return wirebench_json("run", "--transport", *words, prefix=prefix, **options)["results"]


def assert_all_arrived(results, count):
    assert len(results) == count
    for point in results:
        assert (point["status"], point["lost"]) == ("ok", 0) and point["received"] > 0, point


def assert_nothing_is_left(box):
    wait_until(lambda: not box.processes() and not list(box.path("/dev/shm").iterdir()),
               "every process and file to go")


def connections(box):
    return box.run("ss", "-Htnp", "state", "established").stdout


@contextlib.contextmanager
def users_broker(box, name, anonymous="true"):
    box.path("/tmp/own.conf").write_text(
        f"listener {PORT} 127.0.0.1\nallow_anonymous {anonymous}\nuser root\n" if name == "mqtt"
        else f"host: 127.0.0.1\nport: {PORT}\n" +
        ("" if anonymous == "true" else "authorization { token: word }\n"))
    with started(*box.enter, BROKERS[name], "-c", "/tmp/own.conf") as broker:
        wait_until(lambda: box.run("ss", "-Hltn", f"sport = {PORT}").stdout, "the broker")
        yield broker


@pytest.mark.parametrize("words", [
    ["nng"], ["mqtt"], ["nats"], ["ucx"], ["ucx", "--opt", "path=tcp"],
    ["nng", "--opt", "path=tcp", "--only", "restart_pub"],
    ["mqtt", "--opt", "qos=2", "--only", "stall"],
    ["nng", "mqtt", "nats", "--opt", "tuning=defaults", "--only", "stall"],
], ids=" ".join)
def test_a_plugin_keeps_the_contract_and_leaves_nothing(box, words):
    assert wirebench_json("check", *words, prefix=box.enter)["verdict"] == "pass"
    assert_nothing_is_left(box)


def test_a_point_names_its_path_and_counts_its_broker(box):
    results = measure(box.enter, ALL, "--bench", "rtt,stream", "--size", "128,1MiB", *BRIEF)
    assert_all_arrived(results, 16)
    for point in results:
        name, settings = point["transport"], point["settings"]
        assert (settings["path"], settings["reliability"]) == {
            "nng": ("ipc", "reliable"), "ucx": ("shm", "reliable")}.get(
                name, ("broker", "best_effort"))
        assert settings["library_version"][0].isdigit()
        assert settings.get("service") == BROKERS.get(name)
        assert (point.get("service_peak_rss_bytes", 0) > 0) == (name in BROKERS)


def test_each_level_of_qos_costs_its_own_packets(box):
    def segments():
        names, values = (line.split() for line in box.run("cat", "/proc/net/snmp").stdout
                         .splitlines() if line.startswith("Tcp:"))
        return int(values[names.index("OutSegs")])

    def cost(qos):
        before = segments()
        assert_all_arrived(measure(box.enter, "mqtt", "--opt", f"qos={qos}", "--bench", "rtt",
                                   "--size", 128, "--count", 500, "--rounds", 1, "--no-floor"), 1)
        return (segments() - before) / 500

    # A round trip is four hops, each of one, two or four packets.
    assert cost(1) >= 8 and cost(2) >= 16


def test_ucx_warns_of_a_variable_that_it_overrules(box):
    [point] = measure((*box.enter, "env", "UCX_TLS=tcp"), "ucx", *ONE_POINT)
    assert point["settings"]["path"] == "shm"
    assert any("UCX_TLS" in warning["text"] for warning in point["warnings"])


def test_nats_as_shipped_refuses_what_its_broker_would(box):
    [point] = measure(box.enter, "nats", "--opt", "tuning=defaults", "--bench", "rtt",
                      "--size", "4MiB", *BRIEF, expect=None)
    assert point["status"] == "skipped" and "max_payload of 1048576" in point["reason"]


def test_ucx_keeps_going_with_many_long_round_trips_under_way(box):
    assert_all_arrived(measure(box.enter, "ucx", "--bench", "rtt", "--size", "256k", "--rate", "1M",
                               "--count", 200, "--rounds", 1, "--wait", "block", "--no-floor"), 1)


def test_fan_out_reaches_every_subscriber(box):
    results = measure(box.enter, ALL, "--bench", "fanout", "--size", "16k", "--subscribers", 3,
                      "--rate", 200, "--duration", "100ms", "--rounds", 1, "--no-floor")
    assert_all_arrived(results, 4)
    assert {point["transport"] for point in results
            if point["settings"]["pubsub"] == "native"} == {"nng", "mqtt", "nats"}


def test_two_hosts_share_one_broker():
    with linked_namespaces() as (near, far):
        results = measure(near, ALL, "--bench", "rtt,stream", "--size", "64k", *BRIEF,
                          "--launch", shlex.join(far), "--local-addr", LINK_ADDRESSES[0],
                          "--peer-addr", LINK_ADDRESSES[1])
        shown = json.loads(run(*far, "ip", "-json", "-statistics", "link", "show", "wire").stdout)
    assert_all_arrived(results, 8)
    assert [point["settings"]["lanes"] for point in results
            if point["transport"] == "ucx"] == ["tcp"] * 2
    assert shown[0]["stats64"]["rx"]["bytes"] > 8 * 20 * (64 << 10)


def test_an_emulated_link_carries_every_round_trip(box):
    results = measure(box.enter, ALL, "--link", "delay=2ms", *ONE_POINT, expect=(0, 3))
    assert len(results) == 4
    # A loaded host makes the relay late, and so the point invalid, but never makes it quick.
    for point in results:
        assert point["status"] in ("ok", "invalid"), f"{point['id']}: {point['reason']}"
        assert point["link"]["packets"] >= 40
        assert point["status"] == "invalid" or point["p50_ns"] >= 4e6


def test_a_graph_on_two_hosts_shares_one_broker(tmp_path):
    # The nodes of the last topic share none with the first node, whose host has the broker.
    (tmp_path / "graph.yaml").write_text(
        "topics:\n  out: {size: 200, rate: 100, from: a, to: b}\n"
        "  back: {size: 200, rate: 100, from: c, to: d}\n"
        "  more: {size: 200, rate: 100, from: c, to: d}\n"
        "nodes: {b: {host: far}, c: {host: far}}\n"
        f"hosts: {{local: {{addr: {LINK_ADDRESSES[0]}}}, far: }}\n")
    with linked_namespaces() as (near, far):
        launch = shlex.join((*far, "env", "TMPDIR=/var/tmp"))
        document = wirebench_json("scenario", tmp_path / "graph.yaml", "--transport", ALL,
                                  "--host", f"far={LINK_ADDRESSES[1]}={launch}",
                                  "--duration", "100ms", "--rounds", 1, prefix=near)
    assert_all_arrived(document["results"], 12)
    assert sorted(node["transport"] for node in document["nodes"]
                  if node.get("service")) == ["mqtt", "nats"]


@pytest.mark.parametrize("name", BROKERS)
def test_a_users_broker_is_used_and_left_running(box, name):
    with users_broker(box, name) as broker:
        for address in (f"127.0.0.1:{PORT}", f" {name.upper()}://localhost:{PORT}/"):
            results = measure(box.enter, name, "--opt", f"broker={address}", *ONE_POINT)
            assert_all_arrived(results, 1)
            assert "service_peak_rss_bytes" not in results[0]
            assert "borrowed_service" in [warning["kind"] for warning in results[0]["warnings"]]
        assert broker.poll() is None


@pytest.mark.parametrize("address", ["127.0.0.1:0", "127.0.0.1:70000", "127.0.0.1:x", ":1883",
                                     "[::1", "tls://127.0.0.1", "me:secret@127.0.0.1"])
def test_a_bad_address_is_refused(box, address):
    said = wirebench("run", "--transport", "mqtt", "--opt", f"broker={address}", *ONE_POINT,
                     prefix=box.enter, expect=2).stderr
    assert ("no user or password" if "@" in address else "HOST:PORT") in said
    assert "secret" not in said


def failure(box, name):
    [point] = measure(box.enter, name, "--opt", f"broker=127.0.0.1:{PORT}", *ONE_POINT, expect=3)
    assert f"the broker at 127.0.0.1:{PORT}" in point["reason"]
    return point["reason"].lower()


@pytest.mark.parametrize("name", BROKERS)
def test_a_broker_that_is_absent_or_refuses_is_named(box, name):
    assert "connection refused" in failure(box, name)
    with users_broker(box, name, anonymous="false"):
        assert re.search("authori|authenti", failure(box, name))


def test_a_broker_behind_a_firewall_is_named(box):
    filter_input(box.enter, f"tcp dport {PORT} drop")
    assert "timed out" in failure(box, "nats")


@pytest.mark.parametrize("name", BROKERS)
@pytest.mark.parametrize("victim", ["its broker", "the user's broker", "the run"])
def test_a_death_is_named_and_leaves_nothing(box, name, victim):
    with contextlib.ExitStack() as stack:
        words = ()
        if victim == "the user's broker":
            stack.enter_context(users_broker(box, name))
            words = ("--opt", f"broker=127.0.0.1:{PORT}")
        running = stack.enter_context(started(*box.enter, WIREBENCH, "run", "--transport", name,
                                              *words, *ENDLESS, "--json"))
        wait_until(lambda: connections(box).count(BROKERS[name]) == 2, "both ends")
        [broker] = [each.pid for each in box.processes() if each.name == BROKERS[name]]
        os.kill(running.pid if victim == "the run" else broker, signal.SIGKILL)
        output, _ = running.communicate(timeout=30)
    if victim != "the run":
        reason = json.loads(output)["results"][0]["reason"]
        assert running.returncode == 3 and ("the broker at" in reason or BROKERS[name] in reason)
    assert_nothing_is_left(box)


def test_an_ordinary_users_path_finds_the_brokers(box):
    prefix = (*box.enter, "env", "PATH=/usr/bin:/bin")
    assert_all_arrived(measure(prefix, "mqtt,nats", *ONE_POINT), 2)


def test_installing_a_broker_leaves_no_daemon(tmp_path):
    # Stand-ins, for a system that has nats-server already and lacks all the rest.
    log = tmp_path / "log"
    for name, body in (("dpkg-query", "echo installed nats-server"), ("sudo", '"$@"'),
                       ("apt-get", f"echo apt-get >>{log}"), ("systemctl", f'echo "$*" >>{log}')):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    run(SOURCE / "scripts" / "install-packages", "plugins",
        env={"PATH": f"{tmp_path}:/usr/bin:/bin", "INSTALL_PACKAGES": "yes"})
    assert log.read_text().splitlines()[-2:] == ["apt-get", "disable --now mosquitto"]
