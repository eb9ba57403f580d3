#include <random>

/// LLVM draws random names with this, which glibc has only from 2.36. The
/// linker's `--wrap` sends it here, so that a library loads on glibc 2.34.
extern "C" uint32_t __wrap_arc4random() { return std::random_device()(); }
