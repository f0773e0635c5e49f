#include "protocol/rtps/outbox.h"

#include "protocol/rtps/headers.h"

enum {
    /* Where the DATA_FRAG starts in the head of a fragment's datagram, and two of its fields. */
    FRAG_AT = WB_RTPS_OPENING_BYTES + WB_RTPS_INFO_TS_BYTES,
    FRAG_NUMBER_AT = FRAG_AT + 24,
    FRAG_COUNT_AT = FRAG_AT + 28
};

void wb_rtps_outbox_init(wb_rtps_outbox *outbox, const wb_rtps_prefix *self,
                         uint32_t datagram_bytes, wb_rtps_sink sink)
{
    memset(outbox, 0, sizeof *outbox);
    outbox->sink = sink;
    outbox->self = *self;
    outbox->datagram_bytes = datagram_bytes;
}

wb_rtps_route wb_rtps_outbox_route(const wb_rtps_outbox *outbox, const wb_rtps_prefix *peer,
                                   const wb_rtps_locator *to)
{
    /* The vendor id stays 0, which means that none is registered. */
    wb_rtps_route route = {*to, {'R', 'T', 'P', 'S', 2, WB_RTPS_MINOR_VERSION}};
    memcpy(route.opening + 8, &outbox->self, WB_RTPS_PREFIX_BYTES);
    uint8_t *info = route.opening + WB_RTPS_HEADER_BYTES;
    wb_rtps_put_header(info, WB_RTPS_INFO_DST, 0, WB_RTPS_INFO_DST_BYTES);
    memcpy(info + 4, peer, WB_RTPS_PREFIX_BYTES);
    return route;
}

void wb_rtps_outbox_send(wb_rtps_outbox *outbox)
{
    if (outbox->datagram_count > 0) {
        const wb_rtps_burst burst = {&outbox->route->to, outbox->datagrams, outbox->datagram_count,
                                     outbox->parts};
        outbox->sink.send(outbox->sink.context, &burst);
    }
    outbox->room = 0;
    outbox->datagram_count = 0;
    outbox->part_count = 0;
    outbox->scratch_used = 0;
}

/* Whether an opening, a reservation and an attachment still fit the burst. */
static bool has_spare_parts(const wb_rtps_outbox *outbox)
{
    return outbox->part_count + 3 <= WB_RTPS_BURST_PARTS &&
           outbox->scratch_used + WB_RTPS_MAX_RESERVE <= WB_RTPS_SCRATCH_BYTES;
}

static void open_datagram(wb_rtps_outbox *outbox)
{
    if (outbox->datagram_count == WB_RTPS_BURST_DATAGRAMS || !has_spare_parts(outbox)) {
        wb_rtps_outbox_send(outbox);
    }
    outbox->parts[outbox->part_count++] =
        (struct iovec){(void *)outbox->route->opening, WB_RTPS_OPENING_BYTES};
    outbox->datagrams[outbox->datagram_count++] = (wb_rtps_datagram){1, WB_RTPS_OPENING_BYTES};
    outbox->room = outbox->datagram_bytes - WB_RTPS_OPENING_BYTES;
}

/* Neighbours in memory become one part, as the kernel charges for each. */
static void append(wb_rtps_outbox *outbox, const uint8_t *bytes, size_t length)
{
    wb_rtps_datagram *datagram = &outbox->datagrams[outbox->datagram_count - 1];
    struct iovec *last = &outbox->parts[outbox->part_count - 1];
    if ((const uint8_t *)last->iov_base + last->iov_len == bytes) {
        last->iov_len += length;
    } else {
        outbox->parts[outbox->part_count++] = (struct iovec){(void *)bytes, length};
        datagram->parts++;
    }
    datagram->bytes += (uint32_t)length;
    outbox->room -= length;
}

uint8_t *wb_rtps_outbox_reserve(wb_rtps_outbox *outbox, size_t length, size_t following)
{
    if (length + following > outbox->room || !has_spare_parts(outbox)) {
        open_datagram(outbox);
    }
    uint8_t *bytes = outbox->scratch + outbox->scratch_used;
    outbox->scratch_used += length;
    append(outbox, bytes, length);
    return bytes;
}

void wb_rtps_outbox_attach(wb_rtps_outbox *outbox, const uint8_t *bytes, size_t length)
{
    if (length > outbox->room || outbox->part_count == WB_RTPS_BURST_PARTS) {
        open_datagram(outbox);
    }
    append(outbox, bytes, length);
}

/* Sets the two fields that depend on how much a datagram carries. */
static void size_head(uint8_t *head, uint32_t fragments, size_t payload_bytes)
{
    wb_rtps_put_header(head + FRAG_AT, WB_RTPS_DATA_FRAG, 0,
                       WB_RTPS_DATA_FRAG_BYTES + payload_bytes);
    wb_store_le16(head + FRAG_COUNT_AT, (uint16_t)fragments);
}

