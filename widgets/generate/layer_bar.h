#pragma once

#include "widgets/document/document.h"

#include <QWidget>

class QCheckBox;
class QComboBox;

namespace ty::ui {

/// Edits one layer of a transformer: it bypasses the layer, or changes the width of its weights.
class LayerBar : public QWidget {
    Q_OBJECT

public:
    explicit LayerBar(Document& document);

signals:
    void edited();

private:
    void listLayers();
    void followCanvas();
    void showLayer();
    std::optional<NodeId> layer() const;
    void edit(const QString& title, const std::function<void(Graph&, NodeId)>& change);

    Document& document_;
    std::vector<NodeId> layers_;
    QComboBox* chooser_;
    QCheckBox* bypass_;
    QComboBox* bits_;
};

} // namespace ty::ui
