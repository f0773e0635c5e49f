#include "cli/verdicts.h"

#include "codec/document.h"
#include "judge/gate.h"
#include "report/verdict_table.h"

enum { THRESHOLD = 0x600, ABSOLUTE, RISK, GATE };

static error_t parse_threshold(int key, char *text, struct argp_state *state)
{
    double *percent = state->input;
    wb_error error;
    if (key == ARGP_KEY_INIT) {
        *percent = WB_DEFAULT_THRESHOLD_PERCENT;
    } else if (key == THRESHOLD) {
        wb_cli_check_flag(state, "--threshold", wb_parse_percent(text, percent, &error), &error);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp wb_threshold_flag = {
    .options = (const struct argp_option[]){{"threshold", THRESHOLD, "PERCENT", 0,
                                             "how much worse a point may be (default 10)", 0},
                                            {0}},
    .parser = parse_threshold};

static error_t parse_risk(int key, char *text, struct argp_state *state)
{
    double *percent = state->input;
    wb_error error;
    if (key != RISK) {
        return ARGP_ERR_UNKNOWN;
    }
    wb_cli_check_flag(state, "--risk", wb_parse_percent(text, percent, &error), &error);
    if (*percent < 0.001 || *percent > WB_MAX_RISK_PERCENT) {
        argp_error(state, "--risk: give a percentage from 0.001 to %g", WB_MAX_RISK_PERCENT);
    }
    return 0;
}

const struct argp wb_risk_flag = {
    .options =
        (const struct argp_option[]){
            {"risk", RISK, "PERCENT", 0,
             "the chance of a false alarm, over all points and gated metrics (default 5)", 0},
            {0}},
    .parser = parse_risk};

static error_t parse_gate(int key, char *text, struct argp_state *state)
{
    wb_error error;
    if (key != GATE) {
        return ARGP_ERR_UNKNOWN;
    }
    wb_cli_check_flag(state, "--gate", wb_gate_parse(text, state->input, &error), &error);
    return 0;
}

const struct argp wb_gate_flag = {
    .options =
        (const struct argp_option[]){{"gate", GATE, "METRICS", 0,
                                      "which of p50, p99, cpu, memory and missed decide, each with "
                                      "a threshold if it needs its own: p50,p99=25 (default p50)",
                                      0},
                                     {0}},
    .parser = parse_gate};

static error_t parse_rule(int key, __attribute__((unused)) char *text, struct argp_state *state)
{
    wb_compare_rule *rule = state->input;
    if (key == ARGP_KEY_INIT) {
        *rule = (wb_compare_rule){0};
        state->child_inputs[0] = &rule->threshold_percent;
        state->child_inputs[1] = &rule->risk_percent;
        state->child_inputs[2] = &rule->gate;
    } else if (key == ABSOLUTE) {
        rule->absolute = true;
    } else if (key == ARGP_KEY_END && rule->absolute && rule->risk_percent > 0) {
        wb_cli_warn("ignored", "--risk is ignored: --absolute allows for no noise");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp wb_compare_flags = {
    .options =
        (const struct argp_option[]){
            {"absolute", ABSOLUTE, NULL, 0,
             "apply the threshold to the bare figures, to judge a kernel or tuning change", 0},
            {0}},
    .parser = parse_rule,
    .children = (const struct argp_child[]){
        {.argp = &wb_threshold_flag}, {.argp = &wb_risk_flag}, {.argp = &wb_gate_flag}, {0}}};

static int exit_code_of(const wb_comparison *comparison)
{
    switch (comparison->verdict) {
    case WB_REGRESSED:
        return WB_EXIT_GATE_FAILED;
    case WB_INCONCLUSIVE:
        return WB_EXIT_UNDECIDED;
    default:
        return WB_EXIT_OK;
    }
}

int wb_cli_say_verdict(const wb_comparison *comparison)
{
    if (exit_code_of(comparison) != WB_EXIT_OK || wb_has_ungated_regression(comparison)) {
        wb_cli_say("%s", wb_verdict_summary(comparison).text);
    }
    return exit_code_of(comparison);
}

int wb_cli_print_verdicts(const wb_comparison *comparison, bool json)
{
    if (json) {
        wb_document_print(stdout, &(wb_document){.comparison = (wb_comparison *)comparison});
        return wb_cli_say_verdict(comparison);
    }
    wb_verdict_table_write(comparison, stdout);
    return exit_code_of(comparison);
}
