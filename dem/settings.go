package dem

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/train"
)

// A record is the settings that a model was trained with, less their data and their code. As JSON it
// shares no memory with them.
type record struct {
	Config, Kernel json.RawMessage
	KernelType     string
}

var builtInKernels = []mcmc.Kernel{mcmc.Hamiltonian{}, mcmc.Radial{}, mcmc.ChEES{}, mcmc.MALA{}, mcmc.ULA{}}

func (c Config) record(full architecture) (r *record, err error) {
	if top := full.top(); !top.isCustom() {
		c.Family, c.Hidden = Family(slices.IndexFunc(families, func(k kind) bool { return k.key == top.Family })), top.Hidden
	}
	if full.Picture != nil {
		c.Shape = *full.Picture
	}
	r = &record{KernelType: fmt.Sprintf("%T", c.Kernel)}
	if r.Config, err = json.Marshal(c); err == nil && r.builtInKernel() != nil {
		r.Kernel, err = json.Marshal(c.Kernel)
	}
	return r, err
}

func (r *record) builtInKernel() reflect.Type {
	for _, k := range builtInKernels {
		if t := reflect.TypeOf(k); t.String() == r.KernelType {
			return t
		}
	}
	return nil
}

// Settings returns those that the model was trained with, with the defaults filled in but for those that follow
// another field, as Chains follows Batch. So the same data gives the same model again, and any one field can be
// varied. A model holds no data, no earlier model and no kernel of your own, so give Validation, Start and such a Kernel again.
func (m *Model) Settings() (c Config, err error) {
	if m.empty() {
		return c, errEmpty
	} else if m.settings == nil {
		return c, train.ErrNoSettings
	}
	if m.arch.isCustom() {
		c.Custom = new(*m.arch.code)
	}
	c.Kernel = absentKernel{name: m.settings.KernelType}
	if t := m.settings.builtInKernel(); t != nil {
		kernel := reflect.New(t)
		err = json.Unmarshal(m.settings.Kernel, kernel.Interface())
		c.Kernel = kernel.Elem().Interface().(mcmc.Kernel)
	}
	err = errors.Join(err, json.Unmarshal(m.settings.Config, &c))
	return c, err
}

// absentKernel keeps settings from training by another kernel than their model's, unnoticed.
type absentKernel struct {
	mcmc.Kernel
	name string
}

func (k absentKernel) Init(mcmc.State) mcmc.State {
	panic(fmt.Errorf("these settings are of a model that was trained with a %s: set Kernel again", k.name))
}
