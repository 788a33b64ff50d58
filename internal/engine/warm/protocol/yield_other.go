//go:build !linux

package protocol

const canYield = false

func yield() {}
