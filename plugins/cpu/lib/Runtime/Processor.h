#ifndef FLAGTREE_CPU_RUNTIME_PROCESSOR_H
#define FLAGTREE_CPU_RUNTIME_PROCESSOR_H

#include "llvm/ADT/StringSet.h"

namespace flagtree::cpu {

/// What this process can use, by LLVM's names.
const llvm::StringSet<> &getHostFeatures();

/// The routine of `Dots/Routines.h` with this name, or null on another machine.
void *findDot(llvm::StringRef name);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_PROCESSOR_H
