/* `wirebench sweep` */
#include "controller/sweep.h"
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
    {"p50-under", P50_UNDER, "D", 0, "the same as --p99-under, for p50", 0},
    {"p99-under", P99_UNDER, "D", 0, "name the highest rate at which p99 stays under this, as 50us",
     0},
    {"p999-under", P999_UNDER, "D", 0, "the same, for p99.9", 0},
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
    WB_TRY(wb_list_check_room(sweep->rate_count, error));
    sweep->rates[sweep->rate_count++] = hz;
    return WB_OK;
}

static error_t take_limit(const struct argp_state *state, const char *flag, size_t percentile,
                          const char *text)
{
    wb_sweep *sweep = &((request *)state->input)->sweep;
    if (sweep->under_ns > 0) {
        argp_error(state, "give one latency limit");
    }
    wb_error error;
    sweep->percentile = percentile;
    wb_cli_check_flag(state, flag, wb_parse_duration(text, &sweep->under_ns, &error), &error);
    return 0;
}

static void complete(const struct argp_state *state, request *self)
{
    wb_selection *selection = &self->measuring.selection;
    const wb_values *benches = &selection->values[WB_SETTING_bench];
    if (wb_cli_unpaced_bench(selection) != NULL ||
        wb_values_have(benches, WB_SETTING_bench, (wb_value){.text = "fanout"})) {
        argp_error(state, "--bench: only rtt and stream can be swept");
    }
    if (wb_selection_has(selection, WB_SETTING_rate_hz)) {
        argp_error(state, "--rate is for `run`; a sweep takes --rates");
    }
    wb_selection_default(selection, WB_SETTING_bench, (wb_value){.text = "rtt"});
    wb_selection_default(selection, WB_SETTING_payload_bytes, (wb_value){.number = DEFAULT_BYTES});
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *self = state->input;
    wb_error error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &self->measuring;
        return 0;
    case RATES:
        wb_cli_check_flag(state, "--rates", wb_list_split(text, take_rate, &self->sweep, &error),
                          &error);
        return 0;
    case P50_UNDER:
        return take_limit(state, "--p50-under", WB_P50, text);
    case P99_UNDER:
        return take_limit(state, "--p99-under", WB_P99, text);
    case P999_UNDER:
        return take_limit(state, "--p999-under", WB_P999, text);
    case ARGP_KEY_END:
        complete(state, self);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static wb_status measure(request *self, wb_error *error)
{
    wb_measuring *run = &self->measuring;
    WB_TRY(wb_measuring_start(run, error));
    return wb_sweep_run(&run->plan, &run->selection, &self->sweep, wb_cli_progress, &run->document,
                        error);
}

static int judge_limit(const wb_document *document)
{
    bool missed = false;
    bool undecided = document->sweep_count == 0;
    for (size_t at = 0; at < document->sweep_count; at++) {
        const wb_curve *curve = &document->sweeps[at];
        missed |= strcmp(curve->verdict, "missed") == 0;
        if (strcmp(curve->verdict, "inconclusive") == 0) {
            wb_cli_say("%s is inconclusive: %s", curve->id, curve->reason);
            undecided = true;
        }
    }
    return missed ? WB_EXIT_GATE_FAILED : undecided ? WB_EXIT_UNDECIDED : WB_EXIT_OK;
}

int wb_command_sweep(int argc, char **argv)
{
    const struct argp parser = {
        .options = flags,
        .parser = parse_flag,
        .args_doc = "[TRANSPORT..]",
        .children = (const struct argp_child[]){{.argp = &wb_measuring_flags}, {0}},
        .doc =
            "Finds a transport's saturation rate, and measures latency from near idle up to it.\v"
            "It sweeps rtt or stream, by default rtt at 128B, for one second at each rate. Exit 1 "
            "means that no rate held the limit, and exit 4 that the evidence does not settle it."};
    request self = {0};
    wb_cli_parse(&parser, argc, argv, &self);
    wb_error error;
    int exit_code = wb_measuring_finish(&self.measuring, measure(&self, &error), &error);
    if (exit_code == WB_EXIT_OK && self.sweep.under_ns > 0) {
        exit_code = judge_limit(&self.measuring.document);
    }
    wb_measuring_print(&self.measuring);
    wb_plan_free(&self.measuring.plan);
    return exit_code;
}
