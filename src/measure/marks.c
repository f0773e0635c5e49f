#include "measure/marks.h"

#define TAG UINT64_C(0xb5e7)
#define FIRST_RESEND_NS (50 * WB_MS)
#define LONGEST_RESEND_NS (800 * WB_MS) /* short enough for wb_traffic_flows() */

enum { TAG_SHIFT = 48, KIND_SHIFT = 40 };

wb_mark wb_mark_read(wb_message message)
{
    const uint64_t word =
        message.length == WB_HEADER_BYTES ? wb_payload_sequence(message.bytes) : 0;
    const uint8_t kind = (uint8_t)(word >> KIND_SHIFT);
    if (word >> TAG_SHIFT != TAG || kind > WB_MARK_OBSERVE) {
        return (wb_mark){0};
    }
    return (wb_mark){.kind = (wb_mark_kind)kind,
                     .number = word & ((UINT64_C(1) << KIND_SHIFT) - 1),
                     .value = (uint64_t)wb_payload_time_ns(message.bytes)};
}

wb_status wb_mark_send(const wb_link *link, wb_mark mark)
{
    uint8_t bytes[WB_HEADER_BYTES];
    wb_payload_stamp(bytes, TAG << TAG_SHIFT | (uint64_t)mark.kind << KIND_SHIFT | mark.number,
                     (int64_t)mark.value);
    WB_TRY(wb_link_send(link, bytes, sizeof bytes));
    return wb_link_flush(link);
}

static wb_status await_answer(const wb_link *link, wb_mark asked, int64_t timeout_ns,
                              uint64_t *answer, bool *moved)
{
    const int64_t deadline = wb_now_ns() + timeout_ns;
    wb_waiting waiting = {.timeout_ns = timeout_ns, .deadline_ns = deadline};
    for (;;) {
        wb_message message;
        WB_TRY(wb_link_await(link, &message, &waiting));
        const wb_mark mark = wb_mark_read(message);
        const bool late = mark.kind == WB_MARK_NONE && wb_link_is_intact(link, message);
        wb_link_release(link);
        if (mark.kind == asked.kind && mark.number == asked.number) {
            *answer = mark.value;
            return WB_OK;
        }
        *moved |= mark.kind == WB_MARK_CREDIT;
        if (mark.kind == WB_MARK_NONE) {
            *(late ? &link->tally->duplicated : &link->tally->stray) += 1;
            if (wb_now_ns() > deadline) {
                return WB_AGAIN;
            }
        }
    }
}

wb_status wb_mark_ask(wb_link *link, wb_mark_kind kind, uint64_t value, uint64_t *answer)
{
    const wb_mark mark = {kind, ++link->marks, value};
    const int64_t first_ns =
        link->never_resend ? WB_ANSWER_NS : wb_link_timeout_ns(link, FIRST_RESEND_NS, 0);
    const int64_t limit_ns = wb_link_limit_ns(link, WB_ANSWER_NS);
    int64_t timeout_ns = first_ns;
    for (int64_t waited_ns = 0; !wb_link_gives_up(link, waited_ns - limit_ns);) {
        bool moved = false;
        WB_TRY(wb_mark_send(link, mark));
        const wb_status status = await_answer(link, mark, timeout_ns, answer, &moved);
        if (status != WB_AGAIN) {
            return status;
        }
        if (wb_link_beat(link)) {
            return wb_link_stopped(link);
        }
        waited_ns = moved ? 0 : waited_ns + timeout_ns;
        timeout_ns = WB_MIN(2 * timeout_ns, WB_MAX(first_ns, LONGEST_RESEND_NS));
    }
    link->tally->trouble = link->network == NULL ? "the far end gave no answer for 3 s"
                                                 : "the far end stopped answering";
    return WB_AGAIN;
}
