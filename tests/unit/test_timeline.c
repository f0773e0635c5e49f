#include "controller/timeline.h"
#include "measure/recorder.h"
#include "unit.h"

#define USUAL_NS (10 * WB_US)

typedef struct rig {
    wb_pool *pool;
    wb_timeline timeline;
    wb_recorder *recorder;
    wb_point point;
} rig;

static rig open_rig(int64_t interval_ns)
{
    wb_pool *pool = wb_pool_new();
    return (rig){.pool = pool,
                 .timeline = {.pool = pool, .interval_ns = interval_ns},
                 .point = {.spec.timeline_ns = interval_ns, .warnings.pool = pool}};
}

static void start_round(rig *self, int64_t planned_ns)
{
    self->recorder = wb_recorder_new(
        self->pool, wb_timeline_plan_round(&self->timeline, planned_ns, 1, 1), 0, true);
}

static void end_round(rig *self, int64_t round_ns)
{
    wb_node_timeline node = {0};
    wb_recorder_finish(self->recorder, self->pool, &node);
    wb_timeline_add_recording(&self->timeline, node.recordings, 1);
    for (size_t at = 0; at < node.recordings->stall_count; at++) {
        wb_timeline_add_stall(&self->timeline, &(wb_spike_path){0}, node.recordings->stalls[at],
                              wb_recording_median_ns(node.recordings));
    }
    wb_timeline_end_round(&self->timeline, round_ns);
}

static const wb_point *summarise(rig *self, size_t points, uint32_t batch)
{
    wb_timeline_summarise(&self->timeline, self->pool, points, batch, &self->point);
    return &self->point;
}

TEST(rounds_follow_one_another_and_share_an_interval)
{
    rig self = open_rig(100 * WB_MS);
    for (int64_t round = 1; round <= 2; round++) {
        start_round(&self, 150 * WB_MS);
        for (int64_t ms = 0; ms < 150; ms++) {
            wb_recorder_count_sent(self.recorder, ms * WB_MS);
            if (round == 1 || ms < 140) {
                wb_recorder_add(self.recorder, ms * WB_MS, round * USUAL_NS);
            }
        }
        end_round(&self, 150 * WB_MS);
    }
    const wb_point *point = summarise(&self, 1, 1);
    assert_int_equal(point->interval_count, 3);
    const wb_interval *shared = &point->timeline[1];
    assert_int_equal(shared->t_ns, 100 * WB_MS);
    assert_int_equal(shared->n, 100);
    assert_int_equal(shared->lost, 0);
    assert_in_range(shared->p50_ns, 10000, 10600);
    assert_in_range(shared->p99_ns, 18800, 20000);
    assert_int_equal(shared->bins[0], 50);
    assert_true(wb_timeline_bin_ns(shared->first_bin) <= 10000);
    assert_true(wb_timeline_bin_ns(shared->first_bin + 1) > 10000);
    assert_int_equal(point->timeline[2].lost, 10);
    assert_int_equal(point->spike_count + point->warnings.count, 0);
    wb_pool_free(self.pool);
}

TEST(the_queue_behind_a_stall_is_one_spike)
{
    rig self = open_rig(WB_SECOND);
    start_round(&self, WB_SECOND);
    for (int64_t t_ns = 0; t_ns < WB_SECOND; t_ns += 100 * WB_US) {
        const int64_t into_ns = t_ns % (400 * WB_MS) - 300 * WB_MS;
        const int64_t held_ns = into_ns >= 0 ? WB_MAX(50 * WB_MS - into_ns, 0) : 0;
        wb_recorder_add(self.recorder, t_ns, USUAL_NS + held_ns);
    }
    end_round(&self, WB_SECOND);
    const wb_point *point = summarise(&self, 1, 1);
    assert_int_equal(point->spike_count, 2);
    assert_int_equal(point->spikes[0].t_ns, 300 * WB_MS);
    assert_int_equal(point->spikes[1].t_ns, 700 * WB_MS);
    assert_int_equal(point->spikes[1].latency_ns, 50 * WB_MS + USUAL_NS);
    assert_int_equal(point->spikes[1].samples, 500);
    assert_int_equal(point->spikes[1].cause, WB_CAUSE_UNKNOWN);
    wb_pool_free(self.pool);
}

