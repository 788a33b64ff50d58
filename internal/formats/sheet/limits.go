package sheet

import (
	"errors"
	"fmt"
)

// Limits on a table.
const (
	MaxRows    = 1_000_000
	MaxColumns = 10_000
	MaxCells   = 50_000_000
)

// MaxBytes limits a file, packed or unpacked. Tests lower it.
var MaxBytes = 512 << 20

// ErrLimit is wrapped by the error for each limit.
var ErrLimit = errors.New("it passes the limit")

// ErrUnpacked refuses a compressed file that holds too much.
var ErrUnpacked = fmt.Errorf("unpacked, %w of %d MiB; keep fewer rows or columns", ErrLimit, MaxBytes>>20)

var (
	errRows    = fmt.Errorf("%w of %d rows; keep a sample of them", ErrLimit, MaxRows)
	errColumns = fmt.Errorf("%w of %d columns; keep those that you need", ErrLimit, MaxColumns)
	errCells   = fmt.Errorf("%w of %d cells; keep fewer rows or columns", ErrLimit, MaxCells)
)

// CheckSize refuses a table that passes a limit.
func CheckSize(rows, columns int) error {
	switch {
	case rows > MaxRows:
		return errRows
	case columns > MaxColumns:
		return errColumns
	case rows*columns > MaxCells:
		return errCells
	}
	return nil
}
