#include "engine/ops/builtin.h"
#include "engine/ops/training/pooled_norm.h"
#include "engine/passes/autodiff/training.h"
#include "engine/passes/specialise.h"
#include "tests/support/kernel_checks.h"
#include "tests/support/layer_stack.h"
#include "tests/support/suite.h"

namespace ty::test {

class PooledNormTest : public QObject {
    Q_OBJECT

    class NormAndPool : public LayerStack {
    public:
        using LayerStack::LayerStack;

        /// In its training phase. Without a window, it draws one that tiles the picture.
        Graph draw(std::string window = {}) && {
            const std::int64_t channels = pick<std::int64_t>({1, 5, 32, 70});
            const std::string x = input({1 + upTo(3), channels, 3 + upTo(8), 3 + upTo(8)});
            const bool isAffine = upTo(4) > 1;
            const std::string norm = add("BatchNormalization", x, std::format("affine={}", int{isAffine}));
            if (isAffine)
                bindDrawn(norm, 1, {channels}, -1, 1);
            const std::int64_t height = upTo(3);
            const std::int64_t width = upTo(3);
            if (window.empty())
                window = std::format("kernel_shape={0},{1}; strides={0},{1}", height, width);
            std::string last = add("MaxPool", norm, window);
            last = withOperand("Mul", last, extentsOf(last), -1, 1);
            if (tosses()) // Sizes that only a run tells put the gradient in a later section.
                last = add("Mul", last + "," + add("ReduceMean", add("Cast", add("NonZero", x), "to=1")));
            Graph graph = finish({last});
            enterPhase(graph, builtinOperators(), Phase::Training);
            return graph;
        }
    };

    static Graph fused(Graph graph) {
        rewrite(graph, builtinOperators(), poolWithinNorm);
        // A session can name only the nodes that it was given.
        for (const NodeId id : graph.nodeIds()) {
            if (graph.node(id).is(own::pooledNorm))
                graph.update(id, [id](Node& node) { node.standsFor = {id}; });
        }
        return graph;
    }

    static SessionOptions withNormGradients(SessionOptions options, const Graph& graph) {
        std::string sources = "x";
        for (const auto& [name, weight] : graph.weights()) {
            if (name.starts_with("BatchNormalization") && weight.role != WeightRole::State)
                sources.append(",").append(name);
        }
        return withGradients(std::move(options), graph, sources, graph.nodesOf(own::output).back()->name);
    }

private slots:
    void itChangesNoResultAndNoGradient() {
        for (int seed = 0; seed < 20; ++seed) {
            const Graph apart = NormAndPool(seed).draw();
            const Graph together = fused(apart);
            QCOMPARE(together.nodesOf(own::pooledNorm).size(), 1);
            const std::vector<Tensor> expected =
                runOnce(apart, withNormGradients({{BackendKind::Reference}}, apart));
            const std::vector<Tensor> actual =
                runOnce(together, withNormGradients({{BackendKind::Reference}}, together));
            for (std::size_t index = 0; index < expected.size(); ++index)
                QCOMPARE_LE(relativeError(actual[index], expected[index]), 1e-6);
        }
    }

    void theNativeKernelAgreesWithTheReference() {
        if (!hasVectorKernels())
            TY_SKIP("this CPU has no AVX2");
        compareKernels([](std::uint64_t seed) { return fused(NormAndPool(seed).draw()); }, 30,
                       {"pooled_norm", "pooled_norm backward"}, withNormGradients);
    }

    void windowsThatDoNotTileThePictureStayApart() {
        for (const char* window : {"kernel_shape=3,3; strides=2,2", "kernel_shape=1,1; strides=2,2",
                                   "kernel_shape=2,2; strides=2,2; auto_pad=NOTSET; pads=1,1,0,0"})
            QVERIFY2(fused(NormAndPool(1).draw(window)).nodesOf(own::pooledNorm).empty(), window);
    }
};

TY_SUITE("pooled_norm", PooledNormTest);

} // namespace ty::test

#include "pooled_norm_test.moc"
