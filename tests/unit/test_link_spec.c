#include "model/link.h"
#include "unit.h"

static wb_error error;

TEST(a_link_has_one_spelling_however_it_is_typed)
{
    static const char *const cases[][2] = {
        {"rate=54M,delay=5ms,jitter=1ms,loss=1%", "rate=54M,delay=5ms,jitter=1ms,loss=1%"},
        {" LOSS = 1 , Rate=54 Mbit/s,delay=5000us,\r\n", "rate=54M,delay=5ms,loss=1%"},
        {"rate=54000kbps:54Mb/s,jitter=0,mtu=1500", "rate=54M"},
        {"delay=250us:9ms,loss=0:2%,burst=4", "delay=250us:9ms,loss=0%:2%,burst=4"},
        {"WiFi,loss=2%,delay=2ms", "wifi,loss=2%"},
        {"lte,rate=off,seed=7,mtu=1280", "lte,rate=off,mtu=1280,seed=7"},
        {"queue=50ms,rate=8M", "rate=8M,queue=50000B"},
        {"rate=1M,queue=64k:20", "rate=1M,queue=64KiB:20"},
        {"delay=0ms", "loss=0%"}};
    wb_pool *pool = wb_pool_new();
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        const char *standard = cases[at][0];
        for (int pass = 0; pass < 2; pass++) {
            assert_ok(wb_link_spec_standardise(pool, standard, &standard, &error));
            assert_string_equal(standard, cases[at][1]);
        }
    }
    wb_pool_free(pool);
}

TEST(the_first_of_two_values_is_the_outward_one)
{
    wb_link_spec link;
    assert_ok(wb_link_spec_parse("satellite,delay=11ms:19ms", &link, &error));
    assert_int_equal(link.ways[WB_OUTWARD].delay_ns, 11000000);
    assert_int_equal(link.ways[WB_INWARD].delay_ns, 19000000);
    assert_int_equal(link.ways[WB_INWARD].bits_per_sec, 3000000);
}

TEST(a_bad_link_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {{" , ", "it is empty"},
                                           {"5g", "nor one of wifi|"},
                                           {"wifi,lte", "must come first"},
                                           {"loss=1%,2%", "several times"},
                                           {"loss=1,loss=2", "loss: it is given twice"},
                                           {"speed=1M", "not one of rate|"},
                                           {"rate=54", "bits a second"},
                                           {"rate=5MB/s", "bits a second"},
                                           {"delay=5", "needs a unit"},
                                           {"delay=11s", "limit of 10s"},
                                           {"delay=1ms:2ms:3ms", "not a duration"},
                                           {"jitter=1ms", "as much delay"},
                                           {"loss=101", "over 100%"},
                                           {"loss=90%,burst=2", "cannot lose"},
                                           {"burst=0", "in a row"},
                                           {"queue=0", "packets"},
                                           {"queue=1k", "a bare number counts packets"},
                                           {"queue=5ms", "needs a rate"},
                                           {"delay=5ms,queue=20", "needs a rate"},
                                           {"mtu=100", "from 576"}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        assert_int_equal(wb_link_spec_parse(cases[at][0], &(wb_link_spec){0}, &error),
                         WB_BAD_INPUT);
        assert_contains(error.text, cases[at][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_has_one_spelling_however_it_is_typed),
        cmocka_unit_test(the_first_of_two_values_is_the_outward_one),
        cmocka_unit_test(a_bad_link_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
