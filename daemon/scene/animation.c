#include "daemon/scene/animation.h"

#include "base/text.h"

static bool is_chosen(const cJSON *choice, const pt_animation *animation, uint32_t index) {
    return !choice                  ? false
           : cJSON_IsString(choice) ? strcmp(choice->valuestring, animation->name) == 0
                                    : cJSON_IsNumber(choice) && choice->valuedouble == index;
}

static pt_source_object *target_of(pt_source *source, const pt_file_use *use,
                                   const pt_channel *channel) {
    return &PT_ITEMS(source->objects, pt_source_object)[use->node_objects[channel->node]];
}

static bool clashes(pt_source *source, const pt_file_use *use, const pt_animation *animation) {
    for (const pt_channel *c = animation->channels;
         c < animation->channels + animation->channel_count; c++) {
        const pt_tracks *tracks = target_of(source, use, c)->tracks;
        if (tracks && tracks->channels[c->property])
            return true;
    }
    return false;
}

static bool play(pt_source *source, const pt_file_use *use, const pt_animation *animation,
                 pt_error *err) {
    const pt_channel *end = animation->channels + animation->channel_count;
    double duration = 0;
    for (const pt_channel *c = animation->channels; c < end; c++)
        duration = fmax(duration, c->times[c->key_count - 1]);
    source->duration = fmax(source->duration, duration);
    for (const pt_channel *c = animation->channels; c < end; c++) {
        pt_source_object *object = target_of(source, use, c);
        pt_tracks *tracks = object->tracks ? (pt_tracks *)object->tracks
                                           : pt_arena_alloc(&source->arena, 1, sizeof *tracks, err);
        if (!(object->tracks = tracks))
            return false;
        tracks->channels[c->property] = c;
        tracks->periods[c->property] = pt_json_bool(use->json, "loop", false) ? duration : 0;
        object->moves |= c->property != PT_WEIGHTS;
        source->animated = true;
    }
    return true;
}

static bool choose(pt_source *source, const pt_file_use *use, pt_error *err) {
    const cJSON *choice = pt_json_get(use->json, "animation");
    pt_nearest nearest = {.wanted = pt_json_string(use->json, "animation", "")};
    for (uint32_t i = 0; i < use->model->animation_count; i++) {
        const pt_animation *animation = &use->model->animations[i];
        if (is_chosen(choice, animation, i))
            return play(source, use, animation, err);
        if (!choice && !clashes(source, use, animation) && !play(source, use, animation, err))
            return false;
        pt_nearest_offer(&nearest, animation->name);
    }
    if (cJSON_IsString(choice) && nearest.best)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "animation: the file has no \"%.200s\"; the nearest is \"%.200s\"",
                       nearest.wanted, nearest.best);
    return !choice || cJSON_IsFalse(choice) ||
           pt_fail(err, PT_E_INVALID_PARAMS, "animation: the file has %u, which count from 0",
                   use->model->animation_count);
}

bool pt_source_choose_animations(pt_source *source, pt_error *err) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->uses, pt_file_use); i++) {
        const pt_file_use *use = &PT_ITEMS(source->uses, pt_file_use)[i];
        if (!choose(source, use, err))
            return pt_fail_in(err, "objects.%s", use->json->string);
    }
    return true;
}

/* A value as a weighted sum of rows of a channel's values. */
typedef struct {
    const float *rows[4];
    double weights[4];
} blend;

static void turn_evenly(blend *b) {
    double cosine = 0;
    for (int i = 0; i < 4; i++)
        cosine += (double)b->rows[0][i] * b->rows[1][i];
    double angle = acos(fmin(fabs(cosine), 1));
    for (int i = 0; i < 2 && angle > 1e-4; i++)
        b->weights[i] = sin(b->weights[i] * angle) / sin(angle);
    b->weights[1] = copysign(b->weights[1], cosine); /* The short way round. */
}

static blend blend_at(const pt_tracks *tracks, pt_property property, double time) {
    const pt_channel *c = tracks->channels[property];
    double period = tracks->periods[property];
    if (period > 0)
        time -= floor(time / period) * period;
    /* The times are floats, so a key at 0.1 is reached at 0.1. */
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
    double span = (double)c->times[key + 1] - c->times[key], t = (time - c->times[key]) / span,
           s = 1 - t;
    if (cubic)
        return (blend){
            {from, to, from + width, to - width},
            {s * s * (1 + 2 * t), t * t * (1 + 2 * s), span * t * s * s, -span * t * t * s}};
    blend b = {{from, to, from, from}, {s, t, 0, 0}};
    if (property == PT_ROTATION)
        turn_evenly(&b);
    return b;
}

static double blended(const blend *b, size_t component) {
    double sum = 0;
    for (int i = 0; i < 4; i++)
        sum += b->weights[i] * b->rows[i][component];
    return sum;
}

static pt_transform local_at(const pt_source_object *object, double time) {
    pt_placing placing;
    pt_error unused;
    if (!object->tracks || !pt_placing_from_json(object->json, &placing, &unused))
        return object->local;
    double *values[] = {[PT_TRANSLATION] = placing.translation,
                        [PT_ROTATION] = placing.rotation,
                        [PT_SCALE] = placing.scale};
    for (pt_property property = 0; property < PT_WEIGHTS; property++) {
        if (!object->tracks->channels[property])
            continue;
        blend b = blend_at(object->tracks, property, time);
        for (size_t i = 0; i < (property == PT_ROTATION ? 4u : 3u); i++)
            values[property][i] = blended(&b, i);
        placing.is_quaternion |= property == PT_ROTATION;
    }
    return pt_transform_from_placing(&placing);
}

pt_transform pt_world_at(const pt_source *source, uint32_t object, double time) {
    pt_transform world = PT_IDENTITY;
    for (; object != PT_NO_INDEX && pt_object_at(source, object)->moves;
         object = pt_object_at(source, object)->parent) {
        pt_transform local = local_at(pt_object_at(source, object), time);
        world = pt_transform_compose(&local, &world);
    }
    pt_transform still =
        object == PT_NO_INDEX ? pt_source_root(source) : pt_object_at(source, object)->world;
    return pt_transform_compose(&still, &world);
}

void pt_worlds_at(const pt_source *source, double time, pt_transform *worlds) {
    pt_transform root = pt_source_root(source);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->objects, pt_source_object); i++) {
        const pt_source_object *object = pt_object_at(source, source->order[i]);
        pt_transform *world = &worlds[source->order[i]];
        *world = object->moves ? local_at(object, time) : object->world;
        if (object->moves)
            *world = pt_transform_compose(
                object->parent == PT_NO_INDEX ? &root : &worlds[object->parent], world);
    }
}

void pt_weights_at(const pt_source_object *object, const double *time, float *weights,
                   size_t count) {
    pt_json_floats(pt_json_get(object->json, "weights"), weights, count);
    if (!time || !object->tracks || !object->tracks->channels[PT_WEIGHTS])
        return;
    blend b = blend_at(object->tracks, PT_WEIGHTS, *time);
    for (size_t i = 0; i < PT_MIN(count, object->tracks->channels[PT_WEIGHTS]->width); i++)
        weights[i] = (float)blended(&b, i);
}
