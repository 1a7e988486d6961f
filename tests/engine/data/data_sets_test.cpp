#include "engine/core/text.h"
#include "engine/formats/npy.h"
#include "engine/formats/safetensors.h"
#include "engine/io/tensor_file.h"
#include "engine/train/task.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <QImage>

namespace ty::test {

class DataSetsTest : public QObject {
    Q_OBJECT

    static Graph modelOf(const std::string& shape) { return Sketch().input("x", shape).output("x").graph; }
    static std::vector<Node> inputOf(const std::string& shape) { return dataInputsOf(modelOf(shape)); }

    static DataSet open(const Path& path, const std::string& shape, const std::string& label = {}) {
        return openDataSet(path, modelOf(shape), {{label}, 0}, DataPurpose::Training);
    }

    static std::string contentsOf(const DataPart& part, const std::string& shape) {
        const Batch batch = BatchMaker(part, inputOf(shape)).make(part.samples);
        return text(batch.inputs.at("x")) + " " + text(batch.labels.value_or(Tensor()));
    }

    static void paint(const Path& path, QColor colour) {
        std::filesystem::create_directories(path.parent_path());
        QImage image(3, 2, QImage::Format_RGB32);
        image.fill(colour);
        QVERIFY(image.save(path.c_str()));
    }

private slots:
    void theSampleIsIdxInGzip() {
        const DataSet data = open(examplePath().parent_path() / "fashion-sample", "Nx784");
        QCOMPARE(data.training.samples.size(), 4'000U);
        QCOMPARE(data.names.classes.at(9), "Ankle boot");
        const Batch batch =
            BatchMaker(data.test, inputOf("Nx784")).make(std::span(data.test.samples).first(3));
        QCOMPARE(text(batch.labels.value_or(Tensor())), "[9, 2, 1]");
        QCOMPARE(std::ranges::max(valuesOf(batch.inputs.at("x"))), 1.0);
    }

    void idxIsBigEndianAndMustBeWhole() {
        using namespace std::string_literals;
        const Scratch scratch;
        const std::string images = "\0\0\x0b\2\0\0\0\1\0\0\0\2\1\0\0\3"s;
        scratch.write("train-images.idx2-ubyte", images);
        scratch.write("train-labels-idx1-ubyte", "\0\0\x08\1\0\0\0\1\7"s);
        QCOMPARE(contentsOf(open(scratch.path(), "Nx2").training, "Nx2"), "[[256, 3]] [7]");
        scratch.write("train-labels-idx1-ubyte", "\0\0\x08\1\0\0\0\2\7\7"s);
        TY_FAILS_WITH(open(scratch.path(), "Nx2"), "train-labels-idx1-ubyte has 2 samples, but");
        scratch.write("train-images.idx2-ubyte", images.substr(0, 15));
        TY_FAILS_WITH(open(scratch.path(), "Nx2"),
                      "idx2-ubyte: 1 sample of 2 would take 4 bytes, but it has 3");
        scratch.write("train-images.idx2-ubyte",
                      readFile(examplePath().parent_path() / "fashion-sample/t10k-images-idx3-ubyte.gz")
                          .substr(0, 9'999));
        TY_FAILS_WITH(open(scratch.path(), "Nx2"), "cut short or damaged");
    }

    void aTableHasItsLabelsInAnyColumn() {
        const Scratch scratch;
        const auto read = [&](const std::string& table, const std::string& label = {}) {
            const DataSet data = open(scratch.write("table.csv", table), "Nx2", label);
            return contentsOf(data.training, "Nx2") + join(data.names.classes, "");
        };
        QCOMPARE(read("1,2,0\n3,4,1\n"), "[[1, 2], [3, 4]] [0, 1]");
        QCOMPARE(read("1,2,0\n3,4,1\n", "1"), "[[2, 0], [4, 1]] [1, 3]");
        QCOMPARE(read("a;Label;b\r\n1,5;z;2\r\n3;y;4\r\n"), "[[1.5, 2], [3, 4]] [1, 0]yz");
        QCOMPARE(read(",kind,a,b\n0,p,1,2\n1,q,3,4\n", "Kind"), "[[1, 2], [3, 4]] [0, 1]pq");
        QCOMPARE(read("Title,,,\na,b,c,\n1,2,0,\n3,4,1,\n"), "[[1, 2], [3, 4]] [0, 1]");
        TY_FAILS_WITH(read("1,2,0\n3,4\n"), "table.csv: line 2 has 2 values, but line 1 has 3");
        QCOMPARE(read("1,2,0\n3,nan,1\n"), "[[1, 2], [3, 2]] [0, 1]");
        TY_FAILS_WITH(read("1,2,0\n3,inf,1\n"), "line 2, column 2 is inf");
        TY_FAILS_WITH(read("a,b,c\n1,2,0\n", "d"),
                      "no column 'd'; give a number from 1 to 3, or one of a, b, c");
        QCOMPARE(read("1,2,p\n3,4,\n"), "[[1, 2]] [0]p");
    }

    void arraysAreFoundByTheirNames() {
        const Scratch scratch;
        writeSafetensors(scratch / "all.safetensors", {{"X_train", literal("[[1], [2]]")},
                                                       {"y_train", literal("i64 [0, 1]")},
                                                       {"test_images", literal("[[3]]")},
                                                       {"test_labels", literal("u8 [1]")}});
        const DataSet data = open(scratch / "all.safetensors", "Nx1");
        QCOMPARE(contentsOf(data.training, "Nx1"), "[[1], [2]] [0, 1]");
        QCOMPARE(contentsOf(data.test, "Nx1"), "[[3]] [1]");
        TY_FAILS_WITH(open(scratch / "all.safetensors", "Nx1", "age"),
                      "it has no array named age in each part");
        saveTensor(scratch / "bad.npy", literal("[[1], [inf]]"), {});
        TY_FAILS_WITH(contentsOf(open(scratch / "bad.npy", "Nx1").training, "Nx1"),
                      "bad.npy: sample 1: it holds inf");
    }

    /// The file is sparse, so it takes no room either.
    void aLargeArrayStaysOnDisk() {
        const Scratch scratch;
        std::string header = npyHeader(literal("u8 [[0, 0]]"));
        header.replace(header.find("(1, 2,), }"), 21, "(40000000000, 2,), } ");
        const Path path = scratch.write("x.npy", header + "\5\6");
        std::filesystem::resize_file(path, header.size() + 80'000'000'000);
        QCOMPARE(text(openNpyColumn(path).gather(std::array<std::int64_t, 2>{39'999'999'999, 0})),
                 "u8 [[0, 0], [5, 6]]");
    }

    void imagesTakeTheirClassFromTheirFolder() {
        const Scratch scratch;
        paint(scratch / "train/red/1.png", Qt::red);
        paint(scratch / "train/blue/1.PNG", Qt::blue);
        paint(scratch / "val/red/2.bmp", Qt::red);
        const DataSet data = open(scratch.path(), "Nx3x1x2");
        QCOMPARE(join(data.names.classes, " "), "blue red");
        QCOMPARE(contentsOf(data.test, "Nx3x1x2"), "[[[[1, 1]], [[0, 0]], [[0, 0]]]] [1]");
        scratch.write("train/red/torn.png", "no picture");
        TY_FAILS_WITH(contentsOf(open(scratch.path(), "Nx3x1x2").training, "Nx3x1x2"), "torn.png: ");
        paint(scratch / "val/green/1.png", Qt::green);
        TY_FAILS_WITH(open(scratch.path(), "Nx3x1x2"), "green: the training images have no such class");
    }

    void aSplitIsSeededAndLosesNothing() {
        const Scratch scratch;
        saveTensor(scratch / "x.npy",
                   Tensor::generate(ElementType::F32, {40, 1}, [](std::int64_t at) { return at; }), {});
        const auto split = [&](std::uint64_t seed) {
            return openDataSet(scratch.path(), modelOf("Nx1"), {{}, 0.25, seed}, DataPurpose::Training);
        };
        const DataSet data = split(1);
        std::set<std::int64_t> all(data.training.samples.begin(), data.training.samples.end());
        all.insert(data.test.samples.begin(), data.test.samples.end());
        QCOMPARE(all.size(), 40U);
        QCOMPARE(data.training.samples.size(), 30U);
        QCOMPARE(split(1).test.samples, data.test.samples);
        QVERIFY(split(2).test.samples != data.test.samples);
    }

    void picturesAreFlippedAndShifted() {
        const BatchMaker batches({{columnOf(literal("[[[[1, 2, 3], [4, 5, 6]]]]"), "x")}},
                                 inputOf("Nx1x2x3"));
        const auto outcomes = [&](Augmentation augmentation) {
            std::set<std::string> seen;
            for (int seed = 0; seed < 99; ++seed)
                seen.insert(text(batches.make(std::array{std::int64_t{0}}, augmentation, std::to_string(seed))
                                     .inputs.at("x")));
            return seen;
        };
        QCOMPARE(join(outcomes({.flips = true}), " "),
                 "[[[[1, 2, 3], [4, 5, 6]]]] [[[[3, 2, 1], [6, 5, 4]]]]");
        QCOMPARE(outcomes({.crop = 1}).size(), 9U);
        QVERIFY(outcomes({.crop = 1}).contains("[[[[0, 0, 0], [2, 3, 0]]]]"));
    }
};

TY_SUITE("data_sets", DataSetsTest);

} // namespace ty::test

#include "data_sets_test.moc"
