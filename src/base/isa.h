/* isa.h: run-time choice of instruction set. A file named *.isa.c is compiled once for each, and
 * names what it exports ISA(name). Its header says ISA_DECLARE; callers say ISA_CALL(name)(...). */
#pragma once

#include "base/error.h"

typedef enum { ISA_PORTABLE, ISA_NEON, ISA_AVX2, ISA_AVX512, ISA_COUNT } isa;

/* The best that this CPU has, until isa_choose says otherwise. */
extern isa isa_active;

const char *isa_name(isa which);
bool isa_supported(isa which);

/* Call before any thread starts. Fails on an unknown name, or a set that the CPU lacks. */
MUST_USE bool isa_choose(const char *name, error *err);

#define ISA_JOIN(name, suffix) name##_##suffix
#define ISA_EXPAND(name, suffix) ISA_JOIN(name, suffix)
#define ISA(name) ISA_EXPAND(name, ISA_SUFFIX)

#define ISA_DECLARE(type, name, ...)                                                               \
    type name##_portable(__VA_ARGS__);                                                             \
    type name##_neon(__VA_ARGS__);                                                                 \
    type name##_avx2(__VA_ARGS__);                                                                 \
    type name##_avx512(__VA_ARGS__)

#if defined(__x86_64__)
#define ISA_CALL(name)                                                                             \
    (isa_active == ISA_AVX512 ? name##_avx512                                                      \
     : isa_active == ISA_AVX2 ? name##_avx2                                                        \
                              : name##_portable)
#elif defined(__aarch64__)
#define ISA_CALL(name) (isa_active == ISA_NEON ? name##_neon : name##_portable)
#else
#define ISA_CALL(name) name##_portable
#endif
