#ifndef FLAGTREE_CPU_RUNTIME_DEBUGINFO_H
#define FLAGTREE_CPU_RUNTIME_DEBUGINFO_H

#include "Runtime/Faults.h"

#include "llvm/ExecutionEngine/RuntimeDyld.h"

namespace flagtree::cpu {

/// The names and lines of a linked kernel. gdb and perf know them too, until
/// this is destroyed.
class DebugInfo {
public:
  DebugInfo(const llvm::object::ObjectFile &file,
            const llvm::RuntimeDyld::LoadedObjectInfo &loaded);
  DebugInfo(const DebugInfo &) = delete;
  ~DebugInfo();

  /// "file:line" of the access that has faulted, or nothing. `scratch` is as
  /// the program has left it.
  std::string findPlace(const Fault &fault, llvm::ArrayRef<char> scratch) const;

private:
  std::optional<llvm::object::SectionRef> findSection(uintptr_t address) const;

  /// A copy of the file, with the addresses that its sections have here.
  llvm::object::OwningBinary<llvm::object::ObjectFile> located;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_DEBUGINFO_H
