"""The page that explains each diagnostic code. Editors link to it, and `tileglass explain` prints it."""

from pathlib import Path

_PAGES = Path(__file__).with_name("pages")


def codes() -> list[str]:
    return sorted(path.stem for path in _PAGES.glob("*.md"))


def page(code: str) -> Path:
    return _PAGES / f"{code}.md"


def explanation(code: str) -> str:
    return page(code).read_text(encoding="utf-8")
