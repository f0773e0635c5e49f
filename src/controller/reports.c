#include "controller/reports.h"

static uint64_t corrupt_sum(const wb_reports *reports)
{
    return reports->initiator->corrupt +
           (reports->responder != NULL ? reports->responder->corrupt : 0);
}

static uint64_t counter_sum(const wb_reports *reports, const char *key)
{
    const wb_node_report *responder = reports->responder;
    return (uint64_t)(wb_fields_number(&reports->initiator->counters, key) +
                      (responder != NULL ? wb_fields_number(&responder->counters, key) : 0));
}

const wb_node_report *wb_reports_receiver(const wb_reports *reports, wb_pattern pattern)
{
    return pattern == WB_PATTERN_STREAM && reports->responder != NULL ? reports->responder
                                                                      : reports->initiator;
}

wb_delivery wb_reports_delivery(const wb_reports *reports, wb_pattern pattern)
{
    const wb_node_report *initiator = reports->initiator;
    const uint64_t sent = initiator->sent;
    const uint64_t received = wb_reports_receiver(reports, pattern)->received;
    return (wb_delivery){.sent = sent,
                         .received = WB_MIN(received, sent),
                         .clean = sent > 0 && received == sent && initiator->received == sent &&
                                  corrupt_sum(reports) == 0 && initiator->trouble[0] == '\0'};
}

bool wb_reports_blame_icmp(wb_reports reports, wb_pattern pattern)
{
    return counter_sum(&reports, "path_errors") > 0 &&
           !wb_reports_delivery(&reports, pattern).clean;
}

wb_error wb_reports_explain(const wb_reports *reports, wb_pattern pattern)
{
    const wb_delivery delivery = wb_reports_delivery(reports, pattern);
    const wb_label lost = wb_format_count(delivery.sent - delivery.received);
    const wb_label sent = wb_format_count(delivery.sent);
    const char *trouble = reports->initiator->trouble;
    const uint64_t drops = counter_sum(reports, "kernel_drops");
    const double buffer_bytes =
        wb_fields_number(&wb_reports_receiver(reports, pattern)->settings, "receive_buffer_bytes");
    wb_error reason;
    if (corrupt_sum(reports) > 0) {
        wb_error_set(&reason, "%s of %s messages arrived damaged",
                     wb_format_count(corrupt_sum(reports)).text, sent.text);
    } else if (counter_sum(reports, "bad_frames") > 0) {
        wb_error_set(&reason, "%s of %s messages were lost, and %s frames arrived damaged",
                     lost.text, sent.text,
                     wb_format_count(counter_sum(reports, "bad_frames")).text);
    } else if (drops > 0 && buffer_bytes > 0) {
        wb_error_set(&reason,
                     "%s of %s messages were lost, and the kernel dropped %s datagrams at the "
                     "receiver; its buffer is %s. Use a smaller --window, or a larger buffer "
                     "(`sudo wirebench tune on` raises the limit, net.core.rmem_max)",
                     lost.text, sent.text, wb_format_count(drops).text,
                     wb_format_bytes(buffer_bytes).text);
    } else if (counter_sum(reports, "path_errors") > 0) {
        wb_error_set(&reason, "%s of %s messages were lost, and ICMP errors came from the path",
                     lost.text, sent.text);
    } else if (trouble[0] != '\0') {
        wb_error_set(&reason, "%s; %s of %s messages were lost", trouble, lost.text, sent.text);
    } else if (delivery.received < delivery.sent) {
        wb_error_set(&reason, "%s of %s messages were lost", lost.text, sent.text);
    } else {
        wb_error_set(&reason, "%s messages were sent, but another number arrived", sent.text);
    }
    return reason;
}
