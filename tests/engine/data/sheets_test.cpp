#include "engine/core/os/spool.h"
#include "engine/data/inputs/input_files.h"
#include "engine/data/model_needs.h"
#include "engine/data/table_preview.h"
#include "engine/train/fitting.h"
#include "engine/train/task.h"
#include "tests/support/made_up_data.h"
#include "tests/support/suite.h"

namespace ty::test {

class SheetsTest : public QObject {
    Q_OBJECT

    DataSet open(const std::string& table, const DataChoices& choices = {.testShare = 0},
                 const Graph& graph = untrainedRegressor().graph) const {
        return openDataSet(scratch_.write("table.csv", table), graph, choices, DataPurpose::Training);
    }

    static std::string contentsOf(const DataPart& part) {
        return text(part.inputs.at(0).gather(part.samples)) + " " +
               text(part.labels.value_or(Column()).gather(part.samples).convertedTo(ElementType::F32));
    }

    Scratch scratch_;

private slots:
    void everyWayOfSavingGivesTheSameSamples() {
        const std::string expected = "[[50.5, 1, 0], [60.25, 0, 1], [70, 0, 0]] [1200.5, 900, 1000]";
        for (const char* table :
             {"area,town,price\n50.5,Nord,1200.5\n,Süd,900\n70,,1000\n",
              "Houses\r\n\r\narea;town;price\r\n50,5;Nord;1.200,5 €\r\n#N/A;Süd;900 €\r\n70;;1.000 €\r\n",
              "\xef\xbb\xbfHouses,,\narea,town,price\n50.5, Nord "
              ",\"$1,200.50\"\nNA,Süd,$900\n70,,\"$1,000\"\nTotal,,\"$3,100.50\"\nSource: survey\n",
              "area\ttown\tprice\n50.5\tNord\t1200.5\n?\tSüd\t900\n70\t\t1000\n"})
            QCOMPARE(contentsOf(open(table).training), expected);
        const std::string windows = "area;town;price\n50,5;Nord;1200,5\n;S\xfc"
                                    "d;900\n70;;1000\n";
        TY_FAILS_WITH(open(windows), "--encoding windows-1252");
        QCOMPARE(contentsOf(open(windows, {{.encoding = "windows-1252"}, 0}).training), expected);
        TY_FAILS_WITH(open(windows, {{.encoding = "klingon"}}), "not the name of an encoding");
        TY_FAILS_WITH(open("a,b\n1,2\n2,3\nlots,4\n"), "line 4, column 1: \"lots\" is not a number");
    }

    void nothingIsFittedOnTheTestPart() {
        const DataChoices halves{.testShare = 0.5};
        const std::vector<std::int64_t> aside =
            open("a,town,y\n1,p,0.5\n1,p,0.5\n1,p,0.5\n1,p,0.5\n", halves).test.samples;
        std::string table = "a,town,y\n";
        for (int trained = 0, row = 0; row < 4; ++row)
            table += std::ranges::count(aside, row) > 0 ? "1000,far,1000\n"
                     : trained++ == 0                   ? "1,p,10.5\n"
                                                        : "3,q,20.5\n";
        const DataSet data = open(table, halves);
        QCOMPARE(std::get<std::string>(data.fit.input.at("column_encoding")),
                 R"([{"fill":2.0},{"categories":["p","q"]}])");
        QCOMPARE(data.fit.target.value_or(Scaling()).mean, 15.5);
        QCOMPARE(data.fit.features.at(0).deviation, 1.0);
        QCOMPARE(contentsOf(data.test), "[[1000, 0, 0], [1000, 0, 0]] [1000, 1000]");
        TY_CONTAINS(join(data.remarks, "\n"), "a category that the training part lacks in 2 rows");
    }

    void fittingSizesTheModelOnceAndLeavesATrainedOneAlone() {
        Graph graph = untrainedRegressor().graph;
        TY_CONTAINS(join(fitToData(graph, open(housesCsv(50))), "; "),
                    "x now takes N×5; last gets units = 1");
        const Graph fitted = graph;
        QVERIFY(fitToData(graph, open(housesCsv(50), {.testShare = 0}, graph)).empty());
        QVERIFY(graph == fitted);
        const Path one = scratch_.write("one.csv", "district,rooms,area\nSüd,3,80\n");
        QCOMPARE(text(readInput({one}, dataInputsOf(graph)[0]).tensor), "[[80, 3, 0, 0, 1]]");

        Random random("trained");
        disturbVectors(graph, random);
        const Graph trained = graph;
        fitToData(graph, open(housesCsv(90), {}, graph));
        QVERIFY(graph == trained);
    }

    void thePreviewFollowsTheRolesThatTheUserGives() {
        const Graph graph = untrainedRegressor().graph;
        const CsvSheet sheet = openSheet(scratch_.write("houses.csv", housesCsv(100)), graph, {}, {});
        ColumnChoices choices;
        const auto roles = [&] {
            const TablePreview preview = previewOf(sheet, graph, choices);
            return join(preview.columns, " ",
                        [](const ColumnPreview& column) {
                            return std::format("{}{}", "NCXTI"[static_cast<int>(column.role)], column.width);
                        }) +
                   preview.problem;
        };
        QCOMPARE(roles(), "I0 N1 N1 C3 T0");
        QCOMPARE(previewOf(sheet, graph, choices).columns[2].gaps, 9);
        setColumnRole(choices, sheet, 2, ColumnRole::Category);
        setColumnRole(choices, sheet, 3, ColumnRole::Target);
        setColumnRole(choices, sheet, 1, ColumnRole::Ignored);
        QCOMPARE(roles(), "I0 I0 C6 T0 N1");
    }

    /// Its rows cross the blocks in which a file is read, some of them inside quotes.
    void aTableOfManyBlocksIsReadWhole() {
        constexpr int rows = 9'000;
        std::string table = "note,a,y\r\n";
        for (int row = 0; row < rows; ++row)
            table += std::format("\"{}\n\"\"\",{},{}\r\n", std::string(1'000, 'x'), 2 * row, row + 0.5);
        const DataSet data = open(table, {{.ignored = {"note"}}, 0});
        QCOMPARE(std::ssize(data.training.samples), rows);
        const Tensor values = data.training.inputs[0].gather(data.training.samples);
        for (std::int64_t row = 0; row < rows; ++row)
            QCOMPARE(values.at(row), 2.0 * static_cast<double>(row));
        QVERIFY(data.training.inputs[0].placeOf(rows - 1).ends_with("line 18000"));
    }

    void aSpoolGivesBackWhatOutgrewItsMemory() {
        Spool spool(8);
        for (const char* part : {"abcde", "fghij", "klmnopqrstuvw", "xyz"})
            spool.append(asBytes(part));
        std::string middle(22, ' ');
        spool.read(3, std::as_writable_bytes(std::span(middle)));
        QCOMPARE(middle, "defghijklmnopqrstuvwxy");
    }
};

TY_SUITE("sheets", SheetsTest);

} // namespace ty::test

#include "sheets_test.moc"
