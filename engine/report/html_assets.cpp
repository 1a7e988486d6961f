#include "engine/report/html_parts.h"

#include <format>

namespace ty::html {

namespace {

constexpr std::string_view lightColours =
    R"css(color-scheme: light dark; --page: #eef0f4; --panel: #f9fafc; --box: #fff;
  --line: #d8dce4; --text: #1c212b; --muted: #576072; --accent: #1f6fd6; --chosen: #d9e8fc; --heat: #e88a10; --slow: #9a7300;
  background: var(--page); color: var(--text); font: 14px Ubuntu, Inter, system-ui, sans-serif;)css";
constexpr std::string_view darkColours =
    R"css(--page: #16181d; --panel: #1d2027; --box: #2a2f3a; --line: #30353f;
  --text: #e4e7ec; --muted: #9ba3b2; --accent: #5aa9ff; --chosen: #243850; --heat: #e0922c; --slow: #f2c94c;)css";

constexpr std::string_view partRules = R"css(
* { box-sizing: border-box; }
p, small, th, .figures, summary { color: var(--muted); font-weight: normal; }
p { margin: 4px 0; }
.figures { display: flex; flex-wrap: wrap; gap: 8px 40px; margin: 10px 0 4px; font-size: 12px; }
.figures b { display: block; font-size: 20px; font-weight: 500; color: var(--text); }
.scroll { overflow: auto; }
table { border-collapse: collapse; width: 100%; font-size: 13px; white-space: nowrap; }
th { position: sticky; top: 0; background: var(--panel); text-align: left; }
th, td { padding: 4px 8px; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.name { max-width: 320px; overflow: hidden; text-overflow: ellipsis; }
.kernel { font-family: "Source Code Pro", monospace; font-size: 12px; }
.slow { color: var(--slow); }
.kernel.slow::before { content: "▲ "; }
td i { display: inline-block; height: 9px; margin-right: 6px; border-radius: 2px; background: var(--heat); }
text { fill: var(--text); font-size: 12px; }
text.muted { fill: var(--muted); }
path { fill: none; stroke: var(--muted); }
.node rect { fill: var(--box); stroke: var(--line); }
.node .heat, circle { fill: var(--heat); }
)css";

constexpr std::string_view pageRules = R"css(
body { margin: 0; padding: 16px; height: 100vh; min-height: 700px; display: grid; gap: 12px;
  grid-template: auto minmax(0, 3fr) minmax(0, 2fr) / minmax(0, 1fr) minmax(0, 2fr); }
header { grid-column: 1 / -1; }
h1 { margin: 0; font-size: 20px; overflow-wrap: anywhere; }
h2 { margin: 0 0 8px; font-size: 14px; display: flex; gap: 12px; align-items: center; justify-content: space-between; }
section { display: flex; flex-direction: column; padding: 12px; background: var(--panel);
  border: 1px solid var(--line); border-radius: 8px; }
#graph { grid-row: 2 / 4; }
#graph svg { display: block; margin: auto; }
#roofline svg { min-height: 0; }
input { padding: 4px 8px; background: var(--page); color: inherit; border: 1px solid var(--line); border-radius: 5px; }
th button { all: unset; cursor: pointer; }
th button:focus-visible { outline: 1px solid var(--accent); }
th[aria-sort="descending"] button::after { content: " ▾"; }
th[aria-sort="ascending"] button::after { content: " ▴"; }
[data-nodes] { cursor: pointer; }
tr.chosen { background: var(--chosen); }
.grid { stroke: var(--line); }
.roof { stroke: var(--accent); stroke-width: 1.5; }
.cache { stroke-dasharray: 4 4; stroke-width: 1; }
circle { fill-opacity: 0.6; stroke: var(--panel); }
.node.chosen rect, circle.chosen { stroke: var(--accent); stroke-width: 3; }
@media (max-width: 900px) { body { display: block; height: auto; } section { max-height: 80vh; margin-top: 12px; } }
)css";

constexpr std::string_view fragmentRules = R"css(
padding: 8px 12px; border-radius: 8px;
.views { display: grid; grid-template-columns: minmax(220px, 1fr) minmax(0, 3fr); gap: 12px; }
.scroll { max-height: 480px; background: var(--panel); }
svg { display: block; margin: auto; max-width: none; }
table { table-layout: auto; margin: 0; color: inherit; }
tbody tr, tbody tr:nth-child(odd) { background: none; }
td:not(.number) { text-align: left; }
td, th { max-width: 320px; white-space: nowrap; }
th button { all: unset; }
)css";

std::string coloursOf(std::string_view selector) {
    return std::format("{0} {{ {1} }}\n@media (prefers-color-scheme: dark) {{ {0} {{ {2} }} }}", selector,
                       lightColours, darkColours);
}

} // namespace

std::string styleSheet() { return std::format("{}{}{}", coloursOf(":root"), partRules, pageRules); }

std::string fragmentStyleSheet() {
    return std::format("{}\n.tensoryard {{{}{}}}", coloursOf(".tensoryard"), partRules, fragmentRules);
}

std::string_view script() {
    return R"js(
const body = document.querySelector("tbody");
const headings = [...document.querySelectorAll("th")];
const marked = [...document.querySelectorAll("[data-nodes]")];

function sortBy(column) {
  const keyOf = row => row.cells[column].dataset.key;
  const isNumber = body.rows.length > 0 && keyOf(body.rows[0]) !== undefined;
  const was = headings[column].getAttribute("aria-sort");
  const descends = was ? was === "ascending" : isNumber && column > 0;
  const compare = (a, b) =>
    isNumber ? keyOf(a) - keyOf(b) : a.cells[column].textContent.localeCompare(b.cells[column].textContent);
  body.append(...[...body.rows].sort((a, b) => (descends ? compare(b, a) : compare(a, b))));
  headings.forEach(heading => heading.removeAttribute("aria-sort"));
  headings[column].setAttribute("aria-sort", descends ? "descending" : "ascending");
}

function choose(source) {
  const ids = new Set(source.dataset.nodes.split(" "));
  for (const element of marked)
    element.classList.toggle("chosen", element.dataset.nodes.split(" ").some(id => ids.has(id)));
  for (const view of document.querySelectorAll(".scroll"))
    if (!view.contains(source)) view.querySelector(".chosen")?.scrollIntoView({ block: "center", inline: "nearest" });
}

headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
marked.forEach(element => element.addEventListener("click", () => choose(element)));
document.querySelector("input").addEventListener("input", event => {
  const wanted = event.target.value.toLowerCase();
  for (const row of body.rows) row.hidden = !(row.textContent + row.cells[1].title).toLowerCase().includes(wanted);
});
sortBy(headings.findIndex(heading => heading.textContent === "Share"));
)js";
}

} // namespace ty::html
