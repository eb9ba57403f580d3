// `mlir-opt` with the passes of one plugin and of the SDK parts that it links.

#include "flagtree/Plugin.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  flagtree::registerPlugin(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "FlagTree pass driver\n", registry));
}
