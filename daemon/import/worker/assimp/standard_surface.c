/* Converts the parameters of Autodesk's Standard Surface, as Maya writes its own standardSurface
 * and Arnold's aiStandardSurface to FBX. Maya writes every parameter. */
#include "daemon/import/worker/assimp/assimp.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    const pt_fbx_object *material;
    cJSON *values;
    const cJSON *maps;
} surface;

/* A parameter with a texture is 1, since the texture takes its place. `map` may be NULL. */
static void get_color(const surface *s, const char *parameter, const char *map, double fallback,
                      double color[3]) {
    char name[64];
    snprintf(name, sizeof name, "Maya|%s", parameter);
    if (map && pt_json_get(s->maps, map))
        color[0] = color[1] = color[2] = 1;
    else
        pt_fbx_vector(s->material, name, fallback, color);
}

static double get(const surface *s, const char *parameter, const char *map, double fallback) {
    double color[3];
    get_color(s, parameter, map, fallback, color);
    return color[0];
}

static void set(const surface *s, const char *key, double value, double least, double most) {
    pt_json_add(s->values, key, pt_json_from_float((float)PT_CLAMP(value, least, most)));
}

static void set_color(const surface *s, const char *key, const double *color, size_t count,
                      double weight, double most) {
    float scaled[4];
    for (size_t i = 0; i < count; i++)
        scaled[i] = (float)fmin(fmax(color[i] * weight, 0), most);
    pt_json_add(s->values, key, pt_json_from_floats(scaled, count));
}

static double mix(double a, double b, double t) {
    return a + (b - a) * t;
}

/* Our base colour also tints transmitted light, and stands in for the colours of the subsurface and
 * the coat. A metal has neither transmission nor subsurface. */
static void set_base_color(const surface *s) {
    double color[4], subsurface[3], clear[3], coat[3], opacity[3];
    get_color(s, "baseColor", "base_color_texture", 1, color);
    get_color(s, "subsurfaceColor", NULL, 1, subsurface);
    get_color(s, "transmissionColor", NULL, 1, clear);
    get_color(s, "coatColor", NULL, 1, coat);
    get_color(s, "opacity", "alpha_texture", 1, opacity);
    double dielectric = 1 - get(s, "metalness", NULL, 0);
    bool is_absorbed = get(s, "transmissionDepth", NULL, 0) > 0;
    for (int i = 0; i < 3; i++) {
        color[i] *= get(s, "base", NULL, pt_fbx_has(s->material, "Maya|baseColor") ? 1 : 0.8);
        color[i] = mix(color[i], subsurface[i], dielectric * get(s, "subsurface", NULL, 0));
        color[i] =
            mix(color[i], is_absorbed ? 1 : clear[i], dielectric * get(s, "transmission", NULL, 0));
        color[i] *= mix(1, coat[i], get(s, "coat", NULL, 0));
    }
    color[3] = (opacity[0] + opacity[1] + opacity[2]) / 3;
    set_color(s, "base_color", color, color[3] < 1 ? 4 : 3, 1, 1);
    if (color[3] < 1 || pt_json_get(s->maps, "alpha_texture"))
        cJSON_AddStringToObject(s->values, "alpha_mode", "blend");
}

static void set_reflection(const surface *s) {
    double tint[3];
    get_color(s, "specularColor", "specular_color_texture", 1, tint);
    set(s, "roughness", get(s, "specularRoughness", "roughness_texture", 0.4), 0, 1);
    set(s, "metallic", get(s, "metalness", "metallic_texture", 0), 0, 1);
    set(s, "specular", get(s, "specular", NULL, 1), 0, 1);
    set_color(s, "specular_color", tint, 3, 1, 1);
    set(s, "ior", get(s, "specularIOR", NULL, 1.5), 1, 1000);
    if (get(s, "specularAnisotropy", NULL, 0) > 0) {
        set(s, "anisotropy_strength", get(s, "specularAnisotropy", NULL, 0), 0, 1);
        set(s, "anisotropy_rotation", 360 * get(s, "specularRotation", NULL, 0), -1e6, 1e6);
    }
}

