#include "protocol/rtps/assembly.h"

#include "base/memory.h"

#include <stdlib.h>

/* Unless the memory could not hold that many samples, however small. */
enum { FEWEST_SLOTS = 1024 };

/* Stands in the slot of a sample that will never come. It is never written. */
static const wb_rtps_sample given_up_sample;
#define GIVEN_UP ((wb_rtps_sample *)&given_up_sample)

static size_t bitmap_bytes(size_t fragments)
{
    return wb_round_up(fragments, 64) / 8;
}

static size_t bytes_to_take(size_t length, size_t fragments)
{
    return wb_round_up(sizeof(wb_rtps_sample) + bitmap_bytes(fragments) + length, 8);
}

bool wb_rtps_assembly_init(wb_rtps_assembly *assembly, bool reliable, uint32_t depth,
                           size_t max_sample_bytes)
{
    *assembly = (wb_rtps_assembly){
        .reliable = reliable, .max_sample_bytes = max_sample_bytes, .expected = 1, .held_end = 1};
    const size_t most_fragments = max_sample_bytes / WB_RTPS_MIN_FRAGMENT_BYTES + 1;
    const size_t capacity = depth * bytes_to_take(max_sample_bytes, most_fragments);
    const size_t slots = WB_MAX(depth, WB_MIN(FEWEST_SLOTS, capacity / sizeof(wb_rtps_sample)));
    while (assembly->mask + 1 < slots) {
        assembly->mask = 2 * assembly->mask + 1;
    }
    /* One block, since a participant may have thousands of these, most of them under a page. */
    uint8_t *block = wb_alloc_resident(capacity + (assembly->mask + 1) * sizeof(wb_rtps_sample *));
    if (block == NULL) {
        return false;
    }
    assembly->arena = (wb_rtps_arena){.bytes = block, .capacity = capacity};
    assembly->slots = (wb_rtps_sample **)(block + capacity);
    return true;
}

void wb_rtps_assembly_destroy(wb_rtps_assembly *assembly)
{
    free(assembly->arena.bytes);
}

static wb_rtps_sample **slot_of(const wb_rtps_assembly *assembly, int64_t sequence)
{
    return &assembly->slots[(size_t)sequence & assembly->mask];
}

static int64_t window_end(const wb_rtps_assembly *assembly)
{
    return assembly->expected + (int64_t)assembly->mask + 1;
}

/* Samples finish out of order, so one's memory may have to wait for those that came before it. */
static void discard(wb_rtps_assembly *assembly, wb_rtps_sample *sample)
{
    sample->done_with = true;
    while ((sample = (wb_rtps_sample *)wb_rtps_arena_oldest(&assembly->arena)) != NULL &&
           sample->done_with) {
        wb_rtps_arena_give(&assembly->arena, sample->taken_bytes);
    }
}

void wb_rtps_assembly_release(wb_rtps_assembly *assembly)
{
    wb_rtps_sample *sample = assembly->ready;
    assembly->ready = sample->behind;
    assembly->ready_count--;
    discard(assembly, sample);
}

/* Moves past the expected sample, which is made ready if it is whole. */
static inline void step(wb_rtps_assembly *assembly)
{
    wb_rtps_sample **slot = slot_of(assembly, assembly->expected++);
    wb_rtps_sample *sample = *slot;
    *slot = NULL;
    if (sample == NULL || sample == GIVEN_UP) {
        return;
    }
    if (sample->missing > 0) {
        discard(assembly, sample);
        return;
    }
    *(assembly->ready != NULL ? &assembly->last_ready->behind : &assembly->ready) = sample;
    assembly->last_ready = sample;
    assembly->ready_count++;
}

static inline void step_over_finished(wb_rtps_assembly *assembly)
{
    const wb_rtps_sample *sample;
    while ((sample = *slot_of(assembly, assembly->expected)) != NULL && sample->missing == 0) {
        step(assembly);
    }
}

static void skip_to(wb_rtps_assembly *assembly, int64_t end)
{
    while (assembly->expected < WB_MIN(end, assembly->held_end)) {
        step(assembly);
    }
    assembly->expected = WB_MAX(assembly->expected, end);
    step_over_finished(assembly);
}

void wb_rtps_assembly_give_up(wb_rtps_assembly *assembly, int64_t first, int64_t end)
{
    if (first <= assembly->expected) {
        skip_to(assembly, end);
        return;
    }
    /* The writer names the rest again when it is asked for. */
    end = WB_MIN(end, WB_MIN(first + WB_RTPS_SET_BITS, window_end(assembly)));
    for (int64_t sequence = first; sequence < end; sequence++) {
        wb_rtps_sample **slot = slot_of(assembly, sequence);
        if (*slot != NULL && (*slot)->missing > 0) {
            discard(assembly, *slot);
            *slot = NULL;
        }
        *slot = *slot != NULL ? *slot : GIVEN_UP;
        assembly->held_end = WB_MAX(assembly->held_end, sequence + 1);
    }
}

