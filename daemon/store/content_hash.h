/* The names of uploads: "sha256:" or "blake2b:", and 256 bits in lower-case hex. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { PT_CONTENT_HASH_TEXT = sizeof "blake2b:" + 64 };

bool pt_content_hash_check(const char *hash, pt_error *err);

typedef struct pt_hasher pt_hasher;

/* Uses the algorithm that `hash` names, which must have passed pt_content_hash_check. Release the
 * hasher with free. */
pt_hasher *pt_hasher_create(const char *hash, pt_error *err);
void pt_hasher_add(pt_hasher *hasher, const void *bytes, size_t size);
void pt_hasher_finish(pt_hasher *hasher, char hash[PT_CONTENT_HASH_TEXT]);
