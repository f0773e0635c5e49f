/* What the plugins with a broker share. Such a plugin is one client of the broker, which serves as
 * an endpoint and as a node: a pair is two topics, one each way. A client has subscribed by the
 * time that open() returns, so there is nothing left to connect or to match. */
#ifndef WB_PLUGINS_COMMON_BROKER_H
#define WB_PLUGINS_COMMON_BROKER_H

#include "common/net.h"

#include <stdio.h>
#include <wirebench/service.h>

/* The plugin's own options follow these. */
enum { BROKER_OPTION_ADDRESS, BROKER_OPTION_TUNING, BROKER_OPTIONS };
#define BROKER_OPTION_ROWS(tuning_help)                                                            \
    {"broker", WB_OPTION_TEXT, "", NULL,                                                           \
     "HOST:PORT of a broker of yours; without it, one is started"},                                \
    {                                                                                              \
        "tuning", WB_OPTION_CHOICE, "tuned", "defaults|tuned", tuning_help                         \
    }

enum { BROKER_ANSWER_MS = 4000, BROKER_SUBJECT_MAX = 96 };

typedef struct broker_kind {
    const char *scheme; /* as in "mqtt://" */
    unsigned default_port;
    char separator; /* of a subject's parts */
    const char *program;
    const char *needs;
    /* Writes the program's configuration file. */
    void (*configure)(const wb_config *config, const net_place *place, FILE *file);
} broker_kind;

/* The first member of a plugin's client. */
typedef struct broker_client {
    const wb_config *config;
    const wb_node_config *graph; /* NULL in a pair, where a topic's number is its sender's role */
    uint32_t topic_count;
    net_place place;
    char address[WB_ADDRESS_MAX];
    size_t stem_length; /* a subject is a stem, and then the topic's number */
    char subjects[WB_MAX_TOPICS][BROKER_SUBJECT_MAX];
} broker_client;

static inline bool broker_is_tuned(const wb_config *config)
{
    return config->options[BROKER_OPTION_TUNING].number != 0;
}

static inline int64_t broker_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * PLUGIN_SECOND + now.tv_nsec;
}

/* Whether the run starts the broker. */
static inline bool broker_is_ours(const wb_config *config)
{
    return config->options[BROKER_OPTION_ADDRESS].text[0] == '\0';
}

/* The table's service(). Only one host of a round gets a broker. */
wb_status broker_describe_service(const broker_kind *kind, const wb_config *config,
                                  const wb_node_config *graph, wb_service *service);

/* Fills in the client, and sees that something listens at the broker's address. */
wb_status broker_find(broker_client *client, const broker_kind *kind, const wb_config *config,
                      const wb_node_config *graph);

bool broker_subscribes(const broker_client *client, uint32_t topic);
uint32_t broker_topic_of(const broker_client *client, const char *subject);

/* WB_FAILED, as "cannot ACTION the broker at ADDRESS: CAUSE". */
wb_status broker_fail(const broker_client *client, const char *action, const char *cause);

void broker_describe(const broker_client *client, const wb_describer *describer);

/* Operations of the two tables. */
wb_status broker_connect(void *client, const char *address);
wb_status broker_connect_node(void *client, uint32_t other, const char *address);
wb_status broker_node_ready(void *client, uint32_t topic);
void broker_given_qos(void *client, uint32_t topic, wb_qos *qos);

#endif
