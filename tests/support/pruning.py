"""What queries say that they scanned, and random queries whose conditions stand in every place."""

import json
import random
import re
from collections.abc import Sequence
from typing import Any

from support.program import Weir


def scan(weir: Weir, queries: Sequence[str], *options: str) -> list[tuple[Any, int]]:
    """For queries of one value each, that value and the number of files scanned."""
    done = weir("query", "--format", "jsonl", *options, stdin=";\n".join(queries))
    values = [next(iter(json.loads(line).values())) for line in done.out.splitlines()]
    files = [int(count) for count in re.findall(r"^Scanned (\d+) file", done.err, re.MULTILINE)]
    return list(zip(values, files, strict=True))


class Queries:
    """Over a table t(n int, day string, k int), with days from 2024-01-01 and small numbers."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def test(self, of: str) -> str:
        pick = self.random.choice
        day, other = (f"'2024-01-0{self.random.randint(1, 5)}'" for _ in range(2))
        k, sign = self.random.randint(0, 4), pick(["=", "=", "<", "<=", ">", ">=", "<>"])
        return pick(
            [
                f"{of}day {sign} {day}",
                f"{day} {sign} {of}day",
                f"{of}day::date {sign} {day}::date + 1",
                f"{of}day BETWEEN {day} AND {other}",
                f"{of}day {pick(['IN', 'NOT IN'])} ({day}, {pick([other, 'NULL'])})",
                f"{of}k {sign} {k}",
                f"{of}k {sign} {k}.5",
                f"{of}k::varchar {sign} '{k}'",
                f"{of}k IN ({k}, {of}n)",
                f"{of}{pick(['k', 'day', 'n'])} IS {pick(['', 'NOT '])}NULL",
                f"{of}k IS {pick(['', 'NOT '])}DISTINCT FROM {k}",
                f"coalesce({of}k, {k}) {sign} 2",
                f"right({of}day, 1)::int {sign} {of}k",
                f"CASE WHEN {of}k > {k} THEN {of}day END {sign} {day}",
                f"{of}n % 5 {sign} {k}",
                f"{of}k IN (SELECT k FROM t WHERE day = {day})",
                pick(["true", "false"]),
            ]
        )

    def condition(self, *aliases: str, depth: int = 2) -> str:
        shape = self.random.choice(["", "", "{} AND {}", "{} OR {}", "NOT {}"]) if depth else ""
        if not shape:
            return self.test(self.random.choice(aliases or [""]))
        return shape.format(*(f"({self.condition(*aliases, depth=depth - 1)})" for _ in range(2)))

    def join(self, depth: int) -> str:
        pick = self.random.choice
        kind = pick(["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        sides = ["a."] if kind in ("SEMI", "ANTI") else ["a.", "b."]
        on = pick(["a.day = b.day", "a.k = b.k", "a.n = b.n + 1", "a.k = b.k + 1", "a.k < b.k"])
        on += pick(["", " AND a.day = b.day", " AND b.k = 1", " AND a.k = 2"])
        columns = ", ".join(f"{pick(sides)}{name}" for name in ("n", "day", "k"))
        return (
            f"SELECT {columns} FROM ({self.rows(depth)}) a {kind} JOIN ({self.rows(0)}) b "
            f"ON {on} WHERE {self.condition(*sides)}"
        )

    def rows(self, depth: int) -> str:
        """A query with the table's columns."""
        pick = self.random.choice
        if not depth:
            return "SELECT n, day, k FROM t" + pick(["", f" WHERE {self.condition()}"])
        inner = f"({self.rows(depth - 1)})"
        combine = pick(["UNION ALL", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL"])
        window = pick(["", "PARTITION BY day", "PARTITION BY k", "PARTITION BY k, day"])
        groups = pick(["day, k", "ROLLUP (day, k)", "CUBE (k, day)"])
        shape = pick(
            [
                f"FROM {inner}",
                f"{inner} {combine} ({self.rows(0)})",
                f"SELECT count(*)::int n, day, k FROM {inner} GROUP BY {groups}",
                f"SELECT k AS n, day, n % 4 AS k FROM {inner}",
                f"SELECT n, day, k + 1 AS k FROM {inner}",
                f"SELECT (count(*) OVER ({window}))::int n, day, k FROM {inner}",
                f"SELECT DISTINCT ON (day) * FROM {inner} ORDER BY n, k, day",
                f"SELECT DISTINCT 1 n, day, k FROM {inner}",
                f"FROM {inner} ORDER BY ALL LIMIT 7",
                f"SELECT n, day, unnest([k, 1]) k FROM {inner}",
                f"SELECT x n, day, k FROM {inner}, unnest([n, k]) u(x)",
                f"WITH c AS {inner} FROM c WHERE {self.condition()} UNION ALL FROM c WHERE k = 1",
                f"FROM {inner} a WHERE EXISTS (FROM t b WHERE b.k = a.k + 1 AND b.n < 9)",
                f"SELECT (SELECT count(*)::int FROM t b WHERE b.k = a.k) n, day, k FROM {inner} a",
                *[self.join(depth - 1)] * 4,
            ]
        )
        return f"FROM ({shape}) WHERE {self.condition()}"

    def query(self) -> str:
        rows = self.rows(self.random.randint(1, 2))
        return f"SELECT md5(coalesce(list(r::varchar ORDER BY r::varchar)::varchar, '')) FROM ({rows}) r"
