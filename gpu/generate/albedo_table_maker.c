/* Runs at build time and writes the tables of kernel/closure/albedo.h and spectrum.h as a C file.
 * The albedos are integrals of the kernels' own lobes. */
#include "gpu/kernel/closure/albedo.h"

#include <stdio.h>

enum { POINTS = 987, STRIDE = 610 }; /* A Fibonacci lattice. */

static pt_vec3 lattice_point(int i) {
    return pt_v3(((float)i + 0.5f) / POINTS, ((float)(i * STRIDE % POINTS) + 0.25f) / POINTS, 0);
}

/* Inverts pt_cosine_axis by bisection. */
static float cosine_of_step(int step) {
    float low = 0, high = 1;
    for (int i = 0; i < 30; i++) {
        float middle = (low + high) / 2;
        *(pt_cosine_axis(middle) * (PT_COSINE_STEPS - 1) < (float)step ? &low : &high) = middle;
    }
    return pt_max(high, 1e-4f);
}

static pt_vec3 direction_at(float cosine, float azimuth) {
    float sine = pt_safe_sqrt(1 - cosine * cosine);
    return pt_v3(sine * cosf(azimuth), sine * sinf(azimuth), cosine);
}

/* G2 / G1: the weight of a direction that was sampled through a visible normal. */
static float unshadowed(pt_vec3 wo, pt_vec3 wi, pt_alpha alpha) {
    return pt_ggx_visibility(wo, wi, alpha) / pt_ggx_visible_factor(wo, alpha);
}

/* x and y are pt_microfacet_albedo's `mirror` and `schlick`. Unless eta is 0, z and w are the two
 * albedos of pt_glass_albedo. */
static pt_vec4 microfacet_albedos(pt_vec3 wo, pt_alpha alpha, float eta) {
    double sums[4] = {0};
    for (int i = 0; i < POINTS; i++) {
        pt_vec3 random = lattice_point(i), through;
        pt_vec3 h = pt_ggx_sample_visible(wo, alpha, random.x, random.y), back = pt_reflect(wo, h);
        float reflected = back.z > 0 ? unshadowed(wo, back, alpha) : 0;
        sums[0] += reflected;
        sums[1] += reflected * pt_schlick_weight(pt_dot(wo, h));
        if (eta == 0)
            continue;
        bool refracts = pt_refract(wo, h, eta, &through);
        float passed = !refracts ? reflected : through.z < 0 ? unshadowed(wo, through, alpha) : 0;
        sums[2] += pt_lerp(passed, reflected, pt_fresnel_dielectric(pt_dot(wo, h), eta));
        sums[3] += passed;
    }
    return pt_v4((float)sums[0] / POINTS, (float)sums[1] / POINTS, (float)sums[2] / POINTS,
                 (float)sums[3] / POINTS);
}

static pt_alpha alpha_of(float roughness) {
    return pt_ggx_isotropic_alpha(pt_max(pt_square(roughness), PT_SMOOTH_ALPHA));
}

/* Layer 0 is a pt_microfacet_albedo, and layer 1 is the sheen lobe's albedo. */
static pt_vec4 microfacet_texel(float cosine, float roughness, int layer) {
    enum { RINGS = 16, SIDE = 256 };
    pt_vec3 wo = direction_at(cosine, 0);
    double sum = 0;
    if (layer == 1) {
        /* The rings are closest at the horizon, where sheen peaks. */
        for (int i = 0; i < SIDE * SIDE / 4; i++) {
            int ring = i / (SIDE / 4);
            float root = ((float)ring + 0.5f) / SIDE,
                  azimuth = ((float)(i % (SIDE / 4)) + 0.5f) * 4 * PT_PI / SIDE;
            sum += pt_sheen_eval(wo, direction_at(root * root, azimuth), roughness * roughness) *
                   2 * root;
        }
        return pt_v4((float)(sum * 8 * M_PI / (SIDE * SIDE)), 0, 0, 0);
    }
    for (int ring = 0; ring < RINGS; ring++)
        sum += microfacet_albedos(direction_at(sqrtf(((float)ring + 0.5f) / RINGS), 0),
                                  alpha_of(roughness), 0)
                   .x;
    pt_vec4 albedos = microfacet_albedos(wo, alpha_of(roughness), 0);
    return pt_v4(albedos.x, albedos.y, (float)sum / RINGS, 0);
}

