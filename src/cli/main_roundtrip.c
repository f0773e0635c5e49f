/* `roundtrip-1us`: its flags, and the pong role. */
#include "base/payload.h"
#include "cli/help.h"
#include "cli/ping.h"
#include "tools/roundtrip/pong.h"

#include <string.h>

enum role { ROLE_PING, ROLE_PONG, ROLE_NONE };

enum key {
    KEY_ROLE = 256,
    KEY_ADDR,
    KEY_REMOTE,
    KEY_PAYLOAD,
    KEY_MAX_RUNTIME,
    /* The rest are the ping's only. */
    KEY_WARMUP,
    KEY_SAMPLES,
    KEY_RATE,
    KEY_TIMEOUT,
    KEY_JSON,
    KEY_CI_GATE,
    KEY_MAX_P99,
    KEY_MAX_P999,
    KEY_MAX_P9999,
    KEY_HGRM,
    KEY_PERCENTILES,
    KEY_CYCLICTEST
};

static const struct argp_option options[] = {
    {"role", KEY_ROLE, "ping|pong", 0, "measure, or echo", 1},
    {"addr", KEY_ADDR, "ADDR", 0, "local address: where the pong listens, or the ping binds", 1},
    {"bind", 0, NULL, OPTION_ALIAS, NULL, 1},
    {"remote", KEY_REMOTE, "ADDR", 0, "the pong's address; for a pong, the only one to answer", 1},
    {"payload", KEY_PAYLOAD, "SIZE", 0, "16 B to 60 KiB (default 64); a pong echoes any size", 1},
    {"max-runtime", KEY_MAX_RUNTIME, "DURATION", 0, "stop after this long", 1},
    {.doc = "Ping:", .group = 2},
    {"warmup", KEY_WARMUP, "N|DURATION", 0, "untimed pings first: 5000 (default), or as in 2s", 2},
    {"samples", KEY_SAMPLES, "N", 0, "timed pings (default 100000)", 2},
    {"rate", KEY_RATE, "HZ", 0, "send on a schedule, whatever the replies do", 2},
    {"timeout", KEY_TIMEOUT, "DURATION", 0, "how long to wait for a reply (default 1s)", 2},
    {.doc = "Gate:", .group = 3},
    {"ci-gate", KEY_CI_GATE, NULL, 0, "exit 1 unless all three limits hold", 3},
    {"max-p99", KEY_MAX_P99, "DURATION", 0, "limit of p99 (default 5us); implies --ci-gate", 3},
    {"max-p999", KEY_MAX_P999, "DURATION", 0, "the same for p99.9 (default 20us)", 3},
    {"max-p9999", KEY_MAX_P9999, "DURATION", 0, "the same for p99.99 (default 100us)", 3},
    {.doc = "Output:", .group = 4},
    {"json", KEY_JSON, NULL, 0, "print one latency point as JSON", 4},
    {"hgrm", KEY_HGRM, "FILE", 0, "write an HdrHistogram interval log", 4},
    {"percentiles", KEY_PERCENTILES, "FILE", 0, "write HdrHistogram's table of percentiles", 4},
    {"cyclictest", KEY_CYCLICTEST, "FILE", 0, "write a histogram as `cyclictest -h` does", 4},
    {0}};

typedef struct flags {
    unsigned role;
    const char *local;
    const char *remote;
    size_t payload_bytes;  /* 0 when not given */
    const char *ping_flag; /* one of those given that a pong does not take */
    wb_ping_request ping;
} flags;

static wb_status parse_payload(const char *text, size_t *bytes, wb_error *error)
{
    WB_TRY(wb_parse_size(text, bytes, error));
    if (*bytes < WB_HEADER_BYTES || *bytes > WB_MAX_DATAGRAM_BYTES) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s is not from 16 B, the header, to the 60 KiB datagram cap",
                       wb_format_size(*bytes).text);
    }
    return WB_OK;
}

