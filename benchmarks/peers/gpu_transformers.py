"""transformers as a peer: `generate` on one static batch."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from benchmarks.peers.gpu_host import Host, release_memory
from benchmarks.peers.gpu_work import Model, Work

MAX_BATCH = 1024
# Of the free memory. The rest is for activations, and for growing a cache by copying it.
KV_SHARE = 0.45
# A compiled step is recorded as a CUDA graph at its third call.
WARM_UP_TOKENS = 6


@dataclass
class Peer:
    host: Host
    model: Model
    module: Any
    # A static cache makes transformers compile its decode step, but only on a GPU.
    has_static_cache: bool

    def _arrivals(self, work: Work, stop_after: int) -> list[float]:
        """The seconds until each token. Stopping early leaves a static cache its size."""
        times: list[float] = []

        def note_time(ids: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            self.host.synchronize()
            times.append(time.perf_counter() - start)
            return torch.full((len(ids),), len(times) >= stop_after, device=ids.device)

        size = (work.requests, work.input_tokens)
        prompts = torch.randint(self.model.vocabulary, size, device=self.host.device)
        self.host.synchronize()
        start = time.perf_counter()
        output = self.module.generate(
            prompts,
            attention_mask=torch.ones_like(prompts),
            do_sample=False,
            max_new_tokens=work.output_tokens,
            cache_implementation="static" if self.has_static_cache else None,
            stopping_criteria=[note_time],
        )
        if not len(times) == output.shape[1] - work.input_tokens == stop_after:
            raise RuntimeError(f"asked for {stop_after} tokens and got {len(times)}")
        return times

    def warm_up(self, work: Work) -> Work:
        """Returns the work with the largest batch that fits, and compiles for that."""
        batch = min(work.requests, MAX_BATCH)
        if self.host.is_gpu:
            tokens = KV_SHARE * torch.cuda.mem_get_info()[0] / self.model.kv_bytes_per_token
            while batch > 1 and batch * (work.input_tokens + work.output_tokens) > tokens:
                batch //= 2
        while True:
            try:
                work = replace(work, requests=batch)
                self._arrivals(work, min(WARM_UP_TOKENS, work.output_tokens))
                return work
            except torch.OutOfMemoryError:
                if batch == 1:
                    raise
                batch //= 2
            release_memory()

    def tokens_per_second(self, work: Work) -> float:
        """One request is timed from its first token, and a batch from its start."""
        times = self._arrivals(work, work.output_tokens)
        if work.requests == 1:
            return (len(times) - 1) / (times[-1] - times[0])
        return work.requests * len(times) / times[-1]

    def shortfall(self, prompt: list[int], answer: list[int]) -> float:
        """How far below the best logit any token of a greedy answer is."""
        with torch.inference_mode():
            ids = torch.tensor([prompt + answer[:-1]], device=self.host.device)
            logits = self.module(ids, logits_to_keep=len(answer)).logits[0].float().cpu()
        return float((logits.amax(-1) - logits[range(len(answer)), answer]).max())


@contextmanager
def load(host: Host, model: Model, has_static_cache: bool) -> Iterator[Peer]:
    """Gives the device's memory back on leaving."""
    folder = host.checkpoint(model.name)
    peer = Peer(host, model, None, has_static_cache)
    try:
        peer.module = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)
        peer.module.to(host.device).eval().generation_config.eos_token_id = None
        yield peer
    finally:
        peer.module = None
        torch.compiler.reset()
        release_memory()