/* Drops every sample that is not ready. None of them has been acknowledged. */
static void evict(wb_rtps_assembly *assembly)
{
    for (int64_t sequence = assembly->expected; sequence < assembly->held_end; sequence++) {
        wb_rtps_sample **slot = slot_of(assembly, sequence);
        if (*slot != NULL && *slot != GIVEN_UP) {
            discard(assembly, *slot);
        }
        *slot = NULL;
    }
    assembly->held_end = assembly->expected;
}

static wb_rtps_sample *start_sample(wb_rtps_assembly *assembly, const wb_rtps_submessage *data,
                                    uint32_t fragment_bytes)
{
    const uint32_t fragments = fragment_bytes ? (data->sample_bytes - 1) / fragment_bytes + 1 : 0;
    const size_t taken = bytes_to_take(data->sample_bytes, fragments);
    uint8_t *memory = wb_rtps_arena_take(&assembly->arena, taken);
    /* Samples that wait for this one must not keep it out. */
    if (memory == NULL && assembly->ready == NULL &&
        (data->sequence == assembly->expected || !assembly->reliable)) {
        evict(assembly);
        memory = wb_rtps_arena_take(&assembly->arena, taken);
    }
    if (memory == NULL) {
        return NULL;
    }
    wb_rtps_sample *sample = (wb_rtps_sample *)memory;
    *sample = (wb_rtps_sample){.bytes = memory + sizeof *sample + bitmap_bytes(fragments),
                               .length = data->sample_bytes,
                               .content = data->content,
                               .sequence = data->sequence,
                               .stamp = data->stamp,
                               .taken_bytes = (uint32_t)taken,
                               .fragment_bytes = fragment_bytes,
                               .fragments = fragments,
                               .missing = WB_MAX(fragments, 1)};
    if (fragments > 0) {
        memset(sample->arrived, 0, bitmap_bytes(fragments));
    }
    *slot_of(assembly, data->sequence) = sample;
    assembly->held_end = WB_MAX(assembly->held_end, data->sequence + 1);
    return sample;
}

static wb_rtps_outcome fill_fragments(wb_rtps_sample *sample, const wb_rtps_submessage *data)
{
    const uint32_t missing_before = sample->missing;
    const uint32_t end = data->first_fragment + data->fragments;
    for (uint32_t fragment = data->first_fragment; fragment < end; fragment++) {
        sample->missing -= !wb_rtps_sample_has(sample, fragment);
        sample->arrived[fragment / 64] |= UINT64_C(1) << (fragment % 64);
    }
    if (sample->missing == missing_before) {
        return WB_RTPS_DUPLICATE;
    }
    memcpy(sample->bytes + (size_t)data->first_fragment * data->fragment_bytes, data->payload,
           data->payload_bytes);
    /* Some writers send the time with the first fragment only. */
    sample->stamp = data->stamp != 0 ? data->stamp : sample->stamp;
    return WB_RTPS_TAKEN;
}

wb_rtps_outcome wb_rtps_assembly_add(wb_rtps_assembly *assembly, const wb_rtps_submessage *data)
{
    const uint32_t fragment_bytes = data->kind == WB_RTPS_DATA_FRAG ? data->fragment_bytes : 0;
    if (data->sequence < assembly->expected) {
        return WB_RTPS_DUPLICATE;
    }
    if (data->sample_bytes > assembly->max_sample_bytes ||
        (fragment_bytes > 0 && fragment_bytes < WB_RTPS_MIN_FRAGMENT_BYTES)) {
        return WB_RTPS_OVERSIZED;
    }
    if (data->sequence >= window_end(assembly)) {
        if (assembly->reliable) {
            return WB_RTPS_NO_ROOM;
        }
        skip_to(assembly, data->sequence);
    }
    wb_rtps_sample *sample = *slot_of(assembly, data->sequence);
    if (sample == NULL) {
        if ((sample = start_sample(assembly, data, fragment_bytes)) == NULL) {
            return WB_RTPS_NO_ROOM;
        }
    } else if (sample->missing == 0) {
        return WB_RTPS_DUPLICATE;
    } else if (sample->length != data->sample_bytes || sample->fragment_bytes != fragment_bytes) {
        return WB_RTPS_CONTRADICTS;
    }

    if (fragment_bytes > 0) {
        const wb_rtps_outcome outcome = fill_fragments(sample, data);
        if (sample->missing > 0) {
            return outcome;
        }
    } else {
        memcpy(sample->bytes, data->payload, data->payload_bytes);
        sample->missing = 0;
    }
    if (assembly->reliable) {
        step_over_finished(assembly);
    } else {
        skip_to(assembly, data->sequence);
    }
    return WB_RTPS_TAKEN;
}
