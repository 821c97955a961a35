#include "base/chromaticities.h"

#include <math.h>

const pt_chromaticities pt_rec709 = {{{0.64, 0.33}, {0.30, 0.60}, {0.15, 0.06}, {0.3127, 0.3290}}};

typedef struct {
    double at[3][3];
} matrix;

static matrix product(matrix a, matrix b) {
    matrix result = {0};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            for (int k = 0; k < 3; k++)
                result.at[row][column] += a.at[row][k] * b.at[k][column];
    return result;
}

static double cofactor(const matrix *m, int row, int column) {
    const double *a = m->at[(row + 1) % 3], *b = m->at[(row + 2) % 3];
    return a[(column + 1) % 3] * b[(column + 2) % 3] - a[(column + 2) % 3] * b[(column + 1) % 3];
}

static matrix inverse(matrix m) {
    double determinant = 0;
    for (int column = 0; column < 3; column++)
        determinant += m.at[0][column] * cofactor(&m, 0, column);
    matrix result;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            result.at[column][row] = cofactor(&m, row, column) / determinant;
    return result;
}

/* A diagonal matrix of what `from_xyz` makes of the space's white, whose Y is 1. */
static matrix white_in(matrix from_xyz, const pt_chromaticities *space) {
    double x = space->xy[3][0], y = space->xy[3][1];
    matrix result = {0};
    for (int i = 0; i < 3; i++)
        result.at[i][i] =
            (from_xyz.at[i][0] * x + from_xyz.at[i][1] * y + from_xyz.at[i][2] * (1 - x - y)) / y;
    return result;
}

/* To Bradford's cone responses, scaled so that the space's white is (1, 1, 1). */
static matrix to_adapted_cones(const pt_chromaticities *space) {
    static const matrix bradford = {
        {{0.8951, 0.2664, -0.1614}, {-0.7502, 1.7135, 0.0367}, {0.0389, -0.0685, 1.0296}}};
    matrix primaries;
    for (int i = 0; i < 3; i++) {
        primaries.at[0][i] = space->xy[i][0];
        primaries.at[1][i] = space->xy[i][1];
        primaries.at[2][i] = 1 - space->xy[i][0] - space->xy[i][1];
    }
    matrix to_xyz = product(primaries, white_in(inverse(primaries), space));
    return product(inverse(white_in(bradford, space)), product(bradford, to_xyz));
}

bool pt_chromaticities_are_rec709(const pt_chromaticities *space, double tolerance) {
    for (int i = 0; i < 4; i++)
        for (int axis = 0; axis < 2; axis++)
            if (!(fabs(space->xy[i][axis] - pt_rec709.xy[i][axis]) < tolerance))
                return false;
    return true;
}

bool pt_chromaticities_to_rec709(const pt_chromaticities *space, float rows[3][3]) {
    const double largest_sensible = 1000;
    matrix m = product(inverse(to_adapted_cones(&pt_rec709)), to_adapted_cones(space));
    bool is_sensible = true;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            is_sensible &= fabs(m.at[row][column]) < largest_sensible;
            rows[row][column] = is_sensible ? (float)m.at[row][column] : 0;
        }
    }
    return is_sensible;
}
