#ifndef FLAGTREE_NVIDIA_DIALECT_TTGIR_H
#define FLAGTREE_NVIDIA_DIALECT_TTGIR_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "TTGIRDialect.h.inc"
#define GET_ATTRDEF_CLASSES
#include "TTGIRAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "TTGIRTypes.h.inc"

namespace flagtree::ttg {

/// These exclude the dialects of TTIR.
void registerTTGIRDialects(mlir::DialectRegistry &registry);

/// Whether `op` is not null, and has one of `names`.
template <typename... Names> bool is(mlir::Operation *op, Names... names) {
  return op && ((op->getName().getStringRef() == names) || ...);
}

mlir::Operation *create(mlir::ImplicitLocOpBuilder &b, llvm::StringRef name,
                        mlir::TypeRange results, mlir::ValueRange operands,
                        llvm::ArrayRef<mlir::NamedAttribute> attributes = {});

/// The layout of a tensor, a view of shared memory or a descriptor, or null.
LayoutAttr getLayout(mlir::Type type);

/// `type` with another layout, if it is a tensor.
mlir::Type withLayout(mlir::Type type, mlir::Attribute layout);

/// Spreads `shape` over `warps`, with `vector` neighbours along `dim` in each
/// thread.
LayoutAttr getBlockedLayout(mlir::MLIRContext *context,
                            llvm::ArrayRef<int64_t> shape, int64_t dim,
                            int64_t vector, int64_t warps);

/// A mutable view of shared memory.
MemDescType getSharedType(llvm::ArrayRef<int64_t> shape, mlir::Type element,
                          LayoutAttr layout);

/// The layout in shared memory that wgmma and TMA use.
LayoutAttr getSwizzledLayout(mlir::Type element, int64_t swizzleBytes,
                             bool isTransposed);
/// The width of its swizzle, or 0 for any other layout.
int64_t getSwizzleBytes(LayoutAttr layout);
bool isTransposed(LayoutAttr layout);

/// Row-major order in shared memory.
LayoutAttr getPlainLayout(mlir::MLIRContext *context, int64_t rank);

} // namespace flagtree::ttg

#endif // FLAGTREE_NVIDIA_DIALECT_TTGIR_H
