#include "codec/tuning.h"

#include "base/file.h"
#include "base/numbers.h"
#include "codec/host.h"
#include "codec/layout.h"

#include <stdlib.h>
#include <string.h>

static json_t *string_if(bool given, const char *text)
{
    return given ? wb_json_string(text) : NULL;
}

void wb_tune_outcome_print(FILE *out, const wb_tuning *tuning, const wb_host_checks *checks,
                           const wb_knob_list *changes)
{
    json_t *rows = json_array();
    for (size_t at = 0; at < checks->count; at++) {
        const wb_host_check *check = &checks->items[at];
        json_array_append_new(rows, json_pack("{ss so sb ss*}", "name", check->name, "value",
                                              wb_json_string(check->value), "disturbs",
                                              check->advice != NULL, "advice", check->advice));
    }
    for (size_t at = 0; at < changes->count; at++) {
        const wb_knob_file *file = &changes->items[at];
        const bool present = file->path[0] != '\0';
        json_array_append_new(
            rows, json_pack("{ss ss so* so* so* so*}", "name", file->knob->name, "outcome",
                            file->outcome, "path", string_if(present, file->path), "from",
                            string_if(present, file->from.text), "to",
                            string_if(file->to.present, file->to.text), "reason",
                            string_if(file->refusal != 0, strerror(file->refusal))));
    }
    wb_pool *pool = wb_pool_new();
    const wb_fields state = wb_tuning_describe(pool, tuning);
    wb_json_print(out, json_pack("{so so}", "tuning", wb_fields_encode(&state, json_object()),
                                 checks->count > 0 ? "checks" : "changes", rows));
    wb_pool_free(pool);
}

wb_status wb_tuning_record_load(const char *path, wb_tuning_record *record, wb_error *error)
{
    char *text;
    size_t length;
    WB_TRY(wb_file_read(path, 4 * WB_MIB, &text, &length, error));
    json_t *object;
    const wb_status status = wb_json_parse(text, length, &object, error);
    free(text);
    if (status == WB_FAILED) {
        return status;
    }
    const json_t *saved = json_object_get(object, "saved");
    bool sound = json_is_array(saved);
    for (size_t at = 0; sound && at < json_array_size(saved); at++) {
        const json_t *entry = json_array_get(saved, at);
        const char *file = wb_json_text(entry, "path");
        const char *content = json_string_value(json_object_get(entry, "content"));
        const wb_knob *knob = wb_knob_at(file);
        sound = knob != NULL && content != NULL &&
                wb_knob_list_add(&record->saved, knob, file, content);
    }
    record->made_folder = wb_json_bool(object, "made_folder");
    json_decref(object);
    return sound
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT,
                         "%s, the record of the values before tuning, is damaged, so nothing was "
                         "changed; mend or delete it, or reboot to get the host's own values back",
                         path);
}

wb_status wb_tuning_record_save(const char *path, const wb_tuning_record *record, wb_error *error)
{
    json_t *saved = json_array();
    for (size_t at = 0; at < record->saved.count; at++) {
        const wb_knob_file *file = &record->saved.items[at];
        json_array_append_new(saved, json_pack("{ss so so}", "name", file->knob->name, "path",
                                               wb_json_string(file->path), "content",
                                               wb_json_string(file->content)));
    }
    json_t *object = json_pack("{so so*}", "saved", saved, "made_folder",
                               record->made_folder ? json_true() : NULL);
    char *text = json_dumps(object, WB_JSON_FORMAT);
    json_decref(object);
    const wb_status status =
        text != NULL ? wb_file_write(path, text, strlen(text), true, error) : wb_fail_memory(error);
    free(text);
    return status;
}