static void set_transmission(const surface *s, double metres_per_unit) {
    double weight = get(s, "transmission", "transmission_texture", 0), color[3];
    double depth = get(s, "transmissionDepth", NULL, 0),
           abbe = get(s, "transmissionDispersion", NULL, 0);
    if (weight <= 0)
        return;
    set(s, "transmission", weight, 0, 1);
    if (get(s, "thinWalled", NULL, 0) != 0)
        set(s, "thickness", 0, 0, 0);
    if (abbe > 0)
        set(s, "dispersion", 20 / abbe, 0, 100);
    if (depth > 0) {
        get_color(s, "transmissionColor", NULL, 1, color);
        set_color(s, "attenuation_color", color, 3, 1, 1);
        set(s, "attenuation_distance", depth * metres_per_unit, 1e-9, 1e9);
    }
}

static void set_layers(const surface *s) {
    double color[3], coat = get(s, "coat", "clearcoat_texture", 0);
    if (coat > 0) {
        set(s, "clearcoat", coat, 0, 1);
        set(s, "clearcoat_roughness", get(s, "coatRoughness", "clearcoat_roughness_texture", 0.1),
            0, 1);
    }
    if (get(s, "sheen", NULL, 0) > 0) {
        get_color(s, "sheenColor", "sheen_color_texture", 1, color);
        set_color(s, "sheen_color", color, 3, get(s, "sheen", NULL, 0), 1);
        set(s, "sheen_roughness", get(s, "sheenRoughness", NULL, 0.3), 0, 1);
    }
    if (get(s, "thinFilmThickness", NULL, 0) > 0) {
        set(s, "iridescence", 1, 0, 1);
        set(s, "iridescence_thickness_maximum", get(s, "thinFilmThickness", NULL, 0), 0, 1e4);
        set(s, "iridescence_ior", get(s, "thinFilmIOR", NULL, 1.5), 1, 1000);
    }
    get_color(s, "emissionColor", "emissive_texture", 1, color);
    set_color(s, "emission", color, 3, get(s, "emission", NULL, 0), 1e17);
}

static void warn_of_parameters(pt_reader *reader, const surface *s) {
    static const struct {
        const char *parameter, *layer; /* The parameter counts only if the layer has some weight. */
        double neutral;
    } ignored[] = {{"diffuseRoughness", "baseColor", 0},
                   {"subsurface", "subsurface", 0},
                   {"transmissionScatter", "transmission", 0},
                   {"transmissionExtraRoughness", "transmission", 0},
                   {"coatIOR", "coat", 1.5},
                   {"coatAnisotropy", "coat", 0},
                   {"coatAffectColor", "coat", 0},
                   {"coatAffectRoughness", "coat", 0}};
    for (size_t i = 0; i < PT_COUNT(ignored); i++) {
        double value[3], layer[3];
        get_color(s, ignored[i].parameter, NULL, ignored[i].neutral, value);
        get_color(s, ignored[i].layer, NULL, 0, layer);
        if (layer[0] + layer[1] + layer[2] > 0 &&
            fabs(value[0] + value[1] + value[2] - 3 * ignored[i].neutral) > 0.01)
            pt_reader_warn(reader, "material \"%.200s\": its %s is not supported",
                           s->material->name, ignored[i].parameter);
    }
}

bool pt_is_standard_surface(const pt_fbx_object *material) {
    enum { STANDARD_SURFACE = 1398031443, AI_STANDARD_SURFACE = 1138001 };
    double type = pt_fbx_number(material, "Maya|TypeId", 0);
    return type == STANDARD_SURFACE || type == AI_STANDARD_SURFACE;
}

void pt_convert_standard_surface(pt_assimp *a, const pt_fbx_object *material, cJSON *json) {
    surface s = {.material = material,
                 .values = pt_json_get(json, "values"),
                 .maps = pt_json_get(json, "maps")};
    set_base_color(&s);
    set_reflection(&s);
    set_transmission(&s, pt_assimp_number(a->scene->mMetaData, "UnitScaleFactor", 1) / 100);
    set_layers(&s);
    warn_of_parameters(a->reader, &s);
}
