#include "engine/backends/cpu/onednn/primitive_cache.h"
#include "engine/core/random.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/runtime/arena.h"
#include "tests/support/allocation_count.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class MemoryTest : public QObject {
    Q_OBJECT

    static Sketch chain(int length) {
        Sketch sketch;
        sketch.input("conv0", "1x16x20x20");
        for (int at = 1; at <= length; ++at)
            sketch.add(std::format("conv{}", at), "Conv", std::format("conv{}", at - 1));
        return sketch.output(std::format("conv{}", length));
    }

private slots:
    void buffersThatLiveTogetherNeverOverlap() {
        Random random(7);
        for (int round = 0; round < 200; ++round) {
            std::vector<BufferLife> lives(30);
            for (BufferLife& life : lives) {
                life = {static_cast<std::size_t>(random.integer(1, 999)),
                        static_cast<std::size_t>(random.integer(0, 20))};
                life.lastStep = life.firstStep + random.integer(0, 6);
            }
            const ArenaPlan plan = planArena(lives, round % 2 == 0);
            for (std::size_t a = 0; a < lives.size(); ++a) {
                QVERIFY(plan.offsets[a] % bufferAlignment == 0 &&
                        plan.offsets[a] + lives[a].bytes <= plan.bytes);
                for (std::size_t b = 0; b < a; ++b) {
                    const bool together =
                        lives[a].firstStep <= lives[b].lastStep && lives[b].firstStep <= lives[a].lastStep;
                    QVERIFY(!together || plan.offsets[a] >= plan.offsets[b] + lives[b].bytes ||
                            plan.offsets[b] >= plan.offsets[a] + lives[a].bytes);
                }
            }
        }
    }

    void aLongChainNeedsNoMoreMemoryThanAShortOne() {
        const PlanMemory few = Session(chain(3).graph, {}).memory();
        const PlanMemory many = Session(chain(20).graph, {}).memory();
        QCOMPARE(many.arenaBytes, few.arenaBytes);
        QCOMPARE(many.scratchpadBytes, few.scratchpadBytes);
    }

    void manyConvolutionsNeedOnlyTheLargestScratchpad() {
        const auto scratchpadOf = [](const std::vector<int>& sides) {
            Sketch sketch;
            for (const int side : sides) {
                const std::string name = std::format("conv{}", side);
                // With a stride and so few channels, every instruction set's kernel wants scratch memory.
                sketch.input(name + "_in", std::format("1x3x{0}x{0}", side));
                sketch
                    .add(name, "Conv", name + "_in",
                         hasVectorKernels() ? "filters=10; strides=2,2" : "filters=9; group=3; strides=2,2")
                    .output(name);
            }
            return Session(sketch.graph, {}).memory().scratchpadBytes;
        };
        const std::vector each{scratchpadOf({20}), scratchpadOf({90}), scratchpadOf({40})};
        QCOMPARE_GT(std::ranges::min(each), 0U);
        QCOMPARE(scratchpadOf({20, 90, 40}), std::ranges::max(each));
    }

    /// On portable kernels, since oneDNN allocates a little inside each call.
    void aRunAllocatesNothing() {
        Session session(loadModel(examplePath(), builtinOperators()).graph, {{BackendKind::Reference}});
        RunTrace trace;
        for (std::size_t sample = 0; sample < 10; ++sample)
            session.run(sample, &trace);
        const std::int64_t before = allocationCount();
        for (std::size_t sample = 0; sample < 10; ++sample)
            session.run(sample, &trace);
        QCOMPARE(allocationCount(), before);
        session.output(0);
        QCOMPARE_GT(allocationCount(), before);
    }

    void weightsArePackedOnceForAsLongAsAPlanUsesThem() {
        cpu::onednn::PrimitiveCache cache;
        const Extents extents{1, 2, 1, 2};
        const auto pack = [&](const char* values) {
            return cache.packed(literal(values), cpu::onednn::rowMajor(extents),
                                cpu::onednn::channelsLast(extents));
        };
        auto first = pack("[1, 2, 3, 4]");
        QCOMPARE(text(Tensor::fromBytes(ElementType::F32, {4}, first->bytes())), "[1, 3, 2, 4]");
        QVERIFY(pack("[1, 2, 3, 4]") == first);
        QVERIFY(pack("[1, 2, 3, 5]") != first);
        const std::weak_ptr<const Tensor> watcher = std::exchange(first, nullptr);
        QVERIFY(watcher.expired());
    }

    void refusesAPlanThatCannotFit() {
        Sketch sketch;
        sketch.input("a", "1000000x1").input("b", "1x1000000").add("outer", "Mul", "a, b").output("outer");
        TY_FAILS_WITH(runOnce(sketch.graph), "a run needs 4.00 TB of memory");
    }
};

TY_SUITE("memory", MemoryTest);

} // namespace ty::test

#include "memory_test.moc"
