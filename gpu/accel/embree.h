/* Embree 4, or else Embree 3, in the order that CMake looks for the library. Their BVH builders
 * have the same interface. */
#pragma once

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif
