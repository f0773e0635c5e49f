/* What participants say of themselves (SPDP) and of their readers and writers (SEDP). */
#ifndef WB_PROTOCOL_RTPS_DISCOVERY_H
#define WB_PROTOCOL_RTPS_DISCOVERY_H

#include "protocol/rtps/wire.h"

enum {
    WB_RTPS_NAME_MAX = 256, /* with the terminator; longer names match nothing */
    WB_RTPS_MAX_PARTITIONS = 8,
    /* The most that an encoder writes. */
    WB_RTPS_DESCRIPTION_BYTES = 1024
};

#define WB_RTPS_NO_DOMAIN UINT32_MAX

typedef struct wb_rtps_participant_data {
    wb_rtps_prefix prefix;
    uint32_t domain;
    int64_t lease_ns;
    wb_rtps_locator discovery; /* of kind 0 when there is none */
    wb_rtps_locator data;
    const uint8_t *user_data; /* under WB_RTPS_NAME_MAX bytes to encode */
    size_t user_data_bytes;
} wb_rtps_participant_data;

typedef struct wb_rtps_endpoint_data {
    wb_rtps_guid guid;
    const char *topic;
    const char *type;
    bool reliable;
    bool durable; /* more than volatile */
    /* None means the partition "". The first few are decoded; at most one is encoded. */
    size_t partition_count;
    const char *partitions[WB_RTPS_MAX_PARTITIONS];
    wb_rtps_locator locator; /* decoded only; of kind 0 when the participant's is meant */
    wb_rtps_locator group;   /* where a reader also listens, by multicast; or of kind 0 */
} wb_rtps_endpoint_data;

/* These give the length of the serialised sample. */
size_t wb_rtps_participant_encode(const wb_rtps_participant_data *data,
                                  uint8_t bytes[WB_RTPS_DESCRIPTION_BYTES]);
size_t wb_rtps_endpoint_encode(const wb_rtps_endpoint_data *data,
                               uint8_t bytes[WB_RTPS_DESCRIPTION_BYTES]);

/* False when the sample is malformed or incomplete. Texts point into it. Of several locators they
 * keep one of the kind of `host`, with its address if there is such a one. */
bool wb_rtps_participant_decode(const uint8_t *bytes, size_t length, const wb_rtps_locator *host,
                                wb_rtps_participant_data *data);
bool wb_rtps_endpoint_decode(const uint8_t *bytes, size_t length, const wb_rtps_locator *host,
                             bool is_writer, wb_rtps_endpoint_data *data);

/* Which endpoint a WB_RTPS_KEY or WB_RTPS_KEY_HASH sample says is gone. */
bool wb_rtps_endpoint_decode_key(const uint8_t *bytes, size_t length, wb_rtps_content content,
                                 wb_rtps_guid *guid);

/* Whether they share topic, type and a partition, which may be a shell pattern on either side, and
 * the writer offers the reliability and durability that the reader asks for. */
bool wb_rtps_endpoints_match(const wb_rtps_endpoint_data *writer,
                             const wb_rtps_endpoint_data *reader);

#endif
