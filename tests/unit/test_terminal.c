#include "report/terminal.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

static wb_point *add_point(wb_pool *pool, wb_document *document, const char *bench, size_t bytes,
                           const char *variant)
{
    wb_spec spec = wb_spec_blank();
    spec.transport = "udp";
    spec.bench = bench;
    spec.payload_bytes = bytes;
    spec.variant = variant;
    wb_point *point = WB_APPEND(pool, document->points, document->point_count);
    *point = wb_point_of(pool, &spec);
    point->status = WB_POINT_OK;
    point->latency.percentile_ns[WB_P50] = 500;
    return point;
}

/* What the terminal shows, with each run of blanks as one. */
static const char *shown(wb_pool *pool, const wb_document *document)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    wb_report_terminal(out, document);
    fclose(out);
    char *squeezed = wb_pool_alloc(pool, length + 1, 1);
    for (size_t at = 0, kept = 0; at < length; at++) {
        if (text[at] != ' ' || text[at + 1] != ' ') {
            squeezed[kept++] = text[at];
        }
    }
    free(text);
    return squeezed;
}

TEST(each_value_of_a_list_has_its_own_row_even_when_it_is_skipped)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    add_point(pool, &document, "send", 32, "/buffer=64k");
    add_point(pool, &document, "send", 32, "/buffer=4m");
    add_point(pool, &document, "send", 128, "/buffer=64k")->status = WB_POINT_SKIPPED;
    add_point(pool, &document, "send", 1024, "/buffer=64k")->status = WB_POINT_SKIPPED;
    add_point(pool, &document, "send", 1024, "/buffer=4m")->status = WB_POINT_SKIPPED;
    assert_non_null(strstr(shown(pool, &document), "udp_send/32B/buffer=64k 500 ns - - - - -\n"
                                                   "udp_send/32B/buffer=4m 500 ns - - - - -\n"
                                                   "udp_send/128B..1KiB/buffer=64k skipped: \n"
                                                   "udp_send/1KiB/buffer=4m skipped: \n"));
    wb_pool_free(pool);
}

TEST(a_floor_that_is_no_bound_gives_its_reason_in_place_of_a_ratio)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    wb_point *point = add_point(pool, &document, "send", 32, "");
    point->floor.p50_ns = 250;
    point->floor_ratio = 2;
    assert_non_null(strstr(shown(pool, &document), " 250 ns 2.00\n"));
    point->floor_shortfall = true;
    assert_non_null(strstr(shown(pool, &document), " 250 ns - its floor fell behind\n"));
    point->floor_beaten = true;
    assert_non_null(strstr(shown(pool, &document), " 250 ns - beats its floor by batching\n"));
    wb_pool_free(pool);
}

TEST(floors_are_explained_unless_they_were_left_out)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    wb_point *point = add_point(pool, &document, "rtt", 32, "");
    assert_non_null(strstr(shown(pool, &document), "\nfloor: "));
    point->spec.no_floor = true;
    assert_null(strstr(shown(pool, &document), "\nfloor: "));
    wb_pool_free(pool);
}

TEST(labels_and_a_bench_of_a_newer_release_are_shown_as_text)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    wb_fields_set_text(pool, &document.labels, "nic", "e810\033[2J");
    add_point(pool, &document, "novel", 32, "");
    const char *text = shown(pool, &document);
    assert_non_null(strstr(text, "\nLabels: nic=e810?[2J\n\nBench novel\n"));
    assert_non_null(strstr(text, "\nudp_novel/32B 500 ns "));
    wb_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_value_of_a_list_has_its_own_row_even_when_it_is_skipped),
        cmocka_unit_test(a_floor_that_is_no_bound_gives_its_reason_in_place_of_a_ratio),
        cmocka_unit_test(floors_are_explained_unless_they_were_left_out),
        cmocka_unit_test(labels_and_a_bench_of_a_newer_release_are_shown_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
