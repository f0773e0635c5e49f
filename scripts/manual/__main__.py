"""Usage, from scripts/: python3 -m manual PROGRAMS DOCS SHARE"""

import shutil
import sys
from pathlib import Path

from . import completion, man
from .helptext import Help, output_of, read_help, transport_names

AXIS = ["32B", "128B", "1KiB", "4KiB", "16KiB", "64KiB", "256KiB", "1MiB", "4MiB"]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def add_choices(commands: list[Help], transports: list[str]) -> None:
    """The values that a help text is too short to list."""
    known = {"--transport": transports, "--peer-transport": transports, "--size": AXIS}
    for command in commands:
        command.transports = transports
        for flag in command.flags:
            flag.choices = known.get(flag.name, flag.choices)


def main(programs: Path, docs: Path, share: Path) -> None:
    wirebench, roundtrip = read_help(programs, "wirebench"), read_help(programs, "roundtrip-1us")
    commands = [read_help(programs, "wirebench", entry.name) for entry in wirebench.commands]
    add_choices(commands, transport_names(programs))
    version = output_of(programs, "wirebench", "--version").split()[1]

    shutil.rmtree(share, ignore_errors=True)
    pages = [(wirebench, "benchmark messaging transports", [*commands, roundtrip]),
             (roundtrip, "measure the UDP round trip between two hosts", [wirebench]),
             *((command, entry.text, [wirebench])
               for command, entry in zip(commands, wirebench.commands))]
    for help, summary, others in pages:
        write(share / "man/man1" / f"{man.name_of(help)}.1",
              man.page(help, summary, others, docs, version))
    for program in (wirebench, roundtrip):
        name, its_commands = program.words[0], commands if program.commands else []
        write(share / "bash-completion/completions" / name, completion.bash(program, its_commands))
        write(share / "zsh/site-functions" / f"_{name}", completion.zsh(program, its_commands))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
