#include "engine/report/html_parts.h"

namespace ty::html {

std::string_view styleSheet() {
    return R"css(
:root { color-scheme: light dark; --page: #eef0f4; --panel: #f9fafc; --box: #fff; --line: #d8dce4; --text: #1c212b;
  --muted: #576072; --accent: #1f6fd6; --chosen: #d9e8fc; --heat: #e88a10; --slow: #9a7300; }
@media (prefers-color-scheme: dark) {
  :root { --page: #16181d; --panel: #1d2027; --box: #2a2f3a; --line: #30353f; --text: #e4e7ec; --muted: #9ba3b2;
    --accent: #5aa9ff; --chosen: #243850; --heat: #e0922c; --slow: #f2c94c; }
}
* { box-sizing: border-box; }
body { margin: 0; padding: 16px; height: 100vh; min-height: 700px; display: grid; gap: 12px;
  grid-template: auto minmax(0, 3fr) minmax(0, 2fr) / minmax(0, 1fr) minmax(0, 2fr);
  background: var(--page); color: var(--text); font: 14px Ubuntu, Inter, system-ui, sans-serif; }
header { grid-column: 1 / -1; }
h1 { margin: 0; font-size: 20px; overflow-wrap: anywhere; }
h2 { margin: 0 0 8px; font-size: 14px; display: flex; gap: 12px; align-items: center; justify-content: space-between; }
p, small, th, .figures, summary { color: var(--muted); font-weight: normal; }
p { margin: 4px 0; }
.figures { display: flex; flex-wrap: wrap; gap: 8px 40px; margin: 10px 0 4px; font-size: 12px; }
.figures b { display: block; font-size: 20px; font-weight: 500; color: var(--text); }
section { display: flex; flex-direction: column; padding: 12px; background: var(--panel);
  border: 1px solid var(--line); border-radius: 8px; }
#graph { grid-row: 2 / 4; }
#graph svg { display: block; margin: auto; }
#roofline svg { min-height: 0; }
.scroll { overflow: auto; }
input { padding: 4px 8px; background: var(--page); color: inherit; border: 1px solid var(--line); border-radius: 5px; }
table { border-collapse: collapse; width: 100%; font-size: 13px; white-space: nowrap; }
th { position: sticky; top: 0; background: var(--panel); text-align: left; }
th button { all: unset; cursor: pointer; }
th button:focus-visible { outline: 1px solid var(--accent); }
th[aria-sort="descending"] button::after { content: " ▾"; }
th[aria-sort="ascending"] button::after { content: " ▴"; }
th, td { padding: 4px 8px; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.name { max-width: 320px; overflow: hidden; text-overflow: ellipsis; }
.kernel { font-family: "Source Code Pro", monospace; font-size: 12px; }
.slow { color: var(--slow); }
.kernel.slow::before { content: "▲ "; }
td i { display: inline-block; height: 9px; margin-right: 6px; border-radius: 2px; background: var(--heat); }
[data-nodes] { cursor: pointer; }
tr.chosen { background: var(--chosen); }
text { fill: var(--text); font-size: 12px; }
text.muted { fill: var(--muted); }
path { fill: none; stroke: var(--muted); }
.grid { stroke: var(--line); }
.roof { stroke: var(--accent); stroke-width: 1.5; }
.cache { stroke-dasharray: 4 4; stroke-width: 1; }
.node rect { fill: var(--box); stroke: var(--line); }
.node .heat, circle { fill: var(--heat); }
circle { fill-opacity: 0.6; stroke: var(--panel); }
.node.chosen rect, circle.chosen { stroke: var(--accent); stroke-width: 3; }
@media (max-width: 900px) { body { display: block; height: auto; } section { max-height: 80vh; margin-top: 12px; } }
)css";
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
