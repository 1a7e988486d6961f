#include "engine/media/image.h"
#include "engine/media/picture.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <QBuffer>
#include <QImage>

namespace ty::test {

class ImagesTest : public QObject {
    Q_OBJECT

    static QImage picture() {
        QImage image(2, 2, QImage::Format_RGB32);
        image.setPixel(0, 0, qRgb(10, 20, 30));
        image.setPixel(1, 0, qRgb(200, 100, 0));
        image.setPixel(0, 1, qRgb(1, 2, 3));
        image.setPixel(1, 1, qRgb(255, 255, 255));
        return image;
    }

    static std::string encoded(const QImage& image, const char* format) {
        QBuffer buffer;
        image.save(&buffer, format);
        return buffer.data().toStdString();
    }

    static std::string decodedBy(const std::string& attributes, const Tensor& bytes) {
        SessionOptions options;
        options.inputs.tensors["bytes"] = bytes;
        return resultsOf(Sketch()
                             .input("bytes", "scalar", "string")
                             .add("image", "ImageDecoder", "bytes", attributes)
                             .output("image")
                             .graph,
                         options);
    }

private slots:
    void pngKeepsTheStoredChannels() {
        QCOMPARE(text(decodeImage(encoded(picture(), "png"))),
                 "u8 [[[[10, 20, 30], [200, 100, 0]], [[1, 2, 3], [255, 255, 255]]]]");
        QCOMPARE(decodeImage(encoded(picture().convertToFormat(QImage::Format_Indexed8), "png")),
                 decodeImage(encoded(picture(), "png")));
        QCOMPARE(
            toString(decodeImage(encoded(picture().convertToFormat(QImage::Format_ARGB32), "png")).extents()),
            "1×2×2×4");
        QCOMPARE(
            toString(
                decodeImage(encoded(picture().convertToFormat(QImage::Format_Grayscale16), "png")).extents()),
            "1×2×2×1");
    }

    void bmpAgreesWithPngAtEachDepth() {
        for (const QImage::Format format : {QImage::Format_RGB32, QImage::Format_Indexed8})
            QCOMPARE(decodeImage(encoded(picture().convertToFormat(format), "bmp")),
                     decodeImage(encoded(picture(), "png")));
        QImage bits(9, 1, QImage::Format_Mono);
        bits.setColorTable({qRgb(1, 1, 1), qRgb(2, 2, 2)});
        bits.fill(0);
        bits.setPixel(8, 0, 1);
        const Tensor decoded = decodeImage(encoded(bits, "bmp"));
        QCOMPARE(std::pair(decoded.at(3 * 7), decoded.at(3 * 8)), std::pair(1.0, 2.0));
    }

    void netpbmFilesAgreeInTextAndInBytes() {
        QCOMPARE(decodeImage(encoded(picture(), "ppm")), decodeImage(encoded(picture(), "png")));
        QCOMPARE(text(decodeImage("P3 # a comment\n2 1\n255\n10 20 30\r\n200 100 0")),
                 "u8 [[[[10, 20, 30], [200, 100, 0]]]]");
        QCOMPARE(text(decodeImage("P2 3 1 15 0 5 15")), "u8 [[[[0], [85], [255]]]]");
        QCOMPARE(text(decodeImage("P5 1 1 65535\n\x80\x80")), "u8 [[[[128]]]]");
        QCOMPARE(decodeImage("P4 3 1\n\xa0"), decodeImage("P1 3 1\n101"));
        QCOMPARE(text(decodeImage("P1 3 1\n101")), "u8 [[[[0], [255], [0]]]]");
        TY_FAILS_WITH(decodeImage("P6 9999 9999 255\nabc"), "cut short");
    }

    /// Pillow wrote them, from the same picture as picture().
    void webpAndTiffFilesAgreeWithPng() {
        const auto sample = [](const std::string& name) {
            return readFile(TENSORYARD_SOURCE_DIR "/tests/fuzz/cases/image/seed-" + name);
        };
        const Tensor expected = decodePicture(encoded(picture(), "png"), 3);
        for (const char* name : {"lossless.webp", "turned.webp", "lzw.tiff", "alpha.tiff", "turned.tiff"})
            QVERIFY2(decodePicture(sample(name), 3) == expected, name);
        QCOMPARE(decodeImage(sample("alpha.tiff")).at(3), 128.0);
        QCOMPARE(text(decodeImage(sample("grey.tiff"))), "u8 [[[[18], [118]], [[2], [255]]]]");
        TY_FAILS_WITH(decodeImage(sample("lzw.tiff").substr(0, 30)), "cut short");
    }

    void aJpegMayHavePaddingOrAnOddVersionButMustBeWhole() {
        const std::string clean = encoded(picture().scaled(40, 40), "jpeg");
        std::string odd = clean;
        odd.insert(odd.size() - 2, std::string(20, '\0'));
        odd[odd.find("JFIF") + 5] = 2;
        odd.insert(odd.find("\xff\xdb"), "junk");
        QCOMPARE(decodeImage(odd), decodeImage(clean));
        TY_FAILS_WITH(decodeImage(odd.substr(0, odd.size() - 60)), "Premature end");
    }

    void aGifHasAFrameForEachImage() {
        // Two frames of one pixel, with the colours 0 and 1.
        const std::string start = "GIF89a\\x01\\x00\\x01\\x00\\x80\\x00\\x00\\x01\\x02\\x03\\x04\\x05\\x06";
        const std::string frame = ",\\x00\\x00\\x00\\x00\\x01\\x00\\x01\\x00\\x00\\x02\\x02";
        const std::string gif = std::format("\"{0}{1}D\\x01\\x00{1}L\\x01\\x00;\"", start, frame);
        QCOMPARE(decodedBy("all_frames=1", literal(gif)), "u8 [[[[1, 2, 3]]], [[[4, 5, 6]]]]");
        QCOMPARE(decodedBy("pixel_format=BGR", literal(gif)), "u8 [[[3, 2, 1]]]");
    }

    void theNodeConvertsChannels() {
        const Tensor png = Tensor::fromStrings(
            {}, {encoded(picture().convertToFormat(QImage::Format_ARGB32).copy(1, 0, 1, 1), "png")});
        QCOMPARE(decodedBy("", png), "u8 [[[200, 100, 0]]]");
        QCOMPARE(decodedBy("pixel_format=Stored", png), "u8 [[[200, 100, 0, 255]]]");
        QCOMPARE(decodedBy("pixel_format=Grayscale", png), "u8 [[[118]]]");
    }

    void aFileThatIsCutShortIsRefusedAtAnyLength() {
        for (const char* format : {"png", "bmp", "jpeg"}) {
            const std::string whole = encoded(picture().scaled(20, 20), format);
            QCOMPARE(toString(decodeImage(whole).extents()), "1×20×20×3");
            // The last bytes of each format hold no pixels.
            for (std::size_t length = 0; length + 24 < whole.size(); ++length)
                QVERIFY2(errorOf([&] { decodeImage(whole.substr(0, length)); }) != "no error",
                         std::format("{} of {}", format, length).c_str());
        }
        TY_FAILS_WITH(decodeImage("RIFF....WEBP"), "the WebP image is cut short");
        TY_FAILS_WITH(decodeImage("....ftypheic"), "not a PNG, JPEG, WebP, TIFF, BMP, GIF or PPM image");
    }
};

TY_SUITE("images", ImagesTest);

} // namespace ty::test

#include "images_test.moc"
