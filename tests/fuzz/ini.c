/* Any bytes as a plan and as a chain: an error or a result, and never a crash or a leak. */
#include "fuzz.h"

#include "config/chain_file.h"
#include "config/plan_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct errors errors = {0};
    struct buf text = {0};
    struct chain_file *chain;
    struct plan_file plan;

    plan_file_init(&plan, "plan.ini");
    buf_add(&plan.text, data, size);
    if (plan_file_parse(&plan, &errors))
        array_each (module, &plan.modules)
            REQUIRE(*module->name && module->run && *module->run && module->cpus > 0);
    plan_file_finish(&plan);
    errors_finish(&errors);

    buf_add(&text, data, size);
    chain = chain_file_parse("chain.ini", &text, &errors);
    REQUIRE(errors.count || (chain->order.count && chain->retry.max_attempts > 0));
    chain_file_destroy(chain);
    errors_finish(&errors);
    return 0;
}
