#include "flagtree/Python/Compiler.h"
#include "flagtree/Plugin.h"
#include "flagtree/Support/Facts.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
namespace py = pybind11;

static const DialectRegistry &getRegistry() {
  static const DialectRegistry *registry = [] {
    auto *dialects = new DialectRegistry();
    flagtree::registerPlugin(*dialects);
    return dialects;
  }();
  return *registry;
}

void flagtree::raiseError(const char *name, const std::string &message) {
  py::object text = py::bytes(message).attr("decode")("utf-8", "replace");
  py::set_error(py::module_::import("flagtree").attr(name), text);
  throw py::error_already_set();
}

/// Prints the IR before each pass, as Triton's own passes do: for all kernels
/// if `MLIR_ENABLE_DUMP` is on, or for the one that it names.
static std::unique_ptr<llvm::raw_fd_ostream> dumpIfAsked(PassManager &passes,
                                                         ModuleOp module) {
  StringRef wanted = StringRef(std::getenv("MLIR_ENABLE_DUMP")).trim(),
            path = std::getenv("MLIR_DUMP_PATH");
  if (wanted.empty() ||
      !(llvm::is_contained({"1", "on", "true"}, wanted.lower()) ||
        module.lookupSymbol(wanted)))
    return nullptr;
  std::error_code error;
  // Triton keeps its own file open, and would write over what we add to it.
  auto file = path.empty() ? nullptr
                           : std::make_unique<llvm::raw_fd_ostream>(
                                 path.str() + ".flagtree", error,
                                 llvm::sys::fs::OF_Append);
  if (error)
    throw std::runtime_error("cannot write beside MLIR_DUMP_PATH: " +
                             error.message());
  passes.enableIRPrinting([](Pass *, Operation *) { return true; }, nullptr,
                          /*printModuleScope=*/true,
                          /*printAfterOnlyOnChange=*/false,
                          /*printAfterOnlyOnFailure=*/false,
                          file ? *file : llvm::errs());
  return file;
}

/// `finish` also gets the remarks.
static std::string
compile(const std::string &text, const std::string &pipeline,
        const DialectRegistry &dialects,
        function_ref<std::string(ModuleOp, ArrayRef<Attribute>)> finish) {
  using namespace flagtree;
  std::string result, errors;
  {
    py::gil_scoped_release release;
    SetVector<Attribute> remarks;
    // A context's own threads would not survive a fork.
    MLIRContext context(dialects, MLIRContext::Threading::DISABLED);
    collectRemarks(context, remarks);
    context.printOpOnDiagnostic(false);
    llvm::raw_string_ostream log(errors);
    ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
        log << describeLocation(diagnostic.getLocation()) << ": " << diagnostic
            << '\n';
    });
    PassManager passes(&context, ModuleOp::getOperationName(),
                       PassManager::Nesting::Implicit);
    OwningOpRef<ModuleOp> module =
        parseSourceString<ModuleOp>(text, &context, "<IR text>");
    auto dump = module ? dumpIfAsked(passes, *module) : nullptr;
    if (module && succeeded(parsePassPipeline(pipeline, passes, log)) &&
        succeeded(passes.run(*module)))
      result = finish(*module, remarks.getArrayRef());
    else if (errors.empty())
      log << "a pass failed in '" << pipeline << "'";
  }
  if (!errors.empty())
    raiseError("CompileError", StringRef(errors).rtrim().str());
  return result;
}

std::string
flagtree::compileText(const std::string &text, const std::string &pipeline,
                      const std::function<std::string(ModuleOp)> &finish) {
  return compile(text, pipeline, getRegistry(),
                 [&](ModuleOp module, auto) { return finish(module); });
}

std::string flagtree::printModule(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
  return text;
}

void flagtree::bindCompiler(py::module_ &module) {
  module.def("run_passes",
             [](const std::string &text, const std::string &pipeline) {
               return compileText(text, pipeline, printModule);
             });
}

void flagtree::bindLowering(py::module_ &module, const char *name,
                            std::string (*print)(ModuleOp),
                            const DialectRegistry *dialects) {
  module.def(name, [=](const std::string &text, const std::string &pipeline) {
    const DialectRegistry &own = getRegistry();
    std::string facts;
    std::string lowered =
        compile(text, pipeline, dialects ? *dialects : own,
                [&](ModuleOp result, ArrayRef<Attribute> remarks) {
                  for (Attribute remark : remarks)
                    appendFact(result, "remarks", remark);
                  facts = takeFacts(result);
                  return print(result);
                });
    return py::make_tuple(lowered, facts);
  });
}
