#include "codec/control.h"

#include "codec/graph.h"
#include "codec/point.h"
#include "codec/timeline.h"

#define OPTION(key, member) WB_KEY(key, wb_option, member)

static const wb_key option_keys[] = {
    {OPTION("name", name), WB_KEY_TEXT},
    {OPTION("kind", kind), WB_KEY_CHOICE, .choices = WB_OPTION_KIND_NAMES, .stated = wb_always},
    {OPTION("default", default_text), WB_KEY_TEXT, .stated = wb_always},
    {OPTION("choices", choices), WB_KEY_TEXT},
    {OPTION("help", help), WB_KEY_TEXT}};
static const wb_layout option_layout = {WB_LAYOUT(option_keys, wb_option)};

static bool is_available(const void *transport)
{
    return ((const wb_transport_info *)transport)->available;
}

#define INFO(member) WB_KEY(#member, wb_transport_info, member)

static const wb_key info_keys[] = {
    {INFO(name), WB_KEY_TEXT},
    {INFO(builtin), WB_KEY_FLAG, .stated = wb_always},
    {INFO(available), WB_KEY_FLAG, .stated = wb_always},
    {INFO(reason), WB_KEY_TEXT},
    {INFO(crashed), WB_KEY_FLAG},
    {INFO(path), WB_KEY_TEXT},
    {INFO(summary), WB_KEY_TEXT},
    {INFO(medium), WB_KEY_CHOICE, .choices = WB_MEDIUM_NAMES, .stated = is_available},
    {INFO(max_payload_bytes), WB_KEY_COUNT},
    {INFO(limit_name), WB_KEY_TEXT},
    {INFO(no_send_reason), WB_KEY_TEXT},
    {INFO(no_floor_reason), WB_KEY_TEXT},
    {INFO(wire_protocol), WB_KEY_TEXT},
    {INFO(own_threads), WB_KEY_FLAG, .stated = is_available},
    {INFO(crosses_hosts), WB_KEY_FLAG, .stated = is_available},
    {INFO(can_block), WB_KEY_FLAG, .stated = is_available},
    {INFO(batches), WB_KEY_FLAG, .stated = is_available},
    {INFO(has_pubsub), WB_KEY_FLAG},
    {INFO(has_service), WB_KEY_FLAG},
    {INFO(options), WB_KEY_LIST, .layout = &option_layout, .stated = is_available}};
static const wb_layout info_layout = {WB_LAYOUT(info_keys, wb_transport_info)};

void wb_transports_print(FILE *out, const wb_transport_info *transports, size_t count)
{
    json_t *list = json_array();
    for (size_t at = 0; at < count; at++) {
        json_array_append_new(list, wb_encode(&info_layout, &transports[at], json_object()));
    }
    wb_json_print(out, json_pack("{so}", "transports", list));
}

#define REPORT(member) WB_KEY(#member, wb_node_report, member)

static const wb_layout node_report_layout;
static const wb_key node_report_keys[] = {
    {REPORT(sent), WB_KEY_COUNT},
    {REPORT(received), WB_KEY_COUNT},
    {REPORT(corrupt), WB_KEY_COUNT},
    {REPORT(elapsed_ns), WB_KEY_COUNT},
    {REPORT(cpu_ns), WB_KEY_COUNT},
    {REPORT(cpu_span_ns), WB_KEY_COUNT},
    {REPORT(pacing_ns), WB_KEY_COUNT},
    {REPORT(window), WB_KEY_COUNT},
    {REPORT(timed_batch), WB_KEY_COUNT},
    {REPORT(first_half_ns), WB_KEY_FIGURE},
    {REPORT(second_half_ns), WB_KEY_FIGURE},
    {REPORT(latency), WB_KEY_TEXT},
    {REPORT(lateness), WB_KEY_TEXT},
    {REPORT(trouble), WB_KEY_TEXT},
    {REPORT(trips), WB_KEY_INTEGERS},
    {REPORT(interrupted), WB_KEY_FLAG},
    {REPORT(timeline), WB_KEY_OBJECT, .layout = &wb_node_timeline_layout},
    {REPORT(timed), WB_KEY_TEXT},
    {REPORT(settings), WB_KEY_FIELDS},
    {REPORT(counters), WB_KEY_FIELDS},
    {REPORT(warnings), WB_KEY_WARNINGS},
    {REPORT(libraries), WB_KEY_TEXTS},
    {REPORT(hashes), WB_KEY_TEXTS},
    {REPORT(peak_rss_bytes), WB_KEY_COUNT},
    {REPORT(cpu_wait.span_ns), WB_KEY_COUNT},
    {REPORT(cpu_wait.queued_ns), WB_KEY_COUNT},
    {REPORT(cpu_wait.throttled_ns), WB_KEY_COUNT},
    {REPORT(cpu_wait.turns), WB_KEY_COUNT},
    {REPORT(graph), WB_KEY_OBJECT, .layout = &wb_graph_report_layout},
    {REPORT(clock.out.near_ns), WB_KEY_COUNT},
    {REPORT(clock.out.far_ns), WB_KEY_COUNT},
    {REPORT(clock.back.near_ns), WB_KEY_COUNT},
    {REPORT(clock.back.far_ns), WB_KEY_COUNT},
    {REPORT(network), WB_KEY_OBJECT, .layout = &wb_network_layout},
    {REPORT(floor), WB_KEY_OBJECT, .layout = &node_report_layout}};
