// Whatever comes from the server reaches the page as a text node or a property, and never as markup.
const byId = (id) => document.getElementById(id);
const count = (number) => Math.round(number).toLocaleString();
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves what is the same alone, so that a selection or a tooltip lasts. */
function update(target, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (target[name] !== value) target[name] = value;
  }
}

function duration(seconds) {
  const [size, unit] = [[172800, "d"], [7200, "h"], [120, "min"], [0, "s"]].find(([least]) => seconds >= least) ?? [0, "s"];
  return `${Math.max(0, Math.floor(seconds / Math.max(size / 2, 1)))} ${unit}`;
}

const failures = new Map();

/** Fetches a view again and again while the page is visible. Calling what it returns does so at once. */
function follow(path, query, draw) {
  let timer;
  let latest = 0;
  async function refresh() {
    clearTimeout(timer);
    const turn = ++latest;
    let failure = "";
    try {
      const parameters = query();
      if (parameters && !document.hidden) {
        const words = Object.entries(parameters).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
        const answer = await fetch(`${path}?${words.join("&")}`);
        if (!answer.ok && answer.status !== 404) throw new Error(await answer.text());
        const data = answer.ok ? await answer.json() : null;
        if (turn === latest) draw(data);
      }
    } catch (error) {
      failure = error instanceof TypeError ? "the server does not answer" : error.message;
    }
    if (turn !== latest) return;
    failures.set(path, failure);
    const first = [...failures.values()].find(Boolean);
    update(byId("pulse"), { textContent: first ? `not up to date: ${first}` : "live", className: first ? "lost" : "" });
    timer = setTimeout(refresh, 2000);
  }
  document.addEventListener("visibilitychange", refresh);
  refresh();
  return refresh;
}

// The figures and the chart.

let clockOffset = 0;
let use = { from: 0, to: 0, means: [] };

function drawFigures({ slots, nodes, jobs, longest_wait, providers }) {
  const all = sum(Object.values(nodes));
  const others = (counts, names) => names.filter((name) => counts[name]).map((name) => `, ${count(counts[name])}\u00a0${name}`).join("");
  const figures = [
    [`${Math.floor((100 * slots.used) / (slots.usable || 1))}%`, `${count(slots.used)} of ${count(slots.usable)} slots in use`],
    [count(nodes.idle + nodes.busy + nodes.full), `of ${count(all)} nodes in service${others(nodes, ["down", "offline", "draining"])}`],
    [count(jobs.running ?? 0), `jobs running${others(jobs, ["suspended", "stopping"])}`],
    [count(jobs.queued ?? 0), `queued${jobs.queued ? ` for up to ${duration(longest_wait)}` : ""}${others(jobs, ["held", "deferred", "error"])}`],
    ...providers.map((each) => [count(each.working), `of up to ${count(each.most)} nodes from ${each.name}${others(each, ["coming"])}${each.paused ? ", paused" : ""}`]),
  ];
  byId("figures").replaceChildren(...figures.map(([number, words]) => element("div", {}, element("b", {}, number), element("span", {}, words))));
}

function drawChart() {
  const top = Math.max(1, ...use.means.map(([, usable]) => usable));
  for (const [column, id] of ["used", "usable"].entries()) {
    const steps = use.means.map((mean, period) => `V${100 - (100 * mean[column]) / top}H${period + 1}`);
    byId(id).setAttribute("d", `M0 100${steps.join("")}V100Z`);
  }
  byId("top").textContent = count(top);
  byId("from").textContent = `${duration((use.to - use.from) / 1000)} ago`;
}

function drawSummary(summary) {
  clockOffset = summary.now - Date.now();
  document.title = `oneq on ${summary.server}`;
  update(byId("server"), { textContent: `on ${summary.server}` });
  update(byId("notice"), { textContent: summary.notice, hidden: !summary.notice });
  if (byId("state").length === 1) byId("state").append(...Object.keys(summary.jobs).map((name) => new Option(name)));
  drawFigures(summary);
  use = { from: summary.history.from, to: summary.now, means: summary.history.use };
  drawChart();
}

byId("chart").onpointermove = (event) => {
  const box = byId("chart").getBoundingClientRect();
  const part = (event.clientX - box.left) / box.width;
  const mean = use.means[Math.floor(part * use.means.length)];
  const time = new Date(use.from + part * (use.to - use.from)).toLocaleTimeString();
  byId("reading").textContent = mean ? `${count(mean[0])} of ${count(mean[1])} at ${time}` : "";
};
byId("chart").onpointerleave = () => byId("reading").replaceChildren();
byId("span").onchange = follow("summary.json", () => ({ span: byId("span").value }), drawSummary);

// The nodes.

let nodes = [];
let drawn = { layout: null, cells: [], totals: new Map() };

function shadeOf(state, used, slots) {
  if (state === "busy") return 2 * used < slots ? "light" : "heavy";
  return state === "offline" || state === "draining" ? "closed" : state;
}

