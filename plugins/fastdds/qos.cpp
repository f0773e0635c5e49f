#include "fastdds/qos.hpp"

#include <fastdds/dds/domain/DomainParticipant.hpp>

namespace
{

constexpr uint32_t ms = 1000 * 1000;
constexpr uint32_t shm_queue_messages = 2048;

rtps::Locator_t locator(int32_t kind, const char *host, uint16_t port)
{
    rtps::Locator_t made;
    rtps::IPLocator::createLocator(kind, host, port, made);
    return made;
}

/* Fast DDS has no call that makes a unicast locator for shared memory. One names its host by the
 * same two bytes as a GUID does. */
rtps::Locator_t shm_locator(const link_plan &plan, const rtps::GUID_t &participant)
{
    rtps::Locator_t made(LOCATOR_KIND_SHM, plan.data_port);
    made.address[0] = 'U';
    made.address[1] = participant.guidPrefix.value[2];
    made.address[2] = participant.guidPrefix.value[3];
    return made;
}

/* `kept` bounds a history that keeps all. */
template <typename Qos>
Qos endpoint_qos(Qos qos, const link_plan &plan, const link_topic &topic, uint32_t kept,
                 const rtps::GUID_t &participant)
{
    qos.reliability().kind =
        topic.reliable ? fast::RELIABLE_RELIABILITY_QOS : fast::BEST_EFFORT_RELIABILITY_QOS;
    qos.durability().kind = fast::VOLATILE_DURABILITY_QOS;
    qos.history().kind =
        topic.depth == 0 ? fast::KEEP_ALL_HISTORY_QOS : fast::KEEP_LAST_HISTORY_QOS;
    qos.history().depth = std::max(topic.depth, 1);
    const int32_t samples = topic.depth == 0 ? static_cast<int32_t>(kept) : topic.depth;
    auto &limits = qos.resource_limits();
    limits.max_instances = 1;
    limits.max_samples = samples;
    limits.max_samples_per_instance = samples;
    /* A tuned pair allocates all before the first sample. */
    limits.allocated_samples = plan.graph == nullptr && plan.tuning == LINK_TUNED
                                   ? samples
                                   : std::min(samples, limits.allocated_samples);
    if (plan.tuning == LINK_TUNED) {
        qos.endpoint().history_memory_policy = rtps::PREALLOCATED_MEMORY_MODE;
    }
    qos.endpoint().unicast_locator_list.clear();
    qos.endpoint().multicast_locator_list.clear();
    qos.endpoint().remote_locator_list.clear();
    qos.data_sharing().off();
    if (plan.over_shm) {
        /* With no UDP locator, a sample cannot quietly take that way instead. */
        qos.endpoint().unicast_locator_list.push_back(shm_locator(plan, participant));
    }
    return qos;
}

/* Room for two windows, so that the writer does not wait for the acknowledgement of one that was
 * read. */
uint32_t pair_history(const link_plan &plan, const link_topic &topic)
{
    return 2 * link_window(&plan, &topic, true) + 2;
}

/* The segment holds what this participant has sent and its readers have not yet fetched. */
uint32_t segment_bytes(const link_plan &plan)
{
    const auto two_windows = [&plan](const link_topic &topic) {
        return size_t{2} * fast_window(plan, topic) * (topic.payload_bytes + 1024);
    };
    size_t bytes = PLUGIN_MIB + (plan.graph == nullptr ? two_windows(plan.written) : 0);
    for (uint32_t at = 0; plan.graph != nullptr && at < plan.graph->topic_count; at++) {
        if (wb_topic_has_publisher(plan.graph->topics[at], plan.graph->node) != 0) {
            bytes += two_windows(link_graph_topic(&plan, at));
        }
    }
    return static_cast<uint32_t>(std::min(bytes, 1024 * PLUGIN_MIB));
}

/* A profile's first UDPv4 transport gives all but the interface. */
std::shared_ptr<udp_descriptor> udp_transport(link_plan &plan,
                                              const fast::TransportConfigQos &given)
{
    std::shared_ptr<udp_descriptor> udp;
    for (const auto &transport : given.user_transports) {
        const auto *found = dynamic_cast<const udp_descriptor *>(transport.get());
        if (found != nullptr && udp == nullptr) {
            udp = std::make_shared<udp_descriptor>(*found);
        } else {
            profile_note_override(&plan.profile, "userTransports");
        }
    }
    if (udp == nullptr) {
        udp = std::make_shared<udp_descriptor>();
    }
    if (!udp->interfaceWhiteList.empty()) {
        profile_note_override(&plan.profile, "interfaceWhiteList");
    }
    udp->interfaceWhiteList = {plan.own.host};
#if FAST_MAJOR >= 3
    if (!udp->interface_allowlist.empty() || !udp->interface_blocklist.empty()) {
        profile_note_override(&plan.profile, "interfaces");
    }
    udp->interface_allowlist.clear();
    udp->interface_blocklist.clear();
#endif
    const auto choose = [&plan](uint32_t &value, uint32_t shipped, int ours, const char *name) {
        if (ours != 0 && value != shipped) {
            profile_note_override(&plan.profile, name);
        }
        value = ours != 0 ? static_cast<uint32_t>(ours) : value;
    };
    udp->receiveBufferSize =
        udp->receiveBufferSize != 0 ? udp->receiveBufferSize : given.listen_socket_buffer_size;
    udp->sendBufferSize =
        udp->sendBufferSize != 0 ? udp->sendBufferSize : given.send_socket_buffer_size;
    choose(udp->maxMessageSize, udp_descriptor().maxMessageSize, plan.datagram_bytes,
           "maxMessageSize");
    choose(udp->receiveBufferSize, 0, plan.buffer_bytes, "receiveBufferSize");
    choose(udp->sendBufferSize, 0, plan.buffer_bytes, "sendBufferSize");
    return udp;
}

} // namespace

