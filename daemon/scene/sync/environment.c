/* Light from infinitely far away: the environment, and suns. */
#include "daemon/scene/sync/steps.h"

#include "base/parallel.h"
#include "daemon/scene/sky.h"
#include "daemon/scene/soft_boxes.h"
#include "daemon/scene/sync/environment_tables.h"
#include "daemon/scene/sync/textures.h"
#include "gpu/kernel/light/environment.h"

#define LATLONG ((pt_texture_sampling){.wrap = {PT_WRAP_REPEAT, PT_WRAP_CLAMP, PT_WRAP_CLAMP}})

/* An environment's image and its sampling tables, whatever its colour and rotation. */
typedef struct {
    pt_resource resource;
    pt_environment kernel;
    float power;
    pt_vec3 sunlight;
} environment_map;

static bool upload_and_tabulate(environment_map *map, const pt_texture_data *image,
                                const pt_texture_data *latlong, pt_error *err) {
    pt_cache_count_work(map->resource.cache, PT_WORK_TEXTURE_UPLOADS, 1);
    map->kernel.picture = pt_upload_texture(&map->resource.device, image, err);
    return map->kernel.picture &&
           pt_environment_tabulate(&map->resource, latlong, &map->kernel, &map->power, err);
}

static bool make_latlong(void *resource, const void *params, pt_error *err) {
    pt_texture_source image = *(const pt_texture_source *)params;
    pt_arena scratch = {0};
    bool done = pt_texture_convert(&image, &scratch, err) &&
                upload_and_tabulate(resource, &image.data, &image.data, err);
    pt_arena_free(&scratch);
    return done;
}

static pt_texture_data latlong_of_floats(const pt_vec4 *texels, uint32_t height) {
    return (pt_texture_data){.texels = texels,
                             .kind = PT_TEXTURE_2D,
                             .width = 2 * height,
                             .height = height,
                             .depth = 1,
                             .format = PT_TEXELS_FLOATS,
                             .sampling = LATLONG};
}

/* Paints a sky from its pt_sky_model, or the studio's soft boxes if `model` is NULL. */
static bool make_painted(void *resource, const void *model, pt_error *err) {
    enum { HEIGHT = 256 };
    environment_map *map = resource;
    pt_arena scratch = {0};
    pt_vec4 *texels = pt_arena_alloc(&scratch, (size_t)2 * HEIGHT * HEIGHT, sizeof *texels, err);
    if (!texels)
        return false;
    pt_texture_data image = latlong_of_floats(texels, HEIGHT);
    if (model)
        map->sunlight = pt_paint_sky(model, texels, image.width, image.height);
    else
        pt_paint_soft_boxes(texels, image.width, image.height);
    bool done = upload_and_tabulate(map, &image, &image, err);
    pt_arena_free(&scratch);
    return done;
}

/* Where each face of a cube is in its picture. */
typedef struct {
    pt_texture_source images[6];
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
            ((pt_vec4 *)u->latlong.texels)[row * width + column] = pt_texture_lookup(
                u->cube, PT_TEXTURE_CUBE,
                pt_latlong_direction(((float)column + 0.5f) / (float)width,
                                     ((float)row + 0.5f) / (float)u->latlong.height, &sine),
                0);
}

/* Faces of 8 and of 16 bits may be mixed, and the cube then has 16. */
static const pt_texture_source *deepest_face(const cube_faces *faces) {
    for (int i = 0; i < 6; i++)
        if (faces->images[i].picture->shorts)
            return &faces->images[i];
    return faces->images;
}

/* `texel` is the size of the cube's texels. A byte is widened by repeating it. */
static void copy_texels(const pt_image_data *from, size_t first, size_t count, size_t texel,
                        char *to) {
    const char *bytes = (const char *)from->texels + first * pt_texel_size(from);
    if (pt_texel_size(from) == texel) {
        memcpy(to, bytes, count * texel);
        return;
    }
    for (size_t i = 0; i < count * texel; i++)
        to[i] = bytes[i / 2];
}

