/* C++ for std::to_chars, which is twenty times as fast as a loop of snprintf and strtod. */
#include "protocol/number.h"

#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>

size_t pt_format_number(double value, char text[PT_NUMBER_TEXT]) {
    char *end = text + PT_NUMBER_TEXT;
    double size = std::fabs(value);
    if (value == std::floor(value) && size < 0x1p53)
        return std::to_chars(text, end, static_cast<long long>(value)).ptr - text;
    /* In this range %g writes no exponent, and the shortest digits are those of the loop below. */
    if (size >= 1e-4 && size < 1e14)
        return std::to_chars(text, end, value, std::chars_format::fixed).ptr - text;
    int length = std::snprintf(text, PT_NUMBER_TEXT, "null");
    for (int digits = 15; std::isfinite(value) && digits <= 17; digits++) {
        length = std::snprintf(text, PT_NUMBER_TEXT, "%.*g", digits, value);
        if (std::strtod(text, nullptr) == value)
            break;
    }
    return static_cast<size_t>(length);
}
