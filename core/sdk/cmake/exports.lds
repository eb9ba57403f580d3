/* Triton and other plugins bring other LLVMs into the same process. gdb
   finds a plugin's generated code through the second pattern. */
{
  global: PyInit_*; __jit_debug_*;
  local: *;
};
