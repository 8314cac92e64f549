/* A plugin that misbehaves in the way that CONDUCT names. */
#include <mulligan/policy.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum conduct {
    ERROR,
    BAD_ACTION,
    BAD_DELAY,
    UNTERMINATED,
    CRASH,
    ABORT,
    EXIT,
    HANG,
    HOG,
    NOISE,
    BABBLE,
    FICKLE,
    CRASHING_CONSTRUCTOR,
    CRASHING_OPEN,
    FAILING_OPEN,
    CRASHING_CLOSE,
    WRONG_MAJOR,
    NEWER_MINOR,
    SHORT_TABLE,
    NO_SYMBOL
};

static const enum conduct conduct = CONDUCT;

static void crash_if(enum conduct when)
{
    if (conduct == when)
        raise(SIGSEGV);
}

__attribute__((constructor)) static void construct(void)
{
    crash_if(CRASHING_CONSTRUCTOR);
}

static int open_misfit(const struct mulligan_setup *setup, void **state)
{
    (void)setup;
    (void)state;
    crash_if(CRASHING_OPEN);
    return conduct == FAILING_OPEN;
}

static void close_misfit(void *state)
{
    (void)state;
    crash_if(CRASHING_CLOSE);
}

static void hog(void)
{
    static char *volatile held;

    for (size_t size = 1 << 20; size <= (size_t)8 << 30; size *= 2) {
        held = realloc(held, size);
        if (!held)
            abort();
        held[size - 1] = 1;
    }
}

static int evaluate(void *state, const struct mulligan_failure *failure,
                    struct mulligan_decision *decision)
{
    static int calls;

    (void)state;
    (void)failure;
    /* So that a fault which is taken for a decision shows. */
    decision->action = MULLIGAN_FAIL;
    crash_if(CRASH);
    switch (conduct) {
    case ERROR:
        snprintf(decision->reason, sizeof decision->reason, "the backend is down");
        return 1;
    case BAD_ACTION:
        decision->action = 7;
        break;
    case BAD_DELAY:
        decision->delay_ms = -2;
        break;
    case UNTERMINATED:
        memset(decision->reason, 'x', sizeof decision->reason);
        break;
    case ABORT:
        abort();
    case EXIT:
        exit(3);
    case HANG:
        for (;;)
            pause();
    case HOG:
        hog();
        break;
    case NOISE:
        decision->action = MULLIGAN_DEFAULT;
        puts("{\"action\": \"fail\"} noise");
        fputs("noise\n", stderr);
        return fflush(stdout);
    case BABBLE:
        return write(3, "nonsense on the socket", 22) < 0;
    case FICKLE:
        decision->action = calls++ % 2 ? MULLIGAN_RETRY : MULLIGAN_FAIL;
        break;
    default:
        break;
    }
    return 0;
}

#define IS(name) ((1 << CONDUCT & 1 << (name)) != 0)

const struct mulligan_policy mulligan_policy = {
    .abi_major = MULLIGAN_ABI_MAJOR + IS(WRONG_MAJOR),
    .abi_minor = MULLIGAN_ABI_MINOR + IS(NEWER_MINOR),
    .size = IS(SHORT_TABLE) ? offsetof(struct mulligan_policy, options)
                            : sizeof(struct mulligan_policy),
    .name = "misfit",
    .version = "1",
    .open = open_misfit,
    .evaluate = evaluate,
    .close = close_misfit};
