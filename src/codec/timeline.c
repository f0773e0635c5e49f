#include "codec/timeline.h"

#include "base/numbers.h"

static bool has_bins(const void *interval)
{
    return ((const wb_interval *)interval)->bin_count > 0;
}

#define INTERVAL(member) WB_KEY(#member, wb_interval, member)

static const wb_key interval_keys[] = {
    {INTERVAL(t_ns), WB_KEY_COUNT, .stated = wb_always},
    {INTERVAL(n), WB_KEY_COUNT, .stated = wb_always},
    {INTERVAL(lost), WB_KEY_COUNT, .stated = wb_always},
    {INTERVAL(p50_ns), WB_KEY_REAL, .stated = wb_always},
    {INTERVAL(p99_ns), WB_KEY_REAL, .stated = wb_always},
    {INTERVAL(max_ns), WB_KEY_REAL, .stated = wb_always},
    {INTERVAL(bins), WB_KEY_INTEGERS, .most = WB_TIMELINE_BINS, .noun = "bins in an interval"},
    {INTERVAL(first_bin), WB_KEY_COUNT, .stated = has_bins}};
const wb_layout wb_interval_layout = {WB_LAYOUT(interval_keys, wb_interval),
                                      .other = offsetof(wb_interval, other)};

#define SPIKE(member) WB_KEY(#member, wb_spike, member)

static const wb_key spike_keys[] = {
    {SPIKE(t_ns), WB_KEY_COUNT, .stated = wb_always},
    {SPIKE(latency_ns), WB_KEY_FIGURE, .stated = wb_always},
    {SPIKE(cause), WB_KEY_CHOICE, .choices = WB_CAUSE_NAMES, .stated = wb_always},
    {SPIKE(node), WB_KEY_TEXT},
    {SPIKE(reason), WB_KEY_TEXT},
    {SPIKE(samples), WB_KEY_COUNT},
    {SPIKE(evidence), WB_KEY_FIELDS}};
const wb_layout wb_spike_layout = {WB_LAYOUT(spike_keys, wb_spike),
                                   .other = offsetof(wb_spike, other)};
