#include "runner/exchange.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void make_run_id(char run_id[WB_RUN_ID_MAX])
{
    uint64_t bits;
    arc4random_buf(&bits, sizeof bits);
    snprintf(run_id, WB_RUN_ID_MAX, "%012" PRIx64, bits >> 16);
}

static wb_status take_report(wb_agents *agents, wb_role role, wb_outcome *outcome, wb_error *error)
{
    const json_t *report;
    WB_TRY(wb_agents_await(agents, role, "report", &report, error));
    outcome->reports[role] = json_incref((json_t *)report);
    return WB_OK;
}

static wb_status join_ends(wb_agents *agents, wb_outcome *outcome, wb_error *error)
{
    json_t *orders[2] = {NULL, NULL};
    const json_t *message = NULL;
    wb_status status = WB_OK;
    for (int role = WB_RESPONDER; status == WB_OK && role >= WB_INITIATOR; role--) {
        wb_agents_send(agents, (wb_role)role, wb_message_new("open"));
        status = wb_agents_await(agents, (wb_role)role, "opened", &message, error);
        if (status == WB_OK) {
            orders[!role] = json_pack("{ss ss}", "type", "connect", "address",
                                      wb_json_text(message, "address"));
        }
        if (status == WB_OK && role == WB_RESPONDER) {
            outcome->medium = (wb_medium)WB_MIN(wb_json_count(message, "medium"), WB_MEDIUM_NONE);
            snprintf(outcome->address, WB_ADDRESS_MAX, "%s", wb_json_text(message, "address"));
        }
    }
    if (status != WB_OK) {
        json_decref(orders[WB_INITIATOR]);
        return status;
    }
    wb_agents_send(agents, WB_RESPONDER, orders[WB_RESPONDER]);
    wb_agents_send(agents, WB_INITIATOR, orders[WB_INITIATOR]);
    WB_TRY(wb_agents_await(agents, WB_RESPONDER, "ready", &message, error));
    return wb_agents_await(agents, WB_INITIATOR, "ready", &message, error);
}

static wb_status conduct(wb_agents *agents, wb_job *job, wb_outcome *outcome, wb_error *error)
{
    job->role = WB_INITIATOR;
    wb_agents_start_worker(agents, WB_INITIATOR, wb_job_describe(job));
    if (job->alone) {
        return take_report(agents, WB_INITIATOR, outcome, error);
    }
    job->role = WB_RESPONDER;
    wb_agents_start_worker(agents, WB_RESPONDER, wb_job_describe(job));
    WB_TRY(join_ends(agents, outcome, error));
    outcome->joined = true;
    wb_agents_send(agents, WB_INITIATOR, wb_message_new("go"));
    wb_agents_send(agents, WB_RESPONDER, wb_message_new("go"));
    WB_TRY(take_report(agents, WB_INITIATOR, outcome, error));
    wb_agents_send(agents, WB_RESPONDER, wb_message_new("finish"));
    return take_report(agents, WB_RESPONDER, outcome, error);
}

wb_status wb_exchange_measure(wb_agents *agents, wb_job *job, wb_outcome *outcome, wb_error *error)
{
    make_run_id(job->run_id);
    return wb_agents_stop_workers(agents, conduct(agents, job, outcome, error), error);
}

void wb_outcome_free(wb_outcome *outcome)
{
    json_decref(outcome->reports[WB_INITIATOR]);
    json_decref(outcome->reports[WB_RESPONDER]);
}

wb_status wb_exchange_describe(wb_agents *agents, wb_role role, const char *name,
                               json_t **description, wb_error *error)
{
    char run_id[WB_RUN_ID_MAX];
    make_run_id(run_id);
    wb_agents_start_worker(agents, role,
                           json_pack("{ss so ss sb}", "type", "start", "describe",
                                     wb_json_string(name), "run_id", run_id, "responder",
                                     role == WB_RESPONDER));
    wb_outcome outcome = {0};
    const wb_status status =
        wb_agents_stop_workers(agents, take_report(agents, role, &outcome, error), error);
    if (status == WB_OK) {
        *description = json_incref(json_object_get(outcome.reports[role], "transport"));
    }
    wb_outcome_free(&outcome);
    return status;
}
