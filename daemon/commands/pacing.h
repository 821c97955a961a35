/* How many bytes a subscriber's frame may have, judged by how late its acknowledgements come. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PT_MOST_IN_FLIGHT 64

typedef struct {
    uint64_t sent, confirmed; /* Counts of frames. */
    struct {
        double time, bytes;
    } flights[PT_MOST_IN_FLIGHT]; /* Frame n is at n modulo the size. */
    double round_trip;            /* The shortest so far. */
    double budget;
} pt_pacing;

pt_pacing pt_pacing_start(void);
void pt_pacing_sent(pt_pacing *pacing, size_t bytes, double now);
/* All frames up to this number, which has been sent. */
void pt_pacing_confirm(pt_pacing *pacing, uint64_t sequence, double now);
