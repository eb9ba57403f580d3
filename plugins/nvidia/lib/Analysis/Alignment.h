// What divides a kernel's integers and addresses, and along which runs of a
// tile they count up or stay the same. Results depend on it in two ways:
// - Tensor maps and moved bases rely on the divisors of scalars, which must
//   hold wherever the program's own hints do.
// - For tiles it predicts Triton's analysis, which takes no dividend for
//   negative. The repairs look for faults only where it finds runs, so it must
//   miss none that Triton finds. A run too many only costs speed.

#ifndef FLAGTREE_NVIDIA_ANALYSIS_ALIGNMENT_H
#define FLAGTREE_NVIDIA_ANALYSIS_ALIGNMENT_H

#include "flagtree/Dialect/TT/TT.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace flagtree::nvidia {

/// The widest access, in bytes. No greater divisor or run makes one wider.
constexpr int64_t kWidest = 16;
/// The hints behind `tl.max_contiguous`, `tl.multiple_of` and
/// `tl.max_constancy`. Triton takes them in place of what it has found.
constexpr llvm::StringLiteral kContiguityAttr = "tt.contiguity",
                              kDivisibilityAttr = "tt.divisibility",
                              kConstancyAttr = "tt.constancy";

/// Powers of two for one dimension of a tile, or for a scalar.
struct Runs {
  int64_t counting = 1;
  /// Divides the first element of each counting run; for pointers, in bytes.
  int64_t divisor = 1;
  int64_t constant = 1;

  bool operator==(const Runs &other) const {
    return counting == other.counting && divisor == other.divisor &&
           constant == other.constant;
  }
};

/// How many elements a thread moves at once.
struct AccessWidth {
  int64_t unmasked = 1, masked = 1;
};

class Alignment {
public:
  using Info = llvm::SmallVector<Runs, 2>;

  /// `divisors` stand for those of the arguments that declare none. No divisor
  /// or run is followed beyond `limit`. Triton follows reshapes from 3.8.
  explicit Alignment(tt::FuncOp function, llvm::ArrayRef<int64_t> divisors = {},
                     int64_t limit = kWidest, bool followsReshapes = false);

  Info get(mlir::Value value) const;
  int64_t getDivisor(mlir::Value scalar) const {
    return get(scalar)[0].divisor;
  }

  /// For a load, store or atomic whose tile `threads` threads share.
  AccessWidth getWidth(mlir::Operation *access, int64_t threads) const;

private:
  int64_t cap(int64_t power) const { return std::min(power, limit); }
  int64_t findDivisor(int64_t number) const;
  /// What is known of a value with the same multiple of `divisor` everywhere.
  Info getUniformInfo(mlir::Value value, int64_t divisor) const;
  void applyHints(mlir::Operation *op, Info &info) const;
  void visit(mlir::Block &block);
  void visitLoop(mlir::scf::ForOp loop);
  void visitLoop(mlir::scf::WhileOp loop);
  /// Lowers what is known of `targets` to what also holds of `sources`.
  bool meet(mlir::ValueRange targets, mlir::ValueRange sources);
  void assign(mlir::ValueRange targets, mlir::ValueRange sources);
  Info derive(mlir::Operation *op) const;
  Info deriveReshape(tt::ReshapeOp reshape) const;
  Runs deriveElementwise(mlir::Operation *op, size_t dim) const;

  int64_t limit;
  bool followsReshapes;
  llvm::DenseMap<mlir::Value, Info> infos;
};

/// By how much neighbours in a counting run of `value` differ.
int64_t getUnit(mlir::Value value);

/// Whether `op` is a load, store or atomic on a tile of pointers.
bool isTileAccess(mlir::Operation *op);

/// The mask of such an access, or null.
mlir::Value getMask(mlir::Operation *access);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_ALIGNMENT_H
