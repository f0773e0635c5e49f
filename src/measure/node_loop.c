/* The timed loop of a node: one thread that publishes on schedule and takes what arrives. Times
 * count from the start of the timed part. */
#include "measure/node_internal.h"

#include "base/wait.h"
#include "measure/link.h"
#include "transport/pairs.h"

#include <sys/prctl.h>

/* How long publishing or receiving may keep the other waiting. */
#define TURN_NS (100 * WB_US)
#define HOOK_NS (20 * WB_MS)
#define EAGER_HOOK_NS (2 * WB_MS)
#define EAGER_FOR_NS (10 * WB_SECOND) /* after that, a restarted neighbour is unlikely to come */
#define OVERRUN_NS (200 * WB_MS)
#define FIRST_RETRY_NS (16 * WB_US)
#define LOSSY_SILENCE_NS (250 * WB_MS)
#define INTERRUPTED_SILENCE_NS (2 * WB_SECOND)
#define LONGEST_BACK_OFF_NS (120 * WB_SECOND) /* of Linux's TCP */

enum { RETRY_DOUBLINGS = 6, EAGER_NODES = 32 };

typedef struct loop {
    wb_node *node;
    wb_watch *watch;
    wb_node_hook *hook;
    void *context;
    int64_t origin_ns; /* on the host's clock */
    int64_t now;
    int64_t end_ns;
    bool open_ended; /* a topic is unpaced with a count, so `end_ns` does not cover it */
    int64_t give_up_ns;
    int64_t work_ns;

    int64_t due_ns; /* the earliest of the publications that are not held up */
    bool held;      /* one is due, but the transport has no room */
    bool unflushed;
    uint32_t retries;
    uint32_t misses;
    int64_t busy_until_ns; /* at work */
    int64_t hook_ns;       /* the next call */
    int64_t wake_ns;       /* the latest that it may sleep until */

    int64_t heard_ns; /* when the silence began that ends the draining */
    int64_t empty_ns; /* nothing was waiting at this time */
    int64_t joined_ns;
    int64_t cpu_from_ns; /* -1 before the timed part */
    bool cpu_counted;
} loop;

static int64_t read_clock(loop *self)
{
    const int64_t since_ns = wb_now_ns() - self->origin_ns;
    const double drift = self->node->plan.clock_drift;
    self->now = drift == 0 ? since_ns : since_ns - (int64_t)(drift * (double)since_ns);
    return self->now;
}

/* Makes the loop come to attend() in time for the timeline's next reading of the counters. */
static void await_reading(loop *self)
{
    self->hook_ns = WB_MIN(self->hook_ns, self->node->recorder->reading_ns);
    self->wake_ns = WB_MIN(self->wake_ns, self->node->recorder->reading_ns);
}

/* Publishing */

/* Works out when the next message is due. The warm-up's last are dropped once it is over. */
static void plan_next(const loop *self, wb_publication *publication)
{
    const wb_cadence *cadence = &publication->cadence;
    const wb_schedule *schedule = &self->node->plan.schedule;
    if (cadence->period_ns <= 0) {
        publication->number = self->now < 0 ? -1 : (int64_t)publication->counts.sent;
        publication->due_ns = WB_MAX(self->now, -schedule->warmup_ns);
    } else {
        publication->number = self->now >= 0 ? WB_MAX(publication->number, 0) : publication->number;
        const int64_t due_ns = wb_cadence_due_ns(cadence, publication->number);
        publication->due_ns = WB_MAX(due_ns, -schedule->warmup_ns);
    }
    if (publication->number >= 0 && (uint64_t)publication->number >= cadence->count) {
        publication->due_ns = WB_NEVER;
    }
}

static void start_publication(const loop *self, wb_publication *publication)
{
    const int64_t warmup_ns = self->node->plan.schedule.warmup_ns;
    if (publication->cadence.period_ns > 0 && self->node->restarts > 0) {
        publication->number =
            wb_cadence_first_from(&publication->cadence, WB_MAX(self->now, self->node->born_ns));
    } else if (publication->cadence.period_ns > 0 && warmup_ns > 0) {
        /* At least one, so that a slow topic's first sample is not of a cold path. */
        const int64_t first = wb_cadence_first_from(&publication->cadence, -warmup_ns);
        publication->number = WB_MIN(first, -1);
    }
    publication->moved_ns = self->now;
    plan_next(self, publication);
}

