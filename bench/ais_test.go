package bench

import "testing"

func ais(b *testing.B) { b.Skip("this workload is being moved to package mcmc's interface") }
