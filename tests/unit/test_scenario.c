/* Scenario files in wirebench's own format, and the checks of a graph. */
#include "scenario_text.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MS INT64_C(1000000)
#define TOPIC(more) "topics:\n  t: {size: 64, rate: 10, from: a, to: b" more "}\n"
#define PLAIN TOPIC("")
#define FAR PLAIN "hosts: {far: }\nnodes: {b: {host: far}}\n"

TEST(every_key_reaches_the_graph)
{
    const wb_graph *graph = scenario_read_with(
        "duration: 10s\n"
        "topics:\n"
        "  /Cam/raw: {size: 6MB, rate: 30, from: driver, to: [detector, viewer, recorder],\n"
        "             deadline: 20ms, reliability: best_effort, depth: 1}\n"
        "  control: {size: 200, rate: 1k, from: [planner, viewer.2], to: [motor]}\n"
        "nodes:\n"
        "  recorder: {work: 50ms, host: base, cpus: [0, 2-3]}\n"
        "  viewer: {copies: 3, host: tablet}\n"
        "hosts:\n"
        "  local: {addr: 192.0.2.1}\n"
        "  base: {launch: ssh base, addr: 192.0.2.2}\n"
        "  tablet:\n"
        "events:\n"
        "  - {at: 4s, cut: tablet, for: 1s}\n"
        "  - {at: 2s, restart: recorder}\n",
        (wb_scenario_options){.allow_launch = true});
    assert_string_equal(scenario_warnings(), "");
    assert_int_equal(graph->duration_ns, 10000 * MS);
    assert_int_equal(graph->topic_count, 2);
    const wb_graph_topic *camera = &graph->topics[0];
    assert_string_equal(camera->title, "/Cam/raw");
    assert_string_equal(camera->topic.name, "t_cam_raw");
    assert_int_equal(camera->topic.payload_bytes, 6 << 20);
    assert_true(camera->topic.rate_hz == 30 && graph->topics[1].topic.rate_hz == 1000);
    assert_int_equal(camera->deadline_ns, 20 * MS);
    assert_int_equal(camera->topic.qos.reliability, WB_BEST_EFFORT);
    assert_int_equal(camera->topic.qos.depth, 1);
    assert_int_equal(graph->topics[1].topic.qos.reliability, WB_RELIABLE);
    assert_int_equal(graph->topics[1].topic.qos.depth, 0);
    assert_string_equal(scenario_subscribers(graph, 0),
                        "recorder viewer.1 viewer.2 viewer.3 detector");
    assert_string_equal(scenario_publishers(graph, 1), "viewer.2 planner");

    assert_int_equal(graph->node_count, 8);
    assert_int_equal(graph->nodes[0].work_ns, 50 * MS);
    assert_string_equal(graph->nodes[0].cpus, "0,2-3");
    assert_string_equal(graph->hosts[graph->nodes[0].host].launch, "ssh base");
    assert_string_equal(graph->hosts[graph->nodes[0].host].address, "192.0.2.2");
    assert_string_equal(graph->hosts[graph->nodes[3].host].name, "tablet");
    assert_string_equal(graph->hosts[graph->nodes[4].host].address, "192.0.2.1");

    assert_int_equal(graph->event_count, 2);
    const wb_graph_event *events = graph->events;
    assert_true(events[0].kind == WB_EVENT_RESTART && events[0].at_ns == 2000 * MS);
    assert_string_equal(graph->nodes[events[0].target].name, "recorder");
    assert_true(events[1].kind == WB_EVENT_CUT && events[1].for_ns == 1000 * MS);
    assert_string_equal(graph->hosts[events[1].target].name, "tablet");
    assert_int_equal(wb_graph_events_end_ns(graph), 5000 * MS);

    wb_error error;
    assert_ok(wb_graph_check_round(graph, 5001 * MS, &error));
    assert_int_equal(wb_graph_check_round(graph, 5000 * MS, &error), WB_BAD_INPUT);
    assert_contains(error.text, "s.yaml:14: the cut lasts until 5.00 s");
    assert_contains(error.text, "fewer rounds");
}

