#include "runner/plan.h"

#include "base/payload.h"
#include "runner/fit.h"
#include "transport/catalog.h"

#include <stdio.h>
#include <stdlib.h>

static const uint32_t default_readers[] = {1, 4, 16};

typedef struct planner {
    wb_plan *plan;
    wb_session *session;
    const wb_selection *selection;
    bool option_used[WB_MAX_SELECTED];
    wb_error *error;
} planner;

static bool holds(const wb_plan *plan, const wb_spec *spec)
{
    for (size_t at = 0; at < plan->count; at++) {
        const wb_spec *held = wb_point_spec(plan->points[at]);
        if (held->payload_bytes == spec->payload_bytes && held->bench == spec->bench &&
            strcmp(wb_spec_id(held).text, wb_spec_id(spec).text) == 0) {
            return true;
        }
    }
    return false;
}

static wb_status append(wb_plan *plan, const wb_session *session, wb_ends_known ends,
                        const wb_spec *spec, wb_error *error)
{
    const wb_status verdict = wb_fit_check(session, ends, spec, error);
    if (verdict == WB_BAD_INPUT) {
        return verdict;
    }
    if (plan->count == WB_MAX_POINTS) {
        return wb_fail(error, WB_BAD_INPUT, "that is over the limit of %d points", WB_MAX_POINTS);
    }
    wb_point **points = reallocarray(plan->points, plan->count + 1, sizeof(wb_point *));
    plan->points = points != NULL ? points : plan->points;
    wb_point *point = points != NULL ? wb_point_new(spec) : NULL;
    if (point == NULL) {
        return wb_fail_memory(error);
    }
    if (verdict != WB_OK) {
        wb_point_close(point, verdict == WB_UNSUPPORTED ? "skipped" : "failed", "%s", error->text);
    }
    plan->points[plan->count++] = point;
    return WB_OK;
}

static bool names_option(const char *key, const char *transport, const char *option)
{
    const size_t length = strlen(transport);
    const bool qualified = strncmp(key, transport, length) == 0 && key[length] == '.';
    return strcmp(qualified ? key + length + 1 : key, option) == 0;
}

static wb_status add_options(planner *self, const json_t *transport, const char *prefix,
                             wb_spec *spec)
{
    const wb_selection *selection = self->selection;
    const char *name = wb_json_text(transport, "name");
    size_t index;
    const json_t *described;
    json_array_foreach (json_object_get(transport, "options"), index, described) {
        const wb_option option = wb_catalog_option(described);
        const char *text = option.default_text;
        for (size_t at = 0; at < selection->option_count; at++) {
            if (names_option(selection->options[at].key, name, option.name)) {
                text = selection->options[at].text;
                self->option_used[at] = true;
            }
        }
        if (spec->option_count == WB_MAX_OPTIONS) {
            return wb_fail(self->error, WB_BAD_INPUT, "the two transports have over %d options",
                           WB_MAX_OPTIONS);
        }
        wb_setting setting;
        snprintf(setting.key, sizeof setting.key, "%s%s", prefix, option.name);
        double number;
        if (wb_option_parse(&option, text, setting.text, &number, self->error) != WB_OK) {
            wb_error_prefix(self->error, "option %s of %s", option.name, name);
            return WB_BAD_INPUT;
        }
        spec->options[spec->option_count++] = setting;
    }
    return WB_OK;
}

static wb_status add_sizes(planner *self, wb_ends_known ends, wb_spec spec)
{
    const wb_selection *selection = self->selection;
    const size_t *sizes = selection->size_count > 0 ? selection->sizes : wb_axis;
    const size_t size_count = selection->size_count > 0 ? selection->size_count : WB_AXIS_POINTS;
    const bool given = selection->reader_count > 0;
    const uint32_t *readers = given ? selection->readers : default_readers;
    const size_t reader_count = given ? selection->reader_count : WB_COUNT(default_readers);
    const bool fragmented = spec.bench == WB_BENCH_FRAGMENTED;
    spec.wait = selection->wait_given ? selection->wait
                                      : wb_fit_default_wait(self->session, ends, spec.bench);
    wb_fit_settings(self->session, ends, selection->quick, &spec);
    for (size_t size = 0; size < size_count; size++) {
        for (size_t at = 0; at < (fragmented ? reader_count : 1); at++) {
            spec.payload_bytes = sizes[size];
            spec.readers = fragmented ? readers[at] : 0;
            if (!holds(self->plan, &spec)) {
                WB_TRY(append(self->plan, self->session, ends, &spec, self->error));
            }
        }
    }
    return WB_OK;
}

