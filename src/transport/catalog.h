/* A transport's table as JSON: what `wirebench list --json` shows, and what a plan is made from. */
#ifndef WB_TRANSPORT_CATALOG_H
#define WB_TRANSPORT_CATALOG_H

#include "base/json.h"
#include "transport/options.h"

/* In the order of wb_medium and of wb_option_kind. */
#define WB_MEDIUM_NAMES "udp|unix_datagram|tcp|unix_stream|memory|none"
#define WB_OPTION_KIND_NAMES "text|choice|size|number"

/* Loads the transport, with the risks that wb_registry_load() names. */
json_t *wb_catalog_describe(const char *name);

json_t *wb_catalog_unavailable(const char *name, const char *reason);

/* One of a description's `options`. It points into that description. */
wb_option wb_catalog_option(const json_t *described);

#endif