TEST(the_deadline_is_a_period_unless_it_is_given_or_the_topic_is_unpaced)
{
    const wb_graph_topic *topics =
        scenario_read("topics:\n"
                      "  a: {size: 64, from: x, to: y, rate: 200}\n"
                      "  b: {size: 64, from: x, to: y, period: 2s}\n"
                      "  c: {size: 64, from: x, to: y, rate: max}\n"
                      "  d: {size: 64, from: x, to: y, rate: max, deadline: 1ms}\n"
                      "  e: {size: 64, from: x, to: y, rate: 200, deadline: none}\n")
            ->topics;
    const double rates_hz[] = {200, 0.5, 0, 0, 200};
    const int64_t deadlines_ns[] = {5 * MS, 2000 * MS, 0, MS, 0};
    for (size_t at = 0; at < WB_COUNT(rates_hz); at++) {
        assert_true(topics[at].topic.rate_hz == rates_hz[at]);
        assert_int_equal(topics[at].deadline_ns, deadlines_ns[at]);
    }
}

TEST(a_file_means_the_same_however_it_is_typed_or_saved)
{
    static const char *const texts[] = {
        "topics: {t: {size: 4096, rate: 1000, from: a, to: [b], reliability: best_effort}}",
        "\xef\xbb\xbf---\r\n# \xc3\xa9\r\n\r\nTopics:\r\n  t:\r\n    Size: 4 KiB \r\n    RATE: "
        "1 kHz\r\n    from: ' a'\r\n    to:\r\n    - b\r\n    reliability: Best-Effort\r\n---\r\n",
        "{\n\t\"topics\":{\"t\":{\"size\":\"4k\",\"rate\":1e3,\"from\":[\"a\"],\"to\":\"b\","
        "\"reliability\":\"BEST_EFFORT\"}},\"nodes\":null,\"events\":[]}",
        "topics:\n  t: &t {size: 4KB, period: 1ms, from: a, to: b, reliability: best effort}\n"
        "  u: *t\nnodes:\n  a:\n  b: {work: 0}\n",
        "topics:\n  t: {<<: [{size: 4k, rate: 5}, {size: 99, from: a}], rate: 1_000, to: b,\n"
        "      reliability: best_effort, depth: all}\n"};
    for (size_t at = 0; at < WB_COUNT(texts); at++) {
        const wb_graph *graph = scenario_read(texts[at]);
        const wb_topic *topic = &graph->topics[0].topic;
        assert_true(topic->payload_bytes == 4096 && topic->rate_hz == 1000);
        assert_int_equal(topic->qos.reliability, WB_BEST_EFFORT);
        assert_string_equal(scenario_publishers(graph, 0), "a");
        assert_string_equal(scenario_subscribers(graph, 0), "b");
    }
}

