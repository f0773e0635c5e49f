#include "controller/applicability.h"

#include "controller/graph_plan.h"

#include <math.h>

/* Seven rounds give an interval of 98%. A library's threads and cold start, and a real link, need
 * longer ones. */
enum { ROUNDS = 7, QUICK_ROUNDS = 3, LEAST_PACED_MESSAGES = 10 };
#define ROUND_NS (8 * WB_MS)
#define THREADED_ROUND_NS (50 * WB_MS)
#define LINK_ROUND_NS (100 * WB_MS)
#define SLOW_MESSAGE_NS (500 * WB_MS)
#define PACED_NS WB_SECOND
/* From this duration on, a paced point has fewer rounds until each is this long. */
#define LONG_PACED_NS (3 * WB_SECOND)
#define LONG_PACED_ROUND_NS (2 * WB_SECOND)

#define EITHER(ends, fact) ((ends).initiator->fact || (ends).responder->fact)
#define BOTH(ends, fact) ((ends).initiator->fact && (ends).responder->fact)

wb_status wb_ends_look_up(wb_session *session, const wb_spec *spec, wb_ends *ends, wb_error *error)
{
    const char *peer = spec->peer_transport[0] != '\0' ? spec->peer_transport : spec->transport;
    WB_TRY(wb_session_transport(session, WB_INITIATOR, spec->transport, &ends->initiator, error));
    return wb_session_transport(session, WB_RESPONDER, peer, &ends->responder, error);
}

bool wb_setting_applies(wb_ends ends, const wb_spec *spec, wb_setting_id id)
{
    const wb_bench *bench = wb_bench_named(spec->bench);
    const bool one_in_flight = bench->pattern == WB_PATTERN_RTT && spec->rate_hz == 0;
    const bool has_samples = bench->has_graph || !bench->counts_throughput || spec->rate_hz > 0;
    return wb_bench_takes(bench, id) && (id != WB_SETTING_timeline_ns || has_samples) &&
           !(id == WB_SETTING_window && one_in_flight) &&
           !(id == WB_SETTING_batch && !EITHER(ends, batches));
}

static bool has_cpu_to_spare(const wb_session *session, wb_role role)
{
    return wb_session_host(session, role)->placement->cpu_counts[role] >= 2;
}

/* The way of waiting that does these transports justice on these CPUs. */
static wb_wait default_wait(const wb_session *session, wb_ends ends, const wb_spec *spec)
{
    const wb_bench *bench = wb_bench_named(spec->bench);
    const bool starves_relay = wb_spec_has(spec, WB_SETTING_link);
    const bool starves_threads =
        EITHER(ends, own_threads) &&
        !(has_cpu_to_spare(session, WB_INITIATOR) && has_cpu_to_spare(session, WB_RESPONDER));
    if (!wb_ends_are_two(ends, bench) ||
        !(starves_threads || starves_relay || wb_session_ends_overlap(session))) {
        return WB_WAIT_SPIN;
    }
    return BOTH(ends, can_block) ? WB_WAIT_BLOCK : WB_WAIT_YIELD;
}

static uint32_t default_rounds(const wb_network *network, const wb_spec *spec)
{
    if (wb_network_transit_ns(network, spec->payload_bytes) > SLOW_MESSAGE_NS) {
        return QUICK_ROUNDS;
    }
    if (spec->rate_hz > 0 && spec->duration_ns >= LONG_PACED_NS && !spec->quick) {
        return (uint32_t)wb_clamp((uint64_t)(spec->duration_ns / LONG_PACED_ROUND_NS), QUICK_ROUNDS,
                                  ROUNDS);
    }
    return spec->quick ? QUICK_ROUNDS : ROUNDS;
}

static int64_t default_duration(const wb_session *session, wb_ends ends, const wb_spec *spec)
{
    const wb_network *network = wb_session_network(session, spec);
    /* Only a stream at full speed has a link to fill. */
    const bool fills = wb_bench_named(spec->bench)->counts_throughput && spec->rate_hz == 0;
    const int64_t link_ns = wb_network_round_ns(network) * spec->rounds / (fills ? 1 : 4);
    if (spec->rate_hz > 0) {
        const int64_t least_ns = (int64_t)(LEAST_PACED_MESSAGES * 1e9 / spec->rate_hz);
        return WB_MAX(WB_MAX(PACED_NS, least_ns) / (spec->quick ? 4 : 1), link_ns);
    }
    const int64_t round_ns = network != NULL || wb_session_spans_hosts(session)  ? LINK_ROUND_NS
                             : EITHER(ends, own_threads) || !BOTH(ends, builtin) ? THREADED_ROUND_NS
                                                                                 : ROUND_NS;
    return WB_MAX(round_ns * spec->rounds / (spec->quick ? 2 : 1), link_ns);
}

void wb_spec_complete(const wb_session *session, wb_ends ends, wb_spec *spec)
{
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (!wb_setting_applies(ends, spec, id) || (wb_settings[id].traits & WB_PLACES) != 0) {
            wb_spec_unset(spec, id);
        }
    }
    if (wb_bench_named(spec->bench)->has_graph) {
        wb_graph_spec_complete(session, ends.initiator, spec);
        return;
    }
    if (!wb_spec_has(spec, WB_SETTING_wait)) {
        const wb_wait wait = default_wait(session, ends, spec);
        wb_spec_set(spec, WB_SETTING_wait, (wb_value){.number = wait});
    }
    spec->batch = WB_MAX(spec->batch, 1);
    if (spec->rounds == 0) {
        spec->rounds = default_rounds(wb_session_network(session, spec), spec);
    }
    if (spec->count == 0 && spec->duration_ns == 0) {
        spec->duration_ns = default_duration(session, ends, spec);
    }
    /* Every round needs a message. */
    if (spec->count > 0) {
        spec->rounds = (uint32_t)WB_MIN(spec->rounds, spec->count);
        wb_spec_unset(spec, WB_SETTING_duration_ns);
    } else if (spec->rate_hz > 0) {
        const double messages = round(spec->rate_hz * (double)spec->duration_ns / 1e9);
        spec->rounds = (uint32_t)fmax(fmin(spec->rounds, messages), 1);
    }
}

