/* `wirebench interop`: every ordered pair of RTPS stacks, as a matrix. */
#include "base/units.h"
#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/progress.h"
#include "report/table.h"

#include <stdio.h>
#include <string.h>

enum { ROUNDS = 3, MESSAGES = 300 };

static void fill_defaults(wb_selection *selection)
{
    wb_selection_set(selection, WB_SETTING_bench, (wb_value){.text = "rtt"});
    if (!wb_selection_has(selection, WB_SETTING_payload_bytes)) {
        selection->values[WB_SETTING_payload_bytes] =
            (wb_values){{{.number = 128}, {.number = 256 * WB_KIB}}, 2};
    }
    /* One strategy for all, so that the cells compare. */
    wb_selection_default(selection, WB_SETTING_wait, (wb_value){.number = WB_WAIT_BLOCK});
    wb_selection_default(selection, WB_SETTING_rounds, (wb_value){.number = ROUNDS});
    if (!wb_selection_has(selection, WB_SETTING_duration_ns)) {
        const double count = (double)wb_selection_first(selection).rounds * MESSAGES / ROUNDS;
        wb_selection_default(selection, WB_SETTING_count, (wb_value){.number = count});
    }
}

static void add_stack(wb_values *stacks, const char *name)
{
    const wb_value value = {.text = name};
    if (!wb_values_have(stacks, WB_SETTING_transport, value) && stacks->count < WB_MAX_SELECTED) {
        stacks->items[stacks->count++] = value;
    }
}

/* Less those that were not built. One that crashes as it loads stays, and fails its pairs. */
static wb_status add_all_stacks(wb_session *session, wb_values *stacks, wb_error *error)
{
    static const char *const names[] = {"rtps", "cyclonedds", "fastdds"};
    for (size_t at = 0; at < WB_COUNT(names); at++) {
        const wb_transport_info *info;
        WB_TRY(wb_session_transport(session, WB_INITIATOR, names[at], &info, error));
        if (info->available || info->crashed) {
            add_stack(stacks, names[at]);
        } else {
            wb_cli_warn("left_out", "leaving out %s: %s", names[at], info->reason);
        }
    }
    return WB_OK;
}

static const wb_values *peers_of(const wb_selection *selection)
{
    return &selection->values[wb_selection_has(selection, WB_SETTING_peer_transport)
                                  ? WB_SETTING_peer_transport
                                  : WB_SETTING_transport];
}

static wb_status plan_pairs(wb_plan *plan, wb_selection *selection, wb_error *error)
{
    wb_selection_default(selection, WB_SETTING_transport, (wb_value){.text = "all"});
    WB_TRY(wb_plan_name_plugins(plan, selection, error));
    wb_values *stacks = &selection->values[WB_SETTING_transport];
    const wb_values named = *stacks;
    stacks->count = 0;
    for (size_t at = 0; at < named.count; at++) {
        if (strcmp(named.items[at].text, "all") == 0) {
            WB_TRY(add_all_stacks(plan->session, stacks, error));
        } else {
            add_stack(stacks, named.items[at].text);
        }
    }
    const wb_values *peers = peers_of(selection);
    if (stacks->count == 1 && strcmp(peers->items[0].text, stacks->items[0].text) == 0) {
        wb_cli_warn(
            "nothing_measured",
            "%s is paired only with itself, which does not show that it works with another stack",
            stacks->items[0].text);
    }
    wb_selection column = *selection;
    for (size_t at = 0; at < peers->count; at++) {
        wb_selection_set(&column, WB_SETTING_peer_transport, peers->items[at]);
        WB_TRY(wb_plan_select(plan, &column, error));
    }
    return WB_OK;
}

static void add_cell(wb_table *table, const wb_document *document, const wb_spec *spec)
{
    const wb_id id = wb_spec_id(spec);
    const wb_point *point = wb_points_find(wb_points_sort(wb_cli_pool(), document), id.text);
    if (point == NULL) {
        wb_table_extend(table, "\tnot run");
    } else if (point->unjoined) {
        wb_table_extend(table, "\tNOT MATCHED");
    } else if (point->status == WB_POINT_OK || point->status == WB_POINT_INVALID) {
        wb_table_extend(table, "\tmatched %s/%s %s%s", wb_format_count(point->received).text,
                        wb_format_count(point->sent).text,
                        wb_point_is_ok(point)
                            ? wb_format_ns(point->latency.percentile_ns[WB_P50]).text
                            : "INVALID",
                        point->warnings.count > 0 ? " !" : "");
    } else {
        wb_table_extend(table, "\t%s", point->status == WB_POINT_FAILED ? "FAILED" : "skipped");
    }
}

