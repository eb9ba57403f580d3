// What passes find out and a launcher must know. The module holds it.

#ifndef FLAGTREE_SUPPORT_FACTS_H
#define FLAGTREE_SUPPORT_FACTS_H

#include "mlir/IR/Operation.h"

namespace flagtree {

/// `value` is made of integers, strings, arrays and dictionaries.
void recordFact(mlir::Operation *kernel, llvm::StringRef name,
                mlir::Attribute value);

/// Removes the facts from `module`, and returns them as JSON.
std::string takeFacts(mlir::Operation *module);

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_FACTS_H
