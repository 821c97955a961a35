/* PNG and Radiance HDR, through stb_image_write. Its hooks are set at compile time. */
#include "daemon/image/image.h"

#include "base/memory.h"
#include "daemon/image/deflate.h"
#include "daemon/image/png_chunks.h"

#include <libdeflate.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

/* After a failed allocation stb leaks (PNG) or writes to NULL (HDR). So stb's blocks are tracked,
 * and a failure frees them and jumps out of stb. stb has at most two blocks at a time. */
static _Thread_local struct {
    jmp_buf on_failure;
    void *blocks[8];
} writing;

static void replace_tracked(const void *old, void *new) {
    size_t i = 0;
    while (i + 1 < PT_COUNT(writing.blocks) && writing.blocks[i] != old)
        i++;
    writing.blocks[i] = new;
}

static void free_tracked(void *block) {
    replace_tracked(block, NULL);
    free(block);
}

static void *track(void *block) {
    if (!block) {
        for (size_t i = 0; i < PT_COUNT(writing.blocks); i++)
            free_tracked(writing.blocks[i]);
        longjmp(writing.on_failure, 1);
    }
    replace_tracked(NULL, block);
    return block;
}

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBIW_MALLOC(size) track(malloc(size))
#define STBIW_FREE free_tracked
#define STBIW_REALLOC /* Only stb's own deflate, which is replaced, would use this. */
#define STBIW_ZLIB_COMPRESS(...) track(pt_deflate_strips(__VA_ARGS__))
#define STBIW_CRC32(data, size) libdeflate_crc32(0, data, (size_t)(size))
#include <stb/stb_image_write.h>

/* Trying all five filters on each row takes longer than the rest together, and gains little. */
static void choose_average_filter(void) {
    stbi_write_force_png_filter = 3;
}

static void append_bytes(void *file, void *data, int size) {
    pt_buffer_append(file, data, (size_t)size);
}

typedef struct {
    const pt_image *image;
    pt_buffer *file;
} png_target;

/* stb hands over the whole file in one call. */
static void append_png(void *context, void *data, int size) {
    enum { SIGNATURE_AND_HEADER = 33 };
    const png_target *target = context;
    pt_buffer_append(target->file, data, SIGNATURE_AND_HEADER);
    pt_append_png_chunks(target->image, target->file);
    append_bytes(target->file, (char *)data + SIGNATURE_AND_HEADER, size - SIGNATURE_AND_HEADER);
}

void pt_encode_png(const pt_image *image, pt_buffer *file) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_average_filter);
    if (setjmp(writing.on_failure))
        file->failed = true;
    else
        stbi_write_png_to_func(append_png, &(png_target){.image = image, .file = file},
                               (int)image->width, (int)image->height, (int)image->channels,
                               image->pixels, 0);
}

void pt_encode_hdr(const pt_image *image, pt_buffer *file) {
    if (setjmp(writing.on_failure))
        file->failed = true;
    else
        stbi_write_hdr_to_func(append_bytes, file, (int)image->width, (int)image->height, 3,
                               image->pixels);
}
