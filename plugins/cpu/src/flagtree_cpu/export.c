// Starts exported kernels, through the runtime that is copied beside them.

#include "export.h"

// `libflagtree_cpu.so.1`. plugins/cpu/lib/Exported.cpp describes it.
const char *flagtree_cpu_launch(void **loaded, const char *name,
                                const void *code, size_t size,
                                const char *features, int64_t scratch_bytes,
                                const uint32_t grid[3], const uint64_t *slots);

const char *flagtree_start(struct flagtree_binary *binary, void *stream,
                           const uint32_t grid[3], uint64_t *slots,
                           unsigned count) {
  return flagtree_cpu_launch(&binary->loaded, binary->name, binary->code,
                             binary->end - binary->code, binary->text,
                             binary->settings[0], grid, slots);
}
