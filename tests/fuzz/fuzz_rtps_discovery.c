/* Discovery data. What is accepted must point into the input, and read the same once re-encoded. */
#include "protocol/rtps/discovery.h"

#include <stdlib.h>

static const wb_rtps_locator host = {WB_RTPS_UDP4, 7410, {[12] = 127, 0, 0, 1}};

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

static void try_participant(const uint8_t *bytes, size_t length)
{
    wb_rtps_participant_data first;
    if (!wb_rtps_participant_decode(bytes, length, &host, &first) ||
        first.user_data_bytes >= WB_RTPS_NAME_MAX) {
        return;
    }
    uint8_t again[WB_RTPS_DESCRIPTION_BYTES];
    wb_rtps_participant_data second;
    require(wb_rtps_participant_decode(again, wb_rtps_participant_encode(&first, again), &host,
                                       &second));
    require(wb_rtps_same_prefix(&first.prefix, &second.prefix) && first.domain == second.domain &&
            first.lease_ns == second.lease_ns && first.data.port == second.data.port &&
            first.user_data_bytes == second.user_data_bytes);
}

static void try_endpoint(const uint8_t *bytes, size_t length)
{
    static const wb_rtps_endpoint_data ours = {
        .topic = "a", .type = "b", .partition_count = 1, .partitions = {"c?"}};
    wb_rtps_endpoint_data first;
    if (!wb_rtps_endpoint_decode(bytes, length, &host, true, &first)) {
        return;
    }
    require(!wb_rtps_endpoints_match(&first, &ours) || first.partition_count > 0);
    if (first.topic == NULL || first.type == NULL ||
        (first.partition_count > 0 && first.partitions[0] == NULL)) {
        return;
    }
    uint8_t again[WB_RTPS_DESCRIPTION_BYTES];
    wb_rtps_endpoint_data second;
    require(wb_rtps_endpoint_decode(again, wb_rtps_endpoint_encode(&first, again), &host, false,
                                    &second));
    require(strcmp(first.topic, second.topic) == 0 && strcmp(first.type, second.type) == 0 &&
            first.reliable == second.reliable && first.guid.entity == second.guid.entity &&
            first.group.port == second.group.port);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    try_participant(bytes, length);
    try_endpoint(bytes, length);
    wb_rtps_guid guid;
    wb_rtps_endpoint_decode_key(bytes, length, WB_RTPS_KEY, &guid);
    wb_rtps_endpoint_decode_key(bytes, length, WB_RTPS_KEY_HASH, &guid);
    return 0;
}
