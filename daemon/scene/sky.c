/* After Nishita et al. 1993, "Display of the Earth Taking into Account Atmospheric Scattering". The
 * observer is at sea level. Lengths are in kilometres. */
#include "daemon/scene/sky.h"

#include "base/memory.h"
#include "base/parallel.h"

enum { HEIGHTS = 48, SLOPES = 96, SUN_STEPS = 48, VIEW_STEPS = 96, AZIMUTHS = 48 };

static const float EARTH_RADIUS = 6360, TOP = 100, SUN_WIDTH = 0.0093f;

/* For each kilometre where it is densest, at 610, 550 and 460 nm, which are near the dominant
 * wavelengths of the Rec. 709 primaries. Air and 300 Dobson units of ozone are as in Bruneton's
 * 2017 implementation of "Precomputed Atmospheric Scattering", and dust as in its 2008 paper. */
static const pt_vec3 AIR_SCATTERING = {8.960e-3f, 13.558e-3f, 27.708e-3f};
static const pt_vec3 OZONE_ABSORPTION = {2.313e-3f, 1.881e-3f, 0.197e-3f};
static const float DUST_SCATTERING = 0.02f, DUST_ALBEDO = 0.9f, DUST_ASYMMETRY = 0.76f;
static const float AIR_SCALE_HEIGHT = 8, DUST_SCALE_HEIGHT = 1.2f;
static const float OZONE_PEAK = 25, OZONE_REACH = 15;

/* Above the atmosphere. A sun at the zenith with haze 1 then gives the ground pi in each colour. */
static const pt_vec3 SOLAR_IRRADIANCE = {3.404f, 3.459f, 3.630f};

typedef struct {
    const pt_sky_model *model;
    pt_vec4 *texels;
    uint32_t width, height;
    pt_vec3 to_space[HEIGHTS][SLOPES]; /* Transmittance, crowded near the ground and horizon. */
} painting;

/* One step of a ray. A slope is the cosine of a direction's angle from straight up. */
typedef struct {
    float distance, length, height;
    float dust_scattering;
    pt_vec3 air_scattering, extinction;
} stretch;

/* Scattered light, before the phase functions. */
typedef struct {
    pt_vec3 air, dust;
} glow;

static pt_vec3 transmittance_of(pt_vec3 depth) {
    return pt_v3(expf(-depth.x), expf(-depth.y), expf(-depth.z));
}

static float horizon_slope(float height) {
    return -pt_safe_sqrt(height * (2 * EARTH_RADIUS + height)) / (EARTH_RADIUS + height);
}

/* Steps grow with distance, since the air is densest near a ray's start. */
static stretch stretch_of(float haze, float height, float slope, int step, int steps) {
    double radius = (double)EARTH_RADIUS + height, along = radius * slope;
    double top = EARTH_RADIUS + TOP;
    float whole = (float)(sqrt(along * along + top * top - radius * radius) - along);
    float begin = whole * pt_square((float)step / (float)steps);
    stretch s = {.length = whole * pt_square((float)(step + 1) / (float)steps) - begin};
    s.distance = begin + s.length / 2;
    s.height =
        (float)(sqrt(radius * radius + s.distance * (2 * along + s.distance)) - EARTH_RADIUS);
    s.air_scattering = pt_scale(AIR_SCATTERING, expf(-s.height / AIR_SCALE_HEIGHT));
    s.dust_scattering = haze * DUST_SCATTERING * expf(-s.height / DUST_SCALE_HEIGHT);
    s.extinction =
        pt_along(pt_add(s.air_scattering, pt_splat(s.dust_scattering / DUST_ALBEDO)),
                 OZONE_ABSORPTION, pt_max(1 - fabsf(s.height - OZONE_PEAK) / OZONE_REACH, 0));
    return s;
}

static pt_vec3 transmittance_to_space(float haze, float height, float slope, int steps) {
    pt_vec3 depth = {0};
    for (int i = 0; i < steps; i++) {
        stretch s = stretch_of(haze, height, slope, i, steps);
        depth = pt_along(depth, s.extinction, s.length);
    }
    return transmittance_of(depth);
}

static void tabulate_heights(void *context, size_t begin, size_t end) {
    painting *p = context;
    for (size_t row = begin; row < end; row++) {
        float height = TOP * pt_square((float)row / (HEIGHTS - 1));
        for (int i = 0; i < SLOPES; i++) {
            float slope = pt_lerp(horizon_slope(height), 1, pt_square((float)i / (SLOPES - 1)));
            p->to_space[row][i] = transmittance_to_space(p->model->haze, height, slope, SUN_STEPS);
        }
    }
}

/* The edge of the Earth's shadow is as soft as the sun is wide. */
static pt_vec3 sunlight_at(const painting *p, float height, float slope) {
    float horizon = horizon_slope(height);
    float visible = pt_clamp((slope - horizon) / SUN_WIDTH + 0.5f, 0, 1);
    float row = (HEIGHTS - 1) * pt_safe_sqrt(height / TOP);
    float column = (SLOPES - 1) * pt_safe_sqrt((slope - horizon) / (1 - horizon));
    int y = PT_MIN((int)row, HEIGHTS - 2), x = PT_MIN((int)column, SLOPES - 2);
    pt_vec3 below = pt_lerp3(p->to_space[y][x], p->to_space[y][x + 1], column - (float)x);
    pt_vec3 above = pt_lerp3(p->to_space[y + 1][x], p->to_space[y + 1][x + 1], column - (float)x);
    return pt_scale(pt_lerp3(below, above, row - (float)y), visible);
}

