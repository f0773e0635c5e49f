/* One round of a point, as wb_session_measure(): the transport, then its floor. */
#include "base/clock.h"
#include "controller/applicability.h"
#include "controller/clocks.h"
#include "controller/emulation.h"
#include "controller/exchange.h"
#include "controller/libraries.h"
#include "controller/session_internal.h"
#include "controller/timeline_rounds.h"

#include <math.h>
#include <string.h>

enum { MOST_NODES = 4 }; /* two ends, and a service on each of their hosts */

typedef struct pair_round {
    wb_round_node nodes[MOST_NODES];
    wb_flow flow;
    wb_exchange exchange;
    wb_emulation emulation;
} pair_round;

static uint64_t share_of(uint64_t messages, uint64_t rounds, size_t round)
{
    return WB_MAX(messages / rounds + (round % rounds < messages % rounds), 1);
}

wb_budget wb_round_budget(const wb_spec *spec, size_t round)
{
    const uint64_t rounds = WB_MAX(spec->rounds, 1);
    wb_budget budget = {.warmup_ns = spec->warmup_ns};
    if (spec->count > 0) {
        budget.count = share_of(spec->count, rounds, round);
    } else if (spec->rate_hz == 0) {
        budget.duration_ns = spec->duration_ns / (int64_t)rounds;
    } else {
        /* Equal times would each be rounded to whole messages, which at a low rate loses many. */
        const double period_ns = 1e9 / spec->rate_hz;
        const uint64_t messages = (uint64_t)llround((double)spec->duration_ns / period_ns);
        budget.duration_ns = llround((double)share_of(messages, rounds, round) * period_ns);
    }
    return budget;
}

static void note_placement(const wb_session *session, wb_measurement *measurement, bool single)
{
    wb_point *point = &measurement->point;
    wb_spec_copy(&point->spec, &session->config.where, WB_PLACES);
    const wb_host_placement *here = wb_session_host(session, WB_INITIATOR)->placement;
    const wb_host_placement *there = wb_session_host(session, WB_RESPONDER)->placement;
    point->spec.cpus = here->cpus.items[WB_INITIATOR];
    if (!single) {
        point->spec.cpus = wb_pool_text(measurement->pool, "%s,%s", point->spec.cpus,
                                        there->cpus.items[WB_RESPONDER]);
        point->spec.cpu_relation = wb_session_spans_hosts(session) ? "network" : here->relation;
    }
    measurement->shares_cpu = !single && wb_session_ends_overlap(session);
    for (wb_role role = 0; point->spec.wait != WB_WAIT_BLOCK && role <= WB_RESPONDER; role++) {
        wb_warnings_add_all(&point->warnings, &wb_session_host(session, role)->spinning_warnings);
    }
}

static void forgo_unfit_floor(wb_measurement *measurement, wb_ends ends)
{
    const char *own = ends.initiator->no_floor_reason;
    const char *reason = own[0] != '\0' ? own : ends.responder->no_floor_reason;
    if (reason[0] != '\0' && !measurement->floorless) {
        wb_measurement_forgo_floor(measurement, reason, false);
    }
}

static wb_job plan_job(const wb_session *session, const wb_measurement *measurement, bool single)
{
    const wb_session_config *config = &session->config;
    wb_job job = wb_job_of(&measurement->point.spec);
    job.budget = wb_round_budget(&job.spec, measurement->point.round_count);
    job.budget.floorless = !wb_measurement_wants_floor(measurement);
    job.single_process = single;
    job.ports = config->ports;
    job.network = wb_session_network(session, &job.spec);
    job.round = measurement->point.round_count;
    job.one_clock = !wb_session_spans_hosts(session);
    if (config->local_address != NULL && config->peer_address != NULL) {
        job.initiator_address = config->local_address;
        job.responder_address = single ? config->local_address : config->peer_address;
    }
    return job;
}

static wb_round_node *add_node(wb_session *session, pair_round *round, const char *name,
                               const wb_job *job, wb_role role, const wb_transport_info *transport)
{
    wb_round_node *node = &round->nodes[round->exchange.node_count++];
    *node = (wb_round_node){.name = name, .agent = wb_session_agent(session, role), .job = *job};
    node->job.responder = role == WB_RESPONDER;
    node->job.plugin = transport != NULL && transport->named_by_path ? transport->path : "";
    node->job.lists_libraries = transport != NULL && !transport->builtin && job->round == 0;
    return node;
}

