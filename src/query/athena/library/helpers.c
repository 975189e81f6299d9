#include "base/memory.h"
#include "query/athena/library/library.h"

static bool read_arguments(duck_chunk *chunk, size_t count, uint64_t row, span *out) {
    for (size_t i = 0; i < count; i++) {
        duck_vector *vector = duck.data_chunk_get_vector(chunk, i);
        const uint64_t *valid = duck.vector_get_validity(vector);
        if (valid && !(valid[row / 64] >> (row % 64) & 1))
            return false;
        const duck_string *text = (const duck_string *)duck.vector_get_data(vector) + row;
        out[i] = (span){(const uint8_t *)duck.string_t_data(text), text->len};
    }
    return true;
}

static void run_native(duck_call *call, duck_chunk *chunk, duck_vector *out) {
    const athena_native *native = duck.scalar_function_get_extra_info(call);
    duck.vector_ensure_validity_writable(out);
    buf text = {0};
    error err;
    for (uint64_t row = 0, rows = duck.data_chunk_get_size(chunk); row < rows; row++) {
        span arguments[MAX_NATIVE_ARGUMENTS];
        text.len = 0;
        native_result result = read_arguments(chunk, native->argument_count, row, arguments)
                                   ? native->run(arguments, &text, &err)
                                   : NATIVE_NULL;
        if (result == NATIVE_FAILED) {
            duck.scalar_function_set_error(call, err.text);
            break;
        }
        if (result == NATIVE_NULL)
            duck.validity_set_row_invalid(duck.vector_get_validity(out), row);
        else
            duck.vector_assign_string_element_len(out, row, buf_text(&text), text.len);
    }
    buf_free(&text);
}

/* DuckDB takes a function in C never to fail, and so runs it on all the values in a dictionary,
 * even those that a condition or TRY has set apart. It does not if an argument may fail. */
static bool define_guard(database *db, const athena_native *native, error *err) {
    int len = (int)((native->argument_count - 1) * strlen(", b"));
    char *sql =
        text_format("CREATE TEMP MACRO \"$%s\"(a%.*s) AS \"$%s in C\"(decode(encode(a))%.*s)",
                    native->name, len, ", b, c", native->name, len, ", b, c");
    bool ok = database_execute(db, sql, err);
    free(sql);
    return ok;
}

static bool define_native(database *db, const athena_native *native, error *err) {
    char *name = text_format(native->takes_any_text ? "$%s" : "$%s in C", native->name);
    duck_type *text = duck.create_logical_type(DUCK_VARCHAR);
    duck_function *function = duck.create_scalar_function();
    duck.scalar_function_set_name(function, name);
    for (size_t i = 0; i < native->argument_count; i++)
        duck.scalar_function_add_parameter(function, text);
    duck.scalar_function_set_return_type(function, text);
    /* Or DuckDB would not expect NULL from arguments that are not. */
    duck.scalar_function_set_special_handling(function);
    duck.scalar_function_set_extra_info(function, (void *)native, NULL);
    duck.scalar_function_set_function(function, run_native);
    bool ok = duck.register_scalar_function(db->connection, function) == 0 ||
              fail(err, ERR_IO, "DuckDB refused the function %s", name);
    duck.destroy_scalar_function(&function);
    duck.destroy_logical_type(&text);
    free(name);
    return ok && (native->takes_any_text || define_guard(db, native, err));
}

static bool define_macro(database *db, const athena_macro *macro, error *err) {
    buf sql = {0};
    buf_printf(&sql, "CREATE TEMP MACRO \"$%s\"", macro->name);
    bool ok = true;
    for (const char *at = macro->definition; ok && *at;) {
        if (*at == '@' || *at == '#')
            ok = athena_add_helper(db, &at, &sql, err);
        else
            buf_add_byte(&sql, (uint8_t)*at++);
    }
    ok = ok && database_execute(db, buf_text(&sql), err);
    buf_free(&sql);
    return ok;
}

static bool define(database *db, span name, error *err) {
    for (const athena_family *const *family = athena_families; *family; family++) {
        for (const athena_macro *macro = (*family)->macros; macro && macro->name; macro++)
            if (span_equal(name, span_of(macro->name)))
                return define_macro(db, macro, err);
        for (const athena_native *native = (*family)->natives; native && native->name; native++)
            if (span_equal(name, span_of(native->name)))
                return define_native(db, native, err);
    }
    return fail(err, ERR_IO, "there is no helper %.*s", SPAN_ARG(name));
}

bool athena_add_helper(database *db, const char **text, buf *out, error *err) {
    const char *start = *text + 1;
    span name = {(const uint8_t *)start, strspn(start, "abcdefghijklmnopqrstuvwxyz_")};
    *text = start + name.len;
    buf_printf(out, "\"$%.*s\"", SPAN_ARG(name));
    if (names_find(&db->helpers, name) != NAME_MISSING)
        return true;
    if (!define(db, name, err))
        return false;
    names_add(&db->helpers, name);
    return true;
}
