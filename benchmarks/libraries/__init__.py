"""Other people's Triton kernels, called through their own wrappers with their own configurations.

The list was fixed before anything was tuned. A library is imported only when one of its cases is
built. Products are M x N x K, and dense attention is batch x heads x length x head size.
"""

from libraries.case import Builder

CASES: dict[str, Builder] = {
    name: Builder(f"libraries.{function}", tuple(arguments))
    for name, (function, *arguments) in {
        "vLLM attention, prefill 4 x 2011": ("vllm.prefill",),
        "vLLM attention, chunked prefill, head 64": ("vllm.chunked_prefill",),
        "vLLM attention, decode of 64 up to 4096": ("vllm.decode",),
        "vLLM attention, split decode 8 x 8000": ("vllm.split_decode",),
        "vLLM MoE, 8 experts, 2048 tokens": ("vllm.experts", 2048, 8, 2, 4096, 3584),
        "vLLM MoE, 128 experts, 4096 tokens": ("vllm.experts", 4096, 128, 8, 2048, 768),
        "vLLM MoE, 128 experts, 32 tokens": ("vllm.experts", 32, 128, 8, 2048, 768),
        "vLLM fp8 block matmul, 4001 x 4096 x 7168": ("vllm.block_matmul", 4001, 4096, 7168),
        "vLLM fp8 block matmul, 64 x 4096 x 7168": ("vllm.block_matmul", 64, 4096, 7168),
        "vLLM persistent matmul, 4001 x 4608 x 3584": ("vllm.matmul", 4001, 4608, 3584),
        "vLLM persistent matmul, 4096 x 50257 x 1600": ("vllm.matmul", 4096, 50257, 1600),
        "vLLM log_softmax, 1024 x 151936": ("vllm.log_softmax", 1024, 151936),
        "vLLM log_softmax, 1024 x 50257": ("vllm.log_softmax", 1024, 50257),
        "vLLM RMSNorm, 8192 x 4096": ("vllm.rms_norm", 8192, 4096),
        "vLLM token logprobs, 128 x 151936": ("vllm.token_logprobs", 128, 151936),
        "vLLM min-p, 128 x 151936": ("vllm.min_p", 128, 151936),
        "vLLM Gumbel sampling, 128 x 151936": ("vllm.gumbel", 128, 151936),
        "SGLang attention, prefill of 4 near 2000": ("sglang.prefill",),
        "SGLang attention, extend of 4 with prefixes": ("sglang.extend",),
        "SGLang attention, decode of 64 up to 4096": ("sglang.decode",),
        "SGLang int8 block matmul, 2048 x 4096 x 7168": ("sglang.block_matmul", 2048, 4096, 7168),
        "SGLang fp8 scaled matmul, 2048 x 4096 x 4096": ("sglang.scaled_matmul", 2048, 4096, 4096),
        "Liger RMSNorm and backward, 16384 x 4096": ("liger.rms_norm", 16384, 4096),
        "Liger SwiGLU and backward, 4096 x 14336": ("liger.swiglu", 4096, 14336),
        "Liger cross entropy and backward, 2048 x 128256": ("liger.cross_entropy", 2048, 128256),
        "Liger cross entropy and backward, 4096 x 50257": ("liger.cross_entropy", 4096, 50257),
        "Liger RoPE and backward, 4 x 32 x 2048 x 128": ("liger.rope", 4, 32, 2048, 128),
        "FlagGems addmm, 4096 x 4608 x 3584": ("flag_gems.addmm", 4096, 4608, 3584),
        "FlagGems bmm, 32 x 1024 x 1024 x 128": ("flag_gems.bmm", 32, 1024, 1024, 128),
        "FlagGems softmax, 2048 x 50257": ("flag_gems.softmax", 2048, 50257),
        "FlagGems LayerNorm, 16384 x 4096": ("flag_gems.layer_norm", 16384, 4096),
        "FlagGems causal attention, 2 x 16 x 4096 x 128": ("flag_gems.attention", 2, 16, 4096, 128),
        "FlexAttention causal, 2 x 16 x 4096 x 128": ("inductor.causal", 2, 16, 4096, 128),
        "FlexAttention causal and backward, 2 x 16 x 4096 x 128": (
            "inductor.causal_training", 2, 16, 4096, 128,
        ),
        "FlexAttention window of 1024, 2 x 16 x 4096 x 64": ("inductor.window", 2, 16, 4096, 64),
        "torch.compile Llama MLP and backward, 4096 tokens": ("inductor.mlp", 4096, 4096, 14336),
        "torch.compile GPT-2 loss and backward, 4096 tokens": ("inductor.loss", 4096, 50257, 768),
        "torch.compile linear and GELU, 4096 x 4608 x 3584": ("inductor.linear", 4096, 4608, 3584),
        "fla attention and backward, 2 x 16 x 4001 x 128": ("fla.attention", 2, 16, 4001, 128),
    }.items()
}  # fmt: skip
