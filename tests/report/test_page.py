"""The HTML page, in headless Chromium. An appended script clicks as a user would, and writes down what it sees."""

import html
import json
import re

from lodestore.cli.main import main
from tests.support import run_tool, tool

HOSTILE = "</script><img src=x onerror=document.title='broken'> {{title}}"
SOURCE = f"""int reload(int *a, int *b) {{
  int first = *a;
  *b = 1; // {HOSTILE}
  return first + *a;
}}
void fill(char *p) __asm__("<b>fill</b>");
void fill(char *p) {{ p[3] = 0; }}
"""
VISIT = """
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(element => element.textContent);
const marks = () => Object.fromEntries(["remarks", "source", "before", "after"].map(
  id => [id, {chosen: texts(`#${id} .chosen`), blocker: texts(`#${id} .blocker`)}]));
const seen = {functions: texts("#picker option"), title: document.title};
all(".card").find(card => card.textContent.includes("stayed repeated")).click();
seen.card = marks();
document.querySelector(".card button").click();
seen.blocker = marks();
all("#after .row").find(row => row.textContent.includes("= load")).click();
seen.row = marks();
seen.boxes = all("section").map(each => each.getBoundingClientRect().toJSON());
onlyLeft.click();
seen.left = texts(".card");
onlyLeft.click();
picker.selectedIndex = 1;
picker.dispatchEvent(new Event("change"));
seen.picked = texts("#before .row")[0];
seen.injected = all("img, .row *").length;
search.value = "RELO";
search.dispatchEvent(new Event("input"));
seen.found = texts("#picker option");
document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(seen);
"""


def test_clicks_link_the_panes_and_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.setenv("LODESTORE_CLANG", tool("clang-22"))
    source, page = tmp_path / "<i>&.c", tmp_path / "page.html"
    source.write_text(SOURCE)
    assert main(["explain", str(source), "--passes", "early-cse", "-o", str(page)]) == 0
    text = page.read_text()
    assert "default-src 'none'" in text and not re.search(r"<(link|img|script src)", text)
    page.write_text(text.replace("</body>", f"<script>{VISIT}</script></body>"))
    options = "--headless --no-sandbox --disable-gpu --disable-background-networking --window-size=1400,900".split()
    shown = run_tool("chromium", *options, f"--user-data-dir={tmp_path}/profile", "--dump-dom", page.as_uri())
    seen = json.loads(html.unescape(re.search(r"<output>(.*)</output>", shown)[1]))

    assert seen["title"] == f"{source} - Lodestore" and seen["injected"] == 0
    assert [label.split()[0] for label in seen["functions"]] == ["reload", "fill"]
    assert seen["card"]["source"] == {"chosen": ["  return first + *a;"], "blocker": [f"  *b = 1; // {HOSTILE}"]}
    for pane in ("before", "after"):
        (load,), (store,) = seen["card"][pane].values()
        assert "load i32, ptr %a" in load and "store i32 1, ptr %b" in store
        assert seen["blocker"][pane]["chosen"] == [store]
    assert seen["row"]["source"]["chosen"] == ["  int first = *a;"] and len(seen["row"]["remarks"]["chosen"]) == 1
    assert len(seen["left"]) == 1 and "<b>fill</b>" in seen["picked"] and seen["found"] == seen["functions"][:1]
    remarks, _, before, after = seen["boxes"]
    assert remarks["right"] <= before["left"] < before["right"] <= after["left"] and after["height"] > 200
