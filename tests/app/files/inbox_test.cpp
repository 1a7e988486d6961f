#include "engine/io/model_file.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QDir>
#include <QGuiApplication>
#include <unistd.h>

namespace ty::test {

class InboxTest : public QObject {
    Q_OBJECT

    /// A window, and the other program's end of its pipe.
    struct Follower : WindowDriver {
        Follower() {
            if (::pipe(ends.data()) == 0)
                folder = window.follow(ends[0]);
        }
        ~Follower() { ::close(ends[1]); }

        void send(const Path& path) const {
            const QByteArray line = QByteArray(path.c_str()).toPercentEncoding() + "\n";
            QCOMPARE(::write(ends[1], line.data(), line.size()), line.size());
        }

        void sendCopy(const Graph& graph) {
            const Path subfolder = Path(folder.toStdString()) / std::to_string(++copies);
            std::filesystem::create_directory(subfolder);
            saveModel(subfolder / "Net 100%.tyard", {graph});
            send(subfolder / "Net 100%.tyard");
        }

        bool has(const std::string& node) { return document().graph().findNode(node) != nullptr; }

        std::array<int, 2> ends{};
        QString folder;
        int copies = 0;
    };

    static Graph networkWith(const std::string& layer) {
        return Sketch().input("x", "1x4").add(layer, "Gemm", "x").add("y", "Output", layer).graph;
    }

private slots:
    void aCopyRunsAndItsNextVersionIsCompared() {
        Follower driver;
        driver.sendCopy(networkWith("first"));
        QTRY_VERIFY(driver.has("first"));
        QVERIFY(driver.window.live().isRunning());
        QCOMPARE(driver.window.files().displayName(), "Net 100%.tyard");
        QVERIFY(driver.window.files().savePath().isEmpty());
        QVERIFY(QDir(driver.folder).isEmpty());

        driver.sendCopy(networkWith("second"));
        QTRY_VERIFY(driver.has("second"));
        driver.answerOffer("Compare with the one before");
        const auto& comparison = driver.window.live().store().studies().comparison;
        QTRY_VERIFY_WITH_TIMEOUT(comparison.has_value(), 60'000);
        const NodeComparison last = comparison.value_or(Comparison()).nodes.back();
        QCOMPARE(last.name, "first");
        QCOMPARE(last.change, NodeChange::Removed);
    }

    void theRunRestsWhileAnotherProgramIsInFront() {
        Follower driver;
        const ui::LiveRun& live = driver.window.live();
        driver.sendCopy(networkWith("first"));
        QTRY_VERIFY(live.isRunning());
        emit qGuiApp->applicationStateChanged(Qt::ApplicationInactive);
        QTRY_VERIFY_WITH_TIMEOUT(!live.isRunning(), 60'000);
        QVERIFY(live.store().live().profile.latency.count > 0);
        emit qGuiApp->applicationStateChanged(Qt::ApplicationActive);
        QVERIFY(live.isRunning());
    }

    void unsavedEditsAreNeverReplacedUnasked() {
        Follower driver;
        driver.sendCopy(networkWith("mine"));
        QTRY_VERIFY(driver.has("mine"));
        driver.setField("mine", "units", "7");
        driver.sendCopy(networkWith("theirs"));
        QTRY_VERIFY(driver.isOffering());
        driver.answerOffer("Keep mine");
        QTRY_VERIFY(QDir(driver.folder).isEmpty());
        QVERIFY(driver.has("mine"));

        driver.sendCopy(networkWith("theirs"));
        QTRY_VERIFY(driver.isOffering());
        driver.willAnswer(QMessageBox::Discard);
        driver.answerOffer("Open it");
        QTRY_VERIFY(driver.has("theirs"));
    }

    void aUsersOwnFileIsOpenedAndKept() {
        const Scratch scratch;
        saveModel(scratch / "own.tyard", {networkWith("own")});
        Follower driver;
        driver.send(scratch / "own.tyard");
        QTRY_VERIFY(driver.has("own"));
        QCOMPARE(driver.window.files().savePath().toStdString(), (scratch / "own.tyard").string());
        QVERIFY(std::filesystem::exists(scratch / "own.tyard"));
    }
};

TY_SUITE("inbox", InboxTest);

} // namespace ty::test

#include "inbox_test.moc"
