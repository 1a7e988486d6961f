#include "engine/core/random.h"
#include "engine/text/tokenizer.h"
#include "tests/support/suite.h"

#include <future>

namespace ty::test {

/// The expected ids and pieces are those of Hugging Face's library.
class TokenizerTest : public QObject {
    Q_OBJECT

    static constexpr const char* wordPieces = R"(
        {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 8,
        "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "b": 4, "ab": 5, "##b": 6, "##c": 7, ".": 8}})";
    static constexpr const char* bytePairs = R"(
        {"merges": ["b c", "a b", "Ġ a", "a a"],
        "vocab": {"a": 0, "b": 1, "c": 2, "Ġ": 3, "bc": 4, "ab": 5, "Ġa": 6, "aa": 7, "Ã": 8, "©": 9}})";
    static constexpr const char* fallbackPairs = R"(
        {"type": "BPE", "unk_token": "?", "fuse_unk": true, "byte_fallback": true,
        "ignore_merges": true, "merges": [["▁", "a"]],
        "vocab": {"?": 0, "▁": 1, "a": 2, "▁a": 3, "<0xC3>": 4, "<0xA9>": 5, "▁aaa": 6}})";
    static constexpr const char* affixedPairs = R"(
        {"type": "BPE", "continuing_subword_prefix": "#", "end_of_word_suffix": "$",
        "merges": ["a #b$"], "vocab": {"a": 0, "#b$": 1, "ab$": 2, "#b": 3, "a$": 4}})";
    static constexpr const char* unigrams = R"(
        {"unk_id": 0, "byte_fallback": true,
        "vocab": [["?", 0], ["▁", -2], ["a", -3], ["b", -3], ["▁a", -4], ["ab", -3.5], ["<0x78>", -9]]})";
    static constexpr const char* bertSteps = R"(
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
        "strip_accents": null, "lowercase": true},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
        "added_tokens": [{"id": 9, "content": "[PAD]", "special": true, "normalized": false,
        "single_word": false, "lstrip": false, "rstrip": false}])";
    static constexpr const char* byteSteps = R"(
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
        "decoder": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
        "added_tokens": [{"id": 10, "content": "cc", "special": false, "normalized": true,
        "single_word": true, "lstrip": true, "rstrip": true}])";
    static constexpr const char* llamaSteps = R"(
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
        "decoder": {"type": "Sequence", "decoders": [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"},
        {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]})";
    static constexpr const char* suffixSteps = R"(
        "pre_tokenizer": {"type": "Whitespace"}, "decoder": {"type": "BPEDecoder", "suffix": "$"})";
    static constexpr const char* metaspaceSteps = R"(
        "normalizer": {"type": "NFKC"},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": true},
        "decoder": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": true})";

    static Tokenizer tokenizerOf(std::string_view model, std::string_view steps = R"("version": "1.0")") {
        return Tokenizer(std::format(R"({{"model": {}, {}}})", model, steps));
    }

    static Tokenizer withStep(std::string_view key, std::string_view step) {
        return tokenizerOf(wordPieces, std::format(R"("{}": {})", key, step));
    }

    static std::string spelt(const std::vector<std::int64_t>& ids) {
        return join(ids, " ", [](std::int64_t id) { return std::to_string(id); });
    }

    static std::string normalized(std::string_view step, std::string_view text) {
        return join(withStep("normalizer", step).piecesOf(text), "|");
    }

    static std::string preTokenized(std::string_view step, std::string_view text) {
        return join(withStep("pre_tokenizer", step).piecesOf(text), "|");
    }

    static std::string splitAtDashes(std::string_view behavior, bool isInverted) {
        return preTokenized(std::format(R"({{"type": "Split", "pattern": {{"String": "-"}}, "behavior": "{}",
            "invert": {}}})",
                                        behavior, isInverted),
                            "a--b-");
    }

    static std::string replacing(std::string_view regex, std::string_view content) {
        return std::format(R"({{"type": "Replace", "pattern": {{"Regex": "{}"}}, "content": "{}"}})", regex,
                           content);
    }

    /// A trie in which "a" leads to the replacement at `offset` of "bc".
    static std::string precompiled(char offset, int unitCount = 256) {
        QByteArray bytes(4 + 4 * unitCount, 0);
        bytes[0] = static_cast<char>(4 * unitCount);
        bytes[1] = static_cast<char>(4 * unitCount / 256);
        bytes.replace(4 + 4 * 1, 4, QByteArray(1, offset) + QByteArray::fromHex("000080"));
        bytes.replace(4 + 4 * 'a', 3, QByteArray::fromHex("618101"));
        return std::format(R"({{"type": "Precompiled", "precompiled_charsmap": "{}"}})",
                           (bytes + "bc" + '\0').toBase64().toStdString());
    }

