/* Whole rounds: each node is a process, on a real transport. The test is their controller, and
 * gives its orders through shared memory. */
#include "unit.h"

#include "base/file.h"
#include "measure/graph_tally.h"
#include "measure/link.h"
#include "measure/node.h"
#include "model/fanout.h"
#include "transport/builtin.h"
#include "transport/options.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NODES = 4, TEXT_BYTES = 16384 };

typedef enum order { NONE, CONNECT, DISCONNECT, PREPARE, RUN, EXPECT, REPORT, FINISH, CLOSE } order;
typedef enum step { STARTED, OPENED, MATCHED, PUBLISHED, DRAINED, REPORTED } step;

/* What a node shares with the test. Its report is of a graph with one topic and one event. */
typedef struct slot {
    _Atomic order order;
    int64_t argument;
    _Atomic step step;
    _Atomic uint64_t sent;
    wb_watch watch;
    char address[TEXT_BYTES];
    wb_graph_report report;
    wb_publication_report publication;
    wb_subscription_report subscription;
    uint64_t next[NODES];
    int64_t fresh_ns[1];
    char latency[TEXT_BYTES];
} slot;

static struct {
    wb_pool *pool;
    wb_graph graph;
    wb_graph_event event;
    wb_schedule schedule;
    wb_transport transport;
    wb_wait wait;
    char folder[32];
    slot *slots;
    pid_t pids[NODES]; /* 0 for one that has ended */
    int64_t start_ns;
    wb_topic_tally tally;
    wb_histogram *latency;
    wb_error error;
} world;

/* A node's side */

static void need(wb_status status)
{
    if (status > WB_AGAIN) {
        fprintf(stderr, "%s: %s\n", world.transport.name, world.error.text);
        _exit(1);
    }
}

static void share_report(slot *own, const wb_node *node)
{
    wb_graph_report report;
    need(wb_node_make_report(node, world.pool, &report));
    if (report.publication_count > 0) {
        own->publication = report.publications[0];
    } else {
        const wb_subscription_report *got = &report.subscriptions[0];
        own->subscription = *got;
        own->subscription.next = memcpy(own->next, got->next, got->next_count * sizeof(uint64_t));
        own->subscription.fresh_ns =
            memcpy(own->fresh_ns, got->fresh_ns, got->fresh_count * sizeof(int64_t));
        snprintf(own->latency, TEXT_BYTES, "%s", got->latency);
        own->subscription.latency = own->latency;
    }
    own->report = report;
    own->report.publications = &own->publication;
    own->report.subscriptions = &own->subscription;
}

static order obey(slot *own, wb_node *node)
{
    const order given = own->order;
    if (given == NONE) {
        return NONE;
    }
    const uint32_t other = (uint32_t)own->argument;
    if (given == CONNECT) {
        need(wb_node_connect(node, other, world.slots[other].address));
    } else if (given == DISCONNECT) {
        wb_node_disconnect(node, other);
    } else if (given == PREPARE) {
        need(wb_node_prepare_restart(node, 0));
        snprintf(own->address, TEXT_BYTES, "%s", wb_node_address(node));
    } else if (given == RUN) {
        world.start_ns = own->argument;
    } else if (given == EXPECT) {
        wb_node_expect(node, &(uint64_t){(uint64_t)own->argument});
    } else if (given == REPORT) {
        share_report(own, node);
    } else if (given == FINISH) {
        wb_node_finish(node);
    }
    own->order = NONE;
    return given;
}

static wb_status hook(void *context, wb_node *node)
{
    slot *own = context;
    own->sent = wb_node_sent(node, 0);
    const step steps[] = {MATCHED, PUBLISHED, DRAINED};
    own->step = steps[wb_node_stage_of(node)];
    obey(own, node);
    return WB_OK;
}

static void be_node(uint32_t number, const wb_graph_report *earlier)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    slot *own = &world.slots[number];
    static wb_options options;
    need(wb_options_resolve(&world.transport, NULL, 0, &options, &world.error));
    const wb_config common = {.struct_size = sizeof common,
                              .wait = world.wait,
                              .batch = 1,
                              .run_id = "test",
                              .scratch_dir = world.folder,
                              .options = options.values,
                              .error = &world.error};
    const wb_node_plan plan = {.graph = &world.graph,
                               .node = number,
                               .schedule = world.schedule,
                               .transport = &world.transport,
                               .common = &common,
                               .earlier = earlier};
    wb_node *node;
    need(wb_node_open(&plan, &node));
    snprintf(own->address, TEXT_BYTES, "%s", wb_node_address(node));
    own->step = OPENED;
    size_t connected = 0;
    for (order given; (given = obey(own, node)) != RUN; wb_sleep_ns(WB_MS / 5)) {
        connected += given == CONNECT;
        const wb_status status =
            connected + 1 == world.graph.node_count ? wb_node_match(node) : WB_AGAIN;
        need(status);
        own->step = status == WB_OK ? MATCHED : OPENED;
    }
    need(wb_node_run(node, world.start_ns, &own->watch, hook, own));
    share_report(own, node);
    own->step = REPORTED;
    while (obey(own, node) != CLOSE) {
        wb_sleep_ns(WB_MS);
    }
    wb_node_close(node);
    _exit(0);
}

