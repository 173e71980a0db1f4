// Pointers on the sliders. A browser's own slider follows any finger that lands on it, even one
// that is scrolling. So page.css hides the sliders from pointers, and their tracks move them.

import { scale } from "./svg.js";

const THUMB_RADIUS = 0.375; // of the slider's height, as in page.css
const FINGER_RADIUS = 22; // pixels
const LEAST_SLIDE = 10; // pixels; until then a finger may be about to scroll

/**
 * Let a mouse move a slider from anywhere on its track, and a finger from the thumb alone.
 * @param {HTMLInputElement} slider
 * @param {(isHeld: boolean) => void} onHold
 * @param {() => void} onUndo called when what began as a slide turns out to be a scroll
 */
export function followPointer(slider, onHold, onUndo) {
  const track = /** @type {HTMLElement} */ (slider.parentElement);
  /** @type {{start: PointerEvent, offset: number, isMouse: boolean, widest: number} | null} */
  let grip = null;

  /** Return the maps from a value to the place of the thumb, and back. */
  const scales = () => {
    const { left, right, height } = slider.getBoundingClientRect();
    const [first, last] = [left + THUMB_RADIUS * height, right - THUMB_RADIUS * height];
    const [low, high] = [Number(slider.min), Number(slider.max)];
    return { toX: scale(low, high, first, last), toValue: scale(first, last, low, high) };
  };
  /** @param {number} x */
  const slideTo = (x) => {
    const before = slider.value;
    slider.value = `${scales().toValue(x)}`;
    if (slider.value !== before) slider.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const letGo = () => {
    if (grip) onHold(false);
    grip = null;
  };
  const giveBack = () => {
    if (grip) onUndo();
    letGo();
  };

  track.addEventListener("pointerdown", (start) => {
    const offset = start.clientX - scales().toX(slider.valueAsNumber);
    const isMouse = start.pointerType === "mouse";
    const isOnThumb =
      Math.abs(offset) <= (isMouse ? THUMB_RADIUS * track.offsetHeight : FINGER_RADIUS);
    if (!start.isPrimary || start.button !== 0 || !(isMouse || isOnThumb)) return;
    slider.focus({ preventScroll: true });
    track.setPointerCapture(start.pointerId);
    grip = { start, offset: isOnThumb ? offset : 0, isMouse, widest: 0 };
    onHold(true);
    if (!isOnThumb) slideTo(start.clientX);
  });
  track.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
    if (pointerId !== grip?.start.pointerId) return;
    grip.widest = Math.max(grip.widest, Math.abs(clientX - grip.start.clientX));
    const up = Math.abs(clientY - grip.start.clientY);
    if (!grip.isMouse && up > Math.max(LEAST_SLIDE, grip.widest)) giveBack();
    else if (grip.isMouse || grip.widest > LEAST_SLIDE) slideTo(clientX - grip.offset);
  });
  track.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  // A second finger, wherever it lands, begins a pinch.
  for (const type of ["pointerdown", "pointerup"]) {
    document.addEventListener(type, letGo, { capture: true });
  }
  document.addEventListener("pointercancel", giveBack, { capture: true });
}
