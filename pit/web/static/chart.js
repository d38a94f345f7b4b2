// Draws each element that has data-chart: columns of time and close, and perhaps open, high, low, volume and first.
// Choosing a bar, by a click or by Enter, sends a "bar" event with its time.

const MARGIN = { left: 14, right: 62, bottom: 24 };
const MARKS = { action: "A", correction: "C", finding: "!" };
const MARK_LANE = 20;
const NARROWEST_CANDLE = 2.4;

export function drawCharts() {
  for (const element of document.querySelectorAll("[data-chart]:empty")) new Chart(element);
}

export function showTime(time) {
  return time.replace(/T23:59:59\.999999Z$/, "").replace("T", " ").replace(/(\.\d+)?Z$/, "");
}

const showNumber = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: value >= 1e6 ? 21 : 7 });

function add(parent, name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function roundLevels(low, high) {
  const rough = (high - low) / 7;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((each) => each * power >= rough) * power;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.min(8, Math.floor(high / step) - first + 1) }, (_, at) => (first + at) * step + 0);
}

class Chart {
  constructor(element) {
    this.element = element;
    this.data = JSON.parse(element.dataset.chart);
    this.count = this.data.time.length;
    this.chosen = this.data.time.indexOf(element.dataset.bar);
    this.at = this.chosen < 0 ? this.count - 1 : this.chosen;
    this.svg = add(element, "svg", { "aria-hidden": true });
    this.readout = element.appendChild(Object.assign(document.createElement("p"), { className: "readout" }));
    this.readout.ariaLive = "polite";
    if (!this.count) return;
    this.draw();
    new ResizeObserver(() => element.isConnected && element.clientWidth !== this.width && this.draw()).observe(element);
    element.addEventListener("pointermove", (event) => this.point(this.under(event)));
    element.addEventListener("click", (event) => this.choose(this.under(event)));
    element.addEventListener("keydown", (event) => this.press(event));
  }

  under(event) {
    return Math.floor((event.clientX - this.element.getBoundingClientRect().left - MARGIN.left) / this.step);
  }

