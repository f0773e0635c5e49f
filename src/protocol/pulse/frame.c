#include "protocol/pulse/frame.h"

#include "base/bytes.h"

#include <isa-l/crc.h>

enum { AT_VERSION = 4, AT_SEQUENCE = 5, AT_TIME = 13, AT_PULSE = 21, AT_LENGTH = 149 };
enum { AT_ENVELOPE = 153, MAGIC_BYTES = 4, CRC_BYTES = 4, VERSION = 1 };

static const uint8_t frame_magic[MAGIC_BYTES] = {'P', 'M', 'S', 'W'};
static const uint8_t ack_magic[MAGIC_BYTES] = {'P', 'M', 'S', 'A'};

static uint32_t crc32c(const uint8_t *bytes, size_t length)
{
    return ~crc32_iscsi((uint8_t *)bytes, (int)length, ~0U);
}

/* Between the host's byte order and the wire's, either way; a plain copy where they agree. */
static void copy_pulse(void *to, const void *from)
{
    memcpy(to, from, sizeof(wb_pulse));
#if __BYTE_ORDER != __LITTLE_ENDIAN
    wb_pulse pulse;
    memcpy(&pulse, from, sizeof pulse);
    pulse.lock = htole64(pulse.lock);
    pulse.created_ns = htole64(pulse.created_ns);
    pulse.chain_step = htole64(pulse.chain_step);
    pulse.instruction = htole16(pulse.instruction);
    pulse.scope = htole32(pulse.scope);
    memcpy(to, &pulse, sizeof pulse);
#endif
}

void wb_pulse_encode(const wb_pulse_frame *frame, uint8_t *bytes)
{
    memcpy(bytes, frame_magic, MAGIC_BYTES);
    bytes[AT_VERSION] = VERSION;
    wb_store_le64(bytes + AT_SEQUENCE, frame->sequence);
    wb_store_le64(bytes + AT_TIME, (uint64_t)frame->sent_ns);
    copy_pulse(bytes + AT_PULSE, &frame->pulse);
    wb_store_le32(bytes + AT_LENGTH, (uint32_t)frame->envelope_bytes);
    memcpy(bytes + AT_ENVELOPE, frame->envelope, frame->envelope_bytes);
    const size_t covered = AT_ENVELOPE + frame->envelope_bytes;
    wb_store_le32(bytes + covered, crc32c(bytes, covered));
}

wb_pulse_verdict wb_pulse_decode(const uint8_t *bytes, size_t length, wb_pulse_frame *frame)
{
    if (length < WB_PULSE_OVERHEAD_BYTES || length > WB_PULSE_MAX_FRAME_BYTES) {
        return WB_PULSE_BAD_LENGTH;
    }
    if (memcmp(bytes, frame_magic, MAGIC_BYTES) != 0) {
        return WB_PULSE_BAD_MAGIC;
    }
    if (bytes[AT_VERSION] != VERSION) {
        return WB_PULSE_BAD_VERSION;
    }
    if (wb_load_le32(bytes + AT_LENGTH) != length - WB_PULSE_OVERHEAD_BYTES) {
        return WB_PULSE_BAD_LENGTH;
    }
    if (wb_load_le32(bytes + length - CRC_BYTES) != crc32c(bytes, length - CRC_BYTES)) {
        return WB_PULSE_BAD_CRC;
    }
    frame->sequence = wb_load_le64(bytes + AT_SEQUENCE);
    frame->sent_ns = (int64_t)wb_load_le64(bytes + AT_TIME);
    frame->envelope = bytes + AT_ENVELOPE;
    frame->envelope_bytes = length - WB_PULSE_OVERHEAD_BYTES;
    wb_pulse *pulse = &frame->pulse;
    copy_pulse(pulse, bytes + AT_PULSE);
    pulse->lock = 0;
    if (pulse->instruction != WB_PULSE_HEARTBEAT && pulse->instruction != WB_PULSE_DATA) {
        pulse->instruction = WB_PULSE_NULL;
    }
    return WB_PULSE_SOUND;
}

void wb_pulse_encode_ack(uint64_t next_sequence, uint8_t bytes[WB_PULSE_ACK_BYTES])
{
    memcpy(bytes, ack_magic, MAGIC_BYTES);
    wb_store_le64(bytes + MAGIC_BYTES, next_sequence);
}

bool wb_pulse_decode_ack(const uint8_t *bytes, size_t length, uint64_t *next_sequence)
{
    if (length != WB_PULSE_ACK_BYTES || memcmp(bytes, ack_magic, MAGIC_BYTES) != 0) {
        return false;
    }
    *next_sequence = wb_load_le64(bytes + MAGIC_BYTES);
    return true;
}
