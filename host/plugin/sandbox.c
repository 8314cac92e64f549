/* Confines the worker with Landlock and seccomp, and reports each system call that is refused. */
#include "plugin/sandbox.h"

#include "build.h"

#include <stddef.h>

#if HAVE_STRICT

#include "proc/install.h"
#include "util/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Rights are numbered bits: Landlock's first version has 13, and the next two add one each. */
static uint64_t all_file_rights(long version)
{
    return (1ULL << (12 + MIN(version, 3))) - 1;
}

/* A path that does not exist needs no rule. */
static bool allow_reading(int rules, const char *path)
{
    struct landlock_path_beneath_attr rule = {.allowed_access = LANDLOCK_ACCESS_FS_READ_FILE,
                                              .parent_fd = open(path, O_PATH | O_CLOEXEC)};
    bool ok;

    if (rule.parent_fd < 0)
        return true;
    ok = syscall(__NR_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
    close(rule.parent_fd);
    return ok;
}

static bool confine_files(void)
{
    static const char *const readable[] = {
        "/lib",           "/lib64",           "/usr/lib",        "/usr/lib64",
        "/usr/local/lib", "/usr/local/lib64", "/etc/ld.so.cache"};
    long version = syscall(__NR_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    struct landlock_ruleset_attr handled = {0};
    char *bundled;
    bool ok;
    int rules;

    if (version < 1)
        return false;
    handled.handled_access_fs = all_file_rights(version);
    rules = (int)syscall(__NR_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0)
        return false;
    /* Where the relocatable archive keeps the libraries of the shipped plugins. */
    bundled = install_path(INSTALL_PRIVATE, "libraries");
    ok = allow_reading(rules, bundled);
    free(bundled);
    for (size_t i = 0; ok && i < LENGTH(readable); i++)
        ok = allow_reading(rules, readable[i]);
    ok = ok && syscall(__NR_landlock_restrict_self, rules, 0) == 0;
    close(rules);
    return ok;
}

/* What computing and talking to the host need. */
static const int harmless[] = {
    SCMP_SYS(read),
    SCMP_SYS(readv),
    SCMP_SYS(pread64),
    SCMP_SYS(write),
    SCMP_SYS(writev),
    SCMP_SYS(lseek),
    SCMP_SYS(close),
    SCMP_SYS(fstat),
    SCMP_SYS(poll),
    SCMP_SYS(ppoll),
    SCMP_SYS(brk),
    SCMP_SYS(mmap),
    SCMP_SYS(munmap),
    SCMP_SYS(mremap),
    SCMP_SYS(mprotect),
    SCMP_SYS(madvise),
    SCMP_SYS(futex),
    SCMP_SYS(sched_yield),
    SCMP_SYS(getrandom),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(clock_getres),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(nanosleep),
    SCMP_SYS(clock_nanosleep),
    SCMP_SYS(pause),
    SCMP_SYS(getpid),
    SCMP_SYS(getppid),
    SCMP_SYS(gettid),
    SCMP_SYS(getuid),
    SCMP_SYS(geteuid),
    SCMP_SYS(getgid),
    SCMP_SYS(getegid),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(sigaltstack),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
    SCMP_SYS(restart_syscall),
};

/* What only loading needs. Before glibc 2.33, the loader calls stat. */
static const int loading[] = {SCMP_SYS(stat), SCMP_SYS(newfstatat), SCMP_SYS(seccomp)};

static bool add_rules(scmp_filter_ctx filter, uint32_t action, const int *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (seccomp_rule_add(filter, action, calls[i], 0) != 0)
            return false;
    return true;
}

/*
 * A refused call raises SIGSYS, whose handler reports it and has it fail with EPERM. That needs the
 * machine's registers; where we do not know them, the call only fails.
 */
#if defined(__x86_64__)
#define DENY SCMP_ACT_TRAP
#define RESULT(context) ((context)->uc_mcontext.gregs[REG_RAX])
#define SECOND_ARGUMENT(context) ((context)->uc_mcontext.gregs[REG_RSI])
#elif defined(__aarch64__)
#define DENY SCMP_ACT_TRAP
#define RESULT(context) ((context)->uc_mcontext.regs[0])
#define SECOND_ARGUMENT(context) ((context)->uc_mcontext.regs[1])
#else
#define DENY SCMP_ACT_ERRNO(EPERM)
#define RESULT(context) ((context)->uc_flags)
#define SECOND_ARGUMENT(context) 0
#endif

static denial_handler *report_denial;

/* path is its second argument, whatever that is. */
static void describe_call(char what[DENIAL_MAX], int call, const char *path)
{
    static const struct {
        int call;
        bool has_path;
        const char *what;
    } known[] = {
        {SCMP_SYS(openat), true, "open "},
        {SCMP_SYS(newfstatat), true, "stat "},
        {SCMP_SYS(statx), true, "stat "},
        {SCMP_SYS(socket), false, "open a socket"},
        {SCMP_SYS(clone), false, "start a thread or a process"},
        {SCMP_SYS(clone3), false, "start a thread or a process"},
        {SCMP_SYS(vfork), false, "start a thread or a process"},
        {SCMP_SYS(execve), false, "run a program"},
        {SCMP_SYS(pipe2), false, "make a pipe"},
        {SCMP_SYS(kill), false, "send a signal"},
        {SCMP_SYS(sched_getaffinity), false, "count the processors"},
    };

    for (size_t i = 0; i < LENGTH(known); i++) {
        if (known[i].call == call) {
            snprintf(what, DENIAL_MAX, "%s%s", known[i].what,
                     known[i].has_path && path ? path : "");
            return;
        }
    }
    snprintf(what, DENIAL_MAX, "make system call %d", call);
}

static void on_denial(int number, siginfo_t *info, void *data)
{
    ucontext_t *context = data;
    int saved_errno = errno;
    char what[DENIAL_MAX];

    (void)number;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    describe_call(what, info->si_syscall, (const char *)SECOND_ARGUMENT(context));
    report_denial(what);
    RESULT(context) = -EPERM;
    errno = saved_errno;
}

static void catch_denials(denial_handler *handler)
{
    struct sigaction action = {.sa_sigaction = on_denial, .sa_flags = SA_SIGINFO};

    report_denial = handler;
    sigaction(SIGSYS, &action, NULL);
}

/*
 * A SIGSYS that is blocked or not handled would kill the worker, and libc blocks all signals while
 * it starts a thread. So blocking signals, and handling this one, succeed and do nothing.
 */
static bool add_signal_rules(scmp_filter_ctx filter)
{
    const uint32_t pretend = SCMP_ACT_ERRNO(0);
    const struct {
        uint32_t action;
        int call;
        struct scmp_arg_cmp condition;
    } rules[] = {
        {pretend, SCMP_SYS(rt_sigaction), SCMP_A0(SCMP_CMP_EQ, SIGSYS, 0)},
        {SCMP_ACT_ALLOW, SCMP_SYS(rt_sigaction), SCMP_A0(SCMP_CMP_NE, SIGSYS, 0)},
        {pretend, SCMP_SYS(rt_sigprocmask), SCMP_A0(SCMP_CMP_NE, SIG_UNBLOCK, 0)},
        {SCMP_ACT_ALLOW, SCMP_SYS(rt_sigprocmask), SCMP_A0(SCMP_CMP_EQ, SIG_UNBLOCK, 0)},
    };

    for (size_t i = 0; i < LENGTH(rules); i++)
        if (seccomp_rule_add(filter, rules[i].action, rules[i].call, 1, rules[i].condition) != 0)
            return false;
    return true;
}

static const char *install(scmp_filter_ctx filter, bool complete)
{
    /* no_new_privs is set already, and the second filter could not call prctl(). */
    complete = complete && seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0) == 0 &&
               seccomp_load(filter) == 0;
    seccomp_release(filter);
    return complete ? NULL
                    : "this kernel cannot enforce sandbox = strict: it refuses seccomp filters";
}

const char *sandbox_enter(denial_handler *handler)
{
    struct scmp_arg_cmp self = SCMP_A0(SCMP_CMP_EQ, getpid(), 0);
    struct scmp_arg_cmp reading =
        SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC | O_PATH, O_RDONLY);
    scmp_filter_ctx filter;

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !confine_files())
        return "this kernel cannot enforce sandbox = strict: it lacks Landlock (Linux 5.13)";
    catch_denials(handler);
    filter = seccomp_init(DENY);
    return install(
        filter, filter && add_rules(filter, SCMP_ACT_ALLOW, harmless, LENGTH(harmless)) &&
                    add_signal_rules(filter) &&
                    add_rules(filter, SCMP_ACT_ALLOW, loading, LENGTH(loading)) &&
                    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1, reading) == 0 &&
                    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1, self) == 0);
}

const char *sandbox_tighten(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    return install(filter, filter && add_rules(filter, DENY, loading, LENGTH(loading)) &&
                               seccomp_rule_add(filter, DENY, SCMP_SYS(openat), 0) == 0);
}

#else

const char *sandbox_enter(denial_handler *handler)
{
    (void)handler;
    return "this mulligan was built without sandbox = strict, which needs libseccomp";
}

const char *sandbox_tighten(void)
{
    return sandbox_enter(NULL);
}

#endif
