"""Every command of the manual and of --help runs, and every link of the manual leads somewhere."""

import re

import pytest

from doc_machine import run_commands
from doc_pages import (HELPS, PAGES, Block, Command, anchors, block_commands, blocks, help_commands,
                       nodes, page_commands)
from support import BUILD, SOURCE

NOT_COMMANDS = {"text", "c", "cmake", "json", "make", "python", "rust", "xml", "yaml"}
PROGRAM = r"(\$ )?(sudo )?(wirebench [a-z]+|roundtrip-1us|make|scripts/\S+)( [^][]*)?"


def assert_they_run(commands, folder):
    if failure := run_commands(commands, folder):
        pytest.fail(failure, pytrace=False)


@pytest.mark.parametrize("page", [page for page in PAGES if page_commands(page)])
def test_the_commands_of_a_page_run(page, tmp_path):
    if page == "docs/zenoh.md" and not (BUILD / "lib" / "wirebench" / "zenoh.so").exists():
        pytest.skip("Zenoh is absent; scripts/fetch-zenoh gets it")
    assert_they_run(page_commands(page), tmp_path)


@pytest.mark.parametrize("name", [name for name in HELPS if name != "peer"])
def test_the_examples_of_a_help_run(name, tmp_path):
    examples = help_commands(name)
    assert len(examples) >= 2
    assert_they_run(examples, tmp_path)


@pytest.mark.parametrize("text", [
    "wirebench run udp --no-such-flag", "wirebench run udp --rounds many",
    "wirebench compare absent.json absent.json", "wirebench swep & wait", "false && true",
    "false | true", "true && exit", "make no-such-target",
    "wirebench run udp --bench rtt --size 1MiB", "wirebench run udp --bench send --subscribers 3",
    "wirebench scenario examples/scenarios/robot.yaml --transport shm --duration 100ms",
    "sed 's/def send(.*/&\\n        1 / 0/' mine.py >bad.py && "
    "wirebench ab --old mine.py --new bad.py --bench rtt --size 64"])
def test_a_wrong_command_is_noticed(text, tmp_path):
    assert run_commands([Command("here", text), Command("next", "true")], tmp_path)


def test_commands_are_told_from_comments_and_output():
    def texts(language, text):
        return [command.text for command in block_commands("page", Block(1, language, text))]

    assert texts("sh", "# why\na \\\n  b\n\nc 'd\ne'\n") == ["a \\\n  b", "c 'd\ne'"]
    assert texts("console", "$ a \\\n  b\nit's output\n$ c\n") == ["a \\\n  b", "c"]


@pytest.mark.parametrize("page", PAGES)
def test_no_block_hides_a_command(page):
    for block in blocks(page):
        where = f"{page}:{block.line}"
        if block.language in ("sh", "console"):
            assert block_commands(page, block), f"{where} has no command"
        else:
            assert block.language in NOT_COMMANDS, f"{where}: name its language, as sh or text"
            assert not any(re.fullmatch(PROGRAM, line) for line in block.text.splitlines()), (
                f"{where} has a command, so its language is sh or console")


@pytest.mark.parametrize("page", PAGES)
def test_a_command_within_a_sentence_has_real_flags(page):
    for code in nodes(page, "code"):
        if named := re.match(r"(?:sudo )?wirebench ([a-z]+)\b(.*)", code.text):
            assert named[1] in (*HELPS, "help"), code.text
            for flag in re.findall(r" (--[\w-]+)", named[2].partition(" -- ")[0]):
                assert re.search(rf"{flag}(?![\w-])", HELPS[named[1]]), code.text


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in nodes(page, "link") + nodes(page, "image"):
        path, _, anchor = link.get("destination").partition("#")
        target = (SOURCE / page).parent / path if path else SOURCE / page
        if "://" not in path and (not target.exists() or anchor and anchor not in anchors(target)):
            broken.append(link.get("destination"))
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {link.get("destination").partition("#")[0] for link in nodes("README.md", "link")}
    assert {f"docs/{path.name}" for path in (SOURCE / "docs").glob("*.md")} - linked == set()
