/* The file in which the child's reply grows. Any thread may add an array to it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int descriptor;
    atomic_uint_least64_t size;
    atomic_bool failed; /* A failed write sticks, so check once at the end. */
} pt_reply_store;

/* Returns the offset of the data, a multiple of 64, as a number for the JSON manifest. */
double pt_reply_store_add(pt_reply_store *store, const void *data, size_t size);
/* The same on all cores if the data is large, for a caller that is not in a parallel loop. */
double pt_reply_store_add_in_parallel(pt_reply_store *store, const void *data, size_t size);
bool pt_reply_store_read(const pt_reply_store *store, uint64_t offset, void *data, size_t size);
