#include "cli/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Drawing wakes the terminal, which may then share a CPU with the next round. */
#define REDRAW_NS (250 * WB_MS)

enum { BAR_WIDTH = 24, USUAL_COLUMNS = 80 };

static int64_t drawn_at;

void wb_cli_progress(size_t done, size_t total, const char *id)
{
    struct winsize size;
    if (wb_now_ns() - drawn_at < REDRAW_NS || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) {
        return;
    }
    drawn_at = wb_now_ns();
    const size_t percent = 100 * WB_MIN(done, total) / WB_MAX(total, 1);
    const int filled = (int)(percent * BAR_WIDTH / 100);
    char line[BAR_WIDTH + WB_ID_MAX + 16];
    snprintf(line, sizeof line, "[%.*s%*s] %3zu%% %s", filled, "########################",
             BAR_WIDTH - filled, "", percent, id);
    fprintf(stderr, "\r%.*s\033[K", (size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS) - 1, line);
}

void wb_cli_progress_clear(void)
{
    if (drawn_at != 0) {
        fputs("\r\033[K", stderr);
        drawn_at = 0;
    }
}
