"""Made-up results of fanout and of scenarios, with known figures."""

import random

from documents import PERCENTILES, document, size_name


def _point(ns, shortfalls, rounds, due):
    """`shortfalls` gives each subscriber's lost and late deliveries in a round, or a list of those
    with one for each round. `due` messages are published in each."""
    each = {node: counts if isinstance(counts, list) else [counts] * rounds
            for node, counts in shortfalls.items()}

    def counted(pairs, total):
        lost = sum(lost for lost, _ in pairs)
        return {"received": total - lost, "lost": lost,
                "missed_deadline": lost + sum(late for _, late in pairs)}

    subscribers = [{"node": node, **counted(pairs, due * rounds), "p50_ns": ns, "p99_ns": 2 * ns,
                    "max_ns": 8 * ns, "match_ns": 3e6, "longest_gap_ns": 40e6}
                   for node, pairs in each.items()]
    sent = due * rounds * len(each)
    point = {"status": "ok", "on_axis": True, "sent": sent, "published": due * rounds, "unsent": 0,
             **counted(sum(each.values(), []), sent), "subscribers": subscribers, "events": [],
             "requested_hz": 100, "cpu_percent": 12.5, "peak_rss_bytes": 4 << 20, "rounds": []}
    for at in range(rounds):
        counts = counted([pairs[at] for pairs in each.values()], due * len(each))
        del counts["lost"]
        figures = {"p50_ns": ns * (1 + (at - rounds // 2) / 1000)} if counts["received"] else {}
        point["rounds"].append({"sent": due * len(each), **counts, **figures})
    if point["received"]:
        point.update(zip(PERCENTILES, (ns * factor for factor in (1, 1.5, 2, 4, 8, 8))),
                     n=point["received"], max_ns=8 * ns,
                     messages_per_sec=100 * point["received"] / sent)
    return point


def topic(transport, name, source, shortfalls, ns=50000, rounds=7, due=1000, graph="a1b2c3",
          pubsub="native", **fields):
    return {**_point(ns, shortfalls, rounds, due), "id": f"{transport}_scenario/{name}",
            "transport": transport, "bench": "scenario", "topic": name, "payload_bytes": 1024,
            "from": source if isinstance(source, list) else [source],
            "settings": {"graph": graph, "wait": "block", "deadline_ns": 10**7, "pubsub": pubsub},
            **fields}


def fanout(transport, count, ns, first=(0, 0), size=1024, wait="block", rounds=7, due=1000,
           **fields):
    """Only its first subscriber falls short."""
    shortfalls = {f"subscriber.{at + 1}": (0, 0) if at else first for at in range(count)}
    return {**_point(ns, shortfalls, rounds, due), "transport": transport, "bench": "fanout",
            "id": f"{transport}_fanout/{size_name(size)}/subscribers={count}/rate=100",
            "payload_bytes": size, "from": ["publisher"],
            "settings": {"subscribers": count, "wait": wait, "pubsub": "native"}, **fields}


def node(transport, name, cpu=1, mebibytes=2, **fields):
    return {"graph": f"{transport}_scenario", "transport": transport, "node": name, "host": "local",
            "cpu_percent": cpu, "peak_rss_bytes": mebibytes << 20, **fields}


def robot():
    """`shm` delivers all in time. `tcp` runs as pairs, and its recorder loses a fifth."""
    warnings = [{"kind": kind, "text": f"about {kind}"} for kind in ("shared_cpu", "qos")]
    restart = {"at_ns": 2 * 10**9, "restart": "recorder", "recovery_ns": 35e6,
               "worst_recovery_ns": 48e6, "unrecovered_rounds": 0}
    cut = {"at_ns": 4 * 10**9, "cut": "base", "for_ns": 10**9, "recovery_ns": None,
           "worst_recovery_ns": None, "unrecovered_rounds": 7}
    pairs = "one pair for each subscription"
    return document(
        topic("shm", "camera", "driver", {"planner": (0, 0), "recorder": (0, 0)}, events=[restart]),
        topic("shm", "control", "planner", {"motor": (0, 0)}, ns=4000),
        topic("tcp", "camera", "driver", {"planner": (0, 5), "recorder": (200, 100)}, ns=900000,
              pubsub=pairs, warnings=warnings, unsent=70, events=[restart, cut]),
        topic("tcp", "control", "planner", {"motor": (0, 0)}, ns=20000, pubsub=pairs),
        nodes=[node(transport, name, cpu) for transport in ("shm", "tcp")
               for name, cpu in (("driver", 9), ("planner", 2), ("recorder", 1), ("motor", 0.5))] +
        [node("tcp", "broker", 30, 100, service=True)])


def crowd(nodes, topics):
    """A graph that mostly flows one way, in which some subscribers miss."""
    chance = random.Random(nodes)
    names = [f"node_{at}" for at in range(nodes)]
    results = []
    for at in range(topics):
        source = at % max(2, nodes * 2 // 3) if nodes < 100 else at % 20
        others = names[source + 1:] + names[:1]
        targets = chance.sample(others, 2) + names[1 + at::topics]
        results.append(topic("udp", f"topic_{at}", names[source], {
            name: chance.choice([(0, 0)] * 7 + [(0, 3), (20, 20), (300, 0)]) for name in targets}))
    return document(*results, nodes=[node("udp", name, chance.uniform(1, 9)) for name in names])
