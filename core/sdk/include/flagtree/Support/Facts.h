// What passes find out and a launcher must know. The module holds it.

#ifndef FLAGTREE_SUPPORT_FACTS_H
#define FLAGTREE_SUPPORT_FACTS_H

#include "flagtree/Support/Queries.h"

namespace flagtree {

/// `value` is made of integers, strings, arrays and dictionaries.
void recordFact(mlir::Operation *kernel, llvm::StringRef name,
                mlir::Attribute value);
void recordFact(mlir::Operation *kernel, llvm::StringRef name, int64_t number);

/// The fact `name` of the module around `op`, or null.
mlir::Attribute getFact(mlir::Operation *op, llvm::StringRef name);

/// Adds `value` to the array `name`, and returns its index there.
int64_t appendFact(mlir::Operation *op, llvm::StringRef name,
                   mlir::Attribute value);

/// Records the source lines of the operations that match, in their order.
void recordLines(mlir::Operation *kernel, llvm::StringRef name,
                 OpPredicate matches);

/// Removes the facts from `module`, and returns them as JSON.
std::string takeFacts(mlir::Operation *module);

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_FACTS_H
