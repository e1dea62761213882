// A short message that says what has just been done. Screen readers read it out.

const SHOWN_MS = 4000;
let timer;

export function toast(text) {
  const element = document.querySelector("#toast");
  element.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => (element.textContent = ""), SHOWN_MS);
}
