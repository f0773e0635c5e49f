/* What is known of a transport without opening it: what `wirebench list` shows, and what a plan is
 * made from. */
#ifndef WB_TRANSPORT_TRANSPORT_INFO_H
#define WB_TRANSPORT_TRANSPORT_INFO_H

#include "base/pool.h"

/* In the order of wb_medium and of wb_option_kind. */
#define WB_MEDIUM_NAMES "udp|unix_datagram|tcp|unix_stream|memory|none"
#define WB_OPTION_KIND_NAMES "text|choice|size|number"

/* A text that it lacks is "". */
typedef struct wb_transport_info {
    const char *name;
    bool builtin;
    bool available;
    const char *reason; /* why it is not; then the rest is empty */
    bool crashed;       /* as it was loaded */
    const char *path;   /* of a plugin */
    bool named_by_path; /* by the user, so a worker must be told that path */
    const char *summary;
    wb_medium medium;
    size_t max_payload_bytes;
    const char *limit_name;
    const char *no_send_reason;
    const char *no_floor_reason;
    const char *wire_protocol;
    bool own_threads;
    bool crosses_hosts;
    bool can_block;
    bool batches;
    bool has_pubsub;
    bool has_service; /* it may need a daemon */
    wb_option *options;
    size_t option_count;
} wb_transport_info;

/* Loads the transport, with the risks that wb_registry_load() names. */
wb_transport_info wb_transport_info_load(wb_pool *pool, const char *name);

wb_transport_info wb_transport_info_unavailable(wb_pool *pool, const char *name,
                                                const char *reason);

#endif
