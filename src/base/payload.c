#include "base/payload.h"

#include "base/memory.h"
#include "base/random.h"

const size_t wb_axis[WB_AXIS_POINTS] = {32,          128,          WB_KIB, 4 * WB_KIB, 16 * WB_KIB,
                                        64 * WB_KIB, 256 * WB_KIB, WB_MIB, 4 * WB_MIB};

bool wb_on_axis(size_t bytes)
{
    for (size_t at = 0; at < WB_AXIS_POINTS; at++) {
        if (wb_axis[at] == bytes) {
            return true;
        }
    }
    return false;
}

uint8_t *wb_payload_new(size_t length)
{
    uint8_t *message = wb_alloc_resident(length);
    if (message == NULL) {
        return NULL;
    }
    wb_random random = {0};
    for (size_t at = 0; at < WB_MIN(length, WB_FILL_PERIOD); at++) {
        message[at] = (uint8_t)wb_random_next(&random);
    }
    for (size_t at = WB_FILL_PERIOD; at < length; at += WB_FILL_PERIOD) {
        memcpy(message + at, message, WB_MIN(length - at, WB_FILL_PERIOD));
    }
    return message;
}

bool wb_payload_long_intact(const uint8_t *reference, const uint8_t *message, size_t length)
{
    /* Each stretch starts after a header's length, where the reference is never stamped. */
    for (size_t at = WB_HEADER_BYTES; at < length; at += WB_FILL_PERIOD) {
        const size_t stretch = WB_MIN(length - at, WB_FILL_PERIOD);
        if (memcmp(message + at, reference + WB_HEADER_BYTES, stretch) != 0) {
            return false;
        }
    }
    return true;
}
