#include "engine/core/text.h"
#include "engine/data/inputs/input_files.h"
#include "engine/formats/npy.h"
#include "engine/formats/safetensors.h"
#include "engine/io/shipped/shipped_settings.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <QBuffer>
#include <QImage>
#include <QTransform>

namespace ty::test {

class InputFilesTest : public QObject {
    Q_OBJECT

    static std::string encoded(const QImage& image, const char* format = "png") {
        QBuffer buffer;
        image.save(&buffer, format, 100);
        return buffer.data().toStdString();
    }

    static QImage greys(int width, const std::vector<int>& levels) {
        QImage image(width, static_cast<int>(levels.size()) / width, QImage::Format_Grayscale8);
        for (int at = 0; at < std::ssize(levels); ++at)
            image.scanLine(at / width)[at % width] = levels[at];
        return image;
    }

    static QImage plain(QColor colour, int width = 1, int height = 1) {
        QImage image(width, height, QImage::Format_ARGB32);
        image.fill(colour);
        return image;
    }

    static Sketch passing(const std::string& attributes) {
        return Sketch().add("x", "Input", "", attributes).output("x");
    }

    /// As the command line gives it.
    static SessionOptions withFile(const Sketch& sketch, const Path& path) {
        const InputData data = readInput({path}, sketch.graph.node(sketch.id("x")));
        SessionOptions options;
        (data.arePictures ? options.inputs.pictures : options.inputs.tensors)["x"] = data.tensor;
        return options;
    }

    static std::string fed(const std::string& attributes, const std::string& name,
                           const std::string& content) {
        const Scratch scratch;
        const Sketch sketch = passing(attributes);
        return text(runOnce(sketch.graph, withFile(sketch, scratch.write(name, content)))[0]);
    }

    static std::string fed(const std::string& attributes, const QImage& image) {
        return fed(attributes, "picture.PNG", encoded(image));
    }

    static std::string number(std::uint64_t value, std::size_t bytes) {
        return {reinterpret_cast<const char*>(&value), bytes};
    }

    static std::uint32_t checksumOf(std::string_view bytes) {
        std::uint32_t sum = ~0U;
        for (const char byte : bytes) {
            sum ^= static_cast<std::uint8_t>(byte);
            for (int bit = 0; bit < 8; ++bit)
                sum = sum >> 1U ^ (sum % 2 == 1 ? 0xEDB88320 : 0);
        }
        return ~sum;
    }

    static std::string npz(const NamedTensors& tensors, bool deflates, bool isZip64) {
        std::string files;
        std::string directory;
        for (const auto& [name, tensor] : tensors) {
            const std::string content = npyHeader(tensor) + std::string(asText(tensor.bytes()));
            // Qt puts a length and zlib's header before the deflated bytes, and a checksum after.
            const std::string packed =
                deflates ? qCompress(QByteArray::fromStdString(content)).mid(6).chopped(4).toStdString()
                         : content;
            const auto narrow = [&](std::size_t value) { return number(isZip64 ? ~0U : value, 4); };
            const std::string extra = isZip64 ? number(1, 2) + number(24, 2) + number(content.size(), 8) +
                                                    number(packed.size(), 8) + number(files.size(), 8)
                                              : "";
            const std::string common = number(45, 4) + number(deflates ? 8 : 0, 6) +
                                       number(checksumOf(content), 4) + narrow(packed.size()) +
                                       narrow(content.size()) + number(name.size() + 4, 2) +
                                       number(extra.size(), 2);
            directory += std::format("PK\1\2{}{}{}{}{}.npy{}", number(45, 2), common, std::string(10, '\0'),
                                     narrow(files.size()), name, extra);
            files += std::format("PK\3\4{}{}.npy{}{}", common, name, extra, packed);
        }
        const std::string wide = "PK\6\6" + number(44, 8) + std::string(12, '\0') +
                                 number(tensors.size(), 8) + number(tensors.size(), 8) +
                                 number(directory.size(), 8) + number(files.size(), 8) + "PK\6\7" +
                                 number(0, 4) + number(files.size() + directory.size(), 8) + number(1, 4);
        return files + directory + (isZip64 ? wide : "") + "PK\5\6" + number(0, 4) +
               number(tensors.size(), 2) + number(tensors.size(), 2) + number(directory.size(), 4) +
               number(isZip64 ? ~0U : files.size(), 4) + number(0, 2);
    }

