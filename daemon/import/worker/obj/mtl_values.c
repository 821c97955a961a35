/* Converts an MTL's Phong material to the keys of a scene document's material. */
#include "daemon/import/worker/obj/mtl.h"

#include <math.h>

typedef enum { PLAIN, MIRROR, GLASS } surface;

static const float WHITE[3] = {1, 1, 1};

static float brightest(const float color[3]) {
    return fmaxf(color[0], fmaxf(color[1], color[2]));
}

static float clamp(float value, float low, float high) {
    return fminf(fmaxf(value, low), high);
}

static void set_number(const pt_mtl_material *m, const char *key, float value, float least,
                       float most) {
    pt_json_add(pt_json_get(m->json, "values"), key, pt_json_from_float(clamp(value, least, most)));
}

static void set_color(const pt_mtl_material *m, const char *key, const float *color, size_t count,
                      float most) {
    float clamped[4];
    for (size_t i = 0; i < count; i++)
        clamped[i] = clamp(color[i], 0, most);
    pt_json_add(pt_json_get(m->json, "values"), key, pt_json_from_floats(clamped, count));
}

static cJSON *map_of(const pt_mtl_material *m, const char *key) {
    return pt_json_get(pt_json_get(m->json, "maps"), key);
}

static void make_grey(float color[3], float value) {
    color[0] = color[1] = color[2] = value;
}

/* Fills in the values that were not given. A value that has a texture becomes 1, since the two are
 * multiplied. */
static void fill_defaults(pt_mtl_material *m) {
    /* Some exporters write Kd 0 0 0 beside a texture. */
    bool textured = map_of(m, "base_color_texture");
    if (m->diffuse[0] < 0 || (textured && brightest(m->diffuse) == 0))
        make_grey(m->diffuse, textured ? 1.0f : 0.8f);
    if (m->emission[0] < 0)
        make_grey(m->emission, map_of(m, "emissive_texture") ? 1.0f : 0.0f);
    if (m->roughness < 0 && map_of(m, "roughness_texture"))
        m->roughness = 1;
    if (m->metallic < 0 && map_of(m, "metallic_texture"))
        m->metallic = 1;
    if (m->sheen < 0 && map_of(m, "sheen_color_texture"))
        m->sheen = 1;
    /* The `illum` models 0 and 1 have no highlight, whatever Ks says. */
    if ((m->model == 0 || m->model == 1) && m->roughness < 0)
        make_grey(m->specular, 0);
    /* A material that gives a roughness is meant to reflect, so it gets a specular colour. */
    if (m->specular[0] < 0)
        make_grey(m->specular,
                  m->roughness >= 0 || map_of(m, "specular_color_texture") ? 0.5f : 0.0f);
}

/* Exporters disagree on whether Tr 1 is clear or opaque, so only values in between count. */
static float alpha_of(const pt_mtl_material *m) {
    if (m->opacity >= 0)
        return m->opacity;
    return m->transparency > 0 && m->transparency < 1 ? 1 - m->transparency : 1;
}

/* Exporters disagree on whether Tf is the light that passes or the light that is stopped, so only a
 * Tf that is not grey counts. */
static bool is_tinted(const pt_mtl_material *m) {
    return m->filter[0] >= 0 && (m->filter[0] != m->filter[1] || m->filter[1] != m->filter[2]);
}

/* By the `illum` model: 3 and 5 are ray-traced reflection, and 4, 6 and 7 are glass. */
static surface surface_of(const pt_mtl_material *m) {
    bool clear = alpha_of(m) < 1 || is_tinted(m);
    if (brightest(m->specular) > 0 &&
        (m->model == 7 || ((m->model == 4 || m->model == 6) && clear)))
        return GLASS;
    /* A material with Pm is PBR, where a metal's colour is Kd, so it is not taken as a mirror. */
    bool mirror = (m->model == 3 || m->model == 5) && m->metallic < 0 &&
                  brightest(m->specular) > brightest(m->diffuse);
    return mirror ? MIRROR : PLAIN;
}

