#include "engine/backends/cpu/device.h"
#include "engine/core/random.h"
#include "engine/kernels/fip_gemm.h"
#include "tests/support/kernel_checks.h"
#include "tests/support/random_layers.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

/// All but the first test call the kernel itself, so they run on CPUs for which no plan chooses it.
class FipTest : public QObject {
    Q_OBJECT

    static constexpr kernels::Size rows = 29;
    static constexpr kernels::Size depth = 803;
    static constexpr kernels::Size columns = 75;

    using Floats = std::vector<float>;

    /// A matrix of numbers up to `sizeAt(row, column)`.
    static Floats drawn(kernels::Size height, kernels::Size width,
                        const std::function<double(int, int)>& sizeAt) {
        Random random(height);
        Floats values;
        values.reserve(height * width);
        for (int row = 0; row < height; ++row) {
            for (int column = 0; column < width; ++column)
                values.push_back(static_cast<float>(random.uniform(-1, 1) * sizeAt(row, column)));
        }
        return values;
    }

    static Floats evenInput() {
        return drawn(rows, depth, [](int, int) { return 1; });
    }
    static Floats evenWeights() {
        return drawn(depth, columns, [](int, int) { return 1; });
    }

    /// Empty if the weights are declined.
    static Floats productOf(const Floats& left, const Floats& weights) {
        const kernels::FipWeights shape(*kernels::kernelTable(cpu::vectorLanes()), depth, columns);
        Floats packed(shape.size());
        if (!shape.pack({weights.data(), columns, 1}, packed.data(), 2))
            return {};
        const kernels::FipGemm kernel(2, rows, shape);
        Floats scratch(kernel.scratchSize());
        Floats result(rows * columns);
        kernel({left.data(), depth}, packed.data(), {result.data(), columns}, {}, scratch.data());
        return result;
    }

    /// Each result is judged by the size of its own terms, so a large neighbour hides no error.
    static void compareWithExact(const Floats& left, const Floats& weights) {
        const Floats result = productOf(left, weights);
        QVERIFY(!result.empty());
        for (kernels::Size at = 0; at < rows * columns; ++at) {
            double sum = 0;
            double size = 0;
            for (kernels::Size term = 0; term < depth; ++term) {
                const double product =
                    double{left[at / columns * depth + term]} * weights[term * columns + at % columns];
                sum += product;
                size += std::abs(product);
            }
            if (std::isfinite(sum))
                QCOMPARE_LE(std::abs(result[at] - sum), 1e-6 * size);
            else
                QCOMPARE(double{result[at]}, sum);
        }
    }

private slots:
    void initTestCase() {
        if (!hasVectorKernels())
            TY_SKIP("this CPU has no AVX2");
    }

    void layersAgreeWithTheReference() {
        compareKernels(randomWideLayers, 24,
                       kernels::hasSpareAdders() ? Texts{"product_fip", "direct_fip"} : Texts());
    }

    void samplesFeaturesAndResultsMayBeOfAnySize() {
        const auto sizeOf = [](int index) { return std::pow(10.0, index * 7 % 13 - 6); };
        compareWithExact(
            drawn(rows, depth, [&](int row, int term) { return sizeOf(row) * sizeOf(term); }),
            drawn(depth, columns, [&](int term, int column) { return sizeOf(column) / sizeOf(term); }));
    }

    void aPairOfOutliersCostsFewDigits() {
        for (const kernels::Size term : {0, 200, 400}) {
            for (const float size : {5.0F, 15.0F, 50.0F, 100.0F}) {
                Floats left = evenInput();
                for (kernels::Size row = 0; row < rows; ++row)
                    left[row * depth + term] = left[row * depth + term + 1] = size;
                compareWithExact(left, evenWeights());
            }
        }
    }

    void rowsAtTheEndsOfTheRangeAreMultipliedPlainly() {
        for (const double size : {0.0, 1e-30, 1e30})
            compareWithExact(drawn(rows, depth, [&](int row, int) { return row == 3 ? size : 1; }),
                             evenWeights());
        for (const float value : {INFINITY, -INFINITY, NAN}) {
            Floats left = evenInput();
            left[5 * depth + 9] = value;
            compareWithExact(left, evenWeights());
        }
    }

    void unusedFeaturesAndResultsStayExact() {
        compareWithExact(
            drawn(rows, depth, [](int, int term) { return term % 3 == 0 ? 1e12 : 1; }),
            drawn(depth, columns, [](int term, int column) { return term % 3 != 0 && column != 8; }));
    }

    void weightsThatKeepFeaturesApartAreDeclined() {
        const auto isBand = [](int term, int column) { return std::abs(term - 10 * column) < 20; };
        const auto isBlock = [](int term, int column) { return term % 2 == column % 2; };
        const auto picksOne = [](int term, int column) { return column != 40 || term == 7; };
        for (const auto& sizeAt : std::vector<std::function<double(int, int)>>{isBand, isBlock, picksOne})
            QVERIFY(productOf(evenInput(), drawn(depth, columns, sizeAt)).empty());
    }

    void weightsThatAreNotFiniteAreDeclined() {
        for (const float value : {INFINITY, NAN}) {
            Floats weights = evenWeights();
            weights[1000] = value;
            QVERIFY(productOf(evenInput(), weights).empty());
        }
    }
};

TY_SUITE("fip", FipTest);

} // namespace ty::test

#include "fip_test.moc"
