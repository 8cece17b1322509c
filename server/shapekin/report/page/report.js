// The page's sections, from the contents that contents.py describes.

const CLAY = [206, 203, 197];
const UNTAUGHT = [96, 160, 222];
const ROWS_AT_ONCE = 50;

const contents = JSON.parse(byId("contents").textContent);
const prototypes = contents.prototypes.map(unpackPrototype);
const members = contents.members.map(([name, prototype, error, fit, isPoor, picture]) => {
  return { name, prototype, error, fit, isPoor, picture };
});
const bySize = [...prototypes.keys()].sort(
  (first, second) => prototypes[second].memberCount - prototypes[first].memberCount,
);
let chosen = 0;
let rowLimit = ROWS_AT_ONCE;

function unpackIntegers(text) {
  return new Int16Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function unpack({ step, counts }) {
  return new Float32Array(unpackIntegers(counts)).map((count) => count * step);
}

function unpackPrototype(packed) {
  return {
    ...packed,
    points: unpack(packed.points),
    basis: packed.basis.map(unpack),
    colours: packed.parts?.flatMap((part) => contents.colours.at(part)) ?? UNTAUGHT,
    middle: packed.sliders.map(({ middle }) => middle),
  };
}

/** The linear model at some coefficients. */
function deformed({ points, basis, radius, colours }, coefficients) {
  const moved = points.slice();
  basis.forEach((field, dimension) => {
    for (let at = 0; at < moved.length; at++) moved[at] += coefficients[dimension] * field[at];
  });
  return { points: moved, radius, colours };
}

function transformed(model, affine) {
  const points = model.points.map((_, at, all) => {
    const [x, y, z, shift] = affine[at % 3], first = at - (at % 3);
    return x * all[first] + y * all[first + 1] + z * all[first + 2] + shift;
  });
  return { ...model, points };
}

function showSummary() {
  const facts = [
    ["Members", number(contents.memberCount)],
    ["Prototypes", number(prototypes.length)],
    ["Sliders each", number(prototypes[0].sliders.length)],
    ["Examples", number(contents.exampleCount)],
    ["Median error", thousandths(contents.medianError)],
    ["Poor fits", number(contents.poorCount)],
  ];
  for (const [name, value] of facts) {
    byId("summary").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  }
  const lead = contents.parts.length ? "Parts" : "Teach the library an example to see parts here.";
  byId("legend").append(element("li", { class: "note" }, lead));
  contents.parts.forEach((name, part) => {
    const dot = element("i", { style: `background: rgb(${contents.colours[part]})` });
    byId("legend").append(element("li", {}, dot, name));
  });
}

function showGallery() {
  for (const index of bySize) {
    const prototype = prototypes[index];
    const model = deformed(prototype, prototype.middle), framing = framingOf(model.points);
    const button = element(
      "button",
      { class: "card", value: index },
      view(`Prototype ${index}`, () => ({ model, framing })),
      element("b", {}, number(index)),
      element("small", {}, counted(prototype.memberCount, "member")),
    );
    button.onclick = () => choose(index);
    byId("gallery").append(button);
  }
}

function choose(index) {
  chosen = index;
  for (const button of byId("gallery").children) {
    button.setAttribute("aria-pressed", Number(button.value) === index);
  }
  showSliders();
  const { memberCount, medianError } = prototypes[index];
  const pictured = members.filter(({ prototype, picture }) => picture && prototype === index);
  const which = pictured.length < memberCount ? `${pictured.length} of ` : "";
  byId("members-heading").textContent = `Members of prototype ${index}`;
  byId("members-note").textContent = memberCount
    ? `${which}${counted(memberCount, "member")}, from the best fit to the worst, each beside its ` +
      `reconstruction. Median error ${thousandths(medianError)}. Choose one to set the sliders.`
    : "No member is closest to this prototype.";
  replaceViews(byId("member-cards"), ...pictured.map(memberCard));
  showList(ROWS_AT_ONCE);
}

/** The chosen prototype, at its members' median or at one member's coefficients. */
function showSliders(member) {
  const prototype = prototypes[chosen];
  const coefficients = [...(member?.picture.coefficients ?? prototype.middle)];
  const ends = prototype.sliders.map(({ low, high }, dimension) =>
    [low, high].map((end) => deformed(prototype, prototype.middle.with(dimension, end))),
  );
  // One framing for every setting, so that only the shape changes as a slider moves.
  const extremes = [deformed(prototype, coefficients), ...ends.flat()];
  const framing = framingOf(...extremes.map(({ points }) => points));
  const stage = view(`Prototype ${chosen}`, () => {
    return { model: deformed(prototype, coefficients), framing };
  });
  const rows = prototype.sliders.map(({ low, high, counts }, dimension) => {
    const name = `Slider ${dimension + 1}`, value = coefficients[dimension];
    const range = { type: "range", min: low, max: high, step: "any", value, "aria-label": name };
    const input = element("input", low < high ? range : { ...range, disabled: "" });
    const output = element("small", {}, hundredths(value));
    input.oninput = () => {
      coefficients[dimension] = input.valueAsNumber;
      output.textContent = hundredths(input.valueAsNumber);
      repaint(stage);
    };
    const [lowest, highest] = ["5th", "95th"].map((percentile, end) =>
      view(`${name} at its ${percentile} percentile`, () => ({ model: ends[dimension][end], framing })),
    );
    const heading = element("div", { class: "heading" }, name, output);
    const track = element("div", {}, heading, histogram(counts), input);
    return element("div", { class: "slider" }, lowest, track, highest);
  });
  byId("chosen-name").textContent = `Prototype ${chosen}`;
  byId("chosen-note").textContent = sliderNote(rows.length, member);
  byId("reset").hidden = !rows.length;
  replaceViews(byId("stage"), stage);
  replaceViews(byId("sliders"), ...rows);
}

function sliderNote(sliderCount, member) {
  if (!sliderCount) return "This library was trained without a basis, so it has no sliders.";
  if (member) return `Set to the coefficients of ${member.name}.`;
  return "Each slider runs from the 5th to the 95th percentile of the members. Bars show where they lie.";
}

function memberCard(member) {
  const { shape, prototype, coefficients, affine } = member.picture;
  const triangles = shape.triangles && unpackIntegers(shape.triangles);
  const original = { ...shape, points: unpack(shape.points), triangles, colours: CLAY };
  const rebuilt = transformed(deformed(prototypes[prototype], coefficients), affine);
  const framing = framingOf(original.points, rebuilt.points);
  const facts = `Prototype ${member.prototype} · error ${thousandths(member.error)} · `;
  const card = element(
    "button",
    { class: "card member" },
    view("The member", () => ({ model: original, framing })),
    view("Its reconstruction", () => ({ model: rebuilt, framing })),
    element("b", {}, member.name),
    element("small", {}, facts, fitOf(member, member.isPoor ? "poor fit " : "fit ")),
  );
  card.onclick = () => {
    if (prototype !== chosen) choose(prototype);
    showSliders(member);
    byId("chosen").scrollIntoView({ behavior: "smooth", block: "nearest" });
  };
  return card;
}

function fitOf({ fit, isPoor }, words = "") {
  return element("span", { class: isPoor ? "poor" : "" }, words + hundredths(fit));
}

function showList(limit) {
  rowLimit = limit;
  const sought = byId("search").value.toLowerCase();
  const found = members.filter(({ name, prototype }) =>
    sought ? name.toLowerCase().includes(sought) : prototype === chosen,
  );
  const rows = found.slice(0, limit).map((member) => {
    const cells = [member.name, number(member.prototype), thousandths(member.error), fitOf(member)];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  });
  const unlisted = contents.memberCount - members.length;
  byId("rows").replaceChildren(...rows);
  byId("more").hidden = rows.length === found.length;
  byId("list-note").textContent =
    `${number(rows.length)} of ${number(found.length)}.` +
    (unlisted ? ` To stay small, this report leaves out ${number(unlisted)} of the best fits.` : "");
}

camera.up = contents.up;
for (const input of byId("up").querySelectorAll("input")) {
  input.checked = input.value === camera.up;
  input.onchange = () => moveCamera({ up: input.value });
}
byId("reset").onclick = () => showSliders();
byId("search").oninput = () => showList(ROWS_AT_ONCE);
byId("more").onclick = () => showList(4 * rowLimit);
showSummary();
showGallery();
choose(bySize[0]);
byId("worst-cards").append(...members.slice(-contents.worstCount).reverse().map(memberCard));
byId("curve").append(contents.curve.length ? trainingChart(contents.curve) : "No loss was recorded.");
