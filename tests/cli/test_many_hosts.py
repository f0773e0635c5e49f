"""Graphs over many hosts, which are network namespaces behind a bridge."""

import json
import os
import signal

import jsonschema
import pytest
from cluster import cluster
from support import SOURCE, WIREBENCH, started, wait_until, wirebench, wirebench_json

FAR = 31


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hosts")


@pytest.fixture(scope="module")
def hosts(folder):
    with cluster(FAR, folder) as made:
        yield made


def received(point):
    return [subscriber["received"] for subscriber in point["subscribers"]]


def test_a_scenario_runs_on_32_hosts_that_start_together(hosts, folder):
    # No launcher goes on until all have started.
    (folder / "arrived").mkdir()
    (folder / "meet").write_text(
        f'cd {folder}/arrived && : > $$\nuntil [ -e ../all ]; do\n'
        f'    [ "$(ls | wc -l)" -lt {FAR} ] && sleep 0.2 || : > ../all\ndone\nexec "$@"\n')
    numbers = range(1, FAR + 1)
    robots = [f"robot{at}" for at in numbers]
    (folder / "fleet.yaml").write_text(json.dumps({
        "topics": {"orders": {"size": "2k", "rate": 20, "from": "base", "to": robots},
                   "status": {"size": 64, "rate": 10, "from": robots, "to": ["monitor"]}},
        "nodes": {"monitor": {"host": "h1"},
                  **{f"robot{at}": {"host": f"h{at}"} for at in numbers}},
        "hosts": {"local": {"addr": hosts.address(0)}, **{
            f"h{at}": {"addr": hosts.address(at),
                       "launch": f"sh {folder}/meet {' '.join(hosts.launcher(at))}"}
            for at in numbers}}}))
    before = hosts.received_bytes()
    document = wirebench_json("scenario", folder / "fleet.yaml", "--allow-launch", "--transport",
                              "tcp", "--duration", "500ms", "--rounds", 1, prefix=hosts.enter)
    jsonschema.validate(document, json.loads((SOURCE / "schema/result.schema.json").read_text()))
    orders, status = document["results"]
    assert received(orders) == [10] * FAR
    assert received(status) == [5 * FAR]
    assert orders["clock_error_ns"] > 0
    assert all(count - before[at] > 10 * 2048 for at, count in hosts.received_bytes().items())
    found = {(host["name"], host["address"], host.get("kernel_of")) for host in document["hosts"]}
    assert found == {("local", hosts.address(0), None),
                     *((f"h{at}", hosts.address(at), "local") for at in numbers)}
    assert all(host["host"]["cpus"] > 0 for host in document["hosts"])
    assert not hosts.wirebenches()


@pytest.mark.parametrize("name", ["udp", "rtps", "cyclonedds", "fastdds", "zeromq"])
def test_subscribers_spread_over_the_hosts(hosts, name):
    document = wirebench_json("run", "--bench", "fanout", "--transport", name, "--subscribers", 4,
                              "--size", 1024, "--rate", 200, "--count", 10, "--rounds", 1,
                              *hosts.flags(3), prefix=hosts.enter)
    assert received(document["results"][0]) == [10] * 4
    assert [node["host"] for node in document["nodes"]] == ["local", "h1", "h2", "h3", "h1"]


def test_a_pair_says_that_it_uses_one_far_host(hosts):
    document = wirebench_json("run", "--bench", "rtt", "--transport", "udp", "--size", 64,
                              "--count", 5, "--rounds", 1, "--wait", "block",
                              *hosts.flags(3, {3: ["false"]}), prefix=hosts.enter)
    assert [host["name"] for host in document["hosts"]] == ["local", "h1"]
    assert any("between this host and h1" in each["text"] for each in document["warnings"])


