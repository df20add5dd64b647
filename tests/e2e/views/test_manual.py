"""Every relative link in the Markdown files leads to a file, and to a heading if it names one."""

import collections
import re

import pytest
from harness import ROOT

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """The anchors that GitHub gives the page's headings. It numbers those that repeat."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = (re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    counts = collections.Counter(slugs)
    return {f"{slug}-{i}" if i else slug for slug, count in counts.items() for i in range(count)}


def relative_links(page):
    """Yields each link as it is written, the file that it means, and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        link
        for link, target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_in_the_manual_resolves(page):
    assert broken_links(page) == []


def test_the_readme_lists_every_page_of_the_manual():
    listed = {target for _, target, _ in relative_links(ROOT / "README.md")}
    assert set(MANUAL) - listed == set()


def test_a_missing_file_or_heading_is_a_broken_link(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `top` view\n```\n# A comment\n```\n"
        "[a](#the-top-view) [b](page.md#a-comment) [c](gone.md) [d](https://example.org) `[e](f)`\n"
    )
    assert broken_links(page) == ["page.md#a-comment", "gone.md"]