/* The test's side */

static void wait_a_moment(uint32_t number, int64_t since_ns)
{
    siginfo_t ended = {0};
    waitid(P_PID, (id_t)world.pids[number], &ended, WEXITED | WNOHANG | WNOWAIT);
    assert_true(ended.si_status == 0 && wb_now_ns() - since_ns < 60 * WB_SECOND);
    wb_sleep_ns(WB_MS / 5);
}

static void await(uint32_t number, step wanted)
{
    for (const int64_t since_ns = wb_now_ns(); world.slots[number].step < wanted;) {
        wait_a_moment(number, since_ns);
    }
}

static void tell(uint32_t number, order given, int64_t argument)
{
    world.slots[number].argument = argument;
    world.slots[number].order = given;
    for (const int64_t since_ns = wb_now_ns(); world.slots[number].order != NONE;) {
        wait_a_moment(number, since_ns);
    }
}

/* The first node from that number on that has a process, or NODES. */
static uint32_t living(uint32_t number)
{
    while (number < NODES && world.pids[number] == 0) {
        number++;
    }
    return number;
}

static void start_node(uint32_t number, const wb_graph_report *earlier)
{
    world.slots[number].step = STARTED;
    fflush(NULL);
    const pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        be_node(number, earlier);
    }
    world.pids[number] = pid;
    await(number, OPENED);
}

static void kill_node(uint32_t number)
{
    kill(world.pids[number], SIGKILL);
    waitpid(world.pids[number], NULL, 0);
    world.pids[number] = 0;
}

static void start_round(const wb_transport *transport)
{
    world.transport = *transport;
    memset(world.slots, 0, NODES * sizeof(slot));
    for (uint32_t number = 0; number < world.graph.node_count; number++) {
        start_node(number, NULL);
    }
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        for (uint32_t other = 0; other < world.graph.node_count; other++) {
            if (wb_nodes_share_topic(&world.graph, number, other)) {
                tell(number, CONNECT, other);
            }
        }
    }
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        await(number, MATCHED);
    }
    world.start_ns = wb_now_ns() + 5 * WB_MS;
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        tell(number, RUN, world.start_ns);
    }
}

static void drain(void)
{
    uint64_t sent = 0;
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        await(number, PUBLISHED);
        sent += world.slots[number].sent;
    }
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        tell(number, EXPECT, (int64_t)sent);
    }
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        await(number, DRAINED);
    }
}

static void end_round(void)
{
    const wb_graph_report *reports[NODES] = {0};
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        tell(number, FINISH, 0);
        await(number, REPORTED);
        reports[number] = &world.slots[number].report;
    }
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        tell(number, CLOSE, 0);
        int status;
        waitpid(world.pids[number], &status, 0);
        world.pids[number] = 0;
        assert_int_equal(status, 0);
    }
    assert_ok(wb_graph_tally_topic(world.pool, &world.graph, &world.schedule, reports, 0,
                                   &world.tally, world.latency, &world.error));
    assert_int_equal(world.tally.deliveries.duplicated + world.tally.deliveries.corrupt, 0);
}

static void run_round(const wb_transport *transport)
{
    start_round(transport);
    drain();
    end_round();
}

static int set_up(__attribute__((unused)) void **state)
{
    world = (__typeof__(world)){.pool = wb_pool_new(),
                                .wait = WB_WAIT_BLOCK,
                                .folder = "/tmp/wirebench-nodes-XXXXXX",
                                .slots = mmap(NULL, NODES * sizeof(slot), PROT_READ | PROT_WRITE,
                                              MAP_SHARED | MAP_ANONYMOUS, -1, 0),
                                .latency = wb_histogram_new()};
    return mkdtemp(world.folder) == NULL || world.slots == MAP_FAILED;
}

static int tear_down(__attribute__((unused)) void **state)
{
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        kill_node(number);
    }
    wb_remove_tree(world.folder);
    munmap(world.slots, NODES * sizeof(slot));
    free(world.latency);
    wb_pool_free(world.pool);
    return 0;
}

/* The ring without its own table stands for a plugin that has no descriptor. */
static wb_transport paired_ring;
static const wb_transport *const transports[] = {&wb_tcp_transport,   &wb_uds_fs_transport,
                                                 &paired_ring,        &wb_shm_transport,
                                                 &wb_pulse_transport, &wb_udp_transport};

