/* duckdb_api.h: the part of DuckDB's stable C interface that weir uses. The library is large, and
 * is loaded only by commands that run SQL, so its functions are reached through `duck`: what DuckDB
 * documents as duckdb_open_ext is duck.open_ext. Those that return int return 0 on success. */
#pragma once

#include "column/arrow.h"

typedef struct duck_config duck_config;
typedef struct duck_database duck_database;
typedef struct duck_connection duck_connection;
typedef struct duck_statements duck_statements;
typedef struct duck_prepared duck_prepared;
typedef struct duck_type duck_type;
typedef struct duck_chunk duck_chunk;
typedef struct duck_vector duck_vector;
typedef struct duck_function duck_function;
typedef struct duck_call duck_call;
typedef struct duck_value duck_value;
typedef struct duck_arrow_options duck_arrow_options;
typedef struct duck_error duck_error;

typedef struct {
    void *opaque[6];
} duck_result;

typedef struct {
    uint32_t len;
    char bytes[12]; /* the string if it fits, or else its first four bytes and its address */
} duck_string;

typedef struct {
    uint64_t offset, length;
} duck_list;

typedef enum {
    DUCK_BOOLEAN = 1,
    DUCK_TINYINT,
    DUCK_SMALLINT,
    DUCK_INTEGER,
    DUCK_BIGINT,
    DUCK_UTINYINT,
    DUCK_USMALLINT,
    DUCK_UINTEGER,
    DUCK_UBIGINT,
    DUCK_FLOAT,
    DUCK_DOUBLE,
    DUCK_TIMESTAMP,
    DUCK_DATE,
    DUCK_TIME,
    DUCK_INTERVAL,
    DUCK_HUGEINT,
    DUCK_VARCHAR,
    DUCK_BLOB,
    DUCK_DECIMAL,
    DUCK_TIMESTAMP_S,
    DUCK_TIMESTAMP_MS,
    DUCK_TIMESTAMP_NS,
    DUCK_LIST = 24,
    DUCK_STRUCT,
    DUCK_MAP,
    DUCK_UUID = 27,
    DUCK_TIME_TZ = 30,
    DUCK_TIMESTAMP_TZ,
    DUCK_ARRAY = 33,
} duck_type_id;

enum { DUCK_STATEMENT_SELECT = 1, DUCK_STATEMENT_EXPLAIN = 4 };
enum { DUCK_RETURNS_ROWS = 3 };

typedef void duck_callback(duck_call *call, duck_chunk *arguments, duck_vector *out);

