// Package pjrt takes the place of go-xla's in a cell. It has the names that GoMLX calls, with their
// meanings, and has the device's process do the work.
//
// A call of a program is one round trip. Uploads and frees wait for the next call, and the results that
// were read last time come back with its reply.
package pjrt

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

// NamedValuesMap holds a client's options.
type NamedValuesMap map[string]any

// A Plugin is known only by its name until it has a client.
type Plugin struct {
	name  string
	facts protocol.Answer
}

// GetPlugin takes a path or a kind. NewClient tells whether there is such a plugin.
func GetPlugin(name string) (*Plugin, error) { return &Plugin{name: name}, nil }

// AvailablePlugins returns a path for each kind.
func AvailablePlugins() map[string]string {
	answer, _, _ := knock(protocol.Knock{}) // With no kernel there are none.
	return answer.Plugins
}

// InAnotherProcess tells this package from the real one.
func (*Plugin) InAnotherProcess() {}

// IsCPU reports what the real plugin does.
func (p *Plugin) IsCPU() bool { return p.facts.IsCPU }

// IsCUDA reports what the real plugin does.
func (p *Plugin) IsCUDA() bool { return p.facts.IsCUDA }

func (p *Plugin) String() string { return p.facts.Description }

// A Client is a cell's share of the real one.
type Client struct {
	opening protocol.Opening
	devices []*Device

	mu      sync.Mutex // also guards the client's buffers and programs
	current *link
}

// NewClient has the kernel start the device's process, unless that is running.
func (p *Plugin) NewClient(options NamedValuesMap) (c *Client, err error) {
	dir, _ := os.Getwd() // If it is gone, the kernel's own will do.
	c = &Client{opening: protocol.Opening{Plugin: p.name, Options: map[string]protocol.Option{}, Env: os.Environ(), Dir: dir}}
	for name, value := range options {
		if c.opening.Options[name], err = protocol.OptionOf(value); err != nil {
			return nil, fmt.Errorf("the option %s: %w", name, err)
		}
	}
	l, line, err := c.takeLine()
	if err != nil {
		return nil, err
	}
	c.putLine(l, line)
	p.facts = l.facts
	for _, description := range p.facts.Devices {
		c.devices = append(c.devices, &Device{description})
	}
	return c, nil
}

// Destroy frees the client's buffers and programs. The real client stays open.
func (c *Client) Destroy() error {
	c.mu.Lock()
	l := c.current
	for id := range l.known {
		l.forget(id, 0)
	}
	c.mu.Unlock()
	c.flush(l)
	c.drop(l)
	return nil
}

// AddressableDevices lists the devices.
func (c *Client) AddressableDevices() []*Device { return c.devices }

// NumForDevice returns a device's place in that list, or -1.
func (c *Client) NumForDevice(d *Device) int { return slices.Index(c.devices, d) }

func (c *Client) checkDevice(number int) error {
	if number < 0 || number >= len(c.devices) {
		return fmt.Errorf("there is no device %d, since there are only %d", number, len(c.devices))
	}
	return nil
}

// A Device is its own description.
type Device struct{ description string }

// GetDescription returns the device.
func (d *Device) GetDescription() (*Device, error) { return d, nil }

// DebugString returns what the plugin calls the device.
func (d *Device) DebugString() string { return d.description }

// ProcessIndex is 0, since a client spans one machine.
func (d *Device) ProcessIndex() int { return 0 }
