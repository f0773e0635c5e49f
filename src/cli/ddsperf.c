/* `wirebench ddsperf`: the built-in RTPS stack against Cyclone DDS's own benchmark. */
#include "measure/ddsperf.h"
#include "base/payload.h"
#include "base/units.h"
#include "base/wait.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "result/latency.h"
#include "runner/station.h"

#include <stdio.h>

#define DEFAULT_BYTES 64
#define DEFAULT_DURATION_NS (2 * WB_SECOND)
#define DEFAULT_PATIENCE_NS (10 * WB_SECOND)

enum {
    FLAG_SIZE = 256,
    FLAG_COUNT,
    FLAG_DURATION,
    FLAG_DOMAIN,
    FLAG_BATCH,
    FLAG_WAIT,
    FLAG_TIMEOUT,
    FLAG_OPT,
    FLAG_LOCAL,
    FLAG_PEER,
    FLAG_JSON
};

static const struct argp_option flags[] = {
    {"size", FLAG_SIZE, "S", 0,
     "sample size as ddsperf counts it (64); for sub, the largest to accept (4MiB)", 0},
    {"count", FLAG_COUNT, "N", 0, "end after this many samples", 0},
    {"duration", FLAG_DURATION, "D", 0, "end after this long (2s)", 0},
    {"domain", FLAG_DOMAIN, "N", 0, "DDS domain (0)", 0},
    {"batch", FLAG_BATCH, "N", 0, "pub: samples that may share datagrams (1)", 0},
    {"wait", FLAG_WAIT, "HOW", 0, "spin, yield, backoff or block (block)", 0},
    {"timeout", FLAG_TIMEOUT, "D", 0, "how long to wait for a match, or on a silent peer (10s)", 0},
    {"opt", FLAG_OPT, "KEY=VALUE", 0, "an option of the transport rtps; may be repeated", 0},
    {"local-addr", FLAG_LOCAL, "IP", 0, "this host's address, when ddsperf is on another", 0},
    {"peer-addr", FLAG_PEER, "IP", 0, "the address of that host", 0},
    {"json", FLAG_JSON, NULL, 0, "print one JSON object", 0},
    {0}};

typedef struct arguments {
    wb_ddsperf_request request;
    wb_setting settings[WB_MAX_OPTIONS];
    size_t setting_count;
    const char *local_host;
    const char *peer_host;
    bool json;
} arguments;

static wb_status read_size(const char *text, size_t *bytes, wb_error *error)
{
    WB_TRY(wb_parse_size(text, bytes, error));
    if (*bytes < WB_DDSPERF_MIN_BYTES || *bytes > WB_DDSPERF_MAX_BYTES) {
        return wb_fail(error, WB_BAD_INPUT, "a sample is from %dB to %s", WB_DDSPERF_MIN_BYTES,
                       wb_format_size(WB_DDSPERF_MAX_BYTES).text);
    }
    return WB_OK;
}

static wb_status read_small_count(const char *text, uint32_t lowest, uint32_t highest,
                                  uint32_t *count, wb_error *error)
{
    uint64_t wide;
    WB_TRY(wb_parse_count(text, lowest, highest, &wide, error));
    *count = (uint32_t)wide;
    return WB_OK;
}

static wb_status read_option(arguments *given, const char *text, wb_error *error)
{
    if (given->setting_count == WB_MAX_OPTIONS) {
        return wb_fail(error, WB_BAD_INPUT, "at most %d options", WB_MAX_OPTIONS);
    }
    wb_setting *setting = &given->settings[given->setting_count++];
    WB_TRY(wb_setting_parse(text, setting, error));
    for (size_t at = 0; at < WB_RTPS_OPTIONS; at++) {
        if (strcmp(setting->key, wb_rtps_options[at].name) == 0) {
            return WB_OK;
        }
    }
    return wb_fail(error, WB_BAD_INPUT, "rtps has no option '%s'; `wirebench list` shows them",
                   setting->key);
}