static void build_head(uint8_t *head, const wb_rtps_route *route, const wb_rtps_fragmented *sample)
{
    memcpy(head, route->opening, WB_RTPS_OPENING_BYTES);
    wb_rtps_put_info_ts(head + WB_RTPS_OPENING_BYTES, sample->stamp);
    wb_store_le32(head + FRAG_AT + 4, (WB_RTPS_DATA_FRAG_BYTES - 8) << 16);
    wb_rtps_put_entities(head + FRAG_AT + 8, sample->reader, sample->writer, sample->sequence);
    wb_store_le16(head + FRAG_COUNT_AT + 2, (uint16_t)sample->fragment_bytes);
    wb_store_le32(head + FRAG_COUNT_AT + 4, sample->length);
}

static size_t spare_fragment_datagrams(const wb_rtps_outbox *outbox)
{
    const size_t by_parts = (WB_RTPS_BURST_PARTS - outbox->part_count) / 2;
    const size_t by_scratch = (WB_RTPS_SCRATCH_BYTES - outbox->scratch_used) / WB_RTPS_MAX_RESERVE;
    return WB_MIN(WB_RTPS_BURST_DATAGRAMS - outbox->datagram_count, WB_MIN(by_parts, by_scratch));
}

/* Adds `count` datagrams of `step` fragments and `payload_bytes` each. This loop is all that a
 * large sample costs beyond its copy. */
static void add_run(wb_rtps_outbox *outbox, const uint8_t head[WB_RTPS_MAX_RESERVE],
                    const uint8_t *payload, size_t payload_bytes, uint32_t first, uint32_t step,
                    size_t count)
{
    const wb_rtps_datagram datagram = {2, (uint32_t)(WB_RTPS_FRAGMENT_HEAD_BYTES + payload_bytes)};
    while (count > 0) {
        if (spare_fragment_datagrams(outbox) == 0) {
            wb_rtps_outbox_send(outbox);
        }
        const size_t now = WB_MIN(count, spare_fragment_datagrams(outbox));
        uint8_t *copy = outbox->scratch + outbox->scratch_used;
        struct iovec *parts = outbox->parts + outbox->part_count;
        wb_rtps_datagram *datagrams = outbox->datagrams + outbox->datagram_count;
        for (size_t at = 0; at < now; at++) {
            memcpy(copy, head, WB_RTPS_MAX_RESERVE);
            wb_store_le32(copy + FRAG_NUMBER_AT, first + 1);
            parts[2 * at] = (struct iovec){copy, WB_RTPS_FRAGMENT_HEAD_BYTES};
            parts[2 * at + 1] = (struct iovec){(void *)payload, payload_bytes};
            datagrams[at] = datagram;
            copy += WB_RTPS_MAX_RESERVE;
            payload += payload_bytes;
            first += step;
        }
        outbox->scratch_used += now * WB_RTPS_MAX_RESERVE;
        outbox->part_count += 2 * now;
        outbox->datagram_count += now;
        outbox->room = outbox->datagram_bytes - datagram.bytes;
        count -= now;
    }
}

/* `payload` is where the fragment `first` is. */
static WB_ALWAYS_INLINE void add_fragments(wb_rtps_outbox *outbox, const wb_rtps_fragmented *sample,
                                           const uint8_t *payload, uint32_t first, uint32_t end)
{
    const uint32_t size = sample->fragment_bytes;
    const uint32_t step = (outbox->datagram_bytes - WB_RTPS_FRAGMENT_HEAD_BYTES) / size;
    const uint32_t step_bytes = step * size;
    const uint32_t bytes = WB_MIN(end * size, sample->length) - first * size;
    const uint32_t full = bytes / step_bytes;
    const uint32_t rest_bytes = bytes % step_bytes;

    uint8_t head[WB_RTPS_MAX_RESERVE] = {0};
    build_head(head, outbox->route, sample);
    size_head(head, step, step_bytes);
    add_run(outbox, head, payload, step_bytes, first, step, full);
    if (rest_bytes > 0) {
        first += full * step;
        size_head(head, end - first, rest_bytes);
        add_run(outbox, head, payload + (bytes - rest_bytes), rest_bytes, first, step, 1);
    }
}

static void add_lent_fragments(wb_rtps_outbox *outbox, const wb_rtps_fragmented *sample,
                               uint32_t first, uint32_t end)
{
    const uint32_t size = sample->fragment_bytes;
    const uint32_t step = (outbox->datagram_bytes - WB_RTPS_FRAGMENT_HEAD_BYTES) / size;
    const bool reaches_end = end * size >= sample->length;
    const uint32_t last_datagram = first + (end - first - 1) / step * step;
    while (first < end) {
        const bool copied = first == 0 || (reaches_end && first == last_datagram);
        const uint32_t until = copied        ? WB_MIN(first + step, end)
                               : reaches_end ? last_datagram
                                             : end;
        const size_t at = (size_t)first * size;
        add_fragments(outbox, sample,
                      copied ? sample->bytes + at : sample->loan.bytes + (at - sample->loan.offset),
                      first, until);
        first = until;
    }
}

void wb_rtps_outbox_fragments(wb_rtps_outbox *outbox, const wb_rtps_fragmented *sample,
                              uint32_t first, uint32_t end)
{
    if (WB_UNLIKELY(sample->loan.bytes != NULL)) {
        add_lent_fragments(outbox, sample, first, end);
    } else {
        add_fragments(outbox, sample, sample->bytes + (size_t)first * sample->fragment_bytes, first,
                      end);
    }
}
