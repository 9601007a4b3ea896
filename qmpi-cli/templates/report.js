"use strict";
// Names come from the program: they enter the page only as text nodes and canvas text.
const report = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main"), tip = document.getElementById("tip");
const COLOUR = { outside: "#d5dbe3", MPI: "#2f6fb3", waiting: "#e08a1e", sent: "#2f6fb3", collective: "#7fb0de" };

const digits = (x) => (Math.abs(x) >= 100 ? x.toFixed(0) : String(+x.toPrecision(3)));
const scaled = (units) => (x) => {
  const [scale, unit] = units.find(([s]) => x >= s) || units.at(-1);
  return x ? `${digits(x / scale)} ${unit}` : "0";
};
const seconds = scaled([[1, "s"], [1e-3, "ms"], [1e-6, "\u00b5s"], [1e-9, "ns"]]);
const bytes = scaled([[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [1024, "KiB"], [1, "B"]]);
const count = (x) => x.toLocaleString("en");
const percent = (x) => `${(100 * x).toFixed(1)}%`;
const place = (s) => (s.line ? `${s.file}:${s.line}` : [s.symbol, s.address].filter(Boolean).join(" "));
const ranks = (list) => (list.length > 6 ? `${list.slice(0, 5).join(", ")}, \u2026 (${list.length})` : list.join(", "));

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const section = (title, className, ...children) => main.appendChild(element("section", className, element("h2", "", title), ...children));

const legend = (...names) => element("span", "legend", ...names.flatMap((name) => {
  const key = element("span", "key");
  key.style.background = COLOUR[name];
  return [key, name];
}));

// A column is [title, value of a row, format]; one without a format is text.
function table(columns, rows) {
  const body = element("tbody");
  const fill = () => body.replaceChildren(...rows.slice(0, 2000).map((row) =>
    element("tr", "", ...columns.map(([, value, format]) => element("td", format ? "" : "text", (format || String)(value(row)))))));
  const heads = columns.map(([title, value, format]) => {
    const head = element("th", format ? "" : "text", title);
    head.tabIndex = 0;
    head.onclick = () => {
      const down = head.ariaSort ? head.ariaSort !== "descending" : Boolean(format);
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.ariaSort = down ? "descending" : "ascending";
      const order = (a, b) => (format ? a - b : String(a).localeCompare(b, "en", { numeric: true }));
      rows.sort((a, b) => order(value(a), value(b)) * (down ? -1 : 1));
      fill();
    };
    head.onkeydown = (event) => event.key === "Enter" && head.click();
    return head;
  });
  fill();
  const more = rows.length > 2000 ? [element("p", "dim", `The first 2,000 of ${count(rows.length)} rows in this order.`)] : [];
  return element("div", "scroll", element("table", "", element("thead", "", element("tr", "", ...heads)), body), ...more);
}

// `draw` paints, and returns a function that gives the words for a point.
function chart(parent, height, draw) {
  const canvas = parent.appendChild(element("canvas"));
  let describe;
  canvas.style.height = `${height}px`;
  canvas.paint = () => {
    const width = canvas.clientWidth, pen = canvas.getContext("2d");
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.box = (colour, ...box) => ((pen.fillStyle = colour), pen.fillRect(...box));
    pen.label = (text, x, y, align) => ((pen.fillStyle = "#5b6675"), (pen.textAlign = align), pen.fillText(text, x, y));
    describe = draw(pen, width);
  };
  canvas.addEventListener("pointermove", (event) => {
    tip.textContent = describe(event.offsetX, event.offsetY) || "";
    tip.hidden = !tip.textContent;
    Object.assign(tip.style, { left: `${Math.min(event.clientX + 12, innerWidth - 320)}px`, top: `${event.clientY + 14}px` });
  });
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  return canvas;
}

// Each bar has a label, words, and parts to stack as [colour, amount].
function bars(parent, list, format) {
  chart(parent, 220, (pen, width) => {
    const total = (bar) => bar.parts.reduce((sum, [, amount]) => sum + amount, 0);
    const [left, floor, top] = [62, 200, Math.max(...list.map(total)) || 1];
    const step = Math.min(90, (width - left) / list.length), gap = step > 6 ? step / 8 : 0;
    for (const part of [0, 0.5, 1]) {
      pen.box("#edf0f3", left, floor - part * 188, width, 1);
      pen.label(format(top * part), left - 6, floor + 4 - part * 188, "right");
    }
    list.forEach((bar, i) => {
      let y = floor;
      for (const [colour, amount] of bar.parts) pen.box(colour, left + i * step + gap, (y -= (188 * amount) / top), step - 2 * gap + 0.3, (188 * amount) / top);
      if (i % Math.ceil(46 / step) === 0) pen.label(bar.label, left + (i + 0.5) * step, floor + 14, "center");
    });
    return (x) => list[Math.floor((x - left) / step)]?.words;
  });
}

function timePerRank(data) {
  const times = data.rank_times, group = Math.ceil(times.length / 125), list = [];
  for (let i = 0; i < times.length; i += group) {
    const some = times.slice(i, i + group), mean = (key) => some.reduce((sum, t) => sum + (t[key] || 0), 0) / some.length;
    const [all, mpi, waiting] = ["seconds", "mpi_seconds", "waiting_seconds"].map(mean);
    const who = group > 1 ? `ranks ${some[0].rank}-${some.at(-1).rank}, mean` : `rank ${some[0].rank}`;
    const parts = [[COLOUR.waiting, waiting], [COLOUR.MPI, Math.max(0, mpi - waiting)], [COLOUR.outside, Math.max(0, all - mpi)]];
    list.push({ label: some[0].rank, parts, words: `${who}: ${seconds(mpi)} of ${seconds(all)} in MPI${waiting ? `, ${seconds(waiting)} waiting` : ""}` });
  }
  const facts = `Load balance ${percent(report.run.times.load_balance)}, communication efficiency ${percent(report.run.times.communication_efficiency)}`;
  const keys = legend("outside", "MPI", ...(data.tool === "trace" ? ["waiting"] : []));
  bars(section(group > 1 ? `Time per rank (means of ${group})` : "Time per rank", "half", element("p", "dim", facts, keys)), list, seconds);
}

function heatMap(title, { group, side, cells }) {
  if (!cells.length) return;
  const most = Math.max(...cells.map((cell) => cell[3])) || 1, byPlace = new Map(cells.map((cell) => [cell[0] * side + cell[1], cell]));
  const name = (i) => (group > 1 ? `ranks ${i * group}-${Math.min(report.ranks, (i + 1) * group) - 1}` : `rank ${i}`);
  const shade = (share) => `hsl(211 60% ${92 - 68 * Math.sqrt(share)}%)`;
  const size = side > 16 ? 384 : 200, step = size / side;
  chart(section(title, "half", element("p", "dim", `Rows send and columns receive${group > 1 ? `, ${group} ranks to a cell` : ""}`)), size + 20, (pen) => {
    pen.box("#f7f8fa", 46, 0, size, size);
    for (const [from, to, , amount] of cells) pen.box(shade(amount / most), 46 + to * step, from * step, step - (step > 8), step - (step > 8));
    for (let i = 0; i < side; i += Math.ceil(44 / step)) {
      pen.label(i * group, 40, (i + 0.5) * step + 7, "right");
      pen.label(i * group, 46 + (i + 0.5) * step, size + 14, "center");
    }
    for (let y = 0; y < 120; y++) pen.box(shade(1 - y / 120), size + 62, y, 12, 1.5);
    pen.label(bytes(most), size + 80, 9, "left");
    pen.label("0", size + 80, 120, "left");
    return (x, y) => {
      const to = Math.floor((x - 46) / step), cell = to >= 0 && to < side && byPlace.get(Math.floor(y / step) * side + to);
      return cell && `${name(cell[0])} to ${name(cell[1])}: ${count(cell[2])} messages, ${bytes(cell[3])}`;
    };
  });
}

function messageSizes(title, sizes) {
  if (!sizes.length) return;
  const list = [];
  for (let size = sizes[0].min_bytes; size <= sizes.at(-1).min_bytes; size = size * 2 || 1) {
    const { sent = 0, received = 0, collective = 0 } = sizes.find((row) => row.min_bytes === size) ?? {};
    const words = `from ${bytes(size)}: ${count(sent)} sent, ${count(received)} received, ${count(collective)} collective`;
    list.push({ label: bytes(size), words, parts: [[COLOUR.sent, sent], [COLOUR.collective, collective]] });
  }
  const keys = element("p", "dim", "From each size up to twice that", legend("sent", "collective"));
  bars(section(title, "half", keys), list, (x) => count(Math.round(x)));
}

function timeline(title, { seconds: span, rows, calls, sites, has_all_calls: hasAll }) {
  if (!rows.length) return;
  const view = [0, span], left = 76, tall = Math.max(4, Math.min(30, Math.floor(420 / rows.length))), floor = tall * rows.length;
  const shown = element("span", "range"), share = (text, column) => (text.charCodeAt(column) - 97) / 25;
  const parent = section(title, "", element("p", "dim", "Scroll to zoom, drag to move, double-click for all. ", shown, legend("outside", "MPI", "waiting")));
  const canvas = chart(parent, floor + 20, (pen, width) => {
    const scale = (width - left) / (view[1] - view[0]), x = (time) => left + (time - view[0]) * scale;
    const cell = span / rows[0].mpi.length, inner = tall - (tall > 6 ? 3 : 0), isClose = cell * scale > 3;
    shown.textContent = `Showing ${seconds(view[1] - view[0])} from ${seconds(view[0])}.`;
    rows.forEach((row, r) => {
      pen.box(COLOUR.outside, left, r * tall, width, inner);
      for (let c = Math.floor(view[0] / cell); c * cell < view[1] && c < row.mpi.length && !(isClose && hasAll); c++) {
        const from = Math.max(left, Math.floor(x(c * cell))), wide = Math.min(width, Math.ceil(x((c + 1) * cell))) - from;
        for (const [colour, text] of [[COLOUR.MPI, row.mpi], [COLOUR.waiting, row.waiting]]) {
          pen.box(colour, from, r * tall + inner * (1 - share(text, c)), wide, inner * share(text, c));
        }
      }
      if (r % Math.ceil(14 / tall) === 0) pen.label(rows.length > 1 && row.label.includes("-") ? row.label : `rank ${row.label}`, left - 6, r * tall + tall / 2 + 6, "right");
    });
    for (const [r, start, length, site] of isClose ? calls : []) {
      const from = Math.max(left, x(start / 1e9)), wide = Math.min(width, x((start + length) / 1e9)) - from;
      if (wide > 0) pen.box(site < 0 ? COLOUR.waiting : COLOUR.MPI, from, r * tall, wide, inner);
    }
    for (let i = 0; i < 6; i++) pen.label((i ? "+" : "") + seconds(i ? ((view[1] - view[0]) * i) / 6 : view[0]), left + ((width - left) * i) / 6, floor + 14, "left");
    return (px, py) => {
      const r = Math.floor(py / tall), time = view[0] + (px - left) / scale, c = Math.floor(time / cell);
      if (!rows[r] || px < left || c >= rows[r].mpi.length) return "";
      const call = calls.find(([row, start, length, site]) => row === r && site >= 0 && start <= time * 1e9 && time * 1e9 <= start + length);
      return call ? `${sites[call[3]]}: ${seconds(call[2] / 1e9)}` : `${percent(share(rows[r].mpi, c))} in MPI, ${percent(share(rows[r].waiting, c))} waiting`;
    };
  });
  const show = (start, length) => {
    view[0] = Math.max(0, Math.min(start, span - length));
    view[1] = view[0] + length;
    canvas.paint();
  };
  const along = (pixels) => pixels / (canvas.clientWidth - left);
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const old = view[1] - view[0], length = Math.max(1e-7, Math.min(span, old * Math.exp(event.deltaY / 300)));
    show(view[0] + along(event.offsetX - left) * (old - length), length);
  }, { passive: false });
  canvas.addEventListener("pointermove", (event) => event.buttons && show(view[0] - along(event.movementX) * (view[1] - view[0]), view[1] - view[0]));
  canvas.addEventListener("dblclick", () => show(0, span));
}

