/* `wirebench tune`: tunes the host for measuring, undoes that, or inspects it. */
#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "host/disturbances.h"
#include "host/knobs.h"
#include "host/tuning.h"
#include "report/table.h"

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

static void print_checks(const json_t *checks)
{
    wb_table table = {.align = "lll"};
    wb_table_row(&table, "check\tfound\twhat disturbs, and what to do");
    size_t at;
    const json_t *check;
    json_array_foreach (checks, at, check) {
        wb_table_row(&table, "%s\t%s\t%s", wb_json_text(check, "name"),
                     wb_json_text(check, "value"), wb_json_text(check, "advice"));
    }
    wb_table_write(&table, stdout);
}

static void print_changes(const json_t *changes)
{
    wb_table table = {.align = "lllll"};
    wb_table_row(&table, "knob\tfrom\tto\toutcome\tfile");
    size_t at;
    const json_t *change;
    json_array_foreach (changes, at, change) {
        wb_table_row(&table, "%s\t%s\t%s\t%s\t%s", wb_json_text(change, "name"),
                     wb_json_text(change, "from"), wb_json_text(change, "to"),
                     wb_json_text(change, "outcome"), wb_json_text(change, "path"));
    }
    wb_table_write(&table, stdout);
}

static int say_refusals(const request *asked, const json_t *changes)
{
    int exit_code = WB_EXIT_OK;
    size_t at;
    const json_t *change;
    json_array_foreach (changes, at, change) {
        if (strcmp(wb_json_text(change, "outcome"), "refused") == 0) {
            wb_cli_say("cannot write %s%s: %s", asked->root, wb_json_text(change, "path"),
                       wb_json_text(change, "reason"));
            exit_code = WB_EXIT_MEASUREMENT;
        }
    }
    if (exit_code != WB_EXIT_OK) {
        wb_cli_say("the other knobs are set, and the earlier values stay recorded for `tune off`; "
                   "a container must be tuned from its host");
    }
    return exit_code;
}

static void print_outcome(const request *asked, json_t *changes)
{
    json_t *knobs = wb_knobs_read(asked->root);
    json_t *tuning = wb_knobs_summarise(asked->root, knobs);
    json_t *checks = asked->action != STATUS
                         ? NULL
                         : wb_disturbances_find(asked->root, knobs, tuning,
                                                wb_jitter_measure(wb_now_ns, JITTER_SPAN_NS));
    json_t *outcome =
        json_pack("{so so* sO*}", "tuning", tuning, "checks", checks, "changes", changes);
    if (asked->json) {
        wb_cli_print_json(outcome);
    } else {
        if (checks != NULL) {
            print_checks(checks);
        } else if (json_array_size(changes) > 0) {
            print_changes(changes);
        } else {
            puts("There is nothing to restore: `tune on` has not run since the last `tune off`.");
        }
        printf("\nTuning is %s.\n", wb_json_text(tuning, "state"));
    }
    json_decref(outcome);
    json_decref(knobs);
}

int wb_command_tune(int argc, char **argv)
{
    request asked = {.root = ""};
    wb_cli_parse(&parser, argc, argv, &asked);
    if (asked.action == STATUS) {
        print_outcome(&asked, NULL);
        return WB_EXIT_OK;
    }

    json_t *changes = json_array();
    wb_error error;
    const wb_status status = (asked.action == ON ? wb_tuning_on : wb_tuning_off)(
        asked.root, asked.dry_run, changes, &error);
    if (status == WB_OK) {
        print_outcome(&asked, changes);
    }
    const int exit_code =
        status == WB_OK ? say_refusals(&asked, changes) : wb_cli_fail(status, &error);
    json_decref(changes);
    return exit_code;
}
