package kernel

import (
	"context"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/kernel/internal/request"
)

func requestFrom(command func(func(context.Context, request.Request) error) *cobra.Command, args ...string) (got request.Request, err error) {
	cmd := command(func(_ context.Context, r request.Request) error { got = r; return nil })
	cmd.SetArgs(args)
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	err = cmd.Execute()
	return got, err
}

func TestFitsListFlagsAddUp(t *testing.T) {
	got, err := requestFrom(fitCommand, "t.csv", "--x", "a", "--x", "mass, kg", "--y", "c", "--y", "D", "--categories", "a", "--categories", "c",
		"--counts", "D", "--counts", "5", "--sheet", "X", "--sheet", "y", "--models", "Linear, mdn", "--models", " SFNN flow", "--encoding", "gbk")
	want := &request.Fit{Table: request.Table{File: "t.csv", Sheet: "X,y", Encoding: "gbk"}, X: "a,mass, kg", Y: "c,D", Categories: "a,c", Counts: "D,5",
		Models: []string{"linear", "mdn", "sfnn", "flow"}, Members: 1, Seed: 1}
	if err != nil || !reflect.DeepEqual(got.Fit, want) {
		t.Errorf("got %+v, %v", got.Fit, err)
	}
	if got, err = requestFrom(fitCommand, "t.csv"); err != nil || !reflect.DeepEqual(got.Fit.Models, request.Models) {
		t.Errorf("by default: %+v, %v", got.Fit, err)
	}
}

func TestPredictsQuantilesAddUp(t *testing.T) {
	for flags, want := range map[string][]float64{
		"--modes=3": {0.05, 0.25, 0.5, 0.75, 0.95}, "--quantiles=0.1, 0.5|--quantiles= 0.9 99E-2": {0.1, 0.5, 0.9, 0.99},
	} {
		got, err := requestFrom(predictCommand, strings.Split("model|t.csv|"+flags, "|")...)
		if err != nil || !reflect.DeepEqual(got.Predict.Quantiles, want) {
			t.Errorf("%s: got %+v, %v", flags, got.Predict, err)
		}
	}
	if _, err := requestFrom(predictCommand, "model", "t.csv", "--quantiles", "5%"); err == nil || !strings.Contains(err.Error(), "between 0 and 1") {
		t.Errorf("a percentage gave %v", err)
	}
}
