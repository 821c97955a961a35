/* Builds the schema of a command line from its method's schema and photonctl's own parameters. */
#include "extras.h"

#include "call.h"
#include "params.h"
#include "protocol/catalog.h"

#include <string.h>

static const struct {
    const char *commands, *name, *schema, *help;
} extras[] = {
    /* Commands, name, schema and help. */
    {"render", "frames", "{\"type\":\"string\"}",
     "Such as 1-240, 1-240:10 or -5,3,8-12. FILE then has #### or %04d for the number."},
    {"render", "fps",
     "{\"anyOf\":[{\"type\":\"number\",\"exclusiveMinimum\":0},{\"type\":\"string\"}]}",
     "Frame N is at `time` + N / fps. 24 unless given; 24000/1001 is fine."},
    {"render", "fixed_seed", "{\"type\":\"boolean\"}",
     "Every frame has `seed`, and not `seed` + N."},
    {"render", "strict", "{\"type\":\"boolean\"}",
     "The model's warnings, such as a missing texture, are errors too."},
    {"render", "studio", "{\"type\":\"boolean\"}",
     "A product shot: soft boxes, a shadow on the floor and a close framing."},
    {"render", "environment", "{\"type\":\"string\",\"minLength\":1}",
     "An HDR, EXR or other picture that lights the model; or studio, or auto."},
    {"render", "keep", "{\"type\":\"number\",\"minimum\":0,\"maximum\":1e12}",
     "Seconds that a running daemon holds the model: 300 for frames and films, else 0."},
    {"render resume merge", "skip_existing", "{\"type\":\"boolean\"}",
     "Make no file that is there already."},
    {"resume merge", "model", "{\"type\":\"string\",\"minLength\":1}",
     "What the film was rendered from, so that its files are found or uploaded."},
};

static bool add_extras(cJSON *properties, const char *command, pt_error *err) {
    for (size_t i = 0; i < PT_COUNT(extras); i++) {
        const char *text = extras[i].schema;
        if (strstr(extras[i].commands, command) &&
            !ctl_set(properties, extras[i].name, pt_json_parse(text, strlen(text), err), err))
            return false;
    }
    return true;
}

static bool add_group(cJSON *properties, const char *group) {
    return pt_json_fill(properties, pt_json_get(pt_catalog_definition(group), "properties"));
}

/* A film can be resumed only with settings that do not restart a view. */
static bool add_resumable(cJSON *properties) {
    static const char *const keys[] = {
        "spp",     "time_limit", "priority",        "exposure",
        "tonemap", "look",       "alpha_threshold", "background_motion"};
    bool done = add_group(properties, "output") && add_group(properties, "labelling") &&
                add_group(properties, "long") && add_group(properties, "authentication");
    for (size_t i = 0; done && i < PT_COUNT(keys); i++)
        done = pt_json_add(
            properties, keys[i],
            cJSON_Duplicate(ctl_property(pt_catalog_definition("settings"), keys[i]), true));
    return done;
}

cJSON *ctl_command_schema(const char *command, pt_error *err) {
    bool is_render = strcmp(command, "render") == 0, is_merge = strcmp(command, "merge") == 0;
    cJSON *schema = cJSON_Duplicate(ctl_method_schema(is_merge ? "film.merge" : "render"), true);
    cJSON_DeleteItemFromObjectCaseSensitive(schema, "required");
    if (!is_render && !is_merge)
        cJSON_DeleteItemFromObjectCaseSensitive(schema, "properties");
    cJSON *properties = ctl_member_object(schema, "properties", err);
    cJSON_DeleteItemFromObjectCaseSensitive(properties, "films");
    if (properties && add_extras(properties, command, err) &&
        (is_render ? add_group(properties, "camera") : is_merge || add_resumable(properties)))
        return schema;
    cJSON_Delete(schema);
    pt_error_set(err, PT_E_OUT_OF_MEMORY, "out of host memory");
    return NULL;
}

void ctl_print_extras(pt_buffer *out, const char *command) {
    for (size_t i = 0; i < PT_COUNT(extras); i++)
        if (strstr(extras[i].commands, command))
            pt_buffer_printf(out, "  %-16s%s\n", extras[i].name, extras[i].help);
}
