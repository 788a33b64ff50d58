package main

import (
	"fmt"
	"slices"
	"testing"
)

func TestEveryBuilderAndOperationIsCoveredOrNamed(t *testing.T) {
	builders := []builder{{"fit", "/a.go", 1, 9}, {"score", "/a.go", 11, 19}, {"new", "/b.go", 1, 9}}
	programs := []*program{
		{file: "long", StableHLO: `"stablehlo.add" and more`, Lines: []string{"/a.go:1", "/a.go:19"}},
		{file: "short", StableHLO: `"stablehlo.add"`, Lines: []string{"/a.go:9", "/a.go:11"}},
		{file: "part", StableHLO: `"stablehlo.add"`, Lines: []string{"/a.go:2", "/b.go:10"}},
		{file: "sorts", StableHLO: `"stablehlo.sort"`},
		{file: "large", source: "workloads"},
	}
	for _, p := range programs {
		p.findFunctions(builders)
	}
	chosen, unreached := cover(programs, builders)
	var files []string
	for _, p := range chosen {
		files = append(files, p.file)
	}
	if got := fmt.Sprint(files); got != "[large short sorts]" || !slices.Equal(unreached, []string{"new"}) {
		t.Errorf("chose %s, and missed %v", got, unreached)
	}
}
