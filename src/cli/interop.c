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
    selection->benches[WB_BENCH_RTT] = true;
    if (selection->size_count == 0) {
        selection->sizes[selection->size_count++] = 128;
        selection->sizes[selection->size_count++] = 256 * WB_KIB;
    }
    /* One strategy for all, so that the cells compare. */
    if (!selection->wait_given) {
        selection->wait_given = true;
        selection->wait = WB_WAIT_BLOCK;
    }
    if (selection->rounds == 0) {
        selection->rounds = ROUNDS;
    }
    if (selection->count == 0 && selection->duration_ns == 0) {
        selection->count = (uint64_t)selection->rounds * (MESSAGES / ROUNDS);
    }
}

static void add_stack(wb_selection *selection, const char *name)
{
    size_t at = 0;
    while (at < selection->transport_count && strcmp(selection->transports[at], name) != 0) {
        at++;
    }
    if (at == selection->transport_count && at < WB_MAX_SELECTED) {
        snprintf(selection->transports[selection->transport_count++], WB_NAME_MAX, "%s", name);
    }
}

/* Less those that were not built. One that crashes as it loads stays, and fails its pairs. */
static wb_status add_all_stacks(wb_session *session, wb_selection *selection, wb_error *error)
{
    static const char *const stacks[] = {"rtps", "cyclonedds", "fastdds"};
    for (size_t at = 0; at < WB_COUNT(stacks); at++) {
        const json_t *description;
        WB_TRY(wb_session_transport(session, WB_INITIATOR, stacks[at], &description, error));
        if (wb_json_bool(description, "available") || wb_json_bool(description, "crashed")) {
            add_stack(selection, stacks[at]);
        } else {
            wb_cli_warn("left_out", "leaving out %s: %s", stacks[at],
                        wb_json_text(description, "reason"));
        }
    }
    return WB_OK;
}

static wb_status choose_stacks(wb_session *session, wb_selection *selection, wb_error *error)
{
    const wb_selection named = *selection;
    selection->transport_count = 0;
    for (size_t at = 0; at < WB_MAX(named.transport_count, 1); at++) {
        if (named.transport_count == 0 || strcmp(named.transports[at], "all") == 0) {
            WB_TRY(add_all_stacks(session, selection, error));
        } else {
            add_stack(selection, named.transports[at]);
        }
    }
    const char *peer = selection->peer_transport;
    if (selection->transport_count == 1 &&
        (peer[0] == '\0' || strcmp(peer, selection->transports[0]) == 0)) {
        wb_cli_warn(
            "nothing_measured",
            "%s is paired only with itself, which does not show that it works with another stack",
            selection->transports[0]);
    }
    return WB_OK;
}

static wb_status plan_pairs(wb_plan *plan, wb_session *session, const wb_selection *selection,
                            wb_error *error)
{
    if (selection->peer_transport[0] != '\0') {
        return wb_plan_select(plan, session, selection, error);
    }
    wb_selection column = *selection;
    for (size_t at = 0; at < selection->transport_count; at++) {
        memcpy(column.peer_transport, selection->transports[at], WB_NAME_MAX);
        WB_TRY(wb_plan_select(plan, session, &column, error));
    }
    return WB_OK;
}

static const json_t *find_point(const json_t *results, const char *initiator, const char *responder,
                                size_t payload_bytes)
{
    for (size_t at = 0; at < json_array_size(results); at++) {
        const json_t *point = json_array_get(results, at);
        if (strcmp(wb_json_text(point, "transport"), initiator) == 0 &&
            strcmp(wb_json_text(point, "peer_transport"), responder) == 0 &&
            wb_json_count(point, "payload_bytes") == payload_bytes) {
            return point;
        }
    }
    return NULL;
}

static void add_cell(wb_table *table, const json_t *point)
{
    if (json_is_false(json_object_get(point, "joined"))) {
        wb_table_extend(table, "\tNOT MATCHED");
    } else if (wb_point_is(point, "ok") || wb_point_is(point, "invalid")) {
        wb_table_extend(
            table, "\tmatched %s/%s %s%s", wb_format_count(wb_json_count(point, "received")).text,
            wb_format_count(wb_json_count(point, "sent")).text,
            wb_point_is(point, "ok") ? wb_format_ns(wb_json_number(point, "p50_ns")).text
                                     : "INVALID",
            json_object_get(point, "warnings") != NULL ? " !" : "");
    } else {
        wb_table_extend(table, "\t%s",
                        point == NULL                  ? "not run"
                        : wb_point_is(point, "failed") ? "FAILED"
                                                       : "skipped");
    }
}

