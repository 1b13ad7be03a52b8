const samples = [...document.querySelectorAll("#samples .sample")];
const controls = document.getElementById("controls");

// Twins are copied from the gallery, so that the file holds each picture once.
for (const twins of document.querySelectorAll(".twins")) {
  for (const id of twins.dataset.ids.split(" ")) {
    twins.append(samples.find((sample) => sample.dataset.id === id).cloneNode(true));
  }
}

function update() {
  const { split, label, mask } = controls.elements;
  for (const sample of samples) {
    sample.hidden = !(
      ["", sample.dataset.split].includes(split.value) &&
      ["", sample.dataset.label].includes(label.value) &&
      ["", ...sample.dataset.mask.split(" ")].includes(mask.value)
    );
  }
  const shown = [...controls.querySelectorAll("input:checked")].map((box) => box.value);
  for (const layer of document.querySelectorAll("[data-layer]")) {
    layer.hidden = !shown.includes(layer.dataset.layer);
  }
  const count = samples.filter((sample) => !sample.hidden).length;
  controls.elements.shown.value = `${count} of ${samples.length} samples`;
}

controls.addEventListener("change", update);
update();
