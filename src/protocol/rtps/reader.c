#include "protocol/rtps/reader.h"

#include "protocol/rtps/encode.h"

#include <stdlib.h>

#define LONGEST_NACK_DELAY_NS WB_MS
#define UNPROMPTED_PAUSE_NS (4 * WB_MS)

/* Bounds the size of one answer, and the repairs that it sets off. */
enum { MOST_NACK_FRAGS = 64 };

/* While a backlog is being read, so that the writer refills it before it runs out. */
enum { ACKNOWLEDGEMENTS_PER_DEPTH = 4 };

void wb_rtps_reader_init(wb_rtps_reader *reader, uint32_t entity,
                         const wb_rtps_reader_config *config, wb_rtps_outbox *outbox)
{
    *reader = (wb_rtps_reader){.config = *config, .entity = entity, .outbox = outbox};
    if (config->max_writers == 0) {
        reader->config.max_writers = WB_RTPS_MAX_WRITERS;
    }
    if (config->repair_fragments == 0) {
        reader->config.repair_fragments = MOST_NACK_FRAGS * WB_RTPS_SET_BITS;
    }
}

static void remove_writer(wb_rtps_reader *reader, uint32_t at)
{
    wb_rtps_assembly_destroy(&reader->writers[at]->assembly);
    free(reader->writers[at]);
    reader->writers[at] = reader->writers[--reader->writer_count];
    if (reader->turn == reader->writer_count) {
        reader->turn = at < reader->writer_count ? at : 0;
    }
}

void wb_rtps_reader_destroy(wb_rtps_reader *reader)
{
    while (reader->writer_count > 0) {
        remove_writer(reader, 0);
    }
    free(reader->writers);
}

static wb_rtps_writer_proxy *find_writer(const wb_rtps_reader *reader, const wb_rtps_prefix *prefix,
                                         uint32_t entity)
{
    for (uint32_t at = 0; at < reader->writer_count; at++) {
        wb_rtps_writer_proxy *writer = reader->writers[at];
        if (wb_rtps_guid_is(&writer->guid, prefix, entity) && !writer->gone) {
            return writer;
        }
    }
    return NULL;
}

bool wb_rtps_reader_is_matched(const wb_rtps_reader *reader, const wb_rtps_guid *writer)
{
    return find_writer(reader, &writer->prefix, writer->entity) != NULL;
}

uint32_t wb_rtps_reader_sources(const wb_rtps_reader *reader)
{
    uint32_t sources = 0;
    for (uint32_t at = 0; at < reader->writer_count; at++) {
        sources += !reader->writers[at]->gone;
    }
    return sources;
}

static void owe_answer(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer, int64_t since_ns)
{
    writer->asked_ns = WB_MIN(writer->asked_ns, since_ns);
    reader->owes_answers = true;
}

void wb_rtps_reader_match(wb_rtps_reader *reader, const wb_rtps_guid *writer,
                          const wb_rtps_locator *at, bool reliable)
{
    if (reader->writers == NULL) {
        reader->writers = calloc(reader->config.max_writers, sizeof(wb_rtps_writer_proxy *));
    }
    if (reader->writers == NULL || reader->writer_count == reader->config.max_writers ||
        wb_rtps_reader_is_matched(reader, writer)) {
        return;
    }
    wb_rtps_writer_proxy *proxy = malloc(sizeof *proxy);
    if (proxy == NULL) {
        return;
    }
    /* An unprompted answer makes the writer send its first heartbeat sooner. */
    *proxy =
        (wb_rtps_writer_proxy){.guid = *writer,
                               .route = wb_rtps_outbox_route(reader->outbox, &writer->prefix, at),
                               .asked_ns = reliable ? 0 : WB_RTPS_NEVER};
    reader->writers[reader->writer_count++] = proxy;
    reader->owes_answers |= reliable;
    if (!wb_rtps_assembly_init(&proxy->assembly, reliable, reader->config.depth,
                               reader->config.max_sample_bytes)) {
        remove_writer(reader, reader->writer_count - 1);
    }
}

