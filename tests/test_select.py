"""--select and --raw."""

import json
import random

import pytest

from support.conversion import json_lines

LOGS = [
    {
        "req": {"id": "r1", "imp": [{"id": 1, "w": 300}, {"id": 2}]},
        "res": {"creative_id": "c9", "price": 1.5, "seat": "x"},
        "debug": {"a": [1, 2]},
        "at": "2024-05-01T10:00:00Z",
    },
    {"req": {"id": "r2", "imp": []}, "res": None, "debug": "text", "noise": [1, "x", {}]},
    {"req": "gone", "res": {"price": 2}, "at": "2024-05-02T10:00:00Z"},
]
TEXT = json_lines(*LOGS)
FILLER = json_lines(*({"id": i, "pad": "x" * 200} for i in range(12_000)))


def selects(*columns):
    return [word for column in columns for word in ("--select", column)]


def test_only_the_selected_columns_are_stored(convert, simd):
    out = convert(TEXT, *selects("price=.res.price", "id=.req.id"))
    assert out.types == {"price": "double", "id": "string"}
    assert out.whole_rows == [
        {"price": 1.5, "id": "r1"},
        {"price": None, "id": "r2"},
        {"price": 2.0, "id": None},
    ]


@pytest.mark.parametrize("columns", [["req.id", "at"], [".req.id", ".at"], ["req.id, at"]])
def test_a_bare_path_names_its_column(convert, columns):
    assert convert(TEXT, *selects(*columns)).types == {"req_id": "string", "at": "timestamp"}


def test_keys_match_in_any_case_and_may_be_quoted(convert):
    out = convert('{"A b":{"c.d":1},"Up":2}', *selects('x=."a b"."c.d"', "up"))
    assert out.whole_rows == [{"x": 1, "up": 2}]


def test_a_type_coerces_and_what_does_not_fit_is_kept(convert):
    text = json_lines({"a": {"n": "7"}, "b": 1}, {"a": {"n": "few"}, "b": 2})
    out = convert(text, *selects("n:int=.a.n"))
    assert (out.types, out.column("n")) == ({"n": "int"}, [7, None])
    assert out.extra == [None, '{"a":{"n":"few"}}']


def test_a_string_takes_any_value_as_its_source_text(convert):
    out = convert('{"d":{"n": 12345678901234567890.50}}\n{"d":"t"}', *selects("d:string=.d"))
    assert out.column("d") == ['{"n": 12345678901234567890.50}', "t"]


def test_an_object_of_paths_is_a_struct(convert):
    out = convert(TEXT, *selects('r={id: .req.id, "the at": .at, res: {price: .res.price}, debug}'))
    assert out.types == {
        "r": "struct<id:string,the at:timestamp,res:struct<price:double>,debug:string>"
    }
    assert [row["r"]["res"] for row in out.rows] == [{"price": p} for p in (1.5, None, 2.0)]


def test_an_object_takes_the_types_of_a_struct(convert):
    out = convert(TEXT, *selects("r:struct<p:decimal(4,1),c:string>={p:.res.price,c:.res.seat}"))
    assert out.types == {"r": "struct<p:decimal(4,1),c:string>"}
    assert [str(row["r"]["p"]) for row in out.rows] == ["1.5", "None", "2.0"]


def test_positions_have_types_of_their_own(convert, simd):
    text = '{"t":[1,"a",{"x":true}]}\n{"t":[2]}\n{"t":5}\n'
    out = convert(text, *selects("n=.t[0]", "x=.t[2].x", "t[1]"))
    assert out.types == {"n": "bigint", "x": "boolean", "t_1": "string"}
    assert [list(row.values()) for row in out.whole_rows] == [
        [1, True, "a"],
        [2, None, None],
        [None, None, None],
    ]


def test_paths_may_overlap(convert):
    out = convert(
        TEXT,
        *selects(
            "price=.res.price",
            "res",
            "text:string=.res.price",
            "imp=.req.imp",
            "w=.req.imp[0].w",
            "again=.res.price",
        ),
    )
    assert out.column("price") == out.column("again") == [1.5, None, 2.0]
    assert out.column("text") == ["1.5", None, "2"]
    assert out.column("w") == [300, None, None]
    assert out.rows[0]["res"] == LOGS[0]["res"]
    assert out.extra == [None] * 3


