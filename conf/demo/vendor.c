/* A third party's policy with a bug: it crashes whenever it is asked. */
#include <mulligan/policy.h>

#include <signal.h>

static int evaluate(void *state, const struct mulligan_failure *failure,
                    struct mulligan_decision *decision)
{
    (void)state;
    (void)failure;
    (void)decision;
    return raise(SIGSEGV);
}

MULLIGAN_POLICY(.name = "vendor", .version = "1.0.0", .evaluate = evaluate);
