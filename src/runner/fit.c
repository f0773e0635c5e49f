#include "runner/fit.h"

#include "base/clock.h"
#include "base/payload.h"
#include "base/units.h"

#include <math.h>

/* Seven rounds give an interval of 98%. A library's threads and a real link need longer ones. */
enum { ROUNDS = 7, QUICK_ROUNDS = 3, LEAST_PACED_MESSAGES = 10 };
#define ROUND_NS (8 * WB_MS)
#define THREADED_ROUND_NS (50 * WB_MS)
#define LINK_ROUND_NS (100 * WB_MS)
#define PACED_NS WB_SECOND

wb_status wb_fit_look_up(wb_session *session, const wb_spec *spec, wb_ends_known *ends,
                         wb_error *error)
{
    const char *peer = spec->peer_transport[0] != '\0' ? spec->peer_transport : spec->transport;
    WB_TRY(wb_session_transport(session, WB_INITIATOR, spec->transport, &ends->initiator, error));
    return wb_session_transport(session, WB_RESPONDER, peer, &ends->responder, error);
}

static bool either(wb_ends_known ends, const char *key)
{
    return wb_json_bool(ends.initiator, key) || wb_json_bool(ends.responder, key);
}

static bool both(wb_ends_known ends, const char *key)
{
    return wb_json_bool(ends.initiator, key) && wb_json_bool(ends.responder, key);
}

static bool has_medium(wb_ends_known ends, const char *medium)
{
    return strcmp(wb_json_text(ends.initiator, "medium"), medium) == 0;
}

static bool has_two_ends(wb_ends_known ends, wb_bench bench)
{
    return (bench == WB_BENCH_RTT || bench == WB_BENCH_STREAM) && !has_medium(ends, "none");
}

static const json_t *placement_of(const wb_session *session, wb_role role)
{
    return json_object_get(wb_session_agent(session, role), "placement");
}

bool wb_fit_ends_overlap(const wb_session *session)
{
    return !wb_session_spans_hosts(session) &&
           wb_json_bool(placement_of(session, WB_INITIATOR), "overlaps");
}

static bool has_cpu_to_spare(const wb_session *session, wb_role role)
{
    const json_t *counts = json_object_get(placement_of(session, role), "cpu_counts");
    return json_integer_value(json_array_get(counts, role)) >= 2;
}

wb_wait wb_fit_default_wait(const wb_session *session, wb_ends_known ends, wb_bench bench)
{
    const bool starves_threads =
        either(ends, "own_threads") &&
        !(has_cpu_to_spare(session, WB_INITIATOR) && has_cpu_to_spare(session, WB_RESPONDER));
    if (!has_two_ends(ends, bench) || !(starves_threads || wb_fit_ends_overlap(session))) {
        return WB_WAIT_SPIN;
    }
    return both(ends, "can_block") ? WB_WAIT_BLOCK : WB_WAIT_YIELD;
}

static int64_t default_duration(const wb_session *session, wb_ends_known ends, bool quick,
                                const wb_spec *spec)
{
    if (spec->rate_hz > 0) {
        const int64_t least_ns = (int64_t)(LEAST_PACED_MESSAGES * 1e9 / spec->rate_hz);
        return WB_MAX(PACED_NS, least_ns) / (quick ? 4 : 1);
    }
    int64_t round_ns = either(ends, "own_threads") ? THREADED_ROUND_NS : ROUND_NS;
    if (wb_session_spans_hosts(session) && has_two_ends(ends, spec->bench)) {
        round_ns = LINK_ROUND_NS;
    }
    return round_ns * spec->rounds / (quick ? 2 : 1);
}

void wb_fit_settings(const wb_session *session, wb_ends_known ends, bool quick, wb_spec *spec)
{
    const bool has_flow = spec->bench == WB_BENCH_RTT || spec->bench == WB_BENCH_STREAM;
    if (!has_flow) {
        spec->rate_hz = 0;
        spec->wait = WB_WAIT_SPIN;
    }
    if (spec->bench != WB_BENCH_STREAM && spec->rate_hz == 0) {
        spec->window = 0;
    }
    const bool can_hold_back = spec->bench == WB_BENCH_SEND || spec->bench == WB_BENCH_STREAM;
    if (spec->batch == 0 || !can_hold_back || !either(ends, "batches")) {
        spec->batch = 1;
    }
    if (spec->rounds == 0) {
        spec->rounds = quick ? QUICK_ROUNDS : ROUNDS;
    }
    if (spec->count == 0 && spec->duration_ns == 0) {
        spec->duration_ns = default_duration(session, ends, quick, spec);
    }
    /* Every round needs a message. */
    if (spec->count > 0) {
        spec->rounds = (uint32_t)WB_MIN(spec->rounds, spec->count);
    } else if (spec->rate_hz > 0) {
        const double messages = round(spec->rate_hz * (double)spec->duration_ns / 1e9);
        spec->rounds = (uint32_t)fmax(fmin(spec->rounds, messages), 1);
    }
}

