#include "engine/core/random.h"
#include "engine/io/model_file.h"
#include "engine/io/onnx/import/stream.h"
#include "engine/io/onnx/metadata.h"
#include "engine/io/onnx/weight_record.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <onnx/onnx_pb.h>

namespace ty::test {

class OnnxStreamTest : public QObject {
    Q_OBJECT

    /// The graph, or else the error.
    using Outcome = std::variant<Graph, std::string>;

    static Outcome outcomeOf(const std::function<Graph()>& open) {
        try {
            return open();
        } catch (const Error& error) {
            return error.what();
        }
    }

    static Outcome parsed(const std::string& bytes) {
        return outcomeOf([&] {
            onnx::ModelProto model = parseOnnxModel(bytes);
            Model imported{.metadata = readOnnxMetadata(model)};
            imported.graph = importOnnx(model, {}, builtinOperators());
            adoptWeightRecord(imported);
            return imported.graph;
        });
    }

    Scratch scratch_;
    std::string whole_;

private slots:
    void initTestCase() {
        Sketch sketch;
        sketch.input("x", "1x70")
            .add("first", "Gemm", "x", "units=70")
            .add("second", "Gemm", "first", "units=3")
            .output("second");
        saveModel(scratch_ / "whole.onnx", {sketch.graph});
        whole_ = readFile(scratch_ / "whole.onnx");
    }

    void onlyTheLargeWeightPassesProtobufBy() {
        ReadWeights weights;
        const onnx::ModelProto model = readOnnxFile(scratch_ / "whole.onnx", weights, {});
        QCOMPARE(weights.size(), 1U);
        QVERIFY(!model.graph().initializer(weights.begin()->first).has_raw_data());
        QVERIFY(Outcome(loadModel(scratch_ / "whole.onnx", builtinOperators()).graph) == parsed(whole_));
    }

    void aLazyWeightOutlivesItsFilesName() {
        const Path path = scratch_.write("lazy.onnx", whole_);
        const Graph lazy = loadModel(path, builtinOperators(), {}, WeightReading::WhenPacked).graph;
        replaceFile(path, {"another file"});
        QVERIFY(Outcome(lazy) == parsed(whole_));
    }

    void aLazyWeightThatIsCutOffIsAnError() {
        const Path path = scratch_.write("lazy.onnx", whole_);
        const Graph lazy = loadModel(path, builtinOperators(), {}, WeightReading::WhenPacked).graph;
        std::filesystem::resize_file(path, 1'000);
        TY_FAILS_WITH(runOnce(lazy), "cut short while it was being read");
    }

    void aDamagedFileMeansWhatItDoesToProtobuf() {
        Random random("damage");
        int refusals = 0;
        for (int iteration = 0; iteration < 400; ++iteration) {
            std::string bytes = whole_;
            // The large weight fills the middle, where any byte is as good as another.
            const std::int64_t at =
                iteration % 2 == 0 ? random.integer(0, 400) : std::ssize(bytes) - random.integer(1, 1'400);
            if (iteration % 5 == 0)
                bytes.resize(at);
            else
                bytes[at] = static_cast<char>(random.integer(0, 255));
            const Path path = scratch_.write("damaged.onnx", bytes);
            const Outcome streamed = outcomeOf([&] { return loadModel(path, builtinOperators()).graph; });
            const Outcome expected = parsed(bytes);
            const auto* error = std::get_if<std::string>(&streamed);
            refusals += error ? 1 : 0;
            QVERIFY2(error ? expected.index() == 1 : streamed == expected, std::to_string(iteration).c_str());
        }
        QCOMPARE_GT(refusals, 100);
    }
};

TY_SUITE("onnx_stream", OnnxStreamTest);

} // namespace ty::test

#include "onnx_stream_test.moc"
