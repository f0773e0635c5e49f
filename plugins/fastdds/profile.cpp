#include "fastdds/profile.hpp"

#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/log/Log.hpp>

#include <cstdlib>
#include <string_view>
#include <unistd.h>

namespace
{

/* Fast DDS says what is wrong with a file only in its log, and may load the rest of it. */
class first_error final : public fast::LogConsumer
{
public:
    explicit first_error(std::string &kept) : text(kept)
    {
    }

    void Consume(const fast::Log::Entry &entry) override
    {
        if (text.empty() && entry.kind == fast::Log::Kind::Error) {
            text = entry.message;
        }
    }

private:
    std::string &text;
};

void isolate(link_plan &plan)
{
    for (const char *name :
         {"FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "ROS_DISCOVERY_SERVER",
          "ROS2_EASY_MODE", "FASTDDS_ENVIRONMENT_FILE", "FASTDDS_STATISTICS"}) {
        link_note_variable(&plan, name);
        unsetenv(name);
    }
    for (const char *file : {"DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"}) {
        if (access(file, F_OK) == 0 &&
            std::string_view(plan.profile.path).find(file) == std::string_view::npos) {
            link_note_ignored(&plan, file);
        }
    }
    setenv("SKIP_DEFAULT_XML_FILE", "1", 1);
}

/* Why the file is of no use, or nothing. */
std::string load(const vendor_profile &profile)
{
    auto *factory = fast::DomainParticipantFactory::get_instance();
    std::string error;
    fast::Log::ClearConsumers();
    fast::Log::RegisterConsumer(std::make_unique<first_error>(error));
    const bool loaded = factory->load_XML_profiles_file(profile.path) == codes::RETCODE_OK;
    fast::Log::Flush();
    fast::Log::Reset();
    if (!loaded || !error.empty()) {
        /* Those are its words for XML that is not well formed. */
        return error.empty() || error.rfind("Error opening", 0) == 0
                   ? "is not well-formed XML"
                   : "is refused by Fast DDS: " + error;
    }
    factory->load_profiles();
    const std::string_view text = profile.text;
    for (size_t at = 0; (at = text.find("is_default_profile", at)) != std::string_view::npos;) {
        at =
            text.find_first_not_of(" \t\n=\"'", at + std::string_view("is_default_profile").size());
        if (at != std::string_view::npos && text.substr(at, 4) == "true") {
            return "";
        }
    }
    return "would have no effect: mark the profiles to use with is_default_profile=\"true\"";
}

void note_if(link_plan &plan, bool differs, const char *name)
{
    if (differs) {
        profile_note_override(&plan.profile, name);
    }
}

template <typename Qos> void note_endpoint(link_plan &plan, const Qos &given)
{
    const Qos shipped;
    const bool reliable = given.reliability().kind == fast::RELIABLE_RELIABILITY_QOS;
    note_if(plan,
            !(given.reliability().max_blocking_time == shipped.reliability().max_blocking_time) ||
                (given.reliability().kind != shipped.reliability().kind &&
                 (plan.graph != nullptr || reliable != plan.reliable)),
            "reliability");
    note_if(plan,
            given.durability().kind != shipped.durability().kind &&
                given.durability().kind != fast::VOLATILE_DURABILITY_QOS,
            "durability");
    note_if(plan, !(given.history() == shipped.history()), "historyQos");
    note_if(plan, !(given.resource_limits() == shipped.resource_limits()), "resourceLimitsQos");
    note_if(plan, given.data_sharing().kind() == fast::ON, "data_sharing");
    note_if(plan,
            !given.endpoint().unicast_locator_list.empty() ||
                !given.endpoint().multicast_locator_list.empty() ||
                !given.endpoint().remote_locator_list.empty(),
            "locators");
}

} // namespace

wb_status fast_load_profile(link_plan &plan)
{
    isolate(plan);
    /* A process has one set of profiles, and Fast DDS refuses a name that it already has. */
    static const std::string cause = plan.profile.text != nullptr ? load(plan.profile) : "";
    turn_off_intraprocess_delivery();
    return cause.empty() ? WB_OK : profile_refuse(&plan.profile, plan.config, cause.c_str());
}

void fast_note_overrides(link_plan &plan, const fast::DomainParticipant &participant,
                         const fast::Publisher &publisher, const fast::Subscriber &subscriber)
{
    if (plan.profile.text == nullptr) {
        return;
    }
    const fast::WireProtocolConfigQos shipped;
    auto wire = fast::DomainParticipantFactory::get_instance()
                    ->get_default_participant_qos()
                    .wire_protocol();
    auto &discovery = wire.builtin.discovery_config;
    note_if(plan,
            plan.lease_ns != 0 &&
                !(discovery.leaseDuration == shipped.builtin.discovery_config.leaseDuration),
            "leaseDuration");
    discovery.leaseDuration = shipped.builtin.discovery_config.leaseDuration;
    discovery.leaseDuration_announcementperiod =
        shipped.builtin.discovery_config.leaseDuration_announcementperiod;
    note_if(plan, !(wire.builtin == shipped.builtin), "builtin");
    note_if(plan, !(wire.port == shipped.port), "port");
    note_if(plan,
            !wire.default_unicast_locator_list.empty() ||
                !wire.default_multicast_locator_list.empty(),
            "locators");
    note_if(plan,
            !participant.get_default_publisher_qos().partition().empty() ||
                !participant.get_default_subscriber_qos().partition().empty(),
            "partition");
    note_endpoint(plan, publisher.get_default_datawriter_qos());
    note_endpoint(plan, subscriber.get_default_datareader_qos());
}
