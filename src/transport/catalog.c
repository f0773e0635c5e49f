#include "transport/catalog.h"

#include "base/units.h"
#include "transport/registry.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

static void set_optional(json_t *object, const char *key, const char *text)
{
    if (text != NULL) {
        wb_json_set_text(object, key, text);
    }
}

static json_t *describe_options(const wb_transport *table)
{
    json_t *options = json_array();
    for (size_t at = 0; at < table->option_count; at++) {
        const wb_option *option = &table->options[at];
        json_t *described = json_object();
        wb_json_set_text(described, "name", option->name);
        wb_json_set_text(described, "kind",
                         wb_format_choice(WB_OPTION_KIND_NAMES, option->kind).text);
        wb_json_set_text(described, "default", option->default_text);
        set_optional(described, "choices", option->choices);
        set_optional(described, "help", option->help);
        json_array_append_new(options, described);
    }
    return options;
}

static json_t *describe_start(const char *name, bool available)
{
    return json_pack("{so sb sb}", "name", wb_json_string(name), "builtin",
                     wb_registry_is_builtin(name), "available", available);
}

json_t *wb_catalog_unavailable(const char *name, const char *reason)
{
    json_t *described = describe_start(name, false);
    wb_json_set_text(described, "reason", reason);
    return described;
}

json_t *wb_catalog_describe(const char *name)
{
    wb_transport table;
    wb_error error;
    if (wb_registry_load(name, &table, &error) != WB_OK) {
        return wb_catalog_unavailable(name, error.text);
    }
    json_t *described = describe_start(name, true);
    Dl_info library;
    char path[PATH_MAX];
    if (!wb_registry_is_builtin(name) && dladdr(table.name, &library) != 0) {
        set_optional(described, "path", realpath(library.dli_fname, path));
    }
    set_optional(described, "summary", table.summary);
    wb_json_set_text(described, "medium", wb_format_choice(WB_MEDIUM_NAMES, table.medium).text);
    wb_json_set_count(described, "max_payload_bytes",
                      table.max_payload_bytes < (size_t)1 << 40 ? table.max_payload_bytes
                                                                : (size_t)1 << 40);
    set_optional(described, "limit_name", table.limit_name);
    set_optional(described, "no_send_reason", table.no_send_reason);
    set_optional(described, "wire_protocol", table.wire_protocol);
    wb_json_set_bool(described, "own_threads", (table.flags & WB_OWN_THREADS) != 0);
    wb_json_set_bool(described, "crosses_hosts", (table.flags & WB_CROSSES_HOSTS) != 0);
    wb_json_set_bool(described, "can_block", (table.flags & WB_CAN_BLOCK) != 0);
    wb_json_set_bool(described, "batches", (table.flags & WB_BATCHES) != 0);
    json_object_set_new(described, "options", describe_options(&table));
    return described;
}

wb_option wb_catalog_option(const json_t *described)
{
    unsigned kind = WB_OPTION_TEXT;
    wb_error ignored;
    wb_parse_choice(wb_json_text(described, "kind"), WB_OPTION_KIND_NAMES, &kind, &ignored);
    return (wb_option){.name = wb_json_text(described, "name"),
                       .kind = (wb_option_kind)kind,
                       .default_text = wb_json_text(described, "default"),
                       .choices = wb_json_text(described, "choices"),
                       .help = wb_json_text(described, "help")};
}
