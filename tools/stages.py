"""The model class as each lesson leaves it, made by taking mechanisms out of pgtutor/model.py.

So the lessons cannot drift from the package: if model.py changes under a rule, this file fails.
"""

import difflib
import re

from pgtutor import resources

# Each stage is the one above it with these (old, new) replacements. In old, … stands for any text.
RULES: dict[str, list[tuple[str, str]]] = {
    "PointerGenerator": [],
    "MultiHeadModel": [
        ("    p_gen_used: Tensor…compute_loss`\n", ""),
        ("switch = switch_used =", "switch ="),
        ("            if self.training and self.config.pointer_dropout:…self.vocab)\n", ""),
        ("p_copy, switch_used)", "p_copy, switch)"),
        ("p_gen, p_gen_used = …\n", "p_gen = switch.sigmoid()\n"),
        ("p_gen = p_gen_used =", "p_gen ="),
        ("p_gen, p_gen_used)", "p_gen)"),
        # The rest serves only the `paper` preset and the fast path.
        ("        features = embedding if…\n", ""),
        ("3 * hidden, features)…# V'\n", "3 * hidden, embedding)  # V and b\n"),
        (" if self.untied_output is None…\n", "\n"),
        (", decoding=False", ""),
        (", decoding: bool = True", ""),
        (" `decoding` says that `step` will follow.", ""),
        ("(states), targets != PAD)", "(states))"),
        (
            "\n        self, encoded: Encoded, queries: Tensor, target_mask: Tensor\n    )",
            "self, encoded: Encoded, queries: Tensor)",
        ),
        (" `target_mask` lets a subclass skip padding.", ""),
        ("[batch, beam]", "[batch, 1]"),
        ("inputs.flatten(0, 1)…-1)\n", "inputs, state)\n"),
    ],
    "ReadyForHeads": [
        ("h_i, projected if there are several heads", "h_i"),
        ("        multi_head =…\n\n", "\n"),
        ("self.to_values(states)", "states"),
        ("Each head's attention, [batch, heads,", "The one head's attention, [batch, 1,"),
        ("        mechanisms, heads =…queries))\n", "        mechanisms = self.mechanisms\n"),
        (
            "        attention = []…dim=1)\n",
            """\
        if self.config.coverage:  # equation 11
            scores = mechanisms.coverage_scores(encoded.keys, queries, self.v, coverage, w_c)
        else:  # equation 1
            scores = mechanisms.attention_scores(encoded.keys, queries, self.v)
        return mechanisms.attention_weights(scores, encoded.mask)[:, None]  # equation 2
""",
        ),
        (
            ", with one slice from each head.…dim=1)))\n",
            '."""\n'
            "        return self.mechanisms.context_vectors(attention[:, 0], encoded.values)\n",
        ),
    ],
    "CoverageModel": [
        ("# [batch, heads, tgt, src]", "# [batch, tgt, src]"),
        ("The one head's attention, [batch, 1,", "The attention, [batch,"),
        ("encoded.mask)[:, None]", "encoded.mask)"),
        ("attention[:, 0]", "attention"),
        ("            pointer_attention = mechanisms.pointer_head(attention)\n", ""),
        ("probability(pointer_attention", "probability(attention"),
        ("        pointer_attention = self.mechanisms.pointer_head(attention)\n", ""),
        ("pointer_attention)\n", "attention)\n"),
        ("            pointer_attention = self.mechanisms.pointer_head(attentions[-1])\n", ""),
        ("pointer_attention)  #", "attentions[-1])  #"),
        ("attentions, dim=2", "attentions, dim=1"),
        ("pointer_attention, ext = mechanisms.pointer_head(attention),", "ext ="),
        ("distribution(pointer_attention", "distribution(attention"),
    ],
    "CopyingModel": [
        ("    coverage: Tensor | None  #…\n", ""),
        ("        self.w_c =…\n", ""),
        ("attention, coverage = self.attend_in_turn(", "attention = self.attend("),
        ("attention, coverage, p_gen)", "attention, p_gen)"),
        (
            "state: State, coverage: Tensor\n…:\n",
            "state: State\n    ) -> tuple[Tensor, Tensor, State]:\n",
        ),
        ("p_gen, and the next state and coverage", "p_gen and the next state"),
        ("(states), coverage)", "(states))"),
        (", self.mechanisms.next_coverage(coverage, attention)\n", "\n"),
        ("    def attend_in_turn(…dim=1)\n\n", ""),
        (", coverage: Tensor | None) ->", ") ->"),
        ("        w_c = self.w_c…# equation 1\n    ", ""),
        ("queries, self.v)\n", "queries, self.v)  # equation 1\n"),
    ],
    "Seq2Seq": [
        ("    p_gen: Tensor  # [batch, tgt]\n", ""),
        ("  extended ids\n", "\n"),
        ("        self.switch = …\n", ""),
        ("        mechanisms, targets = self.mechanisms, batch.targets\n", ""),
        ("inputs, states = self.run_decoder", "_, states = self.run_decoder"),
        (
            "\n        if self.config.pointer:  # equation 9…attention, p_gen)\n",
            """\
        logits = self.logits(states, context)
        log_p = -F.cross_entropy(logits.mT, self.replace_oov(batch.targets), reduction="none")
        return ModelOutput(encoded, log_p, attention)
""",
        ),
        (
            "    def step(…:\n",
            "    def step(self, encoded: Encoded, previous: Tensor, state: State)"
            " -> tuple[Tensor, State]:\n",
        ),
        ("P(w), p_gen and", "P(w) and"),
        (
            "        p_word, p_gen = self.word…state\n",
            "        return self.logits(states, self.context(encoded, attention)).softmax(dim=-1),"
            " state\n",
        ),
        ("    def switch_logits(…bias)\n\n", ""),
        (
            "    def log_p_vocab(…    def replace_oov",
            '''\
    def logits(self, states: Tensor, context: Tensor) -> Tensor:  # [batch, tgt, vocab]
        """Equation 4, before the softmax that gives P_vocab."""
        return F.linear(self.features(states, context), self.output_weight, self.output_bias)

    def replace_oov''',
        ),
    ],
    "Encoder": [
        ("@dataclass(frozen=True)\nclass ModelOutput…\n\n\n", ""),
        ("Training calls `forward`…the same.", "The half of the model that reads the article."),
        ("        self.decoder = …\n\n", ""),
        ("        self.to_queries = …    def encode(", "\n    def encode("),
        ("    def run_decoder(…    def replace_oov", "    def replace_oov"),
    ],
}


