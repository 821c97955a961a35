/* Each target on its seeds, on the inputs that once broke it, and on changes made from a fixed
 * seed. An argument is another seed for those changes. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/testing.h"

#include <stdlib.h>

static uint64_t first_seed;

static bool run(const fuzz_target *target, const pt_buffer *input) {
    /* An abort leaves this behind, to give to the fuzzer. */
    fuzz_write("last-input", input->data, input->size);
    return fuzz_run(target, pt_buffer_text(input), input->size);
}

static void check_target(void **state) {
    const fuzz_target *target = *state;
    fuzz_mutator mutator;
    fuzz_mutator_init(&mutator, target->name);
    const fuzz_file *seeds = PT_ITEMS(mutator.seeds, fuzz_file);
    uint32_t count = PT_ITEM_COUNT(mutator.seeds, fuzz_file), accepted = 0;
    for (const fuzz_file *seed = seeds; seed < seeds + count; seed++)
        if (run(target, &seed->bytes) != (strncmp(seed->name, "refused", 7) != 0))
            fail_msg("the seed %s does not do as its name says", seed->name);
    uint64_t random = first_seed;
    for (unsigned round = 0; round < target->rounds; round++) {
        pt_buffer input = {0};
        const pt_buffer *seed = &seeds[fuzz_random(&random, count)].bytes;
        pt_buffer_append(&input, seed->data, seed->size);
        for (size_t changes = 1 + fuzz_random(&random, 3); changes; changes--)
            fuzz_mutate(&mutator, &input, &random);
        accepted += run(target, &input);
        pt_buffer_free(&input);
    }
    fuzz_mutator_free(&mutator);
    /* Or else the changes test only the first check, or none. */
    assert_in_range(accepted, target->rounds / 20, target->rounds - 1);
}

int main(int argc, char **argv) {
    static fuzz_target targets[] = {FUZZ_TARGETS(FUZZ_ENTRY)};
    struct CMUnitTest tests[PT_COUNT(targets)];
    for (size_t i = 0; i < PT_COUNT(targets); i++)
        tests[i] = (struct CMUnitTest){targets[i].name, check_target, .initial_state = &targets[i]};
    first_seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    fuzz_start();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fuzz_stop();
    return failures;
}
