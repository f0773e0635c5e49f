#include "protocol/rtps/paced_readers.h"

/* From this round trip on, a writer's fixed timers would repeat repairs that are on their way. */
#define FAR_RTT_NS WB_MS

wb_rtps_pacer *wb_rtps_paced_create(const wb_rtps_writer *writer, const wb_rtps_locator *at)
{
    const wb_rtps_writer_config *config = &writer->config;
    const bool local = wb_rtps_is_loopback(at);
    if (!config->paces || (local && config->local_window_bytes == 0)) {
        return NULL;
    }
    return wb_rtps_pacer_create(&writer->history, config->max_sample_bytes,
                                writer->outbox->datagram_bytes,
                                local ? config->local_window_bytes : 0);
}

static wb_rtps_backlog backlog_of(wb_rtps_writer *writer, const wb_rtps_reader_proxy *reader)
{
    return (wb_rtps_backlog){.outbox = writer->outbox,
                             .route = &reader->route,
                             .history = &writer->history,
                             .reader = reader->guid.entity,
                             .first =
                                 WB_MAX(wb_rtps_writer_first_for(writer, reader), reader->unacked),
                             .end = writer->unsent,
                             .in_group = reader->in_group,
                             .least_pause_ns = writer->period_ns,
                             .heartbeat_count = &writer->heartbeat_count,
                             .repairs = &writer->repairs};
}

void wb_rtps_paced_add_probe(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader, int64_t now_ns)
{
    const wb_rtps_backlog backlog = backlog_of(writer, reader);
    reader->pacer->sequence = writer->unsent;
    wb_rtps_pacer_add_probe(reader->pacer, &backlog, now_ns);
}

static void choose_mode(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader)
{
    wb_rtps_pacer *pacer = reader->pacer;
    const wb_rtps_congestion *path = &pacer->congestion;
    const bool needed = reader->in_step && path->echoed.number != 0 &&
                        (pacer->saw_loss || path->least_rtt_ns >= FAR_RTT_NS ||
                         writer->config.local_window_bytes != 0);
    if (needed && !reader->paced) {
        reader->paced = true;
        writer->paced_count++;
        pacer->sequence = writer->unsent;
    } else if (!needed && reader->paced && pacer->sequence == writer->unsent) {
        reader->paced = false;
        writer->paced_count--;
        writer->heartbeat_due_ns = 0;
    } else if (!needed && reader->paced) {
        /* Only a busy host made the first round trips long. Pacing ends once the backlog is sent.
         */
        pacer->congestion.window_bytes = UINT32_MAX;
    }
    writer->paced_due_ns = 0;
}

void wb_rtps_paced_take_echo(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader,
                             const wb_rtps_probe *echo, int64_t now_ns)
{
    wb_rtps_congestion_echo(&reader->pacer->congestion, echo, now_ns);
    choose_mode(writer, reader);
}

bool wb_rtps_paced_take(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader,
                        const wb_rtps_submessage *nack)
{
    const wb_rtps_set *set = &nack->set;
    reader->pacer->saw_loss |= set->span > 0;
    choose_mode(writer, reader);
    if (!reader->paced) {
        return false;
    }
    const wb_rtps_backlog backlog = backlog_of(writer, reader);
    for (uint32_t offset = 0; offset < set->span; offset++) {
        const int64_t number = set->base + offset;
        if (!wb_rtps_set_has(set, offset)) {
            continue;
        }
        if (nack->kind == WB_RTPS_ACKNACK) {
            wb_rtps_pacer_request(reader->pacer, &backlog, number, 0, INT64_MAX);
        } else {
            wb_rtps_pacer_request(reader->pacer, &backlog, nack->sequence, number - 1, number);
        }
    }
    return true;
}

void wb_rtps_paced_send(wb_rtps_writer *writer, int64_t now_ns)
{
    const wb_rtps_history *history = &writer->history;
    writer->paced_due_ns = WB_RTPS_NEVER;
    for (uint32_t at = 0; at < writer->reader_count; at++) {
        wb_rtps_reader_proxy *reader = &writer->readers[at];
        if (!reader->paced) {
            continue;
        }
        /* Keep-last took a sample that was half sent. The next oldest would fare no better. */
        if (reader->pacer->sequence < history->first && reader->pacer->piece > 0) {
            reader->start = (history->first + writer->unsent) / 2;
        }
        const wb_rtps_backlog backlog = backlog_of(writer, reader);
        const int64_t due_ns = wb_rtps_pacer_send(reader->pacer, &backlog, now_ns);
        writer->paced_due_ns = WB_MIN(writer->paced_due_ns, due_ns);
    }
}

int64_t wb_rtps_paced_advance(wb_rtps_writer *writer, int64_t now_ns)
{
    if (now_ns >= writer->paced_due_ns) {
        wb_rtps_paced_send(writer, now_ns);
    }
    if (writer->paced_count == writer->reliable_count) {
        writer->heartbeat_due_ns = WB_RTPS_NEVER;
    }
    return WB_MIN(writer->heartbeat_due_ns, writer->paced_due_ns);
}
