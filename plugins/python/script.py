"""The half of the Python host that is easier said in Python: it loads a user's file, reads its
class, and words its exceptions. Nothing here runs for a message but `Empty`."""

import importlib.util
import inspect
import os
import re
import sys
import traceback
from types import SimpleNamespace
from typing import Any

# In the order of wb_medium, wb_flag, wb_pattern and wb_wait.
MEDIA = ("udp", "unix_datagram", "tcp", "unix_stream", "memory")
FLAGS = ("own_threads", "crosses_hosts", "can_block")
PATTERNS = ("send", "rtt", "stream")
WAITS = ("spin", "yield", "backoff", "block")
ADDRESS_MAX = 255


class Refusal(Exception):
    """A mistake that needs no traceback."""


class Empty:
    """A transport that does nothing, so that what its calls cost is the interpreter's."""

    def __init__(self) -> None:
        self.last = b""

    def send(self, message: bytes) -> None:
        self.last = message

    def receive(self, timeout: float) -> bytes:
        return self.last


def check_environment() -> None:
    folder = os.environ.get("VIRTUAL_ENV")
    version = "{}.{}".format(*sys.version_info)
    if folder and not os.path.isdir(f"{folder}/lib/python{version}"):
        raise Refusal(f"the virtual environment {folder} is not one of Python {version}, which "
                      "wirebench was built with")


def import_file(path: str) -> Any:
    # Under a name of its own, so that it hides no module and its `__main__` part does not run.
    spec = importlib.util.spec_from_file_location("wirebench_script", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.argv = [path]
    sys.path.insert(0, os.path.dirname(path))
    spec.loader.exec_module(module)
    return module


def load(path: str) -> tuple[type, str, str, int, int, int, list[tuple[str, str]]]:
    """The class, and its name, summary, flags, medium, largest message and options."""
    check_environment()
    found = getattr(import_file(path), "Transport", None)
    if not isinstance(found, type):
        raise Refusal("it has no class named Transport")
    for method in ("connect", "send", "receive"):
        if not callable(getattr(found, method, None)):
            raise Refusal(f"its class Transport has no method {method}()")
    medium = getattr(found, "medium", "tcp")
    if medium not in MEDIA:
        raise Refusal(f"its medium is {medium!r}, and not one of {', '.join(MEDIA)}")
    limit = getattr(found, "max_payload_bytes", 64 << 20)
    if not isinstance(limit, int) or limit < 16:
        raise Refusal(f"its max_payload_bytes is {limit!r}, and not a whole number from 16 on")
    stem = re.sub("[^a-z0-9]", "_", os.path.basename(path)[:-3].lower())[:31]
    summary = (inspect.getdoc(found) or "a transport in Python").partition("\n")[0]
    flags = sum(1 << at for at, flag in enumerate(FLAGS) if getattr(found, flag, False))
    options = [(str(key), str(value)) for key, value in getattr(found, "options", {}).items()]
    return (found, str(getattr(found, "name", stem)), summary, flags, MEDIA.index(medium),
            min(limit, 1 << 40), options)


def make(transport: Any, role: int, pattern: int, wait: int, values: list[str],
         facts: dict[str, object]) -> tuple[object, str, int]:
    """An endpoint, its address and its window."""
    endpoint = transport(SimpleNamespace(
        role=("initiator", "responder")[role], pattern=PATTERNS[pattern], wait=WAITS[wait],
        options=dict(zip(getattr(transport, "options", {}), values)), **facts))
    address = getattr(endpoint, "address", "none")
    if not isinstance(address, str) or len(address.encode()) > ADDRESS_MAX:
        raise Refusal(f"its address is not a str of at most {ADDRESS_MAX} bytes: {address!r:.80}")
    return endpoint, address, int(getattr(endpoint, "window_messages", 0))


def describe(endpoint: Any) -> list[tuple[str, str]]:
    own = endpoint.describe() if hasattr(endpoint, "describe") else {}
    return [("python_version", "{}.{}.{}".format(*sys.version_info)),
            *((str(key), str(value)) for key, value in own.items())]


def explain(error: BaseException) -> str:
    """Prints the traceback, and gives one line for the result."""
    if isinstance(error, Refusal):
        return str(error)
    trace = error.__traceback__
    while trace and (trace.tb_frame.f_code.co_filename == __file__
                     or trace.tb_frame.f_code.co_filename.startswith("<frozen")):
        trace = trace.tb_next
    sys.stderr.write("".join(traceback.format_exception(type(error), error, trace)))
    frames = traceback.extract_tb(trace)
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" ({os.path.basename(own[-1].filename)}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{place}"
