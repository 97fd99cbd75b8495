// Charts, drawn by uPlot. Each is an element that holds its data in an attribute, so `fill` keeps it up to date.

/** @typedef {Record<string, any>} Options uPlot's own. */
/** @typedef {{options: Options, columns: (number | null)[][]}} Drawing */

/** @type {any} */
export const Plot = Reflect.get(globalThis, "uPlot");
const SCHEME = matchMedia("(prefers-color-scheme: dark)");

/**
 * While nothing is pointed at, the legend has the latest values.
 * @param {(value: number, index: number) => string} text
 * @returns {(plot: {data: Drawing["columns"]}, value: unknown, series: number, pointed: number | null) => string}
 */
export const inLegend = (text) => (plot, _value, series, pointed) => {
  const index = pointed ?? plot.data[0].length - 1;
  const value = plot.data[series][index];
  return typeof value === "number" ? text(value, index) : "–";
};

/** @param {(value: number) => string} text */
export const onAxis = (text) => (/** @type {unknown} */ _, /** @type {number[]} */ values) =>
  values.map((value) => text(value));

export class Chart extends HTMLElement {
  static observedAttributes = ["data"];
  /** @type {any} */
  #plot;
  #isDue = false;
  #resized = new ResizeObserver(() => this.#plot?.width !== this.clientWidth && this.#draw());
  #redraw = () => {
    // Not before the rest of the page has its place, as drawing asks for this one's width.
    if (!this.#isDue) queueMicrotask(() => this.#draw());
    this.#isDue = true;
  };

  constructor() {
    super();
    // uPlot follows only a mouse.
    const follow = (/** @type {PointerEvent} */ { pointerType, clientX }) =>
      pointerType !== "mouse" &&
      this.#point(this.#plot?.posToIdx(clientX - this.#plot.over.getBoundingClientRect().left));
    this.addEventListener("pointerdown", follow);
    this.addEventListener("pointermove", follow);
    this.addEventListener("keydown", (event) => this.#step(event));
    this.addEventListener("focus", () => this.#point(this.#plot?.cursor.idx ?? Number.POSITIVE_INFINITY));
  }

  connectedCallback() {
    this.#resized.observe(this);
    SCHEME.addEventListener("change", this.#redraw);
    this.#redraw();
  }

  disconnectedCallback() {
    this.#resized.disconnect();
    SCHEME.removeEventListener("change", this.#redraw);
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  attributeChangedCallback() {
    this.#redraw();
  }

  /**
   * @abstract
   * @param {any} _data
   * @returns {Drawing}
   */
  drawing(_data) {
    throw new TypeError("each kind of chart has its own drawing");
  }

  /**
   * A canvas takes only plain colours.
   * @param {string} tone The name of a CSS variable.
   * @param {number} [opacity]
   */
  colour(tone, opacity = 1) {
    this.style.color = `var(--${tone})`;
    const [red, green, blue] = getComputedStyle(this).color.match(/[\d.]+/g) ?? [];
    this.removeAttribute("style");
    return `rgb(${red} ${green} ${blue} / ${opacity})`;
  }

  /** @param {Options} own */
  axis(own) {
    return {
      stroke: this.colour("faint"),
      ticks: { show: false },
      grid: { stroke: this.colour("rule"), width: 1 },
      ...own,
    };
  }

  #draw() {
    this.#isDue = false;
    const [width, pointed] = [this.clientWidth, this.#plot?.cursor.idx];
    if (!width) return;
    const { options, columns } = this.drawing(JSON.parse(this.getAttribute("data") ?? ""));
    const cursor = { y: false, drag: { x: false, y: false }, ...options.cursor };
    // The legend gives the values, so a screen reader is to follow it.
    const ready = () => {
      this.querySelector(".u-legend")?.setAttribute("aria-live", this.matches(":focus") ? "polite" : "off");
      this.#point(pointed);
    };
    this.#plot?.destroy();
    this.#plot = new Plot({ ...options, width, cursor, hooks: { ready: [ready] } }, columns, this);
  }

  /**
   * Brings the chart into view, with its legend at one place on the horizontal axis.
   * @param {number} place
   */
  reveal(place) {
    this.focus();
    this.#point(this.#plot?.valToIdx(place));
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const [far, by] = [Number.POSITIVE_INFINITY, 10];
    const move = { ArrowLeft: -1, ArrowRight: 1, PageUp: -by, PageDown: by, Home: -far, End: far }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.querySelector(".u-legend")?.setAttribute("aria-live", "polite");
    this.#point((this.#plot?.cursor.idx ?? 0) + move);
  }

  /** @param {number | null | undefined} index */
  #point(index) {
    if (typeof index !== "number" || !this.#plot?.cursor.show) return;
    const places = this.#plot.data[0];
    const place = places[Math.max(0, Math.min(index, places.length - 1))];
    this.#plot.setCursor({ left: this.#plot.valToPos(place, "x"), top: 1 });
  }
}

/**
 * @param {string} tag
 * @param {object} data
 * @param {string} [label] Without one it is an ornament, whose figure stands beside it.
 */
export function chart(tag, data, label) {
  const element = document.createElement(tag);
  const attributes = label
    ? { class: "chart", role: "group", tabindex: "0", "aria-label": `${label}. The arrow keys go through its values.` }
    : { class: "spark", "aria-hidden": "true" };
  for (const [name, value] of Object.entries({ ...attributes, data: JSON.stringify(data) }))
    element.setAttribute(name, value);
  return element;
}
