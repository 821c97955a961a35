/* fuzzer --target=NAME [--seconds=N] [libFuzzer's flags] FOLDER...
 * The seconds are the processor's, so a busy machine does not shorten the run. */
#include "tests/fuzz/fuzz.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

static const fuzz_target targets[] = {FUZZ_TARGETS(FUZZ_ENTRY)}, *target;
static fuzz_mutator mutator;
static double seconds;

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    for (int i = 1; i < *argc; i++) {
        const char *flag = (*argv)[i];
        if (strncmp(flag, "--seconds=", 10) == 0)
            seconds = strtod(flag + 10, NULL);
        for (size_t t = 0; strncmp(flag, "--target=", 9) == 0 && t < PT_COUNT(targets); t++)
            target = strcmp(flag + 9, targets[t].name) == 0 ? &targets[t] : target;
    }
    if (!target) {
        fprintf(stderr, "The target must be one of:");
        for (size_t t = 0; t < PT_COUNT(targets); t++)
            fprintf(stderr, " %s", targets[t].name);
        fprintf(stderr, "\n");
        exit(2);
    }
    fuzz_start();
    fuzz_mutator_init(&mutator, target->name);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_run(target, (const char *)data, size);
    double used = (double)clock() / CLOCKS_PER_SEC;
    if (seconds > 0 && used > seconds) {
        fprintf(stderr, "%s: nothing found in %.0f seconds\n", target->name, used);
        fuzz_stop();
        raise(SIGUSR1); /* libFuzzer prints its figures and exits. */
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    uint64_t random = seed;
    bool is_json = size && (data[0] == '{' || data[0] == '[') && target->run != fuzz_framing;
    if (fuzz_random(&random, is_json ? 10 : 2) == 0)
        return LLVMFuzzerMutate(data, size, most);
    pt_buffer input = {0};
    pt_buffer_append(&input, data, size);
    fuzz_mutate(&mutator, &input, &random);
    size = PT_MIN(input.size, most);
    memcpy(data, pt_buffer_text(&input), size);
    pt_buffer_free(&input);
    return size;
}
