// Writes a kernel as Layer0 C++. Unlike EmitC's output, this has no header,
// type or statement that public device code lacks.

#include "Dialect/Layer0.h"

#include "mlir/Support/IndentedOstream.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace flagtree::rpu;
using std::string;

/// Integers are unsigned, so that they wrap.
static StringRef spellType(Type type) {
  return isa<MemRefType>(type) ? "half *"
         : type.isF16()        ? "half "
         : type.isInteger(1)   ? "bool "
                               : "unsigned int ";
}

static string spellConstant(Attribute constant) {
  if (auto integer = dyn_cast<IntegerAttr>(constant))
    return integer.getType().isInteger(1)
               ? (integer.getValue().isOne() ? "true" : "false")
               : llvm::formatv("{0}U", integer.getValue().getZExtValue()).str();
  APFloat number = cast<FloatAttr>(constant).getValue();
  if (number.isFinite())
    return llvm::formatv("(half){0:e9}f", number.convertToDouble());
  return llvm::formatv("__builtin_bit_cast(half, (unsigned short){0:x})",
                       number.bitcastToAPInt().getZExtValue());
}

/// A format for the operands of a scalar operation, or nothing.
static StringRef findFormat(Operation *op) {
  static const llvm::StringMap<StringRef> formats{
      {"addi", "{0} + {1}"},
      {"subi", "{0} - {1}"},
      {"muli", "{0} * {1}"},
      {"divui", "{0} / {1}"},
      {"remui", "{0} % {1}"},
      {"divsi", "(int){0} / (int){1}"},
      {"remsi", "(int){0} % (int){1}"},
      {"andi", "{0} & {1}"},
      {"ori", "{0} | {1}"},
      {"xori", "{0} ^ {1}"},
      {"shli", "{0} << {1}"},
      {"shrui", "{0} >> {1}"},
      {"shrsi", "(int){0} >> {1}"},
      {"select", "{0} ? {1} : {2}"},
      {"extui", "{0}"},
      {"extsi", "{0} ? ~0U : 0U"},
      {"trunci", "({0} & 1U) != 0U"},
      {"eq", "{0} == {1}"},
      {"ne", "{0} != {1}"},
      {"ult", "{0} < {1}"},
      {"ule", "{0} <= {1}"},
      {"ugt", "{0} > {1}"},
      {"uge", "{0} >= {1}"},
      {"slt", "(int){0} < (int){1}"},
      {"sle", "(int){0} <= (int){1}"},
      {"sgt", "(int){0} > (int){1}"},
      {"sge", "(int){0} >= (int){1}"},
      {"thread", "threadId"},
      {"bits", "__builtin_bit_cast(unsigned short, {0})"},
      {"half", "__builtin_bit_cast(half, (unsigned short){0})"}};
  auto comparison = dyn_cast<arith::CmpIOp>(op);
  return formats.lookup(comparison ? stringifyEnum(comparison.getPredicate())
                                   : op->getName().stripDialect());
}

/// Hardware loops nest eight deep, and all threads must start them alike.
static bool suitsHardware(scf::ForOp loop) {
  int depth = 0;
  for (Operation *op = loop; op; op = op->getParentOfType<scf::ForOp>())
    ++depth;
  return depth <= 8 && matchPattern(loop.getLowerBound(), m_Constant()) &&
         matchPattern(loop.getStep(), m_Constant());
}

namespace {
class Printer {
public:
  explicit Printer(llvm::raw_ostream &stream) : out(stream) {}
  void print(func::FuncOp kernel);

private:
  string spell(Value value);
  string name(Value value) {
    return names[value] = "v" + std::to_string(count++);
  }
  /// A place as a pointer, or a scalar.
  string spellOperand(Value value, bool isWide = false);
  template <typename... Parts> void write(const char *format, Parts... parts) {
    out << llvm::formatv(/*Validate=*/false, format, parts...) << '\n';
  }
  void open(const string &head) {
    out << head << " {\n";
    out.indent();
  }
  void close() { out.unindent() << "}\n"; }
  void define(Value value, const string &initial) {
    write("{0}{1} = {2};", spellType(value.getType()), name(value), initial);
  }
  void declare(ValueRange values);
  void assign(ValueRange targets, ValueRange sources);
  /// Declares a mask, and returns the last argument of the call that takes it.
  string declareMask(Value mask);

