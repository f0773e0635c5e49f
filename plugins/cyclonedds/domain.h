/* The configuration of Cyclone DDS. */
#ifndef WB_PLUGINS_CYCLONEDDS_DOMAIN_H
#define WB_PLUGINS_CYCLONEDDS_DOMAIN_H

#include "common/dds.h"

#include <dds/dds.h>

/* Domain 0 on the plan's ports, with one peer and no multicast; CYCLONEDDS_URI has no say. A
 * negative result is Cyclone's error. */
dds_entity_t cyclone_create_domain(const link_plan *plan);

/* For a topic, a writer or a reader. The caller deletes it. */
dds_qos_t *cyclone_create_qos(const link_plan *plan);

#endif
