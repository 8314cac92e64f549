// Draws one run: its families as a graph and a table, its failures by cause, and a timeline.
"use strict";
const LOOKS = ["failed", "blocked", "interrupted", "cancelled", "running", "queued", "pending", "skipped",
               "recovered", "success", "reused"];
const ROW_HEIGHT = 22, ROWS_DRAWN = 30, BOXES_MAX = 300, SQUARES_MAX = 10000, NAMES_SHOWN = 12;
const BOX = {width: 236, height: 54, gapX: 40, gapY: 12, margin: 10};

const rows = readRows("run", "node", "attempt", "group", "left_out", "notice", "outages");
const run = rows.run[0], nodes = rows.node;
const isJoin = node => node.kind === "family" || node.kind === "group";
const modules = nodes.filter(node => !isJoin(node));
const leftOut = groupBy(rows.left_out, row => row.module);
let span = Math.max((run.ended_ms ?? 0) - run.started_ms, 1), shown = modules, wanted = null;

function lookOf(module) {
  if (module.recovered) return "recovered";
  return module.reused ? "reused" : module.status;
}

// A join takes no column of its own. It passes on the depth and the families of what it needs.
for (const node of nodes) {
  const needs = node.needs.map(place => nodes[place]);
  node.attempts = [];
  node.look = lookOf(node);
  node.depth = needs.reduce((deepest, need) => Math.max(deepest, need.depth + !isJoin(need)), 0);
  node.sources = [...new Set(needs.flatMap(need => isJoin(need) ? need.sources : [need.family]))];
}
for (const attempt of rows.attempt) {
  attempt.end = Date.parse(attempt.ended_at ?? attempt.started_at) - run.started_ms;
  attempt.start = Math.min(Date.parse(attempt.started_at) - run.started_ms, attempt.end);
  span = Math.max(span, attempt.end);
  nodes[attempt.place].attempts.push(attempt);
}

const largest = numbers => numbers.reduce((a, b) => Math.max(a, b), 0);
const sum = numbers => numbers.reduce((a, b) => a + b, 0);

// [look, how many], the worst first.
function countLooks(members) {
  const byLook = groupBy(members, module => module.look);
  return LOOKS.filter(look => byLook.has(look)).map(look => [look, byLook.get(look).length]);
}

function makeFamily(name, members) {
  const attempts = members.flatMap(module => module.attempts);
  const times = attempts.map(attempt => attempt.duration_ms ?? 0);
  const successes = attempts.filter(attempt => attempt.status === "success").map(attempt => attempt.duration_ms);
  const peak = largest(attempts.map(attempt => attempt.peak_memory_mb ?? 0));
  return {
    name, members,
    looks: countLooks(members),
    depth: largest(members.map(module => module.depth)),
    sources: new Set(members.flatMap(module => module.sources)),
    attempts: attempts.length,
    time: attempts.length ? duration(sum(times)) : "",
    mean: successes.length ? duration(sum(successes) / successes.length) : "",
    longest: attempts.length ? duration(largest(times)) : "",
    peak: peak ? memory(peak) : "",
  };
}

const families = new Map([...groupBy(modules, module => module.family)]
  .map(([name, members]) => [name, makeFamily(name, members)]));
const wordLooks = looks => looks.map(([look, number]) => `${number} ${look}`).join(", ");

// Attempts that follow each other and ended alike.
function fold(attempts) {
  const key = attempt => [attempt.status, attempt.ending, errorOf(attempt), attempt.action].join("\n");
  const folds = [];
  for (const attempt of attempts) {
    if (folds.length && key(folds.at(-1)[0]) === key(attempt)) folds.at(-1).push(attempt);
    else folds.push([attempt]);
  }
  return folds;
}

