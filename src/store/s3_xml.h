/* s3_xml.h: the documents that S3 answers with. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* The text of a child of the root, such as an error's Code, or NULL. The caller frees it. */
char *s3_xml_child(span document, const char *name);

typedef struct {
    char *key, *etag;
    uint64_t size;
} s3_object;

/* A zeroed page is safe to free. */
typedef struct {
    s3_object *objects;
    size_t count;
    char *next_token; /* NULL on the last page */
} s3_page;

MUST_USE bool s3_page_parse(span document, s3_page *out, error *err);
void s3_page_free(s3_page *page);
