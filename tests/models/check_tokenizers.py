"""Compares the `tokenize` command with Hugging Face's `tokenizers` on seeded random Unicode.

It tries published tokenizers, and made-up ones for the parts that those do not use. Ids, type ids and decoded
text must all be equal, for single texts, pairs and truncation.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

PUBLISHED = [
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "distilbert/distilbert-base-uncased",
    "distilbert/distilbert-base-cased-distilled-squad",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "Xenova/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "openai-community/gpt2",
    "distilbert/distilgpt2",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "facebook/bart-large-mnli",
    "openai/whisper-tiny",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
CHARACTER_MAP_SOURCE = "google-t5/t5-small"
SWEPT = {"google-bert/bert-base-uncased", "openai-community/gpt2", "FacebookAI/xlm-roberta-base"}
TEXT_COUNT = 300
QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
WORDS = [
    *["the", "The", "cat", "token", "unbelievable", "don't", "I'M", "we've", "do not", "a", "ab", "abab"],
    *["naïve", "İstanbul", "ΟΔΟΣ", "Straße", "ﬁne", "中文", "한국어", "ｶﾞ", "क्षि", "привет", "مرحبا", "ﷺ"],
    *[
        "2024",
        "3.14",
        "½",
        "x_y",
        "##",
        "</w>",
        "<0x41>",
        "<unk>",
        "▁",
        "Ġ",
        "👩‍👩‍👧",
        "🇩🇪🇫",
        "e\u0301\u0323",
    ],
]
SPACES = [" ", " ", " ", "  ", "", "", "\n", "\r\n", "\t", "\u00a0", "\u3000", "\u200d", "\0"]
BLOCKS = [
    *[(0x20, 0x7E), (0, 0x24F), (0x300, 0x36F), (0x370, 0xFFF), (0x1100, 0x11FF), (0x1E00, 0x33FF)],
    *[(0xAC00, 0xD7FF), (0xF900, 0xFFFF), (0x10000, 0x1FFFF), (0x20000, 0x10FFFF)],
]

Text = str | tuple[str, str]


def random_text(rng: random.Random, words: Sequence[str]) -> str:
    parts = [rng.choice(SPACES)] if rng.random() < 0.3 else []
    for _ in range(rng.choice([0, 1, 2, 4, 8, 16])):
        kind = rng.random()
        if kind < 0.5:
            parts.append(rng.choice(words))
        elif kind < 0.6:
            # A run can be cut in several ways with the same score, so rounding decides.
            parts.append(rng.choice(".-!a0*") * rng.choice([2, 3, 5, 7, 11, 23, 101]))
        else:
            parts += [chr(rng.randint(*rng.choice(BLOCKS))) for _ in range(rng.randint(1, 4))]
        parts.append(rng.choice(SPACES))
    return "".join(parts)


def random_texts(name: str, tokenizer: Any, count: int) -> list[Text]:
    rng = random.Random(name)
    added = sorted(token.content for token in tokenizer.get_added_tokens_decoder().values())
    words = WORDS + rng.sample(added, min(len(added), 12))
    return [
        (random_text(rng, words), random_text(rng, words)) if i % 3 == 0 else random_text(rng, words)
        for i in range(count)
    ]


def every_code_point() -> list[Text]:
    """Puts each code point between letters, and those of most blocks among marks and digits too."""
    codes = [code for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    samples = [f"a{chr(code)}" for code in codes]
    for code in codes:
        if code < 0x3400 or 0xA000 <= code < 0xAD00 or 0xF900 <= code < 0x20000 or 0xE0000 <= code < 0xE1000:
            c = chr(code)
            samples.append(f" {c}\u0301 \u00aa{c} 1{c}\u0334.{c}{c}\u00aa {unicodedata.normalize('NFD', c)}")
    return ["".join(samples[i : i + 256]) for i in range(0, len(samples), 256)]


def fallback_tokens() -> list[str]:
    return [f"<0x{byte:02X}>" for byte in range(256)]


def numbered(tokens: Sequence[str]) -> dict[str, int]:
    return {token: i for i, token in enumerate(dict.fromkeys(tokens))}


def revealing(normalizer: Any = None, pre_tokenizer: Any = None) -> Any:
    """A tokenizer whose ids show every byte of every piece, and where each piece starts."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    vocab = numbered(["[UNK]", *alphabet, *(f"##{letter}" for letter in alphabet)])
    tokenizer = Tokenizer(models.BPE(vocab, [], continuing_subword_prefix="##"))
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizer, as_bytes] if pre_tokenizer else [as_bytes]
    )
    if normalizer:
        tokenizer.normalizer = normalizer
    return tokenizer


