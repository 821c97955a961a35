/* Workarounds for faults of assimp 5.2, made by editing a file's bytes before assimp sees them. */
#include "daemon/import/worker/assimp/assimp.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Searches at most `within` bytes. `from` may be NULL, so that searches can be chained. */
static char *find_text(char *from, const char *end, size_t within, const char *text) {
    return from ? memmem(from, PT_MIN((size_t)(end - from), within), text, strlen(text)) : NULL;
}

/* assimp 5.2 drops normals that are by vertex and also indexed, which is how Blender writes every
 * smooth mesh. Blender's indices are just 0, 1, 2 and so on, so their node is renamed, and assimp
 * then reads the normals unindexed. */
static void hide_blenders_normal_indices(const pt_asset *file) {
    enum { HEADER = 4096, NEAR = 64 };
    const char *end = file->data + file->size;
    char *at = find_text(file->data, end, HEADER, "Blender (stable FBX IO)");
    while ((at = find_text(at, end, SIZE_MAX, "ByVertice"))) {
        char *normals =
            find_text(find_text(at++, end, NEAR, "IndexToDirect"), end, NEAR, "Normals");
        if (normals && (at = find_text(normals, end, SIZE_MAX, "NormalsIndex")))
            *at = 'X';
    }
}

void pt_assimp_patch_fbx(pt_asset *file) {
    size_t bom = pt_bom_length(file->data, file->size);
    file->data += bom;
    file->size -= bom;
    hide_blenders_normal_indices(file);
}

/* Removes the space next to tags, and returns the new size. assimp refuses "<color> 1 1 1
 * 1</color>", and takes " Z_UP " for Y_UP. */
static size_t trim_elements(char *xml, size_t size) {
    size_t used = 0;
    for (size_t i = 0; i < size; i++) {
        while (xml[i] == '<' && used && isspace((unsigned char)xml[used - 1]))
            used--;
        if (!(used && xml[used - 1] == '>' && isspace((unsigned char)xml[i])))
            xml[used++] = xml[i];
    }
    return used;
}

/* assimp reads past the end of a <hex> element. So each embedded image is decoded and queued here,
 * and its element is replaced by a <ref> that names the queued image. */
static bool extract_images(pt_assimp *a, const pt_asset *file, pt_error *err) {
    const char *end = file->data + file->size;
    for (char *at = file->data; (at = find_text(at, end, SIZE_MAX, "<init_from><hex"));) {
        at += strlen("<init_from>");
        char *digits = find_text(at, end, SIZE_MAX, ">");
        char *close = find_text(digits, end, SIZE_MAX, "</hex>");
        size_t length = close ? (size_t)(close - ++digits) : 0, size = 0;
        unsigned char *bytes = pt_arena_alloc(&a->reader->arena, length / 2, 1, err);
        const char *name = pt_arena_printf(&a->reader->arena, err, "*%zx", (size_t)(end - at));
        if (!bytes || !name)
            return false;
        if (length < strlen(name) ||
            sodium_hex2bin(bytes, length / 2, digits, length, " \t\r\n", &size, NULL) != 0)
            return pt_bad_file(err, "an embedded image is not hexadecimal");
        uint32_t image = pt_reader_queue_image(a->reader, "an embedded image", bytes, size);
        if (!pt_map_put(&a->images, name, image, err))
            return false;
        char element[32];
        int written = snprintf(element, sizeof element, "<ref>%s</ref>", name);
        memset(at, ' ', (size_t)(close - at) + strlen("</hex>"));
        memcpy(at, element, (size_t)written);
    }
    return true;
}

bool pt_assimp_patch_dae(pt_assimp *a, pt_asset *file, pt_error *err) {
    file->size = trim_elements(file->data, file->size);
    return extract_images(a, file, err);
}

/* assimp finds the <ref> of a COLLADA 1.5 image inside any element but <init_from>, where it
 * belongs, so that element is renamed. */
bool pt_assimp_patch_dae_images(pt_asset *file, const pt_error *err) {
    if (!strstr(err->message, "no data or file reference"))
        return false;
    const char *end = file->data + file->size;
    for (char *at = file->data; (at = find_text(at, end, SIZE_MAX, "<init_from><ref>"));) {
        at[1] = 'X';
        if ((at = find_text(at, end, SIZE_MAX, "</init_from>")))
            at[2] = 'X';
    }
    return true;
}
