#include "model/link.h"

#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define KEYS "rate|delay|jitter|loss|burst|queue|mtu|seed"
#define PRESETS "wifi|lte|wan|satellite"
#define MAX_DELAY_NS 10e9
#define MAX_QUEUE_BYTES 0x1p27

typedef enum key { RATE, DELAY, JITTER, LOSS, BURST, QUEUE, MTU, SEED } key;

enum { TEXT_MAX = 256, DEFAULT_MTU = 1500, DEFAULT_SEED = 1 };

/* Results store a preset by its name, so its figures must never change. */
static const wb_link_spec presets[] = {
    {"wifi", .ways = {{54e6, 2e6, 1e6, 0.5, 3, 1000, 0}, {54e6, 2e6, 1e6, 0.5, 3, 1000, 0}}},
    {"lte", .ways = {{30e6, 25e6, 5e6, 0.1, 1, 1000, 0}, {10e6, 25e6, 5e6, 0.1, 1, 1000, 0}}},
    {"wan", .ways = {{100e6, 20e6, 0, 0.01, 1, 1000, 0}, {100e6, 20e6, 0, 0.01, 1, 1000, 0}}},
    {"satellite",
     .ways = {{20e6, 300e6, 10e6, 0.5, 1, 1000, 0}, {3e6, 300e6, 10e6, 0.5, 1, 1000, 0}}},
    {"", .ways = {{0, 0, 0, 0, 1, 1000, 0}, {0, 0, 0, 0, 1, 1000, 0}}}};

static wb_link_spec preset_named(const char *name)
{
    const wb_link_spec *preset = presets;
    while (preset->preset[0] != '\0' && strcmp(preset->preset, name) != 0) {
        preset++;
    }
    wb_link_spec link = *preset;
    link.mtu = DEFAULT_MTU;
    link.seed = DEFAULT_SEED;
    return link;
}

static char *trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]) != NULL) {
        text[--length] = '\0';
    }
    return text + strspn(text, BLANKS);
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

static wb_status parse_rate(const char *text, double *bits_per_sec, wb_error *error)
{
    static const char *const units[] = {"bits/s", "bit/s", "bits", "bit", "bps", "b/s", ""};
    const char *const *unit = units;
    while (!ends_with(text, *unit)) {
        unit++;
    }
    char number[TEXT_MAX];
    const size_t length = strlen(text) - strlen(*unit);
    snprintf(number, sizeof number, "%.*s", (int)length, text);
    const bool in_bytes = text[length] == 'B' && tolower(text[length + 1]) != 'i';
    uint64_t count = 0;
    if (strcasecmp(text, "off") != 0 &&
        (in_bytes || wb_parse_count(number, 1000, 100000000000, &count, error) != WB_OK)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "'%.64s' is not off or a rate in bits a second from 1k to 100G, such as 54M",
                       text);
    }
    *bits_per_sec = (double)count;
    return WB_OK;
}

static wb_status parse_delay(const char *text, double *ns, wb_error *error)
{
    const size_t zeros = strspn(text, "0.");
    unsigned unit;
    if (zeros > 0 && wb_parse_choice(text + zeros, "|ns|us|ms|s", &unit, error) == WB_OK) {
        *ns = 0;
        return WB_OK;
    }
    if (wb_parse_number(text, ns, error) == WB_OK) {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' needs a unit, as in 5ms", text);
    }
    int64_t parsed;
    WB_TRY(wb_parse_duration(text, &parsed, error));
    *ns = (double)parsed;
    return *ns <= MAX_DELAY_NS
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "'%.64s' is over the limit of 10s", text);
}

/* A time is left in queue_bytes as negative seconds, until the rate is known. */
static wb_status parse_queue(const char *text, wb_link_way *way, wb_error *error)
{
    uint64_t packets = 0;
    size_t bytes = 0;
    int64_t ns = 0;
    const bool is_bare = text[strspn(text, "0123456789_")] == '\0';
    if (is_bare ? wb_parse_count(text, 1, WB_MAX_QUEUE_PACKETS, &packets, error) != WB_OK
                : wb_parse_size(text, &bytes, error) != WB_OK &&
                      wb_parse_duration(text, &ns, error) != WB_OK) {
        return wb_fail(error, WB_BAD_INPUT,
                       "'%.64s' is not 1 to %d packets, a size such as 256KiB or a time such as "
                       "50ms",
                       text, WB_MAX_QUEUE_PACKETS);
    }
    way->queue_packets = (double)packets;
    way->queue_bytes = (double)bytes - (double)ns / 1e9;
    return WB_OK;
}