TEST(every_paced_message_reaches_every_subscriber)
{
    world.graph = wb_graph_fanout(world.pool, 2, 2, 200, 1000, 0, (wb_qos){0});
    world.schedule = (wb_schedule){.warmup_ns = 3 * WB_MS, .count = 40};
    for (size_t at = 0; at < 2 * WB_COUNT(transports); at++) {
        world.wait = at % 2 == 0 ? WB_WAIT_BLOCK : WB_WAIT_BACKOFF;
        run_round(transports[at / 2]);
        assert_int_equal(world.tally.published, 80);
        assert_int_equal(world.tally.deliveries.received, 160);
        assert_int_equal(world.latency->total, 160);
        assert_int_equal(world.tally.given.reliability, transports[at / 2]->medium == WB_MEDIUM_UDP
                                                            ? WB_BEST_EFFORT
                                                            : WB_RELIABLE);
    }
}

TEST(unpaced_messages_that_fill_the_buffers_all_arrive)
{
    const size_t sizes[] = {WB_MIB, 4 * WB_KIB, 256 * WB_KIB, WB_MIB};
    for (size_t at = 0; at < WB_COUNT(sizes); at++) {
        world.graph = wb_graph_fanout(world.pool, 1, 3, sizes[at], 0, 0, (wb_qos){0});
        world.graph.nodes[2].work_ns = 200 * WB_US;
        world.schedule.count = at == 1 ? 500 : 30;
        run_round(transports[at]);
        assert_int_equal(world.tally.deliveries.received, 3 * world.schedule.count);
        assert_int_equal(world.tally.deliveries.reordered, 0);
    }
}

TEST(a_stuck_reader_shows_as_unsent_and_nothing_that_left_is_lost)
{
    world.graph = wb_graph_fanout(world.pool, 1, 2, 32 * WB_KIB, 100000, 0, (wb_qos){0});
    world.graph.nodes[2].work_ns = 10 * WB_SECOND;
    world.schedule.duration_ns = 100 * WB_MS;
    run_round(&wb_uds_abstract_transport);
    assert_int_equal(world.tally.published, 10000);
    assert_true(world.tally.unsent > 0);
    assert_int_equal(world.tally.deliveries.lost, 2 * world.tally.unsent);
}

TEST(the_others_go_on_when_a_subscriber_is_killed)
{
    world.graph = wb_graph_fanout(world.pool, 1, 2, 200, 1000, 0, (wb_qos){0});
    world.schedule.count = 40;
    for (size_t at = 0; at < WB_COUNT(transports); at++) {
        start_round(transports[at]);
        kill_node(1);
        tell(0, DISCONNECT, 1);
        drain();
        end_round();
        assert_int_equal(world.tally.subscribers[0].deliveries.lost, 40);
        assert_int_equal(world.tally.subscribers[1].deliveries.received, 40);
    }
}

static void restart(uint32_t target)
{
    await(target, REPORTED);
    kill_node(target);
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        tell(number, PREPARE, 0);
    }
    start_node(target, &world.slots[target].report);
    for (uint32_t number = living(0); number < NODES; number = living(number + 1)) {
        if (number != target) {
            tell(number, CONNECT, target);
            tell(target, CONNECT, number);
        }
    }
    await(target, MATCHED);
    tell(target, RUN, world.start_ns);
}

/* The round is long enough for any host, and is cut short once all have recovered. */
TEST(a_restarted_publisher_or_subscriber_is_heard_again)
{
    world.graph = wb_graph_fanout(world.pool, 1, 2, 200, 500, 0, (wb_qos){0});
    world.graph.events = &world.event;
    world.graph.event_count = 1;
    world.schedule.duration_ns = 100 * WB_SECOND;
    for (size_t at = 0; at < 2 * WB_COUNT(transports); at++) {
        world.event =
            (wb_graph_event){.kind = WB_EVENT_RESTART, .at_ns = 20 * WB_MS, .target = at % 2};
        start_round(transports[at / 2]);
        restart(at % 2);
        const int64_t since_ns = wb_now_ns();
        for (uint32_t number = 1; number <= 2; number++) {
            do {
                wait_a_moment(number, since_ns);
                tell(number, REPORT, 0);
            } while (world.slots[number].fresh_ns[0] == WB_NO_TIME);
        }
        end_round();
        assert_true(world.tally.recovery_ns[0] > 0);
        assert_int_equal(world.slots[at % 2].report.restarts, 1);
        if (at % 2 == 1 && world.tally.given.reliability == WB_RELIABLE) {
            assert_int_equal(world.slots[2].subscription.received, world.slots[2].next[0]);
        }
    }
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    paired_ring = wb_shm_transport;
    paired_ring.pubsub = NULL;
    const struct CMUnitTest tests[] = {
        CASE(every_paced_message_reaches_every_subscriber),
        CASE(unpaced_messages_that_fill_the_buffers_all_arrive),
        CASE(a_stuck_reader_shows_as_unsent_and_nothing_that_left_is_lost),
        CASE(the_others_go_on_when_a_subscriber_is_killed),
        CASE(a_restarted_publisher_or_subscriber_is_heard_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
