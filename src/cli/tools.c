#include "cli/tools.h"

#include "cli/last_result.h"
#include "codec/host.h"
#include "codec/tools.h"

const struct argp_child wb_tool_flags[] = {{.argp = &wb_label_flag}, {0}};

error_t wb_cli_read_flag(const struct argp_option *options, wb_flag_reader *read, int key,
                         const char *text, const struct argp_state *state)
{
    for (; key != ARGP_KEY_ARG && (options->name != NULL || options->doc != NULL); options++) {
        wb_error error;
        if (options->key == key) {
            if (read(state->input, key, text, &error) != WB_OK) {
                argp_error(state, "--%s: %s", options->name, error.text);
            }
            return 0;
        }
    }
    return ARGP_ERR_UNKNOWN;
}

static wb_document describe_run(void)
{
    wb_document about = wb_cli_document();
    about.host = wb_host_describe(wb_cli_pool());
    about.warnings = *wb_cli_warnings();
    return about;
}

static void print_point(FILE *out, const void *point)
{
    wb_tool_point_print(out, point, describe_run());
}

static void print_smoke(FILE *out, const void *result)
{
    wb_smoke_print(out, result, describe_run());
}

void wb_cli_deliver_point(const wb_tool_point *point, bool json)
{
    if (point->point.sent > 0) {
        wb_last_result_keep(print_point, point);
    }
    if (json) {
        print_point(stdout, point);
    }
}

void wb_cli_deliver_smoke(const wb_smoke_result *result, bool json)
{
    wb_last_result_keep(print_smoke, result);
    if (json) {
        print_smoke(stdout, result);
    }
}

void wb_cli_warn_of_cpu(const char *who, wb_cpu_wait cpu)
{
    const wb_label span = wb_format_ns((double)cpu.span_ns);
    if (wb_cpu_was_throttled(cpu)) {
        wb_cli_warn("cpu_throttled",
                    "a CPU quota held up the control group of %s for %s in %s, which spoils tails "
                    "and rates; raise the quota",
                    who, wb_format_ns((double)cpu.throttled_ns).text, span.text);
    } else if (wb_cpu_was_contended(cpu)) {
        wb_cli_warn("cpu_contended",
                    "%s waited for a CPU for %s of %s; other work there spoils tails and rates",
                    who, wb_format_ns((double)cpu.queued_ns).text, span.text);
    }
}

void wb_cli_warn_of_cold_start(const wb_tally *tally)
{
    const double first_ns = wb_tally_half_ns(tally, 0);
    const double second_ns = wb_tally_half_ns(tally, 1);
    if (wb_tally_is_clean(tally) && second_ns > 0 && first_ns > 2 * second_ns) {
        wb_cli_warn("cold_start",
                    "a round trip took %s in the first half of the run and %s in the second; raise "
                    "--warmup",
                    wb_format_ns(first_ns).text, wb_format_ns(second_ns).text);
    }
}

wb_label wb_cli_percentile(const wb_latency *latency, size_t percentile)
{
    wb_label label;
    snprintf(label.text, sizeof label.text, "%.20s%s",
             wb_format_ns(latency->percentile_ns[percentile]).text,
             wb_latency_supports(latency, percentile) ? "" : " (too few samples)");
    return label;
}
