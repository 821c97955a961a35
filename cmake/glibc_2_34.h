/* Included in every C file of the wheel. glibc 2.35 gave these two functions new symbol versions,
 * and nothing else in the wheel needs a glibc later than 2.34. The values are the same. */
__asm__(".symver hypot, hypot@GLIBC_2.2.5");
__asm__(".symver hypotf, hypotf@GLIBC_2.2.5");
