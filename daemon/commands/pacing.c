#include "daemon/commands/pacing.h"

#include <math.h>

/* The first frame is small, so that its round trip is nearly all latency. */
static const double FIRST_BYTES = 6000, MIN_BYTES = 2000;
/* The seconds that a frame may add to the round trip, in its own transfer and in waiting behind
 * others. */
static const double TARGET_DELAY = 0.035;

pt_pacing pt_pacing_start(void) {
    return (pt_pacing){.round_trip = INFINITY, .budget = FIRST_BYTES};
}

void pt_pacing_sent(pt_pacing *pacing, size_t bytes, double now) {
    pacing->sent++;
    pacing->flights[pacing->sent % PT_MAX_IN_FLIGHT].time = now;
    pacing->flights[pacing->sent % PT_MAX_IN_FLIGHT].bytes = (double)bytes;
}

void pt_pacing_confirm(pt_pacing *pacing, uint64_t sequence, double now) {
    if (sequence <= pacing->confirmed)
        return;
    pacing->confirmed = sequence;
    if (pacing->sent - sequence >= PT_MAX_IN_FLIGHT)
        return;
    double bytes = pacing->flights[sequence % PT_MAX_IN_FLIGHT].bytes,
           trip = now - pacing->flights[sequence % PT_MAX_IN_FLIGHT].time;
    pacing->round_trip = fmin(pacing->round_trip, trip);
    double delay = trip - pacing->round_trip;
    /* The size at which this frame would have met the target, if delay is in proportion to size. */
    double fitting = bytes * TARGET_DELAY / fmax(delay, 1e-3);
    /* A delay near zero says little of the bandwidth, so growth is capped: at double this frame, or
     * at what would meet the target even if the whole trip had been transfer. */
    double cap = bytes * fmax(2, TARGET_DELAY / fmax(trip, 1e-4));
    if (fitting < pacing->budget && delay > TARGET_DELAY)
        pacing->budget = fmax(fitting, pacing->budget / 4);
    else
        pacing->budget = fmax(pacing->budget, fmin(fitting, cap));
    pacing->budget = fmax(pacing->budget, MIN_BYTES);
}
