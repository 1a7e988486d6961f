#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QDir>
#include <QDirIterator>
#include <QProcess>
#include <QStandardPaths>
#include <csignal>
#include <sys/resource.h>

namespace ty::test {

class KeepingWorkTest : public QObject {
    Q_OBJECT

    Path file() const { return scratch_ / "model.tyard"; }

    static int copyCount() {
        int count = 0;
        for (QDirIterator copies(QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation),
                                 {"*.tyard"}, QDir::Files, QDirIterator::Subdirectories);
             copies.hasNext(); copies.next())
            ++count;
        return count;
    }

    Scratch scratch_;

private slots:
    void init() { saveModel(file(), {Sketch().input("x", "1x4").add("dense", "Gemm", "x").graph}); }

    /// Run only as the child of the next test.
    void editAndDie() {
        if (!qEnvironmentVariableIsSet("TENSORYARD_TEST_CRASH"))
            QSKIP("It would kill the suite.");
        WindowDriver driver;
        driver.window.files().open(qEnvironmentVariable("TENSORYARD_TEST_CRASH"));
        driver.setField("dense", "units", "7");
        QTRY_COMPARE(copyCount(), 1);
        QCOMPARE(std::raise(SIGKILL), 0);
    }

    void aKilledWindowsEditsAreOfferedAndSavedToTheirFile() {
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        environment.insert("TENSORYARD_TEST_CRASH", file().c_str());
        QProcess child;
        child.setProcessEnvironment(environment);
        child.start(QCoreApplication::applicationFilePath(), {"keeping_work", "editAndDie"});
        QVERIFY(child.waitForFinished(120'000));
        QCOMPARE(child.exitStatus(), QProcess::CrashExit);

        WindowDriver driver;
        driver.window.recovery().offerAbandoned();
        TY_CONTAINS(driver.labelText("offer"), "unsaved changes to model.tyard");
        driver.answerOffer("Recover");
        QTRY_VERIFY(driver.document().graph().findNode("dense"));
        QVERIFY(!driver.document().history().isClean());
        driver.press(Qt::CTRL | Qt::Key_S);
        const Graph saved = loadModel(file(), builtinOperators()).graph;
        QCOMPARE(saved.boundTensor(*saved.findNode("dense"), 1)->extents(), Extents({7, 4}));
        QTRY_COMPARE(copyCount(), 0);
    }

    void aLivingWindowsCopyIsNotOfferedAndGoesWithIt() {
        {
            WindowDriver editing;
            editing.window.files().open(file().c_str());
            editing.setField("dense", "units", "7");
            QTRY_COMPARE(copyCount(), 1);
            WindowDriver other;
            other.window.recovery().offerAbandoned();
            QVERIFY(!other.isOffering());
        }
        QCOMPARE(copyCount(), 0);
    }

    void anotherProgramsChangeIsNoticedAndOurOwnIsNot() {
        WindowDriver driver;
        driver.window.files().open(file().c_str());
        driver.setField("dense", "units", "7");
        driver.press(Qt::CTRL | Qt::Key_S);
        QTest::qWait(700);
        QVERIFY(!driver.isOffering());
        saveModel(file(), {Sketch().input("theirs", "1").graph});
        QTRY_VERIFY(driver.isOffering());
        driver.answerOffer("Reload");
        QTRY_VERIFY(driver.document().graph().findNode("theirs"));
    }

    void savingOverSuchAChangeAsksFirst() {
        WindowDriver driver;
        driver.window.files().open(file().c_str());
        driver.setField("dense", "units", "7");
        saveModel(file(), {Sketch().input("theirs", "1").graph});
        for (const QMessageBox::StandardButton button : {QMessageBox::Cancel, QMessageBox::Ok}) {
            driver.willAnswer(button);
            QCOMPARE(driver.window.files().save(), button == QMessageBox::Ok);
            QCOMPARE(loadModel(file(), builtinOperators()).graph.findNode("theirs") != nullptr,
                     button == QMessageBox::Cancel);
        }
    }

    void aDeletedFileMakesTheDocumentUnsaved() {
        WindowDriver driver;
        driver.window.files().open(file().c_str());
        std::filesystem::remove(file());
        QTRY_VERIFY(driver.isOffering());
        QVERIFY(!driver.document().history().isClean());
        driver.answerOffer("Save");
        QTRY_VERIFY(std::filesystem::exists(file()));
    }

    /// A limit on the size of files stands in for a full disk.
    void aSaveThatRunsOutOfRoomKeepsTheOldFileAndTheEdits() {
        WindowDriver driver;
        driver.window.files().open(file().c_str());
        const Model old = loadModel(file(), builtinOperators());
        driver.setField("dense", "units", "100000");
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit tight{1'000'000, usual.rlim_max};
        QVERIFY(std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
        setrlimit(RLIMIT_FSIZE, &tight);
        const bool saved = driver.window.files().save();
        setrlimit(RLIMIT_FSIZE, &usual);
        driver.willAnswer(QMessageBox::Ok);
        QTRY_VERIFY(!driver.lastMessage.empty());
        TY_CONTAINS(driver.lastMessage, "too large");
        QVERIFY(!saved && !driver.document().history().isClean());
        QVERIFY(loadModel(file(), builtinOperators()) == old);
    }
};

TY_SUITE("keeping_work", KeepingWorkTest);

} // namespace ty::test

#include "keeping_work_test.moc"
