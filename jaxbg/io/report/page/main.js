// Fills in the header, and starts the other parts.

function periodText() {
  if (!dayRows.length) return files.length ? "Times count from the start of each file" : "";
  const days = new Set([dayRows[0], dayRows.at(-1)].map((row) => dayText(row.day)));
  const zones = [...offsets].map(offsetText).filter(Boolean).join(", ");
  return [...days].join(" – ") + (zones && ` · ${zones}`);
}

byId("period").textContent = periodText();
byId("total-events").textContent = numberText(events.length);
byId("total-time").textContent = durationText(data.seconds);
byId("total-files").textContent = numberText(files.length);
byId("overview").hidden = !files.length;
if (!events.length) byId("overview").before(byId("events"));

setUpHeatMap();
setUpViewer();
setUpFilters((chosen) => {
  showTimelines(chosen);
  showCards(chosen);
});
