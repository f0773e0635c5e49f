/* Topologies in the format of iRobot's ros2-performance. */
#include "scenario_text.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

#define MS INT64_C(1000000)
#define TYPE "'msg_type':'stamped10b'"
#define PACED TYPE ",'period_ms':10"

/* These tests write JSON with ' for ". */
static const char *json(const char *text)
{
    static char quoted[4096];
    snprintf(quoted, sizeof quoted, "%s", text);
    for (char *quote = quoted; (quote = strchr(quote, '\'')) != NULL;) {
        *quote = '"';
    }
    return quoted;
}

/* A publisher on line 3 and a subscriber on line 5, of the topic t. Further nodes are on line 6. */
static const char *pair(const char *publisher, const char *subscriber, const char *more)
{
    char text[2048];
    snprintf(text, sizeof text,
             "{'nodes':[\n\t{'node_name':'a','publishers':[\n\t\t{'topic_name':'t',%s}]},\n"
             "\t{'node_name':'b','subscribers':[\n\t\t{'topic_name':'t',%s}]}\n%s]}\n",
             publisher, subscriber, more);
    return json(text);
}

TEST(a_message_is_its_header_and_what_its_type_holds)
{
    static const struct {
        const char *type, *more;
        size_t bytes;
    } types[] = {{"stamped_int64", "", 8},      {"stamped3_float32", "", 12},
                 {"stamped12_float32", "", 48}, {"stamped4_int32", "", 16},
                 {"stamped250b", "", 250},      {"stamped600kb", "", 614400},
                 {"stamped4mb", "", 4194304},   {"stamped5mb", "", 5120000},
                 {"stamped50mb", "", 52428800}, {"some_package::stamped1kb", "", 1024},
                 {"stamped_vector", "", 0},     {"stamped_vector", ",'msg_size':777", 777}};
    for (size_t at = 0; at < WB_COUNT(types); at++) {
        char subscriber[64];
        char publisher[128];
        snprintf(subscriber, sizeof subscriber, "'msg_type':'%s'", types[at].type);
        snprintf(publisher, sizeof publisher, "%s,'period_ms':10%s", subscriber, types[at].more);
        const wb_graph *graph = scenario_read(pair(publisher, subscriber, ""));
        assert_int_equal(graph->topics[0].topic.payload_bytes, 20 + types[at].bytes);
        assert_string_equal(scenario_warnings(), "");
    }
}

TEST(the_deadline_is_the_lesser_of_a_period_and_50_ms)
{
    const wb_graph_topic *topic = scenario_read(pair(TYPE ",'period_ms':0.5", TYPE, ""))->topics;
    assert_true(topic->topic.rate_hz == 2000 && topic->deadline_ns == MS / 2);
    topic = scenario_read(pair(PACED ",'freq_hz':0.5", TYPE, ""))->topics;
    assert_true(topic->topic.rate_hz == 0.5 && topic->deadline_ns == 50 * MS);
    assert_contains(scenario_warnings(), "ignored: s.yaml:3: `period_ms` is ignored");
}

TEST(the_first_end_that_states_a_quality_of_service_sets_it)
{
    static const struct {
        const char *publisher, *subscriber;
        wb_qos qos;
        bool warns;
    } cases[] = {
        {PACED, TYPE, {WB_RELIABLE, 10}, false},
        {PACED ",'qos_history':'keep_all'", TYPE, {WB_RELIABLE, 0}, false},
        {PACED ",'qos_history':'keep_all','qos_depth':3", TYPE, {WB_RELIABLE, 0}, true},
        {PACED, TYPE ",'qos_reliability':'best_effort','qos_depth':1", {WB_BEST_EFFORT, 1}, false},
        {PACED ",'qos_depth':5", TYPE ",'qos_depth':1", {WB_RELIABLE, 5}, true},
        {PACED ",'qos_reliability':'reliable'",
         TYPE ",'qos_reliability':'best_effort'",
         {WB_RELIABLE, 10},
         true}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        const wb_qos qos =
            scenario_read(pair(cases[at].publisher, cases[at].subscriber, ""))->topics->topic.qos;
        assert_int_equal(qos.reliability, cases[at].qos.reliability);
        assert_int_equal(qos.depth, cases[at].qos.depth);
        assert_int_equal(strstr(scenario_warnings(), "ignored") != NULL, cases[at].warns);
    }
}

TEST(copies_share_a_topic_unless_they_have_a_namespace)
{
    const wb_graph *graph = scenario_read(
        json("{'nodes':[{'node_name':'a','number':2,'node_namespace':'arm','publishers':["
             "{'topic_name':'own'," PACED "},{'topic_name':'/all'," PACED "}]},"
             "{'node_name':'b','number':2,'subscribers':[{'topic_name':'all'," TYPE "},"
             "{'topic_name':'arm_1/own'," TYPE "},{'topic_name':'/arm_2/own'," TYPE "}]}]}"));
    assert_int_equal(graph->topic_count, 3);
    assert_string_equal(scenario_publishers(graph, 0), "arm_1/a_1");
    assert_string_equal(scenario_publishers(graph, 1), "arm_1/a_1 arm_2/a_2");
    assert_string_equal(scenario_subscribers(graph, 2), "b_1 b_2");
}

