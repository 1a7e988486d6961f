#include "engine/api/tensoryard.h"
#include "engine/io/model_file.h"
#include "engine/report/profile_formats.h"
#include "tests/support/allocation_count.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <future>

namespace ty::test {

class LibraryTest : public QObject {
    Q_OBJECT

    static std::string refusalOf(const std::function<void()>& action) {
        try {
            action();
            return "no error";
        } catch (const tensoryard::Error& error) {
            return error.what();
        }
    }

    static std::vector<float> doubled(tensoryard::Model& model, const tensoryard::Tensor& input) {
        const tensoryard::Tensor result = model.run({{"x", input}}).at("y");
        return {result.floats().begin(), result.floats().end()};
    }

    Path file() const { return scratch_ / "twice.tyard"; }

    Scratch scratch_;

private slots:
    void initTestCase() {
        saveModel(file(),
                  {Sketch().input("x", "Nx2").add("sum", "Add", "x, x").add("y", "Output", "sum").graph});
    }

    void eachRunTakesItsOwnValuesShapeAndType() {
        tensoryard::Model model(file());
        QCOMPARE(model.inputs(), Texts{"x"});
        QCOMPARE(model.outputs(), Texts{"y"});
        QCOMPARE(doubled(model, {{1, 2}, std::array{1.0F, 2.0F}}), std::vector({2.0F, 4.0F}));
        QCOMPARE(doubled(model, {{1, 2}, std::array{3.0F, 4.0F}}), std::vector({6.0F, 8.0F}));
        QCOMPARE(doubled(model, {{2, 2}, std::array{1.0F, 2.0F, 3.0F, 4.0F}}),
                 std::vector({2.0F, 4.0F, 6.0F, 8.0F}));
        for (const double first : {5.0, 7.0}) {
            const std::array wide{first, 1.0};
            QCOMPARE(doubled(model, {"f64", {1, 2}, std::as_bytes(std::span(wide))}),
                     std::vector({static_cast<float>(2 * first), 2.0F}));
        }
    }

    void aContextUsesTheCallersMemoryAndAllocatesNothing() {
        const tensoryard::Model model(file());
        tensoryard::Context context(model);
        std::array input{1.0F, 2.0F, 3.0F, 4.0F};
        std::array<float, 5> output{};
        const auto run = [&](std::int64_t rows) {
            const std::array<std::int64_t, 2> shape{rows, 2};
            context.setInput("x", {"f32", shape, std::as_bytes(std::span(input).first(2 * rows))});
            context.run();
            return context.output("y");
        };
        context.setOutputMemory("y", std::as_writable_bytes(std::span(output)));
        run(1);
        QVERIFY(run(2).floats().data() == output.data());
        QCOMPARE(output, (std::array{2.0F, 4.0F, 6.0F, 8.0F, 0.0F}));
        input[0] = 10;
        const std::int64_t before = allocationCount();
        run(1);
        run(2);
        QVERIFY(allocationCount() == before || !hasVectorKernels());
        QCOMPARE(output[0], 20.0F);

        context.setOutputMemory("y", std::as_writable_bytes(std::span(output).first(3)));
        TY_CONTAINS(refusalOf([&] { run(2); }), "takes 16 bytes, but the memory given for it has 12");
        TY_CONTAINS(refusalOf([&] { context.output("y"); }), "no run has finished");
        context.setOutputMemory("y", std::as_writable_bytes(std::span(input)));
        TY_CONTAINS(refusalOf([&] { run(2); }), "shares memory");
        context.setOutputMemory("y", {});
        QCOMPARE(run(2).floats()[3], 8.0F);
        TY_CONTAINS(refusalOf([&] { context.setInput("x", {"f32", tensoryard::Shape{3, 2}, {}}); }),
                    "needs 24 bytes");
        TY_CONTAINS(refusalOf([&] { context.output("z"); }), "no output named 'z'; it has y");
    }

    void threadsRunOneModelAtOnce() {
        tensoryard::Model model(file(), {.threads = 1});
        const auto isRight = [&](float value) {
            return std::ranges::all_of(std::views::iota(1, 60), [&](std::size_t rows) {
                return doubled(model, {{static_cast<std::int64_t>(rows), 2}, std::vector(2 * rows, value)}) ==
                       std::vector(2 * rows, 2 * value);
            });
        };
        std::future<bool> other = std::async(std::launch::async, isRight, 1.0F);
        QVERIFY(isRight(3.0F));
        QVERIFY(other.get());
    }

    void aProfileSaysWhatItChose() {
        const tensoryard::Profile profile = tensoryard::Model(file(), {.threads = 1}).profile({}, 5);
        QCOMPARE_GT(profile.medianMs, 0);
        QCOMPARE(std::ranges::count(profile.steps, "sum", &tensoryard::StepTime::title), 1);
        QCOMPARE(profile.steps.back().calls, 5);
        TY_CONTAINS(profile.notes.back(), "seeded data");
        TY_CONTAINS(profile.json, "tensoryard-profile");
    }

