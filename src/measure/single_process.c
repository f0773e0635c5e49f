#include "measure/single_process.h"

wb_status wb_single_process_join(wb_single_process *self, const wb_transport *table,
                                 wb_subject *subject, wb_pair *pair)
{
    wb_endpoint *initiator = &subject->ends[WB_INITIATOR];
    wb_endpoint *responder = &subject->ends[WB_RESPONDER];
    WB_TRY(wb_endpoint_open(responder, self->context, table, WB_RESPONDER, &subject->tally));
    if (table->medium == WB_MEDIUM_NONE) {
        *pair = (wb_pair){&responder->link, &responder->link};
        return table->connect(responder->link.endpoint, responder->address);
    }
    *pair = (wb_pair){&initiator->link, &responder->link};
    WB_TRY(wb_endpoint_open(initiator, self->context, table, WB_INITIATOR, &subject->tally));
    WB_TRY(table->connect(responder->link.endpoint, initiator->address));
    WB_TRY(table->connect(initiator->link.endpoint, responder->address));
    return wb_endpoint_await_ready(subject->ends, 2);
}

wb_status wb_single_process_join_transport(wb_single_process *self, wb_pair *pair)
{
    wb_transport table;
    WB_TRY(wb_worker_load(self->context, WB_INITIATOR, &table));
    return wb_single_process_join(self, &table, &self->own, pair);
}

static void describe(const wb_single_process *self)
{
    wb_worker_context *context = self->context;
    wb_node_report *report = &context->report;
    const uint32_t batch = self->own.tally.timed_batch;
    wb_tally_describe(context->pool, &self->own.tally, report);
    wb_endpoint_describe(&self->own.ends[WB_INITIATOR], context);
    wb_endpoint_describe(&self->own.ends[WB_RESPONDER], context);
    report->timed = wb_pool_text(context->pool, batch > 1 ? "%s; in batches of %u" : "%s",
                                 self->own.timed, batch);
    report->floor = wb_pool_alloc(context->pool, 1, sizeof *report->floor);
    wb_tally_describe(context->pool, &self->floor.tally, report->floor);
    report->floor->timed = self->floor.timed;
}

wb_status wb_single_process_run(wb_worker_context *context,
                                wb_status (*measure)(wb_single_process *self))
{
    wb_single_process *self = wb_pool_alloc(context->pool, 1, sizeof *self);
    self->context = context;
    const bool started =
        wb_tally_start(&self->own.tally, false) && wb_tally_start(&self->floor.tally, false);
    wb_tally_keep_timeline(&self->own.tally, context->pool, &context->job, NULL, NULL);
    const wb_status status = started ? measure(self) : wb_fail_memory(&context->error);
    if (status == WB_OK) {
        describe(self);
    }
    for (int role = 0; role < 2; role++) {
        wb_endpoint_close(&self->own.ends[role]);
        wb_endpoint_close(&self->floor.ends[role]);
    }
    wb_tally_free(&self->own.tally);
    wb_tally_free(&self->floor.tally);
    return status;
}
