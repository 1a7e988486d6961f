#include "engine/edit/parameters.h"
#include "engine/generate/decoder.h"
#include "engine/generate/generation.h"
#include "engine/io/decoders/decoder_files.h"
#include "engine/io/model_file.h"
#include "engine/io/shipped/shipped_settings.h"
#include "engine/model/name_scopes.h"
#include "engine/ops/builtin.h"
#include "engine/text/text_stream.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

/// tests/models/check_generation.py compares what each architecture and format writes with transformers.
class GenerationTest : public QObject {
    Q_OBJECT

    static constexpr auto ggufPath = TENSORYARD_SOURCE_DIR "/tests/fuzz/cases/gguf/seed-llama.gguf";

    static Model stored() {
        return loadModel(TENSORYARD_SOURCE_DIR "/tests/formats/1/decoder.tyard", builtinOperators());
    }

    static GenerateJob jobFor(const Model& model, const std::string& prompt, std::int64_t tokens) {
        return {.graph = model.graph,
                .model = generationSettingsOf(model.metadata),
                .prompt = prompt,
                .mostTokens = tokens};
    }

    static Generation written(const GenerateJob& job) {
        return runJob(job, [](const Generation&) {});
    }

    static Integers idsOf(const Generation& generation) {
        Integers ids;
        std::ranges::transform(generation.tokens, std::back_inserter(ids), &GeneratedToken::id);
        return ids;
    }

    static std::vector<double> sharesDrawn(const Sampling& sampling, const Integers& text = {}) {
        constexpr int draws = 4000;
        const std::array logits{std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F)};
        Sampler sampler(sampling);
        std::vector<double> counts(logits.size());
        for (int draw = 0; draw < draws; ++draw)
            ++counts[sampler.choose(logits, text)];
        for (double& count : counts)
            count = std::round(10 * count / draws) / 10;
        return counts;
    }

    std::string errorOfGguf(const std::function<void(std::string&)>& damage) const {
        std::string bytes = readFile(ggufPath);
        damage(bytes);
        return errorOf([&] {
            tokenizerOfDecoder(loadModel(scratch_.write("model.gguf", bytes), builtinOperators()).graph);
        });
    }

    Scratch scratch_;