static wb_status parse_way(key which, const char *text, wb_link_way *way, wb_error *error)
{
    switch (which) {
    case RATE:
        return parse_rate(text, &way->bits_per_sec, error);
    case DELAY:
        return parse_delay(text, &way->delay_ns, error);
    case JITTER:
        return parse_delay(text, &way->jitter_ns, error);
    case LOSS:
        WB_TRY(wb_parse_percent(text, &way->loss_percent, error));
        return way->loss_percent <= 100
                   ? WB_OK
                   : wb_fail(error, WB_BAD_INPUT, "'%.64s' is over 100%%", text);
    case BURST:
        return wb_parse_number(text, &way->burst, error) == WB_OK && way->burst >= 1 &&
                       way->burst <= 10000
                   ? WB_OK
                   : wb_fail(error, WB_BAD_INPUT,
                             "'%.64s' is not a mean number of packets lost in a row, from 1 to "
                             "10000",
                             text);
    default:
        return parse_queue(text, way, error);
    }
}

static wb_status parse_value(key which, char *text, wb_link_spec *link, wb_error *error)
{
    if (which == SEED) {
        return wb_parse_count(text, 0, UINT32_MAX, &link->seed, error);
    }
    if (which == MTU) {
        uint64_t mtu;
        WB_TRY(wb_parse_count(text, WB_MIN_MTU, WB_MAX_MTU, &mtu, error));
        link->mtu = (uint32_t)mtu;
        return WB_OK;
    }
    const char *outward = trim(strsep(&text, ":"));
    WB_TRY(parse_way(which, outward, &link->ways[WB_OUTWARD], error));
    return parse_way(which, text != NULL ? trim(text) : outward, &link->ways[WB_INWARD], error);
}

static wb_status parse_item(char *item, bool is_first, unsigned *seen, wb_link_spec *link,
                            wb_error *error)
{
    const char *name = trim(strsep(&item, "="));
    unsigned index;
    if (item == NULL) {
        if (wb_parse_choice(name, PRESETS, &index, error) != WB_OK) {
            return wb_fail(error, WB_BAD_INPUT,
                           "'%.64s' is neither KEY=VALUE nor one of " PRESETS
                           "; for several links, give the flag several times",
                           name);
        }
        *link = preset_named(presets[index].preset);
        return is_first ? WB_OK
                        : wb_fail(error, WB_BAD_INPUT,
                                  "the preset %s must come first; for several links, give the "
                                  "flag several times",
                                  link->preset);
    }
    WB_TRY(wb_parse_choice(name, KEYS, &index, error));
    const wb_status status = (*seen & 1U << index) != 0
                                 ? wb_fail(error, WB_BAD_INPUT, "it is given twice")
                                 : parse_value((key)index, trim(item), link, error);
    *seen |= 1U << index;
    if (status != WB_OK) {
        wb_error_prefix(error, "%s", wb_format_choice(KEYS, index).text);
    }
    return status;
}

static wb_status finish_way(wb_link_way *way, uint32_t mtu, wb_error *error)
{
    if (way->jitter_ns > way->delay_ns) {
        return wb_fail(
            error, WB_BAD_INPUT,
            "a jitter of %s needs at least as much delay, since it goes both up and down",
            wb_format_ns(way->jitter_ns).text);
    }
    if (way->burst > 1 && way->loss_percent > 100 * way->burst / (way->burst + 1)) {
        return wb_fail(error, WB_BAD_INPUT, "bursts of %g packets cannot lose as much as %g%%",
                       way->burst, way->loss_percent);
    }
    if (way->queue_bytes < 0) {
        if (way->bits_per_sec == 0) {
            return wb_fail(error, WB_BAD_INPUT, "a queue that is given as a time needs a rate");
        }
        way->queue_bytes = fmax(round(-way->queue_bytes * way->bits_per_sec / 8), mtu);
    }
    if (way->queue_packets == 0 && (way->queue_bytes < mtu || way->queue_bytes > MAX_QUEUE_BYTES)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "a queue of %s is not from one packet to the limit of 128 MiB; a bare "
                       "number counts packets",
                       wb_format_bytes(way->queue_bytes).text);
    }
    return WB_OK;
}