static void print_matrix(const json_t *results, const wb_selection *selection, size_t payload_bytes)
{
    const bool one_peer = selection->peer_transport[0] != '\0';
    const size_t columns = one_peer ? 1 : selection->transport_count;
    const char(*peers)[WB_NAME_MAX] = one_peer ? &selection->peer_transport : selection->transports;
    char align[WB_MAX_SELECTED + 2] = "";
    wb_table table = {.align = memset(align, 'l', columns + 1)};
    wb_table_row(&table, "%s", wb_format_size(payload_bytes).text);
    for (size_t column = 0; column < columns; column++) {
        wb_table_extend(&table, "\t%s", peers[column]);
    }
    for (size_t row = 0; row < selection->transport_count; row++) {
        wb_table_row(&table, "%s", selection->transports[row]);
        for (size_t column = 0; column < columns; column++) {
            add_cell(&table,
                     find_point(results, selection->transports[row], peers[column], payload_bytes));
        }
    }
    putchar('\n');
    wb_table_write(&table, stdout);
}

static void print_matrices(const json_t *results, const wb_selection *selection)
{
    printf("Rows ping and columns echo. A cell: delivered intact/sent, and the median of the whole "
           "round trip; ! marks a warning.\n");
    for (size_t at = 0; at < selection->size_count; at++) {
        print_matrix(results, selection, selection->sizes[at]);
    }
}

/* A pair that was skipped is not shown to work. Says whether there was one. */
static bool explain_skipped(const json_t *results)
{
    bool skipped = false;
    for (size_t at = 0; at < json_array_size(results); at++) {
        const json_t *point = json_array_get(results, at);
        if (wb_point_is(point, "skipped")) {
            wb_cli_say("%s was skipped: %s", wb_json_text(point, "id"),
                       wb_json_text(point, "reason"));
            skipped = true;
        }
    }
    return skipped;
}

static wb_status measure(wb_measuring *self, wb_error *error)
{
    const bool *benches = self->selection.benches;
    if (benches[WB_BENCH_SEND] || benches[WB_BENCH_STREAM] || benches[WB_BENCH_FRAGMENTED]) {
        return wb_fail(error, WB_BAD_INPUT,
                       "--bench: interop measures rtt; for a stream use `wirebench run "
                       "--transport A --peer-transport B`");
    }
    fill_defaults(&self->selection);
    WB_TRY(wb_measuring_start(self, error));
    WB_TRY(choose_stacks(self->session, &self->selection, error));
    WB_TRY(plan_pairs(&self->plan, self->session, &self->selection, error));
    return wb_run_plan(self->session, &self->plan, &wb_cli_progress, error);
}

int wb_command_interop(int argc, char **argv)
{
    /* With no parser of its own, argp hands the input to the first child. */
    const struct argp parser = {
        .children = (const struct argp_child[]){{.argp = &wb_measuring_flags}, {0}},
        .doc = "Runs every ordered pair of rtps, cyclonedds and fastdds, and checks every byte.\v"
               "Here the defaults are --size 128B,256KiB --wait block --rounds 3 --count 300. "
               "--transport chooses the stacks, and --peer-transport the one that echoes."};
    wb_measuring self = {0};
    wb_cli_parse(&parser, argc, argv, &self);

    wb_error error;
    const wb_status status = measure(&self, &error);
    int exit_code = wb_measuring_finish(&self, status, &error);
    const json_t *results = json_object_get(self.document, "results");
    if (explain_skipped(results) && exit_code == WB_EXIT_OK) {
        exit_code = WB_EXIT_MEASUREMENT;
    }
    if (self.document != NULL && !self.json) {
        print_matrices(results, &self.selection);
    } else {
        wb_measuring_print(&self);
    }
    wb_measuring_free(&self);
    return exit_code;
}
