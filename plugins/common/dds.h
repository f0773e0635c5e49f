/* What the DDS plugins share: options, ports, topic names and the sample on the wire.
 *
 * A participant must be told its peers when it is made, and its own ports too, since the standard
 * ones would be shared with other runs. So open() only reserves two free ports, and the
 * participant is made on them by a pair's connect() or a node's first ready(). An address is the
 * IP:PORT of discovery. */
#ifndef WB_PLUGINS_COMMON_DDS_H
#define WB_PLUGINS_COMMON_DDS_H

#include "common/graph.h"
#include "common/profile.h"

#include <netinet/in.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LINK_TYPE_NAME "KeyedSeq"
#define LINK_NO_SEND_REASON                                                                        \
    "with both ends on one CPU, the reader's thread would run inside the timed write"

enum { LINK_OPTIONS = 9, LINK_NAME_MAX = 128 };
/* The encapsulation, then seq, keyval and the length of the baggage. */
enum { LINK_HEADER_BYTES = 16 };

enum { LINK_TUNED_HEARTBEAT_NS = 10 * 1000 * 1000 };

/* They differ only in `tuning`. Each default is what release 0.1 ran, since a baseline that it
 * stored names none. */
extern const wb_option link_cyclone_options[LINK_OPTIONS];
extern const wb_option link_fast_options[LINK_OPTIONS];

/* LINK_PARTIAL is LINK_TUNED with the library's own repair timers. */
typedef enum link_tuning { LINK_DEFAULTS, LINK_TUNED, LINK_PARTIAL } link_tuning;

typedef struct link_address {
    char host[INET_ADDRSTRLEN];
    uint16_t port;
} link_address;

/* What a writer or a reader is made from. */
typedef struct link_topic {
    char name[LINK_NAME_MAX];
    size_t payload_bytes;
    bool reliable;
    int32_t depth; /* 0 keeps all */
} link_topic;

typedef struct link_plan {
    const wb_config *config;
    const wb_node_config *graph; /* NULL for a pair */
    bool reliable;
    int32_t depth; /* 0 keeps all */
    bool over_shm;
    link_tuning tuning; /* LINK_DEFAULTS under a profile */
    vendor_profile profile;
    int datagram_bytes; /* for these three, 0 leaves the library's own */
    int64_t lease_ns;
    int buffer_bytes;
    int granted_bytes; /* what a socket gets to receive in, as the kernel counts */
    link_address own;
    uint16_t data_port;
    link_address peers[WB_MAX_NODES];
    uint32_t peer_count;
    int reserved[2];
    link_topic written; /* these two are a pair's */
    link_topic read;
    char ignored[WB_ERROR_MAX / 2]; /* the library's own configuration that the user has set */
} link_plan;

/* Reads the options, and opens nothing. `graph` is NULL for a pair. */
wb_status link_read_options(link_plan *plan, const wb_config *config, const wb_node_config *graph);
/* Reads the options and the profile, reserves the ports and writes the address. A failure leaves
 * nothing open. */
wb_status link_open(link_plan *plan, const wb_config *config, const wb_node_config *graph,
                    char address[WB_ADDRESS_MAX]);
/* Notes a peer's address, unless the participant is made: a restarted node finds that by itself. */
wb_status link_connect(link_plan *plan, const char *address);
/* Comes just before the participant is made on them. */
void link_free_ports(link_plan *plan);
/* Comes after it, and finds `granted_bytes` where the library chose its own buffer. */
void link_note_buffer(link_plan *plan);
void link_close(link_plan *plan);

/* A topic of the graph. `reliability=best_effort` and `history=keep_last` overrule its own QoS. */
link_topic link_graph_topic(const link_plan *plan, uint32_t topic);
void link_given_qos(const link_plan *plan, uint32_t topic, wb_qos *qos);

/* Messages in flight that neither a history nor memory is too small for. With `unthrottled`, for a
 * writer that sends as fast as it is called, they also fit the reader's socket. */
uint32_t link_window(const link_plan *plan, const link_topic *topic, bool unthrottled);

/* Has link_describe() warn that this setting of the library's has no effect. */
void link_note_ignored(link_plan *plan, const char *setting);
/* The same for an environment variable, if it is set. */
void link_note_variable(link_plan *plan, const char *name);

/* Finds the message in a serialised sample. False when that is no whole KeyedSeq. */
bool link_unwrap(const void *sample, size_t length, wb_message *message);

/* The tuning, the profile, the path, the buffer and what was ignored. */
void link_describe(const link_plan *plan, const wb_describer *describer);
/* A pair's QoS, as the library reports it. A depth of 0 keeps all. */
void link_describe_qos(bool reliable, int32_t depth, uint32_t window,
                       const wb_describer *describer);

#ifdef __cplusplus
}
#endif

#endif
