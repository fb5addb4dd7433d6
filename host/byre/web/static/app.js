// Keeps the page up to date, and sends its forms to the API.
import { drawCharts } from "./charts.js";
import { morph } from "./morph.js";

const ANSWER_WITHIN_MS = 8000;
const LONGEST_PAUSE_MS = 15000;
const REST_PER_WORK = 20; // so that a page that is slow to make is asked for less often
const TOAST_MS = 4000;
const UNDO_MS = 12000;
const NO_ANSWER = { error: "no answer from byre, so this may not have been saved" };

const live = document.getElementById("live");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
let shown = "";
let shownAt = new Date();
let latest = 0;
let refreshTimer, toastTimer;
let touchedAt = 0;

async function refresh({ atOnce = false } = {}) {
  clearTimeout(refreshTimer);
  const turn = ++latest;
  const start = performance.now();
  const text = await fetchPage().catch(() => null);
  if (turn !== latest) return;
  const lost = document.getElementById("lost");
  lost.hidden = text !== null;
  lost.querySelector("span").textContent = shownAt.toLocaleString([], {
    weekday: "short", hour: "2-digit", minute: "2-digit",
  });
  // Nothing may move under a finger that is on its way down.
  if (text !== null && (atOnce || performance.now() - touchedAt > 700)) show(text);
  const rest = text === null ? 0 : REST_PER_WORK * (performance.now() - start);
  const pause = Math.min(Math.max(live.dataset.every * 1000, rest), LONGEST_PAUSE_MS);
  if (!document.hidden) refreshTimer = setTimeout(refresh, pause);
}

async function fetchPage() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) });
  // Signed out, or what the page was about is gone.
  if (answer.redirected || answer.status === 404) location.reload();
  return answer.ok ? answer.text() : null;
}

function show(text) {
  shownAt = new Date();
  if (text === shown) return;
  shown = text;
  const page = new DOMParser().parseFromString(text, "text/html");
  const fresh = page.getElementById("live");
  if (!fresh) return;
  document.title = page.title;
  morph(live, fresh);
  countChosen();
  drawCharts();
}

async function submit(form, button) {
  const { confirm: question, confirmIf, then } = form.dataset;
  const fields = new FormData(form, button);
  if (question && (!confirmIf || fields.get(confirmIf)) && !confirm(question)) return;
  for (const input of all("input:not([type=hidden]), select", form)) {
    const keptSecret = "secret" in input.dataset && !input.value;
    if (keptSecret || !input.offsetParent) fields.delete(input.name);
    if (input.files?.[0]?.size > input.dataset.most) {
      return explain(form, `That file is over the limit of ${input.dataset.most / 1e6} MB.`);
    }
  }
  if ("chosen" in form.dataset) for (const box of chosen()) fields.append("sow", box.value);

  form.querySelector(".outcome")?.remove();
  let result = await attempt(form, fields);
  if (result.error && result.unconfirmed) {
    if (!(await ask(result.error, "Record it anyway"))) return;
    fields.set("confirm", "true");
    result = await attempt(form, fields);
  }
  if (result.error) return explain(form, sentence(labelled(form, result.error)));
  if (then) return location.assign(then);
  if ("download" in form.dataset) return;
  // Those who were passed over stay ticked, to be seen and dealt with by themselves.
  if ("chosen" in form.dataset) {
    for (const box of all(".pick input")) box.checked = result.unconfirmed?.includes(box.value);
  }
  if ("closes" in form.dataset) form.closest("details").open = false;
  clear(form);
  await report(result);
}

async function attempt(form, fields) {
  form.ariaBusy = "true";
  const result = await send(form, fields).catch(() => NO_ANSWER);
  form.ariaBusy = null;
  return result;
}

// What was chosen stays, so that a date typed again corrects the same event.
function clear(form) {
  const sticky = all("[data-sticky]", form).map((select) => [select, select.value]);
  delete form.dataset.edited;
  form.reset();
  for (const [select, value] of sticky) Object.assign(select, { value }).dataset.keep = "";
}

