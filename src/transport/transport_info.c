#include "transport/transport_info.h"

#include "base/numbers.h"
#include "transport/registry.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

static const char *or_empty(const char *text)
{
    return text != NULL ? text : "";
}

wb_transport_info wb_transport_info_unavailable(wb_pool *pool, const char *name, const char *reason)
{
    return (wb_transport_info){.name = name,
                               .builtin = wb_registry_is_builtin(name),
                               .reason = wb_pool_text(pool, "%s", reason),
                               .path = "",
                               .summary = "",
                               .limit_name = "",
                               .no_send_reason = "",
                               .no_floor_reason = "",
                               .wire_protocol = ""};
}

wb_transport_info wb_transport_info_load(wb_pool *pool, const char *name)
{
    wb_transport table;
    wb_error error;
    if (wb_registry_load(name, &table, &error) != WB_OK) {
        return wb_transport_info_unavailable(pool, name, error.text);
    }
    const bool builtin = wb_registry_is_builtin(name);
    Dl_info library;
    char path[PATH_MAX];
    const bool has_file = wb_registry_is_script(name)
                              ? realpath(name, path) != NULL
                              : !builtin && dladdr(table.name, &library) != 0 &&
                                    realpath(library.dli_fname, path) != NULL;
    return (wb_transport_info){.name = table.name,
                               .builtin = builtin,
                               .available = true,
                               .reason = "",
                               .path = has_file ? wb_pool_text(pool, "%s", path) : "",
                               .summary = or_empty(table.summary),
                               .medium = table.medium,
                               .max_payload_bytes =
                                   WB_MIN(table.max_payload_bytes, (size_t)1 << 40),
                               .limit_name = or_empty(table.limit_name),
                               .no_send_reason = or_empty(table.no_send_reason),
                               .no_floor_reason = or_empty(table.no_floor_reason),
                               .wire_protocol = or_empty(table.wire_protocol),
                               .own_threads = (table.flags & WB_OWN_THREADS) != 0,
                               .crosses_hosts = (table.flags & WB_CROSSES_HOSTS) != 0,
                               .can_block = (table.flags & WB_CAN_BLOCK) != 0,
                               .batches = (table.flags & WB_BATCHES) != 0,
                               .has_pubsub = table.pubsub != NULL,
                               .has_service = table.service != NULL,
                               .options = (wb_option *)table.options,
                               .option_count = table.option_count};
}
