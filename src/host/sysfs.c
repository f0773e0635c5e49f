#include "host/sysfs.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

FILE *wb_sysfs_open(const char *root, const char *path)
{
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s%s", root, path);
    return fopen(whole, "re");
}

static wb_sysfs_value trimmed(const char *text)
{
    text += strspn(text, " \t\"");
    size_t length = strlen(text);
    while (length > 0 && (isspace((unsigned char)text[length - 1]) || text[length - 1] == '"')) {
        length--;
    }
    wb_sysfs_value value = {.present = true};
    snprintf(value.text, sizeof value.text, "%.*s", (int)length, text);
    return value;
}

wb_sysfs_value wb_sysfs_read(const char *root, const char *path)
{
    wb_sysfs_value value = {0};
    FILE *file = wb_sysfs_open(root, path);
    if (file != NULL) {
        if (fgets(value.text, sizeof value.text, file) != NULL || !ferror(file)) {
            value = trimmed(value.text);
        }
        fclose(file);
    }
    return value;
}

wb_sysfs_value wb_sysfs_field(const char *root, const char *path, const char *key)
{
    wb_sysfs_value value = {0};
    FILE *file = wb_sysfs_open(root, path);
    if (file == NULL) {
        return value;
    }
    const size_t length = strlen(key);
    for (char line[4096]; !value.present && fgets(line, sizeof line, file) != NULL;) {
        if (strncmp(line, key, length) == 0) {
            const char *mark = line + length + strspn(line + length, " \t");
            if (*mark == ':' || *mark == '=') {
                value = trimmed(mark + 1);
            } else if (mark > line + length && isdigit((unsigned char)*mark)) {
                value = trimmed(mark);
            }
        }
    }
    fclose(file);
    return value;
}
