"""The largest message goes through every bench, and through its floor."""

import pytest
from support import wirebench_json


@pytest.mark.parametrize("transport, bench", [("shm", "send"), ("shm", "rtt"), ("shm", "stream"),
                                              ("tcp", "rtt"), ("tcp", "stream"), ("null", "send")])
def test_64_mib_arrive_whole(transport, bench):
    (point,) = wirebench_json("run", "--transport", transport, "--bench", bench, "--size", "64MiB",
                              "--rounds", 1, "--count", 2)["results"]
    assert (point["status"], point["payload_bytes"]) == ("ok", 64 << 20), point.get("reason")
    assert point["sent"] == point["received"] == 2
    assert point["floor"]
