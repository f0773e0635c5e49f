#include "protocol/rtps/writer.h"

#include "base/memory.h"
#include "protocol/rtps/encode.h"
#include "protocol/rtps/paced_readers.h"

#include <stdlib.h>

#define LONGEST_PAUSE_NS (100 * WB_MS)
/* How long one loss keeps a writer from being quiet. */
#define LOSS_MEMORY_NS (10 * WB_SECOND)

enum {
    /* A heartbeat rides with the data this many times per history, so that acknowledgements free
     * it well before it is full, */
    HEARTBEATS_PER_HISTORY = 4,
    /* and at least once in this many periods, so that a slow, steady stream is repaired too. */
    PERIODS_PER_HEARTBEAT = 4,
    /* More readers than this lengthen the period, or their answers would swamp the writer. */
    READERS_PER_PERIOD = 16
};

bool wb_rtps_writer_init(wb_rtps_writer *writer, uint32_t entity,
                         const wb_rtps_writer_config *config, wb_rtps_outbox *outbox)
{
    *writer = (wb_rtps_writer){.config = *config,
                               .outbox = outbox,
                               .unsent = 1,
                               .unannounced = 1,
                               .period_ns = config->heartbeat_ns,
                               .pause_ns = config->heartbeat_ns,
                               .heartbeat_due_ns = WB_RTPS_NEVER};
    writer->group.route = wb_rtps_outbox_route(outbox, &(wb_rtps_prefix){{0}}, &config->group);
    writer->readers = wb_alloc_resident(config->max_readers * sizeof *writer->readers);
    return wb_rtps_history_init(&writer->history, entity, config->fragment_bytes, config->depth,
                                config->max_sample_bytes) &&
           writer->readers != NULL;
}

void wb_rtps_writer_destroy(wb_rtps_writer *writer)
{
    wb_rtps_history_destroy(&writer->history);
    for (uint32_t at = 0; at < writer->reader_count; at++) {
        free(writer->readers[at].pacer);
    }
    free(writer->readers);
}

static void scale_period(wb_rtps_writer *writer)
{
    writer->period_ns =
        writer->config.heartbeat_ns * WB_MAX(writer->reliable_count / READERS_PER_PERIOD, 1);
}

static wb_rtps_reader_proxy *find_reader(const wb_rtps_writer *writer, const wb_rtps_prefix *prefix,
                                         uint32_t entity)
{
    for (uint32_t at = 0; at < writer->reader_count; at++) {
        if (wb_rtps_guid_is(&writer->readers[at].guid, prefix, entity)) {
            return &writer->readers[at];
        }
    }
    return NULL;
}

uint32_t wb_rtps_writer_audience(const wb_rtps_writer *writer)
{
    uint32_t audience = 0;
    for (uint32_t at = 0; at < writer->reader_count; at++) {
        audience += writer->readers[at].in_step;
    }
    return audience;
}

int64_t wb_rtps_writer_unacked(const wb_rtps_writer *writer)
{
    int64_t lowest = writer->unsent;
    for (uint32_t at = 0; at < writer->reader_count; at++) {
        if (writer->readers[at].reliable) {
            lowest = WB_MIN(lowest, writer->readers[at].unacked);
        }
    }
    return lowest;
}

static void forget_acknowledged(wb_rtps_writer *writer)
{
    if (writer->config.keep != WB_RTPS_KEEP_FOREVER) {
        wb_rtps_history_trim(&writer->history, wb_rtps_writer_unacked(writer));
    }
}

void wb_rtps_writer_match(wb_rtps_writer *writer, const wb_rtps_guid *reader,
                          const wb_rtps_locator *at, bool reliable)
{
    if (writer->reader_count == writer->config.max_readers ||
        find_reader(writer, &reader->prefix, reader->entity) != NULL) {
        return;
    }
    const int64_t start = writer->config.keep == WB_RTPS_KEEP_FOREVER ? 1 : writer->unsent;
    writer->readers[writer->reader_count++] =
        (wb_rtps_reader_proxy){.route = wb_rtps_outbox_route(writer->outbox, &reader->prefix, at),
                               .guid = *reader,
                               .reliable = reliable,
                               .in_step = !reliable,
                               .owed_heartbeat = reliable,
                               .start = start,
                               .unacked = start};
    if (reliable) {
        writer->readers[writer->reader_count - 1].pacer = wb_rtps_paced_create(writer, at);
        writer->reliable_count++;
        scale_period(writer);
        writer->owes_answers = true;
        writer->pause_ns = writer->period_ns;
        /* Among many, a newcomer does not set off another round of heartbeats to all. */
        if (writer->reliable_count <= READERS_PER_PERIOD ||
            writer->heartbeat_due_ns == WB_RTPS_NEVER) {
            writer->heartbeat_due_ns = 0;
        }
    }
}

