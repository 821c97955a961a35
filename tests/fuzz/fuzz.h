/* Each parser as a function of bytes, which aborts where a property does not hold. libFuzzer drives
 * them in fuzzer.c, and a generator with a fixed seed in test_properties.c.
 *
 * Most inputs are lines of JSON, and then maybe a zero byte and binary data. */
#pragma once

#include "daemon/import/importer.h"

#include <string.h>

/* The name, which is also that of its folder of seeds, and its rounds in the quick test. */
#define FUZZ_TARGETS(X)                                                                            \
    X(framing, 2000)                                                                               \
    X(requests, 150)                                                                               \
    X(documents, 300)                                                                              \
    X(gltf, 300)                                                                                   \
    X(checkpoints, 100)                                                                            \
    X(reply, 300)                                                                                  \
    X(formats, 500)                                                                                \
    X(images, 3000)                                                                                \
    X(interchange, 1000)

/* These return whether the input was accepted. */
#define FUZZ_DECLARE(name, rounds) bool fuzz_##name(const char *data, size_t size);
FUZZ_TARGETS(FUZZ_DECLARE)

typedef struct {
    const char *name;
    bool (*run)(const char *data, size_t size);
    unsigned rounds;
} fuzz_target;

#define FUZZ_ENTRY(name, rounds) {#name, fuzz_##name, rounds},

_Noreturn void fuzz_fail(const char *file, int line, const char *claim, const char *detail);
#define REQUIRE(claim) ((claim) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #claim, ""))
#define REQUIRE_OK(claim, err)                                                                     \
    ((claim) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #claim, (err).message))

/* Below `limit`, which is not 0. */
static inline size_t fuzz_random(uint64_t *state, size_t limit) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    REQUIRE(limit);
    return (size_t)(*state >> 33) % limit;
}

static inline bool fuzz_same(const pt_buffer *a, const pt_buffer *b) {
    return a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

/* ---- world.c ---- */

/* A temporary folder with a copy of the assets, which is the only asset root. */
extern const pt_import_policy fuzz_policy;
void fuzz_start(void);
void fuzz_stop(void);
/* Runs one input, and aborts if that takes too much of the processor's time. */
bool fuzz_run(const fuzz_target *target, const char *data, size_t size);
/* Writes a file in that folder, and gives its path until the next call. */
const char *fuzz_write(const char *name, const void *data, size_t size);
/* While it has any bytes, they are the importer's reply. */
extern pt_buffer fuzz_given_reply;

typedef struct {
    char name[256];
    pt_buffer bytes;
} fuzz_file;

/* Appends a fuzz_file for each in a folder that make_seeds.py has written. */
void fuzz_read_folder(const char *name, pt_buffer *files);
void fuzz_free_files(pt_buffer *files);

/* ---- mutate.c ---- */

/* Takes the next line off the text. */
static inline size_t fuzz_line(const char **text, const char *end) {
    const char *start = *text, *stop = memchr(start, '\n', (size_t)(end - start));
    *text = stop ? stop + 1 : end;
    return (size_t)((stop ? stop : end) - start);
}

typedef struct {
    pt_buffer seeds;   /* fuzz_file */
    cJSON *lines;      /* Of the seeds, and then the words of the schemas. */
    size_t line_count; /* Of the seeds. */
    pt_buffer members; /* All that those hold. */
} fuzz_mutator;

void fuzz_mutator_init(fuzz_mutator *mutator, const char *target);
void fuzz_mutator_free(fuzz_mutator *mutator);
/* One change, mostly of a kind that leaves JSON valid. */
void fuzz_mutate(const fuzz_mutator *mutator, pt_buffer *input, uint64_t *random);
