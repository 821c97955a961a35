#include "clients/c/references.h"

#include "base/text.h"
#include "protocol/json.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char SPACE[] = " \t\f\v";

typedef struct {
    pt_reference_fn found;
    void *context;
} finder;

/* A file's own name may hold "%20". */
static void offer_uri(const finder *f, const char *uri) {
    char path[PATH_MAX], *out = path;
    if (!uri || pt_starts_with(uri, "data:") || strlen(uri) >= sizeof path)
        return;
    for (const char *c = uri; *c; c++) {
        bool escape = c[0] == '%' && isxdigit((unsigned char)c[1]) &&
                      isxdigit((unsigned char)c[2]) && !pt_starts_with(c, "%00");
        *out++ = (char)(escape ? strtol((const char[]){c[1], c[2], 0}, NULL, 16) : *c);
        c += escape ? 2 : 0;
    }
    *out = '\0';
    if (!f->found(f->context, path, PT_REFERS_TO_DATA) && strcmp(path, uri) != 0)
        f->found(f->context, uri, PT_REFERS_TO_DATA);
}

/* Broken JSON gives NULL, and only a lack of memory is a failure. */
static bool parse(const char *data, size_t size, cJSON **value, pt_error *err) {
    errno = 0;
    *value = cJSON_ParseWithLength(data, size);
    return *value || errno != ENOMEM ||
           pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for %zu bytes of JSON", size);
}

static bool search_gltf(const finder *f, const char *data, size_t size, pt_error *err) {
    enum { LENGTH_AT = 12, JSON_AT = 20 };
    if (size >= JSON_AT && memcmp(data, "glTF", 4) == 0) {
        uint32_t length = 0;
        memcpy(&length, data + LENGTH_AT, sizeof length);
        data += JSON_AT;
        size = length < size - JSON_AT ? length : size - JSON_AT;
    }
    cJSON *gltf = NULL;
    if (!parse(data, size, &gltf, err))
        return false;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, pt_json_get(gltf, "buffers"))
        offer_uri(f, pt_json_string(item, "uri", NULL));
    cJSON_ArrayForEach (item, pt_json_get(gltf, "images"))
        offer_uri(f, pt_json_string(item, "uri", NULL));
    cJSON_Delete(gltf);
    return true;
}

static void search_document(const finder *f, const cJSON *value) {
    const char *path = pt_json_string(value, "file", NULL);
    if (path)
        f->found(f->context, path, PT_REFERS_TO_FILE);
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, pt_json_get(value, "faces"))
        if (cJSON_IsString(member))
            f->found(f->context, member->valuestring, PT_REFERS_TO_FILE);
    cJSON_ArrayForEach (member, value)
        search_document(f, member);
}

static bool offer_name(const finder *f, const char *name, pt_reference_kind kind) {
    char bare[PATH_MAX];
    size_t length = strlen(name);
    size_t quoted = length >= 2 && name[0] == '"' && name[length - 1] == '"';
    snprintf(bare, sizeof bare, "%.*s", (int)(length - 2 * quoted), name + quoted);
    return bare[0] && f->found(f->context, bare, kind);
}

/* By the specification spaces separate names, but most often they are part of one. */
static void offer_libraries(const finder *f, char *names) {
    char *second = strcasestr(names, ".mtl ");
    if (offer_name(f, names, PT_REFERS_TO_LIBRARY) || !second)
        return;
    second += strlen(".mtl");
    *second++ = '\0';
    offer_name(f, names, PT_REFERS_TO_LIBRARY);
    offer_libraries(f, second + strspn(second, SPACE));
}

/* Options come before the name, which may have spaces too. */
static void offer_map(const finder *f, const char *rest) {
    bool has_options = rest[0] == '-';
    while (*rest && !offer_name(f, rest, PT_REFERS_TO_DATA) && has_options) {
        rest += strcspn(rest, SPACE);
        rest += strspn(rest, SPACE);
    }
}

/* Drops the space at the end, and a comment that follows a space. */
static void trim(char *text) {
    size_t length = 0;
    for (size_t i = 0; text[i]; i++) {
        if (text[i] == '#' && i > 0 && strchr(SPACE, text[i - 1]) && strchr(SPACE, text[i + 1]))
            break;
        length = strchr(SPACE, text[i]) ? length : i + 1;
    }
    text[length] = '\0';
}

