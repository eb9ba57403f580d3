#include "Dialect/Vendor.h"

using namespace mlir;
using namespace flagtree::ascend;

#define GET_OP_CLASSES
#include "VendorOps.cpp.inc"

namespace {
#define FLAGTREE_DEFINE_DIALECT(CLASS, NAME, ...)                              \
  struct CLASS : Dialect {                                                     \
    MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CLASS)                        \
    static StringRef getDialectNamespace() { return NAME; }                    \
    explicit CLASS(MLIRContext *context)                                       \
        : Dialect(NAME, context, TypeID::get<CLASS>()) {                       \
      addOperations<__VA_ARGS__>();                                            \
    }                                                                          \
  }
FLAGTREE_DEFINE_DIALECT(Bufferization, "bufferization", ToTensorOp, ToMemrefOp,
                        MaterializeOp);
FLAGTREE_DEFINE_DIALECT(Annotation, "annotation", MarkOp);
FLAGTREE_DEFINE_DIALECT(HFusion, "hfusion", PickOp);
FLAGTREE_DEFINE_DIALECT(HIVM, "hivm", SubBlockOp, MeetOp);
#undef FLAGTREE_DEFINE_DIALECT
} // namespace

void flagtree::ascend::registerVendorDialects(DialectRegistry &registry) {
  registry.insert<memref::MemRefDialect, Annotation, Bufferization, HFusion,
                  HIVM>();
}
