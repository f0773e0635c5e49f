/* The flags that say what to measure. */
#include "cli/selection.h"

#include "base/units.h"
#include "base/wait.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    BENCH = 0x400,
    TRANSPORT,
    SIZE,
    READERS,
    PEER_TRANSPORT,
    OPT,
    WAIT,
    BATCH,
    WINDOW,
    RATE,
    QUICK,
    ROUNDS,
    COUNT,
    DURATION
};

static const struct argp_option flags[] = {
    {.doc = "What to measure:"},
    {"bench", BENCH, "B,..", 0, "send, rtt, stream or fragmented", 0},
    {"transport", TRANSPORT, "T,..", 0,
     "names from `wirebench list`, or all (default: the built-in ones)", 0},
    {"size", SIZE, "S,..", 0, "payload sizes, as 64, 4k or 1MiB (the axis is 32B to 4MiB)", 0},
    {"readers", READERS, "N,..", 0, "reader proxies of the fragmented bench (default: 1,4,16)", 0},
    {"peer-transport", PEER_TRANSPORT, "T", 0, "another transport for the far end", 0},
    {.doc = "How to measure it:"},
    {"opt", OPT, "KEY=VALUE", 0, "an option of the transports; TRANSPORT.KEY names one's", 0},
    {"wait", WAIT, "HOW", 0, "spin, yield, backoff or block (default: spin, where that is fair)",
     0},
    {"batch", BATCH, "N", 0, "messages that a sender may hold back and send together", 0},
    {"window", WINDOW, "N|off", 0, "messages in flight (default: what the receiver can hold)", 0},
    {"rate", RATE, "HZ", 0, "pace rtt and stream at this rate, open loop", 0},
    {"quick", QUICK, NULL, 0, "three short rounds for each point", 0},
    {"rounds", ROUNDS, "N", 0, "rounds for each point, each in fresh processes (default: 7)", 0},
    {"count", COUNT, "N", 0, "timed messages for each point, shared among its rounds", 0},
    {"duration", DURATION, "D", 0, "timed part of each point, shared among its rounds", 0},
    {0}};

wb_status wb_cli_check_room(size_t count, wb_error *error)
{
    return count < WB_MAX_SELECTED
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "that is over the limit of %d", WB_MAX_SELECTED);
}

void wb_cli_take_list(const struct argp_state *state, const char *flag, const char *text,
                      wb_cli_item_taker *take, void *context)
{
    wb_error error;
    char *items = strdup(text);
    wb_status status = wb_fail(&error, WB_BAD_INPUT, "the list is empty");
    for (char *rest = items; rest != NULL;) {
        const char *item = strsep(&rest, ",");
        if (item[strspn(item, " \t\r\n")] != '\0' &&
            (status = take(item, context, &error)) != WB_OK) {
            break;
        }
    }
    free(items);
    wb_cli_check_flag(state, flag, status, &error);
}

static wb_status take_bench(const char *item, void *context, wb_error *error)
{
    unsigned bench;
    WB_TRY(wb_parse_choice(item, WB_BENCH_NAMES, &bench, error));
    ((wb_selection *)context)->benches[bench] = true;
    return WB_OK;
}

static wb_status read_name(const char *text, char name[WB_NAME_MAX], wb_error *error)
{
    const char *start = text + strspn(text, " \t\r\n");
    const size_t length = strcspn(start, " \t\r\n");
    const size_t kept = WB_MIN(length, WB_NAME_MAX - 1);
    for (size_t at = 0; at < kept; at++) {
        name[at] = (char)(start[at] == '-' ? '_' : tolower((unsigned char)start[at]));
    }
    name[kept] = '\0';
    if (length == 0 || strspn(name, WB_NAME_LETTERS) != length ||
        start[length + strspn(start + length, " \t\r\n")] != '\0') {
        return wb_fail(error, WB_BAD_INPUT,
                       "'%.64s' is not the name of a transport; see `wirebench list`, and put a "
                       "plugin's folder on WIREBENCH_PLUGIN_PATH",
                       text);
    }
    return WB_OK;
}

static wb_status take_transport(const char *item, void *context, wb_error *error)
{
    wb_selection *selection = context;
    char name[WB_NAME_MAX] = "";
    WB_TRY(read_name(item, name, error));
    for (size_t at = 0; at < selection->transport_count; at++) {
        if (strcmp(selection->transports[at], name) == 0) {
            return WB_OK;
        }
    }
    WB_TRY(wb_cli_check_room(selection->transport_count, error));
    memcpy(selection->transports[selection->transport_count++], name, sizeof name);
    return WB_OK;
}