/** Only when nodes come, go or change sets. */
function layOutNodes(layout) {
  const sets = new Map();
  const cells = nodes.map(([name, set]) => {
    const cell = element("i", { node: name });
    if (!sets.has(set)) sets.set(set, []);
    sets.get(set).push(cell);
    return cell;
  });
  drawn = { layout, cells, totals: new Map() };
  const order = new Intl.Collator(undefined, { numeric: true }).compare;
  const boxes = document.createDocumentFragment();
  for (const set of [...sets.keys()].sort((one, other) => !one - !other || order(one, other))) {
    const grid = element("div");
    for (const cell of sets.get(set)) grid.append(cell);
    grid.style.setProperty("--columns", Math.max(8, Math.ceil(Math.sqrt((nodes.length > 3000 ? 14 : 6) * sets.get(set).length))));
    drawn.totals.set(set, element("span", { className: "quiet" }));
    const name = set || (sets.size > 1 ? "others" : "all");
    boxes.append(element("div", { className: "set" }, element("h3", {}, `${name} `, drawn.totals.get(set)), grid));
  }
  byId("sets").className = nodes.length > 3000 ? "crowd" : nodes.length > 600 ? "many" : "";
  byId("sets").replaceChildren(nodes.length ? boxes : element("span", { className: "quiet" }, "There are no nodes."));
}

function drawNodes() {
  const layout = nodes.map(([name, set]) => `${name} ${set}`).join();
  if (layout !== drawn.layout) layOutNodes(layout);
  const sought = byId("search").value.trim().toLowerCase();
  const matches = nodes.map(([name, set]) => `${name} ${set}`.toLowerCase().includes(sought));
  const dims = matches.includes(true);
  const totals = new Map([...drawn.totals.keys()].map((set) => [set, { used: 0, slots: 0 }]));
  for (const [index, [name, set, state, used, slots, note]] of nodes.entries()) {
    update(drawn.cells[index], {
      className: shadeOf(state, used, slots) + (dims && !matches[index] ? " unsought" : ""),
      title: `${name}: ${state}, ${used} of ${slots} slots${note && `; ${note}`}`,
    });
    totals.get(set).used += used;
    totals.get(set).slots += slots;
  }
  for (const [set, { used, slots }] of totals) update(drawn.totals.get(set), { textContent: `${count(used)}/${count(slots)}` });
}

follow("nodes.json", () => ({}), (fresh) => {
  nodes = fresh;
  drawNodes();
});

// The jobs.

/** The first job of each page up to the present one. */
let pages = [0];
let nextPage = 0;

function drawJobs({ jobs, next, hidden }) {
  const rows = byId("jobs").rows;
  while (rows.length > jobs.length) rows[jobs.length].remove();
  for (const [index, job] of jobs.entries()) {
    const age = duration((Date.now() + clockOffset - job.since) / 1000);
    const columns = [[job.name], [job.owner], [job.queue], [job.state, job.state], [count(job.slots), "number"], [age, "number"], [job.remark]];
    if (!rows[index]) byId("jobs").append(element("tr", {}, element("td", {}, element("a")), ...columns.map(() => element("td"))));
    const [first, ...cells] = rows[index].cells;
    Object.assign(first.firstChild, { href: `#job=${job.id}`, textContent: job.id });
    for (const [at, [textContent, className = ""]] of columns.entries()) update(cells[at], { textContent, className });
  }
  nextPage = next;
  byId("next").disabled = !next;
  byId("previous").disabled = pages.length === 1;
  update(byId("no-jobs"), { hidden: jobs.length > 0, textContent: hidden ? "This site shows jobs only to their owners." : "No jobs." });
}

const refreshJobs = follow("jobs.json", () => ({ search: byId("search").value, state: byId("state").value, from: pages.at(-1) }), drawJobs);

function turnTo(trail) {
  pages = trail;
  byId("next").disabled = byId("previous").disabled = true;
  refreshJobs();
}

let typing;
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    turnTo([0]);
    drawNodes();
  }, 200);
};
byId("state").onchange = () => turnTo([0]);
byId("next").onclick = () => turnTo([...pages, nextPage]);
byId("previous").onclick = () => turnTo(pages.slice(0, -1));
byId("sets").onclick = ({ target }) => {
  if (!target.node) return;
  byId("search").value = byId("search").value === target.node ? "" : target.node;
  byId("search").oninput();
};

// One job, whose number is in the address so that it can be linked to.

const chosenJob = () => /^#job=(\d+)$/.exec(location.hash)?.[1];

function drawDetails(job) {
  const time = (stamp) => stamp && new Date(stamp).toLocaleString();
  const facts = job && {
    State: job.state, Owner: job.owner, Queue: job.queue, Dialect: job.dialect, Slots: count(job.slots), Resources: job.resources,
    Submitted: time(job.submitted), Started: time(job.started), Ended: time(job.ended),
  };
  const stated = Object.entries(facts ?? {}).filter(([, value]) => value);
  update(byId("title"), { textContent: `Job ${chosenJob()}${job ? `: ${job.name}` : ""}` });
  byId("facts").replaceChildren(...stated.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  update(byId("story"), { textContent: job ? job.story : "There is no such job." });
  if (!byId("details").open) byId("details").showModal();
}

const refreshDetails = follow("job.json", () => chosenJob() && { id: chosenJob() }, drawDetails);
onhashchange = () => {
  if (!chosenJob()) byId("details").close();
  refreshDetails();
};
byId("close").onclick = () => byId("details").close();
byId("details").onclose = () => {
  history.replaceState(null, "", location.pathname);
  refreshDetails();
};
