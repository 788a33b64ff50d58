package nb

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/janpfeifer/gonb/gonbui/protocol"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/fig"
)

type exited int

// cell runs body as a cell would, and returns all that it printed or displayed, and its exit status.
func cell(inNotebook bool, body func()) (output string, status int) {
	out, stdout, stderr := Must(os.CreateTemp("", "cell")), os.Stdout, os.Stderr
	os.Stdout, os.Stderr, send, cellDisplay = out, out, nil, &live{}
	exit = func(status int) { panic(exited(status)) }
	if inNotebook {
		send = func(_ string, content bundle) {
			say(out, fmt.Sprint(content[protocol.MIMETextHTML], content[protocol.MIMETextMarkdown]))
		}
	}
	defer func() {
		os.Stdout, os.Stderr, send, exit = stdout, stderr, nil, os.Exit
		output = string(Must(os.ReadFile(out.Name())))
		Check(errors.Join(out.Close(), os.Remove(out.Name())))
		cause := recover()
		if code, ok := cause.(exited); ok {
			status = int(code)
		} else if cause != nil {
			panic(cause)
		}
	}()
	body()
	return "", 0
}

func expectAll(t *testing.T, output string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in %q", want, output)
		}
	}
}

func TestFailuresEndTheCellWithAMessage(t *testing.T) {
	t.Setenv(env.CacheVar, t.TempDir())
	t.Setenv(env.ParamsVar, `{"steps": "many"}`)
	type private = struct{ lost int }
	for want, body := range map[string]func(){
		"Error: boom":               func() { Must(0, errors.New("boom")) },
		"Interrupted: at 3. Run":    func() { Check(fmt.Errorf("at 3: %w", context.Canceled)) },
		"give a whole number":       func() { Param("steps", 1) },
		"field lost would be lost":  func() { Cache(func(context.Context, int) (private, error) { return private{1}, nil }, 0) },
		"only finite numbers":       func() { Record(Result{ID: "a", Estimate: learn.Estimate{Value: math.NaN()}}) },
		"1 values of x and 0 of y:": func() { Show(fig.New("", "", "").Line("", []float64{1}, nil)) },
	} {
		output, status := cell(false, body)
		if expectAll(t, output, want); status == 0 {
			t.Errorf("%q did not end the cell", want)
		}
	}
}

func TestParameters(t *testing.T) {
	t.Setenv(env.ParamsVar, `{"rate": "1e-3", "file": "a.csv"}`)
	t.Setenv(env.ScaleVar, "paper")
	t.Setenv(env.WorkDirVar, "/data")
	if got := fmt.Sprint(Param("rate", 0.5), Param("steps", 7), ByScale(1, 2, 3), " ", Path(Param("file", ""))); got != "0.001 7 3 /data/a.csv" {
		t.Error(got)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const nasty = "<b>$x$ *a*"
	output, _ := cell(true, func() {
		Show(NewTable(nasty, nasty).Row(learn.Estimate{Warnings: []string{nasty}}))
		Markdown("%s", nasty)
		Claim("id", nasty, nasty, true, learn.Estimate{})
		Slider(nasty, []string{nasty, "b"}, func(string) fig.Figure { return fig.New("", "", "") })
		learn.Report(Context(), learn.Progress{Task: nasty})
	})
	expectAll(t, output, `\*a\*`, "<progress", `max="1" value="1"`)
	if strings.Contains(output, "<b>$") || strings.Contains(output, "<b><span>") || strings.Contains(strings.ReplaceAll(output, `"&lt;b&gt;$x$`, ""), ">$x$") {
		t.Errorf("markup got through: %.900s", output)
	}
}

func TestAFigureCarriesItsAlternativeText(t *testing.T) {
	output, _ := cell(true, func() { Show(fig.WithAlt(fig.New("", "", ""), `Two "modes"`)) })
	expectAll(t, output, `<img alt="Two &#34;modes&#34;. A plot of y`)
}

func TestEachPanelIsAnImageWithItsOwnText(t *testing.T) {
	plot := fig.New("Power", "wind", "kW").Line("median", []float64{0, 20}, []float64{0, 5}).XRange(0, 20).YRange(0, 5).Size(200, 150)
	grid := fig.NewGrid("Faces", learn.Shape{Height: 1, Width: 1}).Row("truth", mat.NewDense(2, 1, nil))
	output, _ := cell(true, func() { Show(fig.Stack(fig.Beside(plot, grid, fig.Stack(grid, grid)), plot)) })
	expectAll(t, output, `alt="Power. A plot of kW, from 0 to 5, against wind, from 0 to 20. It shows: median." data-left="0" data-top="0"`,
		`alt="Faces. A grid of 1 by 2 pictures. Rows: truth." data-left="200" data-top="0"`, "Rows: truth. Faces.")
	images := regexp.MustCompile(`base64,([^"]*)`).FindAllStringSubmatch(output, -1)
	if len(images) != 4 || strings.Count(output, "<div>") != 2 {
		t.Fatalf("there are %d images in %d rows, want 4 in 2", len(images), strings.Count(output, "<div>"))
	}
	for i, alone := range map[int]fig.Figure{1: grid, 3: plot} {
		got, want := Must(png.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(images[i][1])))), Must(alone.Image()).Bounds()
		if got.Width != want.Dx() || got.Height != want.Dy() {
			t.Errorf("panel %d is %d by %d, want %v", i, got.Width, got.Height, want)
		}
	}
}