TEST(a_fault_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        {"", ":1: this is not a scenario"},
        {"duration: 1s\n", ":1: a scenario needs at least one topic"},
        {"\ntopcis:\n", ":2: unknown key 'topcis' in a scenario; did you mean 'topics'?"},
        {TOPIC(",\n dedline: 1ms"), ":3: unknown key 'dedline' in a topic; did you mean 'deadl"},
        {TOPIC(", colour: red"), ":2: unknown key 'colour' in a topic; it takes size, rate,"},
        {TOPIC(", c"), ":2: unknown key 'c' in a topic; within { } a comma ends a value"},
        {TOPIC(", depth:1"), "with a space after the colon"},
        {TOPIC(",\n Size: 32"), ":3: `Size` is given twice, first on line 2"},
        {TOPIC(", deadline: 33"), ":2: deadline: '33' needs a unit, as in 33ms"},
        {TOPIC(", deadline: "), ":2: `deadline` has no value"},
        {TOPIC(", depth: [1]"), ":2: expected a single value in `depth`, but found a list"},
        {TOPIC(", depth: -1"), ":2: depth: '-1' is not a whole number"},
        {TOPIC(", reliability: yes"), ":2: reliability: 'yes' is not one of reliable|best_effort"},
        {TOPIC(", period: 1s"), ":2: topic 't' has both a `rate` and a `period`"},
        {PLAIN "  t: {}\n", ":3: topic 't' is given twice, first on line 2"},
        {PLAIN "  u: {from: B}\n", ":3: node 'B' differs only in letter case from 'b' on line 2"},
        {PLAIN "  u: {to: b}\n", ":3: topic 'u' has no publisher"},
        {PLAIN "  u: {from: a, to: []}\n", ":3: topic 'u' has no subscriber"},
        {PLAIN "  u: {from: a, to: [b, a]}\n", ":3: node 'a' both publishes and subscribes to"},
        {PLAIN "  u: {from: a, to: [b, b]}\n", ":3: node 'b' is twice a subscriber of topic 'u'"},
        {PLAIN "  u: {from: a, to: [b c]}\n", ":3: 'b c' is not a name"},
        {PLAIN "  u: {from: a, to: b}\n", ":3: topic 'u' has no `size`"},
        {PLAIN "  u: {from: a, to: b, size: 64}\n", ":3: topic 'u' has no `rate`"},
        {PLAIN "  u: {from: a, to: b, size: 64, rate: 0}\n", "`rate: max` is unpaced"},
        {PLAIN "  u: {from: a, to: b, size: 64, period: 2h}\n", ":3: the rate of topic 'u' is not"},
        {PLAIN "  u: {from: a, to: b, size: 15, rate: 1}\n", ":3: topic 'u' has messages of 15B"},
        {PLAIN "  u: {from: a, to: b, size: 65m, rate: 1}\n", "must be from 16B to 64MiB"},
        {PLAIN "nodes:\n  bb: {work: 1ms}\n", ":4: unknown node 'bb': no topic names it; did you"},
        {PLAIN "nodes:\n  b: {copies: 2}\n  b:\n", ":5: node 'b' is given twice, first on line 4"},
        {PLAIN "nodes:\n  b: {cpus: 3-2}\n", ":4: cpus: '3-2' is not a list"},
        {PLAIN "nodes: [b]\n", ":3: expected a map of `key: value` in `nodes`, but found a list"},
        {PLAIN "  u: {from: b.3}\nnodes: {b: {copies: 2}}\n", ":3: unknown node 'b.3'; the copies"},
        {PLAIN "nodes: {b: {host: bsae}}\nhosts: {base: }\n", ":3: unknown host 'bsae'; did you"},
        {PLAIN "hosts:\n  x:\n  x:\n", ":5: host 'x' is given twice, first on line 4"},
        {PLAIN "hosts:\n  local: {launch: sh}\n", ":4: 'local' is this host"},
        {PLAIN "nodes: {b: {host: x}}\nhosts:\n  x: {launch: sh}\n", ":5: the `launch` of host"},
        {PLAIN "events:\n- {at: 1s, restart: bb}\n", ":4: unknown node 'bb'; did you mean 'b'?"},
        {PLAIN "events:\n- {restart: b}\n", ":4: an event reads"},
        {PLAIN "events:\n- {at: 1s, restart: b, for: 1s}\n", ":4: an event reads"},
        {PLAIN "events:\n- {at: 1s, cut: local, for: 1s}\n", ":4: only an emulated host can be"},
        {PLAIN "events:\n- {at: 2s, restart: b}\nduration: 2s\n", ":4: the restart is at 2.00 s"},
        {PLAIN "events:\n- &e {at: 0, restart: b}\n- *e\n", "'b' is already restarted at 0 ns"},
        {FAR "events:\n- {at: 1, cut: far, for: 2}\n- {at: 2, cut: far, for: 2}\n",
         ":7: 'far' is already cut off at 2.00 s"},
        {PLAIN "hosts: {x: }\nevents:\n- {at: 1, cut: x, for: 1}\n", ":5: no node runs on host"},
        {PLAIN "---\n" PLAIN, ":4: a second document starts here"},
        {PLAIN "nodes:\n\tb:\n", ":4: YAML is indented with spaces"},
        {PLAIN "nodes: {b: [\n", ":4: did not find expected node content"},
        {"```yaml\n" PLAIN "```\n", ":1: this is Markdown's code fence"},
        {"// a robot\n" PLAIN, ":1: a comment starts with #"},
        {"duration:\xc2\xa0"
         "6s\n\n" PLAIN,
         ":1: this line has a no-break space"},
        {PLAIN "nodes: *none\n", ":3: found undefined alias"},
        {PLAIN "nodes: !include more.yaml\n", ":3: YAML's tags"},
        {PLAIN "# caf\xe9 noir\n", ":3: invalid trailing UTF-8 octet; save the file as UTF-8"},
        {PLAIN "  \"u\\e[2J\": {}\n", ":3: a value holds a tab, a line break or a control"}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        const char *message = scenario_refusal(cases[at][0]);
        assert_contains(message, cases[at][1]);
        assert_memory_equal(message, "s.yaml:", 7);
    }
}

