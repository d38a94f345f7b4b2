// The as-known-at slider, and a bar's trace. Each asks for this page again, and swaps the parts marked data-live.
import { drawCharts, showTime } from "./chart.js";
import { fetchPage } from "./console.js";

const main = document.getElementById("main");
const slider = document.getElementById("slider");
const knownAt = document.getElementById("known-at");
const trouble = document.getElementById("trouble");
const track = document.querySelector("[data-slider]");
const { stops, events } = JSON.parse(track.dataset.slider);
let { address } = JSON.parse(track.dataset.slider);
let wanted = null;

const nameOf = (stop) => (stop === null ? "now" : showTime(stop));

function changed(base, name, value) {
  const url = new URL(base, location.origin);
  if (value === null) url.searchParams.delete(name);
  else url.searchParams.set(name, value);
  return url;
}

// One request at a time, always for the latest wish, so that a drag neither floods the server nor ends on an old view.
async function show(url) {
  const busy = wanted !== null;
  wanted = url;
  if (busy) return;
  main.ariaBusy = "true";
  for (let asked; asked !== wanted; ) {
    asked = wanted;
    try {
      swap(await fetchPage(asked));
      history.replaceState(null, "", asked.search);
      trouble.hidden = true;
    } catch (error) {
      trouble.textContent = `The page still shows the earlier view. ${error.message}`;
      trouble.hidden = false;
    }
  }
  wanted = null;
  main.ariaBusy = "false";
}

function swap(page) {
  const focused = document.activeElement.id;
  for (const part of document.querySelectorAll("[data-live]")) part.replaceChildren(...page.getElementById(part.id).childNodes);
  document.getElementById("banner").href = page.getElementById("banner").getAttribute("href");
  ({ address } = JSON.parse(page.querySelector("[data-slider]").dataset.slider));
  drawCharts();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function drawTicks() {
  const ticks = track.querySelector(".ticks");
  const share = (at) => at / Math.max(1, stops.length - 1);
  const place = (name, at) => {
    const element = ticks.appendChild(document.createElement(name));
    element.style.left = `${100 * share(at)}%`;
    return element;
  };
  ticks.replaceChildren();
  for (const at of events) place("i", at);
  let [free, day] = [0, null];
  for (const at of new Set([0, ...events, stops.length - 1])) {
    const [x, end] = [share(at) * ticks.clientWidth, at === stops.length - 1];
    if (at > 0 && !end && (x - 34 < free || x > ticks.clientWidth - 66)) continue;
    const label = place("span", at);
    const name = nameOf(stops[at]);
    label.textContent = (name.startsWith(day) && name.slice(11, 16)) || name.slice(0, 10);
    day = name.slice(0, 10);
    label.style.transform = `translateX(${end ? -100 : at ? -50 : 0}%)`;
    free = x + (at ? 44 : 74);
  }
}

slider.addEventListener("input", () => {
  const stop = stops[slider.value];
  knownAt.textContent = slider.ariaValueText = nameOf(stop);
  show(changed(address, "as_of", stop));
});

document.addEventListener("bar", async ({ detail }) => {
  await show(changed(wanted ?? location.href, "bar", detail));
  document.getElementById("trace").scrollIntoView({ block: "nearest" });
});

// A step to a delivery that is on the track moves the slider, so that the keyboard's focus stays where it is.
track.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const at = link ? stops.indexOf(new URL(link.href).searchParams.get("as_of")) : -1;
  if (at < 0 || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  slider.value = at;
  slider.dispatchEvent(new Event("input"));
});

slider.ariaValueText = knownAt.textContent;
new ResizeObserver(drawTicks).observe(track);
