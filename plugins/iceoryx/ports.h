/* The runtime, a publisher and a subscriber, for pairs and nodes alike. */
#ifndef WB_PLUGINS_ICEORYX_PORTS_H
#define WB_PLUGINS_ICEORYX_PORTS_H

#include "common/graph.h"

#include <iceoryx_binding_c/publisher.h>
#include <iceoryx_binding_c/subscriber.h>
#include <iceoryx_binding_c/wait_set.h>

enum { ICEORYX_MAX_QUEUE = 256 };
enum { ICEORYX_OPTION_TUNING };

typedef struct iceoryx_publisher {
    const wb_config *config;
    iox_pub_t port;
    void *claimed;
    iox_pub_storage_t storage;
} iceoryx_publisher;

typedef struct iceoryx_subscriber {
    const wb_config *config;
    iox_sub_t port;
    const void *taken;
    iox_sub_storage_t storage;
} iceoryx_subscriber;

/* A process has one runtime, whatever the number of its endpoints. `label` ends its name. */
wb_status iceoryx_start_runtime(const wb_config *config, const char *label);

void iceoryx_describe_library(const wb_config *config, const wb_describer *describer);

void iceoryx_publisher_open(iceoryx_publisher *self, const wb_config *config, const char *event);
wb_status iceoryx_loan(iceoryx_publisher *self, size_t length, void **bytes);

/* A full queue drops its oldest sample. The subscriber wakes `wait_set`, if any, with `id`. */
wb_status iceoryx_subscriber_open(iceoryx_subscriber *self, const wb_config *config,
                                  const char *event, uint32_t capacity, iox_ws_t wait_set,
                                  uint64_t id);
/* Lends the next message, without waiting. */
wb_status iceoryx_take(iceoryx_subscriber *self, wb_message *message);

#endif