static wb_status read_flag(arguments *given, int key, const char *text, wb_error *error)
{
    wb_ddsperf_request *request = &given->request;
    unsigned choice;
    switch (key) {
    case FLAG_SIZE:
        return read_size(text, &request->sample_bytes, error);
    case FLAG_COUNT:
        return wb_parse_count(text, 1, WB_MAX_COUNT, &request->budget.count, error);
    case FLAG_DURATION:
        return wb_parse_duration(text, &request->budget.duration_ns, error);
    case FLAG_DOMAIN:
        return read_small_count(text, 0, WB_DDSPERF_MAX_DOMAIN, &request->domain, error);
    case FLAG_BATCH:
        return read_small_count(text, 1, WB_MAX_BATCH, &request->batch, error);
    case FLAG_WAIT:
        WB_TRY(wb_parse_choice(text, WB_WAIT_NAMES, &choice, error));
        request->wait = (wb_wait)choice;
        return WB_OK;
    case FLAG_TIMEOUT:
        return wb_parse_duration(text, &request->patience_ns, error);
    case FLAG_OPT:
        return read_option(given, text, error);
    case FLAG_LOCAL:
        given->local_host = text;
        return WB_OK;
    case FLAG_PEER:
        given->peer_host = text;
        return WB_OK;
    default:
        given->json = true;
        return WB_OK;
    }
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;
    wb_error error;
    if (key >= FLAG_SIZE && key <= FLAG_JSON) {
        char name[32];
        snprintf(name, sizeof name, "--%s", flags[key - FLAG_SIZE].name);
        wb_cli_check_flag(state, name, read_flag(given, key, text, &error), &error);
    } else if (key == ARGP_KEY_ARG && state->arg_num == 0) {
        unsigned mode = 0;
        wb_cli_check_flag(state, "the mode", wb_parse_choice(text, WB_DDSPERF_MODES, &mode, &error),
                          &error);
        given->request.mode = (wb_ddsperf_mode)mode;
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "name a mode: pub, sub or ping");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static wb_status complete_request(arguments *given, wb_error *error)
{
    wb_ddsperf_request *request = &given->request;
    if (request->budget.count > 0 && request->budget.duration_ns > 0) {
        return wb_fail(error, WB_BAD_INPUT, "give --count or --duration, not both");
    }
    if (request->batch > 1 && request->mode != WB_DDSPERF_PUB) {
        return wb_fail(error, WB_BAD_INPUT, "--batch is for pub only");
    }
    if ((given->local_host == NULL) != (given->peer_host == NULL)) {
        return wb_fail(error, WB_BAD_INPUT, "give --local-addr and --peer-addr together");
    }
    if (request->budget.count == 0 && request->budget.duration_ns == 0) {
        request->budget.duration_ns = DEFAULT_DURATION_NS;
    }
    if (request->sample_bytes == 0) {
        request->sample_bytes =
            request->mode == WB_DDSPERF_SUB ? WB_MAX_PAYLOAD_BYTES : DEFAULT_BYTES;
    }
    WB_TRY(
        wb_rtps_settings_resolve(given->settings, given->setting_count, &request->settings, error));
    const char *loopback = request->settings.ipv6 ? "::1" : "127.0.0.1";
    const bool remote = given->peer_host != NULL;
    WB_TRY(wb_address_resolve(remote ? given->local_host : loopback, 0, AF_UNSPEC, &request->local,
                              error));
    if (wb_address_is_wildcard(&request->local)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "--local-addr is announced to the peer, so it cannot be a wildcard");
    }
    return wb_address_resolve(remote ? given->peer_host : loopback, 0, request->local.any.sa_family,
                              &request->peer, error);
}

static void describe_figures(json_t *result, wb_ddsperf_mode mode, const wb_tally *tally,
                             uint64_t bytes)
{
    if (mode == WB_DDSPERF_PING) {
        wb_latency_describe(result, tally->latency, 1);
        return;
    }
    /* A subscriber's time starts when its first sample is already there. */
    const double samples = (double)tally->received - (mode == WB_DDSPERF_SUB);
    if (tally->elapsed_ns > 0) {
        const double rate = samples * WB_SECOND / (double)tally->elapsed_ns;
        wb_json_set_figure(result, "messages_per_sec", rate);
        wb_json_set_figure(result, "bytes_per_sec", rate * (double)bytes / (double)tally->received);
    }
}

/* Why a run that came to its end is no result, if it is none. */
static wb_status judge(const wb_tally *tally, wb_error *error)
{
    if (tally->received < tally->sent) {
        return wb_fail(error, WB_FAILED, "%s of %s samples were lost",
                       wb_format_count(tally->sent - tally->received).text,
                       wb_format_count(tally->sent).text);
    }
    if (tally->corrupt + tally->reordered > 0) {
        return wb_fail(error, WB_FAILED, "%s samples were damaged or out of order",
                       wb_format_count(tally->corrupt + tally->reordered).text);
    }
    return tally->received > 0 ? WB_OK : wb_fail(error, WB_FAILED, "no sample arrived");
}

