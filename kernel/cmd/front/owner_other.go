//go:build !linux

package main

func idOf(path string) fileID { return inodeOf(path) }
