#include "benches/bench.h"

#include <string.h>

extern const wb_bench wb_bench_send, wb_bench_rtt, wb_bench_stream, wb_bench_fragmented;

const wb_bench *const wb_benches[] = {&wb_bench_send, &wb_bench_rtt, &wb_bench_stream,
                                      &wb_bench_fragmented};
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
    const char *names = wb_benches[0]->name;
    for (size_t at = 1; at < wb_bench_count; at++) {
        names = wb_pool_text(pool, "%s%s%s", names, at + 1 < wb_bench_count ? ", " : " or ",
                             wb_benches[at]->name);
    }
    return names;
}
