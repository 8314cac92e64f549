/* Starts a process with vfork's speed, and finds programs in PATH. */
#include "proc/spawn.h"

#include "proc/loop.h"
#include "proc/procfs.h"
#include "proc/tag.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHANNEL_FD 3
#define STACK_SIZE 65536

/* What the child needs, prepared by the parent. */
struct child_setup {
    const struct spawn *spawn;
    const char *const *env;
    int null;
    int tag_limit;    /* or -1 */
    uint64_t ignored; /* a bit for each signal that we were started to ignore */
    int_array to_close;
    int cause; /* errno, if the child could not exec */
};

static uint64_t ignored_signals(void)
{
    struct sigaction action;
    uint64_t ignored = 0;

    for (int number = 1; number < SIGSYS; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            ignored |= 1ULL << number;
    return ignored;
}

/* The child. It shares our memory until it execs, so it makes system calls and nothing else. */
__attribute__((no_sanitize("address"))) static int child_main(void *data)
{
    struct child_setup *setup = data;
    const struct spawn *spawn = setup->spawn;
    const int streams[] = {spawn->in, spawn->out, spawn->err};

    for (int fd = 0; fd < 3; fd++) {
        int source = streams[fd] == SPAWN_NULL ? setup->null : streams[fd];

        if (source != fd && dup2(source, fd) < 0)
            goto failed;
    }
    if (spawn->channel) {
        if (dup2(spawn->channel, CHANNEL_FD) < 0 || fcntl(CHANNEL_FD, F_SETFD, 0) != 0)
            goto failed;
        array_each (fd, &setup->to_close)
            if (*fd != CHANNEL_FD)
                close(*fd);
    }
    if (setup->tag_limit >= 0)
        setrlimit(setup->tag_limit,
                  &(struct rlimit){.rlim_cur = spawn->tag, .rlim_max = RLIM_INFINITY});
    if (!spawn->joined) {
        setsid();
        for (int number = 1; setup->ignored >> number; number++)
            if (setup->ignored >> number & 1)
                signal(number, SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, loop_first_mask(), NULL);
    execve(spawn->program, (char **)spawn->argv, (char **)setup->env);
failed:
    setup->cause = errno;
    return 127;
}

int_array spawn_inherited_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int_array inherited = {0};

    for (int fd; (fd = procfs_next(folder)) >= 0;)
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            array_push(&inherited, fd);
    return inherited;
}

/* A copy of env with the tag in it. It ends in NULL. */
static string_array tagged_environment(const char *const *env, uint64_t tag)
{
    string_array copy = {0};

    for (; *env; env++)
        if (!text_starts(*env, TAGS_VARIABLE "="))
            array_push(&copy, xstrdup(*env));
    array_push(&copy, tag_variable(tag));
    array_push(&copy, NULL);
    return copy;
}

/* posix_spawn(3) cannot set the tag, and pays for a new stack and a sigaction call a signal. */
pid_t spawn_start(const struct spawn *spawn)
{
    static _Alignas(16) char stack[STACK_SIZE];
    static int null = -1;
    static uint64_t ignored;
    struct child_setup setup = {.spawn = spawn, .env = spawn->env, .tag_limit = -1};
    string_array tagged = {0};
    pid_t pid;

    if (null < 0) {
        ignored = ignored_signals();
        null = open("/dev/null", O_RDWR | O_CLOEXEC);
        if (null < 0)
            return -1;
    }
    setup.null = null;
    setup.ignored = ignored;
    if (spawn->channel)
        setup.to_close = spawn_inherited_descriptors();
    if (spawn->tag)
        setup.tag_limit = tag_limit();
    if (spawn->tag && setup.tag_limit < 0) {
        tagged = tagged_environment(spawn->env, spawn->tag);
        setup.env = (const char **)tagged.items;
    }
    pid = clone(child_main, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &setup);
    if (pid < 0)
        setup.cause = errno;
    string_array_finish(&tagged);
    free(setup.to_close.items);
    errno = setup.cause;
    return setup.cause ? -1 : pid; /* the loop reaps a child that failed */
}
