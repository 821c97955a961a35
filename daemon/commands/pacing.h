/* How many bytes a subscriber's frame may have, judged by how late its acknowledgements come. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PT_MAX_IN_FLIGHT 64

typedef struct {
    uint64_t sent, confirmed; /* Counts of frames. */
    struct {
        double time, bytes;
    } flights[PT_MAX_IN_FLIGHT]; /* Frame n is at n % PT_MAX_IN_FLIGHT. */
    double round_trip;           /* The shortest so far, in seconds: the link's latency. */
    double budget;               /* The bytes that the next frame may have. */
} pt_pacing;

pt_pacing pt_pacing_start(void);
void pt_pacing_sent(pt_pacing *pacing, size_t bytes, double now);
/* The client has all frames up to `sequence`, which must have been sent. Updates the budget. */
void pt_pacing_confirm(pt_pacing *pacing, uint64_t sequence, double now);
