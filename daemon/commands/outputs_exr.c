#include "daemon/commands/outputs_exr.h"

#include <stdio.h>

enum {
    MOST_LAYERS = PT_MAX_OUTPUT_SPECS + 2 * (PT_CRYPTOMATTE_LAYERS - 1),
    CHANNEL_NAME_SIZE = PT_PASS_NAME_SIZE + 2,
};

typedef struct {
    pt_image layers[MOST_LAYERS];
    char channel_names[MOST_LAYERS][4][CHANNEL_NAME_SIZE];
    uint32_t count;
    pt_cryptomatte mattes[2];
    pt_exr_header header;
} exr_file;

/* Adds a layer whose channels are these letters, after its name and a dot if it has a name. */
static void add_layer(exr_file *exr, pt_image layer, const char *name, const char *letters) {
    for (uint32_t i = 0; i < layer.channels; i++) {
        char *channel = exr->channel_names[exr->count][i];
        snprintf(channel, CHANNEL_NAME_SIZE, "%s%s%c", name, name[0] ? "." : "", letters[i]);
        layer.channel_names[i] = channel;
    }
    if (exr->count)
        exr->layers[exr->count - 1].next_layer = &exr->layers[exr->count];
    exr->layers[exr->count++] = layer;
}

/* A pass's layer has its name, unless the pass is the colour or is alone in the file. */
static void add_pass(exr_file *exr, pt_image layer, pt_pass pass, const char *name, bool alone) {
    bool is_vector = pass == PT_PASS_NORMAL || pass == PT_PASS_POSITION || pass == PT_PASS_MOTION ||
                     pass == PT_PASS_OBJECT_POSITION;
    const char *letters = pass == PT_PASS_DEPTH          ? "Z"
                          : layer.channels == 1          ? "Y"
                          : pass == PT_PASS_UV && !alone ? "UV"
                          : is_vector && !alone          ? "XYZ"
                                                         : "RGBA";
    /* OpenCV and Blender read a file's picture from Y, or from all of R, G and B. */
    layer.copy_name = alone && pass == PT_PASS_DEPTH ? "Y" : NULL;
    layer.zeros_name = alone && layer.channels == 2 ? "B" : NULL;
    add_layer(exr, layer, alone || pass == PT_PASS_COLOR ? "" : name, letters);
}

static bool add_cryptomatte(exr_file *exr, pt_image layer, const pt_frame *frame,
                            const pt_resolved_image *image, pt_error *err) {
    size_t kind = image->pass - PT_PASS_CRYPTOMATTE_OBJECT;
    pt_cryptomatte *matte = &exr->mattes[kind];
    if (!pt_cryptomatte_create(matte, frame->scene->scene->graph, kind == 0, err))
        return false;
    exr->header.cryptomattes[kind] =
        (pt_exr_cryptomatte){.name = matte->name, .manifest = matte->manifest.data};
    layer.channels = 4; /* Two pairs of id and coverage. */
    layer.pixel_stride = 2 * PT_CRYPTOMATTE_RANKS;
    layer.ids = matte->ids;
    layer.id_count = matte->id_count;
    for (int i = 0; i < PT_CRYPTOMATTE_LAYERS; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s%02d", matte->name, i);
        layer.pixels = (const uint32_t *)image->pixels + (size_t)4 * i;
        add_layer(exr, layer, name, "RGBA");
    }
    return true;
}

bool pt_output_encode_exr(const pt_output *output, const pt_frame *frame, const pt_image *layers,
                          pt_buffer *file, pt_error *err) {
    const pt_resolved_image *images = &frame->images[output->first_picture];
    const pt_settings *settings = &frame->settings;
    exr_file exr = {.header = {.compression = output->compression,
                               .is_acescg = images->how.is_acescg,
                               .has_frame = settings->has_frame,
                               .frame = (int32_t)settings->frame,
                               .frame_rate = settings->frame_rate}};
    pt_exr_describe_camera(frame, &exr.header);
    bool done = true;
    for (uint32_t i = 0; done && i < output->picture_count; i++) {
        char name[PT_PASS_NAME_SIZE];
        if (PT_PASSES_OF_CRYPTOMATTE >> images[i].pass & 1)
            done = add_cryptomatte(&exr, layers[i], frame, &images[i], err);
        else
            add_pass(&exr, layers[i], images[i].pass, pt_frame_pass_name(frame, &images[i], name),
                     output->picture_count == 1);
    }
    pt_image *first = exr.layers;
    first->header = &exr.header;
    if (!frame->scaled) {
        first->left = (int32_t)images->how.region.left - (int32_t)settings->overscan;
        first->top = (int32_t)images->how.region.top - (int32_t)settings->overscan;
        first->whole_width = settings->width;
        first->whole_height = settings->height;
    }
    done = done && pt_image_encode(first, PT_FORMAT_EXR, 0, file, err);
    for (size_t kind = 0; kind < PT_COUNT(exr.mattes); kind++)
        pt_cryptomatte_free(&exr.mattes[kind]);
    return done;
}
