/* One round of a point, as wb_session_measure(): the transport, then its floor. */
#include "runner/exchange.h"
#include "runner/inside.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static uint64_t share_of(uint64_t messages, uint64_t rounds, size_t round)
{
    return WB_MAX(messages / rounds + (round % rounds < messages % rounds), 1);
}

static wb_budget budget_of(const wb_spec *spec, size_t round)
{
    const uint64_t rounds = WB_MAX(spec->rounds, 1);
    if (spec->count > 0) {
        return (wb_budget){.count = share_of(spec->count, rounds, round)};
    }
    if (spec->rate_hz == 0) {
        return (wb_budget){.duration_ns = spec->duration_ns / (int64_t)rounds};
    }
    /* Equal times would each be rounded to whole messages, which at a low rate loses many. */
    const double period_ns = 1e9 / spec->rate_hz;
    const uint64_t messages = (uint64_t)llround((double)spec->duration_ns / period_ns);
    return (wb_budget){.duration_ns =
                           llround((double)share_of(messages, rounds, round) * period_ns)};
}

static const char *cpus_of(const wb_session *session, wb_role role)
{
    const json_t *placement = json_object_get(wb_session_agent(session, role), "placement");
    const char *cpus = json_string_value(json_array_get(json_object_get(placement, "cpus"), role));
    return cpus != NULL ? cpus : "";
}

static void note_placement(const wb_session *session, wb_point *point, bool alone)
{
    const wb_placement_request *request = &session->config.placement;
    const json_t *placement = json_object_get(wb_session_agent(session, WB_INITIATOR), "placement");
    char cpus[2 * WB_CPU_LIST_MAX];
    snprintf(cpus, sizeof cpus, "%s%s%s", cpus_of(session, WB_INITIATOR), alone ? "" : ",",
             alone ? "" : cpus_of(session, WB_RESPONDER));
    json_t *settings = json_object();
    wb_json_set_text(settings, "cpus", cpus);
    if (!alone) {
        wb_json_set_text(settings, "cpu_relation",
                         wb_session_spans_hosts(session) ? "network"
                                                         : wb_json_text(placement, "relation"));
    }
    if (request->numa_node >= 0) {
        wb_json_set_count(settings, "numa_node", (uint64_t)request->numa_node);
    }
    if (request->rt_priority > 0) {
        wb_json_set_count(settings, "rt_priority", (uint64_t)request->rt_priority);
    }
    wb_point_add_settings(point, settings);
    json_decref(settings);
}

static wb_status plan_job(wb_session *session, const wb_point *point, wb_job *job, wb_error *error)
{
    const wb_session_config *config = &session->config;
    const wb_spec *spec = wb_point_spec(point);
    const json_t *transport;
    WB_TRY(wb_session_transport(session, WB_INITIATOR, spec->transport, &transport, error));
    *job = (wb_job){.spec = *spec,
                    .budget = budget_of(spec, wb_point_round_count(point)),
                    .alone = spec->bench == WB_BENCH_SEND || spec->bench == WB_BENCH_FRAGMENTED ||
                             strcmp(wb_json_text(transport, "medium"), "none") == 0,
                    .one_clock = !wb_session_spans_hosts(session)};
    job->budget.floorless = !wb_point_wants_floor(point);
    if (config->local_host != NULL && config->peer_host != NULL) {
        snprintf(job->hosts[WB_INITIATOR], WB_HOST_MAX, "%s", config->local_host);
        snprintf(job->hosts[WB_RESPONDER], WB_HOST_MAX, "%s",
                 job->alone ? config->local_host : config->peer_host);
    }
    return WB_OK;
}

static wb_reports reports_of(const wb_outcome *outcome)
{
    return (wb_reports){outcome->reports[WB_INITIATOR], outcome->reports[WB_RESPONDER]};
}

static wb_status measure_floor(wb_session *session, wb_point *point, wb_job *job,
                               const wb_outcome *transport, wb_error *error)
{
    if (job->alone) {
        const json_t *floor = json_object_get(transport->reports[WB_INITIATOR], "floor");
        wb_point_add_floor(point, &(wb_reports){.initiator = floor});
        return WB_OK;
    }
    job->floor = true;
    job->medium = transport->medium;
    job->spec.window = 0;
    wb_job_follow_address(job, transport->address);
    wb_outcome outcome = {0};
    const wb_status status = wb_exchange_measure(&session->agents, job, &outcome, error);
    if (status == WB_OK) {
        const wb_reports floor = reports_of(&outcome);
        wb_point_add_floor(point, &floor);
    } else if (status == WB_UNSUPPORTED) {
        wb_point_forgo_floor(point, error->text);
    } else if (!session->agents.broken) {
        wb_error_prefix(error, "its floor");
    }
    wb_outcome_free(&outcome);
    return status == WB_UNSUPPORTED ? WB_OK : status;
}

/* After a round that went wrong between two hosts: if not even a bare datagram gets across, the
 * link is down, and every further point would only wait for its time to run out. */
static wb_status check_link(wb_session *session, const wb_job *failed, wb_error *error)
{
    wb_job probe = *failed;
    probe.spec = (wb_spec){.transport = "udp",
                           .bench = WB_BENCH_RTT,
                           .payload_bytes = WB_MIN_PAYLOAD_BYTES,
                           .wait = WB_WAIT_BLOCK};
    probe.budget = (wb_budget){.count = 1};
    probe.floor = true;
    probe.medium = WB_MEDIUM_UDP;
    wb_outcome outcome = {0};
    wb_status status = wb_exchange_measure(&session->agents, &probe, &outcome, error);
    const char *trouble = wb_json_text(outcome.reports[WB_INITIATOR], "trouble");
    if (status == WB_OK && trouble[0] != '\0') {
        status = wb_fail(error, WB_FAILED, "%s", trouble);
    }
    wb_outcome_free(&outcome);
    if (status == WB_BAD_INPUT) {
        return status;
    }
    if (status != WB_OK && !session->agents.broken) {
        wb_error_prefix(error, "the link between %s and %s is lost, or does not carry UDP",
                        failed->hosts[WB_INITIATOR], failed->hosts[WB_RESPONDER]);
    }
    return status == WB_OK ? WB_OK : WB_FAILED;
}

wb_status wb_session_measure(wb_session *session, wb_point *point, wb_error *error)
{
    wb_job job;
    WB_TRY(plan_job(session, point, &job, error));
    note_placement(session, point, job.alone);
    wb_outcome outcome = {0};
    wb_status status = wb_exchange_measure(&session->agents, &job, &outcome, error);
    const bool unanswered = json_object_get(outcome.reports[WB_INITIATOR], "trouble") != NULL;
    if (status == WB_OK) {
        const wb_reports reports = reports_of(&outcome);
        wb_point_add_round(point, &reports);
    }
    if (status == WB_OK && wb_point_wants_floor(point)) {
        status = measure_floor(session, point, &job, &outcome, error);
    }
    wb_outcome_free(&outcome);
    if (session->agents.broken) {
        return WB_FAILED;
    }
    if (status == WB_BAD_INPUT) {
        wb_error_prefix(error, "%s", wb_spec_id(wb_point_spec(point)).text);
        return status;
    }
    if (status == WB_FAILED && !job.alone && !outcome.joined) {
        wb_point_mark_unjoined(point);
    }
    if (status != WB_OK) {
        wb_point_close(point, status == WB_UNSUPPORTED ? "skipped" : "failed", "%s", error->text);
    }
    const bool suspect = (status == WB_FAILED || unanswered) && !job.alone && !job.one_clock;
    return suspect ? check_link(session, &job, error) : WB_OK;
}
