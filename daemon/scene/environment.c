/* Light from infinitely far away: the environment, and suns. */
#include "daemon/scene/compile.h"

#include "base/parallel.h"
#include "daemon/scene/sky.h"
#include "daemon/scene/sky_tables.h"
#include "gpu/kernel/light/environment.h"

#define AROUND ((pt_texture_sampling){{PT_WRAP_REPEAT, PT_WRAP_CLAMP, PT_WRAP_CLAMP}, false})

/* The piece: an environment with only its picture and tables set. */
typedef struct {
    pt_environment kernel;
    float power;
    pt_vec3 sunlight;
} backdrop;

static bool make_latlong(pt_kit *kit, void *piece, const void *context, pt_error *err) {
    const pt_texture_source *picture = context;
    backdrop *b = piece;
    return (b->kernel.picture = pt_kit_texture(kit, picture, err)) &&
           pt_tabulate_sky(kit, &picture->data, &b->kernel, &b->power, err);
}

static bool make_sky(pt_kit *kit, void *piece, const void *model, pt_error *err) {
    enum { WIDTH = 512, HEIGHT = 256 };
    backdrop *b = piece;
    pt_arena scratch = {0};
    pt_vec4 *texels = pt_arena_alloc(&scratch, (size_t)WIDTH * HEIGHT, sizeof *texels, err);
    pt_texture_data data = {texels, PT_TEXTURE_2D, WIDTH, HEIGHT, 1, PT_TEXELS_FLOATS, AROUND};
    if (texels)
        b->sunlight = pt_paint_sky(model, texels, WIDTH, HEIGHT);
    bool done = texels && (b->kernel.picture = pt_upload_texture(&kit->resident, &data, err)) &&
                pt_tabulate_sky(kit, &data, &b->kernel, &b->power, err);
    pt_arena_free(&scratch);
    return done;
}

/* Where each face of a cube is in its picture. */
typedef struct {
    pt_texture_source pictures[6];
    uint32_t left[6], top[6], size;
} cube_faces;

typedef struct {
    pt_texture_handle cube;
    pt_texture_data latlong;
} unwrapping;

static void unwrap_rows(void *context, size_t begin, size_t end) {
    const unwrapping *u = context;
    uint32_t width = u->latlong.width;
    float sine;
    for (size_t row = begin; row < end; row++)
        for (size_t column = 0; column < width; column++)
            ((pt_vec4 *)u->latlong.texels)[row * width + column] =
                pt_lookup(u->cube, PT_TEXTURE_CUBE,
                          pt_sky_direction(((float)column + 0.5f) / (float)width,
                                           ((float)row + 0.5f) / (float)u->latlong.height, &sine),
                          0);
}

static bool make_cube(pt_kit *kit, void *piece, const void *context, pt_error *err) {
    const cube_faces *faces = context;
    backdrop *b = piece;
    size_t size = faces->size, texel = faces->pictures->picture->floats ? 16 : 4;
    uint32_t height = PT_CLAMP(2 * faces->size, 16, 2048);
    pt_arena scratch = {0};
    char *texels = pt_arena_alloc(&scratch, 6 * size * size, texel, err);
    pt_texture_data cube = {
        texels,    PT_TEXTURE_CUBE, faces->size, faces->size, 6, faces->pictures->data.format,
        PT_CLAMPED};
    pt_host_texture host;
    unwrapping u = {pt_host_texture_open(&host, &cube),
                    {pt_arena_alloc(&scratch, (size_t)2 * height * height, sizeof(pt_vec4), err),
                     PT_TEXTURE_2D, 2 * height, height, 1, PT_TEXELS_FLOATS}};
    bool done = texels && u.latlong.texels;
    for (size_t row = 0; done && row < 6 * size; row++) {
        const pt_texture_data *from = &faces->pictures[row / size].data;
        size_t start =
            (faces->top[row / size] + row % size) * from->width + faces->left[row / size];
        memcpy(texels + row * size * texel, (const char *)from->texels + start * texel,
               size * texel);
    }
    if (done)
        pt_parallel_for(height, 16, unwrap_rows, &u);
    b->kernel.is_cube = true;
    done = done && (b->kernel.picture = pt_upload_texture(&kit->resident, &cube, err)) &&
           pt_tabulate_sky(kit, &u.latlong, &b->kernel, &b->power, err);
    pt_arena_free(&scratch);
    return done;
}

