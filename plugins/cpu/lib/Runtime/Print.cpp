// `tl.device_print`, in the format that it has on a GPU.

#include "Runtime/KernelABI.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <cstdio>
#include <cstring>

using namespace flagtree::cpu;

static void printElement(llvm::raw_ostream &out, const PrintRecord &record,
                         const char *element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, record.elementBytes);
  if (record.notation == Notation::Hex)
    out << llvm::format_hex(bits, 2 + 2 * record.elementBytes);
  else if (record.notation == Notation::Signed)
    out << llvm::SignExtend64(bits, 8 * record.elementBytes);
  else if (record.notation == Notation::Unsigned)
    out << bits;
  else
    out << llvm::format("%f", record.elementBytes == 4
                                  ? llvm::bit_cast<float>(uint32_t(bits))
                                  : llvm::bit_cast<double>(bits));
}

void flagtree::cpu::print(const char *prefix, const PrintRecord *record,
                          const char *tile) {
  llvm::ArrayRef<int64_t> shape(record->shape(), record->rank);
  int64_t count = 1;
  for (int64_t size : shape)
    count *= size;
  std::string text;
  llvm::raw_string_ostream out(text);
  for (int64_t i = 0; i < count; ++i) {
    out << "pid (" << record->program[0] << ", " << record->program[1] << ", "
        << record->program[2] << ")";
    if (record->notation == Notation::None) {
      out << prefix << '\n';
      break;
    }
    out << " idx (";
    int64_t stride = count;
    llvm::interleaveComma(shape, out, [&](int64_t size) {
      stride /= size;
      out << llvm::format_decimal(i / stride % size,
                                  std::to_string(size - 1).size());
    });
    out << ')' << prefix;
    printElement(out, *record, tile + i * record->elementBytes);
    out << '\n';
  }
  // One write, so that the lines of two programs do not mix.
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}