void wb_rtps_writer_set_group(wb_rtps_writer *writer, const wb_rtps_guid *reader,
                              const wb_rtps_locator *group)
{
    wb_rtps_reader_proxy *proxy = find_reader(writer, &reader->prefix, reader->entity);
    if (proxy != NULL) {
        writer->group_count -= proxy->in_group;
        proxy->in_group = group->kind != 0 && wb_rtps_same_locator(group, &writer->config.group);
        writer->group_count += proxy->in_group;
    }
}

void wb_rtps_writer_unmatch(wb_rtps_writer *writer, const wb_rtps_prefix *prefix, uint32_t entity)
{
    wb_rtps_reader_proxy *reader;
    while ((reader = find_reader(writer, prefix, entity)) != NULL) {
        writer->reliable_count -= reader->reliable;
        writer->group_count -= reader->in_group;
        writer->paced_count -= reader->paced;
        free(reader->pacer);
        *reader = writer->readers[--writer->reader_count];
    }
    scale_period(writer);
    forget_acknowledged(writer);
}

static wb_rtps_control control_for(const wb_rtps_writer *writer, const wb_rtps_reader_proxy *reader)
{
    return (wb_rtps_control){reader->guid.entity, writer->history.writer, writer->heartbeat_count};
}

__attribute__((always_inline)) static inline void add_heartbeat(wb_rtps_writer *writer,
                                                                const wb_rtps_reader_proxy *reader)
{
    writer->heartbeat_count++;
    wb_rtps_add_heartbeat(writer->outbox, control_for(writer, reader),
                          wb_rtps_writer_first_for(writer, reader), writer->unsent - 1);
}

/* Gives the number of pieces that the sample went in. */
static inline uint32_t add_sample(wb_rtps_writer *writer, const wb_rtps_reader_proxy *reader,
                                  int64_t sequence)
{
    const uint32_t fragments = wb_rtps_history_at(&writer->history, sequence)->fragments;
    wb_rtps_history_send(&writer->history, writer->outbox, reader->guid.entity, sequence, 0,
                         fragments);
    return WB_MAX(fragments, 1);
}

static bool is_quiet(const wb_rtps_writer *writer, int64_t now_ns)
{
    return WB_UNLIKELY(writer->config.quiet_ns != 0) && now_ns >= writer->quiet_from_ns;
}

static bool heartbeat_rides_along(const wb_rtps_writer *writer, int64_t now_ns)
{
    const wb_rtps_writer_config *config = &writer->config;
    const bool filling =
        (writer->unsent - writer->unannounced) * HEARTBEATS_PER_HISTORY >= config->depth;
    if (is_quiet(writer, now_ns)) {
        return (filling && config->keep != WB_RTPS_KEEP_LAST) ||
               wb_rtps_writer_audience(writer) < writer->reader_count;
    }
    return filling || now_ns - writer->announced_ns >= PERIODS_PER_HEARTBEAT * writer->period_ns;
}

__attribute__((always_inline)) static inline void send_from(wb_rtps_writer *writer,
                                                            const wb_rtps_reader_proxy *reader,
                                                            int64_t first, int64_t end,
                                                            bool announce)
{
    wb_rtps_outbox_begin(writer->outbox, &reader->route);
    for (int64_t sequence = first; sequence < end; sequence++) {
        add_sample(writer, reader, sequence);
    }
    if (announce) {
        add_heartbeat(writer, reader);
    }
    wb_rtps_outbox_send(writer->outbox);
}

/* Not inlined, so that the compiler spends its inlining on the loop over readers. */
__attribute__((noinline)) static void send_to_group(wb_rtps_writer *writer, int64_t first,
                                                    bool announce)
{
    send_from(writer, &writer->group, first, writer->unsent,
              announce && writer->reliable_count > 0);
}

/* Sends what was held back, and a heartbeat with it if one is due or `announce` asks for it. */
static void send_new(wb_rtps_writer *writer, bool announce, int64_t now_ns)
{
    const wb_rtps_writer_config *config = &writer->config;
    const int64_t first = writer->unsent;
    const int64_t end = writer->unsent = writer->history.next;
    announce = announce || heartbeat_rides_along(writer, now_ns);
    for (uint32_t at = 0; at < writer->reader_count; at++) {
        const wb_rtps_reader_proxy *reader = &writer->readers[at];
        if (WB_LIKELY(!reader->in_group && !reader->paced)) {
            send_from(writer, reader, first, end, announce && reader->reliable);
        }
    }
    if (WB_UNLIKELY(writer->group_count > 0)) {
        send_to_group(writer, first, announce);
    }
    if (WB_UNLIKELY(writer->paced_count > 0)) {
        wb_rtps_paced_send(writer, now_ns);
    }
    if (announce) {
        writer->unannounced = writer->unsent;
        writer->announced_ns = now_ns;
    }
    if (writer->reliable_count == 0) {
        forget_acknowledged(writer);
    } else {
        writer->pause_ns = writer->period_ns;
        writer->heartbeat_due_ns =
            now_ns + (is_quiet(writer, now_ns) ? WB_MAX(config->quiet_ns, writer->pause_ns)
                                               : writer->pause_ns);
    }
}

