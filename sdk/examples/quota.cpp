// A policy in C++: waits out a quota, for longer each time that the module has run into it.
//
//     c++ -shared -fPIC -fvisibility=hidden $(pkg-config --cflags mulligan-sdk) quota.cpp -o
//     quota.so
#include <mulligan/clues.h>
#include <mulligan/policy.h>

#include <exception>
#include <string>

namespace
{

constexpr int64_t minute_ms = 60000;

void decide(const mulligan_failure &failure, mulligan_decision &decision)
{
    mulligan_clues clues;

    mulligan_find_clues(&failure, &clues);
    if (clues.count == 0 || !mulligan_says(&clues.all[0], "quota * exceeded"))
        return;
    const auto times = static_cast<int64_t>(failure.history->own_count) + 1;
    const std::string reason = "over quota, " + std::to_string(times) + " times so far";

    decision.action = MULLIGAN_RETRY;
    decision.delay_ms = times * minute_ms;
    snprintf(decision.reason, sizeof decision.reason, "%s", reason.c_str());
}

// No exception may cross the ABI.
int evaluate(void *, const mulligan_failure *failure, mulligan_decision *decision) noexcept
try {
    decide(*failure, *decision);
    return 0;
} catch (const std::exception &error) {
    snprintf(decision->reason, sizeof decision->reason, "%s", error.what());
    return 1;
}

} // namespace

MULLIGAN_POLICY(.name = "quota", .version = "1.0.0", .summary = "waits out a quota",
                .evaluate = evaluate);
