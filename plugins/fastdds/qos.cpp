#include "fastdds/qos.hpp"

#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <fastdds/rtps/transport/shared_mem/SharedMemTransportDescriptor.h>
#include <fastrtps/utils/IPLocator.h>
#include <fastrtps/xmlparser/XMLProfileManager.h>

#include <cstdlib>

namespace
{

namespace rtps = eprosima::fastrtps::rtps;
using eprosima::fastrtps::Duration_t;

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
rtps::Locator_t shm_locator(const link_plan &plan, const guid &participant)
{
    rtps::Locator_t made(LOCATOR_KIND_SHM, plan.data_port);
    made.address[0] = 'U';
    made.address[1] = participant.guidPrefix.value[2];
    made.address[2] = participant.guidPrefix.value[3];
    return made;
}

template <typename Qos> Qos endpoint_qos(const link_plan &plan, const guid &participant)
{
    Qos qos;
    qos.reliability().kind =
        plan.reliable ? fast::RELIABLE_RELIABILITY_QOS : fast::BEST_EFFORT_RELIABILITY_QOS;
    qos.durability().kind = fast::VOLATILE_DURABILITY_QOS;
    qos.history().kind = plan.keeps_all ? fast::KEEP_ALL_HISTORY_QOS : fast::KEEP_LAST_HISTORY_QOS;
    qos.history().depth = plan.depth;
    /* Room for two windows, so that the writer does not wait for the acknowledgement of one that
     * was read, and all of it allocated before the first sample. */
    const auto samples =
        plan.keeps_all ? static_cast<int32_t>(2 * link_window(&plan, true) + 2) : plan.depth;
    qos.resource_limits().max_instances = 1;
    qos.resource_limits().max_samples = samples;
    qos.resource_limits().max_samples_per_instance = samples;
    qos.resource_limits().allocated_samples = samples;
    qos.endpoint().history_memory_policy = rtps::PREALLOCATED_MEMORY_MODE;
    qos.data_sharing().off();
    if (plan.over_shm) {
        /* With no UDP locator, a sample cannot quietly take that way instead. */
        qos.endpoint().unicast_locator_list.push_back(shm_locator(plan, participant));
    }
    return qos;
}

} // namespace

void fast_isolate()
{
    unsetenv("ROS_DISCOVERY_SERVER");
    unsetenv("FASTDDS_ENVIRONMENT_FILE");
    unsetenv("FASTDDS_STATISTICS");
    unsetenv("FASTRTPS_DEFAULT_PROFILES_FILE");
    setenv("SKIP_DEFAULT_XML_FILE", "1", 1);
    eprosima::fastrtps::LibrarySettingsAttributes settings;
    settings.intraprocess_delivery = eprosima::fastrtps::INTRAPROCESS_OFF;
    eprosima::fastrtps::xmlparser::XMLProfileManager::library_settings(settings);
}

uint32_t fast_window(const link_plan &plan)
{
    /* Fast DDS sends each sample at once, and repairs only after the next heartbeat. */
    const uint32_t window = link_window(&plan, true);
    return plan.over_shm ? std::min(window, shm_queue_messages / 4) : window;
}

fast::DomainParticipantQos fast_participant_qos(const link_plan &plan)
{
    fast::DomainParticipantQos qos;
    auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
    udp->interfaceWhiteList.emplace_back(plan.own.host);
    udp->maxMessageSize = static_cast<uint32_t>(plan.datagram_bytes);
    udp->receiveBufferSize = static_cast<uint32_t>(plan.buffer_bytes);
    udp->sendBufferSize = static_cast<uint32_t>(plan.buffer_bytes);
    qos.transport().use_builtin_transports = false;
    qos.transport().user_transports.push_back(udp);

    auto &wire = qos.wire_protocol();
    wire.builtin.metatrafficUnicastLocatorList.push_back(
        locator(LOCATOR_KIND_UDPv4, plan.own.host, plan.own.port));
    wire.builtin.initialPeersList.push_back(
        locator(LOCATOR_KIND_UDPv4, plan.peer.host, plan.peer.port));
    /* Whichever end starts last is heard at once. More would only fall into the timed part. */
    wire.builtin.discovery_config.initial_announcements.count = 2;
    wire.builtin.discovery_config.initial_announcements.period = Duration_t(0, 2 * ms);
    wire.default_unicast_locator_list.push_back(
        locator(LOCATOR_KIND_UDPv4, plan.own.host, plan.data_port));
    if (!plan.over_shm) {
        return qos;
    }
    auto shm = std::make_shared<eprosima::fastdds::rtps::SharedMemTransportDescriptor>();
    shm->segment_size(static_cast<uint32_t>(
        2 * fast_window(plan) * (plan.config->max_payload_bytes + 1024) + PLUGIN_MIB));
    shm->port_queue_capacity(shm_queue_messages);
    qos.transport().user_transports.push_back(shm);
    return qos;
}

fast::DataWriterQos fast_writer_qos(const link_plan &plan, const guid &participant)
{
    auto qos = endpoint_qos<fast::DataWriterQos>(plan, participant);
    qos.publish_mode().kind = fast::SYNCHRONOUS_PUBLISH_MODE;
    qos.reliability().max_blocking_time = Duration_t(0, 100 * ms);
    /* The default of 3 s would make that the price of every lost datagram. */
    qos.reliable_writer_qos().times.heartbeatPeriod = Duration_t(0, 10 * ms);
    qos.reliable_writer_qos().times.nackResponseDelay = Duration_t(0, 0);
    return qos;
}

fast::DataReaderQos fast_reader_qos(const link_plan &plan, const guid &participant)
{
    auto qos = endpoint_qos<fast::DataReaderQos>(plan, participant);
    qos.reliable_reader_qos().times.heartbeatResponseDelay = Duration_t(0, 0);
    /* A sample on loan has left the history, but still has its payload. */
    qos.resource_limits().extra_samples +=
        std::min(fast_take_at_once, static_cast<int32_t>(fast_window(plan)));
    return qos;
}