static bool gives_up(const loop *self, const wb_publication *publication)
{
    if (self->node->plan.schedule.count > 0) {
        return false;
    }
    return self->now >= (publication->cadence.period_ns > 0 ? self->give_up_ns : self->end_ns);
}

static WB_ALWAYS_INLINE wb_status offer(const wb_node *node, const wb_publication *publication)
{
    const uint64_t word = wb_sequence_word(publication->place, publication->number);
    const uint32_t topic = publication->counts.topic;
    const size_t length = publication->payload_bytes;
    if (node->ops.claim == NULL) {
        wb_payload_stamp(node->message, word, publication->due_ns);
        return node->ops.publish(node->handle, topic, node->message, length);
    }
    void *slot;
    WB_TRY(node->ops.claim(node->handle, topic, length, &slot));
    memcpy(slot, node->message, length);
    wb_payload_stamp(slot, word, publication->due_ns);
    return node->ops.commit(node->handle, topic);
}

/* Sends the publication's message that is due, or says WB_AGAIN. */
static WB_ALWAYS_INLINE wb_status publish_one(loop *self, wb_publication *publication)
{
    plan_next(self, publication);
    if (WB_UNLIKELY(gives_up(self, publication))) {
        publication->due_ns = WB_NEVER;
    }
    if (WB_UNLIKELY(publication->due_ns > self->now)) {
        return WB_OK;
    }
    const int64_t call_ns = self->now;
    const wb_status status = offer(self->node, publication);
    read_clock(self);
    if (WB_LIKELY(status == WB_OK)) {
        if (WB_UNLIKELY(self->node->recorder != NULL) && publication->number >= 0) {
            wb_node_recorder_send(self->node->recorder, publication->counts.topic,
                                  publication->due_ns, call_ns, self->now);
            await_reading(self);
        }
        publication->counts.sent += publication->number >= 0;
        publication->number++;
        publication->moved_ns = self->now;
        plan_next(self, publication);
        self->unflushed = self->node->ops.flush != NULL;
        self->retries = self->misses = 0;
    } else if (status == WB_AGAIN && self->node->plan.schedule.count > 0) {
        const int64_t since_ns = publication->cadence.period_ns > 0
                                     ? WB_MAX(publication->moved_ns, publication->due_ns)
                                     : publication->moved_ns;
        publication->due_ns = self->now - since_ns > WB_STALL_NS ? WB_NEVER : publication->due_ns;
    }
    return status;
}

/* Publishes what is due, a message from each topic in turn, for one turn at most. A node that has
 * been at work gets as long to catch up. */
static WB_ALWAYS_INLINE wb_status publish_due(loop *self)
{
    const wb_node *node = self->node;
    const int64_t until_ns = WB_MIN(self->now + WB_MAX(TURN_NS, self->work_ns), node->life_end_ns);
    do {
        self->due_ns = WB_NEVER;
        self->held = false;
        for (size_t at = 0; at < node->publication_count; at++) {
            wb_publication *publication = &node->publications[at];
            const bool due = publication->due_ns <= self->now && self->now < node->life_end_ns;
            const wb_status status = due ? publish_one(self, publication) : WB_OK;
            if (WB_UNLIKELY(status > WB_AGAIN)) {
                return status;
            }
            self->held |= status == WB_AGAIN;
            if (status == WB_OK) {
                self->due_ns = WB_MIN(self->due_ns, publication->due_ns);
            }
        }
    } while (self->due_ns <= self->now && self->now < until_ns);
    return WB_OK;
}

static wb_status flush_some(loop *self)
{
    const wb_status status = self->node->ops.flush(self->node->handle);
    self->unflushed = status == WB_AGAIN;
    read_clock(self);
    return status == WB_AGAIN ? WB_OK : status;
}

/* Receiving */

