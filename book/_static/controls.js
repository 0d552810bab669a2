// Each position of a slider was drawn by the page's notebook. This only chooses which to show.
document.addEventListener("input", ({ target }) => {
  const control = target.closest(".control");
  if (!control) return;
  const frames = control.querySelectorAll(".frame");
  frames.forEach((frame, place) => (frame.hidden = place !== target.valueAsNumber));
  const { value } = frames[target.valueAsNumber].dataset;
  control.querySelector("output").textContent = value;
  target.setAttribute("aria-valuetext", value);
});