static pt_texture_source picture_at(const pt_source *source, const cJSON *path) {
    return pt_texture_from(pt_source_picture(source, path->valuestring), 0, true, AROUND);
}

static bool cut_faces(pt_texture_source whole, cube_faces *faces, pt_error *err) {
    static const uint32_t cross[6][2] = {{2, 1}, {0, 1}, {1, 0}, {1, 2}, {1, 1}, {3, 1}};
    uint32_t width = whole.data.width, height = whole.data.height;
    bool row = width == 6 * height, column = height == 6 * width;
    if (!row && !column && 3 * width != 4 * height)
        return pt_fail(
            err, PT_E_INVALID_PARAMS,
            "environment.file: a cube map must be 6 by 1, 1 by 6 or 4 by 3, and this is %u x %u",
            width, height);
    faces->size = row ? height : column ? width : width / 4;
    for (uint32_t i = 0; i < 6; i++) {
        faces->pictures[i] = whole;
        faces->left[i] = faces->size * (row ? i : column ? 0 : cross[i][0]);
        faces->top[i] = faces->size * (row ? 0 : column ? i : cross[i][1]);
    }
    return true;
}

static bool gather_faces(const pt_source *source, const cJSON *path, cube_faces *faces,
                         pt_error *err) {
    for (int i = 0; i < 6; i++, path = path->next) {
        const pt_texture_data *face = &faces->pictures[i].data, *first = &faces->pictures->data;
        faces->pictures[i] = picture_at(source, path);
        faces->size = first->width;
        if (face->width != faces->size || face->height != faces->size ||
            face->format != first->format)
            return pt_fail(
                err, PT_E_INVALID_PARAMS,
                "environment.faces[%d]: all must be square, and of one size and depth of colour",
                i);
    }
    return true;
}

static float cap_of(double width_in_degrees) {
    double sine = sin(width_in_degrees * PT_DEGREE / 4);
    /* Directions in floats cannot tell a narrower disc from a point. */
    return sine < 1e-5 ? 0 : (float)(2 * sine * sine);
}

static const backdrop *find_sky(pt_design *design, const cJSON *json, double rotation,
                                pt_recipe *recipe, pt_error *err) {
    double up = pt_json_number(json, "sun_elevation", 45) * PT_DEGREE,
           around = (pt_json_number(json, "sun_azimuth", 0) + rotation) * PT_DEGREE;
    pt_sky_model model = {
        pt_narrow((pt_point){cos(up) * sin(around), sin(up), cos(up) * cos(around)}),
        (float)pt_json_number(json, "haze", 1),
        pt_narrow(pt_json_point(json, "ground_color", 0.3))};
    design->sky_sun = (pt_sun){model.to_sun, cap_of(pt_json_number(json, "sun_angle", 0.53))};
    PT_RECIPE_ADD(recipe, model);
    return pt_kit_piece(&design->kit, recipe, sizeof(backdrop), make_sky, &model, err);
}

static const backdrop *find_backdrop(pt_design *design, const pt_source *source, const cJSON *json,
                                     pt_error *err) {
    const cJSON *file = pt_json_get(json, "file"), *faces = pt_json_get(json, "faces");
    pt_recipe recipe;
    pt_recipe_begin(&recipe, "backdrop");
    if (!file && !faces)
        return find_sky(design, pt_json_get(json, "sky"), pt_json_number(json, "rotation", 0),
                        &recipe, err);
    cube_faces cube = {0};
    bool is_cube = faces || pt_json_is(json, "projection", "cube");
    if (file)
        cube.pictures[0] = picture_at(source, file);
    if (is_cube && !(faces ? gather_faces(source, faces->child, &cube, err)
                           : cut_faces(cube.pictures[0], &cube, err)))
        return NULL;
    for (int i = 0; i < (is_cube ? 6 : 1); i++)
        pt_recipe_add_texture(&recipe, &cube.pictures[i]);
    PT_RECIPE_ADD(&recipe, cube.size);
    return is_cube ? pt_kit_piece(&design->kit, &recipe, sizeof(backdrop), make_cube, &cube, err)
                   : pt_kit_piece(&design->kit, &recipe, sizeof(backdrop), make_latlong,
                                  cube.pictures, err);
}

