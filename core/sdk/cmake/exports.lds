/* Triton and other plugins bring other LLVMs into the same process. */
{
  global: PyInit_*;
  local: *;
};
