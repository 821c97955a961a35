/* A pass over the text of a COLLADA file, before assimp parses it. It finds what assimp drops, and
 * writes out the elements that a file may leave out and that assimp would fill in wrongly. */
#include "daemon/import/worker/assimp/assimp.h"

#include "base/text.h"
#include "daemon/import/worker/child_memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    pt_assimp *a;
    const char *end;
    const char *copied;   /* The text before this is in a->text, or has been replaced there. */
    pt_buffer open_nodes; /* const char *: the start tag of each node that the pass is inside. */
    pt_map morphs;   /* From a morph controller's id to the index of its base mesh in `bases`. */
    pt_buffer bases; /* const char *: ids */
} pass;

/* Whether the text starts with this tag, which is given without its brackets and attributes. */
static bool is_tag(const char *at, const char *name) {
    return pt_starts_with(at + 1, name) && strchr(" \t\r\n/>", at[1 + strlen(name)]);
}

static const char *find(const char *from, const char *end, const char *text) {
    return memmem(from, (size_t)(end - from), text, strlen(text));
}

/* The text inside the first such element between `from` and `end`; NULL if there is none, or if the
 * element holds no text. `start` is the start tag's bracket and name. */
static const char *text_of(const char *from, const char *end, const char *start) {
    const char *tag = find(from, end, start), *close = tag ? find(tag, end, ">") : NULL;
    return close && close[-1] != '/' && (close[1] != '<' || close[2] == '!') ? close + 1 : NULL;
}

/* Where the value of an attribute starts in a start tag, after any "#"; NULL if the tag has no such
 * attribute. `name` is given as " id=". */
static const char *find_attribute(const char *tag, const char *name) {
    const char *found = find(tag, tag + strcspn(tag, ">"), name);
    if (!found || !found[strlen(name)])
        return NULL;
    found += strlen(name) + 1;
    return found + (*found == '#');
}

static size_t value_length(const char *value) {
    return strcspn(value, "\"'>");
}

/* A copy of an attribute's value, which is "" if the tag has no such attribute. */
static const char *attribute(const pass *p, const char *tag, const char *name) {
    const char *value = find_attribute(tag, name);
    if (!value)
        return "";
    value = pt_arena_printf(&p->a->reader->arena, &(pt_error){0}, "%.*s", (int)value_length(value),
                            value);
    pt_need_memory(value != NULL);
    return value;
}

/* Replaces the text from `from` to `to` by whatever the caller then appends to a->text. */
static pt_buffer *replace(pass *p, const char *from, const char *to) {
    pt_buffer_append(&p->a->text, p->copied, (size_t)(from - p->copied));
    p->copied = to;
    return &p->a->text;
}

/* assimp refuses the whole model for an image without a file. The name is given three times: for
 * COLLADA 1.4, and for 1.5 in the places where assimp 5.4 and 5.2 look. */
static void complete_image(pass *p, const char *content, const char *end) {
    static const char placeholder[] =
        "<init_from>" PT_ASSIMP_NO_FILE "<ref>" PT_ASSIMP_NO_FILE "</ref></init_from>"
        "<x><ref>" PT_ASSIMP_NO_FILE "</ref></x>";
    if (content[-2] == '/')
        pt_buffer_printf(replace(p, content - 2, content), ">%s</image>", placeholder);
    else if (!text_of(content, end, "<init_from") && !text_of(content, end, "<ref"))
        pt_buffer_puts(replace(p, content, end), placeholder);
}

/* assimp gives a shader without <specular> a highlight of 0.4. */
static void complete_shader(pass *p, const char *content, const char *end) {
    if (content[-2] != '/' && !find(content, end, "<specular"))
        pt_buffer_puts(replace(p, content, content), "<specular><color>0 0 0 1</color></specular>");
}

/* assimp ignores <yfov> unless <aspect_ratio> is given too. Only the vertical angle is wanted. */
static void complete_camera(pass *p, const char *content, const char *end) {
    const char *angle = text_of(content, end, "<yfov");
    if (angle && !find(content, end, "<aspect_ratio"))
        pt_buffer_printf(replace(p, content, end),
                         "<yfov>%.9g</yfov><aspect_ratio>1</aspect_ratio>", strtod(angle, NULL));
}

/* assimp 5.2 refuses every file with a <morph>. So each morph controller is removed, and whatever
 * refers to one is given its base mesh. */
static bool list_morphs(pass *p, pt_error *err) {
    for (const char *tag = p->copied, *end; (tag = find(tag, p->end, "<controller")); tag = end) {
        end = find(tag, p->end, "</controller>");
        if (!end)
            break;
        const char *morph = find(tag, end, "<morph");
        if (!morph)
            continue;
        const char *base = attribute(p, morph, " source=");
        if (!pt_map_put(&p->morphs, attribute(p, tag, " id="), PT_ITEM_COUNT(p->bases, char *),
                        err))
            return false;
        pt_buffer_append(&p->bases, (const void *)&base, sizeof base);
        /* The only floats of a morph are its weights. */
        const char *weights = text_of(morph, end, "<float_array");
        if (weights && strspn(weights, "0.+- \t\r\n") < strcspn(weights, "<"))
            pt_reader_warn(p->a->reader,
                           "its morph targets are left out; export glTF to keep them");
    }
    return pt_buffer_check(&p->bases, err);
}

