/* httpd_api.h: libmicrohttpd, loaded only by a process that serves HTTP. With its TLS it is ten
 * libraries, which would add over a millisecond to the start of every other command. */
#pragma once

#include <microhttpd.h>

#include "base/error.h"

// clang-format off
#define HTTPD_FUNCTIONS(F) \
    F(start_daemon) F(stop_daemon) F(get_daemon_info) F(get_timeout_i) F(run) F(add_connection) \
    F(get_connection_info) F(set_connection_option) F(suspend_connection) F(resume_connection) \
    F(lookup_connection_value) F(get_connection_values) F(create_response_empty) \
    F(create_response_from_buffer_copy) F(create_response_from_callback) \
    F(create_response_from_fd_at_offset64) F(add_response_header) F(queue_response) \
    F(destroy_response)
// clang-format on

typedef struct {
#define HTTPD_MEMBER(name) __typeof__ (&MHD_##name)(name);
    HTTPD_FUNCTIONS(HTTPD_MEMBER)
#undef HTTPD_MEMBER
} httpd_api;

extern httpd_api httpd;

MUST_USE bool httpd_load(error *err);
