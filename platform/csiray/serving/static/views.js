// A view for each task. `show` draws an answer and returns its headline.
import { element } from "./page.js";

const TRAIL = 200;
const [WIDTH, HEIGHT, MARGIN] = [640, 400, 48];
const brief = (value) => (Math.abs(value) >= 100 ? value.toFixed(1) : value.toFixed(2));

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Ranges only ever grow, so that the picture holds still.
function widen(range, ...values) {
  const finite = values.filter(Number.isFinite);
  range[0] = Math.min(range[0], ...finite);
  range[1] = Math.max(range[1], ...finite);
}

function scale([low, high], from, to) {
  const pad = (high - low) * 0.05 || 0.5;
  return (value) => from + ((value - low + pad) / (high - low + 2 * pad)) * (to - from);
}

function axes(xLabel, xRange, x, yLabel, yRange, y) {
  const ticks = ([low, high]) => [0, 0.25, 0.5, 0.75, 1].map((share) => low + share * (high - low));
  return [
    ...ticks(xRange).flatMap((at) => [
      shape("path", { class: "grid", d: `M${x(at)} 0V${HEIGHT - MARGIN}` }),
      shape("text", { x: x(at), y: HEIGHT - MARGIN + 16, "text-anchor": "middle" }, brief(at)),
    ]),
    ...ticks(yRange).flatMap((at) => [
      shape("path", { class: "grid", d: `M${MARGIN} ${y(at)}H${WIDTH}` }),
      shape("text", { x: MARGIN - 6, y: y(at) + 4, "text-anchor": "end" }, brief(at)),
    ]),
    shape("text", { x: (WIDTH + MARGIN) / 2, y: HEIGHT - 8, "text-anchor": "middle" }, xLabel),
    shape("text", { x: MARGIN + 4, y: 12 }, yLabel),
  ];
}

// Two or more targets are a map of the first two. One is drawn against time. The line is the smoothed track.
function positions({ targets }) {
  const root = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Recent predictions" });
  const ranges = targets.map(() => [Infinity, -Infinity]);
  let trail = [];
  const points = (pairs) => pairs.map((pair) => pair.join(",")).join(" ");
  const bound = (answer, side, at) => answer.interval?.[side][at] ?? answer.prediction[at];

  function draw(answer) {
    const isMap = targets.length > 1;
    const up = isMap ? 1 : 0;
    const across = (each) => (isMap ? each.prediction[0] : each.time_s - answer.time_s);
    const xRange = isMap ? ranges[0] : [across(trail[0]), 0];
    const [x, y] = [scale(xRange, MARGIN, WIDTH), scale(ranges[up], HEIGHT - MARGIN, 16)];
    const edge = (side) => trail.map((each) => [x(across(each)), y(bound(each, side, 0))]);
    const corner = (xSide, ySide) => [x(bound(answer, xSide, 0)), y(bound(answer, ySide, 1))];
    const region = isMap
      ? [corner("low", "low"), corner("high", "low"), corner("high", "high"), corner("low", "high")]
      : [...edge("low"), ...edge("high").reverse()];
    const place = (each, values) => [x(isMap ? values[0] : across(each)), y(values[up])];
    const path = trail.map((each) => place(each, each.smoothed ?? each.prediction));
    const [cx, cy] = place(answer, answer.prediction);
    root.replaceChildren(
      ...axes(isMap ? targets[0] : "seconds", xRange, x, targets[up], ranges[up], y),
      ...(answer.interval ? [shape("polygon", { class: "interval", points: points(region) })] : []),
      shape("polyline", { class: "trail", points: points(path) }),
      shape("circle", { class: "now", cx, cy, r: 7 }),
    );
  }

  function show(answer) {
    trail = [...trail.filter((each) => each.time_s < answer.time_s).slice(-TRAIL), answer];
    ranges.forEach((range, at) => widen(range, bound(answer, "low", at), bound(answer, "high", at)));
    draw(answer);
    const span = (at) => ` (${brief(bound(answer, "low", at))} to ${brief(bound(answer, "high", at))})`;
    return targets.map((name, at) => `${name} ${brief(answer.prediction[at])}${answer.interval ? span(at) : ""}`).join(", ");
  }
  return { root, show };
}

function classes({ targets }) {
  const bars = targets.map((name) => element("meter", { ariaLabel: name }));
  const rows = targets.map((name, at) => element("tr", {}, element("td", {}, name), element("td", {}, bars[at])));
  function show(answer) {
    const likely = answer.classes ?? [answer.prediction];
    targets.forEach((name, at) => {
      bars[at].value = answer.probabilities[name];
      rows[at].classList.toggle("likely", likely.includes(name));
    });
    const others = likely.filter((name) => name !== answer.prediction);
    return others.length ? `${answer.prediction} (or ${others.join(", ")})` : answer.prediction;
  }
  return { root: element("table", {}, ...rows), show };
}

function pictures() {
  const root = element("img", { alt: "The predicted picture" });
  function show(answer) {
    root.src = `data:image/png;base64,${answer.prediction}`;
    return "Predicted picture";
  }
  return { root, show };
}

export const viewFor = (card) => ({ regression: positions, classes, pictures })[card.task](card);
