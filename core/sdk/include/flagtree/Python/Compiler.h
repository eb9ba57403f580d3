#ifndef FLAGTREE_PYTHON_COMPILER_H
#define FLAGTREE_PYTHON_COMPILER_H

#include <functional>
#include <pybind11/pybind11.h>
#include <string>

namespace mlir {
class DialectRegistry;
class ModuleOp;
} // namespace mlir

namespace flagtree {

/// Parses `text` and runs `pipeline` on it, without the GIL. Returns what
/// `finish` makes of the result. Any error that was reported on the way is
/// raised as `flagtree.CompileError`, with the kernel's file and line.
std::string
compileText(const std::string &text, const std::string &pipeline,
            const std::function<std::string(mlir::ModuleOp)> &finish);

/// The text of `module`, with source locations.
std::string printModule(mlir::ModuleOp module);

/// Adds `run_passes(text, pipeline) -> text` to a plugin's module, for a
/// plugin whose passes record no facts.
void bindCompiler(pybind11::module_ &module);

/// Adds `name(text, pipeline)`, which returns what `print` makes of the result,
/// and as JSON the facts that the passes recorded, with their `remarks`. The
/// text is read with `dialects`, or else with those of `registerPlugin`.
void bindLowering(pybind11::module_ &module, const char *name,
                  std::string (*print)(mlir::ModuleOp) = printModule,
                  const mlir::DialectRegistry *dialects = nullptr);

/// Raises the exception class `name` of the `flagtree` package.
[[noreturn]] void raiseError(const char *name, const std::string &message);

} // namespace flagtree

#endif // FLAGTREE_PYTHON_COMPILER_H