def small_bpe(prefix: str = "", suffix: str = "", extra: Sequence[str] = (), **options: Any) -> Any:
    tokens = ["<unk>", *extra, "unbelievable"]
    merges = []
    for word in ["the", "▁the", "cat", "token", "ab", "abab", "aaaa", "...", "привет", "▁▁"]:
        letters = [word[0], *(prefix + letter for letter in word[1:])]
        letters[-1] += suffix
        tokens += letters
        for left, right in zip(
            itertools.accumulate(letters, lambda a, b: a + b[len(prefix) :]), letters[1:], strict=False
        ):
            merges.append((left, right))
            tokens.append(left + right[len(prefix) :])
    options |= {"continuing_subword_prefix": prefix, "end_of_word_suffix": suffix}
    return Tokenizer(models.BPE(numbered(tokens), merges, **options))


def with_parts(tokenizer: Any, **parts: Any) -> Any:
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    return tokenizer


def all_normalizers(character_map: Any) -> dict[str, Any]:
    plain = ["BertNormalizer", "NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Strip", "StripAccents", "Nmt"]
    return {name: getattr(normalizers, name)() for name in [*plain, "ByteLevel"]} | {
        "cased BertNormalizer": normalizers.BertNormalizer(False, False, True, False),
        "left Strip": normalizers.Strip(True, False),
        "Prepend": normalizers.Prepend("a b"),
        "Replace": normalizers.Replace(Regex(r"\s+|^a"), " _"),
        "literal Replace": normalizers.Replace(".", ""),
        "Precompiled": character_map,
    }


def all_pre_tokenizers() -> dict[str, Any]:
    plain = ["BertPreTokenizer", "ByteLevel", "Whitespace", "WhitespaceSplit", "Digits"]
    return {name: getattr(pre_tokenizers, name)() for name in plain} | {
        "Qwen's Split": pre_tokenizers.Split(Regex(QWEN_WORDS), "isolated")
    }


def character_tokenizers(character_map: Any) -> Iterator[tuple[str, Any]]:
    """Those that depend on Unicode's tables."""
    for name, normalizer in all_normalizers(character_map).items():
        if name not in ("ByteLevel", "Prepend") and "Replace" not in name and not name.endswith("Strip"):
            yield name, revealing(normalizer)
    for name, pre_tokenizer in all_pre_tokenizers().items():
        yield name, revealing(None, pre_tokenizer)


def splitting_tokenizers(character_map: Any) -> Iterator[tuple[str, Any]]:
    first = pre_tokenizers.Metaspace(prepend_scheme="first")
    after_split = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(r"[^a-z]"), "isolated"), first])
    for name, normalizer in all_normalizers(character_map).items():
        yield f"{name} before the first Metaspace", revealing(normalizer, after_split)
    for scheme, splits in itertools.product(["always", "first", "never"], [False, True]):
        tokenizer = revealing(None, pre_tokenizers.Metaspace(prepend_scheme=scheme, split=splits))
        tokenizer.add_special_tokens(["<s>"])
        yield f"Metaspace {scheme} {splits}", tokenizer
    for behavior in BEHAVIORS:
        yield f"Punctuation {behavior}", revealing(None, pre_tokenizers.Punctuation(behavior))
        patterns = {"literal": ".", "regex": Regex(r"\s|\d+"), "empty matches": Regex(r"a*")}
        for (name, pattern), inverts in itertools.product(patterns.items(), [False, True]):
            yield (
                f"Split {name} {behavior} {inverts}",
                revealing(None, pre_tokenizers.Split(pattern, behavior, inverts)),
            )
    yield "individual Digits", revealing(None, pre_tokenizers.Digits(True))
    yield "CharDelimiterSplit", revealing(None, pre_tokenizers.CharDelimiterSplit("a"))


