/* The program may have an LLVM of its own. */
{
  global: flagtree_cpu_*; __jit_debug_*;
  local: *;
};
