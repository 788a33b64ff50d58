// Cover draws the README's picture, from two models that it trains:
//
//	go run ./tools/cover docs/modes.png
package main

import (
	"context"
	"log"
	"math"
	"os"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/nb/fig"
	"github.com/manymodes/manymodes/sfnn"
)

const side = 290

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: cover PICTURE")
	}
	ctx := context.Background()
	samples, slice := stochasticNet(ctx)
	nb.Check(fig.Save(os.Args[1], fig.Beside(samples, slice, deepEnergy(ctx)), fig.SaveOptions{DPI: 144}))
}

// stochasticNet trains the model of the README's first cells.
func stochasticNet(ctx context.Context) (samples, slice fig.Figure) {
	train := data.SetC.Draw(3000, 1)
	model := nb.Must(sfnn.Fit(ctx, sfnn.Config{}, train))
	drawn := nb.Must(model.Sample(ctx, train.X, 1))

	const x, n = 0.5, 400
	ys, truth := fig.Span(0.2, 0.8, n), make([]float64, n)
	at := learn.Pairs{X: mat.NewDense(n, 1, slices.Repeat([]float64{x}, n)), Y: mat.NewDense(n, 1, ys)}
	density := nb.Must(model.LogProb(ctx, at)).Cases
	for i, y := range ys {
		density[i], truth[i] = math.Exp(density[i]), math.Exp(data.SetC.LogDensity(x, y))
	}
	return fig.New("A stochastic feedforward net", "x", "y").Points("its samples", fig.Col(train.X, 0), fig.Col(drawn, 0)).YRange(0.2, 0.8).Size(side, side),
		fig.New("Its three modes at x = 0.5", "p(y | x)", "y").Line("learned", density, ys).Reference("true", truth, ys).YRange(0.2, 0.8).Size(side, side)
}

func deepEnergy(ctx context.Context) fig.Figure {
	model := nb.Must(dem.Fit(ctx, dem.Paper(dem.Config{Family: dem.MLP, Steps: 3000, Leapfrogs: 10}), data.Ring.Draw(3000, 1)))
	axis := fig.Span(-3, 3, 150)
	return fig.Landscape("A deep energy model with eight modes", axis, nb.Must(model.FreeEnergy(ctx, fig.Mesh(axis, axis)))).Size(side, side)
}
