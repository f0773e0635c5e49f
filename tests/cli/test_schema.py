"""Every command's JSON against schema/result.schema.json."""

import json
import re
import shlex

import pytest
from jsonschema import Draft202012Validator, ValidationError

from documents import document, latency, save, stream
from repositories import MAKE, QUICK, compile_planted, new_repository
from support import (ROUNDTRIP, SANITISED, SOURCE, WIREBENCH, namespace, run, started, wait_until,
                     wirebench, wirebench_json)
from topics import fanout, robot

SCHEMA = json.loads((SOURCE / "schema" / "result.schema.json").read_text())


def closed(node):
    """Users' validators allow the keys of later releases. Our own output may have none."""
    if not isinstance(node, dict):
        return node
    node = {key: closed(value) for key, value in node.items()}
    if node.get("type") == "object" and "properties" in node:
        if "$ref" in node:
            base = closed(SCHEMA["$defs"][node.pop("$ref").split("/")[-1]])
            node = {**base, "properties": {**base["properties"], **node["properties"]},
                    "required": base["required"] + node["required"]}
        node.setdefault("additionalProperties", False)
    return node


def validate(output, definition=None):
    for schema in (SCHEMA, closed(SCHEMA)):
        chosen = schema["$defs"][definition] if definition else schema
        Draft202012Validator({**chosen, "$defs": schema["$defs"]}).validate(output)


def test_the_schema_is_a_schema():
    Draft202012Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("change", [
    {"status": "fine"}, {"status": "invalid"}, {"lost": 1}, {"p50_ns": "5"}, {"p99_ns": -1},
    {"id": "udp"}, {"histogram": "x"}, {"undeclared": 1}])
def test_the_schema_refuses_a_wrong_point(change):
    validate(document(latency("udp", 32, 1000)))
    with pytest.raises(ValidationError):
        validate(document({**latency("udp", 32, 1000), **change}))


def test_a_topic_may_be_ok_with_loss_or_with_no_latency():
    validate(robot())
    silent = fanout("udp", 1, 1000, (1000, 0))
    validate(document(silent))
    for change in ({"received": 1}, {"subscribers": [{"node": "a"}]}):
        with pytest.raises(ValidationError):
            validate(document({**silent, **change}))


def test_compare_output_fits(tmp_path):
    paths = save(tmp_path, old=document(latency("udp", 32, 1000), stream("udp", 32, 1e6)),
                 new=document(latency("udp", 32, 1001), latency("tcp", 32, 1000)))
    validate(wirebench_json("compare", *paths, expect=1), "comparison")


BRIEFLY = ["--rounds", 2, "--duration", "20ms", "--wait", "block"]


@pytest.mark.parametrize("words", [
    ["--transport", "udp,shm,pulse,rtps,null", "--size", "100,64k"],
    ["--transport", "uds_fs", "--size", "32", "--bench", "rtt,stream", "--rate", 1000],
    ["--transport", "udp", "--size", "32", "--launch", "env", "--local-addr", "127.0.0.1",
     "--peer-addr", "127.0.0.1"]], ids=["every bench", "paced", "launched"])
def test_run_output_fits(words):
    result = wirebench_json("run", *BRIEFLY, *words, expect=(0, 3))
    assert any(point["status"] == "ok" for point in result["results"])
    validate(result)


def test_fanout_output_fits():
    result = wirebench_json("run", *BRIEFLY, "--bench", "fanout", "--transport", "shm,uds_fs",
                            "--size", 32, "--subscribers", 2, "--rate", 200)
    assert all(point["subscribers"] for point in result["results"])
    validate(result)


def test_scenario_output_fits(tmp_path):
    (tmp_path / "graph.yaml").write_text("topics: {t: {size: 64, rate: 200, from: a, to: [b, c]}}\n"
                                         "events: [{at: 50ms, restart: b}]\n")
    result = wirebench_json("scenario", tmp_path / "graph.yaml", "--transport", "shm,uds_fs",
                            "--rounds", 1, "--duration", "400ms")
    assert result["nodes"] and all(point["events"] for point in result["results"])
    validate(result)


def test_sweep_output_fits():
    validate(wirebench_json("sweep", *BRIEFLY, "--transport", "uds_fs", "--size", 32,
                            "--p99-under", "1ms", expect=(0, 1, 4)))


def test_ab_output_fits():
    program = shlex.quote(str(WIREBENCH))
    validate(wirebench_json("ab", "--old", program, "--new", program, "--bench", "send",
                            "--transport", "uds_fs", "--size", 32, "--threshold", 500,
                            expect=(0, 1, 4)), "comparison")


