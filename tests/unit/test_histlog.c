#include "base/bytes.h"
#include "stats/encoding.h"
#include "stats/histlog.h"
#include "unit.h"

#include <resolv.h>
#include <stdlib.h>
#include <zlib.h>

static wb_error error;

/* Parses `repeats` copies of `pattern`, with `encoded` for each '@' and the copy's number for each
 * '%'. */
static wb_status parse(const char *pattern, int repeats, const char *encoded, wb_histlog **log)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (int copy = 0; copy < repeats; copy++) {
        for (const char *at = pattern; *at != '\0'; at++) {
            if (*at == '%') {
                fprintf(out, "%d", copy);
            } else {
                fputs(*at == '@' ? encoded : (char[]){*at, '\0'}, out);
            }
        }
    }
    fclose(out);
    const wb_status status = wb_histlog_parse(text, length, log, &error);
    free(text);
    return status;
}

static char *encode_one_sample(void)
{
    wb_histogram *histogram = wb_histogram_new();
    wb_histogram_record(histogram, 1234);
    char *encoded = wb_histogram_encode(histogram);
    free(histogram);
    return encoded;
}

TEST(a_log_reads_the_same_however_it_was_saved)
{
    static const char *const logs[] = {
        "#[StartTime: 1700000000.500 (seconds since epoch), x]\n\"StartTimestamp\",\"x\"\n"
        "0.000,1.000,0.001,@\nTag=a b,0.000,1.000,0.001,@\n1.000,2.000,0.001,@\n",
        "\xef\xbb\xbf#[StartTime: 1700000000.500 (seconds since epoch), x]\r\n\r\n"
        "StartTimestamp,x\r\n 0 , 1 , 0 , @ \r\n# note\r\ntag=a b,0,1,0,@\r\n1,2,0,@",
        "#[StartTime: 1700000000.500]\r\r0,1,0,@\rTag=a b,0,1,0,@\r1,2,0,@\r",
        "1700000000.500,1,0,@\nTag=a b,1700000000.500,1,0,@\n1700000001.500,2,0,@\n"};
    char *encoded = encode_one_sample();
    for (size_t at = 0; at < WB_COUNT(logs); at++) {
        wb_histlog *log;
        assert_ok(parse(logs[at], 1, encoded, &log));
        assert_true(log->start_s == 1700000000.5);
        assert_int_equal(log->series_count, 2);
        assert_int_equal(log->series[0].sum.total, 2);
        assert_true(wb_distribution_percentile(&log->series[0].sum, 50) == 1234);
        assert_string_equal(log->series[1].tag, "a b");
        assert_int_equal(log->series[1].sum.total, 1);
        assert_int_equal(log->warnings.count, 0);
        wb_histlog_free(log);
    }
    free(encoded);
}

TEST(a_bad_log_is_refused_with_its_line_and_cause)
{
    static const char *const cases[][2] = {
        {"# only a comment\n", "no interval"},
        {"0,1,0,@\nhello\n", "line 2: it is no row"},
        {"0,1,0,@\r\n\r\nhello\r\n", "line 3: it is no row"},
        {"0,1,0,\n", "line 1: it is no row"},
        {"0,1,0,@,0,1,0,@\n", "line 1: it is no row"},
        {"0,1,0,HISTFAAAAC\n0,1,0,@\n", "line 1: the histogram is cut short"},
        {"0,1,0,@\n0,1,0,HISTFAAAAC\n0,1,0,@\n", "line 2: the histogram is cut short"},
        {"0,1,0,@\n0,1,0,HIST?AAAAC\n", "line 2: the histogram is not base64"},
        {"0,1,0,@\n0,1,0,AAAAAAAA\n", "line 2: the histogram is in none of"},
        {"0,1,0,HISTFAAAAC\n", "cut short"},
        {"       Value     Percentile TotalCount\n", "table of percentiles"}};
    char *encoded = encode_one_sample();
    wb_histlog *log;
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        assert_int_equal(parse(cases[at][0], 1, encoded, &log), WB_BAD_INPUT);
        assert_contains(error.text, cases[at][1]);
    }
    assert_int_equal(wb_histlog_parse("\xff\xfe{\0", 4, &log, &error), WB_BAD_INPUT);
    assert_contains(error.text, "UTF-16");
    assert_int_equal(parse("Tag=%,0,1,0,@\n", WB_HISTLOG_MAX_TAGS + 1, encoded, &log),
                     WB_BAD_INPUT);
    assert_contains(error.text, "line 257: the log is over the limit of 256 tags");
    free(encoded);
}

TEST(a_last_row_that_is_cut_anywhere_is_left_out_with_a_warning)
{
    char *encoded = encode_one_sample();
    char row[200];
    const int length = snprintf(row, sizeof row, "Tag=new,1.5,1.0,0.1,%s", encoded);
    for (int kept = 1; kept < length; kept++) {
        for (int newline = 0; newline <= 1; newline++) {
            char text[300];
            snprintf(text, sizeof text, "#\n0,1,0,@\n%.*s%s", kept, row, newline ? "\r\n" : "");
            wb_histlog *log;
            assert_ok(parse(text, 1, encoded, &log));
            assert_int_equal(log->series_count, 1);
            assert_int_equal(log->series[0].sum.total, 1);
            assert_int_equal(log->warnings.count, 1);
            assert_contains(log->warnings.items[0].text, "line 3");
            wb_histlog_free(log);
        }
    }
    free(encoded);
}

/* A sound histogram whose counts are that many zeros, one byte each. */
static const char *encode_zeros(size_t count)
{
    static uint8_t packed[16384];
    static char text[2 * sizeof packed];
    uint8_t *plain = calloc(40 + count, 1);
    wb_store_be32(plain, 0x1c849313);
    wb_store_be32(plain + 4, (uint32_t)count);
    wb_store_be32(plain + 12, 3);
    wb_store_be64(plain + 16, 1);
    uLongf length = sizeof packed - 8;
    assert_int_equal(compress(packed + 8, &length, plain, 40 + count), Z_OK);
    free(plain);
    wb_store_be32(packed, 0x1c849314);
    wb_store_be32(packed + 4, (uint32_t)length);
    b64_ntop(packed, 8 + length, text, sizeof text);
    return text;
}

TEST(a_small_log_cannot_inflate_without_bound)
{
    wb_histlog *log;
    assert_int_equal(parse("0,1,0,@\n", 1, encode_zeros(4 * WB_MIB + 1), &log), WB_BAD_INPUT);
    assert_contains(error.text, "over the limit of 4MiB");
    assert_int_equal(parse("0,1,0,@\n", 1000, encode_zeros(4 * WB_MIB), &log), WB_BAD_INPUT);
    assert_contains(error.text, "line 64: the log inflates to over the limit of 256MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_bad_log_is_refused_with_its_line_and_cause),
        cmocka_unit_test(a_last_row_that_is_cut_anywhere_is_left_out_with_a_warning),
        cmocka_unit_test(a_small_log_cannot_inflate_without_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