async function report({ message, warnings, change }) {
  shown = "";
  const refreshed = refresh({ atOnce: true });
  // The last message goes in any case, since its Undo is of another change.
  if (!warnings?.length) toast(message, change);
  else {
    toast("");
    if (await ask([message, ...warnings].join("\n"), change && "Undo", "OK")) await undo(change);
  }
  await refreshed;
}

async function undo(change) {
  const request = { method: "POST", body: new URLSearchParams({ change }) };
  const result = await fetch("/api/changes/undo", request).then((answer) => answer.json()).catch(() => NO_ANSWER);
  if (result.error) alertOf(sentence(result.error));
  else await report(result);
}

async function send(form, fields) {
  const address = form.getAttribute("action");
  const query = () => new URLSearchParams(fields);
  const answer = await ("download" in form.dataset
    ? fetch(`${address}?${query()}`)
    : fetch(address, { method: "POST", body: fields.has("file") ? fields : query() }));
  const name = answer.headers.get("content-disposition")?.match(/filename="(.*)"/)[1];
  if (!name) return answer.json();
  const href = URL.createObjectURL(await answer.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  return {};
}

// An error stays beside its form until the next try; one of a lone button has no room there.
function explain(form, text) {
  if (form.matches(".action, .segments, .buttons")) return alertOf(text);
  // The API names a setting by its key, and the form by its label.
  text = text.replace(/\b[a-z]+[._][a-z_]+\b/g, (key) => {
    const label = form.querySelector(`label [name="${key}"]`)?.closest("label").innerText;
    return label ? `“${label.trim().split("\n")[0]}”` : key;
  });
  form.querySelector(".outcome")?.remove();
  const note = Object.assign(document.createElement("p"), {
    className: "outcome notice urgent", role: "alert", textContent: text,
  });
  form.append(note);
  form.dataset.edited = "";
  note.scrollIntoView({ block: "nearest" });
}

// The API names a field as a script sends it; here it has a label.
function labelled(form, text) {
  const label = (name) => form.querySelector(`label [name="${name}"]`)?.closest("label").firstChild.data?.trim();
  return text.replace(/^(?:the field ')?([\w.]+)'?(?= must be | is missing)/, (words, name) => label(name) || words);
}

// A file's or a field's name at the start keeps its spelling.
const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());

const alertOf = (text) => void ask(text, null, "OK");

// The safe answer has the focus. Resolves to whether the other one was given.
function ask(text, other, safe = "Leave it") {
  const dialog = document.querySelector("dialog");
  const [first, second] = all("button", dialog);
  dialog.querySelector("p").textContent = text.replaceAll("\nSow ", "\n\nSow ");
  first.textContent = safe;
  Object.assign(second, { textContent: other, hidden: !other });
  dialog.returnValue = "";
  dialog.showModal();
  dialog.scrollTop = 0;
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function toast(text, change) {
  const place = document.getElementById("toast");
  place.textContent = text;
  if (change) {
    const onclick = () => (place.replaceChildren(), undo(change));
    place.append(Object.assign(document.createElement("button"), { textContent: "Undo", onclick }));
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), change ? UNDO_MS : TOAST_MS);
}

const chosen = () => all("[data-sow]:checked");

function countChosen() {
  for (const count of all("[data-count]")) count.textContent = chosen().length;
}

function openAnchor() {
  document.getElementById(location.hash.slice(1))?.closest("details")?.setAttribute("open", "");
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" && !("download" in form.dataset)) return;
  event.preventDefault();
  if (!form.ariaBusy) submit(form, event.submitter);
});
addEventListener("input", ({ target }) => {
  if (target.form) target.form.dataset.edited = "";
  if (target.matches("[data-all]")) for (const box of all("[data-sow]")) box.checked = target.checked;
  if (target.matches(".filter select")) target.form.submit();
  countChosen();
});
addEventListener("click", ({ target }) => target.closest("[data-print]") && print());
addEventListener("pointerdown", () => (touchedAt = performance.now()));
addEventListener("hashchange", openAnchor);

openAnchor();
countChosen();
drawCharts();
if (live) {
  if (live.dataset.address) history.replaceState(null, "", live.dataset.address + location.hash);
  addEventListener("visibilitychange", () => document.hidden || refresh());
  refreshTimer = setTimeout(refresh, live.dataset.every * 1000);
}
