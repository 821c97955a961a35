/* Puts the terminal in raw mode on its alternate screen, and waits for keys and resizes. */
#include "screen.h"

#include "base/memory.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* Switches to the alternate screen, with no cursor and no wrapping, and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[m\033[?7h\033[?25h\033[?1049l"

/* Signal handlers need these. */
static struct termios original;
static volatile sig_atomic_t has_keys, entered, resized;

static void put(const char *text) {
    ssize_t written = write(STDOUT_FILENO, text, strlen(text));
    (void)written; /* If the terminal has gone, there is nothing to restore. */
}

void ctl_screen_leave(void) {
    if (!entered)
        return;
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &original);
    put(LEAVE);
    entered = false;
}

/* The handler ends the program, since the main loop may be stuck in a call to a silent daemon. */
static void on_fatal_signal(int number) {
    ctl_screen_leave();
    if (number == SIGINT)
        _exit(EXIT_SUCCESS);
    signal(number, SIG_DFL);
    raise(number);
}

static void on_resize(int number) {
    (void)number;
    resized = true;
}

void ctl_screen_enter(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    has_keys = tcgetattr(STDIN_FILENO, &original) == 0;
    entered = true;
    for (size_t i = 0; i < PT_COUNT(fatal); i++)
        sigaction(fatal[i], &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    /* SIGWINCH is unblocked only inside ppoll, so that a resize just before the wait is not
     * missed. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGWINCH);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = on_resize}, NULL);
    struct termios raw = original;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    raw.c_cc[VSUSP] = _POSIX_VDISABLE; /* Ctrl-Z would leave the shell in raw mode. */
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    put(ENTER);
}

void ctl_screen_size(uint32_t *columns, uint32_t *rows) {
    struct winsize size = {0};
    bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
    const char *text = getenv("COLUMNS");
    long requested = text ? strtol(text, NULL, 10) : 0;
    *columns = size.ws_col                          ? size.ws_col
               : requested > 0 && requested <= 4096 ? (uint32_t)requested
                                                    : 80;
    *rows = size.ws_row ? size.ws_row : is_terminal ? 24 : 4096;
}

bool ctl_screen_wait(int descriptor, bool no_wait, pt_buffer *keys) {
    struct pollfd watched[] = {{.fd = has_keys ? STDIN_FILENO : -1, .events = POLLIN},
                               {.fd = descriptor, .events = POLLIN}};
    sigset_t none;
    sigemptyset(&none);
    resized = false;
    /* ppoll delivers no signal if a descriptor is ready, which may always be so. So poll nothing
     * first. */
    ppoll(NULL, 0, &(struct timespec){0}, &none);
    if (ppoll(watched, PT_COUNT(watched), no_wait || resized ? &(struct timespec){0} : NULL,
              &none) > 0 &&
        watched[0].revents) {
        char typed[256];
        ssize_t count = read(STDIN_FILENO, typed, sizeof typed);
        if (count > 0)
            pt_buffer_append(keys, typed, (size_t)count);
        else
            has_keys = false;
    }
    return resized;
}