func TestAnAnimationRestsAtItsLastFrame(t *testing.T) {
	output, _ := cell(true, func() { Animate("step", []int{1, 2, 3}, func(int) fig.Figure { return square(1) }) })
	expectAll(t, output, ">Play</button>", `max="2" value="2"`, `style="display:block"><div>step = 3<`, `alt="step = 1. A plot`)
}

func TestCompareRecordsAndShows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results")
	t.Setenv(env.ResultsVar, path)
	output, _ := cell(false, func() {
		Compare("Table 1", Result{ID: "t/ours", Data: "toy", Paper: 1.04, Estimate: learn.Estimate{Value: 1.1234, StdErr: 0.012, Warnings: []string{"doubt"}}},
			Result{ID: "t/truth", Data: "toy"})
	})
	expectAll(t, output, "Data: toy", "1.123 ± 0.012 ⚠1  1.04", "⚠1 doubt")
	expectAll(t, string(Must(os.ReadFile(path))), `{"id":"t/ours","value":1.1234,"stderr":0.012,"paper":1.04,"data":"toy","warnings":["doubt"]}`,
		`{"id":"t/truth","value":0,"stderr":0,"data":"toy","warnings":[]}`)
}

func TestLiveDisplayIsThrottledButAlwaysEnds(t *testing.T) {
	output, _ := cell(true, func() {
		for done := range 5001 {
			learn.Report(Context(), learn.Progress{Task: "work", Done: done, Total: 5000,
				Curves: []learn.Curve{{Name: "score", Steps: []float64{1, 2}, Values: []float64{1, 3}}}})
		}
	})
	if expectAll(t, output, "5000 of 5000, done", "<img"); strings.Count(output, "<progress") > 50 {
		t.Errorf("%d updates were sent", strings.Count(output, "<progress"))
	}
}

func TestOutsideANotebookFiguresBecomeNewFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	Check(os.WriteFile("figure-1.png", []byte("mine"), 0o644))
	cell(false, func() { Show(fig.New("", "x", "y").Size(200, 100)) })
	picture := Must(png.Decode(bytes.NewReader(Must(os.ReadFile("figure-2.png")))))
	if string(Must(os.ReadFile("figure-1.png"))) != "mine" || picture.Bounds().Dx() != 200 {
		t.Errorf("wrote a picture of %v, or over an older file", picture.Bounds())
	}
}

func ExampleShow() {
	Show(NewTable("Scores", "model", "nats").Row("SFNN", learn.Estimate{Value: 1.1234, StdErr: 0.012}))
	// Output:
	// Scores
	// model  nats
	// SFNN   1.123 ± 0.012
}
