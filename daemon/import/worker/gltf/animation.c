/* Reads glTF's animations: the keyframes of nodes' translations, rotations, scales and morph
 * weights, whether a channel names them by node and path or through KHR_animation_pointer. */
#include "daemon/import/worker/gltf/pointer.h"

const char *const pt_gltf_paths[] = {"translation", "rotation", "scale", "weights", NULL};

static bool read_times(pt_gltf *gltf, const cJSON *sampler, pt_arena *arena, pt_channel *channel,
                       pt_error *err) {
    pt_gltf_array array;
    if (!pt_gltf_read_finite(gltf, pt_json_get(sampler, "input"), 1, arena, &array, err))
        return pt_fail_in(err, "input");
    channel->times = array.values;
    channel->key_count = array.count;
    for (uint32_t i = 1; i < array.count; i++)
        if (channel->times[i] < channel->times[i - 1])
            return pt_bad_file(err, "the time of key %u is before that of key %u", i, i - 1);
    return array.count || pt_bad_file(err, "it has no keys");
}

static size_t count_values(const pt_channel *channel) {
    return (size_t)channel->key_count * (channel->interpolation == PT_CUBIC ? 3 : 1);
}

static bool read_values(pt_gltf *gltf, const cJSON *sampler, uint32_t components, pt_arena *arena,
                        pt_channel *channel, pt_error *err) {
    pt_gltf_array array;
    if (!pt_gltf_read_finite(gltf, pt_json_get(sampler, "output"), components, arena, &array, err))
        return pt_fail_in(err, "output");
    bool has_all_weights = channel->property == PT_WEIGHTS && channel->morph_target == PT_NO_INDEX;
    size_t count = count_values(channel), elements = has_all_weights ? array.count / count : 1;
    if (!elements || array.count != elements * count)
        return pt_bad_file(err, "its output has %u elements for %u keys", array.count,
                           channel->key_count);
    channel->values = array.values;
    channel->width = (uint32_t)elements * array.components;
    return true;
}

bool pt_gltf_read_sampler(pt_gltf *gltf, const cJSON *sampler, uint32_t components, pt_arena *arena,
                          pt_channel *channel, pt_error *err) {
    static const char *const words[] = {"LINEAR", "STEP", "CUBICSPLINE", NULL};
    channel->interpolation =
        pt_json_choice(sampler, "interpolation", words, PT_INTERPOLATION_COUNT);
    if (!pt_json_get(sampler, "interpolation"))
        channel->interpolation = PT_LINEAR;
    if (channel->interpolation == PT_INTERPOLATION_COUNT)
        return pt_bad_file(err, "the interpolation \"%.40s\" is unknown",
                           pt_json_string(sampler, "interpolation", ""));
    if (!read_times(gltf, sampler, arena, channel, err))
        return false;
    return read_values(gltf, sampler, components, arena, channel, err);
}

/* Morph weights belong to the mesh, so each instance of a node gets a channel of its own, on the
 * same keyframes. */
static void add_channel(pt_gltf *gltf, const pt_channel *channel, cJSON *channels) {
    cJSON *shared = cJSON_CreateObject();
    cJSON_AddNumberToObject(shared, "property", channel->property);
    if (channel->morph_target != PT_NO_INDEX)
        cJSON_AddNumberToObject(shared, "morph_target", channel->morph_target);
    cJSON_AddNumberToObject(shared, "interpolation", channel->interpolation);
    cJSON_AddNumberToObject(shared, "key_count", channel->key_count);
    cJSON_AddNumberToObject(shared, "width", channel->width);
    pt_reader_store(gltf->reader, shared, "times", channel->times, channel->key_count, 1);
    pt_reader_store(gltf->reader, shared, "values", channel->values, count_values(channel),
                    channel->width);
    const pt_gltf_node *node = &gltf->hierarchy[channel->node];
    bool instanced = channel->property == PT_WEIGHTS && node->instance_count;
    for (uint32_t i = 0; i < (instanced ? node->instance_count : 1); i++) {
        cJSON *json = cJSON_Duplicate(shared, true);
        cJSON_AddNumberToObject(json, "node", instanced ? node->first_instance + i : channel->node);
        pt_json_push(channels, json);
    }
    cJSON_Delete(shared);
}

