// A bar for each row. Its marks are three SVG paths, however many events it holds.

const ROWS_PER_PAGE = 14;
const CROWDED = 1000; // With more events than this, thick marks would run together.
const BAR_WIDTH = 1000;
const SVG = "http://www.w3.org/2000/svg";

let chosenSet = new Set();
const chosenPieces = (row) => row.pieces.filter((piece) => chosenSet.has(piece.event));

function marks(row, kind, pieces, top, bottom) {
  const x = (seconds) => ((seconds / row.length) * BAR_WIDTH).toFixed(2);
  const shapes = pieces.map(
    ({ start, end }) => `M${x(start)} ${top}H${x(end)}V${bottom}H${x(start)}z`,
  );
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("class", kind);
  path.setAttribute("d", shapes.join(""));
  return path;
}

// Pointing or the arrow keys pick an event, and a click or Enter goes to its card.
function makePickable(bar, row, pieces) {
  const cursor = bar.appendChild(element("i", { className: "cursor" }));
  let picked = 0;
  const pick = (index) => {
    picked = Math.min(Math.max(index, 0), pieces.length - 1);
    const { start, end, event } = pieces[picked];
    cursor.style.left = `${(50 * (start + end)) / row.length}%`;
    byId("pointed").textContent = `#${event.number} · ${whenText(event)} · ${factsText(event)}`;
  };
  const pickNearest = ({ clientX }) => {
    const { left, width } = bar.getBoundingClientRect();
    const at = ((clientX - left) / width) * row.length;
    const distance = (index) => Math.max(pieces[index].start - at, at - pieces[index].end, 0);
    pick(pieces.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0));
  };
  bar.onpointermove = pickNearest;
  bar.onfocus = () => pick(picked);
  bar.onpointerleave = bar.onblur = showHint;
  bar.onkeydown = (press) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[press.key];
    if (!step || press.altKey) return;
    press.preventDefault();
    pick(picked + step);
  };
  bar.onclick = (click) => {
    if (click.detail) pickNearest(click); // It is 0 for a key.
    goToCard(pieces[picked].event);
  };
}

function showHint() {
  const hint = "Click a mark to go to its card, or use ← → and Enter.";
  byId("pointed").textContent = chosenSet.size ? hint : "";
}

function timeline(row) {
  const pieces = chosenPieces(row);
  const count = new Set(pieces.map((piece) => piece.event)).size;
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", `0 0 ${BAR_WIDTH} 10`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.append(
    marks(row, "recorded", row.recorded, 0, 10),
    marks(
      row,
      "filtered",
      row.pieces.filter((piece) => !chosenSet.has(piece.event)),
      3.5,
      6.5,
    ),
    marks(row, "event", pieces, 2, 8),
  );
  const title = row.file ? row.file.name : dayText(row.day);
  const recorded = row.recorded.reduce((sum, { start, end }) => sum + end - start, 0);
  const ariaLabel = `${title}: ${countText(count, "event")}, ${durationText(recorded)} recorded`;
  const bar = element("button", { className: "bar", ariaLabel, disabled: !count }, svg);
  if (count) makePickable(bar, row, pieces);
  const name = row.file ? baseName(title) : dayText(row.day, false);
  return element(
    "div",
    { className: row.file ? "row file" : "row day" },
    element("bdi", { className: "name", title }, name),
    bar,
    ...(row.file ? [element("span", { className: "length muted" }, positionText(row.length))] : []),
    element("span", { className: count ? "count" : "count muted" }, numberText(count)),
  );
}

function hourAxis() {
  const hours = [0, 3, 6, 9, 12, 15, 18, 21, 24].map((hour) =>
    element("span", {}, twoDigits(hour)),
  );
  return axis("day", element("div", { className: "hours" }, ...hours));
}

function axis(kind, ...labels) {
  const ends = [kind === "day" ? "Day" : "File", "Events"].map((text) => element("span", {}, text));
  ends[1].className = "count";
  return element(
    "div",
    { className: `row axis ${kind}`, ariaHidden: "true" },
    ends[0],
    ...labels,
    ends[1],
  );
}

// Days without any recording are named, so that they do not pass for quiet ones.
function missingDays(row) {
  const before = dayRows[dayRows.indexOf(row) - 1];
  const days = before ? (row.day - before.day) / DAY - 1 : 0;
  if (!days || byId("busy").checked) return [];
  const name = element(
    "span",
    { className: "name" },
    days > 1 ? "…" : dayText(row.day - DAY, false),
  );
  const bar = element("span", { className: "bar" }, `${countText(days, "day")} not recorded`);
  return [element("div", { className: "row missing muted" }, name, bar)];
}

const timelinePager = new Pager(byId("timeline-pager"), ROWS_PER_PAGE, (rows) => {
  const [days, undated] = [rows.filter((row) => !row.file), rows.filter((row) => row.file)];
  const fileAxis = axis(
    "file",
    element("span", {}),
    element("span", { className: "length" }, "Length"),
  );
  byId("timelines").replaceChildren(
    ...(days.length ? [hourAxis()] : []),
    ...days.flatMap((row) => [...missingDays(row), timeline(row)]),
    ...(undated.length ? [fileAxis] : []),
    ...undated.map(timeline),
  );
});

function showTimelines(chosen) {
  chosenSet = new Set(chosen);
  const rows = [...dayRows, ...fileRows];
  const shown = byId("busy").checked ? rows.filter((row) => chosenPieces(row).length) : rows;
  timelinePager.show(shown, timelinePager.page);
  byId("busy-label").hidden = rows.length <= ROWS_PER_PAGE || !events.length;
  byId("busy").onchange = () => showTimelines(chosen);
  byId("timelines").classList.toggle("crowded", chosen.length > CROWDED);
  byId("key-filtered").hidden = chosen.length === events.length;
  showHint();
}
