#include "engine/formats/text_file.h"
#include "engine/formats/zip.h"
#include "tests/support/suite.h"

namespace ty::test {

using namespace std::string_literals;

class TextAndZipTest : public QObject {
    Q_OBJECT

private slots:
    void aByteOrderMarkNamesTheEncoding() {
        QCOMPARE(decodeText("\xef\xbb\xbfné"), "né");
        QCOMPARE(decodeText("\xff\xfen\0\xe9\0"s), "né");
        QCOMPARE(decodeText("\xfe\xff\0n\0\xe9"s), "né");
        TY_FAILS_WITH(decodeText("\xff\xfe\x01\xd8n\0"s), "it starts as UTF-16LE text, but is not");
    }

    void bytesWithoutAMarkStayAsTheyAre() {
        for (const std::string& bytes : {""s, "n\xe9"s, "+/v8,1"s})
            QCOMPARE(decodeText(bytes), bytes);
    }

    void anArchiveIsTheSameEachTimeAndReadsBack() {
        const Scratch scratch;
        for (const char* name : {"a.zip", "b.zip"})
            writeZip(scratch / name, {{"größe.npy", "one"}, {"empty", ""}});
        QCOMPARE(readFile(scratch / "a.zip"), readFile(scratch / "b.zip"));
        const ZipArchive archive(scratch / "a.zip");
        QCOMPARE(archive.names(), (std::vector{"größe.npy"s, "empty"s}));
        QCOMPARE(archive.read(0), "one");
        QCOMPARE(archive.read(1), "");
    }
};

TY_SUITE("text_and_zip", TextAndZipTest);

} // namespace ty::test

#include "text_and_zip_test.moc"
