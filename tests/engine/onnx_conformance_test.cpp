#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

class OnnxConformanceTest : public QObject {
    Q_OBJECT

    /// With the tolerances of ONNX's own runner.
    static bool isClose(const Tensor& actual, const Tensor& expected) {
        bool close = actual.type() == expected.type();
        for (std::int64_t at = 0; close && at < actual.size(); ++at)
            close = actual.at(at) == expected.at(at) ||
                    std::abs(actual.at(at) - expected.at(at)) <= 1e-7 + 1e-3 * std::abs(expected.at(at));
        return close && (isFloat(actual.element()) || actual == expected);
    }

    static bool givesExpectedOutputs(const Graph& graph, const Path& data, BackendKind backend) {
        SessionOptions options{{backend}};
        int index = 0;
        for (const Node* input : graph.nodesOf("Input"))
            options.inputs.tensors[interfaceName(*input)] =
                loadTensor(data / std::format("input_{}.pb", index++));
        index = 0;
        return std::ranges::all_of(runOnce(graph, options), [&](const Tensor& result) {
            return isClose(result, loadTensor(data / std::format("output_{}.pb", index++)));
        });
    }

private slots:
    /// ONNX's own cases, read from its installed package. Each passes or is refused; none gives a wrong
    /// answer.
    void everyCasePassesOrIsRefused() {
        if (!std::filesystem::is_directory(ONNX_NODE_TESTS))
            QSKIP("The onnx Python package, which has the cases, is not installed.");
        int passed = 0;
        for (const auto& entry : std::filesystem::directory_iterator(ONNX_NODE_TESTS)) {
            const std::string name = entry.path().filename().string();
            Graph graph;
            if (errorOf([&] { graph = loadModel(entry.path() / "model.onnx", builtinOperators()).graph; }) !=
                    "no error" ||
                !std::ranges::all_of(
                    graph.nodes(), [](const Node& node) { return builtinOperators().find(node) != nullptr; }))
                continue;
            bool matches = true;
            const std::string refusal = errorOf([&] {
                for (const BackendKind backend : {BackendKind::Reference, BackendKind::OneDnn})
                    matches =
                        givesExpectedOutputs(graph, entry.path() / "test_data_set_0", backend) && matches;
            });
            QVERIFY2(matches, name.c_str());
            // Of the operators that we have, only training may be refused.
            QVERIFY2(refusal == "no error" || refusal.find("training mode") != std::string::npos,
                     std::format("{}: {}", name, refusal).c_str());
            passed += refusal == "no error" ? 1 : 0;
        }
        qInfo("%d cases pass", passed);
        QCOMPARE_GE(passed, 150);
    }
};

TY_SUITE("onnx_conformance", OnnxConformanceTest);

} // namespace ty::test

#include "onnx_conformance_test.moc"
