/* `wirebench ab`: judges one build against another, in alternating rounds. */
#include "base/file.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/selection.h"
#include "cli/verdicts.h"
#include "codec/warnings.h"
#include "runner/alternate.h"

#include <stdlib.h>
#include <string.h>

enum { OLD = 0x100, NEW, BUDGET, SETTLE, JSON, OUT };

static const char *const side_flags[WB_SIDES] = {"--old", "--new"};

typedef struct request {
    char *const *programs[WB_SIDES];
    wb_selection selection;
    wb_placement_request placement;
    wb_alternation how;
    json_t *unsettled;
    const char *out;
    bool json;
} request;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *asked = state->input;
    wb_error error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &asked->how.threshold_percent;
        state->child_inputs[1] = &asked->selection;
        state->child_inputs[2] = &asked->placement;
        state->child_inputs[3] = &asked->how.risk_percent;
        return 0;
    case OLD:
    case NEW:
        asked->programs[key - OLD] = wb_cli_split_command(state, side_flags[key - OLD], text);
        return 0;
    case BUDGET:
        wb_cli_check_flag(state, "--budget", wb_parse_duration(text, &asked->how.budget_ns, &error),
                          &error);
        return 0;
    case SETTLE:
        json_decref(asked->unsettled);
        wb_cli_check_flag(state, "--settle", wb_document_read(text, &asked->unsettled, &error),
                          &error);
        return 0;
    case OUT:
        if (strcmp(text, "-") == 0) {
            asked->json = true;
            return 0;
        }
        wb_cli_check_flag(state, "--out", wb_file_check_writable(text, &error), &error);
        asked->out = text;
        return 0;
    case JSON:
        asked->json = true;
        return 0;
    case ARGP_KEY_END:
        if (asked->programs[WB_OLD] == NULL || asked->programs[WB_NEW] == NULL) {
            argp_error(state, "give both --old and --new, each a command that starts a wirebench");
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option flags[] = {
    {"old", OLD, "COMMAND", 0, "starts the wirebench to compare against", 0},
    {"new", NEW, "COMMAND", 0, "starts the wirebench to judge", 0},
    {"budget", BUDGET, "DURATION", 0,
     "stop measuring after this long (default: 50s, or more for many points)", 0},
    {"settle", SETTLE, "FILE", 0,
     "in place of a selection, the points that this result of `run --baseline` left inconclusive",
     0},
    {"json", JSON, NULL, 0, "print the verdicts as JSON", 0},
    {"out", OUT, "FILE", 0, "also write that JSON to FILE", 0},
    {0}};

static const struct argp parser = {
    .options = flags,
    .parser = parse_flag,
    .doc =
        "Judges one build against another, in short alternating rounds, so that the host's noise "
        "cancels.\v"
        "A COMMAND is split into words, with no shell: 'env LD_LIBRARY_PATH=old wirebench'. "
        "With nothing selected it measures the send points. "
        "Here --count and --duration are those of one round, and --rounds is the most valid pairs "
        "that a point gets.\n\n"
        "Exits 0 for a pass, 1 for a regression, 4 when it cannot decide.",
    .children = (const struct argp_child[]){{.argp = &wb_threshold_flag},
                                            {.argp = &wb_selection_flags, .group = 1},
                                            {.argp = &wb_placement_flags, .group = 2},
                                            {.argp = &wb_risk_flag},
                                            {0}}};

/* `NAME=value program`, `~/program` and `$HOME/program` are a shell's work. */
static void explain_shell_syntax(const char *first_word, wb_error *error)
{
    if (strpbrk(first_word, "=~$") != NULL) {
        const wb_error cause = *error;
        wb_error_set(error,
                     "%s; there is no shell, so write the path out, and set a variable as in 'env "
                     "NAME=value wirebench'",
                     cause.text);
    }
}

static wb_status open_side(const request *asked, int index, wb_session_config *config,
                           wb_side *side, wb_error *error)
{
    *config = (wb_session_config){.program = asked->programs[index],
                                  .placement = asked->placement,
                                  .interrupted = wb_cli_catch_interrupts()};
    wb_status status = wb_session_open(config, &side->session, error);
    if (status == WB_OK) {
        status = asked->unsettled != NULL
                     ? wb_side_settle(side, asked->unsettled, &asked->selection, error)
                     : wb_side_select(side, &asked->selection, error);
    } else if (status == WB_BAD_INPUT) {
        explain_shell_syntax(asked->programs[index][0], error);
    }
    if (status != WB_OK) {
        wb_error_prefix(error, "%s", side_flags[index]);
    }
    return status;
}

static void warn_of_ignored_flags(const request *asked, const wb_plan *plan)
{
    const wb_selection *selection = &asked->selection;
    const struct {
        const char *flag;
        bool given;
    } selecting[] = {{"--bench", wb_side_names_a_bench(selection)},
                     {"--transport", selection->transport_count > 0},
                     {"--size", selection->size_count > 0},
                     {"--readers", selection->reader_count > 0},
                     {"--peer-transport", selection->peer_transport[0] != '\0'},
                     {"--opt", selection->option_count > 0},
                     {"--wait", selection->wait_given},
                     {"--batch", selection->batch > 0},
                     {"--window", selection->window > 0},
                     {"--rate", selection->rate_hz > 0}};
    for (size_t at = 0; asked->unsettled != NULL && at < WB_COUNT(selecting); at++) {
        if (selecting[at].given) {
            wb_cli_warn("ignored",
                        "%s is ignored: --settle takes the points and their settings from its file",
                        selecting[at].flag);
        }
    }
    bool two_ends = false;
    for (size_t at = 0; at < plan->count; at++) {
        two_ends = two_ends || wb_side_has_two_ends(wb_point_spec(plan->points[at]));
    }
    if (selection->quick && (!two_ends || selection->count > 0 || selection->duration_ns > 0)) {
        wb_cli_warn("ignored", "--quick is ignored: in `ab` it only shortens the default rounds of "
                               "rtt and stream");
    }
}

/* "" for a built-in transport, and from a build that does not tell. */
static const char *plugin_path(const wb_side *side, const char *transport)
{
    const json_t *description;
    wb_error unknown;
    return transport[0] != '\0' && wb_session_transport(side->session, WB_INITIATOR, transport,
                                                        &description, &unknown) == WB_OK
               ? wb_json_text(description, "path")
               : "";
}

static void warn_of_shared_plugins(const wb_side sides[WB_SIDES])
{
    for (size_t at = 0; at < sides[WB_NEW].plan.count; at++) {
        const wb_spec *spec = wb_point_spec(sides[WB_NEW].plan.points[at]);
        const char *const names[] = {spec->transport, spec->peer_transport};
        for (size_t end = 0; end < WB_COUNT(names); end++) {
            const char *path = plugin_path(&sides[WB_NEW], names[end]);
            if (path[0] != '\0' && strcmp(path, plugin_path(&sides[WB_OLD], names[end])) == 0) {
                wb_cli_warn("same_plugin",
                            "--old and --new load the same plugin file, %s, so only the programs "
                            "and the libraries that it loads can differ; to compare two builds of "
                            "the plugin, give each side its own WIREBENCH_PLUGIN_PATH",
                            path);
            }
        }
    }
}

static wb_status measure(const request *asked, json_t **verdicts, wb_error *error)
{
    wb_session_config configs[WB_SIDES];
    wb_side sides[WB_SIDES] = {0};
    wb_status status = WB_OK;
    for (int side = 0; status == WB_OK && side < WB_SIDES; side++) {
        status = open_side(asked, side, &configs[side], &sides[side], error);
    }
    if (status == WB_OK) {
        warn_of_ignored_flags(asked, &sides[WB_NEW].plan);
        warn_of_shared_plugins(sides);
        status = wb_alternate(sides, &asked->how, verdicts, error);
        wb_cli_progress_clear();
    }
    for (int side = 0; side < WB_SIDES; side++) {
        wb_side_close(&sides[side]);
    }
    return status;
}

int wb_command_ab(int argc, char **argv)
{
    request asked = {.how = {.seed = arc4random(), .progress = &wb_cli_progress}};
    wb_cli_parse(&parser, argc, argv, &asked);
    asked.how.max_pairs = asked.selection.rounds;

    json_t *verdicts = NULL;
    wb_error error;
    wb_status status = measure(&asked, &verdicts, &error);
    json_decref(asked.unsettled);
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    wb_warnings_encode(verdicts, wb_cli_warnings());
    const int exit_code = wb_cli_print_verdicts(verdicts, asked.json);
    if (asked.out != NULL) {
        status = wb_document_write(verdicts, asked.out, true, &error);
    }
    json_decref(verdicts);
    return status == WB_OK ? exit_code : wb_cli_fail(status, &error);
}
