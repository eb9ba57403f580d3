// Chooses among the binaries of an exported kernel. A plugin starts them.

#ifndef FLAGTREE_EXPORT_H
#define FLAGTREE_EXPORT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// What a binary assumes of one argument. If that is a constant in the binary,
// `divisor` is 0, and the argument must be 1.
struct flagtree_need {
  unsigned argument;
  uint64_t divisor;
};

struct flagtree_binary {
  const char *name;
  const unsigned char *code, *end;
  // From the plugin's `Export.describe`.
  const char *text;
  int64_t settings[4];
  unsigned need_count;
  const struct flagtree_need *needs;
  // For the plugin. It is null at first, and threads share it.
  void *loaded;
};

// Launches a grid that is not empty. Each argument is in the first bytes of its
// slot. Returns null, or a message that lasts until the thread's next call.
const char *flagtree_start(struct flagtree_binary *binary, void *stream,
                           const uint32_t grid[3], uint64_t *slots,
                           unsigned count);

#define FLAGTREE_SLOT(value)                                                   \
  (*(uint64_t *)memcpy(&(uint64_t){0}, &(value), sizeof(value)))

// An assembler file beside this one defines both symbols.
#define FLAGTREE_CODE(name)                                                    \
  __attribute__((visibility("hidden"))) extern const unsigned char name[],     \
      name##_end[]

static inline int flagtree_suits(const struct flagtree_binary *binary,
                                 const uint64_t *slots) {
  for (unsigned i = 0; i < binary->need_count; ++i) {
    struct flagtree_need need = binary->needs[i];
    uint64_t value = slots[need.argument];
    if (need.divisor ? value % need.divisor != 0 : value != 1)
      return 0;
  }
  return 1;
}

// `binaries` has the fastest first, and each one's needs are in order.
static inline const char *flagtree_launch(struct flagtree_binary *binaries,
                                          unsigned binary_count, void *stream,
                                          const uint32_t grid[3],
                                          uint64_t *slots, unsigned count) {
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0)
    return NULL;
  for (struct flagtree_binary *each = binaries; each < binaries + binary_count;
       ++each) {
    if (!flagtree_suits(each, slots))
      continue;
    for (unsigned i = each->need_count; i-- > 0;) {
      unsigned place = each->needs[i].argument;
      if (each->needs[i].divisor == 0)
        memmove(slots + place, slots + place + 1,
                (--count - place) * sizeof *slots);
    }
    return flagtree_start(each, stream, grid, slots, count);
  }
  return "no exported binary of this kernel suits these arguments";
}

#endif // FLAGTREE_EXPORT_H
