// Builds elements. Strings only ever become text nodes and attribute values, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** @param {Child[]} children */
const present = (children) => children.filter((child) => typeof child === "string" || child instanceof Node);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...present(children));
  return element;
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const card = (title, ...children) =>
  html("section", { class: "card panel" }, html("h2", {}, title), ...children);

/** @param {Child[]} children */
export const aside = (...children) => html("p", { class: "faint" }, ...children);

/**
 * Changes only what differs, so that focus, a selection or a press survives a refresh. An element that stays keeps its
 * listeners, so what is drawn this way has none: see {@link onPress}.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const fresh = present(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  fresh.forEach((node, index) => {
    const old = element.childNodes[index];
    if (!old) element.append(node);
    else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName) mend(old, node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (element.childNodes.length > fresh.length) element.lastChild?.remove();
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function mend(old, fresh) {
  // Whether a `details` is open is the reader's choice.
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  // A chart draws its own children.
  if (!customElements.get(old.localName)) fill(old, ...fresh.childNodes);
}

/**
 * Listens for the buttons of one name within an element. The second click of a double click is no press.
 * @param {HTMLElement} element
 * @param {string} name
 * @param {(value: string) => void} listener
 */
export function onPress(element, name, listener) {
  element.addEventListener("click", ({ target, detail }) => {
    const button = target instanceof Element && target.closest("button");
    if (button && button.name === name && detail < 2) listener(button.value);
  });
}

/**
 * One of several choices, for {@link onPress}.
 * @param {{name: string, value: string, class?: string}} attributes
 * @param {boolean} isChosen
 * @param {Child[]} children
 */
export const chip = (attributes, isChosen, ...children) =>
  html(
    "button",
    { ...attributes, class: `chip ${attributes.class ?? ""}`, "aria-pressed": String(isChosen) },
    ...children,
  );
