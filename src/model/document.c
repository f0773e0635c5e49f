#include "model/document.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LABELS = 64, LABEL_MAX = 1024 };

static const char *trimmed(wb_pool *pool, const char *text, size_t length)
{
    for (; length > 0 && isspace((unsigned char)*text); length--) {
        text++;
    }
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        length--;
    }
    return wb_pool_text(pool, "%.*s", (int)length, text);
}

wb_status wb_label_parse(wb_pool *pool, const char *text, wb_fields *labels, wb_error *error)
{
    if (strlen(text) > LABEL_MAX || labels->count == MOST_LABELS) {
        return wb_fail(error, WB_BAD_INPUT, "the limit is %d labels of %d characters", MOST_LABELS,
                       LABEL_MAX);
    }
    const char *equals = strchr(text, '=');
    const char *key = equals != NULL ? trimmed(pool, text, (size_t)(equals - text)) : "";
    if (equals == NULL || key[0] == '\0') {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' is not KEY=VALUE", text);
    }
    if (wb_fields_find(labels, key) != NULL) {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' is given twice", key);
    }
    wb_fields_set_text(pool, labels, key, trimmed(pool, equals + 1, strlen(equals + 1)));
    return WB_OK;
}

static int by_id(const void *left, const void *right)
{
    return strcmp((*(const wb_point *const *)left)->id, (*(const wb_point *const *)right)->id);
}

wb_points_by_id wb_points_sort(wb_pool *pool, const wb_document *document)
{
    const wb_point **points = wb_pool_alloc(pool, document->point_count, sizeof(wb_point *));
    for (size_t at = 0; at < document->point_count; at++) {
        points[at] = &document->points[at];
    }
    qsort(points, document->point_count, sizeof(wb_point *), by_id);
    return (wb_points_by_id){points, document->point_count};
}

const wb_point *wb_points_find(wb_points_by_id sorted, const char *id)
{
    const wb_point *wanted = &(wb_point){.id = id};
    const wb_point **found =
        bsearch(&wanted, sorted.points, sorted.count, sizeof(wb_point *), by_id);
    return found != NULL ? *found : NULL;
}

static wb_status check_point(const wb_point *point, size_t index, wb_error *error)
{
    const double ns = wb_point_cost(point).ns;
    if (point->id[0] == '\0') {
        return wb_fail(error, WB_BAD_INPUT, "result %zu has no \"id\"", index + 1);
    }
    if (point->status == WB_POINT_UNKNOWN) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s has no \"status\" of ok, skipped, invalid or failed", point->id);
    }
    if (wb_point_is_topic(point) && (point->received == 0 || (ns > 1e-6 && ns < 1e18))) {
        return WB_OK;
    }
    if (wb_point_is_ok(point) && !(ns > 1e-6 && ns < 1e18)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s is ok, but has no usable p50_ns or messages_per_sec", point->id);
    }
    if (wb_point_is_ok(point) && point->lost > 0) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s is ok, but lost messages; a point with loss is invalid", point->id);
    }
    return WB_OK;
}

wb_status wb_document_check(wb_pool *pool, const wb_document *document, wb_error *error)
{
    const wb_points_by_id sorted = wb_points_sort(pool, document);
    for (size_t at = 0; at < document->point_count; at++) {
        WB_TRY(check_point(&document->points[at], at, error));
        const char *id = sorted.points[at]->id;
        if (at > 0 && id[0] != '\0' && strcmp(sorted.points[at - 1]->id, id) == 0) {
            return wb_fail(error, WB_BAD_INPUT, "the point %s appears twice", id);
        }
    }
    return WB_OK;
}
