// Tells when the page may move. A row that moves between press and release loses its click, or gives it to another.

/** A menu that opens under the pointer swallows the release. */
const LONGEST_PRESS_MS = 5000;
/** A touch's click comes a little after its release. */
const CLICK_MS = 80;

let stillUntil = 0;

const holdFor = (/** @type {number} */ time) => () => {
  stillUntil = performance.now() + time;
};
addEventListener("pointerdown", holdFor(LONGEST_PRESS_MS), true);
addEventListener("pointerup", holdFor(CLICK_MS), true);
for (const end of ["click", "pointercancel", "contextmenu", "change"]) addEventListener(end, holdFor(0), true);

export async function released() {
  while (performance.now() < stillUntil) await new Promise((resolve) => setTimeout(resolve, 20));
}