void wb_rtps_writer_flush(wb_rtps_writer *writer, int64_t now_ns)
{
    if (wb_rtps_writer_holds_back(writer)) {
        send_new(writer, false, now_ns);
    }
}

bool wb_rtps_writer_write(wb_rtps_writer *writer, const wb_rtps_payload *payload, uint64_t stamp,
                          int64_t now_ns)
{
    wb_rtps_history *history = &writer->history;
    if (writer->config.keep == WB_RTPS_KEEP_LAST && wb_rtps_writer_is_full(writer)) {
        wb_rtps_history_trim(history, history->first + 1);
    }
    const size_t edge_bytes = writer->config.sends_first ? writer->outbox->datagram_bytes : 0;
    if (!wb_rtps_history_add(history, payload, stamp, edge_bytes)) {
        if (writer->unannounced < history->next) {
            send_new(writer, true, now_ns);
        }
        writer->heartbeat_due_ns = WB_MIN(writer->heartbeat_due_ns, now_ns + writer->pause_ns);
        return false;
    }
    /* A batch is at most a part of the history, so that the rest can be in flight meanwhile, and so
     * that keep-last never loses an unsent sample. */
    const int64_t held = history->next - writer->unsent;
    if (held >= writer->config.batch || held * HEARTBEATS_PER_HISTORY >= history->depth) {
        send_new(writer, false, now_ns);
    }
    if (WB_UNLIKELY(history->loan.bytes != NULL)) {
        wb_rtps_history_end_loan(history, payload, edge_bytes);
    }
    return true;
}

static void note_progress(wb_rtps_writer *writer, int64_t now_ns)
{
    forget_acknowledged(writer);
    writer->pause_ns = writer->period_ns;
    if (writer->config.quiet_ns != 0 && writer->history.first == writer->unsent &&
        wb_rtps_writer_audience(writer) == writer->reader_count) {
        writer->heartbeat_due_ns = WB_RTPS_NEVER;
    } else if (!is_quiet(writer, now_ns)) {
        writer->heartbeat_due_ns = now_ns + writer->pause_ns;
    }
}

/* The repair may be lost too, and that must not wait for a quiet writer's long silence. */
static void note_loss(wb_rtps_writer *writer, int64_t now_ns)
{
    if (is_quiet(writer, now_ns)) {
        writer->heartbeat_due_ns = WB_MIN(writer->heartbeat_due_ns, now_ns + writer->period_ns);
    }
    writer->quiet_from_ns = now_ns + LOSS_MEMORY_NS;
}

static void take_acknack(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader,
                         const wb_rtps_submessage *acknack, int64_t now_ns)
{
    const wb_rtps_set *set = &acknack->set;
    if (set->base > writer->unsent ||
        (reader->in_step && acknack->count == reader->acknack_count)) {
        return;
    }
    reader->acknack_count = acknack->count;
    /* A reader's unprompted first ACKNACK is not final, and neither has nor asks for anything. */
    reader->in_step |= acknack->final || set->base > 1 || set->span > 0;
    if (set->base > reader->unacked) {
        reader->unacked = set->base;
        note_progress(writer, now_ns);
    }
    if (WB_UNLIKELY(reader->pacer != NULL) && wb_rtps_paced_take(writer, reader, acknack)) {
        return;
    }
    /* Only the latest request is served, so a flood of them costs one repair. */
    if (set->span > 0) {
        reader->requested = *set;
        note_loss(writer, now_ns);
    }
    if (set->span > 0 || !reader->in_step) {
        reader->owed_heartbeat = writer->owes_answers = true;
    }
}

static void repair_fragments(wb_rtps_writer *writer, const wb_rtps_reader_proxy *reader,
                             int64_t sequence, const wb_rtps_set *set)
{
    const int64_t fragments = wb_rtps_history_at(&writer->history, sequence)->fragments;
    const int64_t span = WB_MIN((int64_t)set->span, fragments - set->base + 1);
    for (uint32_t first = 0; first < span; first++) {
        uint32_t end = first;
        while (end < span && wb_rtps_set_has(set, end)) {
            end++;
        }
        if (end > first) {
            const uint32_t offset = (uint32_t)set->base - 1;
            wb_rtps_history_send(&writer->history, writer->outbox, reader->guid.entity, sequence,
                                 offset + first, offset + end);
            writer->repairs += end - first;
            first = end;
        }
    }
}