void wb_rtps_reader_unmatch(wb_rtps_reader *reader, const wb_rtps_prefix *prefix, uint32_t entity)
{
    for (uint32_t at = reader->writer_count; at-- > 0;) {
        wb_rtps_writer_proxy *writer = reader->writers[at];
        if (wb_rtps_guid_is(&writer->guid, prefix, entity)) {
            writer->gone = true;
            writer->asked_ns = WB_RTPS_NEVER;
            if (writer->assembly.ready == NULL) {
                remove_writer(reader, at);
            }
        }
    }
}

/* A writer sends in order, so it has sent all that comes before `sequence`. */
static void notice_loss(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer, int64_t sequence,
                        int64_t now_ns)
{
    if (reader->config.asks_unprompted && writer->assembly.reliable &&
        sequence > writer->furthest && now_ns >= writer->ask_again_ns) {
        writer->announced = WB_MAX(writer->announced, sequence - 1);
        writer->ask_again_ns = now_ns + UNPROMPTED_PAUSE_NS;
        owe_answer(reader, writer, now_ns);
    }
}

static void take_data(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer,
                      const wb_rtps_submessage *data, int64_t now_ns)
{
    const wb_rtps_outcome outcome = wb_rtps_assembly_add(&writer->assembly, data);
    reader->outcomes[outcome]++;
    writer->received_bytes +=
        data->payload_bytes +
        (data->kind == WB_RTPS_DATA ? WB_RTPS_INFO_TS_BYTES + WB_RTPS_DATA_BYTES : 0);
    if (WB_UNLIKELY(data->sequence > writer->assembly.expected)) {
        notice_loss(reader, writer, data->sequence, now_ns);
    }
    if (WB_UNLIKELY(outcome != WB_RTPS_TAKEN)) {
        writer->overflowed |= outcome == WB_RTPS_NO_ROOM && writer->assembly.ready != NULL;
        return;
    }
    const uint32_t fragment = data->kind == WB_RTPS_DATA_FRAG ? data->first_fragment : 0;
    if (data->sequence < writer->furthest ||
        (data->sequence == writer->furthest && fragment < writer->furthest_fragment)) {
        reader->reordered++;
    } else {
        writer->furthest = data->sequence;
        writer->furthest_fragment = fragment;
    }
}

static void take_gap(wb_rtps_assembly *assembly, const wb_rtps_submessage *gap)
{
    wb_rtps_assembly_give_up(assembly, gap->sequence, gap->set.base);
    for (uint32_t offset = 0; offset < gap->set.span; offset++) {
        if (wb_rtps_set_has(&gap->set, offset)) {
            wb_rtps_assembly_give_up(assembly, gap->set.base + offset, gap->set.base + offset + 1);
        }
    }
}

static void take_heartbeat(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer,
                           const wb_rtps_submessage *heartbeat, int64_t now_ns)
{
    if (writer->heard && heartbeat->count == writer->heartbeat_count) {
        return;
    }
    wb_rtps_assembly_give_up(&writer->assembly, 1, heartbeat->sequence);
    const bool answered_on_reading = reader->config.acknowledges_reads &&
                                     wb_rtps_assembly_unread(&writer->assembly) <= heartbeat->last;
    if (!writer->heard || heartbeat->last >= writer->assembly.expected ||
        !(heartbeat->final || answered_on_reading)) {
        owe_answer(reader, writer, now_ns);
    }
    writer->heard = true;
    writer->heartbeat_count = heartbeat->count;
    writer->announced = heartbeat->last;
}

static void take_heartbeat_frag(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer,
                                const wb_rtps_submessage *heartbeat, int64_t now_ns)
{
    const wb_rtps_assembly *assembly = &writer->assembly;
    if (heartbeat->sequence < assembly->expected) {
        return;
    }
    writer->partial = heartbeat->sequence;
    writer->partial_fragments = (uint32_t)heartbeat->last;
    /* Cyclone DDS sends one after every few fragments, so only a loss is worth an answer. */
    const wb_rtps_sample *sample = wb_rtps_assembly_find(assembly, heartbeat->sequence);
    if (sample != NULL && sample->missing > 0 &&
        sample->fragments - sample->missing < writer->partial_fragments) {
        owe_answer(reader, writer, now_ns);
    }
}

