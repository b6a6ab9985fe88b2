// The run's data, laid out on rows: one for each day, and one for each file that has no date.

const data = JSON.parse(byId("data").textContent);
const { files, events } = data;
const offsets = new Set(files.filter((file) => file.began !== null).map((file) => file.offset));

const rowsByKey = new Map();

function rowOf(key, fields) {
  if (!rowsByKey.has(key)) rowsByKey.set(key, { ...fields, recorded: [], pieces: [] });
  return rowsByKey.get(key);
}

// Cuts a stretch of a file at each midnight. A piece's ends are seconds along its row.
function piecesOf(file, start, end) {
  if (file.began === null) {
    const row = rowOf(file, { file, length: 0 });
    row.length = Math.max(row.length, end);
    return [{ row, start, end }];
  }
  const [from, to] = [file.began + start, file.began + end];
  const pieces = [];
  let day = Math.floor(from / DAY) * DAY;
  do {
    const row = rowOf(day, { day, length: DAY });
    pieces.push({ row, start: Math.max(from - day, 0), end: Math.min(to - day, DAY) });
    day += DAY;
  } while (day < to);
  return pieces;
}

for (const file of files) {
  for (const stretch of file.stretches) {
    for (const piece of piecesOf(file, ...stretch)) piece.row.recorded.push(piece);
  }
}

for (const event of events) {
  [event.fileIndex, event.start] = event.parts[0];
  event.file = files[event.fileIndex];
  event.date = event.file.began === null ? null : event.file.began + event.start;
  event.pieces = event.parts.flatMap(([index, ...part]) => piecesOf(files[index], ...part));
  for (const piece of event.pieces) piece.row.pieces.push(Object.assign(piece, { event }));
}

const instant = (event) => (event.date === null ? Infinity : event.date - event.file.offset);
events.sort((a, b) => instant(a) - instant(b) || a.fileIndex - b.fileIndex || a.start - b.start);

const allRows = [...rowsByKey.values()];
for (const row of allRows) row.pieces.sort((a, b) => a.start - b.start);
const dayRows = allRows.filter((row) => !row.file).sort((a, b) => a.day - b.day);
const fileRows = allRows.filter((row) => row.file);

// One offset is named once, in the header.
function whenText(event) {
  if (event.date === null) return `${positionText(event.start)} into the file`;
  const offset = offsets.size > 1 ? offsetText(event.file.offset) : "";
  return `${dayText(event.date)}, ${clockText(event.date)} ${offset}`.trim();
}

const factsText = (event) => `${durationText(event.duration)} · ${numberText(event.area)} px`;
