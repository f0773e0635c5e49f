#include "host/libraries.h"

#include <limits.h>
#include <link.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct listing {
    wb_pool *pool;
    wb_texts paths;
} listing;

/* The program has no name here, and the kernel's vDSO has no file. */
static int add_library(struct dl_phdr_info *library, __attribute__((unused)) size_t size,
                       void *context)
{
    listing *found = context;
    char path[PATH_MAX];
    if (realpath(library->dlpi_name[0] != '\0' ? library->dlpi_name : "/proc/self/exe", path) !=
        NULL) {
        wb_texts_add(found->pool, &found->paths, path);
    }
    return 0;
}

wb_texts wb_libraries_loaded(wb_pool *pool)
{
    listing found = {.pool = pool};
    dl_iterate_phdr(add_library, &found);
    return found.paths;
}

const char *wb_file_sha256(wb_pool *pool, const char *path)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return "";
    }
    struct sha256_ctx hash;
    sha256_init(&hash);
    uint8_t block[1 << 16];
    while (!feof(file) && !ferror(file)) {
        sha256_update(&hash, fread(block, 1, sizeof block, file), block);
    }
    const bool whole = !ferror(file);
    fclose(file);
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(&hash, sizeof digest, digest);
    char *text = wb_pool_alloc(pool, BASE16_ENCODE_LENGTH(sizeof digest) + 1, 1);
    base16_encode_update(text, sizeof digest, digest);
    return whole ? text : "";
}
