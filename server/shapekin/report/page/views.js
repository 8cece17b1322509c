// Canvases that share one camera. Only those on the screen are painted, a few in each frame.

const FRAME_MILLISECONDS = 14;
const DRAG_PIXELS = 4;
const camera = { up: "y", yaw: -0.6, pitch: 0.35 };
const scenes = new WeakMap();
const visible = new Set();
const stale = new Set(); // In the order in which they will be painted.
let isFrameRequested = false;

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) visible.add(target);
      else visible.delete(target);
      repaint(target);
    }
  },
  { rootMargin: "100px" },
);

/** A canvas that shows `scene()`, a {model, framing}. */
function view(label, scene) {
  const canvas = element("canvas", { role: "img", "aria-label": label, width: 1, height: 1 });
  scenes.set(canvas, scene);
  watcher.observe(canvas);
  canvas.addEventListener("pointerdown", startDrag);
  return canvas;
}

/** Replace what a container holds, and let go of the views that were in it. */
function replaceViews(container, ...children) {
  for (const canvas of container.querySelectorAll("canvas")) {
    watcher.unobserve(canvas);
    visible.delete(canvas);
  }
  container.replaceChildren(...children);
}

function repaint(...canvases) {
  for (const canvas of canvases) stale.add(canvas);
  if (!isFrameRequested) requestAnimationFrame(paintSome);
  isFrameRequested = true;
}

function moveCamera(change) {
  Object.assign(camera, change);
  repaint(...visible);
}

function paintSome() {
  isFrameRequested = false;
  const deadline = performance.now() + FRAME_MILLISECONDS;
  for (const canvas of stale) {
    if (performance.now() > deadline) return repaint();
    stale.delete(canvas);
    if (visible.has(canvas)) paintView(canvas);
  }
}

function paintView(canvas) {
  // The browser scales the picture down, which smooths its edges.
  const size = Math.min(800, Math.max(1, 2 * canvas.clientWidth));
  const { model, framing } = scenes.get(canvas)();
  canvas.width = canvas.height = size;
  canvas.getContext("2d").putImageData(paint(model, framing, camera, size), 0, 0);
}

function startDrag(down) {
  if (down.button) return;
  const canvas = down.currentTarget, { yaw, pitch } = camera, drag = new AbortController();
  const listen = (type, listener) =>
    canvas.addEventListener(type, listener, { signal: drag.signal });
  let hasMoved = false;
  canvas.setPointerCapture(down.pointerId);
  listen("pointermove", ({ clientX, clientY }) => {
    const [across, along] = [clientX - down.clientX, clientY - down.clientY];
    hasMoved ||= Math.hypot(across, along) > DRAG_PIXELS;
    if (!hasMoved) return;
    const tilt = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, pitch + along / 100));
    moveCamera({ yaw: yaw + across / 100, pitch: tilt });
    paintView(canvas); // The one under the pointer never waits its turn.
    stale.delete(canvas);
  });
  // The click that ends a drag must not choose the card around the canvas.
  listen("click", (click) => hasMoved && click.stopPropagation());
  listen("lostpointercapture", () => setTimeout(() => drag.abort()));
}

addEventListener("resize", () => moveCamera({}));
