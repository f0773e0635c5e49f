/* `wirebench tune`: tunes the host for measuring, undoes that, or inspects it. */
#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "codec/tuning.h"
#include "report/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define ACTION_NAMES "on|off|status"
#define JITTER_SPAN_NS (250 * WB_MS)

enum { ON, OFF, STATUS };
enum { DRY_RUN = 0x100, ROOT, JSON };

typedef struct request {
    unsigned action;
    const char *root;
    bool dry_run;
    bool json;
} request;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *asked = state->input;
    wb_error error;
    struct stat facts;
    switch (key) {
    case DRY_RUN:
        asked->dry_run = true;
        return 0;
    case JSON:
        asked->json = true;
        return 0;
    case ROOT:
        /* This also keeps an unset shell variable from meaning the real host. */
        if (stat(text, &facts) != 0 || !S_ISDIR(facts.st_mode)) {
            argp_error(state, "--root: '%s' is not a folder", text);
        }
        asked->root = text;
        return 0;
    case ARGP_KEY_ARG:
        wb_cli_check_flag(state, "the action",
                          wb_parse_choice(text, ACTION_NAMES, &asked->action, &error), &error);
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != 1) {
            argp_error(state, "name one action: on, off or status");
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option flags[] = {
    {"dry-run", DRY_RUN, NULL, 0, "show what would change, and change nothing", 0},
    {"root", ROOT, "DIR", 0, "work on the sys, proc and run folders below DIR", 0},
    {"json", JSON, NULL, 0, "print one JSON object", 0},
    {0}};

static const struct argp parser = {
    .options = flags,
    .parser = parse_flag,
    .args_doc = ACTION_NAMES,
    .doc = "Tunes the host for measuring (on), puts back what was there (off), or says what will "
           "disturb a measurement (status).\vOnly on and off need root."};

static void print_checks(const wb_host_checks *checks)
{
    wb_table table = {.align = "lll"};
    wb_table_row(&table, "check\tfound\twhat disturbs, and what to do");
    for (size_t at = 0; at < checks->count; at++) {
        const wb_host_check *check = &checks->items[at];
        wb_table_row(&table, "%s\t%s\t%s", check->name, check->value,
                     check->advice != NULL ? check->advice : "");
    }
    wb_table_write(&table, stdout);
}

static void print_changes(const wb_knob_list *changes)
{
    wb_table table = {.align = "lllll"};
    wb_table_row(&table, "knob\tfrom\tto\toutcome\tfile");
    for (size_t at = 0; at < changes->count; at++) {
        const wb_knob_file *file = &changes->items[at];
        wb_table_row(&table, "%s\t%s\t%s\t%s\t%s", file->knob->name, file->from.text, file->to.text,
                     file->outcome, file->path);
    }
    wb_table_write(&table, stdout);
}

static int say_refusals(const request *asked, const wb_knob_list *changes)
{
    int exit_code = WB_EXIT_OK;
    for (size_t at = 0; at < changes->count; at++) {
        const wb_knob_file *file = &changes->items[at];
        if (file->refusal != 0) {
            wb_cli_say("cannot write %s%s: %s", asked->root, file->path, strerror(file->refusal));
            exit_code = WB_EXIT_MEASUREMENT;
        }
    }
    if (exit_code != WB_EXIT_OK) {
        wb_cli_say("the other knobs are set, and the earlier values stay recorded for `tune off`; "
                   "a container must be tuned from its host");
    }
    return exit_code;
}

static void print_outcome(const request *asked, const wb_knob_list *changes)
{
    const wb_tuning tuning = wb_tuning_read(asked->root);
    wb_host_checks checks = {0};
    if (asked->action == STATUS) {
        wb_disturbances_find(asked->root, &tuning, wb_jitter_measure(wb_now_ns, JITTER_SPAN_NS),
                             &checks);
    } else if (asked->action == ON && tuning.boost_has_no_switch) {
        wb_cli_say("boost stays on: " WB_BOOST_SWITCH_ADVICE);
    }
    if (asked->json) {
        wb_tune_outcome_print(stdout, &tuning, &checks, changes);
        return;
    }
    if (checks.count > 0) {
        print_checks(&checks);
    } else if (changes->count > 0) {
        print_changes(changes);
    } else {
        puts("There is nothing to restore: `tune on` has not run since the last `tune off`.");
    }
    printf("\nTuning is %s.\n", tuning.state);
}

int wb_command_tune(int argc, char **argv)
{
    request asked = {.root = ""};
    wb_cli_parse(&parser, argc, argv, &asked);
    const wb_tuning_request host = {asked.root, asked.dry_run, wb_tuning_record_load,
                                    wb_tuning_record_save};
    wb_knob_list changes = {0};
    wb_error error;
    const wb_status status = asked.action == STATUS
                                 ? WB_OK
                                 : wb_tuning_turn(&host, asked.action == ON, &changes, &error);
    if (status == WB_OK) {
        print_outcome(&asked, &changes);
    }
    const int exit_code =
        status == WB_OK ? say_refusals(&asked, &changes) : wb_cli_fail(status, &error);
    free(changes.items);
    return exit_code;
}