    static std::string withOrientation(const std::string& jpeg, char orientation, bool isBigEndian) {
        using namespace std::string_literals;
        const std::string tiff = isBigEndian
                                     ? "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + orientation + "\0\0"s
                                     : "II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0"s + orientation + "\0\0\0"s;
        return "\xff\xd8\xff\xe1\0"s + static_cast<char>(tiff.size() + 8) + "Exif\0\0"s + tiff +
               jpeg.substr(2);
    }

private slots:
    void anArchiveGivesTheArrayWithTheInputsName() {
        const NamedTensors both{{"other", literal("[7]")}, {"x", literal("f64 [1, 2]")}};
        for (const bool deflates : {false, true}) {
            for (const bool isZip64 : {false, true})
                QCOMPARE(fed("shape=2", "a.npz", npz(both, deflates, isZip64)), "[1, 2]");
        }
        QCOMPARE(fed("shape=1", "a.npz", npz({{"arr_0", literal("[7]")}}, true, false)), "[7]");
        TY_FAILS_WITH(fed("shape=1", "a.npz", npz({{"a", literal("1")}, {"b", literal("1")}}, false, false)),
                      "a.npz: it holds no array named 'x', only a, b");

        const Scratch scratch;
        writeSafetensors(scratch / "a.safetensors", both);
        QCOMPARE(fed("shape=2", "a.safetensors", readFile(scratch / "a.safetensors")), "[1, 2]");
        TY_FAILS_WITH(fed("shape=2", "a.safetensors", "version https://git-lfs.github.com/spec/v1"),
                      "Git LFS");
    }

    void aDamagedArchiveNeverGivesOtherValues() {
        const Scratch scratch;
        const Node input = passing("shape=2").graph.node(NodeId{1});
        for (const bool isZip64 : {false, true}) {
            const std::string whole = npz({{"x", literal("[1, 2]")}}, isZip64, isZip64);
            for (std::size_t at = 0; at < whole.size(); ++at) {
                std::string flipped = whole;
                flipped[at] = static_cast<char>(~flipped[at]);
                std::string read = "[1, 2]";
                errorOf([&] { read = text(readInput({scratch.write("a.npz", flipped)}, input).tensor); });
                QCOMPARE(read, "[1, 2]");
                QCOMPARE_NE(errorOf([&] { readInput({scratch.write("a.npz", whole.substr(0, at))}, input); }),
                            "no error");
            }
        }
    }

    void aTableTakesTheInputsTypeAndShape() {
        QCOMPARE(fed("shape=N,2,2; type=i32", "t.csv", "a;b;c;d\r\n1;2;3;4\r\n"), "i32 [[[1, 2], [3, 4]]]");
        QCOMPARE(fed("shape=N; type=string", "t.csv", "one\n\"a, b\"\n"), "[\"one\", \"a, b\"]");
        TY_FAILS_WITH(fed("shape=N,3", "t.csv", "1,2\n"),
                      "t.csv: 1 row of 2 values cannot be arranged as N×3");
        TY_FAILS_WITH(fed("shape=N,3", "t.xlsx", "PK"), "t.xlsx: an input must be a .npy");
    }