TEST(what_has_no_effect_or_looks_mistyped_is_warned_of)
{
    const wb_graph *graph = scenario_read(PLAIN "nodes: {a: {work: 1ms}}\n"
                                                "hosts: {spare: {launch: sh, addr: 192.0.2.2}}\n");
    assert_int_equal(graph->host_count, 1);
    assert_contains(scenario_warnings(), "ignored: s.yaml:3: the `work` of node 'a' is ignored");
    assert_contains(scenario_warnings(), "ignored: s.yaml:4: host 'spare' is ignored");

#define SLIP                                                                                       \
    "topics:\n  t: {size: 64, rate: 1, from: planner, to: [arm_l, arm_r, cam_1, cam_10,\n "        \
    "planer]}\n"
    scenario_read(SLIP);
    assert_string_equal(scenario_warnings(),
                        "similar_names: s.yaml:3: 'planer' and 'planner' are two nodes; if that is "
                        "meant, list both under `nodes`\n");
    scenario_read(SLIP "nodes: {planer: , planner: }\n");
    assert_string_equal(scenario_warnings(), "");
}

TEST(the_command_line_gives_or_replaces_hosts_and_the_duration)
{
    const wb_graph_host hosts[] = {{"x", "192.0.2.2", "ssh x", 0}, {"y", "192.0.2.3", "ssh y", 0}};
    const wb_graph *graph = scenario_read_with(
        PLAIN "nodes: {a: {host: x}, b: {host: y}}\nhosts: {x: {launch: untrusted}}\n"
              "duration: 1s\nevents: [{at: 2s, restart: b}]\n",
        (wb_scenario_options){.duration_ns = 3000 * MS, .hosts = hosts, .host_count = 2});
    assert_int_equal(graph->duration_ns, 3000 * MS);
    assert_string_equal(graph->hosts[graph->nodes[0].host].launch, "ssh x");
    assert_string_equal(graph->hosts[graph->nodes[1].host].address, "192.0.2.3");
}

TEST(restarting_a_node_with_copies_restarts_each)
{
    const wb_graph *graph =
        scenario_read(PLAIN "nodes: {b: {copies: 2}}\nevents: [{at: 1s, restart: b}]\n");
    assert_int_equal(graph->event_count, 2);
    assert_string_equal(graph->nodes[graph->events[1].target].name, "b.2");
}

TEST(titles_that_reduce_to_one_name_get_different_names)
{
    const wb_graph *graph = scenario_read("topics:\n  a/b: &t {size: 64, rate: 1, from: a, to: b}\n"
                                          "  a_b_2: *t\n  a.b: *t\n");
    assert_string_equal(graph->topics[0].topic.name, "a_b");
    assert_string_equal(graph->topics[1].topic.name, "a_b_2");
    assert_string_equal(graph->topics[2].topic.name, "a_b_3");
}