  press(event) {
    const moves = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -this.count, End: this.count };
    if (event.key in moves) this.point(this.at + moves[event.key]);
    else if (event.key === "Enter") this.choose(this.at);
    else return;
    event.preventDefault();
  }

  choose(at) {
    this.point(at);
    this.element.dispatchEvent(new CustomEvent("bar", { bubbles: true, detail: this.data.time[this.at] }));
  }

  point(wanted) {
    const { data } = this;
    const at = (this.at = Math.max(0, Math.min(this.count - 1, wanted)));
    this.cursor.setAttribute("transform", `translate(${this.x(at)})`);
    const names = { open: "Open", high: "High", low: "Low", close: data.field, first: "First release", volume: "Volume" };
    const said = [["", showTime(data.time[at])]];
    for (const [field, name] of Object.entries(names)) {
      if (data[field]?.[at] != null) said.push([`${name[0].toUpperCase()}${name.slice(1).replaceAll("_", " ")} `, showNumber(data[field][at])]);
    }
    if (data.assumed[at]) said.push(["", "Assumed"]);
    said.push(...data.marks.filter((mark) => mark.at === at).map((mark) => ["", mark.text]));
    this.readout.replaceChildren(
      ...said.map(([name, value]) => {
        const span = document.createElement("span");
        span.append(name, Object.assign(document.createElement("b"), { textContent: value }));
        return span;
      }),
    );
  }

  draw() {
    const { data, svg } = this;
    this.width = this.element.clientWidth;
    this.top = this.width < 600 ? 48 : 32; // the readout takes two lines on a phone
    this.right = this.width - MARGIN.right;
    this.floor = this.element.clientHeight - MARGIN.bottom;
    this.step = Math.min((this.right - MARGIN.left) / this.count, data.open ? 28 : Infinity);
    const candles = data.open && data.high && data.low && this.step >= NARROWEST_CANDLE;
    const drawn = candles ? [data.low, data.high, data.open, data.close] : [data.close, data.first ?? []];
    const values = drawn.flat().filter((value) => value != null);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const room = (most - least || Math.abs(most) || 1) * 0.04;
    const [low, high] = [least - room, most + room];
    const base = this.floor - (data.marks.length || data.volume ? 44 : 8);
    this.x = (at) => MARGIN.left + (at + 0.5) * this.step;
    this.y = (value) => base - ((value - low) / (high - low)) * (base - this.top);
    svg.replaceChildren();
    this.drawAxes(roundLevels(low, high));
    if (this.chosen >= 0) {
      const width = Math.max(this.step, 4);
      add(svg, "rect", { class: "chosen", x: this.x(this.chosen) - width / 2, y: this.top, width, height: this.floor - this.top });
    }
    if (data.volume) this.drawVolume();
    if (data.first) this.drawLine(data.first, "line first");
    if (candles) this.drawCandles();
    else this.drawLine(data.close, "line");
    this.drawMarks();
    this.cursor = add(svg, "line", { class: "cursor", y1: this.top, y2: this.floor });
    this.point(this.at);
  }

  drawAxes(levels) {
    const { svg } = this;
    for (const level of levels) {
      add(svg, "line", { class: "grid", x1: MARGIN.left, x2: this.right, y1: this.y(level), y2: this.y(level) });
      add(svg, "text", { x: this.right + 8, y: this.y(level) + 4 }, showNumber(level));
    }
    add(svg, "line", { class: "grid", x1: MARGIN.left, x2: this.right, y1: this.floor, y2: this.floor });
    for (let at = Math.floor(30 / this.step); at < this.count; at += Math.ceil(100 / this.step)) {
      const time = showTime(this.data.time[at]);
      add(svg, "line", { class: "grid", x1: this.x(at), x2: this.x(at), y1: this.floor, y2: this.floor + 5 });
      add(svg, "text", { x: this.x(at), y: this.floor + 17, "text-anchor": "middle" }, time.length > 10 ? time.slice(5, 16) : time);
    }
  }

  drawVolume() {
    const [most, width] = [Math.max(...this.data.volume) || 1, this.step * (this.step < 2 ? 1 : 0.7)];
    const bars = this.data.volume.map((volume, at) =>
      volume > 0 ? `M${this.x(at) - width / 2},${this.floor}v${(-36 * volume) / most}h${width}V${this.floor}z` : "",
    );
    add(this.svg, "path", { class: "volume", d: bars.join("") });
  }

  drawCandles() {
    const { data, y } = this;
    const [paths, half] = [{}, Math.max(0.3, this.step * 0.35 - 0.5)];
    data.close.forEach((close, at) => {
      if (close == null) return;
      const [x, open] = [this.x(at), data.open[at] ?? close];
      const kind = `${close >= open ? "up" : "down"}${data.assumed[at] ? " pale" : ""}`;
      const wick = `M${x},${y(data.high[at] ?? close)}V${y(data.low[at] ?? close)}`;
      paths[kind] = `${paths[kind] ?? ""}${wick}M${x - half},${y(open)}H${x + half}V${y(close)}H${x - half}z`;
    });
    for (const [kind, d] of Object.entries(paths)) add(this.svg, "path", { class: kind, d });
  }

  drawLine(values, kind) {
    const paths = {};
    values.forEach((value, at) => {
      if (value == null) return;
      const [name, point] = [this.data.assumed[at] ? `${kind} pale` : kind, `${this.x(at)},${this.y(value)}`];
      const from = values[at - 1] == null ? point : `${this.x(at - 1)},${this.y(values[at - 1])}`;
      paths[name] = `${paths[name] ?? ""}M${from}L${point}`;
    });
    for (const [name, d] of Object.entries(paths)) add(this.svg, "path", { class: name, d });
  }

  drawMarks() {
    const taken = new Map(); // marks that would overlap are stacked, and one of each kind stands for them all
    for (const { at, kind } of this.data.marks) {
      const slot = Math.round(this.x(at) / 14);
      const kinds = taken.get(slot) ?? taken.set(slot, new Set()).get(slot);
      if (kinds.has(kind)) continue;
      const y = this.floor - 10 - kinds.size * (MARK_LANE - 4);
      const mark = add(this.svg, "g", { class: `mark ${kind}`, transform: `translate(${this.x(at)} ${y})` });
      add(mark, "circle", { r: 7 });
      add(mark, "text", { y: 3 }, MARKS[kind]);
      kinds.add(kind);
    }
  }
}
