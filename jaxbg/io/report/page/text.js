// Making elements, and putting numbers and times into words.

const DAY = 86400;

const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes, so no name is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const numberFormat = new Intl.NumberFormat("en");
const numberText = (number) => numberFormat.format(number);
const countText = (count, noun) => `${numberText(count)} ${noun}${count === 1 ? "" : "s"}`;
const twoDigits = (number) => String(Math.floor(number)).padStart(2, "0");
const baseName = (path) => path.split(/[\\/]/).filter(Boolean).at(-1) ?? path;

// Dates count seconds on the camera's own clock as if it kept UTC, so they are shown as UTC.
const isoText = (date) => new Date(date * 1000).toISOString();
const clockText = (date) => isoText(date).slice(11, 19);

function dayText(date, withYear = true) {
  const [weekday, day, month, year] = new Date(date * 1000).toUTCString().split(/,? /);
  return `${weekday} ${Number(day)} ${month}${withYear ? ` ${year}` : ""}`;
}

function offsetText(offset) {
  if (offset === null) return "";
  const minutes = Math.abs(offset) / 60;
  const sign = offset < 0 ? "−" : "+";
  return offset ? `UTC${sign}${twoDigits(minutes / 60)}:${twoDigits(minutes % 60)}` : "UTC";
}

// A place in a file, as a video player shows it.
function positionText(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${hours ? `${hours}:${twoDigits(minutes)}` : minutes}:${twoDigits(seconds % 60)}`;
}

function durationText(seconds) {
  if (seconds < 10) return `${Number(seconds.toPrecision(seconds < 1 ? 1 : 2))} s`;
  const both = (count, large, small) =>
    `${numberText(Math.floor(count / 60))} ${large}${count % 60 ? ` ${count % 60} ${small}` : ""}`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  return whole < 3600 ? both(whole, "min", "s") : both(Math.round(whole / 60), "h", "min");
}