static WB_ALWAYS_INLINE wb_status take(loop *self, uint32_t topic, wb_message message)
{
    const wb_node *node = self->node;
    wb_subscription *subscription =
        topic < node->config.topic_count ? node->subscription_of[topic] : NULL;
    const bool intact = subscription != NULL &&
                        message.length == node->config.topics[topic]->payload_bytes &&
                        wb_payload_intact(node->message, message.bytes, message.length);
    const uint64_t word = intact ? wb_payload_sequence(message.bytes) : 0;
    const int64_t time_ns = intact ? wb_payload_time_ns(message.bytes) : 0;
    if (node->ops.release != NULL) {
        node->ops.release(node->handle);
    }
    read_clock(self);
    if (WB_UNLIKELY(subscription == NULL)) {
        return wb_fail(node->common.error, WB_FAILED,
                       "a message came on topic %u, which this node does not subscribe to", topic);
    }
    if (WB_UNLIKELY(!intact)) {
        subscription->counts.corrupt++;
        return WB_OK;
    }
    const wb_arrival arrival = wb_subscription_take(subscription, word, time_ns, self->now);
    if (WB_UNLIKELY(arrival == WB_ARRIVAL_BAD)) {
        return WB_OK;
    }
    if (WB_UNLIKELY(node->recorder != NULL) && arrival == WB_ARRIVAL_SAMPLE) {
        wb_node_recorder_take(node->recorder, topic, time_ns, self->now);
        await_reading(self);
    }
    self->heard_ns = self->now;
    if (self->work_ns > 0 && self->now < self->give_up_ns) {
        self->heard_ns = self->busy_until_ns = WB_MIN(self->now + self->work_ns, self->give_up_ns);
    } else if (self->work_ns > 0) {
        subscription->counts.unworked += arrival == WB_ARRIVAL_SAMPLE;
    }
    return WB_OK;
}

/* How long there is nothing to do but receive. */
static int64_t free_ns(loop *self)
{
    int64_t span_ns = WB_MIN(self->due_ns, self->wake_ns) - self->now;
    if (self->held || self->unflushed) {
        /* Not every transport can wake a publisher when there is room. */
        span_ns = WB_MIN(span_ns, FIRST_RETRY_NS << self->retries);
        self->retries += self->retries < RETRY_DOUBLINGS;
    }
    /* Linux lets poll() oversleep by a thousandth, whatever the timer slack. */
    return WB_MAX(span_ns - span_ns / 1000, 0);
}

/* Waits for a message, and takes those behind it for one turn at most. */
static WB_ALWAYS_INLINE wb_status receive_some(loop *self)
{
    const wb_node *node = self->node;
    const wb_wait wait = node->common.wait;
    const int64_t limit_ns = wait == WB_WAIT_SPIN ? 0 : free_ns(self);
    if (WB_UNLIKELY(self->now < 0 && self->now + limit_ns >= 0)) {
        /* Waking for this would wake all nodes at once, just as the first messages leave. */
        self->cpu_from_ns = wb_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    }
    const bool behind = self->due_ns <= self->now;
    const int64_t until_ns = behind ? self->now + TURN_NS : WB_MIN(self->due_ns, self->hook_ns);
    const bool more =
        self->work_ns == 0 && (behind || (limit_ns == 0 && !self->held && !self->unflushed));
    do {
        uint32_t topic;
        wb_message message;
        const wb_status status =
            node->ops.receive(node->handle, &topic, &message, wait == WB_WAIT_BLOCK ? limit_ns : 0);
        if (status == WB_AGAIN) {
            self->empty_ns = self->now;
            if (wait != WB_WAIT_BLOCK && !behind) {
                wb_wait_idle(wait, self->misses, limit_ns);
                self->misses += self->misses < UINT32_MAX;
            }
            read_clock(self);
            return WB_OK;
        }
        WB_TRY(status);
        self->misses = 0;
        WB_TRY(take(self, topic, message));
    } while (more && self->now < until_ns);
    return WB_OK;
}

/* Stages */

static bool has_published(const loop *self)
{
    for (size_t at = 0; at < self->node->publication_count; at++) {
        if (self->node->publications[at].due_ns != WB_NEVER) {
            return false;
        }
    }
    return self->now >= self->end_ns;
}

