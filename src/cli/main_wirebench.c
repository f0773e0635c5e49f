/* `wirebench`: picks the command. */
#include "base/suggest.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/help.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MEASURE = 1, JUDGE, SHOW, OTHER };

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    int group;
    const char *summary;
    wb_introduction introduction;
} commands[] = {
    {"run",
     wb_command_run,
     MEASURE,
     "measure send cost, round trip and throughput",
     {{"wirebench run udp shm --bench rtt --size 32..4k",
       "wirebench run tcp --size 1k --link wifi --out wifi.json"},
      .common = "transport bench size rate duration quick link out json"}},
    {"scenario",
     wb_command_scenario,
     MEASURE,
     "measure a graph of nodes and topics",
     {{"wirebench scenario robot.yaml --transport shm,rtps",
       "wirebench scenario robot.yaml --transport shm --max-missed 1"},
      .common = "transport duration link max-missed out json",
      .unused = "bench size rate reliability depth deadline count publishers subscribers readers"}},
    {"sweep",
     wb_command_sweep,
     MEASURE,
     "measure latency from near idle up to saturation",
     {{"wirebench sweep udp --p99-under 500us", "wirebench sweep shm --size 1k --rates 1k,10k"},
      .common = "transport size rates p99-under duration out json",
      .unused = "rate reliability depth deadline publishers subscribers readers"}},
    {"compare",
     wb_command_compare,
     JUDGE,
     "judge one stored result against another",
     {.examples = {"wirebench compare old.json new.json",
                   "wirebench compare old.json new.json --threshold 5 --json"}}},
    {"ab",
     wb_command_ab,
     JUDGE,
     "judge one build against another, in turns",
     {{"wirebench ab --old v1/mine.so --new v2/mine.so --gate p50,p99=25",
       "wirebench ab shm --old old/bin/wirebench --new wirebench --size 128"},
      .common = "old new transport bench size threshold gate out json"}},
    {"gate",
     wb_command_gate,
     JUDGE,
     "judge your working tree against a base commit",
     {{"wirebench gate --base main --build make --plugin mine.so --size 64",
       "wirebench gate --base HEAD --plugin mine.py --summary summary.md"},
      .common = "base build plugin summary bench size threshold gate out json"}},
    {"bisect",
     wb_command_bisect,
     JUDGE,
     "find the commit that made a figure worse",
     {{"wirebench bisect --good v1.0 --build make --plugin mine.so --size 64",
       "wirebench bisect --good v1.0 --bad v1.1 --plugin mine.py --gate p99"},
      .common = "good bad build plugin bench size threshold gate json"}},
    {"trend",
     wb_command_trend,
     JUDGE,
     "find the steps and drifts in a history of results",
     {{"wirebench trend results/", "wirebench trend results/*.json --threshold 3 --json"},
      .common = "threshold json"}},
    {"report",
     wb_command_report,
     SHOW,
     "turn results into HTML, Markdown, CSV and more",
     {.examples = {"wirebench report --out report.html",
                   "wirebench report old.json new.json --out both.md"}}},
    {"list",
     wb_command_list,
     SHOW,
     "show the transports, their limits and options",
     {.examples = {"wirebench list", "wirebench list --json"}}},
    {"tune",
     wb_command_tune,
     OTHER,
     "tune the host for measuring, or undo that",
     {.examples = {"wirebench tune status", "sudo wirebench tune on"}}},
    {"check",
     wb_command_check,
     OTHER,
     "run the contract checks on a transport or plugin",
     {.examples = {"wirebench check ./mine.so", "wirebench check udp tcp --json"}}},
    {"link",
     wb_command_link,
     OTHER,
     "run any program over an emulated link",
     {.examples = {"wirebench link wifi -- ping -c 3 10.201.0.2",
                   "wirebench link delay=5ms,loss=1% -- ping -c 3 10.201.0.2"}}},
    {"smoke",
     wb_command_smoke,
     OTHER,
     "send a burst of Pulse frames over loopback",
     {.examples = {"wirebench smoke", "wirebench smoke --batch 64 --json"}}},
    {"ddsperf",
     wb_command_ddsperf,
     OTHER,
     "talk to Cyclone DDS's ddsperf",
     {.examples = {"wirebench ddsperf ping --size 64", "wirebench ddsperf pub --size 1k"}}},
    {"interop",
     wb_command_interop,
     OTHER,
     "run every pair of RTPS stacks against each other",
     {{"wirebench interop", "wirebench interop --transport rtps --peer-transport fastdds"},
      .common = "transport peer-transport size out json"}},
    {"peer",
     wb_command_peer,
     OTHER,
     "serve one host of a run (started for you)",
     {.examples = {"wirebench run udp --launch 'ssh base' --peer-addr 10.77.0.2",
                   "wirebench scenario robot.yaml --slurm"}}},
};

