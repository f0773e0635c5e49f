/* `wirebench sweep` */
#include "runner/sweep.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/progress.h"

enum { RATES = 0x100, P50_UNDER, P99_UNDER, P999_UNDER, DEFAULT_BYTES = 128 };

typedef struct request {
    wb_measuring measuring;
    wb_sweep sweep;
} request;

static const struct argp_option flags[] = {
    {.doc = "Load:"},
    {"rates", RATES, "HZ,..", 0, "measure these rates (default: from near idle to saturation)", 0},
    {"p50-under", P50_UNDER, "D", 0, "name the highest rate at which p50 stays under this", 0},
    {"p99-under", P99_UNDER, "D", 0, "the same for p99, as 50us", 0},
    {"p999-under", P999_UNDER, "D", 0, "the same for p99.9", 0},
    {0}};

static wb_status take_rate(const char *item, void *context, wb_error *error)
{
    wb_sweep *sweep = context;
    WB_TRY(wb_cli_check_room(sweep->rate_count, error));
    return wb_parse_rate(item, &sweep->rates[sweep->rate_count++], error);
}

static error_t take_limit(const struct argp_state *state, const char *flag, const char *key,
                          const char *text)
{
    wb_sweep *sweep = &((request *)state->input)->sweep;
    if (sweep->limit_key != NULL) {
        argp_error(state, "give one latency limit");
    }
    wb_error error;
    sweep->limit_key = key;
    wb_cli_check_flag(state, flag, wb_parse_duration(text, &sweep->limit_ns, &error), &error);
    return 0;
}

static void complete(const struct argp_state *state, request *self)
{
    wb_selection *selection = &self->sweep.selection;
    *selection = self->measuring.selection;
    if (selection->benches[WB_BENCH_SEND] || selection->benches[WB_BENCH_FRAGMENTED]) {
        argp_error(state, "--bench: only rtt and stream can be paced");
    }
    if (selection->rate_hz > 0) {
        argp_error(state, "--rate is for `run`; a sweep takes --rates");
    }
    if (self->sweep.limit_key != NULL && selection->benches[WB_BENCH_STREAM] &&
        self->measuring.config.launch != NULL) {
        argp_error(state, "a stream between two hosts has no latency to limit; use --bench rtt");
    }
    selection->benches[WB_BENCH_RTT] |= !selection->benches[WB_BENCH_STREAM];
    if (selection->size_count == 0) {
        selection->sizes[selection->size_count++] = DEFAULT_BYTES;
    }
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *self = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &self->measuring;
        return 0;
    case RATES:
        wb_cli_take_list(state, "--rates", text, take_rate, &self->sweep);
        return 0;
    case P50_UNDER:
        return take_limit(state, "--p50-under", "p50_ns", text);
    case P99_UNDER:
        return take_limit(state, "--p99-under", "p99_ns", text);
    case P999_UNDER:
        return take_limit(state, "--p999-under", "p999_ns", text);
    case ARGP_KEY_END:
        complete(state, self);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static wb_status measure(request *self, wb_error *error)
{
    wb_measuring *measuring = &self->measuring;
    WB_TRY(wb_measuring_start(measuring, error));
    json_object_set_new(measuring->document, "sweeps", json_array());
    return wb_sweep_run(measuring->session, &self->sweep, &wb_cli_progress, &measuring->plan,
                        json_object_get(measuring->document, "sweeps"), error);
}

static int judge_limit(const json_t *curves)
{
    if (json_array_size(curves) == 0) {
        wb_cli_say("every point was skipped, so the limit was not tested");
        return WB_EXIT_UNDECIDED;
    }
    size_t at;
    const json_t *curve;
    json_array_foreach (curves, at, curve) {
        if (json_is_null(json_object_get(curve, "highest_hz"))) {
            return WB_EXIT_GATE_FAILED;
        }
    }
    return WB_EXIT_OK;
}

int wb_command_sweep(int argc, char **argv)
{
    const struct argp parser = {
        .options = flags,
        .parser = parse_flag,
        .children = (const struct argp_child[]){{.argp = &wb_measuring_flags}, {0}},
        .doc =
            "Finds a transport's saturation rate, and measures latency from near idle up to it.\v"
            "It sweeps rtt at 128B unless told otherwise, for one second at each rate. Exit 1 "
            "means that no rate held the limit, and exit 4 that nothing was measured against it."};
    request self = {0};
    wb_cli_parse(&parser, argc, argv, &self);
    wb_error error;
    int exit_code = wb_measuring_finish(&self.measuring, measure(&self, &error), &error);
    if (exit_code == WB_EXIT_OK && self.sweep.limit_key != NULL) {
        exit_code = judge_limit(json_object_get(self.measuring.document, "sweeps"));
    }
    wb_measuring_print(&self.measuring);
    wb_measuring_free(&self.measuring);
    return exit_code;
}
