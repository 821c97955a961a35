/* The scheduler's choice, on a simulated clock: clients ask for turns, and a device runs them. */
#include "daemon/scheduler/fair_queue.h"
#include "tests/unit/testing.h"

typedef struct {
    int priority;
    pt_urgency urgency;
    double turn_seconds;  /* 0 means a slice. */
    double pause_seconds; /* After each turn. Without a pause the client always has work. */
    bool reconnects;      /* Each turn is on a new connection, which has no debt. */
    double asks_at;

    pt_account account;
    pt_candidate candidate;
    double used, longest_wait;
} client;

static client *choose(pt_fair_queue *queue, client *clients, size_t count, double now) {
    pt_list candidates;
    pt_list_init(&candidates);
    for (client *c = clients; c < clients + count; c++) {
        c->candidate =
            (pt_candidate){.account = &c->account, .priority = c->priority, .urgency = c->urgency};
        if (c->asks_at <= now)
            pt_list_append(&candidates, &c->candidate.link);
    }
    pt_fair_queue_begin_round(queue, &candidates);
    pt_candidate *chosen = pt_fair_queue_choose(queue, &candidates, INFINITY);
    assert_true(chosen || pt_list_empty(&candidates));
    return chosen ? PT_OWNER(chosen, client, candidate) : NULL;
}

static void simulate(client *clients, size_t count, double seconds) {
    pt_fair_queue queue = {0};
    for (double now = 0; now < seconds;) {
        client *c = choose(&queue, clients, count, now);
        if (!c) {
            now += 0.001;
            continue;
        }
        double turn = c->turn_seconds > 0 ? c->turn_seconds : PT_SHORTEST_SLICE;
        c->longest_wait = fmax(c->longest_wait, now - c->asks_at);
        c->used += turn;
        now += turn;
        c->asks_at = now + c->pause_seconds;
        pt_fair_queue_charge(&queue, &c->account, c->priority, turn);
        if (c->reconnects)
            c->account = (pt_account){0};
    }
}

TEST(each_step_of_priority_doubles_the_share_whatever_a_turn_takes) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 50; trial++) {
        client clients[6];
        double total_weight = 0;
        for (size_t i = 0; i < PT_COUNT(clients); i++) {
            clients[i] = (client){.priority = (int)(test_random(&seed) * 7) - 3,
                                  .urgency = (pt_urgency)(test_random(&seed) * PT_AT_ONCE),
                                  .turn_seconds = 0.001 + 0.039 * test_random(&seed)};
            total_weight += exp2(clients[i].priority);
        }
        simulate(clients, PT_COUNT(clients), 300);
        for (size_t i = 0; i < PT_COUNT(clients); i++)
            assert_near(clients[i].used / (300 * exp2(clients[i].priority) / total_weight), 1, 0.2);
    }
}

TEST(the_lowest_priority_still_gets_its_share) {
    client clients[] = {{.priority = 0}, {.priority = PT_LOWEST_PRIORITY}};
    simulate(clients, 2, 1025);
    assert_near(clients[1].used, 1, 0.02);
}

TEST(clients_that_reconnect_for_each_request_do_not_take_the_device) {
    for (pt_urgency urgency = PT_IN_TURN; urgency < PT_AT_ONCE; urgency++) {
        client poller = {.urgency = urgency, .turn_seconds = 0.008, .reconnects = true};
        client clients[] = {poller, poller, {0}};
        simulate(clients, 3, 60);
        assert_true(clients[2].used > 0.75 * 60 / 3);
        assert_true(clients[2].longest_wait < 0.2);
    }
}

TEST(a_newcomer_waits_for_one_turn_behind_any_number_of_lower_priorities) {
    client clients[101];
    for (size_t i = 0; i < 100; i++)
        clients[i] = (client){.priority = -8};
    clients[100] = (client){.priority = 0, .asks_at = 0.333, .pause_seconds = 0.777};
    simulate(clients, PT_COUNT(clients), 20);
    assert_true(clients[100].used > 0.2);
    assert_true(clients[100].longest_wait <= 1.01 * PT_SHORTEST_SLICE);
}

TEST(a_brief_readback_waits_for_one_turn_behind_any_number_of_views) {
    client clients[51] = {{.urgency = PT_BRIEF, .turn_seconds = 0.001, .pause_seconds = 0.123}};
    simulate(clients, PT_COUNT(clients), 20);
    assert_true(clients[0].longest_wait <= 1.01 * PT_SHORTEST_SLICE);
}

