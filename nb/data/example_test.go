package data_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log"

	"github.com/manymodes/manymodes/nb/data"
)

func ExampleSynthetic() {
	pairs := data.SetA.Draw(3000, 1)
	fmt.Println(pairs.Name, pairs.Len())
	fmt.Printf("%.2f\n", data.SetA.LogDensity(0.5, 0.5))
	// Output:
	// bishop 3000
	// 0.37
}

func ExampleFitWhitener() {
	train, _ := data.Photographs()
	patches, err := train.Patches(data.PatchOptions{Count: 5000, Size: 8, RemoveMean: true})
	if err != nil {
		log.Fatal(err)
	}
	whitener, err := data.FitWhitener(patches.Pixels, data.WhitenOptions{Components: 40})
	if err != nil {
		log.Fatal(err)
	}
	white, err := whitener.Apply(patches.Pixels)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(white.Dims())
	// Output: 5000 40
}

// A set that is not in the data folder gives way to a built-in one, which says what it is.
func ExampleCMUFaces() {
	faces, err := data.CMUFaces("no-such-folder", data.CMUOptions{})
	if errors.Is(err, fs.ErrNotExist) {
		faces = data.ORL()
	} else if err != nil {
		log.Fatal(err)
	}
	train, test := faces.Fold(0, 5)
	fmt.Println(faces.Name, train.MeanPairs().Len(), test.NumSubjects())
	// Output: ORL faces 320 8
}

func ExampleTable_Select() {
	chosen, err := data.ExampleTable().Select("Distance_m, pressure_pa", "angle_rad")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(chosen.XNames, chosen.YNames, chosen.Pairs.Len()+chosen.Dropped)
	// Output: [distance_m pressure_Pa] [angle_rad] 3000
}
