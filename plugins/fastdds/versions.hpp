/* One set of names for Fast DDS 2.6 to 2.14, and for 3. The build defines FAST_MAJOR. */
#ifndef WB_PLUGINS_FASTDDS_VERSIONS_HPP
#define WB_PLUGINS_FASTDDS_VERSIONS_HPP

#include <fastdds/dds/domain/DomainParticipantFactory.hpp>

namespace fast = eprosima::fastdds::dds;

#if FAST_MAJOR >= 3

#include <fastdds/LibrarySettings.hpp>
#include <fastdds/config.hpp>
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.hpp>
#include <fastdds/rtps/transport/shared_mem/SharedMemTransportDescriptor.hpp>
#include <fastdds/utils/IPLocator.hpp>

#define FAST_VERSION FASTDDS_VERSION_STR
#define FAST_SHM_PREFIX "fastdds_"

namespace rtps = eprosima::fastdds::rtps;
namespace codes = fast;
using return_code = fast::ReturnCode_t;
using fast::Duration_t;

inline int number_of(return_code code)
{
    return code;
}

template <typename Times> Duration_t &heartbeat_period(Times &times)
{
    return times.heartbeat_period;
}

template <typename Times> Duration_t &nack_response_delay(Times &times)
{
    return times.nack_response_delay;
}

template <typename Times> Duration_t &heartbeat_response_delay(Times &times)
{
    return times.heartbeat_response_delay;
}

inline void turn_off_intraprocess_delivery()
{
    eprosima::fastdds::LibrarySettings settings;
    settings.intraprocess_delivery = eprosima::fastdds::INTRAPROCESS_OFF;
    fast::DomainParticipantFactory::get_instance()->set_library_settings(settings);
}

#else

#include <fastrtps/config.h>

#if FASTRTPS_VERSION_MAJOR < 2 || FASTRTPS_VERSION_MINOR < 6
#error "this plugin needs Fast DDS 2.6 or newer"
#endif

#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <fastdds/rtps/transport/shared_mem/SharedMemTransportDescriptor.h>
#include <fastrtps/utils/IPLocator.h>
#include <fastrtps/xmlparser/XMLProfileManager.h>

#define FAST_VERSION FASTRTPS_VERSION_STR
#define FAST_SHM_PREFIX "fastrtps_"

namespace rtps = eprosima::fastrtps::rtps;
using return_code = eprosima::fastrtps::types::ReturnCode_t;
using codes = return_code;
using eprosima::fastrtps::Duration_t;

inline int number_of(return_code code)
{
    return static_cast<int>(code());
}

template <typename Times> Duration_t &heartbeat_period(Times &times)
{
    return times.heartbeatPeriod;
}

template <typename Times> Duration_t &nack_response_delay(Times &times)
{
    return times.nackResponseDelay;
}

template <typename Times> Duration_t &heartbeat_response_delay(Times &times)
{
    return times.heartbeatResponseDelay;
}

inline void turn_off_intraprocess_delivery()
{
    eprosima::fastrtps::LibrarySettingsAttributes settings;
    settings.intraprocess_delivery = eprosima::fastrtps::INTRAPROCESS_OFF;
    eprosima::fastrtps::xmlparser::XMLProfileManager::library_settings(settings);
}

#endif

using udp_descriptor = eprosima::fastdds::rtps::UDPv4TransportDescriptor;

#endif
