/* `wirebench smoke` */
#include "tools/smoke/smoke.h"
#include "cli/commands.h"
#include "cli/tools.h"
#include "report/table.h"

enum {
    KEY_COUNT = 256,
    KEY_WARMUP,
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
    {"warmup", KEY_WARMUP, "D", 0, "send untimed bursts for this long first", 0},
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

static wb_status read_flag(void *input, int key, const char *text, wb_error *error)
{
    flags *given = input;
    wb_smoke_config *config = &given->config;
    uint64_t batch;
    unsigned offload;
    switch (key) {
    case KEY_COUNT:
        return wb_parse_count(text, 1, WB_MAX_COUNT, &config->count, error);
    case KEY_WARMUP:
        return wb_parse_duration(text, &config->warmup_ns, error);
    case KEY_BATCH:
        WB_TRY(wb_parse_count(text, 1, WB_MAX_BATCH, &batch, error));
        config->batch = (uint32_t)batch;
        return WB_OK;
    case KEY_OFFLOAD:
        WB_TRY(wb_parse_choice(text, WB_OFFLOAD_NAMES, &offload, error));
        config->offload = (wb_offload)offload;
        return WB_OK;
    case KEY_BUFFER:
        return wb_parse_size(text, &config->buffer_bytes, error);
    case KEY_CPUS:
        given->placement.cpus = text;
        return WB_OK;
    default:
        config->backpressure |= key == KEY_BACKPRESSURE;
        given->strict |= key == KEY_STRICT;
        given->json |= key == KEY_JSON;
        return WB_OK;
    }
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    return wb_cli_read_flag(options, read_flag, key, text, state);
}

static void print_figures(const wb_smoke_config *config, const wb_smoke_result *result)
{
    printf("Pulses with a %zu B envelope over loopback; batch %u, offload %s, backpressure %s\n",
           result->payload_bytes, config->batch, result->offload,
           config->backpressure ? "on" : "off");
    wb_table table = {.align = "lll"};
    wb_table_row(&table, "\tsent\t%s in %s", wb_format_count(result->sent).text,
                 wb_format_ns((double)result->send_elapsed_ns).text);
    wb_table_row(&table, "\treceived\t%s in %s", wb_format_count(result->received).text,
                 wb_format_ns((double)result->receive_elapsed_ns).text);
    if (result->per_second > 0) {
        wb_table_row(&table, "\tthroughput\t%s Pulses/s",
                     wb_format_quantity(result->per_second).text);
        wb_table_row(&table, "\tlatency\tp50 %s, p99 %s, p99.9 %s (one way, with queueing)",
                     wb_cli_percentile(&result->latency, WB_P50).text,
                     wb_cli_percentile(&result->latency, WB_P99).text,
                     wb_cli_percentile(&result->latency, WB_P999).text);
    }
    const wb_label granted = wb_format_bytes((double)result->receive_buffer_bytes);
    if (config->buffer_bytes > 0) {
        wb_table_row(&table, "\tbuffer\t%s granted of %s asked for", granted.text,
                     wb_format_bytes((double)config->buffer_bytes).text);
    } else {
        wb_table_row(&table, "\tbuffer\t%s, the host's default", granted.text);
    }
    wb_table_row(&table, "\tvalid\t%s", result->valid ? "yes" : "NO");
    wb_table_write(&table, stdout);
    wb_cli_flush();
}

static void warn_invalid(const wb_smoke_config *config, const wb_smoke_result *result)
{
    const char *remedy = "--backpressure avoids the loss, as may a larger --buffer";
    if (result->kernel_drops == 0) {
        remedy = "the others were lost or damaged before the socket, so check the firewall";
    } else if (result->receive_buffer_bytes < config->buffer_bytes) {
        remedy = "`sudo wirebench tune on` raises net.core.rmem_max, and --backpressure avoids "
                 "the loss";
    }
    wb_cli_warn("lost",
                "this is not a result: %s of %s Pulses arrived, and the kernel dropped %s "
                "packets at the receiver\n  the receive buffer is %s; %s",
                wb_format_count(result->received).text, wb_format_count(result->sent).text,
                wb_format_count(result->kernel_drops).text,
                wb_format_bytes((double)result->receive_buffer_bytes).text, remedy);
}

static void warn(const wb_smoke_config *config, const wb_smoke_result *result,
                 const wb_cpu_wait *cpu)
{
    if (config->batch == 1 && config->offload != WB_OFFLOAD_AUTO &&
        config->offload != WB_OFFLOAD_OFF) {
        wb_cli_warn("ignored", "--offload is ignored without --batch");
    } else if (config->batch > 1 && config->offload == WB_OFFLOAD_OFF) {
        wb_cli_warn("ignored", "--batch is ignored with --offload off");
    }
    if (config->placement.overlaps) {
        wb_cli_warn("shared_cpu", "both threads share one CPU, so they take turns");
    }
    const bool sender = cpu[WB_INITIATOR].queued_ns >= cpu[WB_RESPONDER].queued_ns;
    wb_cli_warn_of_cpu(sender ? "the sender" : "the receiver",
                       cpu[sender ? WB_INITIATOR : WB_RESPONDER]);
    if (!result->valid && *config->stop != 0) {
        wb_cli_warn("cut_short", "this is not a result: the run was interrupted");
    } else if (!result->valid) {
        warn_invalid(config, result);
    } else if (result->receive_elapsed_ns < result->send_elapsed_ns / 4 * 3) {
        wb_cli_warn("round_too_short",
                    "the receiver read the Pulses faster than they were sent, so the throughput is "
                    "that of emptying a queue; raise --count");
    }
}

static int present(const flags *given, const wb_smoke_result *result, const wb_cpu_wait *cpu)
{
    const wb_smoke_config *config = &given->config;
    if (!given->json) {
        print_figures(config, result);
    }
    warn(config, result, cpu);
    wb_cli_deliver_smoke(result, given->json);
    const bool refused = !result->valid && (given->strict || *config->stop != 0);
    return refused ? WB_EXIT_MEASUREMENT : WB_EXIT_OK;
}

int wb_command_smoke(int argc, char **argv)
{
    static const struct argp parser = {
        .options = options,
        .parser = parse_flag,
        .children = wb_tool_flags,
        .doc = "Sends a burst of Pulse frames from one thread to another over loopback UDP.\v"
               "The latencies include queueing. Compare runs by throughput, at equal counts only. "
               "It does not measure a network, a round trip, or latency at a steady load."};
    flags given = {.config = {.count = 10000, .batch = 1, .buffer_bytes = 32 * WB_MIB},
                   .placement = {.numa_node = -1}};
    wb_cli_parse(&parser, argc, argv, &given);
    given.config.stop = wb_cli_catch_interrupts();

    wb_error error;
    wb_smoke_result result;
    wb_cpu_wait cpu[2] = {0};
    const wb_status status =
        wb_smoke_run(wb_cli_pool(), &given.config, &given.placement, &result, cpu, &error);
    return status == WB_OK ? present(&given, &result, cpu) : wb_cli_fail(status, &error);
}
