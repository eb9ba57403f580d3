#include "flagtree/Transforms/Passes.h"
#include "flagtree/Transforms/TilePlan.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_CARRYTILES
#include "flagtree/Transforms/Passes.h.inc"

static void expandSwitch(Builder &b, scf::IndexSwitchOp choice) {
  Operation *outermost = nullptr;
  Region *rest = nullptr;
  for (auto [number, region] :
       llvm::zip_equal(choice.getCases(), choice.getCaseRegions())) {
    if (rest)
      b.createBlock(rest);
    auto branch = scf::IfOp::create(b, choice.getResultTypes(),
                                    Expr(b, choice.getArg()) == number);
    branch.getThenRegion().takeBody(region);
    if (rest)
      scf::YieldOp::create(b, branch.getResults());
    else
      outermost = branch;
    rest = &branch.getElseRegion();
  }
  if (!rest) {
    outermost = scf::IfOp::create(b, choice.getResultTypes(), boolean(b, true));
    IRMapping copies;
    choice.getDefaultRegion().cloneInto(&outermost->getRegion(0), copies);
    rest = &outermost->getRegion(1);
  }
  rest->takeBody(choice.getDefaultRegion());
  replaceOp(choice, outermost->getResults());
}

/// Whether a dot reads each element of a carried tile just before it gives the
/// next value of that element.
static bool isAccumulator(scf::ForOp loop, unsigned index) {
  Operation *dot = loop.getYieldedValues()[index].getDefiningOp();
  if (!isDot(dot) || dot->getBlock() != loop.getBody())
    return false;
  for (Value tile = loop.getRegionIterArg(index); tile.hasOneUse();) {
    OpOperand &use = *tile.use_begin();
    if (use.getOwner() == dot)
      return use.getOperandNumber() == 2;
    if (!use.getOwner()->hasTrait<OpTrait::Elementwise>() ||
        use.getOwner()->getNumResults() != 1)
      break;
    tile = use.getOwner()->getResult(0);
  }
  return false;
}

namespace {
/// The way of one tile through an operation.
struct Channel {
  SmallVector<OpOperand *, 2> senders;
  Values receivers;
};

/// Rewrites one loop or branch.
class Carrier {
public:
  Carrier(Builder &b, Operation *op, bool copyBack)
      : b(b), op(op), copyBack(copyBack) {}

  void run() {
    for (const Channel &channel : listChannels())
      carry(channel);
    for (auto [sender, buffer] : lateWrites)
      write(*sender, buffer, zero, /*isEarly=*/false);
    eraseLeftovers();
  }

private:
  SmallVector<Channel> listChannels() const {
    auto kept = op->getAttrOfType<DenseI64ArrayAttr>(kKeptAttr);
    auto end = [&](unsigned region, unsigned index) {
      return &op->getRegion(region).front().back().getOpOperand(index);
    };
    SmallVector<Channel> channels;
    for (auto [i, result] : llvm::enumerate(op->getResults())) {
      if (!isTile(result) ||
          (kept && llvm::is_contained(kept.asArrayRef(), int64_t(i))))
        continue;
      if (auto loop = dyn_cast<scf::ForOp>(op))
        channels.push_back({{&loop.getInitArgsMutable()[i], end(0, i)},
                            {loop.getRegionIterArg(i), result}});
      else if (auto loop = dyn_cast<scf::WhileOp>(op))
        channels.push_back(
            {{end(0, i + 1)}, {loop.getAfterArguments()[i], result}});
      else
        channels.push_back({{end(0, i), end(1, i)}, {result}});
    }
    if (auto loop = dyn_cast<scf::WhileOp>(op))
      for (auto [i, argument] : llvm::enumerate(loop.getBeforeArguments()))
        if (isTile(argument))
          channels.push_back({{&op->getOpOperand(i), end(1, i)}, {argument}});
    return channels;
  }

  Value createBuffer(Type type, int64_t copies) {
    if (!zero)
      zero = i64(b, 0);
    return tile::BufferOp::create(b, b.getI64Type(), copies,
                                  cast<RankedTensorType>(type));
  }

