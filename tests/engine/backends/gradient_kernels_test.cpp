#include "engine/backends/cpu/device.h"
#include "tests/support/kernel_checks.h"
#include "tests/support/random_layers.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <oneapi/dnnl/dnnl_config.h>

namespace ty::test {

class GradientKernelsTest : public QObject {
    Q_OBJECT

    /// Of the input and every weight, from the last Output.
    static SessionOptions withAllGradients(SessionOptions options, const Graph& graph) {
        std::string sources = "x";
        for (const auto& [name, weight] : graph.weights()) {
            if (weight.tensor.element() == ElementType::F32)
                sources.append(",").append(name);
        }
        return withGradients(std::move(options), graph, sources, graph.nodesOf(own::output).back()->name);
    }

private slots:
    void initTestCase() {
        if (!hasVectorKernels())
            TY_SKIP("this CPU has no AVX2");
    }

    void layersAgreeWithTheReference() {
        compareKernels(randomTrainedLayers, 11,
                       {"winograd_2x2 backward", "winograd_4x4 backward", "pool backward",
                        "row_norm backward", "column_sums backward", "copy backward"},
                       withAllGradients);
    }

    void oddGroupsAgreeWithTheReference() {
        // A oneDNN that is built on OpenMP has kernels of its own for them.
        constexpr bool areOurs = DNNL_CPU_THREADING_RUNTIME == DNNL_RUNTIME_THREADPOOL;
        compareKernels(randomOddGroups, 30, areOurs ? Texts{"direct", "direct backward"} : Texts(),
                       withAllGradients);
    }

    void recurrencesAgreeWithTheReference() {
        compareKernels(randomRecurrence, 40, {"recurrence backward"}, withAllGradients);
    }
};

TY_SUITE("gradient_kernels", GradientKernelsTest);

} // namespace ty::test

#include "gradient_kernels_test.moc"
