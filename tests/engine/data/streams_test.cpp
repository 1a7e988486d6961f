#include "engine/data/model_needs.h"
#include "engine/data/padding.h"
#include "engine/data/sample_runs.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "engine/study/data_profile.h"
#include "engine/worker/live_worker.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class StreamsTest : public QObject {
    Q_OBJECT

    static Sketch masking() {
        return Sketch()
            .input("ids", "NxT")
            .input("mask", "NxT")
            .add("kept", "Mul", "ids, mask")
            .output("kept");
    }

    /// Sentences of 2, 3, 1 and 3 words. The second came padded to its length.
    static void writeSentences(const Scratch& scratch) {
        for (const auto& [name, ids, mask] : {std::tuple{"a.npz", "[1.0, 2]", "[1.0, 1]"},
                                              {"b.npz", "[3.0, 4, 0]", "[1.0, 1, 0]"},
                                              {"c.npz", "[5.0]", "[1.0]"},
                                              {"d.npz", "[6.0, 7, 8]", "[1.0, 1, 1]"}})
            saveNpz(scratch / name, {{"ids", literal(ids)}, {"mask", literal(mask)}});
    }

    static DataPart samplesIn(const Scratch& scratch, const Graph& graph) {
        return openDataSet(scratch.path(), graph, {.testShare = 0}, DataPurpose::Timing).tested();
    }

    static std::string idsOf(const SampleRuns& runs) {
        return join(std::views::iota(std::size_t{0}, runs.size()), " ",
                    [&](std::size_t run) { return text(runs.at(run).inputs.at("ids")); });
    }

