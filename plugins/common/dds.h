/* What the DDS plugins share: options, ports, topic names and the sample on the wire.
 *
 * A participant must be told its peer when it is made, and its own ports too, since the standard
 * ones would be shared with other runs. So open() only reserves two free ports, and connect()
 * makes the participant on them. An address is the IP:PORT of discovery. */
#ifndef WB_PLUGINS_COMMON_DDS_H
#define WB_PLUGINS_COMMON_DDS_H

#include "common/plugin.h"

#include <netinet/in.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LINK_TYPE_NAME "KeyedSeq"
#define LINK_NO_SEND_REASON                                                                        \
    "with both ends on one CPU, the reader's thread would run inside the timed write"

enum { LINK_OPTIONS = 6, LINK_NAME_MAX = 128 };
/* The encapsulation, then seq, keyval and the length of the baggage. */
enum { LINK_HEADER_BYTES = 16 };

extern const wb_option link_options[LINK_OPTIONS];

typedef struct link_address {
    char host[INET_ADDRSTRLEN];
    uint16_t port;
} link_address;

typedef struct link_plan {
    const wb_config *config;
    bool reliable;
    bool keeps_all;
    int32_t depth; /* unless it keeps all */
    bool over_shm;
    int datagram_bytes;
    int buffer_bytes;  /* to ask for */
    int granted_bytes; /* what a socket then gets to receive in, as the kernel counts */
    link_address own;
    uint16_t data_port;
    link_address peer;
    int reserved[2];
    char write_topic[LINK_NAME_MAX];
    char read_topic[LINK_NAME_MAX];
} link_plan;

/* Reads the options, reserves the ports and writes the address. A failure leaves nothing open. */
wb_status link_open(link_plan *plan, const wb_config *config, char address[WB_ADDRESS_MAX]);
/* Reads the peer's address, and frees the ports for the participant. */
wb_status link_connect(link_plan *plan, const char *address);
void link_close(link_plan *plan);

/* Messages in flight that neither a history nor memory is too small for. With `unthrottled`, for a
 * writer that sends as fast as it is called, they also fit the reader's socket. */
uint32_t link_window(const link_plan *plan, bool unthrottled);

/* Finds the message in a serialised sample. False when that is no whole KeyedSeq. */
bool link_unwrap(const void *sample, size_t length, wb_message *message);

/* The QoS as the library reports it (a depth of 0 keeps all), with the path and the buffer. */
void link_describe(const link_plan *plan, bool reliable, int32_t depth, uint32_t window,
                   const wb_describer *describer);

#ifdef __cplusplus
}
#endif

#endif
