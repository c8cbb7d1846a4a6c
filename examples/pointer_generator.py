"""A pointer-generator news summariser in one file: data, model, training, beam search and ROUGE.

It follows See et al. (2017), "Get To The Point", whose equation numbers the comments give, and
Boutkan et al. (2019), "Point-less". This trains it on CNN/DailyMail, and scores 2,000 articles:

    pip install torch datasets rouge-score tqdm
    python pointer_generator.py --data abisee/cnn_dailymail --out runs/mine

`--data` may also be a folder of train, validation and test files with the columns id, article and
highlights. Every field of `Config` is a flag, such as `--heads 4` or `--no-coverage`. The same
command resumes a run that was stopped. Shape comments name these axes: batch, src (the article's
positions), tgt (the summary's steps), heads, hidden, vocab, and ext (vocab and the OOV words).
"""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import count, islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from rouge_score.rouge_scorer import RougeScorer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm


@dataclass
class Config:
    data: str = "abisee/cnn_dailymail"
    out: str = "runs/pointer_generator"
    device: str = "cpu"
    vocab_size: int = 10_000
    max_source: int = 400
    max_target: int = 100
    embedding_size: int = 96
    hidden_size: int = 96
    attention_size: int = 48
    dropout: float = 0.1
    pointer: bool = True
    coverage: bool = True  # Like a pointing loss, it is used in the late phase alone.
    coverage_weight: float = 1.0
    heads: int = 1
    pointer_dropout: float = 0.0  # Point-less uses 0.2.
    naive_weight: float = 0.0  # Point-less's two weights, per token, are 0.8
    prior_weight: float = 0.0  # and 200.
    steps: int = 6_000
    late_steps: int = 1_500  # of those steps
    batch_size: int = 16
    learning_rate: float = 8e-3
    late_learning_rate: float = 2e-3
    clip_norm: float = 2.0
    save_every: int = 500
    # From here on, a setting may change between runs in one folder.
    beam: int = 4
    min_length: int = 60
    max_length: int = 120
    block_trigrams: bool = True  # Neither paper does this.
    split: str = "test"  # Choose your settings with --split validation.
    sample: int = 2_000


# ---------------------------------------------------------------------------------------- Text

PAD, UNK, START, END = range(4)
RESPELLINGS = {"-lrb-": "(", "-rrb-": ")", "``": '"', "''": '"', "“": '"', "”": '"', "’": "'"}
TOKEN = r"(?:[a-z]\.){2,}|(?:mrs?|dr)\.|\w+(?=n't)|n't|'(?:[smd]|ll|[rv]e)\b|\w+(?:[.,]\d+)*|--|\S"


def tokenize(text: str) -> list[str]:
    text = text.lower()
    for old, new in RESPELLINGS.items():  # Copies of the data set spell these in several ways.
        text = text.replace(old, new)
    return re.findall(TOKEN, text)


def summary_tokens(highlights: str) -> list[str]:
    """The model sees no line breaks, so each line has to end in a stop."""
    tokens = []
    for line in filter(None, map(tokenize, highlights.splitlines())):
        tokens += line if line[-1] in (".", "!", "?") else [*line, "."]
    return tokens


class Vocabulary:
    """The commonest words. An article's out-of-vocabulary (OOV) words get the ids after theirs."""

    def __init__(self, counts: dict[str, int], size: int) -> None:
        commonest = sorted(counts, key=lambda word: (-counts[word], word))
        self.words = ["<pad>", "<unk>", "<s>", "</s>", *commonest][:size]
        self.ids = {word: index for index, word in enumerate(self.words)}
        total = sum(counts.values())
        self.priors = [counts.get(word, 0) / total for word in self.words]

    def oov_words(self, tokens: list[str]) -> list[str]:
        return [word for word in dict.fromkeys(tokens) if word not in self.ids]

    def encode(self, tokens: list[str], oov: list[str]) -> list[int]:
        extra = {word: index for index, word in enumerate(oov, len(self.words))}
        return [self.ids.get(token, extra.get(token, UNK)) for token in tokens]

    def decode(self, ids: list[int], oov: list[str]) -> list[str]:
        words = self.words + oov
        return [words[index] for index in ids]