private slots:
    void encodesAndDecodes_data() {
        for (const char* column : {"model", "steps", "text", "ids", "decoded"})
            QTest::addColumn<QByteArray>(column);
        const auto row = [](const char* name, auto... cells) {
            (QTest::newRow(name) << ... << QByteArray(cells));
        };
        row("longest word pieces", wordPieces, bertSteps, "ÀBBc. b", "1 5 6 7 8 4 2", "[CLS] abbc. b [SEP]");
        row("unfinished and long words", wordPieces, bertSteps, "abx abbbbbbb abbbbbbbb",
            "1 0 5 6 6 6 6 6 6 0 2", "[CLS] [UNK] abbbbbbb [UNK] [SEP]");
        row("special token", wordPieces, bertSteps, "a[PAD]b", "1 3 9 4 2", "[CLS] a b [SEP]");
        row("empty", wordPieces, bertSteps, "", "1 2", "[CLS] [SEP]");
        row("merges by rank, then leftmost", bytePairs, byteSteps, "abc aaaaé", "0 4 6 7 0 8 9", "abc aaaaé");
        row("single word that strips", bytePairs, byteSteps, "a  cc  acc", "0 10 0 2 2", "accacc");
        row("byte fallback", fallbackPairs, llamaSteps, "aé xyz a", "3 4 5 1 0 3", "aé ? a");
        row("whole word", fallbackPairs, llamaSteps, "aaa", "6", "aaa");
        row("affixes", affixedPairs, suffixSteps, "ab abb a", "2 0 3 1 4", "ab a#b#b a");
        row("best path", unigrams, metaspaceSteps, "ａb a", "1 5 4", "ab a");
        row("unknown runs", unigrams, metaspaceSteps, "xxayz", "1 6 6 2 0", "<0x78><0x78>a?");
    }

    void encodesAndDecodes() {
        QFETCH(QByteArray, model);
        QFETCH(QByteArray, steps);
        QFETCH(QByteArray, text);
        QFETCH(QByteArray, ids);
        QFETCH(QByteArray, decoded);
        const Tokenizer tokenizer = tokenizerOf(model.toStdString(), steps.toStdString());
        const Encoding encoding = tokenizer.encode(text.toStdString());
        QCOMPARE(spelt(encoding.ids), ids.toStdString());
        QCOMPARE(tokenizer.decode(encoding.ids), decoded.toStdString());
    }

    void normalizesWithTheLibrarysUnicode() {
        QCOMPARE(normalized(R"({"type": "Lowercase"})", "ΑΣ İ"), "ασ i\u0307");
        QCOMPARE(normalized(R"({"type": "NFC"})", "e\u0301\u0323 \u1100\u1161\u11a8"), "\u1eb9\u0301 \uac01");
        QCOMPARE(normalized(R"({"type": "NFD"})", "é\u0323"), "e\u0323\u0301");
        QCOMPARE(normalized(R"({"type": "NFKD"})", "\ufb01\u32ff"), "fi\u32ff");
        QCOMPARE(normalized(R"({"type": "StripAccents"})", "e\u0301\u1ac0"), "e\u1ac0");
        QCOMPARE(normalized(R"({"type": "Nmt"})", "a\u200bb\n"), "a b ");
        QCOMPARE(normalized(R"({"type": "ByteLevel"})", "é "), "\u00c3\u00a9\u0120");
        QCOMPARE(normalized(R"({"type": "Strip", "strip_left": false, "strip_right": true})", " a\u3000"),
                 " a");
        QCOMPARE(normalized(precompiled(0), "xa a\u0301"), "xbc bc");
    }

    void preTokenizes() {
        QCOMPARE(splitAtDashes("Removed", false), "a|b");
        QCOMPARE(splitAtDashes("Isolated", false), "a|-|-|b|-");
        QCOMPARE(splitAtDashes("MergedWithPrevious", false), "a-|-|b-");
        QCOMPARE(splitAtDashes("MergedWithNext", false), "a|-|-b|-");
        QCOMPARE(splitAtDashes("Contiguous", false), "a|--|b|-");
        QCOMPARE(splitAtDashes("Removed", true), "-|-|-");
        QCOMPARE(preTokenized(R"({"type": "Whitespace"})", "a_1?! b"), "a_1|?!|b");
        QCOMPARE(preTokenized(R"({"type": "Punctuation"})", "a?! b"), "a|?|!| b");
        QCOMPARE(preTokenized(R"({"type": "Digits", "individual_digits": false})", "a12b"), "a|12|b");
        QCOMPARE(preTokenized(R"({"type": "CharDelimiterSplit", "delimiter": "é"})", "aéb"), "a|b");
        QCOMPARE(preTokenized(R"({"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"},
            {"type": "Metaspace", "replacement": "_", "prepend_scheme": "first"}]})",
                              "a b"),
                 "_a|b");
    }

    void joinsAndTruncatesPairs() {
        const Tokenizer bert = tokenizerOf(wordPieces, bertSteps);
        const Encoding fitting = bert.encode("a", "b b", {.maxLength = 6});
        QCOMPARE(spelt(fitting.ids), "1 3 2 4 4 2");
        QCOMPARE(spelt(fitting.typeIds), "0 0 0 1 1 1");
        QVERIFY(!fitting.isTruncated);
        QCOMPARE(spelt(bert.encode("a", "b", {.addsSpecialTokens = false}).ids), "3 4");

        const Encoding cut = bert.encode("a a a", "b b", {.maxLength = 6});
        QCOMPARE(spelt(cut.ids), "1 3 3 2 4 2");
        QVERIFY(cut.isTruncated);
        // Texts that both pass the limit count as equally long.
        QCOMPARE(spelt(bert.encode("a a a a a a a a a", "b b b b b b b", {.maxLength = 6}).ids),
                 "1 3 2 4 4 2");
        TY_FAILS_WITH(bert.encode("a", "b", {.maxLength = 2}), "2 is too short for 3 special tokens");
    }

    void followsTheFilesTemplateAndTruncation() {
        const Tokenizer tokenizer = tokenizerOf(wordPieces, R"(
            "post_processor": {"type": "TemplateProcessing",
            "single": [{"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "e", "type_id": 0}}],
            "pair": [{"Sequence": {"id": "B", "type_id": 2}}, {"SpecialToken": {"id": "e", "type_id": 1}},
                     {"Sequence": {"id": "A", "type_id": 0}}],
            "special_tokens": {"e": {"id": "e", "ids": [1, 2], "tokens": ["[CLS]", "[SEP]"]}}},
            "pre_tokenizer": {"type": "Whitespace"},
            "truncation": {"max_length": 5, "strategy": "OnlySecond", "direction": "Left", "stride": 0})");
        const Encoding encoding = tokenizer.encode("a", "a b ab");
        QCOMPARE(spelt(encoding.ids), "4 5 1 2 3");
        QCOMPARE(spelt(encoding.typeIds), "2 2 1 1 0");
        QCOMPARE(spelt(tokenizer.encode("a", "a b ab", {.maxLength = 4}).ids), "5 1 2 3");
        TY_FAILS_WITH(tokenizer.encode("a a a", "b"), "truncates only its second text");
        TY_FAILS_WITH(tokenizer.encode("a a a a"), "only the second text of a pair");
    }

    void describesItsVocabulary() {
        const Tokenizer bert = tokenizerOf(wordPieces, bertSteps);
        QCOMPARE(bert.size(), 10);
        QCOMPARE(bert.padId(), 9);
        QCOMPARE(bert.idOf("##c"), 7);
        QVERIFY(!bert.idOf("c"));
        QCOMPARE(bert.labelOf(7), "##c");
        QCOMPARE(bert.decode(std::vector<std::int64_t>{3, -1, 9, 99}, false), "a [PAD]");
        QCOMPARE(withStep("padding", R"({"pad_id": 2})").padId(), 2);

        const Tokenizer bytes = tokenizerOf(bytePairs, byteSteps);
        QVERIFY(!bytes.padId());
        QCOMPARE(bytes.labelOf(6), " a");
        QCOMPARE(bytes.labelOf(8), "\\xc3");
        QCOMPARE(bytes.labelOf(11), "");
        QCOMPARE(bytes.decode(std::vector<std::int64_t>{8, 0}), "\ufffda");
    }

    void makesTokenizersOfFittedVocabularies() {
        const Tokenizer characters(characterTokenizerJson({"?", "a", "\n", "é"}));
        QCOMPARE(spelt(characters.encode("é\n\nax").ids), "3 2 2 1 0");
        QCOMPARE(characters.decode(characters.encode("é\nax").ids), "é\na?");

        const Tokenizer words(wordTokenizerJson({"[PAD]", "[UNK]", "cafe", "!"}));
        QCOMPARE(spelt(words.encode("Café, café!").ids), "2 1 2 3");
        QCOMPARE(words.padId(), 0);
        QCOMPARE(Tokenizer(wordTokenizerJson({})).piecesOf("A b,[UNK]"), (Texts{"a", "b", ","}));
        TY_FAILS_WITH(wordTokenizerJson({"a", "b"}), "must start with [PAD] and [UNK]");
        TY_FAILS_WITH(characterTokenizerJson({"a", "a"}), "'a' twice");
        TY_FAILS_WITH(characterTokenizerJson({"\xff"}), "not valid UTF-8");
    }

    void refusesUnsupportedPartsByName() {
        TY_FAILS_WITH(tokenizerOf(R"({"type": "Novel"})"), "model: the type 'Novel' is not supported");
        for (const std::string key : {"normalizer", "pre_tokenizer", "post_processor"})
            TY_FAILS_WITH(withStep(key, R"({"type": "Novel"})"), key + ": the type 'Novel' is not supported");
        TY_FAILS_WITH(tokenizerOf(R"({"vocab": {}, "merges": [], "dropout": 0.1})"), "dropout");
        const Tokenizer tokenizer = withStep("decoder", R"({"type": "CTC"})");
        QCOMPARE(spelt(tokenizer.encode("a").ids), "3");
        TY_FAILS_WITH(tokenizer.decode({}), "decoder: the type 'CTC' is not supported");
    }

    void refusesMalformedFiles() {
        TY_FAILS_WITH(Tokenizer("{}"), "not a tokenizer.json");
        TY_FAILS_WITH(Tokenizer("[]"), "expected an object");
        TY_FAILS_WITH(tokenizerOf(R"({"vocab": {"a": -1}})"), "the id -1 is not from 0 to 16,777,215");
        TY_FAILS_WITH(tokenizerOf(R"({"vocab": {"a": 0}, "merges": ["a a"]})"), "needs the token 'aa'");
        TY_FAILS_WITH(tokenizerOf(R"({"vocab": {"a": 0}, "merges": [3]})"), "merge 1 is not two tokens");
        TY_FAILS_WITH(tokenizerOf(R"({"vocab": [["a", 0]], "unk_id": 1})"), "unk_id 1");
        TY_FAILS_WITH(withStep("normalizer", R"({"type": "Prepend", "prepend": 3})"),
                      "prepend: type must be");
        TY_FAILS_WITH(withStep("normalizer", replacing("(", "")), "'(' is not valid");
        TY_FAILS_WITH(normalized(R"({"type": "Precompiled", "precompiled_charsmap": "AAAB"})", "a"),
                      "damaged");
        TY_FAILS_WITH(normalized(precompiled(9), "a"), "damaged");
        TY_FAILS_WITH(normalized(precompiled(0, 100), "z"), "damaged");
    }

    void refusesTextsThatItCannotEncode() {
        const Tokenizer bert = tokenizerOf(wordPieces, bertSteps);
        TY_FAILS_WITH(bert.encode("ab\xc3"), "not valid UTF-8 at byte 2");
        TY_FAILS_WITH(bert.encode("a", "\xed\xa0\x80"),
                      "the second text: the text is not valid UTF-8 at byte 0");
        TY_FAILS_WITH(tokenizerOf(R"({"vocab": {}, "unk_token": "?"})").encode("a"), "unknown token '?'");
        TY_FAILS_WITH(tokenizerOf(R"({"vocab": [["a", 0]]})").encode("b"), "no unk_id");
    }

    void boundsItsWork() {
        TY_FAILS_WITH(normalized(replacing("(a|aa)+(?=b)", ""), std::string(99, 'a')), "backtracks too much");
        const auto doubling = [](std::size_t steps) {
            return std::format(R"({{"type": "Sequence", "normalizers": [{}]}})",
                               join(Texts(steps, replacing("a", "aa")), ","));
        };
        QCOMPARE(normalized(doubling(3), "a"), "aaaaaaaa");
        TY_FAILS_WITH(normalized(doubling(64), "a"), "more than 64 times as long");
        TY_FAILS_WITH(normalized(doubling(65), "b"), "more than 64 steps");
        TY_FAILS_WITH(tokenizerOf(std::format(R"({{"vocab": [["{}", 0]]}})", std::string(1025, 'a'))),
                      "longer than 1,024 bytes");
    }

    void encodesOneLongWord() {
        const std::string word(200'000, 'a');
        QCOMPARE(tokenizerOf(bytePairs, byteSteps).encode(word).ids, std::vector<std::int64_t>(100'000, 7));
        QCOMPARE(tokenizerOf(unigrams).encode(word).ids, std::vector<std::int64_t>(200'000, 2));
        const auto marks = [](const char* text) { return join(Texts(50'000, text), ""); };
        QVERIFY(normalized(R"({"type": "NFD"})", marks("\u0301\u0323")) == marks("\u0323") + marks("\u0301"));
    }

    void servesSeveralThreads() {
        const Tokenizer tokenizer =
            tokenizerOf(bytePairs, std::format(R"("normalizer": {}, {})", precompiled(0), byteSteps));
        const std::string text = join(Texts(2000, "abé"), " ");
        const auto encode = [&] { return tokenizer.encode(text).ids; };
        std::vector<std::future<std::vector<std::int64_t>>> results(4);
        for (auto& result : results)
            result = std::async(std::launch::async, encode);
        for (auto& result : results)
            QCOMPARE(result.get(), encode());
    }

    void restoresRandomTextsAndTruncatesToTheirStart() {
        const Tokenizer tokenizer = tokenizerOf(bytePairs, byteSteps);
        const Texts parts{"a", "b", "bc", " ", "é"};
        Random random("tokenizer");
        for (int round = 0; round < 200; ++round) {
            std::string text;
            for (std::int64_t count = random.integer(0, 20); count > 0; --count)
                text += parts[random.integer(0, std::ssize(parts) - 1)];
            std::vector<std::int64_t> ids = tokenizer.encode(text).ids;
            QCOMPARE(tokenizer.decode(ids), text);

            const std::int64_t length = random.integer(0, 20);
            const Encoding cut = tokenizer.encode(text, {}, {.maxLength = length});
            QCOMPARE(cut.isTruncated, std::ssize(ids) > length);
            ids.resize(std::min<std::size_t>(ids.size(), length));
            QCOMPARE(cut.ids, ids);
        }
    }
};

TY_SUITE("tokenizer", TokenizerTest);

} // namespace ty::test

#include "tokenizer_test.moc"