static wb_status parse_timeout(const char *text, int64_t *ns, wb_error *error)
{
    WB_TRY(wb_parse_duration(text, ns, error));
    return *ns <= WB_HISTOGRAM_HIGHEST
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "'%.64s' is over a minute, the histogram's limit",
                         text);
}

/* Whoever writes `--max-p99 12` means microseconds, and would get a gate that never fails. */
static wb_status parse_limit(const char *text, int64_t *ns, wb_error *error)
{
    double seconds;
    if (wb_parse_number(text, &seconds, error) == WB_OK && seconds >= 1) {
        wb_cli_warn("no_unit", "a limit of %g means seconds; for microseconds write %gus", seconds,
                    seconds);
    }
    return wb_parse_duration(text, ns, error);
}

/* What reads as a count is one, so 1m is a million pings. */
static wb_status parse_warmup(const char *text, wb_budget *warmup, wb_error *error)
{
    double bare;
    *warmup = (wb_budget){0};
    if (wb_parse_count(text, 0, WB_MAX_COUNT, &warmup->count, error) == WB_OK ||
        (wb_parse_number(text, &bare, error) != WB_OK &&
         wb_parse_duration(text, &warmup->duration_ns, error) == WB_OK)) {
        return WB_OK;
    }
    return wb_fail(error, WB_BAD_INPUT,
                   "'%.64s' is not a count, such as 5000, or a time with its unit, such as 2s",
                   text);
}

static wb_status read_flag(void *input, int key, const char *text, wb_error *error)
{
    flags *given = input;
    wb_ping_request *ping = &given->ping;
    switch ((enum key)key) {
    case KEY_ROLE:
        return wb_parse_choice(text, "ping|pong", &given->role, error);
    case KEY_ADDR:
        given->local = text;
        break;
    case KEY_REMOTE:
        given->remote = text;
        break;
    case KEY_PAYLOAD:
        return parse_payload(text, &given->payload_bytes, error);
    case KEY_MAX_RUNTIME:
        return wb_parse_duration(text, &ping->config.max_runtime_ns, error);
    case KEY_WARMUP:
        return parse_warmup(text, &ping->config.warmup, error);
    case KEY_SAMPLES:
        return wb_parse_count(text, 1, WB_MAX_COUNT, &ping->config.samples, error);
    case KEY_RATE:
        return wb_parse_rate(text, &ping->config.rate_hz, error);
    case KEY_TIMEOUT:
        return parse_timeout(text, &ping->config.timeout_ns, error);
    case KEY_JSON:
        ping->json = true;
        break;
    case KEY_CI_GATE:
        ping->config.gate = true;
        break;
    case KEY_MAX_P99:
    case KEY_MAX_P999:
    case KEY_MAX_P9999:
        ping->config.gate = true;
        return parse_limit(text, &ping->config.limits_ns[key - KEY_MAX_P99], error);
    case KEY_HGRM:
    case KEY_PERCENTILES:
    case KEY_CYCLICTEST:
        ping->paths[key - KEY_HGRM] = strcmp(text, "-") == 0 ? WB_PING_STDOUT : text;
        break;
    }
    return WB_OK;
}

/* Both addresses must be of one family, which the one that the role cannot do without decides. */
static void resolve_addresses(const struct argp_state *state, flags *given)
{
    wb_ping_config *config = &given->ping.config;
    const struct {
        const char *flag;
        const char *text;
        wb_address *address;
    } ends[] = {{"--remote", given->remote, &config->remote},
                {given->role == ROLE_PING ? "--bind" : "--addr", given->local, &config->local}};
    int family = AF_UNSPEC;
    for (size_t turn = 0; turn < WB_COUNT(ends); turn++) {
        const size_t at = given->role == ROLE_PING ? turn : 1 - turn;
        if (ends[at].text != NULL) {
            wb_error error;
            const wb_status status =
                wb_address_parse(ends[at].text, family, ends[at].address, &error);
            wb_cli_check_flag(state, ends[at].flag, status, &error);
            family = ends[at].address->any.sa_family;
        }
    }
    if (given->remote != NULL && wb_address_port(&config->remote) == 0) {
        argp_error(state, "--remote: nothing can be sent to port 0");
    }
}

