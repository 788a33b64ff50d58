package sfnn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// architecture is all that shapes a model's graphs. Its exported fields are stored in the model's
// file, and one that an older file lacks is zero. A layer's stochastic units are its first ones.
type architecture struct {
	Hidden       []int            `json:"hidden"`
	Stochastic   []int            `json:"stochastic"`
	Activation   learn.Activation `json:"activation,omitempty"` // zero for the sigmoid
	Output       Output           `json:"output"`
	Degrees      float64          `json:"degrees"`
	SigmoidMean  bool             `json:"sigmoid_mean"`
	VaryingNoise bool             `json:"varying_noise,omitempty"`
	Enumerated   bool             `json:"enumerated,omitempty"` // it was trained on the exact sum
	Recognition  int              `json:"recognition"`          // zero if there is no such network
	Temperature  float64          `json:"temperature"`
	Coding       regress.Coding   `json:"scaler"`

	// The recognition network is that of the Variational estimator, and has learned from Config.Masks.
	Variational bool `json:"variational,omitempty"`
	Masked      bool `json:"masked,omitempty"`

	// Head is the size of an output that is not the paper's, which has one value of the readout
	// and one shared parameter for each column of y.
	Head *headSize `json:"head,omitempty"`
	// The parts that are the user's code. A layer is known by the shapes of its parameters.
	CustomActivation bool            `json:"custom_activation,omitempty"`
	CustomOutput     bool            `json:"custom_output,omitempty"`
	CustomLayers     map[int][][]int `json:"custom_layers,omitempty"`

	custom  Custom
	centred bool // only during training
}

// headSize counts the values of [Given.Readout] and of [Given.Shared].
type headSize struct {
	Readout int `json:"readout"`
	Shared  int `json:"shared"`
}

func (a *architecture) head() headSize {
	if a.Head != nil {
		return *a.Head
	}
	return headSize{a.Coding.Outputs(), a.Coding.Outputs()}
}

// outputLayer is the number of the layer above the hidden ones.
func (a *architecture) outputLayer() int { return len(a.Hidden) }

// layerSize returns how many values go into layer l, and how many logits come out.
func (a *architecture) layerSize(l int) (inputs, units int) {
	widths := slices.Concat([]int{a.Coding.Features()}, a.Hidden, []int{a.head().Readout})
	return widths[l], widths[l+1]
}

func (a *architecture) isCustom(l int) bool {
	_, custom := a.CustomLayers[l]
	return custom
}

// units counts the stochastic units of the layers below the given one.
func (a *architecture) units(below int) (n int) {
	for _, s := range a.Stochastic[:below] {
		n += s
	}
	return n
}

func (a *architecture) allUnits() int { return a.units(len(a.Hidden)) }

func (a *architecture) activation() regress.Activation {
	activation := regress.Activations[cmp.Or(a.Activation, learn.Sigmoid)]
	if a.CustomActivation {
		activation.Apply = a.customActivation
	}
	return activation
}

func (a *architecture) hasSigmoidUnits() bool {
	return cmp.Or(a.Activation, learn.Sigmoid) == learn.Sigmoid && !a.CustomActivation
}

// kind names the special cases of the net.
func (a *architecture) kind() string {
	switch {
	case a.allUnits() == 0:
		return "MLP"
	case slices.Equal(a.Hidden, a.Stochastic):
		return "SBN"
	}
	return "SFNN"
}

// checkWidths refuses dense layers that would not fit in memory.
func (a *architecture) checkWidths() (err error) {
	for l := range a.outputLayer() + 1 {
		if inputs, units := a.layerSize(l); !a.isCustom(l) {
			err = errors.Join(err, regress.CheckLayer(l, inputs, units))
		}
	}
	return err
}

// widest returns the most values that one sample of one case needs in a tensor.
func (a *architecture) widest() int {
	width := max(slices.Max(a.Hidden), a.Recognition)
	if !a.usesGram() {
		width = max(width, a.head().Readout)
	}
	return width
}

// maxActivations bounds a step's largest tensor, at 2 GB.
const maxActivations = 1 << 29

func checkMemory(cases, samples, width int) error {
	if float64(cases)*float64(samples)*float64(width) > maxActivations {
		return fmt.Errorf("%d cases × %d samples × %d units will not fit in memory: use fewer cases at once, or fewer Samples", cases, samples, width)
	}
	return nil
}
