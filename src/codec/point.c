#include "codec/point.h"

#include "base/payload.h"
#include "codec/timeline.h"

#include <string.h>

static json_t *encode_setting(const wb_setting *setting, wb_value value)
{
    switch (setting->kind) {
    case WB_KIND_NAME:
    case WB_KIND_TEXT:
        return wb_json_string(value.text);
    case WB_KIND_CHOICE:
        return json_string(wb_format_choice(setting->choices, (unsigned)value.number).text);
    case WB_KIND_SWITCH:
        return json_boolean(value.number != 0);
    default:
        return setting->kind == WB_KIND_COUNT_OR_OFF && value.number == WB_WINDOW_OFF
                   ? json_string("off")
                   : wb_json_figure(value.number);
    }
}

json_t *wb_spec_encode(const wb_spec *spec, const wb_fields *found, json_t *point)
{
    json_t *settings = json_object();
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        const wb_setting *setting = &wb_settings[id];
        if (setting->key != NULL && wb_spec_has(spec, id)) {
            json_object_set_new((setting->traits & WB_IN_POINT) != 0 ? point : settings,
                                setting->key, encode_setting(setting, wb_spec_get(spec, id)));
        }
    }
    if (spec->options.count > 0 || spec->rounds > 0) {
        json_object_set_new(settings, "options", wb_fields_encode(&spec->options, json_object()));
    }
    json_object_set_new(point, "settings", wb_fields_encode(found, settings));
    return point;
}

static bool decode_setting(wb_pool *pool, const wb_setting *setting, const json_t *in,
                           wb_value *value)
{
    const char *text = json_is_string(in) ? json_string_value(in) : "";
    unsigned index = 0;
    wb_error unknown;
    bool known;
    switch (setting->kind) {
    case WB_KIND_NAME:
    case WB_KIND_TEXT:
        value->text = wb_pool_text(pool, "%s", text);
        return json_is_string(in);
    case WB_KIND_CHOICE:
        known = wb_parse_choice(text, setting->choices, &index, &unknown) == WB_OK;
        value->number = index;
        return known;
    case WB_KIND_SWITCH:
        value->number = json_is_true(in);
        return json_is_boolean(in);
    default:
        known = setting->kind == WB_KIND_COUNT_OR_OFF && strcmp(text, "off") == 0;
        value->number = known ? WB_WINDOW_OFF : json_number_value(in);
        return known || (json_is_number(in) && value->number >= 0 &&
                         value->number < (setting->size == 4 ? WB_WINDOW_OFF : 0x1p62));
    }
}

wb_spec wb_spec_decode(wb_decoder *decoder, json_t *point, wb_fields *found)
{
    wb_spec spec = wb_spec_blank();
    json_t *settings = json_object_get(point, "settings");
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        const wb_setting *setting = &wb_settings[id];
        json_t *holder = (setting->traits & WB_IN_POINT) != 0 ? point : settings;
        const json_t *in = setting->key != NULL ? json_object_get(holder, setting->key) : NULL;
        wb_value value = {0};
        if (in != NULL && decode_setting(decoder->pool, setting, in, &value)) {
            wb_spec_set(&spec, id, value);
            json_object_del(holder, setting->key);
        } else if (in != NULL) {
            spec.fault = wb_pool_text(decoder->pool, "its \"%s\" is not a value that --%s takes",
                                      setting->key, wb_setting_name(id));
        }
    }
    spec.options = wb_fields_decode(decoder, json_object_get(settings, "options"));
    json_object_del(settings, "options");
    *found = wb_fields_decode(decoder, settings);
    json_object_del(point, "settings");
    return spec;
}

static void encode_spec(const void *object, json_t *out)
{
    const wb_point *point = object;
    wb_json_set_text(out, "id", point->id); /* so that it comes first */
    wb_spec_encode(&point->spec, &point->found, out);
    if (point->spec.payload_bytes > 0) {
        wb_json_set_bool(out, "on_axis", wb_on_axis(point->spec.payload_bytes));
    }
}

static void decode_spec(wb_decoder *decoder, json_t *in, void *object)
{
    wb_point *point = object;
    point->spec = wb_spec_decode(decoder, in, &point->found);
    json_object_del(in, "on_axis");
    const wb_id plain = wb_spec_id(&point->spec);
    const size_t length = strlen(plain.text);
    const char *id = wb_json_text(in, "id");
    if (strncmp(id, plain.text, length) == 0 && id[length] == '/') {
        point->spec.variant = wb_pool_text(decoder->pool, "%s", id + length);
    }
}

static bool was_run(const void *point)
{
    return ((const wb_point *)point)->status != WB_POINT_SKIPPED;
}

