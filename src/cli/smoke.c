/* `wirebench smoke` */
#include "measure/smoke.h"
#include "base/numbers.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/provenance.h"
#include "measure/spec.h"

#include <stdlib.h>

enum {
    KEY_COUNT = 256,
    KEY_BATCH,
    KEY_OFFLOAD,
    KEY_BACKPRESSURE,
    KEY_BUFFER,
    KEY_CPUS,
    KEY_STRICT,
    KEY_JSON
};

static const struct argp_option options[] = {
    {"count", KEY_COUNT, "N", 0, "Pulses to send (default 10000)", 0},
    {"batch", KEY_BATCH, "N", 0, "Pulses in one system call (default 1)", 0},
    {"offload", KEY_OFFLOAD, WB_OFFLOAD_NAMES, 0, "how a batch is carried (default auto)", 0},
    {"backpressure", KEY_BACKPRESSURE, NULL, 0, "keep within a window, so that nothing is lost", 0},
    {"buffer", KEY_BUFFER, "SIZE", 0, "receive buffer to ask for (default 32MiB)", 0},
    {"cpus", KEY_CPUS, "A,B", 0, "CPUs of the sender and the receiver", 0},
    {"strict", KEY_STRICT, NULL, 0, "exit 3 when a Pulse is lost", 0},
    {"json", KEY_JSON, NULL, 0, "print one JSON object", 0},
    {0}};

