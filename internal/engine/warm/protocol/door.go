package protocol

import (
	"encoding/json"
	"fmt"
)

// DoorVar names the variable that holds the file descriptor of a cell's door to its kernel.
const DoorVar = "MANYMODES_DEVICE_FD"

// An Opening says how to open a plugin.
type Opening struct {
	Plugin  string // a path, or a kind such as "cpu"
	Options map[string]Option
	Env     []string
	Dir     string
}

// An Option of a PJRT client keeps its Go type, which JSON alone would lose.
type Option struct {
	Type  string
	Value json.RawMessage
}

// OptionOf wraps a value.
func OptionOf(value any) (Option, error) {
	encoded, err := json.Marshal(value)
	return Option{fmt.Sprintf("%T", value), encoded}, err
}

// Get undoes OptionOf.
func (o Option) Get() (any, error) {
	switch o.Type {
	case "string":
		return decode[string](o.Value)
	case "bool":
		return decode[bool](o.Value)
	case "int64":
		return decode[int64](o.Value)
	case "[]int64":
		return decode[[]int64](o.Value)
	case "float32":
		return decode[float32](o.Value)
	}
	return nil, fmt.Errorf("a plugin's option cannot be of type %s: use string, bool, int64, []int64 or float32", o.Type)
}

func decode[T any](encoded []byte) (any, error) {
	var value T
	err := json.Unmarshal(encoded, &value)
	return value, err
}

// A Knock goes from a cell to its kernel. With no field set, it asks which plugins there are.
type Knock struct {
	Open *Opening // asks for a line, which comes with the cell's shared memory
	Lost int      // asks why the process of this id has ended
}

// An Answer replies to a Knock. It is also the first thing that the device's process says.
type Answer struct {
	Error   string
	Plugins map[string]string // a path for each kind

	Process       int // its id
	Description   string
	IsCPU, IsCUDA bool
	Devices       []string
}

// An Order goes from the kernel to the device's process, which answers End alone, with a Usage.
type Order struct {
	Cell int
	End  bool // Otherwise it comes with a new line, and the cell's shared memory.
}

// Usage is what the device's process has done, and holds.
type Usage struct {
	Compilations, Programs, Buffers int

	Unfit string // why the process must end, if it must
}
