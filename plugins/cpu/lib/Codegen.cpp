#include "Codegen.h"
#include "Passes/Passes.h"
#include "Runtime/KernelABI.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

/// The loops are already vectorised and blocked. Leaving out unrolling and the
/// vectorisers keeps compile time independent of the size of tiles.
static constexpr char kPipeline[] =
    "function(mem2reg,lower-expect,early-cse,simplifycfg,instcombine<no-verify-"
    "fixpoint>,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,adce)";

static std::unique_ptr<TargetMachine>
createMachine(const std::string &processor) {
  [[maybe_unused]] static const bool initialized = [] {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    // X86AvoidStoreForwardingBlocks aborts on a load that once had a mask.
    if (cl::Option *off =
            cl::getRegisteredOptions().lookup("x86-disable-avoid-SFB"))
      off->addOccurrence(0, off->ArgStr, "true");
    return true;
  }();
  auto [machine, model] = StringRef(processor).split('/');
  Triple triple(machine + "-unknown-linux-gnu");
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    throw std::runtime_error(error);
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, model, "", TargetOptions(), Reloc::PIC_));
}

/// Profilers show symbols, so the code moves to functions with the kernel's
/// name. The suffix keeps those apart from the C library's.
static void nameAfterKernel(Module &module, StringRef name) {
  Function *body = module.getFunction(flagtree::cpu::kKernelSymbol);
  for (Function &function : module)
    if (!function.isDeclaration())
      function.setName(name + ".triton");
  body->setLinkage(GlobalValue::InternalLinkage);
  Function *entry =
      Function::Create(body->getFunctionType(), GlobalValue::ExternalLinkage,
                       flagtree::cpu::kKernelSymbol, module);
  entry->setDoesNotThrow();
  IRBuilder<> b(BasicBlock::Create(module.getContext(), "", entry));
  CallInst *call = b.CreateCall(
      body, SmallVector<Value *>(make_pointer_range(entry->args())));
  call->setTailCall();
  b.CreateRet(call);
}

std::string flagtree::cpu::translateToLLVMIR(mlir::ModuleOp source,
                                             const std::string &processor) {
  std::unique_ptr<TargetMachine> machine = createMachine(processor);
  LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<Module> module =
      mlir::translateModuleToLLVMIR(source, context);
  if (!module)
    return {}; // The translation has reported its error.
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  for (Function &function : *module)
    function.setDoesNotThrow();

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager calls;
  ModuleAnalysisManager modules;
  PassBuilder builder(machine.get());
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(calls);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, kPipeline));
  passes.run(*module, modules);
  if (auto name = source->getAttrOfType<mlir::StringAttr>(kKernelNameAttr))
    nameAfterKernel(*module, name);

  std::string text;
  raw_string_ostream(text) << *module;
  return text;
}

std::string flagtree::cpu::generateCode(const std::string &llvmIR,
                                        const std::string &processor,
                                        bool asAssembly) {
  std::unique_ptr<TargetMachine> machine = createMachine(processor);
  LLVMContext context;
  SMDiagnostic diagnostic;
  std::string errors;
  raw_string_ostream log(errors);
  std::unique_ptr<Module> module =
      parseAssemblyString(llvmIR, diagnostic, context);
  if (!module)
    diagnostic.print("LLVM IR", log);
  if (!module || verifyModule(*module, &log))
    throw std::runtime_error(errors);

  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr,
                               asAssembly ? CodeGenFileType::AssemblyFile
                                          : CodeGenFileType::ObjectFile);
  passes.run(*module);
  return std::string(object);
}
