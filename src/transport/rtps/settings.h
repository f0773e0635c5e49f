/* The options of `rtps`, which its other benches share. */
#ifndef WB_TRANSPORT_RTPS_SETTINGS_H
#define WB_TRANSPORT_RTPS_SETTINGS_H

#include "transport/options.h"
#include "transport/socket/datagram.h"

enum wb_rtps_option {
    WB_RTPS_OPTION_RELIABILITY,
    WB_RTPS_OPTION_FRAGMENT,
    WB_RTPS_OPTION_DATAGRAM,
    WB_RTPS_OPTION_HISTORY,
    WB_RTPS_OPTION_HEARTBEAT,
    WB_RTPS_OPTION_LOSS,
    WB_RTPS_OPTION_SEED,
    WB_RTPS_OPTION_IP,
    WB_RTPS_OPTION_BUFFER,
    WB_RTPS_OPTION_OFFLOAD,
    WB_RTPS_OPTION_MULTICAST,
    WB_RTPS_OPTION_PACING,
    WB_RTPS_OPTIONS
};

extern const wb_option wb_rtps_options[WB_RTPS_OPTIONS];

typedef struct wb_rtps_settings {
    bool reliable;
    uint32_t fragment_bytes;
    uint32_t datagram_bytes;
    size_t history_bytes;
    int64_t heartbeat_ns;
    double loss;
    uint64_t seed;
    bool ipv6;
    size_t buffer_bytes;
    wb_offload offload;
    bool multicast;
    bool paces;
} wb_rtps_settings;

/* WB_BAD_INPUT names a value that is out of range, or two that do not go together. */
wb_status wb_rtps_settings_read(const wb_option_value values[WB_RTPS_OPTIONS],
                                wb_rtps_settings *settings, wb_error *error);

/* Lowers the default datagram to `most_bytes`, and the fragment with it. Any other datagram is the
 * user's choice, and stays. */
void wb_rtps_settings_fit(wb_rtps_settings *settings, size_t most_bytes);

/* The same as wb_rtps_settings_read() from `--opt` text. Keys that are no option of `rtps` are
 * passed over. */
wb_status wb_rtps_settings_resolve(const wb_option_text *given, size_t count,
                                   wb_rtps_settings *settings, wb_error *error);

#endif