/* Rays of one slope, whose cosines to the sun are spread evenly over middle +- spread. Without the
 * phase functions their light varies so slowly that a few stand for a whole row. */
static void gather_glows(const painting *p, float slope, float middle, float spread,
                         glow glows[AZIMUTHS]) {
    pt_vec3 depth = {0};
    for (int step = 0; step < VIEW_STEPS; step++) {
        stretch s = stretch_of(p->model->haze, 0, slope, step, VIEW_STEPS);
        pt_vec3 seen =
            pt_scale(transmittance_of(pt_along(depth, s.extinction, s.length / 2)), s.length);
        depth = pt_along(depth, s.extinction, s.length);
        for (int i = 0; i < AZIMUTHS; i++) {
            float cosine = middle + spread * (2 * (float)i / (AZIMUTHS - 1) - 1);
            float sun_slope = (EARTH_RADIUS * p->model->to_sun.y + s.distance * cosine) /
                              (EARTH_RADIUS + s.height);
            pt_vec3 light = pt_mul(seen, sunlight_at(p, s.height, sun_slope));
            glows[i].air = pt_add(glows[i].air, pt_mul(light, s.air_scattering));
            glows[i].dust = pt_along(glows[i].dust, light, s.dust_scattering);
        }
    }
}

static float air_phase(float cosine) {
    return 3 / (16 * PT_PI) * (1 + cosine * cosine);
}

/* Cornette and Shanks 1992. */
static float dust_phase(float cosine) {
    const float g = DUST_ASYMMETRY;
    float base = 1 + g * g - 2 * g * cosine;
    return air_phase(cosine) * 2 * (1 - g * g) / ((2 + g * g) * base * sqrtf(base));
}

static void paint_row(const painting *p, size_t row) {
    pt_vec3 sun = p->model->to_sun;
    float polar = PT_PI * ((float)row + 0.5f) / (float)p->height, slope = pt_max(cosf(polar), 0);
    float middle = slope * sun.y, spread = sinf(polar) * hypotf(sun.x, sun.z);
    float sun_turn = atan2f(sun.x, -sun.z);
    glow glows[AZIMUTHS] = {0};
    gather_glows(p, slope, middle, spread, glows);
    for (uint32_t x = 0; x < p->width; x++) {
        float facing = cosf(2 * PT_PI * ((float)x + 0.5f) / (float)p->width - sun_turn);
        float cosine = middle + spread * facing, place = (facing + 1) / 2 * (AZIMUTHS - 1);
        int i = PT_MIN((int)place, AZIMUTHS - 2);
        pt_vec3 air = pt_lerp3(glows[i].air, glows[i + 1].air, place - (float)i);
        pt_vec3 dust = pt_lerp3(glows[i].dust, glows[i + 1].dust, place - (float)i);
        pt_vec3 light = pt_mul(
            SOLAR_IRRADIANCE, pt_along(pt_scale(air, air_phase(cosine)), dust, dust_phase(cosine)));
        p->texels[row * p->width + x] = pt_v4(light.x, light.y, light.z, 1);
    }
}

static void paint_rows(void *context, size_t begin, size_t end) {
    for (size_t row = begin; row < end; row++)
        paint_row(context, row);
}

/* What the painted rows give a level surface. */
static pt_vec3 sky_irradiance(const painting *p, uint32_t rows) {
    pt_vec3 total = {0};
    float covered = 0;
    for (size_t row = 0; row < rows; row++) {
        pt_vec3 sum = {0};
        for (uint32_t x = 0; x < p->width; x++)
            sum = pt_add(sum, pt_xyz(p->texels[row * p->width + x]));
        float cap =
            PT_PI * pt_square(sinf(PT_PI * pt_min((float)(row + 1) / (float)p->height, 0.5f)));
        total = pt_along(total, sum, (cap - covered) / (float)p->width);
        covered = cap;
    }
    return total;
}

pt_vec3 pt_paint_sky(const pt_sky_model *sky, pt_vec4 *texels, uint32_t width, uint32_t height) {
    painting p = {sky, texels, width, height};
    uint32_t sky_rows = (height + 1) / 2;
    pt_parallel_for(HEIGHTS, 4, tabulate_heights, &p);
    pt_parallel_for(sky_rows, 8, paint_rows, &p);
    pt_vec3 sun = {0};
    if (sky->to_sun.y >= 0)
        sun = pt_mul(SOLAR_IRRADIANCE,
                     transmittance_to_space(sky->haze, 0, sky->to_sun.y, 16 * SUN_STEPS));
    pt_vec3 irradiance = pt_along(sky_irradiance(&p, sky_rows), sun, sky->to_sun.y);
    pt_vec3 ground = pt_scale(pt_mul(sky->ground_color, irradiance), PT_INV_PI);
    for (size_t i = (size_t)sky_rows * width; i < (size_t)height * width; i++)
        texels[i] = pt_v4(ground.x, ground.y, ground.z, 1);
    return sun;
}
