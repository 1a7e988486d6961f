#include "engine/anatomy/layer_bypass.h"
#include "engine/core/random.h"
#include "engine/edit/parameters.h"
#include "engine/generate/decoder_ports.h"
#include "engine/generate/generation.h"
#include "engine/generate/generation_loop.h"
#include "engine/io/decoders/decoder_files.h"
#include "engine/io/model_file.h"
#include "engine/io/shipped/shipped_settings.h"
#include "engine/kernels/sampler.h"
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

    static std::vector<double> sharesDrawn(const kernels::Sampling& sampling, const Integers& text = {}) {
        constexpr int draws = 4000;
        const std::array logits{std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F)};
        kernels::Sampler sampler(sampling);
        std::vector<double> counts(logits.size());
        for (int draw = 0; draw < draws; ++draw)
            ++counts[sampler.choose(logits, text, uniformAt(0, draw))];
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

    void eachTokenHasTheScoresOfOneRunOverItsText() {
        GenerateJob job = jobFor(stored(), "the node", 7);
        job.settings.backend = BackendKind::Reference;
        job.sampling.temperature = 2;
        job.isInspected = true;
        const Generation result = written(job);
        for (std::size_t token = 0; token < result.tokens.size(); ++token) {
            Session whole(job.graph, {job.settings, {inputsOfToken(job.graph, result, token)}});
            whole.run();
            const Tensor logits = whole.output(0);
            const double expected =
                kernels::chancesOf(logits.values<float>().last(400), result.tokens[token].id, 0)[0]
                    .probability;
            QCOMPARE_LT(std::abs(result.tokens[token].probability / expected - 1), 1e-4);
        }
    }

    void theLoopWritesItsCachesInPlaceAndBindsNothingForAToken() {
        struct Watcher final : RunObserver {
            std::set<const std::byte*> caches;
            std::vector<std::int64_t> bindings;

            void iterationEnded(NodeId /*loop*/, const Context& body) override {
                bindings.push_back(body.shared().bindings.count);
                for (const Node* output : body.program().graph().nodesOf(own::output)) {
                    if (body.output(output->id).type->rank() == 4)
                        caches.insert(body.output(output->id).data);
                }
            }
        };
        Model model = stored();
        collapseModel(model);
        showGenerationLoop(model);
        Session session(model.graph, {});
        Watcher watcher;
        session.inspect(0, nullptr, &watcher);
        QCOMPARE(session.output(0).extents(), (Extents{1, 16}));
        QCOMPARE(watcher.caches.size(), 4U);
        QCOMPARE(watcher.bindings.back(), watcher.bindings.at(1));
    }

    void aStoredLoopWritesWhatTheDecoderDoesWithItsOwnSettings() {
        GenerateJob plain = jobFor(stored(), "the node", 9);
        plain.sampling = {.topK = 20, .seed = 3};
        Model model = stored();
        showGenerationLoop(model);
        model.graph.update(sampleNodeOf(model.graph)->id,
                           [&](Node& sample) { applySampling(sample, plain.sampling); });
        saveModel(scratch_ / "loop.tyard", model);
        for (const Path& path : {scratch_ / "loop.tyard",
                                 Path(TENSORYARD_SOURCE_DIR "/tests/formats/1/generation-loop.tyard")}) {
            GenerateJob job = jobFor(loadModel(path, builtinOperators()), "the node", 9);
            job.sampling = path.parent_path() == scratch_.path() ? SamplingChoices() : plain.sampling;
            QCOMPARE(idsOf(written(job)), idsOf(written(plain)));
        }
        TY_FAILS_WITH(showGenerationLoop(model), "has a generation loop already");
        TY_FAILS_WITH(saveModel(scratch_ / "loop.onnx", model), "generation/sample");
    }

    void itGoesOnFromTokensThatAreKept() {
        GenerateJob job = jobFor(stored(), "the node", 9);
        job.sampling.temperature = 1;
        const Integers whole = idsOf(written(job));
        job.keptTokens = {whole.begin(), whole.begin() + 4};
        QCOMPARE(idsOf(written(job)), whole);
        job.keptTokens = {7, 8};
        const Integers other = idsOf(written(job));
        QVERIFY(other[0] == 7 && other[1] == 8 && other.size() == 9);
    }

    void aBypassedLayerNeedsNoTimeAndNoCache() {
        Model model = stored();
        collapseModel(model);
        const Model whole = model;
        const NodeId layer = model.graph.findNode("Layers/Layer 1")->id;
        setLayerBypassed(model.graph, builtinOperators(), layer, true);
        GenerateJob job = jobFor(model, "the node", 9);
        job.isInspected = true;
        const Generation result = written(job);
        QCOMPARE(2 * result.cacheBytes, written(jobFor(whole, "the node", 9)).cacheBytes);
        QCOMPARE(std::ranges::count(result.tokenProfile.value_or(Profile()).steps, "attention",
                                    [](const StepProfile& step) { return step.info.kind; }),
                 1);
        setLayerBypassed(model.graph, builtinOperators(), layer, false);
        QVERIFY(model.graph == whole.graph);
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
        job.sampling = {.temperature = 1.5F, .seed = 7};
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
        QCOMPARE(sharesDrawn({.temperature = 1, .topK = 2}), (Shares{0, 0.6, 0, 0.4}));
        QCOMPARE(sharesDrawn({.temperature = 1, .topP = 0.5}), (Shares{0, 0.6, 0, 0.4}));
        QCOMPARE(sharesDrawn({.temperature = 1, .topK = 2, .topP = 0.5}), (Shares{0, 1, 0, 0}));
        QCOMPARE(sharesDrawn({.repetitionPenalty = 1.2F}, {1, 1, 1}), (Shares{0, 1, 0, 0}));
        QCOMPARE(sharesDrawn({.repetitionPenalty = 1.4F}, {1}), (Shares{0, 0, 0, 1}));
        TY_FAILS_WITH(kernels::Sampler({}).choose(std::array{1.F, std::nanf("")}, {}, 0), "not finite");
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
        sketch.graph.bind({sketch.add("places", "Identity", "real").graph.findNode("places")->id, 0},
                          "places", {Tensor::generate(ElementType::F32, {400}, std::identity())});
        sketch.add("gap", "Sub", "places, real").add("distance", "Abs", "gap");
        sketch.add("scores", "Sub", "zeros, distance").wire("logits", 0, "scores");
        const Generation result = written(jobFor({.graph = sketch.graph}, "the node", 3));
        const std::int64_t first = std::ssize(result.prompt);
        QCOMPARE(idsOf(result), (Integers{first, first + 1, first + 2}));
    }

    void codesOfFourBitsCountAsParameters() {
        constexpr std::int64_t ofLayer = 32 * (32 + 16 + 16 + 32 + 3 * 64) + 2 * 32;
        QCOMPARE(parameterCount(stored().graph, builtinOperators()), 2 * ofLayer + 400 * 32 + 32);
    }
};

TY_SUITE("generation", GenerationTest);

} // namespace ty::test

#include "generation_test.moc"
