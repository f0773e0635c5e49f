#include "base/build.h"

#include "build_facts.h"

#include <stdbool.h>
#include <wirebench/version.h>

#ifdef __OPTIMIZE__
#define OPTIMISED true
#else
#define OPTIMISED false
#endif

const char *wb_build_flaw(void)
{
    if (WB_BUILD_SANITISED) {
        return "sanitised";
    }
    return OPTIMISED ? NULL : "unoptimised";
}

json_t *wb_build_describe(void)
{
    return json_pack("{ss ss ss ss ss sb sb}", "version", WB_VERSION, "commit", WB_BUILD_COMMIT,
                     "compiler", WB_BUILD_COMPILER, "type", WB_BUILD_TYPE, "flags", WB_BUILD_FLAGS,
                     "optimised", OPTIMISED, "sanitised", WB_BUILD_SANITISED);
}