typedef struct flags {
    wb_smoke_config config;
    wb_placement_request placement;
    bool strict;
    bool json;
} flags;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    flags *given = state->input;
    wb_smoke_config *config = &given->config;
    wb_error error;
    uint64_t batch = 1;
    unsigned offload = 0;
    switch (key) {
    case KEY_COUNT:
        wb_cli_check_flag(state, "--count",
                          wb_parse_count(text, 1, WB_MAX_COUNT, &config->count, &error), &error);
        return 0;
    case KEY_BATCH:
        wb_cli_check_flag(state, "--batch", wb_parse_count(text, 1, WB_MAX_BATCH, &batch, &error),
                          &error);
        config->batch = (uint32_t)batch;
        return 0;
    case KEY_OFFLOAD:
        wb_cli_check_flag(state, "--offload",
                          wb_parse_choice(text, WB_OFFLOAD_NAMES, &offload, &error), &error);
        config->offload = (wb_offload)offload;
        return 0;
    case KEY_BUFFER:
        wb_cli_check_flag(state, "--buffer", wb_parse_size(text, &config->buffer_bytes, &error),
                          &error);
        return 0;
    case KEY_BACKPRESSURE:
        config->backpressure = true;
        return 0;
    case KEY_CPUS:
        given->placement.cpus = text;
        return 0;
    case KEY_STRICT:
        given->strict = true;
        return 0;
    case KEY_JSON:
        given->json = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool is_valid(const wb_smoke_config *config, const wb_smoke_result *result)
{
    return result->received == config->count;
}

static double throughput(const wb_smoke_result *result)
{
    return result->receive_elapsed_ns > 0
               ? (double)result->received * 1e9 / (double)result->receive_elapsed_ns
               : 0;
}

static uint64_t percentile_ns(const wb_smoke_result *result, double percent)
{
    return (uint64_t)wb_histogram_percentile(result->latency, percent);
}

static void print_json(const wb_smoke_config *config, const wb_smoke_result *result,
                       json_t *provenance)
{
    json_t *out = json_object();
    wb_json_set_count(out, "pulses_sent", result->sent);
    wb_json_set_count(out, "pulses_received", result->received);
    wb_json_set_count(out, "payload_bytes", WB_SMOKE_ENVELOPE_BYTES);
    wb_json_set_count(out, "send_elapsed_ns", (uint64_t)result->send_elapsed_ns);
    wb_json_set_count(out, "recv_elapsed_ns", (uint64_t)result->receive_elapsed_ns);
    wb_json_set_figure(out, "throughput_pulses_per_sec", throughput(result));
    wb_json_set_count(out, "p50_ns", percentile_ns(result, 50));
    wb_json_set_count(out, "p99_ns", percentile_ns(result, 99));
    wb_json_set_count(out, "p999_ns", percentile_ns(result, 99.9));
    wb_json_set_bool(out, "valid", is_valid(config, result));
    wb_json_set_count(out, "kernel_drops", result->kernel_drops);
    wb_json_set_count(out, "rejected", result->rejected);
    wb_json_set_count(out, "requested_buffer_bytes", config->buffer_bytes);
    wb_json_set_count(out, "receive_buffer_bytes", result->granted_bytes);
    wb_json_set_count(out, "batch", config->batch);
    wb_json_set_text(out, "offload", result->offload);
    wb_json_set_bool(out, "backpressure", config->backpressure);
    json_object_set_new(out, "cpus",
                        json_sprintf("%s,%s", config->placement->cpus[WB_INITIATOR],
                                     config->placement->cpus[WB_RESPONDER]));
    json_object_update(out, provenance);
    wb_cli_print_json(out);
    json_decref(out);
}

static void print_text(const wb_smoke_config *config, const wb_smoke_result *result)
{
    printf("Pulses with a %d B envelope over loopback; batch %u, offload %s, backpressure %s\n",
           WB_SMOKE_ENVELOPE_BYTES, config->batch, result->offload,
           config->backpressure ? "on" : "off");
    printf("  sent        %s in %s\n", wb_format_count(result->sent).text,
           wb_format_ns((double)result->send_elapsed_ns).text);
    printf("  received    %s in %s\n", wb_format_count(result->received).text,
           wb_format_ns((double)result->receive_elapsed_ns).text);
    printf("  throughput  %s Pulses/s\n", wb_format_quantity(throughput(result)).text);
    printf("  latency     p50 %s, p99 %s, p99.9 %s (one way, with queueing)\n",
           wb_format_ns((double)percentile_ns(result, 50)).text,
           wb_format_ns((double)percentile_ns(result, 99)).text,
           wb_format_ns((double)percentile_ns(result, 99.9)).text);
    printf("  buffer      %s", wb_format_bytes((double)result->granted_bytes).text);
    if (config->buffer_bytes > 0) {
        printf(" granted of %s asked for\n", wb_format_bytes((double)config->buffer_bytes).text);
    } else {
        puts(", the host's default");
    }
    printf("  valid       %s\n", is_valid(config, result) ? "yes" : "NO");
}

static void warn_invalid(const wb_smoke_config *config, const wb_smoke_result *result)
{
    const char *remedy = "--backpressure avoids the loss, as may a larger --buffer";
    if (result->kernel_drops == 0) {
        remedy = "the others were lost or damaged before the socket, so check the firewall";
    } else if (result->granted_bytes < config->buffer_bytes) {
        remedy = "`sudo wirebench tune on` raises net.core.rmem_max, and --backpressure avoids "
                 "the loss";
    }
    wb_cli_say("warning: this is not a result: %s of %s Pulses arrived, and the kernel dropped %s "
               "packets at the receiver\n  the receive buffer is %s; %s",
               wb_format_count(result->received).text, wb_format_count(result->sent).text,
               wb_format_count(result->kernel_drops).text,
               wb_format_bytes((double)result->granted_bytes).text, remedy);
}

static int present(const flags *given, const wb_smoke_result *result, json_t *provenance)
{
    const wb_smoke_config *config = &given->config;
    if (given->json) {
        print_json(config, result, provenance);
    } else {
        print_text(config, result);
    }
    fflush(stdout);
    if (is_valid(config, result)) {
        return WB_EXIT_OK;
    }
    if (*config->stop != 0) {
        wb_cli_say("this is not a result: the run was interrupted");
        return WB_EXIT_MEASUREMENT;
    }
    warn_invalid(config, result);
    return given->strict ? WB_EXIT_MEASUREMENT : WB_EXIT_OK;
}

static int measure(const flags *given)
{
    if (given->config.placement->overlaps) {
        wb_cli_say("warning: both threads share one CPU, so they take turns");
    }
    /* Before this thread is pinned, which would change what the host seems to allow. */
    json_t *provenance = json_object();
    wb_cli_add_provenance(provenance);
    wb_error error;
    wb_smoke_result result = {.latency = wb_histogram_new()};
    const wb_status status = result.latency != NULL ? wb_smoke_run(&given->config, &result, &error)
                                                    : wb_fail_memory(&error);
    const int exit_code =
        status == WB_OK ? present(given, &result, provenance) : wb_cli_fail(status, &error);
    json_decref(provenance);
    free(result.latency);
    return exit_code;
}

int wb_command_smoke(int argc, char **argv)
{
    static const struct argp parser = {
        .options = options,
        .parser = parse_flag,
        .doc = "Sends a burst of Pulse frames from one thread to another over loopback UDP.\v"
               "The latencies include queueing. Compare runs by throughput, at equal counts only. "
               "It does not measure a network, a round trip, or latency at a steady load."};
    flags given = {.config = {.count = 10000, .batch = 1, .buffer_bytes = 32 * WB_MIB},
                   .placement = {.numa_node = -1}};
    wb_cli_parse(&parser, argc, argv, &given);
    given.config.stop = wb_cli_catch_interrupts();

    wb_error error;
    wb_topology *topology;
    wb_status status = wb_topology_load(&topology, &error);
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    wb_placement placement;
    given.config.topology = topology;
    given.config.placement = &placement;
    status = wb_placement_choose(topology, &given.placement, &placement, &error);
    const int exit_code = status == WB_OK ? measure(&given) : wb_cli_fail(status, &error);
    wb_topology_free(topology);
    return exit_code;
}
