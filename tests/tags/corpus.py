"""Sentences about people and places, and a small encoder that knows their words."""

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers, processors

NAMES = {
    "PER": [["Li"], ["Olga"], ["Amir"], ["Mary", "Stone"], ["Juan", "Diaz"]],
    "LOC": [["Oslo"], ["Cairo"], ["Lima"], ["New", "York"], ["<b>Rome</b>"]],
}
FILLERS = ["left", "met", "saw", "for", "the", "on", "and/or", "then", "again", ",", "."]
PIECES = ["<s>", "<pad>", "</s>", "<unk>", *FILLERS, "##s"]
PIECES += [word for names in NAMES.values() for name in names for word in name]


def sentences(count, seed, noise=0.0):
    """Return the words, given tags and true tags. A share of the entities is missed or mistyped."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(count):
        words, given, true = [], [], []
        for _ in range(rng.integers(1, 4)):
            kind, other = rng.permutation(list(NAMES)).tolist()
            name = NAMES[kind][rng.integers(5)]
            rest = rng.choice(FILLERS, rng.integers(2, 5)).tolist()
            said = kind if rng.random() >= noise else rng.choice(["", "", other])
            words += name + rest
            for tags, own in ((true, kind), (given, said)):
                tags += [f"{'BI'[at > 0]}-{own}" if own else "O" for at in range(len(name))]
                tags += ["O"] * len(rest)
        found.append((words, given, true))
    return [list(side) for side in zip(*found, strict=True)]


def as_conll(words, tags):
    pairs = zip(words, tags, strict=True)
    return "\n".join("".join(map("{} NN {}\n".format, *pair)) for pair in pairs)


def conll_tags(path):
    return [
        [line.split()[-1] for line in block.splitlines()]
        for block in path.read_text().strip().split("\n\n")
    ]


def save_encoder(folder, family="Roberta", positions=40):
    """Return the network. Its layers change a word's embedding only a little."""
    import torch
    import transformers

    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(PIECES),
        hidden_size=32,
        num_attention_heads=2,
        intermediate_size=32,
        num_hidden_layers=6,
        max_position_embeddings=positions,
    )
    with torch.random.fork_rng():
        network = getattr(transformers, f"{family}ForMaskedLM")(config).eval()
    generator = torch.Generator().manual_seed(0)
    for key, weight in network.requires_grad_(False).named_parameters():
        spread = 1 if "word_embeddings" in key else 0.25 if "embeddings.p" in key else 0.07
        weight.normal_(float("Norm.weight" in key), spread, generator=generator)
    network.save_pretrained(folder)
    vocabulary = {piece: at for at, piece in enumerate(PIECES)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    marks = [("<s>", 0), ("</s>", 2)]
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", None, marks)
    tokenizer.save(str(folder / "tokenizer.json"))
    return network.base_model
