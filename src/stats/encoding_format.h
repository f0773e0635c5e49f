/* The layout of HdrHistogram's binary encodings. Numbers are big-endian. */
#ifndef WB_STATS_ENCODING_FORMAT_H
#define WB_STATS_ENCODING_FORMAT_H

enum {
    COOKIE_V0 = 0x1c849308,
    COOKIE_V0_COMPRESSED = 0x1c849309,
    COOKIE_V1 = 0x1c849301,
    COOKIE_V1_COMPRESSED = 0x1c849302,
    COOKIE_V2 = 0x1c849303,
    COOKIE_V2_COMPRESSED = 0x1c849304,
    COOKIE_WORD_SIZE = 0xf0, /* added to those: the bytes in a count, for V0 and V1 */
    COOKIE_DOUBLE = 0x0c72124e,
    COOKIE_DOUBLE_COMPRESSED = 0x0c72124f,
    DOUBLE_HEADER_BYTES = 16, /* an integer histogram follows them */
    MAX_VARINT_BYTES = 9
};

/* Offsets in the wrapper of a compressed histogram, in V1 and V2, and in V0. */
enum { AT_COOKIE = 0, AT_LENGTH = 4, WRAPPER_BYTES = 8 };
enum { AT_DIGITS = 12, AT_LOWEST = 16, AT_HIGHEST = 24, AT_RATIO = 32, HEADER_BYTES = 40 };
enum { V0_AT_DIGITS = 4, V0_AT_LOWEST = 8, V0_AT_TOTAL = 24, V0_HEADER_BYTES = 32 };

#endif
