#include "cli/measuring.h"

#include "base/file.h"
#include "cli/last_result.h"
#include "cli/progress.h"
#include "codec/document.h"
#include "report/terminal.h"

enum { JSON = 0x600, OUT, SAID_OF_A_KIND = 3 };

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    wb_measuring *self = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &self->selection;
        state->child_inputs[1] = &self->config;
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
                                     {"out", OUT, "FILE", 0, "write the result to this file", 0},
                                     {0}},
    .parser = parse_flag,
    .children = (const struct argp_child[]){{.argp = &wb_selection_flags, .group = 1},
                                            {.argp = &wb_launch_flags, .group = 3},
                                            {.argp = &wb_label_flag},
                                            {0}}};

static void say_lost(const char *cause)
{
    wb_cli_progress_clear();
    wb_cli_warn("host_lost", "%s", cause);
}

/* A pair takes the first far host, and fanout one for each subscriber. The rest are not started. */
static void drop_idle_hosts(const wb_selection *selection, wb_session_config *config)
{
    const wb_values *benches = &selection->values[WB_SETTING_bench];
    const bool fanout = wb_values_have(benches, WB_SETTING_bench, (wb_value){.text = "fanout"});
    wb_values subscribers = selection->values[WB_SETTING_subscribers];
    if (subscribers.count == 0) {
        wb_values_parse(wb_cli_pool(), WB_SETTING_subscribers,
                        wb_settings[WB_SETTING_subscribers].defaults, &subscribers, &(wb_error){0});
    }
    size_t needed = 1;
    for (size_t at = 0; fanout && at < subscribers.count; at++) {
        needed = WB_MAX(needed, (size_t)subscribers.items[at].number);
    }
    if (config->far_count > 1 && (!fanout || benches->count > 1)) {
        wb_cli_warn("ignored",
                    "a pair runs between this host and %s; only fanout and scenarios use the "
                    "other hosts",
                    config->far_hosts->name);
    }
    if (fanout && config->far_count > needed) {
        wb_cli_warn("ignored", "the hosts from %s on are ignored: --subscribers is at most %zu",
                    config->far_hosts[needed].name, needed);
    }
    config->far_count = WB_MIN(config->far_count, needed);
    if (!fanout && config->far_count > 0) {
        /* However a pair's host was given, it is as --launch would make it. */
        config->launch_command = config->far_hosts->command;
    }
}

wb_status wb_measuring_start(wb_measuring *self, wb_error *error)
{
    if (self->out != NULL) {
        WB_TRY(wb_file_check_writable(self->out, error));
    }
    self->document = wb_cli_document();
    self->plan.pool = wb_cli_pool();
    self->config.where = wb_selection_first(&self->selection);
    self->config.interrupted = wb_cli_catch_interrupts();
    self->config.keeps_interrupted_round = true;
    self->config.say_lost = say_lost;
    self->config.say_progress = wb_cli_progress_in_round;
    if (self->selection.scenario == NULL) {
        drop_idle_hosts(&self->selection, &self->config);
    }
    WB_TRY(wb_session_open(self->plan.pool, &self->config, &self->plan.session, error));
    if (wb_session_ends_overlap(self->plan.session) &&
        !wb_selection_has(&self->selection, WB_SETTING_wait)) {
        wb_cli_warn("shared_cpu",
                    "the two ends share one CPU, so they block instead of spinning, and "
                    "rtt and stream include the switches between them");
    }
    return WB_OK;
}

/* How many of the points from `first` up to `end` are topics on that transport with that warning.
 */
static size_t count_alike(const wb_point *first, const wb_point *end, const wb_point *point,
                          const char *text)
{
    size_t count = 0;
    for (const wb_point *other = first; other < end && wb_spec_is_scenario(&point->spec); other++) {
        for (size_t at = 0; at < other->warnings.count; at++) {
            count += strcmp(other->warnings.items[at].text, text) == 0 &&
                     strcmp(other->spec.transport, point->spec.transport) == 0;
        }
    }
    return count;
}

