#include "protocol/rtps/encode.h"

enum { COMMON_BYTES = 20 }; /* the header, the entities and a sequence number */

/* Gives the `rest` bytes that follow the common start. */
static uint8_t *add_control(wb_rtps_outbox *outbox, wb_rtps_kind kind, unsigned flags,
                            wb_rtps_control control, int64_t sequence, size_t rest)
{
    uint8_t *at = wb_rtps_outbox_reserve(outbox, COMMON_BYTES + rest, 0);
    wb_rtps_put_header(at, kind, flags, COMMON_BYTES + rest);
    wb_rtps_put_entities(at + 4, control.reader, control.writer, sequence);
    return at + COMMON_BYTES;
}

static size_t bitmap_bytes(const wb_rtps_set *set)
{
    return wb_round_up(set->span, 32) / 8;
}

static void put_bits_and_count(uint8_t *at, const wb_rtps_set *set, uint32_t count)
{
    wb_store_le32(at, set->span);
    for (size_t word = 0; word < bitmap_bytes(set) / 4; word++) {
        wb_store_le32(at + 4 + 4 * word, set->words[word]);
    }
    wb_store_le32(at + 4 + bitmap_bytes(set), count);
}

void wb_rtps_add_heartbeat(wb_rtps_outbox *outbox, wb_rtps_control control, int64_t first,
                           int64_t last)
{
    uint8_t *at = add_control(outbox, WB_RTPS_HEARTBEAT, 0, control, first, 12);
    wb_rtps_put_pair(at, (uint64_t)last);
    wb_store_le32(at + 8, control.count);
}

void wb_rtps_add_gap(wb_rtps_outbox *outbox, wb_rtps_control control, int64_t first, int64_t end)
{
    uint8_t *at = add_control(outbox, WB_RTPS_GAP, 0, control, first, 12);
    wb_rtps_put_pair(at, (uint64_t)end);
    wb_store_le32(at + 8, 0);
}

void wb_rtps_add_acknack(wb_rtps_outbox *outbox, wb_rtps_control control,
                         const wb_rtps_set *missing, bool final)
{
    uint8_t *at = add_control(outbox, WB_RTPS_ACKNACK, final ? WB_RTPS_FINAL : 0, control,
                              missing->base, 8 + bitmap_bytes(missing));
    put_bits_and_count(at, missing, control.count);
}

void wb_rtps_add_nack_frag(wb_rtps_outbox *outbox, wb_rtps_control control, int64_t sequence,
                           const wb_rtps_set *missing)
{
    uint8_t *at =
        add_control(outbox, WB_RTPS_NACK_FRAG, 0, control, sequence, 12 + bitmap_bytes(missing));
    wb_store_le32(at, (uint32_t)missing->base);
    put_bits_and_count(at + 4, missing, control.count);
}

void wb_rtps_add_probe(wb_rtps_outbox *outbox, wb_rtps_kind kind, wb_rtps_control control,
                       int64_t sequence, const wb_rtps_probe *probe)
{
    uint8_t *at =
        add_control(outbox, kind, 0, control, sequence, WB_RTPS_PROBE_BYTES - COMMON_BYTES);
    wb_store_le32(at, control.count);
    wb_rtps_put_pair(at + 4, (uint64_t)probe->sent_ns);
    wb_store_le32(at + 12, probe->number);
    wb_store_le32(at + 16, probe->sent_bytes);
    wb_store_le32(at + 20, probe->received_bytes);
}
