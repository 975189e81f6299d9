#include "base/random.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void random_fill(void *to, size_t len) {
    if (getentropy(to, len) != 0)
        abort();
}

id_text random_id(void) {
    uint64_t bits;
    random_fill(&bits, sizeof bits);
    id_text id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64, bits);
    return id;
}
