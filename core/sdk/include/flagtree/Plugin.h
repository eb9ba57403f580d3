#ifndef FLAGTREE_PLUGIN_H
#define FLAGTREE_PLUGIN_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace flagtree {

/// Defined by each plugin: registers its passes, and adds the dialects that it
/// reads. Its Python module and its `flagtree-opt` each call this once.
void registerPlugin(mlir::DialectRegistry &registry);

} // namespace flagtree

#endif // FLAGTREE_PLUGIN_H
