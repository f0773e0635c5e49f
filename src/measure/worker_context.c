#include "measure/worker_context.h"

#include "measure/floor/floor.h"
#include "transport/socket/socket.h"

#define WARNING_PREFIX "warning_"

static bool is_peer(const wb_spec *spec, wb_role role)
{
    return role == WB_RESPONDER && spec->peer_transport[0] != '\0';
}

wb_status wb_worker_load(wb_worker_context *context, wb_role role, wb_transport *table)
{
    const wb_job *job = &context->job;
    if (job->floor) {
        *table = wb_floor_for(job->medium, context->pattern, &job->spec);
        return WB_OK;
    }
    const char *name = job->plugin[0] != '\0'      ? job->plugin
                       : is_peer(&job->spec, role) ? job->spec.peer_transport
                                                   : job->spec.transport;
    return wb_registry_load(name, table, &context->error) == WB_OK ? WB_OK : WB_FAILED;
}

/* A transport would fail in words of its own, or time out, without knowing which flag is wrong. */
static wb_status check_own_address(const char *address, const char *flag, wb_error *error)
{
    wb_address own;
    WB_TRY(wb_address_resolve(address, 0, AF_UNSPEC, &own, error));
    return wb_socket_is_foreign(&own)
               ? wb_fail(error, WB_BAD_INPUT, "%s %s is not an address of that host", flag, address)
               : WB_OK;
}

wb_status wb_worker_configure(wb_worker_context *context, const wb_transport *table, wb_role role,
                              wb_options *options, wb_config *config)
{
    const wb_job *job = &context->job;
    const wb_spec *spec = &job->spec;
    wb_option_text given[WB_MAX_OPTIONS];
    const size_t count =
        wb_spec_options(spec, is_peer(spec, role) ? WB_PEER_OPTION_PREFIX : "", given);
    WB_TRY(wb_options_resolve(table, given, count, options, &context->error));
    const wb_hosts hosts = wb_job_hosts(context->pool, job, role);
    const bool on_loopback = hosts.local[0] == '\0';
    if (!on_loopback) {
        const char *flag = wb_job_address_flag(job->single_process ? WB_INITIATOR : role);
        WB_TRY(check_own_address(hosts.local, flag, &context->error));
    }
    if (job->ports.first > 0 && (table->flags & WB_CROSSES_HOSTS) != 0 &&
        (table->flags & WB_KEEPS_TO_PORTS) == 0) {
        wb_warn(&context->report.warnings, "ignored", "%s does not keep to --ports", table->name);
    }
    *config = (wb_config){
        .struct_size = sizeof(wb_config),
        .role = role,
        .pattern = context->pattern,
        .wait = spec->wait,
        .batch = WB_MAX(spec->batch, 1),
        .max_payload_bytes = spec->payload_bytes,
        .run_id = job->run_id,
        .scratch_dir = context->scratch_dir,
        .local_host = on_loopback ? NULL : hosts.local,
        .peer_host = on_loopback ? NULL : hosts.peer,
        .first_port = (uint16_t)job->ports.first,
        .last_port = (uint16_t)job->ports.last,
        .opening = wb_network_opening(job->network, table->medium, role),
        .options = options->values,
        .rate_hz = job->in_graph == NULL ? spec->rate_hz : 0,
        .error = &context->error,
        .service_address = context->service_address[0] != '\0' ? context->service_address : NULL};
    return WB_OK;
}

static void describe_text(void *context, const char *key, const char *value)
{
    wb_worker_context *self = context;
    value = value != NULL ? value : "";
    if (strncmp(key, WARNING_PREFIX, strlen(WARNING_PREFIX)) == 0) {
        wb_warn(&self->report.warnings, key + strlen(WARNING_PREFIX), "%s", value);
    } else {
        wb_fields_set_text(self->pool, &self->report.settings, key, value);
    }
}

static void describe_number(void *context, const char *key, int64_t value)
{
    wb_worker_context *self = context;
    wb_fields_set_number(self->pool, &self->report.settings, key, (double)value);
}

static void describe_counter(void *context, const char *key, uint64_t value)
{
    wb_worker_context *self = context;
    wb_fields_add_number(self->pool, &self->report.counters, key, (double)value);
}

wb_describer wb_worker_describer(wb_worker_context *context)
{
    return (wb_describer){context, describe_text, describe_number, describe_counter};
}
