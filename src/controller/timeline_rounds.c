#include "controller/timeline_rounds.h"

#include <math.h>
#include <stdlib.h>

static bool is_wanted(const wb_measurement *self)
{
    return self->point.spec.timeline_ns > 0;
}

/* How long so many messages take at the job's rate; or, unpaced, the job's duration or 0. */
static int64_t pair_round_ns(const wb_job *job, uint64_t messages)
{
    const double rate_hz = job->spec.rate_hz;
    return rate_hz > 0 && messages > 0 ? llround(fmin((double)messages * 1e9 / rate_hz, 1e18))
                                       : job->budget.duration_ns;
}

void wb_timeline_plan_pair(wb_measurement *self, wb_job *job)
{
    if (is_wanted(self)) {
        job->timeline =
            wb_timeline_plan_round(&self->timeline, pair_round_ns(job, job->budget.count), 1, 1);
    }
}

void wb_timeline_add_pair(wb_measurement *self, const wb_job *job, const wb_reports *reports,
                          bool has_service)
{
    if (!is_wanted(self)) {
        return;
    }
    const bool cut_unpaced = reports->initiator->interrupted && job->spec.rate_hz == 0;
    int64_t round_ns =
        cut_unpaced ? reports->initiator->elapsed_ns : pair_round_ns(job, reports->initiator->sent);
    const wb_node_report *const ends[] = {reports->initiator, reports->responder};
    const char *const names[] = {"initiator", "responder"};
    wb_observed_node nodes[WB_COUNT(ends)];
    wb_spike_path path = {.nodes = nodes, .has_gaps = has_service || job->network != NULL};
    for (size_t at = 0; at < WB_COUNT(ends); at++) {
        if (ends[at] != NULL && ends[at]->timeline != NULL) {
            nodes[path.node_count++] = (wb_observed_node){names[at], ends[at]->timeline};
        }
    }
    for (size_t at = 0; at < path.node_count; at++) {
        const wb_recording *recording = nodes[at].timeline->recordings;
        if (nodes[at].timeline->recording_count == 0) {
            continue;
        }
        const int64_t usual_ns = wb_recording_median_ns(recording);
        wb_timeline_add_recording(&self->timeline, recording, 1);
        for (size_t index = 0; index < recording->stall_count; index++) {
            wb_timeline_add_stall(&self->timeline, &path, recording->stalls[index], usual_ns);
        }
        round_ns = WB_MAX(round_ns, recording->latest_ns + 1);
    }
    wb_timeline_end_round(&self->timeline, round_ns);
}

/* The same for all topics, so that their times agree. 0 when no topic's is known. */
static int64_t graph_round_ns(const wb_graph *graph, const wb_schedule *schedule)
{
    int64_t round_ns = 0;
    for (size_t at = 0; at < graph->topic_count; at++) {
        round_ns = WB_MAX(round_ns, wb_schedule_span_ns(schedule, &graph->topics[at].topic));
    }
    return round_ns;
}

void wb_timeline_plan_graph(wb_measurement *first, const wb_graph *graph, wb_job *job)
{
    if (!is_wanted(first)) {
        return;
    }
    size_t recorders = 0;
    size_t at_one_node = 0;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        size_t own = 0;
        for (size_t at = 0; at < graph->topic_count; at++) {
            own += wb_topic_has_subscriber(&graph->topics[at].topic, node) ? 1U : 0U;
        }
        recorders += own;
        at_one_node = WB_MAX(at_one_node, own);
    }
    const wb_schedule schedule = wb_budget_schedule(&job->budget);
    job->timeline = wb_timeline_plan_round(&first->timeline, graph_round_ns(graph, &schedule),
                                           recorders, at_one_node);
}

/* A stall, and the life of a subscriber that saw it. */
typedef struct sighting {
    wb_stall stall;
    int64_t usual_ns;
    uint32_t node;
    const wb_node_timeline *life;
} sighting;

typedef struct topic_round {
    wb_timeline *timeline;
    wb_pool *scratch;
    const wb_graph *graph;
    const wb_topic *topic;
    const wb_round_node *nodes;
    bool has_gaps;
    sighting *sightings;
    size_t sighting_count;
} topic_round;

/* A restarted node has a timeline for each of its lives. Any may be NULL. */
static const wb_node_timeline *life_of(const wb_round_node *node, size_t life)
{
    if (life < node->earlier_life_count) {
        return node->earlier_lives[life];
    }
    /* A node that never came back still has the report of its last life. */
    const wb_node_timeline *latest = node->report != NULL ? node->report->timeline : NULL;
    return life > 0 && latest == node->earlier_lives[life - 1] ? NULL : latest;
}

