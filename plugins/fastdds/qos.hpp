/* The configuration of Fast DDS. */
#ifndef WB_PLUGINS_FASTDDS_QOS_HPP
#define WB_PLUGINS_FASTDDS_QOS_HPP

#include "common/dds.h"

#include <fastdds/dds/domain/qos/DomainParticipantQos.hpp>
#include <fastdds/dds/publisher/qos/DataWriterQos.hpp>
#include <fastdds/dds/subscriber/qos/DataReaderQos.hpp>

namespace fast = eprosima::fastdds::dds;
using guid = eprosima::fastrtps::rtps::GUID_t;

constexpr int32_t fast_take_at_once = 32;

/* Keeps the environment and profile files from having a say, and turns intra-process delivery off.
 * Call it before anything else of Fast DDS. */
void fast_isolate();

uint32_t fast_window(const link_plan &plan);

/* On the plan's ports, with one peer, no multicast, and shared memory only if the plan asks. */
fast::DomainParticipantQos fast_participant_qos(const link_plan &plan);
fast::DataWriterQos fast_writer_qos(const link_plan &plan, const guid &participant);
fast::DataReaderQos fast_reader_qos(const link_plan &plan, const guid &participant);

#endif
