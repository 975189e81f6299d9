/* utf8.h: checks UTF-8 as RFC 3629 has it: shortest forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include "base/isa.h"
#include "base/span.h"

/* The text is padded. */
ISA_DECLARE(bool, utf8_is_valid, span text);
