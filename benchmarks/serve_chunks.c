// Serves chunks that are already generated. Its file holds the JSON's length, the JSON, and 289 chunks.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 2 * (16 * 384 * 16 + 4 * 96 * 4) };

int main(int argc, char **argv) {
  int file = open(argv[1], O_RDONLY), length, cx, cz;
  char line[99], *data = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  memcpy(&length, data, 4);
  printf("goldenhash 1 world\n");
  while (fflush(stdout), fgets(line, sizeof line, stdin))
    if (sscanf(line, "chunk %d %d", &cx, &cz) == 2) {
      printf("reply %d %d\n%.*s", length, SIZE, length, data + 4);
      fwrite(data + 4 + length + (long)SIZE * ((cx + 8) * 17 + cz + 8), 1, SIZE, stdout);
    }
}
