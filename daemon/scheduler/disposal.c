/* The queue of what is being freed, and of the clients that wait for it. */
#include "daemon/scheduler/disposal.h"

void pt_disposal_begin(pt_disposals *all, pt_disposal *disposal, pt_disposal *cause) {
    if (!disposal->link.next)
        pt_list_append(cause ? &cause->link : &all->queue, &disposal->link);
}

void pt_disposal_end(pt_disposals *all, pt_disposal *disposal) {
    pt_list_remove(&disposal->link);
    while (!pt_list_empty(&all->queue) && PT_OWNER(all->queue.next, pt_disposal, link)->all_gone) {
        pt_disposal *waiter = PT_OWNER(pt_list_shift(&all->queue), pt_disposal, link);
        waiter->all_gone(waiter);
    }
}

void pt_disposals_await(pt_disposals *all, pt_disposal *waiter) {
    pt_list_append(&all->queue, &waiter->link);
}

void pt_disposals_stop_waiting(pt_disposal *waiter) {
    pt_list_remove(&waiter->link);
}
