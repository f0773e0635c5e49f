#include "cyclonedds/ports.h"

#include "cyclonedds/settings.h"

/* After 0.10, dds.h has what this header had. */
#if __has_include(<dds/ddsc/dds_loan_api.h>)
#include <dds/ddsc/dds_loan_api.h>
#endif

static dds_qos_t *create_qos(const link_plan *plan, const link_topic *topic)
{
    dds_qos_t *qos = dds_create_qos();
    /* A node's one thread has other topics to serve, so it does not wait for room. */
    dds_qset_reliability(qos,
                         topic->reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT,
                         plan->graph == NULL ? DDS_MSECS(100) : 0);
    dds_qset_history(qos, topic->depth == 0 ? DDS_HISTORY_KEEP_ALL : DDS_HISTORY_KEEP_LAST,
                     topic->depth == 0 ? 1 : topic->depth);
    dds_qset_data_representation(
        qos, 1, (const dds_data_representation_id_t[]){DDS_DATA_REPRESENTATION_XCDR1});
    return qos;
}

wb_status cyclone_writer_open(cyclone_writer *self, const link_plan *plan, dds_entity_t participant,
                              const link_topic *topic)
{
    dds_qos_t *qos = create_qos(plan, topic);
    const dds_entity_t made = dds_create_topic(participant, &KeyedSeq_desc, topic->name, qos, NULL);
#if CYCLONE_BATCHES_BY_QOS
    dds_qset_writer_batching(qos, plan->config->batch > 1);
#endif
    self->plan = plan;
    self->entity = dds_create_writer(participant, made, qos, NULL);
    dds_delete_qos(qos);
    if (self->entity < 0) {
        return cyclone_fail(plan, "make a writer", self->entity);
    }
    if (plan->over_shm && !dds_is_shared_memory_available(self->entity)) {
        return plugin_fail(plan->config, WB_UNSUPPORTED,
                           "Cyclone DDS does not use shared memory with these settings");
    }
    return WB_OK;
}

void cyclone_writer_flush(cyclone_writer *self)
{
    if (self->unflushed > 0) {
        dds_write_flush(self->entity);
        self->unflushed = 0;
    }
}

wb_status cyclone_write(cyclone_writer *self, const void *bytes, size_t length)
{
    const KeyedSeq sample = {.seq = self->written,
                             .baggage = {._length = (uint32_t)length, ._buffer = (uint8_t *)bytes}};
    const dds_return_t code = dds_write(self->entity, &sample);
    if (code != DDS_RETCODE_OK) {
        return code == DDS_RETCODE_TIMEOUT ? WB_AGAIN : cyclone_fail(self->plan, "write", code);
    }
    self->written++;
    const uint32_t batch = self->plan->config->batch;
    if (batch > 1 && ++self->unflushed == batch) {
        cyclone_writer_flush(self);
    }
    return WB_OK;
}

wb_status cyclone_reader_open(cyclone_reader *self, const link_plan *plan, dds_entity_t participant,
                              const link_topic *topic, dds_entity_t wait_set, dds_attach_t id)
{
    dds_qos_t *qos = create_qos(plan, topic);
    const dds_entity_t made = dds_create_topic(participant, &KeyedSeq_desc, topic->name, qos, NULL);
    self->plan = plan;
    /* A sample that was taken ahead could no longer give way to a newer one. */
    self->at_once = plan->graph != NULL && topic->depth != 0 ? 1 : CYCLONE_TAKE_AT_ONCE;
    if (plan->graph != NULL && topic->depth == 0) {
        /* No harness keeps a node within a window, so a slow reader would grow without limit. */
        const int32_t kept = (int32_t)link_window(plan, topic, false) + 1;
        dds_qset_resource_limits(qos, kept, DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED);
    }
    self->entity = dds_create_reader(participant, made, qos, NULL);
    dds_delete_qos(qos);
    /* Each call hands on the error of an entity that it is given. */
    dds_return_t code =
        dds_set_status_mask(self->entity, wait_set != 0 ? DDS_DATA_AVAILABLE_STATUS : 0);
    if (code == DDS_RETCODE_OK && wait_set != 0) {
        code = dds_waitset_attach(wait_set, self->entity, id);
    }
    return code < 0 ? cyclone_fail(plan, "make a reader", code) : WB_OK;
}

static wb_status refill(cyclone_reader *self)
{
    const dds_return_t count =
        self->plan->over_shm ? dds_take(self->entity, (void *[]){&self->copied}, self->infos, 1, 1)
                             : dds_takecdr(self->entity, self->taken, (uint32_t)self->at_once,
                                           self->infos, DDS_ANY_STATE);
    if (count < 0) {
        return cyclone_fail(self->plan, "take", count);
    }
    self->taken_count = count;
    self->next = 0;
    return count > 0 ? WB_OK : WB_AGAIN;
}

static void drop_next(cyclone_reader *self)
{
    if (!self->plan->over_shm) {
        ddsi_serdata_unref(self->taken[self->next]);
    }
    self->next++;
}

wb_status cyclone_take(cyclone_reader *self, wb_message *message)
{
    for (;; drop_next(self)) {
        const wb_status status = self->next == self->taken_count ? refill(self) : WB_OK;
        if (status != WB_OK) {
            return status;
        }
        /* What is no data only tells of the instance's or the writer's state. */
        if (self->infos[self->next].valid_data) {
            break;
        }
    }
    if (self->plan->over_shm) {
        *message = (wb_message){self->copied.baggage._buffer, self->copied.baggage._length};
        return WB_OK;
    }
    const struct ddsi_serdata *sample = self->taken[self->next];
    ddsi_serdata_to_ser_ref(sample, 0, ddsi_serdata_size(sample), &self->lent);
    if (!link_unwrap(self->lent.iov_base, self->lent.iov_len, message)) {
        return plugin_fail(self->plan->config, WB_FAILED, "a sample is no whole KeyedSeq");
    }
    return WB_OK;
}

void cyclone_reader_release(cyclone_reader *self)
{
    if (!self->plan->over_shm) {
        ddsi_serdata_to_ser_unref(self->taken[self->next], &self->lent);
    }
    drop_next(self);
}

void cyclone_reader_close(cyclone_reader *self)
{
    while (self->next < self->taken_count) {
        drop_next(self);
    }
    KeyedSeq_free(&self->copied, DDS_FREE_CONTENTS);
}
