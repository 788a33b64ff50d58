package nb

import (
	"encoding/json"
	"errors"
	"image"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/janpfeifer/gonb/gonbui/protocol"

	kernel "github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/nb/fig"
)

// Live shows a figure with controls, and calls draw again whenever one of them moves:
//
//	nb.Live(func(c *nb.Controls) fig.Figure {
//		x := c.Slider("x", 0, 1, 0.5)
//		return density(model, x)
//	})
//
// [Controls.Play] makes the figure keep running.
//
// Live returns at once, and other cells can run while the controls work. draw sees the variables as
// they were when its cell ended. With no kernel behind the page, as in exported HTML, the controls
// choose among frames that were drawn in advance. A plain Go program shows the first frame.
func Live(draw func(c *Controls) fig.Figure) {
	p := &panel{draw: draw}
	first := p.render(controlState{}, 0)
	if send == nil {
		showText(first.caption(), bundle{})
		showFigure(first.figure)
		return
	}
	var address liveAddress
	patience := time.Duration(1<<63 - 1)
	if kernelID := os.Getenv(kernelIDVar); kernelID != "" && os.Getenv(env.ResultsVar) == "" {
		if id, ok := serve(p.answer); ok {
			address, patience = liveAddress{kernelID, id}, framesPatience
		}
	}
	var frames []frame
	silently(func() {
		if first.plays {
			frames = p.drawFilm(first, patience)
		} else {
			frames = p.drawAhead(first, patience)
		}
	})
	p.clock = clock{}
	showText("controls: "+first.caption(), bundle{protocol.MIMETextHTML: panelHTML(address, frames)})
}

var serve = kernel.Serve // Tests replace it.

const (
	kernelIDVar = "GONB_JUPYTER_KERNEL_ID"
	// framesPatience bounds the wait for frames that only a saved copy of the page will need.
	framesPatience = 2 * time.Second
	// fullGrid is the most frames for which every combination of the controls' stops is drawn.
	fullGrid = 32
)

// A panel is one call of Live.
type panel struct {
	draw     func(*Controls) fig.Figure
	last     frame
	clock    clock
	programs sync.Map
}

// A frame is the figure at one state of the controls.
type frame struct {
	*Controls
	figure fig.Figure
	html   string
	size   image.Point
	pixel  *[2]float64 // the click for which it was drawn in advance
}

// render draws the figure, after that many steps if it is a running one.
func (p *panel) render(state controlState, advance int) frame {
	f := frame{Controls: &Controls{state: state, clock: &p.clock, advance: advance}}
	if store.KeepWarm(&p.programs, func() { f.figure = p.draw(f.Controls) }); f.figure == nil {
		Check(errors.New("the function given to nb.Live returned no figure"))
	}
	f.state.Steps = p.clock.steps
	drawn := pictureOf(f.figure)
	f.html, f.size = drawn.html(f.caption()), drawn.whole.Bounds().Size()
	p.last = f
	return f
}

// silently drops the displays of work, whose progress and notes would pile up with every move.
func silently(work func()) {
	loud := send
	send = func(string, bundle) {}
	defer func() { send = loud }()
	work()
}

// A move is the page's request: the controls' values, and what has been done to the frame of Shown.
type move struct {
	Values map[string]float64
	Shown  controlState
	Events []event
	Ping   bool // the page only asks whether anyone still answers
}

// An event is a click on the picture, or else the press of a button.
type event struct {
	Pixel  *[2]float64
	Button string
}

// A redraw is the answer to a move.
type redraw struct {
	Picture  string       `json:"picture"` // HTML
	Controls string       `json:"controls"`
	State    controlState `json:"state"`
}

func (p *panel) answer(request json.RawMessage) any {
	var m move
	if Check(json.Unmarshal(request, &m)); m.Ping {
		return nil
	}
	if m.Shown.Steps == 0 && p.clock.steps > 0 { // The page was reloaded, and shows the start.
		p.clock = clock{}
	}
	var f frame
	silently(func() {
		clicks, advance := slices.Clone(m.Shown.Clicks), 0
		for _, e := range m.Events {
			switch {
			case e.Pixel != nil:
				if x, y, ok := fig.At(p.figureAt(m.Shown), e.Pixel[0], e.Pixel[1]); ok {
					clicks = append(clicks, [2]float64{x, y})
				}
			case e.Button == "undo":
				clicks = clicks[:max(len(clicks)-1, 0)]
			case e.Button == "clear":
				clicks = nil
			case e.Button == "step":
				advance++
			case e.Button == "reset":
				p.clock, advance = clock{}, 0
			}
		}
		f = p.render(controlState{Values: m.Values, Clicks: clicks}, advance)
	})
	return redraw{f.html, f.controlsHTML(), f.settled()}
}

// figureAt returns the figure that the page shows. That is the last one, unless the page was reloaded
// or is open twice.
func (p *panel) figureAt(shown controlState) fig.Figure {
	if last := p.last.settled(); !maps.Equal(last.Values, shown.Values) || !slices.Equal(last.Clicks, shown.Clicks) ||
		shown.Steps == 0 && last.Steps > 0 {
		p.render(shown, 0)
	}
	return p.last.figure
}

// A preset is a state to draw in advance.
type preset struct {
	controlState
	pixel *[2]float64
	rank  int // the sum of its stops' places in their lists
}

// drawAhead returns first, a frame for each control, and as many more as patience allows.
func (p *panel) drawAhead(first frame, patience time.Duration) []frame {
	frames, began := []frame{first}, time.Now()
	for _, s := range presets(first)[1:] {
		if s.rank > 1 && time.Since(began) > patience {
			break
		}
		f := p.render(s.controlState, 0)
		f.pixel = s.pixel
		frames = append(frames, f)
	}
	return frames
}

// presets returns first's state, then every combination of the controls' stops, or where those are
// too many, each control's stops with the others at their start.
func presets(first frame) []preset {
	var axes [][]func(*preset)
	for _, k := range first.asked {
		var moves []func(*preset)
		for _, v := range k.stops()[1:] {
			moves = append(moves, func(s *preset) { s.Values[k.label] = v })
		}
		axes = append(axes, moves)
	}
	axes = append(axes, clicksOn(first))
	combinations := 1
	for _, moves := range axes {
		combinations = min(combinations*(len(moves)+1), fullGrid+1)
	}
	all := []preset{{controlState: first.settled()}}
	for _, moves := range axes {
		bases := all
		if combinations > fullGrid {
			bases = all[:1]
		}
		for _, s := range bases {
			for i, apply := range moves {
				next := preset{controlState{Values: maps.Clone(s.Values), Clicks: s.Clicks}, s.pixel, s.rank + i + 1}
				apply(&next)
				all = append(all, next)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b preset) int { return a.rank - b.rank })
	return all
}

// clicksOn spreads up to nine clicks over a frame's plots.
func clicksOn(f frame) (clicks []func(*preset)) {
	if f.clicks == 0 {
		return nil
	}
	for _, across := range []float64{0.25, 0.55, 0.85} {
		for _, down := range []float64{0.2, 0.45, 0.7} {
			pixel := [2]float64{across * float64(f.size.X), down * float64(f.size.Y)}
			if x, y, ok := fig.At(f.figure, pixel[0], pixel[1]); ok {
				clicks = append(clicks, func(s *preset) { s.Clicks, s.pixel = [][2]float64{{x, y}}, &pixel })
			}
		}
	}
	return clicks
}
