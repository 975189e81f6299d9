"""Seeded random inputs, checked against the oracle."""

import json
import math
import struct
from decimal import Decimal, localcontext

import pytest

from support.conversion import values_of
from support.generate import COMPRESSIONS, FRAMINGS, Generator
from support.oracle import exact, fit, infer, meaning, nearest_float, parse, recoverable
from support.program import simd_variants

PIECE_BYTES = 256 * 1024


def assert_follows_oracle(out, schema, nodes):
    assert out.schema.columns() == schema.columns()
    assert len(out.rows) == len(nodes)
    for node, row, extra in zip(nodes, out.rows, out.extra, strict=True):
        expected_row, expected_extra = fit(schema, node)
        assert exact(row) == exact(expected_row), node.text
        assert (extra and meaning(parse(extra))) == expected_extra, f"{node.text}\n{extra}"


def on_every_variant(convert, data, *args, **options):
    """The output, which every instruction set and thread count must agree on."""
    outputs = []
    for threads, variant in enumerate(simd_variants(), 1):
        convert.weir.env["WEIR_SIMD"] = variant
        outputs.append(convert(data, *args, "--threads", threads, **options))
    first = outputs[0]
    for other in outputs[1:]:
        if other.path.read_bytes() != first.path.read_bytes():
            assert exact(other.whole_rows) == exact(first.whole_rows)
        assert other.rejects == first.rejects
    return first


@pytest.mark.parametrize("seed", range(42))
def test_declared_schema(convert, seed):
    random = Generator(seed)
    framing = FRAMINGS[seed % len(FRAMINGS)]
    schema = random.struct(3, 10)
    records = random.records(schema, 150, framing)
    data = random.compressed(random.framed(records, framing), random.choice(COMPRESSIONS))
    codec = random.choice(["snappy", "zstd", "gzip", "none"])
    options = ("--schema", schema.columns(), "--compression", codec)
    out = on_every_variant(convert, data, *options, piped=random.chance(0.3))
    assert_follows_oracle(out, schema, [parse(record) for record in records])


@pytest.mark.parametrize("seed", range(100, 128))
def test_inferred_schema(convert, weir, seed):
    random = Generator(seed)
    random.is_sloppy = False
    random.misfit_rate = random.choice([0, 0.005, 0.04])
    framing = FRAMINGS[seed % len(FRAMINGS)]
    records = random.records(random.struct(3, 10), 150, framing)
    data = random.compressed(random.framed(records, framing), random.choice(COMPRESSIONS))
    nodes = [parse(record) for record in records]
    out = on_every_variant(convert, data, piped=random.chance(0.3))
    assert_follows_oracle(out, infer(nodes), nodes)

    weir.write("printed.schema", weir("schema", "-", stdin=data).stdout)
    again = convert(data, "--schema", "printed.schema")
    assert again.schema == out.schema
    assert exact(again.whole_rows) == exact(out.whole_rows)


def broken(random, record):
    """The record, spoiled as logs are: cut off, or with a word that is not JSON."""
    if random.chance(0.5):
        return record[: random.randrange(1, len(record))].rstrip()
    word = random.choice(["oops", "01", "1.", '"\\x"', "[1,]", "tru"])
    return record[:-1] + ',"spoiled":' + word + "}"


@pytest.mark.parametrize("seed", range(200, 216))
def test_columns_extra_and_rejects_rebuild_the_source(convert, seed):
    random = Generator(seed)
    random.is_sloppy = False
    records = random.records(random.struct(3, 8), 200, "lines")
    spoiled = {n: broken(random, records[n]) for n in random.sample(range(1, 200), 25)}
    end = random.choice(["\n", "\r\n", "\r"])
    data = end.join(spoiled.get(n, record) for n, record in enumerate(records))
    out = on_every_variant(convert, data, status=3)

    rejected = {reject["line"] - 1: reject["record"].rstrip() for reject in out.rejects}
    assert rejected == spoiled
    accepted = [parse(record) for n, record in enumerate(records) if n not in spoiled]
    assert out.schema == infer(accepted)
    for node, row, extra in zip(accepted, out.rows, out.extra, strict=True):
        assert recoverable(node, row, extra and parse(extra)), node.text


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("framing", FRAMINGS)
def test_records_cross_the_boundaries_of_pieces(convert, framing, compression):
    random = Generator(framing + compression)
    traps = ['"', "\\", "}{", "},{", "}\n{", '\\"}', "]", "東🍣", "x" * 50]
    shapes = [
        {"s": "".join(random.choices(traps, k=random.randrange(12))), "in": [{"n": -1}] * (n % 3)}
        for n in range(100)
    ]
    indent = random.choice([0, 1]) if "indented" in framing else None
    tails = [json.dumps(shape, indent=indent, ensure_ascii=False)[1:] for shape in shapes]
    picks = random.choices(range(100), k=30_000)
    records = [f'{{"n":{n},{tails[pick]}' for n, pick in enumerate(picks)]
    texts = [shapes[pick]["s"] for pick in picks]
    for n in random.sample(range(len(picks)), 3):
        texts[n] = '}\n{"\\' * random.randint(PIECE_BYTES // 16, PIECE_BYTES // 3)
        records[n] = json.dumps({"n": n, "s": texts[n]})
    data = random.compressed(random.framed(records, framing), compression)

    schema = "n int, s string, `in` array<struct<n:int>>"
    for variant in simd_variants():
        convert.weir.env["WEIR_SIMD"] = variant
        options = ["--threads", random.randint(1, 4), *random.choice([[], ["--schema", schema]])]
        table = convert(data, *options, piped=random.chance(0.3)).table
        assert table.column_names == ["n", "s", "in"]
        assert table["n"].to_pylist() == list(range(len(picks)))
        assert table["s"].to_pylist() == texts


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=repr)
def test_rejects_keep_their_lines_across_pieces_and_threads(convert, end, compression):
    random = Generator(end + compression)
    lines = [f'{{"n":{n},"in":[{{"n":-1}}],"s":"{"x" * (n % 90)}"}}' for n in range(120_000)]
    spoiled = {n: broken(random, lines[n]) for n in random.sample(range(1, len(lines)), 3000)}
    data = end.join(spoiled.get(n, line) for n, line in enumerate(lines)).encode()
    out = convert(random.compressed(data, compression), "--threads", 3, status=3)
    rejected = [(reject["line"] - 1, reject["record"].rstrip()) for reject in out.rejects]
    assert rejected == sorted(spoiled.items())
    assert out.table["n"].to_pylist() == [n for n in range(len(lines)) if n not in spoiled]


