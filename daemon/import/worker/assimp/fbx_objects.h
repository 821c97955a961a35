/* The objects of an FBX file, with their connections and their properties. */
#pragma once

#include "daemon/import/worker/assimp/fbx_records.h"

/* A connection into an object: a child, a mesh or a material of a model, a texture of a material.
 */
typedef struct pt_fbx_input {
    struct pt_fbx_object *source;
    const char *property; /* Of the object that it leads into; "" for the object as a whole. */
    const struct pt_fbx_input *next; /* In the order of the file. */
} pt_fbx_input;

typedef struct pt_fbx_object {
    int64_t id;
    const pt_fbx_record *record; /* Its name is the object's class, such as "Model". */
    const char *name, *subclass;
    /* The lists of properties. A file leaves out an object's properties that equal its template's.
     */
    const pt_fbx_record *own, *template;
    const pt_fbx_input *inputs;
    pt_fbx_input *last_input;
    /* Set as the nodes are converted. For a model, its node; for a mesh, the first that shows it.
     */
    uint32_t node;
} pt_fbx_object;

typedef struct {
    double version; /* Such as 7400; 0 if the file gives none. */
    bool has_templates;
    pt_fbx_object *root; /* Its inputs are the top models. */
} pt_fbx;

bool pt_fbx_read(pt_fbx *fbx, const pt_asset *file, pt_arena *arena, pt_error *err);

/* All of these take NULL for an object that is missing. */

/* The first input from `from` on whose source has this class, and this subclass unless that is
 * NULL. */
const pt_fbx_input *pt_fbx_find_input(const pt_fbx_input *from, const char *class,
                                      const char *subclass);
#define PT_FBX_EACH_INPUT(input, object, class, subclass)                                          \
    for (const pt_fbx_input *(input) =                                                             \
             pt_fbx_find_input((object) ? (object)->inputs : NULL, class, subclass);               \
         (input); (input) = pt_fbx_find_input((input)->next, class, subclass))
/* The source of the first such input, or NULL. */
pt_fbx_object *pt_fbx_source(const pt_fbx_object *object, const char *class, const char *subclass);

bool pt_fbx_has(const pt_fbx_object *object, const char *property);
double pt_fbx_number(const pt_fbx_object *object, const char *property, double fallback);
/* A property with one number gives it three times. */
void pt_fbx_vector(const pt_fbx_object *object, const char *property, double fallback,
                   double vector[3]);