@pytest.mark.parametrize("bench", [("rtt",), ("fanout", "--subscribers", 1)])
def test_hosts_on_one_kernel_never_spin_on_one_cpu(hosts, bench):
    words = ("run", "--transport", "udp", "--size", 64, "--count", 5, "--rounds", 1, "--bench",
             *bench, *hosts.flags(1))
    one_cpu = (*hosts.enter, "taskset", "--cpu-list", min(os.sched_getaffinity(0)))
    document = wirebench_json(*words, prefix=one_cpu)
    assert document["results"][0]["settings"]["wait"] == "block"
    assert "shared_cpu" in [warning["kind"] for warning in document["warnings"]]
    assert "time slice" in wirebench(*words, "--wait", "spin", prefix=one_cpu, expect=2).stderr


def test_a_host_that_does_not_start_is_named(hosts):
    done = wirebench("run", "--bench", "fanout", "--subscribers", 3,
                     *hosts.flags(3, {2: ["false"]}), prefix=hosts.enter, expect=3)
    assert "false did not start a wirebench on the far host h2" in done.stderr
    assert not hosts.wirebenches()


def lose_h2(folder, harm, sender="local", duration="1200ms"):
    """Harms the host in the first round of udp, which it knows by the traffic. Rounds follow."""
    with cluster(3, folder) as own:
        (folder / "news.yaml").write_text(json.dumps({
            "topics": {"news": {"size": 1000, "rate": 100, "from": "desk", "to": ["a", "b", "c"]}},
            "nodes": {"desk": {"host": sender}, "a": {"host": "h1"}, "b": {"host": "h2"},
                      "c": {"host": "h3"}}}))
        own.box.run("nft", "-f", "-", input="table bridge test { chain out { "
                    "type filter hook postrouting priority 0; "
                    "oifname port1 udp length 1000-1100 counter; }; }\n")
        with started(*own.enter, WIREBENCH, "scenario", folder / "news.yaml", "--transport",
                     "udp,tcp", "--duration", duration, "--rounds", 2, "--json", *own.flags(3),
                     env={"TMPDIR": "/dev/shm"}) as process:
            wait_until(lambda: process.poll() is not None or
                       "packets 0 " not in own.box.run("nft", "list", "ruleset").stdout, "a round")
            assert process.poll() is None, process.stderr.read()
            there = {each.pid: each.parent for each in own.wirebenches(2)}
            harm(own, next(pid for pid, parent in there.items() if parent not in there))
            out, said = process.communicate(timeout=120)
        assert process.returncode == 3, said
        wait_until(lambda: not own.wirebenches(), "the workers to end")
        assert not list(own.box.path("/dev/shm").iterdir())
    document = json.loads(out)
    assert [host["name"] for host in document["hosts"] if "lost" in host] == ["h2"]
    assert "warning: the link to the far host is lost: the agent on h2" in said
    return document


@pytest.mark.parametrize("harm", [
    lambda own, agent: os.kill(agent, signal.SIGKILL),
    lambda own, agent: os.kill(agent, signal.SIGSTOP),
    lambda own, agent: own.box.run("ip", "link", "set", "port2", "down")],
    ids=["killed", "stopped", "unplugged"])
def test_the_run_goes_on_without_a_lost_host(folder, harm):
    document = lose_h2(folder, harm)
    for point in document["results"]:
        first, lost, third = received(point)
        assert (point["status"], len(point["rounds"]), first, third) == ("ok", 2, 120, 120)
        assert lost < 120 and point["lost"] == 120 - lost
    assert {node["node"] for node in document["nodes"] if "reason" in node} == {"b"}


def test_a_graph_that_lost_its_publisher_keeps_the_rounds_it_has(folder):
    udp, tcp = lose_h2(folder, lambda own, agent: os.kill(agent, signal.SIGKILL), "h2",
                       "6s")["results"]
    assert (udp["status"], len(udp["rounds"])) == ("ok", 1)
    assert "host_lost" in [warning["kind"] for warning in udp["warnings"]]
    assert (tcp["status"], tcp["reason"]) == ("failed", "it needs desk, on the lost host h2")
