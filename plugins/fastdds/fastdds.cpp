/* `fastdds`: a writer and a reader at each end. */
#include "fastdds/node.hpp"
#include "fastdds/participant.hpp"

namespace
{

struct endpoint {
    fast_participant participant;
    fast_writer writer;
    fast_reader reader;
    bool greeted = false;
    Duration_t heartbeat; /* as the tuning or the profile has it */
};

endpoint &self_of(void *opened)
{
    return *static_cast<endpoint *>(opened);
}

wb_status fast_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return guarded(config, [&] {
        auto self = std::make_unique<endpoint>();
        const wb_status status = self->participant.open(config, nullptr, address);
        if (status == WB_OK) {
            *opened = self.release();
        }
        return status;
    });
}

wb_status fast_connect(void *opened, const char *address)
{
    endpoint &self = self_of(opened);
    link_plan &plan = self.participant.plan;
    return guarded(plan.config, [&] {
        wb_status status = link_connect(&plan, address);
        if (status == WB_OK) {
            status = self.participant.join();
        }
        if (status == WB_OK) {
            status = self.participant.make(self.reader, plan.read);
        }
        if (status == WB_OK) {
            status = self.participant.make(self.writer, plan.written);
        }
        if (status == WB_OK) {
            self.heartbeat = heartbeat_of(*self.writer.entity);
        }
        return status;
    });
}

void set_heartbeat(fast::DataWriter &writer, const Duration_t &period)
{
    fast::DataWriterQos qos = writer.get_qos();
    heartbeat_period(qos.reliable_writer_qos().times) = period;
    writer.set_qos(qos);
}

/* Cyclone DDS's reader takes all that its first heartbeat announces as sent before its time, and
 * drops a sample that is then half received. So something that is no sample goes first, and its
 * acknowledgement shows that a heartbeat has arrived. Until then heartbeats are frequent, or as
 * shipped every round would start 3 s late. */
bool reader_has_heard_us(endpoint &self)
{
    fast::DataWriter &writer = *self.writer.entity;
    const bool tuned = self.participant.plan.tuning == LINK_TUNED;
    if (!self.greeted) {
        if (!tuned) {
            set_heartbeat(writer, fast_duration(LINK_TUNED_HEARTBEAT_NS));
        }
        keyed_seq sample{};
        self.greeted = writer.dispose(&sample, self.writer.instance) == codes::RETCODE_OK;
    }
    const bool heard = self.greeted && self.writer.is_acknowledged(0);
    if (heard && !tuned) {
        set_heartbeat(writer, self.heartbeat);
    }
    return heard;
}

wb_status fast_ready(void *opened)
{
    endpoint &self = self_of(opened);
    const bool matched = self.writer.matched() > 0 && self.reader.matched() > 0;
    return matched && (!self.participant.plan.reliable || reader_has_heard_us(self)) ? WB_OK
                                                                                     : WB_AGAIN;
}

wb_status fast_send(void *opened, const void *bytes, size_t length)
{
    return self_of(opened).writer.write(bytes, length);
}

wb_status fast_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    fast_reader &reader = self_of(opened).reader;
    if (timeout_ns > 0 && !reader.holds_samples() &&
        !reader.entity->wait_for_unread_message(fast_duration(timeout_ns))) {
        return WB_AGAIN;
    }
    return reader.take(message);
}

void fast_release(void *opened)
{
    self_of(opened).reader.release();
}

void fast_traits(void *opened, wb_traits *traits)
{
    const link_plan &plan = self_of(opened).participant.plan;
    traits->medium = plan.over_shm ? WB_MEDIUM_MEMORY : WB_MEDIUM_UDP;
    traits->window_messages = fast_window(plan, plan.written);
}

void fast_describe(void *opened, const wb_describer *describer)
{
    const endpoint &self = self_of(opened);
    const link_plan &plan = self.participant.plan;
    self.participant.describe(describer);
    if (self.writer.entity == nullptr) {
        return;
    }
    const fast::DataWriterQos &qos = self.writer.entity->get_qos();
    link_describe_qos(qos.reliability().kind == fast::RELIABLE_RELIABILITY_QOS,
                      qos.history().kind == fast::KEEP_ALL_HISTORY_QOS ? 0 : qos.history().depth,
                      fast_window(plan, plan.written), describer);
}

void fast_close(void *opened)
{
    const std::unique_ptr<endpoint> self(&self_of(opened));
    self->reader.return_loan();
    self->participant.close();
}

constexpr wb_transport make_table()
{
    wb_transport table{};
    table.abi_version = WB_ABI_VERSION;
    table.struct_size = sizeof(wb_transport);
    table.name = "fastdds";
    table.summary = "eProsima Fast DDS";
    table.flags = WB_OWN_THREADS | WB_CROSSES_HOSTS | WB_CAN_BLOCK;
    table.medium = WB_MEDIUM_UDP;
    table.max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES;
    table.no_send_reason = LINK_NO_SEND_REASON;
    table.wire_protocol = "rtps";
    table.options = link_fast_options;
    table.option_count = LINK_OPTIONS;
    table.open = fast_open;
    table.connect = fast_connect;
    table.ready = fast_ready;
    table.send = fast_send;
    table.receive = fast_receive;
    table.release = fast_release;
    table.traits = fast_traits;
    table.describe = fast_describe;
    table.close = fast_close;
    table.pubsub = &fast_pubsub;
    return table;
}

} // namespace

const wb_transport wirebench_transport = make_table();
