import { apiKey, byId, element, fetchJson } from "./page.js";
import { viewFor } from "./views.js";

const RETRY_MS = 1000;
const STALE_MS = 3000;
const RATE_SPAN_MS = 2000;
const site = new URLSearchParams(location.search).get("site") ?? "default";
const dropped = new Set();
let socket, view, shownCard, rows, staleTimer, refusal;

function sendDropped() {
  const known = [...dropped].filter((name) => rows.has(name));
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ drop: known }));
}

function stationRow(name) {
  const toggle = element("input", { type: "checkbox", role: "switch", ariaLabel: name, checked: !dropped.has(name) });
  toggle.onchange = () => {
    if (toggle.checked) dropped.delete(name);
    else dropped.add(name);
    sendDropped();
  };
  const [state, rate, faults] = [element("td"), element("td", { className: "number" }), element("td")];
  const row = element("tr", {}, element("td", {}, toggle), element("td", { className: "name" }, name));
  row.append(state, rate, faults);
  return { row, state, rate, faults, counts: [] };
}

const handlers = {
  hello({ card }) {
    byId("model").textContent = `${card.model} at ${site}${card.simulated ? ", trained on simulated data" : ""}`;
    byId("status").textContent = "Connected";
    if (card.model !== shownCard?.model) {
      shownCard = card;
      view = viewFor(card);
      byId("view").replaceChildren(view.root);
      rows = new Map(card.stations.map((name) => [name, stationRow(name)]));
      byId("stations").replaceChildren(...[...rows.values()].map(({ row }) => row));
    }
    sendDropped();
  },

  prediction(answer) {
    const time = new Date(answer.time_s * 1000).toLocaleTimeString();
    const used = `${answer.stations_used.length} of ${rows.size} stations`;
    const coverage = answer.coverage ? `, ${Math.round(answer.coverage * 100)}% coverage` : "";
    byId("detail").textContent = `${time}, from ${used}${coverage}`;
    byId("answer").textContent = answer.abstained ? "Abstained: too few stations" : view.show(answer);
    byId("view").classList.toggle("stale", Boolean(answer.abstained));
    clearTimeout(staleTimer);
    staleTimer = setTimeout(() => {
      byId("answer").textContent = "No recent prediction";
      byId("view").classList.add("stale");
    }, STALE_MS);
  },

  health({ stations, unknown }) {
    const now = performance.now();
    for (const [name, { state, accepted = 0, ...faults }] of Object.entries(stations)) {
      const cells = rows.get(name);
      cells.counts = [...cells.counts.filter(([at]) => now - at < RATE_SPAN_MS), [now, accepted]];
      const [since, before] = cells.counts[0];
      cells.rate.textContent = now > since ? Math.max(0, ((accepted - before) * 1000) / (now - since)).toFixed(0) : "";
      cells.state.textContent = state.replace("_", " ");
      cells.state.className = `state ${state}`;
      cells.faults.textContent = Object.entries(faults)
        .map(([fate, count]) => `${count} ${fate.replace("_", " ")}`)
        .join(", ");
    }
    byId("unknown").textContent = unknown ? `${unknown} frames came from no station of this model.` : "";
  },

  error({ error }) {
    refusal = error;
  },
};

function retry() {
  byId("status").textContent = refusal ?? "Reconnecting";
  refusal = undefined;
  setTimeout(connect, RETRY_MS);
}

async function connect() {
  try {
    // A WebSocket is not told why it was refused, so this is what asks for the key.
    await fetchJson("v1/model");
  } catch {
    return retry();
  }
  const url = new URL(`v1/stream?${new URLSearchParams({ site, smooth: 1 })}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const hex = [...new TextEncoder().encode(apiKey() ?? "")].map((byte) => byte.toString(16).padStart(2, "0"));
  socket = new WebSocket(url, hex.length ? ["csiray", `csiray.key.${hex.join("")}`] : ["csiray"]);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    handlers[message.type]?.(message);
  };
  socket.onclose = retry;
}

connect();