TEST(only_the_worst_spikes_of_all_rounds_are_kept)
{
    rig self = open_rig(WB_SECOND);
    for (int64_t round = 0; round < 2; round++) {
        start_round(&self, 10 * WB_SECOND);
        for (int64_t at = 0; at < 10000; at++) {
            const int64_t size = 2 * (at / 10 * 7 % 1000) + round;
            wb_recorder_add(self.recorder, at * WB_MS, at % 10 == 9 ? 100000 + size : USUAL_NS);
        }
        end_round(&self, 10 * WB_SECOND);
    }
    const wb_point *point = summarise(&self, 1, 1);
    assert_int_equal(point->spike_count, WB_MAX_SPIKES);
    for (size_t at = 0; at < point->spike_count; at++) {
        assert_in_range(point->spikes[at].latency_ns, 102000 - WB_MAX_SPIKES, 101999);
        assert_true(at == 0 || point->spikes[at].t_ns > point->spikes[at - 1].t_ns);
    }
    wb_pool_free(self.pool);
}

TEST(hours_are_merged_and_lose_no_sample_whether_or_not_they_were_planned)
{
    const int64_t hour_ns = 3601 * WB_SECOND;
    rig self = open_rig(WB_MS);
    for (int round = 0; round < 3; round++) {
        start_round(&self, round == 1 ? hour_ns : 0);
        for (int64_t t_ns = 0; t_ns < hour_ns; t_ns += 100 * WB_MS) {
            wb_recorder_add(self.recorder, t_ns, t_ns == 1800 * WB_SECOND ? WB_MS : USUAL_NS);
        }
        end_round(&self, hour_ns);
    }
    const wb_point *point = summarise(&self, 1, 1);
    assert_int_equal(point->interval_ns, 4096 * WB_MS);
    assert_true(wb_warnings_have(&point->warnings, "timeline_merged"));
    uint64_t samples = 0;
    for (size_t at = 0; at < point->interval_count; at++) {
        samples += point->timeline[at].n;
    }
    assert_int_equal(samples, 3 * 36010);
    assert_int_equal(point->spike_count, 3);
    for (int64_t round = 0; round < 3; round++) {
        const int64_t t_ns = round * hour_ns + 1800 * WB_SECOND;
        assert_int_equal(point->spikes[round].t_ns, t_ns);
        assert_int_equal(point->timeline[t_ns / point->interval_ns].max_ns, WB_MS);
    }
    wb_pool_free(self.pool);
}

TEST(a_large_document_gets_fewer_intervals_and_a_batch_gives_times_of_one_operation)
{
    rig self = open_rig(WB_MS);
    start_round(&self, WB_SECOND);
    wb_recorder_add(self.recorder, 0, 256 * 13);
    end_round(&self, WB_SECOND);
    const wb_point *point = summarise(&self, 100, 256);
    assert_int_equal(point->interval_count, 250);
    assert_int_equal(point->timeline->p50_ns, 13);
    assert_int_equal(wb_timeline_bin_ns(point->timeline->first_bin), 12);
    wb_pool_free(self.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_follow_one_another_and_share_an_interval),
        cmocka_unit_test(the_queue_behind_a_stall_is_one_spike),
        cmocka_unit_test(only_the_worst_spikes_of_all_rounds_are_kept),
        cmocka_unit_test(hours_are_merged_and_lose_no_sample_whether_or_not_they_were_planned),
        cmocka_unit_test(
            a_large_document_gets_fewer_intervals_and_a_batch_gives_times_of_one_operation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
