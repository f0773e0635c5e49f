#include "cli/ping.h"

#include "base/file.h"
#include "report/table.h"
#include "stats/histlog.h"
#include "stats/tables.h"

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

static void print_figures(FILE *out, const wb_ping_config *config, const wb_point *point)
{
    const wb_latency *latency = &point->latency;
    fprintf(out, "whole round trip to %s, %s%s\n", wb_address_format(&config->remote).text,
            wb_format_size(config->payload_bytes).text,
            config->rate_hz > 0 ? ", from when each ping was due" : "");
    wb_table table = {.align = "llrl"};
    wb_table_row(&table, "\tn\t%s\t", wb_format_count(latency->n).text);
    if (latency->n > 0) {
        wb_table_row(&table, "\tmin\t%s\t", wb_format_ns(latency->min_ns).text);
        for (size_t at = 0; at < WB_PERCENTILES; at++) {
            wb_table_row(&table, "\t%s\t%s\t%s", wb_percentiles[at].label,
                         wb_format_ns(latency->percentile_ns[at]).text,
                         wb_latency_supports(latency, at) ? ""
                                                          : "(fewer than ten samples beyond it)");
        }
        wb_table_row(&table, "\tmax\t%s\t", wb_format_ns(latency->max_ns).text);
    }
    wb_table_row(&table, "\tlost\t%s\t", wb_format_count(point->lost).text);
    if (config->rate_hz > 0) {
        wb_table_row(&table, "\trate\t%.1f Hz achieved of %.15g Hz requested", point->achieved_hz,
                     config->rate_hz);
    }
    wb_table_write(&table, out);
    fflush(out);
}

static void warn(const wb_ping_config *config, const wb_ping_result *result)
{
    static const char *const counters[][2] = {
        {"warmup_lost", "warm-up pings that got no reply in time"},
        {"late", "replies that came after --timeout; timed ones are samples"},
        {"duplicated", "further replies to a ping that had one"},
        {"reordered", "replies that came after that of a later ping"},
        {"corrupt", "replies that came back cut or changed"},
        {"stray", "datagrams that answered no known ping"},
        {"kernel_drops",
         "replies dropped at this socket; lower --rate or raise net.core.rmem_max"}};
    const wb_point *point = &result->figures.point;
    for (size_t at = 0; at < WB_COUNT(counters); at++) {
        const char *kind = counters[at][0];
        const uint64_t count = (uint64_t)wb_fields_number(&point->counters, kind);
        if (count > 0) {
            wb_cli_warn(kind, "%s: %s (%s)", kind, wb_format_count(count).text, counters[at][1]);
        }
    }
    if (point->rate_shortfall) {
        wb_cli_warn("rate_shortfall",
                    "pings left at %.1f Hz and came back at %.1f Hz, short of the %.15g Hz "
                    "requested; the figures include their wait",
                    result->figures.sent_hz, point->achieved_hz, config->rate_hz);
    }
    if (result->shared_cpu) {
        wb_cli_warn("shared_cpu", "ping and pong shared one CPU, so the figures are those of the "
                                  "scheduler; give each its own with taskset");
    }
    wb_cli_warn_of_cpu("the ping", result->cpu);
    wb_cli_warn_of_cold_start(&result->tally);
    if (!wb_point_is_ok(point)) {
        wb_cli_say("%s", point->reason);
    } else if (point->sent < config->samples) {
        wb_cli_warn("cut_short", "%s ended the run after %s of %s samples",
                    result->figures.interrupted ? "a signal" : "--max-runtime",
                    wb_format_count(point->sent).text, wb_format_count(config->samples).text);
    }
}

static void say_limit(const wb_gate_limit *limit, const wb_latency *latency, size_t percentile)
{
    const char *label = wb_percentiles[percentile].label;
    const bool under = latency->percentile_ns[percentile] < (double)limit->under_ns;
    const bool undecided = limit->verdict == WB_GATE_INCONCLUSIVE;
    if (undecided && under) {
        wb_cli_say("gate inconclusive: %s needs %s samples, and there are %s", label,
                   wb_format_count(limit->samples_needed).text, wb_format_count(latency->n).text);
    } else {
        wb_cli_say("gate %s: %s is %s, %sunder %s%s",
                   wb_format_choice("held|inconclusive|FAILED", limit->verdict).text, label,
                   wb_format_ns(latency->percentile_ns[percentile]).text, under ? "" : "not ",
                   wb_format_ns((double)limit->under_ns).text,
                   undecided ? ", but the ping was kept from running; give it a whole CPU" : "");
    }
}

static int present(const wb_ping_request *request, const wb_ping_result *result)
{
    const wb_ping_config *config = &request->config;
    const wb_tool_point *figures = &result->figures;
    const wb_gate *gate = figures->gate;
    const int files_code = write_files(request, result);
    if (!request->json && result->tally.sent > 0) {
        print_figures(table_stream(request), config, &figures->point);
    }
    warn(config, result);
    wb_cli_deliver_point(figures, request->json);
    if (!result->complete || gate == NULL) {
        return result->complete ? files_code : WB_EXIT_MEASUREMENT;
    }
    for (size_t at = 0; at < gate->limit_count; at++) {
        say_limit(&gate->limits[at], &figures->point.latency, WB_P99 + at);
    }
    return gate->verdict == WB_GATE_MISSED            ? WB_EXIT_GATE_FAILED
           : gate->passed || files_code != WB_EXIT_OK ? files_code
                                                      : WB_EXIT_UNDECIDED;
}

int wb_cli_ping(const wb_ping_request *request)
{
    wb_error error;
    wb_ping_result result = {0};
    wb_status status = check_paths(request, &error);
    if (status == WB_OK) {
        status = wb_ping_run(wb_cli_pool(), &request->config, &result, &error);
    }
    const int exit_code = status == WB_OK ? present(request, &result) : wb_cli_fail(status, &error);
    wb_tally_free(&result.tally);
    return exit_code;
}