def test_a_declared_schema_gives_the_types(convert):
    text = '{"a":{"n":"7","other":1},"tags":{"env":"3"},"l":["4"],"new":"8"}'
    schema = "a struct<n:int>, tags map<string,smallint>, l array<tinyint>, unused string"
    out = convert(text, "--schema", schema, *selects("a.n", "tags.env", "l[0]", "new"))
    assert out.types == {"a_n": "int", "tags_env": "smallint", "l_0": "tinyint", "new": "string"}
    assert out.whole_rows == [{"a_n": 7, "tags_env": 3, "l_0": 4, "new": "8"}]


def test_programs_get_types_from_their_results(convert):
    out = convert(
        TEXT,
        *selects("n=.req.imp? | length", "o={k: (.res.price // 0)}", "file=$path", "id=.req.id"),
    )
    assert out.types == {"n": "bigint", "o": "struct<k:double>", "file": "string", "id": "string"}
    assert out.column("n") == [2, 0, None]
    assert out.column("file") == ["in.json"] * 3


def test_a_program_that_fails_gives_null_and_says_why(convert):
    out = convert('{"a":1}\n{"a":"x"}', *selects("b=.a + 1"))
    assert out.column("b") == [2, None]
    assert "b is NULL where its program failed; jq said: string" in out.err


def test_a_result_that_does_not_fit_joins_the_other_misfits(convert):
    out = convert('{"a":"x","b":"y"}', *selects("a:int=.a", "c:int=.b | ascii_upcase"))
    assert json.loads(out.extra[0]) == {"a": "x", "c": "Y"}


def test_a_result_nested_past_the_limit_does_not_shift_the_rows(convert):
    deep = "v:array<int>=if .n == 1 then reduce range(150) as $i (0; [.]) else [.n] end"
    out = convert(json_lines(*({"n": n} for n in range(3))), *selects("n", deep))
    assert [row["v"] for row in out.rows] == [[0], None, [2]]
    assert out.extra[1].startswith('{"v":[[[')


def test_programs_see_rows_after_pivot_and_unnest(convert):
    params = [{"key": "n", "value": {"int_value": "4"}}]
    text = json_lines({"k": 10, "e": [{"p": params}, {"p": []}]}, {"k": 20})
    out = convert(text, "--unnest", "e", "--pivot", "e.p", *selects("s=.k + (.e.p.n // 0)"))
    assert out.column("s") == [14, 10, 20]


@pytest.mark.parametrize("threads", [1, 3])
def test_types_come_from_all_of_the_input(convert, threads):
    last = json_lines({"id": 0.5, "late": {"x": True}, "pad": ""})
    columns = selects(
        "id", "late.x", 'twice=.id * 2 + 0.25 * (.pad == "" | if . then 1 else 0 end)'
    )
    out = convert(FILLER + last, "--threads", threads, *columns)
    assert out.types == {"id": "double", "late_x": "boolean", "twice": "double"}
    assert out.whole_rows[-1] == {"id": 0.5, "late_x": True, "twice": 1.25}
    assert "matches nothing" not in out.err


def test_the_rest_of_a_record_is_checked(convert, simd):
    text = b'{"a":1,"b":[1,}\n{"a":2,"b":"\xff"}\n{"a":3,"b":{"c":01}}\n{"a":4,"b":{}}\n'
    out = convert(text, *selects("a"), status=3)
    assert out.whole_rows == [{"a": 4}]
    assert [r["line"] for r in out.rejects] == [1, 2, 3]


@pytest.mark.parametrize(
    ("options", "note"),
    [
        (
            selects("p=.res.prise"),
            "--select res.prise matches nothing in the input; did you mean res.price?",
        ),
        (
            selects("p:int=.rez.price"),
            "--select rez.price matches nothing in the input; did you mean re",
        ),
        (selects("res.total"), "the keys there are creative_id, price, seat"),
        (selects("req.imp.id"), "if req.imp is an array, --unnest it"),
        (selects("req.imp[7]"), "--select req.imp[7] matches nothing"),
        (
            ["--unnest", "req.imps"],
            "--unnest req.imps matches nothing in the input; did you mean req.imp?",
        ),
        (["--pivot", "noize"], "--pivot noize matches nothing in the input; did you mean noise?"),
    ],
)
def test_a_path_that_matches_nothing_is_reported(convert, options, note):
    out = convert(TEXT, *options)
    assert note in out.err
    assert len(out.rows) == 3


