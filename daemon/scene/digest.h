/* BLAKE2b digests, which identify content: equal digests stand for equal arrays, meshes or cache
 * entries. */
#pragma once

#include <sodium.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
    unsigned char bytes[crypto_generichash_BYTES];
} pt_digest;

typedef crypto_generichash_state pt_digester;

static inline bool pt_same_digest(const pt_digest *a, const pt_digest *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

/* Adds the size too, so that two fields cannot run into each other. */
static inline void pt_digester_add(pt_digester *digester, const void *data, size_t size) {
    crypto_generichash_update(digester, (const unsigned char *)&size, sizeof size);
    if (size)
        crypto_generichash_update(digester, data, size);
}

/* For a value without padding. */
#define PT_DIGESTER_ADD(digester, value) pt_digester_add(digester, &(value), sizeof(value))

static inline void pt_digester_add_text(pt_digester *digester, const char *text) {
    pt_digester_add(digester, text, strlen(text));
}

/* `kind` keeps apart the digests of different things that are made from the same data. */
static inline void pt_digester_begin(pt_digester *digester, const char *kind) {
    crypto_generichash_init(digester, NULL, 0, sizeof(pt_digest));
    pt_digester_add_text(digester, kind);
}

static inline pt_digest pt_digester_finish(pt_digester *digester) {
    pt_digest digest;
    crypto_generichash_final(digester, digest.bytes, sizeof digest.bytes);
    return digest;
}
