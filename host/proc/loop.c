#include "proc/loop.h"

#include "util/array.h"

#include <limits.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static LIST_HEAD(, timer) timers;
static LIST_HEAD(, watch) watches;
static LIST_HEAD(, child) children;

static struct {
    struct watch watch;
    sigset_t first_mask, stopping;
    bool shielded; /* started in the background of a script, where Ctrl-C is not meant for us */
    signal_handler *handler;
    void *data;
    int first;
    bool first_was_typed;
} signals;

void timer_start(struct timer *timer, int64_t delay_ms, callback *fire, void *data)
{
    timer_stop(timer);
    /* One more millisecond, because clock_ms() rounds down and a deadline must not come early. */
    *timer =
        (struct timer){.fire = fire, .data = data, .at_ms = clock_ms() + delay_ms + !!delay_ms};
    LIST_INSERT_HEAD(&timers, timer, link);
}

void timer_stop(struct timer *timer)
{
    if (timer->fire)
        LIST_REMOVE(timer, link);
    timer->fire = NULL;
}

void watch_start(struct watch *watch, int fd, short events, callback *ready, void *data)
{
    watch_stop(watch);
    *watch = (struct watch){.ready = ready, .data = data, .fd = fd, .events = events};
    LIST_INSERT_HEAD(&watches, watch, link);
}

void watch_stop(struct watch *watch)
{
    if (watch->ready)
        LIST_REMOVE(watch, link);
    watch->ready = NULL;
}

void child_await(struct child *child, pid_t pid, callback *exited, void *data)
{
    child_forget(child);
    *child = (struct child){.exited = exited, .data = data, .pid = pid};
    LIST_INSERT_HEAD(&children, child, link);
}

void child_forget(struct child *child)
{
    if (child->exited)
        LIST_REMOVE(child, link);
    child->exited = NULL;
}

static void reap(void)
{
    struct rusage usage;
    int status;

    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        struct child *child = LIST_FIRST(&children);

        while (child && child->pid != pid)
            child = LIST_NEXT(child, link);
        if (child) {
            callback *exited = child->exited;

            child_forget(child);
            child->status = status;
            child->peak_memory_kb = usage.ru_maxrss;
            exited(child->data);
        }
    }
}

static void read_signals(void *unused)
{
    struct signalfd_siginfo got[4];
    ssize_t size = read(signals.watch.fd, got, sizeof got);

    (void)unused;
    /* Cancellation comes first: a child that the same signal ended has not failed. */
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *got; i++) {
        int number = (int)got[i].ssi_signo;
        bool typed = (number == SIGINT || number == SIGQUIT) && got[i].ssi_code == SI_KERNEL;

        if (number == SIGCHLD || (typed && signals.shielded))
            continue;
        if (!signals.first) {
            signals.first = number;
            signals.first_was_typed = typed;
        }
        if (signals.handler)
            signals.handler(signals.data, number, typed);
    }
    reap();
}

static bool is_ignored(int number)
{
    struct sigaction action;

    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool loop_init(struct errors *errors)
{
    sigset_t set;
    int fd;

    if (signals.watch.ready)
        return true;
    signal(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would discard exit statuses */
    signals.shielded = is_ignored(SIGINT);
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (!is_ignored(SIGHUP))
        sigaddset(&set, SIGHUP);
    if (!is_ignored(SIGQUIT))
        sigaddset(&set, SIGQUIT);
    signals.stopping = set;
    sigaddset(&set, SIGCHLD);
    fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return errors_add(errors, "mulligan: cannot watch for signals: %m");
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, &signals.first_mask);
    watch_start(&signals.watch, fd, POLLIN, read_signals, NULL);
    return true;
}

void loop_on_signal(signal_handler *handler, void *data)
{
    signals.handler = handler;
    signals.data = data;
}

int loop_signal(void)
{
    return signals.first;
}

bool loop_signal_was_typed(void)
{
    return signals.first_was_typed;
}

bool loop_is_told_to_stop(void)
{
    sigset_t pending;

    sigpending(&pending);
    for (int number = 1; number < SIGSYS; number++)
        if (sigismember(&signals.stopping, number) && sigismember(&pending, number))
            return true;
    return signals.first != 0;
}

const sigset_t *loop_first_mask(void)
{
    return &signals.first_mask;
}

/* A callback may change the lists, so each search starts afresh. */
static void run_watches(void)
{
    for (struct watch *watch = LIST_FIRST(&watches); watch;) {
        if (watch->revents) {
            watch->revents = 0;
            watch->ready(watch->data);
            watch = LIST_FIRST(&watches);
        } else {
            watch = LIST_NEXT(watch, link);
        }
    }
}

static void run_timers(void)
{
    int64_t now = clock_ms();
    struct timer *timer;

    LIST_FOREACH (timer, &timers, link)
        timer->due = timer->at_ms <= now;
    for (timer = LIST_FIRST(&timers); timer;) {
        if (timer->due) {
            callback *fire = timer->fire;

            timer_stop(timer);
            fire(timer->data);
            timer = LIST_FIRST(&timers);
        } else {
            timer = LIST_NEXT(timer, link);
        }
    }
}

void loop_turn(int64_t until_ms)
{
    static ARRAY(struct pollfd) polled;
    struct timer *timer;
    struct watch *watch;
    int64_t wait_ms;
    size_t i = 0;

    LIST_FOREACH (timer, &timers, link)
        until_ms = MIN(until_ms, timer->at_ms);
    polled.count = 0;
    LIST_FOREACH (watch, &watches, link)
        array_push(&polled, (struct pollfd){watch->fd, watch->events});
    wait_ms = until_ms - clock_ms();
    wait_ms = until_ms == NEVER ? -1 : MAX(0, MIN(wait_ms, INT_MAX));
    if (poll(polled.items, polled.count, (int)wait_ms) > 0) {
        LIST_FOREACH (watch, &watches, link)
            watch->revents = polled.items[i++].revents;
        run_watches();
    }
    run_timers();
}
