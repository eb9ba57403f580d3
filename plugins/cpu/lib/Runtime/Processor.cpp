#include "Runtime/Processor.h"
#include "Dots/Routines.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/TargetParser/Host.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace flagtree::cpu;

void *flagtree::cpu::findDot(llvm::StringRef name) {
#define FLAGTREE_CASE(NAME, ...)                                               \
  .Case(#NAME, reinterpret_cast<void *>(flagtree_dot_##NAME))                  \
      .Case("keeping_" #NAME,                                                  \
            reinterpret_cast<void *>(flagtree_dot_keeping_##NAME))
  return llvm::StringSwitch<void *>(name)
#if defined(__x86_64__)
      FLAGTREE_X86_DOTS(FLAGTREE_CASE)
#elif defined(__aarch64__)
      FLAGTREE_ARM_DOTS(FLAGTREE_CASE)
#endif
          .Default(nullptr);
}

#if defined(__x86_64__)
/// Linux lends AMX's registers on request. No test of ours has run on them, so
/// one product must also come out right.
static bool startAmx() {
  constexpr int kRequestPermission = 0x1023, kTileData = 18;
  if (syscall(SYS_arch_prctl, kRequestPermission, kTileData) != 0)
    return false;
  constexpr int kSide = 48, kDepth = 128;
  std::vector<char> lhs(kSide * kDepth), rhs(lhs), room(3 * lhs.size());
  std::vector<int32_t> found(kSide * kSide, 1), expected(found);
  for (size_t i = 0; i < lhs.size(); ++i)
    lhs[i] = i * i / 7, rhs[i] = i * i / 11;
  for (size_t i = 0; i < found.size(); ++i)
    for (int k = 0; k < kDepth; ++k)
      expected[i] += lhs[i / kSide * kDepth + k] * rhs[k * kSide + i % kSide];
  char *sums = reinterpret_cast<char *>(found.data());
  Product product{{lhs.data(), kDepth, 1, 0},
                  {rhs.data(), kSide, 1, 0},
                  sums,
                  sums,
                  room.data(),
                  kSide,
                  kSide,
                  kDepth};
  flagtree_dot_amx_i8(&product);
  return found == expected;
}
#endif

const llvm::StringSet<> &flagtree::cpu::getHostFeatures() {
  static const llvm::StringSet<> features = [] {
    llvm::StringSet<> present;
    for (const auto &feature : llvm::sys::getHostCPUFeatures())
      if (feature.getValue())
        present.insert(feature.getKey());
#if defined(__x86_64__)
    if (present.contains("amx-tile") &&
        !(present.contains("amx-int8") && present.contains("avx512bw") &&
          startAmx()))
      present.erase("amx-tile");
#elif defined(__aarch64__)
    if (getauxval(AT_HWCAP2) & HWCAP2_BF16)
      present.insert("bf16");
    if (getauxval(AT_HWCAP2) & HWCAP2_I8MM)
      present.insert("i8mm");
#endif
    return present;
  }();
  return features;
}
