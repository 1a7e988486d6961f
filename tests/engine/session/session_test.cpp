#include "engine/worker/live_worker.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

namespace ty::test {

class SessionTest : public QObject {
    Q_OBJECT

private slots:
    void openDimensionsGetCustomarySizes() {
        Sketch sketch;
        sketch.input("image", "Nx3x?x?")
            .input("attention_mask", "N,length", "i64")
            .input("token_type_ids", "N,length", "i64");
        sketch.output("image").output("attention_mask").output("token_type_ids");
        const std::vector<Tensor> results = runOnce(sketch.graph);
        QCOMPARE(toString(results[0].extents()), "1×3×224×224");
        QCOMPARE(valuesOf(results[1]), std::vector<double>(128, 1));
        QCOMPARE(valuesOf(results[2]), std::vector<double>(128, 0));
        QVERIFY(runOnce(sketch.graph)[0] == results[0]);
    }

    void namesSayWhatSuitsAnInput() {
        Sketch sketch;
        sketch.input("pixels", "N,?,?,3")
            .input("steps", "seq_len,batch,8")
            .input("position_ids", "2,3", "i64");
        sketch.input("cache", "batch,12,past_sequence_length,64");
        sketch.output("pixels").output("steps").output("position_ids").output("cache");
        const std::vector<Tensor> results = runOnce(sketch.graph, {.inputs = {.dims = {{"pixels[2]", 5}}}});
        QCOMPARE(toString(results[0].extents()), "1×224×5×3");
        QCOMPARE(toString(results[1].extents()), "128×1×8");
        QCOMPARE(text(results[2]), "i64 [[0, 1, 2], [0, 1, 2]]");
        QCOMPARE(toString(results[3].extents()), "1×12×0×64");
    }

    void aWholeTableCrossesWhenFetched() {
        const Tensor table = Tensor::tableOf({literal("[1, 2]"), literal("\"text\"")});
        const std::vector<std::optional<Tensor>> fetched{table, Tensor::none(), std::nullopt};
        QVERIFY(std::get<LiveReply>(acrossTheWire(LiveReply{.fetched = fetched})).fetched == fetched);
    }

    void aGivenTensorFixesSharedSymbols() {
        Sketch sketch;
        sketch.input("a", "Nx1").input("b", "Nx2").output("a").output("b");
        const std::vector<Tensor> results = runOnce(sketch.graph, withInputs({{"a", "f64 [[1], [2], [3]]"}}));
        QCOMPARE(text(results[0]), "[[1], [2], [3]]");
        QCOMPARE(toString(results[1].extents()), "3×2");
        TY_FAILS_WITH(runOnce(sketch.graph, withInputs({{"a", "[[1]]"}, {"b", "[[1, 2], [3, 4]]"}})),
                      "b: expected the shape 1×2, got 2×2");
        TY_FAILS_WITH(runOnce(sketch.graph, withInputs({{"a", "[1]"}})), "a: expected the shape N×1, got 1");
        TY_FAILS_WITH(runOnce(sketch.graph, withInputs({{"a", "i64 [[1]]"}})),
                      "a: expected f32 values, got i64");
        TY_FAILS_WITH(runOnce(sketch.graph, withInputs({{"c", "1"}})), "no input named 'c'; it has a, b");
    }

    void pixelsAreScaledAndBatched() {
        Sketch sketch;
        sketch.add("x", "Input", "", "shape=N,1; samples=u8 [[0], [255], [51]]").output("x");
        Session session(sketch.graph, {.inputs = {.batch = 2}});
        session.run(1);
        QCOMPARE(text(session.output(0)), "[[0.2], [0]]");
    }

    void theWorkerRunsAGraphAsFarAsItIsValid() {
        Sketch sketch;
        sketch.add("x", "Input", "", "shape=1,2; samples=[[-1, 2]]")
            .add("relu", "Relu", "x")
            .add("broken", "Conv", "relu")
            .output("broken");
        LiveWorker worker;
        const auto watching = [&](const char* name) {
            return CaptureRequest{.watches = {{1, {Value{sketch.id(name), 0}}}}};
        };
        const LiveReply reply =
            std::get<LiveReply>(acrossTheWire(worker.take({.graph = sketch.graph,
                                                           .maxRuns = 3,
                                                           .budgetNs = 1'000'000'000'000,
                                                           .capture = watching("relu")})));
        QCOMPARE(reply.error, "");
        QCOMPARE(reply.samples.size(), 3);
        QVERIFY(reply.plan && reply.plan->steps.back().title() == "relu");
        QCOMPARE(
            text(reply.capture.value_or(Capture()).watchResults.at(0).digest.value_or(TensorDigest()).page),
            "[[0, 2]]");

        const LiveReply next = worker.take({.capture = watching("broken")});
        QVERIFY(!next.plan && next.capture && !next.capture->watchResults.at(0).digest);
    }

    void weightsCrossOnce() {
        Sketch sketch;
        sketch.input("x", "1x1000").add("dense", "Gemm", "x", "units=100");
        MessageCodec window;
        MessageCodec worker;
        const std::string first = window.encode(LiveRequest{sketch.graph}).joined();
        QCOMPARE(frameSize(first), first.size());
        QCOMPARE_GT(first.size(), 400'000U);
        QVERIFY(std::get<LiveRequest>(worker.decodeRequest(first)).graph == sketch.graph);

        sketch.add("relu", "Relu", "dense").graph.remove({sketch.id("x")});
        const std::string second = window.encode(LiveRequest{sketch.graph}).joined();
        QCOMPARE_LT(second.size(), 2'000U);
        QVERIFY(std::get<LiveRequest>(worker.decodeRequest(second)).graph == sketch.graph);
        TY_FAILS_WITH(MessageCodec().decodeRequest(second), "never sent");
        TY_FAILS_WITH(worker.decodeRequest(second.substr(0, second.size() - 1)), "cut short");
    }
};

TY_SUITE("session", SessionTest);

} // namespace ty::test

#include "session_test.moc"
