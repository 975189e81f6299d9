/* tcp_protocols.h: what the server speaks on each listener that weir.yaml can turn on. */
#pragma once

#include "server/tcp/tcp.h"

extern const tcp_protocol *const tcp_protocols[PROTOCOL_COUNT];
