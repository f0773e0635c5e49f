/* `fastdds`: a writer and a reader at each end. */
#include "common/sweeper.h"
#include "fastdds/keyed_seq.hpp"
#include "fastdds/qos.hpp"

#include <fastdds/dds/core/LoanableSequence.hpp>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>

#include <filesystem>
#include <future>
#include <string>
#include <thread>

namespace
{

using return_code = eprosima::fastrtps::types::ReturnCode_t;

struct endpoint {
    link_plan plan{};
    fast::DomainParticipant *participant = nullptr;
    fast::DataWriter *writer = nullptr;
    fast::DataReader *reader = nullptr;
    fast::InstanceHandle_t instance;
    bool greeted = false;
    uint32_t written = 0;
    fast::LoanableSequence<keyed_seq> taken;
    fast::SampleInfoSeq infos;
    int32_t next = 0; /* of those taken, the one to lend */
};

endpoint &self_of(void *opened)
{
    return *static_cast<endpoint *>(opened);
}

/* No exception may cross into the C of the harness. */
template <typename Step> wb_status guarded(const wb_config *config, Step step)
{
    try {
        return step();
    } catch (const std::exception &thrown) {
        return plugin_fail(config, WB_FAILED, "Fast DDS threw: %s", thrown.what());
    }
}

wb_status fast_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return guarded(config, [&] {
        auto self = std::make_unique<endpoint>();
        const wb_status status = link_open(&self->plan, config, address);
        if (status == WB_OK) {
            *opened = self.release();
        }
        return status;
    });
}

/* Fast DDS leaves the files of its shared memory behind when it is killed. The segment's name is
 * random, but the participant holds a lock file NAME_el open. */
wb_status sweep_shm_later(const link_plan &plan)
{
    std::string patterns;
    for (const uint16_t port : {plan.data_port, plan.own.port}) {
        const std::string name = "fastrtps_port" + std::to_string(port);
        for (const std::string &file : {name, name + "_[es]l", "sem." + name + "_mutex"}) {
            patterns.append(" /dev/shm/").append(file);
        }
    }
    for (const auto &entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        std::error_code gone;
        const std::string path = std::filesystem::read_symlink(entry, gone);
        if (path.rfind("/dev/shm/fastrtps_", 0) == 0 && path.substr(path.size() - 3) == "_el") {
            patterns.append(" ").append(path).append(" ").append(path, 0, path.size() - 3);
        }
    }
    return sweeper_remove_later(plan.config, patterns.c_str());
}

wb_status create_entities(endpoint &self)
{
    const link_plan &plan = self.plan;
    fast::DomainParticipant &participant = *self.participant;
    fast::TypeSupport(new keyed_seq_type(plan.config->max_payload_bytes))
        .register_type(&participant);
    fast::Topic *in = participant.create_topic(plan.read_topic, LINK_TYPE_NAME, {});
    fast::Topic *out = participant.create_topic(plan.write_topic, LINK_TYPE_NAME, {});
    fast::Subscriber *subscriber = participant.create_subscriber({});
    fast::Publisher *publisher = participant.create_publisher({});
    if (in != nullptr && out != nullptr && subscriber != nullptr && publisher != nullptr) {
        self.reader = subscriber->create_datareader(in, fast_reader_qos(plan, participant.guid()));
        self.writer = publisher->create_datawriter(out, fast_writer_qos(plan, participant.guid()));
    }
    if (self.reader == nullptr || self.writer == nullptr) {
        return plugin_fail(plan.config, WB_FAILED, "Fast DDS cannot make its writer and reader");
    }
    keyed_seq sample{};
    self.instance = self.writer->register_instance(&sample);
    return WB_OK;
}

wb_status fast_connect(void *opened, const char *address)
{
    endpoint &self = self_of(opened);
    const link_plan &plan = self.plan;
    return guarded(plan.config, [&] {
        wb_status status = link_connect(&self.plan, address);
        if (status != WB_OK) {
            return status;
        }
        fast_isolate();
        self.participant = fast::DomainParticipantFactory::get_instance()->create_participant(
            0, fast_participant_qos(plan));
        if (self.participant == nullptr) {
            return plugin_fail(plan.config, WB_FAILED,
                               "Fast DDS cannot start on %s; is that an address of this host?",
                               plan.own.host);
        }
        status = plan.over_shm ? sweep_shm_later(plan) : WB_OK;
        return status == WB_OK ? create_entities(self) : status;
    });
}

/* Cyclone DDS's reader takes all that its first heartbeat announces as sent before its time, and
 * drops a sample that is then half received. So something that is no sample goes first, and its
 * acknowledgement shows that a heartbeat has arrived. */
bool reader_has_heard_us(endpoint &self)
{
    if (!self.greeted) {
        keyed_seq sample{};
        self.greeted = self.writer->dispose(&sample, self.instance) == return_code::RETCODE_OK;
    }
    return self.greeted && self.writer->wait_for_acknowledgments({0, 0}) == return_code::RETCODE_OK;
}