# ------------------------------------------------------------------------------------- Batches


class Batch(NamedTuple):
    source: Tensor  # [batch, src]  extended ids
    inputs: Tensor  # [batch, tgt]  START, and then the targets one step late
    targets: Tensor  # [batch, tgt]  extended ids


def make_batch(
    articles: list[str], summaries: list[str], vocabulary: Vocabulary, config: Config
) -> Batch:
    rows = []
    for article, summary in zip(articles, summaries, strict=True):
        source = tokenize(article)[: config.max_source]
        oov = vocabulary.oov_words(source)  # after the cut: an unread word cannot be copied
        target = [*vocabulary.encode(summary_tokens(summary), oov), END][: config.max_target]
        rows.append((vocabulary.encode(source, oov), [START, *target[:-1]], target))
    columns = ([torch.tensor(ids) for ids in column] for column in zip(*rows, strict=True))
    return Batch(*(pad_sequence(column, True, PAD).to(config.device) for column in columns))


def batch_order(lengths: list[int], batch_size: int) -> Iterator[list[int]]:
    """The rows of each batch, without end. Summaries of like length go together, to pad less."""
    for epoch in count():
        rng = random.Random(epoch)
        rows = rng.sample(range(len(lengths)), len(lengths))
        for start in range(0, len(rows), 50 * batch_size):
            pool = sorted(rows[start : start + 50 * batch_size], key=lambda row: lengths[row])
            batches = [pool[i : i + batch_size] for i in range(0, len(pool), batch_size)]
            yield from rng.sample(batches, len(batches))


# --------------------------------------------------------------------------------------- Model

State = tuple[Tensor, Tensor]  # an LSTM's hidden and cell vectors, each [1, batch, hidden]
LOG_ZERO = -1e4  # Stands in for log 0, and keeps gradients finite.


class Encoded(NamedTuple):
    source: Tensor  # [batch, src]
    keys: Tensor  # [batch, src, hidden]  W_h h_i + b_attn
    values: Tensor  # [batch, src, hidden]  h_i, projected if there are several heads


class Output(NamedTuple):
    log_likelihood: Tensor  # [batch, tgt]  of each target
    attention: Tensor  # [batch, tgt, src]  of the first head, which is the one that copies
    coverage: Tensor  # [batch, tgt, src]  before each step
    p_gen: Tensor  # [batch, tgt]  after pointer dropout


