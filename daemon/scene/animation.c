#include "daemon/scene/animation.h"

#include "daemon/scene/links.h"

bool pt_is_animated(const pt_graph_object *object, pt_property property) {
    const pt_tracks *tracks = object->tracks;
    return tracks &&
           (tracks->properties[property].channel || (property == PT_WEIGHTS && tracks->weights));
}

static bool is_driven(const pt_graph_object *object, const pt_channel *channel) {
    const pt_tracks *tracks = object->tracks;
    if (!tracks || channel->morph_target == PT_NO_INDEX)
        return pt_is_animated(object, channel->property);
    return tracks->properties[PT_WEIGHTS].channel ||
           (channel->morph_target < tracks->weight_count &&
            tracks->weights[channel->morph_target].channel);
}

/* Whether an earlier animation already drives something that this animation drives. */
static bool clashes(const pt_graph_object *objects, const pt_graph_use *use,
                    const pt_animation *animation) {
    for (uint32_t i = 0; i < animation->channel_count; i++) {
        const pt_channel *channel = &animation->channels[i];
        if (is_driven(&objects[pt_node_object(use, channel->node)], channel))
            return true;
    }
    return false;
}

static bool bind_track(pt_arena *arena, pt_graph_object *object, pt_track track, pt_error *err) {
    if (!object->tracks)
        object->tracks = pt_arena_alloc(arena, 1, sizeof(pt_tracks), err);
    pt_tracks *tracks = (pt_tracks *)object->tracks;
    if (!tracks)
        return false;
    const pt_channel *channel = track.channel;
    if (channel->morph_target == PT_NO_INDEX) {
        tracks->properties[channel->property] = track;
        object->moves |= channel->property != PT_WEIGHTS;
        return true;
    }
    if (!tracks->weights) {
        tracks->weight_count = pt_morph_target_count(object->object->geometry);
        tracks->weights = pt_arena_alloc(arena, tracks->weight_count, sizeof(pt_track), err);
    }
    if (tracks->weights && channel->morph_target < tracks->weight_count)
        tracks->weights[channel->morph_target] = track;
    return tracks->weights != NULL;
}

static bool bind_channels(pt_links *links, pt_graph_object *objects, const pt_graph_use *use,
                          const pt_animation *animation, double period, pt_error *err) {
    const pt_channel *end = animation->channels + animation->channel_count;
    for (const pt_channel *c = animation->channels; c < end; c++) {
        if (!bind_track(&links->arena, &objects[pt_node_object(use, c->node)],
                        (pt_track){.channel = c, .period = period}, err))
            return false;
        pt_timeline_include(&links->timeline, c->times[0], c->times[c->key_count - 1]);
        links->timeline.loops |= period > 0;
    }
    return true;
}

bool pt_links_bind_animations(pt_links *links, pt_graph_object *objects, pt_error *err) {
    for (pt_graph_use *use = links->uses; use < links->uses + links->use_count; use++) {
        const pt_model *model = use->use->model;
        const pt_object *owner = objects[use->owner].object;
        double *playback =
            pt_arena_alloc(&links->arena, model->animation_count, sizeof *playback, err);
        if (!playback)
            return false;
        use->playback = playback;
        for (uint32_t i = 0; i < model->animation_count; i++) {
            const pt_animation *animation = &model->animations[i];
            bool plays = owner->animation == PT_ALL_ANIMATIONS ? !clashes(objects, use, animation)
                                                               : owner->animation == i;
            playback[i] = !plays ? PT_STOPPED : owner->loop ? use->use->animation_ends[i] : 0;
            if (plays && !bind_channels(links, objects, use, animation, playback[i], err))
                return false;
        }
    }
    return true;
}

/* A value as a weighted sum of rows of a channel's values. */
typedef struct {
    const float *rows[4];
    double weights[4];
} blend;

static void make_slerp(blend *b) {
    double cosine = 0;
    for (int i = 0; i < 4; i++)
        cosine += (double)b->rows[0][i] * b->rows[1][i];
    pt_slerp_weights(cosine, b->weights);
}

static blend blend_at(const pt_track *track, double time) {
    const pt_channel *c = track->channel;
    double period = track->period;
    if (period > 0)
        time -= floor(time / period) * period;
    /* Keyframe times are floats, so the time is compared as a float: 0.1 reaches a key at 0.1. */
    uint32_t key = 0;
    for (uint32_t end = c->key_count; end - key > 1;) {
        uint32_t middle = key + (end - key) / 2;
        *(c->times[middle] <= (float)time ? &key : &end) = middle;
    }
    bool cubic = c->interpolation == PT_CUBIC;
    size_t width = c->width, stride = cubic ? 3 * width : width;
    const float *from = c->values + key * stride + (cubic ? width : 0), *to = from + stride;
    if (c->interpolation == PT_STEP || key + 1 == c->key_count || time <= c->times[key])
        return (blend){{from, from, from, from}, {1, 0, 0, 0}};
    double span = (double)c->times[key + 1] - c->times[key], t = (time - c->times[key]) / span;
    if (cubic) {
        blend spline = {.rows = {from, to, from + width, to - width}};
        pt_hermite_weights(t, span, spline.weights);
        return spline;
    }
    blend b = {{from, to, from, from}, {1 - t, t, 0, 0}};
    if (c->property == PT_ROTATION)
        make_slerp(&b);
    return b;
}

