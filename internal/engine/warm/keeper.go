package warm

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

// A Keeper starts the device's process when a cell first needs it, and again after it has ended. There is
// a second process only while cells use two plugins, or one plugin under two settings.
type Keeper struct {
	command []string

	mu        sync.Mutex
	processes []*process
	cells     int
	closed    bool

	// Each cell that has ended holds a read lock until its processes have let go of it, or have been ended.
	settling sync.RWMutex
}

// NewKeeper takes the command that calls server.Serve on file descriptor 3.
func NewKeeper(command ...string) *Keeper { return &Keeper{command: command} }

// Close ends the processes. They also end by themselves if this one is killed.
func (k *Keeper) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closed = true
	for _, p := range k.processes {
		p.kill("its kernel has ended")
		<-p.exited
	}
}

// setting matches the variables that XLA and its libraries read, once, as they load.
var setting = regexp.MustCompile(`^(XLA|TF|TSL|PJRT|GOPJRT|CUDA|CUDNN|CUBLAS|NVIDIA|NCCL|LD|OMP|MKL|DNNL|ONEDNN)_|^(NPROC|MANYMODES_HOME)=`)

// take returns the process for an opening, and counts one more cell of it.
func (k *Keeper) take(o protocol.Opening) (p *process, err error) {
	k.settling.Lock()
	k.settling.Unlock() //nolint:staticcheck // It only waits.
	if !filepath.IsAbs(o.Plugin) {
		path, ok := available()[o.Plugin]
		if !ok {
			return nil, fmt.Errorf("no %s plugin is installed", o.Plugin)
		}
		o.Plugin = path
	}
	read := slices.DeleteFunc(slices.Sorted(slices.Values(o.Env)), func(v string) bool { return !setting.MatchString(v) })
	settings := fmt.Sprintf("%q %s", read, o.Options)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return nil, errors.New("the kernel has ended")
	}
	k.processes = slices.DeleteFunc(k.processes, func(p *process) bool {
		if p.plugin == o.Plugin && p.settings != settings && p.cells == 0 {
			p.kill("its settings have changed")
			<-p.exited
		}
		return !p.running()
	})
	if i := slices.IndexFunc(k.processes, func(p *process) bool { return p.plugin == o.Plugin && p.settings == settings }); i >= 0 {
		p = k.processes[i]
	} else if p, err = startProcess(k.command, o, settings); err == nil {
		k.processes = append(k.processes, p)
	} else {
		return nil, err
	}
	p.cells++
	return p, nil
}

func (k *Keeper) release(p *process) {
	k.mu.Lock()
	defer k.mu.Unlock()
	p.cells--
}

// available returns the best plugin of each kind that this machine can use.
func available() map[string]string {
	paths := map[string]string{}
	for _, kind := range []string{"cpu", "cuda"} {
		if found := plugins.Find(kind); len(found) > 0 && (kind == "cpu" || plugins.HasGPU()) {
			paths[kind] = found[0]
		}
	}
	return paths
}

// A Cell is a running program that may use the device.
type Cell struct {
	keeper *Keeper
	number int
	door   *os.File
	ended  chan struct{}

	// These belong to the goroutine that answers the door, until it closes settled.
	memory  *os.File
	used    map[int]*process
	usage   protocol.Usage
	settled chan struct{}
}

// Start starts a program with a door. Once it has exited, however that came about, call End.
func (k *Keeper) Start(cmd *exec.Cmd) (*Cell, error) {
	ours, theirs, err := protocol.Pair()
	if err != nil {
		return nil, err
	}
	defer protocol.Close(theirs)
	cmd.Env = append(cmd.Environ(), fmt.Sprint(protocol.DoorVar, "=", 3+len(cmd.ExtraFiles)))
	cmd.ExtraFiles = append(cmd.ExtraFiles, theirs)
	if err := cmd.Start(); err != nil {
		protocol.Close(ours)
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.cells++
	c := &Cell{keeper: k, number: k.cells, door: ours, ended: make(chan struct{}), used: map[int]*process{}, settled: make(chan struct{})}
	go func() {
		c.answerDoor()
		close(c.settled)
	}()
	return c, nil
}

// End frees the cell's buffers, and stops any call that it has left running. It does not wait for that,
// but the next cell that needs the device does. wait returns what the cell's last process then holds.
func (c *Cell) End() (wait func() protocol.Usage) {
	close(c.ended)
	protocol.HangUp(c.door)
	<-c.settled
	c.keeper.settling.RLock()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer c.keeper.settling.RUnlock()
		for _, id := range slices.Sorted(maps.Keys(c.used)) {
			c.usage = c.used[id].dismiss(c.number)
			c.keeper.release(c.used[id])
		}
		protocol.Close(c.memory)
	}()
	return func() protocol.Usage {
		<-done
		return c.usage
	}
}

func (c *Cell) answerDoor() {
	for {
		var knock protocol.Knock
		if _, err := protocol.Receive(c.door, &knock); err != nil {
			return
		}
		var answer protocol.Answer
		var files []*os.File
		var err error
		switch {
		case knock.Open != nil:
			answer, files, err = c.connect(*knock.Open)
		case c.used[knock.Lost] != nil:
			err = lost(c.used[knock.Lost])
		default:
			answer.Plugins = available()
		}
		if err != nil {
			answer.Error = err.Error()
		}
		_ = protocol.Send(c.door, answer, files...) // If the cell has ended, the next Receive says so.
		protocol.Close(files[:min(1, len(files))]...)
	}
}

// connect returns a new line, and the cell's shared memory.
func (c *Cell) connect(o protocol.Opening) (facts protocol.Answer, files []*os.File, err error) {
	if c.memory == nil {
		if c.memory, err = newMemory(); err != nil {
			return facts, nil, err
		}
	}
	p, err := c.keeper.take(o)
	if err != nil {
		return facts, nil, err
	}
	select {
	case <-p.opened:
		err = p.failure()
	case <-c.ended: // The process goes on opening, for the next cell.
		err = errors.New("the cell has ended")
	}
	if err != nil || c.used[p.facts.Process] != nil {
		c.keeper.release(p)
	}
	if err != nil {
		return facts, nil, err
	}
	c.used[p.facts.Process] = p
	line, err := p.admit(c.number, c.memory)
	if err != nil {
		return facts, nil, err
	}
	return p.facts, []*os.File{line, c.memory}, nil
}
