// Functions of `f32` on vectors, beyond those that the SDK expands.

#ifndef FLAGTREE_CPU_SUPPORT_FUNCTIONS_H
#define FLAGTREE_CPU_SUPPORT_FUNCTIONS_H

#include "flagtree/Support/Builders.h"

namespace flagtree::cpu {

/// A result, which is right except in the lanes that are `isHard`, if given.
struct Attempt {
  mlir::Value result, isHard;
};

/// `name` is a function's name in C, without the `f`.
std::optional<Attempt> attemptFunction(llvm::StringRef name,
                                       llvm::ArrayRef<Expr> inputs);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SUPPORT_FUNCTIONS_H
