package pjrt

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gomlx/go-xla/pkg/types/dtypes"

	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

// A Buffer is an array on the device. The collector destroys one that is dropped.
type Buffer struct {
	*buffer
	cleanup runtime.Cleanup
}

type buffer struct {
	protocol.Array
	client *Client
	id     int

	block   *block // its values, if the cell gave them
	view    bool   // The block is the buffer, and may be changed.
	users   int    // calls in progress, which may be reading the block
	fetched []byte // its values, if the device has sent them
	link    *link  // whose process had it last
	maker   *program
	place   int // among its maker's results

	read, destroyed bool
}

// keptUpload is the size up to which the cell keeps its copy of an upload, to send to another process.
const keptUpload = 16 << 20

var errDestroyed = errors.New("the buffer has been destroyed, or donated to a call")

func wrap(b *buffer) *Buffer {
	outer := &Buffer{buffer: b}
	outer.cleanup = runtime.AddCleanup(outer, (*buffer).destroy, b)
	return outer
}

func (b *buffer) size() int { return dtypes.DType(b.DType).SizeForDimensions(b.Dims...) }

// Destroy frees the buffer.
func (b *Buffer) Destroy() error {
	b.cleanup.Stop()
	b.destroy()
	return nil
}

func (b *buffer) destroy() {
	c := b.client
	c.mu.Lock()
	if b.maker != nil && !b.destroyed {
		b.maker.wanted[b.place] = b.read && b.size() <= largestWanted
	}
	b.destroyed, b.fetched = true, nil
	b.trim()
	l := c.current
	urgent := l.forget(b.id, b.size())
	c.mu.Unlock()
	if urgent {
		c.flush(l)
	}
}

// trim releases a block that is no longer needed.
func (b *buffer) trim() {
	if b.block != nil && b.users == 0 && (b.destroyed || (!b.view && b.link != nil && b.size() > keptUpload)) {
		shared.put(b.block)
		b.block = nil
	}
}

// use makes a call on buffers.
func (c *Client) use(x *exchange, inputs ...*Buffer) error {
	defer runtime.KeepAlive(inputs)
	c.mu.Lock()
	for _, b := range inputs {
		if b == nil || b.destroyed || b.client != c {
			c.mu.Unlock()
			return fmt.Errorf("%w, or belongs to another backend", errDestroyed)
		}
		x.inputs = append(x.inputs, b.buffer)
	}
	for _, b := range x.inputs {
		b.users++
	}
	c.mu.Unlock()
	if x.Inputs == nil {
		x.Inputs = make([]protocol.Input, len(inputs))
	}
	err := c.call(x)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range x.inputs {
		b.users--
		b.trim()
	}
	return err
}

// Check returns an error if the buffer cannot be used.
func (b *Buffer) Check() error {
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	if b.destroyed {
		return errDestroyed
	}
	return nil
}

// DType returns the type of the elements.
func (b *Buffer) DType() (dtypes.DType, error) { return dtypes.DType(b.Array.DType), b.Check() }

// Dimensions returns a slice that must not be changed.
func (b *Buffer) Dimensions() ([]int, error) { return b.Dims, b.Check() }

// Device returns where the buffer is.
func (b *Buffer) Device() (*Device, error) { return b.client.devices[b.Array.Device], b.Check() }

// Client returns the buffer's owner.
func (b *Buffer) Client() *Client { return b.client }

// ToHost copies the values.
func (b *Buffer) ToHost(into []byte) error {
	if len(into) < b.size() {
		return fmt.Errorf("%d bytes cannot hold a buffer of %d", len(into), b.size())
	}
	b.client.mu.Lock()
	values := b.local()
	copy(into, values)
	b.client.mu.Unlock()
	if values != nil {
		return nil
	}
	x := &exchange{Call: protocol.Call{Action: protocol.Read, Wanted: []int{0}}, into: into[:b.size()]}
	if err := b.client.use(x, b); err != nil {
		return err
	}
	if len(x.payloads[0]) != b.size() {
		return fmt.Errorf("the device sent %d bytes for a buffer of %d", len(x.payloads[0]), b.size())
	}
	return nil
}