static const wb_layout node_report_layout = {WB_LAYOUT(node_report_keys, wb_node_report)};

static void encode_cpu_counts(const void *object, json_t *out)
{
    const uint32_t *counts = ((const wb_host_placement *)object)->cpu_counts;
    json_object_set_new(out, "cpu_counts", json_pack("[ii]", (int)counts[0], (int)counts[1]));
}

static void decode_cpu_counts(wb_decoder *decoder, json_t *in, void *object)
{
    (void)decoder;
    for (size_t role = 0; role < 2; role++) {
        ((wb_host_placement *)object)->cpu_counts[role] =
            (uint32_t)json_integer_value(json_array_get(json_object_get(in, "cpu_counts"), role));
    }
}

#define PLACEMENT(member) WB_KEY(#member, wb_host_placement, member)

static const wb_key placement_keys[] = {
    {PLACEMENT(cpus), WB_KEY_TEXTS},           {PLACEMENT(overlaps), WB_KEY_FLAG},
    {PLACEMENT(graph_cpus), WB_KEY_TEXT},      {PLACEMENT(each_graph_cpu), WB_KEY_TEXTS},
    {PLACEMENT(relation), WB_KEY_TEXT},        {PLACEMENT(one_spinner_refused), WB_KEY_TEXT},
    {PLACEMENT(spinning_refused), WB_KEY_TEXT}};
static const wb_layout placement_layout = {WB_LAYOUT(placement_keys, wb_host_placement),
                                           .encode = encode_cpu_counts,
                                           .decode = decode_cpu_counts};

#define JOB(key, member) WB_KEY(key, wb_job, member)

static const wb_key job_keys[] = {
    {JOB("describe", describe), WB_KEY_TEXT},
    {JOB("hash", hash), WB_KEY_TEXTS},
    {JOB("lists_libraries", lists_libraries), WB_KEY_FLAG},
    {JOB("count", budget.count), WB_KEY_COUNT},
    {JOB("duration_ns", budget.duration_ns), WB_KEY_COUNT},
    {JOB("warmup_ns", budget.warmup_ns), WB_KEY_COUNT},
    {JOB("floorless", budget.floorless), WB_KEY_FLAG},
    {JOB("interval_ns", timeline.interval_ns), WB_KEY_COUNT},
    {JOB("offset_ns", timeline.offset_ns), WB_KEY_COUNT},
    {JOB("intervals", timeline.intervals), WB_KEY_COUNT},
    {JOB("responder", responder), WB_KEY_FLAG},
    {JOB("alone", single_process), WB_KEY_FLAG},
    {JOB("service", service), WB_KEY_FLAG},
    {JOB("awaits_service", awaits_service), WB_KEY_FLAG},
    {JOB("floor", floor), WB_KEY_FLAG},
    {JOB("medium", medium), WB_KEY_COUNT},
    {JOB("one_clock", one_clock), WB_KEY_FLAG},
    {JOB("first_port", ports.first), WB_KEY_COUNT},
    {JOB("last_port", ports.last), WB_KEY_COUNT},
    {JOB("probe", probe), WB_KEY_COUNT},
    {JOB("network", network), WB_KEY_OBJECT, .layout = &wb_network_layout},
    {JOB("clock_near_ns", clock.near_ns), WB_KEY_COUNT},
    {JOB("clock_far_ns", clock.far_ns), WB_KEY_COUNT},
    {JOB("clock_drift", clock.drift), WB_KEY_REAL},
    {JOB("run_id", run_id), WB_KEY_TEXT},
    {JOB("host_number", host), WB_KEY_COUNT},
    {JOB("cpus", cpus), WB_KEY_TEXT},
    {JOB("in_graph", in_graph), WB_KEY_OBJECT, .layout = &wb_graph_job_layout},
    {JOB("plugin", plugin), WB_KEY_TEXT},
    {JOB("emulated_host", emulated_host), WB_KEY_TEXT},
    {JOB("initiator_host", initiator_address), WB_KEY_TEXT},
    {JOB("responder_host", responder_address), WB_KEY_TEXT}};
