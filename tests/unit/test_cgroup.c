#include "base/file.h"
#include "host/cgroup.h"
#include "unit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define GROUPS "/proc/self/cgroup"
#define MOUNTS "/proc/self/mountinfo"
#define V2_MOUNT "30 23 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

/* Reads a made-up root that holds these files, each given as a path and its text. */
#define READ(...) read_from((const char *[]){__VA_ARGS__, NULL})

static wb_cgroup_cpu read_from(const char *const *files)
{
    char root[] = "/tmp/wb-cgroup-XXXXXX";
    assert_non_null(mkdtemp(root));
    for (; *files != NULL; files += 2) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s", root, files[0]);
        for (char *slash = path + strlen(root); slash != NULL; slash = strchr(slash + 1, '/')) {
            *slash = '\0';
            mkdir(path, 0700);
            *slash = '/';
        }
        wb_error error;
        assert_ok(wb_file_write(path, files[1], strlen(files[1]), false, &error));
    }
    const wb_cgroup_cpu cpu = wb_cgroup_cpu_read(root);
    wb_remove_tree(root);
    return cpu;
}

static void assert_cpu(wb_cgroup_cpu cpu, double quota_percent, int64_t throttled_ns)
{
    assert_float_equal(cpu.quota_percent, quota_percent, 1e-6);
    assert_int_equal(cpu.throttled_ns, throttled_ns);
}

TEST(the_tightest_ancestor_gives_the_quota_and_all_add_their_time)
{
    assert_cpu(READ(GROUPS, "0::/a/b/c\n", MOUNTS, V2_MOUNT,                //
                    "/cg/a/cpu.max", "150000 100000\n",                     //
                    "/cg/a/cpu.stat", "nr_throttled 9\nthrottled_usec 5\n", //
                    "/cg/a/b/cpu.max", "200000 1000000\n",                  //
                    "/cg/a/b/cpu.stat", "throttled_usec 7000000000\n",      //
                    "/cg/a/b/c/cpu.max", "max 100000\n",                    //
                    "/cpu.max", "1000 100000\n"),
               20, 7000000005000);
}

TEST(the_nearest_local_count_replaces_the_sum)
{
    /* The last group has no CPU controller, so its file is empty. */
    assert_cpu(READ(GROUPS, "0::/a/b/c\n", MOUNTS, V2_MOUNT,          //
                    "/cg/a/cpu.stat", "throttled_usec 900\n",         //
                    "/cg/a/cpu.stat.local", "throttled_usec 900\n",   //
                    "/cg/a/b/cpu.stat.local", "throttled_usec 300\n", //
                    "/cg/a/b/c/cpu.stat.local", ""),
               0, 300000);
}

TEST(a_hybrid_host_is_read_where_the_cpu_controller_is)
{
    const char *mounts = V2_MOUNT "31 23 0:27 / /both rw - cgroup cgroup rw,cpuacct,cpu\n"
                                  "32 23 0:28 / /set rw - cgroup cgroup rw,cpuset\n";
    assert_cpu(READ(GROUPS, "5:cpuset:/other\n4:cpuacct,cpu:/job:1\n0::/other\n", MOUNTS, mounts,
                    "/both/cpu.cfs_quota_us", "-1\n",            //
                    "/both/cpu.cfs_period_us", "100000\n",       //
                    "/both/job:1/cpu.cfs_quota_us", "125000\n",  //
                    "/both/job:1/cpu.cfs_period_us", "50000\n",  //
                    "/both/job:1/cpu.stat", "throttled_time 42", //
                    "/cg/other/cpu.max", "1000 100000\n"),
               250, 42);
}

TEST(a_container_finds_its_group_at_the_top_of_the_mount)
{
    const char *mounts = "30 23 0:26 /pod\\134x2d1 /c\\040g ro - cgroup2 none rw\n"
                         "31 23 0:26 /pod\\134x2d1/app /app ro - cgroup2 none rw\n";
    assert_cpu(READ(GROUPS, "0::/\n", MOUNTS, V2_MOUNT, "/cg/cpu.max", "50000 100000\n"), 50, 0);
    assert_cpu(
        READ(GROUPS, "0::/pod\\x2d1/app\n", MOUNTS, mounts, "/c g/cpu.max", "50000 100000\n"), 50,
        0);
}

TEST(another_groups_quota_is_never_taken)
{
    static const char *const cases[][2] = {
        {"0::/pod12\n", "30 23 0:26 /pod1 /cg rw - cgroup2 none rw\n"},
        {"0::/../outside\n", V2_MOUNT},
        {"0::/\n", "30 23 0:26 /.. /cg rw - cgroup2 none rw\n"},
        {"0::/\n", "30 23 0:26 / /cg rw - tmpfs none rw\n - cgroup2\n\n"},
        {"nonsense\n", V2_MOUNT}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        assert_cpu(READ(GROUPS, cases[at][0], MOUNTS, cases[at][1], "/cg/cpu.max", "1 2\n",
                        "/cg2/cpu.max", "1 2\n"),
                   0, 0);
    }
    assert_cpu(READ("/cg/cpu.max", "1 2\n"), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_ancestor_gives_the_quota_and_all_add_their_time),
        cmocka_unit_test(the_nearest_local_count_replaces_the_sum),
        cmocka_unit_test(a_hybrid_host_is_read_where_the_cpu_controller_is),
        cmocka_unit_test(a_container_finds_its_group_at_the_top_of_the_mount),
        cmocka_unit_test(another_groups_quota_is_never_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