TEST(each_key_without_a_meaning_here_is_warned_of_once)
{
    const wb_graph *graph = scenario_read(
        pair(PACED ",'msg_pass_by':'shared_ptr','msg_size':9,'qos_durability':'volatile'",
             TYPE ",'msg_pass_by':'shared_ptr','freq_hz':1",
             ",{'node_name':'c','executor_id':1,'clients':[{'service_name':'s'}]}"));
    assert_int_equal(graph->node_count, 2);
    assert_int_equal(graph->topics[0].topic.payload_bytes, 30);
    assert_string_equal(
        scenario_warnings(),
        "ignored: s.yaml:3: `msg_pass_by` is ignored, here and below: wirebench has no such "
        "setting\n"
        "ignored: s.yaml:3: `qos_durability` is ignored: wirebench has no such setting\n"
        "ignored: s.yaml:3: `msg_size` is ignored: only stamped_vector has one\n"
        "ignored: s.yaml:5: `freq_hz` is ignored: only a publisher has one\n"
        "ignored: s.yaml:6: `executor_id` is ignored: each node is a process\n"
        "ignored: s.yaml:6: `clients` is ignored: services and actions are not measured\n"
        "ignored: s.yaml:6: `node_name` is ignored: a node with no publisher or subscriber is left "
        "out\n");
}

TEST(a_fault_is_named_with_its_line)
{
#define NODE(name, side, topic, rest)                                                              \
    ",{'node_name':'" name "','" side "':[{'topic_name':'" topic "'," rest "}]}"
    static const char *const cases[][4] = {
        {TYPE, TYPE, "", ":3: this entry of `publishers` has no `period_ms` or `freq_hz`"},
        {TYPE ",'period_ms':0", TYPE, "", ":3: period_ms: '0' is out of range"},
        {TYPE ",'peroid_ms':1", TYPE, "", ":3: unknown key 'peroid_ms' in a publisher; did you"},
        {PACED, "'qos_depth':1", "", ":5: this entry of `subscribers` has no `msg_type`"},
        {PACED, "'msg_type':'stamped_vectro'", "", "did you mean 'stamped_vector'?"},
        {PACED, "'msg_type':'Image'", "", ":5: unknown msg_type 'Image'; use stamped_vector"},
        {PACED, "'msg_type':'stamped1kb'", "", ":5: topic 't' has the msg_type stamped1kb here"},
        {PACED, TYPE, NODE("b", "subscribers", "t", TYPE), ":6: node 'b' is given twice"},
        {PACED, TYPE, NODE("c", "subscribers", "tt", TYPE), ":6: topic 'tt' has no publisher; did"},
        {PACED, TYPE, NODE("c", "publishers", "other", PACED), ":6: topic 'other' has no subscr"},
        {PACED, TYPE, NODE("c", "publishers", "t", TYPE ",'freq_hz':1"), "from that on line 3"}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        assert_contains(scenario_refusal(pair(cases[at][0], cases[at][1], cases[at][2])),
                        cases[at][3]);
    }
    assert_contains(scenario_refusal("{\"nodes\": []}"), ":1: no node has a publisher");
}

TEST(a_file_may_spell_out_every_subscription_up_to_the_limit)
{
    const char *subscriber = scenario_repeat("{\"node_name\":\"s@\",\"subscribers\":[",
                                             json("{'topic_name':'t@'," TYPE "},"), 16, "]},");
    const char *publisher = scenario_repeat("{\"nodes\":[{\"node_name\":\"p\",\"publishers\":[",
                                            json("{'topic_name':'t@'," PACED "},"), 16, "]},");
    assert_int_equal(scenario_read(scenario_repeat(publisher, subscriber, 256, "]}"))->node_count,
                     257);
    assert_contains(scenario_refusal(scenario_repeat(publisher, subscriber, 257, "]}")), "4,096");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_is_its_header_and_what_its_type_holds),
        cmocka_unit_test(the_deadline_is_the_lesser_of_a_period_and_50_ms),
        cmocka_unit_test(the_first_end_that_states_a_quality_of_service_sets_it),
        cmocka_unit_test(copies_share_a_topic_unless_they_have_a_namespace),
        cmocka_unit_test(each_key_without_a_meaning_here_is_warned_of_once),
        cmocka_unit_test(a_fault_is_named_with_its_line),
        cmocka_unit_test(a_file_may_spell_out_every_subscription_up_to_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
