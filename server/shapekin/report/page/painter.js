// A small depth-buffer renderer for beads and triangles. The pictures are small, so it is quick
// enough, and unlike WebGL it works without a graphics driver and for any number of canvases.
//
// A model is {points, triangles} or {points, radius}, with colours: RGB for each point, or one RGB
// for all. A framing is {centre, reach}: the ball that fills the picture.

const LIGHT = [-0.38, 0.62, 0.69]; // Right, up and towards the viewer.
const EMPTY = -1e9;

/** The rows that take a point to the viewer's right, up and front. */
function viewAxes({ up, yaw, pitch }) {
  const [sinYaw, cosYaw] = [Math.sin(yaw), Math.cos(yaw)];
  const [sinPitch, cosPitch] = [Math.sin(pitch), Math.cos(pitch)];
  const rows = [
    [cosYaw, 0, sinYaw],
    [sinPitch * sinYaw, cosPitch, -sinPitch * cosYaw],
    [-cosPitch * sinYaw, sinPitch, cosPitch * cosYaw],
  ];
  return up === "y" ? rows : rows.map(([x, y, z]) => [x, -z, y]);
}

/** The smallest ball around the middle of the clouds' box that holds them all. */
function framingOf(...clouds) {
  const [low, high] = [Infinity, -Infinity].map((far) => [far, far, far]);
  for (const points of clouds) {
    points.forEach((value, at) => {
      low[at % 3] = Math.min(low[at % 3], value);
      high[at % 3] = Math.max(high[at % 3], value);
    });
  }
  const centre = low.map((value, axis) => (value + high[axis]) / 2);
  let squared = 1e-12;
  for (const points of clouds) {
    for (let at = 0; at < points.length; at += 3) {
      const x = points[at] - centre[0], y = points[at + 1] - centre[1];
      const z = points[at + 2] - centre[2];
      squared = Math.max(squared, x * x + y * y + z * z);
    }
  }
  return { centre, reach: Math.sqrt(squared) * 1.08 };
}

/** Square ImageData with a clear background. */
function paint(model, { centre, reach }, camera, size) {
  const scale = size / 2 / reach;
  const placed = new Float32Array(model.points.length); // Column, row and nearness, in pixels.
  viewAxes(camera).forEach(([a, b, c], axis) => {
    const factor = axis === 1 ? -scale : scale;
    const offset = size / 2 - factor * (a * centre[0] + b * centre[1] + c * centre[2]);
    for (let at = 0, points = model.points; at < points.length; at += 3) {
      placed[at + axis] = offset + factor * (a * points[at] + b * points[at + 1] + c * points[at + 2]);
    }
  });
  const image = new ImageData(size, size);
  const target = { size, pixels: image.data, depths: new Float32Array(size * size).fill(EMPTY) };
  if (model.triangles) paintTriangles(target, placed, model.triangles, model.colours);
  else paintBeads(target, placed, Math.max(0.8, model.radius * scale), model.colours);
  shadeHollows(target);
  return image;
}

function brightness(right, up, front) {
  return 0.56 + 0.5 * Math.max(0, right * LIGHT[0] + up * LIGHT[1] + front * LIGHT[2]);
}

function plot({ pixels, depths }, pixel, depth, colours, colour, light) {
  depths[pixel] = depth;
  pixels[4 * pixel] = colours[colour] * light;
  pixels[4 * pixel + 1] = colours[colour + 1] * light;
  pixels[4 * pixel + 2] = colours[colour + 2] * light;
  pixels[4 * pixel + 3] = 255;
}

function paintBeads(target, placed, radius, colours) {
  const { size, depths } = target;
  for (let at = 0; at < placed.length; at += 3) {
    const x = placed[at], y = placed[at + 1], z = placed[at + 2];
    const left = Math.max(0, Math.ceil(x - radius)), right = Math.min(size - 1, x + radius);
    const top = Math.max(0, Math.ceil(y - radius)), bottom = Math.min(size - 1, y + radius);
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) {
        const pixel = row * size + column;
        if (z + radius <= depths[pixel]) continue;
        const across = (column - x) / radius, up = (y - row) / radius;
        const squared = 1 - across * across - up * up;
        if (squared < 0) continue;
        const front = Math.sqrt(squared), depth = z + front * radius;
        if (depth <= depths[pixel]) continue;
        plot(target, pixel, depth, colours, at % colours.length, brightness(across, up, front));
      }
    }
  }
}

function paintTriangles(target, placed, triangles, colours) {
  const { size, depths } = target;
  for (let at = 0; at < triangles.length; at += 3) {
    const a = 3 * triangles[at], b = 3 * triangles[at + 1], c = 3 * triangles[at + 2];
    const x = placed[a], y = placed[a + 1], z = placed[a + 2];
    const ux = placed[b] - x, uy = placed[b + 1] - y, uz = placed[b + 2] - z;
    const vx = placed[c] - x, vy = placed[c + 1] - y, vz = placed[c + 2] - z;
    const nx = uy * vz - uz * vy, ny = uz * vx - ux * vz, area = ux * vy - uy * vx;
    if (!area) continue;
    // Both sides are lit, since artists' meshes are often inside out.
    const length = Math.sign(area) * Math.hypot(nx, ny, area);
    const light = brightness(nx / length, -ny / length, area / length);
    const left = Math.max(0, Math.ceil(x + Math.min(0, ux, vx)));
    const right = Math.min(size - 1, x + Math.max(0, ux, vx));
    const top = Math.max(0, Math.ceil(y + Math.min(0, uy, vy)));
    const bottom = Math.min(size - 1, y + Math.max(0, uy, vy));
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) {
        const u = ((column - x) * vy - (row - y) * vx) / area;
        const v = ((row - y) * ux - (column - x) * uy) / area;
        if (u < -1e-5 || v < -1e-5 || u + v > 1 + 1e-5) continue;
        const pixel = row * size + column, depth = z + u * uz + v * vz;
        if (depth > depths[pixel]) plot(target, pixel, depth, colours, 0, light);
      }
    }
  }
}

/** Darken what lies behind its surroundings, so that a leg stands out from the one beyond it. */
function shadeHollows({ size, pixels, depths }) {
  const near = Math.ceil(size / 110), far = 3 * near, deepest = size / 12;
  const offsets = [near, near * size, far * (size + 1), far * (size - 1)];
  for (let pixel = offsets[2]; pixel < depths.length - offsets[2]; pixel++) {
    const depth = depths[pixel];
    if (depth === EMPTY) continue;
    let hollow = 0;
    for (let at = 0; at < offsets.length; at++) {
      // Opposite neighbours cancel on a plane, however it slopes.
      const one = Math.max(-deepest / 4, depths[pixel - offsets[at]] - depth);
      const other = Math.max(-deepest / 4, depths[pixel + offsets[at]] - depth);
      hollow += Math.max(0, Math.min(deepest, one + other));
    }
    const light = 1 - (0.11 * hollow) / deepest;
    for (let channel = 0; channel < 3; channel++) pixels[4 * pixel + channel] *= light;
  }
}
