#include "codec/build.h"

json_t *wb_build_describe(void)
{
    const wb_build *build = &wb_this_build;
    return json_pack("{ss ss ss ss ss sb sb}", "version", build->version, "commit", build->commit,
                     "compiler", build->compiler, "type", build->type, "flags", build->flags,
                     "optimised", build->optimised, "sanitised", build->sanitised);
}