  void print(Block &block);
  void print(Operation *op);
  void printFor(scf::ForOp loop);
  void printWhile(scf::WhileOp loop);
  void printIf(scf::IfOp branch);
  void printBeginSum(BeginSumOp begin);

  raw_indented_ostream out;
  DenseMap<Value, string> names;
  unsigned count = 0;
};
} // namespace

string Printer::spell(Value value) {
  Attribute constant;
  return matchPattern(value, m_Constant(&constant)) ? spellConstant(constant)
                                                    : names.lookup(value);
}

string Printer::spellOperand(Value value, bool isWide) {
  if (value.getType().isF16())
    return spell(value);
  return llvm::formatv(isWide ? "wide + (short)({0} / 2U)" : "vlm + (short){0}",
                       spell(value));
}

void Printer::declare(ValueRange values) {
  for (Value value : values)
    write("{0}{1};", spellType(value.getType()), name(value));
}

void Printer::assign(ValueRange targets, ValueRange sources) {
  SmallVector<string> spelled;
  for (auto [target, source] : llvm::zip_equal(targets, sources)) {
    spelled.push_back(spell(source));
    if (source == target || !llvm::is_contained(targets, source))
      continue;
    write("const {0}old{1} = {2};", spellType(source.getType()), count,
          spelled.back());
    spelled.back() = "old" + std::to_string(count++);
  }
  for (auto [target, source] : llvm::zip_equal(targets, spelled))
    write("{0} = {1};", spell(target), source);
}

string Printer::declareMask(Value mask) {
  if (!mask)
    return "";
  write("LoopStrbInfo lanes{0}((short){1});", count, spell(mask));
  write("LoopStrbLPAttr mask{0}(&lanes{0});", count);
  return ", &mask" + std::to_string(count++);
}

void Printer::printFor(scf::ForOp loop) {
  for (auto [carried, initial, result] : llvm::zip_equal(
           loop.getRegionIterArgs(), loop.getInitArgs(), loop.getResults())) {
    define(carried, spell(initial));
    names.try_emplace(result, spell(carried));
  }
  if (suitsHardware(loop))
    write("#pragma rpu_hwloop_ul");
  open(llvm::formatv(
      "for (unsigned int {0} = {1}; (int){0} < (int){2}; {0} += {3})",
      name(loop.getInductionVar()), spell(loop.getLowerBound()),
      spell(loop.getUpperBound()), spell(loop.getStep())));
  print(*loop.getBody());
  assign(loop.getRegionIterArgs(), loop.getYieldedValues());
  close();
}

void Printer::printWhile(scf::WhileOp loop) {
  for (auto [carried, initial] :
       llvm::zip_equal(loop.getBeforeArguments(), loop.getInits()))
    define(carried, spell(initial));
  declare(loop.getResults());
  for (auto [passed, result] :
       llvm::zip_equal(loop.getAfterArguments(), loop.getResults()))
    names.try_emplace(passed, spell(result));
  string flag = "runs" + std::to_string(count++);
  open(llvm::formatv("for (bool {0} = true; {0};)", flag));
  print(*loop.getBeforeBody());
  assign(loop.getResults(), loop.getConditionOp().getArgs());
  write("{0} = {1};", flag, spell(loop.getConditionOp().getCondition()));
  open("if (" + flag + ")");
  print(*loop.getAfterBody());
  assign(loop.getBeforeArguments(), loop.getYieldOp().getResults());
  close();
  close();
}

void Printer::printIf(scf::IfOp branch) {
  declare(branch.getResults());
  open("if (" + spell(branch.getCondition()) + ")");
  print(*branch.thenBlock());
  assign(branch.getResults(), branch.thenYield().getResults());
  if (branch.elseBlock()) {
    out.unindent();
    open("} else");
    print(*branch.elseBlock());
    assign(branch.getResults(), branch.elseYield().getResults());
  }
  close();
}

