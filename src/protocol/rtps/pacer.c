#include "protocol/rtps/pacer.h"

#include "base/memory.h"
#include "protocol/rtps/encode.h"

/* Bounds the time to notice that an outage is over. */
#define LONGEST_PAUSE_NS (100 * WB_MS)
#define WANTED UINT32_MAX

enum { PROBES_PER_WINDOW = 16, LEAST_DATAGRAMS_PER_PROBE = 8, PROBES_PER_RTT = 4 };

wb_rtps_pacer *wb_rtps_pacer_create(const wb_rtps_history *history, size_t max_sample_bytes,
                                    uint32_t datagram_bytes, uint32_t fixed_window_bytes)
{
    const size_t pieces = max_sample_bytes / history->fragment_bytes + 1;
    const size_t mark_bytes = history->depth * pieces * sizeof(uint32_t);
    wb_rtps_pacer *pacer = wb_alloc_resident(sizeof *pacer + mark_bytes);
    if (pacer != NULL) {
        *pacer = (wb_rtps_pacer){.pieces_per_sample = (uint32_t)pieces, .depth = history->depth};
        memset(pacer->marks, 0, mark_bytes);
        wb_rtps_congestion_init(&pacer->congestion, datagram_bytes, fixed_window_bytes);
    }
    return pacer;
}

static uint32_t *marks_of(wb_rtps_pacer *pacer, int64_t sequence)
{
    return pacer->marks + (size_t)(sequence % pacer->depth) * pacer->pieces_per_sample;
}

static uint32_t count_pieces(const wb_rtps_backlog *backlog, int64_t sequence)
{
    return WB_MAX(wb_rtps_history_at(backlog->history, sequence)->fragments, 1);
}

/* Of a sample of the backlog that is not beyond the pacer's. */
static uint32_t count_sent(const wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog,
                           int64_t sequence)
{
    return sequence < pacer->sequence ? count_pieces(backlog, sequence) : pacer->piece;
}

void wb_rtps_pacer_add_probe(wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog, int64_t now_ns)
{
    const wb_rtps_probe probe = wb_rtps_congestion_probe(&pacer->congestion, now_ns);
    wb_rtps_add_probe(backlog->outbox, WB_RTPS_PROBE,
                      (wb_rtps_control){backlog->reader, backlog->history->writer, pacer->piece},
                      pacer->sequence, &probe);
    pacer->probed_bytes = probe.sent_bytes;
    pacer->probed_ns = now_ns;
}

void wb_rtps_pacer_request(wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog, int64_t sequence,
                           int64_t first, int64_t end)
{
    if (sequence < backlog->first || sequence > pacer->sequence) {
        return;
    }
    uint32_t *marks = marks_of(pacer, sequence);
    end = WB_MIN(end, (int64_t)count_sent(pacer, backlog, sequence));
    for (int64_t piece = first; piece < end; piece++) {
        if (marks[piece] <= pacer->congestion.echoed.number) {
            marks[piece] = WANTED;
            const bool none = pacer->repair_first >= pacer->repair_end;
            pacer->repair_first = none ? sequence : WB_MIN(pacer->repair_first, sequence);
            pacer->repair_end = WB_MAX(pacer->repair_end, sequence + 1);
        }
    }
}

/* Pieces of one sample. */
typedef struct run {
    int64_t sequence;
    uint32_t first;
    uint32_t end;
    bool is_repair;
} run;

/* The oldest pieces that wait, up to the end of their run. False when there are none. */
static bool find_run(wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog, run *found)
{
    pacer->repair_first = WB_MAX(pacer->repair_first, backlog->first);
    for (; pacer->repair_first < pacer->repair_end; pacer->repair_first++) {
        const uint32_t *marks = marks_of(pacer, pacer->repair_first);
        const uint32_t sent = count_sent(pacer, backlog, pacer->repair_first);
        uint32_t first = 0;
        while (first < sent && marks[first] != WANTED) {
            first++;
        }
        uint32_t end = first;
        while (end < sent && marks[end] == WANTED) {
            end++;
        }
        if (end > first) {
            *found = (run){pacer->repair_first, first, end, true};
            return true;
        }
    }
    if (pacer->sequence >= backlog->end) {
        return false;
    }
    *found = (run){pacer->sequence, pacer->piece, count_pieces(backlog, pacer->sequence), false};
    return true;
}

