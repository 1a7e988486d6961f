#include "engine/core/random.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class OwnKernelsTest : public QObject {
    Q_OBJECT

    static std::string windowOf(Random& random, std::int64_t largestKernel) {
        const std::int64_t height = random.integer(1, largestKernel);
        const std::int64_t width = random.integer(1, largestKernel);
        const std::array strides{random.integer(1, 3), random.integer(1, 3)};
        const std::array pads{random.integer(0, height - 1), random.integer(0, width - 1),
                              random.integer(0, height - 1), random.integer(0, width - 1)};
        return std::format("auto_pad=NOTSET; kernel_shape={}, {}; strides={}, {}; pads={}, {}, {}, {}",
                           height, width, strides[0], strides[1], pads[0], pads[1], pads[2], pads[3]);
    }

private slots:
    void seededWindowsGiveTheReferencesGradients() {
        std::int64_t thinGradients = 0;
        std::int64_t fusedPools = 0;
        for (std::uint64_t seed = 0; seed < 60; ++seed) {
            Random random(seed);
            const std::array sizes{random.integer(1, 5), random.integer(1, 3), random.integer(9, 14),
                                   random.integer(9, 14)};
            const std::string filters =
                std::format("filters={}; {}", 16 * (1 + seed % 3), windowOf(random, 3));
            const std::string pooling = std::format("ceil_mode={}; {}", seed % 2, windowOf(random, 3));
            Sketch sketch;
            sketch.input("x", std::format("{}x{}x{}x{}", sizes[0], sizes[1], sizes[2], sizes[3]))
                .add("conv", "Conv", "x", filters)
                .add("pool", "MaxPool", "conv", pooling)
                .add("bent", seed % 4 < 2 ? "Relu" : "Tanh", "pool")
                .add("wave", "Sin", "bent")
                .output("wave");
            const char* wanted = seed % 5 == 0 ? "conv.weight" : "conv.weight, conv.bias, x";
            const std::vector<Tensor> expected =
                runOnce(sketch.graph, withGradients({{BackendKind::Reference}}, sketch.graph, wanted));
            Session session(sketch.graph, withGradients({}, sketch.graph, wanted));
            session.run();
            for (std::size_t index = 0; index < expected.size(); ++index)
                QVERIFY2(relativeError(session.output(index), expected[index]) < 1e-5,
                         std::format("seed {}, {}", seed, session.outputs()[index].name).c_str());
            thinGradients += std::ranges::count_if(session.steps(), [](const StepInfo& step) {
                return step.impl.starts_with("own:thin_convolution");
            });
            fusedPools += std::ranges::count(session.steps(), "pool + bent", &StepInfo::title);
        }
        QCOMPARE(thinGradients, 60);
        QCOMPARE_GT(fusedPools, 0);
    }
};

TY_SUITE("native_kernels", OwnKernelsTest);

} // namespace ty::test

#include "native_kernels_test.moc"