private slots:
    void aStoredDecoderWritesWhatItsFileDoes() {
        for (const Model& model :
             {stored(), loadModel(ggufPath, builtinOperators(), {}, WeightReading::WhenPacked)}) {
            GenerateJob job = jobFor(model, "a graph", 3);
            job.isChat = true;
            job.settings.backend = BackendKind::Reference;
            const Generation result = written(job);
            QCOMPARE(tokenizerOfDecoder(model.graph).decode(result.prompt, false),
                     "<s>[USER] a graph</s>\n[ASSISTANT]");
            QCOMPARE(idsOf(result), (Integers{230, 120, 175}));
            QCOMPARE(job.model.contextLength, 512);
        }
    }

    void tokenByTokenGivesTheScoresOfOneRunAndBindsNothing() {
        const Integers ids{5, 80, 311, 7, 7, 42, 399, 2, 150};
        for (const BackendKind backend : {BackendKind::OneDnn, BackendKind::Reference}) {
            Decoder whole(stored().graph, {.backend = backend}, 20, Scored::EveryToken);
            const std::span<const float> expected = whole.read(ids);
            Model boxed = stored();
            collapseModel(boxed);
            Decoder stepped(boxed.graph, {.backend = backend}, 20);
            stepped.prepare(2);
            const std::int64_t bindings = stepped.context().shared().bindings.count;
            stepped.read(std::span(ids).first(2));
            for (std::size_t at = 2; at < ids.size(); ++at) {
                const std::span<const float> scores = stepped.read(std::span(ids).subspan(at, 1));
                const auto tensorOf = [](std::span<const float> row) {
                    return Tensor::fromBytes(ElementType::F32, {std::ssize(row)}, std::as_bytes(row));
                };
                // A last digit can tip the rounding of an input to bytes.
                QCOMPARE_LT(relativeError(tensorOf(scores),
                                          tensorOf(expected.subspan(at * scores.size(), scores.size()))),
                            backend == BackendKind::Reference ? 1e-6 : 0.01);
            }
            QCOMPARE(stepped.context().shared().bindings.count, bindings);
        }
    }

    void itEndsAtItsEndTokenItsLimitOrItsContext() {
        GenerateJob job = jobFor(stored(), "the node", 9);
        const Generation free = written(job);
        QVERIFY(free.tokens.size() == 9 && free.end == GenerationEnd::MostTokens);

        job.model.endTokens = {free.tokens[0].id};
        QVERIFY(written(job).end == GenerationEnd::EndToken);
        QCOMPARE(written(job).text(), "");

        job.ignoresEnd = true;
        job.model.contextLength = std::ssize(free.prompt) + 3;
        QVERIFY(written(job).tokens.size() == 4 && written(job).end == GenerationEnd::FullContext);

        job.model.contextLength = 1;
        TY_FAILS_WITH(written(job), "tokens, and the model's context holds 1");
        job.prompt = "";
        TY_FAILS_WITH(written(job), "the prompt has no tokens");
    }

    void inspectingChangesNoTokenAndProfilesBothParts() {
        GenerateJob job = jobFor(stored(), "a graph of each tensor", 9);
        job.sampling = {.temperature = 1.5, .seed = 7};
        const Integers plain = idsOf(written(job));
        job.isInspected = true;
        const Generation result = written(job);
        QCOMPARE(idsOf(result), plain);
        QCOMPARE(result.tokenProfile.value_or(Profile()).timedLatency.count, 4);
        QCOMPARE(result.promptProfile.value_or(Profile()).timedLatency.count, 1);
        for (const StepProfile& step : result.tokenProfile.value_or(Profile()).steps)
            QVERIFY(std::ranges::all_of(step.info.nodes, [&](NodeId id) { return job.graph.contains(id); }));
        job.sampling.seed = 8;
        QVERIFY(idsOf(written(job)) != plain);
    }

    void tokensAreDrawnAsTheSettingsSay() {
        using Shares = std::vector<double>;
        QCOMPARE(sharesDrawn({}), (Shares{0, 1, 0, 0}));
        QCOMPARE(sharesDrawn({.temperature = 0, .topK = 3}), (Shares{0, 1, 0, 0}));
        QCOMPARE(sharesDrawn({.temperature = 1}), (Shares{0.1, 0.4, 0.2, 0.3}));
        QCOMPARE(sharesDrawn({.temperature = 0.25}), (Shares{0, 0.7, 0, 0.2}));
        QCOMPARE(sharesDrawn({.topK = 2}), (Shares{0, 0.6, 0, 0.4}));
        QCOMPARE(sharesDrawn({.topP = 0.5}), (Shares{0, 0.6, 0, 0.4}));
        QCOMPARE(sharesDrawn({.topK = 2, .topP = 0.5}), (Shares{0, 1, 0, 0}));
        QCOMPARE(sharesDrawn({.repetitionPenalty = 1.2}, {1, 1, 1}), (Shares{0, 1, 0, 0}));
        QCOMPARE(sharesDrawn({.repetitionPenalty = 1.4}, {1}), (Shares{0, 0, 0, 1}));
        TY_FAILS_WITH(Sampler({}).choose(std::array{1.F, std::nanf("")}, {}), "not finite");
    }

    void textComesInWholeCharacters() {
        const Tokenizer tokenizer = tokenizerOfDecoder(stored().graph);
        TextStream stream(tokenizer, tokenizer.encode("é字").ids);
        Texts pieces;
        for (const std::int64_t id : tokenizer.encode("字😀é").ids)
            pieces.push_back(stream.add(id));
        QCOMPARE(join(pieces, "|"), "||字||||😀||é");
        QCOMPARE(stream.add(tokenizer.encode("é").ids[0]), "");
        QCOMPARE(stream.finish(), "\ufffd");
    }

    void aSentencePieceVocabularyJoinsByScore() {
        GgufHeader header;
        header.settings = {
            {"tokenizer.ggml.model", "llama"},
            {"tokenizer.ggml.bos_token_id", 1},
            {"tokenizer.ggml.tokens", Texts{"<unk>", "<s>", "<0x21>", "▁", "a", "b", "ab", "▁a", "▁b"}},
            {"tokenizer.ggml.token_type", Integers{2, 3, 6, 1, 1, 1, 1, 1, 1}},
            {"tokenizer.ggml.scores", std::vector<double>{0, 0, 0, -9, -9, -9, -1, -2, -3}}};
        const Tokenizer tokenizer(tokenizerJsonOf(header));
        QCOMPARE(tokenizer.encode("ab a!").ids, (Integers{1, 3, 6, 7, 2}));
        QCOMPARE(tokenizer.decode(tokenizer.encode("ab a!").ids), "ab a!");
    }

    void whatAGgufFileLacksOrHasTooMuchOfIsNamed() {
        const auto replacing = [this](const std::string& from, const std::string& to) {
            return errorOfGguf([&](std::string& bytes) { bytes.replace(bytes.find(from), from.size(), to); });
        };
        TY_CONTAINS(replacing("GGUF", "GGML"), "it is not a GGUF file");
        TY_CONTAINS(replacing("llama", "mamba"), "its architecture, mamba, is not supported");
        TY_CONTAINS(replacing("gpt-2", "other"), "its pre-tokenizer, other, is not supported");
        TY_CONTAINS(replacing("blk.1.ffn_up", "blk.1.ffn_xx"), "it lacks the tensor blk.1.ffn_up.weight");
        TY_CONTAINS(
            replacing(std::string("block_count\4\0\0\0\2", 16), std::string("block_count\4\0\0\0\1", 16)),
            "its tensor blk.1.attn_k.weight belongs to a variant");
        TY_CONTAINS(errorOfGguf([](std::string& bytes) {
                        bytes.at(bytes.find("token_embd.weight") + 17 + 4 + 16) = 20;
                    }),
                    "token_embd.weight: its type IQ4_NL is not supported");
        TY_CONTAINS(errorOfGguf([](std::string& bytes) { bytes.resize(bytes.size() - 200); }),
                    "the file is cut short");
        TY_CONTAINS(errorOfGguf([](std::string& bytes) { bytes.at(12) = 1; }),
                    "tensors; the limit is 65,536");
    }

    void aSettingThatWouldChangeTheResultIsRefused() {
        const auto errorWith = [this](const std::string& settings) {
            scratch_.write("model.safetensors", "none");
            scratch_.write("config.json",
                           R"({"model_type": "mistral", "num_hidden_layers": 1, "hidden_size": 8,
                "intermediate_size": 8, "num_attention_heads": 1, "vocab_size": 8, "max_position_embeddings": 8, )" +
                               settings + "}");
            return errorOf([&] { loadModel(scratch_.path(), builtinOperators()); });
        };
        TY_CONTAINS(errorWith(R"("rope_parameters": {}, "rope_scaling": {"type": "yarn"})"),
                    "scaled by yarn");
        TY_CONTAINS(errorWith(R"("rope_parameters": {"partial_rotary_factor": 0.5})"),
                    "its partial_rotary_factor is 0.5");
        TY_CONTAINS(errorWith(R"("layer_types": ["full_attention"])"), "its layer_types");
        TY_CONTAINS(errorWith(R"("is_causal": false)"), "its is_causal is false");
        TY_CONTAINS(errorWith(R"("hidden_act": "gelu")"), "its hidden_act");
    }

    void anOlderFolderWithoutATokenizerKeepsItsSettings() {
        const Scratch folder;
        folder.write("special_tokens_map.json", R"({"bos_token": {"content": "<s>"}, "pad_token": "<p>"})");
        Model model{Sketch().input("input_ids", "1x4", "i64").output("input_ids").graph};
        adoptShippedSettings(model,
                             folder.write("config.json", R"({"eos_token_id": [7, 8], "n_positions": 9})"),
                             builtinOperators());
        QVERIFY(generationSettingsOf(model.metadata) ==
                (GenerationSettings{{7, 8}, 9, "", {{"bos_token", "<s>"}, {"pad_token", "<p>"}}}));
    }

    void aMaskThatOtherNodesReadCoversTheWholeText() {
        Sketch sketch{stored().graph};
        sketch.input("attention_mask", "1xtotal", "i64").add("count", "ReduceSum", "attention_mask");
        sketch.add("real", "Cast", "count", "to=1").add("zeros", "Sub", "output, output");
        sketch.add("counts", "Add", "zeros, real").wire("logits", 0, "counts");
        Decoder decoder(sketch.graph, {}, 9);
        decoder.read(Integers{4, 5, 6});
        QCOMPARE(decoder.read(Integers{7})[0], 4.F);
    }

    void codesOfFourBitsCountAsParameters() {
        constexpr std::int64_t ofLayer = 32 * (32 + 16 + 16 + 32 + 3 * 64) + 2 * 32;
        QCOMPARE(parameterCount(stored().graph, builtinOperators()), 2 * ofLayer + 400 * 32 + 32);
    }
};

TY_SUITE("generation", GenerationTest);

} // namespace ty::test

#include "generation_test.moc"
