#include "Dialect/Layer0.h"

using namespace mlir;
using namespace flagtree::rpu;

#include "Layer0Dialect.cpp.inc"
#include "Layer0Enums.cpp.inc"
#define GET_OP_CLASSES
#include "Layer0Ops.cpp.inc"

void RPUDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Layer0Ops.cpp.inc"
      >();
}
