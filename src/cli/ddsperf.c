/* `wirebench ddsperf`: the built-in RTPS stack against Cyclone DDS's own benchmark. */
#include "tools/ddsperf/ddsperf.h"
#include "base/payload.h"
#include "base/wait.h"
#include "cli/commands.h"
#include "cli/tools.h"

#define DEFAULT_BYTES 64
#define DEFAULT_DURATION_NS (2 * WB_SECOND)
#define DEFAULT_TIMEOUT_NS (10 * WB_SECOND)
#define SHORTEST_STREAM_NS (10 * WB_MS)

enum {
    FLAG_SIZE = 256,
    FLAG_COUNT,
    FLAG_DURATION,
    FLAG_WARMUP,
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
    {"warmup", FLAG_WARMUP, "D", 0, "untimed traffic first (ping: 20ms; else none)", 0},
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
    wb_ddsperf_config config;
    wb_option_text settings[WB_MAX_OPTIONS];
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
    wb_option_text *setting = &given->settings[given->setting_count++];
    WB_TRY(wb_option_text_parse(text, setting, error));
    for (size_t at = 0; at < WB_RTPS_OPTIONS; at++) {
        if (strcmp(setting->key, wb_rtps_options[at].name) == 0) {
            return WB_OK;
        }
    }
    return wb_fail(error, WB_BAD_INPUT, "rtps has no option '%s'; `wirebench list` shows them",
                   setting->key);
}

static wb_status read_flag(void *input, int key, const char *text, wb_error *error)
{
    arguments *given = input;
    wb_ddsperf_config *config = &given->config;
    unsigned choice;
    switch (key) {
    case FLAG_SIZE:
        return read_size(text, &config->sample_bytes, error);
    case FLAG_COUNT:
        return wb_parse_count(text, 1, WB_MAX_COUNT, &config->budget.count, error);
    case FLAG_DURATION:
        return wb_parse_duration(text, &config->budget.duration_ns, error);
    case FLAG_WARMUP:
        return wb_parse_duration(text, &config->warmup_ns, error);
    case FLAG_DOMAIN:
        return read_small_count(text, 0, WB_DDSPERF_MAX_DOMAIN, &config->domain, error);
    case FLAG_BATCH:
        return read_small_count(text, 1, WB_MAX_BATCH, &config->batch, error);
    case FLAG_WAIT:
        WB_TRY(wb_parse_choice(text, WB_WAIT_NAMES, &choice, error));
        config->wait = (wb_wait)choice;
        return WB_OK;
    case FLAG_TIMEOUT:
        return wb_parse_duration(text, &config->timeout_ns, error);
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
    if (key == ARGP_KEY_ARG && state->arg_num == 0) {
        unsigned mode = 0;
        wb_cli_check_flag(state, "the mode", wb_parse_choice(text, WB_DDSPERF_MODES, &mode, &error),
                          &error);
        given->config.mode = (wb_ddsperf_mode)mode;
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "name a mode: pub, sub or ping");
    } else {
        return wb_cli_read_flag(flags, read_flag, key, text, state);
    }
    return 0;
}

static wb_status complete_config(arguments *given, wb_error *error)
{
    wb_ddsperf_config *config = &given->config;
    if (config->budget.count > 0 && config->budget.duration_ns > 0) {
        return wb_fail(error, WB_BAD_INPUT, "give --count or --duration, not both");
    }
    if (config->batch > 1 && config->mode != WB_DDSPERF_PUB) {
        return wb_fail(error, WB_BAD_INPUT, "--batch is for pub only");
    }
    if ((given->local_host == NULL) != (given->peer_host == NULL)) {
        return wb_fail(error, WB_BAD_INPUT, "give --local-addr and --peer-addr together");
    }
    if (config->budget.count == 0 && config->budget.duration_ns == 0) {
        config->budget.duration_ns = DEFAULT_DURATION_NS;
    }
    if (config->sample_bytes == 0) {
        config->sample_bytes = config->mode == WB_DDSPERF_SUB ? 4 * WB_MIB : DEFAULT_BYTES;
    }
    WB_TRY(
        wb_rtps_settings_resolve(given->settings, given->setting_count, &config->settings, error));
    const char *loopback = config->settings.ipv6 ? "::1" : "127.0.0.1";
    const bool remote = given->peer_host != NULL;
    WB_TRY(wb_address_resolve(remote ? given->local_host : loopback, 0, AF_UNSPEC, &config->local,
                              error));
    if (wb_address_is_wildcard(&config->local)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "--local-addr is announced to the peer, so it cannot be a wildcard");
    }
    config->peer_name = remote ? given->peer_host : loopback;
    return wb_address_resolve(config->peer_name, 0, config->local.any.sa_family, &config->peer,
                              error);
}

