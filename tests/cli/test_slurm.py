"""`--slurm`, on a real cluster of a login host and two nodes."""

import json
import shlex

import pytest
from cluster import slurm
from support import WIREBENCH, run, wait_until, wirebench

BRIEF = ("--rounds", 1, "--size", 128, "--wait", "block", "--no-floor")
TOPIC = "duration: 200ms\ntopics: {map: {size: 1k, rate: 100, from: a, to: [b, c]}}\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with slurm(tmp_path_factory.mktemp("slurm")) as own:
        yield own
        wait_until(lambda: not own.hosts.wirebenches(), "every wirebench to end")


def on_node(site, *words, nodes=2, node="node1", **options):
    return wirebench(*words, "--slurm", **options, prefix=(
        *site.login, "salloc", "--quiet", f"--nodes={nodes}",
        "srun", "--nodes=1", "--ntasks=1", *([f"--nodelist={node}"] if nodes > 1 else [])))


def hosts_of(document):
    return [(host["name"], host["address"], host["host"]["name"]) for host in document["hosts"]]


FROM_NODE1 = [("local", "10.78.0.2", "node1"), ("node2", "10.78.0.3", "second")]


def test_a_batch_script_runs_a_pair_fanout_and_a_sweep(site):
    commands = {
        "pair": ("run", "--transport", "udp,tcp", "--bench", "rtt", "--count", 20),
        "fanout": ("run", "--transport", "tcp", "--bench", "fanout", "--subscribers", 3,
                   "--count", 20),
        "sweep": ("sweep", "--transport", "tcp", "--bench", "rtt", "--rates", "100,2k",
                  "--duration", "100ms")}
    (site.folder / "job").write_text("#!/bin/sh -e\n#SBATCH --nodes=2 --output=job.log\n" + "".join(
        shlex.join(map(str, (WIREBENCH, *words, *BRIEF, "--slurm", "--out", f"{name}.json"))) + "\n"
        for name, words in commands.items()) + "touch over\n")
    before = site.hosts.received_bytes()[2]
    job = run(*site.login, "sbatch", "--parsable", "job").stdout.strip()
    wait_until(lambda: not site.ask("squeue", "--noheader", "--jobs", job), "the job", timeout=120)
    assert (site.folder / "over").exists(), (site.folder / "job.log").read_text()
    found = {name: json.loads((site.folder / f"{name}.json").read_text()) for name in commands}
    assert [hosts_of(document) for document in found.values()] == [FROM_NODE1] * 3
    assert [point["received"] for point in found["pair"]["results"]] == [20, 20]
    assert [point["received"] for point in found["fanout"]["results"]] == [60]
    assert [node["host"] for node in found["fanout"]["nodes"]] == ["local"] + ["node2"] * 3
    assert {point["status"] for point in found["sweep"]["results"]} == {"ok"}
    assert site.hosts.received_bytes()[2] - before > 100 * 128


def test_from_a_login_host_the_command_moves_to_the_first_node(site):
    done = wirebench("run", "--slurm", "--transport", "udp", "--bench", "rtt", "--count", 20,
                     *BRIEF, "--json", prefix=(*site.login, "salloc", "--quiet", "--nodes=2"))
    assert hosts_of(json.loads(done.stdout)) == FROM_NODE1
    assert "the command runs on node1" in done.stderr


def test_a_scenarios_host_without_a_launch_takes_a_node(site):
    (site.folder / "two.yaml").write_text(TOPIC + "nodes: {c: {host: base}}\nhosts: {base: {}}\n")
    document = json.loads(on_node(site, "scenario", "two.yaml", "--transport", "tcp", "--rounds", 1,
                                  "--json", node="node2").stdout)
    assert hosts_of(document) == [("local", "10.78.0.3", "second"), ("base", "10.78.0.2", "node1")]
    [point] = document["results"]
    assert [each["received"] for each in point["subscribers"]] == [20, 20]
    assert "link" not in point


def test_too_few_nodes_are_refused(site):
    (site.folder / "three.yaml").write_text(
        TOPIC + "nodes: {b: {host: x}, c: {host: y}}\nhosts: {x: {}, y: {}}\n")
    assert "three.yaml:4: host 'y' gets no node" in on_node(site, "scenario", "three.yaml",
                                                            expect=2).stderr
    assert "has only the node" in on_node(site, "run", nodes=1, expect=2).stderr


@pytest.mark.parametrize("words, said", [
    (("run",), "not inside a Slurm allocation"), (("sweep",), "not inside a Slurm allocation"),
    (("scenario", "two.yaml"), "not inside a Slurm allocation"),
    (("run", "--launch", "env"), "takes no --launch or --host")])
def test_outside_an_allocation_it_says_so(site, words, said):
    assert said in wirebench(*words, "--slurm", prefix=site.login, expect=2).stderr