function tellStory(parent, module) {
  const without = leftOut.get(module.module)?.map(row => row.member);
  if (module.description) add(parent, "p", "", module.description);
  if (module.attempts[0]?.why) add(parent, "p", "faint", `It ran because ${module.attempts[0].why}.`);
  if (module.note && !module.attempts.length) add(parent, "p", "", module.note);
  if (without) add(parent, "p", "", `It went without ${without.join(", ")}.`);
  for (const alike of fold(module.attempts)) tellAttempts(parent, alike);
}

function addDetails(parent, title, look, remark, open) {
  const details = Object.assign(add(parent, "details"), {open}), summary = add(details, "summary");
  paint(add(summary, "b", "dot", title), look);
  add(summary, "span", "", ` ${remark}`);
  return details;
}

function showModule(place, module) {
  place.replaceChildren();
  tellStory(addDetails(place, module.module, module.look, module.look, true), module);
  place.scrollIntoView({block: "nearest"});
}

// A square for each module. A click on one tells its story below them.
function addSquares(parent, members) {
  const squares = add(parent, "div", "squares"), story = add(parent, "div");
  for (const module of members.slice(0, SQUARES_MAX))
    Object.assign(paint(add(squares, "div", "square"), module.look),
                  {title: `${module.module}: ${module.look}`, onclick: () => showModule(story, module)});
  if (members.length > SQUARES_MAX) add(squares, "p", "faint", `The first ${SQUARES_MAX}; filter to see others.`);
}

function openFamily(family) {
  if (family.members.length === 1) return showModule(opened, family.members[0]);
  const matching = new Set(shown);
  opened.replaceChildren();
  addSquares(addDetails(opened, family.name, family.looks[0][0], wordLooks(family.looks), true),
             family.members.filter(module => matching.has(module)));
  opened.scrollIntoView({block: "nearest"});
}