    void aTensorComesBackFromAFile() {
        tensoryard::Tensor({2, 1}, std::array{1.0F, 2.0F}).save(scratch_ / "two.npy");
        const tensoryard::Tensor read = tensoryard::Tensor::load(scratch_ / "two.npy");
        QCOMPARE(read.shape(), tensoryard::Shape({2, 1}));
        QCOMPARE(read.floats()[1], 2.0F);
    }

    void anAllocatorsMemoryGetsTheOutput() {
        tensoryard::Context context{tensoryard::Model(file())};
        alignas(64) std::array<float, 2> kept{};
        context.setOutputAllocator([&](std::size_t bytes) {
            return bytes == sizeof(kept) ? reinterpret_cast<std::byte*>(kept.data()) : nullptr;
        });
        context.setInputTensor("x", tensoryard::Tensor({1, 2}, std::array{1.0F, 2.0F}));
        context.run();
        QCOMPARE(context.output("y").floats().data(), kept.data());
        context.setInputTensor("x", tensoryard::Tensor({2, 2}, std::array{5.0F, 6.0F, 7.0F, 8.0F}));
        context.run();
        QCOMPARE(context.outputCopy("y").floats()[3], 16.0F);
        QCOMPARE(kept, (std::array{2.0F, 4.0F}));
        context.clearInputs();
        TY_CONTAINS(refusalOf([&] { context.run(); }), "'x' was not given");
    }

    void aChangedCopyLeavesTheModelAsItWas() {
        const tensoryard::Model model(file());
        const tensoryard::Model changed = model.withTaps({"sum", "y"}).withSizes({{"N", 3}});
        const auto batchOf = [](const tensoryard::Port& port) {
            return port.shape ? port.shape->at(0) : tensoryard::Dimension();
        };
        QCOMPARE(changed.outputs(), (Texts{"y", "sum"}));
        QCOMPARE(batchOf(changed.outputPorts()[1]).size, 3);
        QCOMPARE(model.outputs(), Texts{"y"});
        QCOMPARE(batchOf(model.inputPorts()[0]).name, "N");
    }

    void anInterruptionStopsALongCallWithItsOwnException() {
        struct Enough {};
        tensoryard::Model model(file());
        {
            const tensoryard::Interruption interruption([] { throw Enough(); });
            QVERIFY_THROWS_EXCEPTION(Enough, model.record({}, 0, 1e6));
        }
        QCOMPARE(doubled(model, {{1, 2}, std::array{1.0F, 2.0F}}), std::vector({2.0F, 4.0F}));
    }

    void aContextsRunsAreRecorded() {
        tensoryard::Context context{tensoryard::Model(file())};
        context.startRecording();
        TY_CONTAINS(refusalOf([&] { context.recording(); }), "no run has been timed");
        context.setInputTensor("x", tensoryard::Tensor({1, 2}, std::array{1.0F, 2.0F}));
        for (int run = 0; run < 5; ++run)
            context.run();
        context.recording().save(scratch_ / "calls.tyrec");
        const Recording recording = loadRecording(scratch_ / "calls.tyrec");
        QCOMPARE(recording.profile.latency.count, 2);
        QCOMPARE(recording.profile.timedLatency.count, 2);
        QCOMPARE(attributeOf<Tensor>(*recording.model.graph.findNode("x"), "samples")->at(1), 2);
    }

    void faultsAreThePublicError() {
        tensoryard::Model model(file());
        const std::array one{1.0F};
        TY_CONTAINS(refusalOf([&] { model.run({}); }), "the input 'x' was not given");
        TY_CONTAINS(refusalOf([&] { model.run({{"x", {{1, 1}, one}}}); }), "1×1");
        TY_CONTAINS(refusalOf([&] { model.profile({{"z", {{1, 1}, one}}}); }), "'z'");
        TY_CONTAINS(refusalOf([&] { tensoryard::Tensor({3}, one).type(); }), "needs 12 bytes");
        TY_CONTAINS(
            refusalOf([&] { tensoryard::Tensor("i32", {1}, std::as_bytes(std::span(one))).floats(); }),
            "i32, not f32");
        TY_CONTAINS(refusalOf([&] { tensoryard::Model(scratch_ / "absent.onnx").inputs(); }),
                    "absent.onnx: cannot open it");
        TY_CONTAINS(refusalOf([&] { tensoryard::Model(file(), {.precision = "f8"}).inputs(); }), "'f8'");
    }
};

TY_SUITE("library", LibraryTest);

} // namespace ty::test

#include "library_test.moc"
