/* `wirebench`: picks the command. */
#include "cli/cli.h"
#include "cli/commands.h"

#include <stdio.h>
#include <strings.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", wb_command_run, "measure send cost, round trip and throughput"},
    {"scenario", wb_command_scenario, "measure a graph of nodes and topics"},
    {"sweep", wb_command_sweep, "measure latency from near idle up to saturation"},
    {"list", wb_command_list, "show the transports, their limits and options"},
    {"smoke", wb_command_smoke, "send a burst of Pulse frames over loopback"},
    {"compare", wb_command_compare, "judge one stored result against another"},
    {"ab", wb_command_ab, "judge one build against another, in alternating rounds"},
    {"report", wb_command_report, "turn results into HTML, Markdown, CSV or CI formats"},
    {"tune", wb_command_tune, "tune the host for measuring, undo that, or inspect it"},
    {"ddsperf", wb_command_ddsperf, "talk to Cyclone DDS's ddsperf"},
    {"interop", wb_command_interop, "run every pair of RTPS stacks against each other"},
    {"check", wb_command_check, "run the contract checks on a transport or plugin"},
    {"link", wb_command_link, "run any program over an emulated link"},
    {"peer", wb_command_peer, "serve one host of a run (started for you)"},
};

typedef struct choice {
    const struct command *command;
    int index; /* of its name in argv */
} choice;

static error_t parse_command(int key, char *text, struct argp_state *state)
{
    choice *chosen = state->input;
    if (key == ARGP_KEY_NO_ARGS) {
        argp_state_help(state, stderr, ARGP_HELP_STD_HELP & ~(unsigned)ARGP_HELP_EXIT_OK);
        argp_error(state, "name a command");
    }
    if (key != ARGP_KEY_ARG) {
        return ARGP_ERR_UNKNOWN;
    }
    for (size_t at = 0; at < WB_COUNT(commands); at++) {
        if (strcasecmp(text, commands[at].name) == 0) {
            *chosen = (choice){&commands[at], state->next - 1};
            state->next = state->argc;
            return 0;
        }
    }
    argp_error(state, "there is no command '%s'", text);
    return EINVAL;
}

int main(int argc, char **argv)
{
    wb_cli_start("wirebench", argv);

    struct argp_option help[WB_COUNT(commands) + 2] = {{.doc = "Commands:"}};
    for (size_t at = 0; at < WB_COUNT(commands); at++) {
        help[at + 1] = (struct argp_option){.name = commands[at].name,
                                            .flags = OPTION_DOC | OPTION_NO_USAGE,
                                            .doc = commands[at].summary,
                                            .group = 1};
    }
    const struct argp parser = {
        .options = help,
        .parser = parse_command,
        .args_doc = "COMMAND [FLAG...]",
        .doc = "Benchmarks messaging transports under one definition, beside the host's floor.\v"
               "`wirebench COMMAND --help` lists the flags of a command."};
    choice chosen = {0};
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &chosen) != 0) {
        return WB_EXIT_USAGE;
    }

    char name[32];
    snprintf(name, sizeof name, "wirebench %s", chosen.command->name);
    argv[chosen.index] = name;
    return wb_cli_finish(chosen.command->run(argc - chosen.index, argv + chosen.index));
}
