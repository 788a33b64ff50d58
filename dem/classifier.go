package dem

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/learn"
)

// A Classifier is a joint density of cases and labels. It never changes, and is safe for
// concurrent use.
type Classifier struct {
	model    *Model
	trials   []Trial
	chosen   int
	settings json.RawMessage // besides the model's
}

// A Trial is one value of α with its accuracy on the validation cases.
type Trial struct {
	Alpha    float64
	Accuracy learn.Estimate
}

// Model returns the density of the cases with the label summed out, for its features, samples,
// curves and warnings. Only Hybrid training with α > 0 makes it a good density.
func (c *Classifier) Model() *Model { return c.model }

// String describes the classifier in a line.
func (c *Classifier) String() string {
	if c.model.empty() {
		return "empty classifier"
	}
	return fmt.Sprintf("%v: %d classes, validation accuracy %v", c.model, c.model.arch.Classes, c.trials[c.chosen].Accuracy)
}

// Alpha returns the α that validation chose, which is 0 for the controls.
func (c *Classifier) Alpha() float64 {
	if len(c.trials) == 0 {
		return 0
	}
	return c.trials[c.chosen].Alpha
}

// Settings returns those that the classifier was trained with, as [Model.Settings] does.
func (c *Classifier) Settings() (cfg ClassifierConfig, err error) {
	if cfg.Model, err = c.model.Settings(); err == nil {
		err = json.Unmarshal(c.settings, &cfg)
	}
	return cfg, err
}

// Trials returns each α that was tried.
func (c *Classifier) Trials() []Trial { return slices.Clone(c.trials) }

// Probabilities returns p(y|v), with a row for each case and a column for each class.
func (c *Classifier) Probabilities(ctx context.Context, data *mat.Dense) (*mat.Dense, error) {
	return c.model.apply(ctx, "probabilities", data, func(a architecture, v *graph.Node, p nodes) *graph.Node {
		return ops.Normalize(a.logits(v, p), 1)
	})
}

// Accuracy returns the share of cases whose most probable class is their label.
func (c *Classifier) Accuracy(ctx context.Context, data *mat.Dense, truth []int) (learn.Estimate, error) {
	p, err := c.Probabilities(ctx, data)
	if err != nil {
		return learn.Estimate{}, err
	}
	return tabular.Accuracy(p, truth)
}

const classifierKind = "dem-classifier"

type classifierHeader struct {
	Model    header
	Trials   []Trial
	Chosen   int
	Settings json.RawMessage `json:",omitempty"`
}

// MarshalBinary returns the classifier as the content of a file.
func (c *Classifier) MarshalBinary() ([]byte, error) {
	h, arrays, err := c.model.describe()
	if err != nil {
		return nil, err
	}
	return modelfile.Encode(classifierKind, classifierHeader{h, c.trials, c.chosen, c.settings}, arrays)
}

// UnmarshalBinary reads what MarshalBinary wrote, unless the energy is custom: see [Custom.LoadClassifier].
func (c *Classifier) UnmarshalBinary(content []byte) error { return c.decode(content, nil) }

func (c *Classifier) decode(content []byte, code *Custom) error {
	var h classifierHeader
	arrays, err := modelfile.Decode(content, classifierKind, &h)
	if err != nil {
		return err
	}
	if h.Chosen < 0 || h.Chosen >= len(h.Trials) || h.Model.Net.Classes < 2 {
		return errMismatch
	}
	model := new(Model)
	if err := model.restore(h.Model, arrays, code); err != nil {
		return err
	}
	*c = Classifier{model, h.Trials, h.Chosen, h.Settings}
	return nil
}

// Save writes the classifier to a file, atomically.
func (c *Classifier) Save(path string) error { return modelfile.Save(path, c) }

// LoadClassifier reads a file that [Classifier.Save] wrote.
func LoadClassifier(path string) (*Classifier, error) { return load[Classifier](path, nil) }

// LoadClassifier reads a classifier that was trained with this energy, as [Custom.Load] reads a model.
func (c *Custom) LoadClassifier(path string) (*Classifier, error) { return load[Classifier](path, c) }