/* After how long a message that has not come is taken as lost. */
static int64_t silence_ns(const wb_node *node, wb_qos given)
{
    const wb_graph *graph = node->plan.graph;
    const int64_t delay_ns = node->plan.link_delay_ns;
    const bool reliable = given.reliability == WB_RELIABLE;
    if (delay_ns == 0 || !(reliable || node->over_tcp)) {
        return (reliable && given.depth == 0 ? WB_SECOND : LOSSY_SILENCE_NS) + delay_ns;
    }
    /* A link loses repairs too, and each such loss doubles the sender's timer. After a cut, the
     * next attempt can therefore be as far off as the cut was long. */
    int64_t cut_ns = 0;
    for (size_t at = 0; at < graph->event_count; at++) {
        cut_ns = WB_MAX(cut_ns, graph->events[at].for_ns);
    }
    return WB_STALL_NS + WB_MIN(cut_ns, LONGEST_BACK_OFF_NS) + 3 * delay_ns;
}

static bool has_drained(const loop *self)
{
    const wb_node *node = self->node;
    const int64_t silent_ns = self->empty_ns - self->heard_ns;
    if (node->plan.schedule.cut_ns > 0 && silent_ns >= INTERRUPTED_SILENCE_NS) {
        return true;
    }
    for (size_t at = 0; at < node->subscription_count; at++) {
        const wb_subscription *subscription = &node->subscriptions[at];
        if (subscription->counts.received < subscription->expected &&
            silent_ns < silence_ns(node, subscription->counts.given)) {
            return false;
        }
    }
    return true;
}

static void count_cpu(loop *self)
{
    if (!self->cpu_counted && self->cpu_from_ns >= 0 && self->now > 0) {
        self->node->cpu_ns += wb_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - self->cpu_from_ns;
        self->node->cpu_span_ns += self->now - WB_MAX(self->joined_ns, 0);
    }
    self->cpu_counted = true;
}

/* The time from which a word from the caller may come that should not wait. */
static int64_t eager_from_ns(const loop *self)
{
    const wb_graph *graph = self->node->plan.graph;
    for (size_t at = 0; at < graph->event_count; at++) {
        const wb_graph_event *event = &graph->events[at];
        if (event->kind == WB_EVENT_RESTART &&
            event->at_ns > self->node->rejoined_ns[event->target] &&
            self->now < event->at_ns + EAGER_FOR_NS) {
            return WB_MIN(event->at_ns, self->end_ns);
        }
    }
    return self->end_ns;
}

static void plan_hook(loop *self)
{
    const wb_node *node = self->node;
    const int64_t eager_ns = eager_from_ns(self);
    /* A crowd of nodes that all wake often would be what is measured. */
    const int64_t soon_ns = EAGER_HOOK_NS * (1 + node->config.node_count / EAGER_NODES);
    if (self->now >= eager_ns) {
        self->hook_ns = self->wake_ns = self->now + soon_ns;
    } else {
        self->hook_ns = WB_MIN(self->now + HOOK_NS, eager_ns);
        self->wake_ns = WB_MIN(self->now + WB_LONGEST_SLEEP_NS, eager_ns);
    }
    self->hook_ns = WB_MIN(self->hook_ns, node->life_end_ns);
    self->wake_ns = WB_MIN(self->wake_ns, node->life_end_ns);
}

/* From here on, the round is one that goes by time and ends at the cut. */
static void heed_cut(loop *self)
{
    wb_node *node = self->node;
    wb_schedule *schedule = &node->plan.schedule;
    schedule->cut_ns = node->cut_ns;
    for (size_t at = 0; at < node->publication_count; at++) {
        wb_publication *publication = &node->publications[at];
        const wb_cadence cut = wb_cadence_of(node->plan.graph, schedule, publication->counts.topic,
                                             publication->place);
        publication->cadence.count = WB_MIN(publication->cadence.count, cut.count);
        if (publication->due_ns != WB_NEVER) {
            plan_next(self, publication);
        }
    }
    self->end_ns = self->open_ended ? node->cut_ns : WB_MIN(self->end_ns, node->cut_ns);
    self->give_up_ns = WB_MIN(self->give_up_ns, self->end_ns + OVERRUN_NS + WB_SECOND);
    schedule->count = 0;
    node->cut_ns = 0;
}

