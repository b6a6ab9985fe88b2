// The form that chooses and orders the events.

const form = byId("filters");

const ORDERS = {
  "": (chosen) => chosen,
  latest: (chosen) => chosen.reverse(),
  largest: (chosen) => chosen.sort((a, b) => b.area - a.area),
  longest: (chosen) => chosen.sort((a, b) => b.duration - a.duration),
};

// Date and time inputs count milliseconds, as UTC.
function rangeOf(name) {
  const [low, high] = ["from", "to"].map((end) => {
    const input = form.elements[`${name}-${end}`];
    return input.valueAsNumber / (input.type === "number" ? 1 : 1000);
  });
  return {
    low: Number.isNaN(low) ? -Infinity : low,
    high: Number.isNaN(high) ? Infinity : high,
    isSet: !Number.isNaN(low) || !Number.isNaN(high),
  };
}

const holds = (range, value) => range.low <= value && value <= range.high;
const overlaps = (range, piece) => piece.end >= range.low && piece.start <= range.high;

function chosenEvents() {
  const [dates, times, seconds, sizes] = ["date", "time", "seconds", "size"].map(rangeOf);
  const zone = form.elements.zone.value;
  const inZone = ({ zones }) =>
    !zone || (zone === "none" ? !zones.length : zones.includes(Number(zone)));
  const inHours = (piece) =>
    times.low > times.high // The range runs across midnight.
      ? piece.end >= times.low || piece.start <= times.high
      : overlaps(times, piece);
  const byDate = dates.isSet || times.isSet;
  const inTime = (piece) =>
    piece.row.file
      ? seconds.isSet && overlaps(seconds, piece)
      : byDate && holds(dates, piece.row.day) && inHours(piece);
  const anyTime = !byDate && !seconds.isSet;
  const chosen = events.filter(
    (event) => inZone(event) && holds(sizes, event.area) && (anyTime || event.pieces.some(inTime)),
  );
  return (ORDERS[form.elements.order.value] ?? ORDERS[""])(chosen);
}

function setUpFilters(onChange) {
  const zones = data.zones.map((name, index) => new Option(name, index));
  zones.sort((a, b) => a.text.localeCompare(b.text));
  form.elements.zone.append(...zones, new Option("Outside every zone", "none"));
  form.hidden = !events.length;
  byId("zone-filter").hidden = !zones.length;
  byId("date-filter").hidden = byId("time-filter").hidden = !dayRows.length;
  byId("seconds-filter").hidden = !fileRows.length;
  for (const input of dayRows.length ? form.querySelectorAll("[type=date]") : []) {
    [input.min, input.max] = [0, -1].map((at) => isoText(dayRows.at(at).day).slice(0, 10));
  }

  // The address holds the choices, so that they outlast a reload.
  const fields = [...form.elements].filter((field) => field.name);
  const filters = fields.filter((field) => field.name !== "order");
  const saved = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) field.value = saved.get(field.name) ?? "";
  let applied;
  const apply = () => {
    const set = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
    const choices = String(new URLSearchParams(set));
    // Leaving a field fires `change`, and redrawing then would swallow the click that left it.
    if (choices === applied) return;
    applied = choices;
    history.replaceState(null, "", choices ? `#${choices}` : location.href.split("#")[0]);
    byId("clear").disabled = !filters.some((field) => field.value);
    onChange(chosenEvents());
  };
  for (const field of fields) field.oninput = field.onchange = apply;
  form.onsubmit = (submit) => submit.preventDefault();
  byId("clear").onclick = byId("empty").querySelector("button").onclick = () => {
    for (const field of filters) field.value = "";
    apply();
  };
  apply();
}
