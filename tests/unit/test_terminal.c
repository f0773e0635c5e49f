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
    point->floor_ratio = 0.13;
    assert_non_null(strstr(shown(pool, &document), " 250 ns - its floor was no lower bound\n"));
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

/* The last `losers` of its subscribers lose 1, 2, 3 and so on of their 100 messages. */
static wb_point *add_fanout(wb_pool *pool, wb_document *document, const char *variant,
                            uint32_t subscribers, uint32_t losers)
{
    wb_point *point = add_point(pool, document, "fanout", 32, variant);
    point->spec.subscribers = subscribers;
    point->id = wb_pool_text(pool, "%s", wb_spec_id(&point->spec).text);
    point->latency.percentile_ns[WB_P99] = 1000.0 * subscribers;
    for (uint32_t at = 1; at <= subscribers; at++) {
        const uint64_t lost = at + losers > subscribers ? at + losers - subscribers : 0;
        *WB_APPEND(pool, point->subscribers, point->subscriber_count) =
            (wb_subscriber){wb_pool_text(pool, "s\t%u", at),
                            100 - lost,
                            lost,
                            lost,
                            .match_ns = 7e6,
                            .longest_gap_ns = 2e6};
        point->sent += 100;
        point->received += 100 - lost;
        point->missed_deadline = point->lost += lost;
        *WB_APPEND(pool, document->nodes, document->node_count) = (wb_node_usage){
            point->id, "udp", wb_pool_text(pool, "n%u", at), "local", false, 2, 1 << 20, "", {0}};
    }
    return point;
}

TEST(fanout_ends_with_a_row_for_each_transport_and_variant)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {.warnings = {.pool = pool}};
    wb_warn(&document.warnings, "build", "slow");
    add_fanout(pool, &document, "/depth=1", 1, 0);
    wb_warn(&add_fanout(pool, &document, "/depth=1", 4, 2)->warnings, "qos", "no depth");
    add_fanout(pool, &document, "/depth=9", 2, 0)->clock_error_ns = 3000;
    const char *text = shown(pool, &document);
    assert_non_null(
        strstr(text, "udp_fanout/32B/subscribers=4/depth=1 500 ns 4.00 us 3 (0.75%) 0 3 (0.75%)"));
    assert_non_null(strstr(text, "/depth=9 s?2 - - - 0 0 2.00 ms 7.00 ms\n"));
    assert_string_equal(
        strstr(text, "\nudp/depth=1"),
        "\nudp/depth=1 4.00 us 3 (0.6%) 3 (0.6%) 8.0% 4.00 MiB 1.00 MiB 32B/subscribers=4 lesser "
        "quality of service"
        "\nudp/depth=9 2.00 us (+-3.00 us) 0 0 4.0% 2.00 MiB 1.00 MiB 32B/subscribers=2\n");
    wb_pool_free(pool);
}

TEST(of_many_subscribers_and_nodes_only_the_worst_are_listed)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    add_fanout(pool, &document, "", 40, 15);
    document.nodes[39].reason = "it crashed";
    const char *text = shown(pool, &document);
    assert_non_null(strstr(text, "matched in\nudp_fanout/32B/subscribers=40 s?40 - - - 15 (15%)"));
    assert_non_null(strstr(text, "s?29 - - - 4 (4%) 4 (4%) 2.00 ms 7.00 ms\nand 3 more"));
    assert_non_null(strstr(
        text, "notes\nudp_fanout/32B/subscribers=40 n40 local 2.0% 1.00 MiB failed (it crashed)"));
    assert_non_null(strstr(text, "and 32 more"));
    wb_pool_free(pool);
}

/* Its rounds lie within 3% of `ns`. */
static wb_point *add_rounds(wb_pool *pool, wb_document *document, const char *transport,
                            size_t bytes, double ns, size_t rounds)
{
    wb_point *point = add_point(pool, document, "rtt", bytes, "");
    point->spec.transport = transport;
    point->id = wb_pool_text(pool, "%s", wb_spec_id(&point->spec).text);
    point->latency.percentile_ns[WB_P50] = ns;
    for (size_t at = 0; at < rounds; at++) {
        WB_APPEND(pool, point->rounds, point->round_count)->own.p50_ns =
            ns * (0.97 + 0.03 * (double)(at % 3));
    }
    return point;
}

