/* Pulse frames and acknowledgements. */
#include "base/bytes.h"
#include "protocol/pulse/frame.h"

#include <isa-l/crc.h>
#include <stdlib.h>

/* A sound frame encodes back to itself, but for the Pulse's lock and instruction. */
static void check(const uint8_t *bytes, size_t length)
{
    wb_pulse_frame frame;
    if (wb_pulse_decode(bytes, length, &frame) != WB_PULSE_SOUND) {
        return;
    }
    enum { AT_LOCK = 21, AFTER_INSTRUCTION = 63 };
    uint8_t again[WB_PULSE_MAX_FRAME_BYTES];
    wb_pulse_encode(&frame, again);
    if (memcmp(again, bytes, AT_LOCK) != 0 ||
        memcmp(again + AFTER_INSTRUCTION, bytes + AFTER_INSTRUCTION,
               length - AFTER_INSTRUCTION - 4) != 0) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    wb_pulse_decode_ack(bytes, length, &(uint64_t){0});
    check(bytes, length);
    /* Again with a right CRC, which a fuzzer does not find by itself. */
    uint8_t *sealed = malloc(length + 4);
    memcpy(sealed, bytes, length);
    wb_store_le32(sealed + length, ~crc32_iscsi(sealed, (int)length, ~0U));
    check(sealed, length + 4);
    free(sealed);
    return 0;
}