def near_ties(number, following):
    """The exact midpoint of two neighbouring floats, and a hair to either side."""
    with localcontext(prec=1200):
        middle = (Decimal(number) + Decimal(following)) / 2
        hair = Decimal(10) ** (middle.adjusted() - 800)
        return [f"{middle + nudge:e}" for nudge in (0, hair, -hair)] + [f"{middle:.18e}"]


def test_doubles_equal_pythons_bit_for_bit(convert):
    random = Generator(1)
    texts = ["-0.0", "-0e5", "4.9e-324", "2.4703282292062327e-324", "2.4703282292062328e-324"]
    texts += ["2.2250738585072011e-308", "1.7976931348623157e308", "1.7976931348623158e308"]
    texts += ["1e22", "1e23", "8.5e22", "9007199254740993.0", "0." + "0" * 400 + "1e401"]
    texts += ["1" + "0" * 400 + "e-400", "1e-400", "0e999999999999999999999", "1e0000000000000001"]
    for _ in range(1500):
        (number,) = struct.unpack("d", struct.pack("Q", random.randrange(0x7FE << 52)))
        texts += [repr(number), f"{-number:.{random.randint(0, 25)}e}"]
        for base in (number, random.uniform(0, 1e6)):
            texts += near_ties(base, math.nextafter(base, math.inf))
    for _ in range(20_000):
        whole, fraction = (random.randrange(10 ** random.randint(1, 19)) for _ in range(2))
        texts.append(f"{whole}.{fraction:0{random.randint(1, 22)}}")
    texts = [text for text in texts if math.isfinite(float(text))]
    out = on_every_variant(convert, values_of(*texts), "--schema", "v double")
    for text, value in zip(texts, out.column("v"), strict=True):
        assert value.hex() == float(text).hex(), text
    assert not any(out.extra)


def test_floats_are_rounded_once(convert):
    random = Generator(2)
    texts = []
    for _ in range(500):
        bits = random.randrange(0x7F7FFFFF)
        texts += near_ties(*struct.unpack("2f", struct.pack("2I", bits, bits + 1)))
    out = on_every_variant(convert, values_of(*texts), "--schema", "v float")
    for text, value in zip(texts, out.column("v"), strict=True):
        assert value.hex() == nearest_float(text).hex(), text


def test_every_character_survives_at_every_offset(convert):
    specials = ['"', "\\", "\\\\", '\\"', "\n", "\x00", "é", "東", "🍣"]
    texts = ["x" * n + special + "y" * (n % 3) for n in range(135) for special in specials]
    texts += ["\\" * n for n in range(135)]
    codes = [code for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    texts += ["".join(map(chr, codes[n : n + 500])) for n in range(0, len(codes), 500)]
    for escaped in (False, True):
        data = values_of(*(json.dumps(text, ensure_ascii=escaped) for text in texts))
        assert on_every_variant(convert, data).column("v") == texts


@pytest.mark.parametrize("schema", ["s string", "other int"])
def test_utf8_is_judged_as_python_judges_it(convert, schema):
    random = Generator(3)
    edges = bytes.fromhex("41 7f 80 8f 90 9f a0 bf c0 c1 c2 df e0 e1 ec ed ee ef f0 f1 f4 f5 ff")
    texts = [b"x"] + [
        b"x" * random.randrange(130) + bytes(random.choices(edges, k=random.randint(1, 4)))
        for _ in range(20_000)
    ]
    data = b"".join(b'{"s":"%s"}\n' % text for text in texts)
    out = on_every_variant(convert, data, "--schema", schema, status=3)
    invalid = [
        n for n, text in enumerate(texts, 1) if text.decode(errors="ignore").encode() != text
    ]
    assert [reject["line"] for reject in out.rejects] == invalid
    assert out.table.num_rows == len(texts) - len(invalid)
