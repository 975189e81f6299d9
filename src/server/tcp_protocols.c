#include "server/tcp_protocols.h"

#include "server/forward/forward.h"
#include "server/mqtt/mqtt.h"

const tcp_protocol *const tcp_protocols[PROTOCOL_COUNT] = {
    [PROTOCOL_MQTT] = &mqtt_protocol,

    [PROTOCOL_FORWARD] = &forward_protocol,
};
