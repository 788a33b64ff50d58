package sfnn

import (
	"errors"
	"maps"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// A record is the settings that a model was trained with, less their data and their code.
type record struct {
	Config
	CustomEstimator bool `json:",omitempty"`
}

func (c Config) record() *record {
	custom := c.Custom.Estimator != nil
	c.Validation, c.Masks, c.Custom = learn.Pairs{}, nil, Custom{}
	return &record{c, custom}
}

// Settings returns those that the model was trained with, with every default filled in. So the same data gives
// the same model again, and any one field can be varied. A model holds no data and no estimator of your own,
// so give Validation, Masks and Custom.Estimator again.
func (m *Model) Settings() (Config, error) {
	if err := m.ready(); err != nil {
		return Config{}, err
	} else if m.settings == nil {
		return Config{}, train.ErrNoSettings
	}
	c := m.settings.Config
	c.Hidden, c.Stochastic, c.Custom = slices.Clone(c.Hidden), slices.Clone(c.Stochastic), m.Links()[0].arch.custom
	if c.Custom.Layers = maps.Clone(c.Custom.Layers); m.settings.CustomEstimator {
		c.Custom.Estimator = absentEstimator{}
	}
	return c, nil
}

// absentEstimator keeps settings from training by another estimator than their model's, unnoticed.
type absentEstimator struct{}

func (absentEstimator) Objective(Batch) (_, _ *Node) {
	panic(errors.New("these settings are of a model that was trained by an estimator of your own: set Custom.Estimator again"))
}
