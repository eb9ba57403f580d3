#ifndef FLAGTREE_CPU_RUNTIME_LIBDEVICE_H
#define FLAGTREE_CPU_RUNTIME_LIBDEVICE_H

#include "llvm/ADT/StringRef.h"

namespace flagtree::cpu {

/// The scalar implementation of the libdevice function `__nv_<name>`, with the
/// same C signature, or null.
void *findLibdeviceFunction(llvm::StringRef name);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_LIBDEVICE_H