/* `ends` holds NULL for a floor. */
static wb_status run(wb_session *session, wb_pool *pool, const wb_job *job, wb_ends ends,
                     pair_round *round, wb_error *error)
{
    *round = (pair_round){.exchange = {.nodes = round->nodes, .flows = &round->flow}};
    const wb_transport_info *const transports[] = {ends.initiator, ends.responder};
    const bool two_hosts = !job->one_clock || wb_spec_has(&job->spec, WB_SETTING_link);
    for (int role = WB_RESPONDER; !job->floor && role >= WB_INITIATOR; role--) {
        if (transports[role]->has_service && (round->exchange.node_count == 0 || two_hosts)) {
            add_node(session, round, "the service", job, (wb_role)role, transports[role])
                ->job.service = true;
        }
    }
    const size_t services = round->exchange.node_count;
    if (!job->single_process) {
        add_node(session, round, "the responder", job, WB_RESPONDER, ends.responder);
        round->flow = (wb_flow){.from = services + 1, .to = services};
        round->exchange.flow_count = 1;
    }
    add_node(session, round, "the initiator", job, WB_INITIATOR, ends.initiator)
        ->job.awaits_service = services > 0;
    WB_TRY(wb_emulation_start(&round->emulation, pool, job, NULL, error));
    for (size_t at = 0; at < round->exchange.node_count; at++) {
        wb_job *own = &round->nodes[at].job;
        wb_emulation_place(&round->emulation, pool, wb_job_role(own), own);
    }
    const wb_status status = wb_exchange_measure(&session->agents, pool, &round->exchange, error);
    return wb_emulation_stop(&round->emulation, status, error);
}

static wb_reports reports_of(const pair_round *round)
{
    const bool two = round->exchange.flow_count > 0;
    return (wb_reports){round->nodes[round->exchange.node_count - 1].report,
                        two ? round->nodes[round->flow.to].report : NULL};
}

/* A floor's trouble never costs the point its figure. */
static wb_status measure_floor(wb_session *session, wb_pool *pool, wb_measurement *measurement,
                               wb_job job, const pair_round *transport, wb_error *error)
{
    if (job.single_process) {
        const wb_node_report *report = reports_of(transport).initiator;
        const wb_node_report *floor = report != NULL ? report->floor : NULL;
        if (floor != NULL) {
            wb_measurement_add_floor(measurement, &(wb_reports){.initiator = floor});
        }
        return WB_OK;
    }
    const wb_control *opened = transport->nodes[transport->flow.to].opened;
    if (session->agents.cut_ns > 0) {
        return WB_OK;
    }
    session->agents.timed_from_ns = 0;
    job.floor = true;
    job.timeline = (wb_timeline_plan){0};
    job.medium = opened->medium;
    wb_spec_unset(&job.spec, WB_SETTING_window);
    wb_job_follow_address(&job, opened->address);
    pair_round round;
    wb_status status = run(session, pool, &job, (wb_ends){0}, &round, error);
    status = status == WB_OK ? wb_emulation_check(&round.emulation, error) : status;
    if (status == WB_OK) {
        const wb_reports floor = reports_of(&round);
        wb_measurement_add_floor(measurement, &floor);
    } else if (!session->agents.broken) {
        wb_measurement_forgo_floor(measurement, error->text, status != WB_UNSUPPORTED);
    }
    return WB_OK;
}

/* Measures the transport. Between two hosts, a paced stream has the clocks read around it. */
static wb_status run_transport(wb_session *session, wb_pool *pool, wb_measurement *measurement,
                               wb_job *job, wb_ends ends, pair_round *round, wb_error *error)
{
    const wb_far_links link = {session->links.items, 1};
    if (job->one_clock || wb_session_level(session) < 2 || job->spec.rate_hz == 0 ||
        measurement->bench->pattern != WB_PATTERN_STREAM) {
        return run(session, pool, job, ends, round, error);
    }
    WB_TRY(wb_clocks_begin(&session->agents, link, error));
    job->clock = link.items->map;
    WB_TRY(run(session, pool, job, ends, round, error));
    WB_TRY(wb_clocks_end(&session->agents, link, error));
    measurement->point.clock_error_ns =
        WB_MAX(measurement->point.clock_error_ns, (double)wb_clocks_error_ns(link));
    job->clock = wb_clock_map_fit(&link.items->earliest, &link.items->latest); /* for the floor */
    return WB_OK;
}

