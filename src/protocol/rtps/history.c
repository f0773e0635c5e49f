#include "protocol/rtps/history.h"

#include "base/memory.h"
#include "protocol/rtps/encode.h"

#include <stdlib.h>

enum { HEAD_BYTES = WB_RTPS_INFO_TS_BYTES + WB_RTPS_DATA_BYTES, LEAST_EDGES_PER_LOAN = 4 };

static size_t bytes_to_take(const wb_rtps_history *history, size_t padded_bytes)
{
    return padded_bytes + (padded_bytes > history->fragment_bytes ? WB_CACHE_LINE : HEAD_BYTES);
}

bool wb_rtps_history_init(wb_rtps_history *history, uint32_t writer, uint32_t fragment_bytes,
                          uint32_t depth, size_t max_sample_bytes)
{
    *history = (wb_rtps_history){
        .first = 1, .next = 1, .writer = writer, .fragment_bytes = fragment_bytes, .depth = depth};
    while (history->mask + 1 < depth) {
        history->mask = 2 * history->mask + 1;
    }
    history->changes = wb_alloc_resident((history->mask + 1) * sizeof *history->changes);
    /* With mixed sizes, wrapping can waste nearly one sample's room. A lone sample never wraps. */
    const size_t pieces = depth == 1 ? 1 : (size_t)depth + 1;
    history->arena.capacity = pieces * bytes_to_take(history, wb_round_up(max_sample_bytes, 4));
    history->arena.bytes = wb_alloc_resident(history->arena.capacity);
    return history->changes != NULL && history->arena.bytes != NULL;
}

void wb_rtps_history_destroy(wb_rtps_history *history)
{
    free(history->changes);
    free(history->arena.bytes);
}

bool wb_rtps_history_add(wb_rtps_history *history, const wb_rtps_payload *payload, uint64_t stamp,
                         size_t edge_bytes)
{
    if (history->next - history->first == history->depth) {
        return false;
    }
    const uint32_t padded = (uint32_t)wb_round_up(payload->head_bytes + payload->body_bytes, 4);
    const uint32_t taken = (uint32_t)bytes_to_take(history, padded);
    uint8_t *at = wb_rtps_arena_take(&history->arena, taken);
    if (at == NULL) {
        return false;
    }
    wb_rtps_change *change = &history->changes[(size_t)history->next & history->mask];
    if (padded <= history->fragment_bytes) {
        *change = (wb_rtps_change){at, taken, taken, 0, stamp};
        wb_rtps_put_info_ts(at, stamp);
        wb_rtps_put_data(at + WB_RTPS_INFO_TS_BYTES, WB_RTPS_HAS_DATA, WB_RTPS_ANY_ENTITY,
                         history->writer, history->next, padded);
        at += HEAD_BYTES;
    } else {
        /* A large copy is fastest to the start of a cache line. */
        at += -((uintptr_t)at + payload->head_bytes) % WB_CACHE_LINE;
        const uint32_t fragments = (padded - 1) / history->fragment_bytes + 1;
        *change = (wb_rtps_change){at, padded, taken, fragments, stamp};
    }
    /* The padding goes first, and the sample overwrites the rest of that word. */
    wb_store_le32(at + padded - 4, 0);
    memcpy(at, payload->head, payload->head_bytes);
    at += payload->head_bytes;
    if (edge_bytes > 0 && payload->body_bytes > LEAST_EDGES_PER_LOAN * edge_bytes) {
        const size_t tail = payload->body_bytes - edge_bytes;
        history->loan = (wb_rtps_loan){payload->body, payload->head_bytes};
        memcpy(at, payload->body, edge_bytes);
        memcpy(at + tail, history->loan.bytes + tail, edge_bytes);
    } else {
        memcpy(at, payload->body, payload->body_bytes);
    }
    history->next++;
    return true;
}

void wb_rtps_history_end_loan(wb_rtps_history *history, const wb_rtps_payload *payload,
                              size_t edge_bytes)
{
    if (history->first < history->next) {
        uint8_t *body = wb_rtps_history_at(history, history->next - 1)->bytes + payload->head_bytes;
        memcpy(body + edge_bytes, history->loan.bytes + edge_bytes,
               payload->body_bytes - 2 * edge_bytes);
    }
    history->loan = (wb_rtps_loan){0};
}