TEST(each_limit_admits_its_own_value_and_refuses_one_more)
{
    static const struct {
        const char *head, *item, *tail;
        size_t most;
        const char *refusal;
    } limits[] = {
        {"topics:\n", "  t@: {size: 64, rate: 1, from: a, to: b}\n", "", 512, "512 topics"},
        {"topics: {t: {size: 64, rate: 1, from: a, to: [", "n@, ", "]}}", 511, "512 nodes"},
        {"nodes: {b: {copies: 256}}\ntopics:\n", "  t@: {size: 64, rate: 1, from: a, to: b}\n", "",
         16, "subscriptions over the limit of 4,096"},
        {"nodes: {a: {copies: 128}, b: {copies: 64}}\ntopics:\n",
         "  t@: {size: 64, rate: 1, from: a, to: b}\n", "", 2, "limit of 16,384"},
        {"topics:\n", "  t@: {size: 64m, rate: 1, from: a, to: b, depth: 7}\n", "", 8, "of 4GiB"},
        {PLAIN "hosts:\n", "  h@:\n", "", 249, "250 hosts"},
        {PLAIN "events:\n", "- {at: @ms, restart: b}\n", "", 1024, "1,024 events"},
        {"topics: {t: {size: 64, rate: 1, from: a, to: ", "n", "}}", 128, "128 bytes"},
        {PLAIN "hosts: {h: {launch: ", "x", "}}", 4096, "4,096 bytes"},
        {"topics: {t: {size: 64, rate: 1, from: a, to: b, <<: [", "&e@ {}, ", "]}}", 1024,
         "1,024 anchors"},
        {"topics: {t: {size: 64, rate: 1, from: a, to: b, <<: [&e {}", ", *e", "]}}", 8192,
         "8,192 aliases"},
        {PLAIN, "\n", "", WB_SCENARIO_MAX_BYTES - (sizeof PLAIN - 1), "limit of 4MiB"}};
    for (size_t at = 0; at < WB_COUNT(limits); at++) {
        const __typeof__(limits[0]) *limit = &limits[at];
        scenario_read(scenario_repeat(limit->head, limit->item, limit->most, limit->tail));
        assert_contains(scenario_refusal(scenario_repeat(limit->head, limit->item, limit->most + 1,
                                                         limit->tail)),
                        limit->refusal);
    }
}

TEST(a_small_file_cannot_stand_for_a_huge_one)
{
    assert_contains(scenario_refusal(scenario_repeat("", "[", 1000000, "")), "16 levels");
    assert_contains(scenario_refusal(scenario_repeat("", "- ", 1000000, "")), "16 levels");
    assert_contains(scenario_refusal("topics: &t {t: *t}"), "16 levels");
    assert_contains(scenario_refusal(scenario_repeat("", "-\n", 300000, "")), "200,000 values");
    assert_contains(scenario_refusal(scenario_repeat("", "%TAG !t@! x\n", 100000, "---")), "tags");
    const char *text = scenario_repeat("a: &a [", "x, ", 100, "]\nb: &b [");
    text = scenario_repeat(text, "*a, ", 100, "]\nc: [");
    assert_contains(scenario_refusal(scenario_repeat(text, "*b, ", 100, "]")),
                    "200,000 values, counting what its aliases stand for");
}

TEST(a_generated_graph_is_read_back_edge_for_edge)
{
    enum { NODES = 40, TOPICS = 30, PUBLISHES = 1, SUBSCRIBES };
    unsigned short seed[3] = {1, 2, 3};
    for (int trial = 0; trial < 20; trial++) {
        long parts[TOPICS][NODES];
        char *text;
        size_t length;
        FILE *out = open_memstream(&text, &length);
        fputs("topics:\n", out);
        for (int topic = 0; topic < TOPICS; topic++) {
            for (int node = 0; node < NODES; node++) {
                parts[topic][node] = nrand48(seed) % 8;
            }
            parts[topic][topic] = PUBLISHES;
            parts[topic][topic + 1] = SUBSCRIBES;
            fprintf(out, "  t%d: {size: 64, rate: 1", topic);
            for (int part = PUBLISHES; part <= SUBSCRIBES; part++) {
                fputs(part == PUBLISHES ? ", from: [" : "], to: [", out);
                for (int node = NODES - 1; node >= 0; node--) {
                    if (parts[topic][node] == part) {
                        fprintf(out, "%d, ", node);
                    }
                }
            }
            fputs("]}\n", out);
        }
        fclose(out);
        const wb_graph *graph = scenario_read(text);
        free(text);
        assert_int_equal(graph->topic_count, TOPICS);
        for (int topic = 0; topic < TOPICS; topic++) {
            const wb_topic *ends = &graph->topics[topic].topic;
            uint32_t edges = 0;
            for (int node = 0; node < NODES; node++) {
                edges += parts[topic][node] == PUBLISHES || parts[topic][node] == SUBSCRIBES;
            }
            assert_int_equal(ends->publisher_count + ends->subscriber_count, edges);
            for (uint32_t node = 0; node < graph->node_count; node++) {
                const long part = parts[topic][strtol(graph->nodes[node].name, NULL, 10)];
                assert_int_equal(wb_topic_has_publisher(ends, node), part == PUBLISHES);
                assert_int_equal(wb_topic_has_subscriber(ends, node), part == SUBSCRIBES);
            }
        }
    }
}

