/* random.h: unguessable bytes and names. */
#pragma once

#include "base/compiler.h"

void random_fill(void *to, size_t len);

/* 16 hexadecimal digits. */
typedef struct {
    char text[17];
} id_text;
id_text random_id(void);
