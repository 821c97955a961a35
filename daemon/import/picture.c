/* Decodes PNG, JPEG and Radiance HDR, known by their first bytes and not by their names. */
#include "daemon/import/reader.h"

#include "base/parallel.h"

#include <inttypes.h>
#include <limits.h>
#include <spng.h>
#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>

/* Debian's stb_image has known faults in its other loaders. */
#ifndef __clang_analyzer__ /* Its code is not ours to analyse. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#endif
#define STBI_ONLY_HDR
#define STBI_NO_STDIO
#include <stb/stb_image.h>

enum { LONGEST_SIDE = 65536 };

typedef struct {
    const char *name;
    const unsigned char *data;
    size_t size;
    uint64_t max_pixels;
    uint32_t width, height;
    bool floats;
    void *texels;
    double offset;
    pt_error error;
} queued_picture;

static bool set_size(queued_picture *p, uint32_t width, uint32_t height) {
    p->width = width;
    p->height = height;
    if (!width || !height)
        return pt_bad_file(&p->error, "it has no pixels");
    if (width > LONGEST_SIDE || height > LONGEST_SIDE || (uint64_t)width * height > p->max_pixels)
        return pt_fail(&p->error, PT_E_LIMIT,
                       "%u x %u is more than max_texture_pixels (%" PRIu64
                       "), or than %d on a side",
                       width, height, p->max_pixels, LONGEST_SIDE);
    return true;
}

static bool make_room(queued_picture *p, uint32_t width, uint32_t height) {
    return set_size(p, width, height) &&
           (p->texels = pt_alloc((size_t)width * height, 4, &p->error));
}

static void decode_png(queued_picture *p) {
    spng_ctx *png = spng_ctx_new(0);
    struct spng_ihdr header = {0};
    int status = png ? spng_set_png_buffer(png, p->data, p->size) : SPNG_EMEM;
    status = status ? status : spng_get_ihdr(png, &header);
    if (!status && make_room(p, header.width, header.height))
        status = spng_decode_image(png, p->texels, (size_t)p->width * p->height * 4, SPNG_FMT_RGBA8,
                                   SPNG_DECODE_TRNS);
    if (status)
        pt_error_set(&p->error, PT_E_BAD_FILE, "a damaged PNG: %s", spng_strerror(status));
    spng_ctx_free(png);
}

static void decode_jpeg(queued_picture *p) {
    tjhandle jpeg = tjInitDecompress();
    int width = 0, height = 0, subsampling = 0, colorspace = 0;
    int status = jpeg ? tjDecompressHeader3(jpeg, p->data, p->size, &width, &height, &subsampling,
                                            &colorspace)
                      : -1;
    if (!status && make_room(p, (uint32_t)width, (uint32_t)height))
        status = tjDecompress2(jpeg, p->data, p->size, p->texels, width, 0, height, TJPF_RGBA,
                               TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS);
    if (status && (!p->texels || tjGetErrorCode(jpeg) != TJERR_WARNING ||
                   strstr(tjGetErrorStr2(jpeg), "Premature")))
        pt_error_set(&p->error, PT_E_BAD_FILE, "a damaged JPEG: %s", tjGetErrorStr2(jpeg));
    if (jpeg)
        tjDestroy(jpeg);
}

/* stb_image reads zeros past the end of its data, on which its run-length decoder never finishes,
 * so it gets the data through callbacks that pad it with bytes that end every run. */
typedef struct {
    const queued_picture *picture;
    size_t at;
    bool overran;
} hdr_source;

static int read_hdr_bytes(void *context, char *out, int wanted) {
    hdr_source *source = context;
    size_t count = PT_MIN((size_t)wanted, source->picture->size - source->at);
    memcpy(out, source->picture->data + source->at, count);
    source->at += count;
    if (count)
        return (int)count;
    source->overran = true;
    memset(out, '\n', (size_t)wanted);
    return wanted;
}

static int hdr_never_ends(void *context) {
    (void)context;
    return 0;
}

static void decode_hdr(queued_picture *p) {
    int width = 0, height = 0, channels = 0;
    hdr_source source = {p, 0, false};
    if (stbi_info_from_memory(p->data, (int)PT_MIN(p->size, INT_MAX), &width, &height, &channels)) {
        if (!set_size(p, (uint32_t)width, (uint32_t)height))
            return;
        p->floats = true;
        p->texels =
            stbi_loadf_from_callbacks(&(stbi_io_callbacks){read_hdr_bytes, NULL, hdr_never_ends},
                                      &source, &width, &height, &channels, 4);
    }
    if (!p->texels || source.overran)
        pt_error_set(&p->error, PT_E_BAD_FILE, "a damaged HDR: %s",
                     source.overran ? "it ends early" : stbi_failure_reason());
}

static bool begins(const queued_picture *p, const char *signature) {
    return p->size >= strlen(signature) && memcmp(p->data, signature, strlen(signature)) == 0;
}

static void decode_range(void *context, size_t begin, size_t end) {
    pt_reader *reader = context;
    for (size_t i = begin; i < end; i++) {
        queued_picture *p = &PT_ITEMS(reader->queued_pictures, queued_picture)[i];
        if (begins(p, "\x89PNG"))
            decode_png(p);
        else if (begins(p, "\xff\xd8"))
            decode_jpeg(p);
        else if (begins(p, "#?"))
            decode_hdr(p);
        else
            pt_error_set(&p->error, PT_E_BAD_FILE, "it is not a PNG, a JPEG or a Radiance HDR");
        if (!p->error.kind)
            p->offset = pt_reply_store_add(reader->store, p->texels,
                                           (size_t)p->width * p->height * (p->floats ? 16 : 4));
        free(p->texels);
    }
}

uint32_t pt_reader_queue_picture(pt_reader *reader, const char *name, const void *data,
                                 size_t size) {
    uint32_t index = PT_ITEM_COUNT(reader->queued_pictures, queued_picture);
    queued_picture picture = {
        .name = name, .data = data, .size = size, .max_pixels = reader->policy->max_texture_pixels};
    pt_buffer_append(&reader->queued_pictures, &picture, sizeof picture);
    return index;
}

bool pt_reader_decode_pictures(pt_reader *reader, bool required, pt_error *err) {
    if (!pt_buffer_check(&reader->queued_pictures, err))
        return false;
    size_t count = PT_ITEM_COUNT(reader->queued_pictures, queued_picture);
    pt_parallel_for(count, 1, decode_range, reader);
    for (size_t i = 0; i < count; i++) {
        const queued_picture *p = &PT_ITEMS(reader->queued_pictures, queued_picture)[i];
        cJSON *json = cJSON_CreateObject();
        pt_json_push(reader->pictures, json);
        if (p->error.kind) {
            *err = p->error;
            if (p->name)
                pt_error_prepend(err, "%s", p->name);
            if (required || !pt_reader_do_without(reader, "a texture", err))
                return false;
            continue;
        }
        cJSON_AddNumberToObject(json, "texels", p->offset);
        cJSON_AddNumberToObject(json, "width", p->width);
        cJSON_AddNumberToObject(json, "height", p->height);
        cJSON_AddBoolToObject(json, "floats", p->floats);
    }
    return true;
}
