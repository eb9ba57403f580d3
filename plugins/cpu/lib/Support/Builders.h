// Builders of vectors, and of calls into the runtime.

#ifndef FLAGTREE_CPU_SUPPORT_BUILDERS_H
#define FLAGTREE_CPU_SUPPORT_BUILDERS_H

#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Queries.h"

namespace flagtree::cpu {

/// 1 for a scalar.
int64_t getLanes(mlir::Value value);

/// A vector of `element`, or for one lane, `element` itself.
mlir::Type getLanesType(mlir::Type element, int64_t lanes);

/// Repeats a scalar in `lanes` lanes. A vector is returned as it is.
mlir::Value spread(Builder &b, mlir::Value value, int64_t lanes);

/// The same integer, of which LLVM knows nothing. Each mask of a vector access
/// must depend on one: with AVX2, LLVM 22 may take a half of a mask that it has
/// found to be false for true, and read memory where it should pad.
Expr hide(Expr integer);

/// Calls a function of the runtime, declaring it on first use. Returns its
/// result, if it has a type for one.
mlir::Value callRuntime(Builder &b, const llvm::Twine &name,
                        mlir::ValueRange arguments, mlir::Type result = {});

/// A pointer to a constant C string.
mlir::Value createString(Builder &b, llvm::StringRef text);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SUPPORT_BUILDERS_H