TEST(a_first_frame_may_borrow_but_not_for_long) {
    client preview = {.urgency = PT_HEAD_START, .asks_at = 1.005};
    client clients[] = {preview, {0}, {0}};
    simulate(clients, 3, 1.005 + 0.05);
    assert_near(clients[0].used, 0.05, 1e-9);
    client longer[] = {preview, {0}, {0}};
    simulate(longer, 3, 31);
    assert_near(longer[0].used, 10, 0.1);
    assert_true(longer[1].longest_wait < 0.15);
}

TEST(a_save_goes_before_the_highest_priority) {
    client clients[] = {
        {.priority = PT_HIGHEST_PRIORITY, .urgency = PT_HEAD_START},
        {.urgency = PT_AT_ONCE, .turn_seconds = 0.5, .pause_seconds = 1.001, .asks_at = 0.005}};
    simulate(clients, 2, 15);
    assert_near(clients[1].used, 5, 0.01);
}

TEST(an_idle_client_saves_up_nothing) {
    client clients[] = {{0}, {.asks_at = 50}};
    simulate(clients, 2, 52);
    assert_near(clients[1].used, 1, 0.02);
    assert_true(clients[0].longest_wait <= 2.01 * PT_SHORTEST_SLICE);
}

TEST(debt_at_one_priority_delays_nothing_at_another) {
    pt_account connection = {0}, view = {0};
    pt_candidate low = {.account = &connection, .priority = PT_LOWEST_PRIORITY},
                 high = {.account = &connection, .priority = 1}, rival = {.account = &view};
    pt_fair_queue queue = {0};
    pt_fair_queue_charge(&queue, &connection, PT_LOWEST_PRIORITY, 0.25);
    pt_list candidates;
    pt_list_init(&candidates);
    pt_list_append(&candidates, &low.link);
    pt_list_append(&candidates, &rival.link);
    pt_fair_queue_begin_round(&queue, &candidates);
    assert_ptr_equal(pt_fair_queue_choose(&queue, &candidates, INFINITY), &rival);
    pt_list_append(&candidates, &high.link);
    pt_fair_queue_begin_round(&queue, &candidates);
    assert_ptr_equal(pt_fair_queue_choose(&queue, &candidates, INFINITY), &high);
}

TEST(small_frames_do_not_pass_work_that_needs_the_whole_device) {
    pt_account sweep = {0}, view = {0};
    pt_candidate running = {.account = &sweep, .size = 10, .is_running = true},
                 small = {.account = &sweep, .size = 10},
                 slice = {.account = &view, .size = INFINITY};
    pt_fair_queue queue = {0};
    pt_list candidates;
    pt_list_init(&candidates);
    pt_list_append(&candidates, &running.link);
    pt_list_append(&candidates, &small.link);
    pt_list_append(&candidates, &slice.link);
    pt_fair_queue_begin_round(&queue, &candidates);
    assert_ptr_equal(pt_fair_queue_choose(&queue, &candidates, 10), &small);
    assert_null(pt_fair_queue_choose(&queue, &candidates, 9));
    pt_fair_queue_charge(&queue, &sweep, 0, 0.002);
    pt_fair_queue_begin_round(&queue, &candidates);
    assert_null(pt_fair_queue_choose(&queue, &candidates, 10));
    assert_ptr_equal(pt_fair_queue_choose(&queue, &candidates, INFINITY), &slice);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_of_priority_doubles_the_share_whatever_a_turn_takes),
        cmocka_unit_test(the_lowest_priority_still_gets_its_share),
        cmocka_unit_test(clients_that_reconnect_for_each_request_do_not_take_the_device),
        cmocka_unit_test(a_newcomer_waits_for_one_turn_behind_any_number_of_lower_priorities),
        cmocka_unit_test(a_brief_readback_waits_for_one_turn_behind_any_number_of_views),
        cmocka_unit_test(a_first_frame_may_borrow_but_not_for_long),
        cmocka_unit_test(a_save_goes_before_the_highest_priority),
        cmocka_unit_test(an_idle_client_saves_up_nothing),
        cmocka_unit_test(debt_at_one_priority_delays_nothing_at_another),
        cmocka_unit_test(small_frames_do_not_pass_work_that_needs_the_whole_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