/* A cube map is sampled through the tables of a latitude-longitude copy. */
static bool upload_cube(environment_map *map, const cube_faces *faces, pt_error *err) {
    size_t size = faces->size, texel = pt_texel_size(deepest_face(faces)->picture);
    uint32_t height = PT_CLAMP(2 * faces->size, 16, 2048);
    pt_arena scratch = {0};
    char *texels = pt_arena_alloc(&scratch, 6 * size * size, texel, err);
    pt_texture_data cube = {.texels = texels,
                            .kind = PT_TEXTURE_CUBE,
                            .width = faces->size,
                            .height = faces->size,
                            .depth = 6,
                            .format = deepest_face(faces)->data.format,
                            .sampling = PT_CLAMPED};
    pt_host_texture host;
    unwrapping u = {
        .cube = pt_host_texture_open(&host, &cube),
        .latlong = latlong_of_floats(
            pt_arena_alloc(&scratch, (size_t)2 * height * height, sizeof(pt_vec4), err), height)};
    bool done = texels && u.latlong.texels;
    for (size_t row = 0; done && row < 6 * size; row++) {
        const pt_image_data *from = faces->images[row / size].picture;
        size_t start =
            (faces->top[row / size] + row % size) * from->width + faces->left[row / size];
        copy_texels(from, start, size, texel, texels + row * size * texel);
    }
    if (done)
        pt_parallel_for(height, 16, unwrap_rows, &u);
    map->kernel.is_cube = true;
    done = done && upload_and_tabulate(map, &cube, &u.latlong, err);
    pt_arena_free(&scratch);
    return done;
}

static bool make_cube(void *resource, const void *params, pt_error *err) {
    const cube_faces *given = params;
    cube_faces faces = *given;
    pt_arena scratch = {0};
    bool done = true;
    for (int i = 0; done && i < 6; i++) {
        if (i && given->images[i].picture == given->images->picture)
            faces.images[i] = faces.images[0];
        else
            done = pt_texture_convert(&faces.images[i], &scratch, err);
    }
    done = done && upload_cube(resource, &faces, err);
    pt_arena_free(&scratch);
    return done;
}

static pt_texture_source image_of(const pt_scene_environment *given, int number) {
    return pt_texture_of_colors(given->files[number], given->color_space, LATLONG);
}

static bool cut_faces(const char *key, pt_texture_source whole, cube_faces *faces, pt_error *err) {
    static const uint32_t cross[6][2] = {{2, 1}, {0, 1}, {1, 0}, {1, 2}, {1, 1}, {3, 1}};
    uint32_t width = whole.data.width, height = whole.data.height;
    bool row = width == 6 * height, column = height == 6 * width;
    if (!row && !column && 3 * width != 4 * height)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "%s.file: a cube map must be 6 by 1, 1 by 6 or 4 by 3, and this is %u x %u",
                       key, width, height);
    faces->size = row ? height : column ? width : width / 4;
    for (uint32_t i = 0; i < 6; i++) {
        faces->images[i] = whole;
        faces->left[i] = faces->size * (row ? i : column ? 0 : cross[i][0]);
        faces->top[i] = faces->size * (row ? 0 : column ? i : cross[i][1]);
    }
    return true;
}

static bool gather_faces(const pt_scene_environment *given, cube_faces *faces, pt_error *err) {
    for (int i = 0; i < 6; i++) {
        const pt_texture_data *face = &faces->images[i].data, *first = &faces->images->data;
        faces->images[i] = image_of(given, i);
        faces->size = first->width;
        if (face->width != faces->size || face->height != faces->size ||
            faces->images[i].picture->floats != faces->images->picture->floats)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "%s.faces[%d]: all must be square, and of one size and depth of colour",
                           given->key, i);
    }
    return true;
}

/* 1 - cos of the angular radius of a disc. */
static float cap_of(double width_in_degrees) {
    double sine = sin(width_in_degrees * PT_DEGREE / 4);
    /* Directions in floats cannot tell a narrower disc from a point. */
    return sine < 1e-5 ? 0 : (float)(2 * sine * sine);
}

