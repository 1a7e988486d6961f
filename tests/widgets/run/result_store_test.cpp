#include "tests/support/suite.h"
#include "widgets/run/result_store.h"

#include <QSignalSpy>

namespace ty::test {

class ResultStoreTest : public QObject {
    Q_OBJECT

private slots:
    void aPanelThatIsHiddenLeavesAnothersOverlay() {
        const ui::Document document;
        ui::ResultStore store(document);
        const QSignalSpy changes(&store, &ui::ResultStore::overlayChanged);
        const QObject first;
        const QObject second;
        store.setOverlay(&first, {{{NodeId{1}, "changed"}}});
        store.setOverlay(&second, {{{NodeId{1}, "f32"}}});
        store.withdrawOverlay(&first);
        QCOMPARE(store.overlay().marks.at(NodeId{1}), "f32");
        store.withdrawOverlay(&second);
        QVERIFY(store.overlay().marks.empty());
        QCOMPARE(changes.size(), 3);
    }
};

TY_SUITE("result_store", ResultStoreTest);

} // namespace ty::test

#include "result_store_test.moc"