static wb_status measure(wb_session *session, wb_pool *pool, wb_measurement *measurement,
                         wb_error *error)
{
    wb_point *point = &measurement->point;
    wb_ends ends;
    WB_TRY(wb_ends_look_up(session, &point->spec, &ends, error));
    const bool single = !wb_ends_are_two(ends, measurement->bench);
    point->plugin = ends.initiator->path;
    note_placement(session, measurement, single);
    forgo_unfit_floor(measurement, ends);
    wb_job job = plan_job(session, measurement, single);
    point->network = job.network;
    wb_timeline_plan_pair(measurement, &job);
    pair_round round = {0};
    wb_status status = run_transport(session, pool, measurement, &job, ends, &round, error);
    if (status == WB_OK && session->agents.cut_ns == 0 &&
        wb_reports_blame_icmp(reports_of(&round), measurement->bench->pattern)) {
        status = run_transport(session, pool, measurement, &job, ends, &round, error);
    }
    if (status == WB_OK && reports_of(&round).initiator->interrupted) {
        if (reports_of(&round).initiator->sent == 0) {
            return WB_OK; /* it was still warming up */
        }
        point->interrupted = true;
    }
    if (status == WB_OK) {
        const wb_reports reports = reports_of(&round);
        wb_timeline_add_pair(measurement, &job, &reports, round.nodes->job.service);
        wb_emulation_add_to(&round.emulation, measurement, reports.initiator->received);
        wb_measurement_add_round(measurement, &reports);
        for (const wb_round_node *node = round.nodes; node->job.service; node++) {
            wb_measurement_add_service(measurement, node->report);
        }
    }
    if (status == WB_OK && wb_measurement_wants_floor(measurement)) {
        status = measure_floor(session, pool, measurement, job, &round, error);
    }
    if (status == WB_OK) {
        wb_libraries_record(session, &round.exchange, measurement);
    }
    if (session->agents.broken) {
        return wb_fail(error, WB_FAILED, "%s", session->agents.cause.text);
    }
    if (status == WB_BAD_INPUT) {
        wb_error_prefix(error, "%s", point->id);
        return status;
    }
    point->unjoined = status == WB_FAILED && !single && !round.exchange.joined;
    if (status != WB_OK) {
        wb_measurement_close(measurement,
                             status == WB_UNSUPPORTED ? WB_POINT_SKIPPED : WB_POINT_FAILED,
                             error->text);
    }
    wb_emulation_judge(&round.emulation, measurement);
    if (job.one_clock || job.network == NULL || !wb_point_went_wrong(point)) {
        return WB_OK;
    }
    const wb_control *opened = round.nodes[round.flow.to].opened;
    wb_measurement_blame_network(measurement, opened != NULL ? opened->medium : WB_MEDIUM_NONE);
    /* If the link is down, every further point would only wait for its time to run out. */
    return wb_link_read_clock(&session->agents, session->links.items, error);
}

/* With its floor's turn; 0 when that cannot be known. */
static int64_t planned_ns(const wb_measurement *measurement)
{
    const wb_spec *spec = &measurement->point.spec;
    const wb_budget budget = wb_round_budget(spec, measurement->point.round_count);
    const double counted_ns = spec->rate_hz > 0 ? (double)budget.count * 1e9 / spec->rate_hz : 0;
    const bool has_floor =
        !measurement->bench->has_graph && wb_measurement_wants_floor(measurement);
    return (budget.warmup_ns + budget.duration_ns + (int64_t)fmin(counted_ns, 1e18)) *
           (has_floor ? 2 : 1);
}

wb_status wb_session_measure(wb_session *session, wb_measurement *measurement, wb_error *error)
{
    session->agents.round_from_ns = wb_now_ns();
    session->agents.round_ns = planned_ns(measurement);
    wb_pool *pool = wb_pool_new();
    const wb_status status = measurement->bench->has_graph
                                 ? wb_graph_round_measure(session, pool, measurement, error)
                                 : measure(session, pool, measurement, error);
    wb_pool_free(pool);
    WB_TRY(wb_agents_end_round(&session->agents, error));
    return status;
}
