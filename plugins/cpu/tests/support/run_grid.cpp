// Runs a kernel that is linked in, for a processor that is only emulated.
//
//   run_grid MEMORY_FILE SCRATCH_BYTES X Y Z ARGUMENT...
//
// An argument is the bits of its slot, or `@` and an offset into the file.

#include "Runtime/KernelABI.h"

#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <type_traits>
#include <unistd.h>
#include <vector>

using namespace flagtree::cpu;

extern "C" {
std::remove_pointer_t<KernelFunction> flagtree_kernel;

void flagtree_read_window(const WindowRecord *window, void *tile,
                          int64_t skip) {
  readWindow(window, tile, skip);
}
void flagtree_write_window(const WindowRecord *window, void *tile,
                           int64_t skip) {
  writeWindow(window, tile, skip);
}
void flagtree_share_loop(LoopFunction loop, const void *context,
                         int64_t iterations, int64_t) {
  loop(context, 0, iterations);
}
bool flagtree_keep_running() { return true; }
void flagtree_memmove(void *to, const void *from, size_t bytes) {
  std::memmove(to, from, bytes);
}
}

int main(int count, char **words) {
  auto read = [](const char *word) { return std::strtoull(word, nullptr, 10); };
  int file = open(words[1], O_RDWR);
  void *memory = mmap(nullptr, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE,
                      MAP_SHARED, file, 0);
  void *scratch =
      std::aligned_alloc(kScratchAlignment, read(words[2]) + kScratchAlignment);
  uint32_t sizeX = read(words[3]), sizeY = read(words[4]),
           sizeZ = read(words[5]);
  std::vector<uint64_t> slots;
  for (int i = 6; i < count; ++i)
    slots.push_back(words[i][0] == '@' ? uint64_t(memory) + read(words[i] + 1)
                                       : read(words[i]));
  for (uint32_t z = 0; z < sizeZ; ++z)
    for (uint32_t y = 0; y < sizeY; ++y)
      for (uint32_t x = 0; x < sizeX; ++x)
        if (flagtree_kernel(slots.data(), scratch, sizeX, sizeY, sizeZ, x, y,
                            z))
          return 1;
}
