"""Far ends for roundtrip-1us: its own pong, and an echo that misbehaves to order."""

import contextlib
import json
import re
import socket
import threading

from support import ROUNDTRIP, run, started


def ping(address, *words, prefix=(), **options):
    return run(*prefix, ROUNDTRIP, "--role", "ping", "--remote", address, *words, **options)


def ping_json(address, *words, **options):
    return kept_all_warnings(ping(address, "--warmup", 0, "--json", *words, **options))


def warned(result, kind):
    """The text of a result's warnings of that kind."""
    return "\n".join(each["text"] for each in result.get("warnings", ()) if each["kind"] == kind)


def kept_all_warnings(done):
    """Gives the JSON of a finished command, which must hold all that it warned of."""
    result = json.loads(done.stdout)
    kept = [each["text"] for each in result.get("warnings", ())]
    assert len(kept) == done.stderr.count("warning: ")
    assert all(f"warning: {text}\n" in done.stderr for text in kept)
    return result


@contextlib.contextmanager
def pong(*words, address="127.0.0.1:0", prefix=()):
    """Gives the process, with the address that it listens on as `address`."""
    with started(*prefix, ROUNDTRIP, "--role", "pong", "--addr", address, "--max-runtime", 120,
                 *words) as process:
        line = next(line for line in process.stderr if "listening on" in line)
        process.address = line.split()[-1]
        yield process


@contextlib.contextmanager
def echo(answer=lambda index, packet: [packet], stranger=None):
    """Sends back the datagrams that `answer` gives for each packet. Gives its address.
    A `stranger` is another socket, which sends the packet back before that."""
    done = threading.Event()

    def serve(server):
        index = 0
        while not done.is_set():
            with contextlib.suppress(TimeoutError):
                packet, sender = server.recvfrom(65536)
                if stranger:
                    stranger.sendto(packet, sender)
                for reply in answer(index, packet):
                    server.sendto(reply, sender)
                index += 1

    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        server.bind(("127.0.0.1", 0))
        server.settimeout(0.02)
        thread = threading.Thread(target=serve, args=(server,))
        thread.start()
        try:
            yield "%s:%d" % server.getsockname()
        finally:
            done.set()
            thread.join()


def missed_limits(done):
    """The percentiles that a finished ping found over their limits. They fail its gate, unless
    this host kept it from running."""
    starved = "held up the control group" in done.stderr or "waited for a CPU" in done.stderr
    assert done.returncode == (4 if starved else 1)
    word = "inconclusive" if starved else "FAILED"
    return re.findall(rf"gate {word}: (\S+) is .*, not under", done.stderr)
