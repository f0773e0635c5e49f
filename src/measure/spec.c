#include "measure/spec.h"

#include "base/clock.h"
#include "base/payload.h"
#include "base/units.h"
#include "base/wait.h"

#include <stdio.h>

wb_id wb_spec_id(const wb_spec *spec)
{
    char readers[32] = "";
    char rate[32] = "";
    if (spec->readers > 0) {
        snprintf(readers, sizeof readers, "/readers=%u", spec->readers);
    }
    if (spec->rate_hz > 0) {
        snprintf(rate, sizeof rate, "/rate=%.12g", spec->rate_hz);
    }
    wb_id id;
    snprintf(id.text, sizeof id.text, "%s_%s/%s%s%s%s%s", spec->transport,
             wb_format_choice(WB_BENCH_NAMES, spec->bench).text,
             wb_format_size(spec->payload_bytes).text, readers, rate,
             spec->peer_transport[0] != '\0' ? "/peer=" : "", spec->peer_transport);
    return id;
}

static json_t *describe_settings(const wb_spec *spec)
{
    json_t *settings = json_object();
    wb_json_set_text(settings, "wait", wb_format_choice(WB_WAIT_NAMES, spec->wait).text);
    wb_json_set_count(settings, "batch", spec->batch);
    if (spec->window == WB_WINDOW_OFF) {
        wb_json_set_text(settings, "window", "off");
    } else if (spec->window > 0) {
        wb_json_set_count(settings, "window", spec->window);
    }
    wb_json_set_count(settings, "rounds", spec->rounds);
    if (spec->count > 0) {
        wb_json_set_count(settings, "count", spec->count);
    } else {
        wb_json_set_count(settings, "duration_ns", (uint64_t)spec->duration_ns);
    }
    json_t *options = json_object();
    for (size_t at = 0; at < spec->option_count; at++) {
        wb_json_set_text(options, spec->options[at].key, spec->options[at].text);
    }
    json_object_set_new(settings, "options", options);
    return settings;
}

json_t *wb_spec_describe(const wb_spec *spec)
{
    json_t *point = json_object();
    wb_json_set_text(point, "id", wb_spec_id(spec).text);
    wb_json_set_text(point, "transport", spec->transport);
    if (spec->peer_transport[0] != '\0') {
        wb_json_set_text(point, "peer_transport", spec->peer_transport);
    }
    wb_json_set_text(point, "bench", wb_format_choice(WB_BENCH_NAMES, spec->bench).text);
    wb_json_set_count(point, "payload_bytes", spec->payload_bytes);
    wb_json_set_bool(point, "on_axis", wb_on_axis(spec->payload_bytes));
    if (spec->readers > 0) {
        wb_json_set_count(point, "readers", spec->readers);
    }
    if (spec->rate_hz > 0) {
        wb_json_set_figure(point, "requested_hz", spec->rate_hz);
    }
    json_object_set_new(point, "settings", describe_settings(spec));
    return point;
}

/* A name, never a path: a stored document must not choose what code is loaded. */
static wb_status read_name(const json_t *point, const char *key, char name[WB_NAME_MAX],
                           wb_error *error)
{
    const char *text = wb_json_text(point, key);
    if (strlen(text) >= WB_NAME_MAX || text[strspn(text, WB_NAME_LETTERS)] != '\0') {
        return wb_fail(error, WB_BAD_INPUT, "its \"%s\" is not the name of a transport", key);
    }
    snprintf(name, WB_NAME_MAX, "%s", text);
    return WB_OK;
}

static wb_status check_range(const json_t *object, const char *key, double lowest, double highest,
                             wb_error *error)
{
    const json_t *value = json_object_get(object, key);
    const double number = json_number_value(value);
    if ((value != NULL && !json_is_number(value)) || number < lowest || number > highest) {
        return wb_fail(error, WB_BAD_INPUT, "its \"%s\" is not a number from %.0f to %.0f", key,
                       lowest, highest);
    }
    return WB_OK;
}

static wb_status read_options(const json_t *options, wb_spec *spec, wb_error *error)
{
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)options, key, value) {
        if (spec->option_count == WB_MAX_OPTIONS || strlen(key) >= WB_OPTION_KEY_MAX ||
            !json_is_string(value) || json_string_length(value) >= WB_OPTION_TEXT_MAX) {
            return wb_fail(error, WB_BAD_INPUT, "its \"options\" are not up to %d short strings",
                           WB_MAX_OPTIONS);
        }
        wb_setting *setting = &spec->options[spec->option_count++];
        snprintf(setting->key, sizeof setting->key, "%s", key);
        snprintf(setting->text, sizeof setting->text, "%s", json_string_value(value));
    }
    return WB_OK;
}

static wb_status read_settings(const json_t *settings, wb_spec *spec, wb_error *error)
{
    unsigned wait = WB_WAIT_SPIN;
    if (json_object_get(settings, "wait") != NULL) {
        WB_TRY(wb_parse_choice(wb_json_text(settings, "wait"), WB_WAIT_NAMES, &wait, error));
    }
    spec->wait = (wb_wait)wait;
    if (strcmp(wb_json_text(settings, "window"), "off") == 0) {
        spec->window = WB_WINDOW_OFF;
    } else {
        WB_TRY(check_range(settings, "window", 0, WB_MAX_WINDOW, error));
        spec->window = (uint32_t)wb_json_count(settings, "window");
    }
    WB_TRY(check_range(settings, "batch", 0, WB_MAX_BATCH, error));
    WB_TRY(check_range(settings, "rounds", 0, WB_MAX_SPEC_ROUNDS, error));
    WB_TRY(check_range(settings, "count", 0, (double)WB_MAX_COUNT, error));
    WB_TRY(check_range(settings, "duration_ns", 0, (double)(30 * 86400 * WB_SECOND), error));
    spec->batch = (uint32_t)WB_MAX(wb_json_count(settings, "batch"), 1);
    spec->rounds = (uint32_t)wb_json_count(settings, "rounds");
    spec->count = wb_json_count(settings, "count");
    spec->duration_ns = (int64_t)wb_json_count(settings, "duration_ns");
    return read_options(json_object_get(settings, "options"), spec, error);
}

wb_status wb_spec_read(const json_t *point, wb_spec *spec, wb_error *error)
{
    *spec = (wb_spec){0};
    WB_TRY(read_name(point, "transport", spec->transport, error));
    WB_TRY(read_name(point, "peer_transport", spec->peer_transport, error));
    unsigned bench;
    WB_TRY(wb_parse_choice(wb_json_text(point, "bench"), WB_BENCH_NAMES, &bench, error));
    spec->bench = (wb_bench)bench;
    WB_TRY(check_range(point, "payload_bytes", WB_MIN_PAYLOAD_BYTES, 0x1p40, error));
    WB_TRY(
        check_range(point, "readers", spec->bench == WB_BENCH_FRAGMENTED, WB_MAX_READERS, error));
    WB_TRY(check_range(point, "requested_hz", json_object_get(point, "requested_hz") != NULL, 1e9,
                       error));
    spec->payload_bytes = wb_json_count(point, "payload_bytes");
    spec->readers = (uint32_t)wb_json_count(point, "readers");
    spec->rate_hz = wb_json_number(point, "requested_hz");
    return read_settings(json_object_get(point, "settings"), spec, error);
}
