#include "transport/contract/member.h"

#include "base/clock.h"
#include "base/payload.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#define CALL(member, operation, ...)                                                               \
    (wb_end_enter((member)->end, #operation),                                                      \
     wb_end_leave((member)->end, (member)->table->operation(__VA_ARGS__)))
#define TELL(member, operation, ...)                                                               \
    (wb_end_enter((member)->end, #operation), (member)->table->operation(__VA_ARGS__),             \
     wb_end_enter((member)->end, ""))

/* A library without disconnect() finds a death out when a lease is over. */
#define LEASE_NS (30 * WB_SECOND)
/* A message's number is its topic, its publisher and its sequence number, from the top down. */
enum { TOPIC_SHIFT = 40, PUBLISHER_SHIFT = 32 };

static uint32_t victim(const wb_member *self)
{
    return self->graph->node_count - 1;
}

static bool has_successor(const wb_member *self)
{
    return self->graph->restarts && atomic_load(&self->everyones[victim(self) + 1].opened);
}

static const wb_end_notes *notes_of(const wb_member *self, uint32_t node)
{
    return &self->everyones[node + (node == victim(self) && has_successor(self))];
}

static bool shares_topic(const wb_member *self, uint32_t other)
{
    for (uint32_t topic = 0; topic < self->config.topic_count; topic++) {
        const uint32_t nodes =
            self->graph->topics[topic].publishers | self->graph->topics[topic].subscribers;
        if (other != self->node && (nodes >> self->node & nodes >> other & 1) != 0) {
            return true;
        }
    }
    return false;
}

static wb_status connect_to(wb_member *self, uint32_t other)
{
    return shares_topic(self, other)
               ? CALL(self, connect, self->end->endpoint, other, notes_of(self, other)->address)
               : WB_OK;
}

static wb_status follow_restart(wb_member *self)
{
    if (!self->graph->restarts || self->node == victim(self)) {
        return WB_OK;
    }
    if (!self->knows_of_death && atomic_load(&self->everyones[victim(self)].gone)) {
        self->knows_of_death = true;
        if (self->table->disconnect != NULL) {
            TELL(self, disconnect, self->end->endpoint, victim(self));
        }
    }
    if (self->knows_of_death && !self->knows_of_successor && has_successor(self)) {
        self->knows_of_successor = true;
        return connect_to(self, victim(self));
    }
    return WB_OK;
}

static wb_status verify(wb_member *self, uint32_t topic, const wb_message *message)
{
    wb_error *error = self->end->config.error;
    if (topic >= self->config.topic_count ||
        !wb_topic_has_subscriber(&self->topics[topic], self->node)) {
        return wb_fail(error, WB_FAILED,
                       "node %u got a message of topic %u, which it does not read", self->node,
                       topic);
    }
    const uint64_t number =
        message->length >= WB_HEADER_BYTES ? wb_payload_sequence(message->bytes) : UINT64_MAX;
    const uint32_t publisher = (uint8_t)(number >> PUBLISHER_SHIFT);
    if (number >> TOPIC_SHIFT != topic ||
        !wb_topic_has_publisher(&self->topics[topic], publisher)) {
        return wb_fail(error, WB_FAILED,
                       "node %u got %zu bytes on topic %u that nobody published there", self->node,
                       message->length, topic);
    }
    WB_TRY(wb_end_verify(self->end, message, number, self->topics[topic].payload_bytes));
    _Atomic uint64_t *due = &self->end->notes->due[topic][publisher];
    const uint64_t sequence = (uint32_t)number;
    if (self->may_lose ? sequence < *due : sequence != *due) {
        return wb_fail(error, WB_FAILED,
                       "node %u got message %" PRIu64 " of node %u where %" PRIu64 " was due",
                       self->node, sequence, publisher, atomic_load(due));
    }
    atomic_store(due, sequence + 1);
    self->received++;
    return WB_OK;
}

wb_status wb_member_poll(wb_member *member, wb_message *message, int64_t timeout_ns)
{
    uint32_t topic = UINT32_MAX;
    WB_TRY(CALL(member, receive, member->end->endpoint, &topic, message, timeout_ns));
    return verify(member, topic, message);
}

wb_status wb_member_borrow(wb_member *member, wb_message *message, int64_t timeout_ns)
{
    WB_END_AWAIT(member->end, "a message");
    wb_status status;
    for (uint32_t misses = 0; (status = wb_member_poll(member, message, timeout_ns)) == WB_AGAIN;
         misses++) {
        wb_end_pause(misses);
    }
    return status;
}

void wb_member_release(wb_member *member)
{
    if (member->table->release != NULL) {
        TELL(member, release, member->end->endpoint);
    }
}

wb_status wb_member_serve(wb_member *member, uint32_t *misses)
{
    WB_TRY(follow_restart(member));
    if (member->table->flush != NULL) {
        WB_TRY(wb_unless_again(CALL(member, flush, member->end->endpoint)));
    }
    wb_message message;
    const wb_status status = wb_member_poll(member, &message, 0);
    if (status == WB_OK) {
        wb_member_release(member);
        *misses = 0;
    } else if (status == WB_AGAIN) {
        wb_end_pause((*misses)++);
    }
    return wb_unless_again(status);
}

static bool all_have_come(const wb_member *self)
{
    for (uint32_t node = 0; node < self->graph->node_count; node++) {
        if (atomic_load(&notes_of(self, node)->barriers) < self->end->notes->barriers) {
            return false;
        }
    }
    return true;
}

static void arrive(wb_member *self)
{
    WB_END_AWAIT(self->end, "%s", "");
    atomic_fetch_add(&self->end->notes->barriers, 1);
}

wb_status wb_member_barrier(wb_member *member)
{
    arrive(member);
    for (uint32_t misses = 0; !all_have_come(member);) {
        WB_TRY(wb_member_serve(member, &misses));
    }
    return WB_OK;
}

void wb_member_stall_at_barrier(wb_member *member)
{
    arrive(member);
    for (uint32_t misses = 0; !all_have_come(member); misses++) {
        wb_end_pause(misses);
    }
}

_Noreturn void wb_member_die(wb_member *member)
{
    member->end->notes->extra_ns = member->table->disconnect == NULL ? LEASE_NS : 0;
    atomic_store(&member->end->notes->finished, true);
    raise(SIGKILL);
    abort();
}

void wb_member_call_successor(wb_member *member)
{
    atomic_store(&member->end->notes->calls_successor, true);
}

wb_qos wb_member_given_qos(wb_member *member, uint32_t topic)
{
    wb_qos qos = member->topics[topic].qos;
    if (member->table->given_qos != NULL) {
        TELL(member, given_qos, member->end->endpoint, topic, &qos);
    }
    return qos;
}

static wb_status offer(wb_member *self, uint32_t topic, size_t length)
{
    const wb_end *end = self->end;
    if (!end->claims) {
        return CALL(self, publish, end->endpoint, topic, end->outgoing, length);
    }
    void *slot = NULL;
    WB_TRY(CALL(self, claim, end->endpoint, topic, length, &slot));
    memcpy(slot, end->outgoing, length);
    return CALL(self, commit, end->endpoint, topic);
}

wb_status wb_member_publish(wb_member *member, uint32_t topic)
{
    const size_t length = member->topics[topic].payload_bytes;
    const uint64_t sequence = member->published[topic]++;
    wb_end_compose(member->end,
                   (uint64_t)topic << TOPIC_SHIFT | (uint64_t)member->node << PUBLISHER_SHIFT |
                       sequence,
                   member->end->outgoing, length);
    WB_END_AWAIT(member->end, "room for message %" PRIu64 " of topic %u", sequence, topic);
    WB_TRY(follow_restart(member));
    wb_status status;
    for (uint32_t misses = 0; (status = offer(member, topic, length)) == WB_AGAIN;) {
        WB_TRY(wb_member_serve(member, &misses));
    }
    memset(member->end->outgoing, 0xEE, length);
    return status;
}

/* Whether some subscriber has yet to get this node's message before `due`. */
static bool someone_lacks(wb_member *self, uint32_t topic, uint64_t due, bool counts_the_dead)
{
    for (uint32_t at = 0; at < self->topics[topic].subscriber_count; at++) {
        const uint32_t node = self->topics[topic].subscribers[at];
        const wb_end_notes *notes = notes_of(self, node);
        if ((counts_the_dead || !atomic_load(&notes->finished)) &&
            atomic_load(&notes->due[topic][self->node]) < due) {
            WB_END_AWAIT(self->end, "node %u to get message %" PRIu64 " of topic %u", node, due - 1,
                         topic);
            return true;
        }
    }
    return false;
}

wb_status wb_member_await_readers(wb_member *member, uint32_t topic, uint64_t window)
{
    const uint64_t due = member->published[topic] - WB_MIN(window, member->published[topic]);
    for (uint32_t misses = 0; someone_lacks(member, topic, due, false);) {
        WB_TRY(wb_member_serve(member, &misses));
    }
    return WB_OK;
}

wb_status wb_member_publish_until_heard(wb_member *member, uint32_t topic)
{
    const uint64_t due = member->published[topic] + 1;
    do {
        WB_TRY(wb_member_publish(member, topic));
        someone_lacks(member, topic, due, true);
        uint32_t misses = 0;
        for (const int64_t until_ns = wb_now_ns() + 5 * WB_MS; wb_now_ns() < until_ns;) {
            WB_TRY(wb_member_serve(member, &misses));
        }
    } while (someone_lacks(member, topic, due, true));
    return WB_OK;
}

static uint32_t list_nodes(uint32_t bits, uint32_t nodes[WB_CHECK_NODES])
{
    uint32_t count = 0;
    for (uint32_t node = 0; node < WB_CHECK_NODES; node++) {
        if ((bits >> node & 1) != 0) {
            nodes[count++] = node;
        }
    }
    return count;
}

static void lay_out(wb_member *self)
{
    static const char *const names[WB_CHECK_TOPICS] = {"first", "second", "third", "fourth"};
    wb_config *common = &self->end->config;
    common->max_payload_bytes = 0;
    uint32_t count = 0;
    for (; count < WB_CHECK_TOPICS && self->graph->topics[count].payload_bytes > 0; count++) {
        const wb_check_topic *wanted = &self->graph->topics[count];
        self->topics[count] = (wb_topic){
            .name = names[count],
            .payload_bytes = WB_MIN(wanted->payload_bytes, self->end->transport->max_payload_bytes),
            .qos = wanted->qos,
            .publishers = self->ends[count][0],
            .publisher_count = list_nodes(wanted->publishers, self->ends[count][0]),
            .subscribers = self->ends[count][1],
            .subscriber_count = list_nodes(wanted->subscribers, self->ends[count][1])};
        self->topic_list[count] = &self->topics[count];
        common->max_payload_bytes =
            WB_MAX(common->max_payload_bytes, self->topics[count].payload_bytes);
    }
    self->config = (wb_node_config){.struct_size = sizeof self->config,
                                    .common = common,
                                    .node = self->node,
                                    .node_count = self->graph->node_count,
                                    .topics = self->topic_list,
                                    .topic_count = count};
}

static wb_status open_node(wb_member *self)
{
    wb_end *end = self->end;
    const wb_pubsub *table = self->table;
    if (table->struct_size < offsetof(wb_pubsub, close) + sizeof table->close ||
        table->open == NULL || table->connect == NULL || table->ready == NULL ||
        table->publish == NULL || table->receive == NULL || table->close == NULL ||
        (table->claim == NULL) != (table->commit == NULL)) {
        return wb_fail(end->config.error, WB_FAILED,
                       "its pubsub table lacks struct_size, open, connect, ready, publish, receive "
                       "or close, or has only one of claim and commit");
    }
    WB_TRY(wb_end_allocate(end));
    void *node = NULL;
    WB_TRY(CALL(self, open, &self->config, &node, end->notes->address));
    end->endpoint = node;
    if (memchr(end->notes->address, '\0', WB_NODE_ADDRESS_MAX) == NULL) {
        return wb_fail(end->config.error, WB_FAILED, "open() wrote an address with no terminator");
    }
    atomic_store(&end->notes->opened, true);
    return WB_OK;
}

static wb_status poll_ready(wb_member *self)
{
    wb_status all = WB_OK;
    for (uint32_t topic = 0; topic < self->config.topic_count; topic++) {
        if (wb_topic_has_publisher(&self->topics[topic], self->node) ||
            wb_topic_has_subscriber(&self->topics[topic], self->node)) {
            const wb_status status = CALL(self, ready, self->end->endpoint, topic);
            WB_TRY(wb_unless_again(status));
            all = status == WB_AGAIN ? WB_AGAIN : all;
        }
    }
    return all;
}

/* A successor joins nodes that are in the midst of traffic, so it meets them at no barrier. */
static wb_status join(wb_member *self)
{
    if (!self->is_successor) {
        wb_member_stall_at_barrier(self);
    }
    for (uint32_t other = 0; other < self->graph->node_count; other++) {
        WB_TRY(connect_to(self, other));
    }
    if (!self->is_successor) {
        wb_member_stall_at_barrier(self);
    }
    WB_END_AWAIT(self->end, "ready() to say WB_OK");
    wb_status status;
    for (uint32_t misses = 0; (status = poll_ready(self)) == WB_AGAIN; misses++) {
        wb_end_pause(misses);
    }
    if (status != WB_OK || self->is_successor) {
        return status;
    }
    arrive(self);
    for (uint32_t misses = 0; !all_have_come(self); misses++) {
        WB_TRY(wb_unless_again(poll_ready(self)));
        wb_end_pause(misses);
    }
    return WB_OK;
}

static void await_call(wb_member *self)
{
    const wb_end_notes *dead = &self->everyones[self->node];
    while (!atomic_load(&dead->gone) || !atomic_load(&self->everyones[0].calls_successor)) {
        wb_sleep_ns(WB_MS);
    }
    atomic_store(&self->end->notes->barriers, atomic_load(&dead->barriers));
}

wb_status wb_member_run(const wb_check_graph *graph, wb_end *end)
{
    const uint32_t process = end->keeps_service ? 0 : (uint32_t)(end->notes - end->peers);
    wb_member self = {.end = end,
                      .table = end->transport->pubsub,
                      .graph = graph,
                      .everyones = end->peers,
                      .node = WB_MIN(process, graph->node_count - 1),
                      .is_successor = process == graph->node_count};
    lay_out(&self);
    if (end->keeps_service) {
        return wb_end_keep_service(end, &self.config);
    }
    if (self.is_successor) {
        await_call(&self);
    }
    WB_TRY(open_node(&self));
    WB_TRY(join(&self));
    if (graph->run != NULL) {
        WB_TRY(graph->run(&self));
    }
    WB_TRY(wb_member_barrier(&self));
    wb_member_stall_at_barrier(&self);
    TELL(&self, close, end->endpoint);
    free(end->outgoing);
    free(end->expected);
    return WB_OK;
}
