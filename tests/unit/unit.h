/* cmocka, the headers that it needs before it, and assertions on the error convention. */
#ifndef WB_TESTS_UNIT_H
#define WB_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Declares a test that needs no fixture. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) assert_int_equal((call), WB_OK)

/* Fails, showing both, unless `text` holds `part`. */
void assert_contains(const char *text, const char *part);

#endif