#define DUCK_FUNCTIONS(X)                                                                          \
    X(void, free, void *)                                                                          \
    X(int, create_config, duck_config **)                                                          \
    X(int, set_config, duck_config *, const char *, const char *)                                  \
    X(void, destroy_config, duck_config **)                                                        \
    X(int, open_ext, const char *, duck_database **, duck_config *, char **)                       \
    X(void, close, duck_database **)                                                               \
    X(int, connect, duck_database *, duck_connection **)                                           \
    X(void, disconnect, duck_connection **)                                                        \
    X(void, interrupt, duck_connection *)                                                          \
    X(int, query, duck_connection *, const char *, duck_result *)                                  \
    X(uint64_t, extract_statements, duck_connection *, const char *, duck_statements **)           \
    X(const char *, extract_statements_error, duck_statements *)                                   \
    X(void, destroy_extracted, duck_statements **)                                                 \
    X(int, prepare_extracted_statement, duck_connection *, duck_statements *, uint64_t,            \
      duck_prepared **)                                                                            \
    X(int, prepare, duck_connection *, const char *, duck_prepared **)                             \
    X(int, bind_varchar, duck_prepared *, uint64_t, const char *)                                  \
    X(const char *, prepare_error, duck_prepared *)                                                \
    X(void, destroy_prepare, duck_prepared **)                                                     \
    X(int, prepared_statement_type, duck_prepared *)                                               \
    X(int, execute_prepared, duck_prepared *, duck_result *)                                       \
    X(int, execute_prepared_streaming, duck_prepared *, duck_result *)                             \
    X(uint64_t, prepared_statement_column_count, duck_prepared *)                                  \
    X(char *, prepared_statement_column_name, duck_prepared *, uint64_t)                           \
    X(duck_type *, prepared_statement_column_logical_type, duck_prepared *, uint64_t)              \
    X(uint64_t, column_count, duck_result *)                                                       \
    X(duck_type *, column_logical_type, duck_result *, uint64_t)                                   \
    X(const char *, result_error, duck_result *)                                                   \
    X(int, result_return_type, duck_result)                                                        \
    X(void, destroy_result, duck_result *)                                                         \
    X(duck_chunk *, fetch_chunk, duck_result)                                                      \
    X(void, destroy_data_chunk, duck_chunk **)                                                     \
    X(void, connection_get_arrow_options, duck_connection *, duck_arrow_options **)                \
    X(void, destroy_arrow_options, duck_arrow_options **)                                          \
    X(duck_error *, to_arrow_schema, duck_arrow_options *, duck_type **, const char **, uint64_t,  \
      arrow_schema *)                                                                              \
    X(duck_error *, data_chunk_to_arrow, duck_arrow_options *, duck_chunk *, arrow_array *)        \
    X(const char *, error_data_message, duck_error *)                                              \
    X(void, destroy_error_data, duck_error **)                                                     \
    X(duck_type *, create_logical_type, duck_type_id)                                              \
    X(duck_type *, create_list_type, duck_type *)                                                  \
    X(void, destroy_logical_type, duck_type **)                                                    \
    X(duck_type_id, get_type_id, duck_type *)                                                      \
    X(char *, logical_type_get_alias, duck_type *)                                                 \
    X(uint8_t, decimal_width, duck_type *)                                                         \
    X(uint8_t, decimal_scale, duck_type *)                                                         \
    X(duck_type *, list_type_child_type, duck_type *)                                              \
    X(duck_type *, array_type_child_type, duck_type *)                                             \
    X(duck_type *, map_type_key_type, duck_type *)                                                 \
    X(duck_type *, map_type_value_type, duck_type *)                                               \
    X(uint64_t, struct_type_child_count, duck_type *)                                              \
    X(char *, struct_type_child_name, duck_type *, uint64_t)                                       \
    X(duck_type *, struct_type_child_type, duck_type *, uint64_t)                                  \
    X(duck_type *, create_decimal_type, uint8_t, uint8_t)                                          \
    X(duck_type *, create_map_type, duck_type *, duck_type *)                                      \
    X(duck_type *, create_struct_type, duck_type **, const char **, uint64_t)                      \
    X(duck_function *, create_table_function, void)                                                \
    X(void, table_function_set_name, duck_function *, const char *)                                \
    X(void, table_function_add_parameter, duck_function *, duck_type *)                            \
    X(void, table_function_set_extra_info, duck_function *, void *, void (*)(void *))              \
    X(void, table_function_set_bind, duck_function *, void (*)(duck_call *))                       \
    X(void, table_function_set_init, duck_function *, void (*)(duck_call *))                       \
    X(void, table_function_set_local_init, duck_function *, void (*)(duck_call *))                 \
    X(void, table_function_set_function, duck_function *, void (*)(duck_call *, duck_chunk *))     \
    X(void, table_function_supports_projection_pushdown, duck_function *, bool)                    \
    X(int, register_table_function, duck_connection *, duck_function *)                            \
    X(void, destroy_table_function, duck_function **)                                              \
    X(void *, bind_get_extra_info, duck_call *)                                                    \
    X(duck_value *, bind_get_parameter, duck_call *, uint64_t)                                     \
    X(int64_t, get_int64, duck_value *)                                                            \
    X(void, destroy_value, duck_value **)                                                          \
    X(void, bind_add_result_column, duck_call *, const char *, duck_type *)                        \
    X(void, bind_set_bind_data, duck_call *, void *, void (*)(void *))                             \
    X(void, bind_set_cardinality, duck_call *, uint64_t, bool)                                     \
    X(void, bind_set_error, duck_call *, const char *)                                             \
    X(void *, init_get_extra_info, duck_call *)                                                    \
    X(void *, init_get_bind_data, duck_call *)                                                     \
    X(uint64_t, init_get_column_count, duck_call *)                                                \
    X(uint64_t, init_get_column_index, duck_call *, uint64_t)                                      \
    X(void, init_set_init_data, duck_call *, void *, void (*)(void *))                             \
    X(void, init_set_max_threads, duck_call *, uint64_t)                                           \
    X(void, init_set_error, duck_call *, const char *)                                             \
    X(void *, function_get_init_data, duck_call *)                                                 \
    X(void *, function_get_local_init_data, duck_call *)                                           \
    X(void, function_set_error, duck_call *, const char *)                                         \
    X(uint64_t, vector_size, void)                                                                 \
    X(void, data_chunk_set_size, duck_chunk *, uint64_t)                                           \
    X(duck_vector *, struct_vector_get_child, duck_vector *, uint64_t)                             \
    X(void, unsafe_vector_assign_string_element_len, duck_vector *, uint64_t, const char *,        \
      uint64_t)                                                                                    \
    X(duck_function *, create_scalar_function, void)                                               \
    X(void, scalar_function_set_name, duck_function *, const char *)                               \
    X(void, scalar_function_add_parameter, duck_function *, duck_type *)                           \
    X(void, scalar_function_set_return_type, duck_function *, duck_type *)                         \
    X(void, scalar_function_set_special_handling, duck_function *)                                 \
    X(void, scalar_function_set_extra_info, duck_function *, void *, void (*)(void *))             \
    X(void, scalar_function_set_function, duck_function *, duck_callback *)                        \
    X(int, register_scalar_function, duck_connection *, duck_function *)                           \
    X(void, destroy_scalar_function, duck_function **)                                             \
    X(void *, scalar_function_get_extra_info, duck_call *)                                         \
    X(void, scalar_function_set_error, duck_call *, const char *)                                  \
    X(uint64_t, data_chunk_get_size, duck_chunk *)                                                 \
    X(duck_vector *, data_chunk_get_vector, duck_chunk *, uint64_t)                                \
    X(void *, vector_get_data, duck_vector *)                                                      \
    X(uint64_t *, vector_get_validity, duck_vector *)                                              \
    X(void, vector_ensure_validity_writable, duck_vector *)                                        \
    X(void, validity_set_row_invalid, uint64_t *, uint64_t)                                        \
    X(void, vector_assign_string_element, duck_vector *, uint64_t, const char *)                   \
    X(void, vector_assign_string_element_len, duck_vector *, uint64_t, const char *, uint64_t)     \
    X(const char *, string_t_data, const duck_string *)                                            \
    X(duck_vector *, list_vector_get_child, duck_vector *)                                         \
    X(int, list_vector_reserve, duck_vector *, uint64_t)                                           \
    X(int, list_vector_set_size, duck_vector *, uint64_t)

typedef struct {
#define DUCK_MEMBER(type, name, ...) type (*(name))(__VA_ARGS__);
    DUCK_FUNCTIONS(DUCK_MEMBER)
#undef DUCK_MEMBER
} duckdb_api;

extern duckdb_api duck;

/* Fills `duck`, the first time. The library stays loaded. */
MUST_USE bool duckdb_load(error *err);