TEST(the_summary_marks_the_best_the_ties_and_what_the_rounds_cannot_tell)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    const double one_ns[] = {100, 100, 500, 500, 500};
    const double other_ns[] = {200, 200, 504, 900, 100};
    for (size_t at = 0; at < WB_COUNT(one_ns); at++) {
        add_rounds(pool, &document, "one", 32U << at, one_ns[at], 7);
        add_rounds(pool, &document, "other", 32U << at, other_ns[at], at == 3 ? 1 : 7);
    }
    document.points[document.point_count - 1].status = WB_POINT_INVALID;
    const char *text = strstr(shown(pool, &document), "\nSummary.");
    assert_non_null(text);
    assert_non_null(
        strstr(text, ": one is the fastest from 32 B to 64 B; one and other tie at 128 B.\n"));
    assert_non_null(strstr(text, " 100 ns+ 100 ns+ 500 ns= 500 ns? 500 ns"));
    assert_non_null(strstr(text, " 200 ns 200 ns 504 ns= 900 ns? invalid"));
    wb_pool_free(pool);
}

TEST(the_summary_ranks_no_transport_alone_nor_across_links)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    add_rounds(pool, &document, "one", 32, 100, 7)->spec.link = "delay=1ms";
    assert_null(strstr(shown(pool, &document), "Summary."));
    add_rounds(pool, &document, "other", 32, 200, 7)->spec.link = "delay=2ms";
    assert_null(strstr(shown(pool, &document), "Summary."));
    add_rounds(pool, &document, "third", 32, 300, 7)->spec.link = "delay=2ms";
    assert_non_null(strstr(shown(pool, &document), " 200 ns+\n"));
    wb_pool_free(pool);
}

TEST(the_summary_keeps_a_transport_that_broke_and_drops_a_size_that_all_skipped)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    add_rounds(pool, &document, "one", 32, 100, 7);
    add_rounds(pool, &document, "one", 64, 100, 0)->status = WB_POINT_SKIPPED;
    add_rounds(pool, &document, "other", 32, 100, 0)->status = WB_POINT_INVALID;
    assert_non_null(strstr(shown(pool, &document), " 32 B \none 100 ns \nother invalid \n"));
    wb_pool_free(pool);
}

TEST(the_summary_names_the_senders_that_it_does_not_rank)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    const char *const transports[] = {"udp", "tcp", "shm"};
    for (size_t at = 0; at < WB_COUNT(transports); at++) {
        add_rounds(pool, &document, transports[at], 32, 100, 7)->spec.bench = "send";
    }
    assert_non_null(strstr(shown(pool, &document), "does other work: shm.\n"));
    wb_pool_free(pool);
}

TEST(the_summary_of_several_rates_has_a_column_for_each)
{
    wb_pool *pool = wb_pool_new();
    wb_document document = {0};
    for (size_t hz = 100; hz <= 200; hz += 100) {
        add_rounds(pool, &document, "one", 32, 100, 7)->spec.rate_hz = (double)hz;
        add_rounds(pool, &document, "other", 32, 200, 7)->spec.rate_hz = (double)hz;
    }
    assert_non_null(strstr(shown(pool, &document), "one is the fastest from 100/s to 200/s.\n"));
    wb_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_value_of_a_list_has_its_own_row_even_when_it_is_skipped),
        cmocka_unit_test(a_floor_that_is_no_bound_gives_its_reason_in_place_of_a_ratio),
        cmocka_unit_test(floors_are_explained_unless_they_were_left_out),
        cmocka_unit_test(the_summary_marks_the_best_the_ties_and_what_the_rounds_cannot_tell),
        cmocka_unit_test(the_summary_ranks_no_transport_alone_nor_across_links),
        cmocka_unit_test(
            the_summary_keeps_a_transport_that_broke_and_drops_a_size_that_all_skipped),
        cmocka_unit_test(the_summary_names_the_senders_that_it_does_not_rank),
        cmocka_unit_test(the_summary_of_several_rates_has_a_column_for_each),
        cmocka_unit_test(labels_and_a_bench_of_a_newer_release_are_shown_as_text),
        cmocka_unit_test(fanout_ends_with_a_row_for_each_transport_and_variant),
        cmocka_unit_test(of_many_subscribers_and_nodes_only_the_worst_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
