#include "tests/fuzz/service.h"

#include "daemon/net/session.h"
#include "tests/fuzz/scenes.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_SAMPLES = 200 }; /* A request that renders more than this is cancelled. */

pt_service fuzz_service;
static uv_loop_t loop;
static pt_session session;
static pt_buffer line, *wanted_file;
static size_t replies;

/* Whatever the request was, the reply is one line of JSON, and never an `internal` error. */
static void check_line(void) {
    pt_error err;
    cJSON *json = pt_json_parse(line.data, line.size, &err);
    REQUIRE_OK(json, err);
    const cJSON *data = pt_json_get(pt_json_get(json, "error"), "data");
    if (pt_json_is(data, "kind", "internal") || memchr(line.data, '\n', line.size))
        fuzz_fail(__FILE__, __LINE__, "a good reply", line.data);
    replies += !pt_json_get(json, "method");
    cJSON_Delete(json);
    pt_buffer_free(&line);
}

static void send_fragment(pt_session *s, pt_buffer *bytes, pt_fragment fragment) {
    replies += s->finished;
    pt_buffer *to = fragment == PT_FRAGMENT_BYTES ? wanted_file : &line;
    if (to)
        pt_buffer_append(to, pt_buffer_text(bytes), bytes->size);
    pt_buffer_free(bytes);
    if (fragment == PT_FRAGMENT_LAST_TEXT)
        check_line();
}

static bool is_congested(const pt_session *s) {
    (void)s;
    return false;
}

static void wake(pt_session *s) {
    (void)s;
    uv_stop(&loop);
}

static void connect_again(void) {
    static const pt_session_callbacks callbacks = {
        .send = send_fragment, .is_congested = is_congested, .wake = wake};
    if (session.service) {
        pt_session_hang_up(&session);
        pt_session_free(&session);
    }
    pt_session_init(&session, &fuzz_service, &callbacks, NULL);
    pt_buffer_free(&line);
}

static void stopped(void *owner) {
    (void)owner;
}

void fuzz_service_start(void) {
    static pt_registry_limits limits = {
        .max_scenes = 2, .max_views = 2, .max_pixels = 48, .reply_quota_bytes = 1 << 20};
    static char state[PATH_MAX];
    pt_error err;
    limits.import = fuzz_policy;
    snprintf(state, sizeof state, "%s/state", fuzz_policy.roots[0]);
    REQUIRE(mkdir(state, 0700) == 0 && uv_loop_init(&loop) == 0);
    fuzz_service =
        (pt_service){.uploads = pt_uploads_create(&loop, state, NULL, 1 << 16, 1 << 20, &err),
                     .limits = cJSON_CreateObject(),
                     .stop = stopped};
    REQUIRE_OK(fuzz_service.uploads &&
                   pt_service_init(&fuzz_service, &loop, fuzz_device, state, &limits, &err),
               err);
    connect_again();
}

/* A session that wakes stops the loop, so one run is not enough. */
static void run_dry(void) {
    do
        uv_run(&loop, UV_RUN_DEFAULT);
    while (uv_loop_alive(&loop));
}

void fuzz_service_stop(void) {
    pt_service_shut_down(&fuzz_service, false);
    run_dry();
    pt_service_destroy(&fuzz_service);
    run_dry();
    pt_uploads_destroy(fuzz_service.uploads);
    cJSON_Delete((cJSON *)fuzz_service.limits);
    uv_loop_close(&loop);
}

/* Zeros stand for the raw bytes that a request announces. */
static void supply_payload(void) {
    enum { MAX_PAYLOAD = 1 << 12 };
    static const char zeros[MAX_PAYLOAD];
    if (session.payload.size > MAX_PAYLOAD)
        pt_session_refuse_payload(&session, &(pt_error){.kind = PT_E_LIMIT, .message = "too long"});
    else
        pt_buffer_append(&session.payload.bytes, zeros, session.payload.size);
    session.payload_is_pending = false;
}

pt_error_kind fuzz_call(const char *text, size_t size, pt_buffer *file) {
    uint64_t sample_limit = fuzz_service.counters.samples + MAX_SAMPLES;
    bool hung_up = false;
    wanted_file = file;
    replies = session.outcome = PT_OK;
    pt_session_receive(&session, text, size);
    while (session.busy || (!hung_up && !session.finished && pt_session_has_more(&session))) {
        if (!session.busy && pt_session_awaits_payload(&session)) {
            supply_payload();
        } else if (!session.busy) {
            pt_session_continue(&session);
            fuzz_service.draining = false; /* `shutdown` would end the run. */
        } else if (session.call.kind && fuzz_service.counters.samples > sample_limit) {
            hung_up = true;
            pt_call_cancel(&session.call,
                           &(pt_error){.kind = PT_E_CANCELLED, .message = "it takes long"});
        } else {
            pt_peer_offer(&session.peer);
            uv_run(&loop, UV_RUN_ONCE);
        }
    }
    /* Only a notification has no reply, and that has the key "jsonrpc", perhaps with escapes. */
    REQUIRE(replies == 1 || hung_up ||
            (!replies && (memmem(text, size, "jsonrpc", 7) || memchr(text, '\\', size))));
    pt_error_kind outcome = hung_up ? PT_E_CANCELLED : session.outcome;
    wanted_file = NULL;
    pt_peer_offer(&session.peer);
    if (hung_up || session.finished)
        connect_again();
    return outcome;
}

void fuzz_service_reset(void) {
    connect_again();
    pt_registry_clear(&fuzz_service.registry);
    uv_unref((uv_handle_t *)&fuzz_service.timer);
    run_dry();
    uv_ref((uv_handle_t *)&fuzz_service.timer);
    REQUIRE(pt_list_empty(&fuzz_service.jobs) &&
            !pt_cache_measure(fuzz_service.registry.cache).resources);
    pt_buffer saved = {0};
    pt_error err;
    REQUIRE_OK(pt_checkpoint_directory_list(&fuzz_service.checkpoints.named, &saved, &err), err);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(saved, pt_checkpoint_entry); i++)
        REQUIRE_OK(pt_checkpoint_directory_remove(&fuzz_service.checkpoints.named,
                                                  PT_ITEMS(saved, pt_checkpoint_entry)[i].name,
                                                  &err),
                   err);
    pt_buffer_free(&saved);
}
