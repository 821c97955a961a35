/* EXR through OpenEXRCore: one part of scan lines, with every layer's channels side by side. */
#include "daemon/image/image.h"

#include "base/memory.h"
#include "daemon/image/exr_chunks.h"

#include <OpenEXR/openexr.h>
#include <stdlib.h>
#include <string.h>

enum { PART = 0, LONGEST_SHORT_NAME = 31 };

typedef struct {
    const pt_image *image;
    pt_exr_channel *channels;
    pt_exr_chunk *chunks;
    size_t channel_count, chunk_count;
} exr_contents;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const pt_exr_channel *)a)->name, ((const pt_exr_channel *)b)->name);
}

/* The format requires the channels to be sorted by name. */
static bool list_channels(exr_contents *c, pt_error *err) {
    size_t count = 0;
    for (const pt_image *layer = c->image; layer; layer = layer->next_layer)
        count += layer->channels + (layer->copy_name != NULL) + (layer->zeros_name != NULL);
    c->channels = pt_alloc(count, sizeof *c->channels, err);
    if (!c->channels)
        return false;
    for (const pt_image *layer = c->image; layer; layer = layer->next_layer) {
        if (layer->width != c->image->width || layer->height != c->image->height)
            return pt_fail(err, PT_E_INTERNAL, "the layers of an EXR differ in size");
        for (uint32_t i = 0; i < layer->channels; i++) {
            if (!layer->channel_names[i])
                return pt_fail(err, PT_E_INTERNAL, "a channel of an EXR has no name");
            c->channels[c->channel_count++] =
                (pt_exr_channel){.layer = layer, .name = layer->channel_names[i], .index = i};
        }
        if (layer->copy_name)
            c->channels[c->channel_count++] =
                (pt_exr_channel){.layer = layer, .name = layer->copy_name};
        if (layer->zeros_name)
            c->channels[c->channel_count++] =
                (pt_exr_channel){.layer = layer, .name = layer->zeros_name, .is_zeros = true};
    }
    qsort(c->channels, count, sizeof *c->channels, compare_names);
    return true;
}

/* Writes are out of order, since OpenEXRCore fills in the chunks' offset table last. */
static int64_t write_at(exr_const_context_t exr, void *context, const void *data, uint64_t size,
                        uint64_t offset, exr_stream_error_func_ptr_t report) {
    (void)exr, (void)report;
    pt_buffer *file = context;
    if (offset + size > file->size)
        pt_buffer_extend(file, offset + size - file->size);
    if (file->failed)
        return -1;
    if (size)
        memcpy(file->data + offset, data, size);
    return (int64_t)size;
}

/* OpenEXRCore's own error handler would print to standard error. */
static void keep_quiet(exr_const_context_t exr, exr_result_t status, const char *message) {
    (void)exr, (void)status, (void)message;
}

static exr_attr_box2i_t window(uint32_t left, uint32_t top, uint32_t width, uint32_t height) {
    return (exr_attr_box2i_t){{.x = (int32_t)left, .y = (int32_t)top},
                              {.x = (int32_t)(left + width - 1), .y = (int32_t)(top + height - 1)}};
}

static exr_result_t add_attributes(exr_context_t exr, const pt_image *image) {
    static const exr_attr_chromaticities_t rec709 = {.red_x = 0.64f,
                                                     .red_y = 0.33f,
                                                     .green_x = 0.3f,
                                                     .green_y = 0.6f,
                                                     .blue_x = 0.15f,
                                                     .blue_y = 0.06f,
                                                     .white_x = 0.3127f,
                                                     .white_y = 0.329f};
    exr_attr_box2i_t data = window(image->left, image->top, image->width, image->height);
    exr_attr_box2i_t display =
        image->whole_width ? window(0, 0, image->whole_width, image->whole_height) : data;
    exr_result_t status =
        exr_initialize_required_attr(exr, PART, &display, &data, 1, &(exr_attr_v2f_t){.x = 0}, 1,
                                     EXR_LINEORDER_INCREASING_Y, EXR_COMPRESSION_ZIP);
    status = status ? status : exr_attr_set_chromaticities(exr, PART, "chromaticities", &rec709);
    if (!status && image->settings)
        status = exr_attr_set_string(exr, PART, "photond", image->settings);
    return status;
}

static exr_result_t add_channel(exr_context_t exr, const pt_exr_channel *channel) {
    exr_pixel_type_t type = channel->layer->integers ? EXR_PIXEL_UINT
                            : channel->layer->half   ? EXR_PIXEL_HALF
                                                     : EXR_PIXEL_FLOAT;
    if (strlen(channel->name) > LONGEST_SHORT_NAME)
        exr_set_longname_support(exr, true);
    return exr_add_channel(exr, PART, channel->name, type, EXR_PERCEPTUALLY_LOGARITHMIC, 1, 1);
}

static exr_result_t write_part(exr_context_t exr, const exr_contents *c) {
    exr_result_t status = exr_add_part(exr, NULL, EXR_STORAGE_SCANLINE, &(int){0});
    status = status ? status : add_attributes(exr, c->image);
    for (size_t i = 0; !status && i < c->channel_count; i++)
        status = add_channel(exr, &c->channels[i]);
    status = status ? status : exr_write_header(exr);
    for (size_t i = 0; !status && i < c->chunk_count; i++) {
        const pt_exr_chunk *chunk = &c->chunks[i];
        int row = (int)(c->image->top + i * PT_EXR_CHUNK_ROWS);
        status = chunk->data ? exr_write_scanline_chunk(exr, PART, row, chunk->data, chunk->size)
                             : EXR_ERR_OUT_OF_MEMORY;
    }
    return status;
}

static bool write_file(const exr_contents *c, pt_buffer *file, pt_error *err) {
    exr_context_initializer_t setup = EXR_DEFAULT_CONTEXT_INITIALIZER;
    setup.user_data = file;
    setup.write_fn = write_at;
    setup.error_handler_fn = keep_quiet;
    exr_context_t exr = NULL;
    exr_result_t status = exr_start_write(&exr, "memory", EXR_WRITE_FILE_DIRECTLY, &setup);
    status = status ? status : write_part(exr, c);
    exr_result_t finished = exr_finish(&exr);
    status = status ? status : finished;
    if (!pt_buffer_check(file, err))
        return false;
    return !status ||
           pt_fail(err, status == EXR_ERR_OUT_OF_MEMORY ? PT_E_OUT_OF_MEMORY : PT_E_INTERNAL,
                   "cannot write the EXR: %s", exr_get_default_error_message(status));
}

bool pt_encode_exr(const pt_image *image, pt_buffer *file, pt_error *err) {
    exr_contents c = {.image = image,
                      .chunk_count = (image->height + PT_EXR_CHUNK_ROWS - 1) / PT_EXR_CHUNK_ROWS};
    bool written = false;
    if (list_channels(&c, err))
        c.chunks = pt_alloc(c.chunk_count, sizeof *c.chunks, err);
    if (c.chunks) {
        pt_make_exr_chunks(c.channels, c.channel_count, c.chunks);
        written = write_file(&c, file, err);
        for (size_t i = 0; i < c.chunk_count; i++)
            free(c.chunks[i].data);
    }
    free(c.chunks);
    free(c.channels);
    return written;
}