static wb_status call_hook(loop *self)
{
    wb_node *node = self->node;
    const bool was_expecting = node->expecting;
    const wb_status status = self->hook(self->context, node);
    read_clock(self);
    if (node->cut_ns > 0) {
        heed_cut(self);
    }
    if (node->expecting && !was_expecting) {
        self->heard_ns = WB_MAX(self->heard_ns, self->now);
    }
    return status == WB_AGAIN ? WB_OK : status;
}

/* Everything that is not a message. */
static wb_status attend(loop *self)
{
    wb_node *node = self->node;
    atomic_fetch_add_explicit(&self->watch->beats, 1, memory_order_relaxed);
    if (atomic_load_explicit(&self->watch->stop, memory_order_relaxed)) {
        return wb_fail(node->common.error, WB_FAILED, "the round was given up");
    }
    if (self->now >= node->life_end_ns) {
        node->stage = WB_NODE_RESTARTING;
        node->finished = true;
        return WB_OK;
    }
    if (node->stage == WB_NODE_RUNNING && has_published(self)) {
        node->stage = WB_NODE_PUBLISHED;
        if (!self->open_ended) {
            count_cpu(self);
        }
    }
    WB_TRY(call_hook(self));
    if (node->stage == WB_NODE_PUBLISHED && node->expecting && has_drained(self)) {
        node->stage = WB_NODE_DRAINED;
        count_cpu(self);
        WB_TRY(call_hook(self));
    }
    plan_hook(self);
    if (node->recorder != NULL) {
        wb_node_recorder_attend(node->recorder, self->now);
        await_reading(self);
        read_clock(self);
    }
    return WB_OK;
}

static WB_TIMED_LOOP wb_status serve(loop *self)
{
    while (!self->node->finished) {
        if (WB_UNLIKELY(self->cpu_from_ns < 0 && self->now >= 0)) {
            self->cpu_from_ns = wb_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        }
        if (WB_UNLIKELY(self->now >= self->hook_ns)) {
            WB_TRY(attend(self));
            if (self->node->finished) {
                break;
            }
        }
        if (WB_UNLIKELY(self->now < self->busy_until_ns)) {
            const int64_t until_ns = WB_MIN(self->busy_until_ns, self->wake_ns);
            wb_sleep_ns(WB_MAX(until_ns - self->now, 0));
            read_clock(self);
            continue;
        }
        if (self->held || self->due_ns <= self->now) {
            WB_TRY(publish_due(self));
        }
        if (self->unflushed) {
            WB_TRY(flush_some(self));
        }
        WB_TRY(receive_some(self));
    }
    return WB_OK;
}

wb_status wb_node_run(wb_node *node, int64_t start_ns, wb_watch *watch, wb_node_hook *hook,
                      void *context)
{
    const wb_schedule *schedule = &node->plan.schedule;
    loop self = {.node = node,
                 .watch = watch,
                 .hook = hook,
                 .context = context,
                 .origin_ns = start_ns + schedule->warmup_ns,
                 .work_ns = node->plan.graph->nodes[node->plan.node].work_ns,
                 .cpu_from_ns = -1};
    for (uint32_t at = 0; at < node->config.topic_count; at++) {
        const int64_t span_ns = wb_schedule_span_ns(schedule, node->config.topics[at]);
        self.end_ns = WB_MAX(self.end_ns, span_ns);
        self.open_ended |= span_ns == 0;
    }
    self.give_up_ns =
        schedule->count > 0 ? WB_NEVER : self.end_ns + OVERRUN_NS + WB_MIN(self.end_ns, WB_SECOND);
    /* The default lets every sleep run 50 us over, which would count as latency. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    self.joined_ns = self.due_ns = self.hook_ns = read_clock(&self);
    self.busy_until_ns = self.heard_ns = self.empty_ns = self.now;
    if (node->restarts == 0) {
        node->late_start_ns = WB_MAX(self.now, 0);
    }
    for (size_t at = 0; at < node->publication_count; at++) {
        start_publication(&self, &node->publications[at]);
    }
    if (node->recorder != NULL) {
        wb_node_recorder_start(node->recorder, self.now);
    }
    const wb_status status = serve(&self);
    count_cpu(&self);
    return status == WB_OK && node->paired && node->stage != WB_NODE_RESTARTING
               ? wb_pairs_check(node->handle)
               : status;
}
