#include "cli/ping.h"

#include "base/file.h"
#include "cli/tools.h"
#include "report/table.h"
#include "result/latency.h"
#include "stats/histlog.h"
#include "stats/tables.h"
#include "tools/roundtrip/ping.h"

#include <stdlib.h>
#include <string.h>

static wb_status check_paths(const wb_ping_request *request, wb_error *error)
{
    const char *const *paths = request->paths;
    for (size_t at = 0; at < WB_PING_FILES; at++) {
        if (paths[at] == NULL) {
            continue;
        }
        WB_TRY(wb_file_check_writable(paths[at], error));
        if (request->json && strcmp(paths[at], WB_PING_STDOUT) == 0) {
            return wb_fail(error, WB_BAD_INPUT,
                           "--json takes standard output; give the histogram a file");
        }
        for (size_t other = 0; other < at; other++) {
            if (paths[other] != NULL && wb_file_same(paths[other], paths[at])) {
                return wb_fail(error, WB_BAD_INPUT,
                               "%s is named for two formats; give each its own file", paths[at]);
            }
        }
    }
    return WB_OK;
}

static wb_status write_file(const char *path, size_t kind, const wb_ping_result *result,
                            wb_error *error)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out == NULL) {
        return wb_fail_memory(error);
    }
    const wb_histogram *latency = result->tally.latency;
    bool whole = true;
    if (kind == WB_FILE_HGRM) {
        whole = wb_histlog_write(out, latency, result->date_ns, result->tally.elapsed_ns);
    } else if (kind == WB_FILE_PERCENTILES) {
        wb_table_write_percentiles(out, latency);
    } else {
        wb_table_write_cyclictest(out, latency);
    }
    whole = fclose(out) == 0 && whole;
    const wb_status status =
        whole ? wb_file_write(path, text, length, true, error) : wb_fail_memory(error);
    free(text);
    return status;
}

/* Gives the exit code. A run without a sample leaves earlier files as they are. */
static int write_files(const wb_ping_request *request, const wb_ping_result *result)
{
    int exit_code = WB_EXIT_OK;
    for (size_t kind = 0; kind < WB_PING_FILES; kind++) {
        wb_error error;
        const char *path = request->paths[kind];
        if (path != NULL && result->tally.received == 0) {
            wb_cli_warn("nothing_measured", "%s is not written, because there is no sample", path);
        } else if (path != NULL) {
            const wb_status status = write_file(path, kind, result, &error);
            exit_code = status == WB_OK ? exit_code : wb_cli_fail(status, &error);
        }
    }
    return exit_code;
}

/* A histogram on standard output has that to itself, so that it can be piped. */
static FILE *table_stream(const wb_ping_request *request)
{
    for (size_t at = 0; at < WB_PING_FILES; at++) {
        if (request->paths[at] != NULL && strcmp(request->paths[at], WB_PING_STDOUT) == 0) {
            return stderr;
        }
    }
    return stdout;
}

static void print_figures(FILE *out, const wb_ping_config *config, const wb_ping_result *result)
{
    const wb_tally *tally = &result->tally;
    const wb_histogram *latency = tally->latency;
    fprintf(out, "whole round trip to %s, %s%s\n", wb_address_format(&config->remote).text,
            wb_format_size(config->payload_bytes).text,
            config->rate_hz > 0 ? ", from when each ping was due" : "");
    wb_table table = {.align = "llrl"};
    wb_table_row(&table, "\tn\t%s\t", wb_format_count(latency->total).text);
    if (latency->total > 0) {
        wb_table_row(&table, "\tmin\t%s\t", wb_format_ns((double)wb_histogram_min(latency)).text);
        for (size_t at = 0; at < WB_PERCENTILES; at++) {
            const double percent = wb_percentiles[at].percent;
            const bool supported = wb_percentile_supported(latency->total, percent);
            wb_table_row(&table, "\t%s\t%s\t%s", wb_percentiles[at].label,
                         wb_format_ns((double)wb_histogram_percentile(latency, percent)).text,
                         supported ? "" : "(fewer than ten samples beyond it)");
        }
        wb_table_row(&table, "\tmax\t%s\t", wb_format_ns((double)wb_histogram_max(latency)).text);
    }
    wb_table_row(&table, "\tlost\t%s\t", wb_format_count(tally->sent - tally->received).text);
    if (config->rate_hz > 0) {
        wb_table_row(&table, "\trate\t%.1f Hz achieved of %.15g Hz requested", result->achieved_hz,
                     config->rate_hz);
    }
    wb_table_write(&table, out);
    fflush(out);
}

