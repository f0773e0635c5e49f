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

#define RECORDED(member) WB_KEY(#member, wb_recorded_interval, member)

static const wb_key recorded_keys[] = {
    {RECORDED(t_ns), WB_KEY_COUNT},   {RECORDED(sent), WB_KEY_COUNT},
    {RECORDED(n), WB_KEY_COUNT},      {RECORDED(min_ns), WB_KEY_COUNT},
    {RECORDED(max_ns), WB_KEY_COUNT}, {RECORDED(first_bin), WB_KEY_COUNT},
    {RECORDED(bins), WB_KEY_INTEGERS}};
static const wb_layout recorded_layout = {WB_LAYOUT(recorded_keys, wb_recorded_interval)};

#define STALL(member) WB_KEY(#member, wb_stall, member), WB_KEY_COUNT

static const wb_key stall_keys[] = {
    {STALL(from_ns)}, {STALL(to_ns)}, {STALL(t_ns)}, {STALL(latency_ns)}, {STALL(samples)}};
static const wb_layout stall_layout = {WB_LAYOUT(stall_keys, wb_stall)};

#define RECORDING(member) WB_KEY(#member, wb_recording, member)

static const wb_key recording_keys[] = {
    {RECORDING(topic), WB_KEY_COUNT},
    {RECORDING(interval_ns), WB_KEY_COUNT},
    {RECORDING(latest_ns), WB_KEY_COUNT},
    {RECORDING(intervals), WB_KEY_LIST, .layout = &recorded_layout},
    {RECORDING(stalls), WB_KEY_LIST, .layout = &stall_layout}};
static const wb_layout recording_layout = {WB_LAYOUT(recording_keys, wb_recording)};

#define WINDOW(member) WB_KEY(#member, wb_window, member)
#define GAINED(member) {WB_KEY(#member, wb_window, gained.member), WB_KEY_COUNT},

static const wb_key window_keys[] = {
    {WINDOW(from_ns), WB_KEY_INTEGER},        {WINDOW(to_ns), WB_KEY_INTEGER},
    {WINDOW(repairs), WB_KEY_COUNT},          {WINDOW(sending_ns), WB_KEY_COUNT},
    {WINDOW(usual_queued_ns), WB_KEY_COUNT},  {WINDOW(usual_faults), WB_KEY_COUNT},
    {WINDOW(usual_interrupts), WB_KEY_COUNT}, WB_COUNTERS(GAINED)};
static const wb_layout window_layout = {WB_LAYOUT(window_keys, wb_window)};

#define NODE(member) WB_KEY(#member, wb_node_timeline, member)

static const wb_key node_keys[] = {{NODE(recordings), WB_KEY_LIST, .layout = &recording_layout},
                                   {NODE(windows), WB_KEY_LIST, .layout = &window_layout},
                                   {NODE(forgotten_ns), WB_KEY_COUNT},
                                   {NODE(may_sleep), WB_KEY_FLAG},
                                   {NODE(reads_cpus), WB_KEY_FLAG},
                                   {NODE(is_guest), WB_KEY_FLAG},
                                   {NODE(hides_steal), WB_KEY_FLAG},
                                   {NODE(has_threads), WB_KEY_FLAG}};
const wb_layout wb_node_timeline_layout = {WB_LAYOUT(node_keys, wb_node_timeline)};