static void check_role(const struct argp_state *state, const flags *given)
{
    if (given->role == ROLE_NONE) {
        argp_error(state, "give --role ping or --role pong");
    } else if (given->role == ROLE_PING && given->remote == NULL) {
        argp_error(state, "a ping needs --remote, the pong's address");
    } else if (given->role == ROLE_PONG && given->local == NULL) {
        argp_error(state, "a pong needs --addr, the address to listen on");
    } else if (given->role == ROLE_PONG && given->ping_flag != NULL) {
        argp_error(state, "--%s is for --role ping, which does the measuring", given->ping_flag);
    }
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    flags *given = state->input;
    if (key == ARGP_KEY_END) {
        check_role(state, given);
        resolve_addresses(state, given);
        return 0;
    }
    for (size_t at = 0; key >= KEY_WARMUP && at < WB_COUNT(options); at++) {
        given->ping_flag = options[at].key == key ? options[at].name : given->ping_flag;
    }
    return wb_cli_read_flag(options, read_flag, key, text, state);
}

static void say_pong_counts(const wb_pong *pong)
{
    wb_cli_say("echoed %s packets", wb_format_count(pong->echoed - pong->unanswered).text);
    if (pong->unexpected > 0) {
        wb_cli_say("%s packets were not the %s of --payload; they were echoed whole",
                   wb_format_count(pong->unexpected).text,
                   wb_format_size(pong->expected_bytes).text);
    }
    if (pong->kernel_drops + pong->unanswered > 0) {
        wb_cli_warn(
            "kernel_drops", "the kernel dropped %s packets on their way in and %s on their way out",
            wb_format_count(pong->kernel_drops).text, wb_format_count(pong->unanswered).text);
    }
}

static int run_pong(const flags *given)
{
    const wb_ping_config *config = &given->ping.config;
    wb_pong pong = {.local = config->local,
                    .remote = config->remote,
                    .expected_bytes = given->payload_bytes,
                    .max_runtime_ns = config->max_runtime_ns,
                    .stop = config->stop};
    wb_error error;
    wb_status status = wb_pong_open(&pong, &error);
    if (status == WB_OK) {
        wb_cli_say("listening on %s", wb_address_format(&pong.local).text);
        status = wb_pong_serve(&pong, &error);
        say_pong_counts(&pong);
    }
    return status == WB_OK ? WB_EXIT_OK : wb_cli_fail(status, &error);
}

int main(int argc, char **argv)
{
    wb_cli_start("roundtrip-1us", argv);
    static const struct argp parser = {
        .options = options,
        .parser = parse_flag,
        .children = wb_tool_flags,
        .args_doc = "--role pong --addr ADDR\n--role ping --remote ADDR",
        .doc = "Measures whole UDP round trips, busy-polling at both ends. Pin each with taskset.\v"
               "ADDR reads 127.0.0.1:7400, [::1]:7400 or host:7400, and a FILE of - is standard "
               "output. Exits 0 when done, 1 when the "
               "gate fails, 2 on bad usage, 3 when a ping is lost or nobody answers, and 4 when "
               "the gate has too few samples or the ping was kept from running."};
    flags given = {
        .role = ROLE_NONE,
        .ping.config = {.warmup.count = 5000,
                        .samples = 100000,
                        .timeout_ns = WB_SECOND,
                        .limits_ns = {5 * WB_US, 20 * WB_US, 100 * WB_US}},
    };
    static const wb_introduction introduction = {
        .examples = {"roundtrip-1us --role pong --addr 127.0.0.1:7400",
                     "roundtrip-1us --role ping --remote 127.0.0.1:7400"}};
    wb_help_introduce(&introduction);
    wb_cli_parse(&parser, argc, argv, &given);
    given.ping.config.payload_bytes = given.payload_bytes > 0 ? given.payload_bytes : 64;
    given.ping.config.stop = wb_cli_catch_interrupts();
    return wb_cli_finish(given.role == ROLE_PING ? wb_cli_ping(&given.ping) : run_pong(&given));
}
