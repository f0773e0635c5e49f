/* The XML that configures Cyclone DDS: the user's profile, then the plugin's own settings. */
#ifndef WB_PLUGINS_CYCLONEDDS_SETTINGS_H
#define WB_PLUGINS_CYCLONEDDS_SETTINGS_H

#include "common/dds.h"

#include <dds/version.h>

/* The releases after 0.10 batch by a writer's QoS, and not by a setting of the domain. */
#define CYCLONE_BATCHES_BY_QOS (DDS_VERSION_MAJOR > 0 || DDS_VERSION_MINOR > 10)

/* The caller frees `xml`, after a failure too. Notes what it took out of the plan's profile. */
wb_status cyclone_write_settings(link_plan *plan, char **xml);

#endif
