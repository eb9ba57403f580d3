// What passes tell `flagtree explain`, through MLIR's remarks. A topic is a
// word or two for the decision, such as "tma" or "block copy". Texts are
// phrases for a Triton user, without a capital letter or a full stop.

#ifndef FLAGTREE_SUPPORT_REMARKS_H
#define FLAGTREE_SUPPORT_REMARKS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"
#include "llvm/ADT/SetVector.h"

namespace flagtree {

/// Says what was done with the kernel's line at `location`.
void remarkDone(mlir::Location location, llvm::StringRef topic,
                const llvm::Twine &what);

/// Says why something was not done, and what the user could change, if
/// anything.
void remarkDeclined(mlir::Location location, llvm::StringRef topic,
                    const llvm::Twine &why, const llvm::Twine &advice = "");

/// From now on, adds each distinct remark in `context` to `remarks`, which must
/// outlive it. Each is a dictionary of `place`, `topic`, `status` ("done" or
/// "declined"), `message` and `advice`.
void collectRemarks(mlir::MLIRContext &context,
                    llvm::SetVector<mlir::Attribute> &remarks);

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_REMARKS_H
