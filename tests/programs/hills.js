// Hills, for pytest-goldenhash. docs/programs.md has the protocol.
const [AIR, STONE, GRASS, WATER] = [0, 1, 2, 3];
const HEIGHT = 32, SEA_LEVEL = 12;
const palette = ["air", "stone", "grass_block", "water"].map((name) => `minecraft:${name}`);

const ridge = (at, period) => Math.abs((((at % period) + period) % period) - period / 2);

function generate(seed, cx, cz) {
  const blocks = new Uint8Array(16 * HEIGHT * 16);
  for (let x = 0; x < 16; x++)
    for (let z = 0; z < 16; z++) {
      const wx = cx * 16 + x + Number(((seed % 1000n) + 1000n) % 1000n), wz = cz * 16 + z;
      const ground = 4 + Math.floor((ridge(wx + wz, 74) + ridge(wx - 2 * wz, 46)) / 3);
      for (let y = 0; y < HEIGHT; y++)
        blocks[(x * HEIGHT + y) * 16 + z] =
          y < ground ? STONE : y === ground ? GRASS : y <= SEA_LEVEL ? WATER : AIR;
    }
  return blocks;
}

function reply(value, raw) {
  const json = JSON.stringify(value);
  process.stdout.write(`reply ${Buffer.byteLength(json)} ${raw.byteLength}\n${json}`);
  process.stdout.write(raw);
}

let seed;
console.log("goldenhash 1 world reseed");
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const [request, a, b] = line.split(" ");
  if (request === "seed") seed = BigInt(a);
  if (request === "chunk") {
    const blocks = { $array: "u8", shape: [16, HEIGHT, 16], palette };
    reply({ $chunk: { min_y: 48, blocks } }, generate(seed, Number(a), Number(b)));
  }
});