wb_status fast_ready(void *opened)
{
    endpoint &self = self_of(opened);
    fast::PublicationMatchedStatus readers;
    fast::SubscriptionMatchedStatus writers;
    self.writer->get_publication_matched_status(readers);
    self.reader->get_subscription_matched_status(writers);
    const bool matched = readers.current_count > 0 && writers.current_count > 0;
    return matched && (!self.plan.reliable || reader_has_heard_us(self)) ? WB_OK : WB_AGAIN;
}

wb_status fast_send(void *opened, const void *bytes, size_t length)
{
    endpoint &self = self_of(opened);
    keyed_seq sample{self.written, {bytes, length}};
    const return_code code = self.writer->write(&sample, self.instance);
    if (code == return_code::RETCODE_OK) {
        self.written++;
        return WB_OK;
    }
    if (code == return_code::RETCODE_TIMEOUT || code == return_code::RETCODE_OUT_OF_RESOURCES) {
        return WB_AGAIN;
    }
    return plugin_fail(self.plan.config, WB_FAILED, "Fast DDS cannot write: return code %u",
                       code());
}

wb_status refill(endpoint &self, int64_t timeout_ns)
{
    const eprosima::fastrtps::Duration_t timeout(static_cast<int32_t>(timeout_ns / PLUGIN_SECOND),
                                                 static_cast<uint32_t>(timeout_ns % PLUGIN_SECOND));
    if (timeout_ns > 0 && !self.reader->wait_for_unread_message(timeout)) {
        return WB_AGAIN;
    }
    const return_code code = self.reader->take(self.taken, self.infos, fast_take_at_once);
    if (code == return_code::RETCODE_OK) {
        return WB_OK;
    }
    if (code == return_code::RETCODE_NO_DATA || code == return_code::RETCODE_TIMEOUT) {
        return WB_AGAIN;
    }
    return plugin_fail(self.plan.config, WB_FAILED, "Fast DDS cannot take: return code %u", code());
}

void return_loan(endpoint &self)
{
    self.reader->return_loan(self.taken, self.infos);
    self.next = 0;
}

void fast_release(void *opened)
{
    endpoint &self = self_of(opened);
    if (++self.next == self.infos.length()) {
        return_loan(self);
    }
}

wb_status fast_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint &self = self_of(opened);
    const wb_status status = self.infos.length() == 0 ? refill(self, timeout_ns) : WB_OK;
    if (status != WB_OK) {
        return status;
    }
    /* What is no data only tells of the instance's or the writer's state. */
    if (!self.infos[self.next].valid_data) {
        fast_release(opened);
        return WB_AGAIN;
    }
    *message = self.taken[self.next].message;
    if (message->bytes == nullptr) {
        return plugin_fail(self.plan.config, WB_FAILED, "a sample is no whole KeyedSeq");
    }
    return WB_OK;
}

void fast_traits(void *opened, wb_traits *traits)
{
    const link_plan &plan = self_of(opened).plan;
    traits->medium = plan.over_shm ? WB_MEDIUM_MEMORY : WB_MEDIUM_UDP;
    traits->window_messages = fast_window(plan);
}

void fast_describe(void *opened, const wb_describer *describer)
{
    const endpoint &self = self_of(opened);
    describer->text(describer->context, "library_version", FASTRTPS_VERSION_STR);
    if (self.writer == nullptr) {
        return;
    }
    const fast::DataWriterQos &qos = self.writer->get_qos();
    link_describe(&self.plan, qos.reliability().kind == fast::RELIABLE_RELIABILITY_QOS,
                  qos.history().kind == fast::KEEP_ALL_HISTORY_QOS ? 0 : qos.history().depth,
                  fast_window(self.plan), describer);
    describer->number(describer->context, "heartbeat_ns",
                      qos.reliable_writer_qos().times.heartbeatPeriod.to_ns());
}

/* Fast DDS 2.9.1 frees a writer's unacknowledged samples before it stops the heartbeat, which then
 * walks them for ever, so they go first. False if the writer is deadlocked: two of its threads take
 * two locks in opposite orders when a reader leaves during a repair. */
bool empty_history(fast::DataWriter *writer)
{
    std::packaged_task<void()> task([writer] {
        size_t removed = 0;
        writer->clear_history(&removed);
    });
    const std::future<void> emptied = task.get_future();
    std::thread thread(std::move(task));
    if (emptied.wait_for(std::chrono::seconds(1)) != std::future_status::ready) {
        thread.detach();
        return false;
    }
    thread.join();
    return true;
}

void fast_close(void *opened)
{
    const std::unique_ptr<endpoint> self(&self_of(opened));
    if (self->infos.length() > 0) {
        return_loan(*self);
    }
    if (self->writer != nullptr && !empty_history(self->writer)) {
        /* The figures are complete. The factory must outlive `exit`, or it would wait there too. */
        [[maybe_unused]] static const auto *const kept =
            new std::shared_ptr(fast::DomainParticipantFactory::get_shared_instance());
    } else if (self->participant != nullptr) {
        self->participant->delete_contained_entities();
        fast::DomainParticipantFactory::get_instance()->delete_participant(self->participant);
    }
    link_close(&self->plan);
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
    table.options = link_options;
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
    return table;
}

} // namespace

const wb_transport wirebench_transport = make_table();
