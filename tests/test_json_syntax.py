"""Valid and invalid JSON, on every path that a value can take through the parser."""

import pytest

from support.oracle import parse

VALID = [
    *rb"0 -0 7 -7 10 0.0 -0.0 0.5 1e0 1E0 1e+2 1e-2 0e0 -0E-0 1.25e+02 1e007 1e400 1e-400".split(),
    *rb"9223372036854775807 -9223372036854775809 0.000000000000000000000000000001".split(),
    *rb"true false null NaN Infinity -Infinity".split(),
    *rb'"" "/" "\/" "\\" "\"" "\\\"" "\\\\" "\b\f\n\r\t" "\\u12" "{" "}" "[{" "//" "/*"'.split(),
    *rb'"\u0000" "\u001F" "\u0022" "\u005c" "\uAbCd" "\uffff" "\ud834\udd1e" "\uDBFF\uDFFF"'.split(),
    *rb'"\ud800" "\udc00" "\ud800x" "\ud800\\" "\udc00\ud800" "\ud800\ud800"'.split(),
    *rb'[] {} [[]] [{}] [[],[]] [null] [1,"1",true,{}] [NaN,-Infinity] [0,-0,0e0]'.split(),
    *rb'{"":0} {"":{"":{}}} {"a":1,"a":1} {"\u0000":0} {"\"":0} {"a":[],"b":{}} {"}":"]"}'.split(),
    b"1" * 400,
    b"0." + b"1" * 400,
    b" 1 ",
    b"\t[\t1\t,\t2\t]\t",
    b'{ "a" : [ ] , "b" : { } }',
    b'"\x7f"',
    *(f'"{c}"'.encode() for c in "\x80\u07ff\u0800\ud7ff\ue000\ufeff\uffff\U00010000\U0010ffff"),
]
NOT_UTF8 = """80 bf c0af c1bf c2 c241 e09fbf e282 eda080 edbfbf f08fbfbf f09f8d f4908080 f5808080
    f888808080 fe ff c3a9a9"""
INVALID = [
    *rb"- +1 01 -01 00 1. .5 -.5 1.e1 1e 1e+ 1E- 1e1.5 1.2.3 1e1e1 --1 1- 1+1 0x1f 1_000 1f".split(),
    *rb"1,5 -a 12345678x 1234567890123456x 1.0000000x 1:1 1/2".split(),
    *rb"tru truee True TRUE fals falsey nul nulll None NULL undefined t f n".split(),
    *rb"nan NAN -NaN +Infinity Inf -Inf infinity Infinit Infinityy NaN1".split(),
    *rb"""'a' a "a "a"" "a"b "a""b" "\" "\a" "\0" "\x41" "\'" "\U0041" "\N" """.split(),
    *rb'"\u" "\u1" "\u12" "\u123" "\u12g4" "\u+123" "\u-123" "\ud800\u12" "\ud800\x"'.split(),
    *rb"[ ] [,] [1,] [,1] [1,,2] [1:2] [1;2] [[1] [1]] [1][2] [tru] [-] [01] (1)".split(),
    *rb'{ {,} {"a"} {"a":} {:1} {"a",1} {"a"::1} {"a":1,} {,"a":1} {"a":1,,"b":2}'.split(),
    *rb'{a:1} {1:1} {null:1} {"a"=1} {"a":1"b":2} {"a":1] {["a"]:1} {"\q":1} {{}} {}{}'.split(),
    *rb"/**/1 1/**/ 1// #1".split(),
    b"",
    b" ",
    b"1 2",
    b"- 1",
    b"[1 2]",
    b"t rue",
    b'{"a" 1}',
    *(b'"a%cb"' % control for control in (0, 1, 8, 9, 12, 27, 31)),
    *(space.encode() + b"1" for space in "\0\v\f\xa0\u2003\ufeff"),
    b"1\0",
    b'{"\t":1}',
    b'{"\xff":1}',
    "１".encode(),
    "“a”".encode(),
    *(b'"%s"' % bytes.fromhex(sequence) for sequence in NOT_UTF8.split()),
]
TYPES = ["string", "bigint", "double", "decimal(9,2)", "boolean", "timestamp", "array<int>"]
TYPES += ["struct<a:int>", "map<string,string>"]


def test_python_agrees_with_the_lists():
    assert all(parse(text.decode()) for text in VALID)
    for text in INVALID:
        with pytest.raises((UnicodeDecodeError, ValueError)):
            parse(text.decode())


@pytest.mark.parametrize("schema", [None, "i int", *(f"i int, v {kind}" for kind in TYPES)])
def test_verdicts(convert, simd, schema):
    """Each text follows a valid record, so the parser has expectations for it to upset."""
    texts = [text for tried in VALID + INVALID for text in (b"1", tried)]
    data = b"".join(b'{"i":%d,"v":%s}\n' % pair for pair in enumerate(texts))
    out = convert(data, *(["--schema", schema] if schema else []), status=3)
    assert [texts[i] for i in out.column("i")] == [text for text in texts if text not in INVALID]
    assert [texts[reject["line"] - 1] for reject in out.rejects] == INVALID
