"""The tunings of the older vendor plugins, and the profiles of the DDS plugins."""

import json

import pytest
from support import SOURCE, namespace, run, wirebench, wirebench_json
from test_plugins import host  # noqa: F401

BRIEF = ("--bench", "rtt", "--size", 128, "--wait", "block", "--rounds", 1, "--count", 20,
         "--no-floor")

CYCLONE = """<?xml version="1.0" encoding="UTF-8" ?>
<!-- as a robot might have it -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain id="42">
    <General>
      <Interfaces><NetworkInterface name="absent0"/></Interfaces>
      <AllowMulticast>true</AllowMulticast>
    </General>
    <Discovery><Peers><Peer address="127.0.0.1:9"/></Peers></Discovery>
    <Internal><SocketReceiveBufferSize max="150000B"/></Internal>
  </Domain>
</CycloneDDS>
"""
FAST = """<?xml version="1.0" encoding="UTF-8" ?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>mine</transport_id><type>UDPv4</type>
      <receiveBufferSize>150000</receiveBufferSize>
      <interfaceWhiteList><address>127.0.0.9</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="robot" is_default_profile="true">
    <rtps><userTransports><transport_id>mine</transport_id></userTransports></rtps>
  </participant>
  <data_writer profile_name="writer" is_default_profile="true">
    <topic><historyQos><kind>KEEP_LAST</kind><depth>7</depth></historyQos></topic>
    <times><heartbeatPeriod><sec>0</sec><nanosec>25000000</nanosec></heartbeatPeriod></times>
  </data_writer>
</profiles>
"""
PROFILES = {"cyclonedds": CYCLONE, "fastdds": FAST}


@pytest.fixture(scope="module")
def inside():
    with namespace() as prefix:
        yield prefix


def measure(prefix, name, *options):
    words = [word for option in options for word in ("--opt", option)]
    [point] = wirebench_json("run", "--transport", name, *BRIEF, *words, prefix=prefix)["results"]
    assert (point["status"], point["received"]) == ("ok", 20), point
    return point


@pytest.mark.parametrize("name, tuning, expected", [
    ("cyclonedds", "defaults", {"datagram_bytes": None, "heartbeat_ns": None}),
    ("cyclonedds", "tuned", {"datagram_bytes": 65500, "heartbeat_ns": 10**7}),
    ("fastdds", "defaults", {"datagram_bytes": None, "heartbeat_ns": 3 * 10**9}),
    ("fastdds", "tuned", {"datagram_bytes": 65500, "heartbeat_ns": 10**7}),
    ("zeromq", "defaults", {"high_water_messages": 1000}),
    ("zeromq", "tuned", {"high_water_messages": 10000})])
def test_a_tuning_is_applied_and_recorded(inside, name, tuning, expected):
    settings = measure(inside, name, f"tuning={tuning}")["settings"]
    assert settings["tuning"] == tuning
    assert {key: settings.get(key) for key in expected} == expected


def test_iceoryx_as_shipped_has_roudis_own_pools(host):  # noqa: F811
    shipped, tuned = (measure(host[0], "iceoryx", f"tuning={one}") for one in ("defaults", "tuned"))
    assert [point["settings"]["tuning"] for point in (shipped, tuned)] == ["defaults", "tuned"]
    # RouDi writes to all its pools, and the shipped ones are about 30 MiB larger.
    assert shipped["service_peak_rss_bytes"] > tuned["service_peak_rss_bytes"] + 15e6


@pytest.mark.parametrize("name", PROFILES)
def test_an_option_changes_the_shipped_settings(inside, name):
    point = measure(inside, name, "tuning=defaults", "buffer=100000", "datagram=1472")
    settings = point["settings"]
    assert (settings["receive_buffer_bytes"], settings["datagram_bytes"]) == (200000, 1472)


def test_a_baseline_that_names_no_tuning_is_measured_as_it_was(inside):
    stored = json.loads((SOURCE / "tests/compat/release-0.1.0/run-plugins.json").read_text())
    [old] = [point["settings"] for point in stored["results"] if point["transport"] == "cyclonedds"]
    new = measure(inside, "cyclonedds", *map("=".join, old["options"].items()))["settings"]
    assert (new["tuning"], new.get("heartbeat_ns")) == ("partial", None)
    for key in ("datagram_bytes", "window_messages", "reliability", "history"):
        assert new[key] == old[key]


@pytest.mark.parametrize("name, overrides, heartbeat_ns", [
    ("cyclonedds", "Id, Interfaces, AllowMulticast, Peers", None),
    ("fastdds", "interfaceWhiteList, historyQos", 25 * 10**6)])
