/* iceoryx's daemon, RouDi, of which a host can have only one. */
#ifndef WB_PLUGINS_COMMON_ROUDI_H
#define WB_PLUGINS_COMMON_ROUDI_H

#include "common/plugin.h"

#include <wirebench/service.h>

/* The chunks that one topic may have in use at once. */
typedef struct roudi_pool {
    size_t chunk_bytes;
    uint32_t chunks;
} roudi_pool;

/* For a pair whose library adds `header_bytes` to a message. Up to 4 MiB the pools are always the
 * same, so that runs can share the daemon. */
wb_status roudi_describe_for_pair(const wb_config *config, size_t header_bytes,
                                  wb_service *service);

/* With the pools that RouDi has unasked, if they take the pair's messages. */
wb_status roudi_describe_as_shipped(const wb_config *config, wb_service *service);

/* With one of `needs` for each topic, which it reorders. WB_UNSUPPORTED past iceoryx's limits. */
wb_status roudi_describe_for_graph(const wb_node_config *graph, roudi_pool *needs,
                                   wb_service *service);

/* Sees that a RouDi runs, and that the files of the iceoryx runtime whose name matches the shell
 * pattern `runtime` go when this process ends. */
wb_status roudi_attend(const wb_config *config, const char *runtime);

/* How many of the largest messages may be in flight: well within our pools, and RouDi's default
 * ones. */
uint32_t roudi_window(const wb_config *config);

#endif