bool pt_design_environment(pt_design *design, const pt_source *source, pt_error *err) {
    const cJSON *json = pt_json_get(source->document, "environment");
    pt_environment *sky = &design->kernel.environment;
    if (!json)
        return true;
    if (cJSON_IsString(json)) {
        /* "auto": a dim grey to stand against, and a broad light from above, in front and to the
         * left. */
        sky->color = pt_splat(0.25f);
        sky->glow = pt_v3(-1.0f, 6.0f, 2.5f);
        return true;
    }
    int pictures =
        !!pt_json_get(json, "file") + !!pt_json_get(json, "faces") + !!pt_json_get(json, "sky");
    if (pictures > 1)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "environment: it may have only one of file, faces and sky");
    const backdrop *b = pictures ? find_backdrop(design, source, json, err) : &(backdrop){0};
    if (!b)
        return false;
    *sky = b->kernel;
    sky->color = pt_narrow(
        pt_point_scaled(pt_json_point(json, "color", 1), pt_json_number(json, "intensity", 1)));
    sky->turn =
        pt_json_get(json, "sky") ? 0 : (float)fmod(pt_json_number(json, "rotation", 0) / 360, 1);
    design->sky_power = b->power * pt_mean(sky->color);
    design->sky_sun.irradiance = pt_mul(b->sunlight, sky->color);
    design->kernel.features |= pictures ? PT_FEATURE_ENVIRONMENT : 0;
    return true;
}

/* Distant lights get half of the samples where there are others. They share them mostly by power,
 * and a little evenly, as the strongest may be hidden. */
static void share_samples(const pt_design *design, pt_kernel_scene *scene, pt_sun *suns) {
    const double evenly = 0.2;
    double total = design->sky_power, count = (design->sky_power > 0) + scene->sun_count;
    for (uint32_t i = 0; i < scene->sun_count; i++)
        total += pt_mean(suns[i].irradiance);
    scene->distant_share = count == 0 ? 0.0f : scene->light_count ? 0.5f : 1.0f;
    scene->environment.probability = design->sky_power > 0 ? scene->distant_share : 0;
    if (scene->sun_count)
        scene->environment.probability *=
            (float)(evenly / count + (1 - evenly) * fmin(design->sky_power / total, 1));
    for (uint32_t i = 0; i < scene->sun_count; i++)
        suns[i].probability =
            scene->distant_share *
            (float)(evenly / count + (1 - evenly) * pt_mean(suns[i].irradiance) / total);
}

bool pt_pose_suns(pt_posing *p, pt_error *err) {
    uint32_t count = PT_ITEM_COUNT(p->source->lights, pt_source_fixture);
    pt_kernel_scene *scene = &p->pose->kernel;
    pt_sun *suns = pt_arena_alloc(&p->scratch, (size_t)count + 1, sizeof *suns, err);
    if (!suns)
        return false;
    suns[0] = p->design->sky_sun;
    scene->sun_count = scene->environment.visible_suns = isnormal(pt_mean(suns->irradiance));
    for (uint32_t i = 0; i < count; i++) {
        const pt_source_fixture *light = &PT_ITEMS(p->source->lights, pt_source_fixture)[i];
        pt_sun sun = {.cap = cap_of(pt_json_number(light->json, "angle", 0)),
                      .irradiance = pt_fixture_intensity(light)};
        if (!pt_json_is(light->json, "type", "sun"))
            continue;
        if (!pt_fixture_direction(p, light, PT_STEP_NOW, &sun.direction, err))
            return false;
        sun.direction = pt_negate(sun.direction);
        if (isnormal(pt_mean(sun.irradiance)))
            suns[scene->sun_count++] = sun;
    }
    share_samples(p->design, scene, suns);
    scene->features |= scene->sun_count ? PT_FEATURE_ENVIRONMENT : 0;
    scene->suns = PT_UPLOAD(&p->pose->kit, suns, scene->sun_count);
    return true;
}
