/* Prints what two clock_gettime() calls cost, in nanoseconds: the median over short batches. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCHES = 101, PAIRS = 20000 };

static double batch_ns(void)
{
    struct timespec start;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int pair = 0; pair < PAIRS; pair++) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
    return (double)(now.tv_sec - start.tv_sec) * 1e9 + (double)(now.tv_nsec - start.tv_nsec);
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    double batches[BATCHES];
    for (int at = 0; at < BATCHES; at++) {
        batches[at] = batch_ns();
    }
    qsort(batches, BATCHES, sizeof batches[0], ascending);
    printf("%.2f\n", batches[BATCHES / 2] / PAIRS);
    return 0;
}
