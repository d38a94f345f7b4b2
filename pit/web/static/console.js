// What every page does: draw its charts, and keep the banner in the corner up to date.
import { drawCharts } from "./chart.js";

const BANNER_MILLISECONDS = 30_000;

/** Another page of this server, parsed but not run. */
export async function fetchPage(address) {
  const reply = await fetch(new URL(address, location.origin));
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!reply.ok) throw new Error(page.querySelector("[role=alert]")?.textContent ?? reply.statusText);
  return page;
}

async function showBanner() {
  const unknown = Object.assign(document.createElement("span"), { className: "badge plain", textContent: "unknown" });
  const badge = await fetchPage("/banner").then((page) => page.querySelector(".badge"), () => unknown);
  document.getElementById("banner").replaceChildren(badge);
}

// Health is left open on a wall, where an old green must not stay.
async function refreshHealth() {
  const main = document.getElementById("main");
  await fetchPage(location.href).then(
    (page) => {
      if (main.contains(document.activeElement)) main.querySelector(".banner").replaceWith(page.querySelector(".banner"));
      else main.replaceChildren(...page.getElementById("main").children);
    },
    () => {
      const banner = main.querySelector(".banner");
      banner.className = "banner plain";
      banner.querySelector("h1").textContent = "Unknown: the server does not answer";
    },
  );
}

// The API refuses a blank parameter.
for (const form of document.querySelectorAll("[data-drop-blanks]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}

drawCharts();
showBanner();
setInterval(() => {
  if (document.hidden) return;
  showBanner();
  if (document.querySelector("main .banner")) refreshHealth();
}, BANNER_MILLISECONDS);