static const wb_layout job_layout = {WB_LAYOUT(job_keys, wb_job)};

static const wb_key peer_keys[] = {{WB_KEY("node", wb_peer, node), WB_KEY_COUNT},
                                   {WB_KEY("address", wb_peer, address), WB_KEY_TEXT}};
static const wb_layout peer_layout = {WB_LAYOUT(peer_keys, wb_peer)};

#define CONTROL(member) WB_KEY(#member, wb_control, member)

static const wb_key control_keys[] = {
    {CONTROL(type), WB_KEY_CHOICE, .choices = WB_CONTROL_NAMES},
    {CONTROL(worker), WB_KEY_COUNT},
    {CONTROL(protocol), WB_KEY_COUNT},
    {CONTROL(level), WB_KEY_COUNT},
    {CONTROL(build), WB_KEY_FIELDS},
    {WB_KEY("launched", wb_control, far), WB_KEY_FLAG},
    {CONTROL(host), WB_KEY_FIELDS},
    {CONTROL(transports), WB_KEY_TEXTS},
    {CONTROL(placement), WB_KEY_OBJECT, .layout = &placement_layout},
    {CONTROL(temporary), WB_KEY_TEXT},
    {CONTROL(boot_id), WB_KEY_TEXT},
    {CONTROL(spinning_warnings), WB_KEY_WARNINGS},
    {CONTROL(address), WB_KEY_TEXT},
    {CONTROL(medium), WB_KEY_COUNT},
    {CONTROL(peers), WB_KEY_LIST, .layout = &peer_layout},
    {CONTROL(subject), WB_KEY_COUNT},
    {CONTROL(time_ns), WB_KEY_INTEGER},
    {WB_KEY("topics_sent", wb_control, sent), WB_KEY_INTEGERS},
    {CONTROL(transport), WB_KEY_OBJECT, .layout = &info_layout},
    {CONTROL(abort), WB_KEY_FLAG},
    {CONTROL(crash), WB_KEY_TEXT},
    {CONTROL(killed), WB_KEY_FLAG},
    {CONTROL(status), WB_KEY_COUNT},
    {CONTROL(text), WB_KEY_TEXT}};
static const wb_layout control_layout = {WB_LAYOUT(control_keys, wb_control)};

char *wb_control_encode(const wb_control *message)
{
    json_t *out = wb_encode(&control_layout, message, json_object());
    if (message->type == WB_CONTROL_START) {
        wb_encode(&job_layout, &message->job, out);
        json_object_set_new(out, "point",
                            wb_spec_encode(&message->job.spec, &(wb_fields){0}, json_object()));
    } else if (message->type == WB_CONTROL_REPORT) {
        wb_encode(&node_report_layout, &message->report, out);
    } else if (message->type == WB_CONTROL_PLACE) {
        json_t *point = wb_spec_encode(&message->where, &(wb_fields){0}, json_object());
        json_object_update_missing(out, json_object_get(point, "settings"));
        json_decref(point);
        wb_json_set_bool(out, "responder", message->far);
    }
    char *line = json_dumps(out, JSON_COMPACT);
    json_decref(out);
    return line;
}

bool wb_control_decode(wb_pool *pool, const char *line, size_t length, wb_control *message)
{
    json_t *in = NULL;
    wb_error ignored;
    if (length == 0 || line[0] != '{' || wb_json_parse(line, length, &in, &ignored) != WB_OK) {
        return false;
    }
    const bool has_type = wb_json_text(in, "type")[0] != '\0';
    unsigned type = WB_CONTROL_UNKNOWN;
    wb_parse_choice(wb_json_text(in, "type"), WB_CONTROL_NAMES, &type, &ignored);
    wb_decoder decoder = {.pool = pool};
    wb_fields found;
    *message = (wb_control){0};
    if (type == WB_CONTROL_START) {
        wb_decode(&job_layout, &decoder, in, &message->job);
        message->job.spec = wb_spec_decode(&decoder, json_object_get(in, "point"), &found);
        message->job.medium = WB_MIN(message->job.medium, WB_MEDIUM_NONE);
    } else if (type == WB_CONTROL_REPORT) {
        wb_decode(&node_report_layout, &decoder, in, &message->report);
    } else if (type == WB_CONTROL_PLACE) {
        /* Release 0.1.0 sends null and -1 for what is not set, which gives a harmless fault. */
        json_t *point = json_pack("{sO}", "settings", in);
        message->where = wb_spec_decode(&decoder, point, &found);
        json_decref(point);
    }
    wb_decode(&control_layout, &decoder, in, message);
    message->medium = WB_MIN(message->medium, WB_MEDIUM_NONE);
    json_decref(in);
    return has_type && decoder.fault == NULL;
}