static void print_matrix(const wb_measuring *self, wb_spec spec)
{
    const wb_values *stacks = &self->selection.values[WB_SETTING_transport];
    const wb_values *peers = peers_of(&self->selection);
    char align[WB_MAX_SELECTED + 2] = "";
    wb_table table = {.align = memset(align, 'l', peers->count + 1)};
    wb_table_row(&table, "%s", wb_format_size(spec.payload_bytes).text);
    for (size_t column = 0; column < peers->count; column++) {
        wb_table_extend(&table, "\t%s", peers->items[column].text);
    }
    for (size_t row = 0; row < stacks->count; row++) {
        spec.transport = stacks->items[row].text;
        wb_table_row(&table, "%s", spec.transport);
        for (size_t column = 0; column < peers->count; column++) {
            spec.peer_transport = peers->items[column].text;
            add_cell(&table, &self->document, &spec);
        }
    }
    putchar('\n');
    wb_table_write(&table, stdout);
}

/* A cell holds one point, so lists of values get the usual tables. */
static bool fits_matrices(const wb_measuring *self)
{
    bool fits = self->selection.values[WB_SETTING_rate_hz].count <= 1;
    for (size_t at = 0; at < self->document.point_count; at++) {
        fits = fits && self->document.points[at].spec.variant[0] == '\0';
    }
    return fits;
}

static void print_matrices(const wb_measuring *self)
{
    printf("Rows ping and columns echo. A cell: delivered intact/sent, and the median of the whole "
           "round trip; ! marks a warning.\n");
    const wb_values *sizes = &self->selection.values[WB_SETTING_payload_bytes];
    wb_spec spec = wb_spec_blank();
    spec.bench = "rtt";
    spec.rate_hz = wb_selection_first(&self->selection).rate_hz;
    for (size_t at = 0; at < sizes->count; at++) {
        spec.payload_bytes = (size_t)sizes->items[at].number;
        print_matrix(self, spec);
    }
}

/* A pair that was skipped is not shown to work. Says whether there was one. */
static bool explain_skipped(const wb_document *document)
{
    bool skipped = false;
    for (size_t at = 0; at < document->point_count; at++) {
        const wb_point *point = &document->points[at];
        if (point->status == WB_POINT_SKIPPED) {
            wb_cli_say("%s was skipped: %s", point->id, point->reason);
            skipped = true;
        }
    }
    return skipped;
}

static wb_status measure(wb_measuring *self, wb_error *error)
{
    const wb_values *benches = &self->selection.values[WB_SETTING_bench];
    if (benches->count > wb_values_have(benches, WB_SETTING_bench, (wb_value){.text = "rtt"})) {
        return wb_fail(error, WB_BAD_INPUT,
                       "--bench: interop measures rtt; for a stream use `wirebench run "
                       "--transport A --peer-transport B`");
    }
    fill_defaults(&self->selection);
    WB_TRY(wb_measuring_start(self, error));
    WB_TRY(plan_pairs(&self->plan, &self->selection, error));
    return wb_run_plan(&self->plan, wb_cli_progress, error);
}

static error_t share_input(int key, __attribute__((unused)) char *text, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = state->input;
    }
    return ARGP_ERR_UNKNOWN;
}

int wb_command_interop(int argc, char **argv)
{
    const struct argp parser = {
        .parser = share_input,
        .children = (const struct argp_child[]){{.argp = &wb_measuring_flags}, {0}},
        .doc = "Runs every ordered pair of rtps, cyclonedds and fastdds, and checks every byte.\v"
               "Here the defaults are --size 128B,256KiB --wait block --rounds 3 --count 300. "
               "--transport chooses the stacks, and --peer-transport the one that echoes."};
    wb_measuring self = {0};
    wb_cli_parse(&parser, argc, argv, &self);

    wb_error error;
    const wb_status status = measure(&self, &error);
    int exit_code = wb_measuring_finish(&self, status, &error);
    if (explain_skipped(&self.document) && exit_code == WB_EXIT_OK) {
        exit_code = WB_EXIT_MEASUREMENT;
    }
    if (self.document.schema != 0 && !self.json && fits_matrices(&self)) {
        print_matrices(&self);
    } else {
        wb_measuring_print(&self);
    }
    wb_plan_free(&self.plan);
    return exit_code;
}
