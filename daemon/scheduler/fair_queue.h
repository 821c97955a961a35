/* The choice of who gets the device next. It has no clock and knows no renderer: its caller lists
 * the work that waits, asks which goes first, and charges the time that the work took.
 *
 * The method is EEVDF (Stoica and Abdel-Wahab 1995, "Earliest Eligible Virtual Deadline First"). A
 * flow's virtual time is the device time that it has used, over its weight. The queue's virtual
 * time is what each flow would have under perfect sharing. Work is eligible while its flow is not
 * ahead of the queue, and the eligible work that would end soonest in virtual time goes first. */
#pragma once

#include "base/list.h"

#include <stdint.h>

enum { PT_LOWEST_PRIORITY = -10, PT_HIGHEST_PRIORITY = 10 };

/* In seconds. A slice is short while the device is shared, so that no one waits long. Slices grow
 * in a long render that is alone, where their idle tails cost throughput. */
#define PT_SHORTEST_SLICE 0.010
#define PT_LONGEST_SLICE 0.040

/* The work of one account at one priority. */
typedef struct {
    double virtual_time;
    uint64_t round; /* The last of the queue's rounds in which the flow had work. */
} pt_flow;

/* Whoever is charged for device time: a connection or a view. Each priority is a flow of its own,
 * so that the debt of a slow job at a low priority does not delay the owner's urgent one. Starts
 * zeroed. */
typedef struct {
    pt_flow flows[PT_HIGHEST_PRIORITY - PT_LOWEST_PRIORITY + 1];
} pt_account;

typedef enum {
    PT_IN_TURN,
    PT_BRIEF,      /* Expected to take next to no time, as most readbacks do. */
    PT_HEAD_START, /* A client waits for a first frame, which may borrow from its later share. */
    PT_AT_ONCE,    /* Goes before all other kinds. It is charged all the same. */
} pt_urgency;

/* Work that wants a turn on the device. */
typedef struct {
    pt_list link;
    pt_account *account;
    int priority; /* Each step doubles the weight. */
    pt_urgency urgency;
    /* How much of the device the turn needs, in the units of pt_fair_queue_choose's `room`. */
    double size;
    bool is_running; /* It has a turn now, so it only counts towards the shares. */
    bool is_view;    /* For the caller: the work is a view's, and not a readback's. */
} pt_candidate;

/* Starts zeroed. */
typedef struct {
    double virtual_time;
    uint64_t round;
    double total_weight; /* Of the flows that had work in this round. */
    bool all_in_credit;  /* Each of those flows was behind the queue. */
} pt_fair_queue;

/* Begins a round with this list of pt_candidate. A flow that had no work in the last round keeps
 * its debt, but has saved up no credit. */
void pt_fair_queue_begin_round(pt_fair_queue *queue, const pt_list *candidates);
/* The round's next work; of equals, the first in the list. NULL if there is none, or if it needs
 * more than `room`: smaller work may not pass it, or it might never find the device free. */
pt_candidate *pt_fair_queue_choose(const pt_fair_queue *queue, const pt_list *candidates,
                                   double room);
/* Charges device time to a flow. The flow need not have work in this round. */
void pt_fair_queue_charge(pt_fair_queue *queue, pt_account *account, int priority, double seconds);
