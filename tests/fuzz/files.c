/* Fuzz targets that take a model's file, or the importer's reply, and render the scene that loads
 * it. */
#include "tests/fuzz/scenes.h"

#include <stdio.h>
#include <unistd.h>

/* The document has %s where the file's name goes. */
static bool show_file(const char *document, const char *name, const void *data, size_t size) {
    pt_buffer text = {0};
    const char *place = strstr(document, "%s");
    pt_buffer_printf(&text, "%.*s%s%s", (int)(place - document), document, name, place + 2);
    const char *path = fuzz_write(name, data, size);
    bool loaded = fuzz_show(text.data, size);
    unlink(path);
    pt_buffer_free(&text);
    return loaded;
}

#define MODEL(more) "{\"objects\":{\"m\":{\"file\":\"%s\"" more "}},\"environment\":{}}"

static void add_chunk(pt_buffer *glb, const char type[4], const char *data, size_t size,
                      char fill) {
    uint32_t padded = (uint32_t)(size + 3) / 4 * 4;
    pt_buffer_append(glb, &padded, 4);
    pt_buffer_append(glb, type, 4);
    pt_buffer_append(glb, data, size);
    pt_buffer_append(glb, (char[]){fill, fill, fill}, padded - size);
}

/* The input is a whole file; or JSON, a zero byte and a buffer, which are packed as a GLB. */
bool fuzz_gltf(const char *data, size_t size) {
    const char *document = memmem(data, size, "\"name\":\"red\"", 12) && size % 2
                               ? MODEL(",\"variant\":\"red\",\"loop\":true")
                               : MODEL("");
    size_t text_size = strnlen(data, size);
    if (text_size == size || data[0] != '{')
        return show_file(document, "input.gltf", data, size);
    pt_buffer glb = {0};
    pt_buffer_append(&glb, "glTF\2\0\0\0size", 12);
    add_chunk(&glb, "JSON", data, text_size, ' ');
    add_chunk(&glb, "BIN", data + text_size + 1, size - text_size - 1, 0);
    memcpy(glb.data + 8, &(uint32_t){(uint32_t)glb.size}, 4);
    bool loaded = show_file(document, "input.glb", glb.data, glb.size);
    pt_buffer_free(&glb);
    return loaded;
}

/* Imports an NPY file as "floats" or "indices". The stand-in for pt_import checks the reply. */
static bool import_array(const char *kind, const void *data, size_t size) {
    const char *path = fuzz_write("input.npy", data, size);
    pt_import_file file = {.path = "input.npy", .kind = kind};
    pt_imported imported = {0};
    atomic_bool never_cancelled = false;
    pt_error err;
    REQUIRE_OK(pt_import(&fuzz_policy, NULL, &file, 1, &never_cancelled, &imported, &err), err);
    bool loaded = !imported.models->error.kind;
    pt_imported_free(&imported);
    unlink(path);
    return loaded;
}

/* The input is a line with the file's extension, or with what an NPY is read as; and the file. */
bool fuzz_formats(const char *data, size_t size) {
    static const char grid[] = "{\"media\":{\"m\":{\"file\":\"%s\"}},\"environment\":{}}";
    static const char *const uses[][2] = {
        {"obj", MODEL("")},
        {"ply", MODEL("")},
        {"stl", MODEL("")},
        {"mtl", "{\"objects\":{\"%s\":{\"file\":\"uses_input.obj\"}},\"environment\":{}}"},
        {"npy", grid},
        {"image", "{\"environment\":{\"file\":\"%s\"}}"},
        {"floats", NULL},
        {"indices", NULL},
        {"nvdb", grid},
        {"cube", "{\"looks\":{\"l\":{\"file\":\"%s\"}},\"environment\":{}}"}};
    const char *file = data, *end = data + size;
    size_t length = fuzz_line(&file, end);
    for (size_t i = 0; i < PT_COUNT(uses); i++) {
        if (length != strlen(uses[i][0]) || memcmp(data, uses[i][0], length) != 0)
            continue;
        if (!uses[i][1])
            return import_array(uses[i][0], file, (size_t)(end - file));
        char name[16];
        snprintf(name, sizeof name, "input.%s", uses[i][0]);
        return show_file(uses[i][1], name, file, (size_t)(end - file));
    }
    return false;
}

/* The input is a manifest, a zero byte and the arrays, about one model or about a file of each
 * kind. Any other input is taken as a whole reply. */
bool fuzz_reply(const char *data, size_t size) {
    static const char each_kind[] =
        "{\"objects\":{\"m\":{\"file\":\"a\",\"variant\":\"red\"},\"q\":{\"sphere\":{},"
        "\"material\":"
        "\"t\"}},\"materials\":{\"t\":{\"emission\":[1,1,1],\"emissive_texture\":{\"file\":\"b\"}}}"
        ","
        "\"environment\":{\"file\":\"c\"},\"media\":{\"m\":{\"file\":\"d\"}},"
        "\"looks\":{\"l\":{\"file\":\"e\"}}}";
    uint64_t text_size = strnlen(data, size);
    if (text_size < size && data[0] == '[') {
        pt_buffer_append(&fuzz_given_reply, data + text_size + 1, size - text_size - 1);
        pt_buffer_append(&fuzz_given_reply, data, text_size);
        pt_buffer_append(&fuzz_given_reply, &text_size, sizeof text_size);
    } else {
        pt_buffer_append(&fuzz_given_reply, data, size);
    }
    bool loaded = size && (fuzz_show(MODEL(""), size) || fuzz_show(each_kind, size));
    pt_buffer_free(&fuzz_given_reply);
    return loaded;
}
