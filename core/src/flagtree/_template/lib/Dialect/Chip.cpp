#include "Passes/Passes.h"

#include "ChipDialect.cpp.inc"
#define GET_OP_CLASSES
#include "ChipOps.cpp.inc"

void flagtree::vendor::ChipDialect::initialize() {
  addOperations<CopyInOp, CopyOutOp>();
}
