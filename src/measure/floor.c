#include "measure/floor.h"

#include "base/payload.h"

wb_transport wb_floor_for(wb_medium medium, const wb_spec *spec)
{
    const bool fits = spec->payload_bytes <= WB_MAX_DATAGRAM_BYTES;
    const bool segments = spec->batch > 1 && 2 * spec->payload_bytes <= WB_MAX_DATAGRAM_BYTES;
    switch (medium) {
    case WB_MEDIUM_UDP:
        return !fits ? wb_floor_tcp : segments ? wb_floor_udp_segmented : wb_floor_udp;
    case WB_MEDIUM_UNIX_DATAGRAM:
        return fits ? wb_floor_unix_datagram : wb_floor_unix_stream;
    case WB_MEDIUM_TCP:
        return wb_floor_tcp;
    case WB_MEDIUM_UNIX_STREAM:
        return wb_floor_unix_stream;
    default:
        return spec->bench == WB_BENCH_RTT && spec->rate_hz == 0 ? wb_floor_exchange
                                                                 : wb_floor_slots;
    }
}