static const environment_map *obtain_sky(pt_resource *user, const pt_scene_environment *given,
                                         pt_sun *sun, pt_error *err) {
    double up = given->sky.sun_elevation * PT_DEGREE,
           around = (given->sky.sun_azimuth + given->rotation) * PT_DEGREE;
    pt_sky_model model = {
        .to_sun = pt_narrow((pt_point){cos(up) * sin(around), sin(up), cos(up) * cos(around)}),
        .haze = (float)given->sky.haze,
        .ground_color = pt_narrow(given->sky.ground_color)};
    *sun = (pt_sun){.direction = model.to_sun, .cap = cap_of(given->sky.sun_angle)};
    pt_digester digester;
    pt_digester_begin(&digester, "sky");
    PT_DIGESTER_ADD(&digester, model);
    return pt_resource_obtain(user, &digester,
                              (pt_resource_maker){.size = sizeof(environment_map),
                                                  .make = make_painted,
                                                  .params = &model},
                              err);
}

static const environment_map *obtain_studio(pt_resource *user, pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "studio");
    return pt_resource_obtain(
        user, &digester, (pt_resource_maker){.size = sizeof(environment_map), .make = make_painted},
        err);
}

static const environment_map *obtain_image(pt_resource *user, const pt_scene_environment *given,
                                           pt_error *err) {
    pt_texture_source first = image_of(given, 0);
    pt_resource_maker maker = {
        .size = sizeof(environment_map), .make = make_latlong, .params = &first};
    pt_digester digester;
    pt_digester_begin(&digester, "environment");
    PT_DIGESTER_ADD(&digester, given->kind);
    pt_digester_add_texture(&digester, &first);
    cube_faces cube = {0};
    if (given->kind != PT_ENVIRONMENT_LATLONG) {
        if (!(given->kind == PT_ENVIRONMENT_CUBE ? cut_faces(given->key, first, &cube, err)
                                                 : gather_faces(given, &cube, err)))
            return NULL;
        for (int i = 1; i < 6; i++)
            pt_digester_add_texture(&digester, &cube.images[i]);
        maker.make = make_cube;
        maker.params = &cube;
    }
    return pt_resource_obtain(user, &digester, maker, err);
}

void pt_environment_set_auto(pt_environment *environment, bool z_up) {
    /* A dim grey as a background, and a broad light from above, in front and to the left. */
    environment->color = pt_splat(0.25f);
    environment->z_up = z_up;
    environment->glow = pt_environment_to_world(environment, pt_v3(-1.0f, 6.0f, 2.5f));
}

static bool make_distant_light(pt_device_scene *scene, const pt_scene_environment *given, bool z_up,
                               pt_distant_light *light, pt_error *err) {
    if (given->kind == PT_ENVIRONMENT_NONE)
        return true;
    if (given->kind == PT_ENVIRONMENT_AUTO) {
        pt_environment_set_auto(&light->kernel, z_up);
        return true;
    }
    pt_vec3 color = pt_narrow(pt_point_scaled(given->color, given->intensity));
    bool is_sky = given->kind == PT_ENVIRONMENT_SKY;
    light->has_image = given->kind != PT_ENVIRONMENT_COLOR;
    if (light->has_image) {
        const environment_map *map = is_sky ? obtain_sky(&scene->resource, given, &light->sun, err)
                                     : given->kind == PT_ENVIRONMENT_STUDIO
                                         ? obtain_studio(&scene->resource, err)
                                         : obtain_image(&scene->resource, given, err);
        if (!map)
            return false;
        light->kernel = map->kernel;
        light->power = map->power * pt_mean(color);
        light->sun.irradiance = given->sky.sun ? pt_mul(map->sunlight, color) : pt_splat(0);
    }
    light->kernel.color = color;
    light->kernel.z_up = z_up;
    light->sun.direction = pt_environment_to_world(&light->kernel, light->sun.direction);
    /* A sky is painted with its rotation. */
    light->kernel.turn = is_sky ? 0 : (float)fmod(given->rotation / 360, 1);
    return true;
}

bool pt_sync_environment(pt_device_scene *scene, const pt_graph *graph, pt_error *err) {
    const pt_scene_globals *globals = graph->globals;
    pt_distant_light *light = pt_arena_alloc(&scene->resource.host, 1, sizeof *light, err);
    scene->environment = light;
    if (!light || !make_distant_light(scene, &graph->environment, globals->z_up, light, err))
        return false;
    if (globals->backdrop.kind == PT_ENVIRONMENT_NONE)
        return true;
    pt_distant_light seen = {0};
    if (!make_distant_light(scene, &globals->backdrop, globals->z_up, &seen, err))
        return false;
    light->has_image |= seen.has_image;
    pt_backdrop backdrop = {.sun = seen.sun, .environment = seen.kernel};
    light->backdrop = PT_UPLOAD(&scene->resource, &backdrop, 1);
    return true;
}

