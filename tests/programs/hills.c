// Hills, for pytest-goldenhash. docs/programs.md has the protocol.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

enum { AIR, STONE, GRASS, WATER };
enum { HEIGHT = 32, SEA_LEVEL = 12 };

static const char LAYOUT[] =
    "{\"$chunk\": {\"min_y\": 48, \"blocks\": {\"$array\": \"u8\", \"shape\": [16, 32, 16],"
    " \"palette\": [\"minecraft:air\", \"minecraft:stone\", \"minecraft:grass_block\","
    " \"minecraft:water\"]}}}";

static int ridge(long long at, int period) { return abs((int)((at % period + period) % period) - period / 2); }

static void generate(long long seed, int cx, int cz, uint8_t blocks[16][HEIGHT][16]) {
  for (int x = 0; x < 16; x++)
    for (int z = 0; z < 16; z++) {
      long long wx = cx * 16 + x + seed % 1000, wz = cz * 16 + z;
      int ground = 4 + (ridge(wx + wz, 74) + ridge(wx - 2 * wz, 46)) / 3;
      for (int y = 0; y < HEIGHT; y++)
        blocks[x][y][z] = y < ground ? STONE : y == ground ? GRASS : y <= SEA_LEVEL ? WATER : AIR;
    }
}

int main(void) {
  static uint8_t blocks[16][HEIGHT][16];
  long long seed = 0;
  int cx, cz;
  char line[256];
#ifdef _WIN32
  _setmode(_fileno(stdout), _O_BINARY);
#endif
  printf("goldenhash 1 world\n");
  while (fflush(stdout), fgets(line, sizeof line, stdin)) {
    sscanf(line, "seed %lld", &seed);
    if (sscanf(line, "chunk %d %d", &cx, &cz) == 2) {
      generate(seed, cx, cz, blocks);
      printf("reply %zu %zu\n%s", sizeof LAYOUT - 1, sizeof blocks, LAYOUT);
      fwrite(blocks, 1, sizeof blocks, stdout);
    }
  }
}
