/* The properties of glTF's object model that a document has keys for. */
#pragma once

#include <stdint.h>

typedef enum {
    PT_HOLDER_MATERIAL,
    PT_HOLDER_LIGHT,
    PT_HOLDER_CAMERA,
    PT_HOLDER_NODE,
    PT_HOLDER_COUNT
} pt_holder_kind;

/* A key's value is the property's value times `factor` plus `offset`, within the key's range. */
typedef struct {
    pt_holder_kind holder;
    uint32_t components;
    const char *path; /* The rest of the pointer, after the holder's index. */
    const char *key;
    double least, most, factor, offset;
    const char *texture; /* The material's key that `key` is inside, or NULL. */
} pt_gltf_property;

/* A texture of specular and glossiness is two textures in a document. */
enum { PT_MAX_PROPERTY_KEYS = 2 };

#define PT_EMISSIVE_FACTOR "/emissiveFactor"
#define PT_EMISSIVE_STRENGTH "/extensions/KHR_materials_emissive_strength/emissiveStrength"

/* Finds the keys that a path stands for, and returns how many there are. */
uint32_t pt_gltf_find_property(pt_holder_kind holder, const char *path,
                               pt_gltf_property found[PT_MAX_PROPERTY_KEYS]);
