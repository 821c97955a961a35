/* The catalog as text for people: the output of `help`, and the reference page. */
#include "protocol/catalog.h"

#include <string.h>

static const cJSON *properties_of(const cJSON *command, const char *part) {
    return pt_json_get(pt_json_get(command, part), "properties");
}

static void print_example(pt_buffer *out, const cJSON *command) {
    const cJSON *example = pt_json_get(command, "example");
    pt_buffer_printf(out, "{\"method\":\"%s\"", command->string);
    if (cJSON_GetArraySize(example)) {
        pt_buffer_puts(out, ",\"params\":");
        pt_json_print(out, example);
    }
    pt_buffer_puts(out, "}\n");
}

static void print_allowed(pt_buffer *out, const cJSON *schema, const char *before_default) {
    pt_schema_describe(out, schema);
    if (pt_json_get(schema, "default")) {
        pt_buffer_puts(out, before_default);
        pt_json_print(out, pt_json_get(schema, "default"));
    }
}

void pt_catalog_print_overview(pt_buffer *out) {
    pt_buffer_puts(
        out, "Send one JSON object for each request: {\"method\":\"...\",\"params\":{...}}\n\n");
    const cJSON *command = NULL;
    cJSON_ArrayForEach (command, pt_catalog_commands())
        pt_buffer_printf(out, "  %-14s%s\n", command->string,
                         pt_json_string(command, "summary", ""));
    pt_buffer_puts(out, "\nFor more: {\"method\":\"help\",\"params\":{\"method\":\"render\"}}\n");
}

void pt_catalog_print_help(pt_buffer *out, const cJSON *command) {
    pt_buffer_printf(out, "%s: %s\n", command->string, pt_json_string(command, "summary", ""));
    if (pt_json_get(command, "description"))
        pt_buffer_printf(out, "%s\n", pt_json_string(command, "description", ""));
    for (int part = 0; part < 2; part++) {
        pt_buffer_puts(out, part ? "\nResult:\n" : "\nParameters:\n");
        const cJSON *item = NULL;
        cJSON_ArrayForEach (item, properties_of(command, part ? "result" : "params")) {
            pt_buffer_printf(out, "  %-16s%s", item->string,
                             pt_json_string(item, "description", ""));
            if (!part) {
                pt_buffer_puts(out, " (");
                print_allowed(out, item, "; default ");
                pt_buffer_puts(out, ")");
            }
            pt_buffer_puts(out, "\n");
        }
    }
    pt_buffer_puts(out, "\nExample: ");
    print_example(out, command);
}

/* Whether `properties` has included all of a definition with a title. Such a group has a section of
 * its own on the reference page, so other tables link there and do not repeat its rows. */
static bool is_group_in(const cJSON *definition, const cJSON *properties) {
    const cJSON *members = pt_json_get(definition, "properties"), *member = NULL;
    if (!pt_json_get(definition, "title") || members == properties)
        return false;
    cJSON_ArrayForEach (member, members)
        if (!cJSON_Compare(member, pt_json_get(properties, member->string), true))
            return false;
    return members != NULL;
}

/* "name" is the first definition, so the loop visits them all. */
static const cJSON *group_of(const cJSON *property, const cJSON *properties) {
    for (const cJSON *definition = pt_catalog_definition("name"); definition;
         definition = definition->next)
        if (pt_json_get(pt_json_get(definition, "properties"), property->string) &&
            is_group_in(definition, properties))
            return definition;
    return NULL;
}

static void print_link(pt_buffer *out, const char *title) {
    pt_buffer_printf(out, "[%s](#", title);
    for (; *title; title++)
        pt_buffer_printf(out, "%c", *title == ' ' ? '-' : *title | 0x20);
    pt_buffer_puts(out, ")");
}

/* The title of the definition that describes this value, or its members. */
static const char *title_within(const cJSON *schema) {
    const char *title = pt_json_string(schema, "title", NULL);
    const cJSON *branch = NULL;
    cJSON_ArrayForEach (branch, pt_json_get(schema, "anyOf"))
        title = title ? title : pt_json_string(branch, "title", NULL);
    return title ? title
                 : pt_json_string(pt_json_get(schema, "additionalProperties"), "title", NULL);
}

static void print_table(pt_buffer *out, const cJSON *properties, const char *heading) {
    if (!cJSON_GetArraySize(properties))
        return;
    pt_buffer_printf(out, "\n| %s | value | meaning |\n|---|---|---|\n", heading);
    const cJSON *property = NULL, *last_group = NULL;
    cJSON_ArrayForEach (property, properties) {
        const cJSON *group = group_of(property, properties);
        if (group && group != last_group) {
            pt_buffer_puts(out, "| ");
            print_link(out, pt_json_string(group, "title", ""));
            pt_buffer_puts(out, " | | |\n");
        } else if (!group) {
            pt_buffer_printf(out, "| `%s` | ", property->string);
            print_allowed(out, property, "; default ");
            pt_buffer_printf(out, " | %s", pt_json_string(property, "description", ""));
            if (title_within(property)) {
                pt_buffer_puts(out, " See ");
                print_link(out, title_within(property));
                pt_buffer_puts(out, ".");
            }
            pt_buffer_puts(out, " |\n");
        }
        last_group = group;
    }
}

void pt_catalog_print_reference(pt_buffer *out) {
    pt_buffer_puts(out, "# Reference\n\nEvery method, and every key of a scene document. "
                        "[The protocol](protocol.md) and [Scenes](scenes.md) explain them.\n"
                        "`./dev docs` writes this page from `protocol/commands.json` and "
                        "`protocol/document.json`.\n\n## Methods\n");
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, pt_catalog_commands()) {
        pt_buffer_printf(out, "\n### %s\n\n%s", item->string, pt_json_string(item, "summary", ""));
        if (pt_json_get(item, "description"))
            pt_buffer_printf(out, " %s", pt_json_string(item, "description", ""));
        pt_buffer_puts(out, "\n\n```json\n");
        print_example(out, item);
        pt_buffer_puts(out, "```\n");
        print_table(out, properties_of(item, "params"), "parameter");
        print_table(out, properties_of(item, "result"), "result");
    }
    pt_buffer_puts(out, "\n## Groups of keys\n");
    for (item = pt_catalog_definition("name"); item; item = item->next) {
        if (pt_json_get(item, "title")) {
            pt_buffer_printf(out, "\n### %s\n\n%s\n", pt_json_string(item, "title", ""),
                             pt_json_string(item, "description", ""));
            print_table(out, pt_json_get(item, "properties"), "key");
        }
    }
}