static wb_status check_size(const json_t *transport, size_t bytes, wb_error *error)
{
    const size_t most = wb_json_count(transport, "max_payload_bytes");
    const char *limit = wb_json_text(transport, "limit_name");
    if (bytes > most && limit[0] != '\0') {
        return wb_fail(error, WB_UNSUPPORTED, "over the %s", limit);
    }
    if (bytes > WB_MIN(most, WB_MAX_PAYLOAD_BYTES)) {
        return wb_fail(error, WB_UNSUPPORTED, "over the limit of %s",
                       wb_format_size(WB_MIN(most, WB_MAX_PAYLOAD_BYTES)).text);
    }
    return WB_OK;
}

static wb_status check_bench(wb_ends_known ends, const wb_spec *spec, wb_error *error)
{
    const char *no_send_reason = wb_json_text(ends.initiator, "no_send_reason");
    if (spec->bench == WB_BENCH_FRAGMENTED && strcmp(spec->transport, "rtps") != 0) {
        return wb_fail(error, WB_UNSUPPORTED, "only rtps has this bench");
    }
    if (spec->bench == WB_BENCH_SEND && no_send_reason[0] != '\0') {
        return wb_fail(error, WB_UNSUPPORTED, "%s", no_send_reason);
    }
    if (has_medium(ends, "none") && (spec->bench == WB_BENCH_STREAM || spec->rate_hz > 0)) {
        return wb_fail(error, WB_UNSUPPORTED, "it has no far end to stream or pace to");
    }
    if (spec->peer_transport[0] != '\0' && !has_two_ends(ends, spec->bench)) {
        return wb_fail(error, WB_UNSUPPORTED, "this bench has no far end for --peer-transport");
    }
    if (spec->wait == WB_WAIT_BLOCK && !both(ends, "can_block")) {
        return wb_fail(error, WB_UNSUPPORTED, "it cannot block; use --wait spin, yield or backoff");
    }
    return WB_OK;
}

static wb_status check_pairing(wb_ends_known ends, const wb_spec *spec, wb_error *error)
{
    const char *protocol = wb_json_text(ends.initiator, "wire_protocol");
    if (spec->peer_transport[0] != '\0' && strcmp(spec->transport, spec->peer_transport) != 0 &&
        (protocol[0] == '\0' ||
         strcmp(protocol, wb_json_text(ends.responder, "wire_protocol")) != 0)) {
        return wb_fail(error, WB_BAD_INPUT, "%s and %s do not share a wire protocol",
                       spec->transport, spec->peer_transport);
    }
    return WB_OK;
}

static wb_status check_spinning(const wb_session *session, wb_ends_known ends, const wb_spec *spec,
                                wb_error *error)
{
    const bool two = has_two_ends(ends, spec->bench);
    for (wb_role role = WB_INITIATOR; role <= (two ? WB_RESPONDER : WB_INITIATOR); role++) {
        const char *refusal = wb_json_text(placement_of(session, role),
                                           two ? "spinning_refused" : "one_spinner_refused");
        if (refusal[0] != '\0' && spec->wait != WB_WAIT_BLOCK) {
            return wb_fail(error, WB_BAD_INPUT, "%s", refusal);
        }
    }
    if (two && spec->wait == WB_WAIT_SPIN && wb_fit_ends_overlap(session)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "the two ends share one CPU, so spinning would measure the scheduler's time "
                       "slice; use --wait block or yield, or allow two CPUs");
    }
    return WB_OK;
}

wb_status wb_fit_check(const wb_session *session, wb_ends_known ends, const wb_spec *spec,
                       wb_error *error)
{
    if (!wb_json_bool(ends.initiator, "available")) {
        return wb_fail(error, WB_FAILED, "%s", wb_json_text(ends.initiator, "reason"));
    }
    const bool far = wb_session_spans_hosts(session);
    if (far && !wb_json_bool(ends.initiator, "crosses_hosts")) {
        return wb_fail(error, WB_UNSUPPORTED, "it cannot cross hosts");
    }
    if (!wb_json_bool(ends.responder, "available")) {
        return wb_fail(error, WB_FAILED, "%s%s", far ? "on the far host: " : "",
                       wb_json_text(ends.responder, "reason"));
    }
    if (far && !has_two_ends(ends, spec->bench)) {
        return wb_fail(error, WB_UNSUPPORTED,
                       "this bench has one process, so it cannot cross hosts");
    }
    WB_TRY(check_pairing(ends, spec, error));
    WB_TRY(check_bench(ends, spec, error));
    WB_TRY(check_size(ends.initiator, spec->payload_bytes, error));
    WB_TRY(check_size(ends.responder, spec->payload_bytes, error));
    return check_spinning(session, ends, spec, error);
}