def test_a_profile_takes_effect_and_is_recorded(inside, tmp_path, name, overrides, heartbeat_ns):
    clean, windows = tmp_path / "robot.xml", tmp_path / "saved on Windows.xml"
    clean.write_text(PROFILES[name])
    windows.write_text(PROFILES[name], encoding="utf-8-sig", newline="\r\n")
    found = [measure(inside, name, f"profile={file}")["settings"] for file in (clean, windows)]
    assert [one["profile_name"] for one in found] == [clean.name, windows.name]
    assert found[0]["profile_hash"] == found[1]["profile_hash"]
    for settings in found:
        assert (settings["tuning"], settings["profile_overrides"]) == ("defaults", overrides)
        # The kernel doubles what is asked for.
        assert settings["receive_buffer_bytes"] == 300000
        assert settings.get("heartbeat_ns") == heartbeat_ns


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_holds_for_every_node_and_sends_no_multicast(inside, tmp_path, name):
    file = tmp_path / "robot.xml"
    file.write_text(PROFILES[name])
    [point] = wirebench_json("run", "--bench", "fanout", "--transport", name, "--rounds", 1,
                             "--size", 64, "--count", 5, "--subscribers", 2, "--no-floor",
                             "--opt", f"profile={file}", prefix=inside)["results"]
    assert (point["received"], point["settings"]["receive_buffer_bytes"]) == (10, 300000)
    names, values = [line.split() for line in run(*inside, "cat", "/proc/net/netstat")
                     .stdout.splitlines() if line.startswith("IpExt")]
    assert values[names.index("OutMcastPkts")] == "0"


@pytest.mark.parametrize("name, text, cause", [
    ("cyclonedds", CYCLONE.replace("</General>", ""), "is broken at line"),
    ("cyclonedds", CYCLONE.replace("SocketReceiveBufferSize", "Nonsense"), "Nonsense"),
    ("cyclonedds", CYCLONE.replace("</Domain>", '</Domain><Domain id="7"/>'), "a second domain"),
    ("cyclonedds", FAST, "not <CycloneDDS>"),
    ("cyclonedds", "", "is broken"),
    ("cyclonedds", None, "No such file"),
    ("fastdds", FAST.replace("</rtps>", ""), "not well-formed"),
    ("fastdds", FAST.replace("times>", "nonsense>"), "nonsense"),
    ("fastdds", FAST.replace(' is_default_profile="true"', ""), "is_default_profile"),
    ("fastdds", CYCLONE, "refused by Fast DDS"),
    ("fastdds", None, "No such file")], ids=lambda value: str(value)[:12])
def test_a_broken_profile_is_named_with_its_cause(inside, tmp_path, name, text, cause):
    file = tmp_path / "robot.xml"
    if text is not None:
        file.write_text(text)
    done = wirebench("run", "--transport", name, *BRIEF, "--opt", f"profile={file}", prefix=inside,
                     expect=2)
    assert f"the profile {file} " in done.stderr and cause in done.stderr


def test_each_row_says_how_its_transport_differs_from_its_rivals(host):  # noqa: F811
    expected = {"iceoryx": ["spin", "path=shm"], "zeromq": ["block", "path=ipc"],
                "cyclonedds": ["block", "path=udp", "tuning=partial"],
                "fastdds": ["block", "path=udp", "reliability=best_effort"]}
    done = wirebench("run", "--transport", ",".join(expected), "--bench", "rtt", "--size", 128,
                     "--rounds", 1, "--count", 20, "--no-floor", "--out", "/dev/shm/result.json",
                     "--opt", "fastdds.reliability=best_effort", prefix=host[0])
    page = wirebench("report", "/dev/shm/result.json", "--format", "md", "--out", "-",
                     prefix=host[0]).stdout.replace("\\", "")
    for name, terms in expected.items():
        [row] = [line for line in done.stdout.splitlines() if f"{name}_rtt/128B " in line]
        assert "wait " + ", ".join(terms) in row
        assert f"{name} ({', '.join(terms)})" in page


def test_the_totals_of_a_fan_out_say_it_too(inside):
    done = wirebench("run", "--transport", "cyclonedds,zeromq", "--bench", "fanout", "--size", 128,
                     "--subscribers", 1, "--rounds", 1, "--count", 5, "--no-floor", prefix=inside)
    rows = {line.partition(" ")[0]: line for line in done.stdout.splitlines()}
    assert "path=udp; tuning=partial" in rows["cyclonedds"] and "path=ipc" in rows["zeromq"]
