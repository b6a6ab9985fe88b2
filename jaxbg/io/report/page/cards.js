// A card for each event.

const CARDS_PER_PAGE = 48;

function card(event) {
  const action = event.clip ? "Play the clip" : "Enlarge the picture";
  const picture = element(
    "button",
    { className: "picture", ariaLabel: `${action} of event ${event.number}` },
    element("img", { loading: "lazy", src: event.picture, alt: "" }),
  );
  if (event.clip) picture.append(element("span", { className: "play" }, "Play"));
  picture.onclick = () => openViewer(event);
  const names = event.parts.map(([index]) => files[index].name);
  const others = names.length > 1 ? ` and ${numberText(names.length - 1)} more` : "";
  const position = event.date === null ? "" : ` at ${positionText(event.start)}`;
  return element(
    "article",
    { className: "card panel" },
    picture,
    element(
      "h3",
      {},
      element("span", { className: "when" }, whenText(event)),
      element("span", { className: "number muted" }, `#${event.number}`),
    ),
    element(
      "p",
      { className: "facts" },
      element("span", {}, factsText(event)),
      ...event.zones.map((zone) => element("bdi", { className: "zone" }, data.zones[zone])),
    ),
    element(
      "p",
      { className: "source muted", title: names.join("\n") },
      element("bdi", {}, baseName(names[0])),
      position + others,
    ),
  );
}

const cardPager = new Pager(
  byId("card-pager"),
  CARDS_PER_PAGE,
  (shown) => byId("cards").replaceChildren(...shown.map(card)),
  () => {
    byId("cards").querySelector("button").focus({ preventScroll: true });
    byId("events").scrollIntoView();
  },
);

function goToCard(event) {
  const place = cardPager.reveal(event);
  const found = byId("cards").children[place];
  byId("cards").querySelector(".current")?.classList.remove("current");
  found.classList.add("current");
  found.querySelector("button").focus({ preventScroll: true });
  found.scrollIntoView({ block: "center" });
}

function emptyText() {
  if (events.length) {
    return ["No events match", `The filters hide ${countText(events.length, "event")}.`];
  }
  if (!data.seconds)
    return ["Nothing was watched", "No frame had been read when this page was written."];
  const watched = `${durationText(data.seconds)} of recording, from ${countText(files.length, "file")}`;
  return ["No events", `Nothing counted as an event in ${watched}.`];
}

function showCards(chosen) {
  const all = countText(events.length, "event");
  byId("count").textContent =
    chosen.length < events.length ? `${numberText(chosen.length)} of ${all}` : all;
  byId("events-heading").hidden = !events.length;
  const [title, reason, clear] = byId("empty").children;
  [title.textContent, reason.textContent] = emptyText();
  clear.hidden = !events.length;
  byId("empty").hidden = chosen.length > 0;
  cardPager.show(chosen);
}
