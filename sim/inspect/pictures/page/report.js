// The report's picture, search and routes. Users' text enters the page only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { nodes, cables } = data;
const isLive = "time" in data;
const isChange = "diff" in data || "whatIf" in data;
const svg = byId("picture").firstElementChild;

// ---- Building blocks

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS(svg.namespaceURI, tag), attributes, children);

const note = (text, kind = "quiet") => html("p", { class: kind }, text);
const counted = (count, noun, plural = noun + "s") =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
const seconds = (time) => `${time.toFixed(3)} s`;
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

/** Only the first rows are built, which keeps the page quick on a large fabric. */
function table(heads, items, cellsOf, limit = 300) {
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  const rows = items.slice(0, limit).map((item) => row("td", cellsOf(item)));
  return html("div", { class: "rows" },
    html("table", {}, html("thead", {}, row("th", heads)), html("tbody", {}, ...rows)),
    items.length > limit ? note(`and ${items.length - limit} more`) : "");
}

// ---- The fabric, joined to its picture

nodes.forEach((node, index) => Object.assign(node, { index, ends: [], ports: new Map() }));
for (const cable of cables) {
  cable.ends.forEach((end, side) => {
    Object.assign(end, { cable, node: nodes[end.node], peer: cable.ends[1 - side] });
    // In a diff, a port may have one cable before and another after.
    end.node.ends.push(end);
    end.node.ports.set(end.port, end);
  });
  cable.load = largest(cable.ends.map((end) => end.routes ?? 0));
  cable.errors = cable.ends.flatMap((end) => Object.values(end.errors ?? {})).reduce((a, b) => a + b, 0);
  cable.isTroubled = cable.state !== "Active" || cable.errors > 0 || "bestRate" in cable;
}

for (const element of svg.querySelectorAll("[data-node]")) {
  const [x, y] = element.getAttribute("transform").match(/-?\d+/g).map(Number);
  Object.assign(nodes[element.dataset.node], { element, x, y });
}

/** A line, or the count under a switch, with the cables that it stands for. */
const bundles = [...svg.querySelectorAll("[data-cables]")].map((element) => {
  const members = element.dataset.cables.split(" ").map((index) => cables[index]);
  const isLine = element.tagName === "path";
  for (const cable of isLine ? members : []) cable.line = element;
  return { element, members, isLine };
});

const endsOf = (node) => node.ends.sort((a, b) => a.port - b.port);
const isFolded = (node) => !node.element;
const homeOf = (node) => endsOf(node).find((end) => !isFolded(end.peer.node)).peer.node;
const portName = (end) => `${end.node.label}:${end.port}`;

function link(node, text = node.label) {
  const anchor = html("a", { href: "#", title: node.name }, text);
  anchor.onclick = (event) => {
    event.preventDefault();
    select(node);
    bringIntoView(node);
  };
  return anchor;
}

function condition(cable) {
  const words = [cable.state === "Active" ? cable.rate : isChange ? "gone" : cable.state];
  if (cable.isAdded) words.push("added");
  if (cable.bestRate) words.push(`${isChange ? "was" : "could be"} ${cable.bestRate}`);
  for (const end of cable.ends) {
    for (const [counter, value] of Object.entries(end.errors ?? {}))
      words.push(`${counter} ${value} at ${portName(end)}`);
  }
  return html("span", { class: cable.isTroubled ? "bad" : "" }, words.join(", "));
}

// ---- Zooming and panning

const whole = (({ x, y, width, height }) => ({ x, y, width, height }))(svg.viewBox.baseVal);
let view = whole;

function show(box) {
  view = box;
  svg.setAttribute("viewBox", `${box.x} ${box.y} ${box.width} ${box.height}`);
}
const scale = () => Math.min(svg.clientWidth / view.width, svg.clientHeight / view.height);

function zoom(factor, x = view.x + view.width / 2, y = view.y + view.height / 2) {
  if (factor > 1 ? scale() > 4 : view.width > 3 * whole.width) return;
  show({
    x: x - (x - view.x) / factor, y: y - (y - view.y) / factor,
    width: view.width / factor, height: view.height / factor,
  });
}

/** Fits the whole picture with what has been unfolded, at no more than 1.5 times its size. */
function fit() {
  const extra = unfoldedLayer.getBBox();
  const x = Math.min(whole.x, extra.x - 10);
  const width = Math.max(whole.x + whole.width, extra.x + extra.width + 10) - x;
  show({ x, y: 0, width, height: Math.max(whole.height, extra.y + extra.height + 10) });
  if (scale() > 1.5) zoom(1.5 / scale());
}