// local notes that the values are being read, and returns them if the cell has them.
func (b *buffer) local() []byte {
	if b.read = true; b.maker != nil {
		b.maker.wanted[b.place] = b.size() <= largestWanted
	}
	if b.block != nil {
		return b.block.bytes[:b.size()]
	}
	return b.fetched
}

// Data returns the values as a slice of their type, valid until the buffer is destroyed. Unless the
// buffer is a shared one, they are only to be read.
func (b *Buffer) Data() (flat any, err error) {
	b.client.mu.Lock()
	values, mayGo := b.local(), b.block != nil && !b.view
	b.client.mu.Unlock()
	if values == nil || mayGo {
		values = make([]byte, b.size(), max(16, b.size())) // Smaller ones would not be aligned.
		if err := b.ToHost(values); err != nil {
			return nil, err
		}
		b.client.mu.Lock()
		b.fetched = values
		b.client.mu.Unlock()
	}
	element := dtypes.DType(b.Array.DType).GoType()
	return reflect.SliceAt(element, unsafe.Pointer(unsafe.SliceData(values)), len(values)/int(element.Size())).Interface(), nil
}

// CopyToDevice returns a copy on another device.
func (b *Buffer) CopyToDevice(d *Device) (*Buffer, error) {
	x := &exchange{Call: protocol.Call{Action: protocol.Copy, Device: b.client.NumForDevice(d), Output: newIDs(1)}}
	if err := errors.Join(b.client.checkDevice(x.Device), b.Check()); err != nil {
		return nil, err
	}
	if err := b.client.use(x, b); err != nil {
		return nil, err
	}
	return wrap(&buffer{Array: x.results[0], client: b.client, id: x.Output, link: x.link}), nil
}

func (c *Client) newBuffer(dtype dtypes.DType, dims []int, device int, view bool) (b *buffer, err error) {
	if err := c.checkDevice(device); err != nil {
		return nil, err
	}
	b = &buffer{Array: protocol.Array{DType: int(dtype), Device: device, Dims: slices.Clone(dims)}, client: c, id: newIDs(1), view: view}
	b.block, err = shared.get(b.size())
	return b, err
}

// NewSharedBuffer returns a buffer of zeros, and the very memory that the device reads for it.
func (c *Client) NewSharedBuffer(dtype dtypes.DType, dims []int, d *Device) (*Buffer, any, error) {
	inner, err := c.newBuffer(dtype, dims, c.NumForDevice(d), true)
	if err != nil {
		return nil, nil, err
	}
	b := wrap(inner)
	flat, err := b.Data()
	return b, flat, err
}

// A BufferFromHostConfig describes an upload.
type BufferFromHostConfig struct {
	client *Client
	flat   any
	dims   []int
	device int
}

// BufferFromHost begins an upload.
func (c *Client) BufferFromHost() *BufferFromHostConfig { return &BufferFromHostConfig{client: c} }

// FromFlatDataWithDimensions takes a slice of numbers.
func (u *BufferFromHostConfig) FromFlatDataWithDimensions(flat any, dims []int) *BufferFromHostConfig {
	u.flat, u.dims = flat, dims
	return u
}

// ToDeviceNum chooses the device.
func (u *BufferFromHostConfig) ToDeviceNum(number int) *BufferFromHostConfig {
	u.device = number
	return u
}

// Done copies the values, which reach the device with the first call that needs them.
func (u *BufferFromHostConfig) Done() (*Buffer, error) {
	flat, count := reflect.ValueOf(u.flat), 1
	for _, dim := range u.dims {
		count *= dim
	}
	if flat.Kind() != reflect.Slice || flat.Len() != count {
		return nil, fmt.Errorf("the dimensions %v need a slice of %d values", u.dims, count)
	}
	dtype := dtypes.FromGoType(flat.Type().Elem())
	if dtype == dtypes.InvalidDType {
		return nil, fmt.Errorf("a %T cannot go to the device", u.flat)
	}
	b, err := u.client.newBuffer(dtype, u.dims, u.device, false)
	if err != nil {
		return nil, err
	}
	copy(b.block.bytes, unsafe.Slice((*byte)(flat.UnsafePointer()), count*int(flat.Type().Elem().Size())))
	return wrap(b), nil
}