static void print_counts(const json_t *result, wb_ddsperf_mode mode)
{
    printf("%s: sent %s", wb_json_text(result, "mode"),
           wb_format_count(wb_json_count(result, "sent")).text);
    if (json_is_null(json_object_get(result, "received"))) {
        puts("; under best effort only the subscriber knows how many arrived");
        return;
    }
    printf(", received %s, lost %s", wb_format_count(wb_json_count(result, "received")).text,
           wb_format_count(wb_json_count(result, "lost")).text);
    /* Only a writer counts repairs. */
    if (mode != WB_DDSPERF_SUB) {
        printf(", repairs %s",
               wb_format_count(wb_json_count(json_object_get(result, "counters"), "repairs")).text);
    }
    putchar('\n');
}

static void print_summary(const json_t *result, wb_ddsperf_mode mode)
{
    print_counts(result, mode);
    if (json_object_get(result, "messages_per_sec") != NULL) {
        printf("%s samples/s, %s/s\n",
               wb_format_quantity(wb_json_number(result, "messages_per_sec")).text,
               wb_format_bytes(wb_json_number(result, "bytes_per_sec")).text);
    }
    if (json_object_get(result, "p50_ns") != NULL) {
        printf("whole round trip: p50 %s, p99 %s, max %s\n",
               wb_format_ns(wb_json_number(result, "p50_ns")).text,
               wb_format_ns(wb_json_number(result, "p99_ns")).text,
               wb_format_ns(wb_json_number(result, "max_ns")).text);
    }
}

/* Fills `result`, unless the status is WB_BAD_INPUT. */
static wb_status measure(const wb_ddsperf_request *request, wb_tally *tally, json_t *result,
                         wb_error *error)
{
    const wb_describer describer = wb_report_describer(result);
    uint64_t bytes;
    const wb_status ran = wb_measure_ddsperf(request, tally, &bytes, &describer, error);
    const wb_status status = ran == WB_OK ? judge(tally, error) : ran;
    wb_json_set_text(result, "status",
                     status == WB_OK ? "ok"
                     : ran == WB_OK  ? "invalid"
                                     : "failed");
    if (status != WB_OK) {
        wb_json_set_text(result, "reason", error->text);
    }
    const bool learnt = request->mode == WB_DDSPERF_SUB;
    wb_json_set_count(result, "payload_bytes",
                      learnt ? bytes / WB_MAX(tally->received, 1) : request->sample_bytes);
    wb_json_set_count(result, "sent", tally->sent);
    wb_json_set_count(result, "received", tally->received);
    wb_json_set_count(result, "lost", tally->sent - tally->received);
    wb_json_set_count(result, "elapsed_ns", (uint64_t)tally->elapsed_ns);
    if (request->mode == WB_DDSPERF_PUB && !request->settings.reliable) {
        /* Nothing is acknowledged, so what arrived is unknown, and so is its rate. */
        json_object_set_new(result, "received", json_null());
        json_object_set_new(result, "lost", json_null());
    } else if (status == WB_OK) {
        describe_figures(result, request->mode, tally, bytes);
    }
    return status;
}

int wb_command_ddsperf(int argc, char **argv)
{
    static const struct argp parser = {
        .options = flags,
        .parser = parse_flag,
        .args_doc = "pub|sub|ping",
        .doc = "Runs the built-in RTPS stack against Cyclone DDS's ddsperf.\v"
               "pub needs `ddsperf sub`, sub needs `ddsperf pub` and ping needs `ddsperf pong`. "
               "Discovery is by unicast, on loopback unless addresses are given."};
    arguments given = {
        .request = {.batch = 1, .wait = WB_WAIT_BLOCK, .patience_ns = DEFAULT_PATIENCE_NS}};
    wb_cli_parse(&parser, argc, argv, &given);
    wb_ddsperf_request *request = &given.request;
    wb_error error;
    wb_status status = complete_request(&given, &error);
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    request->interrupted = wb_cli_catch_interrupts();

    json_t *result = json_pack("{ss s{ss si si ss} s{}}", "mode",
                               wb_format_choice(WB_DDSPERF_MODES, request->mode).text, "settings",
                               "wait", wb_format_choice(WB_WAIT_NAMES, request->wait).text, "batch",
                               (int)request->batch, "domain", (int)request->domain, "reliability",
                               request->settings.reliable ? "reliable" : "best_effort", "counters");
    wb_tally tally;
    status = wb_tally_start(&tally, false) ? measure(request, &tally, result, &error)
                                           : wb_fail_memory(&error);
    if (given.json && status != WB_BAD_INPUT) {
        wb_cli_print_json(result);
    } else if (tally.sent > 0) {
        print_summary(result, request->mode);
    }
    wb_tally_free(&tally);
    json_decref(result);
    return status == WB_OK ? WB_EXIT_OK : wb_cli_fail(status, &error);
}
