#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <algorithm>
#include <cmath>

namespace ty::test {

class NanPropagationTest : public QObject {
    Q_OBJECT

    using Layer = std::pair<std::string, std::string>;

    static std::vector<Layer> activations() {
        return {{"Relu", ""},       {"Clip", ""},
                {"LeakyRelu", ""},  {"Elu", ""},
                {"Sigmoid", ""},    {"Tanh", ""},
                {"HardSwish", ""},  {"Mish", ""},
                {"Gelu", ""},       {"Gelu", "approximate=tanh"},
                {"HardSigmoid", ""}};
    }

    static Tensor spoilt(const Extents& extents, double fault, std::int64_t length = 1) {
        Random random("values");
        const std::int64_t first = elementCount(extents) / 3;
        return Tensor::generate(ElementType::F32, extents, [&](std::int64_t at) {
            return at >= first && at < first + length ? fault : random.uniform(-8, 8);
        });
    }

    static std::string kindsIn(const Tensor& tensor) {
        std::string kinds;
        for (const float value : tensor.values<float>())
            kinds += std::isnan(value) ? 'n' : std::isinf(value) ? 'i' : '.';
        return kinds;
    }

    /// On our own kernels, and on oneDNN's alone. Winograd is off, since it spreads a NaN over its tile.
    static bool agreesWithReference(const Graph& graph, SessionOptions options) {
        options.settings.backend = BackendKind::Reference;
        const std::string expected = kindsIn(runOnce(graph, options)[0]);
        options.settings.backend = BackendKind::OneDnn;
        return expected.find_first_not_of('.') != std::string::npos &&
               std::ranges::all_of(std::array{"winograd", "kernels"}, [&](const char* off) {
                   options.settings.optimisations.switchOff(off);
                   return kindsIn(runOnce(graph, options)[0]) == expected;
               });
    }

    static void spoilWeights(Sketch& sketch, const std::string& layer) {
        const Node node = sketch.graph.node(sketch.id(layer));
        sketch.graph.bind({node.id, 1}, "spoilt",
                          {spoilt(sketch.graph.boundTensor(node, 1)->extents(), NAN)});
    }

private slots:
    void aNanWeightShowsThroughAnyActivation() {
        for (const auto& [op, settings] :
             {Layer{"Conv", "filters=19; kernel_shape=3,3; strides=2,2; auto_pad=VALID"},
              {"Conv", "filters=8; kernel_shape=1,1"},
              {"Conv", "filters=8; group=2; auto_pad=VALID"},
              {"ConvTranspose", "filters=5; kernel_shape=2,2; strides=2,2"}}) {
            for (const auto& [activation, choices] : activations()) {
                Sketch sketch;
                sketch.input("x", "2x8x7x7").add("layer", op, "x", settings);
                sketch.add("y", activation, "layer", choices).output("y");
                spoilWeights(sketch, "layer");
                for (const Precision precision : {Precision::F32, Precision::Bf16})
                    QVERIFY2(agreesWithReference(sketch.graph, {{.precision = precision}}),
                             std::format("{} {}, then {}", op, settings, activation).c_str());
            }
        }
    }

    void aNanInputShowsThroughAnyNode() {
        std::vector<Layer> layers = activations();
        layers.insert(layers.end(), {{"MaxPool", ""},
                                     {"MaxPool", "kernel_shape=3,3; pads=1,1,1,1"},
                                     {"GlobalMaxPool", ""},
                                     {"AveragePool", ""},
                                     {"Softmax", "axis=1"},
                                     {"Softmax", "axis=-1"},
                                     {"LogSoftmax", "axis=-1"},
                                     {"LRN", ""}});
        for (const auto& [op, settings] : layers) {
            for (const bool followsLayer : {false, true}) {
                Sketch sketch;
                sketch.input("x", "2x5x6x6").add("conv", "Conv", "x", "filters=11; kernel_shape=1,1");
                sketch.add("y", op, followsLayer ? "conv" : "x", settings).output("y");
                QVERIFY2(agreesWithReference(sketch.graph, {.inputs = {{{"x", spoilt({2, 5, 6, 6}, NAN)}}}}),
                         std::format("{} {}", op, settings).c_str());
            }
        }
    }

    void infinitiesComeOutAsOnTheReference() {
        for (const auto& [op, fault] :
             {std::pair{"MaxPool", -HUGE_VAL}, {"Softmax", -HUGE_VAL}, {"Softmax", HUGE_VAL}}) {
            const Graph graph = Sketch().input("x", "1x3x4x4").add("y", op, "x").output("y").graph;
            QVERIFY2(agreesWithReference(graph, {.inputs = {{{"x", spoilt({1, 3, 4, 4}, fault, 16)}}}}), op);
        }
    }

    void aNanShowsThroughARecurrentLayer() {
        for (const auto& [op, settings] :
             {Layer{"LSTM", ""}, {"GRU", ""}, {"GRU", "linear_before_reset=0"}, {"RNN", ""}}) {
            Sketch sketch;
            sketch.input("x", "3x4x5").add("y", op, "x", settings).output("y");
            QVERIFY2(agreesWithReference(sketch.graph, {.inputs = {{{"x", spoilt({3, 4, 5}, NAN)}}}}),
                     op.c_str());
            spoilWeights(sketch, "y");
            QVERIFY2(agreesWithReference(sketch.graph, {}), op.c_str());
        }
    }

    void aNanShowsInTraining() {
        Sketch sketch;
        sketch.input("x", "2x8x6x6").add("conv", "Conv", "x", "filters=8; auto_pad=VALID");
        sketch.add("norm", "BatchNormalization", "conv").add("relu", "Relu", "norm");
        sketch.add("pool", "MaxPool", "relu").add("y", "Relu", "pool").output("y");
        spoilWeights(sketch, "conv");
        QVERIFY(agreesWithReference(sketch.graph,
                                    withGradients({{.phase = Phase::Training}}, sketch.graph, "x")));
    }

    void aRangeThatIsFoundInEachRunPassesNanOn() {
        const Graph graph =
            Sketch().input("x", "2x9").add("dense", "Gemm", "x").add("y", "Relu", "dense").output("y").graph;
        const Tensor result =
            runOnce(graph, {{.precision = Precision::Int8}, {{{"x", spoilt({2, 9}, NAN)}}}})[0];
        QCOMPARE(kindsIn(result), std::string(result.size(), 'n'));
    }
};

TY_SUITE("nan_propagation", NanPropagationTest);

} // namespace ty::test

#include "nan_propagation_test.moc"
