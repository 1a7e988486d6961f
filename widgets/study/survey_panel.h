#pragma once

#include "widgets/study/study_controls.h"

class QComboBox;
class QLineEdit;

namespace ty::ui {

/// "What can go": measures each cut that the model offers, shows them on the canvas, and makes the chosen
/// ones.
class SurveyPanel : public QWidget {
    Q_OBJECT

public:
    SurveyPanel(Document& document, const LiveRun& live, StudyRun& study);

signals:
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void arrange();
    void start();
    void apply();
    void adopt(const std::vector<Cut>& cuts, const std::function<Graph()>& result);
    void followDocument(Change change);
    void listCuts();
    void refresh();
    void showNodesOfRows();
    void findRowsOfNodes();
    std::vector<Cut> chosenCuts() const;

    /// Whether the survey is of the document's present graph and data. Undo can make it so again.
    bool isCurrent() const;

    Document& document_;
    const LiveRun& live_;
    StudyRun& study_;
    std::optional<Survey> survey_;
    Model surveyed_;
    std::vector<CutTrial> listed_;
    bool wasCurrent_ = false; ///< When the cuts were listed.
    bool isSyncing_ = false;  ///< While the rows' selection sets the canvas's, or the other way round.
    QLineEdit* seconds_;
    QComboBox* kind_;
    QPushButton* apply_;
    QLabel* summary_;
    QLabel* outdated_;
    QLabel* error_;
    StudyTable* table_;
};

} // namespace ty::ui