static wb_status take_size(const char *item, void *context, wb_error *error)
{
    wb_selection *selection = context;
    size_t bytes;
    WB_TRY(wb_parse_size(item, &bytes, error));
    if (bytes < WB_MIN_PAYLOAD_BYTES || bytes > 4 * WB_MIB) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s is not from 16B (a sequence number and a time) to the limit of 4MiB",
                       wb_format_size(bytes).text);
    }
    for (size_t at = 0; at < selection->size_count; at++) {
        if (selection->sizes[at] == bytes) {
            return WB_OK;
        }
    }
    WB_TRY(wb_cli_check_room(selection->size_count, error));
    selection->sizes[selection->size_count++] = bytes;
    return WB_OK;
}

static wb_status read_small_count(const char *text, uint32_t highest, uint32_t *count,
                                  wb_error *error)
{
    uint64_t wide;
    WB_TRY(wb_parse_count(text, 1, highest, &wide, error));
    *count = (uint32_t)wide;
    return WB_OK;
}

static wb_status take_readers(const char *item, void *context, wb_error *error)
{
    wb_selection *selection = context;
    WB_TRY(wb_cli_check_room(selection->reader_count, error));
    return read_small_count(item, WB_MAX_READERS, &selection->readers[selection->reader_count++],
                            error);
}

static wb_status read_option(const char *text, wb_selection *selection, wb_error *error)
{
    WB_TRY(wb_cli_check_room(selection->option_count, error));
    return wb_setting_parse(text, &selection->options[selection->option_count++], error);
}

static wb_status read_wait(const char *text, wb_selection *selection, wb_error *error)
{
    unsigned wait;
    WB_TRY(wb_parse_choice(text, WB_WAIT_NAMES, &wait, error));
    selection->wait = (wb_wait)wait;
    selection->wait_given = true;
    return WB_OK;
}

static wb_status read_window(const char *text, uint32_t *window, wb_error *error)
{
    unsigned unused;
    if (wb_parse_choice(text, "off|0", &unused, error) == WB_OK) {
        *window = WB_WINDOW_OFF;
        return WB_OK;
    }
    return read_small_count(text, WB_MAX_WINDOW, window, error);
}

static void check_together(const struct argp_state *state, const wb_selection *selection)
{
    const bool *benches = selection->benches;
    if (selection->count > 0 && selection->duration_ns > 0) {
        argp_error(state, "give --count or --duration, not both");
    }
    if (selection->rate_hz > 0 && (benches[WB_BENCH_SEND] || benches[WB_BENCH_FRAGMENTED])) {
        argp_error(state, "--rate paces only the benches rtt and stream");
    }
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    wb_selection *selection = state->input;
    wb_error error;
#define CHECK(flag, call) (wb_cli_check_flag(state, flag, call, &error), 0)
#define LIST(flag, take) (wb_cli_take_list(state, flag, text, take, selection), 0)
    switch (key) {
    case BENCH:
        return LIST("--bench", take_bench);
    case TRANSPORT:
        return LIST("--transport", take_transport);
    case SIZE:
        return LIST("--size", take_size);
    case READERS:
        return LIST("--readers", take_readers);
    case PEER_TRANSPORT:
        return CHECK("--peer-transport", read_name(text, selection->peer_transport, &error));
    case OPT:
        return CHECK("--opt", read_option(text, selection, &error));
    case WAIT:
        return CHECK("--wait", read_wait(text, selection, &error));
    case BATCH:
        return CHECK("--batch", read_small_count(text, WB_MAX_BATCH, &selection->batch, &error));
    case WINDOW:
        return CHECK("--window", read_window(text, &selection->window, &error));
    case RATE:
        return CHECK("--rate", wb_parse_rate(text, &selection->rate_hz, &error));
    case QUICK:
        selection->quick = true;
        return 0;
    case ROUNDS:
        return CHECK("--rounds", read_small_count(text, WB_MAX_ROUNDS, &selection->rounds, &error));
    case COUNT:
        return CHECK("--count", wb_parse_count(text, 1, WB_MAX_COUNT, &selection->count, &error));
    case DURATION:
        return CHECK("--duration", wb_parse_duration(text, &selection->duration_ns, &error));
    case ARGP_KEY_END:
        check_together(state, selection);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp wb_selection_flags = {.options = flags, .parser = parse_flag};
