"""Parts of programs that run against the test double of the driver."""

from programs import EXAMPLES

MATMUL = f"""
import ast, linecache
path = {str(EXAMPLES[0].with_name("matmul.py"))!r}
tree = ast.parse(open(path).read())
tree.body = [node for node in tree.body if getattr(node, "name", "") == "matmul_kernel"]
exec(compile(tree, path, "exec"))

def multiply(k, stride=512, block=128, programs=1, **options):
    m = 64 + block * (programs - 1)
    kernel = matmul_kernel.fn[(programs,)](
        Tensor(8192), Tensor(16384), Tensor(32768), m, 64, k, stride, 1, stride, 1, 64, 1,
        block, block, 64, **options,
    )
    report("cp.async.bulk.tensor" in kernel.asm["ptx"])
    return kernel
"""

NORMALIZE = """
@triton.jit
def normalize(pointer):
    pointers = pointer + tl.arange(0, 32768)
    row = tl.load(pointers)
    tl.store(pointers, row / tl.sum(row))
"""