static void take_nack_frag(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader,
                           const wb_rtps_submessage *nack, int64_t now_ns)
{
    if (nack->sequence >= writer->unsent || nack->count == reader->nack_frag_count) {
        return;
    }
    reader->nack_frag_count = nack->count;
    if (reader->pacer != NULL && wb_rtps_paced_take(writer, reader, nack)) {
        return;
    }
    note_loss(writer, now_ns);
    reader->owed_heartbeat = writer->owes_answers = true;
    wb_rtps_outbox_begin(writer->outbox, &reader->route);
    const int64_t available = wb_rtps_writer_first_for(writer, reader);
    if (nack->sequence < available) {
        wb_rtps_add_gap(writer->outbox, control_for(writer, reader), nack->sequence, available);
    } else {
        repair_fragments(writer, reader, nack->sequence, &nack->set);
    }
    wb_rtps_outbox_send(writer->outbox);
}

void wb_rtps_writer_receive(wb_rtps_writer *writer, const wb_rtps_submessage *submessage,
                            int64_t now_ns)
{
    wb_rtps_reader_proxy *reader = find_reader(writer, submessage->source, submessage->reader);
    if (reader == NULL || !reader->reliable || reader->guid.entity != submessage->reader) {
        return;
    }
    if (submessage->kind == WB_RTPS_ACKNACK) {
        take_acknack(writer, reader, submessage, now_ns);
    } else if (submessage->kind == WB_RTPS_NACK_FRAG) {
        take_nack_frag(writer, reader, submessage, now_ns);
    } else if (reader->pacer != NULL) {
        wb_rtps_paced_take_echo(writer, reader, &submessage->probe, now_ns);
    }
}

static void repair_samples(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader)
{
    const wb_rtps_set *set = &reader->requested;
    const int64_t available = wb_rtps_writer_first_for(writer, reader);
    const int64_t first = WB_MAX(set->base, reader->unacked);
    const int64_t end = WB_MIN(set->base + set->span, writer->unsent);
    if (set->span > 0 && set->base >= 1 && set->base < available) {
        wb_rtps_add_gap(writer->outbox, control_for(writer, reader), set->base, available);
    }
    for (int64_t sequence = WB_MAX(first, available); sequence < end; sequence++) {
        if (wb_rtps_set_has(set, (uint32_t)(sequence - set->base))) {
            writer->repairs += add_sample(writer, reader, sequence);
        }
    }
    reader->requested.span = 0;
}

/* Each repair ends in a heartbeat, so the reader says at once if that was lost too. */
static void answer_readers(wb_rtps_writer *writer, int64_t now_ns)
{
    for (uint32_t at = 0; at < writer->reader_count; at++) {
        wb_rtps_reader_proxy *reader = &writer->readers[at];
        if (reader->owed_heartbeat && !reader->paced) {
            reader->owed_heartbeat = false;
            wb_rtps_outbox_begin(writer->outbox, &reader->route);
            repair_samples(writer, reader);
            if (reader->pacer != NULL) {
                wb_rtps_paced_add_probe(writer, reader, now_ns);
            }
            add_heartbeat(writer, reader);
            wb_rtps_outbox_send(writer->outbox);
        }
    }
    writer->owes_answers = false;
}

static void prompt_laggards(wb_rtps_writer *writer, int64_t now_ns)
{
    writer->heartbeat_due_ns = WB_RTPS_NEVER;
    if (writer->pause_ns < LONGEST_PAUSE_NS) {
        writer->pause_ns = WB_MIN(2 * writer->pause_ns, LONGEST_PAUSE_NS);
    }
    for (uint32_t at = 0; at < writer->reader_count; at++) {
        wb_rtps_reader_proxy *reader = &writer->readers[at];
        if (reader->reliable && !reader->paced &&
            (!reader->in_step || reader->unacked < writer->unsent)) {
            reader->owed_heartbeat = writer->owes_answers = true;
            writer->heartbeat_due_ns = now_ns + writer->pause_ns;
        }
    }
    writer->unannounced = writer->unsent;
    writer->announced_ns = now_ns;
}

int64_t wb_rtps_writer_advance(wb_rtps_writer *writer, int64_t now_ns)
{
    if (now_ns >= writer->heartbeat_due_ns) {
        prompt_laggards(writer, now_ns);
    }
    if (writer->owes_answers) {
        answer_readers(writer, now_ns);
    }
    if (WB_UNLIKELY(writer->paced_count > 0)) {
        return wb_rtps_paced_advance(writer, now_ns);
    }
    return writer->heartbeat_due_ns;
}
