// The sets to start from. A point is {x, y, label}, and a label is -1 or 1.

export const FIELD = { width: 6, height: 4.5 };

/** A point within the field, rounded so that it is short in a URL and in a command. */
export function placed(x, y, label) {
  const within = (value, most) => Math.round(100 * Math.min(Math.max(value, 0), most)) / 100;
  return { x: within(x, FIELD.width), y: within(y, FIELD.height), label };
}

/** Seeded, so that a link shows everyone the same points. */
function scatter(count, spread, centre) {
  let state = 20240;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const noise = () => spread * (uniform() + uniform() + uniform() - 1.5) * 2;
  return Array.from({ length: count }, (_, at) => {
    const label = at % 2 ? 1 : -1;
    const [x, y] = centre(label, at / count);
    return placed(x + noise(), y + noise(), label);
  });
}

function moon(label, along) {
  const [across, up] = [Math.cos(Math.PI * along), Math.sin(Math.PI * along)];
  return [3 + label * (0.75 - 1.5 * across), 2.25 + label * (0.35 - 1.6 * up)];
}

function corner(label, along) {
  const side = along < 0.5 ? -1 : 1;
  return [3 + 1.2 * side, 2.25 + side * label];
}

export const SETS = {
  three: {
    name: "Three points",
    kernel: "linear",
    points: [placed(3, 3, 1), placed(4, 3, 1), placed(1, 1, -1)],
  },
  blobs: {
    name: "Blobs",
    kernel: "linear",
    points: scatter(50, 0.6, (label) => [3 + 0.9 * label, 2.25 + 0.5 * label]),
  },
  moons: { name: "Moons", kernel: "rbf", points: scatter(70, 0.2, moon) },
  xor: { name: "XOR", kernel: "rbf", points: scatter(60, 0.42, corner) },
};
