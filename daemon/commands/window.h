/* The window of a sweep's or a batch's variants that are under way at once, so that patching,
 * rendering, encoding and sending overlap. The window moves on as its oldest entry is delivered.
 * Loop thread only. */
#pragma once

#include "daemon/commands/frame_request.h"
#include "daemon/registry/load.h"

enum { PT_WINDOW_ENTRIES = 48 };

typedef struct pt_window pt_window;

/* One frame request: for a variant, or for consecutive variants of a batch that share a film. */
typedef struct {
    pt_window *window;
    uint32_t first, count;     /* Of its variants. */
    const cJSON *variant;      /* The first of those; NULL if the request has no `variants`. */
    pt_frame_request *request; /* NULL once the entry has its reply or its error. */
    double samples;            /* That the device has yet to render. */
    double bytes;              /* An estimate of the memory that the entry needs. */
    pt_reply reply;
    pt_error error;
} pt_window_entry;

typedef struct {
    /* Starts the entry with pt_window_render. It may raise `count` from 1 first. */
    bool (*start)(pt_window_entry *entry, pt_error *err);
    /* These three may be NULL. */
    void (*read_back)(pt_window_entry *entry, const pt_frame *frame);
    void (*finished)(pt_window_entry *entry);
    bool (*can_deliver)(const pt_window *window);
    /* Gets the finished entries in order, and may take the reply. A failure ends the request. */
    bool (*deliver)(pt_window_entry *entry, pt_error *err);
    /* Answers the call, and closes the window. `err` is NULL once all has been delivered. */
    void (*end)(pt_window *window, const pt_error *err);
} pt_window_kind;

/* The first member of its owner's struct, which comes from pt_alloc. */
struct pt_window {
    const pt_window_kind *kind;
    pt_call *call;
    pt_encoder *encoder;
    uv_idle_t resume;     /* Active while the window has given way to the loop's other work. */
    bool is_paused;       /* By the owner, who then advances the window again. */
    pt_load *patching;    /* While the request's own patch is applied. */
    pt_named_scene scene; /* A copy of the registry's, whose `shared` the window retains. */
    pt_view_setup setup;  /* That each variant is laid over. */
    cJSON *warnings;      /* That the request's own patch brought, or NULL. */
    const cJSON *next;    /* The first variant that has not been started. */
    uint32_t count, started, delivered; /* Of variants. */
    double samples, bytes;              /* Summed over the entries. */
    uint32_t head, tail; /* Entry i is at i % PT_WINDOW_ENTRIES, for head <= i < tail. */
    pt_window_entry entries[PT_WINDOW_ENTRIES];
};

/* Reads the call's scene, settings and `variants`, and starts on its patch. Close the window even
 * after a failure. */
bool pt_window_open(pt_window *window, const pt_window_kind *kind, pt_encoder *encoder,
                    pt_call *call, pt_error *err);
/* Starts and delivers what it can. Not from inside a handler, which calls pt_window_wake. */
void pt_window_advance(pt_window *window);
/* Advances on the loop's next turn. */
void pt_window_wake(pt_window *window);
/* Abandons the entries, and frees the owner's struct on the loop's next turn. */
void pt_window_close(pt_window *window);
/* For pt_job_kind. */
void pt_window_describe(const void *window, cJSON *progress);

/* Checks a variant against the schema `definition`, and lays it over the setup. */
bool pt_variant_merge(pt_view_setup *setup, const cJSON *variant, const char *definition,
                      pt_error *err);
/* `pictures` is as in pt_frame_request_share_film, or NULL. */
bool pt_window_render(pt_window_entry *entry, const pt_view_setup *setup, const pt_outputs *outputs,
                      pt_buffer *pictures, pt_error *err);
/* The variant if it has `user_data`, and otherwise the request's parameters. */
const cJSON *pt_window_user_data_source(const pt_window *window, const cJSON *variant);
