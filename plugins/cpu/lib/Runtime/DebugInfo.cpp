#include "Runtime/DebugInfo.h"
#include "Runtime/Extent.h"

#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/ExecutionEngine/JITEventListener.h"
#include "llvm/Object/SymbolSize.h"
#include "llvm/Support/FormatVariadic.h"

#include <fstream>
#include <unistd.h>

using namespace flagtree::cpu;
using namespace llvm;

/// perf sets this for the command that it starts.
static bool isUnderPerf() { return std::getenv("PERF_BUILDID_DIR"); }

/// `perf report` finds names in this file by itself. Lines need `perf inject`.
static void addToPerfMap(const object::ObjectFile &file) {
  std::ofstream map(formatv("/tmp/perf-{0}.map", getpid()).str(),
                    std::ios::app);
  for (auto [symbol, size] : object::computeSymbolSizes(file))
    if (cantFail(symbol.getType()) == object::SymbolRef::ST_Function)
      map << formatv("{0:x-} {1:x-} {2}\n", cantFail(symbol.getAddress()), size,
                     cantFail(symbol.getName()))
                 .str();
}

DebugInfo::DebugInfo(const object::ObjectFile &file,
                     const RuntimeDyld::LoadedObjectInfo &loaded)
    : located(loaded.getObjectForDebug(file)) {
  auto key = reinterpret_cast<uintptr_t>(this);
  JITEventListener::createGDBRegistrationListener()->notifyObjectLoaded(
      key, file, loaded);
  if (!isUnderPerf())
    return;
  addToPerfMap(*located.getBinary());
  if (auto *perf = JITEventListener::createPerfJITEventListener())
    perf->notifyObjectLoaded(key, file, loaded);
}

DebugInfo::~DebugInfo() {
  JITEventListener::createGDBRegistrationListener()->notifyFreeingObject(
      reinterpret_cast<uintptr_t>(this));
}

std::optional<object::SectionRef>
DebugInfo::findSection(uintptr_t address) const {
  for (const object::SectionRef &section : located.getBinary()->sections())
    if (section.getAddress() &&
        address - section.getAddress() < section.getSize())
      return section;
  return std::nullopt;
}

std::string DebugInfo::findPlace(const Fault &fault,
                                 ArrayRef<char> scratch) const {
  // A buffer that begins with the address of a constant is a window's record.
  for (; scratch.size() > sizeof(WindowRecord);
       scratch = scratch.drop_front(kScratchAlignment)) {
    const auto &window =
        *reinterpret_cast<const WindowRecord *>(scratch.data());
    size_t room = scratch.size() - sizeof(window);
    if (uint64_t(window.rank) <= room / sizeof(WindowRecord::Dimension) &&
        findSection(uintptr_t(window.place)) &&
        Extent::of(window).contains(fault.address))
      return window.place;
  }
  auto dwarf = DWARFContext::create(*located.getBinary());
  DILineInfoSpecifier wanted(
      DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath);
  for (uintptr_t address : fault.instructions)
    if (std::optional<object::SectionRef> section = findSection(address))
      if (auto line = dwarf->getLineInfoForAddress(
              {address, section->getIndex()}, wanted);
          line && line->Line)
        return formatv("{0}:{1}", line->FileName, line->Line);
  return {};
}