def source(stage: str) -> str:
    """The whole of a stage as a file of its own, with the imports that it needs."""
    imports, body = _module().split("\nState =")
    body = f"State ={body}"
    for name, rules in RULES.items():
        for old, new in rules:
            pattern = ".*?".join(map(re.escape, old.split("…")))
            body, found = re.subn(pattern, new.replace("\\", r"\\"), body, flags=re.DOTALL)
            if found != 1:
                raise ValueError(f"The rule {old!r} of {name} matches {found} times.")
        if name == stage:
            break
    body = body.replace("class PointerGenerator(", f"class {stage}(")
    return f"{_used_imports(imports, body)}\n{body}".strip()


def output_class(stage: str) -> str:
    """The stage's `ModelOutput`, which its exercise has to return."""
    text = source(stage)
    start = text.index("@dataclass(frozen=True)\nclass ModelOutput")
    return text[start : text.index("\n\n\n", start)]


def changes(before: str, after: str) -> str:
    """What one stage changes in another, as a diff without the imports."""
    old, new = (source(stage).split("\nState =")[1].splitlines() for stage in (before, after))
    lines = list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]
    return "\n".join("  ..." if line.startswith("@@") else line.rstrip() for line in lines)


def _module() -> str:
    text = (resources.ROOT / "pgtutor" / "model.py").read_text(encoding="utf-8")
    return text.split('"""\n\n', 1)[1]


def _used_imports(imports: str, body: str) -> str:
    code = re.sub(r'#.*|""".*?"""', "", body)
    lines = []
    for line in imports.splitlines():
        start, _, names = line.partition("import ")
        used = [name for name in names.split(", ") if name and re.search(_word(name), code)]
        if used or not line:
            lines.append(f"{start}import {', '.join(used)}" if used else "")
    return "\n".join(lines) + "\n"


def _word(imported: str) -> str:
    return rf"\b{imported.split()[-1]}\b"