/* The points keep their warnings; a long run would bury its errors under all of them. */
static void say_warnings(const wb_document *document)
{
    wb_fields counts = {0};
    for (size_t at = 0; at < document->point_count; at++) {
        const wb_point *point = &document->points[at];
        for (size_t index = 0; index < point->warnings.count; index++) {
            const wb_warning *warning = &point->warnings.items[index];
            if (count_alike(document->points, point, point, warning->text) > 0) {
                continue;
            }
            wb_fields_add_number(wb_cli_pool(), &counts, warning->kind, 1);
            if (wb_fields_number(&counts, warning->kind) <= SAID_OF_A_KIND) {
                const size_t more = count_alike(point + 1, document->points + document->point_count,
                                                point, warning->text);
                wb_cli_say("warning: %s%s: %s", point->id,
                           more > 0 ? wb_pool_text(wb_cli_pool(), " (and %zu more)", more) : "",
                           warning->text);
            }
        }
    }
    for (size_t at = 0; at < counts.count; at++) {
        if (counts.items[at].number > SAID_OF_A_KIND) {
            wb_cli_say("the result has %.0f more of the kind %s",
                       counts.items[at].number - SAID_OF_A_KIND, counts.items[at].key);
        }
    }
}

/* Says whether every point that applies gave a result. */
static bool review(const wb_document *document)
{
    say_warnings(document);
    size_t skipped = 0;
    bool sound = true;
    for (size_t at = 0; at < document->point_count; at++) {
        const wb_point *point = &document->points[at];
        skipped += point->status == WB_POINT_SKIPPED;
        if (wb_point_went_wrong(point)) {
            wb_cli_say("%s %s: %s", point->id,
                       point->status == WB_POINT_FAILED ? "failed" : "is invalid", point->reason);
            sound = false;
        }
    }
    for (const wb_node_usage *node = document->nodes; node < document->nodes + document->node_count;
         node++) {
        if (node->reason[0] != '\0') {
            wb_cli_say("%s: %s %s", node->graph, node->node, node->reason);
            sound = false;
        }
    }
    for (size_t at = 0; at < document->host_count; at++) {
        sound &= document->hosts[at].lost[0] == '\0';
    }
    if (skipped > 0 && skipped == document->point_count && !document->interrupted) {
        wb_cli_warn("nothing_measured", "every point was skipped, such as %s: %s",
                    document->points[0].id, document->points[0].reason);
    }
    return sound;
}

int wb_measuring_finish(wb_measuring *self, wb_status status, const wb_error *error)
{
    wb_document *document = &self->document;
    const bool has_points = self->plan.session != NULL && status != WB_BAD_INPUT;
    if (has_points) {
        wb_run_describe(&self->plan, status != WB_OK, document);
    } else {
        *document = (wb_document){0};
    }
    wb_session_close(self->plan.session);
    wb_cli_progress_clear();

    wb_cli_warn_all(&self->plan.warnings);
    if (status == WB_OK && self->complete != NULL) {
        self->complete(self->complete_context, document);
    }
    int exit_code = review(document) ? WB_EXIT_OK : WB_EXIT_MEASUREMENT;
    if (status != WB_OK) {
        exit_code = wb_cli_fail(status, error);
    }
    document->warnings = *wb_cli_warnings();
    /* A run that was cut short before it measured anything does not replace an earlier result. */
    bool measured = status == WB_OK;
    for (size_t at = 0; at < self->plan.count; at++) {
        measured |= self->plan.items[at]->point.round_count > 0;
    }
    if (has_points && measured) {
        wb_last_result_keep_document(document);
        document->warnings = *wb_cli_warnings();
    }
    wb_error fault;
    if (has_points && measured && self->out != NULL) {
        status = wb_document_write(document, self->out, true, &fault);
        exit_code = status == WB_OK ? exit_code : wb_cli_fail(status, &fault);
    }
    return exit_code;
}

void wb_measuring_print(const wb_measuring *self)
{
    if (self->document.schema != 0) {
        (self->json ? wb_document_print : wb_report_terminal)(stdout, &self->document);
    }
}
