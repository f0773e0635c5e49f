/* `wirebench ab`: judges one build against another, in alternating rounds. */
#include "cli/ab.h"

#include "base/file.h"
#include "base/random.h"
#include "cli/commands.h"
#include "cli/last_result.h"
#include "cli/progress.h"
#include "cli/scenario_file.h"
#include "cli/verdicts.h"
#include "codec/document.h"

#include <string.h>
#include <unistd.h>

enum { OLD = 0x100, NEW, BUDGET, SETTLE, SCENARIO, JSON, OUT };

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    wb_ab_request *asked = state->input;
    wb_error error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &asked->how.threshold_percent;
        state->child_inputs[1] = &asked->selection;
        state->child_inputs[2] = &asked->how.risk_percent;
        state->child_inputs[3] = &asked->how.gate;
        return 0;
    case BUDGET:
        wb_cli_check_flag(state, "--budget", wb_parse_duration(text, &asked->how.budget_ns, &error),
                          &error);
        return 0;
    case SETTLE:
        wb_cli_check_flag(state, "--settle",
                          wb_document_read(wb_cli_pool(), text, &asked->unsettled, &error), &error);
        return 0;
    case SCENARIO:
        asked->scenario = text;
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
        if (asked->scenario != NULL) {
            wb_cli_select_scenario(state, asked->scenario, false, &asked->selection,
                                   &(wb_session_config){0});
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option flags[] = {
    {"budget", BUDGET, "DURATION", 0,
     "stop measuring after this long (default: 50s, or more for many points)", 0},
    {"settle", SETTLE, "FILE", 0,
     "in place of a selection, the points that this result of `run --baseline` left inconclusive",
     0},
    {"scenario", SCENARIO, "FILE", 0, "measure the topics of this scenario", 0},
    {"json", JSON, NULL, 0, "print the verdicts as JSON", 0},
    {"out", OUT, "FILE", 0, "write the verdicts to FILE, as JSON", 0},
    {0}};

const struct argp wb_ab_flags = {
    .options = flags,
    .parser = parse_flag,
    .children = (const struct argp_child[]){{.argp = &wb_threshold_flag},
                                            {.argp = &wb_selection_flags, .group = 1},
                                            {.argp = &wb_risk_flag},
                                            {.argp = &wb_gate_flag},
                                            {.argp = &wb_label_flag},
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

static wb_status plan_side(const wb_ab_request *asked, wb_selection selection, wb_plan *side,
                           wb_error *error)
{
    if (asked->unsettled.schema != 0) {
        WB_TRY(wb_plan_name_plugins(side, &selection, error));
        WB_TRY(wb_side_settle(side, &asked->unsettled, &selection, error));
    } else {
        WB_TRY(wb_side_select(side, &selection, error));
    }
    if (asked->only != NULL) {
        wb_side_keep_only(side, asked->only);
    }
    return WB_OK;
}

static bool names_plugin_file(const wb_selection *selection)
{
    const wb_values *named = &selection->values[WB_SETTING_transport];
    bool found = false;
    for (size_t at = 0; at < named->count; at++) {
        found |= strchr(named->items[at].text, '/') != NULL;
    }
    return found;
}

static wb_status open_sides(const wb_ab_request *asked, wb_plan plans[WB_SIDES], wb_error *error)
{
    const wb_session_config config = {.where = wb_selection_first(&asked->selection),
                                      .interrupted = wb_cli_catch_interrupts()};
    const char *plugin = NULL;
    for (int at = 0; at < WB_SIDES; at++) {
        const wb_side *side = &asked->sides[at];
        plans[at].pool = wb_cli_pool();
        const wb_status status = wb_side_open(side, config, &plans[at], &plugin, error);
        if (status != WB_OK) {
            if (status == WB_BAD_INPUT && side->words != NULL && side->words[0] != NULL) {
                explain_shell_syntax(side->words[0], error);
            }
            wb_error_prefix(error, "%s", side->name);
            return status;
        }
    }
    wb_selection selection = asked->selection;
    WB_TRY(plugin != NULL ? wb_sides_select_plugin(plugin, &selection, error) : WB_OK);
    for (int at = 0; at < WB_SIDES; at++) {
        const wb_status status = plan_side(asked, selection, &plans[at], error);
        if (status != WB_OK) {
            wb_error_prefix(error, "%s", asked->sides[at].name);
            return status;
        }
    }
    return WB_OK;
}

static void warn_of_ignored_flags(const wb_ab_request *asked, const wb_plan *plan)
{
    wb_cli_warn_all(&plan->warnings);
    if (asked->unsettled.schema != 0) {
        const uint64_t plugins =
            names_plugin_file(&asked->selection) ? WB_SETTING_BIT(WB_SETTING_transport) : 0;
        wb_cli_warn_ignored(
            &asked->selection, WB_PLACES,
            plugins | WB_SETTING_BIT(WB_SETTING_quick) | WB_SETTING_BIT(WB_SETTING_rounds) |
                WB_SETTING_BIT(WB_SETTING_count) | WB_SETTING_BIT(WB_SETTING_duration_ns) |
                WB_SETTING_BIT(WB_SETTING_no_floor),
            "--settle takes the points and their settings from its file");
    }
    bool two_ends = false;
    for (size_t at = 0; at < plan->count; at++) {
        two_ends = two_ends || wb_bench_has_two_ends(plan->items[at]->bench);
    }
    const wb_spec given = wb_selection_first(&asked->selection);
    if (given.timeline_ns > 0) {
        wb_cli_warn("ignored", "--timeline is ignored: a verdict has no room for one; use `run`");
    }
    if (given.quick && (!two_ends || given.count > 0 || given.duration_ns > 0)) {
        wb_cli_warn("ignored", "--quick is ignored: in `ab` it only shortens the default rounds of "
                               "rtt and stream");
    }
}

static void say_warnings(const wb_ab_request *asked, const wb_warnings *warnings)
{
    for (size_t at = 0; at < warnings->count; at++) {
        if (!asked->may_be_same || strcmp(warnings->items[at].kind, "same_plugin") != 0) {
            wb_cli_warn(warnings->items[at].kind, "%s", warnings->items[at].text);
        }
    }
}

wb_status wb_cli_ab_measure(const wb_ab_request *asked, wb_comparison **verdicts, wb_error *error)
{
    wb_ab_rule how = asked->how;
    how.progress = wb_cli_progress;
    how.is_follow_up = asked->unsettled.schema != 0 || asked->only != NULL;
    const wb_spec given = wb_selection_first(&asked->selection);
    how.max_pairs = given.rounds;
    how.length_given = given.count > 0 || given.duration_ns > 0;
    how.built_libraries =
        wb_sides_own_libraries(wb_cli_pool(), &asked->sides[WB_OLD], &asked->sides[WB_NEW]);
    how.seed = wb_random_seed();
    wb_plan sides[WB_SIDES] = {0};
    wb_status status = open_sides(asked, sides, error);
    if (status == WB_OK) {
        warn_of_ignored_flags(asked, &sides[WB_NEW]);
        status = wb_ab_run(wb_cli_pool(), sides, &how, verdicts, error);
        wb_cli_progress_clear();
    }
    for (int side = 0; side < WB_SIDES; side++) {
        wb_session_close(sides[side].session);
        wb_plan_free(&sides[side]);
    }
    if (status == WB_OK) {
        say_warnings(asked, &(*verdicts)->warnings);
        (*verdicts)->warnings = *wb_cli_warnings();
        (*verdicts)->labels = *wb_cli_labels();
    }
    return status;
}

int wb_cli_ab_conclude(const wb_ab_request *asked, wb_comparison *verdicts)
{
    const wb_document document = {.comparison = verdicts};
    wb_last_result_keep_document(&document);
    verdicts->warnings = *wb_cli_warnings();
    const int exit_code = wb_cli_print_verdicts(verdicts, asked->json);
    wb_error error;
    const wb_status status =
        asked->out != NULL ? wb_document_write(&document, asked->out, true, &error) : WB_OK;
    return status == WB_OK ? exit_code : wb_cli_fail(status, &error);
}

/* The path of a plugin needs no quotes of its own, whatever it holds. */
static wb_side read_side(const struct argp_state *state, const char *flag, char *text)
{
    const wb_side whole = wb_side_of_words(wb_cli_pool(), flag, (char *[]){text, NULL});
    if (whole.plugin != NULL && access(text, F_OK) == 0) {
        return whole;
    }
    return wb_side_of_words(wb_cli_pool(), flag, wb_cli_split_command(state, flag, text));
}

static error_t parse_side(int key, char *text, struct argp_state *state)
{
    wb_ab_request *asked = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = asked;
        return 0;
    case OLD:
        asked->sides[WB_OLD] = read_side(state, "--old", text);
        return 0;
    case NEW:
        asked->sides[WB_NEW] = read_side(state, "--new", text);
        return 0;
    case ARGP_KEY_END:
        if (asked->sides[WB_OLD].name == NULL || asked->sides[WB_NEW].name == NULL) {
            argp_error(state, "give both --old and --new, each a plugin file or a command that "
                              "starts a wirebench");
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"old", OLD, "FILE", 0, "the plugin, or the wirebench, to compare against", 0},
            {"new", NEW, "FILE", 0, "the plugin, or the wirebench, to judge", 0},
            {0}},
    .parser = parse_side,
    .args_doc = "[TRANSPORT..]",
    .doc = "Judges one build against another, in short alternating rounds, so that the host's "
           "noise cancels.\v"
           "A FILE is a .so or .py plugin, or a wirebench. Either may end a command, which is "
           "split into words with no shell: 'env LD_LIBRARY_PATH=old wirebench'. "
           "With nothing selected it measures the plugin, or else the send points. "
           "Here --count and --duration are those of one round, and --rounds is the most valid "
           "pairs that a point gets.\n\n"
           "Exits 0 for a pass, 1 for a regression, 4 when it cannot decide.",
    .children = (const struct argp_child[]){{.argp = &wb_ab_flags}, {0}}};

int wb_command_ab(int argc, char **argv)
{
    wb_ab_request asked = {0};
    wb_cli_parse(&parser, argc, argv, &asked);
    wb_comparison *verdicts = NULL;
    wb_error error;
    const wb_status status = wb_cli_ab_measure(&asked, &verdicts, &error);
    return status == WB_OK ? wb_cli_ab_conclude(&asked, verdicts) : wb_cli_fail(status, &error);
}
