#include "engine/formats/csv.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class CsvTest : public QObject {
    Q_OBJECT

    static std::string read(std::string_view content, ElementType element = ElementType::F32) {
        return text(decodeCsv(content, element).values);
    }

    static std::string arranged(std::int64_t rows, std::int64_t columns, const char* shape) {
        const Tensor table =
            Tensor::generate(ElementType::F32, {rows, columns}, [](std::int64_t) { return 0.0; });
        return toString(arrangedAs(table, parseShape(shape)).extents());
    }

private slots:
    void readsLikeACleanFile_data() {
        QTest::addColumn<QByteArray>("content");
        const auto row = [](const char* name, const QByteArray& content) { QTest::newRow(name) << content; };
        row("clean", "1.5,-2\n3,4000.25\n");
        row("no last line end", "1.5,-2\n3,4000.25");
        row("byte-order mark", "\xef\xbb\xbf" + QByteArray("1.5,-2\n3,4000.25\n"));
        row("CRLF", "1.5,-2\r\n3,4000.25\r\n");
        row("CR", "1.5,-2\r3,4000.25\r");
        row("decimal commas", "1,5;-2\n3;4000,25\n");
        row("thousands points", "1,5;-2\n3;4.000,25\n");
        row("thousands spaces", "1,5;-2\n3;4\u00a0000,25\n");
        row("thousands commas", "1.5,-2\n3,\"4,000.25\"\n");
        row("quoted decimal commas", "\"1,5\",\"-2\"\n\"3\",\"4000,25\"\n");
        row("semicolons with points", "1.5;-2\n3;4000.25\n");
        row("tabs", "1,5\t-2\n3\t4000,25\n");
        row("savetxt", "# a b 2\n1.5e+00 -2.0e+00\n 3.0e+00  4.00025e+03 \n");
        row("spaces after commas", "1.5, −2\n+3 ,\t4000.25\n");
        row("header", "width,2nd height\n1.5,-2\n3,4000.25\n");
        row("title", "Sizes; all of them\n\n1.5,-2\n3,4000.25\n");
        row("title and header", "Exported;2024\n;\na, in m;b\n1,5;-2\n3;4000,25\n");
        row("blank rows", "\n1.5,-2\n\n,\n  \n3,4000.25\n,\n\n");
        row("margins", ",a,b,\n,1.5,-2,\n,3,4000.25,,\n");
        row("stated separator", "sep=;\n1,5;-2\n3;4000,25\n");
        row("pandas", ",0,1\n0,1.5,-2\n1,3,4000.25\n");
        row("row labels", ",a,b\nfirst,1.5,-2\nsecond,3,4000.25\n");
        const QString wide = QChar(QChar::ByteOrderMark) + QString("größe\tb\r\n1.5\t-2\r\n3\t4000.25\r\n");
        row("UTF-16", QByteArray(reinterpret_cast<const char*>(wide.utf16()), 2 * wide.size()));
    }

    void readsLikeACleanFile() {
        QFETCH(const QByteArray, content);
        QCOMPARE(read(content.toStdString()), "[[1.5, -2], [3, 4000.25]]");
    }

    void saysWhatItLeftOut() {
        QCOMPARE(decodeCsv("1,2\n", ElementType::F32).remark, "");
        QCOMPARE(decodeCsv("title\n\n,a\n0,2\n", ElementType::F32).remark,
                 "the numbers start on line 4, after a column of row labels");
    }

    void namesTheCauseInsteadOfGuessing() {
        TY_FAILS_WITH(read("1,x\n3,4\n"), "line 1, column 2: \"x\" is not a number");
        TY_FAILS_WITH(read("1.2.3\n4\n"), "line 1, column 1");
        TY_FAILS_WITH(read("#DIV/0!\n4\n"), "line 1, column 1");
        TY_FAILS_WITH(read("a,b,c\n1,2,\n"), "line 2, column 3 is empty");
        TY_FAILS_WITH(read("NA\n4\n"), "line 1, column 1");
        TY_FAILS_WITH(read("a,b\n1,2\n\ntotal,2\n"), "line 4, column 1");
        TY_FAILS_WITH(read("1,2,3\n4,,6\n"), "line 2, column 2 is empty");
        TY_FAILS_WITH(read("1,2,3\n4,5\n"), "line 2 has 2 values, but line 1 has 3");
        TY_FAILS_WITH(read("1,5\n2\n"), "make sep=; its first line");
        TY_FAILS_WITH(read("\"1,234\",2\n"), "could have a decimal mark or a thousands separator");
        TY_FAILS_WITH(read("1.234;2\n"), "could have a decimal mark or a thousands separator");
        TY_FAILS_WITH(read("0,5;2.5\n"), "does not go with the decimal commas");
        TY_FAILS_WITH(read("0,1\n0.5,1.5\n"), "column numbers that pandas writes");
        TY_FAILS_WITH(read("a,b\n"), "no row of numbers");
        TY_FAILS_WITH(read("1,\"2\n"), "never closed");
        TY_FAILS_WITH(read("1e39\n"), "not a number that f32 holds");
    }

    void wholeNumbersAreExact() {
        QCOMPARE(read("9007199254740993,3.0,1e+02\n", ElementType::I64), "i64 [[9007199254740993, 3, 100]]");
        QCOMPARE(read("TRUE,0\n", ElementType::Bool), "[[true, false]]");
        TY_FAILS_WITH(read("1.5\n", ElementType::I64), "not a number that i64 holds");
        TY_FAILS_WITH(read("256\n", ElementType::U8), "not a number that u8 holds");
        TY_FAILS_WITH(read("2\n", ElementType::Bool), "not a number that bool holds");
    }

    void takesTheOneShapeThatFits() {
        QCOMPARE(arranged(5, 4, "N,4"), "5×4");
        QCOMPARE(arranged(5, 784, "N,1,28,28"), "5×1×28×28");
        QCOMPARE(arranged(28, 28, "N,1,28,28"), "1×1×28×28");
        QCOMPARE(arranged(5, 4, "1,steps,4"), "1×5×4");
        QCOMPARE(arranged(4, 1, "N,4"), "1×4");
        QCOMPARE(arranged(1, 6, "2,3"), "2×3");
        QCOMPARE(arranged(1, 3, "length"), "3");
        QCOMPARE(arranged(1, 1, "scalar"), "scalar");
        TY_FAILS_WITH(arranged(3, 2, "2,3"), "3 rows of 2 values cannot be arranged as 2×3");
        TY_FAILS_WITH(arranged(1, 8, "N,4"), "cannot be arranged");
        TY_FAILS_WITH(arranged(5, 2, "N,1"), "decimal marks");
        TY_FAILS_WITH(arranged(5, 4, "N,steps,4"), "could be 1×5×4 or 5×1×4");
    }

    void numbersComeBackExactly() {
        const Tensor tensor = literal("[[0.1, -1e-40, inf], [16777216, 3.4028235e+38, -0]]");
        QCOMPARE(encodeCsv(literal("[1, 2.5]")), "1\n2.5\n");
        QVERIFY(decodeCsv(encodeCsv(tensor), ElementType::F32).values == tensor);
    }

    void stringsAreSplitOnlyWhereEveryRowAgrees() {
        const auto sizeOf = [](std::string_view content) {
            return toString(decodeCsv(content, ElementType::String).values.extents());
        };
        QCOMPARE(sizeOf("a;b, c;d\ne;f;g\n"), "2×3");
        QCOMPARE(sizeOf("a\tb\nc\td\n"), "2×2");
        QCOMPARE(sizeOf("so; then\nno more\n"), "2×1");
        QCOMPARE(sizeOf(encodeCsv(Tensor::fromStrings({2, 3}, {"a", ";", "b", "c", ";", "d"}))), "2×3");
        TY_CONTAINS(decodeCsv("name\ncat\n", ElementType::String).remark, "a header too");
    }

    void stringsStayTextInASpreadsheet() {
        const Tensor strings =
            Tensor::fromStrings({4, 2}, {"=1+1", "@cmd", "007", "'-x", "'tis", "", "a,\"b\"\nc", " é "});
        const std::string written = encodeCsv(strings);
        TY_CONTAINS(written, "\"'=1+1\",\"'@cmd\"\n\"'007\",\"''-x\"\n\"'tis\",\"\"\n");
        QVERIFY(decodeCsv(written, ElementType::String).values == strings);
    }
};

TY_SUITE("csv", CsvTest);

} // namespace ty::test

#include "csv_test.moc"
