/* `wirebench sweep` */
#include "runner/sweep.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/progress.h"

#include <stdlib.h>

enum { RATES = 0x100, P50_UNDER, P99_UNDER, P999_UNDER, DEFAULT_BYTES = 128 };

typedef struct request {
    wb_measuring measuring;
    wb_sweep sweep;
    wb_curves curves;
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
    double hz;
    WB_TRY(wb_parse_rate(item, &hz, error));
    for (size_t at = 0; at < sweep->rate_count; at++) {
        if (sweep->rates[at] == hz) {
            wb_cli_warn("ignored", "--rates names %.10g Hz again; it is measured once", hz);
            return WB_OK;
        }
    }
    WB_TRY(wb_cli_check_room(sweep->rate_count, error));
    sweep->rates[sweep->rate_count++] = hz;
    return WB_OK;
}

static error_t take_limit(const struct argp_state *state, const char *flag, const char *key,
                          double percent, const char *text)
{
    wb_sweep *sweep = &((request *)state->input)->sweep;
    if (sweep->limit_key != NULL) {
        argp_error(state, "give one latency limit");
    }
    wb_error error;
    sweep->limit_key = key;
    sweep->limit.percent = percent;
    wb_cli_check_flag(state, flag, wb_parse_duration(text, &sweep->limit.under_ns, &error), &error);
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
        return take_limit(state, "--p50-under", "p50_ns", 50, text);
    case P99_UNDER:
        return take_limit(state, "--p99-under", "p99_ns", 99, text);
    case P999_UNDER:
        return take_limit(state, "--p999-under", "p999_ns", 99.9, text);
    case ARGP_KEY_END:
        complete(state, self);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static json_t *rate_or_null(double hz)
{
    return hz > 0 ? wb_json_figure(hz) : json_null();
}

static json_t *describe_curve(const wb_sweep *sweep, const wb_curve *curve)
{
    json_t *out = json_pack("{ss so}", "id", curve->id.text, "saturation_hz",
                            wb_json_figure(curve->saturation_hz));
    if (!curve->answered) {
        return out;
    }
    const wb_limit_answer *answer = &curve->answer;
    json_object_set_new(out, "limit",
                        json_pack("{ss sI}", "percentile", sweep->limit_key, "under_ns",
                                  (json_int_t)sweep->limit.under_ns));
    wb_json_set_text(out, "verdict",
                     wb_format_choice(WB_LIMIT_VERDICT_NAMES, answer->verdict).text);
    json_object_set_new(out, "highest_hz", rate_or_null(answer->low_hz));
    json_object_set_new(out, "highest_low_hz", rate_or_null(answer->low_hz));
    json_object_set_new(out, "highest_high_hz", rate_or_null(answer->high_hz));
    wb_json_set_text(out, "limited_by", answer->host_limited ? "host" : "transport");
    if (answer->reason.text[0] != '\0') {
        wb_json_set_text(out, "reason", answer->reason.text);
    }
    if (answer->samples_needed > 0) {
        wb_json_set_count(out, "samples_needed", answer->samples_needed);
    }
    return out;
}

static wb_status measure(request *self, wb_error *error)
{
    wb_measuring *measuring = &self->measuring;
    WB_TRY(wb_measuring_start(measuring, error));
    const wb_status status = wb_sweep_run(measuring->session, &self->sweep, &wb_cli_progress,
                                          &measuring->plan, &self->curves, error);
    wb_cli_progress_clear();
    json_t *described = json_array();
    for (size_t at = 0; at < self->curves.count; at++) {
        const wb_curve *curve = &self->curves.items[at];
        if (curve->saturation_hz > 0) {
            json_array_append_new(described, describe_curve(&self->sweep, curve));
        } else if (self->sweep.limit_key != NULL) {
            wb_cli_warn("ignored", "the limit was not tested on %s, which has no figures",
                        curve->id.text);
        }
    }
    json_object_set_new(measuring->document, "sweeps", described);
    return status;
}

static int judge_limit(const wb_curves *curves)
{
    size_t counts[WB_LIMIT_INCONCLUSIVE + 1] = {0};
    for (size_t at = 0; at < curves->count; at++) {
        const wb_curve *curve = &curves->items[at];
        counts[curve->answer.verdict] += curve->answered;
        if (curve->answer.verdict == WB_LIMIT_INCONCLUSIVE) {
            wb_cli_say("%s is inconclusive: %s", curve->id.text, curve->answer.reason.text);
        }
    }
    if (counts[WB_LIMIT_MISSED] > 0) {
        return WB_EXIT_GATE_FAILED;
    }
    return counts[WB_LIMIT_HELD] > 0 && counts[WB_LIMIT_INCONCLUSIVE] == 0 ? WB_EXIT_OK
                                                                           : WB_EXIT_UNDECIDED;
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
            "means that no rate held the limit, and exit 4 that the evidence does not settle it."};
    request self = {0};
    wb_cli_parse(&parser, argc, argv, &self);
    wb_error error;
    int exit_code = wb_measuring_finish(&self.measuring, measure(&self, &error), &error);
    if (exit_code == WB_EXIT_OK && self.sweep.limit_key != NULL) {
        exit_code = judge_limit(&self.curves);
    }
    wb_measuring_print(&self.measuring);
    wb_measuring_free(&self.measuring);
    free(self.curves.items);
    return exit_code;
}
