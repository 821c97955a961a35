/* JPEG, through libjpeg. TurboJPEG is not used: version 2 refuses unusual sampling factors, and any
 * header that draws a warning. What libjpeg only warns of is read, unless pixels are missing. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/reader.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

/* Each scan of a progressive file is a pass over all pixels, however few bytes the scan has. */
enum { MOST_SCANS = 500 };

typedef struct {
    struct jpeg_decompress_struct jpeg; /* First, so that callbacks can find the rest. */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    pt_decoding *file;
    pt_error *err;
    bool ran_out; /* The file ended before its EOI marker. */
} decoder;

static _Noreturn void fail(decoder *j, const char *cause) {
    pt_error_set(j->err, PT_E_BAD_FILE, "a damaged or unsupported JPEG: %s", cause);
    longjmp(j->escape, 1);
}

static void on_error(j_common_ptr jpeg) {
    char cause[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, cause);
    fail((decoder *)jpeg, cause);
}

/* A level of -1 is a warning, and the others are traces. */
static void on_message(j_common_ptr jpeg, int level) {
    decoder *j = (decoder *)jpeg;
    if (level >= 0)
        return;
    int code = jpeg->err->msg_code;
    j->ran_out |= code == JWRN_JPEG_EOF;
    if (code == JWRN_HIT_MARKER && j->ran_out)
        fail(j, "it ends early");
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC ||
        code == JWRN_BOGUS_PROGRESSION)
        pt_decoding_omit(j->file, PT_OMITS_DAMAGE);
    /* photond 0.1.0 refused a file with a warning in its header. */
    j->file->is_new_kind |= !j->file->texels || j->ran_out;
}

static void on_progress(j_common_ptr jpeg) {
    decoder *j = (decoder *)jpeg;
    if (j->jpeg.input_scan_number > MOST_SCANS)
        fail(j, "it has more than 500 scans");
}

/* For a file without its EOI marker: whether every coefficient was read all the same. An arithmetic
 * decoder cannot tell that its data has run out. */
static bool is_complete(struct jpeg_decompress_struct *jpeg) {
    if (jpeg->arith_code)
        return false;
    if (!jpeg->progressive_mode)
        return !jpeg_has_multiple_scans(jpeg);
    for (int component = 0; component < jpeg->num_components; component++)
        for (int i = 0; i < DCTSIZE2; i++)
            if (jpeg->coef_bits[component][i] != 0)
                return false;
    return true;
}

/* Whether the sampling is other than 4:4:4, 4:2:2, 4:2:0 and 4:4:0. */
static bool has_unusual_sampling(const struct jpeg_decompress_struct *jpeg) {
    bool unusual = jpeg->max_h_samp_factor > 2 || jpeg->max_v_samp_factor > 2;
    for (int i = 1; i < jpeg->num_components; i++)
        unusual |= jpeg->comp_info[i].h_samp_factor > 1 || jpeg->comp_info[i].v_samp_factor > 1;
    return unusual;
}

static void check_markers(decoder *j) {
    for (jpeg_saved_marker_ptr marker = j->jpeg.marker_list; marker; marker = marker->next)
        if (marker->data_length >= 4 && memcmp(marker->data, "Exif", 4) == 0)
            pt_check_exif(j->file, marker->data, marker->data_length);
    JOCTET *profile = NULL;
    unsigned size = 0;
    if (jpeg_read_icc_profile(&j->jpeg, &profile, &size))
        pt_check_icc_profile(j->file, profile, size);
    free(profile);
}

/* CMYK to RGBA, in place. The channels are inverted, as Adobe's programs store them: 255 is no ink.
 */
static void convert_cmyk(unsigned char *texels, size_t size) {
    for (unsigned char *texel = texels; texel < texels + size; texel += 4) {
        for (int i = 0; i < 3; i++)
            texel[i] = (unsigned char)((texel[i] * texel[3] + 127) / 255);
        texel[3] = 255;
    }
}

static bool decode(decoder *j) {
    struct jpeg_decompress_struct *jpeg = &j->jpeg;
    pt_decoding *d = j->file;
    if (setjmp(j->escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &j->progress;
    jpeg_mem_src(jpeg, d->data, d->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX); /* Exif */
    jpeg_save_markers(jpeg, JPEG_APP0 + 2, UINT16_MAX); /* ICC */
    jpeg_read_header(jpeg, TRUE);
    if (!pt_decoding_allocate(d, jpeg->image_width, jpeg->image_height, 1, j->err))
        return false;
    check_markers(j);
    d->is_new_kind |= has_unusual_sampling(jpeg);
    if (jpeg->out_color_space != JCS_CMYK)
        jpeg->out_color_space = JCS_EXT_RGBA;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = (JSAMPROW)d->texels + (size_t)4 * jpeg->output_width * jpeg->output_scanline;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (j->ran_out && !is_complete(jpeg))
        fail(j, "it ends early");
    if (jpeg->out_color_space == JCS_CMYK)
        convert_cmyk(d->texels, pt_decoded_size(d));
    return true;
}

bool pt_decode_jpeg(pt_decoding *d, pt_error *err) {
    decoder j = {.progress = {.progress_monitor = on_progress}, .file = d, .err = err};
    j.jpeg.err = jpeg_std_error(&j.errors);
    j.errors.error_exit = on_error;
    j.errors.emit_message = on_message;
    bool decoded = decode(&j);
    jpeg_destroy_decompress(&j.jpeg);
    return decoded;
}
