#include "daemon/commands/pacing.h"

#include <math.h>

/* The first frame is small, so that its round trip is nearly all latency. */
static const double FIRST_BYTES = 6000, LEAST_BYTES = 2000;
/* What a frame may add to the round trip, in its own transfer and in waiting behind others. */
static const double TARGET_DELAY = 0.035;

pt_pacing pt_pacing_start(void) {
    return (pt_pacing){.round_trip = INFINITY, .budget = FIRST_BYTES};
}

void pt_pacing_sent(pt_pacing *pacing, size_t bytes, double now) {
    pacing->sent++;
    pacing->flights[pacing->sent % PT_MOST_IN_FLIGHT].time = now;
    pacing->flights[pacing->sent % PT_MOST_IN_FLIGHT].bytes = (double)bytes;
}

void pt_pacing_confirm(pt_pacing *pacing, uint64_t sequence, double now) {
    if (sequence <= pacing->confirmed)
        return;
    pacing->confirmed = sequence;
    if (pacing->sent - sequence >= PT_MOST_IN_FLIGHT)
        return;
    double bytes = pacing->flights[sequence % PT_MOST_IN_FLIGHT].bytes,
           trip = now - pacing->flights[sequence % PT_MOST_IN_FLIGHT].time;
    pacing->round_trip = fmin(pacing->round_trip, trip);
    /* A whole trip is the most that the transfer can have taken, and beyond that it may double. */
    double fitting = bytes * TARGET_DELAY / fmax(trip - pacing->round_trip, 1e-3);
    double proven = bytes * fmax(2, TARGET_DELAY / fmax(trip, 1e-4));
    pacing->budget = fmax(fitting < pacing->budget && trip - pacing->round_trip > TARGET_DELAY
                              ? fmax(fitting, pacing->budget / 4)
                              : fmax(pacing->budget, fmin(fitting, proven)),
                          LEAST_BYTES);
}