/* Sets the selection probabilities of the distant lights. They get half of the light samples if
 * there are other lights, and share those mostly by power, and a little evenly, as the strongest
 * may be hidden. */
static void share_samples(float sky_power, pt_kernel_scene *scene, pt_sun *suns) {
    const double evenly = 0.2;
    double total = sky_power, count = (sky_power > 0) + scene->sun_count;
    for (uint32_t i = 0; i < scene->sun_count; i++)
        total += pt_mean(suns[i].irradiance);
    scene->distant_probability = count == 0 ? 0.0f : scene->light_count ? 0.5f : 1.0f;
    scene->environment.probability = sky_power > 0 ? 1.0f : 0.0f;
    if (scene->sun_count)
        scene->environment.probability *=
            (float)(evenly / count + (1 - evenly) * fmin(sky_power / total, 1));
    for (uint32_t i = 0; i < scene->sun_count; i++) {
        suns[i].probability =
            (float)(evenly / count + (1 - evenly) * pt_mean(suns[i].irradiance) / total);
        scene->traits |= suns[i].cap == 0 ? PT_TRAIT_UNHITTABLE : 0;
    }
}

typedef struct {
    pt_sun *suns;
    uint32_t *tags, count;
} sun_list;

static void add_sun(sun_list *list, pt_sun sun, uint32_t tag) {
    list->suns[list->count] = sun;
    list->tags[list->count] = tag;
    list->count += isnormal(pt_mean(sun.irradiance)) != 0;
}

/* Adds the suns that the camera sees, or the others. A backdrop hides the sky's sun. */
static bool add_suns(const pt_posing *p, bool seen, sun_list *list, pt_error *err) {
    const pt_distant_light *environment = p->scene->environment;
    if (seen == !environment->backdrop)
        add_sun(list, environment->sun, pt_tag_of_environment(p->graph));
    for (uint32_t i = 0; i < p->graph->light_count; i++) {
        const pt_graph_light *light = &p->graph->lights[i];
        /* A sun lights everything, so `instances` give only their first copy of it. */
        if (light->light->type != PT_SUN_LIGHT || !pt_copy_count(p->graph, light->parent))
            continue;
        uint32_t tag = pt_tag_of_light(p->graph, light);
        if (seen != !(tag & PT_RAY_CAMERA))
            continue;
        pt_sun sun = {.cap = cap_of(light->light->angle), .irradiance = light->intensity};
        if (!pt_light_direction(p, light, 0, PT_STEP_NOW, &sun.direction, err))
            return false;
        sun.direction = pt_negate(sun.direction);
        add_sun(list, sun, tag & ~PT_RAY_CAMERA);
    }
    return true;
}

bool pt_pose_distant_lights(const pt_posing *p, pt_error *err) {
    const pt_distant_light *environment = p->scene->environment;
    pt_kernel_scene *scene = &p->pose->kernel;
    size_t room = (size_t)p->graph->light_count + 1;
    sun_list list = {.suns = pt_arena_alloc(p->scratch, room, sizeof *list.suns, err),
                     .tags = pt_arena_alloc(p->scratch, room, sizeof *list.tags, err)};
    if (!list.suns || !list.tags || !add_suns(p, true, &list, err))
        return false;
    scene->environment = environment->kernel;
    scene->environment.tag = pt_tag_of_environment(p->graph);
    scene->environment.visible_suns = list.count;
    if (!add_suns(p, false, &list, err))
        return false;
    scene->sun_count = list.count;
    share_samples(environment->power, scene, list.suns);
    scene->backdrop = environment->backdrop;
    scene->features |= (list.count || environment->has_image ? PT_FEATURE_ENVIRONMENT : 0) |
                       (environment->backdrop ? PT_FEATURE_AREA_LIGHTS : 0);
    scene->suns = PT_UPLOAD(&p->pose->resource, list.suns, list.count);
    scene->sun_tags = pt_tags_upload(&p->pose->resource, list.tags, list.count, err);
    return true;
}
