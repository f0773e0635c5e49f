#include "base/random.h"
#include "stats/encoding.h"
#include "stats/mixture.h"
#include "stats/robust.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static wb_error error;

TEST(buckets_tile_the_range_to_three_significant_digits)
{
    int64_t expected = 0;
    for (size_t bucket = 0; expected <= WB_HISTOGRAM_HIGHEST; bucket++) {
        const int64_t highest = wb_histogram_bucket_highest(bucket);
        assert_int_equal(wb_histogram_bucket_lowest(bucket), expected);
        assert_int_equal(wb_histogram_bucket(expected), bucket);
        assert_int_equal(wb_histogram_bucket(highest), bucket);
        assert_true((highest - expected) * 1000 <= expected);
        assert_true(bucket < WB_HISTOGRAM_BUCKETS);
        expected = highest + 1;
    }
}

TEST(values_out_of_range_count_at_the_ends)
{
    assert_int_equal(wb_histogram_bucket(INT64_MIN), 0);
    assert_int_equal(wb_histogram_bucket(INT64_MAX), wb_histogram_bucket(WB_HISTOGRAM_HIGHEST));
}

TEST(a_percentile_is_the_sample_of_that_rank)
{
    wb_histogram *histogram = wb_histogram_new();
    assert_int_equal(wb_histogram_percentile(histogram, 50), 0);
    for (int64_t ns = 1; ns <= 1000; ns++) {
        wb_histogram_record(histogram, ns);
    }
    assert_int_equal(wb_histogram_min(histogram), 1);
    assert_int_equal(wb_histogram_percentile(histogram, 50), 500);
    assert_int_equal(wb_histogram_percentile(histogram, 99.9), 999);
    assert_int_equal(wb_histogram_percentile(histogram, 99.99), 1000);
    assert_true(wb_histogram_mean(histogram) == 500.5);
    free(histogram);
}

TEST(a_percentile_needs_ten_samples_beyond_it)
{
    assert_true(wb_percentile_supported(100000, 99.99));
    assert_false(wb_percentile_supported(99999, 99.99));
}

TEST(any_histogram_decodes_to_what_was_encoded)
{
    wb_random random = {7};
    wb_histogram *histogram = wb_histogram_new();
    wb_histogram *decoded = wb_histogram_new();
    for (int turn = 0; turn < 50; turn++) {
        char *text = wb_histogram_encode(histogram);
        wb_histogram_clear(decoded);
        assert_ok(wb_histogram_decode(text, strlen(text), decoded, &error));
        assert_int_equal(memcmp(decoded, histogram, sizeof *decoded), 0);
        free(text);
        /* The last counts are long enough for the nine-byte form. */
        const uint64_t count = UINT64_C(1) << (turn + 10);
        histogram->counts[wb_histogram_bucket(
            (int64_t)(wb_random_next(&random) >> (28 + wb_random_below(&random, 36))))] += count;
        histogram->total += count;
    }
    free(histogram);
    free(decoded);
}

TEST(a_cut_or_changed_encoding_never_gives_other_counts)
{
    wb_histogram *histogram = wb_histogram_new();
    wb_histogram *decoded = wb_histogram_new();
    for (int64_t ns = 1; ns < WB_SECOND; ns *= 3) {
        wb_histogram_record(histogram, ns);
    }
    char *text = wb_histogram_encode(histogram);
    const size_t length = strlen(text);
    for (size_t at = 0; at < length; at++) {
        assert_int_equal(wb_histogram_decode(text, at, decoded, &error), WB_BAD_INPUT);
        const char original = text[at];
        text[at] = original == 'B' ? 'C' : 'B';
        if (wb_histogram_decode(text, length, decoded, &error) == WB_OK) {
            assert_int_equal(memcmp(decoded, histogram, sizeof *decoded), 0);
            wb_histogram_clear(decoded);
        }
        assert_int_equal(decoded->total, 0);
        text[at] = original;
    }
    free(text);
    free(histogram);
    free(decoded);
}

TEST(one_wild_round_does_not_move_the_median)
{
    double values[] = {5, 1e9, 3, 4, 1, 2};
    const wb_estimate estimate = wb_estimate_median(values, WB_COUNT(values), 0.95);
    assert_true(estimate.median == 3.5);
    assert_true(estimate.low == 1 && estimate.high == 1e9);
    assert_true(fabs(estimate.confidence - 62.0 / 64) < 1e-9);
}

TEST(the_interval_holds_the_true_median_as_often_as_it_says)
{
    enum { TRIALS = 4000 };
    wb_random random = {3};
    int held = 0;
    wb_estimate estimate = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        double values[21];
        for (size_t at = 0; at < WB_COUNT(values); at++) {
            values[at] = 1 / (1 - wb_random_fraction(&random)); /* a long tail, with median 2 */
        }
        estimate = wb_estimate_median(values, WB_COUNT(values), 0.95);
        held += estimate.low <= 2 && 2 <= estimate.high;
    }
    assert_true(estimate.confidence >= 0.95 && estimate.confidence < 0.99);
    assert_true(fabs((double)held / TRIALS - estimate.confidence) < 0.01);
}

/* Of a round of 990 samples at 100 ns, and then one of 10 samples at 900 ns. */
static int64_t mixed_p90_ns(bool cut_short)
{
    wb_mixture *mixture = calloc(1, sizeof *mixture);
    wb_histogram *samples = calloc(1, sizeof *samples);
    assert_non_null(mixture);
    assert_non_null(samples);
    for (int sample = 0; sample < 990; sample++) {
        wb_histogram_record(samples, 100);
    }
    wb_mixture_add(mixture, samples, 1, false);
    wb_histogram_clear(samples);
    for (int sample = 0; sample < 10; sample++) {
        wb_histogram_record(samples, 900);
    }
    wb_mixture_add(mixture, samples, 1, cut_short);
    wb_mixture_histogram(mixture, samples);
    const int64_t p90_ns = wb_histogram_percentile(samples, 90);
    free(samples);
    free(mixture);
    return p90_ns;
}

TEST(rounds_weigh_the_same_unless_one_was_cut_short)
{
    assert_int_equal(mixed_p90_ns(false), 900);
    assert_int_equal(mixed_p90_ns(true), 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_tile_the_range_to_three_significant_digits),
        cmocka_unit_test(rounds_weigh_the_same_unless_one_was_cut_short),
        cmocka_unit_test(values_out_of_range_count_at_the_ends),
        cmocka_unit_test(a_percentile_is_the_sample_of_that_rank),
        cmocka_unit_test(a_percentile_needs_ten_samples_beyond_it),
        cmocka_unit_test(any_histogram_decodes_to_what_was_encoded),
        cmocka_unit_test(a_cut_or_changed_encoding_never_gives_other_counts),
        cmocka_unit_test(one_wild_round_does_not_move_the_median),
        cmocka_unit_test(the_interval_holds_the_true_median_as_often_as_it_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
