/* Puts one writer's samples together and in order, in fixed memory. What does not fit is dropped,
 * to be asked for again; no number in a packet makes it use more memory or unbounded time. */
#ifndef WB_PROTOCOL_RTPS_ASSEMBLY_H
#define WB_PROTOCOL_RTPS_ASSEMBLY_H

#include "protocol/rtps/arena.h"
#include "protocol/rtps/parser.h"

/* A sample, whole or in the making. */
typedef struct wb_rtps_sample {
    uint8_t *bytes;
    uint32_t length;
    wb_rtps_content content;
    int64_t sequence;
    uint64_t stamp;

    struct wb_rtps_sample *behind; /* the next that is ready */
    uint32_t taken_bytes;
    uint32_t fragment_bytes; /* 0 when it came whole */
    uint32_t fragments;
    uint32_t missing; /* of those */
    bool done_with;
    uint64_t arrived[]; /* a bit for each fragment */
} wb_rtps_sample;

typedef enum wb_rtps_outcome {
    WB_RTPS_TAKEN,
    WB_RTPS_DUPLICATE,
    WB_RTPS_NO_ROOM,
    WB_RTPS_OVERSIZED,   /* or in fragments under WB_RTPS_MIN_FRAGMENT_BYTES */
    WB_RTPS_CONTRADICTS, /* earlier fragments of the same sample */
    WB_RTPS_OUTCOMES
} wb_rtps_outcome;

typedef struct wb_rtps_assembly {
    bool reliable;
    size_t max_sample_bytes;
    int64_t expected; /* every sample before it is ready, handed out or given up */
    int64_t held_end; /* no slot from here on is in use */
    size_t mask;
    wb_rtps_sample **slots; /* by sequence number, from `expected` on */
    wb_rtps_sample *ready;  /* the oldest sample that can be handed out, or NULL */
    wb_rtps_sample *last_ready;
    uint32_t ready_count;
    wb_rtps_arena arena;
} wb_rtps_assembly;

/* It holds at least `depth` of the largest samples, and more of smaller ones. Unless `reliable`,
 * a finished sample gives up all before it. False when memory is short; destroy it either way. */
bool wb_rtps_assembly_init(wb_rtps_assembly *assembly, bool reliable, uint32_t depth,
                           size_t max_sample_bytes);
void wb_rtps_assembly_destroy(wb_rtps_assembly *assembly);

/* Takes a DATA or DATA_FRAG. */
wb_rtps_outcome wb_rtps_assembly_add(wb_rtps_assembly *assembly, const wb_rtps_submessage *data);

/* Stops waiting for the samples from `first` up to `end`. Those that are whole are still handed
 * out. */
void wb_rtps_assembly_give_up(wb_rtps_assembly *assembly, int64_t first, int64_t end);

/* Frees `ready`. */
void wb_rtps_assembly_release(wb_rtps_assembly *assembly);

/* What there is of a sample from `expected` on, or NULL. One that was given up lacks nothing. */
static inline const wb_rtps_sample *wb_rtps_assembly_find(const wb_rtps_assembly *assembly,
                                                          int64_t sequence)
{
    return sequence < assembly->held_end ? assembly->slots[(size_t)sequence & assembly->mask]
                                         : NULL;
}

/* Every sample before this one has been handed out or given up. */
static inline int64_t wb_rtps_assembly_unread(const wb_rtps_assembly *assembly)
{
    return assembly->ready != NULL ? assembly->ready->sequence : assembly->expected;
}

/* `fragment` counts from 0. */
static inline bool wb_rtps_sample_has(const wb_rtps_sample *sample, uint32_t fragment)
{
    return sample->arrived[fragment / 64] >> (fragment % 64) & 1;
}

#endif
