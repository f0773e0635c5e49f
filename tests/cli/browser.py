"""Headless Chromium, driven through the DevTools protocol on a pair of pipes."""

import base64
import contextlib
import json
import os
import select
import shutil
import subprocess
import tempfile

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]


class Browser:
    def __init__(self, process):
        self.process = process
        self.unread = b""
        self.events = []
        self.serial = 0
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium is silent"
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium ended"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.serial:
            pass
        assert "result" in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, width=1366, height=768, scale=1, fragment=""):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)
        if fragment:  # or else the page that is open would only scroll
            self.call("Page.navigate", url="about:blank")
        self.events.clear()
        loader = self.call("Page.navigate", url=path.resolve().as_uri() + fragment)["loaderId"]
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        while not any(step["name"] == "load" and step["loaderId"] == loader
                      for step in self.seen("Page.lifecycleEvent")):
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)")

    def complaints(self):
        """Exceptions, console output and the browser's own messages since the page was opened."""
        return (self.seen("Runtime.exceptionThrown") + self.seen("Runtime.consoleAPICalled") +
                self.seen("Log.entryAdded"))

    def requests(self):
        return [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")]

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69,
                                          preferCSSPageSize=True)["data"])


@contextlib.contextmanager
def chromium():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "Chromium is not on PATH; install it, or name it in CHROMIUM"
    # Its sandbox refuses to start as root.
    flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile, subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags,
             f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