function bringIntoView(node) {
  if (whole.width < 1.5 * svg.clientWidth && whole.height < 1.5 * svg.clientHeight) return fit();
  const [width, height] = [svg.clientWidth, svg.clientHeight];
  show({ x: node.x - width / 2, y: node.y - height / 2, width, height });
}

let dragged = 0;
svg.addEventListener("pointerdown", () => (dragged = 0));
svg.addEventListener("pointermove", (event) => {
  if (event.buttons !== 1) return;
  dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
  show({ ...view, x: view.x - event.movementX / scale(), y: view.y - event.movementY / scale() });
});
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  zoom(Math.exp(-event.deltaY / 400), at.x, at.y);
}, { passive: false });

// ---- What is in focus: the selected node, the matches, the route and unfolded switches

const focus = { selected: null, matches: new Set(), hops: [], opened: null };
const highlightLayer = shape("g", { id: "highlight" });
const unfoldedLayer = shape("g", { id: "unfolded" });
svg.insertBefore(highlightLayer, svg.querySelector("[data-node]"));
svg.append(unfoldedLayer);

/** Lists adapters under their switch, and below any list in `taken` that is in the way. */
function unfold(home, adapters, taken) {
  const [pitch, width] = [19, 7 * largest(adapters.map((node) => node.label.length)) + 12];
  const rows = Math.min(adapters.length, 12);
  const span = Math.ceil(adapters.length / rows) * (width + 4);
  const area = { x: home.x - span / 2, span, y: home.y + home.reach + 40 };
  for (const other of taken) {
    if (area.x < other.x + other.span && other.x < area.x + span) area.y = Math.max(area.y, other.end);
  }
  taken.push({ ...area, end: area.y + rows * pitch + 8 });
  highlightLayer.append(shape("path", { d: `M${home.x} ${home.y}V${area.y}` }));
  adapters.forEach((node, index) => {
    node.x = area.x + (Math.floor(index / rows) + 0.5) * (width + 4);
    node.y = area.y + (index % rows) * pitch;
    const classes = [
      endsOf(node).some((end) => end.cable.isTroubled) ? "unwell" : "",
      isMarked(node) ? "match" : "",
    ];
    unfoldedLayer.append(
      shape("g", { "data-node": node.index, class: classes.join(" "), transform: `translate(${node.x} ${node.y})` },
        shape("rect", { x: -width / 2, y: -8, width, height: 16, rx: 3 }),
        shape("text", { y: 4, "text-anchor": "middle" }, node.label)));
  });
}

const isMarked = (node) => node === focus.selected || focus.matches.has(node);

function drawUnfolded() {
  const lists = new Map();
  const add = (home, node) => lists.set(home, (lists.get(home) ?? new Set()).add(node));
  for (const end of focus.opened ? endsOf(focus.opened) : []) {
    if (isFolded(end.peer.node)) add(focus.opened, end.peer.node);
  }
  for (const end of focus.hops.flatMap((hop) => [hop, hop.peer])) {
    if (isFolded(end.node) && !isFolded(end.peer.node)) add(end.peer.node, end.node);
  }
  const taken = [];
  for (const [home, adapters] of lists) {
    const { width, height } = home.element.querySelector("rect").getBBox();
    home.reach = (home.element.getAttribute("transform").includes("rotate") ? width : height) / 2;
    unfold(home, [...adapters], taken);
  }
}

function highlight({ cable, node, peer }, kind) {
  const course = cable.line?.getAttribute("d") ?? `M${node.x} ${node.y}L${peer.node.x} ${peer.node.y}`;
  highlightLayer.append(shape("path", { d: course, class: kind }));
}

function drawFocus() {
  highlightLayer.replaceChildren();
  unfoldedLayer.replaceChildren();
  drawUnfolded();
  for (const element of svg.querySelectorAll(":scope > .match")) element.classList.remove("match");
  for (const node of [...focus.matches, ...(focus.selected ? [focus.selected] : [])])
    (isFolded(node) ? homeOf(node) : node).element.classList.add("match");
  for (const end of focus.selected ? endsOf(focus.selected) : []) {
    if (end.cable.line) highlight(end, end.cable.state);
  }
  for (const hop of focus.hops) highlight(hop, "hop");
  byId("picture").classList.toggle("has-focus", focus.hops.length > 0 || focus.selected !== null);
}

function details(node) {
  const facts = [node.type, node.model, `GUID ${node.guid}`];
  if (isLive) facts.push(`LID ${Object.values(node.lids).join(", ") || "none"}`);
  if (!node.powered) facts.push(isChange ? "gone" : "no power");
  return [
    html("h3", {}, node.label),
    node.description === node.label ? "" : html("p", {}, node.description),
    note(facts.join(", ")),
    table(["Port", "Peer", "Link", data.hasRoutes ? "Routes" : ""], endsOf(node), (end) => [
      end.port, link(end.peer.node, portName(end.peer)), condition(end.cable),
      data.hasRoutes ? end.cable.load : "",
    ]),
  ];
}

