#include "base/file.h"
#include "unit.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static wb_error error;

static int enter_empty_folder(void **state)
{
    char *folder = strdup("/tmp/wb-file-XXXXXX");
    *state = folder;
    return mkdtemp(folder) != NULL ? chdir(folder) : -1;
}

static int remove_folder(void **state)
{
    wb_remove_tree(*state);
    free(*state);
    return 0;
}

static void put(const char *path, const char *text)
{
    assert_ok(wb_file_write(path, text, strlen(text), true, &error));
}

static void assert_holds(const char *path, const char *expected)
{
    char *text;
    size_t length;
    assert_ok(wb_file_read(path, 100, &text, &length, &error));
    assert_string_equal(text, expected);
    assert_int_equal(length, strlen(expected));
    free(text);
}

static size_t files_here(void)
{
    glob_t found = {0};
    glob("*", 0, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(a_byte_order_mark_is_not_part_of_the_text)
{
    put("marked", "\xef\xbb\xbf{}");
    assert_holds("marked", "{}");
    put("empty", "");
    assert_holds("empty", "");
}

TEST(a_file_or_an_endless_device_past_the_limit_is_refused)
{
    char *text;
    size_t length;
    put("five", "12345");
    assert_int_equal(wb_file_read("five", 4, &text, &length, &error), WB_BAD_INPUT);
    assert_contains(error.text, "five: it is over the limit of 4B");
    assert_int_equal(wb_file_read("/dev/zero", 4, &text, &length, &error), WB_BAD_INPUT);
}

TEST(an_existing_file_is_replaced_only_on_request)
{
    put("result", "old");
    assert_int_equal(wb_file_write("result", "new", 3, false, &error), WB_BAD_INPUT);
    assert_holds("result", "old");
    put("result", "new");
    assert_holds("result", "new");
    assert_int_equal(files_here(), 1);
}

TEST(a_write_that_stops_half_way_spares_the_earlier_file)
{
    put("result", "old");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    const wb_status status = wb_file_write("result", "much longer", 11, true, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(status, WB_BAD_INPUT);
    assert_holds("result", "old");
    assert_int_equal(files_here(), 1);
}

TEST(a_link_is_written_through)
{
    put("target", "old");
    assert_int_equal(symlink("target", "link"), 0);
    put("link", "new");
    assert_holds("target", "new");
}

TEST(checking_a_path_leaves_nothing_and_names_a_bad_one)
{
    assert_ok(wb_file_check_writable("result", &error));
    assert_int_equal(files_here(), 0);
    assert_int_equal(wb_file_check_writable("absent/result", &error), WB_BAD_INPUT);
    assert_contains(error.text, "absent/result");
    assert_int_equal(wb_file_check_writable(".", &error), WB_BAD_INPUT);
    assert_contains(error.text, "directory");
}

TEST(removing_a_tree_does_not_follow_its_links)
{
    assert_int_equal(mkdir("kept", 0700) | mkdir("tree", 0700) | symlink("../kept", "tree/link"),
                     0);
    put("kept/file", "text");
    wb_remove_tree("tree");
    assert_int_equal(files_here(), 1);
    assert_holds("kept/file", "text");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_empty_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_byte_order_mark_is_not_part_of_the_text),
        IN_FOLDER(a_file_or_an_endless_device_past_the_limit_is_refused),
        IN_FOLDER(an_existing_file_is_replaced_only_on_request),
        IN_FOLDER(a_write_that_stops_half_way_spares_the_earlier_file),
        IN_FOLDER(a_link_is_written_through),
        IN_FOLDER(checking_a_path_leaves_nothing_and_names_a_bad_one),
        IN_FOLDER(removing_a_tree_does_not_follow_its_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
