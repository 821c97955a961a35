/* EXR through OpenEXRCore: one part of scan lines, with every layer's channels side by side. */
#include "daemon/image/image.h"

#include "base/memory.h"
#include "daemon/image/exr_attributes.h"
#include "daemon/image/exr_chunks.h"
#include "daemon/image/exr_compress.h"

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

bool pt_exr_write_at(pt_buffer *file, const void *data, uint64_t size, uint64_t offset) {
    if (offset + size > file->size)
        pt_buffer_extend(file, offset + size - file->size);
    if (size && !file->failed)
        memcpy(file->data + offset, data, size);
    return !file->failed;
}

/* Writes are out of order, since OpenEXRCore fills in the chunks' offset table last. */
static int64_t write_at(exr_const_context_t exr, void *context, const void *data, uint64_t size,
                        uint64_t offset, exr_stream_error_func_ptr_t report) {
    (void)exr, (void)report;
    return pt_exr_write_at(context, data, size, offset) ? (int64_t)size : -1;
}

/* OpenEXRCore's own error handler would print to standard error. */
static void keep_quiet(exr_const_context_t exr, exr_result_t status, const char *message) {
    (void)exr, (void)status, (void)message;
}

static exr_attr_box2i_t window(int32_t left, int32_t top, uint32_t width, uint32_t height) {
    return (exr_attr_box2i_t){{.x = left, .y = top},
                              {.x = left + (int32_t)width - 1, .y = top + (int32_t)height - 1}};
}

static const pt_exr_header *header_of(const pt_image *image) {
    static const pt_exr_header plain = {0};
    return image->header ? image->header : &plain;
}

static exr_result_t add_attributes(exr_context_t exr, const pt_image *image) {
    exr_attr_box2i_t data = window(image->left, image->top, image->width, image->height);
    exr_attr_box2i_t display =
        image->whole_width ? window(0, 0, image->whole_width, image->whole_height) : data;
    exr_result_t status =
        exr_initialize_required_attr(exr, PART, &display, &data, 1, &(exr_attr_v2f_t){.x = 0}, 1,
                                     EXR_LINEORDER_INCREASING_Y, EXR_COMPRESSION_ZIP);
    status = status ? status : pt_exr_add_attributes(exr, header_of(image));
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
        int row = c->image->top + (int)(i * PT_EXR_CHUNK_ROWS);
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

static bool encode_zip(const pt_image *image, bool compresses, pt_buffer *file, pt_error *err) {
    exr_contents c = {.image = image,
                      .chunk_count = (image->height + PT_EXR_CHUNK_ROWS - 1) / PT_EXR_CHUNK_ROWS};
    bool written = false;
    if (list_channels(&c, err))
        c.chunks = pt_alloc(c.chunk_count, sizeof *c.chunks, err);
    if (c.chunks) {
        pt_make_exr_chunks(c.channels, c.channel_count, compresses, c.chunks);
        written = write_file(&c, file, err);
        for (size_t i = 0; i < c.chunk_count; i++)
            free(c.chunks[i].data);
    }
    free(c.chunks);
    free(c.channels);
    return written;
}

bool pt_encode_exr(const pt_image *image, pt_buffer *file, pt_error *err) {
    pt_exr_compression compression = header_of(image)->compression;
    if (compression == PT_EXR_ZIP)
        return encode_zip(image, true, file, err);
    pt_buffer plain = {0};
    bool done =
        encode_zip(image, false, &plain, err) && pt_exr_compress(&plain, compression, file, err);
    pt_buffer_free(&plain);
    return done;
}