static void take_probe(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer,
                       const wb_rtps_submessage *probe, int64_t now_ns)
{
    writer->echo = probe->probe;
    writer->echo.received_bytes = writer->received_bytes;
    if (probe->count > 0) {
        writer->partial = probe->sequence;
        writer->partial_fragments = probe->count;
    }
    owe_answer(reader, writer, now_ns);
}

static bool acknowledgement_is_due(const wb_rtps_reader *reader, const wb_rtps_writer_proxy *writer)
{
    const int64_t unread = wb_rtps_assembly_unread(&writer->assembly);
    return writer->announced >= WB_MAX(writer->acknowledged, 1) &&
           (unread > writer->announced ||
            unread - writer->acknowledged >= reader->config.depth / ACKNOWLEDGEMENTS_PER_DEPTH);
}

/* Frees the oldest ready sample of that writer. */
static inline void release_from(wb_rtps_reader *reader, uint32_t at)
{
    wb_rtps_writer_proxy *writer = reader->writers[at];
    wb_rtps_assembly_release(&writer->assembly);
    reader->ready_count--;
    if (reader->config.acknowledges_reads && !writer->gone &&
        acknowledgement_is_due(reader, writer)) {
        owe_answer(reader, writer, 0);
    }
    if (writer->assembly.ready != NULL) {
        return;
    }
    if (writer->gone) {
        remove_writer(reader, at);
    } else if (writer->overflowed) {
        writer->overflowed = false;
        if (writer->assembly.reliable) {
            owe_answer(reader, writer, 0);
        }
    }
}

/* Between writers, the time of writing decides. */
static void drop_oldest(wb_rtps_reader *reader)
{
    uint32_t oldest = 0;
    uint64_t stamp = UINT64_MAX;
    for (uint32_t at = 0; at < reader->writer_count; at++) {
        const wb_rtps_sample *sample = reader->writers[at]->assembly.ready;
        if (sample != NULL && sample->stamp <= stamp) {
            oldest = at;
            stamp = sample->stamp;
        }
    }
    release_from(reader, oldest);
}

bool wb_rtps_reader_receive(wb_rtps_reader *reader, const wb_rtps_submessage *submessage,
                            int64_t now_ns)
{
    wb_rtps_writer_proxy *writer = find_writer(reader, submessage->source, submessage->writer);
    if (writer == NULL) {
        return false;
    }
    const uint32_t ready_before = writer->assembly.ready_count;
    if (submessage->kind == WB_RTPS_DATA || submessage->kind == WB_RTPS_DATA_FRAG) {
        take_data(reader, writer, submessage, now_ns);
    } else if (!writer->assembly.reliable) {
        return true;
    } else if (submessage->kind == WB_RTPS_GAP) {
        take_gap(&writer->assembly, submessage);
    } else if (submessage->kind == WB_RTPS_HEARTBEAT) {
        take_heartbeat(reader, writer, submessage, now_ns);
    } else if (submessage->kind == WB_RTPS_PROBE) {
        take_probe(reader, writer, submessage, now_ns);
    } else {
        take_heartbeat_frag(reader, writer, submessage, now_ns);
    }
    reader->ready_count += writer->assembly.ready_count - ready_before;
    while (reader->config.keep_last != 0 && reader->ready_count > reader->config.keep_last) {
        drop_oldest(reader);
    }
    return true;
}

static wb_rtps_control next_control(const wb_rtps_reader *reader, wb_rtps_writer_proxy *writer)
{
    return (wb_rtps_control){reader->entity, writer->guid.entity, ++writer->answer_count};
}

/* What one answer may still ask for. */
typedef struct allowance {
    uint32_t submessages;
    uint32_t fragments;
} allowance;

