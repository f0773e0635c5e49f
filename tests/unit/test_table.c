#include "report/table.h"
#include "unit.h"

#include <stdlib.h>

static void assert_written(wb_table *table, const char *expected)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    wb_table_write(table, out);
    fclose(out);
    assert_string_equal(text, expected);
    free(text);
}

TEST(columns_fit_their_widest_cell_and_no_line_ends_in_blanks)
{
    wb_table table = {.align = "lrl"};
    wb_table_row(&table, "\ttime\t");
    wb_table_row(&table, "udp\t5 µs\tslow");
    wb_table_row(&table, "iceoryx");
    wb_table_extend(&table, "\t%d ns\t", 300);
    assert_written(&table, "           time\n"
                           "udp        5 µs  slow\n"
                           "iceoryx  300 ns\n");
    assert_written(&table, "");
}

TEST(the_last_cell_of_a_short_row_runs_on_and_control_characters_are_replaced)
{
    wb_table table = {.align = "lrr"};
    wb_table_row(&table, "a\t1\t2");
    wb_table_row(&table, "%s", "");
    wb_table_row(&table, "bb\t%s", "failed:\n\033[2J");
    assert_written(&table, "a   1  2\n\nbb  failed:??[2J\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_fit_their_widest_cell_and_no_line_ends_in_blanks),
        cmocka_unit_test(the_last_cell_of_a_short_row_runs_on_and_control_characters_are_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
