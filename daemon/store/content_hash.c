#include "daemon/store/content_hash.h"

#include "base/text.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIGEST_BYTES = 32, DIGITS = 2 * DIGEST_BYTES };

struct pt_hasher {
    union {
        crypto_hash_sha256_state sha256;
        crypto_generichash_blake2b_state blake2b;
    };
    bool is_sha256;
};

bool pt_content_hash_check(const char *hash, pt_error *err) {
    bool is_known = pt_starts_with(hash, "sha256:") || pt_starts_with(hash, "blake2b:");
    const char *digits = is_known ? strchr(hash, ':') + 1 : "";
    if (strspn(digits, "0123456789abcdef") == DIGITS && !digits[DIGITS])
        return true;
    return pt_fail(err, PT_E_INVALID_PARAMS,
                   "\"%.100s\" is not \"sha256:\" or \"blake2b:\" and %d lower-case hex digits",
                   hash, DIGITS);
}

pt_hasher *pt_hasher_create(const char *hash, pt_error *err) {
    pt_hasher *hasher = aligned_alloc(_Alignof(pt_hasher), sizeof *hasher);
    if (!hasher) {
        pt_error_set(err, PT_E_OUT_OF_MEMORY, "out of host memory for a hash");
        return NULL;
    }
    hasher->is_sha256 = pt_starts_with(hash, "sha256:");
    if (hasher->is_sha256)
        crypto_hash_sha256_init(&hasher->sha256);
    else
        crypto_generichash_blake2b_init(&hasher->blake2b, NULL, 0, DIGEST_BYTES);
    return hasher;
}

void pt_hasher_add(pt_hasher *hasher, const void *bytes, size_t size) {
    if (hasher->is_sha256)
        crypto_hash_sha256_update(&hasher->sha256, bytes, size);
    else
        crypto_generichash_blake2b_update(&hasher->blake2b, bytes, size);
}

void pt_hasher_finish(pt_hasher *hasher, char hash[PT_CONTENT_HASH_TEXT]) {
    unsigned char digest[DIGEST_BYTES];
    char digits[DIGITS + 1];
    if (hasher->is_sha256)
        crypto_hash_sha256_final(&hasher->sha256, digest);
    else
        crypto_generichash_blake2b_final(&hasher->blake2b, digest, sizeof digest);
    snprintf(hash, PT_CONTENT_HASH_TEXT, "%s:%s", hasher->is_sha256 ? "sha256" : "blake2b",
             sodium_bin2hex(digits, sizeof digits, digest, sizeof digest));
}
