#include "cli/measuring.h"

#include "base/file.h"
#include "base/units.h"
#include "cli/progress.h"
#include "codec/warnings.h"
#include "report/terminal.h"
#include "runner/fit.h"

#include <string.h>

enum { JSON = 0x600, OUT, CROWDED_PERCENT = 150 };

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    wb_measuring *self = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &self->selection;
        state->child_inputs[1] = &self->config.placement;
        state->child_inputs[2] = &self->config;
        return 0;
    case JSON:
        self->json = true;
        return 0;
    case OUT:
        self->json |= strcmp(text, "-") == 0;
        self->out = strcmp(text, "-") == 0 ? NULL : text;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp wb_measuring_flags = {
    .options =
        (const struct argp_option[]){{.doc = "Output:", .group = 4},
                                     {"json", JSON, NULL, 0, "print the result document", 0},
                                     {"out", OUT, "FILE", 0, "also write it to this file", 0},
                                     {0}},
    .parser = parse_flag,
    .children = (const struct argp_child[]){{.argp = &wb_selection_flags, .group = 1},
                                            {.argp = &wb_placement_flags, .group = 2},
                                            {.argp = &wb_launch_flags, .group = 3},
                                            {0}}};

wb_status wb_measuring_start(wb_measuring *self, wb_error *error)
{
    if (self->out != NULL) {
        WB_TRY(wb_file_check_writable(self->out, error));
    }
    self->document = wb_document_new(wb_cli_command());
    self->config.interrupted = wb_cli_catch_interrupts();
    WB_TRY(wb_session_open(&self->config, &self->session, error));
    if (wb_fit_ends_overlap(self->session) && !self->selection.wait_given) {
        wb_cli_warn("shared_cpu",
                    "the two ends share one CPU, so they block instead of spinning, and "
                    "rtt and stream include the switches between them");
    }
    return WB_OK;
}

/* Two spinning ends use 200%. Well under that, other work had their CPUs. */
static void warn_if_crowded(const json_t *document)
{
    size_t crowded = 0;
    size_t at;
    const json_t *point;
    json_array_foreach (json_object_get(document, "results"), at, point) {
        const json_t *settings = json_object_get(point, "settings");
        crowded += wb_point_is(point, "ok") &&
                   strcmp(wb_json_text(settings, "wait"), "spin") == 0 &&
                   json_object_get(settings, "cpu_relation") != NULL &&
                   wb_json_number(point, "cpu_percent") < CROWDED_PERCENT;
    }
    if (crowded > 0) {
        wb_cli_warn("cpu_contended",
                    "at %zu point%s the spinning ends ran for under 75%% of the time (see "
                    "cpu_percent); other work on their CPUs spoils tails and throughput",
                    crowded, crowded == 1 ? "" : "s");
    }
}

/* Says whether every point that applies gave a result. */
static bool review(const json_t *document)
{
    bool sound = true;
    size_t at;
    const json_t *point;
    json_array_foreach (json_object_get(document, "results"), at, point) {
        const char *id = wb_json_text(point, "id");
        if (wb_point_is(point, "invalid") || wb_point_is(point, "failed")) {
            wb_cli_say("%s %s: %s", id, wb_point_is(point, "failed") ? "failed" : "is invalid",
                       wb_json_text(point, "reason"));
            sound = false;
        } else if (wb_json_bool(point, "rate_shortfall")) {
            wb_cli_say("warning: %s achieved %s of the requested %s Hz", id,
                       wb_format_count(wb_json_count(point, "achieved_hz")).text,
                       wb_format_count(wb_json_count(point, "requested_hz")).text);
        }
    }
    return sound;
}

int wb_measuring_finish(wb_measuring *self, wb_status status, const wb_error *error)
{
    const bool has_points = self->session != NULL && status != WB_BAD_INPUT;
    if (has_points) {
        wb_run_describe(self->document, self->session, &self->plan, status != WB_OK);
    } else {
        json_decref(self->document);
        self->document = NULL;
    }
    wb_session_close(self->session);
    self->session = NULL;
    wb_cli_progress_clear();

    if (status == WB_OK && self->complete != NULL) {
        self->complete(self->complete_context, self->document);
    }
    warn_if_crowded(self->document);
    int exit_code = review(self->document) ? WB_EXIT_OK : WB_EXIT_MEASUREMENT;
    if (status != WB_OK) {
        exit_code = wb_cli_fail(status, error);
    }
    if (has_points) {
        wb_warnings_encode(self->document, wb_cli_warnings());
    }
    /* A run that was cut short before it measured anything does not replace an earlier result. */
    bool measured = status == WB_OK;
    for (size_t at = 0; at < self->plan.count; at++) {
        measured |= wb_point_round_count(self->plan.points[at]) > 0;
    }
    wb_error fault;
    if (has_points && measured && self->out != NULL) {
        status = wb_document_write(self->document, self->out, true, &fault);
        exit_code = status == WB_OK ? exit_code : wb_cli_fail(status, &fault);
    }
    return exit_code;
}

void wb_measuring_print(const wb_measuring *self)
{
    if (self->document != NULL && self->json) {
        wb_cli_print_json(self->document);
    } else if (self->document != NULL) {
        wb_report_terminal(stdout, self->document);
    }
}

void wb_measuring_free(wb_measuring *self)
{
    wb_session_close(self->session);
    wb_plan_free(&self->plan);
    json_decref(self->document);
}