static void search_statement(const finder *f, char *line, bool is_library) {
    const char *keyword = strsep(&line, SPACE);
    if (!line)
        return;
    line += strspn(line, SPACE);
    trim(line);
    if (!is_library && strcmp(keyword, "mtllib") == 0)
        offer_libraries(f, line);
    if (is_library && (strncasecmp(keyword, "map_", strlen("map_")) == 0 ||
                       strcasecmp(keyword, "bump") == 0 || strcasecmp(keyword, "norm") == 0))
        offer_map(f, line);
}

static bool is_break(char c) {
    return c == '\n' || c == '\r';
}

/* Copies the line at *at, joined with those that a backslash continues it on. */
static void take_line(const char *data, size_t size, size_t *at, char line[PATH_MAX]) {
    size_t used = 0, i = *at;
    for (; i < size && !is_break(data[i]); i++) {
        char c = data[i];
        if (c == '\\' && i + 1 < size && is_break(data[i + 1]) && data[*at] != '#') {
            i += i + 2 < size && data[i + 1] == '\r' && data[i + 2] == '\n' ? 2 : 1;
            c = ' ';
        }
        line[used] = c;
        used += used + 1 < PATH_MAX;
    }
    line[used] = '\0';
    *at = i + 1;
}

static void search_lines(const finder *f, const char *data, size_t size, bool is_library) {
    char line[PATH_MAX];
    for (size_t at = pt_bom_length(data, size); at < size;) {
        take_line(data, size, &at, line);
        char *start = line + strspn(line, SPACE);
        if (is_library || start[0] == 'm')
            search_statement(f, start, is_library);
    }
}

/* The place after the next `mark`, or NULL. */
static const char *after(const char *at, const char *end, const char *mark) {
    at = memmem(at, (size_t)(end - at), mark, strlen(mark));
    return at ? at + strlen(mark) : NULL;
}

/* Copies up to the first of `stops`, without the space around it. */
static char *copy_until(const char *at, const char *end, const char *stops, char text[PATH_MAX]) {
    size_t length = 0;
    while (at < end && isspace((unsigned char)*at))
        at++;
    while (at < end && !strchr(stops, *at) && length + 1 < PATH_MAX)
        text[length++] = *at++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static void search_ply(const finder *f, const char *at, const char *end) {
    char name[PATH_MAX];
    end = after(at, end, "end_header");
    while (end && (at = after(at, end, "comment TextureFile")))
        offer_name(f, copy_until(at, end, "\r\n", name), PT_REFERS_TO_DATA);
}

/* In a binary file a string is an S, its length and its bytes. */
static void search_fbx(const finder *f, const char *at, const char *end) {
    char name[PATH_MAX];
    uint32_t length = 0;
    while ((at = after(at, end, "RelativeFilename")) && end - at > 5) {
        memcpy(&length, at + 1, sizeof length);
        const char *quoted = after(at, at + 5, "\"");
        if (*at == 'S' && length <= end - at - 5)
            offer_name(f, copy_until(at + 5, at + 5 + length, "", name), PT_REFERS_TO_DATA);
        else if (quoted)
            offer_name(f, copy_until(quoted, end, "\"", name), PT_REFERS_TO_DATA);
    }
}

static void search_collada(const finder *f, const char *data, const char *end) {
    static const char *const marks[] = {"<init_from>", "<ref>"};
    char uri[PATH_MAX] = "";
    for (size_t i = 0; i < 2; i++)
        for (const char *at = data; (at = after(at, end, marks[i]));) {
            copy_until(at, end, "<", uri);
            for (char *c = uri; (c = strstr(c, "&amp;")); c++)
                memmove(c + 1, c + strlen("&amp;"), strlen(c + strlen("&amp;")) + 1);
            offer_uri(f, uri + (pt_starts_with(uri, "file://") ? strlen("file://") : 0));
        }
}

bool pt_find_references(const char *name, bool is_library, const char *data, size_t size,
                        pt_reference_fn found, void *context, pt_error *err) {
    const finder f = {found, context};
    if (is_library || pt_has_extension(name, ".obj")) {
        search_lines(&f, data, size, is_library);
    } else if (pt_has_extension(name, ".gltf") || pt_has_extension(name, ".glb")) {
        return search_gltf(&f, data, size, err);
    } else if (pt_has_extension(name, ".ply")) {
        search_ply(&f, data, data + size);
    } else if (pt_has_extension(name, ".fbx")) {
        search_fbx(&f, data, data + size);
    } else if (pt_has_extension(name, ".dae")) {
        search_collada(&f, data, data + size);
    } else if (pt_has_extension(name, ".json")) {
        cJSON *document = NULL;
        if (!parse(data, size, &document, err))
            return false;
        search_document(&f, document);
        cJSON_Delete(document);
    }
    return true;
}
