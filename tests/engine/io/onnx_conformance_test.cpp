#include "engine/core/text.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "engine/ops/control/interface.h"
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
        if (actual.type() != expected.type() ||
            !(isFloat(actual.element()) || isLowBitFloat(actual.element())))
            return actual == expected;
        const double relative = actual.element() == ElementType::BF16 ? 0x1p-6 : 1e-3;
        return std::ranges::all_of(std::views::iota(std::int64_t{0}, actual.size()), [&](std::int64_t at) {
            const double value = actual.at(at);
            const double wanted = expected.at(at);
            return value == wanted || (std::isnan(value) && std::isnan(wanted)) ||
                   (std::isfinite(wanted) && std::abs(value - wanted) <= 1e-7 + relative * std::abs(wanted));
        });
    }

    /// Their expected values come from NumPy's random generator, so only types and shapes are compared.
    static bool isRandom(const std::string& name) {
        return name.starts_with("test_bernoulli") ||
               (name.starts_with("test_training_dropout") && name.find("zero_ratio") == std::string::npos);
    }

    /// The stored inverse transform has 1.9e-7, which is NumPy's rounding, at ten places where the answer is
    /// 0.
    static Tensor withExactZeros(const Tensor& stored) {
        return Tensor::generate(stored.element(), stored.extents(), [&](std::int64_t at) {
            return std::abs(stored.at(at)) < 2e-7 ? 0 : stored.at(at);
        });
    }

    static bool givesExpectedOutputs(const Path& folder, BackendKind backend) {
        const Graph graph = loadModel(folder / "model.onnx", builtinOperators()).graph;
        const Path data = folder / "test_data_set_0";
        SessionOptions options{{backend}};
        int index = 0;
        for (const Node* input : graph.nodesOf(own::input)) {
            if (!input->hasInput(0))
                options.inputs.tensors[interfaceName(*input)] =
                    loadTensor(data / std::format("input_{}.pb", index++), expectedInFile(*input));
        }
        index = 0;
        return std::ranges::all_of(runOnce(graph, options), [&](const Tensor& result) {
            const bool isOptional = ops::isOptional(*graph.nodesOf(own::output)[index]);
            Tensor expected = loadTensor(data / std::format("output_{}.pb", index++),
                                         isOptional ? ElementType::None : result.element());
            if (folder.filename().string().starts_with("test_dft_inverse"))
                expected = withExactZeros(expected);
            return isRandom(folder.filename().string()) ? result.type() == expected.type()
                                                        : isClose(result, expected);
        });
    }

    /// What each case that we refuse is refused for.
    static std::map<std::string, std::string> listedRefusals() {
        std::map<std::string, std::string> refusals;
        for (const std::string& line : split(
                 trimmed(readFile(TENSORYARD_SOURCE_DIR "/tests/engine/io/onnx_refused_cases.txt")), '\n')) {
            if (!line.starts_with('#'))
                refusals[line.substr(0, line.find(' '))] = line.substr(line.find(' ') + 1);
        }
        return refusals;
    }

private slots:
    void everyCasePassesOrIsRefusedByName_data() {
        QTest::addColumn<QString>("set");
        // The others are small models, most of them in opsets that have to be lifted.
        for (const char* set : {"node", "simple", "pytorch-converted", "pytorch-operator"})
            QTest::newRow(set) << set;
    }

    /// ONNX's own cases, read from its installed package.
    void everyCasePassesOrIsRefusedByName() {
        QFETCH(const QString, set);
        if (!std::filesystem::is_directory(ONNX_NODE_TESTS))
            TY_SKIP("The onnx Python package, which has the cases, is not installed.");
        const std::map<std::string, std::string> refusals = listedRefusals();
        int passed = 0;
        int total = 0;
        Texts faults;
        for (const auto& entry :
             std::filesystem::directory_iterator(Path(ONNX_NODE_TESTS).parent_path() / set.toStdString())) {
            const std::string name = entry.path().filename().string();
            bool matches = false;
            const std::string refusal = errorOf([&] {
                matches = givesExpectedOutputs(entry.path(), BackendKind::Reference) &&
                          givesExpectedOutputs(entry.path(), BackendKind::OneDnn);
            });
            const std::string outcome = matches ? "passes" : refusal == "no error" ? "wrong answer" : refusal;
            const auto listed = refusals.find(name);
            if (listed == refusals.end() ? !matches : outcome.find(listed->second) == std::string::npos)
                faults.push_back(std::format("{}: {}", name, outcome));
            passed += matches ? 1 : 0;
            ++total;
        }
        qInfo("%d of %d cases pass", passed, total);
        std::ranges::sort(faults);
        for (const std::string& fault : faults)
            qWarning("%s", fault.c_str());
        QCOMPARE(faults.size(), 0U);
        QVERIFY(set == "node" ? passed >= 0.99 * total : passed > 0);
    }
};

TY_SUITE("onnx_conformance", OnnxConformanceTest);

} // namespace ty::test

#include "onnx_conformance_test.moc"