  void write(OpOperand &sender, Value buffer, Value copy, bool isEarly) {
    b.setInsertionPoint(sender.getOwner());
    tile::WriteOp::create(b, sender.get(), buffer, copy, isEarly);
  }

  /// `getCopy` is called once `receiver` has lost its users.
  void read(Value receiver, Value buffer, function_ref<Value()> getCopy) {
    b.setInsertionPointAfterValue(receiver);
    auto tile = tile::ReadOp::create(b, receiver.getType(), buffer, zero);
    receiver.replaceAllUsesWith(tile);
    tile.getCopyMutable().set(getCopy());
  }

  void carry(const Channel &channel) {
    auto loop = dyn_cast<scf::ForOp>(op);
    bool readsWhileWriting =
        loop && !isAccumulator(loop, channel.senders[1]->getOperandNumber());
    bool swaps = readsWhileWriting && !copyBack;
    b.setInsertionPoint(op);
    Value buffer = createBuffer(channel.receivers[0].getType(), 1 + swaps);
    if (swaps)
      return swapCopies(channel, buffer);
    for (OpOperand *sender : channel.senders) {
      bool isInside = sender->getOwner() != op;
      if (isInside && readsWhileWriting)
        writeLast(*sender, buffer);
      else
        write(*sender, buffer, zero, /*isEarly=*/isInside);
      leftovers.push_back(sender);
    }
    for (Value receiver : channel.receivers) {
      read(receiver, buffer, [&] { return zero; });
      unused.push_back(receiver);
    }
  }

  /// The loop carries which copy is current, in the tile's place.
  void swapCopies(const Channel &channel, Value buffer) {
    for (Value receiver : channel.receivers)
      read(receiver, buffer, [&] {
        receiver.setType(b.getI64Type());
        return receiver;
      });
    b.setInsertionPointAfterValue(channel.receivers[0]);
    Value next = Expr(b, channel.receivers[0]) ^ 1;
    for (auto [sender, copy] :
         llvm::zip_equal(channel.senders, Values{zero, next})) {
      write(*sender, buffer, copy, /*isEarly=*/copy == next);
      sender->set(copy);
    }
  }

  /// A tile that may still read the loop's buffers goes to another one first.
  void writeLast(OpOperand &sender, Value buffer) {
    Value tile = sender.get();
    if (isRecomputed(tile) || isa<BlockArgument>(tile) ||
        tile.getDefiningOp<tile::ReadOp>()) {
      b.setInsertionPoint(sender.getOwner());
      Value detour = createBuffer(tile.getType(), 1);
      write(sender, detour, zero, /*isEarly=*/false);
      sender.set(tile::ReadOp::create(b, tile.getType(), detour, zero));
    }
    lateWrites.emplace_back(&sender, buffer);
  }

  void eraseLeftovers() {
    // Later operands go first, so that the others keep their addresses.
    llvm::sort(leftovers, [](OpOperand *first, OpOperand *second) {
      return first->getOperandNumber() > second->getOperandNumber();
    });
    for (OpOperand *sender : leftovers)
      sender->getOwner()->eraseOperand(sender->getOperandNumber());
    BitVector results(op->getNumResults());
    for (Value receiver : unused) {
      if (auto argument = dyn_cast<BlockArgument>(receiver))
        argument.getOwner()->eraseArgument(argument.getArgNumber());
      else
        results.set(cast<OpResult>(receiver).getResultNumber());
    }
    op->removeAttr(kKeptAttr);
    if (results.any())
      IRRewriter(op).eraseOpResults(op, results);
  }

  Builder &b;
  Operation *op;
  bool copyBack;
  Value zero;
  SmallVector<std::pair<OpOperand *, Value>> lateWrites;
  SmallVector<OpOperand *> leftovers;
  Values unused;
};

struct CarryTiles : impl::CarryTilesBase<CarryTiles> {
  using Base::Base;

  void runOnOperation() override {
    rewriteEach<scf::IndexSwitchOp>(getOperation(), expandSwitch);
    rewriteEach(getOperation(), [&](Builder &b, Operation *op) {
      if (isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op))
        Carrier(b, op, copyBack).run();
    });
  }
};
} // namespace
} // namespace flagtree