def test_a_column_that_no_record_has_is_still_there(convert):
    out = convert('{"a":null}', *selects("a", "b.c", "d:int=.d"))
    assert out.types == {"a": "string", "b_c": "string", "d": "int"}
    assert "--select a " not in out.err
    assert convert("", *selects("a", "n:int=.n")).types == {"a": "string", "n": "int"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (selects("a=.x", "A=.y"), "another column has that name"),
        (selects("_extra=.x"), "another column has that name"),
        ([*selects("a=.x"), "--raw", "a"], "another column has that name"),
        (selects("a=.x |"), "jq:"),
        (selects("a:integr=.x"), "integr"),
        (selects("a="), "expected FIELD or NAME[:TYPE]=JQ"),
        (selects("a..b"), "expected a path"),
        (["--drop-empty"], "--drop-empty needs --unnest"),
        (["--unnest", "a", "--pivot", "a"], "already says how to read it"),
        (["--unnest", "a[0].b"], "cannot have a position"),
        (["--pivot", "a=x,x"], "x is listed twice"),
    ],
)
def test_wrong_options_are_refused(convert, options, message):
    assert message in convert(TEXT, *options, status=2).err


def test_raw_alone_is_the_only_column(convert):
    lines = ['{"a": 1.50,  "b":"\\u00e9"}', "{}", '{"c":[1,{"d":null}]}']
    out = convert("\r\n".join([*lines, "broken"]), "--raw", "line", status=3)
    assert out.whole_rows == [{"line": line} for line in lines]


def test_raw_follows_other_columns(convert):
    text = '{"a":1,"line":"x"}'
    assert convert(text, "--raw", "line", *selects("a")).whole_rows == [{"a": 1, "line": text}]
    out = convert(text, "--raw", "line", "--schema", "a int, line string")
    assert out.whole_rows == [{"a": 1, "line_2": "x", "line": text}]


@pytest.mark.parametrize(
    ("options", "folders", "columns"),
    [
        (["--partition-by", "id"], ["id=__HIVE_DEFAULT_PARTITION__", "id=r1", "id=r2"], ["p"]),
        (
            ["--partition-by", "res.seat"],
            ["res_seat=__HIVE_DEFAULT_PARTITION__", "res_seat=x"],
            ["id", "p"],
        ),
        (
            ["--partition-by", "n:int=.req.imp? | length"],
            ["n=0", "n=2", "n=__HIVE_DEFAULT_PARTITION__"],
            ["id", "p"],
        ),
        (
            ["--partition-by", "p=.res.creative_id"],
            ["p=__HIVE_DEFAULT_PARTITION__", "p=c9"],
            ["id", "p_2"],
        ),
        (
            ["--partition-time", "at:month"],
            [
                "year=2024/month=05",
                "year=__HIVE_DEFAULT_PARTITION__/month=__HIVE_DEFAULT_PARTITION__",
            ],
            ["id", "p"],
        ),
    ],
)
def test_keys_are_selected_columns_or_paths(convert, options, folders, columns):
    out = convert(TEXT, *selects("id=.req.id", "p=.res.price"), *options, folder=True)
    assert (out.folders, out.table.column_names) == (folders, columns)
    assert out.table.num_rows == 3


def test_a_key_that_cannot_name_a_folder_is_kept(convert):
    out = convert(
        '{"a":{"k":""},"n":1}', *selects("k=.a.k", "n"), "--partition-by", "k", folder=True
    )
    assert out.whole_rows == [{"n": 1, "_extra": '{"k":""}'}]


@pytest.mark.parametrize("more", [[], ["--unnest", "l"]])
def test_a_flat_name_can_be_a_key(convert, more):
    text = '{"device":{"os":"ios","v":1},"l":[1]}'
    out = convert(text, "--flatten", *more, "--partition-by", "device_os", folder=True)
    assert (out.folders, out.table.column_names) == (["device_os=ios"], ["device_v", "l"])


def test_the_printed_schema_gives_the_same_result(convert, weir):
    options = selects("req.id", "w=.req.imp[0].w", "n=.res.price * 2", "res")
    first = convert(TEXT, *options)
    schema = weir("schema", "in.json", *options).out
    assert "noise" not in schema
    second = convert(TEXT, "--schema", schema, *options)
    assert (second.types, second.whole_rows) == (first.types, first.whole_rows)


def random_value(rng, depth):
    kind = rng.randrange(5 if depth else 3)
    if kind < 3:
        return [None, rng.randrange(100), "t"][kind]
    if kind == 3:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return {key: random_value(rng, depth - 1) for key in rng.sample("abc", rng.randrange(4))}


def follow(value, path):
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


