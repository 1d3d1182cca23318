// A recording is drawn when it is first opened, so that a fleet's page loads at once.

function draw(section) {
  if (!section.open || section.dataset.drawn) return;
  section.dataset.drawn = true;
  const recording = DATA.recordings[section.dataset.index];
  const timeline = recording.timeline && drawTimeline(section.querySelector(".plots"), recording);
  listFindings(section, recording, timeline);
}

// Open the recording that an address names, and bring it to the top.
function reveal(hash) {
  const section = document.getElementById(hash.slice(1));
  if (!section?.dataset.index) return;
  section.open = true;
  draw(section);
  section.scrollIntoView();
}

for (const section of document.querySelectorAll("details[data-index]")) {
  section.ontoggle = () => draw(section);
  draw(section);
}
for (const link of document.querySelectorAll('a[href^="#recording-"]')) link.onclick = () => reveal(link.hash);
addEventListener("hashchange", () => reveal(location.hash));
// After loading, since the browser then restores a position that the plots have made wrong.
addEventListener("load", () => setTimeout(reveal, 0, location.hash));
reveal(location.hash);
