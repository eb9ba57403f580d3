// Builders for the passes that instrument a kernel.

#ifndef FLAGTREE_CPU_SUPPORT_OBSERVATIONS_H
#define FLAGTREE_CPU_SUPPORT_OBSERVATIONS_H

#include "Sanitizer/Events.h"
#include "flagtree/Dialect/Tile/Tile.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Facts.h"
#include "flagtree/Support/Rewriting.h"

namespace flagtree::cpu {

/// Adds `op` to the fact `list`, and returns its number there.
inline int64_t addSite(mlir::Operation *op, llvm::StringRef list,
                       llvm::StringRef kind, llvm::ArrayRef<int64_t> shape,
                       mlir::NamedAttrList fields = {}) {
  mlir::Builder b(op->getContext());
  fields.set("place", b.getStringAttr(describeLocation(op->getLoc())));
  fields.set("kind", b.getStringAttr(kind));
  fields.set("shape", b.getI64ArrayAttr(shape));
  return appendFact(op, list, fields.getDictionary(op->getContext()));
}

/// Returns the answer, if there is a type for one.
inline mlir::Value observe(Builder &b, Event event, int64_t site,
                           mlir::ValueRange values, mlir::Type answer = {}) {
  Values all{i64(b, int64_t(event)), i64(b, site)};
  llvm::append_range(all, values);
  return tile::ObserveOp::create(b, answer, all).getAnswer();
}

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SUPPORT_OBSERVATIONS_H
