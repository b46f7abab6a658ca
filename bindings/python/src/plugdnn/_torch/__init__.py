"""The back end for torch.compile. Only this folder imports PyTorch.

A graph is translated once, in this order:

    recorder    PyTorch's graph becomes a list of ATen steps (`ir`), by way of `tracer` and `decompositions`
    mutations   writes in place become plain values, where nothing can tell
    patterns    norms, rotary embeddings and the like are found in their spelt-out forms
    caches      a decoder's growing cache gets room to grow in
    schedule    steps are dealt into partitions, and into runs of PyTorch between them
    partition   the `converters` turn one partition's steps into a plugdnn graph
    program     one generated function calls all of those in turn
"""
