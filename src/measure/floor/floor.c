#include "measure/floor/floor.h"

#include "base/payload.h"

/* From here on, copying a Unix datagram into a batch costs more than the call that it saves.
 */
#define BATCH_BELOW_BYTES (16 * WB_KIB)
/* Between these sizes a single slot stays in the reader's own caches, and on some CPUs taking it
 * back from there is slower than writing a slot that the reader has long dropped. */
#define ROTATE_ABOVE_BYTES (4 * WB_KIB)
#define ROTATE_BELOW_BYTES (128 * WB_KIB)

static bool wants_one_slot(const wb_spec *spec)
{
    return spec->rate_hz == 0 &&
           (spec->payload_bytes <= ROTATE_ABOVE_BYTES || spec->payload_bytes >= ROTATE_BELOW_BYTES);
}

wb_transport wb_floor_for(wb_medium medium, wb_pattern pattern, const wb_spec *spec)
{
    const bool fits = spec->payload_bytes <= WB_MAX_DATAGRAM_BYTES;
    const bool segments = spec->batch > 1 && 2 * spec->payload_bytes <= WB_MAX_DATAGRAM_BYTES;
    const bool batches = spec->batch > 1 && spec->payload_bytes < BATCH_BELOW_BYTES;
    switch (medium) {
    case WB_MEDIUM_UDP:
        return !fits ? wb_floor_tcp : segments ? wb_floor_udp_segmented : wb_floor_udp;
    case WB_MEDIUM_UNIX_DATAGRAM:
        return !fits     ? wb_floor_unix_stream
               : batches ? wb_floor_unix_batched
                         : wb_floor_unix_datagram;
    case WB_MEDIUM_TCP:
        return wb_floor_tcp;
    case WB_MEDIUM_UNIX_STREAM:
        return wb_floor_unix_stream;
    default:
        return pattern != WB_PATTERN_RTT || !wants_one_slot(spec) ? wb_floor_slots
               : spec->payload_bytes <= WB_CACHE_LINE && spec->wait != WB_WAIT_BLOCK
                   ? wb_floor_line
                   : wb_floor_exchange;
    }
}
