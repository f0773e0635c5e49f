#include "cli/progress.h"

#include "base/clock.h"
#include "cli/cli.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Drawing wakes the terminal, which may then share a CPU with an end. */
#define REDRAW_NS (250 * WB_MS)
/* Before this, a guess at the time left would be wild. */
#define SETTLED_NS (10 * WB_SECOND)
/* A log gets a line this often, and only from a run that is to last twice as long. */
#define LOG_EVERY_NS (60 * WB_SECOND)

enum { BAR_WIDTH = 24, USUAL_COLUMNS = 80 };

static struct {
    size_t done;
    size_t total;
    char id[WB_ID_MAX];
    int64_t began_at; /* a sweep counts afresh for each of its stages */
    int64_t drawn_at;
    int64_t logged_at;
    char drawn[BAR_WIDTH + WB_ID_MAX + 64];
} progress;

/* As ", 12 min left"; "" when that is not known. */
static wb_label time_left(double share, int64_t elapsed_ns)
{
    wb_label left = {""};
    if (share > 0 && elapsed_ns >= SETTLED_NS) {
        const double minutes = (double)elapsed_ns * (1 - share) / share / 60e9;
        snprintf(left.text, sizeof left.text,
                 minutes < 1 ? ", under %.0f min left" : ", about %.0f min left",
                 WB_MAX(minutes, 1));
    }
    return left;
}

static void draw(double share, int64_t now, int columns)
{
    const int filled = (int)(share * BAR_WIDTH);
    char line[sizeof progress.drawn];
    snprintf(line, sizeof line, "[%.*s%*s] %3d%% %s%s", filled, "########################",
             BAR_WIDTH - filled, "", (int)(100 * share), progress.id,
             time_left(share, now - progress.began_at).text);
    if (now - progress.drawn_at >= REDRAW_NS && strcmp(line, progress.drawn) != 0) {
        progress.drawn_at = now;
        memcpy(progress.drawn, line, sizeof line);
        fprintf(stderr, "\r%.*s\033[K", columns - 1, line);
    }
}

static void write_log(double share, int64_t now)
{
    const int64_t elapsed_ns = now - progress.began_at;
    const bool is_long =
        share > 0 ? (double)elapsed_ns / share >= 2 * LOG_EVERY_NS : elapsed_ns >= LOG_EVERY_NS;
    if (is_long && elapsed_ns >= SETTLED_NS &&
        (progress.logged_at == 0 || now - progress.logged_at >= LOG_EVERY_NS)) {
        progress.logged_at = now;
        wb_cli_say("%d%% done%s; measuring %s", (int)(100 * share),
                   time_left(share, elapsed_ns).text, progress.id);
    }
}

void wb_cli_progress_in_round(double share_of_round)
{
    if (progress.total == 0) {
        return;
    }
    const double share =
        WB_MIN(((double)progress.done + share_of_round) / (double)progress.total, 1);
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0) {
        draw(share, wb_now_ns(), size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS);
    } else {
        write_log(share, wb_now_ns());
    }
}

void wb_cli_progress(size_t done, size_t total, const char *id)
{
    progress.began_at = done == 0 || progress.began_at == 0 ? wb_now_ns() : progress.began_at;
    progress.done = done;
    progress.total = WB_MAX(total, 1);
    snprintf(progress.id, sizeof progress.id, "%s", id);
    wb_cli_progress_in_round(0);
}

void wb_cli_progress_clear(void)
{
    if (progress.drawn_at != 0) {
        fputs("\r\033[K", stderr);
        progress.drawn_at = 0;
        progress.drawn[0] = '\0';
    }
}
