package main

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/janpfeifer/gonb/common"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/program"
)

//go:embed help.md
var help string

// gonbCommands are those that GoNB carries out.
var gonbCommands = []string{"%cd", "%env", "%version", "%widgets", "%widgets_hb", "%track", "%untrack", "%goworkfix"}

// ownCommands are those that command knows, for completion.
var ownCommands = []string{"%who", "%restore", "%ls", "%rm", "%reset", "%help", "%args", "%exec", "%test", "%wasm",
	"%goflags", "%autoget", "%noautoget", "%capture", "%with_inputs", "%with_password", "%param"}

func (x *execution) command(c cells.Command) error {
	if strings.HasPrefix(c.Text, "!") {
		return x.shell(c.Text)
	}
	name, args := c.Words()[0], c.Words()[1:]
	switch name {
	case "%%", "%main", "%args":
		x.args = args
	case "%exec":
		if len(args) == 0 {
			return errors.New("%exec needs the name of a function")
		}
		x.args = args[1:]
	case "%test":
		x.test, x.args = true, args
	case "%wasm":
		x.wasm = true
	case "%who", "%whos":
		x.who()
	case "%restore":
		return x.restore()
	case "%ls", "%list":
		x.table("Nothing is declared. %who lists the variables.", []string{"Name", "Kind", "From"}, x.state.Load().Declarations())
	case "%rm", "%remove":
		state, report := x.state.Load().Remove(args)
		x.say(report...)
		return x.setState(state)
	case "%reset":
		return x.reset(args)
	case "%help":
		x.display(cell.Display{Data: map[string]any{"text/markdown": help, "text/plain": help}})
	case "%goflags":
		return x.setGoFlags(args)
	case "%autoget", "%noautoget":
		x.noFetch = name == "%noautoget"
	case "%with_inputs", "%with_password":
		x.withInput = name + "\n"
	case "%param":
		return x.setParam(c.Text)
	case "%capture":
		return x.startCapture(args)
	default:
		if !slices.Contains(gonbCommands, name) {
			return fmt.Errorf("%s is not a command here: %%help lists them", name)
		}
		if err := x.forward(c.Text); err != nil {
			return err
		}
		return follow(name, args)
	}
	return nil
}

// shell gives a command no input, which it would wait for in vain, unless the user is to be asked for some.
func (x *execution) shell(line string) error {
	withInput := x.withInput
	if x.withInput = ""; strings.TrimSpace(line) == "!" {
		return nil
	}
	if withInput != "" && x.AllowStdin {
		return x.forward(withInput + line)
	}
	mark := line[:1]
	if strings.HasPrefix(line, "!*") {
		mark = line[:2]
	}
	return x.forward(mark + "exec </dev/null; " + line[len(mark):])
}

// follow makes the kernel's own folder and environment GoNB's, since builds depend on them.
func follow(name string, args []string) error {
	switch {
	case name == "%cd" && len(args) == 1:
		return os.Chdir(common.ReplaceTildeInDir(args[0]))
	case name == "%env":
		variable, value, _ := strings.Cut(strings.Join(args, "="), "=")
		return os.Setenv(variable, value)
	}
	return nil
}

func (x *execution) table(ifEmpty string, headings []string, rows [][]string) {
	if len(rows) == 0 {
		x.say(ifEmpty)
		return
	}
	var out strings.Builder
	aligned := tabwriter.NewWriter(&out, 0, 0, 3, ' ', 0)
	for _, row := range append([][]string{headings}, rows...) {
		_, _ = fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	_ = aligned.Flush() // A Builder takes every write.
	x.stream("stdout", out.String())
}

func (x *execution) who() {
	var rows [][]string
	variables := x.state.Load().Variables
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		v := variables[name]
		rows = append(rows, []string{name, program.Short(v.Type), v.Summary, size(v.Bytes), v.Cell})
	}
	ifEmpty := "There are no variables."
	if len(x.store.restorable().Variables) > 0 {
		ifEmpty += " %restore brings back those from before the restart."
	}
	x.table(ifEmpty, []string{"Variable", "Type", "Value", "Size", "From"}, rows)
}

func size(bytes int64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%d kB", (bytes+999)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

func (x *execution) restore() error {
	if x.store.restorable().IsEmpty() {
		x.say("There is nothing to restore: no earlier kernel of this notebook has left anything that is not here.")
		return nil
	}
	state, restored, notices := x.state.Load().Restore(x.store.earlier.State)
	notices = append(x.store.earlier.Notices, notices...)
	if err := x.tools.Lock(x.ctx); err != nil {
		return err
	}
	defer x.tools.Unlock()
	if err := x.tools.Fetch(x.ctx, slices.Collect(maps.Values(state.Imports))...); err != nil {
		notices = append(notices, "A module could not be fetched again: "+err.Error())
	}
	if len(restored) == 0 {
		x.say("No variable was restored. One that has been declared since the restart is left as it is.")
	} else {
		x.say("Restored " + strings.Join(restored, ", ") + ".")
	}
	x.warn(notices...)
	if err := x.setState(state); err != nil {
		return err
	}
	return x.store.restored(restored)
}

func (x *execution) reset(args []string) error {
	if len(args) > 0 && !slices.Equal(args, []string{"go.mod"}) {
		return errors.New("%reset takes nothing, or go.mod")
	}
	if err := x.gonb.execute(x.ctx, x.request, "%reset go.mod\n"+renameModule, discard); err != nil || len(args) > 0 {
		return err
	}
	x.say("All variables and declarations are forgotten.")
	return x.setState(program.NewState())
}

func (x *execution) setGoFlags(args []string) error {
	if err := x.tools.Lock(x.ctx); err != nil {
		return err
	}
	defer x.tools.Unlock()
	if len(args) > 0 {
		x.tools.Flags = slices.DeleteFunc(args, func(flag string) bool { return strings.Trim(flag, `"`) == "" })
		x.tools.Forget()
	}
	x.say(fmt.Sprintf("%%goflags=%q", x.tools.Flags))
	return nil
}

func (x *execution) startCapture(args []string) (err error) {
	mode := os.O_TRUNC
	if len(args) == 2 && args[0] == "-a" {
		mode, args = os.O_APPEND, args[1:]
	}
	if len(args) != 1 {
		return errors.New("%capture takes the name of a file, after -a to append to it")
	}
	x.capture, err = os.OpenFile(os.ExpandEnv(common.ReplaceTildeInDir(args[0])), os.O_CREATE|os.O_WRONLY|mode, 0o644)
	return err
}