@pytest.mark.parametrize("seed", range(25))
def test_any_paths_give_the_values_that_are_there(convert, seed):
    rng = random.Random(seed)
    records = [{key: random_value(rng, 3) for key in "abc"} for _ in range(60)]
    paths = [
        [rng.choice("ab"), *rng.choices(["a", "b", 0, 1], k=rng.randrange(3))] for _ in range(4)
    ]
    programs = ["".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in p) for p in paths]
    out = convert(
        json_lines(*records), *selects(*(f"c{i}:string={p}" for i, p in enumerate(programs)))
    )
    for i, path in enumerate(paths):
        values = [follow(record, path) for record in records]
        assert out.column(f"c{i}") == [
            v if v is None or isinstance(v, str) else json.dumps(v) for v in values
        ]
    assert not any(out.extra)


def test_paths_that_differ_in_case_each_match(convert):
    text = json_lines({"a": {"p": 1, "q": 2}}, {"a": {"p": 3}, "A": {"q": 4}})
    out = convert(text, *selects("x=.a.p", "y=.A.q"))
    assert out.whole_rows == [{"x": 1, "y": 2}, {"x": 3, "y": 4}]
    assert "matches nothing" not in out.err


def test_a_key_in_another_case_leaves_a_column_its_values(convert):
    out = convert('{"A":1}', *selects("x=.a"), "--partition-by", "k=.A", folder=True)
    assert (out.folders, out.whole_rows) == (["k=1"], [{"x": 1}])


def test_a_key_does_not_take_the_type_of_a_column(convert):
    text = json_lines({"a": "x", "at": "2024-05-01T10:00:00Z"})
    keys = ["--partition-by", "k=.a", "--partition-time", "at:hour"]
    out = convert(text, *selects("n:int=.a", "d:date=.at"), *keys, folder=True)
    assert out.folders == ["k=x/year=2024/month=05/day=01/hour=10"]


def test_a_path_is_read_inside_a_column_that_is_no_struct(convert):
    out = convert(json_lines({"a": "s"}, {"a": {"p": 1}}), *selects("a", "a.p"))
    assert out.column("a_p") == [None, 1]
    assert "matches nothing" not in out.err


@pytest.mark.parametrize(
    ("options", "note"),
    [
        (selects("res", "p:int=.res.prise"), "did you mean res.price?"),
        (selects("req.imp", "req.imp.id"), "--select req.imp.id matches nothing"),
        (selects("req.imp", "req.imp[7]"), "--select req.imp[7] matches nothing"),
        (["--schema", "res map<string,string>", *selects("res", "res.seat")], "give it a type"),
    ],
)
def test_a_path_inside_a_column_is_reported_once(convert, options, note):
    out = convert(TEXT, *options)
    assert note in out.err
    assert out.err.count("--select") == 1


def test_formulas_never_share_a_result(convert):
    text = '{"a":1,"weir:computed":{"n":5}}'
    columns = ["a", "o:struct<x:string>={x:.a}", "o.x=.a+1", "n=.a*3", 'w=."weir:computed".n']
    out = convert(text, *selects(*columns))
    assert out.table.to_pylist() == [{"a": 1, "o": {"x": "1"}, "o.x": 2, "n": 3, "w": 5}]


def test_a_list_takes_types_quoted_names_and_a_last_program(convert):
    out = convert('{"a":1,"b":2}', *selects('a:decimal(3,1),b:string,"c: d"=[.a,.b]'))
    assert out.types == {"a": "decimal(3,1)", "b": "string", "c: d": "array<bigint>"}


def test_a_program_needs_a_name(convert):
    assert "needs a name" in convert(TEXT, *selects(".req | length"), status=2).err


def test_a_flat_key_given_as_a_path_is_not_repeated(convert):
    out = convert('{"d":{"os":"ios","v":1}}', "--flatten", "--partition-by", "d.os", folder=True)
    assert (out.folders, out.table.column_names) == (["d_os=ios"], ["d_v"])


def test_a_position_beside_an_unnested_key(convert):
    text = json_lines({"b": {"a": [1, 2]}}, {"b": ["x"]})
    out = convert(text, "--unnest", "b.a", *selects("first=.b[0]", "b.a"))
    assert [list(row.values()) for row in out.rows] == [[None, 1], [None, 2], ["x", None]]


def test_a_selected_path_that_is_a_key_is_not_repeated(convert):
    out = convert(TEXT, *selects("res.seat,req.id"), "--partition-by", "res.seat", folder=True)
    assert (out.folders[-1], out.table.column_names) == ("res_seat=x", ["req_id"])