static bool has_traffic(const void *point)
{
    return ((const wb_point *)point)->sent > 0;
}

static bool has_samples(const void *point)
{
    return ((const wb_point *)point)->latency.n > 0;
}

static bool has_rounds(const void *point)
{
    return ((const wb_point *)point)->round_ns > 0;
}

static bool was_paced(const void *point)
{
    return ((const wb_point *)point)->achieved_hz > 0;
}

static bool has_lateness(const void *point)
{
    return ((const wb_point *)point)->lateness_max_ns > 0;
}

static bool is_topic(const void *point)
{
    return wb_point_is_topic(point);
}

static bool has_timeline(const void *point)
{
    return ((const wb_point *)point)->interval_count > 0;
}

#define SUBSCRIBER(member) WB_KEY(#member, wb_subscriber, member)

static const wb_key subscriber_keys[] = {
    {SUBSCRIBER(node), WB_KEY_TEXT},
    {SUBSCRIBER(received), WB_KEY_COUNT, .stated = wb_always},
    {SUBSCRIBER(lost), WB_KEY_COUNT, .stated = wb_always},
    {SUBSCRIBER(missed_deadline), WB_KEY_COUNT, .stated = wb_always},
    {SUBSCRIBER(p50_ns), WB_KEY_REAL, .stated = wb_always},
    {SUBSCRIBER(p99_ns), WB_KEY_REAL, .stated = wb_always},
    {SUBSCRIBER(max_ns), WB_KEY_REAL, .stated = wb_always},
    {SUBSCRIBER(match_ns), WB_KEY_REAL, .stated = wb_always},
    {SUBSCRIBER(longest_gap_ns), WB_KEY_FIGURE, .stated = wb_always}};
static const wb_layout subscriber_layout = {WB_LAYOUT(subscriber_keys, wb_subscriber),
                                            .other = offsetof(wb_subscriber, other)};

#define EVENT(member) WB_KEY(#member, wb_event, member)

static const wb_key event_keys[] = {{EVENT(at_ns), WB_KEY_COUNT, .stated = wb_always},
                                    {EVENT(restart), WB_KEY_TEXT},
                                    {EVENT(cut), WB_KEY_TEXT},
                                    {EVENT(for_ns), WB_KEY_COUNT},
                                    {EVENT(unrelated), WB_KEY_FLAG},
                                    {EVENT(recovery_ns), WB_KEY_REAL, .stated = wb_always},
                                    {EVENT(worst_recovery_ns), WB_KEY_REAL, .stated = wb_always},
                                    {EVENT(unrecovered_rounds), WB_KEY_COUNT, .stated = wb_always}};
static const wb_layout event_layout = {WB_LAYOUT(event_keys, wb_event),
                                       .other = offsetof(wb_event, other)};

static const wb_key library_keys[] = {{WB_KEY("path", wb_library, path), WB_KEY_TEXT},
                                      {WB_KEY("sha256", wb_library, sha256), WB_KEY_TEXT}};
static const wb_layout library_layout = {WB_LAYOUT(library_keys, wb_library),
                                         .other = offsetof(wb_library, other)};

#define LINK(member) WB_KEY(#member, wb_link_counts, member), .stated = wb_always

static const wb_key link_keys[] = {{LINK(packets), .type = WB_KEY_COUNT},
                                   {LINK(bytes), .type = WB_KEY_COUNT},
                                   {LINK(lost), .type = WB_KEY_COUNT},
                                   {LINK(queue_drops), .type = WB_KEY_COUNT},
                                   {LINK(cut_drops), .type = WB_KEY_COUNT},
                                   {LINK(relay_drops), .type = WB_KEY_COUNT},
                                   {LINK(lateness_p50_ns), .type = WB_KEY_FIGURE},
                                   {LINK(lateness_p99_ns), .type = WB_KEY_FIGURE},
                                   {LINK(lateness_max_ns), .type = WB_KEY_FIGURE}};
static const wb_layout link_layout = {WB_LAYOUT(link_keys, wb_link_counts),
                                      .other = offsetof(wb_link_counts, other)};

#define PART(member) WB_KEY(#member, wb_trip_parts, member)

static const wb_key trip_part_keys[] = {{PART(trips), WB_KEY_TEXT},
                                        {PART(n), WB_KEY_COUNT},
                                        {PART(trip_ns), WB_KEY_FIGURE, .stated = wb_always},
                                        {PART(sender_ns), WB_KEY_FIGURE, .stated = wb_always},
                                        {PART(card_ns), WB_KEY_FIGURE},
                                        {PART(wire_ns), WB_KEY_FIGURE, .stated = wb_always},
                                        {PART(receiver_ns), WB_KEY_FIGURE, .stated = wb_always}};
