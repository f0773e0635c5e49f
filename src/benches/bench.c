#include "benches/bench.h"

#include <string.h>

extern const wb_bench wb_bench_send, wb_bench_rtt, wb_bench_stream, wb_bench_fragmented,
    wb_bench_fanout, wb_bench_scenario;

const wb_bench *const wb_benches[] = {&wb_bench_send,       &wb_bench_rtt,    &wb_bench_stream,
                                      &wb_bench_fragmented, &wb_bench_fanout, &wb_bench_scenario};
const size_t wb_bench_count = WB_COUNT(wb_benches);

const wb_bench *wb_bench_named(const char *name)
{
    for (size_t at = 0; at < wb_bench_count; at++) {
        if (strcmp(wb_benches[at]->name, name) == 0) {
            return wb_benches[at];
        }
    }
    return NULL;
}

const char *wb_bench_names(wb_pool *pool)
{
    wb_texts names = {0};
    for (size_t at = 0; at < wb_bench_count; at++) {
        if (!wb_benches[at]->has_command) {
            wb_texts_add(pool, &names, wb_benches[at]->name);
        }
    }
    const char *last = names.items[--names.count];
    return wb_pool_text(pool, "%s or %s", wb_texts_join(pool, &names, ", "), last);
}
