#include "daemon/scheduler/fair_queue.h"

#include <math.h>

/* In seconds of device time. */
static const double HEAD_START = 0.080;
/* A flow gains credit when others leave in debt. It keeps only so much, or it could later hold the
 * device against a newcomer. This must be more than a head start and a slice, which is how far
 * behind a flow has to fall to pass an endless series of first frames. */
static const double MAX_CREDIT = 0.100;

static double weight_of(int priority) {
    return ldexp(1, priority);
}

static pt_flow *flow_of(pt_account *account, int priority) {
    return &account->flows[priority - PT_LOWEST_PRIORITY];
}

static bool is_in_round(const pt_flow *flow, uint64_t round) {
    return flow->round && flow->round == round;
}

void pt_fair_queue_begin_round(pt_fair_queue *queue, const pt_list *candidates) {
    uint64_t last_round = queue->round++;
    double least = INFINITY, most = -INFINITY;
    queue->total_weight = 0;
    PT_LIST_EACH (link, candidates) {
        const pt_candidate *candidate = PT_OWNER(link, pt_candidate, link);
        pt_flow *flow = flow_of(candidate->account, candidate->priority);
        if (is_in_round(flow, queue->round))
            continue;
        double weight = weight_of(candidate->priority);
        double credit = is_in_round(flow, last_round) ? MAX_CREDIT / weight : 0;
        flow->virtual_time = fmax(flow->virtual_time, queue->virtual_time - credit);
        flow->round = queue->round;
        queue->total_weight += weight;
        least = fmin(least, flow->virtual_time);
        most = fmax(most, flow->virtual_time);
    }
    /* The device does not idle because everyone is in debt. */
    if (least < INFINITY)
        queue->virtual_time = fmax(queue->virtual_time, least);
    queue->all_in_credit = most < queue->virtual_time;
}

/* The candidate's virtual deadline, or INFINITY if it is not eligible. */
static double deadline_of(const pt_fair_queue *queue, const pt_candidate *candidate) {
    if (candidate->urgency == PT_AT_ONCE)
        return -INFINITY;
    double start = flow_of(candidate->account, candidate->priority)->virtual_time;
    double weight = weight_of(candidate->priority);
    double debt = (start - queue->virtual_time) * weight;
    if (candidate->urgency == PT_HEAD_START && debt < HEAD_START)
        return fmin(start, queue->virtual_time) - HEAD_START / queue->total_weight;
    if (debt > 0)
        return INFINITY;
    return candidate->urgency == PT_IN_TURN ? start + PT_SHORTEST_SLICE / weight : start;
}

pt_candidate *pt_fair_queue_choose(const pt_fair_queue *queue, const pt_list *candidates,
                                   double room) {
    pt_candidate *best = NULL;
    double earliest = INFINITY;
    PT_LIST_EACH (link, candidates) {
        pt_candidate *candidate = PT_OWNER(link, pt_candidate, link);
        double deadline = candidate->is_running ? INFINITY : deadline_of(queue, candidate);
        if (deadline < earliest) {
            earliest = deadline;
            best = candidate;
        }
    }
    return best && best->size <= room ? best : NULL;
}

void pt_fair_queue_charge(pt_fair_queue *queue, pt_account *account, int priority, double seconds) {
    pt_flow *flow = flow_of(account, priority);
    if (!is_in_round(flow, queue->round))
        flow->virtual_time = fmax(flow->virtual_time, queue->virtual_time);
    else if (!queue->all_in_credit) /* Credit against flows that have left is spent first. */
        queue->virtual_time += seconds / queue->total_weight;
    flow->virtual_time += seconds / weight_of(priority);
}
