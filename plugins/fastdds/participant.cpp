#include "fastdds/participant.hpp"

#include "common/sweeper.h"
#include "fastdds/profile.hpp"

#include <fastdds/dds/domain/DomainParticipantFactory.hpp>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <string>
#include <thread>
#include <unistd.h>

namespace
{

/* Fast DDS leaves the files of its shared memory behind when it is killed. The segment's name is
 * random, but the participant holds a lock file NAME_el open. */
wb_status sweep_shm_later(const link_plan &plan)
{
    std::string patterns;
    for (const uint16_t port : {plan.data_port, plan.own.port}) {
        const std::string name = FAST_SHM_PREFIX "port" + std::to_string(port);
        for (const std::string &file : {name, name + "_[es]l", "sem." + name + "_mutex"}) {
            patterns.append(" /dev/shm/").append(file);
        }
    }
    for (const auto &entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        std::error_code gone;
        const std::string path = std::filesystem::read_symlink(entry, gone);
        if (path.rfind("/dev/shm/" FAST_SHM_PREFIX, 0) == 0 &&
            path.substr(path.size() - 3) == "_el") {
            patterns.append(" ").append(path).append(" ").append(path, 0, path.size() - 3);
        }
    }
    return sweeper_remove_later(plan.config, patterns.c_str());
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

[[noreturn]] void exit_at_once(int status, void *)
{
    std::fflush(nullptr);
    _exit(status);
}

} // namespace

wb_status fast_participant::open(const wb_config *config, const wb_node_config *graph,
                                 char address[WB_ADDRESS_MAX])
{
    wb_status status = link_open(&plan, config, graph, address);
    if (status == WB_OK) {
        status = fast_load_profile(plan);
    }
    if (status != WB_OK) {
        link_close(&plan);
    }
    return status;
}

wb_status fast_participant::join()
{
    link_free_ports(&plan);
    auto *factory = fast::DomainParticipantFactory::get_instance();
    entity = factory->create_participant(
        0, fast_participant_qos(plan, factory->get_default_participant_qos()));
    if (entity == nullptr && plan.profile.text != nullptr) {
        return plugin_fail(plan.config, WB_FAILED,
                           "Fast DDS cannot start on %s with the profile %s", plan.own.host,
                           plan.profile.path);
    }
    if (entity == nullptr) {
        return plugin_fail(plan.config, WB_FAILED,
                           "Fast DDS cannot start on %s; is that an address of this host?",
                           plan.own.host);
    }
    subscriber = entity->create_subscriber({});
    publisher = entity->create_publisher({});
    if (subscriber == nullptr || publisher == nullptr) {
        return plugin_fail(plan.config, WB_FAILED,
                           "Fast DDS cannot make its publisher and subscriber");
    }
    link_note_buffer(&plan);
    fast_note_overrides(plan, *entity, *publisher, *subscriber);
    return plan.over_shm ? sweep_shm_later(plan) : WB_OK;
}

/* A history's slots are as large as the type says, so a graph has a type for each size. */
fast::Topic *fast_participant::create_topic(const link_topic &topic) const
{
    std::string type = LINK_TYPE_NAME;
    if (plan.graph != nullptr) {
        type += std::to_string(topic.payload_bytes);
    }
    if (entity->find_type(type).empty()) {
        fast::TypeSupport(new keyed_seq_type(type.c_str(), topic.payload_bytes))
            .register_type(entity);
    }
    return entity->create_topic(topic.name, type, {});
}

wb_status fast_participant::make(fast_writer &writer, const link_topic &topic)
{
    fast::Topic *made = create_topic(topic);
    writer.config = plan.config;
    if (made != nullptr) {
        writer.entity =
            publisher->create_datawriter(made, fast_writer_qos(plan, topic, *publisher));
    }
    if (writer.entity == nullptr) {
        return plugin_fail(plan.config, WB_FAILED, "Fast DDS cannot make a writer");
    }
    writers.push_back(writer.entity);
    keyed_seq sample{};
    writer.instance = writer.entity->register_instance(&sample);
    return WB_OK;
}

wb_status fast_participant::make(fast_reader &reader, const link_topic &topic) const
{
    fast::Topic *made = create_topic(topic);
    reader.config = plan.config;
    reader.at_once = fast_take_at_once(plan, topic);
    if (made != nullptr) {
        reader.entity =
            subscriber->create_datareader(made, fast_reader_qos(plan, topic, *subscriber));
    }
    return reader.entity != nullptr
               ? WB_OK
               : plugin_fail(plan.config, WB_FAILED, "Fast DDS cannot make a reader");
}

void fast_participant::describe(const wb_describer *describer) const
{
    describer->text(describer->context, "library_version", FAST_VERSION);
    if (!writers.empty()) {
        describer->number(describer->context, "heartbeat_ns",
                          heartbeat_of(*writers.front()).to_ns());
    }
    link_describe(&plan, describer);
}

void fast_participant::close()
{
    if (!std::all_of(writers.begin(), writers.end(), empty_history)) {
        /* The figures are complete, and the factory's destructor would wait for ever. */
        on_exit(exit_at_once, nullptr);
    } else if (entity != nullptr) {
        entity->delete_contained_entities();
        fast::DomainParticipantFactory::get_instance()->delete_participant(entity);
    }
    link_close(&plan);
}

wb_status fast_writer::write(const void *bytes, size_t length)
{
    keyed_seq sample{written, {bytes, length}};
    const return_code code = entity->write(&sample, instance);
    if (code == codes::RETCODE_OK) {
        written++;
        return WB_OK;
    }
    if (code == codes::RETCODE_TIMEOUT || code == codes::RETCODE_OUT_OF_RESOURCES) {
        return WB_AGAIN;
    }
    return plugin_fail(config, WB_FAILED, "Fast DDS cannot write: return code %d", number_of(code));
}

bool fast_writer::is_acknowledged(int64_t timeout_ns) const
{
    return entity->wait_for_acknowledgments(fast_duration(timeout_ns)) == codes::RETCODE_OK;
}

int32_t fast_writer::matched() const
{
    fast::PublicationMatchedStatus readers;
    entity->get_publication_matched_status(readers);
    return readers.current_count;
}

int32_t fast_reader::matched() const
{
    fast::SubscriptionMatchedStatus writers;
    entity->get_subscription_matched_status(writers);
    return writers.current_count;
}

wb_status fast_reader::take(wb_message *message)
{
    for (;; release()) {
        const return_code code =
            holds_samples() ? codes::RETCODE_OK : entity->take(taken, infos, at_once);
        if (code == codes::RETCODE_NO_DATA || code == codes::RETCODE_TIMEOUT) {
            return WB_AGAIN;
        }
        if (code != codes::RETCODE_OK) {
            return plugin_fail(config, WB_FAILED, "Fast DDS cannot take: return code %d",
                               number_of(code));
        }
        /* What is no data only tells of the instance's or the writer's state. */
        if (infos[next].valid_data) {
            *message = taken[next].message;
            return message->bytes != nullptr
                       ? WB_OK
                       : plugin_fail(config, WB_FAILED, "a sample is no whole KeyedSeq");
        }
    }
}

void fast_reader::release()
{
    if (++next == infos.length()) {
        return_loan();
    }
}

void fast_reader::return_loan()
{
    if (holds_samples()) {
        entity->return_loan(taken, infos);
    }
    next = 0;
}