/* Adds a channel whose target is already set in `channel`. */
static bool read_keyframes(pt_gltf *gltf, const cJSON *sampler, pt_channel *channel,
                           cJSON *channels, pt_error *err) {
    if (gltf->hierarchy[channel->node].use == PT_NODE_UNUSED)
        return true;
    static const uint32_t components[PT_PROPERTY_COUNT] = {3, 4, 3, 1};
    pt_arena arena = {0};
    bool done =
        pt_gltf_read_sampler(gltf, sampler, components[channel->property], &arena, channel, err);
    if (done)
        add_channel(gltf, channel, channels);
    pt_arena_free(&arena);
    return done;
}

static bool read_pointer_channel(pt_gltf *gltf, const pt_gltf_list *samplers, const cJSON *json,
                                 const char *pointer, cJSON *channels, pt_error *err) {
    pt_channel channel = {.morph_target = PT_NO_INDEX};
    if (!pt_gltf_parse_node_pointer(pointer, &channel))
        return true;
    if (channel.node >= gltf->nodes.count)
        return pt_bad_file(err, "there is no nodes[%u]", channel.node);
    const pt_gltf_node *node = &gltf->hierarchy[channel.node];
    if (node->use == PT_NODE_SHOWN && channel.morph_target != PT_NO_INDEX &&
        channel.morph_target >= node->morph_target_count)
        return pt_bad_file(err, "the node has %u morph targets", node->morph_target_count);
    const cJSON *sampler = pt_gltf_item(samplers, pt_json_get(json, "sampler"), err);
    gltf->reads_new_data = true;
    bool done = sampler && read_keyframes(gltf, sampler, &channel, channels, err);
    gltf->reads_new_data = false;
    return done;
}

static bool read_channel(pt_gltf *gltf, const pt_gltf_list *samplers, const cJSON *json,
                         cJSON *channels, pt_error *err) {
    const cJSON *target = pt_json_get(json, "target"), *node = pt_json_get(target, "node");
    const char *pointer = pt_gltf_pointer_of(json);
    if (pointer)
        return read_pointer_channel(gltf, samplers, json, pointer, channels, err) ||
               pt_gltf_skip_pointer(gltf, pointer, err);
    pt_channel channel = {.property =
                              pt_json_choice(target, "path", pt_gltf_paths, PT_PROPERTY_COUNT),
                          .morph_target = PT_NO_INDEX};
    if (!node || channel.property == PT_PROPERTY_COUNT) {
        pt_reader_warn(gltf->reader, "animation channels with the path \"%.40s\"%s are left out",
                       pt_json_string(target, "path", ""), node ? "" : " and no node");
        return true;
    }
    const cJSON *sampler = pt_gltf_item(samplers, pt_json_get(json, "sampler"), err);
    if (!sampler || !pt_gltf_index(&gltf->nodes, node, &channel.node, err))
        return false;
    return read_keyframes(gltf, sampler, &channel, channels, err);
}

static bool read_channels(pt_gltf *gltf, uint32_t number, cJSON *channels, pt_error *err) {
    const cJSON *animation = gltf->animations.items[number];
    pt_gltf_list samplers;
    if (!pt_gltf_make_list(gltf, animation, "samplers", &samplers, err))
        return false;
    const cJSON *channel = NULL;
    uint32_t index = 0;
    cJSON_ArrayForEach (channel, pt_json_get(animation, "channels")) {
        if (!read_channel(gltf, &samplers, channel, channels, err))
            return pt_fail_in(err, "channels[%u]", index);
        index++;
    }
    /* These come last, so that a damaged animation leaves no keyframes behind. */
    return pt_gltf_read_property_pointers(gltf, number, &samplers, err);
}

/* A damaged animation is kept without channels, so that the others keep their indices. */
bool pt_gltf_read_animations(pt_gltf *gltf, pt_error *err) {
    for (uint32_t i = 0; i < gltf->animations.count; i++) {
        const cJSON *animation = gltf->animations.items[i];
        cJSON *json = cJSON_CreateObject();
        pt_json_push(gltf->reader->animations, json);
        cJSON_AddStringToObject(json, "name", pt_json_string(animation, "name", ""));
        if (read_channels(gltf, i, cJSON_AddArrayToObject(json, "channels"), err))
            continue;
        pt_json_set(json, "channels", cJSON_CreateArray());
        pt_error_prepend(err, "animations[%u]", i);
        if (!pt_reader_skip_optional(gltf->reader, "an animation", err))
            return false;
    }
    return true;
}
