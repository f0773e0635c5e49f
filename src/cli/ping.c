#include "cli/ping.h"

#include "base/file.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/provenance.h"
#include "result/document.h"
#include "result/latency.h"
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

static wb_status write_file(const char *path, wb_ping_file kind, const wb_ping_result *result,
                            wb_error *error)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out == NULL) {
        return wb_fail_memory(error);
    }
    bool whole = true;
    if (kind == WB_FILE_HGRM) {
        whole = wb_histlog_write(out, result->latency, result->date_ns, result->elapsed_ns);
    } else if (kind == WB_FILE_PERCENTILES) {
        wb_table_write_percentiles(out, result->latency);
    } else {
        wb_table_write_cyclictest(out, result->latency);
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
    for (wb_ping_file kind = 0; kind < WB_PING_FILES && result->latency->total > 0; kind++) {
        wb_error error;
        const char *path = request->paths[kind];
        const wb_status status = path != NULL ? write_file(path, kind, result, &error) : WB_OK;
        if (status != WB_OK) {
            exit_code = wb_cli_fail(status, &error);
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

static void print_figure(FILE *out, const json_t *point, const char *label, const char *key,
                         const char *note)
{
    fprintf(out, "  %-8s %10s%s\n", label, wb_format_ns(wb_json_number(point, key)).text, note);
}

static void print_point(FILE *out, const json_t *point, const wb_ping_config *config)
{
    const uint64_t samples = wb_json_count(point, "n");
    fprintf(out, "whole round trip to %s, %s%s\n", wb_address_format(&config->remote).text,
            wb_format_size(config->payload_bytes).text,
            config->rate_hz > 0 ? ", from when each ping was due" : "");
    fprintf(out, "  %-8s %10s\n", "n", wb_format_count(samples).text);
    if (samples > 0) {
        print_figure(out, point, "min", "min_ns", "");
        for (size_t at = 0; at < WB_PERCENTILES; at++) {
            const wb_percentile *percentile = &wb_percentiles[at];
            const bool supported = wb_percentile_supported(samples, percentile->percent);
            print_figure(out, point, percentile->label, percentile->key,
                         supported ? "" : "  (fewer than ten samples beyond it)");
        }
        print_figure(out, point, "max", "max_ns", "");
    }
    fprintf(out, "  %-8s %10s\n", "lost", wb_format_count(wb_json_count(point, "lost")).text);
    if (config->rate_hz > 0) {
        fprintf(out, "  %-8s %10.1f Hz achieved of %.15g Hz requested\n", "rate",
                wb_json_number(point, "achieved_hz"), config->rate_hz);
    }
}

static void warn_of_counters(const json_t *counters)
{
    static const char *const meanings[][2] = {
        {"warmup_lost", "warm-up pings that got no reply in time"},
        {"late", "replies that came after --timeout"},
        {"duplicated", "further replies to a ping that had one"},
        {"reordered", "replies that came after that of a later ping"},
        {"corrupt", "replies that came back cut or changed"},
        {"stray", "datagrams that answered no known ping"},
        {"kernel_drops",
         "replies dropped at this socket; lower --rate or raise net.core.rmem_max"}};
    for (size_t at = 0; at < WB_COUNT(meanings); at++) {
        const uint64_t count = wb_json_count(counters, meanings[at][0]);
        if (count > 0) {
            wb_cli_say("warning: %s: %s (%s)", meanings[at][0], wb_format_count(count).text,
                       meanings[at][1]);
        }
    }
}

static void warn_of_doubts(const json_t *point, const wb_ping_request *request,
                           const wb_ping_result *result)
{
    warn_of_counters(json_object_get(point, "counters"));
    if (wb_json_bool(point, "rate_shortfall")) {
        wb_cli_say("warning: pings left at %.1f Hz, short of the %.15g Hz requested; the figures "
                   "include their wait",
                   wb_json_number(point, "achieved_hz"), request->config.rate_hz);
    }
    if (result->shared_cpu) {
        wb_cli_say("warning: ping and pong shared one CPU, so the figures are those of the "
                   "scheduler; give each its own with taskset");
    }
    if (wb_json_text(point, "reason")[0] != '\0') {
        wb_cli_say("%s", wb_json_text(point, "reason"));
    } else if (result->sent < request->config.samples) {
        wb_cli_say("%s ended the run after %s of %s samples",
                   *request->config.stop != 0 ? "a signal" : "--max-runtime",
                   wb_format_count(result->sent).text,
                   wb_format_count(request->config.samples).text);
    }
}

static const char *label_of(const char *key)
{
    size_t at = 0;
    while (at + 1 < WB_PERCENTILES && strcmp(wb_percentiles[at].key, key) != 0) {
        at++;
    }
    return wb_percentiles[at].label;
}

static void say_gate(const json_t *point)
{
    size_t at;
    const json_t *limit;
    json_array_foreach (json_object_get(json_object_get(point, "gate"), "limits"), at, limit) {
        const char *key = wb_json_text(limit, "percentile");
        const bool held = wb_json_bool(limit, "held");
        wb_cli_say("gate %s: %s is %s, %sunder %s", held ? "held" : "FAILED", label_of(key),
                   wb_format_ns(wb_json_number(point, key)).text, held ? "" : "not ",
                   wb_format_ns(wb_json_number(limit, "under_ns")).text);
    }
}

static int present(const wb_ping_request *request, const wb_ping_result *result,
                   const char *failure)
{
    const int files_code = write_files(request, result);
    json_t *point = wb_roundtrip_describe(&request->config, result, failure);
    const bool sound = wb_point_is(point, "ok") && !wb_json_bool(point, "interrupted");
    const bool passed = !request->gate || wb_roundtrip_gate(point, request->limits_ns);
    if (request->json) {
        wb_cli_add_provenance(point);
        wb_cli_print_json(point);
    } else if (result->sent > 0) {
        print_point(table_stream(request), point, &request->config);
    }
    fflush(stdout);
    warn_of_doubts(point, request, result);
    say_gate(point);
    json_decref(point);
    return !sound ? WB_EXIT_MEASUREMENT : !passed ? WB_EXIT_GATE_FAILED : files_code;
}

int wb_cli_ping(const wb_ping_request *request)
{
    wb_error error;
    wb_ping_result result = {.latency = wb_histogram_new(), .lateness = wb_histogram_new()};
    wb_status status = result.latency != NULL && result.lateness != NULL
                           ? check_paths(request, &error)
                           : wb_fail(&error, WB_BAD_INPUT, "out of memory");
    if (status == WB_OK) {
        status = wb_ping_run(&request->config, &result, &error);
    }
    const int exit_code = status == WB_OK       ? present(request, &result, NULL)
                          : status == WB_FAILED ? present(request, &result, error.text)
                                                : wb_cli_fail(status, &error);
    free(result.latency);
    free(result.lateness);
    return exit_code;
}