static pt_vec4 glass_texel(float cosine, float roughness, int step) {
    float root = pt_clamp(2 * (float)step / (PT_ETA_STEPS - 1) - 1, -0.999f, 0.999f);
    float contrast = root * fabsf(root);
    pt_vec4 albedos = microfacet_albedos(direction_at(cosine, 0), alpha_of(roughness),
                                         (1 + contrast) / (1 - contrast));
    return pt_v4(albedos.z, albedos.w, 0, 0);
}

static pt_vec4 anisotropic_texel(float cosine, float roughness, int step) {
    pt_alpha alpha = pt_ggx_anisotropic_alpha(roughness, (float)step / (PT_STRENGTH_STEPS - 1));
    float albedos[4];
    for (int i = 0; i < 4; i++) {
        pt_vec3 w = direction_at(cosine, (float)i * PT_PI / 6);
        albedos[i] =
            microfacet_albedos(pt_normalize(pt_v3(w.x / alpha.x, w.y / alpha.y, w.z)), alpha, 0).x;
    }
    return pt_v4(albedos[0], albedos[1], albedos[2], albedos[3]);
}

static void print_texel(FILE *out, pt_vec4 texel) {
    fprintf(out, "{%.5ff,%.5ff,%.5ff,%.5ff},\n", texel.x, texel.y, texel.z, texel.w);
}

static void print_table(FILE *out, const char *name, int depth,
                        pt_vec4 (*texel)(float, float, int)) {
    fprintf(out, "const pt_vec4 pt_%s_table[] = {\n", name);
    for (int z = 0; z < depth; z++)
        for (int y = 0; y < PT_ROUGHNESS_STEPS; y++)
            for (int x = 0; x < PT_COSINE_STEPS; x++)
                print_texel(out, texel(cosine_of_step(x), (float)y / (PT_ROUGHNESS_STEPS - 1), z));
    fputs("};\n", out);
}

static float bell(float wavelength, float peak, float below, float above) {
    return expf(-0.5f * pt_square((wavelength - peak) * (wavelength < peak ? below : above)));
}

/* The CIE 1931 observer as fitted by Wyman, Sloan and Shirley 2013, in Rec. 709. */
static pt_vec3 color_of(float nm) {
    pt_vec3 xyz = {
        0.362f * bell(nm, 442.0f, 0.0624f, 0.0374f) + 1.056f * bell(nm, 599.8f, 0.0264f, 0.0323f) -
            0.065f * bell(nm, 501.1f, 0.0490f, 0.0382f),
        0.821f * bell(nm, 568.8f, 0.0213f, 0.0247f) + 0.286f * bell(nm, 530.9f, 0.0613f, 0.0322f),
        1.217f * bell(nm, 437.0f, 0.0845f, 0.0278f) + 0.681f * bell(nm, 459.0f, 0.0385f, 0.0725f)};
    const pt_basis to_rgb = {
        {3.2406f, -1.5372f, -0.4986f}, {-0.9689f, 1.8758f, 0.0415f}, {0.0557f, -0.2040f, 1.0570f}};
    return pt_to_local(&to_rgb, xyz);
}

static void print_spectrum(FILE *out) {
    fputs("const pt_vec4 pt_spectrum_table[] = {\n", out);
    for (int layer = 0; layer < 2; layer++) {
        pt_vec3 bands[PT_BANDS], mean = pt_splat(0);
        for (int i = 0; i < PT_BANDS; i++) {
            bands[i] = pt_max3(color_of(pt_wavelength(((float)i + 0.5f) / PT_BANDS)),
                               pt_splat(layer ? 0 : -INFINITY));
            mean = pt_along(mean, bands[i], 1.0f / PT_BANDS);
        }
        for (int i = 0; i < PT_BANDS; i++)
            print_texel(out,
                        pt_v4(bands[i].x / mean.x, bands[i].y / mean.y, bands[i].z / mean.z, 0));
    }
    fputs("};\n", out);
}

int main(int argc, char **argv) {
    FILE *out = argc == 2 ? fopen(argv[1], "w") : NULL;
    if (!out) {
        fputs("usage: albedo_table_maker OUTPUT.c\n", stderr);
        return 1;
    }
    fputs("#include \"gpu/backend.h\"\n", out);
    print_table(out, "microfacet", 2, microfacet_texel);
    print_table(out, "glass", PT_ETA_STEPS, glass_texel);
    print_table(out, "anisotropic", PT_STRENGTH_STEPS, anisotropic_texel);
    print_spectrum(out);
    bool failed = ferror(out);
    return fclose(out) != 0 || failed;
}