static const wb_layout trip_part_layout = {WB_LAYOUT(trip_part_keys, wb_trip_parts),
                                           .other = offsetof(wb_trip_parts, other)};

#define ROUND(key, member) WB_KEY(key, wb_round, member)

static const wb_key round_keys[] = {
    {ROUND("sent", sent), WB_KEY_COUNT},
    {ROUND("received", received), WB_KEY_COUNT},
    {ROUND("missed_deadline", missed_deadline), WB_KEY_COUNT},
    {ROUND("elapsed_ns", elapsed_ns), WB_KEY_COUNT},
    {ROUND("cpu_ns", cpu_ns), WB_KEY_FIGURE},
    {ROUND("peak_rss_bytes", peak_rss_bytes), WB_KEY_COUNT},
    {ROUND("p50_ns", own.p50_ns), WB_KEY_FIGURE},
    {ROUND("p99_ns", own.p99_ns), WB_KEY_FIGURE},
    {ROUND("p999_ns", own.p999_ns), WB_KEY_FIGURE},
    {ROUND("messages_per_sec", own.messages_per_sec), WB_KEY_FIGURE},
    {ROUND("floor_p50_ns", floor.p50_ns), WB_KEY_FIGURE},
    {ROUND("floor_p99_ns", floor.p99_ns), WB_KEY_FIGURE},
    {ROUND("floor_p999_ns", floor.p999_ns), WB_KEY_FIGURE},
    {ROUND("floor_messages_per_sec", floor.messages_per_sec), WB_KEY_FIGURE}};

static const wb_layout round_layout = {WB_LAYOUT(round_keys, wb_round),
                                       .other = offsetof(wb_round, other)};

#define NETWORK(member) WB_KEY(#member, wb_network, member)
#define PASSAGE WB_KEY_CHOICE, .choices = WB_PASSAGE_NAMES, .stated = wb_always

static const wb_key network_keys[] = {
    {NETWORK(round_trip_ns), WB_KEY_COUNT},
    {NETWORK(shortest_round_trip_ns), WB_KEY_COUNT},
    {NETWORK(bits_per_sec), WB_KEY_COUNT},
    {NETWORK(return_bits_per_sec), WB_KEY_COUNT},
    {NETWORK(mtu_bytes), WB_KEY_COUNT},
    {NETWORK(mtu_unannounced), WB_KEY_FLAG},
    {NETWORK(drops_fragments), WB_KEY_FLAG},
    {NETWORK(udp), PASSAGE},
    {NETWORK(tcp), PASSAGE},
    {NETWORK(nat), WB_KEY_FLAG},
    {WB_KEY("local_address", wb_network, own_address[WB_INITIATOR]), WB_KEY_TEXT},
    {WB_KEY("local_outer_address", wb_network, outer_address[WB_INITIATOR]), WB_KEY_TEXT},
    {WB_KEY("peer_address", wb_network, own_address[WB_RESPONDER]), WB_KEY_TEXT},
    {WB_KEY("peer_outer_address", wb_network, outer_address[WB_RESPONDER]), WB_KEY_TEXT}};
const wb_layout wb_network_layout = {WB_LAYOUT(network_keys, wb_network),
                                     .other = offsetof(wb_network, other)};

#define POINT(key, member) WB_KEY(key, wb_point, member)
#define SAME(member) POINT(#member, member)

