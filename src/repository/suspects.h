/* The commits that may be the first bad one, and which of them to measure next. */
#ifndef WB_REPOSITORY_SUSPECTS_H
#define WB_REPOSITORY_SUSPECTS_H

#include "base/pool.h"

typedef enum wb_standing {
    WB_UNTRIED,
    WB_GOOD,
    WB_BAD,
    WB_SKIPPED,  /* it cannot be built or measured */
    WB_UNDECIDED /* it was measured, and is near neither end */
} wb_standing;

#define WB_STANDING_NAMES "untried|good|bad|skipped|inconclusive"

typedef struct wb_suspect {
    const char *commit;
    wb_texts parents;
    wb_standing standing;
    bool cleared;

    /* The rest is private. */
    struct wb_suspect **links; /* to each parent; NULL for one outside the range */
    size_t weight;             /* itself and the suspects among its ancestors */
    bool reached;
} wb_suspect;

typedef struct wb_suspects {
    wb_pool *pool;
    wb_suspect *items; /* parents before their children */
    size_t count;
} wb_suspects;

/* From the lines of `git rev-list --reverse --topo-order --parents BAD ^GOOD`; at least one. */
wb_suspects wb_suspects_parse(wb_pool *pool, const wb_texts *lines);

/* The commit that would tell the most, or NULL when no other can narrow the search. */
wb_suspect *wb_suspects_next(wb_suspects *suspects);

/* A good commit clears itself and its ancestors. A bad one clears all others. */
void wb_suspects_mark(wb_suspects *suspects, wb_suspect *suspect, wb_standing standing);

/* The ids of those that are not cleared, oldest first. The last one is bad. */
wb_texts wb_suspects_left(const wb_suspects *suspects);

/* The earliest commit that is known to be bad. */
const wb_suspect *wb_suspects_earliest_bad(const wb_suspects *suspects);

#endif
