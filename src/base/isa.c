#include "base/isa.h"

isa isa_active;

const char *isa_name(isa which) {
    static const char *const names[ISA_COUNT] = {"portable", "neon", "avx2", "avx512"};
    return names[which];
}

bool isa_supported(isa which) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (which == ISA_AVX2)
        return __builtin_cpu_supports("x86-64-v3");
    if (which == ISA_AVX512)
        return __builtin_cpu_supports("x86-64-v4");
#elif defined(__aarch64__)
    if (which == ISA_NEON)
        return true;
#endif
    return which == ISA_PORTABLE;
}

__attribute__((constructor)) static void choose_best(void) {
    for (isa which = ISA_PORTABLE; which < ISA_COUNT; which++)
        if (isa_supported(which))
            isa_active = which;
}

bool isa_choose(const char *name, error *err) {
    for (isa which = ISA_PORTABLE; which < ISA_COUNT; which++) {
        if (strcmp(name, isa_name(which)) != 0)
            continue;
        if (!isa_supported(which))
            return fail(err, ERR_USAGE, "this CPU does not have %s", name);
        isa_active = which;
        return true;
    }
    return fail(err, ERR_USAGE, "\"%s\" is not one of portable, neon, avx2 and avx512", name);
}
