#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "engine/ops/interface.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

class OnnxConformanceTest : public QObject {
    Q_OBJECT

    /// With the tolerances of ONNX's own runner.
    static bool isClose(const Tensor& actual, const Tensor& expected) {
        if (actual.type().isTable() && expected.type().isTable())
            return std::ranges::equal(actual.entries(), expected.entries(), isClose);
        const bool hasFractions = isFloat(actual.element()) || isNarrowFloat(actual.element());
        bool close = actual.type() == expected.type();
        for (std::int64_t at = 0; close && hasFractions && at < actual.size(); ++at)
            close = actual.at(at) == expected.at(at) ||
                    (std::isnan(actual.at(at)) && std::isnan(expected.at(at))) ||
                    std::abs(actual.at(at) - expected.at(at)) <= 1e-7 + 1e-3 * std::abs(expected.at(at));
        return close && (hasFractions || actual == expected);
    }

    static bool givesExpectedOutputs(const Graph& graph, const Path& data, BackendKind backend) {
        SessionOptions options{{backend}};
        int index = 0;
        for (const Node* input : graph.nodesOf("Input"))
            options.inputs.tensors[interfaceName(*input)] =
                loadTensor(data / std::format("input_{}.pb", index++), expectedInFile(*input));
        index = 0;
        return std::ranges::all_of(runOnce(graph, options), [&](const Tensor& result) {
            const ElementType form =
                ops::isOptional(*graph.nodesOf("Output")[index]) ? ElementType::None : result.element();
            return isClose(result, loadTensor(data / std::format("output_{}.pb", index++), form));
        });
    }

private slots:
    /// ONNX's own cases, read from its installed package. Each that uses only our operators passes, unless it
    /// casts to a type or decodes a format that we refuse by name.
    void everyCasePassesOrIsRefused() {
        if (!std::filesystem::is_directory(ONNX_NODE_TESTS))
            QSKIP("The onnx Python package, which has the cases, is not installed.");
        int passed = 0;
        std::string faults;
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
            // Their expected masks come from NumPy's random generator.
            const bool isRandom =
                name.starts_with("test_training_dropout") && name.find("zero_ratio") == std::string::npos;
            const bool isExcused = refusal.find("the attribute 'to' is") != std::string::npos ||
                                   refusal.find("not a PNG, JPEG, BMP or GIF") != std::string::npos;
            if (isRandom || isExcused)
                continue;
            if (!matches || refusal != "no error")
                faults += std::format("{}: {}\n", name, matches ? refusal : "wrong answer");
            ++passed;
        }
        QVERIFY2(faults.empty(), faults.c_str());
        qInfo("%d cases pass", passed);
        QCOMPARE_GE(passed, 450);
    }
};

TY_SUITE("onnx_conformance", OnnxConformanceTest);

} // namespace ty::test

#include "onnx_conformance_test.moc"
