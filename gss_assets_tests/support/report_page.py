"""Writes the report with `gss report`, and reads its tables back as a person would."""

from collections import defaultdict
from html.parser import HTMLParser

from gss_assets.settings import current_settings
from gss_assets_tests.support.commands import gss


class ReportPage(HTMLParser):
    """`rows[part]` has each row's cells as text, `squares[part]` each row's calendar, and `text[part]` all of it."""

    def __init__(self, *options):
        super().__init__()
        self.path = current_settings().home.parent / "out" / "report.html"
        self.result = gss("report", self.path, *options)
        self.rows, self.squares, self.text = defaultdict(list), defaultdict(list), defaultdict(str)
        self._part, self._in_body, self._in_cell = "top", False, False
        self.feed(self.path.read_text(encoding="utf-8"))
        self.text = {part: " ".join(text.split()) for part, text in self.text.items()}

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "article":
            self._part = attributes["id"]
        elif tag == "tbody":
            self._in_body = True
        elif tag == "tr" and self._in_body:
            self.rows[self._part].append([])
            self.squares[self._part].append([])
        elif tag == "td":
            self.rows[self._part][-1].append("")
            self._in_cell = True
        elif tag == "i" and "title" in attributes:
            self.squares[self._part][-1].append(attributes["class"])
        elif tag in ("br", "div", "summary", "span"):
            self.handle_data(" ")

    def handle_endtag(self, tag):
        self._in_body &= tag != "tbody"
        if tag == "td":
            row, self._in_cell = self.rows[self._part][-1], False
            row[-1] = " ".join(row[-1].split())

    def handle_data(self, text):
        self.text[self._part] += text
        if self._in_cell:
            self.rows[self._part][-1][-1] += text

    def columns(self, part, *places):
        return [tuple(row[place] for place in places) for row in self.rows[part]]

    def calendar(self, part="calendar"):
        return {row[0]: squares for row, squares in zip(self.rows[part], self.squares[part], strict=True)}
