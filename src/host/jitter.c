#include "host/jitter.h"

#include "base/numbers.h"

wb_jitter wb_jitter_measure(int64_t (*clock)(void), int64_t span_ns)
{
    wb_jitter found = {0};
    const int64_t start = clock();
    while (found.span_ns < span_ns) {
        const int64_t gap = clock() - start - found.span_ns;
        found.span_ns += gap;
        if (gap >= WB_JITTER_GAP_NS) {
            found.gaps++;
            found.lost_ns += gap;
            found.longest_ns = WB_MAX(found.longest_ns, gap);
        }
    }
    return found;
}