static double blended(const blend *b, size_t component) {
    double sum = 0;
    for (int i = 0; i < 4; i++)
        sum += b->weights[i] * b->rows[i][component];
    return sum;
}

static const pt_curve *own_curve(const pt_object *object, const char *key) {
    return pt_keyframes_find(object->element.keyframes, NULL, NULL, key);
}

static void follow_vector(const pt_object *object, const char *key, double time, double vector[3]) {
    pt_point value = pt_keyframes_point(object->element.keyframes, NULL, key, time,
                                        (pt_point){vector[0], vector[1], vector[2]});
    memcpy(vector, &value, sizeof value);
}

static void follow_keyframes(const pt_object *object, double time, pt_trs *trs) {
    follow_vector(object, "translation", time, trs->translation);
    follow_vector(object, "scale", time, trs->scale);
    const pt_curve *rotation = own_curve(object, "rotation"), *matrix = own_curve(object, "matrix");
    if (rotation) {
        pt_curve_evaluate(rotation, NULL, time, trs->rotation);
        trs->is_quaternion = true;
    }
    if (matrix) {
        double numbers[sizeof trs->matrix / sizeof(double)];
        pt_curve_evaluate(matrix, NULL, time, numbers);
        memcpy(&trs->matrix, numbers, sizeof numbers);
        trs->matrix = pt_object_matrix(object, trs->matrix);
    }
}

/* A document's keyframes go before a model's channels. */
static pt_transform local_at(const pt_graph_object *object, double time) {
    if (!object->tracks && !object->object->moves)
        return object->object->local;
    pt_trs trs = object->object->trs;
    double *values[] = {
        [PT_TRANSLATION] = trs.translation, [PT_ROTATION] = trs.rotation, [PT_SCALE] = trs.scale};
    for (pt_property property = 0; object->tracks && property < PT_WEIGHTS; property++) {
        if (!object->tracks->properties[property].channel)
            continue;
        blend b = blend_at(&object->tracks->properties[property], time);
        for (size_t i = 0; i < (property == PT_ROTATION ? 4u : 3u); i++)
            values[property][i] = blended(&b, i);
        trs.is_quaternion |= property == PT_ROTATION;
    }
    if (object->object->moves)
        follow_keyframes(object->object, time, &trs);
    return pt_transform_from_trs(&trs);
}

pt_transform pt_world_at(const pt_graph *graph, uint32_t object, double time) {
    pt_transform world = PT_IDENTITY;
    const pt_object *child = NULL;
    for (; object != PT_NO_INDEX && graph->objects[object].moves;
         object = graph->objects[object].parent) {
        const pt_graph_object *row = &graph->objects[object];
        pt_transform local = pt_space_of_child(row->object, local_at(row, time), child);
        world = pt_transform_compose(&local, &world);
        child = row->object;
    }
    pt_transform still =
        object == PT_NO_INDEX
            ? pt_graph_root(graph)
            : pt_space_of_child(graph->objects[object].object, graph->objects[object].world, child);
    return pt_transform_compose(&still, &world);
}

void pt_worlds_at(const pt_graph *graph, double time, pt_transform *worlds) {
    pt_transform root = pt_graph_root(graph);
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[graph->order[i]];
        pt_transform *world = &worlds[graph->order[i]];
        *world = object->moves ? local_at(object, time) : object->world;
        if (!object->moves)
            continue;
        uint32_t parent = object->parent;
        pt_transform space =
            parent == PT_NO_INDEX
                ? root
                : pt_space_of_child(graph->objects[parent].object, worlds[parent], object->object);
        *world = pt_transform_compose(&space, world);
    }
}

void pt_weights_at(const pt_graph_object *object, const double *time, float *weights,
                   size_t count) {
    for (size_t i = 0; i < count; i++)
        weights[i] = i < object->object->weight_count ? object->object->weights[i] : 0;
    const pt_curve *curve = time ? own_curve(object->object, "weights") : NULL;
    for (size_t i = 0; curve && i < count; i++)
        weights[i] = i < curve->width ? (float)pt_curve_component(curve, *time, (uint32_t)i) : 0;
    const pt_tracks *tracks = object->tracks;
    if (!time || !tracks || curve)
        return;
    const pt_track *all = &tracks->properties[PT_WEIGHTS];
    if (all->channel) {
        blend b = blend_at(all, *time);
        for (size_t i = 0; i < PT_MIN(count, all->channel->width); i++)
            weights[i] = (float)blended(&b, i);
    }
    for (size_t i = 0; i < PT_MIN(count, tracks->weight_count); i++) {
        if (!tracks->weights[i].channel)
            continue;
        blend b = blend_at(&tracks->weights[i], *time);
        weights[i] = (float)blended(&b, 0);
    }
}