uint32_t fast_window(const link_plan &plan, const link_topic &topic)
{
    /* Fast DDS sends each sample at once, and repairs only after the next heartbeat. */
    const uint32_t window = link_window(&plan, &topic, true);
    return plan.over_shm ? std::min(window, shm_queue_messages / 4) : window;
}

int32_t fast_take_at_once(const link_plan &plan, const link_topic &topic)
{
    /* A sample that was taken ahead could no longer give way to a newer one. */
    const bool newest_only = plan.graph != nullptr && topic.depth != 0;
    return newest_only ? 1 : std::min(32, static_cast<int32_t>(fast_window(plan, topic)));
}

fast::DomainParticipantQos fast_participant_qos(link_plan &plan,
                                                const fast::DomainParticipantQos &given)
{
    fast::DomainParticipantQos qos = given;
    qos.transport().use_builtin_transports = false;
    qos.transport().user_transports = {udp_transport(plan, given.transport())};

    auto &wire = qos.wire_protocol();
    wire = {};
    wire.builtin.discovery_config.leaseDuration =
        given.wire_protocol().builtin.discovery_config.leaseDuration;
    wire.builtin.discovery_config.leaseDuration_announcementperiod =
        given.wire_protocol().builtin.discovery_config.leaseDuration_announcementperiod;
    wire.builtin.metatrafficUnicastLocatorList.push_back(
        locator(LOCATOR_KIND_UDPv4, plan.own.host, plan.own.port));
    for (uint32_t at = 0; at < plan.peer_count; at++) {
        wire.builtin.initialPeersList.push_back(
            locator(LOCATOR_KIND_UDPv4, plan.peers[at].host, plan.peers[at].port));
    }
    /* Whichever end of a pair starts last is heard at once. More would only fall into the timed
     * part. A node keeps the default, since its time to match is a figure. */
    if (plan.graph == nullptr) {
        wire.builtin.discovery_config.initial_announcements.count = 2;
        wire.builtin.discovery_config.initial_announcements.period = Duration_t(0, 2 * ms);
    }
    if (plan.lease_ns != 0) {
        wire.builtin.discovery_config.leaseDuration = fast_duration(plan.lease_ns);
        wire.builtin.discovery_config.leaseDuration_announcementperiod =
            fast_duration(std::min(plan.lease_ns / 5, 3 * PLUGIN_SECOND));
    }
    wire.default_unicast_locator_list.push_back(
        locator(LOCATOR_KIND_UDPv4, plan.own.host, plan.data_port));
    if (!plan.over_shm) {
        return qos;
    }
    auto shm = std::make_shared<eprosima::fastdds::rtps::SharedMemTransportDescriptor>();
    shm->segment_size(segment_bytes(plan));
    shm->port_queue_capacity(shm_queue_messages);
    qos.transport().user_transports.push_back(shm);
    return qos;
}

fast::DataWriterQos fast_writer_qos(const link_plan &plan, const link_topic &topic,
                                    const fast::Publisher &publisher)
{
    /* No harness keeps a node within a window, so its history does. */
    const bool of_pair = plan.graph == nullptr;
    auto qos = endpoint_qos(publisher.get_default_datawriter_qos(), plan, topic,
                            of_pair ? pair_history(plan, topic) : fast_window(plan, topic),
                            publisher.get_participant()->guid());
    /* A node's one thread has other topics to serve. */
    qos.reliability().max_blocking_time = Duration_t(0, of_pair ? 100 * ms : 0);
    if (plan.tuning == LINK_TUNED) {
        /* The default of 3 s would make that the price of every lost datagram. */
        heartbeat_period(qos.reliable_writer_qos().times) = Duration_t(0, LINK_TUNED_HEARTBEAT_NS);
        nack_response_delay(qos.reliable_writer_qos().times) = Duration_t(0, 0);
    }
    return qos;
}

fast::DataReaderQos fast_reader_qos(const link_plan &plan, const link_topic &topic,
                                    const fast::Subscriber &subscriber)
{
    const uint32_t kept =
        plan.graph == nullptr ? pair_history(plan, topic) : link_window(&plan, &topic, false) + 1;
    auto qos = endpoint_qos(subscriber.get_default_datareader_qos(), plan, topic, kept,
                            subscriber.get_participant()->guid());
    if (plan.tuning == LINK_TUNED) {
        heartbeat_response_delay(qos.reliable_reader_qos().times) = Duration_t(0, 0);
    }
    /* A sample on loan has left the history, but still has its payload. */
    qos.resource_limits().extra_samples += fast_take_at_once(plan, topic);
    return qos;
}
