/* The Pulse Mesh UDP frame, version 1, and the acknowledgement that carries backpressure.
 * docs/transports.md has the layout. */
#ifndef WB_PROTOCOL_PULSE_FRAME_H
#define WB_PROTOCOL_PULSE_FRAME_H

#include <assert.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WB_PULSE_MAX_FRAME_BYTES = 1472,
    WB_PULSE_OVERHEAD_BYTES = 157, /* all of a frame but its envelope */
    WB_PULSE_MAX_ENVELOPE_BYTES = WB_PULSE_MAX_FRAME_BYTES - WB_PULSE_OVERHEAD_BYTES,
    WB_PULSE_ACK_BYTES = 12
};

enum wb_pulse_instruction { WB_PULSE_NULL = 0, WB_PULSE_HEARTBEAT = 1, WB_PULSE_DATA = 0x10 };

/* Laid out as on the wire, but in the host's byte order. */
typedef struct wb_pulse {
    alignas(64) uint64_t lock; /* means nothing to a receiver, who finds 0 here */
    uint8_t origin[16];
    uint64_t created_ns;
    uint64_t chain_step;  /* sent as 0: no hash chain is kept */
    uint16_t instruction; /* an unknown one is decoded as WB_PULSE_NULL */
    uint16_t zero;
    uint32_t scope;
    uint8_t envelope_reference[16];
    uint8_t preimage[32];
    uint8_t overlay[32];
} wb_pulse;

static_assert(sizeof(wb_pulse) == 128, "a Pulse is two cache lines");
static_assert(alignof(wb_pulse) == 64, "a Pulse starts a cache line");

typedef struct wb_pulse_frame {
    wb_pulse pulse;
    uint64_t sequence;
    int64_t sent_ns;
    const uint8_t *envelope; /* once decoded, it points into the datagram */
    size_t envelope_bytes;
} wb_pulse_frame;

typedef enum wb_pulse_verdict {
    WB_PULSE_SOUND,
    WB_PULSE_BAD_MAGIC,
    WB_PULSE_BAD_VERSION,
    WB_PULSE_BAD_LENGTH,
    WB_PULSE_BAD_CRC
} wb_pulse_verdict;

/* Writes WB_PULSE_OVERHEAD_BYTES and the envelope, which is at most WB_PULSE_MAX_ENVELOPE_BYTES. */
void wb_pulse_encode(const wb_pulse_frame *frame, uint8_t *bytes);
/* Takes any bytes. `frame` is written only when they are sound. */
wb_pulse_verdict wb_pulse_decode(const uint8_t *bytes, size_t length, wb_pulse_frame *frame);

/* `next_sequence` is one past the highest that the receiver has seen. */
void wb_pulse_encode_ack(uint64_t next_sequence, uint8_t bytes[WB_PULSE_ACK_BYTES]);
bool wb_pulse_decode_ack(const uint8_t *bytes, size_t length, uint64_t *next_sequence);

#endif
