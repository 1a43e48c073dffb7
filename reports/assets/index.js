// A page is written when a run ends, so only the reader's clock can tell that none has since.
for (const feed of document.querySelectorAll("[data-overdue]")) {
  if (Date.parse(feed.dataset.overdue) < Date.now()) feed.classList.add("overdue");
}

const SECONDS = { day: 86400, hour: 3600, minute: 60 };
for (const time of document.querySelectorAll("time")) {
  const age = (Date.now() - Date.parse(time.dateTime)) / 1000;
  const unit = Object.keys(SECONDS).find((name) => age >= 2 * SECONDS[name]);
  if (age > -60) time.append(` (${unit ? `${Math.floor(age / SECONDS[unit])} ${unit}s ago` : "just now"})`);
}

// A report asks for its neighbour by #before=v2/3f9c0a71be or #after=…. The newest row is first.
const [, side, folder, version] = /^#(before|after)=((v\d+\/)\w+)$/.exec(location.hash) ?? [];
if (side) {
  const find = (start) => document.querySelector(`[data-survey^="${start}"]`);
  const own = find(folder) ?? find(version);
  const other = side === "before" ? own?.nextElementSibling : own?.previousElementSibling;
  if (other) {
    location.replace(`${other.dataset.survey}/report.html`);
  } else if (own) {
    const notice = Object.assign(document.createElement("p"), { className: "warning" });
    notice.textContent = `No version is listed ${side} ${version.slice(0, -1)}.`;
    document.querySelector("main").prepend(notice);
  }
}