function tables(title, className, columns, rows) {
  if (rows.length) section(title, className, table(columns, rows));
}

const { run, instances } = report;
const each = (tool, work) => instances.filter(({ data }) => data.tool === tool).forEach((instance) =>
  work(instance.data, (title) => (instance.name === tool ? title : `${title} (${instance.name})`), instance));
const site = [["Call site", (row) => place(row) + (row.region ? ` in ${row.region}` : "")], ["Function", (row) => (row.via ? `${row.via} > ` : "") + row.function]];
const totals = [["Calls", (r) => r.calls, count], ["Bytes", (r) => r.bytes, bytes], ["Time", (r) => r.seconds, seconds]];
const stats = [...totals,
  ...["min", "mean", "max"].map((key) => [`Rank ${key}`, (r) => r.per_rank.seconds[key], seconds])];
const named = (object) => Object.entries(object).map(([name, row]) => ({ ...row, name }));

document.title = `${run.program} - QMPI report`;
main.append(element("header", "", element("h1", "", run.command.join(" ")),
  element("p", "dim", [run.started, run.user, run.job && `job ${run.job}`, run.directory].filter(Boolean).join(" \u00b7 ")),
  element("p", "dim", `${count(report.ranks)} ranks \u00b7 ${count(run.hosts.length)} host${run.hosts.length > 1 ? "s" : ""} \u00b7 ${seconds(run.seconds)} \u00b7 ${run.mpi}`)));
