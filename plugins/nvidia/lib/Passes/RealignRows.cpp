#include "Analysis/Alignment.h"
#include "Analysis/Rows.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_REALIGNROWS
#include "Passes.h.inc"

static constexpr int64_t kWords = kWidest / 4;

// These stand for many operations on tiles each, since the time of Triton's
// coalescing grows with the square of their number.

/// Drops the first $12 bytes of eight words, and gives the next four words.
static constexpr StringLiteral kShift = R"({ .reg .pred p; .reg .b32 n, w<6>;
and.b32 n, $12, 8; setp.ne.b32 p, n, 0;
selp.b32 w0, $6, $4, p; selp.b32 w1, $7, $5, p; selp.b32 w2, $8, $6, p;
selp.b32 w3, $9, $7, p; selp.b32 w4, $10, $8, p; selp.b32 w5, $11, $9, p;
and.b32 n, $12, 4; setp.ne.b32 p, n, 0;
selp.b32 w0, w1, w0, p; selp.b32 w1, w2, w1, p; selp.b32 w2, w3, w2, p;
selp.b32 w3, w4, w3, p; selp.b32 w4, w5, w4, p;
shl.b32 n, $12, 3;
shf.r.wrap.b32 $0, w0, w1, n; shf.r.wrap.b32 $1, w1, w2, n;
shf.r.wrap.b32 $2, w2, w3, n; shf.r.wrap.b32 $3, w3, w4, n; })";

/// Keeps the first $8 bits of four words, and takes the others from $9.
static std::string spellFill() {
  std::string text = "{ .reg .b32 m<4>, w<4>;\n";
  for (int64_t at = 0; at < kWords; ++at)
    text += llvm::formatv("sub.s32 m{0}, $8, {1}; max.s32 m{0}, m{0}, 0; "
                          "shl.b32 m{0}, -1, m{0}; "
                          "lop3.b32 w{0}, ${2}, $9, m{0}, 0xd8;\n",
                          at, 32 * at, kWords + at);
  return text + "mov.b32 $0, w0; mov.b32 $1, w1; mov.b32 $2, w2; "
                "mov.b32 $3, w3; }";
}

/// Stores those elements of a vector that lie between two of its bytes. It
/// branches, since few threads have any.
static std::string spellPartialStore() {
  std::string text = "{ .reg .pred p; .reg .b16 h<2>; setp.ge.s32 p, $6, $7; "
                     "@p bra DONE;\n";
  for (int64_t byte = 0; byte < kWidest; byte += kRowElementBytes) {
    if (byte % 4 == 0)
      text += llvm::formatv("mov.b32 {{h0, h1}, ${0};\n", 2 + byte / 4);
    text += llvm::formatv("setp.le.s32 p, $6, {0}; setp.gt.and.s32 p, $7, {0}, "
                          "p; @p st.global.b16 [$1+{0}], h{1};\n",
                          byte, byte / 2 % 2);
  }
  return text + "DONE: } // $0";
}

namespace {
/// Sees a row as vectors of 16 bytes. A list of words has one tile for each of
/// the four words of a vector, with an element for each vector.
class Vectors {
public:
  Vectors(Builder &b, Operation *access, const Row &row, bool isAligned)
      : b(b), access(access), row(row), isAligned(isAligned),
        count(getShape(access->getOperand(0)).back() * kRowElementBytes /
              kWidest),
        index(b, createRange(count)), start(index * kWidest) {}

  Value load();
  void store();

private:
  Value createRange(int64_t size) {
    return tt::MakeRangeOp::create(
        b, RankedTensorType::get(size, b.getI32Type()), 0, size);
  }
  Expr splat(Value scalar) {
    return {b, tt::SplatOp::create(
                   b, RankedTensorType::get(count, scalar.getType()), scalar)};
  }
  Value reshape(Value tile, ArrayRef<int64_t> shape) {
    return tt::ReshapeOp::create(
        b, RankedTensorType::get(shape, getElementTypeOrSelf(tile)), tile);
  }
  Value bitcast(Value value, Type element) {
    Type type = withElementType(value.getType(), element);
    return type == value.getType() ? value
                                   : tt::BitcastOp::create(b, type, value);
  }
  Value assemble(StringRef text, StringRef constraints, ValueRange operands,
                 bool isPure = true) {
    Type type = withElementType(operands[0].getType(), b.getI32Type());
    return createAssembly(b, type, text, constraints, isPure, operands)[0];
  }
  /// Pure PTX from words to four words.
  Values mapWords(StringRef text, ValueRange operands) {
    std::string constraints = "=r,=r,=r,=r";
    for (size_t left = operands.size(); left > 0; --left)
      constraints += ",r";
    SmallVector<Type> types(kWords, index.getType());
    return createAssembly(b, types, text, constraints, true, operands);
  }
  Value pair(Value low, Value high) {
    return assemble("mov.b32 $0, {$1, $2};", "=r,h,h", {low, high});
  }
  Value spread(Value tile, int64_t dim);
  Value join(Value first, Value second);
  std::pair<Value, Value> split(Value tile);
  Value joinWords(const Values &words);
  Values splitWords(Value vectors);
  Value point(Expr address);
  Values loadWords(Expr address, Expr skipped);
  Values shift(const Values &low, const Values &high, Expr bytes);
  Values takePrevious(const Values &words);
  void storePart(Expr address, const Values &words, Expr from, Expr to);