/* Gives the bytes as the reader counts them. */
static uint32_t add_run(wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog, const run *next)
{
    const wb_rtps_history *history = backlog->history;
    const wb_rtps_change *change = wb_rtps_history_at(history, next->sequence);
    uint32_t *marks = marks_of(pacer, next->sequence);
    for (uint32_t piece = next->first; piece < next->end; piece++) {
        marks[piece] = next->is_repair ? pacer->congestion.probes + 1 : 0;
    }
    if (next->is_repair) {
        *backlog->repairs += next->end - next->first;
    } else if (next->end < change->fragments) {
        pacer->piece = next->end;
    } else {
        pacer->sequence++;
        pacer->piece = 0;
    }
    if (next->is_repair || !backlog->in_group) {
        wb_rtps_history_send(history, backlog->outbox, backlog->reader, next->sequence, next->first,
                             next->end);
    }
    return change->fragments == 0 ? change->length
                                  : WB_MIN(next->end * history->fragment_bytes, change->length) -
                                        next->first * history->fragment_bytes;
}

static void add_probe_and_heartbeat(wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog,
                                    int64_t now_ns)
{
    wb_rtps_pacer_add_probe(pacer, backlog, now_ns);
    const wb_rtps_control control = {backlog->reader, backlog->history->writer,
                                     ++*backlog->heartbeat_count};
    wb_rtps_add_heartbeat(backlog->outbox, control, backlog->first, pacer->sequence - 1);
}

int64_t wb_rtps_pacer_send(wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog, int64_t now_ns)
{
    wb_rtps_congestion *congestion = &pacer->congestion;
    if (pacer->sequence < backlog->first) {
        pacer->sequence = backlog->first;
        pacer->piece = 0;
    }
    const int64_t first_pause_ns =
        WB_MAX(congestion->smooth_rtt_ns / PROBES_PER_RTT, backlog->least_pause_ns);
    const uint32_t probe_bytes = WB_MAX(congestion->window_bytes / PROBES_PER_WINDOW,
                                        LEAST_DATAGRAMS_PER_PROBE * congestion->datagram_bytes);
    int64_t due_ns = WB_RTPS_NEVER;
    bool sent = false;
    bool urgent = false; /* a loss in it would not soon be shown up by later samples */
    bool waiting;
    run next;
    wb_rtps_outbox_begin(backlog->outbox, backlog->route);
    while ((waiting = find_run(pacer, backlog, &next))) {
        if (next.is_repair || !backlog->in_group) {
            const uint32_t bytes =
                WB_MIN(wb_rtps_congestion_allowance(congestion, now_ns, &due_ns), probe_bytes);
            if (bytes == 0) {
                break;
            }
            const uint32_t pieces = WB_MAX(bytes / backlog->history->fragment_bytes, 1);
            next.end = WB_MIN(next.end, next.first + pieces);
        }
        sent = true;
        urgent |= next.is_repair || next.end > 1;
        wb_rtps_congestion_sent(congestion, add_run(pacer, backlog, &next), now_ns);
        if (congestion->sent_bytes - pacer->probed_bytes >= probe_bytes) {
            add_probe_and_heartbeat(pacer, backlog, now_ns);
            urgent = false;
        }
    }
    if (sent) {
        pacer->pause_ns = first_pause_ns;
    }
    if (backlog->first < backlog->end) {
        if ((urgent && !waiting) || now_ns - pacer->probed_ns >= pacer->pause_ns) {
            add_probe_and_heartbeat(pacer, backlog, now_ns);
            const int64_t longer_ns = sent ? 0 : WB_MIN(2 * pacer->pause_ns, LONGEST_PAUSE_NS);
            pacer->pause_ns = WB_MAX(longer_ns, first_pause_ns);
        }
        due_ns = WB_MIN(due_ns, pacer->probed_ns + pacer->pause_ns);
    }
    wb_rtps_outbox_send(backlog->outbox);
    return due_ns;
}
