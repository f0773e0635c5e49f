/* Documents through the typed model and back to JSON. */
#include "unit.h"

#include "base/file.h"
#include "base/json.h"
#include "codec/document.h"
#include "judge/compare.h"

#include <stdlib.h>
#include <string.h>

static wb_document parse(wb_pool *pool, const char *text)
{
    wb_document document;
    wb_error error;
    if (wb_document_parse_any(pool, text, strlen(text), &document, &error) != WB_OK) {
        fail_msg("%s", error.text);
    }
    return document;
}

static const char *print(wb_pool *pool, const wb_document *document)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    wb_document_print(out, document);
    fclose(out);
    const char *kept = wb_pool_text(pool, "%s", text);
    free(text);
    return kept;
}

/* One line, with sorted keys. 1 and 1.0 come out the same. */
static const char *normalised(wb_pool *pool, const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    assert_non_null(value);
    char *line = json_dumps(value, JSON_SORT_KEYS | JSON_COMPACT);
    const char *kept = wb_pool_text(pool, "%s", line);
    free(line);
    json_decref(value);
    return kept;
}

static void assert_survives(wb_pool *pool, const char *name, const char *text)
{
    const wb_document document = parse(pool, text);
    const char *was = normalised(pool, text);
    const char *is = normalised(pool, print(pool, &document));
    for (size_t at = 0; was[at] != '\0' || is[at] != '\0'; at++) {
        if (was[at] != is[at]) {
            const size_t from = at - WB_MIN(at, 40);
            fail_msg("%s had\n%.120s\nand has\n%.120s", name, was + from, is + from);
        }
    }
}

/* JSON with ' for ", to be readable here. */
static const char *quoted(wb_pool *pool, const char *text)
{
    char *copy = (char *)wb_pool_text(pool, "%s", text);
    for (char *at = copy; (at = strchr(at, '\'')) != NULL;) {
        *at = '"';
    }
    return copy;
}

TEST(every_frozen_result_is_written_back_as_it_was)
{
    static const char *const names[] = {
        "ab",          "baselines/saved", "compare",         "interop",     "roundtrip-paced",
        "roundtrip",   "run-baseline",    "run-interrupted", "run-invalid", "run-paced",
        "run-plugins", "run-settings",    "run-two-hosts",   "run",         "sweep",
        "../schema1"};
    wb_pool *pool = wb_pool_new();
    for (size_t at = 0; at < WB_COUNT(names); at++) {
        char *text;
        size_t length;
        wb_error error;
        assert_ok(wb_file_read(wb_pool_text(pool, WB_COMPAT "/release-0.1.0/%s.json", names[at]),
                               WB_MAX_DOCUMENT_BYTES, &text, &length, &error));
        assert_survives(pool, names[at], text);
        free(text);
    }
    wb_pool_free(pool);
}

#define LATER "'later':{'a':[1,2.5,null,{'b':'c'}],'d':false,'e':null,'f':{},'g':-0.25}"
#define WARNINGS "'warnings':[{'kind':'k','text':'t'," LATER "}]"
#define POINT_KEYS                                                                                 \
    "'id':'udp_rtt/32B','transport':'udp','bench':'rtt','payload_bytes':32,'on_axis':true,"        \
    "'status':'ok','sent':9,'received':9,'lost':0,'p50_ns':5,'counters':{'later':0},"              \
    "'settings':{'wait':'later','batch':1,'options':{'later':'1'}," LATER "},"                     \
    "'rounds':[{'p50_ns':5," LATER "}]," WARNINGS "," LATER
#define COMPARISON                                                                                 \
    "{'verdict':'later','threshold_percent':0,'notes':[],'old_build':{" LATER "}," WARNINGS ","    \
    "'results':[{'id':'a','verdict':'later','ratio':null,'ratio_low':null,'ratio_high':"           \
    "null," LATER "}]," LATER "}"

