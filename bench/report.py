"""Markdown on standard output, printed as the figures come."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Report:
    verdicts: list[bool] = field(default_factory=list)

    def heading(self, title: str) -> None:
        print(f"\n## {title}", flush=True)

    def text(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def table(self, *titles: str) -> None:
        print()
        self.row(*titles)
        self.row(":--", *["--:"] * (len(titles) - 1))

    def row(self, *cells: str) -> None:
        print("|", " | ".join(cells), "|", flush=True)

    def targets(self, targets: Iterable[tuple[bool, str]]) -> None:
        print()
        for met, text in targets:
            self.verdicts.append(met)
            print(f"- {'Met' if met else '**Missed**'}: {text}", flush=True)


def megabytes(size: int) -> str:
    return f"{size / 10**6:,.1f}"