class PointerGenerator(nn.Module):
    def __init__(self, config: Config, vocab: int) -> None:
        super().__init__()
        self.config, self.vocab = config, vocab
        embedding, hidden, width = config.embedding_size, config.hidden_size, config.attention_size
        self.embedding = nn.Embedding(vocab, embedding)
        nn.init.normal_(self.embedding.weight, std=0.1)  # It is the output layer's weight too.
        self.left_to_right = nn.LSTM(embedding, hidden, batch_first=True)
        self.right_to_left = nn.LSTM(embedding, hidden, batch_first=True)
        self.start_hidden = nn.Linear(2 * hidden, hidden)
        self.start_cell = nn.Linear(2 * hidden, hidden)
        self.decoder = nn.LSTM(embedding, hidden, batch_first=True)

        self.to_keys = nn.Linear(2 * hidden, width)
        self.to_queries = nn.Linear(hidden, width, bias=False)
        self.v = nn.Parameter(torch.randn(width) * (width / config.heads) ** -0.5)
        self.w_c = nn.Parameter(torch.zeros(width))  # Until it is trained, coverage does nothing.
        multi_head = config.heads > 1
        self.to_values = nn.Linear(2 * hidden, 2 * hidden) if multi_head else nn.Identity()
        self.join_heads = nn.Linear(2 * hidden, 2 * hidden) if multi_head else nn.Identity()

        self.to_features = nn.Linear(3 * hidden, embedding)
        self.output_bias = nn.Parameter(torch.zeros(vocab))
        if config.pointer:
            self.switch = nn.Linear(3 * hidden + embedding, 1)

    def embed(self, ids: Tensor) -> Tensor:
        return self.embedding(ids.masked_fill(ids >= self.vocab, UNK))

    def encode(self, source: Tensor) -> tuple[Encoded, State]:
        """Read the articles in both directions, and make the decoder's first state."""
        vectors, mask = self.embed(source), source != PAD
        lengths = mask.sum(dim=1, keepdim=True)
        # These positions reverse each article within its own length, so that padding stays last.
        mirror = (lengths - mask.cumsum(dim=1))[..., None]
        forwards, _ = self.left_to_right(vectors)
        backwards, _ = self.right_to_left(vectors.take_along_dim(mirror, dim=1))
        backwards = backwards.take_along_dim(mirror, dim=1)
        last = forwards.take_along_dim(lengths[..., None] - 1, dim=1)
        final = torch.cat([last[:, 0], backwards[:, 0]], dim=-1)[None]
        states = torch.cat([forwards, backwards], dim=-1)
        encoded = Encoded(source, self.to_keys(states), self.to_values(states))
        return encoded, (self.start_hidden(final).relu(), self.start_cell(final).relu())

    def attend(self, encoded: Encoded, states: Tensor, coverage: Tensor) -> Tensor:
        """Equations 1, 2 and 11: each head's attention, [batch, heads, tgt, src]."""
        queries = self.to_queries(states)[:, :, None]
        sums = encoded.keys[:, None] + queries + coverage[..., None] * self.w_c
        heads = zip(*(x.chunk(self.config.heads, -1) for x in (sums.tanh(), self.v)), strict=True)
        scores = torch.stack([features @ v for features, v in heads], dim=1)
        return scores.masked_fill(encoded.source[:, None, None] == PAD, -torch.inf).softmax(dim=-1)

    def predict(
        self, encoded: Encoded, inputs: Tensor, states: Tensor, attention: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The logits of P_vocab, [batch, tgt, vocab], and the logit of p_gen, [batch, tgt]."""
        values = encoded.values.unflatten(-1, (self.config.heads, -1)).transpose(1, 2)
        context = self.join_heads((attention @ values).transpose(1, 2).flatten(2))  # equation 3
        features = self.to_features(torch.cat([states, context], dim=-1))
        features = F.dropout(features, self.config.dropout, self.training)
        logits = F.linear(features, self.embedding.weight, self.output_bias)  # equation 4
        if not self.config.pointer:
            return logits, torch.full_like(logits[..., 0], torch.inf)
        return logits, self.switch(torch.cat([context, states, inputs], dim=-1))[..., 0]  # 8

    def forward(self, batch: Batch, use_coverage: bool) -> Output:
        """Teacher forcing: score each word of the reference, given the words before it."""
        encoded, start = self.encode(batch.source)
        inputs, targets = self.embed(batch.inputs), batch.targets
        states, _ = self.decoder(inputs, start)
        coverage = torch.zeros_like(encoded.keys[:, None, :, 0])  # [batch, 1, src]
        attentions, coverages = [], []
        for state in states.split(1, dim=1):
            coverages.append(coverage)
            attentions.append(self.attend(encoded, state, coverage))
            if use_coverage:
                coverage = coverage + attentions[-1][:, 0]  # equation 10
        attention = torch.cat(attentions, dim=2)
        logits, switch = self.predict(encoded, inputs, states, attention)

        if self.training and self.config.pointer_dropout:  # One draw is made for each summary.
            dropped = torch.rand_like(switch[:, :1]) < self.config.pointer_dropout
            switch = switch.masked_fill(dropped, torch.inf)
        targets = targets.masked_fill(switch.isinf() & (targets >= self.vocab), UNK)
        # Equation 9, for the target alone, and in log space so that it cannot give log 0.
        is_oov = targets >= self.vocab
        log_p = logits.log_softmax(dim=-1).gather(-1, targets.masked_fill(is_oov, UNK)[..., None])
        log_p_vocab = log_p[..., 0].masked_fill(is_oov, LOG_ZERO)
        p_copy = (attention[:, 0] * (batch.source[:, None] == targets[..., None])).sum(dim=-1)
        log_p_copy = torch.where(p_copy > 0, p_copy.clamp(min=1e-30).log(), LOG_ZERO)
        log_likelihood = torch.logaddexp(
            F.logsigmoid(switch) + log_p_vocab, F.logsigmoid(-switch) + log_p_copy
        )
        return Output(log_likelihood, attention[:, 0], torch.cat(coverages, 1), switch.sigmoid())

    def step(
        self, encoded: Encoded, previous: Tensor, state: State, coverage: Tensor
    ) -> tuple[Tensor, State, Tensor]:
        """From one article's last words, [1, beam], to P(w), and the next state and coverage."""
        inputs = self.embed(previous)
        states, state = self.decoder(inputs.transpose(0, 1), state)
        states = states.transpose(0, 1)  # The beam takes the place of the axis tgt.
        attention = self.attend(encoded, states, coverage)
        logits, switch = self.predict(encoded, inputs, states, attention)
        p_gen, pointing = switch.sigmoid()[..., None], attention[:, 0]
        oov_words = max(int(encoded.source.max()) + 1 - self.vocab, 0)
        p_word = F.pad(p_gen * logits.softmax(dim=-1), (0, oov_words))  # [1, beam, ext]
        ids = encoded.source[:, None].expand_as(pointing)
        return p_word.scatter_add(-1, ids, (1 - p_gen) * pointing), state, coverage + pointing


# ------------------------------------------------------------------------------------ Training


def compute_loss(model: PointerGenerator, batch: Batch, priors: Tensor, late: bool) -> Tensor:
    """The mean over all target tokens. The late phase adds coverage and the pointing losses."""
    config, output = model.config, model(batch, late and model.config.coverage)
    loss = -output.log_likelihood  # equation 6
    if late:
        repeated = torch.minimum(output.attention, output.coverage).sum(dim=-1)  # equation 12
        prior = priors[batch.source.masked_fill(batch.source >= model.vocab, UNK)][:, None]
        commonness = -(prior * (1 - output.attention).clamp(min=1e-6).log()).sum(dim=-1)
        # Without `detach`, the model would dodge this loss by looking away from common words.
        penalty = config.naive_weight + config.prior_weight * commonness.detach()
        loss = loss + config.coverage_weight * repeated + (1 - output.p_gen) * penalty
    return loss[batch.targets != PAD].mean()


def learning_rate(step: int, config: Config) -> float:
    """Each phase has a short warm-up, and then a linear decay to zero."""
    steps, peak = config.steps - config.late_steps, config.learning_rate
    if step >= steps:
        step, steps, peak = step - steps, config.late_steps, config.late_learning_rate
    return peak * min((step + 1) / (min(100, steps // 10) + 1), 1 - step / steps)


def train_step(
    model: PointerGenerator, optimizer: Any, batch: Batch, priors: Tensor, step: int
) -> float:
    config = model.train().config
    optimizer.zero_grad()
    loss = compute_loss(model, batch, priors, late=step >= config.steps - config.late_steps)
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), config.clip_norm)
    for group in optimizer.param_groups:
        group["lr"] = learning_rate(step, config)
    optimizer.step()
    return loss.item()


def save_checkpoint(path: Path, model: PointerGenerator, optimizer: Any, steps_done: int) -> None:
    saved = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
    saved |= {"config": asdict(model.config), "steps_done": steps_done}
    torch.save(saved, partial := path.with_suffix(".partial"))
    partial.replace(path)  # A run that is stopped while it saves keeps its last checkpoint.


def load_checkpoint(path: Path, model: PointerGenerator, optimizer: Any) -> int:
    """Restore the model and the optimizer, and return the number of steps that are done."""
    if not path.exists():
        return 0
    saved, settings = torch.load(path, map_location="cpu"), asdict(model.config)
    names = list(settings)
    for name in names[names.index("vocab_size") : names.index("save_every")]:
        if (earlier := saved["config"][name]) != settings[name]:
            raise SystemExit(f"{path} was trained with {name} = {earlier}. Choose another --out.")
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    return saved["steps_done"]


def train(model: PointerGenerator, vocabulary: Vocabulary, data: Any) -> None:
    config, path = model.config, Path(model.config.out, "checkpoint.pt")
    optimizer = torch.optim.AdamW(model.parameters())
    priors = torch.tensor(vocabulary.priors, device=config.device)
    steps = range(load_checkpoint(path, model, optimizer), config.steps)
    lengths = [len(row["highlights"]) for row in data["train"].select_columns("highlights")]
    order = islice(batch_order(lengths, config.batch_size), steps.start, None)

    def batch_of(rows: dict[str, list[str]], step: int = config.steps) -> Batch:
        # A curriculum: the base phase reads a quarter of `max_source`, then half, and then all.
        third = 3 * step // max(config.steps - config.late_steps, 1)
        cut = replace(config, max_source=max(config.max_source // [4, 2, 1][min(third, 2)], 1))
        return make_batch(rows["article"], rows["highlights"], vocabulary, cut)

    held_out = data["validation"].shuffle(seed=0).iter(config.batch_size)
    validation = [batch_of(rows) for rows in islice(held_out, 20)]
    for step in (bar := tqdm(steps, "Training", config.steps, initial=steps.start, disable=None)):
        torch.manual_seed(step)  # A resumed run then draws the same dropout masks.
        batch = batch_of(data["train"][next(order)], step)
        loss = train_step(model, optimizer, batch, priors, step)
        bar.set_postfix(loss=f"{loss:.2f}", refresh=False)
        if (step + 1) % config.save_every == 0 or step + 1 == config.steps:
            late = step >= config.steps - config.late_steps
            with torch.no_grad():
                losses = [compute_loss(model.eval(), own, priors, late) for own in validation]
            bar.write(f"step {step + 1}: validation loss {fmean(map(float, losses)):.3f}")
            save_checkpoint(path, model, optimizer, step + 1)


# ------------------------------------------------------------------------------------ Decoding


@torch.no_grad()
def beam_search(model: PointerGenerator, source: Tensor) -> list[int]:
    """The summary of one article, [1, src], with the highest mean log-probability, without END."""
    config = model.eval().config
    encoded, state = model.encode(source)
    coverage = torch.zeros_like(encoded.keys[:, None, :, 0])
    beam: list[list[int]] = [[]]
    totals, finished = coverage.new_zeros(1), []
    for length in range(1, config.max_length + 1):
        previous = source.new_tensor([[ids[-1] if ids else START for ids in beam]])
        p_word, state, coverage = model.step(encoded, previous, state, coverage)
        candidates = totals[:, None] + p_word[0].clamp(min=1e-37).log()  # [beam, ext]
        for row, ids in enumerate(beam):
            banned = [PAD, UNK, START] + ([END] if len(ids) < max(config.min_length, 1) else [])
            if config.block_trigrams:
                banned += [ids[i + 2] for i in range(len(ids) - 2) if ids[i : i + 2] == ids[-2:]]
            candidates[row, banned] = -torch.inf

        # At most `beam` candidates end here, so the best 2 x beam include `beam` that go on.
        parents, words = [], []
        for index in candidates.flatten().topk(2 * config.beam).indices.tolist():
            parent, word = divmod(index, candidates.size(1))
            if word == END or length == config.max_length:
                ids = beam[parent] + ([] if word == END else [word])
                finished.append((float(candidates[parent, word]) / length, ids))
            if word != END:
                parents.append(parent)
                words.append(word)
            if len(words) == config.beam:
                break
        beam = [[*beam[parent], word] for parent, word in zip(parents, words, strict=True)]
        totals, coverage = candidates[parents, words], coverage[:, parents]
        state = state[0][:, parents], state[1][:, parents]
        if len(finished) >= config.beam and totals[0] / length <= max(finished)[0]:
            break
    return max(finished)[1]


def summarize(model: PointerGenerator, vocabulary: Vocabulary, article: str) -> list[str]:
    tokens = tokenize(article)[: model.config.max_source]
    oov = vocabulary.oov_words(tokens)
    source = torch.tensor([vocabulary.encode(tokens, oov)], device=model.config.device)
    return vocabulary.decode(beam_search(model, source), oov)


def evaluate(model: PointerGenerator, vocabulary: Vocabulary, rows: Any) -> dict[str, float]:
    """Write each row's summary into predictions.jsonl, and return the mean ROUGE F1 scores."""

    def lines(tokens: list[str]) -> str:  # ROUGE-L wants a sentence a line.
        return re.sub(r"(?<= [.!?]) ", "\n", " ".join(tokens))

    scorer, scores = RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=True), []
    with Path(model.config.out, "predictions.jsonl").open("w", encoding="utf-8") as file:
        for row in tqdm(rows, "Summarising", disable=None):
            summary = lines(summarize(model, vocabulary, row["article"]))
            print(json.dumps({"id": row["id"], "summary": summary}), file=file)
            scores.append(scorer.score(lines(summary_tokens(row["highlights"])), summary))
    return {name: 100 * fmean(own[name].fmeasure for own in scores) for name in scores[0]}


# -------------------------------------------------------------------------------- Command line


def read_flags() -> Config:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, value in asdict(Config()).items():
        switch = {"action": argparse.BooleanOptionalAction}
        kind: dict[str, Any] = switch if isinstance(value, bool) else {"type": type(value)}
        parser.add_argument(f"--{name.replace('_', '-')}", default=value, help=str(value), **kind)
    config = Config(**vars(parser.parse_args()))
    for name, value in asdict(config).items():
        least = int(type(value) is int and name not in ("late_steps", "min_length"))
        if not isinstance(value, str) and value < least:
            parser.error(f"--{name.replace('_', '-')} must be at least {least}.")
    if config.late_steps > config.steps:
        parser.error(f"--late-steps ({config.late_steps}) cannot exceed --steps ({config.steps}).")
    if config.attention_size % config.heads or 2 * config.hidden_size % config.heads:
        parser.error("--heads must divide --attention-size, and twice --hidden-size.")
    if config.split not in ("train", "validation", "test"):
        parser.error("--split must be train, validation or test.")
    return config


def main() -> None:
    from datasets import load_dataset  # It is slow to import, and nothing else needs it.

    config = read_flags()
    data = load_dataset(config.data, "3.0.0" if config.data == Config.data else None)
    data = data.filter(lambda row: all((row[c] or "").strip() for c in ("article", "highlights")))
    scored = data[config.split].shuffle(seed=0).take(min(config.sample, len(data[config.split])))
    counts: Counter[str] = Counter()
    for row in islice(data["train"].shuffle(seed=0), 50_000):  # enough to rank the common words
        counts.update(tokenize(row["article"])[: config.max_source] + tokenize(row["highlights"]))
    vocabulary = Vocabulary(counts, config.vocab_size)

    torch.manual_seed(0)
    model = PointerGenerator(config, len(vocabulary.words)).to(config.device)
    Path(config.out).mkdir(parents=True, exist_ok=True)
    train(model, vocabulary, data)
    for name, score in evaluate(model, vocabulary, scored).items():
        print(f"{name}: {score:.2f}")


if __name__ == "__main__":
    main()
