#include "protocol/rtps/reader.h"

#include "protocol/rtps/encode.h"

#include <stdlib.h>

#define LONGEST_NACK_DELAY_NS WB_MS

/* Bounds the size of one answer, and the repairs that it sets off. */
enum { MOST_NACK_FRAGS = 64 };

void wb_rtps_reader_init(wb_rtps_reader *reader, uint32_t entity,
                         const wb_rtps_reader_config *config, wb_rtps_outbox *outbox)
{
    *reader = (wb_rtps_reader){.config = *config, .entity = entity, .outbox = outbox};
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

void wb_rtps_reader_match(wb_rtps_reader *reader, const wb_rtps_guid *writer,
                          const wb_rtps_locator *at, bool reliable)
{
    if (reader->writer_count == WB_RTPS_MAX_WRITERS ||
        find_writer(reader, &writer->prefix, writer->entity) != NULL) {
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

static void take_data(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer,
                      const wb_rtps_submessage *data)
{
    const wb_rtps_outcome outcome = wb_rtps_assembly_add(&writer->assembly, data);
    reader->outcomes[outcome]++;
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

static void take_heartbeat(wb_rtps_writer_proxy *writer, const wb_rtps_submessage *heartbeat,
                           int64_t now_ns)
{
    if (writer->heard && heartbeat->count == writer->heartbeat_count) {
        return;
    }
    wb_rtps_assembly_give_up(&writer->assembly, 1, heartbeat->sequence);
    if (!heartbeat->final || !writer->heard || heartbeat->last >= writer->assembly.expected) {
        writer->asked_ns = WB_MIN(writer->asked_ns, now_ns);
    }
    writer->heard = true;
    writer->heartbeat_count = heartbeat->count;
    writer->announced = heartbeat->last;
}

static void take_heartbeat_frag(wb_rtps_writer_proxy *writer, const wb_rtps_submessage *heartbeat,
                                int64_t now_ns)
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
        writer->asked_ns = WB_MIN(writer->asked_ns, now_ns);
    }
}

bool wb_rtps_reader_receive(wb_rtps_reader *reader, const wb_rtps_submessage *submessage,
                            int64_t now_ns)
{
    wb_rtps_writer_proxy *writer = find_writer(reader, submessage->source, submessage->writer);
    if (writer == NULL) {
        return false;
    }
    if (submessage->kind == WB_RTPS_DATA || submessage->kind == WB_RTPS_DATA_FRAG) {
        take_data(reader, writer, submessage);
    } else if (!writer->assembly.reliable) {
        return true;
    } else if (submessage->kind == WB_RTPS_GAP) {
        take_gap(&writer->assembly, submessage);
    } else if (submessage->kind == WB_RTPS_HEARTBEAT) {
        take_heartbeat(writer, submessage, now_ns);
    } else {
        take_heartbeat_frag(writer, submessage, now_ns);
    }
    return true;
}

static wb_rtps_control next_control(const wb_rtps_reader *reader, wb_rtps_writer_proxy *writer)
{
    return (wb_rtps_control){reader->entity, writer->guid.entity, ++writer->answer_count};
}

/* Asks for what is missing of the first `available` fragments. Gives what is left of `budget`. */
static uint32_t ask_for_fragments(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer,
                                  const wb_rtps_sample *sample, uint32_t available, uint32_t budget)
{
    uint32_t fragment = 0;
    while (fragment < available && budget > 0) {
        if (wb_rtps_sample_has(sample, fragment)) {
            fragment++;
            continue;
        }
        wb_rtps_set missing = {.base = fragment + 1};
        for (const uint32_t end = WB_MIN(fragment + WB_RTPS_SET_BITS, available); fragment < end;
             fragment++) {
            if (!wb_rtps_sample_has(sample, fragment)) {
                wb_rtps_set_add(&missing, fragment + 1);
            }
        }
        wb_rtps_add_nack_frag(reader->outbox, next_control(reader, writer), sample->sequence,
                              &missing);
        budget--;
    }
    return budget;
}

/* Acknowledges what is in order, and asks for what is missing before `end`: whole samples in the
 * ACKNACK, and the rest of those that were begun in NACK_FRAGs. */
static void answer(wb_rtps_reader *reader, wb_rtps_writer_proxy *writer, int64_t end)
{
    const wb_rtps_assembly *assembly = &writer->assembly;
    wb_rtps_set missing = {.base = assembly->expected};
    end = WB_MIN(end, missing.base + WB_RTPS_SET_BITS);
    for (int64_t sequence = missing.base; sequence < end; sequence++) {
        if (sequence <= writer->announced && wb_rtps_assembly_find(assembly, sequence) == NULL) {
            wb_rtps_set_add(&missing, sequence);
        }
    }
    wb_rtps_outbox_begin(reader->outbox, &writer->route);
    wb_rtps_add_acknack(reader->outbox, next_control(reader, writer), &missing, writer->heard);

    uint32_t budget = MOST_NACK_FRAGS;
    for (int64_t sequence = missing.base; sequence < end; sequence++) {
        const wb_rtps_sample *sample = wb_rtps_assembly_find(assembly, sequence);
        if (sample != NULL && sample->missing > 0) {
            const uint32_t available = sequence > writer->announced && sequence == writer->partial
                                           ? WB_MIN(writer->partial_fragments, sample->fragments)
                                           : sample->fragments;
            budget = ask_for_fragments(reader, writer, sample, available, budget);
        }
    }
    wb_rtps_outbox_send(reader->outbox);
}

int64_t wb_rtps_reader_advance(wb_rtps_reader *reader, bool drained, int64_t now_ns)
{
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
    return due_ns;
}

const wb_rtps_sample *wb_rtps_reader_peek(wb_rtps_reader *reader)
{
    for (uint32_t tried = 0; tried < reader->writer_count; tried++) {
        const wb_rtps_sample *sample = reader->writers[reader->turn]->assembly.ready;
        if (sample != NULL) {
            return sample;
        }
        reader->turn = reader->turn + 1 < reader->writer_count ? reader->turn + 1 : 0;
    }
    return NULL;
}

void wb_rtps_reader_release(wb_rtps_reader *reader)
{
    const uint32_t at = reader->turn;
    wb_rtps_writer_proxy *writer = reader->writers[at];
    wb_rtps_assembly_release(&writer->assembly);
    reader->turn = at + 1 < reader->writer_count ? at + 1 : 0;
    if (writer->assembly.ready != NULL) {
        return;
    }
    if (writer->gone) {
        remove_writer(reader, at);
    } else if (writer->overflowed) {
        writer->overflowed = false;
        writer->asked_ns = writer->assembly.reliable ? 0 : WB_RTPS_NEVER;
    }
}