function select(node) {
  focus.selected = node;
  focus.opened = node && isFolded(node) ? homeOf(node) : node;
  byId("details").replaceChildren(...(node ? details(node) : []));
  if (node) byId("details").scrollIntoView({ block: "nearest" });
  drawFocus();
}

svg.addEventListener("click", (event) => {
  if (dragged > 4) return;
  const clicked = event.target.closest("[data-node], [data-switch]");
  const node = clicked && nodes[clicked.dataset.node ?? clicked.dataset.switch];
  select(node === focus.selected ? null : node);
  if (focus.selected && unfoldedLayer.firstChild) bringIntoView(node);
});

// ---- Search

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const isMatch = (node) =>
    [node.name, node.label, node.description].some((text) => text.toLowerCase().includes(wanted)) ||
    (wanted.length >= 6 && node.guid.includes(wanted.replaceAll(":", ""))) ||
    Object.values(node.lids).includes(Number(wanted.replace(/^lid /, "")));
  const isCalledSo = (node) => [node.name, node.label].some((name) => name.toLowerCase() === wanted);
  const found = wanted ? nodes.filter(isMatch) : [];
  const exact = found.length === 1 ? found[0] : found.find(isCalledSo);
  focus.matches = new Set(found);
  byId("matches").replaceChildren(
    wanted ? note(counted(found.length, "match", "matches")) : "",
    found.length > 1 ? table([], found, (node) => [link(node), node.type], 50) : "");
  select(exact ?? null);
  if (exact) bringIntoView(exact);
  else fit();
}

// ---- Routes

const nodesByName = new Map(["guid", "description", "label", "name"]
  .flatMap((key) => nodes.map((node) => [node[key], node])));

/** NODE or NODE:PORT, as the port that has the LID. */
function findPort(text) {
  const [, name, number] = (!nodesByName.has(text) && text.match(/^(.*):(\d+)$/)) || [null, text];
  const node = nodesByName.get(name);
  if (!node) return null;
  if (node.type === "switch") return { node, port: 0 };
  return number ? node.ports.get(Number(number)) : endsOf(node)[0];
}

/** Gives the port by which it leaves each node, and why it fails if it does. */
function followRoute(from, to) {
  const hops = [];
  const fail = (reason) => ({ hops, reason });
  const lid = to.node.lids[to.port];
  for (const end of [from, to]) {
    if (end.cable && end.cable.state !== "Active") return fail(`${portName(end)} is not active`);
    if (!end.node.lids[end.port]) return fail(`${portName(end)} has no LID`);
  }
  for (let at = from; at.node !== to.node || at.port !== to.port;) {
    let exit = at;
    if (at.node.type === "switch") {
      const number = parseInt(at.node.table.slice(2 * lid, 2 * lid + 2) || "ff", 16);
      if (number === 0xff) return fail(`${at.node.label} has no forwarding entry for LID ${lid}`);
      if (number === 0) return at.node === to.node ? { hops } : fail(`it ends at ${at.node.label}`);
      exit = at.node.ports.get(number);
      if (exit?.cable.state !== "Active") return fail(`${at.node.label}:${number} is not active`);
    } else if (hops.length > 0) {
      return fail(`it ends at ${portName(at)}`);
    }
    if (hops.includes(exit)) return fail(`it runs in a loop through ${portName(exit)}`);
    hops.push(exit);
    at = exit.peer;
  }
  return { hops };
}

function describeRoute(texts) {
  if (!isLive) return [];
  if (!data.hasRoutes) return [note("The forwarding tables are too large for this page; use ibtwin ctl route.")];
  if (texts.includes("")) return [];
  const ends = texts.map(findPort);
  const unknown = texts.find((text, index) => !ends[index]);
  if (unknown) return [note(`No node or cabled port is called ${unknown}.`)];
  const { hops, reason } = followRoute(...ends);
  focus.hops = hops;
  return [
    reason ? note(`No route: ${reason}.`, "bad") : note(counted(hops.length, "hop")),
    table([], hops, (hop) => [
      link(hop.node, portName(hop)), link(hop.peer.node, portName(hop.peer)), condition(hop.cable),
    ]),
  ];
}

function showRoute() {
  focus.hops = [];
  byId("route").replaceChildren(...describeRoute([byId("from").value.trim(), byId("to").value.trim()]));
  drawFocus();
  if (focus.hops.length > 0) fit();
}

// ---- Colours

