/* What Fast DDS reads from files and from the environment. */
#ifndef WB_PLUGINS_FASTDDS_PROFILE_HPP
#define WB_PLUGINS_FASTDDS_PROFILE_HPP

#include "fastdds/qos.hpp"

/* Makes the plan's profile, if any, the default QoS. Keeps the environment and other files from
 * having a say, notes in the plan those that would have had, and turns intra-process delivery off.
 * Call it before anything else of Fast DDS. */
wb_status fast_load_profile(link_plan &plan);

/* Notes what the profile sets and the plugin does not take from it. */
void fast_note_overrides(link_plan &plan, const fast::DomainParticipant &participant,
                         const fast::Publisher &publisher, const fast::Subscriber &subscriber);

#endif
