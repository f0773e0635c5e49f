/* The configuration of Fast DDS. */
#ifndef WB_PLUGINS_FASTDDS_QOS_HPP
#define WB_PLUGINS_FASTDDS_QOS_HPP

#include "common/dds.h"
#include "fastdds/versions.hpp"

#include <fastdds/dds/domain/qos/DomainParticipantQos.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/publisher/qos/DataWriterQos.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/dds/subscriber/qos/DataReaderQos.hpp>

inline Duration_t fast_duration(int64_t ns)
{
    return {static_cast<int32_t>(ns / PLUGIN_SECOND), static_cast<uint32_t>(ns % PLUGIN_SECOND)};
}

uint32_t fast_window(const link_plan &plan, const link_topic &topic);
int32_t fast_take_at_once(const link_plan &plan, const link_topic &topic);

/* Each starts from the default QoS, which is the profile's if there is one. The participant is on
 * the plan's ports, with its peers, no multicast, and shared memory only if the plan asks. */
fast::DomainParticipantQos fast_participant_qos(link_plan &plan,
                                                const fast::DomainParticipantQos &given);
fast::DataWriterQos fast_writer_qos(const link_plan &plan, const link_topic &topic,
                                    const fast::Publisher &publisher);
fast::DataReaderQos fast_reader_qos(const link_plan &plan, const link_topic &topic,
                                    const fast::Subscriber &subscriber);

#endif