function addShape(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

const shorten = (text, length) => text.length > length ? text.slice(0, length - 1) + "…" : text;

function drawBox(svg, family, faded) {
  const total = family.members.length, worst = family.looks[0][0], inner = BOX.width - 16;
  const title = total > 1 ? `${shorten(family.name, 21)} × ${total}` : shorten(family.name, 28);
  const counts = total > 1 ? wordLooks(family.looks) : [worst, family.time].filter(Boolean).join(" · ");
  const box = addShape(svg, "g", {class: "family", transform: `translate(${family.x} ${family.y})`,
                                  opacity: faded ? 0.25 : 1});
  box.onclick = () => openFamily(family);
  addShape(box, "title", {}, `${family.name}: ${counts}`);
  addShape(box, "rect", {width: BOX.width, height: BOX.height, rx: 5, fill: "var(--panel)",
                         stroke: `var(--${worst})`, "stroke-width": 1.5});
  addShape(box, "text", {x: 8, y: 18, "font-weight": "bold"}, title);
  addShape(box, "text", {x: 8, y: 35, class: "faint", "font-size": 11}, shorten(counts, 38));
  // Each status gets a few pixels, so that one failure among thousands shows.
  let left = 8;
  for (const [look, number] of family.looks) {
    const width = 3 + (inner - 3 * family.looks.length) * number / total;
    addShape(box, "path", {d: `M${left} 45h${width}`, stroke: `var(--${look})`, "stroke-width": 5});
    left += width;
  }
}

function drawEdge(svg, from, to) {
  const x = from.x + BOX.width, y = from.y + BOX.height / 2, toY = to.y + BOX.height / 2;
  addShape(svg, "path", {d: `M${x} ${y}C${x + 25} ${y} ${to.x - 25} ${toY} ${to.x} ${toY}`,
                         fill: "none", stroke: "var(--pending)"});
}

// A column for each wave. With too many boxes to read, a square for each module instead.
function drawGraph() {
  graph.replaceChildren();
  if (families.size > BOXES_MAX) return addSquares(add(graph, "div"), shown);
  const waves = [...groupBy(families.values(), family => family.depth)].sort(([a], [b]) => a - b);
  waves.forEach(([, wave], column) => wave.forEach((family, row) => {
    family.x = BOX.margin + column * (BOX.width + BOX.gapX);
    family.y = BOX.margin + row * (BOX.height + BOX.gapY);
  }));
  const all = [...families.values()], matching = new Set(shown.map(module => module.family));
  const svg = addShape(graph, "svg", {width: largest(all.map(family => family.x)) + BOX.width + BOX.margin,
                                      height: largest(all.map(family => family.y)) + BOX.height + BOX.margin});
  for (const family of all)
    for (const source of family.sources)
      if (source !== family.name) drawEdge(svg, families.get(source), family);
  for (const family of all) drawBox(svg, family, !matching.has(family.name));
}

function drawFigures() {
  const names = [...new Set(shown.map(module => module.family))];
  figures.replaceChildren();
  addRow(figures, "th", ["Family", "Modules", "Attempts", "Recovered", "Time", "Mean success", "Longest",
                         "Peak memory"]);
  for (const family of names.slice(0, BOXES_MAX).map(name => families.get(name))) {
    const recovered = family.members.filter(module => module.recovered).length;
    const row = addRow(figures, "td", [family.name, family.members.length, family.attempts, recovered,
                                       family.time, family.mean, family.longest, family.peak]);
    paint(row.firstChild, family.looks[0][0]).className = "dot";
    Object.assign(row, {className: "opens", onclick: () => openFamily(family)});
  }
  if (names.length > BOXES_MAX) addRow(figures, "td", [`The first ${BOXES_MAX}; filter to see others.`]);
}

// A group is told by its first member, until another one is chosen.
function tellGroup(parent, members, index) {
  const first = members[0], failure = first.attempts.findLast(attempt => attempt.status === "failed");
  const title = members.length > 1 ? `${members.length} × ${first.family}` : first.module;
  const cause = first.note ?? (failure ? errorOf(failure) : "");
  const details = addDetails(parent, title, first.look, `${first.look}: ${cause}`, index < 2);
  if (members.length === 1) return tellStory(details, first);
  const names = add(details, "p", "faint"), story = add(details, "div");
  const listNames = most => {
    names.replaceChildren();
    for (const module of members.slice(0, most))
      add(names, "span", "link", module.module).onclick = () => showModule(story, module);
    if (members.length > most)
      add(names, "span", "link", `and ${members.length - most} more`).onclick = () => listNames(Infinity);
  };
  listNames(NAMES_SHOWN);
  tellStory(addDetails(story, first.module, first.look, first.look, true), first);
}

function listFailures() {
  const matching = new Set(shown), grouped = new Set(rows.group.flatMap(group => group.members));
  // Those that failed and were then cancelled, or still wait for their retry.
  const others = nodes.filter((node, place) =>
    !grouped.has(place) && node.attempts.some(attempt => attempt.status === "failed"));
  const groups = [...rows.group.map(group => group.members.map(place => nodes[place])), ...others.map(node => [node])];
  failures.replaceChildren();
  addPaged(failures, groups.map(members => members.filter(module => matching.has(module)))
                           .filter(members => members.length), tellGroup);
}

function stretch(element, from, to) {
  Object.assign(element.style, {left: `${from / span * 100}%`, width: `${(to - from) / span * 100}%`});
}

// A row for each server, with a bar for each time that it was down or busy.
function drawOutages(parent) {
  const byServer = [...groupBy(rows.outages[0].all, outage => outage.server)].slice(0, ROWS_DRAWN);
  parent.style.height = `${byServer.length * ROW_HEIGHT}px`;
  byServer.forEach(([server, outages], index) => {
    const row = add(parent, "div", "row outage");
    row.style.top = `${index * ROW_HEIGHT}px`;
    add(row, "div", "name", server).title = server;
    const track = add(row, "div", "track");
    for (const outage of outages) {
      const from = Math.max(Date.parse(outage.began_at) - run.started_ms, 0);
      const to = outage.ended_at ? Math.min(Date.parse(outage.ended_at) - run.started_ms, span) : span;
      const bar = paint(add(track, "div", "bar"), outage.condition === "down" ? "failed" : "recovered");
      stretch(bar, from, to);
      bar.title = `${outage.condition} for ${duration(to - from)}`;
    }
  });
}

function drawTrack(track, attempts) {
  attempts.forEach((attempt, index) => {
    const bar = paint(add(track, "div", "bar"), attempt.status);
    stretch(bar, attempt.start, attempt.status === "running" ? span : attempt.end);
    bar.title = `attempt ${attempt.attempt}: ${attempt.status}, ${duration(attempt.end - attempt.start)}`;
    if (index) stretch(add(track, "div", "wait"), attempts[index - 1].end, attempt.start);
  });
}

// Only the rows in view exist, so ten thousand scroll like ten.
function drawTimeline() {
  const first = Math.floor(timeline.scrollTop / ROW_HEIGHT);
  tracks.replaceChildren();
  tracks.style.height = `${shown.length * ROW_HEIGHT}px`;
  shown.slice(first, first + ROWS_DRAWN).forEach((module, index) => {
    const row = add(tracks, "div", "row");
    row.style.top = `${(first + index) * ROW_HEIGHT}px`;
    row.onclick = () => showModule(chosen, module);
    paint(add(row, "div", "name dot", module.module), module.look).title = module.module;
    drawTrack(add(row, "div", "track faint", module.attempts.length ? "" : module.look), module.attempts);
  });
}

function filter() {
  const text = search.value.toLowerCase();
  shown = modules.filter(module => (!wanted || module.look === wanted) && module.module.toLowerCase().includes(text));
  for (const button of filters.querySelectorAll("button")) button.ariaPressed = button.value === wanted;
  timeline.scrollTop = 0;
  opened.replaceChildren();
  drawGraph();
  drawFigures();
  listFailures();
  drawTimeline();
}

const body = document.body;
document.title = add(body, "h1", "", `Run ${run.run}: ${run.status}`).textContent;
add(body, "p", "faint", [run.subject, `chain ${run.label}`, new Date(run.started_ms).toLocaleString(),
                         duration(span), count(modules.length, "module")].join(" · "));
const filters = add(body, "div", "filters");
const search = Object.assign(add(filters, "input"),
                             {type: "search", placeholder: "Filter modules", ariaLabel: "Filter modules", oninput: filter});
for (const [look, number] of countLooks(modules))
  Object.assign(paint(add(filters, "button", "dot", `${number} ${look}`), look),
                {value: look, onclick() { wanted = wanted === look ? null : look; filter(); }});

addHeading("Graph", "a box opens to its instances");
const graph = add(body, "div", "box"), opened = add(body, "div");
addHeading("Failures");
const failures = add(body, "div");
if (leftOut.size) {
  addHeading("Left out");
  addPaged(body, [...groupBy(rows.left_out, row => row.member)], (list, [member, rowsOfMember]) =>
    add(list, "p", "", `${member}, from ${shorten(rowsOfMember.map(row => row.module).join(", "), 120)}`));
}
addHeading("Time and memory", "peak memory is that of the largest single process");
const figures = add(add(body, "div", "box"), "table", "figures");
addHeading("Timeline", "dots are waits between attempts");
const axis = add(body, "div", "axis faint");
if (rows.outages[0].all.length) drawOutages(add(add(body, "div", "box"), "div"));
const timeline = add(body, "div", "box");
const tracks = add(timeline, "div"), chosen = add(body, "div");
for (const quarter of [0, 1, 2, 3, 4]) add(axis, "span", "", duration(span * quarter / 4));
timeline.onscroll = drawTimeline;
if (rows.notice.length) {
  addHeading("Notices");
  addPaged(body, rows.notice, (list, notice) =>
    add(list, "p", "", `${new Date(notice.at_ms).toLocaleTimeString()}: ${notice.message}`));
}
filter();
