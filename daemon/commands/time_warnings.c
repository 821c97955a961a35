#include "daemon/commands/time_warnings.h"

#include <stdio.h>

/* A shot often holds its first or last pose for a moment, so this many seconds get no warning. */
static const double HOLD_SECONDS = 1;

static void check_range(const pt_graph *graph, double time, cJSON *list) {
    const pt_timeline *timeline = &graph->timeline;
    bool is_early = time < timeline->start - HOLD_SECONDS;
    bool is_late = time > timeline->duration + HOLD_SECONDS;
    if (timeline->loops || !(is_early || is_late))
        return;
    /* The text does not give the time, so that a client can show it once for many frames. */
    char text[256];
    snprintf(text, sizeof text,
             "the time is more than %g s %s the animation, which runs from %g to %g s, so the "
             "picture shows its %s pose; check the frames and their rate%s",
             HOLD_SECONDS, is_early ? "before" : "after", timeline->start, timeline->duration,
             is_early ? "first" : "last", graph->use_count ? ", or set the object's loop" : "");
    pt_json_push(list, cJSON_CreateString(text));
}

bool pt_add_time_warnings(const pt_scene *scene, const pt_settings *settings, cJSON *list,
                          pt_error *err) {
    if (settings->timed && scene->graph->timeline.has_keyframes) {
        check_range(scene->graph, settings->time, list);
        const pt_warnings *overridden = &scene->document->warnings_when_timed;
        for (const char *text = NULL; (text = pt_warnings_next(overridden, text));)
            pt_json_push(list, cJSON_CreateString(text));
    }
    return pt_json_check(list, err);
}
