#include "runner/station.h"

#include "measure/floor/floor.h"
#include "transport/socket/socket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define READY_NS (10 * WB_SECOND)
#define READY_POLL_NS (100 * WB_US)

wb_status wb_station_find_table(wb_workplace *place, wb_role role, wb_transport *table)
{
    const wb_spec *spec = &place->job.spec;
    if (place->job.floor) {
        *table = wb_floor_for(place->job.medium, spec);
        return WB_OK;
    }
    const bool is_peer = role == WB_RESPONDER && spec->peer_transport[0] != '\0';
    return wb_registry_load(is_peer ? spec->peer_transport : spec->transport, table,
                            &place->error) == WB_OK
               ? WB_OK
               : WB_FAILED;
}

static wb_pattern pattern_of(wb_bench bench)
{
    return bench == WB_BENCH_RTT      ? WB_PATTERN_RTT
           : bench == WB_BENCH_STREAM ? WB_PATTERN_STREAM
                                      : WB_PATTERN_SEND;
}

static wb_status resolve_options(const wb_spec *spec, const wb_transport *table, wb_role role,
                                 wb_options *options, wb_error *error)
{
    if (role == WB_INITIATOR || spec->peer_transport[0] == '\0') {
        return wb_options_resolve(table, spec->options, spec->option_count, options, error);
    }
    const size_t prefix = strlen(WB_PEER_OPTION_PREFIX);
    wb_setting given[WB_MAX_OPTIONS];
    size_t count = 0;
    for (size_t at = 0; at < spec->option_count; at++) {
        if (strncmp(spec->options[at].key, WB_PEER_OPTION_PREFIX, prefix) == 0) {
            given[count] = spec->options[at];
            snprintf(given[count++].key, WB_OPTION_KEY_MAX, "%s", spec->options[at].key + prefix);
        }
    }
    return wb_options_resolve(table, given, count, options, error);
}

/* A transport would fail in words of its own, or time out, without knowing which flag is wrong. */
static wb_status check_own_host(const wb_job *job, wb_role role, wb_error *error)
{
    wb_address own;
    int fd;
    WB_TRY(wb_address_resolve(job->hosts[role], 0, AF_UNSPEC, &own, error));
    WB_TRY(wb_socket_open(own.any.sa_family, SOCK_DGRAM, &fd, error));
    const bool foreign = bind(fd, &own.any, own.length) != 0 && errno == EADDRNOTAVAIL;
    close(fd);
    if (foreign) {
        return wb_fail(error, WB_BAD_INPUT, "%s %s is not an address of that host",
                       role == WB_INITIATOR || job->alone ? "--local-addr" : "--peer-addr",
                       job->hosts[role]);
    }
    return WB_OK;
}

wb_status wb_station_open(wb_station *end, wb_workplace *place, const wb_transport *table,
                          wb_role role, wb_tally *tally)
{
    const wb_job *job = &place->job;
    const wb_spec *spec = &job->spec;
    WB_TRY(resolve_options(spec, table, role, &end->options, &place->error));
    const bool on_loopback = job->hosts[role][0] == '\0';
    if (!on_loopback) {
        WB_TRY(check_own_host(job, role, &place->error));
    }
    end->config = (wb_config){.struct_size = sizeof(wb_config),
                              .role = role,
                              .pattern = pattern_of(spec->bench),
                              .wait = spec->wait,
                              .batch = spec->batch,
                              .max_payload_bytes = spec->payload_bytes,
                              .run_id = job->run_id,
                              .scratch_dir = place->scratch_dir,
                              .local_host = on_loopback ? NULL : job->hosts[role],
                              .peer_host = on_loopback ? NULL : job->hosts[!role],
                              .options = end->options.values,
                              .error = &place->error};
    wb_link *link = &end->link;
    *link = (wb_link){.ops = *table,
                      .traits = {.medium = table->medium},
                      .wait = spec->wait,
                      .payload_bytes = spec->payload_bytes,
                      .message = wb_payload_new(spec->payload_bytes),
                      .tally = tally,
                      .watch = place->watch,
                      .error = &place->error,
                      .never_resend = table->open == wb_floor_exchange.open};
    if (link->message == NULL) {
        return wb_fail_memory(&place->error);
    }
    WB_TRY(table->open(&end->config, &link->endpoint, end->address));
    end->is_open = true;
    end->address[WB_ADDRESS_MAX - 1] = '\0';
    if (table->traits != NULL) {
        table->traits(link->endpoint, &link->traits);
    }
    return WB_OK;
}

void wb_station_close(wb_station *end)
{
    if (end->is_open) {
        end->link.ops.close(end->link.endpoint);
    }
    free(end->link.message);
}

wb_status wb_station_await_ready(wb_station *ends, size_t count)
{
    const int64_t deadline = wb_now_ns() + READY_NS;
    for (;;) {
        size_t ready = 0;
        for (size_t at = 0; at < count; at++) {
            const wb_link *link = &ends[at].link;
            const wb_status status =
                link->ops.ready != NULL ? link->ops.ready(link->endpoint) : WB_OK;
            if (status > WB_AGAIN) {
                return status;
            }
            ready += status == WB_OK;
        }
        if (ready == count) {
            return WB_OK;
        }
        if (wb_link_beat(&ends->link)) {
            return wb_link_stopped(&ends->link);
        }
        if (wb_now_ns() > deadline) {
            return wb_fail(ends->link.error, WB_FAILED,
                           "the two ends did not find each other in 10 s");
        }
        wb_sleep_ns(READY_POLL_NS);
    }
}

static void describe_text(void *report, const char *key, const char *value)
{
    wb_json_set_text(json_object_get(report, "settings"), key, value != NULL ? value : "");
}

static void describe_number(void *report, const char *key, int64_t value)
{
    json_object_set_new(json_object_get(report, "settings"), key, json_integer(value));
}

static void describe_counter(void *report, const char *key, uint64_t value)
{
    json_t *counters = json_object_get(report, "counters");
    wb_json_set_count(counters, key, wb_json_count(counters, key) + value);
}

wb_describer wb_report_describer(json_t *report)
{
    return (wb_describer){report, describe_text, describe_number, describe_counter};
}

void wb_station_describe(const wb_station *end, json_t *report)
{
    if (end->link.ops.describe != NULL) {
        const wb_describer describer = wb_report_describer(report);
        end->link.ops.describe(end->link.endpoint, &describer);
    }
}