static const char *base_of_morph(const pass *p, const char *tag, const char *name) {
    uint32_t number =
        p->bases.size ? pt_map_get(&p->morphs, attribute(p, tag, name)) : PT_MAP_MISSING;
    return number == PT_MAP_MISSING ? NULL : PT_ITEMS(p->bases, const char *)[number];
}

static void bypass_morph(pass *p, const char *tag, const char *name) {
    const char *base = base_of_morph(p, tag, name), *value = find_attribute(tag, name);
    if (base && value && value + value_length(value) <= tag + strcspn(tag, ">"))
        pt_buffer_puts(replace(p, value, value + value_length(value)), base);
}

/* Maya, 3ds Max and the FBX SDK write <visibility> in a node's <extra>. */
static bool note_visibility(pass *p, const char *value, pt_error *err) {
    uint32_t depth = PT_ITEM_COUNT(p->open_nodes, const char *);
    bool is_hidden = pt_starts_with(value, "false") || (*value == '0' && strtod(value, NULL) == 0);
    if (!depth || !is_hidden)
        return true;
    const char *tag = PT_ITEMS(p->open_nodes, const char *)[depth - 1];
    const char *id = attribute(p, tag, " id=");
    if (*id)
        return pt_map_put(&p->a->hidden_ids, id, 0, err);
    pt_reader_warn(p->a->reader, "a hidden node that has no id is shown");
    return true;
}

/* Handles an element that is looked at as a whole. Returns where the pass goes on. */
static const char *visit_element(pass *p, const char *tag, const char *content) {
    static const struct {
        const char *name, *end_tag;
        void (*visit)(pass *, const char *content, const char *end);
    } elements[] = {{"image", "</image", complete_image},
                    {"phong", "</phong", complete_shader},
                    {"blinn", "</blinn", complete_shader},
                    {"perspective", "</perspective", complete_camera}};
    for (size_t i = 0; i < PT_COUNT(elements); i++) {
        if (!is_tag(tag, elements[i].name))
            continue;
        const char *end = content[-2] == '/' ? content : find(content, p->end, elements[i].end_tag);
        if (!end)
            return p->end;
        elements[i].visit(p, content, end);
        return end;
    }
    if (is_tag(tag, "controller") && base_of_morph(p, tag, " id=")) {
        const char *end = find(content, p->end, "</controller>");
        replace(p, tag, end ? end + strlen("</controller>") : p->end);
        return p->copied;
    }
    if (is_tag(tag, "skin") || is_tag(tag, "instance_controller"))
        bypass_morph(p, tag, is_tag(tag, "skin") ? " source=" : " url=");
    /* assimp leaves the matrix unset if a skin has none. A skin's own comes later, and wins. */
    if (is_tag(tag, "skin") && content[-2] != '/')
        pt_buffer_puts(replace(p, content, content),
                       "<bind_shape_matrix>1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1</bind_shape_matrix>");
    /* assimp reads nothing of a camera that has no name. */
    if (is_tag(tag, "camera") && !find(tag, content, "name="))
        pt_buffer_puts(replace(p, tag, tag + strlen("<camera")), "<camera name=\"\"");
    static const char *const unsupported[] = {"skew", "spline", "brep", "ph"};
    for (size_t i = 0; i < PT_COUNT(unsupported); i++)
        if (is_tag(tag, unsupported[i]))
            pt_reader_warn(p->a->reader, "its <%s> elements are left out", unsupported[i]);
    return content;
}

static bool run(pass *p, pt_error *err) {
    for (const char *at = p->copied, *tag; (tag = find(at, p->end, "<"));) {
        bool is_comment = pt_starts_with(tag, "<!--");
        at = find(tag, p->end, is_comment ? "-->" : pt_starts_with(tag, "<![CDATA[") ? "]]>" : ">");
        if (!at++)
            break;
        if (is_tag(tag, "node") && at[-2] != '/')
            pt_buffer_append(&p->open_nodes, (const void *)&tag, sizeof tag);
        else if (is_tag(tag, "/node") && p->open_nodes.size)
            pt_buffer_truncate(&p->open_nodes, p->open_nodes.size - sizeof tag);
        else if (is_tag(tag, "visibility") && !note_visibility(p, at, err))
            return false;
        else
            at = visit_element(p, tag, at);
    }
    return pt_buffer_check(&p->open_nodes, err);
}

bool pt_assimp_complete_dae(pt_assimp *a, pt_asset *file, pt_error *err) {
    file->data[file->size] = '\0'; /* Earlier workarounds have shortened the text. */
    pass p = {.a = a, .end = file->data + file->size, .copied = file->data};
    bool done = list_morphs(&p, err) && run(&p, err);
    pt_map_free(&p.morphs);
    pt_buffer_free(&p.bases);
    pt_buffer_free(&p.open_nodes);
    if (!done || p.copied == file->data)
        return done;
    replace(&p, p.end, p.end);
    file->data = a->text.data;
    file->size = a->text.size;
    return pt_buffer_check(&a->text, err);
}