typedef struct choice {
    const struct command *command;
    int index; /* of its name in argv */
    bool wants_help;
} choice;

static error_t parse_command(int key, char *text, struct argp_state *state)
{
    choice *chosen = state->input;
    if (key != ARGP_KEY_ARG) {
        return ARGP_ERR_UNKNOWN;
    }
    if (strcasecmp(text, "help") == 0) {
        chosen->wants_help = true;
        return 0;
    }
    wb_texts names = {0};
    for (size_t at = 0; at < WB_COUNT(commands); at++) {
        if (strcasecmp(text, commands[at].name) == 0) {
            chosen->command = &commands[at];
            chosen->index = state->next - 1;
            state->next = state->argc;
            return 0;
        }
        wb_texts_add(wb_cli_pool(), &names, commands[at].name);
    }
    wb_texts_add(wb_cli_pool(), &names, "help");
    argp_error(state, "there is no command '%s'%s", text,
               wb_suggest(wb_cli_pool(), text, &names, ""));
    return EINVAL;
}

/* Exits unless the words name a command. */
static choice choose(int argc, char **argv)
{
    static const wb_introduction introduction = {
        .examples = {"wirebench run udp shm --size 32..4k", "wirebench report --out report.html"}};
    struct argp_option listed[OTHER + WB_COUNT(commands) + 1] = {0};
    struct argp_option *next = listed;
    for (int group = MEASURE; group <= OTHER; group++) {
        static const char *const headings[] = {"Measure:", "Judge a change:", "Show:", "Other:"};
        *next++ = (struct argp_option){.doc = headings[group - MEASURE]};
        for (const struct command *each = commands; each < commands + WB_COUNT(commands); each++) {
            if (each->group == group) {
                *next++ = (struct argp_option){each->name, .flags = OPTION_DOC | OPTION_NO_USAGE,
                                               .doc = each->summary};
            }
        }
    }
    const struct argp parser = {
        .options = listed,
        .parser = parse_command,
        .args_doc = "COMMAND [FLAG...]",
        .doc = "Benchmarks messaging transports under one definition, beside the host's floor.\v"
               "`wirebench help COMMAND` shows the examples and flags of a command."};
    choice chosen = {0};
    wb_help_introduce(&introduction);
    wb_help_parse(&parser, argc, argv, ARGP_IN_ORDER, &chosen);
    if (chosen.command == NULL) {
        wb_help_show(chosen.wants_help ? stdout : stderr, &parser, "wirebench");
        if (!chosen.wants_help) {
            wb_cli_say("name a command");
        }
        exit(wb_cli_finish(chosen.wants_help ? WB_EXIT_OK : WB_EXIT_USAGE));
    }
    return chosen;
}

int main(int argc, char **argv)
{
    wb_cli_start("wirebench", argv);
    const choice chosen = choose(argc, argv);
    char name[32];
    snprintf(name, sizeof name, "wirebench %s", chosen.command->name);
    argv[chosen.index] = name;
    wb_cli_name_command(chosen.command->name);
    wb_help_introduce(&chosen.command->introduction);
    return wb_cli_finish(chosen.wants_help
                             ? chosen.command->run(2, (char *[]){name, "--help", NULL})
                             : chosen.command->run(argc - chosen.index, argv + chosen.index));
}