/* Asks for what is missing of the first `available` fragments. */
static void ask_for_fragments(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer,
                              const wb_rtps_sample *sample, uint32_t available, allowance *left)
{
    uint32_t fragment = 0;
    while (fragment < available && left->submessages > 0 && left->fragments > 0) {
        if (wb_rtps_sample_has(sample, fragment)) {
            fragment++;
            continue;
        }
        wb_rtps_set missing = {.base = fragment + 1};
        for (const uint32_t end = WB_MIN(fragment + WB_RTPS_SET_BITS, available);
             fragment < end && left->fragments > 0; fragment++) {
            if (!wb_rtps_sample_has(sample, fragment)) {
                wb_rtps_set_add(&missing, fragment + 1);
                left->fragments--;
            }
        }
        wb_rtps_add_nack_frag(reader->outbox, next_control(reader, writer), sample->sequence,
                              &missing);
        left->submessages--;
    }
}

/* Acknowledges what is in order, and asks for what is missing before `end`: whole samples in the
 * ACKNACK, and the rest of those that were begun in NACK_FRAGs. */
static void answer(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer, int64_t end)
{
    const wb_rtps_assembly *assembly = &writer->assembly;
    writer->acknowledged =
        reader->config.acknowledges_reads ? wb_rtps_assembly_unread(assembly) : assembly->expected;
    wb_rtps_set missing = {.base = writer->acknowledged};
    end = WB_MIN(end, missing.base + WB_RTPS_SET_BITS);
    for (int64_t sequence = assembly->expected; sequence < end; sequence++) {
        if (sequence <= writer->announced && wb_rtps_assembly_find(assembly, sequence) == NULL) {
            wb_rtps_set_add(&missing, sequence);
        }
    }
    wb_rtps_outbox_begin(reader->outbox, &writer->route);
    if (WB_UNLIKELY(writer->echo.number != 0)) {
        wb_rtps_add_probe(reader->outbox, WB_RTPS_ECHO,
                          (wb_rtps_control){reader->entity, writer->guid.entity, 0}, 0,
                          &writer->echo);
        writer->echo.number = 0;
    }
    wb_rtps_add_acknack(reader->outbox, next_control(reader, writer), &missing, writer->heard);

    allowance left = {MOST_NACK_FRAGS, reader->config.repair_fragments};
    for (int64_t sequence = assembly->expected; sequence < end; sequence++) {
        const wb_rtps_sample *sample = wb_rtps_assembly_find(assembly, sequence);
        if (sample != NULL && sample->missing > 0) {
            const uint32_t available = sequence > writer->announced && sequence == writer->partial
                                           ? WB_MIN(writer->partial_fragments, sample->fragments)
                                           : sample->fragments;
            ask_for_fragments(reader, writer, sample, available, &left);
        }
    }
    wb_rtps_outbox_send(reader->outbox);
}

int64_t wb_rtps_reader_advance(wb_rtps_reader *reader, bool drained, int64_t now_ns)
{
    if (!reader->owes_answers) {
        return WB_RTPS_NEVER;
    }
    int64_t due_ns = WB_RTPS_NEVER;
    for (uint32_t at = 0; at < reader->writer_count; at++) {
        wb_rtps_writer_proxy *writer = reader->writers[at];
        if (writer->asked_ns == WB_RTPS_NEVER) {
            continue;
        }
        /* While there is no room, repairs would only be dropped again. */
        const int64_t end = writer->overflowed ? 0 : WB_MAX(writer->announced, writer->partial) + 1;
        const int64_t latest_ns = writer->asked_ns + LONGEST_NACK_DELAY_NS;
        if (drained || end <= writer->assembly.expected || now_ns >= latest_ns) {
            writer->asked_ns = WB_RTPS_NEVER;
            answer(reader, writer, end);
        } else {
            due_ns = now_ns;
        }
    }
    reader->owes_answers = due_ns != WB_RTPS_NEVER;
    return due_ns;
}

const wb_rtps_sample *wb_rtps_reader_peek(wb_rtps_reader *reader)
{
    if (reader->ready_count == 0) {
        return NULL;
    }
    while (reader->writers[reader->turn]->assembly.ready == NULL) {
        reader->turn = reader->turn + 1 < reader->writer_count ? reader->turn + 1 : 0;
    }
    return reader->writers[reader->turn]->assembly.ready;
}

void wb_rtps_reader_release(wb_rtps_reader *reader)
{
    const uint32_t at = reader->turn;
    reader->turn = at + 1 < reader->writer_count ? at + 1 : 0;
    release_from(reader, at);
}
