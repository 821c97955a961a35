/* EXR's ZIP compression: the byte predictor, and then libdeflate. */
#include "daemon/image/exr_chunks.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <Imath/half.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const pt_exr_channel *channels;
    size_t channel_count, row_size;
    bool compresses;
    pt_exr_chunk *chunks;
} chunking;

static size_t sample_size(const pt_image *layer) {
    return layer->half && !layer->integers ? 2 : 4;
}

static uint16_t saturated_half(float value) {
    const float largest = 65504;
    return imath_float_to_half(value > largest ? largest : value < -largest ? -largest : value);
}

/* Copies one row of one channel to `out`, and returns the end of the copy. */
static unsigned char *gather_row(const pt_exr_channel *channel, size_t row, unsigned char *out) {
    const pt_image *layer = channel->layer;
    size_t width = layer->width, stride = PT_MAX(layer->channels, layer->pixel_stride);
    const float *in = (const float *)layer->pixels + row * width * stride + channel->index;
    if (channel->is_zeros) {
        memset(out, 0, width * sample_size(layer));
        out += width * sample_size(layer);
    } else if (layer->ids && channel->index % 2 == 0) {
        for (size_t x = 0; x < width; x++, out += 4) {
            uint32_t number = ((const uint32_t *)in)[x * stride];
            memcpy(out, &(uint32_t){number < layer->id_count ? layer->ids[number] : 0}, 4);
        }
    } else if (sample_size(layer) == 2) {
        for (size_t x = 0; x < width; x++, out += 2)
            memcpy(out, &(uint16_t){saturated_half(in[x * stride])}, 2);
    } else {
        for (size_t x = 0; x < width; x++, out += 4)
            memcpy(out, &in[x * stride], 4);
    }
    return out;
}

/* The format's predictor: the even bytes and then the odd bytes, each as its difference from the
 * byte before it. */
static void predict(const unsigned char *restrict in, size_t size, unsigned char *restrict out) {
    size_t pairs = size / 2;
    out[0] = in[0];
    out[pairs] = (unsigned char)(in[1] - in[size - 2] + 128);
    for (size_t i = 1; i < pairs; i++) {
        out[i] = (unsigned char)(in[2 * i] - in[2 * i - 2] + 128);
        out[pairs + i] = (unsigned char)(in[2 * i + 1] - in[2 * i - 1] + 128);
    }
}

/* A chunk that would not shrink stays uncompressed, which readers tell by the chunk's size. */
static bool compress_chunk(pt_exr_chunk *chunk) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    unsigned char *predicted = malloc(chunk->size), *packed = malloc(chunk->size);
    bool ready = compressor && predicted && packed;
    size_t size = 0;
    if (ready) {
        predict(chunk->data, chunk->size, predicted);
        size =
            libdeflate_zlib_compress(compressor, predicted, chunk->size, packed, chunk->size - 1);
    }
    if (size) {
        memcpy(chunk->data, packed, size);
        chunk->size = size;
    }
    free(packed);
    free(predicted);
    libdeflate_free_compressor(compressor);
    return ready;
}

static void make_chunk(void *context, size_t begin, size_t end) {
    const chunking *c = context;
    pt_exr_chunk chunk = {.data = calloc(end - begin, c->row_size),
                          .size = (end - begin) * c->row_size};
    unsigned char *out = chunk.data;
    for (size_t row = begin; out && row < end; row++)
        for (size_t i = 0; i < c->channel_count; i++)
            out = gather_row(&c->channels[i], row, out);
    if (out && (!c->compresses || compress_chunk(&chunk)))
        c->chunks[begin / PT_EXR_CHUNK_ROWS] = chunk;
    else
        free(chunk.data);
}

void pt_make_exr_chunks(const pt_exr_channel *channels, size_t channel_count, bool compresses,
                        pt_exr_chunk *chunks) {
    chunking c = {.channels = channels,
                  .channel_count = channel_count,
                  .compresses = compresses,
                  .chunks = chunks};
    for (size_t i = 0; i < channel_count; i++)
        c.row_size += sample_size(channels[i].layer) * channels[i].layer->width;
    pt_parallel_for(channels->layer->height, PT_EXR_CHUNK_ROWS, make_chunk, &c);
}