const lines = [...run.headlines, ...run.problems.slice(0, 20), ...run.notes.slice(0, 20)];
if (lines.length) section("Findings", "", element("ul", "", ...lines.map((line) => element("li", "", line))));
tables("Where the ranks stood", "", [["Ranks", (g) => ranks(g.ranks)], ["State", (g) => g.state], ...site, ["Peers", (g) => g.waiting]], run.status?.groups || []);
each("check", (data, title) => tables(title("Wrong uses of MPI"), "", [["Kind", (f) => f.kind], ...site, ["Ranks", (f) => ranks(f.ranks)], ["Times", (f) => f.count, count],
  ["What", (f) => f.message + (f.other ? `; see also ${f.other.function} at ${place(f.other)}` : "")]], data.findings));
const measured = instances.find(({ name }) => name === run.times?.instance);
const timed = instances.find(({ data }) => data.tool === "trace" && data.critical_path) || measured;
if (timed?.data.rank_times.length) timePerRank(timed.data);
each("matrix", (data, title) => (heatMap(title("Point-to-point traffic"), data.pairs), heatMap(title("One-sided traffic"), data.one_sided)));
each("trace", (data, title, instance) => {
  timeline(title("Timeline"), instance.timeline);
  tables(title("Causes of waiting"), "", [["Rank", (c) => c.rank, String], ...site, ["During", (c) => (c.in_call ? "the call" : "the work before it")],
    ["Waiting caused", (c) => c.seconds, seconds], ["Directly", (c) => c.direct_seconds, seconds]], data.causes);
  tables(title("Waiting"), "", [...site, ["Kind", (w) => w.kind.replace("_", " ")], ["Time", (w) => w.seconds, seconds], ["Who waits", (w) => ranks(w.ranks)], ["Longest for rank", (w) => w.for_rank, String], ["Its share", (w) => w.for_rank_seconds / w.seconds, percent]], data.waits);
});
each("profile", (data, title) => {
  if (data.lines.some((row) => row.via)) tables(title("Your lines"), "", [...site, ...stats], data.lines);
  tables(title("Call sites"), "", [...site, ...stats], data.sites);
  tables(title("Call tree"), "", [["Frame", (r) => "\u2003".repeat(r.depth) + (r.symbol ?? r.object ?? "?") + (r.line ? ` (${r.file}:${r.line})` : "")], ...totals], data.call_tree);
  tables(title("Communicators"), "", [["Communicator", (c) => c.name], ["Ranks", (c) => c.size, count], ...totals], data.communicators);
  tables(title("Files"), "", [["File", (f) => f.path], ["Read", (f) => f.bytes_read, bytes], ["Written", (f) => f.bytes_written, bytes], ["Time", (f) => f.seconds, seconds],
    ["Per second", (f) => f.bytes_per_second, bytes], ["Collective", (f) => f.collective.calls, count], ["Independent", (f) => f.independent.calls, count]], data.files);
  messageSizes(title("Message sizes"), data.sizes);
  tables(title("Regions"), "half", [["Region", (r) => r.path.join(" / ")], ["Entries", (r) => r.entries, count], ["Rank mean", (r) => r.seconds_per_rank.mean, seconds],
    ["Rank max", (r) => r.seconds_per_rank.max, seconds], ["In MPI", (r) => r.mpi.seconds / r.seconds || 0, percent], ["Sent", (r) => r.bytes_sent, bytes], ["Received", (r) => r.bytes_received, bytes]], data.region_tree);
  tables(title("Values"), "half", [["Value", (v) => v.name], ...["min", "mean", "max", "imbalance"].map((key) => [key[0].toUpperCase() + key.slice(1), (v) => v[key] ?? 0, digits])], named(data.values));
});
each("matrix", (data, title) => tables(title("Collectives"), "half", [["Function", (c) => c.name], ["Calls", (c) => c.calls, count], ["Sent", (c) => c.bytes_sent, bytes], ["Received", (c) => c.bytes_received, bytes]], named(data.collectives)));
each("profile", (data, title) => tables(title("Functions"), "", [["Function", (f) => f.name], ...stats], named(data.functions).sort((a, b) => b.seconds - a.seconds)));
for (const { name, tables: own = {} } of instances) {
  for (const [title, rows] of Object.entries(own)) {
    const [key, ...numbers] = Object.keys(rows[0] ?? {}).filter((column) => column !== "per_rank");
    const format = (column) => new Map(Object.entries({ seconds, bytes })).get(column.split(/[ _-]/).at(-1).toLowerCase()) ?? count;
    tables(`${name}.${title}`, "", [[key, (row) => row[key]], ...numbers.map((column) => [column, (row) => row[column], format(column)])], rows);
  }
}

const paint = () => document.querySelectorAll("canvas").forEach((canvas) => canvas.paint());
addEventListener("resize", paint);
paint();
