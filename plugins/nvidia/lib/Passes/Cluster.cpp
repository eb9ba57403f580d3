#include "Passes/Cluster.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace flagtree::nvidia {

static constexpr int64_t kWordBytes = 8;
static constexpr StringLiteral kFindFirstThread =
    ".reg .pred p; .reg .b32 t; mov.u32 t, %tid.x; setp.eq.u32 p, t, 0; ";

static Value emit(Builder &b, StringRef text) {
  return createAssembly(b, text, "=r,~{memory}", /*isPure=*/false);
}

Cluster::Cluster(Builder &b, int64_t blocks, ArrayRef<tt::ReduceOp> reductions)
    : blocks(blocks),
      rank(Expr(b, tt::ProgramIdOp::create(b, tt::Axis::X)) % blocks) {
  std::string initialization;
  int64_t size = 0;
  for (tt::ReduceOp reduction : reductions) {
    initialization +=
        llvm::formatv("@p mbarrier.init.shared::cta.b64 [$0+{0}], 1; ", size);
    mailboxes[reduction] = size;
    size += (1 + blocks * reduction->getNumResults()) * kWordBytes;
  }
  shared = emit(b, llvm::formatv("{{ .shared .align 8 .b8 mailboxes[{0}]; "
                                 "mov.u32 $0, mailboxes; {1}{2}"
                                 "fence.mbarrier_init.release.cluster; "
                                 "barrier.cluster.arrive.relaxed.aligned; }",
                                 size, kFindFirstThread, initialization)
                       .str());
}

void Cluster::waitUntilStarted(Builder &b) const {
  emit(b, "barrier.cluster.wait.aligned; // $0");
}

void Cluster::synchronize(Builder &b) const {
  emit(b, "barrier.cluster.arrive; barrier.cluster.wait; // $0");
}

/// Returns the `words` of each block in turn. One thread of a block sends its
/// words to all, so that all blocks get the same. No block can end while words
/// are on their way to it.
Values Cluster::exchange(Builder &b, int64_t mailbox, ValueRange words) const {
  // The results are followed by the mailbox, this block's place in it, and the
  // words.
  int64_t results = blocks * words.size();
  Expr barrier = Expr(b, shared) + mailbox;
  Values operands{barrier, barrier + kWordBytes +
                               Expr(b, rank) * (words.size() * kWordBytes)};
  llvm::append_range(operands, words);
  std::string text = llvm::formatv(
      "{{ .reg .b32 to, full; {0}@!p bra WAIT; "
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [${1}], {2}; ",
      kFindFirstThread, results, results * kWordBytes);
  for (int64_t block = 0; block < blocks; ++block) {
    text += llvm::formatv("mapa.shared::cluster.u32 full, ${0}, {2}; "
                          "mapa.shared::cluster.u32 to, ${1}, {2}; ",
                          results, results + 1, block);
    for (size_t at = 0; at < words.size(); ++at)
      text += llvm::formatv("st.async.shared::cluster.mbarrier::complete_tx::"
                            "bytes.b64 [to+{0}], ${1}, [full]; ",
                            at * kWordBytes, results + 2 + at);
  }
  text += llvm::formatv("WAIT: mbarrier.try_wait.parity.shared::cta.b64 p, "
                        "[${0}], 0; @!p bra WAIT; ",
                        results);
  std::string constraints;
  for (int64_t at = 0; at < results; ++at) {
    text += llvm::formatv("ld.shared.b64 ${0}, [${1}+{2}]; ", at, results,
                          (at + 1) * kWordBytes);
    constraints += "=l,";
  }
  for (Value operand : operands)
    constraints += operand.getType().isInteger(64) ? "l," : "r,";
  return createAssembly(b, SmallVector<Type>(results, b.getI64Type()),
                        text + "}", constraints + "~{memory}",
                        /*isPure=*/false, operands);
}

static Values combine(Builder &b, Block &combiner, ArrayRef<Values> parts) {
  if (parts.size() == 1)
    return parts[0];
  Values operands = combine(b, combiner, parts.take_front(parts.size() / 2));
  operands.append(combine(b, combiner, parts.drop_front(parts.size() / 2)));
  IRMapping copies;
  copies.map(combiner.getArguments(), operands);
  for (Operation &op : combiner.without_terminator())
    b.clone(op, copies);
  return llvm::map_to_vector(combiner.back().getOperands(), [&](Value result) {
    return copies.lookupOrDefault(result);
  });
}

/// A copy of `reduction` that gives scalars, whatever the rank of its rows.
static ValueRange reduceToScalars(Builder &b, tt::ReduceOp reduction) {
  IRMapping flat;
  for (Value row : reduction.getSrcs())
    if (auto type = cast<ShapedType>(row.getType()); type.getRank() > 1)
      flat.map(row, Value(tt::ReshapeOp::create(
                        b, type.clone(type.getNumElements()), row)));
  auto copy = cast<tt::ReduceOp>(b.clone(*reduction, flat));
  copy.setAxis(0);
  for (Value result : copy->getResults())
    result.setType(getElementTypeOrSelf(result));
  return copy->getResults();
}

void Cluster::completeReduction(Builder &b, tt::ReduceOp reduction) const {
  ValueRange own = reduceToScalars(b, reduction);
  Values words = llvm::map_to_vector(own, [&](Value result) {
    return Value(Expr(b, result).bits().unsignedTo(b.getI64Type()));
  });
  SmallVector<Values> parts(blocks);
  for (auto [at, word] :
       llvm::enumerate(exchange(b, mailboxes.at(reduction), words))) {
    Type type = own[at % own.size()].getType();
    parts[at / own.size()].push_back(
        Expr(b, word).unsignedTo(getBitsType(type)).bitcast(type));
  }
  Values totals = combine(b, reduction.getCombiner().front(), parts);
  for (auto [total, old] : llvm::zip_equal(totals, reduction->getResults()))
    if (isTile(old))
      total = tt::SplatOp::create(b, old.getType(), total);
  replaceOp(reduction, totals);
}

} // namespace flagtree::nvidia
