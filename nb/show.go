package nb

import (
	"errors"
	"fmt"
	"html"
	"image"
	"io/fs"
	"os"
	"strings"

	"github.com/janpfeifer/gonb/gonbui"
	"github.com/janpfeifer/gonb/gonbui/protocol"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	kernel "github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/nb/fig"
)

// bundle is one display, in each form that a front end may choose from.
type bundle = map[protocol.MIMEType]any

// send delivers a display, or replaces the one with that id. It is nil outside a notebook.
var send = kernelSender()

func kernelSender() func(id string, content bundle) {
	if kernel.InKernel() {
		return func(id string, content bundle) { kernel.Show(id, content) }
	}
	if !gonbui.IsNotebook {
		return nil
	}
	return func(id string, content bundle) {
		gonbui.SendData(&protocol.DisplayData{Data: content, DisplayID: id})
		gonbui.Sync() // GoNB drops what is still in the pipe when the cell's process ends.
	}
}

// Show displays each item in turn: a fig.Figure, a gonum plot, an image, a Table, a matrix or an
// estimate with its warnings. Anything else is shown as plain text, never as HTML or Markdown. Of a
// large matrix, slice or map only a part is shown, with its size.
//
// Outside a notebook text is printed, and each picture is written to the next free figure-N.png
// in the working folder.
func Show(items ...any) {
	for _, item := range items {
		if isNil(item) {
			item = nil
		}
		switch item := item.(type) {
		case fig.Figure:
			showFigure(item)
		case image.Image:
			showFigure(still{item})
		case *plot.Plot:
			canvas := vgimg.New(420, 300)
			item.Draw(draw.New(canvas))
			showFigure(still{canvas.Image()})
		case *Table:
			showText(item.String(), bundle{protocol.MIMETextHTML: item.html()})
		case []fig.Figure:
			showEach(item)
		case []image.Image:
			showEach(item)
		case []*Table:
			showEach(item)
		default:
			showText(describe(item), bundle{})
		}
	}
}

func showEach[T any](items []T) {
	for _, item := range items[:min(len(items), mostElements)] {
		Show(item)
	}
	if len(items) == 0 || len(items) > mostElements {
		showText(fmt.Sprintf("(%d in all)", len(items)), bundle{})
	}
}

// Clear has the cell's next output replace all that it has shown and printed so far, so that a loop can
// show only its latest state. Outside a notebook it does nothing.
func Clear() {
	if kernel.InKernel() {
		kernel.Clear()
	}
}

// Markdown formats as fmt.Sprintf does, and displays the result as Markdown with $maths$. Only the
// format is markup: every argument stays text, so a file's or a column's name is shown as it is
// written.
func Markdown(format string, args ...any) {
	showText(fmt.Sprintf(format, args...), bundle{protocol.MIMETextMarkdown: formatMarkdown(format, args...)})
}

// escapeHTML also keeps MathJax from reading two dollar signs as a formula.
func escapeHTML(text string) string {
	return strings.ReplaceAll(html.EscapeString(text), "$", "<span>$</span>")
}

func showText(plain string, rich bundle) {
	if send == nil {
		say(os.Stdout, plain)
		return
	}
	rich[protocol.MIMETextPlain] = plain
	send("", rich)
}

func showFigure(f fig.Figure) {
	p := pictureOf(f)
	if send != nil { // Jupyter shows the HTML, since a bare PNG has no alternative text. Export to PDF needs the PNG.
		showText(p.alt(), bundle{protocol.MIMETextHTML: p.html(""), protocol.MIMEImagePNG: p.png()})
		return
	}
	for n := 1; ; n++ {
		name := fmt.Sprintf("figure-%d.png", n)
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		Check(err)
		_, err = file.Write(p.png())
		Check(errors.Join(err, file.Close()))
		say(os.Stdout, "wrote "+name)
		return
	}
}