TEST(a_graph_from_no_file_is_checked_alike)
{
    uint32_t ends[] = {0, 1, 2};
    wb_graph_topic topic = {{"t", 64, 0, {WB_RELIABLE, 0}, ends, 1, ends + 1, 2}, "t", 0, 0};
    wb_graph_node nodes[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}};
    wb_graph_host host = {"local", "", "", 0};
    const wb_graph graph = {0, &topic, 1, nodes, 3, &host, 1, NULL, 0, NULL};
    wb_error error;
    assert_ok(wb_graph_check(&graph, &error));
    ends[2] = 3;
    assert_int_equal(wb_graph_check(&graph, &error), WB_BAD_INPUT);
    assert_string_equal(error.text, "the nodes of topic 't' are unknown, repeated or out of order");
    topic.topic.subscriber_count = 1;
    assert_int_equal(wb_graph_check(&graph, &error), WB_BAD_INPUT);
    assert_string_equal(error.text, "no topic names node 'c'");
    ends[1] = 0;
    assert_int_equal(wb_graph_check(&graph, &error), WB_BAD_INPUT);
    assert_string_equal(error.text, "node 'a' both publishes and subscribes to topic 't'");
}

TEST(the_examples_are_read_without_a_warning_and_stay_on_this_host)
{
    static const char *const names[] = {"robot", "market-data"};
    wb_pool *pool = wb_pool_new();
    for (size_t at = 0; at < WB_COUNT(names); at++) {
        const char *path = wb_pool_text(pool, "%s/scenarios/%s.yaml", EXAMPLES, names[at]);
        wb_graph graph;
        wb_warnings warnings = {0};
        wb_error error;
        assert_ok(
            wb_scenario_read(pool, path, &(wb_scenario_options){0}, &graph, &warnings, &error));
        assert_int_equal(warnings.count, 0);
        assert_int_equal(graph.host_count, 1);
        assert_ok(wb_graph_check_round(&graph, graph.duration_ns / 7, &error));
    }
    wb_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_reaches_the_graph),
        cmocka_unit_test(the_deadline_is_a_period_unless_it_is_given_or_the_topic_is_unpaced),
        cmocka_unit_test(a_file_means_the_same_however_it_is_typed_or_saved),
        cmocka_unit_test(a_fault_is_named_with_its_line),
        cmocka_unit_test(what_has_no_effect_or_looks_mistyped_is_warned_of),
        cmocka_unit_test(the_command_line_gives_or_replaces_hosts_and_the_duration),
        cmocka_unit_test(restarting_a_node_with_copies_restarts_each),
        cmocka_unit_test(titles_that_reduce_to_one_name_get_different_names),
        cmocka_unit_test(each_limit_admits_its_own_value_and_refuses_one_more),
        cmocka_unit_test(a_small_file_cannot_stand_for_a_huge_one),
        cmocka_unit_test(a_generated_graph_is_read_back_edge_for_edge),
        cmocka_unit_test(a_graph_from_no_file_is_checked_alike),
        cmocka_unit_test(the_examples_are_read_without_a_warning_and_stay_on_this_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
