package pjrt

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

// largestWanted is the size up to which a result may be sent before it is asked for.
const largestWanted = 1 << 20

// mostResults spaces the ids of calls, whose results are not counted beforehand.
const mostResults = 1 << 20

// A CompileConfig describes a compilation.
type CompileConfig struct {
	client *Client
	source protocol.Source
}

// Compile begins a compilation.
func (c *Client) Compile() *CompileConfig { return &CompileConfig{client: c} }

// WithStableHLO gives the program's text.
func (cc *CompileConfig) WithStableHLO(text []byte) *CompileConfig {
	cc.source.StableHLO = text
	return cc
}

// WithSPMD runs the program on each of several devices.
func (cc *CompileConfig) WithSPMD(devices int) *CompileConfig {
	cc.source.SPMD = devices
	return cc
}

// WithShardy spreads the program over several devices.
func (cc *CompileConfig) WithShardy(devices int) *CompileConfig {
	cc.source.Shardy = devices
	return cc
}

// WithDeviceAssignment chooses the devices.
func (cc *CompileConfig) WithDeviceAssignment(devices []int) *CompileConfig {
	cc.source.Assignment = devices
	return cc
}

// Done compiles the program, unless the device's process has it from any cell.
func (cc *CompileConfig) Done() (*LoadedExecutable, error) {
	p := &program{client: cc.client, id: newIDs(1), source: cc.source}
	if err := cc.client.call(&exchange{program: p}); err != nil {
		p.destroy()
		return nil, err
	}
	e := &LoadedExecutable{program: p}
	runtime.AddCleanup(e, (*program).destroy, p)
	return e, nil
}

// ExecutableMemoryUsageStats are not reported to a cell. GoMLX only logs them.
type ExecutableMemoryUsageStats struct{ GeneratedCode, Inputs, Outputs, Aliases, Temporary int64 }

// A LoadedExecutable is a compiled program.
type LoadedExecutable struct {
	*program
	OnDeviceMemoryUsageStats, OnHostMemoryUsageStats ExecutableMemoryUsageStats
}

type program struct {
	client *Client
	id     int
	source protocol.Source
	wanted []bool // the results that were read last time
}

// Destroy leaves the program to the cache.
func (e *LoadedExecutable) Destroy() error {
	e.destroy()
	return nil
}

func (p *program) destroy() {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	p.client.current.forget(p.id, 0)
}

// An ExecutionConfig describes a call.
type ExecutionConfig struct {
	executable *LoadedExecutable
	inputs     []*Buffer
	donate     []bool
	device     int
}

// Execute begins a call.
func (e *LoadedExecutable) Execute(inputs ...*Buffer) *ExecutionConfig {
	return &ExecutionConfig{executable: e, inputs: inputs}
}

// DonateNone leaves all inputs as they are.
func (ec *ExecutionConfig) DonateNone() *ExecutionConfig { return ec.SetDonate(nil) }

// SetDonate marks the inputs that the call uses up.
func (ec *ExecutionConfig) SetDonate(donate []bool) *ExecutionConfig {
	ec.donate = donate
	return ec
}

// OnDeviceByNum chooses the device of a program that has no assignment.
func (ec *ExecutionConfig) OnDeviceByNum(number int) *ExecutionConfig {
	ec.device = number
	return ec
}

// Done runs the program.
func (ec *ExecutionConfig) Done() ([]*Buffer, error) {
	defer runtime.KeepAlive(ec.executable)
	p, c := ec.executable.program, ec.executable.client
	err := c.checkDevice(ec.device)
	if ec.donate != nil && len(ec.donate) != len(ec.inputs) {
		err = errors.Join(err, fmt.Errorf("there are %d inputs, and %d marks of donation", len(ec.inputs), len(ec.donate)))
	}
	if err != nil {
		return nil, err
	}
	x := &exchange{program: p, Call: protocol.Call{
		Action: protocol.Run, Device: ec.device, Output: newIDs(mostResults), Inputs: make([]protocol.Input, len(ec.inputs))}}
	for i, donate := range ec.donate {
		x.Inputs[i].Donate = donate
	}
	c.mu.Lock()
	for place, wanted := range p.wanted {
		if wanted {
			x.Wanted = append(x.Wanted, place)
		}
	}
	c.mu.Unlock()
	if err := c.use(x, ec.inputs...); err != nil {
		return nil, err
	}
	for i, donate := range ec.donate {
		if donate {
			_ = ec.inputs[i].Destroy() // It cannot fail.
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.wanted == nil {
		p.wanted = make([]bool, len(x.results))
	}
	results := make([]*Buffer, len(x.results))
	for place, array := range x.results {
		results[place] = wrap(&buffer{Array: array, client: c, id: x.Output + place, link: x.link, maker: p, place: place})
	}
	for i, place := range x.Wanted {
		results[place].fetched = x.payloads[i]
	}
	return results, nil
}
