#pragma once

#include "engine/quantise/quantisation.h"
#include "engine/study/comparison.h"
#include "widgets/samples/data_chooser.h"
#include "widgets/study/study_controls.h"

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;

namespace ty::ui {

class FigureRow;

/// Makes a quantised copy of the open model, and shows where that costs accuracy. The document stores which
/// nodes stay in f32, and does not change otherwise.
class QuantisePanel : public QWidget {
    Q_OBJECT

public:
    QuantisePanel(Document& document, const LiveRun& live, StudyRun& study);

signals:
    void nodesChosen(const std::vector<ty::NodeId>& ids);

    void samplesChosen(const QString& title, const std::vector<std::int64_t>& samples, std::int64_t shown);
    void exportWanted(const ty::Graph& quantised);
    void openingWanted(const ty::Graph& quantised);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QLayout* makeChoiceRow();
    void start();
    void receive(const QuantiseResult& result);
    void followEdit(Change change);
    void forget();
    void toggleKept();
    bool isSelectionKept() const;
    void refreshKeepButton();
    void refresh();
    void showLayers();
    void showFlips();
    void showOnCanvas();

    Document& document_;
    const LiveRun& live_;
    ResultStore& store_;
    StudyRun& study_;
    const StudyRun::Receiver& receiver_;
    Graph studied_; ///< The graph of the latest job, without its marks.
    std::set<NodeId> keptInJob_;
    std::set<NodeId> keptInResult_;
    std::vector<QuantisedLayer> listed_;

    DataChooser* data_;
    QPushButton* keep_;
    QPushButton* export_;
    QPushButton* open_;
    QComboBox* form_;
    QDoubleSpinBox* maxDrop_;
    QCheckBox* onlyWhereFaster_;
    QComboBox* colouring_;
    FigureRow* figures_;
    QLabel* verdict_;
    QLabel* report_;
    QLabel* outdated_;
    QLabel* error_;
    StudyTable* table_;
    StudyTable* flips_;
    std::vector<std::int64_t> flipped_; ///< The sample in each of its rows.
};

} // namespace ty::ui
