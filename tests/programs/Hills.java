// Hills, for pytest-goldenhash. docs/programs.md has the protocol.
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.math.BigInteger;

public class Hills {
  static final byte AIR = 0, STONE = 1, GRASS = 2, WATER = 3;
  static final int HEIGHT = 32, SEA_LEVEL = 12;
  static final String LAYOUT =
      "{\"$chunk\": {\"min_y\": 48, \"blocks\": {\"$array\": \"u8\", \"shape\": [16, 32, 16],"
          + " \"palette\": [\"minecraft:air\", \"minecraft:stone\", \"minecraft:grass_block\","
          + " \"minecraft:water\"]}}}";

  static int ridge(long at, int period) {
    return Math.abs(Math.floorMod(at, period) - period / 2);
  }

  static byte[] generate(BigInteger seed, int cx, int cz) {
    int shift = seed.mod(BigInteger.valueOf(1000)).intValue();
    byte[] blocks = new byte[16 * HEIGHT * 16];
    for (int x = 0; x < 16; x++)
      for (int z = 0; z < 16; z++) {
        long wx = cx * 16 + x + shift, wz = cz * 16 + z;
        int ground = 4 + (ridge(wx + wz, 74) + ridge(wx - 2 * wz, 46)) / 3;
        for (int y = 0; y < HEIGHT; y++)
          blocks[(x * HEIGHT + y) * 16 + z] =
              y < ground ? STONE : y == ground ? GRASS : y <= SEA_LEVEL ? WATER : AIR;
      }
    return blocks;
  }

  static void reply(String json, byte[] raw) throws IOException {
    System.out.write(("reply " + json.getBytes(UTF_8).length + " " + raw.length + "\n" + json).getBytes(UTF_8));
    System.out.write(raw);
    System.out.flush();
  }

  public static void main(String[] args) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    BigInteger seed = BigInteger.ZERO; // A long would not hold every seed.
    System.out.println("goldenhash 1 world reseed");
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split(" ");
      if (words[0].equals("seed")) seed = new BigInteger(words[1]);
      if (words[0].equals("chunk"))
        reply(LAYOUT, generate(seed, Integer.parseInt(words[1]), Integer.parseInt(words[2])));
    }
  }
}
