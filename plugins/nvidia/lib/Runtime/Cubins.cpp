// What ptxas records of a kernel's resources, read without a driver.

#include "Runtime/Bindings.h"

#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/DataExtractor.h"

namespace py = pybind11;

/// Each entry of `.nv.info` has a format, a tag and two more bytes. In this
/// format, those give the size of the payload that follows. For these tags, the
/// payload is a symbol and a number.
static constexpr uint8_t kSizedFormat = 4;
static constexpr uint8_t kStackBytesTag = 0x12, kRegistersTag = 0x2f;

template <typename T> static T unwrap(llvm::Expected<T> result) {
  if (!result)
    throw py::value_error(llvm::toString(result.takeError()));
  return std::move(*result);
}

/// Registers, and bytes of stack, for each thread.
static std::pair<uint32_t, uint32_t> readResources(const std::string &cubin) {
  auto file = unwrap(llvm::object::ObjectFile::createELFObjectFile(
      llvm::MemoryBufferRef(cubin, "cubin")));
  std::array<uint32_t, 256> greatest{};
  for (llvm::object::SectionRef section : file->sections()) {
    if (unwrap(section.getName()) != ".nv.info")
      continue;
    llvm::DataExtractor data(unwrap(section.getContents()), true, 8);
    for (uint64_t at = 0; data.isValidOffsetForDataOfSize(at, 4);) {
      uint8_t format = data.getU8(&at), tag = data.getU8(&at);
      uint64_t size = data.getU16(&at), number = at + 4;
      if (format != kSizedFormat)
        continue;
      greatest[tag] = std::max(greatest[tag], data.getU32(&number));
      at += size;
    }
  }
  return {greatest[kRegistersTag], greatest[kStackBytesTag]};
}

void flagtree::nvidia::bindCubins(py::module_ &module) {
  module.def("read_resources", readResources);
}
