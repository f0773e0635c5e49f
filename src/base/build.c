#include "base/build.h"

#include "build_facts.h"

#include <stddef.h>
#include <wirebench/version.h>

const wb_build wb_this_build = {
    .version = WB_VERSION,
    .commit = WB_BUILD_COMMIT,
    .compiler = WB_BUILD_COMPILER,
    .type = WB_BUILD_TYPE,
    .flags = WB_BUILD_FLAGS,
#ifdef __OPTIMIZE__
    .optimised = true,
#endif
    .sanitised = WB_BUILD_SANITISED,
};

const char *wb_build_flaw(void)
{
    return wb_this_build.sanitised ? "sanitised" : wb_this_build.optimised ? NULL : "unoptimised";
}
