/* `wirebench scenario` */
#include "cli/baselines.h"
#include "cli/commands.h"
#include "cli/scenario_file.h"

#include <math.h>

enum { MAX_MISSED = 0x100, ALLOW_LAUNCH };

typedef struct request {
    wb_measuring run;
    wb_baselining baselines;
    const char *path;
    bool allow_launch;
    double max_missed_percent; /* below 0 for no limit */
} request;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *asked = state->input;
    wb_error error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &asked->run;
        state->child_inputs[1] = &asked->baselines;
        return 0;
    case MAX_MISSED:
        wb_cli_check_flag(state, "--max-missed",
                          wb_parse_percent(text, &asked->max_missed_percent, &error), &error);
        return 0;
    case ALLOW_LAUNCH:
        asked->allow_launch = true;
        return 0;
    case ARGP_KEY_ARG:
        if (asked->path != NULL) {
            argp_error(state, "give one file");
        }
        asked->path = text;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name the file of a scenario");
        return EINVAL;
    case ARGP_KEY_END:
        wb_cli_select_scenario(state, asked->path, asked->allow_launch, &asked->run.selection,
                               &asked->run.config);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"max-missed", MAX_MISSED, "PERCENT", 0,
             "exit 1 when a subscriber misses more of a topic's deadlines than this", 0},
            {"allow-launch", ALLOW_LAUNCH, NULL, 0, "run the `launch` commands in the file", 0},
            {0}},
    .parser = parse_flag,
    .args_doc = "FILE",
    .children = (const struct argp_child[]){{.argp = &wb_measuring_flags},
                                            {&wb_baseline_flags, 0, "Baselines:", 9},
                                            {0}},
    .doc = "Measures a graph of nodes and topics: who misses deadlines, and what each node costs.\v"
           "FILE is YAML, or one of iRobot's topologies. Each transport and topic gives a point. "
           "Exit 3 means that a point or a node failed, and exit 4 that too few messages support "
           "--max-missed."};

static int judge_subscriber(const wb_point *point, const wb_subscriber *subscriber, double most)
{
    const uint64_t due = subscriber->received + subscriber->lost;
    const double percent = 100 * (double)subscriber->missed_deadline / (double)WB_MAX(due, 1);
    if (percent > most) {
        wb_cli_say("%s: %s missed %s of %s deadlines (%.3g%%), over the limit of %g%%", point->id,
                   subscriber->node, wb_format_count(subscriber->missed_deadline).text,
                   wb_format_count(due).text, percent, most);
        return WB_EXIT_GATE_FAILED;
    }
    /* With fewer, the first miss would break the limit, so none shows little. */
    const uint64_t needed = most > 0 ? (uint64_t)ceil(100 / most) : 1;
    if (due < needed) {
        wb_cli_say(
            "%s is inconclusive: a limit of %g%% needs %s messages, and %s was due %s; raise "
            "--duration",
            point->id, most, wb_format_count(needed).text, subscriber->node,
            wb_format_count(due).text);
        return WB_EXIT_UNDECIDED;
    }
    return WB_EXIT_OK;
}

static int judge_missed(const wb_document *document, double most_percent)
{
    size_t counts[WB_EXIT_UNDECIDED + 1] = {0};
    for (const wb_point *point = document->points; point < document->points + document->point_count;
         point++) {
        for (size_t at = 0; at < point->subscriber_count; at++) {
            counts[judge_subscriber(point, &point->subscribers[at], most_percent)]++;
        }
    }
    return counts[WB_EXIT_GATE_FAILED] > 0                            ? WB_EXIT_GATE_FAILED
           : counts[WB_EXIT_UNDECIDED] > 0 || counts[WB_EXIT_OK] == 0 ? WB_EXIT_UNDECIDED
                                                                      : WB_EXIT_OK;
}

int wb_command_scenario(int argc, char **argv)
{
    request asked = {.max_missed_percent = -1};
    wb_cli_parse(&parser, argc, argv, &asked);
    int exit_code = wb_baselining_run(&asked.baselines, &asked.run);
    if (asked.max_missed_percent >= 0 &&
        (exit_code == WB_EXIT_OK || exit_code == WB_EXIT_UNDECIDED)) {
        const int verdict = judge_missed(&asked.run.document, asked.max_missed_percent);
        exit_code = verdict != WB_EXIT_OK ? verdict : exit_code;
    }
    wb_plan_free(&asked.run.plan);
    return exit_code;
}
