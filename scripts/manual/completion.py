"""Completion for bash and zsh."""

import re
from shlex import quote

from .helptext import Entry, Help

FILES = re.compile(r"FILE|PATH|PLUGIN|\.json|\.so")

BASH_ENGINE = r"""
    local line=${COMP_LINE:0:COMP_POINT} word=${COMP_WORDS[COMP_CWORD]} kind=$operands
    local flag=${COMP_WORDS[COMP_CWORD - 1]} listed=
    # bash makes three words of --flag=value.
    if [[ $word == = ]]; then
        word=
    elif [[ $flag == = && $line == *="$word" ]]; then
        flag=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [[ $flag == --* && -n ${values[$flag]:-} ]]; then
        kind=${values[$flag]}
    elif [[ $word == -* || $kind == none ]]; then
        kind="words $flags"
    fi
    COMPREPLY=()
    case $kind in
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
    words*)
        [[ $word != *,* ]] || listed=${word%,*},
        mapfile -t COMPREPLY < <(compgen -P "$listed" -W "${kind#words }" -- "${word##*,}")
        ;;
    esac
    return 0
"""


def bash_kind(choices: list[str], name: str) -> str:
    if choices:
        return quote(" ".join(["words", *choices]))
    return "folders" if name == "DIR" else "files" if FILES.search(name) else "none"


def bash_facts(help: Help) -> str:
    choices = [command.name for command in help.commands] or help.operand_choices
    values = " ".join(f"[{name}]={bash_kind(flag.choices, flag.value)}"
                      for flag in help.flags if flag.value for name in flag.names)
    return (f"flags={quote(' '.join(name for flag in help.flags for name in flag.names))}\n"
            f"        operands={bash_kind(choices, help.operands)}\n"
            f"        values=({values})")


def bash(program: Help, commands: list[Help]) -> str:
    name = program.words[0]
    function = "_" + name.replace("-", "_")
    cases = [(command.words[-1], command) for command in commands] + [("*", program)]
    return "".join([
        f"# Completion for {name}, made from its --help.\n{function}() {{\n",
        "    local flags operands command=\n    local -A values\n",
        "    ((COMP_CWORD < 2)) || command=${COMP_WORDS[1]}\n    case $command in\n",
        *(f"    {pattern})\n        {bash_facts(help)}\n        ;;\n" for pattern, help in cases),
        f"    esac{BASH_ENGINE}}}\ncomplete -F {function} {name}\n"])


def zsh_text(text: str) -> str:
    return re.sub(r"([][:\\])", r"\\\1", text)


def zsh_action(choices: list[str], name: str, takes_list: bool = False) -> str:
    if choices:
        words = " ".join(choices)
        return f"_sequence compadd - {words}" if takes_list else f"({words})"
    return "_files -/" if name == "DIR" else "_files" if FILES.search(name) else " "


def zsh_flag(flag: Entry, name: str) -> str:
    if not flag.value:
        return f"{name}[{zsh_text(flag.text)}]"
    action = zsh_action(flag.choices, flag.value, flag.takes_list)
    return f"*{name}=[{zsh_text(flag.text)}]:{zsh_text(flag.value)}:{action}"


def zsh_arguments(help: Help, *more: str) -> str:
    specs = [*(zsh_flag(flag, name) for flag in help.flags for name in flag.names), *more]
    if help.operands.strip() and not more:
        specs.append(f"*:operand:{zsh_action(help.operand_choices, help.operands)}")
    return " \\\n    ".join(["_arguments", *map(quote, specs)])


def zsh(program: Help, commands: list[Help]) -> str:
    lines = [f"#compdef {program.words[0]}", "# Made from the program's --help."]
    if not commands:
        return "\n".join([*lines, zsh_arguments(program), ""])
    described = " ".join(quote(f"{entry.name}:{entry.text}") for entry in program.commands)
    return "\n".join([
        *lines, "local context state state_descr line", "local -A opt_args",
        f"local -a subcommands=({described})",
        zsh_arguments(program, "1:command:->command", "*::flag:->flags") + " && return",
        "[[ $state == flags ]] || { _describe command subcommands; return }", "case $words[1] in",
        *(f"{command.words[-1]})\n  {zsh_arguments(command)}\n  ;;" for command in commands),
        "esac", ""])
