/* All that depends on the processor. No other file may assume x86-64. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "protocol/abi.h"

enum { PJ_CPU_IDENTITY_SIZE = 128 };

#ifdef __x86_64__

#include <cpuid.h>
#include <xmmintrin.h>

/* LLVM's names for features, and its inline assembly constraint for a vector register. */
#define PJ_FEATURE_32_BYTES "+avx2"
#define PJ_FEATURE_64_BYTES "+avx512bw"
#define PJ_FEATURE_MASKS "+avx512bw"
#define PJ_FEATURE_FMA "+fma"
#define PJ_VECTOR_CONSTRAINT "v"
/* C's conversion of a float that does not fit gives the most negative integer. */
#define PJ_CASTS_SATURATE 0

enum { PJ_MXCSR_EVENTS = 0x1d };

static inline int64_t pj_events_of_status(unsigned status)
{
    return (status & 1 ? PJ_FP_INVALID : 0) | (status >> 2 & 7);
}

/* The PJ_FP_* events that this thread's vector unit has flagged. */
static inline int64_t pj_flags_read(void)
{
    return pj_events_of_status(_mm_getcsr());
}

/* Makes `events` the only ones flagged. Writing is slow, so it is done only for a change. */
static inline void pj_flags_write(int64_t events)
{
    unsigned status = _mm_getcsr();
    unsigned wanted = (events & PJ_FP_INVALID ? 1U : 0U) | (unsigned)(events & 7) << 2;
    if ((status & PJ_MXCSR_EVENTS) != wanted)
        _mm_setcsr((status & ~(unsigned)PJ_MXCSR_EVENTS) | wanted);
}

/* As pj_flags_read, with what libm and NumPy have raised through <fenv.h>, which uses the x87 unit
 * for some events. Those are cleared. */
static inline int64_t pj_flags_read_library(void)
{
    unsigned short status;
    __asm__ volatile("fnstsw %0" : "=a"(status));
    if (status & PJ_MXCSR_EVENTS)
        __asm__ volatile("fnclex");
    return pj_events_of_status(status | _mm_getcsr());
}

/* Equal for processors that can run each other's code. */
static inline void pj_cpu_identity(char identity[PJ_CPU_IDENTITY_SIZE])
{
    unsigned model = 0, unused = 0, basic[2] = {0}, wide[4] = {0}, extended[2] = {0}, state = 0;
    __get_cpuid(1, &model, &unused, &basic[0], &basic[1]);
    __get_cpuid_count(7, 0, &unused, &wide[0], &wide[1], &wide[2]);
    __get_cpuid_count(7, 1, &wide[3], &unused, &unused, &unused);
    __get_cpuid(0x80000001, &unused, &unused, &extended[0], &extended[1]);
    if (basic[0] & bit_OSXSAVE)
        __asm__("xgetbv" : "=a"(state), "=d"(unused) : "c"(0));
    (void)snprintf(identity, PJ_CPU_IDENTITY_SIZE, "x86_64-%x-%x.%x-%x.%x.%x.%x-%x.%x-%x", model,
                   basic[0], basic[1], wide[0], wide[1], wide[2], wide[3], extended[0], extended[1],
                   state);
}

#else

#include <fenv.h>
#include <sys/auxv.h>

#define PJ_FEATURE_32_BYTES "+none"
#define PJ_FEATURE_64_BYTES "+none"
#define PJ_FEATURE_MASKS "+none"
#define PJ_FEATURE_FMA "+fp-armv8"
#define PJ_VECTOR_CONSTRAINT "w"
#define PJ_CASTS_SATURATE 1

static inline int64_t pj_flags_read(void)
{
    int flags = fetestexcept(FE_ALL_EXCEPT);
    return (flags & FE_DIVBYZERO ? PJ_FP_DIVIDE : 0) | (flags & FE_OVERFLOW ? PJ_FP_OVERFLOW : 0) |
           (flags & FE_UNDERFLOW ? PJ_FP_UNDERFLOW : 0) | (flags & FE_INVALID ? PJ_FP_INVALID : 0);
}

static inline void pj_flags_write(int64_t events)
{
    if (pj_flags_read() == events)
        return;
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(
        (events & PJ_FP_DIVIDE ? FE_DIVBYZERO : 0) | (events & PJ_FP_OVERFLOW ? FE_OVERFLOW : 0) |
        (events & PJ_FP_UNDERFLOW ? FE_UNDERFLOW : 0) | (events & PJ_FP_INVALID ? FE_INVALID : 0));
}

static inline int64_t pj_flags_read_library(void)
{
    return pj_flags_read();
}

static inline void pj_cpu_identity(char identity[PJ_CPU_IDENTITY_SIZE])
{
    (void)snprintf(identity, PJ_CPU_IDENTITY_SIZE, "%s-%lx-%lx",
                   (const char *)getauxval(AT_PLATFORM), getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
}

#endif
