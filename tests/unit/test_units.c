#include "base/clock.h"
#include "base/random.h"
#include "base/units.h"
#include "unit.h"

static wb_error error;

TEST(a_size_reads_the_same_however_it_is_typed)
{
    static const char *const spellings[] = {"4096",  "4096B",  "4k",    "4K",      "4KiB",
                                            "4 kib", " 4KB\r", "4_096", "4.096e3", "0.00390625M"};
    for (size_t at = 0; at < WB_COUNT(spellings); at++) {
        size_t bytes = 0;
        assert_ok(wb_parse_size(spellings[at], &bytes, &error));
        assert_int_equal(bytes, 4096);
    }
}

TEST(a_bad_size_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"", "not a size"},      {"-1", "not a size"},    {"0x10", "not a size"},
        {"4kk", "not a size"},   {"nan", "not a size"},   {"1e999", "not a size"},
        {"1,024", "not a size"}, {"1.5", "whole number"}, {"1025GiB", "over 1 TiB"}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        assert_int_equal(wb_parse_size(cases[at][0], &(size_t){0}, &error), WB_BAD_INPUT);
        assert_contains(error.text, cases[at][1]);
    }
}

TEST(a_formatted_size_reads_back_exactly)
{
    wb_random random = {1};
    for (int turn = 0; turn < 10000; turn++) {
        const size_t bytes = wb_random_below(&random, 1024) << wb_random_below(&random, 31);
        size_t read = 0;
        assert_ok(wb_parse_size(wb_format_size(bytes).text, &read, &error));
        assert_int_equal(read, bytes);
    }
}

TEST(a_bare_duration_is_seconds_and_m_is_minutes)
{
    static const struct {
        const char *text;
        int64_t ns;
    } cases[] = {{"2", 2 * WB_SECOND}, {"1M", 60 * WB_SECOND}, {"500 MS", 500 * WB_MS},
                 {"1.5us", 1500},      {"5µs", 5000},          {"1ns", 1}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        int64_t ns = 0;
        assert_ok(wb_parse_duration(cases[at].text, &ns, &error));
        assert_int_equal(ns, cases[at].ns);
    }
    assert_int_equal(wb_parse_duration("0", &(int64_t){0}, &error), WB_BAD_INPUT);
    assert_int_equal(wb_parse_duration("721h", &(int64_t){0}, &error), WB_BAD_INPUT);
}

TEST(a_count_has_decimal_multiples_and_keeps_to_its_bounds)
{
    uint64_t count = 0;
    assert_ok(wb_parse_count("1.1k", 1, 1100, &count, &error));
    assert_int_equal(count, 1100);
    assert_int_equal(wb_parse_count("1101", 1, 1100, &count, &error), WB_BAD_INPUT);
    assert_contains(error.text, "from 1 to 1100");
    assert_int_equal(wb_parse_count("0", 1, 1100, &count, &error), WB_BAD_INPUT);
    assert_int_equal(wb_parse_count("2.5", 1, 1100, &count, &error), WB_BAD_INPUT);
    assert_int_equal(wb_parse_count("1e30", 0, UINT64_MAX, &count, &error), WB_BAD_INPUT);
}

TEST(a_count_reads_back_as_it_is_printed)
{
    wb_random random = {2};
    for (int turn = 0; turn < 10000; turn++) {
        const uint64_t count = wb_random_below(&random, 1024) << wb_random_below(&random, 41);
        uint64_t read = 0;
        assert_ok(wb_parse_count(wb_format_count(count).text, 0, UINT64_MAX, &read, &error));
        assert_int_equal(read, count);
    }
}

TEST(a_mark_that_could_be_a_decimal_one_is_never_guessed_at)
{
    static const char *const texts[] = {"1,5",  "0,500",  "1,0000",    "1,000,",
                                        ",100", "1,500k", "1.000.000", "100.000"};
    for (size_t at = 0; at < WB_COUNT(texts); at++) {
        assert_int_equal(wb_parse_count(texts[at], 0, UINT64_MAX, &(uint64_t){0}, &error),
                         WB_BAD_INPUT);
    }
    assert_contains(error.text, "decimals or thousands");
    uint64_t count = 0;
    assert_ok(wb_parse_count("1.500k", 0, UINT64_MAX, &count, &error));
    assert_int_equal(count, 1500);
}

TEST(rates_percentages_and_choices_take_their_usual_spellings)
{
    double number = 0;
    assert_ok(wb_parse_rate("2.5MHz", &number, &error));
    assert_true(number == 2.5e6);
    assert_int_equal(wb_parse_rate("0", &number, &error), WB_BAD_INPUT);
    assert_ok(wb_parse_percent("2.5 %", &number, &error));
    assert_true(number == 2.5);
    unsigned index = 0;
    assert_ok(wb_parse_choice(" Block", "spin|yield|block", &index, &error));
    assert_int_equal(index, 2);
    assert_int_equal(wb_parse_choice("spi", "spin|yield|block", &index, &error), WB_BAD_INPUT);
    assert_contains(error.text, "spin|yield|block");
}

TEST(figures_keep_three_digits_where_rounding_changes_the_unit)
{
    assert_string_equal(wb_format_ns(4.25).text, "4.25 ns");
    assert_string_equal(wb_format_ns(999.4).text, "999 ns");
    assert_string_equal(wb_format_ns(999.6).text, "1.00 us");
    assert_string_equal(wb_format_ns(9996).text, "10.0 us");
    assert_string_equal(wb_format_bytes(212992).text, "208 KiB");
    assert_string_equal(wb_format_quantity(8.3e6).text, "8.30 M");
    assert_string_equal(wb_format_count(999).text, "999");
    assert_string_equal(wb_format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_size_reads_the_same_however_it_is_typed),
        cmocka_unit_test(a_bad_size_is_refused_with_its_cause),
        cmocka_unit_test(a_formatted_size_reads_back_exactly),
        cmocka_unit_test(a_bare_duration_is_seconds_and_m_is_minutes),
        cmocka_unit_test(a_count_has_decimal_multiples_and_keeps_to_its_bounds),
        cmocka_unit_test(a_count_reads_back_as_it_is_printed),
        cmocka_unit_test(a_mark_that_could_be_a_decimal_one_is_never_guessed_at),
        cmocka_unit_test(rates_percentages_and_choices_take_their_usual_spellings),
        cmocka_unit_test(figures_keep_three_digits_where_rounding_changes_the_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
