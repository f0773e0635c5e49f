/* A writer and a reader, for pairs and nodes alike. Over UDP samples are taken in their serialised
 * form, which saves the copy that deserialising them would make. */
#ifndef WB_PLUGINS_CYCLONEDDS_PORTS_H
#define WB_PLUGINS_CYCLONEDDS_PORTS_H

#include "cyclonedds/domain.h"

#include <dds/ddsi/ddsi_serdata.h>
#include <keyed_seq.h>

enum { CYCLONE_TAKE_AT_ONCE = 64 };

typedef struct cyclone_writer {
    const link_plan *plan;
    dds_entity_t entity;
    uint32_t written;
    uint32_t unflushed;
} cyclone_writer;

typedef struct cyclone_reader {
    const link_plan *plan;
    dds_entity_t entity;
    int32_t at_once;
    int32_t taken_count;
    int32_t next; /* of those taken, the one to lend */
    struct ddsi_serdata *taken[CYCLONE_TAKE_AT_ONCE];
    dds_sample_info_t infos[CYCLONE_TAKE_AT_ONCE];
    ddsrt_iovec_t lent;
    KeyedSeq copied; /* over iceoryx, where a sample has no serialised form to lend */
} cyclone_reader;

wb_status cyclone_writer_open(cyclone_writer *self, const link_plan *plan, dds_entity_t participant,
                              const link_topic *topic);
wb_status cyclone_write(cyclone_writer *self, const void *bytes, size_t length);
void cyclone_writer_flush(cyclone_writer *self);

/* It wakes `wait_set`, unless that is 0, with `id`. */
wb_status cyclone_reader_open(cyclone_reader *self, const link_plan *plan, dds_entity_t participant,
                              const link_topic *topic, dds_entity_t wait_set, dds_attach_t id);
/* Lends the next message, without waiting. */
wb_status cyclone_take(cyclone_reader *self, wb_message *message);
void cyclone_reader_release(cyclone_reader *self);
/* Comes before the domain is deleted. The reader may be all zero. */
void cyclone_reader_close(cyclone_reader *self);

/* After a take that emptied the reader, the wait set knows whether more has come. */
static inline bool cyclone_reader_is_drained(const cyclone_reader *self)
{
    return !self->plan->over_shm && self->next == self->taken_count &&
           self->taken_count < self->at_once;
}

#endif
