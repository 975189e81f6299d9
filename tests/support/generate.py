"""Random schemas, and random JSON text that mostly fits them."""

import gzip
import json
import random
from datetime import datetime, timedelta, timezone
from itertools import pairwise

import pyarrow as pa

from support.oracle import INTEGER_BITS, NOT_FINITE, Type

SCALARS = [*INTEGER_BITS, "float", "double", "decimal", "boolean", "string", "timestamp", "date"]
# Some keys start like others, and some fill or pass a vector register.
KEYS = ["a", "ab", "abc", "id", "idx", "user_id", "ts", "名前", "é", "with space", "a.b", "x/y"]
KEYS += ["k" * length for length in (12, 13, 14, 28, 29, 30, 60, 61, 62, 64, 130)]
CHARACTERS = 'abcdefghijklmnopqrstuvwxyz   {}[]:,"\\/\n\r\t\b\f\x00\x1f\x7féß東京\u2028\uffff🍣'
FRAMINGS = ["lines", "crlf", "cr", "back to back", "indented", "array", "indented array"]
COMPRESSIONS = ["none", "gzip", "zstd"]


class Generator(random.Random):
    misfit_rate = 0.05
    """How often a value ignores its type, and an object gains an unknown key."""
    is_sloppy = True
    """Whether keys may come twice or in another case, and values in forms that need coercing."""
    spaces: tuple[str, ...] = ("",)

    def chance(self, rate: float) -> bool:
        return self.random() < rate

    def type(self, depth: int) -> Type:
        kind = self.choice(SCALARS + (["struct", "array", "map"] * 3 if depth else []))
        if kind == "struct":
            return self.struct(depth - 1, 4)
        if kind in ("array", "map"):
            return Type(kind, inner=self.type(depth - 1))
        if kind == "decimal":
            precision = self.choice([1, 9, 10, 18, 19, 38])
            return Type(kind, precision=precision, scale=self.randint(0, min(precision, 6)))
        return Type(kind)

    def struct(self, depth: int, most_fields: int) -> Type:
        names = self.sample(KEYS, self.randint(1, most_fields))
        return Type("struct", {name: self.type(depth) for name in names})

    def string(self, text: str) -> str:
        """The text as JSON, with any of the ways to escape it."""
        if self.chance(0.9):
            return json.dumps(text, ensure_ascii=self.chance(0.3))
        units = text.encode("utf-16-be").hex(" ", 2).split()
        return '"' + "".join("\\u" + self.choice([u, u.upper()]) for u in units) + '"'

    def text(self) -> str:
        length = self.choice([0, 1, 3, 8, 15, 16, 31, 32, 63, 64, 65, self.randrange(200)])
        letters = CHARACTERS[:26] if self.chance(0.6) else CHARACTERS
        return "".join(self.choices(letters, k=length))

    def joined(self, brackets: str, parts: list[str]) -> str:
        spaced = (self.choice(self.spaces) + part + self.choice(self.spaces) for part in parts)
        return brackets[0] + (",".join(spaced) or self.choice(self.spaces)) + brackets[1]

    def object(self, members: list[tuple[str, str]]) -> str:
        colon = self.choice(self.spaces) + ":" + self.choice(self.spaces)
        return self.joined("{}", [self.string(key) + colon + value for key, value in members])

    def stray(self) -> str:
        """A value that is not null, and is of any kind."""
        if self.chance(0.3):
            return self.string(self.text())
        return self.choice(
            ["true", "0", "1.5", '""', '"few"', "[]", "{}", '[1,"a",null]', '{"x":{"y":[]}}']
        )

    def number(self, to: Type) -> str:
        if to.kind in ("float", "double"):
            digits = self.randrange(10 ** self.randint(1, 20))
            forms = [f"{digits}", f"0.{digits}", f"{digits}.25", repr(self.uniform(0, 1000))]
            forms.append(f"{digits}{self.choice('eE')}{self.randint(-30, 10):+}")
            return self.choice(["", "-"]) + self.choice(forms)
        limit = 10**to.precision if to.kind == "decimal" else 2 ** (INTEGER_BITS[to.kind] - 1)
        units = self.randrange(limit) >> self.randrange(limit.bit_length())
        if self.chance(self.misfit_rate * 2):
            units = limit + self.randint(-1, 1)
        whole, fraction = divmod(units, 10**to.scale)
        forms = [f"{whole}.{fraction:0{to.scale}}" if to.scale else f"{whole}"]
        if self.is_sloppy and self.chance(0.2):
            forms = [f"{units}.0e-{to.scale}", f"{whole}.000", f"{whole}.0000005"]
        return self.choice(["", "", "-"]) + self.choice(forms)

    def time(self, to: Type) -> str:
        zone = timezone(timedelta(minutes=self.choice([0, 0, 540, -210, 345])))
        when = datetime.fromtimestamp(self.randrange(10**9, 4 * 10**9), zone)
        if to.kind == "date":
            return when.strftime(self.choice(['"%Y-%m-%d"', '"%Y/%m/%d"', '"%Y%m%d"', "%Y%m%d"]))
        when = when.replace(microsecond=self.choice([0, self.randrange(10**6)]))
        if not self.is_sloppy or self.chance(0.5):
            return self.string(when.isoformat().replace("+00:00", "Z"))
        epoch = str(int(when.timestamp())) + self.choice(["", ".5", "123", "123456", "123456789"])
        local = when.strftime("%Y/%m/%d %H:%M:%S") + self.choice(["", " UTC", ".1234567", "+09:00"])
        return self.choice([epoch, f'"{epoch}"', f'"{local}"'])

    def members(self, to: Type) -> list[tuple[str, str]]:
        fields = to.fields
        if to.inner:
            fields = dict.fromkeys(self.sample(KEYS, self.randrange(4)), to.inner)
        members = [(name, self.value(kind)) for name, kind in fields.items() if self.chance(0.85)]
        if self.chance(self.misfit_rate):
            members.append((self.choice(["new", "other", 'q"uote', "kkkk"]), self.stray()))
        if self.chance(0.3):
            self.shuffle(members)
        if members and self.is_sloppy and self.chance(self.misfit_rate * 2):
            position = self.randrange(len(members))
            key, value = members[position]
            if key in fields:
                members.insert(self.randint(0, position), (key, self.fitting(fields[key])))
                if value != "null" and self.chance(0.5):
                    members[position + 1] = (key.upper(), value)
        return members

    def fitting(self, to: Type) -> str:
        """A value in one of the forms that the type takes, perhaps past its range."""
        if to.kind in ("struct", "map"):
            return self.object(self.members(to))
        if to.inner:
            return self.joined("[]", [self.value(to.inner) for _ in range(self.randrange(4))])
        if to.kind == "boolean":
            return self.choice(["true", "false"] + ['"TRUE"', '"False"'] * self.is_sloppy)
        if to.kind == "string":
            return self.string(self.text())
        if to.kind in ("timestamp", "date"):
            return self.time(to)
        special = to.kind in ("float", "double") and self.chance(0.02)
        number = self.choice(NOT_FINITE) if special else self.number(to)
        return self.string(number) if self.is_sloppy and self.chance(0.1) else number

    def value(self, to: Type) -> str:
        if self.chance(0.08):
            return "null"
        return self.stray() if self.chance(self.misfit_rate) else self.fitting(to)

    def records(self, schema: Type, count: int, framing: str) -> list[str]:
        self.spaces = self.choice([("",), ("", " "), ("", "", "\t", "  ", " " * 70)])
        if "indented" in framing:
            self.spaces = ("", " ", "\n  ", "\r\n\t", "\n")
        return [self.fitting(schema) for _ in range(count)]

    def framed(self, records: list[str], framing: str) -> bytes:
        if "array" in framing:
            text = "[" + self.choice([",", ", ", ",\n", "\n,"]).join(records) + "]"
        else:
            end = {"crlf": "\r\n", "cr": "\r", "back to back": ""}.get(framing, "\n")
            text = "".join(record + end * self.choice([1] * 20 + [3]) for record in records)
        return (self.choice(["", "\ufeff"]) + text).encode()

    def compressed(self, data: bytes, compression: str) -> bytes:
        """In several members or frames, cut anywhere."""
        if compression == "none":
            return data
        cuts = sorted([0, len(data), *(self.randint(0, len(data)) for _ in range(3))])
        parts = [data[start:end] for start, end in pairwise(cuts)]
        return b"".join(compress(part, compression) for part in parts)


def compress(data: bytes, compression: str) -> bytes:
    if compression == "gzip":
        return gzip.compress(data, 1)
    return bytes(pa.compress(data, "zstd", asbytes=True)) if compression == "zstd" else data