static bool wants_bench(const planner *self, wb_bench bench, const char *transport)
{
    const wb_selection *selection = self->selection;
    size_t named = 0;
    for (int at = 0; at < WB_BENCHES; at++) {
        named += selection->benches[at];
    }
    /* Only a user who asks for just this is told that another transport lacks it. */
    if (bench == WB_BENCH_FRAGMENTED && strcmp(transport, "rtps") != 0 &&
        !(named == 1 && selection->transport_count > 0)) {
        return false;
    }
    const bool needs_two_ends = selection->rate_hz > 0 || selection->peer_transport[0] != '\0' ||
                                wb_session_spans_hosts(self->session);
    return named > 0 ? selection->benches[bench]
                     : !needs_two_ends || bench == WB_BENCH_RTT || bench == WB_BENCH_STREAM;
}

static wb_status check_available(const json_t *transport, wb_error *error)
{
    if (wb_json_bool(transport, "available") || wb_json_bool(transport, "crashed")) {
        return WB_OK;
    }
    return wb_fail(error, WB_BAD_INPUT, "%s", wb_json_text(transport, "reason"));
}

/* One that is unavailable is an error if it was `named`, and is otherwise left out. */
static wb_status add_transport(planner *self, wb_bench bench, const char *name, bool named)
{
    const wb_selection *selection = self->selection;
    wb_spec spec = {.bench = bench,
                    .batch = selection->batch,
                    .rate_hz = selection->rate_hz,
                    .window = selection->window,
                    .rounds = selection->rounds,
                    .count = selection->count,
                    .duration_ns = selection->duration_ns};
    snprintf(spec.transport, sizeof spec.transport, "%s", name);
    snprintf(spec.peer_transport, sizeof spec.peer_transport, "%s", selection->peer_transport);
    wb_ends_known ends;
    WB_TRY(wb_fit_look_up(self->session, &spec, &ends, self->error));
    if (check_available(ends.initiator, self->error) != WB_OK) {
        return named ? WB_BAD_INPUT : WB_OK;
    }
    WB_TRY(add_options(self, ends.initiator, "", &spec));
    if (spec.peer_transport[0] != '\0') {
        WB_TRY(check_available(ends.responder, self->error));
        WB_TRY(add_options(self, ends.responder, WB_PEER_OPTION_PREFIX, &spec));
    }
    return wants_bench(self, bench, name) ? add_sizes(self, ends, spec) : WB_OK;
}

/* Plugins and the null transport run only when asked for. */
static wb_status add_every(planner *self, wb_bench bench, bool builtin_only)
{
    const json_t *names =
        json_object_get(wb_session_agent(self->session, WB_INITIATOR), "transports");
    size_t at;
    const json_t *entry;
    json_array_foreach (names, at, entry) {
        const char *name = json_is_string(entry) ? json_string_value(entry) : "";
        if (!builtin_only || (wb_registry_is_builtin(name) && strcmp(name, "null") != 0)) {
            WB_TRY(add_transport(self, bench, name, false));
        }
    }
    return WB_OK;
}

static wb_status add_bench(planner *self, wb_bench bench)
{
    const wb_selection *selection = self->selection;
    if (selection->transport_count == 0) {
        return add_every(self, bench, true);
    }
    for (size_t at = 0; at < selection->transport_count; at++) {
        const char *name = selection->transports[at];
        WB_TRY(strcmp(name, "all") == 0 ? add_every(self, bench, false)
                                        : add_transport(self, bench, name, true));
    }
    return WB_OK;
}

wb_status wb_plan_select(wb_plan *plan, wb_session *session, const wb_selection *selection,
                         wb_error *error)
{
    planner self = {.plan = plan, .session = session, .selection = selection, .error = error};
    for (wb_bench bench = WB_BENCH_SEND; bench < WB_BENCHES; bench++) {
        WB_TRY(add_bench(&self, bench));
    }
    for (size_t at = 0; at < selection->option_count; at++) {
        if (!self.option_used[at]) {
            return wb_fail(error, WB_BAD_INPUT,
                           "--opt: no selected transport has the option '%s'; `wirebench list` "
                           "shows those there are",
                           selection->options[at].key);
        }
    }
    return WB_OK;
}

wb_status wb_plan_add(wb_plan *plan, wb_session *session, wb_spec spec, bool quick, wb_error *error)
{
    wb_ends_known ends;
    WB_TRY(wb_fit_look_up(session, &spec, &ends, error));
    wb_fit_settings(session, ends, quick, &spec);
    return append(plan, session, ends, &spec, error);
}

wb_status wb_plan_repeat(wb_plan *plan, wb_session *session, const json_t *document,
                         wb_error *error)
{
    size_t at;
    const json_t *stored;
    json_array_foreach (json_object_get(document, "results"), at, stored) {
        wb_spec spec;
        if (wb_spec_read(stored, &spec, error) != WB_OK) {
            wb_error_prefix(error, "cannot repeat %s", wb_json_text(stored, "id"));
            return WB_BAD_INPUT;
        }
        WB_TRY(wb_plan_add(plan, session, spec, false, error));
    }
    return WB_OK;
}

void wb_plan_free(wb_plan *plan)
{
    for (size_t at = 0; at < plan->count; at++) {
        wb_point_free(plan->points[at]);
    }
    free(plan->points);
    *plan = (wb_plan){0};
}