/* Gives the time just after the last message of any topic. */
static int64_t add_life(topic_round *self, uint32_t topic, uint32_t node,
                        const wb_node_timeline *life)
{
    int64_t end_ns = 0;
    for (size_t at = 0; life != NULL && at < life->recording_count; at++) {
        const wb_recording *recording = &life->recordings[at];
        end_ns = WB_MAX(end_ns, recording->latest_ns + 1);
        if (recording->topic != topic) {
            continue;
        }
        const int64_t usual_ns = wb_recording_median_ns(recording);
        wb_timeline_add_recording(self->timeline, recording, self->topic->subscriber_count);
        for (size_t index = 0; index < recording->stall_count; index++) {
            if (recording->stalls[index].latency_ns > wb_spike_threshold_ns(usual_ns)) {
                *WB_APPEND(self->scratch, self->sightings, self->sighting_count) =
                    (sighting){recording->stalls[index], usual_ns, node, life};
            }
        }
    }
    return end_ns;
}

/* What a paced publisher was due to send counts, whether it did or not. */
static void add_schedule(const topic_round *self, wb_cadence cadence)
{
    wb_timeline *timeline = self->timeline;
    for (uint64_t number = 0; cadence.period_ns > 0 && number < cadence.count;) {
        const int64_t t_ns = timeline->length_ns + wb_cadence_due_ns(&cadence, (int64_t)number);
        const int64_t end_ns = (t_ns / timeline->interval_ns + 1) * timeline->interval_ns;
        const uint64_t next =
            (uint64_t)wb_cadence_first_from(&cadence, end_ns - timeline->length_ns);
        const uint64_t count = WB_MIN(WB_MAX(next, number + 1), cadence.count) - number;
        wb_timeline_add_due(timeline, t_ns, count * self->topic->subscriber_count);
        number += count;
    }
}

static void add_spike(const topic_round *self, const sighting *worst)
{
    const wb_graph_node *subscriber = &self->graph->nodes[worst->node];
    wb_observed_node *nodes = NULL;
    wb_spike_path path = {.has_gaps = self->has_gaps || subscriber->work_ns > 0};
    *WB_APPEND(self->scratch, nodes, path.node_count) =
        (wb_observed_node){subscriber->name, worst->life};
    for (uint32_t place = 0; place < self->topic->publisher_count; place++) {
        const uint32_t number = self->topic->publishers[place];
        const wb_round_node *publisher = &self->nodes[number];
        path.has_gaps |= self->graph->nodes[number].work_ns > 0 || publisher->failure != NULL;
        for (size_t life = 0; life <= publisher->earlier_life_count; life++) {
            if (life_of(publisher, life) != NULL) {
                *WB_APPEND(self->scratch, nodes, path.node_count) =
                    (wb_observed_node){publisher->name, life_of(publisher, life)};
            }
        }
    }
    path.nodes = nodes;
    wb_timeline_add_stall(self->timeline, &path, worst->stall, worst->usual_ns);
}

static int by_start(const void *one, const void *other)
{
    const int64_t ahead_ns =
        ((const sighting *)one)->stall.from_ns - ((const sighting *)other)->stall.from_ns;
    return (ahead_ns > 0) - (ahead_ns < 0);
}

/* Stalls that overlap at several subscribers are one spike. */
static void add_spikes(topic_round *self)
{
    if (self->sighting_count > 1) {
        qsort(self->sightings, self->sighting_count, sizeof *self->sightings, by_start);
    }
    for (size_t at = 0; at < self->sighting_count;) {
        sighting worst = self->sightings[at];
        int64_t to_ns = worst.stall.to_ns;
        uint64_t samples = worst.stall.samples;
        for (at++; at < self->sighting_count && self->sightings[at].stall.from_ns < to_ns; at++) {
            const sighting *next = &self->sightings[at];
            to_ns = WB_MAX(to_ns, next->stall.to_ns);
            samples += next->stall.samples;
            worst = next->stall.latency_ns > worst.stall.latency_ns ? *next : worst;
        }
        worst.stall.samples = samples;
        add_spike(self, &worst);
    }
}

void wb_timeline_add_topic(wb_measurement *self, const wb_graph *graph, uint32_t topic,
                           const wb_schedule *schedule, const wb_exchange *exchange)
{
    if (!is_wanted(self)) {
        return;
    }
    const size_t services = exchange->node_count - graph->node_count;
    topic_round round = {.timeline = &self->timeline,
                         .scratch = wb_pool_new(),
                         .graph = graph,
                         .topic = &graph->topics[topic].topic,
                         .nodes = exchange->nodes + services,
                         .has_gaps =
                             services > 0 || graph->host_count > 1 || graph->event_count > 0};
    int64_t round_ns = graph_round_ns(graph, schedule);
    for (uint32_t node = 0; node < graph->node_count; node++) {
        for (size_t life = 0; life <= round.nodes[node].earlier_life_count; life++) {
            const int64_t end_ns = add_life(&round, topic, node, life_of(&round.nodes[node], life));
            round_ns = WB_MAX(round_ns, end_ns);
        }
    }
    for (uint32_t place = 0; place < round.topic->publisher_count; place++) {
        add_schedule(&round, wb_cadence_of(graph, schedule, topic, place));
    }
    add_spikes(&round);
    wb_timeline_end_round(&self->timeline, round_ns);
    wb_pool_free(round.scratch);
}