def model_tokenizers() -> Iterator[tuple[str, Any]]:
    llama = with_parts(
        small_bpe(extra=fallback_tokens(), unk_token="<unk>", byte_fallback=True, fuse_unk=True),
        normalizer=normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]),
        decoder=decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
        ),
    )
    llama.add_special_tokens(["<s>", AddedToken("</s>", normalized=True)])
    yield "Llama", llama
    words = pre_tokenizers.WhitespaceSplit()
    for fuses, ignores in itertools.product([False, True], repeat=2):
        bpe = small_bpe(
            extra=fallback_tokens()[:200],
            unk_token="<unk>",
            byte_fallback=True,
            fuse_unk=fuses,
            ignore_merges=ignores,
        )
        yield f"BPE {fuses} {ignores}", with_parts(bpe, pre_tokenizer=words, decoder=decoders.ByteFallback())
    yield "BPE without an unknown token", small_bpe()
    bpe = small_bpe("##", "</w>", unk_token="<unk>")
    bpe.add_special_tokens(["<s>"])
    # The library's BPEDecoder fails without tokens, so each text gets one.
    start = processors.TemplateProcessing("the $A", "the $A $B:1", [("the", 1)])
    yield (
        "BPE with affixes",
        with_parts(bpe, pre_tokenizer=words, decoder=decoders.BPEDecoder(), post_processor=start),
    )

    rng = random.Random(0)
    pieces = ["<unk>", *fallback_tokens()[:230], *WORDS, *"▁abcehtn.", "..", "...", "aa", "aaa", "▁the"]
    for falls_back, scheme in [(False, "always"), (True, "never")]:
        unigram = Tokenizer(
            models.Unigram([(piece, rng.uniform(-12, -1)) for piece in pieces], 0, falls_back)
        )
        yield (
            f"Unigram {falls_back}",
            with_parts(
                unigram,
                pre_tokenizer=pre_tokenizers.Metaspace(prepend_scheme=scheme),
                decoder=decoders.Metaspace(prepend_scheme=scheme),
            ),
        )
    word_level = Tokenizer(models.WordLevel(numbered(WORDS), "<unk>"))
    yield "WordLevel", with_parts(word_level, pre_tokenizer=words, decoder=decoders.WordPiece())


def added_token_tokenizers() -> Iterator[tuple[str, Any]]:
    for flags in itertools.product([False, True], repeat=4):
        options = dict(zip(["single_word", "lstrip", "rstrip", "normalized"], flags, strict=True))
        tokenizer = revealing(normalizers.Lowercase(), pre_tokenizers.Metaspace(prepend_scheme="first"))
        tokenizer.add_tokens([AddedToken(text, **options) for text in ["ab", "aba", "The", "中", "\t", "!"]])
        tokenizer.add_special_tokens([AddedToken("<S>", **options), "cat"])
        yield f"added tokens {flags}", tokenizer


def joining_tokenizers() -> Iterator[tuple[str, Any]]:
    template = processors.TemplateProcessing(
        "$A:2 end", "$B:3 end:1 $A", [{"id": "end", "ids": [5, 6], "tokens": ["x", "y"]}]
    )
    joiners = {
        "BertProcessing": processors.BertProcessing(("s", 2), ("c", 1)),
        "RobertaProcessing": processors.RobertaProcessing(("s", 2), ("c", 1)),
        "Sequence": processors.Sequence([processors.ByteLevel(), template]),
    }
    for (name, joiner), direction in itertools.product(joiners.items(), ["left", "right"]):
        for strategy in ["longest_first", "only_first", "only_second"]:
            tokenizer = with_parts(revealing(None, pre_tokenizers.Whitespace()), post_processor=joiner)
            tokenizer.add_tokens(["the", "cat"])
            tokenizer.enable_truncation(40, strategy=strategy, direction=direction)
            yield f"{name} {strategy} {direction}", tokenizer


