// Package warm keeps XLA open from one cell to the next. One process for each kernel holds the PJRT
// client and the compiled programs, and cells send it their StableHLO.
//
//	warm       in the kernel: starts that process when a cell asks, and ends it
//	server     in that process: the cache of programs, and each cell's buffers
//	pjrt       in a cell: takes the place of go-xla's package of that name, and calls the server
//	installer  in a cell: takes the place of go-xla's installer
//	protocol   what the three say to each other
//
// Cells are built against a copy of go-xla that has the two stand-ins: see [WriteGoXLA]. All of GoMLX
// is unchanged above them, so a cell emits the very program that a plain Go program does, and links
// neither PJRT nor a web client.
//
// Nothing listens on an address. A cell inherits a socket, its door, and gets its lines to the server
// through that.
package warm