/* Why an option has no effect, or NULL when it has. */
static const char *why_ignored(const arguments *given, size_t index)
{
    const wb_ddsperf_config *config = &given->config;
    const char *key = given->settings[index].key;
    for (size_t later = index + 1; later < given->setting_count; later++) {
        if (strcmp(given->settings[later].key, key) == 0) {
            return "it is given again";
        }
    }
    const bool heartbeat = strcmp(key, "heartbeat_us") == 0;
    if (config->mode == WB_DDSPERF_SUB && (heartbeat || strcmp(key, "fragment") == 0)) {
        return "sub writes no samples";
    }
    if (heartbeat && !config->settings.reliable) {
        return "best effort sends no heartbeats";
    }
    if (strcmp(key, "history") == 0 && config->mode == WB_DDSPERF_PING) {
        return "ping has one sample in flight";
    }
    if (strcmp(key, "seed") == 0 && config->settings.loss == 0) {
        return "there is no --opt loss";
    }
    return strcmp(key, "ip") == 0 && given->local_host != NULL ? "--local-addr decides that" : NULL;
}

static void print_figures(const wb_ddsperf_config *config, const wb_tool_point *figures)
{
    const wb_point *point = &figures->point;
    printf("%s: sent %s", figures->mode, wb_format_count(point->sent).text);
    if (figures->unacknowledged) {
        puts("; under best effort only the subscriber knows how many arrived");
        return;
    }
    printf(", received %s, lost %s", wb_format_count(point->received).text,
           wb_format_count(point->lost).text);
    /* Only a writer counts repairs. */
    if (config->mode != WB_DDSPERF_SUB) {
        printf(", repairs %s",
               wb_format_count((uint64_t)wb_fields_number(&point->counters, "repairs")).text);
    }
    putchar('\n');
    if (point->messages_per_sec > 0) {
        printf("%s samples/s, %s/s\n", wb_format_quantity(point->messages_per_sec).text,
               wb_format_bytes(point->bytes_per_sec).text);
    } else if (point->latency.n > 0) {
        printf("whole round trip: p50 %s, p99 %s, max %s\n",
               wb_cli_percentile(&point->latency, WB_P50).text,
               wb_cli_percentile(&point->latency, WB_P99).text,
               wb_format_ns(point->latency.max_ns).text);
    }
}

static void warn(const wb_ddsperf_config *config, const wb_ddsperf_result *result)
{
    const wb_point *point = &result->figures.point;
    wb_cli_warn_all(&point->warnings);
    wb_cli_warn_of_cpu("wirebench", result->cpu);
    wb_cli_warn_of_cold_start(&result->tally);
    if (!wb_point_is_ok(point)) {
        return;
    }
    const wb_label elapsed = wb_format_ns((double)result->tally.elapsed_ns);
    if (*config->stop != 0) {
        wb_cli_warn("cut_short", "a signal ended the run after %s", elapsed.text);
    }
    if (config->mode != WB_DDSPERF_PING && !result->figures.unacknowledged &&
        result->tally.elapsed_ns < SHORTEST_STREAM_NS) {
        wb_cli_warn("round_too_short",
                    "the samples took %s, which is too short to show a rate; raise --count or "
                    "--duration",
                    elapsed.text);
    }
}

static wb_status run(arguments *given, wb_error *error)
{
    wb_ddsperf_config *config = &given->config;
    WB_TRY(complete_config(given, error));
    for (size_t at = 0; at < given->setting_count; at++) {
        const char *why = why_ignored(given, at);
        if (why != NULL) {
            wb_cli_warn("ignored", "--opt %s=%s is ignored: %s", given->settings[at].key,
                        given->settings[at].text, why);
        }
    }
    config->stop = wb_cli_catch_interrupts();
    wb_ddsperf_result result = {0};
    const wb_status status = wb_ddsperf_run(wb_cli_pool(), config, &result, error);
    if (!given->json && result.tally.sent > 0) {
        print_figures(config, &result.figures);
        wb_cli_flush();
    }
    warn(config, &result);
    if (status != WB_BAD_INPUT) {
        wb_cli_deliver_point(&result.figures, given->json);
    }
    wb_tally_free(&result.tally);
    return status;
}

int wb_command_ddsperf(int argc, char **argv)
{
    static const struct argp parser = {
        .options = flags,
        .parser = parse_flag,
        .children = wb_tool_flags,
        .args_doc = "pub|sub|ping",
        .doc = "Runs the built-in RTPS stack against Cyclone DDS's ddsperf.\v"
               "pub needs `ddsperf sub`, sub needs `ddsperf pub` and ping needs `ddsperf pong`. "
               "Discovery is by unicast, on loopback unless addresses are given."};
    arguments given = {
        .config = {.batch = 1, .wait = WB_WAIT_BLOCK, .timeout_ns = DEFAULT_TIMEOUT_NS}};
    wb_cli_parse(&parser, argc, argv, &given);
    wb_error error;
    const wb_status status = run(&given, &error);
    return status == WB_OK ? WB_EXIT_OK : wb_cli_fail(status, &error);
}
