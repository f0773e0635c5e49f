"""A sandbox for a run that meets a fault, and the checks on what that run leaves behind."""

import contextlib
import json
import os
import time

from sandbox import public_folder, sandbox
from support import WIREBENCH, started

EARLIER = '{"schema": 1, "results": [], "note": "an earlier result"}\n'

# Generous for a loaded machine under a sanitiser; a hang is still told from an ending.
PROMPT_SECONDS = 40


class Stage:
    def __init__(self, box, folder):
        self.box, self.folder = box, folder
        self.temporary, self.out = folder / "tmp", folder / "out" / "result.json"
        self.temporary.mkdir()
        self.temporary.chmod(0o1777)
        self.out.parent.mkdir()
        self.out.write_text(EARLIER)

    def words(self, words, prefix):
        return ("env", "-C", self.folder, f"TMPDIR={self.temporary}", *prefix, WIREBENCH, *words)

    def wirebench(self, *words, prefix=(), **options):
        return self.box.run(*self.words(words, prefix), timeout=PROMPT_SECONDS, **options)

    def start(self, *words, prefix=(), **options):
        return started(*self.box.enter, *self.words(words, prefix), **options)

    def children(self, *parents):
        return [process.pid for process in self.box.processes()
                if process.parent in parents and process.name in ("wirebench", "exe")]

    def workers(self, controller):
        return self.children(*self.children(controller.pid))

    def result(self):
        """The document in the output file, or None if that still holds the earlier result."""
        text = self.box.path(self.out).read_text()
        return None if text == EARLIER else json.loads(text)

    def leftovers(self):
        files = [name for folder in (self.temporary, "/dev/shm", self.out.parent)
                 for name in os.listdir(self.box.path(folder)) if name != self.out.name]
        return self.box.processes() + files

    def assert_clean(self):
        deadline = time.monotonic() + PROMPT_SECONDS / 2
        while (left := self.leftovers()) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not left


@contextlib.contextmanager
def open_stage():
    """At its end no process, socket file or segment may be left."""
    with public_folder() as folder, sandbox(folder) as box:
        stage = Stage(box, folder)
        yield stage
        stage.assert_clean()
