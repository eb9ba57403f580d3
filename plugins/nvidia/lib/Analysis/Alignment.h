// Our model of Triton's AxisInfo analysis: the contiguity, divisibility and
// constancy of a kernel's integers and pointers. Correctness depends on it in
// two ways:
// - `use-tensor-maps` and `move-bases` rely on the divisibility of scalars,
//   which must be true whenever the kernel's own hints are.
// - For tiles it predicts what AxisInfo finds, including its assumption that no
//   dividend is negative. The repairs look for faults only where this model
//   finds contiguity or constancy, so it must never find less than Triton does.
//   Finding more only costs speed.

#ifndef FLAGTREE_NVIDIA_ANALYSIS_ALIGNMENT_H
#define FLAGTREE_NVIDIA_ANALYSIS_ALIGNMENT_H

#include "flagtree/Dialect/TT/TT.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace flagtree::nvidia {

/// The widest vectorised access, in bytes. Greater divisibility or contiguity
/// does not make an access wider.
constexpr int64_t kWidest = 16;
/// The attributes that `tl.max_contiguous`, `tl.multiple_of` and
/// `tl.max_constancy` set. They override what AxisInfo has found.
constexpr llvm::StringLiteral kContiguityAttr = "tt.contiguity",
                              kDivisibilityAttr = "tt.divisibility",
                              kConstancyAttr = "tt.constancy";

/// AxisInfo for one dimension of a tile, or for a scalar. `counting` is the
/// contiguity: the length of the runs of consecutive values. `constant` is the
/// constancy: the length of the runs of equal values. All are powers of two.
struct Runs {
  int64_t counting = 1;
  /// The divisibility of the first element of each contiguous run. For pointers
  /// it is in bytes.
  int64_t divisor = 1;
  int64_t constant = 1;

  bool operator==(const Runs &other) const {
    return counting == other.counting && divisor == other.divisor &&
           constant == other.constant;
  }
};

/// How many elements a thread loads or stores with one instruction, without and
/// with the access's mask.
struct AccessWidth {
  int64_t unmasked = 1, masked = 1;
};

class Alignment {
public:
  using Info = llvm::SmallVector<Runs, 2>;

  /// `divisors` are assumed for the arguments that have no `tt.divisibility`.
  /// All results are capped at `limit`. Triton's analysis sees through
  /// `tt.reshape` from 3.8, which `followsReshapes` imitates.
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
  /// The result for a value whose elements all equal one multiple of `divisor`.
  Info getUniformInfo(mlir::Value value, int64_t divisor) const;
  void applyHints(mlir::Operation *op, Info &info) const;
  void visit(mlir::Block &block);
  void visitLoop(mlir::scf::ForOp loop);
  void visitLoop(mlir::scf::WhileOp loop);
  /// Weakens what is known of `targets` to what also holds of `sources`.
  bool meet(mlir::ValueRange targets, mlir::ValueRange sources);
  void assign(mlir::ValueRange targets, mlir::ValueRange sources);
  Info derive(mlir::Operation *op) const;
  Info deriveReshape(tt::ReshapeOp reshape) const;
  Runs deriveElementwise(mlir::Operation *op, size_t dim) const;

  int64_t limit;
  bool followsReshapes;
  llvm::DenseMap<mlir::Value, Info> infos;
};

/// The difference between adjacent elements in a contiguous run of `value`: 1
/// for integers, and the size of the pointee for pointers.
int64_t getUnit(mlir::Value value);

/// Whether `op` is a load, store or atomic on a tile of pointers.
bool isTileAccess(mlir::Operation *op);

/// The mask of such an access, or null.
mlir::Value getMask(mlir::Operation *access);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_ALIGNMENT_H
