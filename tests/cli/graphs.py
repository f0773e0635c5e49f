"""Makes and runs graphs for the tests of `fanout` and `scenario`. Every result that passes through
here is held to the schema, and its counts must add up."""

import json

from support import points, wirebench_json
from test_schema import validate

BUILT_IN = ("udp", "uds_fs", "uds_abstract", "shm", "pulse", "rtps", "tcp")
VENDORS = ("cyclonedds", "fastdds", "iceoryx", "zeromq")
PAIRED = ("uds_fs", "uds_abstract", "pulse", "tcp")


def checked(document):
    validate(document)
    for point in document["results"]:
        if point["status"] == "ok":
            subscribers = point["subscribers"]
            assert point["sent"] == point["published"] * len(subscribers)
            for key in ("received", "lost", "missed_deadline"):
                assert point[key] == sum(each[key] for each in subscribers), key
            for each in subscribers:
                assert each["received"] + each["lost"] == point["published"]
                assert point["published"] >= each["missed_deadline"] >= each["lost"]
                assert each["lost"] >= point["unsent"]
    return document


def fanout(transport, *words, rounds=1, **options):
    return checked(wirebench_json("run", "--bench", "fanout", "--transport", transport,
                                  "--rounds", rounds, *words, **options))


def write_graph(folder, **graph):
    """JSON is YAML."""
    path = folder / "graph.yaml"
    path.write_text(json.dumps(graph, indent=1))
    return path


def topic(source, to, rate=100, size=64, **more):
    return {"size": size, "rate": rate, "from": source, "to": to, **more}


def scenario(path, transport, duration, *words, **options):
    return checked(wirebench_json("scenario", path, "--transport", transport, "--rounds", 1,
                                  "--duration", duration, *words, **options))


def topics_of(document, transport):
    return {point["topic"]: point for point in points(document).values()
            if point["transport"] == transport}


def by_node(entries):
    return {entry["node"]: entry for entry in entries}
