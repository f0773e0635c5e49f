#include "transport/rtps/settings.h"

#include "protocol/rtps/wire.h"

#define MOST_LOSS 0.5
#define MOST_HISTORY_BYTES (256 * WB_MIB)
#define LONGEST_HEARTBEAT_US 1e6

enum { DEFAULT_DATAGRAM_BYTES = 1472 };

const wb_option wb_rtps_options[WB_RTPS_OPTIONS] = {
    [WB_RTPS_OPTION_RELIABILITY] = {"reliability", WB_OPTION_CHOICE, "reliable",
                                    "reliable|best_effort", "whether lost samples are sent again"},
    [WB_RTPS_OPTION_FRAGMENT] = {"fragment", WB_OPTION_SIZE, "1344", NULL,
                                 "larger samples go in fragments of this size"},
    [WB_RTPS_OPTION_DATAGRAM] = {"datagram", WB_OPTION_SIZE, "1472", NULL,
                                 "the longest UDP payload to send"},
    [WB_RTPS_OPTION_HISTORY] = {"history", WB_OPTION_SIZE, "4MiB", NULL,
                                "unacknowledged data that a writer may hold, within the buffer"},
    [WB_RTPS_OPTION_HEARTBEAT] = {"heartbeat_us", WB_OPTION_NUMBER, "1000", NULL,
                                  "silence after which unacknowledged samples are announced"},
    [WB_RTPS_OPTION_LOSS] = {"loss", WB_OPTION_NUMBER, "0", NULL,
                             "share of datagrams that each end drops on purpose, up to 0.5"},
    [WB_RTPS_OPTION_SEED] = {"seed", WB_OPTION_NUMBER, "1", NULL, "seed of that loss"},
    [WB_RTPS_OPTION_IP] = WB_IP_OPTION,
    [WB_RTPS_OPTION_BUFFER] = WB_BUFFER_OPTION,
    [WB_RTPS_OPTION_OFFLOAD] = {"offload", WB_OPTION_CHOICE, "auto", WB_OFFLOAD_NAMES,
                                "how fragments and batches go: GSO with GRO, sendmmsg, or one "
                                "call each"},
    [WB_RTPS_OPTION_MULTICAST] = {"multicast", WB_OPTION_CHOICE, "off", "off|on",
                                  "in fanout and scenarios, send each sample once to a group"},
    [WB_RTPS_OPTION_PACING] = {"pacing", WB_OPTION_CHOICE, "auto", "auto|off",
                               "whether reliable samples go no faster than the path carries them"},
};

static wb_status check_range(const wb_option_value *values, enum wb_rtps_option option,
                             double lowest, double highest, wb_error *error)
{
    if (values[option].number < lowest || values[option].number > highest) {
        return wb_fail(error, WB_BAD_INPUT, "option %s of rtps is %s, but goes from %.15g to %.15g",
                       wb_rtps_options[option].name, values[option].text, lowest, highest);
    }
    return WB_OK;
}

wb_status wb_rtps_settings_read(const wb_option_value values[WB_RTPS_OPTIONS],
                                wb_rtps_settings *settings, wb_error *error)
{
    const uint32_t largest_fragment =
        (WB_RTPS_MAX_DATAGRAM_BYTES - WB_RTPS_FRAGMENT_HEAD_BYTES) & ~3U;
    WB_TRY(check_range(values, WB_RTPS_OPTION_FRAGMENT, WB_RTPS_MIN_FRAGMENT_BYTES,
                       largest_fragment, error));
    WB_TRY(check_range(values, WB_RTPS_OPTION_DATAGRAM, WB_RTPS_MIN_DATAGRAM_BYTES,
                       WB_RTPS_MAX_DATAGRAM_BYTES, error));
    WB_TRY(check_range(values, WB_RTPS_OPTION_HISTORY, 1, MOST_HISTORY_BYTES, error));
    WB_TRY(check_range(values, WB_RTPS_OPTION_HEARTBEAT, 1, LONGEST_HEARTBEAT_US, error));
    WB_TRY(check_range(values, WB_RTPS_OPTION_LOSS, 0, MOST_LOSS, error));
    WB_TRY(check_range(values, WB_RTPS_OPTION_SEED, 0, UINT32_MAX, error));
    *settings = (wb_rtps_settings){
        .reliable = values[WB_RTPS_OPTION_RELIABILITY].number == 0,
        .fragment_bytes = (uint32_t)values[WB_RTPS_OPTION_FRAGMENT].number,
        .datagram_bytes = (uint32_t)values[WB_RTPS_OPTION_DATAGRAM].number,
        .history_bytes = (size_t)values[WB_RTPS_OPTION_HISTORY].number,
        .heartbeat_ns = (int64_t)(values[WB_RTPS_OPTION_HEARTBEAT].number * WB_US),
        .loss = values[WB_RTPS_OPTION_LOSS].number,
        .seed = (uint64_t)values[WB_RTPS_OPTION_SEED].number,
        .ipv6 = values[WB_RTPS_OPTION_IP].number > 0,
        .buffer_bytes = (size_t)values[WB_RTPS_OPTION_BUFFER].number,
        .offload = (wb_offload)values[WB_RTPS_OPTION_OFFLOAD].number,
        .multicast = values[WB_RTPS_OPTION_MULTICAST].number > 0,
        .paces = values[WB_RTPS_OPTION_PACING].number == 0};

    if (settings->fragment_bytes % 4 != 0) {
        return wb_fail(error, WB_BAD_INPUT,
                       "option fragment of rtps is %u, but must be a multiple of 4, such as %u",
                       settings->fragment_bytes, settings->fragment_bytes & ~3U);
    }
    const uint32_t needed = settings->fragment_bytes + WB_RTPS_FRAGMENT_HEAD_BYTES;
    if (needed > settings->datagram_bytes) {
        return wb_fail(error, WB_BAD_INPUT,
                       "a fragment of %u bytes and its headers need a datagram of %u, not %u; "
                       "raise --opt datagram or lower --opt fragment",
                       settings->fragment_bytes, needed, settings->datagram_bytes);
    }
    return WB_OK;
}

void wb_rtps_settings_fit(wb_rtps_settings *settings, size_t most_bytes)
{
    if (settings->datagram_bytes == DEFAULT_DATAGRAM_BYTES) {
        settings->datagram_bytes =
            (uint32_t)wb_clamp(most_bytes, WB_RTPS_MIN_DATAGRAM_BYTES, DEFAULT_DATAGRAM_BYTES);
        settings->fragment_bytes =
            WB_MIN(settings->fragment_bytes,
                   (settings->datagram_bytes - WB_RTPS_FRAGMENT_HEAD_BYTES) & ~3U);
    }
}

wb_status wb_rtps_settings_resolve(const wb_option_text *given, size_t count,
                                   wb_rtps_settings *settings, wb_error *error)
{
    const wb_transport table = {
        .name = "rtps", .options = wb_rtps_options, .option_count = WB_RTPS_OPTIONS};
    wb_options options;
    WB_TRY(wb_options_resolve(&table, given, count, &options, error));
    return wb_rtps_settings_read(options.values, settings, error);
}
