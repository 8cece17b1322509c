// The histograms over the sliders, and the training curve.

function histogram(counts) {
  const tallest = Math.max(1, ...counts);
  const bars = counts.map((count, bin) =>
    svgElement("rect", { x: bin + 0.06, y: tallest - count, width: 0.88, height: count }),
  );
  const viewBox = `0 0 ${counts.length} ${tallest}`;
  return svgElement("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true }, ...bars);
}

/** Multiples of 1, 2 or 5 times a power of ten: at most eight of them. */
function linearTicks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 7));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => (high - low) / each <= 7);
  const first = Math.ceil(low / step), count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

function logTicks(low, high) {
  if (high / low < 6) return linearTicks(low, high);
  const ticks = [], multiples = high / low > 1000 ? [1] : [1, 2, 5];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
    ticks.push(...multiples.map((each) => each * 10 ** power));
  }
  return ticks.filter((tick) => low <= tick && tick <= high);
}

/** A stage runs from the end of the one before it to its own last point. */
function stagesOf(curve) {
  const stages = [];
  for (const { stage, step } of curve) {
    const last = stages.at(-1);
    if (last?.name === stage) last.stop = step;
    else stages.push({ name: stage, start: last?.stop ?? 0, stop: step });
  }
  return stages;
}

function trainingChart(curve) {
  const [left, right, top, bottom] = [44, 1080, 24, 276];
  const losses = curve.map(({ loss }) => loss * 1000), steps = Math.max(7, curve.at(-1).step);
  const [low, high] = [Math.min(...losses) / 1.15, Math.max(...losses) * 1.15];
  const x = (step) => left + ((right - left) * step) / steps;
  const y = (loss) => bottom - ((bottom - top) * Math.log(loss / low)) / Math.log(high / low);
  const text = (x, y, anchor, words) => svgElement("text", { x, y, "text-anchor": anchor }, words);
  const chart = svgElement("svg", { viewBox: "0 0 1100 300", role: "img", "aria-label": "Loss" });

  stagesOf(curve).forEach(({ name, start, stop }, index) => {
    const width = x(stop) - x(start), band = { x: x(start), y: 0, width, height: bottom };
    const title = svgElement("title", {}, `${name}: steps ${number(start)} to ${number(stop)}`);
    chart.append(svgElement("rect", { ...band, class: index % 2 ? "" : "shaded" }, title));
    const middle = x(start) + width / 2, upright = text(middle + 4, bottom - 6, "start", name);
    upright.setAttribute("transform", `rotate(-90 ${middle + 4} ${bottom - 6})`);
    if (width > 13) chart.append(width > 7 * name.length ? text(middle, 16, "middle", name) : upright);
  });
  for (const tick of logTicks(low, high)) {
    chart.append(svgElement("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }));
    chart.append(text(left - 8, y(tick) + 4, "end", number(tick)));
  }
  for (const tick of linearTicks(0, steps)) {
    chart.append(text(x(tick), bottom + 18, "middle", number(tick)));
  }
  const points = curve.map(({ step }, index) => [x(step), y(losses[index])]);
  const [cx, cy] = points.at(-1);
  chart.append(
    svgElement("polyline", { points: points.join(" ") }),
    svgElement("circle", { cx, cy, r: 3.5 }),
    text(cx, cy - 10, "middle", thousandths(curve.at(-1).loss)),
  );
  return chart;
}
