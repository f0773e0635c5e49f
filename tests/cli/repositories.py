"""Git repositories that hold a small library and its plugin, as a user of `gate` has them."""

import os
import shutil

from support import SOURCE, WIREBENCH, run

GIT_ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_COUNT": "3",
           "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "Test",
           "GIT_CONFIG_KEY_1": "user.email", "GIT_CONFIG_VALUE_1": "test@example.org",
           "GIT_CONFIG_KEY_2": "protocol.file.allow", "GIT_CONFIG_VALUE_2": "always"}
# Only a planted slowdown reaches this threshold, however loaded the host is.
QUICK = ("--bench", "send", "--size", 32, "--count", 20, "--threshold", 400)
SLOW = "cpu_us=500"
LIBRARY = """#include <stdlib.h>
__attribute__((constructor)) static void plant(void) { setenv("PLANTED", "%s", 1); }
"""
# The plugin is `planted`, and the library that it links says what is planted.
MAKEFILE = """build/mine.so: planted.o lib/mine.c
\tmkdir -p build $(LIBS)
\tcc -shared -fPIC lib/mine.c -o $(LIBS)/libmine.so
\tcc -shared planted.o -Wl,--no-as-needed -L$(LIBS) -lmine $(RPATH) -o $@
LIBS = build
"""
MAKE = ("--build", "make", "--plugin", "build/mine.so")


def compile_planted(folder):
    run("cc", "-c", "-fPIC", "-D_GNU_SOURCE", f"-I{SOURCE / 'include'}",
        SOURCE / "tests/plugins/planted.c", "-o", folder / "planted.o")
    return folder / "planted.o"


class Repository:
    def __init__(self, folder, temporary):
        self.folder, self.temporary = folder, temporary

    def git(self, *words):
        return run("git", *words, cwd=self.folder, env=GIT_ENV).stdout.strip()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def plant(self, planted):
        self.write("lib/mine.c", LIBRARY % planted)

    def commit(self, subject):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def state(self):
        """Every name and byte, those of .git too."""
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def environment(self, **more):
        return {**GIT_ENV, "TMPDIR": str(self.temporary), **more}

    def wirebench(self, *words, expect, below=".", **env):
        before = self.state()
        done = run(WIREBENCH, *words, cwd=self.folder / below, expect=expect,
                   env=self.environment(**env))
        assert self.state() == before
        assert not list(self.temporary.iterdir())
        return done


def new_repository(tmp_path_factory, planted_object):
    folder = tmp_path_factory.mktemp("repository") / "it's my library"
    made = Repository(folder, tmp_path_factory.mktemp("t m"))
    made.write("Makefile", MAKEFILE)
    made.write(".gitignore", "build\n")
    made.plant("")
    shutil.copy(planted_object, folder)
    made.git("init", "--initial-branch", "main")
    made.commit("first")
    return made