  Builder &b;
  Operation *access;
  Row row;
  bool isAligned;
  int64_t count;
  /// Of each vector: its number, and its distance in bytes from the first.
  Expr index, start;
};
} // namespace

/// Repeats a 1-D tile along a new dimension `dim`, to give one for each word.
Value Vectors::spread(Value tile, int64_t dim) {
  auto type = cast<RankedTensorType>(tile.getType());
  SmallVector<int64_t> shape{count, kWords}, thin = shape;
  thin[dim] = 1;
  return tt::BroadcastOp::create(
      b, type.clone(shape),
      tt::ExpandDimsOp::create(b, type.clone(thin), tile, dim));
}

Value Vectors::join(Value first, Value second) {
  SmallVector<int64_t> shape(getShape(first));
  shape.push_back(2);
  return tt::JoinOp::create(b, cast<ShapedType>(first.getType()).clone(shape),
                            first, second);
}

std::pair<Value, Value> Vectors::split(Value tile) {
  Type half =
      cast<ShapedType>(tile.getType()).clone(getShape(tile).drop_back());
  auto halves = tt::SplitOp::create(b, half, half, tile);
  return {halves.getLhs(), halves.getRhs()};
}

Value Vectors::joinWords(const Values &words) {
  Value even = join(words[0], words[2]), odd = join(words[1], words[3]);
  return reshape(join(even, odd), {count, kWords});
}

Values Vectors::splitWords(Value vectors) {
  auto [even, odd] = split(reshape(vectors, {count, 2, 2}));
  auto [first, third] = split(even);
  auto [second, fourth] = split(odd);
  return {first, second, third, fourth};
}

/// Pointers to all words, from an aligned `address`.
Value Vectors::point(Expr address) {
  auto given =
      cast<tt::PointerType>(getElementTypeOrSelf(access->getOperand(0)));
  auto type = tt::PointerType::get(b.getContext(), b.getI32Type(),
                                   given.getAddressSpace());
  auto base = tt::IntToPtrOp::create(b, type, address);
  base->setAttr(kDivisibilityAttr, b.getI32TensorAttr({kWidest}));
  Expr offsets =
      Expr(b, spread(index * kWords, 1)) + spread(createRange(kWords), 0);
  return tt::AddPtrOp::create(
      b, tt::SplatOp::create(b, withElementType(offsets.getType(), type), base),
      offsets);
}

/// Loads only vectors that hold an unmasked element. The row has `skipped`
/// bytes before the first vector.
Values Vectors::loadWords(Expr address, Expr skipped) {
  auto load = cast<tt::LoadOp>(b.clone(*access));
  b.setInsertionPoint(load);
  load.getPtrMutable().assign(point(address));
  load.getOtherMutable().clear();
  if (load.getMask())
    load.getMaskMutable().assign(spread(start < splat(row.bytes - skipped), 1));
  load.getResult().setType(tt::getLoadedType(load.getPtr().getType()));
  b.setInsertionPoint(access);
  return splitWords(load);
}

/// The 16 bytes of `low` and then `high` that follow the first `bytes`.
Values Vectors::shift(const Values &low, const Values &high, Expr bytes) {
  Values words = llvm::to_vector(llvm::concat<const Value>(low, high));
  words.push_back(splat(bytes));
  return mapWords(kShift, words);
}