@pytest.mark.skipif(SANITISED, reason="a sanitised build saves no baseline")
def test_a_baseline_and_a_run_judged_against_it_fit(tmp_path):
    words = ["run", *BRIEFLY, "--bench", "send", "--transport", "uds_fs", "--size", 32,
             "--baseline-dir", tmp_path]
    wirebench(*words, "--save-baseline", "main")
    validate(json.loads(next(tmp_path.rglob("*.json")).read_text()))
    judged = wirebench_json(*words, "--baseline", "main", expect=(0, 1, 4))
    assert judged["comparison"]["results"]
    validate(judged)


def test_interop_output_fits():
    with namespace() as inside:
        validate(wirebench_json("interop", "--size", 128, "--rounds", 1, prefix=inside))


CYCLONE_ON_LOOPBACK = """<General><Interfaces><NetworkInterface name="lo"/></Interfaces>
<AllowMulticast>false</AllowMulticast></General><Discovery><ParticipantIndex>auto</ParticipantIndex>
<Peers><Peer address="127.0.0.1"/></Peers></Discovery>"""


@pytest.mark.parametrize("mode, peer", [
    ("ping", ["pong"]), ("pub", ["sub"]), ("sub", ["pub", "1kHz"])])
def test_ddsperf_output_fits(mode, peer):
    with namespace() as inside:
        alone = wirebench_json("ddsperf", mode, "--timeout", "100ms", prefix=inside, expect=3)
        with started(*inside, "ddsperf", "-D", 60, *peer,
                     env={"CYCLONEDDS_URI": CYCLONE_ON_LOOPBACK}):
            joined = wirebench_json("ddsperf", mode, "--count", 20, prefix=inside)
    validate(alone, "ddsperf")
    validate(joined, "ddsperf")


def test_list_output_fits():
    validate(wirebench_json("list"), "list")


def test_smoke_output_fits():
    validate(wirebench_json("smoke", "--count", 200, "--backpressure", "--warmup", "1ms",
                            "--offload", "mmsg"), "smoke")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    made = new_repository(tmp_path_factory, compile_planted(tmp_path_factory.mktemp("object")))
    made.commit("second")
    return made


def test_gate_output_fits(repository):
    done = repository.wirebench("gate", "--base", "HEAD^", *MAKE, *QUICK, "--json", expect=(0, 4))
    validate(json.loads(done.stdout), "comparison")


def test_bisect_output_fits(repository):
    done = repository.wirebench("bisect", "--good", "HEAD^", *MAKE, *QUICK, "--json", expect=4)
    validate(json.loads(done.stdout), "bisect")


def test_trend_output_fits(tmp_path):
    save(tmp_path, **{f"day{day}": document(
        latency("udp", 32, 1000 if day < 20 else 2000), latency("shm", 32, 100 * 1.02**day),
        date=f"2031-03-{day}T04:05:06Z", labels={"commit": f"c{day}"}) for day in range(10, 30)})
    output = wirebench_json("trend", tmp_path)
    assert [change["kind"] for change in output["changes"]] == ["drift", "step"]
    validate(output, "trend")


def test_check_output_fits():
    validate(wirebench_json("check", "uds_fs"), "check")


def test_tune_output_fits(tmp_path):
    (tmp_path / "proc/sys/vm").mkdir(parents=True)
    (tmp_path / "proc/sys/vm/swappiness").write_text("60\n")
    for words in (["status"], ["on", "--dry-run"], ["on"], ["off"]):
        validate(wirebench_json("tune", *words, "--root", tmp_path), "tune")


def test_roundtrip_output_fits_and_makes_a_report(tmp_path):
    address = "127.0.0.1:7400"
    ping = [ROUNDTRIP, "--role", "ping", "--remote", address, "--warmup", 0, "--samples", 20,
            "--json"]
    with namespace() as inside:
        unanswered = run(*inside, *ping, "--max-runtime", "200ms", expect=3)
        with started(*inside, ROUNDTRIP, "--role", "pong", "--addr", address, "--max-runtime", 60):
            wait_until(lambda: address in run(*inside, "ss", "-lun").stdout, "pong")
            gated = run(*inside, *ping, "--rate", 1000, "--ci-gate", expect=(1, 4))
    validate(json.loads(unanswered.stdout), "roundtrip")
    validate(json.loads(gated.stdout), "roundtrip")
    (tmp_path / "ping.json").write_text(gated.stdout)
    page = wirebench("report", tmp_path / "ping.json", "--format", "md", "--out", "-").stdout
    assert re.search(rf"Round trip at 1.00 k/s from \S+ to {address}", page)
    assert "one host" not in page


def test_every_command_with_json_output_has_a_test_here():
    commands = re.findall(r"^ +([a-z]+)  ", wirebench("--help").stdout, re.MULTILINE)
    with_json = {name for name in commands if "--json" in wirebench(name, "--help").stdout}
    assert "compare" in with_json
    assert {name for name in with_json if f"test_{name}_output_fits" not in globals()} == set()
