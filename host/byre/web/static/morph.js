// Makes an element like a newer copy of it, leaving alone whatever a person has typed or opened.

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.matches("form[data-edited], form[aria-busy], select:focus, [data-keep]")) return;
  copyAttributes(old, fresh);
  if (!old.matches("[data-chart]")) morphChildren(old, fresh);
}

function copyAttributes(old, fresh) {
  const names = new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()]);
  names.delete("open");
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
}

// Children are paired by key and, among those with the same key, in order.
function morphChildren(old, fresh) {
  const unused = new Map();
  for (const child of old.childNodes) {
    if (!unused.has(keyOf(child))) unused.set(keyOf(child), []);
    unused.get(keyOf(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [unused.get(keyOf(child))?.shift(), child]);
  for (const child of [...unused.values()].flat()) child.remove();

  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    if (kept) morph(kept, child);
    // Moving an element takes the focus from it, so text never makes one move.
    while (kept instanceof Element && next instanceof Text) {
      const passed = next;
      next = next.nextSibling;
      passed.remove();
    }
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? child, next);
  }
}

function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return [node.nodeName, ...["id", "action", "name", "type"].map((name) => node.getAttribute(name))].join();
}
