// The dialog that plays one clip. It holds the page's only video element.

const RUN_UP_SECONDS = 1;

let viewed;

function emptyStage() {
  // A video keeps its file and its decoder until it is told to let go.
  const video = byId("stage").querySelector("video");
  video?.removeAttribute("src");
  video?.load();
  byId("stage").replaceChildren();
}

function player(event, still) {
  const src = `${event.clip}#t=${Math.max(0, event.lead - RUN_UP_SECONDS).toFixed(3)}`;
  const video = element("video", { src, controls: true, autoplay: true, playsInline: true });
  video.onerror = () => {
    if (!video.isConnected) return;
    emptyStage();
    byId("stage").append(still);
    byId("unplayable").hidden = false;
  };
  // A browser that knows only the sound's codec plays the sound, and raises no error.
  video.onloadeddata = () => video.videoWidth || video.onerror();
  return video;
}

function openViewer(event) {
  viewed = event;
  const still = element("img", {
    src: event.picture,
    alt: `The best frame of event ${event.number}`,
  });
  emptyStage();
  byId("stage").append(event.clip ? player(event, still) : still);
  byId("unplayable").hidden = true;
  byId("viewer-title").textContent = `#${event.number} · ${whenText(event)}`;
  byId("viewer-facts").textContent = `${factsText(event)} · ${event.file.name}`;
  byId("viewer-link").hidden = !event.clip;
  if (event.clip) byId("viewer-link").href = event.clip;
  const index = cardPager.items.indexOf(event);
  for (const [id, step] of [
    ["viewer-previous", -1],
    ["viewer-next", 1],
  ]) {
    const neighbour = cardPager.items[index + step];
    // Unlike `disabled`, this lets the button keep the focus at the end of the list.
    byId(id).ariaDisabled = String(!neighbour);
    byId(id).onclick = () => neighbour && openViewer(neighbour);
  }
  if (!byId("viewer").open) byId("viewer").showModal();
}

function setUpViewer() {
  const viewer = byId("viewer");
  byId("viewer-close").onclick = () => viewer.close();
  viewer.onclick = (click) => click.target === viewer && viewer.close(); // on the backdrop
  viewer.onclose = () => {
    if (viewer.open) return;
    emptyStage();
    goToCard(viewed);
  };
  viewer.onkeydown = (press) => {
    const id = { ArrowLeft: "viewer-previous", ArrowRight: "viewer-next" }[press.key];
    // On the video itself, the arrows seek.
    if (id && !press.altKey && press.target.tagName !== "VIDEO") byId(id).click();
  };
}
