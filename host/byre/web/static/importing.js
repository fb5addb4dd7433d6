// Tries a chosen file without storing it, and shows its columns and what it would change.

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const latest = new WeakMap();

async function preview(form) {
  const place = form.querySelector(".preview");
  const [file] = form.file.files;
  const fields = new FormData(form);
  latest.set(form, fields);
  form.querySelector(".outcome")?.remove();
  if (!file || file.size > form.file.dataset.most) return show(form, null);
  fields.set("dry_run", "true");
  if (!place.children.length) place.append(make("p", { className: "muted" }, "Reading the file…"));
  place.ariaBusy = "true";
  form.querySelector("button").disabled = true;
  const result = await fetch(form.getAttribute("action"), { method: "POST", body: fields })
    .then((answer) => answer.json())
    .catch(() => ({ error: "No answer from byre; choose the file again." }));
  if (latest.get(form) === fields) show(form, result);
}

function show(form, result) {
  const place = form.querySelector(".preview");
  const focused = document.activeElement.dataset?.column;
  place.ariaBusy = null;
  form.querySelector("button").disabled = Boolean(result?.error);
  if (!result) return place.replaceChildren();
  const { error, message, warnings = [], account = [], columns, sheets = [], unconfirmed = [] } = result;
  const outcome = [error ?? message, ...warnings].join("\n");
  const parts = [make("p", { className: `notice ${error ? "urgent" : "would"}` }, outcome)];
  if (account.length) parts.push(make("ul", {}, ...account.map((line) => make("li", {}, line))));
  if (unconfirmed.length) {
    const box = make("input", { type: "checkbox", name: "confirm", value: "true" });
    parts.push(make("label", { className: "tick" }, box, "Record those that do not fit too"));
  }
  // What was chosen stays, also when the file could not be opened with it.
  parts.push(...place.querySelectorAll(".tick:has(:checked)"));
  if (!columns) parts.push(...place.querySelectorAll(".sheet, table, [name=columns]"));
  if (sheets.length > 1) {
    const choice = make("select", { name: "sheet" }, ...sheets.map((name) => new Option(name, name)));
    parts.push(make("label", { className: "sheet" }, "Sheet", choice));
  }
  if (columns) parts.push(table(result), ...result.named.map(([name, header]) => named(name, header)));
  place.replaceChildren(...parts);
  place.querySelector(`[data-column="${focused}"]`)?.focus({ preventScroll: true });
  if (/date order|time format|encoding|decimal|zone|events|start|units|counts/.test(error)) {
    form.querySelector(".how").open = true;
  }
}

function named(name, header) {
  const input = make("input", { type: "hidden", name: "columns", value: `${name}=${header}` });
  Object.assign(input.dataset, { name, header });
  return input;
}

function table({ columns, names, named: given }) {
  const headers = columns.map(({ header }) => header.trim());
  const rows = columns.map(({ header, cells, name }, at) => {
    // A column goes by its number where its name would not tell it from the others.
    const isPlain = headers[at] && !header.includes("=") && headers.indexOf(headers[at]) === at;
    const key = isPlain ? headers[at] : String(at + 1);
    const chosen = given.find(([, each]) => each === key)?.[0] ?? name;
    const offered = [...new Set(["", ...names, "ignore", chosen])];
    const select = make(
      "select",
      { ariaLabel: `Take ${headers[at] || `column ${at + 1}`} as` },
      ...offered.map((each) => new Option(each.replaceAll("_", " ") || "not used", each, false, each === chosen)),
    );
    Object.assign(select.dataset, { column: at, header: key, was: name });
    const first = cells.map((cell) => make("small", {}, cell ?? "\u00a0"));
    return make("tr", {}, make("th", { scope: "row" }, header, ...first), make("td", {}, select));
  });
  const head = make("tr", {}, make("th", {}, "Column and first rows"), make("th", {}, "Taken as"));
  return make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows));
}

function choose(form, select) {
  const { header, was } = select.dataset;
  const name = select.value || (was && "ignore");
  for (const old of form.querySelectorAll("[name=columns]")) {
    if (old.dataset.header === header || (old.dataset.name === name && name !== "ignore")) old.remove();
  }
  if (name) form.querySelector(".preview").append(named(name, header));
}

addEventListener("change", ({ target }) => {
  const form = target.closest("form[data-preview]");
  if (!form) return;
  if (target.name === "file") show(form, null);
  if (target.name === "sheet") for (const old of form.querySelectorAll("[name=columns]")) old.remove();
  if (target.dataset.header) choose(form, target);
  preview(form);
});
addEventListener("reset", ({ target }) => {
  if (!latest.delete(target)) return;
  show(target, null);
  target.querySelector(".how").open = false;
});
// Boxes that are folded away would not be sent.
addEventListener("submit", ({ target }) => target.querySelector(".how")?.setAttribute("open", ""), true);
