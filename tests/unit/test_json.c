#include "base/json.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void assert_dumps(json_t *value, const char *expected)
{
    char *text = json_dumps(value, WB_JSON_FORMAT | JSON_ENCODE_ANY);
    assert_string_equal(text, expected);
    free(text);
    json_decref(value);
}

TEST(a_figure_is_an_integer_when_whole_and_never_invalid_json)
{
    assert_dumps(wb_json_figure(5180.0), "5180");
    assert_dumps(wb_json_figure(4.25049), "4.25");
    assert_dumps(wb_json_figure(NAN), "null");
    assert_dumps(wb_json_figure(INFINITY), "null");
}

TEST(text_that_is_not_utf8_still_gives_a_string)
{
    assert_dumps(wb_json_string("caf\xc3\xa9"), "\"caf\xc3\xa9\"");
    assert_dumps(wb_json_string("caf\xe9"), "\"caf?\"");
}

TEST(a_missing_or_mistyped_key_reads_as_absent)
{
    json_t *object =
        json_loads("{\"real\": 5180.0, \"text\": \"7\", \"low\": -1, \"high\": 1e30}", 0, NULL);
    assert_int_equal(wb_json_count(object, "real"), 5180);
    assert_int_equal(wb_json_count(object, "text"), 0);
    assert_int_equal(wb_json_count(object, "low"), 0);
    assert_int_equal(wb_json_count(object, "high"), 0);
    assert_string_equal(wb_json_text(object, "real"), "");
    assert_string_equal(wb_json_text(NULL, "text"), "");
    assert_false(wb_json_bool(object, "real"));
    json_decref(object);
}

static int allocations_left;

static void *allocate_a_few(size_t bytes)
{
    if (allocations_left-- <= 0) {
        errno = ENOMEM;
        return NULL;
    }
    return malloc(bytes);
}

TEST(memory_that_runs_out_at_any_moment_is_not_called_bad_json)
{
    static const char text[] = "{\"a\": [1, 2.5, \"x\", {\"b\": null}], \"c\": \"d\"}";
    wb_error error;
    json_t *value = NULL;
    int allowed = 0;
    json_set_alloc_funcs(allocate_a_few, free);
    for (; value == NULL; allowed++) {
        allocations_left = allowed;
        if (wb_json_parse(text, strlen(text), &value, &error) != WB_OK) {
            assert_string_equal(error.text, "out of memory");
        }
    }
    json_set_alloc_funcs(malloc, free);
    assert_true(allowed > 10);
    json_decref(value);
    assert_int_equal(wb_json_parse("{]}", 3, &value, &error), WB_BAD_INPUT);
    assert_contains(error.text, "not valid JSON");
}

TEST(keys_and_the_insides_of_strings_do_not_count_as_values)
{
    static const char text[] = "{\"a{\": [-1.5e+3, true, \"[\\\"{,:\\\\\", {}], \"b\" : null}";
    wb_error error;
    wb_json_size size = {0};
    assert_ok(wb_json_check_size(text, strlen(text), &size, &error));
    assert_int_equal(size.values, 7);
    assert_int_equal(size.containers, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_figure_is_an_integer_when_whole_and_never_invalid_json),
        cmocka_unit_test(text_that_is_not_utf8_still_gives_a_string),
        cmocka_unit_test(a_missing_or_mistyped_key_reads_as_absent),
        cmocka_unit_test(memory_that_runs_out_at_any_moment_is_not_called_bad_json),
        cmocka_unit_test(keys_and_the_insides_of_strings_do_not_count_as_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
