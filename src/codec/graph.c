#include "codec/graph.h"

#include "model/job.h"

static json_t *encode_nodes(const uint32_t *nodes, uint32_t count)
{
    json_t *list = json_array();
    for (uint32_t at = 0; at < count; at++) {
        json_array_append_new(list, json_integer(nodes[at]));
    }
    return list;
}

static const uint32_t *decode_nodes(wb_pool *pool, const json_t *list, uint32_t *count)
{
    *count = (uint32_t)json_array_size(list);
    uint32_t *nodes = wb_pool_alloc(pool, *count, sizeof *nodes);
    for (uint32_t at = 0; at < *count; at++) {
        nodes[at] = (uint32_t)json_integer_value(json_array_get(list, at));
    }
    return nodes;
}

static void encode_members(const void *object, json_t *out)
{
    const wb_topic *topic = &((const wb_graph_topic *)object)->topic;
    json_object_set_new(out, "from", encode_nodes(topic->publishers, topic->publisher_count));
    json_object_set_new(out, "to", encode_nodes(topic->subscribers, topic->subscriber_count));
}

static void decode_members(wb_decoder *decoder, json_t *in, void *object)
{
    wb_topic *topic = &((wb_graph_topic *)object)->topic;
    topic->publishers =
        decode_nodes(decoder->pool, json_object_get(in, "from"), &topic->publisher_count);
    topic->subscribers =
        decode_nodes(decoder->pool, json_object_get(in, "to"), &topic->subscriber_count);
}

#define TOPIC(member) WB_KEY(#member, wb_graph_topic, topic.member)

static const wb_key topic_keys[] = {
    {TOPIC(name), WB_KEY_TEXT},
    {TOPIC(payload_bytes), WB_KEY_COUNT},
    {TOPIC(rate_hz), WB_KEY_REAL},
    {TOPIC(qos.reliability), WB_KEY_COUNT},
    {TOPIC(qos.depth), WB_KEY_COUNT},
    {WB_KEY("title", wb_graph_topic, title), WB_KEY_TEXT},
    {WB_KEY("deadline_ns", wb_graph_topic, deadline_ns), WB_KEY_COUNT}};
static const wb_layout topic_layout = {WB_LAYOUT(topic_keys, wb_graph_topic),
                                       .encode = encode_members, .decode = decode_members};

#define NODE(member) WB_KEY(#member, wb_graph_node, member)

static const wb_key node_keys[] = {
    {NODE(name), WB_KEY_TEXT}, {NODE(host), WB_KEY_COUNT}, {NODE(work_ns), WB_KEY_COUNT}};
static const wb_layout node_layout = {WB_LAYOUT(node_keys, wb_graph_node)};

#define EVENT(member) WB_KEY(#member, wb_graph_event, member), WB_KEY_COUNT

static const wb_key event_keys[] = {
    {EVENT(kind)}, {EVENT(at_ns)}, {EVENT(target)}, {EVENT(for_ns)}};
static const wb_layout event_layout = {WB_LAYOUT(event_keys, wb_graph_event)};

#define GRAPH(member) WB_KEY(#member, wb_graph, member), WB_KEY_LIST

static const wb_key graph_keys[] = {{GRAPH(topics), .layout = &topic_layout},
                                    {GRAPH(nodes), .layout = &node_layout},
                                    {GRAPH(events), .layout = &event_layout}};
static const wb_layout graph_layout = {WB_LAYOUT(graph_keys, wb_graph)};

#define SENT(member) WB_KEY(#member, wb_publication_report, member), WB_KEY_COUNT

static const wb_key publication_keys[] = {
    {SENT(topic)}, {SENT(given.reliability)}, {SENT(given.depth)}, {SENT(sent)}};
static const wb_layout publication_layout = {WB_LAYOUT(publication_keys, wb_publication_report)};

#define GOT(member) WB_KEY(#member, wb_subscription_report, member)

static const wb_key subscription_keys[] = {{GOT(topic), WB_KEY_COUNT},
                                           {GOT(given.reliability), WB_KEY_COUNT},
                                           {GOT(given.depth), WB_KEY_COUNT},
                                           {GOT(received), WB_KEY_COUNT},
                                           {GOT(late), WB_KEY_COUNT},
                                           {GOT(reordered), WB_KEY_COUNT},
                                           {GOT(unworked), WB_KEY_COUNT},
                                           {GOT(duplicated), WB_KEY_COUNT},
                                           {GOT(corrupt), WB_KEY_COUNT},
                                           {GOT(latency), WB_KEY_TEXT},
                                           {GOT(match_ns), WB_KEY_INTEGER},
                                           {GOT(last_arrival_ns), WB_KEY_INTEGER},
                                           {GOT(longest_gap_ns), WB_KEY_INTEGER},
                                           {GOT(next), WB_KEY_INTEGERS},
                                           {GOT(fresh_ns), WB_KEY_INTEGERS}};
static const wb_layout subscription_layout = {WB_LAYOUT(subscription_keys, wb_subscription_report)};

#define REPORT(member) WB_KEY(#member, wb_graph_report, member)

static const wb_key report_keys[] = {
    {REPORT(restarts), WB_KEY_COUNT},
    {REPORT(cpu_ns), WB_KEY_COUNT},
    {REPORT(cpu_span_ns), WB_KEY_COUNT},
    {REPORT(late_start_ns), WB_KEY_COUNT},
    {REPORT(publications), WB_KEY_LIST, .layout = &publication_layout},
    {REPORT(subscriptions), WB_KEY_LIST, .layout = &subscription_layout}};
const wb_layout wb_graph_report_layout = {WB_LAYOUT(report_keys, wb_graph_report)};

#define JOB(member) WB_KEY(#member, wb_graph_job, member)

static const wb_key job_keys[] = {{JOB(graph), WB_KEY_OBJECT, .layout = &graph_layout},
                                  {JOB(node), WB_KEY_COUNT},
                                  {JOB(addresses), WB_KEY_TEXTS},
                                  {JOB(link_delay_ns), WB_KEY_COUNT},
                                  {JOB(earlier), WB_KEY_OBJECT, .layout = &wb_graph_report_layout}};
const wb_layout wb_graph_job_layout = {WB_LAYOUT(job_keys, wb_graph_job)};
