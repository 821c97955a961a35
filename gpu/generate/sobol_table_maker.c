/* Runs at build time and writes the C source of the Sobol table to the file named by its argument.
 * The direction numbers are cuRAND's; a build without the CUDA toolkit derives the same ones. */
#include <inttypes.h>
#include <stdio.h>

#ifdef PT_HAVE_CURAND
#include <curand.h>
#endif

enum { DIMENSIONS = 4, BITS = 16 };

#ifdef PT_HAVE_CURAND
static int get_directions(uint32_t directions[DIMENSIONS][BITS]) {
    curandDirectionVectors32_t *vectors = NULL;
    if (curandGetDirectionVectors32(&vectors, CURAND_DIRECTION_VECTORS_32_JOEKUO6) !=
        CURAND_STATUS_SUCCESS)
        return 0;
    for (int d = 0; d < DIMENSIONS; d++)
        for (int bit = 0; bit < BITS; bit++)
            directions[d][bit] = vectors[d][bit];
    return 1;
}
#else
static int get_directions(uint32_t directions[DIMENSIONS][BITS]) {
    /* Joe and Kuo 2008: x + 1, x^2 + x + 1 and x^3 + x + 1, with their first numbers. */
    static const struct {
        int degree;
        uint32_t polynomial, first[3];
    } filter[DIMENSIONS] = {{.degree = 0},
                            {.degree = 1, .polynomial = 3, .first = {1}},
                            {.degree = 2, .polynomial = 7, .first = {1, 3}},
                            {.degree = 3, .polynomial = 11, .first = {1, 3, 1}}};
    for (int d = 0; d < DIMENSIONS; d++) {
        int degree = filter[d].degree;
        uint32_t *v = directions[d];
        for (int bit = 0; bit < BITS; bit++) {
            if (degree == 0 || bit < degree) {
                v[bit] = (degree ? filter[d].first[bit] : 1u) << (31 - bit);
                continue;
            }
            v[bit] = v[bit - degree] >> degree;
            for (int back = 1; back <= degree; back++)
                if (filter[d].polynomial >> (degree - back) & 1)
                    v[bit] ^= v[bit - back];
        }
    }
    return 1;
}
#endif

/* The point of a bit-reversed index, as four bit-reversed values. */
static uint64_t reversed_point(uint32_t directions[DIMENSIONS][BITS], uint32_t reversed_index) {
    uint64_t point = 0;
    for (int d = 0; d < DIMENSIONS; d++)
        for (int bit = 0; bit < BITS; bit++)
            for (int digit = 0; digit < BITS; digit++)
                point ^= (uint64_t)(reversed_index >> (BITS - 1 - bit) &
                                    directions[d][bit] >> (31 - digit) & 1)
                         << (BITS * d + digit);
    return point;
}

int main(int argc, char **argv) {
    uint32_t directions[DIMENSIONS][BITS];
    FILE *out = argc == 2 && get_directions(directions) ? fopen(argv[1], "w") : NULL;
    if (!out) {
        fputs("cannot make the Sobol table\n", stderr);
        return 1;
    }
    fputs("#include \"gpu/backend.h\"\nconst pt_sobol_table pt_sobol_directions = {{\n", out);
    for (uint32_t byte = 0; byte < 2; byte++) {
        fputs("{\n", out);
        for (uint32_t value = 0; value < 256; value++)
            fprintf(out, "0x%016" PRIx64 "u,\n", reversed_point(directions, value << 8 * byte));
        fputs("},\n", out);
    }
    fputs("}};\n", out);
    return fclose(out) != 0;
}