class Checker:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder
        self.compared = 0
        self.failures = 0

    def report(self, name: str, problem: str) -> None:
        self.failures += 1
        print(f"{name}: {problem}")

    def run(
        self, path: Path, texts: Sequence[Text], max_length: int | None
    ) -> subprocess.CompletedProcess[bytes]:
        lines = self.folder / "texts.jsonl"
        lines.write_text("".join(json.dumps(text) + "\n" for text in texts))
        limit = [] if max_length is None else ["--max-length", str(max_length)]
        command = [str(self.program), "tokenize", str(path), "--jsonl", str(lines), *limit]
        return subprocess.run(command, capture_output=True, check=False)

    def compare(
        self, name: str, path: Path, tokenizer: Any, texts: Sequence[Text], max_length: int | None = None
    ) -> None:
        tokenizer.no_padding()
        if max_length is not None:
            tokenizer.enable_truncation(**(tokenizer.truncation or {}) | {"max_length": max_length})
        accepted, refused, expected = [], [], []
        for text in texts:
            try:
                encoding = tokenizer.encode(text) if isinstance(text, str) else tokenizer.encode(*text)
            except Exception:
                refused.append(text)
                continue
            ids = encoding.ids
            accepted.append(text)
            expected.append({"ids": ids, "type_ids": encoding.type_ids, "text": tokenizer.decode(ids)})
        for text in refused[:2]:
            if self.run(path, [text], max_length).returncode <= 0:
                self.report(name, f"{text!a} should be refused")

        finished = self.run(path, accepted, max_length)
        lines = finished.stdout.splitlines()
        if finished.returncode != 0 or len(lines) != len(accepted):
            self.report(name, f"exit status {finished.returncode}: {finished.stderr.decode().strip()}")
            return
        self.compared += len(accepted)
        wrong = [
            case
            for case in zip(accepted, map(json.loads, lines), expected, strict=True)
            if case[1] != case[2]
        ]
        if wrong:
            text, ours, theirs = min(wrong, key=lambda case: len(str(case[0])))
            self.report(
                name, f"{len(wrong)} texts differ, such as {text!a:.300}\n  {ours!a:.400}\n  {theirs!a:.400}"
            )

    def check_file(self, name: str, path: Path, count: int, sweep: Sequence[Text] = ()) -> None:
        tokenizer = Tokenizer.from_file(str(path))
        texts = random_texts(name, tokenizer, count)
        self.compare(name, path, tokenizer, [*texts, *sweep])
        self.compare(f"{name}, truncated", path, tokenizer, texts[: count // 3], 11 + len(name) % 2)

    def check_made_up(self, name: str, tokenizer: Any, count: int, sweep: Sequence[Text] = ()) -> None:
        path = self.folder / "tokenizer.json"
        tokenizer.save(str(path))
        self.check_file(name, path, count, sweep)


def download(name: str, cache: Path) -> Path | None:
    for file in ["tokenizer.json", "onnx/tokenizer.json"]:
        try:
            return Path(huggingface_hub.hf_hub_download(name, file, cache_dir=cache))
        except (OSError, huggingface_hub.errors.EntryNotFoundError):
            continue
    print(f"{name}: skipped, because its tokenizer.json is not available")
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("cache", type=Path, help="the folder for downloaded files")
    parser.add_argument(
        "--every-code-point", action="store_true", help="also try all of Unicode; takes minutes"
    )
    arguments = parser.parse_args()

    published = {name: path for name in PUBLISHED if (path := download(name, arguments.cache))}
    if CHARACTER_MAP_SOURCE not in published:
        print(f"The checks of Precompiled need {CHARACTER_MAP_SOURCE}.")
        return 1
    character_map = Tokenizer.from_file(str(published[CHARACTER_MAP_SOURCE])).normalizer
    sweep = every_code_point() if arguments.every_code_point else []
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(arguments.program, Path(folder))
        for name, path in published.items():
            checker.check_file(name, path, TEXT_COUNT, sweep if name in SWEPT else [])
        for name, tokenizer in character_tokenizers(character_map):
            checker.check_made_up(name, tokenizer, TEXT_COUNT, sweep)
        for name, tokenizer in itertools.chain(
            splitting_tokenizers(character_map),
            model_tokenizers(),
            added_token_tokenizers(),
            joining_tokenizers(),
        ):
            checker.check_made_up(name, tokenizer, TEXT_COUNT // 2)
    print(f"Compared {checker.compared:,} texts; {checker.failures} checks failed.")
    return 1 if checker.failures else 0


if __name__ == "__main__":
    sys.exit(main())
