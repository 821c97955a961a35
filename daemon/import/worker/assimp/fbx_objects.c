#include "daemon/import/worker/assimp/fbx_objects.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A property's record holds its name, two types and its flags, and then its value. */
enum { FIRST_NUMBER = 4 };
/* More than any program writes. The limit bounds the search for each object's template. */
enum { MOST_TEMPLATES = 256 };

typedef struct {
    const pt_fbx_record *templates[MOST_TEMPLATES];
    size_t template_count;
    pt_fbx_object *objects; /* Sorted by id. */
    size_t count;
} listing;

static const pt_fbx_record *first_child(const pt_fbx_record *record) {
    return record ? record->child : NULL;
}

static void list_templates(listing *l, const pt_fbx_record *definitions) {
    for (const pt_fbx_record *type = first_child(definitions); type; type = type->next)
        for (const pt_fbx_record *child = type->child; child; child = child->next)
            if (strcmp(child->name, "PropertyTemplate") == 0 && l->template_count < MOST_TEMPLATES)
                l->templates[l->template_count++] = child;
}

/* A template is named for a class of the FBX SDK, such as FbxSurfacePhong, or KFbxSurfacePhong in
 * older files. */
static const pt_fbx_record *find_template(const listing *l, const pt_fbx_object *object) {
    const char *class = object->record->name, *prefix = "Fbx", *rest = object->subclass;
    if (strcmp(class, "Model") == 0) {
        rest = "Node";
    } else if (strcmp(class, "Texture") == 0) {
        rest = "FileTexture";
    } else if (strcmp(class, "Material") == 0) {
        prefix = "FbxSurface";
        rest = pt_fbx_value_at(pt_fbx_child(object->record, "ShadingModel"), 0).text;
    }
    for (size_t i = 0; i < l->template_count; i++) {
        const char *name = pt_fbx_value_at(l->templates[i], 0).text;
        name += *name == 'K';
        if (pt_starts_with(name, prefix) && strcasecmp(name + strlen(prefix), rest) == 0)
            return pt_fbx_child(l->templates[i], "Properties70");
    }
    return NULL;
}

static pt_fbx_object make_object(const listing *l, const pt_fbx_record *record) {
    pt_fbx_object object = {.id = pt_fbx_value_at(record, 0).id,
                            .record = record,
                            .name = pt_fbx_value_at(record, 1).text,
                            .subclass = pt_fbx_value_at(record, 2).text,
                            .own = pt_fbx_child(record, "Properties70"),
                            .node = PT_NO_INDEX};
    size_t length = strlen(record->name); /* A text file puts the class and "::" before a name. */
    if (pt_starts_with(object.name, record->name) && pt_starts_with(object.name + length, "::"))
        object.name += length + 2;
    object.template = find_template(l, &object);
    return object;
}

static int compare_ids(const void *first, const void *second) {
    const pt_fbx_object *a = first, *b = second;
    return (a->id > b->id) - (a->id < b->id);
}

static pt_fbx_object *find_object(const listing *l, int64_t id) {
    return bsearch(&(pt_fbx_object){.id = id}, l->objects, l->count, sizeof *l->objects,
                   compare_ids);
}

/* A connection's record holds its kind, its source, its destination and maybe a property. */
static bool add_connection(const listing *l, const pt_fbx_record *connection, pt_arena *arena,
                           pt_error *err) {
    pt_fbx_object *source = find_object(l, pt_fbx_value_at(connection, 1).id);
    pt_fbx_object *destination = find_object(l, pt_fbx_value_at(connection, 2).id);
    if (!source || !destination || pt_fbx_value_at(connection, 0).text[0] != 'O')
        return true;
    pt_fbx_input *input = pt_arena_alloc(arena, 1, sizeof *input, err);
    if (!input)
        return false;
    *input = (pt_fbx_input){.source = source, .property = pt_fbx_value_at(connection, 3).text};
    *(destination->inputs ? &destination->last_input->next : &destination->inputs) = input;
    destination->last_input = input;
    return true;
}

bool pt_fbx_read(pt_fbx *fbx, const pt_asset *file, pt_arena *arena, pt_error *err) {
    static const pt_fbx_record root_record = {.name = "Root"}; /* The root has the id 0. */
    const pt_fbx_record *top = pt_fbx_read_records(file, arena, err);
    if (!top)
        return false;
    fbx->version =
        pt_fbx_value_at(pt_fbx_child(pt_fbx_child(top, "FBXHeaderExtension"), "FBXVersion"), 0)
            .number;
    listing l = {0};
    list_templates(&l, pt_fbx_child(top, "Definitions"));
    fbx->has_templates = l.template_count > 0;
    const pt_fbx_record *first = first_child(pt_fbx_child(top, "Objects"));
    size_t count = 1;
    for (const pt_fbx_record *record = first; record; record = record->next)
        count++;
    l.objects = pt_arena_alloc(arena, count, sizeof *l.objects, err);
    if (!l.objects)
        return false;
    l.objects[l.count++] = make_object(&l, &root_record);
    for (const pt_fbx_record *record = first; record; record = record->next)
        if (pt_fbx_value_at(record, 0).id)
            l.objects[l.count++] = make_object(&l, record);
    qsort(l.objects, l.count, sizeof *l.objects, compare_ids);
    fbx->root = find_object(&l, 0);
    for (const pt_fbx_record *c = first_child(pt_fbx_child(top, "Connections")); c; c = c->next)
        if (!add_connection(&l, c, arena, err))
            return false;
    return true;
}

const pt_fbx_input *pt_fbx_find_input(const pt_fbx_input *from, const char *class,
                                      const char *subclass) {
    while (from && (strcmp(from->source->record->name, class) != 0 ||
                    (subclass && strcmp(from->source->subclass, subclass) != 0)))
        from = from->next;
    return from;
}

pt_fbx_object *pt_fbx_source(const pt_fbx_object *object, const char *class, const char *subclass) {
    const pt_fbx_input *input = pt_fbx_find_input(object ? object->inputs : NULL, class, subclass);
    return input ? input->source : NULL;
}

static const pt_fbx_record *find_property(const pt_fbx_object *object, const char *name) {
    for (int i = 0; object && i < 2; i++)
        for (const pt_fbx_record *p = first_child(i ? object->template : object->own); p;
             p = p->next)
            if (p->value_count > FIRST_NUMBER && strcmp(p->values[0].text, name) == 0)
                return p;
    return NULL;
}

bool pt_fbx_has(const pt_fbx_object *object, const char *property) {
    return find_property(object, property) != NULL;
}

double pt_fbx_number(const pt_fbx_object *object, const char *property, double fallback) {
    double vector[3];
    pt_fbx_vector(object, property, fallback, vector);
    return vector[0];
}

void pt_fbx_vector(const pt_fbx_object *object, const char *property, double fallback,
                   double vector[3]) {
    const pt_fbx_record *p = find_property(object, property);
    for (uint32_t i = 0; i < 3; i++) {
        vector[i] =
            p ? p->values[FIRST_NUMBER + (p->value_count >= FIRST_NUMBER + 3 ? i : 0)].number
              : fallback;
        if (!isfinite(vector[i]))
            vector[i] = fallback;
    }
}
