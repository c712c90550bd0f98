// The report's lists: what is wrong, by cause and with the worst first. It follows report.js.

const grouped = (value) => value.toLocaleString("en");
const isSwitch = (node) => node.type === "switch";
const isBetweenSwitches = (cable) => cable.ends.every((end) => isSwitch(end.node));
const endLinks = (cable) => cable.ends.map((end) => link(end.node, portName(end)));
const cableTable = (list) => table([], list, (cable) => [...endLinks(cable), condition(cable)]);

/** A link for a name in a command's result: NODE or NODE:PORT. */
function named(text) {
  const [, name, port] = (!nodesByName.has(text) && text.match(/^(.*)(:\d+)$/)) || [null, text, ""];
  const node = nodesByName.get(name);
  return node ? link(node, node.label + port) : text;
}

function namedList(names, shown = 12) {
  const parts = names.slice(0, shown).flatMap((name) => [named(name), ", "]).slice(0, -1);
  return html("span", {}, ...parts, names.length > shown ? ` and ${names.length - shown} more` : "");
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

/** One entry of the list. Its rows are folded away if they are many. */
function cause(kind, title, rowCount, ...content) {
  const open = rowCount <= 5 ? { open: "" } : {};
  return html("details", { class: `cause ${kind}`, ...open }, html("summary", {}, title), ...content);
}

/** The entry for a list, or none if that is empty. */
const causeOf = (kind, list, title, show = cableTable) =>
  list.length ? [cause(kind, title, list.length, show(list))] : [];

// ---- Cables, by cause

/** Takes out of `left` the cables of each node that `fits`, as one entry. A host is one node. */
function takeWholeNodes(left, fits, kind, describe) {
  const entries = [];
  const wholes = groupBy(nodes, (node) => node.host ?? node);
  const switchesFirst = [...wholes.values()].sort((a, b) => isSwitch(b[0]) - isSwitch(a[0]));
  for (const whole of switchesFirst) {
    const own = [...new Set(whole.flatMap((node) => node.ends.map((end) => end.cable)))];
    if (!fits(whole, own)) continue;
    const taken = own.filter((cable) => left.delete(cable));
    if (taken.length === 0) continue;
    const title = describe(whole[0].host ?? whole[0].label, taken, whole[0]);
    entries.push(cause(kind, title, Infinity, cableTable(taken)));
  }
  // A rack without power is still one cause.
  if (entries.length <= 8) return entries;
  return [...entries.slice(0, 5), cause(kind, `${entries.length - 5} more nodes like these`, Infinity, ...entries.slice(5))];
}

function describeLoss(name, lost, node) {
  const state = isChange ? "is gone" : node.powered ? "has no link" : "has no power";
  const adapters = isSwitch(node) ? lost.filter((cable) => !isBetweenSwitches(cable)).length : 0;
  return `${name} ${state}: ${counted(lost.length, "cable")}${adapters ? `, ${adapters} of them to adapters` : ""}`;
}

/** Nodes without power come first, since they explain why their neighbours have no link. */
function lostNodes(left) {
  return [
    ...takeWholeNodes(left, (whole) => whole.every((node) => !node.powered), "down", describeLoss),
    ...takeWholeNodes(left, (whole, own) => own.length > 1 && own.every(isDown), "down", describeLoss),
  ];
}

function cableCauses() {
  const left = new Set(cables.filter((cable) => cable.isTroubled));
  const take = (fits) => [...left].filter((cable) => fits(cable) && left.delete(cable));
  const lost = lostNodes(left);
  const down = take(isDown);
  const waiting = take((cable) => cable.state !== "Active");
  const slow = take((cable) => cable.bestRate);
  const shaken = takeWholeNodes(left, (whole, own) => own.length > 2 && own.every((cable) => cable.errors > 0),
    "weak", (name, own) => `${name} has errors on all its cables: ${own.length}`);
  const faulty = [...left].sort((a, b) => b.errors - a.errors);
  return [
    ...lost,
    ...causeOf("down", down, `${counted(down.length, "cable")} down`),
    ...causeOf("down", waiting, `${counted(waiting.length, "link")} that no subnet manager has activated`),
    ...causeOf("weak", slow, counted(slow.length, "slow link")),
    ...shaken,
    ...causeOf("weak", faulty, `${counted(faulty.length, "link")} with errors`),
  ];
}

// ---- What `topo check` and the findings say

function checkCauses({ wrong_rail: rails, uneven_uplinks: uplinks, mixed_firmware: firmware }) {
  const outdated = firmware.flatMap((group) => group.nodes).length;
  return [
    ...causeOf("weak", rails, `${counted(rails.length, "adapter")} on the wrong rail`, (list) =>
      table(["Adapter", "Leaf", "Leaf's rail"], list, (it) => [named(it.from), named(it.to), it.expected])),
    ...causeOf("", uplinks, `${counted(uplinks.length, "switch", "switches")} with fewer uplinks than usual`, (list) =>
      table(["Switch", "Uplinks", "Short of"], list, (it) =>
        [named(it.node), `${it.uplinks} of ${it.expected}`, namedList(it.short_of, 3)])),
    ...causeOf("", firmware, `${counted(outdated, "node")} with older firmware than others`, (list) =>
      table(["Has", "Newest", "Nodes"], list, (it) => [it.version, it.expected, namedList(it.nodes)])),
  ];
}

const findingCauses = () => data.findings.map(({ kind, process, host, count, message }) =>
  cause("weak finding", `${kind}: ${process} on ${host}, ${counted(count, "time")}`,
    data.findings.length, html("p", {}, message)));

/** An empty list must not promise more than was looked at. */
function scopeNote() {
  const skipped = Object.keys(data.check.not_checked).map((name) => name.replace("_", " "));
  const rest = isLive
    ? "whether the routing is sound, which ibtwin ctl check tells"
    : "link states, counters and routing, which need a running fabric";
  return note(`Not checked: ${[...skipped, rest].join("; ")}. ` +
    "Only ibtwin topo diff against a plan shows every missing cable.");
}

// ---- A diff

function diffCauses({ moved, slower, replaced }) {
  const left = new Set(cables.filter((cable) => isDown(cable) || cable.isAdded));
  // The two halves of a cable that has moved are listed together.
  const stayed = new Set(moved.map((it) => it.from));
  for (const cable of left) {
    if (cable.ends.some((end) => stayed.has(portName(end)))) left.delete(cable);
  }
  const gone = takeWholeNodes(left, (whole) => whole.every((node) => !node.powered), "down", describeLoss);
  const come = takeWholeNodes(left, (whole) => whole.every((node) => node.isAdded), "added",
    (name, own) => `${name} is new: ${counted(own.length, "cable")}`);
  const missing = [...left].filter(isDown);
  const added = [...left].filter((cable) => cable.isAdded);
  return [
    ...gone,
    ...causeOf("down", missing, `${counted(missing.length, "cable")} missing`),
    ...causeOf("weak", moved, `${counted(moved.length, "cable")} moved`, (list) =>
      table(["From", "Before", "After"], list, (it) => [it.from, it.was_to, it.to].map(named))),
    ...causeOf("weak", slower, `${counted(slower.length, "link")} slower`, (list) =>
      table(["From", "To", "Before", "After"], list, (it) => [named(it.from), named(it.to), it.was_rate, it.rate])),
    ...come,
    ...causeOf("added", added, `${counted(added.length, "cable")} added`),
    ...causeOf("", replaced, `${counted(replaced.length, "node")} replaced`, (list) =>
      table(["Node", "Before", "After"], list, (it) => [named(it.node), it.was_guid, it.guid])),
  ];
}

/** Rows of [title, function of a moment]. */
function beforeAndAfter(rows, before, after) {
  return table(["", "Before", "After"], rows, ([title, valueOf]) => [title, valueOf(before), valueOf(after)]);
}

function diffComparison() {
  const before = { nodes: nodes.filter((node) => !node.isAdded), cables: cables.filter((cable) => !cable.isAdded) };
  const after = { nodes: nodes.filter((node) => node.powered), cables: cables.filter((cable) => !isDown(cable)) };
  return [beforeAndAfter([
    ["Switches", (it) => grouped(it.nodes.filter(isSwitch).length)],
    ["Adapters", (it) => grouped(it.nodes.filter((node) => node.type === "adapter").length)],
    ["Cables", (it) => grouped(it.cables.length)],
    ["Cables between switches", (it) => grouped(it.cables.filter(isBetweenSwitches).length)],
  ], before, after)];
}

// ---- A what-if

const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
const ratioText = (ratio) => (ratio ? `${ratio.toFixed(2)} : 1` : "none");
const soundText = (sound) => (sound === null ? "not checked" : sound ? "sound" : "not sound");
const engineText = (state) => (state.engine ?? "unknown") + (state.fallback_from ? `, not ${state.fallback_from}` : "");
const mostPaths = (state) => (state.sound === null ? "not checked" : grouped(state.hottest_links[0]?.paths ?? 0));

function routingCauses({ name, error, before, after }) {
  const under = name ? ` under ${name}` : "";
  if (error) return [cause("down", `No routing${under}`, 0, note(error))];
  const since = before.sound ? "" : ", as before";
  return [
    ...(after.sound === false ? [cause("down", `The routing is not sound${under}${since}`, 0, note(after.reason))] : []),
    ...(after.fallback_from
      ? [cause("weak", `OpenSM could not use ${after.fallback_from}`, 0, note(after.fallback_reason ?? "It gives no reason."))]
      : []),
  ];
}

const rankingTable = (list) => table(["Without", "Cut off", "Lose adapters", "Hottest link", "Routing"], list, (it) =>
  [named(it.without), it.hosts_lost.length, it.degraded_hosts, it.most_paths ?? "", soundText(it.sound)]);

function whatIfCauses(result) {
  const { hosts_lost: lost, hosts_degraded: degraded, ranking = [], warnings } = result;
  const left = new Set(cables.filter(isDown));
  const gone = takeWholeNodes(left, (whole) => whole.every((node) => !node.powered), "down", describeLoss);
  const harmful = ranking.filter((it) => it.hosts_lost.length > 0 || it.sound === false);
  return [
    ...causeOf("down", lost, `${counted(lost.length, "host")} cut off`, (list) => namedList(list, 300)),
    ...(result.engines ?? [result]).flatMap(routingCauses),
    ...causeOf("down", harmful, counted(harmful.length, "single point of failure", "single points of failure"), rankingTable),
    ...causeOf("weak", degraded, `${counted(degraded.length, "host")} with fewer adapters`, (list) =>
      table(["Host", "Loses", "Keeps"], list, (it) => [named(it.host), namedList(it.ports_lost), it.ports_left])),
    ...gone,
    ...causeOf("down", [...left], `${counted(left.size, "cable")} gone`),
    ...causeOf("weak", warnings, counted(warnings.length, "warning"), (list) => html("div", {}, ...list.map((it) => note(it)))),
  ];
}

function whatIfComparison(result) {
  const before = { ...result.before, lost: 0, hostsLost: 0 };
  const after = { ...result.after, lost: result.switch_cables_lost, hostsLost: result.hosts_lost.length };
  const hottest = (moment, state) => causeOf("", state.hottest_links, `Hottest links ${moment}`, (list) =>
    table(["From", "To", "Paths"], list, (it) => [named(it.port), named(it.peer), grouped(it.paths)]));
  const engines = result.engines?.filter((it) => !it.error) ?? [];
  const routingText = (state) => `${engineText(state)}: ${soundText(state.sound)}, at most ${mostPaths(state)} paths`;
  return [
    result.without.length === 0 ? note("Nothing is taken out.") : html("p", {}, "Without ", namedList(result.without),
      `, ${percent(result.switch_capacity_lost)} of the capacity between switches is gone.`),
    result.job ? html("p", {}, "Only paths between these hosts count as load: ", namedList(result.job)) : "",
    beforeAndAfter([
      ["Hosts", (it) => grouped(result.hosts - it.hostsLost)],
      ["Cables between switches", (it) => grouped(result.switch_cables - it.lost)],
      ["Worst oversubscription", (it) => ratioText(it.oversubscription?.ratio)],
      ["Paths on the hottest link", mostPaths],
      ["Routing engine", engineText],
      ["Routing", (it) => soundText(it.sound)],
    ], before, after),
    ...hottest("before", before), ...hottest("after", after),
    ...causeOf("", engines, "Routing engines", (list) =>
      table(["", "Before", "After"], list, (it) => [it.name, routingText(it.before), routingText(it.after)])),
    ...causeOf("", result.ranking ?? [], "Ranking, the most harmful loss first", rankingTable),
  ];
}

// ---- The other lists

function hottestLinks() {
  if (!data.hasRoutes) return [note("The forwarding tables are too large for this page; use ibtwin ctl check.")];
  const loaded = cables.filter((cable) => isBetweenSwitches(cable) && cable.state === "Active");
  if (!loaded.some((cable) => cable.load > 0)) return [note("No route crosses a link between switches.")];
  const mean = loaded.reduce((sum, cable) => sum + cable.load, 0) / loaded.length;
  const fromBusierEnd = (cable) => (cable.ends[0].routes === cable.load ? endLinks(cable) : endLinks(cable).reverse());
  return [
    table(["From", "To", "Rate", "Routes"], loaded.sort((a, b) => b.load - a.load).slice(0, 10),
      (cable) => [...fromBusierEnd(cable), cable.rate, grouped(cable.load)]),
    note(`The mean of the ${counted(loaded.length, "link")} between switches is ${grouped(Math.round(mean))}.`),
  ];
}

function timeline() {
  const found = data.findings.map(({ time, kind, process }) => ({ time, text: `finding ${kind}: ${process}` }));
  const events = [...data.events, ...found].sort((a, b) => a.time - b.time);
  if (events.length === 0) return note("Nothing has happened.");
  return table([], events, ({ time, text, isLoss }) =>
    [seconds(time), html("span", { class: isLoss ? "bad" : "" }, text)], Infinity);
}

function summary() {
  const ofType = (type) => nodes.filter((node) => node.type === type).length;
  const inState = (state) => cables.filter((cable) => cable.state === state).length;
  const states = ["Active", "Armed", "Init", "Down"].filter(inState)
    .map((state) => `${grouped(inState(state))} ${state.toLowerCase()}`);
  return [
    counted(ofType("switch"), "switch", "switches"),
    counted(ofType("adapter"), "adapter"),
    ...(ofType("router") ? [counted(ofType("router"), "router")] : []),
    counted(cables.length, "cable") + (isLive && states.length ? `: ${states.join(", ")}` : ""),
    ...(isLive ? [`at ${seconds(data.time)}, seed ${data.seed}`] : []),
  ].join(" · ");
}

const causes = data.diff ? diffCauses(data.diff)
  : data.whatIf ? whatIfCauses(data.whatIf)
    : [...cableCauses(), ...findingCauses(), ...checkCauses(data.check)];
const calm = data.diff ? "No difference in the cables" : "Nothing found by these checks";
byId("verdict").textContent = causes.length ? `${counted(causes.length, "thing")} to look at` : calm;
byId("verdict").classList.toggle("bad", causes.length > 0);
byId("summary").textContent = data.diff ? "Two topologies compared" : data.whatIf ? "What if" : summary();
byId("troubles").append(...causes, isChange ? (causes.length ? "" : note(`${calm}.`)) : scopeNote());
if (isChange) byId("comparison").append(...(data.diff ? diffComparison() : whatIfComparison(data.whatIf)));
if (isLive) {
  byId("hottest").append(...hottestLinks());
  byId("timeline").append(timeline());
}
