#include "codec/warnings.h"

void wb_warnings_encode(json_t *object, const wb_warnings *warnings)
{
    if (warnings->count > 0 && json_object_get(object, "warnings") == NULL) {
        json_object_set_new(object, "warnings", json_array());
    }
    for (size_t at = 0; at < warnings->count; at++) {
        const wb_warning *warning = &warnings->items[at];
        json_array_append_new(json_object_get(object, "warnings"),
                              json_pack("{so so}", "kind", wb_json_string(warning->kind), "text",
                                        wb_json_string(warning->text)));
    }
}