static void warn_of_count(const char *kind, uint64_t count, const char *meaning)
{
    if (count > 0) {
        wb_cli_warn(kind, "%s: %s (%s)", kind, wb_format_count(count).text, meaning);
    }
}

static void warn(const wb_ping_config *config, const wb_ping_result *result)
{
    const wb_tally *tally = &result->tally;
    warn_of_count("warmup_lost", result->warmup_lost, "warm-up pings that got no reply in time");
    warn_of_count("late", result->late,
                  "replies that came after --timeout; timed ones are samples");
    warn_of_count("duplicated", tally->duplicated, "further replies to a ping that had one");
    warn_of_count("reordered", tally->reordered, "replies that came after that of a later ping");
    warn_of_count("corrupt", tally->corrupt, "replies that came back cut or changed");
    warn_of_count("stray", tally->stray, "datagrams that answered no known ping");
    warn_of_count("kernel_drops", result->kernel_drops,
                  "replies dropped at this socket; lower --rate or raise net.core.rmem_max");
    if (result->rate_shortfall) {
        wb_cli_warn("rate_shortfall",
                    "pings left at %.1f Hz and came back at %.1f Hz, short of the %.15g Hz "
                    "requested; the figures include their wait",
                    result->sent_hz, result->achieved_hz, config->rate_hz);
    }
    if (result->shared_cpu) {
        wb_cli_warn("shared_cpu", "ping and pong shared one CPU, so the figures are those of the "
                                  "scheduler; give each its own with taskset");
    }
    wb_cli_warn_of_cpu("the ping", result->cpu);
    wb_cli_warn_of_cold_start(tally);
    if (result->reason.text[0] != '\0') {
        wb_cli_say("%s", result->reason.text);
    } else if (tally->sent < config->samples) {
        wb_cli_warn("cut_short", "%s ended the run after %s of %s samples",
                    result->interrupted ? "a signal" : "--max-runtime",
                    wb_format_count(tally->sent).text, wb_format_count(config->samples).text);
    }
}

static void say_gate(const wb_ping_config *config, const wb_ping_result *result)
{
    const wb_histogram *latency = result->tally.latency;
    for (size_t at = 0; at < WB_GATE_LIMITS; at++) {
        const wb_percentile *percentile = &wb_percentiles[WB_GATE_FIRST_PERCENTILE + at];
        const int64_t found_ns = wb_histogram_percentile(latency, percentile->percent);
        const bool under = found_ns < config->limits_ns[at];
        const bool undecided = result->limits[at] == WB_GATE_INCONCLUSIVE;
        if (undecided && under) {
            wb_cli_say("gate inconclusive: %s needs %s samples, and there are %s",
                       percentile->label,
                       wb_format_count(wb_percentile_samples_needed(percentile->percent)).text,
                       wb_format_count(latency->total).text);
        } else {
            wb_cli_say("gate %s: %s is %s, %sunder %s%s",
                       wb_format_choice("held|inconclusive|FAILED", result->limits[at]).text,
                       percentile->label, wb_format_ns((double)found_ns).text, under ? "" : "not ",
                       wb_format_ns((double)config->limits_ns[at]).text,
                       undecided ? ", but the ping was kept from running; give it a whole CPU"
                                 : "");
        }
    }
}

static int present(const wb_ping_request *request, const wb_ping_result *result)
{
    const wb_ping_config *config = &request->config;
    const int files_code = write_files(request, result);
    if (!request->json && result->tally.sent > 0) {
        print_figures(table_stream(request), config, result);
    }
    warn(config, result);
    if (request->json) {
        wb_ping_write(wb_cli_json_output(), config, result);
    }
    if (!result->complete || !config->gate) {
        return result->complete ? files_code : WB_EXIT_MEASUREMENT;
    }
    say_gate(config, result);
    return result->gate == WB_GATE_MISSED                             ? WB_EXIT_GATE_FAILED
           : result->gate == WB_GATE_HELD || files_code != WB_EXIT_OK ? files_code
                                                                      : WB_EXIT_UNDECIDED;
}

int wb_cli_ping(const wb_ping_request *request)
{
    wb_error error;
    wb_ping_result result = {0};
    wb_status status = check_paths(request, &error);
    if (status == WB_OK) {
        status = wb_ping_run(&request->config, &result, &error);
    }
    const int exit_code = status == WB_OK ? present(request, &result) : wb_cli_fail(status, &error);
    wb_tally_free(&result.tally);
    return exit_code;
}