const neutral = "#c3cad5";
const downColour = "#d92d20";
const isDown = (cable) => cable.state === "Down";

/** Equal ranges up to the largest value. Zero is grey. */
function heat(valueOf, noun) {
  const most = largest(cables.map(valueOf));
  const colours = ["#8fd0c4", "#3f9fc4", "#4a55b8", "#3b0f70"].slice(-Math.max(1, Math.min(4, most)));
  const bound = (step) => Math.floor((most * step) / colours.length);
  const range = (step) => [...new Set([bound(step) + 1, bound(step + 1)])].join("–");
  return {
    legend: [[`no ${noun}`, neutral], ...(most ? colours.map((colour, step) => [range(step), colour]) : [])],
    colourOf(members) {
      const value = largest(members.map(valueOf));
      return value ? colours[Math.min(Math.ceil((value * colours.length) / most), colours.length) - 1] : neutral;
    },
  };
}

const colourings = {
  state: () => ({
    legend: [...svg.querySelectorAll(".legend path")]
      .map((sample) => [sample.nextElementSibling.textContent, sample.getAttribute("stroke")]),
    colourOf: () => "",
  }),
  rate() {
    const palette = ["#2f6fb5", "#e07b00", "#a23bc9", "#12866f", "#1d2939", "#b39500", "#6b4b2a"];
    const fastestFirst = cables.filter((cable) => cable.rate).sort((a, b) => b.gbps - a.gbps);
    const rates = [...new Set(fastestFirst.map((cable) => cable.rate))];
    const colour = (index) => (index < 0 ? neutral : palette[index % palette.length]);
    return {
      legend: rates.map((rate, index) => [rate, colour(index)]),
      colourOf: (members) => colour(Math.max(...members.map((cable) => rates.indexOf(cable.rate)))),
    };
  },
  errors: () => heat((cable) => cable.errors, "errors"),
  load: () => heat((cable) => cable.load, "routes"),
};

function showLegend(legend) {
  byId("legend").replaceChildren(...legend.map(([text, sample]) =>
    html("span", {}, html("i", { style: `background: ${sample}` }), text)));
}

/** A line with a cable that is down stays red, whatever the colours show. */
function colour() {
  const { legend, colourOf } = colourings[byId("colouring").value]();
  for (const { element, members, isLine } of bundles) {
    const chosen = members.some(isDown) ? "" : colourOf(members);
    if (isLine) element.style.stroke = chosen;
    else element.querySelector("rect").style.fill = chosen;
  }
  const lacksDown = byId("colouring").value !== "state" && cables.some(isDown);
  showLegend(lacksDown ? [...legend, ["down", downColour]] : legend);
}

/** The picture is drawn as after the change. Before it, nothing is marked and nothing is added. */
function showMoment() {
  const isBefore = byId("before").checked;
  byId("picture").classList.toggle("before", isBefore);
  byId("picture").classList.toggle("after", !isBefore);
  for (const { element, members, isLine } of bundles) {
    const then = members.filter((cable) => (isBefore ? !cable.isAdded : !isDown(cable)));
    element.style.display = isBefore && then.length === 0 ? "none" : "";
    if (!isLine) element.querySelector("text").textContent = then.length;
  }
  for (const node of nodes.filter((node) => node.element && node.isAdded))
    node.element.style.display = isBefore ? "none" : "";
  showLegend(isBefore ? [] : colourings.state().legend);
}

/** Offers a few names that fit, since a list of thousands makes typing slow. */
function suggestNames({ target }) {
  const fitting = nodes.filter((node) => node.label.includes(target.value)).slice(0, 30);
  byId("names").replaceChildren(...fitting.map((node) => html("option", { value: node.label })));
}

// ---- Start. The address may hold the inputs, as in report.html#from=host0&to=host9.

for (const [id, value] of new URLSearchParams(location.hash.slice(1))) {
  if (["search", "from", "to", "colouring"].includes(id)) byId(id).value = value;
}
const absent = [isLive ? "" : ".live", isChange ? ".one-moment" : ".change"].filter(Boolean);
for (const part of document.querySelectorAll(absent.join())) part.hidden = true;
byId("before").checked ||= isChange && location.hash === "#before";
byId("moments").addEventListener("input", showMoment);
byId("colouring").value ||= "state";
byId("colouring").addEventListener("input", colour);
byId("search").addEventListener("input", search);
for (const id of ["from", "to"]) {
  byId(id).addEventListener("input", showRoute);
  byId(id).addEventListener("input", suggestNames);
}
byId("zoom-in").onclick = () => zoom(1.5);
byId("zoom-out").onclick = () => zoom(1 / 1.5);
byId("fit").onclick = fit;
if (isChange) showMoment();
else colour();
search();
showRoute();