    void integersOfAnotherWidthMustFit() {
        const Sketch sketch = passing("shape=1; type=i8");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "i64 [-5]"}})), "i8 [-5]");
        TY_FAILS_WITH(runOnce(sketch.graph, withInputs({{"x", "i64 [300]"}})),
                      "expected i8 values, got the i64 300");
    }

    void theShapeDecidesTheLayout() {
        QImage image = plain({1, 2, 3}, 2, 2);
        image.setPixelColor(1, 0, {4, 5, 6});
        QCOMPARE(fed("shape=N,3,H,W; scale=1", image),
                 "[[[[1, 4], [1, 1]], [[2, 5], [2, 2]], [[3, 6], [3, 3]]]]");
        QCOMPARE(fed("shape=N,H,W,3; type=u8", image),
                 "u8 [[[[1, 2, 3], [4, 5, 6]], [[1, 2, 3], [1, 2, 3]]]]");
        QCOMPARE(fed("shape=2,2; scale=1", image), "[[2, 5], [2, 2]]");
        QCOMPARE(fed("shape=N,64", image).substr(0, 5), "[[0.0");
        TY_FAILS_WITH(fed("shape=N,10", image), "x: an image needs an input such as");
    }

    void greyAndAlphaAreConverted() {
        QCOMPARE(fed("shape=1,3,1,1", greys(1, {51})), "[[[[0.2]], [[0.2]], [[0.2]]]]");
        QCOMPARE(fed("shape=1,3,1,1; scale=1", plain({9, 8, 7, 30})), "[[[[9]], [[8]], [[7]]]]");
        QCOMPARE(fed("shape=1,4,H,W; scale=1", greys(1, {5})), "[[[[5]], [[5]], [[5]], [[255]]]]");
        QCOMPARE(fed("shape=1,1,1,1; scale=1", plain({200, 100, 0})), "[[[[118]]]]");
    }

    void pixelsAreScaledThenShiftedThenDivided() {
        const std::string normalising = "scale=0.5; mean=1,2,3; deviation=2";
        QCOMPARE(fed("shape=1,3,1,1; " + normalising, plain({10, 20, 30})), "[[[[2]], [[4]], [[6]]]]");
        QCOMPARE(
            resultsOf(passing("shape=N,3,1,1; samples=u8 [[[[10]], [[20]], [[30]]]]; " + normalising).graph),
            "[[[[2]], [[4]], [[6]]]]");
        QCOMPARE(fed("shape=1,1,1,1; type=i8; mean=128", greys(1, {255})), "i8 [[[[127]]]]");
        TY_FAILS_WITH(fed("shape=1,1,1,1; type=i8", greys(1, {255})), "which i8 cannot hold");
        TY_CONTAINS(passing("shape=1,3,8,8; mean=1,2").problems(), "its mean has 2 numbers");
        TY_CONTAINS(passing("shape=1,3,8,8; deviation=0").problems(), "cannot be 0");

        Session session(passing("shape=1; mean=5").graph, withInputs({{"x", "[1]"}}));
        session.run();
        QCOMPARE(text(session.output(0)), "[1]");
        TY_CONTAINS(session.feed().assumptions.at(0).sentence, "do not apply");
    }

    void resizesInThreeWays() {
        const QImage wide = greys(4, {0, 40, 80, 120, 0, 40, 80, 120});
        QCOMPARE(fed("shape=1,1,2,2; scale=1", wide), "[[[[29, 91], [29, 91]]]]");
        QCOMPARE(fed("shape=1,1,2,2; scale=1; resize=crop", wide), "[[[[40, 80], [40, 80]]]]");
        QCOMPARE(fed("shape=1,1,3,2; scale=1; resize=letterbox", wide),
                 "[[[[114, 114], [29, 91], [114, 114]]]]");
        QCOMPARE(fed("shape=1,1,1,W; scale=1", wide), "[[[[29, 91]]]]");
    }

    void finePatternsDoNotAlias() {
        std::vector<int> stripes(90);
        for (std::size_t at = 0; at < stripes.size(); ++at)
            stripes[at] = at % 3 == 1 ? 255 : 0;
        const Tensor small = resizedPicture(decodePicture(encoded(greys(90, stripes)), 1), {1, 10});
        for (const double level : valuesOf(small))
            QCOMPARE_LE(std::abs(level - 85), 2);
    }

    void photosAreTurnedUpright() {
        const QImage stored = greys(3, {0, 50, 100, 150, 200, 250}).scaled(24, 16);
        const std::string jpeg = encoded(stored, "jpeg");
        const QImage shown = QImage::fromData(QByteArray::fromStdString(jpeg));
        const QTransform mirror = QTransform::fromScale(-1, 1);
        const auto turn = [](int degrees) { return QTransform().rotate(degrees); };
        const std::array transforms{
            turn(0),           mirror,   turn(180), mirror * turn(180), mirror * turn(270), turn(90),
            mirror * turn(90), turn(270)};
        for (char orientation = 1; orientation <= 8; ++orientation) {
            const Tensor upright = decodePicture(encoded(shown.transformed(transforms[orientation - 1])), 1);
            for (const bool isBigEndian : {false, true})
                QCOMPARE(
                    relativeError(decodePicture(withOrientation(jpeg, orientation, isBigEndian), 1), upright),
                    0);
        }
        QVERIFY(decodePicture(withOrientation(jpeg, 9, true), 1) == decodePicture(jpeg, 1));
    }

    void aFolderBecomesSamples() {
        const Scratch scratch;
        const Sketch sketch = passing("shape=N,1,1,1; scale=1");
        TY_FAILS_WITH(withFile(sketch, scratch.path()), "this folder holds no PNG");
        std::filesystem::create_directory(scratch / "sub");
        scratch.write("b.png", encoded(greys(1, {2})));
        scratch.write("a.PNG", encoded(greys(2, {1, 1})));
        scratch.write("sub/c.bmp", encoded(greys(1, {3}), "bmp"));
        scratch.write("._a.png", "metadata");
        scratch.write("notes.md", "text");
        scratch.write("broken.jpg", "\xff\xd8\xff");
        const InputData data = readInput({scratch.path()}, sketch.graph.node(sketch.id("x")));
        TY_CONTAINS(data.remark, "1 image could not be read");
        TY_CONTAINS(data.remark, "broken.jpg");

        SessionOptions options = withFile(sketch, scratch.path());
        options.inputs.dims["N"] = 2;
        Session session(sketch.graph, options);
        QCOMPARE(session.feed().samples.size(), 2U);
        session.run(0);
        QCOMPARE(valuesOf(session.output(0)), (std::vector<double>{1, 2}));
        session.run(1);
        QCOMPARE(valuesOf(session.output(0)), (std::vector<double>{3, 1}));
    }

    void storedImagesFollowTheInputAndSurviveASave() {
        const Scratch scratch;
        Sketch sketch = passing("shape=1,1,1,1; scale=1");
        const Path path = scratch.write("a.png", encoded(greys(2, {10, 30})));
        const Tensor files = readSamples({path}, sketch.graph.node(sketch.id("x"))).tensor;
        sketch.graph.update(sketch.id("x"), [&](Node& node) { node.attributes["samples"] = files; });
        const SessionOptions caching{.inputs = {.pictureCache = std::make_shared<PictureCache>()}};
        QCOMPARE(resultsOf(reopened(sketch.graph), caching), "[[[[20]]]]");
        QCOMPARE(resultsOf(sketch.set("x", "shape=1,1,1,2").graph, caching), "[[[[10, 30]]]]");
    }

    void samplesMayBeSeveralBatchesButNoOtherShape() {
        const Scratch scratch;
        const auto samplesOf = [&](const std::string& shape, const std::string& table) {
            return text(
                readSamples({scratch.write("t.csv", table)}, passing("shape=" + shape).graph.node(NodeId{1}))
                    .tensor);
        };
        QCOMPARE(samplesOf("1,2", "1,2\n3,4\n"), "[[1, 2], [3, 4]]");
        TY_FAILS_WITH(samplesOf("2,2", "1,2\n3,4\n5,6\n"), "expected the shape 2×2, got 3×2");
        TY_FAILS_WITH(samplesOf("2", "1\n2\n3\n"), "cannot be arranged");
    }

    void classNamesAreOneALine() {
        const Scratch scratch;
        QCOMPARE(
            join(readClassNames(scratch.write("c.txt", "\xef\xbb\xbftench, Tinca\r\ngoldfish\r\n\r\n")), "|"),
            "tench, Tinca|goldfish");
    }
};

TY_SUITE("input_files", InputFilesTest);

} // namespace ty::test

#include "input_files_test.moc"
