#include "daemon/commands/render_warnings.h"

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

/* A shape has one form for a whole picture, so its keyframes move nothing within the picture. */
static void check_shapes(const pt_graph *graph, cJSON *list) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(graph->keyed, pt_keyed_element); i++) {
        const pt_keyed_element *keyed = &PT_ITEMS(graph->keyed, pt_keyed_element)[i];
        for (const pt_curve *c = NULL;
             keyed->table == PT_OBJECTS &&
             (c = pt_keyframes_next(keyed->element->keyframes, NULL, c));) {
            if (!c->group && strcmp(c->key, "fit") != 0)
                continue;
            char text[512];
            snprintf(text, sizeof text,
                     "objects.%.200s.keyframes.%s gives no blur and no motion vectors; keyframes "
                     "for the object's translation or scale do",
                     keyed->element->key, c->group ? c->group : c->key);
            pt_json_push(list, cJSON_CreateString(text));
            return;
        }
    }
}

static void check_time(const pt_scene *scene, const pt_settings *settings, cJSON *list) {
    if (settings->timed && scene->graph->timeline.has_keyframes) {
        check_range(scene->graph, settings->time, list);
        pt_timing timing = pt_settings_timing(settings);
        if (pt_motion_step_count(&timing) > 1)
            check_shapes(scene->graph, list);
        const pt_warnings *overridden = &scene->document->warnings_when_timed;
        for (const char *text = NULL; (text = pt_warnings_next(overridden, text));)
            pt_json_push(list, cJSON_CreateString(text));
    }
    if (settings->has_frame && !settings->timed && scene->graph->timeline.has_keyframes)
        pt_json_push(
            list, cJSON_CreateString(
                      "frame only numbers the picture, which shows the rest pose without `time`"));
}

/* Ray visibility rules out light paths. That only adds noise, unless they alone find some light. */
static void check_light_tracing(uint32_t traits, const pt_settings *settings, cJSON *list) {
    enum { CAUSTICS = PT_TRAIT_SPECULAR | PT_TRAIT_UNHITTABLE };
    if (!(traits & PT_TRAIT_RAY_VISIBILITY) || settings->light_tracing == PT_LIGHT_TRACING_NEVER ||
        settings->max_bounces < 2)
        return;
    if ((traits & CAUSTICS) == CAUSTICS)
        pt_json_push(list, cJSON_CreateString(
                               "the scene's `visibility` rules out light tracing, so points, spots "
                               "and suns of no size cast no caustics; use an area light, or set "
                               "light_tracing to \"never\""));
    else if (settings->light_tracing == PT_LIGHT_TRACING_ALWAYS)
        pt_json_push(list, cJSON_CreateString("light_tracing has no effect, since the scene's "
                                              "`visibility` rules it out"));
}

bool pt_add_render_warnings(const pt_scene *scene, const pt_settings *settings, cJSON *list,
                            pt_error *err) {
    check_time(scene, settings, list);
    check_light_tracing(scene->device->rest->kernel.traits, settings, list);
    return pt_json_check(list, err);
}