static void set_base_color(const pt_mtl_material *m, surface kind) {
    const float *color = kind == PLAIN    ? m->diffuse
                         : kind == MIRROR ? m->specular
                         : is_tinted(m)   ? m->filter
                                          : WHITE;
    float alpha = kind == GLASS ? 1 : alpha_of(m);
    set_color(m, "base_color", (const float[]){color[0], color[1], color[2], alpha},
              alpha < 1 ? 4 : 3, 1);
}

static void set_reflection(const pt_mtl_material *m, surface kind) {
    /* A Phong exponent n is as wide as a GGX alpha of sqrt(2 / (n + 2)) (Walter et al. 2007). */
    float roughness = m->roughness >= 0   ? m->roughness
                      : kind != PLAIN     ? 0
                      : m->shininess >= 0 ? powf(2 / (m->shininess + 2), 0.25f)
                                          : 0.5f;
    set_number(m, "roughness", roughness, 0, 1);
    set_number(m, "metallic", kind == MIRROR ? 1 : m->metallic, 0, 1);
    set_number(m, "specular", kind == GLASS ? 1 : 2 * brightest(m->specular), 0, 1);
    float strongest = brightest(m->specular);
    if (kind == PLAIN && strongest > 0 &&
        (m->specular[0] != m->specular[1] || m->specular[1] != m->specular[2]))
        set_color(m, "specular_color",
                  (const float[]){m->specular[0] / strongest, m->specular[1] / strongest,
                                  m->specular[2] / strongest},
                  3, 1);
    if (m->ior > 1)
        set_number(m, "ior", m->ior, 1, 1000);
}

static void set_transparency(const pt_mtl_material *m, surface kind) {
    /* Blender writes its transmission weight as Tf. */
    if (kind == GLASS || (m->from_blender && m->filter[0] > 0))
        set_number(m, "transmission", kind == GLASS ? 1 : m->filter[0], 0, 1);
    const cJSON *cutout = map_of(m, "alpha_texture");
    if (cutout || (kind != GLASS && alpha_of(m) < 1))
        cJSON_AddStringToObject(pt_json_get(m->json, "values"), "alpha_mode", "blend");
    /* The base colour's texture brings its own alpha, so the same image as map_d would count twice.
     */
    if (cutout && pt_json_number(cutout, "picture", -1) ==
                      pt_json_number(map_of(m, "base_color_texture"), "picture", -1))
        cJSON_DeleteItemFromObjectCaseSensitive(pt_json_get(m->json, "maps"), "alpha_texture");
}

static void set_layers(const pt_mtl_material *m) {
    if (m->sheen > 0) {
        set_color(m, "sheen_color", (const float[]){m->sheen, m->sheen, m->sheen}, 3, 1);
        set_number(m, "sheen_roughness", 0.5f, 0, 1);
    }
    if (m->clearcoat > 0) {
        /* Blender writes four times its coat's weight. */
        set_number(m, "clearcoat", m->from_blender ? m->clearcoat / 4 : m->clearcoat, 0, 1);
        set_number(m, "clearcoat_roughness", m->clearcoat_roughness, 0, 1);
    }
    if (m->anisotropy > 0) {
        set_number(m, "anisotropy_strength", m->anisotropy, 0, 1);
        set_number(m, "anisotropy_rotation", m->anisotropy_turns * 360, -1e6f, 1e6f);
    }
}

void pt_mtl_convert(const pt_mtl_material *material) {
    pt_mtl_material m = *material;
    fill_defaults(&m);
    surface kind = surface_of(&m);
    set_base_color(&m, kind);
    set_color(&m, "emission", m.emission, 3, 1e17f);
    set_reflection(&m, kind);
    set_transparency(&m, kind);
    set_layers(&m);
}
