/* envelope.h: what a subscription to CloudWatch Logs sends, once it is decompressed. */
#pragma once

#include "base/buf.h"
#include "base/isa.h"

/* Appends each log event's message and a line feed; for a control message, nothing. False if the
 * text, which is padded and followed by a NUL, is no envelope. */
ISA_DECLARE(bool, envelope_open, span text, buf *out);
