/* The one header that knows which compiler is running. Kernels are written in the subset that C11
 * and CUDA C++ share. Both compile them with contraction off and every fused multiply-add spelled
 * out, so each kernel variant of a back end computes the same bits. */
#pragma once

#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PT_ALIGNED __attribute__((aligned(16)))
#define PT_NONE 0xffffffffu

/* Pins a struct's size and one field's offset, so that the C and CUDA compilers must agree. */
#define PT_PIN(type, size, field, offset)                                                          \
    static_assert(sizeof(type) == (size) && offsetof(type, field) == (offset),                     \
                  "host and device must agree on " #type)

#ifdef __CUDACC__

#define PT_KERNEL_FN static __device__ __forceinline__
/* For long code that few paths reach, which must not cost the other paths registers. */
#define PT_NOINLINE_FN static __device__ __noinline__ __attribute__((unused))
#define PT_UNROLL _Pragma("unroll")
#define PT_NO_UNROLL _Pragma("unroll 1")

/* A load from global memory. It is not __ldg, because nvcc 13.0 hoisted an __ldg of a null pointer
 * above the check that guarded it. A plain load measures the same. */
template <typename T> PT_KERNEL_FN T pt_load_global(const T *source) {
    __builtin_assume(__isGlobal(source));
    return *source;
}

/* Reads a struct of the scene with 16-byte loads. */
template <typename T> PT_KERNEL_FN T pt_fetch(const T *source) {
    static_assert(sizeof(T) % 16 == 0 && alignof(T) == 16, "made of whole 16-byte words");
    uint4 words[sizeof(T) / 16];
    PT_UNROLL
    for (unsigned i = 0; i < sizeof(T) / 16; i++)
        words[i] = pt_load_global((const uint4 *)source + i);
    T value;
    memcpy(&value, words, sizeof value);
    return value;
}

#define PT_FETCH(pointer) pt_fetch(pointer)
#define PT_FETCH_WORD(pointer) pt_load_global(pointer)
#define PT_FILM_ADD(pointer, value) atomicAdd((unsigned long long *)(pointer), value)
#define PT_ATOMIC_ADD_64 PT_FILM_ADD
#define PT_ATOMIC_INCREMENT(counter) atomicAdd(counter, 1u)
#define PT_ATOMIC_ADD atomicAdd
#define PT_ATOMIC_MAX atomicMax
#define PT_ATOMIC_LOAD(word) (*(const volatile uint32_t *)(word))

#define pt_fma fmaf
#define pt_min fminf
#define pt_max fmaxf
#define pt_rsqrt rsqrtf
#define pt_float_bits __float_as_uint
#define pt_bits_float __uint_as_float
#define pt_count_bits __popc
#define pt_reverse_bits __brev
#define pt_permute_bytes __byte_perm
#define pt_dot_bytes __dp4a

PT_KERNEL_FN uint32_t pt_highest_bit(uint32_t bits) {
    uint32_t position;
    asm("bfind.u32 %0, %1;" : "=r"(position) : "r"(bits));
    return position;
}

/* Sine and cosine of an angle in [-pi, pi]. */
PT_KERNEL_FN void pt_sincos(float angle, float *sine, float *cosine) {
    __sincosf(angle, sine, cosine);
}

#else

#if defined(__AVX2__) && defined(__FMA__)
#define PT_AVX2
#include <immintrin.h>
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/* Under a sanitizer, forced inlining of the kernels takes minutes to compile. */
#define PT_KERNEL_FN static inline __attribute__((unused))
#else
#define PT_KERNEL_FN static inline __attribute__((always_inline, unused))
#endif
#define PT_NOINLINE_FN static __attribute__((noinline, unused))
#define PT_UNROLL _Pragma("GCC unroll 8")
#define PT_NO_UNROLL _Pragma("GCC unroll 1")
#define PT_FETCH(pointer) (*(pointer))
#define PT_FETCH_WORD(pointer) (*(pointer))
/* On the CPU a pixel belongs to one thread at a time. */
#define PT_FILM_ADD(pointer, value) (*(pointer) += (value))
#define PT_ATOMIC_ADD_64 PT_ATOMIC_ADD
#define PT_ATOMIC_INCREMENT(counter) __atomic_fetch_add(counter, 1u, __ATOMIC_RELAXED)
#define PT_ATOMIC_ADD(counter, value) __atomic_fetch_add(counter, value, __ATOMIC_RELAXED)
#define PT_ATOMIC_MAX pt_atomic_max
#define PT_ATOMIC_LOAD(word) __atomic_load_n(word, __ATOMIC_RELAXED)

PT_KERNEL_FN void pt_atomic_max(uint32_t *word, uint32_t value) {
    uint32_t seen = PT_ATOMIC_LOAD(word);
    while (seen < value && !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
}

PT_KERNEL_FN float pt_fma(float a, float b, float c) {
#ifdef __FP_FAST_FMAF
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

/* A NaN in `a` gives `b`, as on the GPU. */
PT_KERNEL_FN float pt_min(float a, float b) {
    return a < b ? a : b;
}

PT_KERNEL_FN float pt_max(float a, float b) {
    return a > b ? a : b;
}

PT_KERNEL_FN float pt_rsqrt(float value) {
    return 1.0f / sqrtf(value);
}

PT_KERNEL_FN uint32_t pt_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PT_KERNEL_FN float pt_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PT_KERNEL_FN uint32_t pt_count_bits(uint32_t bits) {
    return (uint32_t)__builtin_popcount(bits);
}

PT_KERNEL_FN uint32_t pt_highest_bit(uint32_t bits) {
    return 31u - (uint32_t)__builtin_clz(bits);
}

PT_KERNEL_FN uint32_t pt_reverse_bits(uint32_t bits) {
    bits = __builtin_bswap32(bits);
    bits = (bits & 0x0f0f0f0fu) << 4 | (bits >> 4 & 0x0f0f0f0fu);
    bits = (bits & 0x33333333u) << 2 | (bits >> 2 & 0x33333333u);
    return (bits & 0x55555555u) << 1 | (bits >> 1 & 0x55555555u);
}

/* Byte i of the result is byte number (nibble i of selector) of the pair high:low. */
PT_KERNEL_FN uint32_t pt_permute_bytes(uint32_t low, uint32_t high, uint32_t selector) {
    uint64_t pair = (uint64_t)high << 32 | low;
    uint32_t result = 0;
    PT_UNROLL
    for (uint32_t i = 0; i < 4; i++)
        result |= (uint32_t)(pair >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

/* Adds the products of the four pairs of bytes to `sum`. */
PT_KERNEL_FN uint32_t pt_dot_bytes(uint32_t a, uint32_t b, uint32_t sum) {
    PT_UNROLL
    for (uint32_t shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 0xffu) * (b >> shift & 0xffu);
    return sum;
}

PT_KERNEL_FN void pt_sincos(float angle, float *sine, float *cosine) {
    *sine = sinf(angle);
    *cosine = cosf(angle);
}

#endif
