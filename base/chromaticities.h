/* From a colour space's chromaticities to linear Rec. 709, in which photond renders. */
#pragma once

#include <stdbool.h>

/* CIE x and y of red, green, blue and white. */
typedef struct {
    double xy[4][2];
} pt_chromaticities;

extern const pt_chromaticities pt_rec709;

/* Whether each coordinate is within `tolerance` of Rec. 709's. */
bool pt_chromaticities_are_rec709(const pt_chromaticities *space, double tolerance);
/* Gives the matrix, row by row, that takes the space's white to D65 by Bradford's adaptation, as
 * OpenColorIO's configurations do. Fails if the chromaticities describe no colour space. */
bool pt_chromaticities_to_rec709(const pt_chromaticities *space, float rows[3][3]);
