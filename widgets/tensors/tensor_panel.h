#pragma once

#include "widgets/model/lens.h"
#include "widgets/panels/hinted_view.h"

#include <QTableView>

class QComboBox;
class QStackedWidget;
class QToolButton;

namespace ty::ui {

class FeatureMaps;
class Histogram;
class ObjectivePicker;
class ValuesModel;

/// The tensor of the selected node or wire, or its gradient, for the sample that the live run shows.
class TensorPanel : public QWidget {
    Q_OBJECT

public:
    TensorPanel(const Document& document, LiveRun& live);

    enum Page : std::uint8_t { Maps, Values, Gradient };
    void showPage(int page);

signals:
    void saveRequested(const QString& name, const ty::Tensor& tensor);
    void refused(const QString& reason);

private:
    struct Choice {
        QString label;
        Source source;
        bool operator==(const Choice&) const = default;
    };

    void arrange();
    void arrangeTable();
    std::vector<Choice> choicesForSelection() const;
    void offerChoices();
    Source chosen() const;
    void watch(DigestWindow window);
    void turnPage(std::int64_t DigestWindow::* field, std::int64_t distance);
    void followScrolling();
    void refresh();
    void showDigest(const TensorDigest& digest);
    void showNothing(const QString& reason);
    QString whyNothing() const;
    Texts classNames(std::int64_t count) const;
    const Tensor* storedTensor() const;
    void requestSave();

    const Document& document_;
    LiveRun& live_;
    Lens lens_;
    std::vector<Choice> choices_;
    int page_ = Maps;
    DigestWindow window_;
    std::optional<Objective> objective_;
    QString objectiveProblem_;

    QLabel* title_;
    QComboBox* chooser_;
    QLabel* type_;
    QToolButton* previousMaps_;
    QToolButton* nextMaps_;
    QToolButton* previousEntry_;
    QToolButton* nextEntry_;
    QToolButton* save_;
    QWidget* gradientBar_;
    ObjectivePicker* picker_;
    QToolButton* asNumbers_;
    QLabel* remark_;
    QStackedWidget* pages_;
    FeatureMaps* maps_;
    ValuesModel* values_;
    Hinted<QTableView>* table_;
    Histogram* histogram_;
    QLabel* statistics_;
};

} // namespace ty::ui
