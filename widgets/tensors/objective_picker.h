#pragma once

#include "engine/passes/autodiff/differentiate.h"
#include "widgets/document/document.h"

#include <QWidget>

class QComboBox;

namespace ty::ui {

/// Chooses what is differentiated: an output, and its sum or one of its elements.
class ObjectivePicker : public QWidget {
    Q_OBJECT

public:
    explicit ObjectivePicker(const Document& document);

    /// Throws Error, saying what to do, when there is no output or the typed element makes no sense.
    Objective objective() const;

signals:
    void changed();

private:
    struct Offer {
        NodeId output{};
        QString name;
        QStringList elements; ///< Empty for an output with a single element, such as a loss.
        bool hasConstantSum = false;
        bool operator==(const Offer&) const = default;
    };

    Offer offerOf(const Node& output) const;
    void offerOutputs();
    void offerElements();

    const Document& document_;
    std::vector<Offer> offers_;
    QComboBox* output_;
    QComboBox* element_;
    QString elementText_; ///< As last chosen or entered, not as it is being typed.
};

} // namespace ty::ui
