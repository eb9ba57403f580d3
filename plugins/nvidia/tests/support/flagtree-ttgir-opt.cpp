// `flagtree-opt` for TritonGPU IR, whose dialects exclude those of TTIR.

#include "Dialect/TTGIR.h"
#include "flagtree/Plugin.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry ttir, ttgir;
  flagtree::registerPlugin(ttir);
  flagtree::ttg::registerTTGIRDialects(ttgir);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "FlagTree pass driver\n", ttgir));
}
