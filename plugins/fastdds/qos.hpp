/* The configuration of Fast DDS. */
#ifndef WB_PLUGINS_FASTDDS_QOS_HPP
#define WB_PLUGINS_FASTDDS_QOS_HPP

#include "common/dds.h"

#include <fastdds/dds/domain/qos/DomainParticipantQos.hpp>
#include <fastdds/dds/publisher/qos/DataWriterQos.hpp>
#include <fastdds/dds/subscriber/qos/DataReaderQos.hpp>

namespace fast = eprosima::fastdds::dds;
using guid = eprosima::fastrtps::rtps::GUID_t;

constexpr uint32_t fast_heartbeat_ns = 10 * 1000 * 1000;

inline eprosima::fastrtps::Duration_t fast_duration(int64_t ns)
{
    return {static_cast<int32_t>(ns / PLUGIN_SECOND), static_cast<uint32_t>(ns % PLUGIN_SECOND)};
}

/* Keeps the environment and profile files from having a say, notes in the plan those that would
 * have had, and turns intra-process delivery off. Call it before anything else of Fast DDS. */
void fast_isolate(link_plan &plan);

uint32_t fast_window(const link_plan &plan, const link_topic &topic);
int32_t fast_take_at_once(const link_plan &plan, const link_topic &topic);

/* On the plan's ports, with its peers, no multicast, and shared memory only if the plan asks. */
fast::DomainParticipantQos fast_participant_qos(const link_plan &plan);
fast::DataWriterQos fast_writer_qos(const link_plan &plan, const link_topic &topic,
                                    const guid &participant);
fast::DataReaderQos fast_reader_qos(const link_plan &plan, const link_topic &topic,
                                    const guid &participant);

#endif
