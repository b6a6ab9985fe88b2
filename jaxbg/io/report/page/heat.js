// The heat map of one view at a time.

function showView(view) {
  byId("map").style.setProperty("--shape", view.size[0] / view.size[1]);
  byId("backdrop").src = view.backdrop;
  byId("overlay").hidden = byId("legend").hidden = !view.overlay;
  byId("map").classList.toggle("heated", Boolean(view.overlay));
  if (view.overlay) byId("overlay").src = view.overlay;
  byId("scale").replaceChildren(...view.scale.map((at) => element("span", {}, durationText(at))));
  byId("map-caption").textContent = view.events
    ? `How long something moved at each spot, over ${countText(view.events, "event")}. Filters do not change it.`
    : "There was no event in this view.";
}

function setUpHeatMap() {
  const select = byId("view");
  const views = [...data.views].sort((a, b) => b.events - a.events);
  for (const { name, size } of views) select.append(new Option(`${name} (${size.join("×")})`));
  select.hidden = views.length < 2;
  select.onchange = () => showView(views[select.selectedIndex]);
  if (views.length) showView(views[0]);
}