TEST(keys_and_values_of_a_later_release_survive_at_every_level)
{
    wb_pool *pool = wb_pool_new();
    assert_survives(pool, "a result",
                    quoted(pool, "{'schema':1,'host':{'tuning':{" LATER "}},'build':{" LATER "},"
                                 "'results':[{" POINT_KEYS "}],'comparison':" COMPARISON ","
                                 "'sweeps':[{'id':'a','highest_hz':null,'limit':{" LATER "}," LATER
                                 "}]," WARNINGS "," LATER "}"));
    assert_survives(pool, "a lone point", quoted(pool, "{'host':{" LATER "}," POINT_KEYS "}"));
    assert_survives(pool, "a comparison", quoted(pool, COMPARISON));
    wb_pool_free(pool);
}

TEST(an_unknown_integer_keeps_all_its_digits)
{
    wb_pool *pool = wb_pool_new();
    const wb_document document =
        parse(pool, quoted(pool, "{'schema':1,'results':[],'at_ns':1800000000123456789}"));
    assert_contains(print(pool, &document), "1800000000123456789");
    wb_pool_free(pool);
}

TEST(known_keys_reach_their_members)
{
    wb_pool *pool = wb_pool_new();
    const wb_document document = parse(
        pool, quoted(pool, "{'id':'udp_rtt/32B/rate=10/wait=spin','transport':'udp','bench':'rtt',"
                           "'payload_bytes':32,'requested_hz':10,'status':'ok','p50_ns':5.5,"
                           "'timed_batch':4294967297,'interrupted':true,'host':{'name':'lab'},"
                           "'settings':{'wait':'spin','window':'off','offload':'gso'}}"));
    const wb_point *point = &document.points[0];
    assert_true(document.lone_point && document.interrupted);
    assert_string_equal(wb_fields_text(&document.host, "name"), "lab");
    assert_string_equal(wb_spec_id(&point->spec).text, point->id);
    assert_true(wb_spec_has(&point->spec, WB_SETTING_wait));
    assert_int_equal(point->spec.window, WB_WINDOW_OFF);
    assert_string_equal(wb_fields_text(&point->found, "offload"), "gso");
    assert_float_equal(wb_point_cost(point).ns, 5.5, 0);
    assert_int_equal(point->timed_batch, 0);
    wb_pool_free(pool);
}

TEST(only_a_result_is_taken_where_one_is_needed)
{
    wb_pool *pool = wb_pool_new();
    const char *const texts[] = {quoted(pool, COMPARISON), quoted(pool, "{" POINT_KEYS "}")};
    for (size_t at = 0; at < WB_COUNT(texts); at++) {
        wb_document document;
        wb_error error;
        assert_int_equal(wb_document_parse(pool, texts[at], strlen(texts[at]), &document, &error),
                         WB_BAD_INPUT);
        assert_contains(error.text, "not a wirebench result");
    }
    wb_pool_free(pool);
}

static wb_verdict verdict_between(wb_pool *pool, wb_point was, wb_point is)
{
    wb_comparison *comparison;
    wb_error error;
    assert_ok(wb_compare(pool, &(wb_document){.points = &was, .point_count = 1},
                         &(wb_document){.points = &is, .point_count = 1},
                         (wb_compare_rule){.threshold_percent = 10}, &comparison, &error));
    return comparison->verdict;
}

TEST(the_settings_table_decides_which_points_are_comparable)
{
    wb_pool *pool = wb_pool_new();
    const wb_point was = parse(pool, quoted(pool, "{'id':'a','status':'ok','p50_ns':5}")).points[0];
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        wb_point is = was;
        wb_spec_set(&is.spec, id, (wb_value){1, "other"});
        assert_int_equal(verdict_between(pool, was, is),
                         (wb_settings[id].traits & WB_CONDITION) != 0 ? WB_INCONCLUSIVE : WB_PASS);
    }
    wb_point later = was;
    wb_fields_set_text(pool, &later.found, "wait", "later");
    assert_int_equal(verdict_between(pool, was, later), WB_INCONCLUSIVE);
    wb_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_frozen_result_is_written_back_as_it_was),
        cmocka_unit_test(keys_and_values_of_a_later_release_survive_at_every_level),
        cmocka_unit_test(an_unknown_integer_keeps_all_its_digits),
        cmocka_unit_test(known_keys_reach_their_members),
        cmocka_unit_test(only_a_result_is_taken_where_one_is_needed),
        cmocka_unit_test(the_settings_table_decides_which_points_are_comparable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