private slots:
    void aFeedTakesSamplesOfAnySizesAndFitsTheOtherInputsToEach() {
        Sketch sketch = masking();
        InputChoices choices;
        for (const char* ids : {"[[1.0, 2]]", "[[3.0, 4, 5]]", "[[6.0, 7]]"})
            choices.samples.push_back({{"ids", literal(ids)}});
        const Feed feed = makeFeed(sketch.graph, builtinOperators(), choices);
        QCOMPARE(join(feed.samples, "; ",
                      [&](const InputValues& values) {
                          return text(values.at(sketch.id("ids"))) + text(values.at(sketch.id("mask")));
                      }),
                 "[[1, 2]][[1, 1]]; [[3, 4, 5]][[1, 1, 1]]; [[6, 7]][[1, 1]]");
    }

    void aSampleThatDoesNotFitIsNamed() {
        const auto errorWith = [](const NamedInputs& second) {
            Graph graph = masking().graph;
            const NamedInputs first{{"ids", literal("[[1.0]]")}, {"mask", literal("[[1.0]]")}};
            return errorOf([&] { makeFeed(graph, builtinOperators(), {.samples = {first, second}}); });
        };
        TY_CONTAINS(errorWith({{"ids", literal("[[1.0, 2]]")}, {"mask", literal("[[1.0]]")}}),
                    "sample 2: mask: expected the shape 1×2, got 1×1");
        TY_CONTAINS(errorWith({{"ids", literal("[[1.0]]")}}),
                    "sample 2: it has ids, but the first has ids, mask");
        TY_CONTAINS(errorWith({{"ids", literal("[[1.0]]")}, {"mask", literal("[[true]]")}}),
                    "sample 2: mask: expected f32");
    }

    void onlyRunsForTimingArePadded() {
        const Scratch scratch;
        writeSentences(scratch);
        const Graph graph = masking().graph;
        const DataPart part = samplesIn(scratch, graph);
        QCOMPARE(idsOf(runsOf(part, dataInputsOf(graph))), "[[1, 2]] [[3, 4, 0]] [[5]] [[6, 7, 8]]");
        QCOMPARE(idsOf(runsOf(part, dataInputsOf(graph), 2)),
                 "[[1, 2], [1, 2]] [[3, 4, 0], [6, 7, 8]] [[5], [5]]");

        const SampleRuns timed = runsForTiming(part, dataInputsOf(graph), 3);
        QVERIFY(timed.hasMixedSizes);
        QCOMPARE(idsOf(timed), "[[1, 2, 0], [3, 4, 0], [5, 0, 0]] [[6, 7, 8], [6, 7, 8], [6, 7, 8]]");
        QCOMPARE(std::pair(timed.at(0).padding.padded, timed.at(0).padding.positions), std::pair(4L, 9L));
        QCOMPARE(std::pair(timed.at(1).padding.padded, timed.at(1).padding.positions), std::pair(0L, 3L));
    }

    void picturesArePaddedOnBothSides() {
        QCOMPARE(text(stackedWithPadding({literal("[[[1.0, 2]]]"), literal("[[[3.0], [4]]]")})),
                 "[[[1, 2], [0, 0]], [[3, 0], [4, 0]]]");
    }

    void onlyTheTrailingZerosOfAMaskArePadding() {
        QCOMPARE(usedPositionsOf(literal("[[1, 0, 1, 0], [1, 0, 0, 0]]")), 4);
        QCOMPARE(usedPositionsOf(literal("[[[1, 1, 0], [1, 1, 0], [0, 0, 0]]]")), 4);
        QCOMPARE(usedPositionsOf(literal("[[[1, 0], [1, 1]]]")), 4); // A causal mask.
        QCOMPARE(usedPositionsOf(literal("[[0.0, 0, 0]]")), 3);
        QCOMPARE(usedPositionsOf(literal("[[1, 2, 0]]")), 3);
        QVERIFY(isNamedAsMask("attention_mask") && !isNamedAsMask("token_type_ids"));
    }

    void theProfilerKeepsTheOrderAndGivesEachSampleBothKindsOfRun() {
        for (const std::int64_t count : {3, 4}) {
            SessionOptions options;
            for (std::int64_t length = 1; length <= count; ++length)
                options.inputs.samples.push_back({{"ids", Tensor::generate(ElementType::F32, {1, length},
                                                                           [](std::int64_t) { return 1; })}});
            Session session(masking().graph, options);
            const Samples samples = Profiler(session).measure(2 * count, INT64_MAX);
            const auto numberOf = [](const auto& run) { return std::to_string(run.sample); };
            QCOMPARE(join(samples.untimedRuns, "", numberOf) + " " + join(samples.timedRuns, "", numberOf),
                     count == 3 ? "021 102" : "0213 1302");
            QCOMPARE(samples.compilingRuns, 0);
        }
    }

    void dataThatIsNeverAllInMemoryIsProfiledInItsOrder() {
        constexpr std::size_t count = 5'000;
        std::vector<std::size_t> read;
        const auto runAt = [](std::size_t index) {
            const Extents extents{1, static_cast<std::int64_t>(1 + index % 2)};
            const Tensor ones = Tensor::generate(ElementType::F32, extents, [](std::int64_t) { return 1; });
            return SampleRun{{{"ids", ones}, {"mask", ones}}, {{"sample"}}};
        };
        const Graph graph = masking().graph;
        Session session(graph, {.inputs = {.samples = {runAt(0).inputs}}, .keepsSizesOpen = true});
        const SampleRuns data{count, [&](std::size_t index) { return runAt(read.emplace_back(index)); }};
        const Profile profile = profileData(session, graph, data, {.runs = count}, {}).profile;
        QCOMPARE(profile.firstPass.value_or(FirstPass()).latency.count, count);
        QCOMPARE(profile.sizes.at(0).latency.count, count / 2);
        QCOMPARE(profile.sizes.at(1).latency.count, count / 2);
        QCOMPARE(read.size(), 2 * count);
        QVERIFY(std::ranges::is_sorted(std::span(read).first(count)) &&
                std::ranges::is_sorted(std::span(read).last(count)));
    }

    void theWorkerDescribesEachSampleAtItsOwnSizes() {
        const Scratch scratch;
        writeSentences(scratch);
        LiveWorker worker;
        const LiveSettings settings{.data = {scratch.path()}};
        const LiveReply first = worker.take(
            {.graph = masking().graph, .settings = settings, .maxRuns = 8, .budgetNs = INT64_MAX});
        QCOMPARE(first.error, "");
        QCOMPARE(first.plan.value_or(PlanFacts()).sizes.setOfSample, (std::vector<std::size_t>{0, 1, 2, 1}));
        QCOMPARE(first.samples.compilingRuns, 0);
        for (const auto& [sample, name, type] :
             {std::tuple{1, "b.npz", "f32 1×3"}, {2, "c.npz", "f32 1×1"}}) {
            const Capture capture =
                worker.take({.capture = CaptureRequest{sample}}).capture.value_or(Capture());
            QCOMPARE(capture.sampleFacts.name, name);
            QCOMPARE(capture.sampleFacts.steps.at(capture.path.steps.at(0).step).results.at(0).type, type);
        }
    }

    void theWorkerKeepsItsDataThroughEditsUntilItIsToldToReadAgain() {
        const Scratch scratch;
        writeSentences(scratch);
        LiveData data;
        LiveSettings settings{.data = {scratch.path()}};
        data.follow(masking().graph, settings);
        std::filesystem::remove(scratch / "d.npz");
        data.follow(Sketch().input("ids", "NxT").input("mask", "NxT").graph, settings);
        QCOMPARE(data.runs().size(), 4U);
        ++settings.dataReloads;
        data.follow(masking().graph, settings);
        QCOMPARE(data.runs().size(), 3U);
        settings.dims = {{"N", 3}};
        data.follow(masking().graph, settings);
        QCOMPARE(describe(data.factsOf(0).shapes), "ids 3×3, mask 3×3");
    }

    void theWorkerHoldsSamplesFromAllOverLargeData() {
        const Scratch scratch;
        saveNpz(scratch / "all.npz",
                {{"x", Tensor::generate(ElementType::F32, {3'000, 2}, [](std::int64_t at) { return at; })}});
        LiveData data;
        data.follow(Sketch().input("x", "Nx2").output("x").graph, {.data = {scratch / "all.npz"}});
        QCOMPARE(data.runs().size(), LiveData::maxRuns);
        QCOMPARE(data.notes().at(0).brief, "2,048 of 3,000 samples");
        QCOMPARE(data.firstSamples().back(), 2'998);
        data.follow(Sketch().input("x", "Nx2").output("x").graph,
                    {.data = {scratch / "all.npz"}, .chosenSamples = {2'999}});
        QCOMPARE(text(data.runs().at(0).at("x")), "[[5998, 5999]]");
    }
};

TY_SUITE("streams", StreamsTest);

} // namespace ty::test

#include "streams_test.moc"