Value Vectors::load() {
  Type i16 = b.getI16Type();
  Values words = loadWords(row.address & -kWidest, i32(b, 0));
  if (!isAligned) {
    Expr low = row.address.to(b.getI32Type());
    // If the row is aligned after all, this loads the same vectors again.
    Values next = loadWords((row.address + (kWidest - 1)) & -kWidest,
                            -low & (kWidest - 1));
    words = shift(words, next, low & (kWidest - 1));
  }
  if (getMask(access)) {
    Value half = row.other ? bitcast(row.other, i16) : i32(b, 0).to(i16);
    words.append({(splat(row.bytes) - start) * 8, splat(pair(half, half))});
    words = mapWords(spellFill(), words);
  }
  Expr vectors(b, joinWords(words));
  Value low = vectors.to(i16), high = vectors.unsignedShiftRight(16).to(i16);
  Value result = access->getResult(0);
  return bitcast(reshape(join(low, high), getShape(result)),
                 getElementTypeOrSelf(result));
}

/// Through shared memory. The first vector gets the last.
Values Vectors::takePrevious(const Values &words) {
  Value previous = (index + (count - 1)) & (count - 1);
  Values taken;
  for (int64_t at = 0; at < kWords; at += 2) {
    Expr both = Expr(b, words[at]).unsignedTo(b.getI64Type()) |
                Expr(b, words[at + 1]).unsignedTo(b.getI64Type()) << 32;
    both = both.like(
        Value(tt::GatherOp::create(b, both.getType(), both, previous, 0)));
    taken.push_back(both.to(b.getI32Type()));
    taken.push_back(both.unsignedShiftRight(32).to(b.getI32Type()));
  }
  return taken;
}

void Vectors::storePart(Expr address, const Values &words, Expr from, Expr to) {
  assemble(spellPartialStore(), "=r,l,r,r,r,r,r,r",
           {splat(address) + start.to(b.getI64Type()), words[0], words[1],
            words[2], words[3], from, to},
           /*isPure=*/false);
}

void Vectors::store() {
  auto [low, high] = split(reshape(
      bitcast(access->getOperand(1), b.getI16Type()), {count, kWords, 2}));
  Values words = splitWords(pair(low, high));
  // A misaligned row starts 2 to 16 bytes into its first vector.
  Expr address = isAligned ? row.address : (row.address - 1) & -kWidest,
       lead =
           isAligned ? i32(b, 0) : (row.address - address).to(b.getI32Type());
  if (!isAligned)
    words = shift(takePrevious(words), words, -lead + kWidest);
  Expr zero = index.like(0), isFirst = index == 0;
  Expr from = isFirst.select(splat(lead), zero),
       to = splat(row.bytes + lead) - start,
       isWhole = (from == 0) & (to >= kWidest);

  Value pointers = point(address), vectors = joinWords(words),
        mask = spread(isWhole, 1);
  auto whole = cast<tt::StoreOp>(b.clone(*access));
  whole->setOperands({pointers, vectors, mask});
  storePart(address, words, from, isWhole.select(zero, to));
  if (!isAligned)
    storePart(address + count * kWidest, words, zero,
              isFirst.select((to - count * kWidest).min(from), zero));
}

/// Threads now move each other's elements, so program order alone no longer
/// orders two accesses to one element.
static void synchronize(Builder &b) {
  createAssembly(b, "bar.sync 0; // $0", "=r", /*isPure=*/false);
}

static bool isLastAccess(Operation *store) {
  return isa<tt::FuncOp>(store->getParentOp()) &&
         isa<tt::ReturnOp>(store->getBlock()->getTerminator()) &&
         llvm::all_of(llvm::make_range(std::next(store->getIterator()),
                                       store->getBlock()->end()),
                      [](Operation &op) { return isMemoryEffectFree(&op); });
}

namespace {
struct RealignRows : impl::RealignRowsBase<RealignRows> {
  void runOnOperation() override {
    bool isChanged = false;
    rewriteEach(getOperation(), [&](Builder &b, Operation *access) {
      auto isAligned = cast_if_present<BoolAttr>(access->removeAttr(kRowAttr));
      std::optional<Row> row =
          isAligned ? describeRow(b, access) : std::nullopt;
      if (!row)
        return;
      isChanged = true;
      if (!isAligned.getValue())
        remarkDone(access->getLoc(), "realign",
                   "the row is shifted onto aligned vectors");
      Vectors vectors(b, access, *row, isAligned.getValue());
      if (isa<tt::LoadOp>(access))
        return replaceOp(access, vectors.load());
      synchronize(b);
      vectors.store();
      if (!isLastAccess(access))
        synchronize(b);
      access->erase();
    });
    if (isChanged)
      eraseDeadCode(getOperation());
  }
};
} // namespace
} // namespace flagtree::nvidia
