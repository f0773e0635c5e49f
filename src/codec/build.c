#include "codec/build.h"

static wb_field flag(const char *key, bool value)
{
    return (wb_field){
        .key = key, .kind = WB_FIELD_FLAG, .text = value ? "true" : "false", .number = value};
}

wb_fields wb_build_describe(wb_pool *pool)
{
    wb_fields build = {0};
    wb_fields_set_text(pool, &build, "version", wb_this_build.version);
    wb_fields_set_text(pool, &build, "commit", wb_this_build.commit);
    wb_fields_set_text(pool, &build, "compiler", wb_this_build.compiler);
    wb_fields_set_text(pool, &build, "type", wb_this_build.type);
    wb_fields_set_text(pool, &build, "flags", wb_this_build.flags);
    wb_fields_set(pool, &build, flag("optimised", wb_this_build.optimised));
    wb_fields_set(pool, &build, flag("sanitised", wb_this_build.sanitised));
    return build;
}