wb_status wb_link_spec_parse(const char *text, wb_link_spec *link, wb_error *error)
{
    char items[TEXT_MAX];
    if (snprintf(items, sizeof items, "%s", text) >= (int)sizeof items) {
        return wb_fail(error, WB_BAD_INPUT, "it is over the limit of %d characters", TEXT_MAX - 1);
    }
    *link = preset_named("");
    unsigned seen = 0;
    bool is_first = true;
    for (char *rest = items; rest != NULL;) {
        char *item = trim(strsep(&rest, ","));
        if (item[0] != '\0') {
            WB_TRY(parse_item(item, is_first, &seen, link, error));
            is_first = false;
        }
    }
    if (is_first) {
        return wb_fail(error, WB_BAD_INPUT,
                       "it is empty; try wifi, or rate=54M,delay=5ms,loss=1%%");
    }
    WB_TRY(finish_way(&link->ways[WB_OUTWARD], link->mtu, error));
    WB_TRY(finish_way(&link->ways[WB_INWARD], link->mtu, error));
    return (seen & 1U << QUEUE) == 0 || link->ways[WB_OUTWARD].bits_per_sec > 0 ||
                   link->ways[WB_INWARD].bits_per_sec > 0
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "a queue needs a rate: without one, nothing waits");
}

static const char *format_rate(wb_pool *pool, double rate)
{
    const int step = (rate >= 1e6) + (rate >= 1e9);
    return rate == 0 ? "off"
                     : wb_pool_text(pool, "%.12g%c", rate / pow(1000, step + 1), "kMG"[step]);
}

static const char *format_delay(wb_pool *pool, double ns)
{
    return ns > 0 && ns < 1e6 ? wb_pool_text(pool, "%.12gus", ns / 1e3)
                              : wb_pool_text(pool, "%.12gms", ns / 1e6);
}

static const char *format_way(wb_pool *pool, key which, const wb_link_way *way)
{
    switch (which) {
    case RATE:
        return format_rate(pool, way->bits_per_sec);
    case DELAY:
        return format_delay(pool, way->delay_ns);
    case JITTER:
        return format_delay(pool, way->jitter_ns);
    case LOSS:
        return wb_pool_text(pool, "%.6g%%", way->loss_percent);
    case BURST:
        return wb_pool_text(pool, "%.6g", way->burst);
    default:
        return way->queue_packets > 0
                   ? wb_pool_text(pool, "%.0f", way->queue_packets)
                   : wb_pool_text(pool, "%s", wb_format_size((size_t)way->queue_bytes).text);
    }
}

static const char *format_value(wb_pool *pool, key which, const wb_link_spec *link)
{
    if (which >= MTU) {
        return wb_pool_text(pool, "%" PRIu64, which == MTU ? link->mtu : link->seed);
    }
    const char *outward = format_way(pool, which, &link->ways[WB_OUTWARD]);
    const char *inward = format_way(pool, which, &link->ways[WB_INWARD]);
    return strcmp(outward, inward) == 0 ? outward : wb_pool_text(pool, "%s:%s", outward, inward);
}

const char *wb_link_spec_format(wb_pool *pool, const wb_link_spec *link)
{
    const wb_link_spec preset = preset_named(link->preset);
    const char *text = preset.preset;
    for (key which = RATE; which <= SEED; which++) {
        const char *value = format_value(pool, which, link);
        if (strcmp(value, format_value(pool, which, &preset)) != 0) {
            text = wb_pool_text(pool, "%s%s%s=%s", text, text[0] != '\0' ? "," : "",
                                wb_format_choice(KEYS, which).text, value);
        }
    }
    return text[0] != '\0' ? text : WB_PERFECT_LINK;
}

wb_status wb_link_spec_standardise(wb_pool *pool, const char *text, const char **standard,
                                   wb_error *error)
{
    wb_link_spec link;
    WB_TRY(wb_link_spec_parse(text, &link, error));
    *standard = wb_link_spec_format(pool, &link);
    return WB_OK;
}
