#ifndef FLAGTREE_ASCEND_RUNTIME_ARGUMENTS_H
#define FLAGTREE_ASCEND_RUNTIME_ARGUMENTS_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <array>
#include <vector>

namespace flagtree::ascend {

/// What a launch passes beside the kernel's own arguments. The compiler, the
/// launcher and the simulation all take the order from here. The vendor's
/// compiler puts one more address first, for synchronisation between cores.
template <typename T> struct AddedArguments {
  T lock, workspace, spill, mayAlias;
  /// The sizes of the kernel's grid of programs, and of the launch's of blocks.
  std::array<T, 3> grid, blocks;
  /// Which block this is. The chip gives that, so no launch passes it.
  std::array<T, 3> block;

  struct Slot {
    llvm::StringRef name;
    /// Otherwise it is an `i32`.
    bool isAddress;
    T &value;
  };

  std::vector<Slot> before() {
    return {{"lock", true, lock}, {"workspace", true, workspace}};
  }

  std::vector<Slot> after() {
    return {{"spill", true, spill},         {"may_alias", false, mayAlias},
            {"grid_x", false, grid[0]},     {"grid_y", false, grid[1]},
            {"grid_z", false, grid[2]},     {"blocks_x", false, blocks[0]},
            {"blocks_y", false, blocks[1]}, {"blocks_z", false, blocks[2]}};
  }

  /// Takes the values from all the arguments of a compiled kernel.
  template <typename Range> static AddedArguments of(Range all) {
    AddedArguments added;
    for (auto [slot, value] : llvm::zip(added.before(), all))
      slot.value = value;
    auto last = all.take_back(added.after().size() + added.block.size());
    for (auto [slot, value] : llvm::zip(added.after(), last))
      slot.value = value;
    llvm::copy(last.take_back(added.block.size()), added.block.begin());
    return added;
  }
};

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_RUNTIME_ARGUMENTS_H