static wb_status check_size(const wb_transport_info *transport, size_t bytes, wb_error *error)
{
    const size_t most = WB_MIN(transport->max_payload_bytes, WB_MAX_PAYLOAD_BYTES);
    if (bytes > transport->max_payload_bytes && transport->limit_name[0] != '\0') {
        return wb_fail(error, WB_UNSUPPORTED, "over the %s", transport->limit_name);
    }
    return bytes > most
               ? wb_fail(error, WB_UNSUPPORTED, "over the limit of %s", wb_format_size(most).text)
               : WB_OK;
}

static wb_status check_bench(wb_ends ends, const wb_bench *bench, const wb_spec *spec,
                             wb_error *error)
{
    if (bench->only_transport != NULL && strcmp(spec->transport, bench->only_transport) != 0) {
        return wb_fail(error, WB_UNSUPPORTED, "only %s has this bench", bench->only_transport);
    }
    if (bench->only_transport == NULL && bench->pattern == WB_PATTERN_SEND &&
        ends.initiator->no_send_reason[0] != '\0') {
        return wb_fail(error, WB_UNSUPPORTED, "%s", ends.initiator->no_send_reason);
    }
    if (ends.initiator->medium == WB_MEDIUM_NONE &&
        (bench->measure_single == NULL || spec->rate_hz > 0)) {
        return wb_fail(error, WB_UNSUPPORTED, "it has no far end to stream or pace to");
    }
    if (spec->peer_transport[0] != '\0' && !wb_ends_are_two(ends, bench)) {
        return wb_fail(error, WB_UNSUPPORTED, "this bench has no far end for --peer-transport");
    }
    if (spec->wait == WB_WAIT_BLOCK && !BOTH(ends, can_block)) {
        return wb_fail(error, WB_UNSUPPORTED, "it cannot block; use --wait spin, yield or backoff");
    }
    return WB_OK;
}

static wb_status check_pairing(wb_ends ends, const wb_spec *spec, wb_error *error)
{
    const char *protocol = ends.initiator->wire_protocol;
    if (spec->peer_transport[0] != '\0' && strcmp(spec->transport, spec->peer_transport) != 0 &&
        (protocol[0] == '\0' || strcmp(protocol, ends.responder->wire_protocol) != 0)) {
        return wb_fail(error, WB_BAD_INPUT, "%s and %s do not share a wire protocol",
                       spec->transport, spec->peer_transport);
    }
    return WB_OK;
}

/* An older worker would pass over a setting that it does not know. */
static wb_status check_level(const wb_session *session, const wb_spec *spec, wb_error *error)
{
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (wb_settings[id].level > wb_session_level(session) && wb_spec_has(spec, id)) {
            return wb_fail(error, WB_BAD_INPUT, "that wirebench is too old for --%s",
                           wb_settings[id].flag);
        }
    }
    return WB_OK;
}

static wb_status check_spinning(const wb_session *session, bool two, const wb_spec *spec,
                                wb_error *error)
{
    for (wb_role role = WB_INITIATOR; role <= (two ? WB_RESPONDER : WB_INITIATOR); role++) {
        const wb_host_placement *placement = wb_session_host(session, role)->placement;
        const char *refusal = two ? placement->spinning_refused : placement->one_spinner_refused;
        if (refusal[0] != '\0' && spec->wait != WB_WAIT_BLOCK) {
            return wb_fail(error, WB_BAD_INPUT, "%s", refusal);
        }
    }
    if (two && spec->wait == WB_WAIT_SPIN && wb_session_ends_overlap(session)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "the two ends share one CPU, so spinning would measure the scheduler's time "
                       "slice; use --wait block or yield, or allow two CPUs");
    }
    return WB_OK;
}

wb_status wb_spec_check_applies(const wb_session *session, wb_ends ends, const wb_spec *spec,
                                wb_error *error)
{
    const wb_bench *bench = wb_bench_named(spec->bench);
    const bool linked = wb_spec_has(spec, WB_SETTING_link);
    const bool far = wb_session_spans_hosts(session);
    if (far && linked) {
        return wb_fail(error, WB_BAD_INPUT,
                       "an emulated link or host does not mix with launched hosts");
    }
    if (!ends.initiator->available) {
        return wb_fail(error, WB_FAILED, "%s", ends.initiator->reason);
    }
    if ((far || linked) && !ends.initiator->crosses_hosts) {
        return wb_fail(error, WB_UNSUPPORTED, "it cannot cross hosts");
    }
    if (!ends.responder->available) {
        return wb_fail(error, WB_FAILED, "%s%s", far ? "on the far host: " : "",
                       ends.responder->reason);
    }
    if (bench->has_graph) {
        return wb_graph_spec_check(session, ends.initiator, spec, error);
    }
    if ((far || linked) && !wb_ends_are_two(ends, bench)) {
        return wb_fail(error, WB_UNSUPPORTED,
                       "this bench has one process, so it cannot cross hosts");
    }
    WB_TRY(check_level(session, spec, error));
    WB_TRY(check_pairing(ends, spec, error));
    WB_TRY(check_bench(ends, bench, spec, error));
    WB_TRY(check_size(ends.initiator, spec->payload_bytes, error));
    WB_TRY(check_size(ends.responder, spec->payload_bytes, error));
    return check_spinning(session, wb_ends_are_two(ends, bench), spec, error);
}
