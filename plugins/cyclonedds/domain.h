/* The configuration of Cyclone DDS. */
#ifndef WB_PLUGINS_CYCLONEDDS_DOMAIN_H
#define WB_PLUGINS_CYCLONEDDS_DOMAIN_H

#include "common/dds.h"

#include <dds/dds.h>
#include <wirebench/service.h>

/* link_open(), and what Cyclone DDS needs of the host. A failure leaves nothing open. */
wb_status cyclone_prepare(link_plan *plan, const wb_config *config, const wb_node_config *graph,
                          char address[WB_ADDRESS_MAX]);

/* RouDi, for path=shm. */
wb_status cyclone_service(const wb_config *config, const wb_node_config *graph,
                          wb_service *service);

/* Domain 0 on the plan's ports, with its peers and no multicast; CYCLONEDDS_URI has no say.
 * Deleting the domain deletes all that was made in it. */
wb_status cyclone_join(link_plan *plan, dds_entity_t *domain, dds_entity_t *participant);

wb_status cyclone_fail(const link_plan *plan, const char *action, dds_return_t code);

void cyclone_describe_domain(const link_plan *plan, const wb_describer *describer);

#endif
