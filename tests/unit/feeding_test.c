#include "base/memory.h"
#include "check.h"
#include "schema/text.h"
#include "table/feeding.h"

#define AT "s3://bucket/t/"

/* `parameters` are a JSON object's members, with ' for its quotes. */
static feeding table_with(const char *keys, const char *parameters) {
    feeding f = {.location = text_copy("s3://bucket/t")};
    f.table.glue = text_format("{'Parameters': {%s}}", parameters);
    for (char *quote; (quote = strchr(f.table.glue, '\''));)
        *quote = '"';
    error err;
    CHECK(schema_parse(span_of(keys), &f.table.partition_keys, &err) &&
              projection_read(&f.table, &f.projection, &err),
          "%s", err.text);
    return f;
}

/* `expected` is the partition, then " outside" if it is out of range; or "none". */
static void expect(const feeding *f, const char *address, const char *expected) {
    object_place place;
    bool fits = feeding_place(f, address, &place);
    char *got = fits ? text_format("%s%s", place.partition, place.is_out_of_range ? " outside" : "")
                     : text_copy("none");
    CHECK(strcmp(got, expected) == 0, "%s gives %s, not %s", address, got, expected);
    CHECK(!fits || strcmp(place.key, address + strlen(AT)) == 0, "the key is %s", place.key);
    free(got);
    free(place.key);
    free(place.partition);
}

static void reads_hive_folders_by_type(void) {
    feeding f = table_with("n tinyint, d date", "");
    expect(&f, AT "n=07/d=2024-02-29/x", "n=07/d=2024-02-29/");
    expect(&f, AT "N=-128/d=" NULL_PARTITION "/deeper/x", "n=-128/d=" NULL_PARTITION "/");
    expect(&f, AT "n=128/d=2024-02-29/x", "none");
    expect(&f, AT "n=-/d=2024-02-29/x", "none");
    expect(&f, AT "n=1/d=2023-02-29/x", "none");
    expect(&f, AT "d=2024-02-29/n=1/x", "none");
    expect(&f, AT "n=1/d=2024-02-29", "none");
    expect(&f, AT "1/2024-02-29/x", "none");
    expect(&f, "s3://bucket/two/n=1/d=2024-02-29/x", "none");
    feeding_free(&f);
    f = table_with("b boolean, p decimal(3,1), at timestamp", "");
    expect(&f, AT "b=true/p=10.5/at=2024-01-02T03%3A04%3A05Z/x",
           "b=true/p=10.5/at=2024-01-02 03%3A04%3A05/");
    expect(&f, AT "b=yes/p=10.5/at=2024-01-02/x", "none");
    expect(&f, AT "b=true/p=100.5/at=2024-01-02/x", "none");
    feeding_free(&f);
}

static void takes_bare_folders_for_keys_that_name_their_level(void) {
    feeding f = table_with("year int, partition_1 string", "");
    expect(&f, AT "2024/05/06/07/x", "year=2024/partition_1=05/");
    feeding_free(&f);
    f = table_with("month int, year int", "");
    expect(&f, AT "2024/05/06/07/x", "none");
    feeding_free(&f);
}

static void follows_integer_projections(void) {
    feeding f = table_with("y int, m string",
                           "'projection.enabled': 'TRUE', 'projection.y.type': 'Integer',"
                           "'projection.y.range': '2020, 2030', 'projection.y.interval': '2',"
                           "'projection.m.type': 'integer', 'projection.m.range': '1,12',"
                           "'projection.m.digits': '2',"
                           "'storage.location.template': '" AT "${y}${m}'");
    expect(&f, AT "202405/x", "y=2024/m=05/");
    expect(&f, AT "20245/x", "y=2024/m=5/ outside");
    expect(&f, AT "202413/x", "y=2024/m=13/ outside");
    expect(&f, AT "202405-x", "none");
    feeding_free(&f);
    f = table_with("u int", "'projection.enabled': 'true', 'projection.u.type': 'integer',"
                            "'projection.u.range': '01,99', 'projection.u.interval': '2'");
    expect(&f, AT "u=7/x", "u=7/");
    expect(&f, AT "u=07/x", "u=07/ outside");
    expect(&f, AT "u=8/x", "u=8/ outside");
    expect(&f, AT "u=101/x", "u=101/ outside");
    feeding_free(&f);
}

static void follows_date_and_enum_projections(void) {
    const char *parameters =
        "'projection.enabled': 'true', 'projection.d.type': 'date',"
        "'projection.d.format': 'yyyy/MM/dd', 'projection.d.range': '2020/01/01,NOW + 1 DAYS',"
        "'projection.k.type': 'enum', 'projection.k.values': 'a, b',"
        "'storage.location.template': '" AT "${d}/kind-${k}/'";
    feeding f = table_with("k string, d date", parameters);
    expect(&f, AT "2020/01/01/kind-a/x", "k=a/d=2020-01-01/");
    expect(&f, AT "2020/01/01/kind-b/x", "k=b/d=2020-01-01/ outside");
    expect(&f, AT "2019/12/31/kind-a/x", "k=a/d=2019-12-31/ outside");
    expect(&f, AT "9000/01/01/kind-a/x", "k=a/d=9000-01-01/ outside");
    expect(&f, AT "2020/01/01/a/x", "none");
    feeding_free(&f);
    f = table_with("k string, d string", parameters);
    expect(&f, AT "2020/01/01/kind-a/x", "k=a/d=2020%2F01%2F01/");
    feeding_free(&f);
}

int main(void) {
    RUN(reads_hive_folders_by_type);
    RUN(takes_bare_folders_for_keys_that_name_their_level);
    RUN(follows_integer_projections);
    RUN(follows_date_and_enum_projections);
    return test_summary();
}
