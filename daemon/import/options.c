#include "daemon/import/options.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

static const char *const OPTIONS[] = {"purposes", "subdivision", "variant"};

static bool ends_in_stage_extension(const char *path, size_t length) {
    static const char *const extensions[] = {".usd", ".usda", ".usdc", ".usdz"};
    for (size_t i = 0; i < PT_COUNT(extensions); i++) {
        size_t size = strlen(extensions[i]);
        if (length >= size && strncasecmp(path + length - size, extensions[i], size) == 0)
            return true;
    }
    return false;
}

size_t pt_length_without_options(const char *path) {
    for (const char *mark = strstr(path, "?{"); mark; mark = strstr(mark + 1, "?{"))
        if (ends_in_stage_extension(path, (size_t)(mark - path)))
            return (size_t)(mark - path);
    return strlen(path);
}

bool pt_is_stage_path(const char *path) {
    return ends_in_stage_extension(path, pt_length_without_options(path));
}

bool pt_is_import_option(const char *key) {
    for (size_t i = 0; i < PT_COUNT(OPTIONS); i++)
        if (strcmp(key, OPTIONS[i]) == 0)
            return true;
    return false;
}

void pt_print_model_path(const cJSON *object, pt_buffer *path) {
    const char *file = pt_json_string(object, "file", "");
    pt_buffer_puts(path, file);
    if (!pt_is_stage_path(file))
        return;
    bool has_options = false;
    for (size_t i = 0; i < PT_COUNT(OPTIONS); i++) {
        const cJSON *value = pt_json_get(object, OPTIONS[i]);
        if (!value)
            continue;
        pt_buffer_printf(path, "%s\"%s\":", has_options ? "," : "?{", OPTIONS[i]);
        pt_json_print(path, value);
        has_options = true;
    }
    if (has_options)
        pt_buffer_puts(path, "}");
}