static const wb_key point_keys[] = {
    {SAME(id), WB_KEY_TEXT},
    {SAME(status), WB_KEY_CHOICE, .choices = WB_POINT_STATUS_NAMES},
    {SAME(reason), WB_KEY_TEXT},
    {POINT("joined", unjoined), WB_KEY_NEGATED},
    {SAME(interrupted), WB_KEY_FLAG},
    {SAME(warnings), WB_KEY_WARNINGS},
    {SAME(plugin), WB_KEY_TEXT},
    {SAME(plugin_sha256), WB_KEY_TEXT},
    {SAME(libraries), WB_KEY_LIST, .layout = &library_layout},
    {SAME(network), WB_KEY_OBJECT, .layout = &wb_network_layout},
    {SAME(timed), WB_KEY_TEXT},
    {SAME(sent), WB_KEY_COUNT, .stated = was_run},
    {SAME(received), WB_KEY_COUNT, .stated = was_run},
    {SAME(lost), WB_KEY_COUNT, .stated = was_run},
    {SAME(from), WB_KEY_TEXTS},
    {SAME(subscribers), WB_KEY_LIST, .layout = &subscriber_layout},
    {SAME(published), WB_KEY_COUNT, .stated = is_topic},
    {SAME(unsent), WB_KEY_COUNT, .stated = is_topic},
    {SAME(missed_deadline), WB_KEY_COUNT, .stated = is_topic},
    {SAME(events), WB_KEY_LIST, .layout = &event_layout, .stated = is_topic},
    {POINT("n", latency.n), WB_KEY_COUNT},
    {POINT("min_ns", latency.min_ns), WB_KEY_FIGURE, .stated = has_samples},
    {POINT("p50_ns", latency.percentile_ns[WB_P50]), WB_KEY_FIGURE},
    {POINT("p90_ns", latency.percentile_ns[WB_P90]), WB_KEY_FIGURE},
    {POINT("p99_ns", latency.percentile_ns[WB_P99]), WB_KEY_FIGURE},
    {POINT("p999_ns", latency.percentile_ns[WB_P999]), WB_KEY_FIGURE},
    {POINT("p9999_ns", latency.percentile_ns[WB_P9999]), WB_KEY_FIGURE},
    {POINT("p99999_ns", latency.percentile_ns[WB_P99999]), WB_KEY_FIGURE},
    {POINT("max_ns", latency.max_ns), WB_KEY_FIGURE},
    {POINT("mean_ns", latency.mean_ns), WB_KEY_FIGURE},
    {POINT("unsupported_percentiles", latency.unsupported), WB_KEY_TEXTS, .stated = has_samples},
    {SAME(p50_low_ns), WB_KEY_FIGURE},
    {SAME(p50_high_ns), WB_KEY_FIGURE},
    {SAME(clock_error_ns), WB_KEY_FIGURE},
    {SAME(interpreter_ns), WB_KEY_FIGURE},
    {SAME(timed_batch), WB_KEY_COUNT},
    {SAME(fragments), WB_KEY_COUNT},
    {SAME(ns_per_fragment), WB_KEY_FIGURE},
    {SAME(trip_parts), WB_KEY_LIST, .layout = &trip_part_layout},
    {SAME(messages_per_sec), WB_KEY_FIGURE},
    {SAME(bytes_per_sec), WB_KEY_FIGURE},
    {SAME(low_messages_per_sec), WB_KEY_FIGURE},
    {SAME(high_messages_per_sec), WB_KEY_FIGURE},
    {SAME(round_ns), WB_KEY_FIGURE},
    {SAME(interval_confidence), WB_KEY_FIGURE, .stated = has_rounds},
    {SAME(achieved_hz), WB_KEY_FIGURE},
    {SAME(rate_shortfall), WB_KEY_FLAG, .stated = was_paced},
    {SAME(lateness_max_ns), WB_KEY_COUNT},
    {SAME(lateness_p99_ns), WB_KEY_COUNT, .stated = has_lateness},
    {SAME(lateness_p50_ns), WB_KEY_COUNT, .stated = has_lateness},
    {POINT("floor", floor_words), WB_KEY_TEXT},
    {POINT("floor_p50_ns", floor.p50_ns), WB_KEY_FIGURE},
    {POINT("floor_p99_ns", floor.p99_ns), WB_KEY_FIGURE},
    {POINT("floor_p999_ns", floor.p999_ns), WB_KEY_FIGURE},
    {POINT("floor_messages_per_sec", floor.messages_per_sec), WB_KEY_FIGURE},
    {SAME(floor_ratio), WB_KEY_FIGURE},
    {SAME(floor_beaten), WB_KEY_FLAG},
    {SAME(floor_shortfall), WB_KEY_FLAG},
    {SAME(cpu_ns_per_message), WB_KEY_FIGURE},
    {SAME(cpu_percent), WB_KEY_FIGURE},
    {SAME(cpu_throttled_ns), WB_KEY_COUNT},
    {SAME(peak_rss_bytes), WB_KEY_COUNT},
    {SAME(service_cpu_percent), WB_KEY_FIGURE},
    {SAME(service_peak_rss_bytes), WB_KEY_COUNT},
    {SAME(link), WB_KEY_OBJECT, .layout = &link_layout},
    {SAME(counters), WB_KEY_FIELDS, .stated = has_traffic},
    {POINT("histogram", latency.histogram), WB_KEY_TEXT},
    {SAME(interval_ns), WB_KEY_COUNT},
    {SAME(timeline), WB_KEY_LIST, .layout = &wb_interval_layout, .most = WB_MAX_INTERVALS,
     .noun = "intervals in a timeline"},
    {SAME(spikes), WB_KEY_LIST, .layout = &wb_spike_layout, .stated = has_timeline},
    {SAME(rounds), WB_KEY_LIST, .layout = &round_layout, .most = WB_MAX_ROUNDS,
     .noun = "rounds in a point"}};

const wb_layout wb_point_layout = {WB_LAYOUT(point_keys, wb_point),
                                   .other = offsetof(wb_point, other), .encode = encode_spec,
                                   .decode = decode_spec};