void Printer::printBeginSum(BeginSumOp begin) {
  auto set = [&](StringRef target, const string &value) {
    write("vcfg_set_vmat(vcfg_vmat_target::{0}, {1});", target, value);
  };
  uint32_t scale =
      llvm::bit_cast<uint32_t>(std::ldexp(1.0f, int32_t(begin.getScale())));
  set("scale_allch_l", "(short)0");
  set("scale_allch_h", llvm::formatv("(short){0:x}", scale >> 16));
  Value seed = begin.getSeed();
  write("vmatInit({0}, vlm, vlm{1});",
        spellOperand(begin.getTo(), begin.getWide()),
        seed ? "" : ", __AclrMode::aclr");
  if (begin.getWideSeed()) {
    set("acc_init_fp32_l", "words + (short)" + spell(seed));
    set("acc_init_fp32_h", "words + (short)" + spell(seed) + " + 1");
  } else if (seed) {
    set("acc_init_fp16", spellOperand(seed));
  }
}

void Printer::print(Operation *op) {
  auto operand = [&](unsigned i) {
    return i < op->getNumOperands() ? spell(op->getOperand(i)) : "";
  };
  auto vector = [&](unsigned i) { return spellOperand(op->getOperand(i)); };
  if (StringRef format = findFormat(op); !format.empty())
    return define(op->getResult(0),
                  llvm::formatv(/*Validate=*/false, format.data(), operand(0),
                                operand(1), operand(2)));
  TypeSwitch<Operation *>(op)
      .Case([](arith::ConstantOp) {})
      .Case([&](scf::ForOp loop) { printFor(loop); })
      .Case([&](scf::WhileOp loop) { printWhile(loop); })
      .Case([&](scf::IfOp branch) { printIf(branch); })
      .Case([&](BlockOp block) {
        define(block, string("blockIdx.") + "xyz"[block.getAxis()]);
      })
      .Case([&](ComputeOp compute) {
        write("valuExecute({0}, {1}, {2}, __ValuOpc::{3}{4});", vector(0),
              vector(1), vector(2), stringifyEnum(compute.getOpcode()),
              declareMask(compute.getMask()));
      })
      .Case([&](ShuffleOp shuffle) {
        write("vsfuExecute({0}, {1}, (short){2}, __ShuffleMode::{3});",
              vector(0), vector(1), operand(2),
              stringifyEnum(shuffle.getMode()));
      })
      .Case([&](ExtractOp extract) {
        declare(extract.getResult());
        write("vsfuScalar({0}, {1}, (short){2}, __ShuffleMode::Psel);",
              spell(extract), vector(0), operand(1));
      })
      .Case<LoadOp, StoreOp>([&](auto transfer) {
        write("{0}Execute({1}, {2}, (int){3}{4});",
              isa<LoadOp>(op) ? "vld" : "vst", vector(0), operand(1),
              operand(2), declareMask(transfer.getMask()));
      })
      .Case([&](FenceOp) { write("fenceVst((short)0);"); })
      .Case([&](BeginSumOp begin) { printBeginSum(begin); })
      .Case([&](MultiplyOp multiply) {
        write("vmatExecute({0}, {1}, {2}, __OutMode::outon);",
              spellOperand(multiply.getTo(), multiply.getWide()), vector(1),
              vector(2));
      })
      .Default([](Operation *op) {
        op->emitOpError("is not supported on the RPU");
      });
}

void Printer::print(Block &block) {
  for (Operation &op : block.without_terminator())
    print(&op);
}

void Printer::print(func::FuncOp kernel) {
  SmallVector<string> parameters;
  for (Value argument : kernel.getArguments())
    parameters.push_back(spellType(argument.getType()).str() + name(argument));
  write("#include \"__clang_rpu_builtin_vars.h\"\nusing namespace rpu;\n");
  open(llvm::formatv("__rprog__ void {0}({1})", kernel.getName(),
                     llvm::join(parameters, ", ")));
  auto vectors = kernel->getAttrOfType<IntegerAttr>(kVectorsAttr);
  write("__local__ i32v16 wide[{0}];", vectors ? vectors.getInt() / 2 : 1);
  write("auto *vlm = reinterpret_cast<__local__ f16v16 *>(wide);");
  write("auto *words = reinterpret_cast<__local__ i16v16 *>(wide);");
  for (int scale = 0; scale < 3; ++scale)
    write("vcfg_set_valu(vcfg_valu_target::imm{0}, (half)1.0f);", scale);
  print(kernel.front());
  close();
}

string flagtree::rpu::printSource(ModuleOp module) {
  string text;
  llvm::raw_string_ostream stream(text);
  for (auto kernel : module.getOps<func::FuncOp>())
    Printer(stream).print(kernel);
  return text;
}
