#include "fastdds/node.hpp"

#include "fastdds/participant.hpp"

#include <fastdds/dds/core/condition/WaitSet.hpp>

#include <unordered_map>

namespace
{

/* The node's writer or reader on one topic, if it has either. */
struct port {
    fast_writer writer;
    fast_reader reader;
    bool full = false;
};

struct node {
    explicit node(uint32_t topic_count) : ports(topic_count)
    {
    }

    fast_participant participant;
    graph_turns turns{};
    std::vector<port> ports;
    const fast_writer *refused = nullptr; /* to wait for, in a node that has no readers */
    fast::WaitSet wait_set;
    std::unordered_map<fast::Condition *, uint32_t> places; /* of the readers in the wait set */
    fast::ConditionSeq woken;
};

node &self_of(void *opened)
{
    return *static_cast<node *>(opened);
}

wb_status take(void *opened, uint32_t place, wb_message *message)
{
    node &self = self_of(opened);
    return self.ports[self.turns.topics[place]].reader.take(message);
}

void look(void *opened, int64_t timeout_ns)
{
    node &self = self_of(opened);
    if (self.turns.count == 0 && self.refused != nullptr && timeout_ns > 0) {
        self.refused->is_acknowledged(timeout_ns);
        self.refused = nullptr;
    } else if (self.places.empty()) {
        graph_turns_look_blindly(&self.turns, timeout_ns);
    } else if (self.wait_set.wait(self.woken, fast_duration(timeout_ns)) == codes::RETCODE_OK) {
        for (fast::Condition *condition : self.woken) {
            graph_turns_mark(&self.turns, self.places[condition]);
        }
    }
}

wb_status join(node &self)
{
    const link_plan &plan = self.participant.plan;
    wb_status status = self.participant.join();
    for (uint32_t at = 0; status == WB_OK && at < plan.graph->topic_count; at++) {
        if (wb_topic_has_publisher(plan.graph->topics[at], plan.graph->node) != 0) {
            status = self.participant.make(self.ports[at].writer, link_graph_topic(&plan, at));
        }
    }
    for (uint32_t place = 0; status == WB_OK && place < self.turns.count; place++) {
        const uint32_t topic = self.turns.topics[place];
        fast_reader &reader = self.ports[topic].reader;
        status = self.participant.make(reader, link_graph_topic(&plan, topic));
        if (status == WB_OK && plan.config->wait == WB_WAIT_BLOCK) {
            fast::StatusCondition &condition = reader.entity->get_statuscondition();
            condition.set_enabled_statuses(fast::StatusMask::data_available());
            self.wait_set.attach_condition(condition);
            self.places[&condition] = place;
        }
    }
    self.woken.reserve(self.turns.count);
    return status;
}

wb_status node_open(const wb_node_config *graph, void **opened, char address[WB_NODE_ADDRESS_MAX])
{
    return guarded(graph->common, [&] {
        auto self = std::make_unique<node>(graph->topic_count);
        self->turns.node = self.get();
        self->turns.take = take;
        self->turns.look = look;
        graph_turns_start(&self->turns, graph);
        const wb_status status = self->participant.open(graph->common, graph, address);
        if (status == WB_OK) {
            *opened = self.release();
        }
        return status;
    });
}

wb_status node_connect(void *opened, uint32_t, const char *address)
{
    return link_connect(&self_of(opened).participant.plan, address);
}

wb_status node_ready(void *opened, uint32_t topic)
{
    node &self = self_of(opened);
    const link_plan &plan = self.participant.plan;
    if (self.participant.entity == nullptr) {
        const wb_status status = guarded(plan.config, [&] { return join(self); });
        if (status != WB_OK) {
            return status;
        }
    }
    const wb_topic &asked = *plan.graph->topics[topic];
    const port &own = self.ports[topic];
    const bool matched = own.writer.entity != nullptr
                             ? own.writer.matched() >= static_cast<int32_t>(asked.subscriber_count)
                             : own.reader.matched() >= static_cast<int32_t>(asked.publisher_count);
    return matched ? WB_OK : WB_AGAIN;
}

/* Asking whether a full history is acknowledged saves serialising the message in vain. */
wb_status node_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    node &self = self_of(opened);
    port &own = self.ports[topic];
    const wb_status status =
        own.full && !own.writer.is_acknowledged(0) ? WB_AGAIN : own.writer.write(bytes, length);
    own.full = status == WB_AGAIN;
    self.refused = own.full ? &own.writer : nullptr;
    return status;
}

wb_status node_receive(void *opened, uint32_t *topic, wb_message *message, int64_t timeout_ns)
{
    node &self = self_of(opened);
    return self.participant.entity != nullptr
               ? graph_turns_receive(&self.turns, topic, message, timeout_ns)
               : WB_AGAIN;
}

void node_release(void *opened)
{
    node &self = self_of(opened);
    self.ports[self.turns.topics[self.turns.lent]].reader.release();
}

void node_given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    link_given_qos(&self_of(opened).participant.plan, topic, qos);
}

void node_traits(void *opened, wb_traits *traits)
{
    traits->medium = self_of(opened).participant.plan.over_shm ? WB_MEDIUM_MEMORY : WB_MEDIUM_UDP;
}

void node_describe(void *opened, const wb_describer *describer)
{
    self_of(opened).participant.describe(describer);
}

void node_close(void *opened)
{
    const std::unique_ptr<node> self(&self_of(opened));
    for (const auto &attached : self->places) {
        self->wait_set.detach_condition(*attached.first);
    }
    for (port &own : self->ports) {
        own.reader.return_loan();
    }
    self->participant.close();
}

constexpr wb_pubsub make_table()
{
    wb_pubsub table{};
    table.struct_size = sizeof(wb_pubsub);
    table.open = node_open;
    table.connect = node_connect;
    table.ready = node_ready;
    table.publish = node_publish;
    table.receive = node_receive;
    table.release = node_release;
    table.given_qos = node_given_qos;
    table.traits = node_traits;
    table.describe = node_describe;
    table.close = node_close;
    return table;
}

} // namespace

const wb_pubsub fast_pubsub = make_table();
